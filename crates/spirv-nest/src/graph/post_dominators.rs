//! Post-dominators: the dominators of the reversed graph, from one added node that follows every
//! node without successors.

use super::{DepthFirst, Dominators, Graph};

#[derive(Clone, Debug)]
pub(crate) struct PostDominators(Dominators);

impl PostDominators {
    pub(crate) fn new(graph: &Graph) -> Self {
        let exit = graph.node_count() as u32;
        let lists = (0..exit).map(|node| match graph.successors(node) {
            [] => std::slice::from_ref(&exit),
            successors => successors,
        });
        let closed = Graph::new(lists.chain([&[][..]]).map(|list| list.iter().copied()));
        let walk = DepthFirst::new(&closed.reversed(), [exit]);
        Self(Dominators::new(&walk, &closed))
    }

    /// Whether a path from `node` to a node without successors avoids `other`. For a node that has
    /// any such path, that is to say that `other` does not post-dominate it.
    #[inline]
    pub(crate) fn can_avoid(&self, node: u32, other: u32) -> bool {
        self.0.dominates(node, node) && !self.0.dominates(other, node)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::tests::random_graphs;

    #[test]
    fn agrees_with_the_slow_twin_on_random_graphs() {
        for (graph, lists) in random_graphs() {
            let fast = PostDominators::new(&graph);
            let slow = testkit::dominance::Dominance::post(&lists);
            for node in 0..lists.len() {
                for other in 0..lists.len() {
                    assert_eq!(
                        fast.can_avoid(node as u32, other as u32),
                        slow.is_reachable(node) && !slow.dominates(other, node),
                        "{lists:?}"
                    );
                }
            }
        }
    }
}
