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
    /// The preorder numbers of the node, and of the first after its descendants.
    number: u32,
    end: u32,
}

impl DepthFirst {
    /// Walks from each root in turn that is not yet reached.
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
        let mut path = Vec::with_capacity(count.min(64));
        for root in roots {
            if walk.enter(root, BlockId::NONE) {
                path.push((root, graph.successors(root).iter()));
            }
            while let Some((node, successors)) = path.last_mut() {
                let node = *node;
                if let Some(&child) = successors.find(|&&child| walk.enter(child, node)) {
                    path.push((child, graph.successors(child).iter()));
                } else {
                    walk.visits[node].end = walk.preorder.len() as u32;
                    walk.postorder.push(node);
                    path.pop();
                }
            }
        }
        walk
    }

    #[inline]
    fn enter(&mut self, node: BlockId, parent: BlockId) -> bool {
        let is_new = !self.is_reached(node);
        if is_new {
            self.visits[node] = Visit {
                parent,
                number: self.preorder.len() as u32,
                end: 0,
            };
            self.preorder.push(node);
        }
        is_new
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

    /// Whether `ancestor` is on the path to `node`, or is `node`. An edge to it is a back edge.
    #[inline]
    pub(crate) fn is_ancestor(&self, ancestor: BlockId, node: BlockId) -> bool {
        let Visit { number, end, .. } = self.visits[ancestor];
        (number..end).contains(&self.number(node))
    }
}
