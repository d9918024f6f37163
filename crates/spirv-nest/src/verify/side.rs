//! One of the two functions, and its instructions with the debug markers in force at each.

use crate::binary::{DebugOp, Instruction, Instructions, Opcode, Role};
use crate::module::{Block, BlockId, Function, Module};

/// The operands of the line marker and the debug scope that are in force.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Markers<'m> {
    line: Option<&'m [u32]>,
    scope: Option<&'m [u32]>,
}

impl<'m> Markers<'m> {
    /// Updates the markers for `instruction`, and returns whether it is a marker.
    #[inline]
    pub(super) fn note(&mut self, module: &Module<'_>, instruction: Instruction<'m>) -> bool {
        match instruction.opcode() {
            Opcode::Line => self.line = Some(instruction.words()),
            Opcode::NoLine => self.line = None,
            Opcode::ExtInst if module.facts(instruction).role == Role::Marker => {
                let operands = Some(instruction.words_from(3));
                match instruction.word(4).map(DebugOp) {
                    Some(DebugOp::DebugLine) => self.line = operands,
                    Some(DebugOp::DebugNoLine) => self.line = None,
                    Some(DebugOp::DebugScope) => self.scope = operands,
                    _ => self.scope = None,
                }
            }
            _ => return false,
        }
        true
    }
}

#[derive(Clone, Copy)]
pub(super) struct Side<'m> {
    pub(super) function: Function<'m>,
    /// The markers in force at the first label.
    opening: Markers<'m>,
}

impl<'m> Side<'m> {
    pub(super) fn all(module: &'m Module<'m>) -> impl Iterator<Item = Self> {
        module
            .functions()
            .zip(module.gaps())
            .map(|(function, gap)| {
                let mut opening = Markers::default();
                let prologue = function
                    .instructions()
                    .take_while(|it| it.opcode() != Opcode::Label);
                for instruction in gap.chain(prologue) {
                    opening.note(module, instruction);
                }
                Self { function, opening }
            })
    }

    pub(super) fn module(self) -> &'m Module<'m> {
        self.function.module()
    }

    pub(super) fn is_same(self, other: Self) -> bool {
        let words = |it: Self| &it.module().words()[it.function.offset()..it.function.end()];
        words(self) == words(other) && self.opening == other.opening
    }

    /// The instructions before the first label and after the last block, without markers.
    pub(super) fn frame(self) -> impl Iterator<Item = Instruction<'m>> {
        let (function, module) = (self.function, self.module());
        let last = BlockId(function.block_count() as u32 - 1);
        let head =
            module.instructions_in(function.offset()..function.block(BlockId::ENTRY).offset());
        let tail = module.instructions_in(end_of(function.block(last))..function.end());
        head.chain(tail)
            .filter(|&it| module.facts(it).role != Role::Marker)
    }

    /// The instructions of `block` that have an effect, including its terminator. Labels, phis,
    /// undefs, merge instructions and markers are skipped.
    pub(super) fn code(self, block: Block<'m>) -> Code<'m> {
        let (start, markers) = match block.id().0.checked_sub(1) {
            Some(previous) => (
                end_of(self.function.block(BlockId(previous))),
                Markers::default(),
            ),
            None => (block.offset(), self.opening),
        };
        let module = self.module();
        Code {
            module,
            rest: module.instructions_in(start..end_of(block)),
            markers,
        }
    }
}

fn end_of(block: Block<'_>) -> usize {
    block
        .terminator()
        .map_or(block.terminator_offset(), Instruction::end)
}

pub(super) struct Code<'m> {
    module: &'m Module<'m>,
    rest: Instructions<'m>,
    /// The markers in force at the instruction that was returned last.
    pub(super) markers: Markers<'m>,
}

impl<'m> Iterator for Code<'m> {
    type Item = Instruction<'m>;

    #[inline]
    fn next(&mut self) -> Option<Instruction<'m>> {
        self.rest.find(|&it| {
            let is_inert = matches!(
                it.opcode(),
                Opcode::Label
                    | Opcode::Phi
                    | Opcode::Undef
                    | Opcode::LoopMerge
                    | Opcode::SelectionMerge
                    | Opcode::LoopControlINTEL
            );
            !is_inert && !self.markers.note(self.module, it)
        })
    }
}
