/// Disjoint sets whose representative the caller chooses, as a loop's header stands for the loop.
#[derive(Clone, Debug)]
pub(crate) struct UnionFind(Vec<u32>);

impl UnionFind {
    pub(crate) fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    pub(crate) fn find(&mut self, mut node: u32) -> u32 {
        while self.0[node as usize] != node {
            let grandparent = self.0[self.0[node as usize] as usize];
            self.0[node as usize] = grandparent;
            node = grandparent;
        }
        node
    }

    /// Puts the set that `root` represents into the set of `other`.
    pub(crate) fn attach(&mut self, root: u32, other: u32) {
        self.0[root as usize] = other;
    }
}
