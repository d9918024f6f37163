//! The analyses of `graph`, in terms of blocks.

use std::ops::{Deref, DerefMut, Index, IndexMut, Range};

use super::Draft;
use crate::graph::{DepthFirst, Dominators, Graph, LoopForest};
use crate::module::BlockId;

/// A table with an entry for each block.
#[derive(Clone, Debug, Default)]
pub(crate) struct PerBlock<T>(Vec<T>);

impl<T: Clone> PerBlock<T> {
    pub(crate) fn filled(count: usize, value: T) -> Self {
        Self(vec![value; count])
    }
}

impl<T> FromIterator<T> for PerBlock<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

impl<T> Deref for PerBlock<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for PerBlock<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<T> Index<BlockId> for PerBlock<T> {
    type Output = T;

    fn index(&self, block: BlockId) -> &T {
        &self.0[block.index()]
    }
}

impl<T> IndexMut<BlockId> for PerBlock<T> {
    fn index_mut(&mut self, block: BlockId) -> &mut T {
        &mut self.0[block.index()]
    }
}

/// A snapshot of a graph over a draft's blocks, with its order and dominators.
pub(crate) struct Flow {
    predecessors: Graph,
    walk: DepthFirst,
    dominators: Dominators,
}

impl Flow {
    /// The graph of the branches.
    pub(crate) fn real(draft: &Draft<'_>) -> Self {
        Self::new(&draft.graph(|block| draft[block].targets()))
    }

    pub(crate) fn new(graph: &Graph) -> Self {
        let (walk, predecessors) = (DepthFirst::new(graph, [BlockId::ENTRY.0]), graph.reversed());
        Self {
            dominators: Dominators::new(&walk, &predecessors),
            predecessors,
            walk,
        }
    }

    /// The reached blocks in reverse postorder.
    pub(crate) fn order(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone {
        self.walk
            .postorder()
            .iter()
            .rev()
            .map(|&node| BlockId(node))
    }

    pub(crate) fn is_reached(&self, block: BlockId) -> bool {
        self.walk.is_reached(block.0)
    }

    /// Whether the edge closes a cycle.
    pub(crate) fn is_retreating(&self, source: BlockId, target: BlockId) -> bool {
        self.walk.is_ancestor(target.0, source.0)
    }

    /// Ascending, with one entry for each edge.
    pub(crate) fn predecessors(
        &self,
        block: BlockId,
    ) -> impl ExactSizeIterator<Item = BlockId> + Clone {
        self.predecessors
            .successors(block.0)
            .iter()
            .map(|&node| BlockId(node))
    }

    pub(crate) fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.dominators.dominates(dominator.0, block.0)
    }

    pub(crate) fn immediate_dominator(&self, block: BlockId) -> Option<BlockId> {
        self.dominators.immediate(block.0).map(BlockId)
    }

    /// The numbers of `block` and of all that it dominates, in a preorder of the dominator tree.
    pub(crate) fn dominated(&self, block: BlockId) -> Range<u32> {
        self.dominators.subtree(block.0)
    }

    pub(crate) fn loops(&self) -> LoopForest {
        LoopForest::new(&self.walk, &self.predecessors, &self.dominators)
    }
}

impl Draft<'_> {
    /// A graph with a node for each block.
    pub(crate) fn graph<I: IntoIterator<Item = BlockId>>(
        &self,
        mut successors: impl FnMut(BlockId) -> I,
    ) -> Graph {
        Graph::new(
            self.block_ids()
                .map(|block| successors(block).into_iter().map(|target| target.0)),
        )
    }

    /// The branches and the operands of merge instructions. A depth-first walk of it finishes a
    /// merge block first, so its reverse postorder has each construct in one piece.
    pub(crate) fn structural_graph(&self) -> Graph {
        self.graph(|block| {
            self[block]
                .declared_targets()
                .chain(self[block].targets().rev())
        })
    }

    pub(crate) fn table<T: Clone>(&self, value: T) -> PerBlock<T> {
        PerBlock::filled(self.block_count(), value)
    }
}
