//! Orders, dominators, cycles and phi placement for any directed graph over blocks.

mod components;
mod depth_first;
mod dominators;
mod loop_forest;
mod per_block;
mod phis;
mod union_find;

pub(crate) use components::components;
pub(crate) use depth_first::DepthFirst;
pub(crate) use dominators::Dominators;
pub(crate) use loop_forest::LoopForest;
pub(crate) use per_block::PerBlock;
pub(crate) use phis::{Offer, PhiPlacer};
pub(crate) use union_find::UnionFind;

use crate::module::{BlockId, Function};

/// A directed graph, with the successors of all nodes stored in one vector.
#[derive(Clone, Debug)]
pub(crate) struct Graph {
    starts: Vec<u32>,
    targets: Vec<BlockId>,
}

impl Graph {
    /// A graph with one node for each list of successors.
    #[inline]
    pub(crate) fn new(lists: impl IntoIterator<Item = impl IntoIterator<Item = BlockId>>) -> Self {
        let lists = lists.into_iter();
        let mut starts = Vec::with_capacity(lists.size_hint().0 + 1);
        let mut targets = Vec::with_capacity(3 * lists.size_hint().0);
        starts.push(0);
        for list in lists {
            for target in list {
                targets.push(target);
            }
            starts.push(targets.len() as u32);
        }
        Self { starts, targets }
    }

    /// A graph of `count` nodes. `list` is called for each node, and appends its successors.
    #[inline]
    pub(crate) fn build(count: usize, mut list: impl FnMut(BlockId, &mut Vec<BlockId>)) -> Self {
        let mut targets = Vec::with_capacity(3 * count);
        let mut starts = vec![0; count + 1];
        for (node, end) in BlockId::up_to(count).zip(&mut starts[1..]) {
            list(node, &mut targets);
            *end = targets.len() as u32;
        }
        Self { starts, targets }
    }

    /// The control-flow graph of a function: one edge for each label operand of a terminator.
    pub(crate) fn of_branches(function: Function<'_>) -> Self {
        Self::new(function.blocks().map(|block| block.successors()))
    }

    /// A graph of `node_count` nodes. Each node's edges keep their order.
    pub(crate) fn from_edges(
        node_count: usize,
        edges: impl Iterator<Item = (BlockId, BlockId)> + Clone,
    ) -> Self {
        let mut starts = vec![0; node_count + 2];
        edges
            .clone()
            .for_each(|(source, _)| starts[source.index() + 2] += 1);
        for node in 2..starts.len() {
            starts[node] += starts[node - 1];
        }
        let mut targets = vec![BlockId::NONE; starts.pop().unwrap_or_default() as usize];
        edges.for_each(|(source, target)| {
            let end = &mut starts[source.index() + 1];
            targets[*end as usize] = target;
            *end += 1;
        });
        Self { starts, targets }
    }

    #[inline]
    pub(crate) fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub(crate) fn nodes(
        &self,
    ) -> impl ExactSizeIterator<Item = BlockId> + DoubleEndedIterator + Clone + use<> {
        BlockId::up_to(self.node_count())
    }

    #[inline]
    pub(crate) fn successors(&self, node: BlockId) -> &[BlockId] {
        &self.targets[self.starts[node.index()] as usize..self.starts[node.index() + 1] as usize]
    }

    pub(crate) fn has_edges(&self) -> bool {
        !self.targets.is_empty()
    }

    pub(crate) fn edges(&self) -> impl Iterator<Item = (BlockId, BlockId)> + Clone {
        self.nodes().flat_map(|source| {
            self.successors(source)
                .iter()
                .map(move |&target| (source, target))
        })
    }

    /// The graph with every edge reversed. Each node's new successors are in ascending order.
    pub(crate) fn reversed(&self) -> Self {
        // Count each node's incoming edges, turn the counts into the end of each list, and then
        // fill the lists backwards.
        let mut starts: Vec<u32> = vec![0; self.starts.len()];
        for target in &self.targets {
            starts[target.index()] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut targets = self.targets.clone();
        for source in self.nodes().rev() {
            for target in self.successors(source) {
                starts[target.index()] -= 1;
                targets[starts[target.index()] as usize] = source;
            }
        }
        Self { starts, targets }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::{BlockId, Graph};

    /// Graphs, most of them small, each also in the form that the slow reference implementations
    /// take.
    pub(crate) fn random_graphs() -> impl Iterator<Item = (Graph, Vec<Vec<usize>>)> {
        let mut random = fastrand::Rng::with_seed(1);
        (0..2000).map(move |round| {
            let count = if round % 50 == 0 {
                random.usize(80..120)
            } else {
                random.usize(1..16)
            };
            let mut list = |_| {
                (0..random.usize(count / 80..4))
                    .map(|_| random.usize(0..count))
                    .collect()
            };
            let lists: Vec<Vec<usize>> = (0..count).map(&mut list).collect();
            let graph = Graph::new(
                lists
                    .iter()
                    .map(|list| list.iter().map(|&node| BlockId(node as u32))),
            );
            (graph, lists)
        })
    }
}
