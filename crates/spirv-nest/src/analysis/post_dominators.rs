//! Post-dominators: the dominators of the reversed graph, from one added node that follows every
//! block without successors.

use super::Cfg;
use crate::graph::{DepthFirst, Dominators, Graph};
use crate::module::BlockId;

/// Which blocks lie on every path from a block to the end of its function.
///
/// Each terminator without successors is an end, `OpKill` and `OpUnreachable` too. A block from which
/// no path ends, as in an endless loop, post-dominates nothing and has no post-dominator.
///
/// Each method may panic for the id of another function's block.
#[derive(Clone, Debug)]
pub struct PostDominators {
    reversed: Dominators,
    /// The added node.
    end: BlockId,
}

impl PostDominators {
    /// Computes the post-dominators in near-linear time. Each query then takes constant time.
    pub fn new(cfg: &Cfg) -> Self {
        let end = BlockId(cfg.block_count() as u32);
        let lists = cfg.blocks().map(|block| match cfg.successors(block) {
            [] => std::slice::from_ref(&end),
            successors => successors,
        });
        let closed = Graph::new(lists.chain([&[][..]]).map(|list| list.iter().copied()));
        let walk = DepthFirst::new(&closed.reversed(), [end]);
        let reversed = Dominators::new(&walk, &closed);
        Self { reversed, end }
    }

    /// Whether some path from `block` ends, and each that does passes `later`. It may be `block` itself.
    #[inline]
    pub fn post_dominates(&self, later: BlockId, block: BlockId) -> bool {
        self.reversed.dominates(later, block)
    }

    /// The first other block that post-dominates `block`, which is where its paths reconverge.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        (self.reversed.immediate(block)).filter(|&it| it != self.end)
    }

    /// Whether a path from `block` ends without passing `other`.
    #[inline]
    pub(crate) fn can_avoid(&self, block: BlockId, other: BlockId) -> bool {
        self.post_dominates(block, block) && !self.post_dominates(other, block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::tests::random_graphs;

    #[test]
    fn agrees_with_the_slow_twin_on_random_graphs() {
        for (graph, lists) in random_graphs() {
            let cfg = Cfg::of_graph(graph);
            let fast = PostDominators::new(&cfg);
            let slow = testkit::dominance::Dominance::post(&lists);
            for block in cfg.blocks() {
                let ends = slow.is_reachable(block.index());
                let immediate = slow.immediate(block.index()).filter(|&it| it < lists.len());
                assert_eq!(
                    fast.immediate(block).map(BlockId::index),
                    immediate,
                    "{lists:?}"
                );
                for other in cfg.blocks() {
                    let passes = slow.dominates(other.index(), block.index());
                    assert_eq!(
                        fast.post_dominates(other, block),
                        ends && passes,
                        "{lists:?}"
                    );
                    assert_eq!(fast.can_avoid(block, other), ends && !passes, "{lists:?}");
                }
            }
        }
    }
}
