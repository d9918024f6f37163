use std::ops::Range;

use crate::graph::{DepthFirst, Dominators, Graph, LoopForest, PerBlock, PhiPlacer};
use crate::module::{BlockId, Function};

/// A function's control-flow graph, with its order and its dominators.
///
/// It needs no tree, so it works for any graph. Its edges are the branches alone: a merge block
/// that no branch leads to is not reachable.
///
/// Each method may panic for the id of another function's block.
#[derive(Clone, Debug)]
pub struct Cfg {
    graph: Graph,
    predecessors: Graph,
    /// A walk from the entry.
    walk: DepthFirst,
    dominators: Dominators,
}

impl Cfg {
    /// Builds the graph of `function` in near-linear time. A branch to a label that the function
    /// lacks is left out.
    pub fn new(function: Function<'_>) -> Self {
        Self::of_graph(Graph::of_branches(function))
    }

    pub(crate) fn of_graph(graph: Graph) -> Self {
        // The graph of a malformed function can be empty.
        let walk = DepthFirst::new(&graph, graph.nodes().take(1));
        let predecessors = graph.reversed();
        Self {
            dominators: Dominators::new(&walk, &predecessors),
            graph,
            predecessors,
            walk,
        }
    }

    /// The target of each edge that leaves `block`, in operand order.
    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.graph.successors(block)
    }

    /// The source of each edge that enters `block`, in ascending order. A block with two such edges
    /// is listed twice.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.successors(block)
    }

    /// Whether a path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.walk.is_reached(block)
    }

    /// The reachable blocks, each before its successors except along edges that close a cycle.
    pub fn reverse_postorder(
        &self,
    ) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + Clone {
        self.walk.reverse_postorder()
    }

    /// Whether `block` is reachable, and every path from the entry to it passes `dominator`. A
    /// block dominates itself. This takes constant time.
    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.dominators.dominates(dominator, block)
    }

    /// The closest strict dominator of `block`. `None` for the entry, and for a block that is not
    /// reachable.
    #[inline]
    pub fn immediate_dominator(&self, block: BlockId) -> Option<BlockId> {
        self.dominators.immediate(block)
    }

    #[inline]
    pub(crate) fn block_count(&self) -> usize {
        self.graph.node_count()
    }

    /// Every block, reachable or not.
    #[inline]
    pub(crate) fn blocks(&self) -> impl ExactSizeIterator<Item = BlockId> + Clone + use<> {
        self.graph.nodes()
    }

    pub(crate) fn table<T: Clone>(&self, value: T) -> PerBlock<T> {
        PerBlock::filled(self.block_count(), value)
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.graph
    }

    pub(crate) fn walk(&self) -> &DepthFirst {
        &self.walk
    }

    pub(crate) fn distinct_predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        (self.predecessors(block).chunk_by(BlockId::eq)).map(|run| run[0])
    }

    /// Whether the edge from `source` to `target` closes a cycle in the depth-first walk.
    pub(crate) fn is_retreating(&self, source: BlockId, target: BlockId) -> bool {
        self.walk.is_ancestor(target, source)
    }

    /// The numbers of `block` and of all that it dominates, in a preorder of the dominator tree.
    pub(crate) fn dominated(&self, block: BlockId) -> Range<u32> {
        self.dominators.subtree(block)
    }

    pub(crate) fn loops(&self) -> LoopForest {
        LoopForest::new(&self.walk, &self.predecessors, &self.dominators)
    }

    pub(crate) fn phi_placer(&self) -> PhiPlacer {
        PhiPlacer::new(&self.walk, &self.predecessors, &self.dominators)
    }
}
