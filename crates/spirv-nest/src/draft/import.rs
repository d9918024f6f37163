//! Makes a draft from a function.

use super::{
    BlockParam, Body, Cause, Draft, DraftBlock, DraftEdge, Exit, Globals, Merge, RewriteError,
    SsaVariable, Words,
};
use crate::binary::{DebugOp, Id, Instruction, Opcode};
use crate::graph::PerBlock;
use crate::module::{Block, BlockId, Function};

impl<'d> Draft<'d> {
    /// Fails if the function's control-flow graph cannot be read. A malformed merge instruction, or
    /// a phi pair that is repeated, is dropped without an error.
    pub(crate) fn new(function: Function<'d>, globals: Globals<'d>) -> Result<Self, RewriteError> {
        if let Some(&fault) = function
            .faults()
            .iter()
            .find(|fault| !fault.leaves_meaning())
        {
            return Err(RewriteError::new(
                Some(function.id()),
                fault.offset,
                Cause::Fault(fault),
            ));
        }
        let mut draft = Self {
            function,
            globals,
            body: Body::of(function),
        };
        draft.require_sound_ids()?;
        let names_entry = |block: &DraftBlock| block.targets().any(|it| it == BlockId::ENTRY);
        if draft.body.blocks.iter().any(names_entry) || draft[BlockId::ENTRY].heads_loop() {
            draft.replace_entry();
        }
        Ok(draft)
    }

    /// Checks two things that drafts rely on: new ids can start at the id bound, and the function's
    /// id is unique.
    fn require_sound_ids(&self) -> Result<(), RewriteError> {
        let (input, id) = (self.globals.input, self.function.id());
        let is_of_input = self.function.module().identity() == input.identity();
        let cause = if let Some(cause) = self.globals.bound_fault() {
            cause
        } else if is_of_input && input.function(id) != Some(self.function) {
            Cause::Invalid(format!("{id} is defined twice"))
        } else {
            return Ok(());
        };
        Err(self.error(cause))
    }

    /// Puts a new entry block before the old one, and moves into it the instructions that must be
    /// in a function's first block.
    pub(crate) fn replace_entry(&mut self) {
        let moved = self.add_block();
        self.body.blocks.swap(0, moved.index());
        for block in self.body.blocks.iter_mut() {
            for target in block.named_blocks_mut().filter(|it| **it == BlockId::ENTRY) {
                *target = moved;
            }
        }
        // A line or scope marker before the first label now ends with the new entry block, so the
        // old entry must repeat it.
        let (mut first, mut rest) = (Vec::new(), self.opening_markers().repeat(&mut self.globals));
        for instruction in self[moved].instructions() {
            let belongs_first = instruction.opcode().is_variable()
                || self.globals.debug_op(instruction) == Some(DebugOp::DebugFunctionDefinition);
            if belongs_first || instruction.opcode().is_line_marker() {
                first.extend(instruction.words());
            }
            if !belongs_first {
                rest.extend(instruction.words());
            }
        }
        self[moved].body = rest;
        self[BlockId::ENTRY].body = first;
        self[BlockId::ENTRY].jump_to(moved);
    }
}

impl Body {
    fn of(function: Function<'_>) -> Self {
        let mut importer = Importer {
            first_variables: PerBlock::filled(function.block_count(), 0),
            edge_to: PerBlock::filled(function.block_count(), 0),
        };
        let mut variables = Vec::new();
        for block in function.blocks() {
            importer.first_variables[block.id()] = variables.len() as u32;
            variables.extend(block.params().map(|param| param.ty()));
        }
        // Leave room for the blocks that a rewrite adds.
        let mut blocks = PerBlock::with_capacity(3 * function.block_count() / 2 + 2);
        blocks.extend(function.blocks().map(|block| importer.block(block)));
        let words = function.module().words();
        let last = function
            .blocks()
            .next_back()
            .expect("a function has a block");
        Self {
            prologue: words[function.offset()..function.block(BlockId::ENTRY).offset()].to_vec(),
            blocks,
            epilogue: words[terminator(last).end()..function.end()].into(),
            variables,
            selectors: 0,
            uses_flags: false,
        }
    }
}

