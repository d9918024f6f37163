//! Removes the blocks that cannot run. Dead merge blocks and continue targets must stay, but are
//! emptied.

use super::{Draft, DraftBlock, Exit, Nest};
use crate::binary::Id;
use crate::collections::Map;
use crate::graph::PerBlock;
use crate::module::BlockId;

impl Draft<'_> {
    /// For each block, whether a path of branches leads to it from the entry.
    pub(crate) fn live_blocks(&self) -> PerBlock<bool> {
        let (mut is_live, mut pending) = (self.table(false), Vec::with_capacity(16));
        is_live[BlockId::ENTRY] = true;
        pending.push(BlockId::ENTRY);
        while let Some(block) = pending.pop() {
            for target in self[block].targets() {
                if !std::mem::replace(&mut is_live[target], true) {
                    pending.push(target);
                }
            }
        }
        is_live
    }

    /// Reduces the dead blocks of a structured draft to what its structure needs. Returns the [live
    /// blocks](Self::live_blocks).
    pub(crate) fn tidy_dead_blocks(&mut self) -> PerBlock<bool> {
        let is_live = self.clear_dead_blocks();
        if is_live.contains(&false) {
            self.close_dead_ends(&is_live);
        }
        is_live
    }

    /// Reduces each dead block to its label and an `OpUnreachable`. Returns the live blocks.
    pub(crate) fn clear_dead_blocks(&mut self) -> PerBlock<bool> {
        let is_live = self.live_blocks();
        for block in self.block_ids().filter(|&block| !is_live[block]) {
            self[block] = DraftBlock::new(self[block].label);
        }
        is_live
    }

    /// Gives cleared blocks the branches that structured control flow requires: a loop needs its
    /// back edge, and every path through a continuing region must lead to that edge.
    fn close_dead_ends(&mut self, is_live: &PerBlock<bool>) {
        if !self
            .block_ids()
            .any(|block| self[block].declared_targets().any(|it| !is_live[it]))
        {
            return;
        }
        let nest = Nest::new(self);
        for block in nest
            .order()
            .filter(|&block| !is_live[block] && nest.is_in_continuing(block))
        {
            let Some(parent) = nest.parent(block) else {
                continue;
            };
            let onward = match self[parent].continue_target() {
                Some(_) if nest.is_continuing(block) => Some(parent),
                target => target.or(self[parent].merge_block()),
            };
            if let Some(target) = onward {
                self[block].jump_to(target);
            }
        }
    }

    /// A non-semantic instruction may refer to a label, which must be listed before it. If that
    /// block has been removed or now comes later, the reference is changed to the entry block. That
    /// is safe, because such an instruction does not affect what the shader computes.
    pub(super) fn retarget_label_operands(&mut self, nest: &Nest) {
        if !self.globals.has_non_semantic_set() {
            return;
        }
        let mut positions: Option<Map<Id, usize>> = None;
        for block in nest.order() {
            let mut stale = Vec::new();
            for instruction in self[block].instructions() {
                if (self.globals.extended(instruction)).is_some_and(|(set, _)| set.is_non_semantic)
                {
                    let positions = positions.get_or_insert_with(|| self.label_positions(nest));
                    for (index, &word) in instruction.words().iter().enumerate().skip(5) {
                        if positions
                            .get(&Id(word))
                            .is_some_and(|&it| it > nest.position(block))
                        {
                            stale.push(instruction.offset() + index);
                        }
                    }
                }
            }
            for index in stale {
                self[block].body[index] = self[BlockId::ENTRY].label.0;
            }
        }
    }

    /// The position of each label in the output. A removed block counts as coming after all others.
    fn label_positions(&self, nest: &Nest) -> Map<Id, usize> {
        let position = |block: BlockId| match nest.contains(block) {
            true => nest.position(block),
            false => usize::MAX,
        };
        self.block_ids()
            .map(|block| (self[block].label, position(block)))
            .collect()
    }

    /// A return, with an undefined value if the function returns a value.
    pub(crate) fn undefined_return(&mut self) -> Exit {
        let ty = self
            .function
            .return_type()
            .filter(|&ty| !self.globals.is_void(ty));
        Exit::returning(ty.map(|ty| self.globals.undef(ty)))
    }
}
