//! Natural loops, found from the inside out with a union-find, as in Tarjan's "Testing Flow Graph
//! Reducibility" (1974). A cycle with several entries is not a natural loop, and is not found.

use super::{DepthFirst, Dominators, Graph, PerBlock, UnionFind};
use crate::module::BlockId;

/// The nesting of a graph's natural loops. A loop is identified by its header, which dominates the
/// sources of its back edges.
#[derive(Clone, Debug)]
pub(crate) struct LoopForest {
    nodes: PerBlock<Member>,
}

#[derive(Clone, Copy, Debug)]
struct Member {
    /// The innermost loop that contains the node, other than one that the node heads.
    parent: BlockId,
    /// How many loops contain the node, including one that it heads.
    depth: u32,
    is_header: bool,
}

impl LoopForest {
    pub(crate) fn new(walk: &DepthFirst, predecessors: &Graph, dominators: &Dominators) -> Self {
        let count = predecessors.node_count();
        let outside = Member {
            parent: BlockId::NONE,
            depth: 0,
            is_header: false,
        };
        let mut nodes = PerBlock::filled(count, outside);
        let (mut collapsed, mut stack) = (UnionFind::new(count), Vec::new());
        for &header in walk.preorder().iter().rev() {
            let sources = predecessors.successors(header).iter();
            stack.extend(sources.filter(|&&source| dominators.dominates(header, source)));
            nodes[header].is_header = !stack.is_empty();
            while let Some(node) = stack.pop() {
                let node = collapsed.find(node);
                if node != header && walk.is_reached(node) {
                    nodes[node].parent = header;
                    collapsed.attach(node, header);
                    stack.extend(predecessors.successors(node));
                }
            }
        }
        for &node in walk.preorder() {
            let Member {
                parent, is_header, ..
            } = nodes[node];
            let outer = parent.some().map_or(0, |parent| nodes[parent].depth);
            nodes[node].depth = outer + u32::from(is_header);
        }
        Self { nodes }
    }

    pub(crate) fn is_header(&self, node: BlockId) -> bool {
        self.nodes[node].is_header
    }

    /// The innermost loop that contains `node`, other than one that `node` heads.
    pub(crate) fn parent(&self, node: BlockId) -> Option<BlockId> {
        self.nodes[node].parent.some()
    }

    pub(crate) fn depth(&self, node: BlockId) -> u32 {
        self.nodes[node].depth
    }

    /// The child of the loop `outer` that is `node` or contains it. `None` if `outer` does not
    /// contain `node`. Takes one step for each level of nesting between the two.
    pub(crate) fn child_toward(&self, outer: Option<BlockId>, node: BlockId) -> Option<BlockId> {
        std::iter::successors(Some(node), |&node| self.parent(node))
            .find(|&it| self.parent(it) == outer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forest(lists: &[&[u32]]) -> LoopForest {
        let graph = Graph::new(lists.iter().map(|list| list.iter().copied().map(BlockId)));
        let (walk, predecessors) = (DepthFirst::new(&graph, [BlockId::ENTRY]), graph.reversed());
        LoopForest::new(&walk, &predecessors, &Dominators::new(&walk, &predecessors))
    }

    #[test]
    fn nested_loops() {
        let forest = forest(&[&[1], &[2, 5], &[3], &[2, 4], &[1], &[]]);
        let parents: Vec<_> = BlockId::up_to(6)
            .map(|node| forest.parent(node).map(BlockId::index))
            .collect();
        assert_eq!(parents, [None, None, Some(1), Some(2), Some(1), None]);
        assert_eq!(forest.depth(BlockId(3)), 2);
        assert_eq!(forest.child_toward(None, BlockId(3)), Some(BlockId(1)));
        assert_eq!(forest.child_toward(Some(BlockId(2)), BlockId(4)), None);
    }

    #[test]
    fn a_cycle_with_two_entries_is_no_loop() {
        let forest = forest(&[&[1, 2], &[2], &[1]]);
        assert!(BlockId::up_to(3).all(|node| !forest.is_header(node)));
    }
}
