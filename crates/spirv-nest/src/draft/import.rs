//! From a function to a draft.

use std::borrow::Cow;

use super::{Carrier, Cause, Draft, DraftBlock, DraftEdge, Exit, Merge, Patch, Read, RewriteError};
use crate::analysis::Context;
use crate::binary::{DebugOp, Id, Instruction, Opcode};
use crate::graph::PerBlock;
use crate::limits::MAX_ID_BOUND;
use crate::module::{Block, BlockId, Fault, FaultKind, Function};

impl<'d> Draft<'d> {
    /// Fails if the blocks form no graph. A malformed merge instruction is only left out.
    pub(crate) fn new(
        context: &'d Context<'d>,
        function: Function<'d>,
        patch: &'d mut Patch,
    ) -> Result<Self, RewriteError> {
        if let Some(&fault) = function
            .faults()
            .iter()
            .find(|fault| !spoils_only_a_merge(fault))
        {
            return Err(RewriteError::new(
                Some(function.id()),
                fault.offset,
                Cause::Fault(fault),
            ));
        }
        let mut importer = Importer {
            first_carriers: PerBlock::default(),
            edge_to: PerBlock::default(),
        };
        let mut carriers = Vec::new();
        for block in function.blocks() {
            importer.first_carriers.push(carriers.len() as u32);
            importer.edge_to.push(0);
            carriers.extend(block.params().map(|param| param.ty()));
        }
        let blocks = function
            .blocks()
            .map(|block| importer.block(block))
            .collect();
        let mut draft = Self {
            function,
            context,
            patch,
            blocks,
            carriers,
            selectors: 0,
        };
        if function.module().header().bound > MAX_ID_BOUND {
            return Err(draft.error(Cause::OutOfIds));
        }
        // New ids start at the bound, and must not be taken.
        let (bound, id) = (
            function.module().header().bound,
            function.module().highest_id(),
        );
        if id.0 >= bound {
            return Err(draft.error(Cause::BoundTooLow { bound, id }));
        }
        let names_entry = |block: &DraftBlock<'_>| block.targets().any(|it| it == BlockId::ENTRY);
        if draft.blocks.iter().any(names_entry) || draft[BlockId::ENTRY].heads_loop() {
            draft.replace_entry();
        }
        Ok(draft)
    }

    /// Puts a new entry before the old, and gives it what must stay in a function's first block.
    fn replace_entry(&mut self) {
        let moved = self.add_block();
        self.blocks.swap(0, moved.index());
        for block in self.blocks.iter_mut() {
            block
                .named_blocks_mut()
                .filter(|target| **target == BlockId::ENTRY)
                .for_each(|target| *target = moved);
        }
        let module = self.function.module();
        // A line marker before the first label now ends with the new entry, so it is repeated.
        let prologue = module
            .instructions_in(self.function.offset()..self.function.block(BlockId::ENTRY).offset());
        let marker = prologue.filter(|it| it.opcode().is_line_marker()).last();
        let (mut first, mut rest) = (
            Vec::new(),
            marker.map_or(Vec::new(), |it| it.words().to_vec()),
        );
        for instruction in self[moved].instructions() {
            let belongs_first = instruction.opcode().is_variable()
                || module.shader_debug_op(instruction) == Some(DebugOp::DebugFunctionDefinition);
            if belongs_first || instruction.opcode().is_line_marker() {
                first.extend(instruction.words());
            }
            if !belongs_first {
                rest.extend(instruction.words());
            }
        }
        self[moved].body = rest.into();
        self[BlockId::ENTRY].body = first.into();
        self[BlockId::ENTRY].jump_to(moved);
    }
}

fn spoils_only_a_merge(fault: &Fault) -> bool {
    match fault.kind {
        FaultKind::WordCount(opcode) | FaultKind::MissingLabel(opcode, _) => opcode.is_merge(),
        FaultKind::MergePosition { .. } => true,
        _ => false,
    }
}

struct Importer {
    /// The carrier of each block's first parameter.
    first_carriers: PerBlock<u32>,
    /// The index of the last edge that was made to each block.
    edge_to: PerBlock<usize>,
}

impl Importer {
    fn block<'d>(&mut self, block: Block<'d>) -> DraftBlock<'d> {
        let function = block.function();
        let words = function.module().words();
        let lead = match block.id().0.checked_sub(1) {
            Some(before) => {
                &words[terminator(function.block(BlockId(before))).end()..block.offset()]
            }
            None => &[],
        };
        let mut draft = DraftBlock {
            lead,
            ..DraftBlock::new(block.label())
        };
        if let Some(info) = block.merge_info() {
            draft.merge = Some(Merge {
                block: info.merge_block(),
                continue_target: info.continue_target(),
            });
            match info.selection_control() {
                Some(control) => draft.selection_control = control.bits(),
                None => draft.loop_control = info.control().into(),
            }
        }
        self.contents(block, &mut draft);
        self.exit(block, &mut draft);
        draft
    }

    fn contents<'d>(&self, block: Block<'d>, draft: &mut DraftBlock<'d>) {
        let words = block.function().module().words();
        // The run of words since the last phi or merge instruction starts here.
        let mut start = block.contents().offset();
        let mut has_only_markers = true;
        for instruction in block.contents() {
            let opcode = instruction.opcode();
            if opcode != Opcode::Phi && !opcode.is_merge() {
                has_only_markers &= opcode.is_line_marker();
                continue;
            }
            let mut run = &words[start..instruction.offset()];
            start = instruction.end();
            if opcode == Opcode::Phi {
                let carrier = Carrier(self.first_carriers[block.id()] + draft.params.len() as u32);
                let lead = if has_only_markers {
                    std::mem::take(&mut run)
                } else {
                    &[]
                };
                draft.params.push(Read {
                    id: Id(instruction.words()[2]),
                    carrier,
                    lead,
                });
            }
            extend(&mut draft.body, run);
        }
        extend(&mut draft.body, &words[start..block.terminator_offset()]);
    }

    fn exit<'d>(&mut self, block: Block<'d>, draft: &mut DraftBlock<'d>) {
        let mut cases = Vec::new();
        for (edge, target) in block.edges().zip(block.successors()) {
            if draft
                .edges
                .get(self.edge_to[target])
                .is_none_or(|known| known.target != target)
            {
                self.edge_to[target] = draft.edges.len();
                let carriers = (self.first_carriers[target]..).map(Carrier);
                let assignments = carriers.zip(edge.args().iter().copied()).collect();
                draft.edges.push(DraftEdge {
                    target,
                    assignments,
                });
            }
            cases.extend(edge.case().map(|literal| (literal, self.edge_to[target])));
        }
        let terminator = terminator(block);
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
                weights: terminator.words_from(4),
            },
            _ => Exit::End(terminator.words().into()),
        };
    }
}

fn terminator(block: Block<'_>) -> Instruction<'_> {
    block.terminator().expect("a block without one is a fault")
}

/// Borrows for as long as the body is one run of the input.
fn extend<'d>(body: &mut Cow<'d, [u32]>, run: &'d [u32]) {
    if body.is_empty() {
        *body = run.into();
    } else if !run.is_empty() {
        body.to_mut().extend(run);
    }
}
