use super::{Graph, PerBlock};
use crate::module::BlockId;

const UNREACHED: u32 = u32::MAX;

/// A depth-first walk, which takes each node's successors in order.
#[derive(Clone, Debug)]
pub(crate) struct DepthFirst {
    preorder: Vec<BlockId>,
    postorder: Vec<BlockId>,
    visits: PerBlock<Visit>,
}

#[derive(Clone, Copy, Debug)]
struct Visit {
    parent: BlockId,
    /// The node's index in preorder.
    number: u32,
    /// The first preorder number after the node's descendants. While the walk is still visiting
    /// those descendants, this holds the index of the node's next edge instead.
    end: u32,
}

impl DepthFirst {
    /// Walks from each root in turn, skipping the roots that are already reached.
    pub(crate) fn new(graph: &Graph, roots: impl IntoIterator<Item = BlockId>) -> Self {
        let count = graph.node_count();
        let unreached = Visit {
            parent: BlockId::NONE,
            number: UNREACHED,
            end: 0,
        };
        let mut walk = Self {
            preorder: Vec::with_capacity(count),
            postorder: Vec::with_capacity(count),
            visits: PerBlock::filled(count, unreached),
        };
        for root in roots {
            if !walk.is_reached(root) {
                walk.descend(graph, root);
            }
        }
        walk
    }

    /// Visits every unvisited node that `root` reaches. The parent links form the current path, so
    /// no stack is needed.
    fn descend(&mut self, graph: &Graph, root: BlockId) {
        let (mut node, mut edge) = (root, graph.starts[root.index()]);
        self.enter(root, BlockId::NONE);
        loop {
            if edge < graph.starts[node.index() + 1] {
                let child = graph.targets[edge as usize];
                edge += 1;
                if !self.is_reached(child) {
                    self.visits[node].end = edge;
                    self.enter(child, node);
                    (node, edge) = (child, graph.starts[child.index()]);
                }
            } else {
                self.visits[node].end = self.preorder.len() as u32;
                self.postorder.push(node);
                let Some(parent) = self.parent(node) else {
                    return;
                };
                (node, edge) = (parent, self.visits[parent].end);
            }
        }
    }

    #[inline]
    fn enter(&mut self, node: BlockId, parent: BlockId) {
        self.visits[node] = Visit {
            parent,
            number: self.preorder.len() as u32,
            end: 0,
        };
        self.preorder.push(node);
    }

    pub(crate) fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    pub(crate) fn reverse_postorder(
        &self,
    ) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + Clone {
        self.postorder.iter().rev().copied()
    }

    #[inline]
    pub(crate) fn is_reached(&self, node: BlockId) -> bool {
        self.visits[node].number != UNREACHED
    }

    /// A reached node's index in preorder.
    #[inline]
    pub(crate) fn number(&self, node: BlockId) -> u32 {
        self.visits[node].number
    }

    #[inline]
    pub(crate) fn parent(&self, node: BlockId) -> Option<BlockId> {
        self.visits[node].parent.some()
    }

    /// Whether `ancestor` is `node` or an ancestor of it in the depth-first tree. An edge from
    /// `node` to such a node is a back edge.
    #[inline]
    pub(crate) fn is_ancestor(&self, ancestor: BlockId, node: BlockId) -> bool {
        let Visit { number, end, .. } = self.visits[ancestor];
        (number..end).contains(&self.number(node))
    }
}
