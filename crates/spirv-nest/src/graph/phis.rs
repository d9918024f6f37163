//! Where phis go: in the iterated dominance frontier of a variable's definitions (Cytron and others,
//! "Efficiently Computing Static Single Assignment Form and the Control Dependence Graph", 1991).
//!
//! The frontiers are computed once for a function. Placing one variable's phis then costs only the
//! frontiers of its definitions and of those phis, however many blocks the function has.

use super::{DepthFirst, Dominators, Graph, PerBlock};
use crate::module::BlockId;

/// Places the phis of any number of variables in one graph.
#[derive(Debug)]
pub(crate) struct PhiPlacer {
    /// The dominance frontier of each block.
    frontiers: Graph,
}

/// The caller's answer when it is offered a block for a phi.
pub(crate) enum Offer {
    /// The block has a phi now, which is one more definition.
    Taken,
    /// The block has a phi already, or the variable is dead there.
    Declined,
    /// The variable needs too many phis, so placement stops.
    OverBudget,
}

impl PhiPlacer {
    /// Finds the frontiers as in Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm".
    pub(crate) fn new(walk: &DepthFirst, predecessors: &Graph, dominators: &Dominators) -> Self {
        let count = predecessors.node_count();
        let mut pairs = Vec::with_capacity(2 * count);
        let mut last_join = PerBlock::filled(count, BlockId::NONE);
        for join in walk.reverse_postorder() {
            let dominator = dominators.immediate(join);
            for &source in predecessors.successors(join) {
                let mut runner = Some(source).filter(|&it| walk.is_reached(it));
                while let Some(block) = runner
                    && runner != dominator
                    && std::mem::replace(&mut last_join[block], join) != join
                {
                    pairs.push((block, join));
                    runner = dominators.immediate(block);
                }
            }
        }
        Self {
            frontiers: Graph::from_edges(count, pairs.into_iter()),
        }
    }

    /// Calls `offer`, perhaps more than once, with each block where a variable needs a phi.
    /// `definitions` holds the blocks that define the variable, and is consumed as the worklist.
    /// Returns `false` if `offer` answered [`Offer::OverBudget`].
    pub(crate) fn place(
        &self,
        definitions: &mut Vec<BlockId>,
        mut offer: impl FnMut(BlockId) -> Offer,
    ) -> bool {
        while let Some(block) = definitions.pop() {
            for &join in self.frontiers.successors(block) {
                match offer(join) {
                    Offer::Taken => definitions.push(join),
                    Offer::Declined => {}
                    Offer::OverBudget => return false,
                }
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::graph::tests::random_graphs;

    /// A block needs a phi if a definition or a phi dominates one of its predecessors, and does not
    /// strictly dominate the block.
    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        for (graph, lists) in random_graphs().filter(|(_, lists)| lists.len() < 16) {
            let slow = testkit::dominance::Dominance::new(&lists, 0);
            let definitions = || (0..lists.len()).filter(|it| it % 3 == 1);
            let mut expected = BTreeSet::new();
            for _ in 0..lists.len() {
                let defining: Vec<usize> = definitions().chain(expected.clone()).collect();
                for source in (0..lists.len()).filter(|&it| slow.is_reachable(it)) {
                    expected.extend(lists[source].iter().filter(|&&join| {
                        defining.iter().any(|&it| {
                            slow.dominates(it, source) && (it == join || !slow.dominates(it, join))
                        })
                    }));
                }
            }

            let (walk, predecessors) =
                (DepthFirst::new(&graph, [BlockId::ENTRY]), graph.reversed());
            let placer =
                PhiPlacer::new(&walk, &predecessors, &Dominators::new(&walk, &predecessors));
            let mut placed = BTreeSet::new();
            let mut blocks = definitions().map(|it| BlockId(it as u32)).collect();
            placer.place(&mut blocks, |join| match placed.insert(join.index()) {
                true => Offer::Taken,
                false => Offer::Declined,
            });
            assert_eq!(placed, expected, "{lists:?}");
        }
    }
}
