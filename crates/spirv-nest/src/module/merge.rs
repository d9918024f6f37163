use std::fmt;

use super::arenas::{MergeData, NONE};
use super::{BlockId, Module, compare_by};
use crate::binary::Instruction;

bitflags::bitflags! {
    /// The hints of an `OpSelectionMerge`. Unknown bits are kept.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct SelectionControl: u32 {
        /// Remove this branch if possible.
        const FLATTEN = 1;
        /// Keep this branch if possible.
        const DONT_FLATTEN = 2;
        const _ = !0;
    }

    /// The hints of an `OpLoopMerge`. Unknown bits are kept.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct LoopControl: u32 {
        /// Unroll this loop if possible.
        const UNROLL = 1;
        /// Keep this loop if possible.
        const DONT_UNROLL = 2;
        /// No iteration depends on another.
        const DEPENDENCY_INFINITE = 4;
        /// No iteration depends on one closer than its parameter.
        const DEPENDENCY_LENGTH = 8;
        /// The loop runs at least as often as its parameter says.
        const MIN_ITERATIONS = 0x10;
        /// The loop runs at most as often as its parameter says.
        const MAX_ITERATIONS = 0x20;
        /// The number of iterations is a multiple of its parameter.
        const ITERATION_MULTIPLE = 0x40;
        /// Peel as many iterations as its parameter says.
        const PEEL_COUNT = 0x80;
        /// Unroll by the factor that its parameter gives.
        const PARTIAL_COUNT = 0x100;
        const _ = !0;
    }
}

/// What a header's `OpSelectionMerge` or `OpLoopMerge` says.
#[derive(Clone, Copy)]
pub struct MergeInfo<'m> {
    module: &'m Module<'m>,
    data: &'m MergeData,
}

compare_by!(MergeInfo, |it| (it.module.identity, it.data.offset));

impl<'m> MergeInfo<'m> {
    #[inline]
    pub(super) fn new(module: &'m Module<'m>, data: &'m MergeData) -> Self {
        Self { module, data }
    }

    /// The block where the construct's paths reconverge.
    #[inline]
    pub fn merge_block(self) -> BlockId {
        BlockId(self.data.merge_block)
    }

    /// The continue target of a loop, or `None` for a selection.
    #[inline]
    pub fn continue_target(self) -> Option<BlockId> {
        (self.data.continue_target != NONE).then_some(BlockId(self.data.continue_target))
    }

    /// The hints of a selection, or `None` for a loop.
    pub fn selection_control(self) -> Option<SelectionControl> {
        (!self.is_loop()).then(|| SelectionControl::from_bits_retain(self.control()[0]))
    }

    /// The hints of a loop, or `None` for a selection.
    pub fn loop_control(self) -> Option<LoopControl> {
        self.is_loop()
            .then(|| LoopControl::from_bits_retain(self.control()[0]))
    }

    /// The literal parameters of a loop's hints, in the order of their bits.
    pub fn control_parameters(self) -> &'m [u32] {
        &self.control()[1..]
    }

    #[inline]
    pub(crate) fn is_loop(self) -> bool {
        self.data.continue_target != NONE
    }

    /// The control mask and its parameters.
    #[inline]
    pub(crate) fn control(self) -> &'m [u32] {
        self.instruction()
            .words_from(if self.is_loop() { 3 } else { 2 })
    }

    #[inline]
    pub(crate) fn instruction(self) -> Instruction<'m> {
        self.module.instruction_at(self.data.offset)
    }
}

impl fmt::Debug for MergeInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MergeInfo")
            .field("merge_block", &self.merge_block())
            .field("continue_target", &self.continue_target())
            .field("control", &self.control())
            .finish()
    }
}
