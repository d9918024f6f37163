//! Blocks that cannot run. Only merge blocks and continue targets stay, with nothing in them.

use super::{Draft, DraftBlock, Nest};
use crate::binary::Id;
use crate::collections::Map;
use crate::graph::{DepthFirst, PerBlock};
use crate::module::BlockId;

impl Draft<'_> {
    /// Whether a path of branches leads to each block.
    pub(crate) fn live_blocks(&self) -> PerBlock<bool> {
        let walk = DepthFirst::new(&self.graph(|block| self[block].targets()), [BlockId::ENTRY]);
        self.block_ids()
            .map(|block| walk.is_reached(block))
            .collect()
    }

    /// Leaves of the dead blocks of a structured draft only what its structure needs.
    pub(crate) fn tidy_dead_blocks(&mut self) {
        if self.clear_dead_blocks() {
            self.close_dead_ends();
        }
    }

    /// Leaves of each dead block only its label and an `OpUnreachable`. Returns whether there is one.
    pub(crate) fn clear_dead_blocks(&mut self) -> bool {
        let is_live = self.live_blocks();
        for block in self.block_ids().filter(|&block| !is_live[block]) {
            let empty = DraftBlock::new(self[block].label);
            let dead = std::mem::replace(&mut self[block], empty);
            let params = dead.params.iter().map(|param| param.id);
            params
                .chain(dead.instructions().filter_map(|it| it.result_id()))
                .for_each(|id| self.patch.forget(id));
        }
        is_live.contains(&false)
    }

    /// Gives cleared blocks the branches that structure asks for: a loop needs its back edge, and
    /// every path through a continuing region must lead there.
    fn close_dead_ends(&mut self) {
        let is_live = self.live_blocks();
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
            onward
                .into_iter()
                .for_each(|target| self[block].jump_to(target));
        }
    }

    /// A non-semantic instruction may name a label that is listed before it. Where that block is now
    /// gone or later, the entry stands for it: such an instruction has no meaning that could change.
    pub(super) fn retarget_label_operands(&mut self, nest: &Nest) {
        let module = self.function.module();
        let mut positions: Option<Map<Id, usize>> = None;
        for block in nest.order() {
            let mut stale = Vec::new();
            for instruction in self[block].instructions() {
                if module
                    .extended(instruction)
                    .is_some_and(|(set, _)| set.is_non_semantic)
                {
                    let positions = positions.get_or_insert_with(|| {
                        nest.order().map(|it| self[it].label).zip(0..).collect()
                    });
                    let is_stale = |&(_, &word): &(usize, &u32)| {
                        self.function.block_with_label(Id(word)).is_some()
                            && positions
                                .get(&Id(word))
                                .is_none_or(|&it| it > nest.position(block))
                    };
                    stale.extend(
                        (instruction.offset() + 5..)
                            .zip(instruction.words_from(5))
                            .filter(is_stale)
                            .map(|it| it.0),
                    );
                }
            }
            for index in stale {
                self[block].body.to_mut()[index] = self[BlockId::ENTRY].label.0;
            }
        }
    }
}
