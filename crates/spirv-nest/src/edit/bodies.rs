//! Gives each block of the draft the instructions between its key and the next block's.

use super::layout::Layout;
use crate::binary::{DebugOp, HEADER_WORDS, Instruction, Instructions, Opcode};
use crate::draft::{Draft, DraftBlock, Words};
use crate::module::{BlockId, Function, Module};

pub(super) fn fill(draft: &mut Draft<'_>, layout: &Layout<'_>) {
    let module = draft.function.module();
    let mut instructions = layout.instructions.iter().peekable();
    let mut blocks = layout.blocks.iter().peekable();
    let (mut rank, mut markers) = (0, Markers::before(draft.function));
    while let Some((start, &block)) = blocks.next() {
        if std::mem::replace(&mut rank, start.rank()) != rank {
            markers = Markers::default();
        }
        draft[block].body = match block {
            BlockId::ENTRY => Vec::new(),
            _ => markers.repeat(draft),
        };
        Instructions::new(&draft[block].lead, 0).for_each(|it| markers.note(module, it));
        let end = blocks.peek().map(|&(key, _)| key);
        while let Some((_, words)) = instructions.next_if(|it| end.is_none_or(|end| it.0 < end)) {
            let instruction = Instruction::at(words, 0).expect("it is whole");
            markers.note(module, instruction);
            let home = match module.shader_debug_op(instruction) {
                Some(DebugOp::DebugFunctionDefinition) => BlockId::ENTRY,
                _ => block,
            };
            draft[home].body.extend_from_slice(words);
        }
        unshare_line_markers(&mut draft[block]);
    }
}

/// The markers between a block's phis are in its body now too. They go back unless edited.
fn unshare_line_markers(block: &mut DraftBlock) {
    let leads = block.params.iter().flat_map(|param| &param.lead);
    let markers: Vec<u32> = leads.copied().collect();
    if block.body.starts_with(&markers) {
        block.body.drain(..markers.len());
    } else {
        block.params.iter_mut().for_each(|param| param.lead.clear());
    }
}

/// The debug scope and the source line in force. Both end with their block, so each further piece
/// of a block repeats them.
#[derive(Default)]
struct Markers {
    scope: Option<Words>,
    line: Option<Words>,
}

impl Markers {
    fn before(function: Function<'_>) -> Self {
        let (module, entry) = (function.module(), function.block(BlockId::ENTRY));
        let earlier = module.functions().map(Function::end);
        let start = earlier.take_while(|&end| end <= function.offset()).last();
        let mut markers = Self::default();
        (module.instructions_in(start.unwrap_or(HEADER_WORDS)..entry.offset()))
            .for_each(|it| markers.note(module, it));
        markers
    }

    fn note(&mut self, module: &Module<'_>, instruction: Instruction<'_>) {
        match (instruction.opcode(), module.shader_debug_op(instruction)) {
            (Opcode::Line, _) | (_, Some(DebugOp::DebugLine)) => {
                self.line = Some(instruction.words().into())
            }
            (Opcode::NoLine, _) | (_, Some(DebugOp::DebugNoLine)) => self.line = None,
            (_, Some(DebugOp::DebugScope)) => self.scope = Some(instruction.words().into()),
            (_, Some(DebugOp::DebugNoScope)) => self.scope = None,
            _ => {}
        }
    }

    fn repeat(&self, draft: &mut Draft<'_>) -> Vec<u32> {
        let mut words = Vec::new();
        for marker in self.scope.iter().chain(&self.line) {
            let marker = Instruction::at(marker, 0).expect("it was copied whole");
            let start = words.len();
            words.extend(marker.words());
            if marker.result_id().is_some() {
                words[start + 2] = draft.globals.fresh_id().0;
            }
        }
        words
    }
}
