use super::PerBlock;
use crate::module::BlockId;

/// Disjoint sets in which the caller chooses the representative, so that a loop's header can
/// represent the loop.
#[derive(Clone, Debug)]
pub(crate) struct UnionFind(PerBlock<BlockId>);

impl UnionFind {
    pub(crate) fn new(count: usize) -> Self {
        Self(BlockId::up_to(count).collect())
    }

    pub(crate) fn find(&mut self, mut node: BlockId) -> BlockId {
        while self.0[node] != node {
            let grandparent = self.0[self.0[node]];
            self.0[node] = grandparent;
            node = grandparent;
        }
        node
    }

    /// Puts the set that `root` represents into the set of `other`.
    pub(crate) fn attach(&mut self, root: BlockId, other: BlockId) {
        self.0[root] = other;
    }
}
