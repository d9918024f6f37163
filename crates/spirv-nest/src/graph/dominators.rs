//! Dominators by Lengauer and Tarjan's algorithm with path compression ("A Fast Algorithm for
//! Finding Dominators in a Flowgraph", 1979): O(m log n) on every graph, where Semi-NCA and the
//! iterative algorithms are quadratic on some. A query compares intervals of the dominator tree.

use super::{DepthFirst, Graph, PerBlock};
use crate::module::BlockId;

/// The preorder number that stands for no node.
const NONE: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(crate) struct Dominators {
    nodes: PerBlock<TreeNode>,
}

#[derive(Clone, Copy, Debug)]
struct TreeNode {
    parent: BlockId,
    /// The nodes that this node dominates have the numbers `number..number + size` in the tree's
    /// preorder.
    number: u32,
    size: u32,
}

impl Dominators {
    /// Computes the dominators of the graph whose reverse is `predecessors`. `walk` must be a walk
    /// of that graph from a single root.
    pub(crate) fn new(walk: &DepthFirst, predecessors: &Graph) -> Self {
        let order = walk.preorder();
        let unreached = TreeNode {
            parent: BlockId::NONE,
            number: NONE,
            size: 0,
        };
        let mut nodes = PerBlock::filled(predecessors.node_count(), unreached);
        if order.len() > u64::BITS as usize || !link_small_graph(walk, predecessors, &mut nodes) {
            for (&node, work) in order
                .iter()
                .zip(immediate_dominators(walk, predecessors))
                .skip(1)
            {
                nodes[node].parent = order[work.dominator as usize];
            }
        }

        // A dominator precedes the nodes that it dominates in preorder. So a backward pass can add
        // up the subtree sizes, and also give each node its number relative to its parent's.
        for &node in order.iter().rev() {
            nodes[node].size += 1;
            let TreeNode { parent, size, .. } = nodes[node];
            nodes[node].number = parent.some().map_or(0, |parent| {
                nodes[parent].size += size;
                nodes[parent].size - size + 1
            });
        }
        for &node in order.iter().skip(1) {
            nodes[node].number += nodes[nodes[node].parent].number;
        }
        Self { nodes }
    }

    #[inline]
    pub(crate) fn immediate(&self, node: BlockId) -> Option<BlockId> {
        self.nodes[node].parent.some()
    }

    /// Whether `dominator` dominates `node`. A reached node dominates itself. The answer is `false`
    /// if either node is not reached.
    #[inline]
    pub(crate) fn dominates(&self, dominator: BlockId, node: BlockId) -> bool {
        self.subtree(dominator).contains(&self.nodes[node].number)
    }

    /// The numbers, in a preorder of the dominator tree, of `node` and all that it dominates.
    #[inline]
    pub(crate) fn subtree(&self, node: BlockId) -> std::ops::Range<u32> {
        let TreeNode { number, size, .. } = self.nodes[node];
        number..number + size
    }
}

/// The fast path for graphs of at most 64 nodes, where a set of nodes fits in one word. If the
/// graph is reducible, as most are, one pass over the data-flow equations finds the immediate
/// dominators. Returns `false` for an irreducible graph.
fn link_small_graph(
    walk: &DepthFirst,
    predecessors: &Graph,
    nodes: &mut PerBlock<TreeNode>,
) -> bool {
    // For each node, as bit sets: its dominators, and the targets of its back edges. Both the index
    // and the bit of a node are its preorder number. A node that is not yet visited has the full
    // set of dominators.
    let (mut sets, mut headers) = ([u64::MAX; 64], [0_u64; 64]);
    sets[0] = 1;
    for node in walk.reverse_postorder().skip(1) {
        let (number, mut strict) = (walk.number(node) as usize, u64::MAX);
        for &source in predecessors.successors(node) {
            let source = walk.number(source) as usize;
            match sets.get(source) {
                Some(&u64::MAX) => headers[source] |= 1 << number,
                Some(set) => strict &= set,
                None => {}
            }
        }
        sets[number] = strict | 1 << number;
        if headers[number] & !sets[number] != 0 {
            return false;
        }
        nodes[node].parent = walk.preorder()[strict.ilog2() as usize];
    }
    true
}