struct Importer {
    /// The SSA variable of each block's first parameter.
    first_variables: PerBlock<u32>,
    /// For each target block, the index of the last edge that was made to it. This finds duplicate
    /// targets.
    edge_to: PerBlock<usize>,
}

impl Importer {
    fn block(&mut self, block: Block<'_>) -> DraftBlock {
        let function = block.function();
        let words = function.module().words();
        let lead = match block.id().0.checked_sub(1) {
            Some(before) => {
                &words[terminator(function.block(BlockId(before))).end()..block.offset()]
            }
            None => &[],
        };
        let mut draft = DraftBlock {
            lead: Words::from_slice(lead),
            ..DraftBlock::new(block.label())
        };
        if let Some(info) = block.merge_info() {
            draft.merge = Some(Merge {
                block: info.merge_block(),
                continue_target: info.continue_target(),
            });
            match info.selection_control() {
                Some(control) => draft.selection_control = control.bits(),
                None => draft.loop_control = Words::from_slice(info.control()),
            }
        }
        self.contents(block, &mut draft);
        self.exit(block, &mut draft);
        draft
    }

    fn contents(&self, block: Block<'_>, draft: &mut DraftBlock) {
        let words = block.function().module().words();
        // The start of the words that follow the last phi or merge instruction.
        let mut start = block.contents().offset();
        let mut has_only_markers = true;
        // Unless one of them is malformed, the reader has already found every phi and merge
        // instruction, so the rest of the block need not be searched.
        let merge = block.merge_info().map(|it| it.instruction());
        let last = (block.phi_instructions().last()).map_or(0, Instruction::end);
        let is_sound = block.function().faults().is_empty();
        let merge_words = merge.map_or(0, |it| it.words().len());
        let length = block.terminator_offset() - start.max(last);
        draft.body = Vec::with_capacity(length.saturating_sub(merge_words));
        let searched = (block.contents()).take_while(|it| !is_sound || it.offset() < last);
        for instruction in searched.chain(merge.filter(|_| is_sound)) {
            let opcode = instruction.opcode();
            if opcode != Opcode::Phi && !opcode.is_merge() {
                has_only_markers &= opcode.is_line_marker();
                continue;
            }
            let mut run = &words[start..instruction.offset()];
            start = instruction.end();
            if opcode == Opcode::Phi {
                let variable =
                    SsaVariable(self.first_variables[block.id()] + draft.params.len() as u32);
                let lead = if has_only_markers {
                    std::mem::take(&mut run)
                } else {
                    &[]
                };
                draft.params.push(BlockParam {
                    id: Id(instruction.words()[2]),
                    variable,
                    lead: Words::from_slice(lead),
                });
            }
            draft.body.extend_from_slice(run);
        }
        draft
            .body
            .extend_from_slice(&words[start..block.terminator_offset()]);
    }

    fn exit(&mut self, block: Block<'_>, draft: &mut DraftBlock) {
        let (terminator, mut cases) = (terminator(block), Vec::new());
        let is_switch = terminator.opcode() == Opcode::Switch;
        for (edge, target) in block.edges().zip(block.successors()) {
            if draft
                .edges
                .get(self.edge_to[target])
                .is_none_or(|known| known.target != target)
            {
                self.edge_to[target] = draft.edges.len();
                let variables = (self.first_variables[target]..).map(SsaVariable);
                let assignments = variables.zip(edge.args().iter().copied()).collect();
                draft.edges.push(DraftEdge {
                    target,
                    assignments,
                });
            }
            if is_switch {
                cases.extend(edge.case().map(|literal| (literal, self.edge_to[target])));
            }
        }
        draft.exit = match (terminator.opcode(), block.condition()) {
            (Opcode::Branch, _) => Exit::Jump,
            (Opcode::Switch, Some(selector)) => {
                let is_wide = block
                    .edges()
                    .nth(1)
                    .is_some_and(|case| case.literal().len() == 2);
                Exit::Switch {
                    selector,
                    is_wide,
                    cases,
                }
            }
            (_, Some(condition)) => Exit::Branch {
                condition,
                weights: Words::from_slice(terminator.words_from(4)),
            },
            _ => Exit::End(Words::from_slice(terminator.words())),
        };
    }
}

fn terminator(block: Block<'_>) -> Instruction<'_> {
    block.terminator().expect("a block without one is a fault")
}
