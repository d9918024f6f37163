//! A draft's blocks as graphs. Each graph is a snapshot, and does not follow later changes to the
//! draft.

use super::Draft;
use crate::analysis::Cfg;
use crate::graph::{Graph, PerBlock};
use crate::module::BlockId;

impl Draft<'_> {
    /// The graph of the branches.
    pub(crate) fn cfg(&self) -> Cfg {
        Cfg::of_graph(self.graph(|block| self[block].targets()))
    }

    /// A graph with a node for each block, and the edges that `successors` gives.
    pub(crate) fn graph<I: IntoIterator<Item = BlockId>>(
        &self,
        successors: impl FnMut(BlockId) -> I,
    ) -> Graph {
        Graph::new(self.block_ids().map(successors))
    }

    /// The graph of the branches and the operands of merge instructions. A depth-first walk of it
    /// finishes a construct's merge block first, so the blocks of each construct are contiguous in
    /// reverse postorder.
    pub(crate) fn structural_graph(&self) -> Graph {
        Graph::build(self.block_count(), |block, targets| {
            if let Some(merge) = self[block].merge {
                targets.push(merge.block);
                targets.extend(merge.continue_target);
            }
            targets.extend(self[block].targets().rev());
        })
    }

    pub(crate) fn table<T: Clone>(&self, value: T) -> PerBlock<T> {
        PerBlock::filled(self.block_count(), value)
    }
}
