use std::fmt;

use super::arenas::{BlockData, FunctionData};
use super::{Block, BlockId, Fault, Module, Param, compare_by};
use crate::binary::{Id, Instruction, Instructions, Opcode, first_word};

/// A function with a body.
#[derive(Clone, Copy)]
pub struct Function<'m> {
    pub(super) module: &'m Module<'m>,
    pub(super) data: &'m FunctionData,
}

compare_by!(Function, |it| (it.module.identity, it.offset()));

impl<'m> Function<'m> {
    #[inline]
    pub(super) fn new(module: &'m Module<'m>, data: &'m FunctionData) -> Self {
        Self { module, data }
    }

    /// The module that the function belongs to.
    #[inline]
    pub fn module(self) -> &'m Module<'m> {
        self.module
    }

    /// The result id of the function's `OpFunction`.
    pub fn id(self) -> Id {
        self.data.id
    }

    /// Where the function's `OpFunction` starts, in words from the start of the module.
    #[inline]
    pub fn offset(self) -> usize {
        self.data.start as usize
    }

    /// The type that the function returns. `None` only if its `OpFunction` is malformed.
    pub fn return_type(self) -> Option<Id> {
        self.module.instruction_at(self.data.start).id(1)
    }

    /// The function's `OpFunctionParameter`s.
    pub fn params(self) -> impl Iterator<Item = Param> + 'm {
        self.instructions()
            .take_while(|instruction| instruction.opcode() != Opcode::Label)
            .filter(|instruction| instruction.opcode() == Opcode::FunctionParameter)
            .filter_map(|param| Some(Param::new(param.id(2)?, param.id(1)?)))
    }

    /// The function's blocks in the order of the input, the entry first. They are available even if
    /// the function has no tree.
    #[inline]
    pub fn blocks(self) -> impl ExactSizeIterator<Item = Block<'m>> + DoubleEndedIterator + Clone {
        (0..self.block_count() as u32).map(move |index| self.block(BlockId(index)))
    }

    /// The block with this id.
    ///
    /// # Panics
    ///
    /// If the id comes from another function, which has more blocks.
    #[inline]
    pub fn block(self, id: BlockId) -> Block<'m> {
        assert!(
            id.index() < self.block_count(),
            "the block belongs to another function"
        );
        Block::new(self, id)
    }

    /// The block with this label.
    pub fn block_with_label(self, label: Id) -> Option<Block<'m>> {
        self.block_at(self.module.definition_offset(label)?)
            .filter(|it| it.label() == label)
    }

    #[inline]
    pub(crate) fn block_count(self) -> usize {
        (self.data.blocks.end - self.data.blocks.start) as usize
    }

    /// The last block that starts at or before `offset`, if that offset is inside this function.
    #[inline]
    pub(crate) fn block_at(self, offset: usize) -> Option<Block<'m>> {
        if !(self.offset()..self.end()).contains(&offset) {
            return None;
        }
        let after = self
            .block_data()
            .partition_point(|block| block.offset as usize <= offset);
        Some(Block::new(self, BlockId(after.checked_sub(1)? as u32)))
    }

    /// The offset after the function's `OpFunctionEnd`.
    #[inline]
    pub(crate) fn end(self) -> usize {
        self.data.end as usize
    }

    /// Every instruction from the function's `OpFunction` to its `OpFunctionEnd`.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> + Clone {
        Instructions::new(&self.module.words[..self.end()], self.offset())
    }

    /// Whether any word could start an instruction with this opcode and word count. It compares many
    /// words at once, so it rules a rare instruction out much faster than a walk does.
    pub(crate) fn may_contain(self, opcode: Opcode, word_count: usize) -> bool {
        self.module.words[self.offset()..self.end()].contains(&first_word(opcode, word_count))
    }

    #[inline]
    pub(crate) fn faults(self) -> &'m [Fault] {
        &self.module.arenas.faults[self.data.faults.start as usize..self.data.faults.end as usize]
    }

    #[inline]
    fn block_data(self) -> &'m [BlockData] {
        &self.module.arenas.blocks[self.data.blocks.start as usize..self.data.blocks.end as usize]
    }
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Function({})", self.id())
    }
}

/// The function that an `OpFunctionCall` names.
pub(crate) fn callee(instruction: Instruction<'_>) -> Option<Id> {
    (instruction.id(3)).filter(|_| instruction.opcode() == Opcode::FunctionCall)
}
