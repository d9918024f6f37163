//! Functions, blocks and jumps.

use std::fmt;

use super::{Line, Printer, Style};
use crate::binary::{Id, Instruction, Opcode};
use crate::module::{Block, Edge, Function, Param};
use crate::tree::{Construct, ConstructKind, EdgeKind, Event, RegionTree};

impl Printer<'_> {
    /// Prints a function as nested regions, and then its detached blocks.
    pub fn tree(&mut self, tree: &RegionTree<'_>) -> fmt::Result {
        let escapes = tree.escapes().unwrap_or_default();
        self.signature(tree.function())?;
        let mut open = Vec::new();
        for event in tree.walk() {
            match event {
                Event::Block(block) => self.whole_block(Some(tree), block)?,
                Event::EnterConstruct(construct) => open.push((construct, 0)),
                Event::EnterRegion(region) => {
                    if let Some((construct, regions)) = open.last_mut() {
                        self.start_region(*construct, region, *regions == 0)?;
                        *regions += 1;
                    }
                }
                Event::LeaveConstruct(construct) => {
                    let is_empty = open.pop().is_some_and(|(_, regions)| regions == 0);
                    self.end_construct(tree, construct, is_empty)?;
                    self.note_escapes(&escapes, construct)?;
                }
                Event::LeaveRegion(_) => {}
            }
        }
        if tree.detached().next().is_some() {
            self.indent()?;
            self.keyword("detached")?;
            self.open_brace()?;
            tree.detached()
                .try_for_each(|block| self.whole_block(None, block))?;
            self.close_brace()?;
            self.end_line()?;
        }
        self.close_brace()?;
        self.end_line()
    }

    /// Prints a function as a list of blocks in the order of the input. It needs no tree.
    pub fn flat(&mut self, function: Function<'_>) -> fmt::Result {
        self.signature(function)?;
        function
            .blocks()
            .try_for_each(|block| self.whole_block(None, block))?;
        self.close_brace()?;
        self.end_line()
    }

    fn signature(&mut self, function: Function<'_>) -> fmt::Result {
        self.entry_points(function)?;
        self.start_line(Line::at(function.offset()))?;
        self.keyword("fn")?;
        self.plain(" ")?;
        self.value(Style::Definition(function.id()), function.id())?;
        self.params(function.params())?;
        if let Some(ty) = function
            .return_type()
            .filter(|&ty| !self.module.is_void(ty))
        {
            self.plain(" -> ")?;
            self.ty(ty)?;
        }
        self.open_brace()
    }

    fn params(&mut self, params: impl Iterator<Item = Param>) -> fmt::Result {
        self.plain("(")?;
        self.list(params, |this, param| {
            this.value(Style::Definition(param.id()), param.id())?;
            this.plain(": ")?;
            this.ty(param.ty())
        })?;
        self.plain(")")
    }

    pub(super) fn open_brace(&mut self) -> fmt::Result {
        self.depth += 1;
        self.plain(" {")?;
        self.end_line()
    }

    /// Prints a closing brace, and leaves its line open for an `else` or a comment.
    pub(super) fn close_brace(&mut self) -> fmt::Result {
        self.close_brace_on(Line::default())
    }

    pub(super) fn close_brace_on(&mut self, line: Line) -> fmt::Result {
        self.depth -= 1;
        self.start_line(line)?;
        self.plain("}")
    }

    /// Prints the lines of a block's label and straight-line instructions, but not its merge instruction or terminator.
    pub fn block(&mut self, block: Block<'_>) -> fmt::Result {
        let module = self.module;
        self.start_line(Line::at(block.offset()))?;
        self.label(Style::Label(block.label()), block.label())?;
        if block.params().len() > 0 {
            self.params(block.params())?;
        }
        self.plain(":")?;
        self.source_line = None;
        self.end_line_at(module.first_source_line(block))?;

        self.depth += 1;
        for instruction in block.instructions() {
            if self.is_printed(instruction) {
                self.start_line(Line::at(instruction.offset()))?;
                self.instruction(instruction)?;
                self.end_line_at(module.source_line(instruction.offset()))?;
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn whole_block(&mut self, tree: Option<&RegionTree<'_>>, block: Block<'_>) -> fmt::Result {
        let module = self.module;
        self.block(block)?;
        self.depth += 1;
        if let Some(merge) = block.merge_info().filter(|_| tree.is_none()) {
            self.start_line(Line::at(merge.instruction().offset()))?;
            self.instruction(merge.instruction())?;
            self.end_line()?;
        }
        // In a tree, the heading of a selection stands for its header's branch.
        if tree.is_none() || block.merge_info().is_none_or(|merge| merge.is_loop()) {
            self.start_line(Line::at(block.terminator_offset()))?;
            match (
                block.terminator().map(Instruction::opcode),
                block.condition(),
            ) {
                (Some(Opcode::Switch), Some(selector)) if block.edges().len() > 1 => {
                    self.flat_switch(block, selector)
                }
                _ => self.terminator(tree, block),
            }?;
            self.end_line_at(module.source_line(block.terminator_offset()))?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn flat_switch(&mut self, block: Block<'_>, selector: Id) -> fmt::Result {
        self.keyword("switch")?;
        self.plain(" ")?;
        self.operand(selector)?;
        self.open_brace()?;
        self.jump_table(None, block.edges().collect())?;
        self.close_brace()
    }

    /// Prints how a block ends on the current line, as in `branch %go, next ^body, break ^done`.
    pub fn terminator(&mut self, tree: Option<&RegionTree<'_>>, block: Block<'_>) -> fmt::Result {
        let Some(terminator) = block.terminator() else {
            return self.put(Style::Comment, "// no terminator");
        };
        let condition = match (block.edges().next(), block.condition()) {
            (None, _) => return self.instruction(terminator),
            (Some(edge), None) => return self.jump(tree, edge),
            (_, Some(condition)) => condition,
        };
        self.keyword(if terminator.opcode() == Opcode::Switch {
            "switch"
        } else {
            "branch"
        })?;
        self.plain(" ")?;
        self.operand(condition)?;
        self.weights(block)?;
        self.mark_divergent(|it| it.of_branch(block))?;
        self.plain(", ")?;
        self.list(block.edges(), |this, edge| {
            if terminator.opcode() == Opcode::Switch {
                this.guard(edge)?;
                this.plain(": ")?;
            }
            this.jump(tree, edge)
        })
    }

    pub(super) fn weights(&mut self, block: Block<'_>) -> fmt::Result {
        match block.terminator().map(|it| (it.opcode(), it.words_from(4))) {
            Some((Opcode::BranchConditional, &[on_true, on_false])) => {
                self.format(Style::Plain, format_args!(" [{on_true}:{on_false}]"))
            }
            _ => Ok(()),
        }
    }

    /// Prints an edge on the current line, as in `break ^done(%sum)`. Without a tree it is a `goto`.
    pub fn jump(&mut self, tree: Option<&RegionTree<'_>>, edge: Edge<'_>) -> fmt::Result {
        let kind = tree.and_then(|tree| tree.edge_kind(edge));
        let construct = tree.and_then(|tree| tree.edge_construct(edge));
        // From inside an `if`, a bare `exit` would seem to leave only that.
        let is_far = || {
            let around = tree.and_then(|tree| tree.construct_around(edge.source().id()));
            construct.is_some_and(|it| {
                it.header().id() != edge.source().id() && around.map(Construct::id) != Some(it.id())
            })
        };
        self.keyword(match (kind, construct.map(Construct::kind)) {
            (None, _) => "goto",
            (Some(EdgeKind::Exit), Some(ConstructKind::Loop)) => "break",
            (Some(EdgeKind::Exit), Some(ConstructKind::Switch)) if is_far() => "exit switch",
            (Some(EdgeKind::Arm), _) if edge.source().merge_info().is_some() => "enter",
            (Some(EdgeKind::Arm), Some(ConstructKind::Switch)) => "fallthrough",
            (Some(EdgeKind::Arm), _) => "join",
            (Some(kind), _) => kind.name(),
        })?;
        self.plain(" ")?;
        self.target(edge)
    }

    pub(super) fn target(&mut self, edge: Edge<'_>) -> fmt::Result {
        self.label(Style::Target(edge.label()), edge.label())?;
        if edge.args().is_empty() {
            return Ok(());
        }
        self.plain("(")?;
        self.list(edge.args(), |this, &arg| this.operand(arg))?;
        self.plain(")")
    }
}