/// The state of one node in Lengauer and Tarjan's algorithm. Nodes are named by their preorder
/// numbers.
#[derive(Clone, Copy)]
struct Work {
    semi: u32,
    dominator: u32,
    /// The node's parent in the forest of finished nodes. `best` is the node with the least
    /// semidominator on the path to that parent.
    ancestor: u32,
    best: u32,
    /// The head of the list of nodes whose semidominator is this node. `next_in_bucket` is this
    /// node's own link in such a list.
    bucket: u32,
    next_in_bucket: u32,
}

fn immediate_dominators(walk: &DepthFirst, predecessors: &Graph) -> Vec<Work> {
    let order = walk.preorder();
    let mut work: Vec<Work> = (0..order.len() as u32)
        .map(|number| Work {
            semi: number,
            dominator: 0,
            ancestor: NONE,
            best: number,
            bucket: NONE,
            next_in_bucket: NONE,
        })
        .collect();
    let mut path = Vec::new();
    for (index, &node) in order.iter().enumerate().skip(1).rev() {
        for &source in predecessors
            .successors(node)
            .iter()
            .filter(|&&it| walk.is_reached(it))
        {
            let best = least_on_path(&mut work, walk.number(source) as usize, &mut path);
            work[index].semi = work[index].semi.min(work[best].semi);
        }
        let semi = work[index].semi as usize;
        work[index].next_in_bucket = std::mem::replace(&mut work[semi].bucket, index as u32);

        let parent = walk.parent(node).map_or(0, |parent| walk.number(parent));
        work[index].ancestor = parent;
        let mut waiting = std::mem::replace(&mut work[parent as usize].bucket, NONE);
        while waiting != NONE {
            let index = waiting as usize;
            let best = least_on_path(&mut work, index, &mut path);
            work[index].dominator = if work[best].semi < work[index].semi {
                best as u32
            } else {
                parent
            };
            waiting = work[index].next_in_bucket;
        }
    }
    for index in 1..work.len() {
        if work[index].dominator != work[index].semi {
            work[index].dominator = work[work[index].dominator as usize].dominator;
        }
    }
    work
}

/// The node with the least semidominator between `node` and its root in the forest.
#[inline]
fn least_on_path(work: &mut [Work], node: usize, path: &mut Vec<usize>) -> usize {
    let mut top = node;
    while work
        .get(work[top].ancestor as usize)
        .is_some_and(|above| above.ancestor != NONE)
    {
        path.push(top);
        top = work[top].ancestor as usize;
    }
    while let Some(below) = path.pop() {
        if work[work[top].best as usize].semi < work[work[below].best as usize].semi {
            work[below].best = work[top].best;
        }
        work[below].ancestor = work[top].ancestor;
        top = below;
    }
    work[node].best as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::tests::random_graphs;

    #[test]
    fn agrees_with_the_slow_twin_on_random_graphs() {
        for (graph, lists) in random_graphs() {
            let count = lists.len();
            let fast = Dominators::new(
                &DepthFirst::new(&graph, [BlockId::ENTRY]),
                &graph.reversed(),
            );
            let slow = testkit::dominance::Dominance::new(&lists, 0);
            for node in 0..count {
                assert_eq!(
                    fast.immediate(BlockId(node as u32)),
                    slow.immediate(node).map(|it| BlockId(it as u32))
                );
                for other in 0..count {
                    let expected = slow.is_reachable(other) && slow.dominates(node, other);
                    assert_eq!(
                        fast.dominates(BlockId(node as u32), BlockId(other as u32)),
                        expected,
                        "{lists:?}"
                    );
                }
            }
        }
    }
}
