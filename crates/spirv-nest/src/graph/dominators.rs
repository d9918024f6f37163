//! Dominators by Lengauer and Tarjan's algorithm with path compression ("A Fast Algorithm for
//! Finding Dominators in a Flowgraph", 1979): O(m log n) on every graph, where Semi-NCA and the
//! iterative algorithms are quadratic on some. A query compares intervals of the dominator tree.

use super::{DepthFirst, Graph, NO_NODE};

#[derive(Clone, Debug)]
pub(crate) struct Dominators {
    nodes: Vec<TreeNode>,
}

#[derive(Clone, Copy, Debug)]
struct TreeNode {
    parent: u32,
    /// What it dominates has the numbers `number..number + size` in the tree's preorder.
    number: u32,
    size: u32,
}

impl Dominators {
    /// `walk` starts at the one root of the graph whose reverse is `predecessors`.
    pub(crate) fn new(walk: &DepthFirst, predecessors: &Graph) -> Self {
        let order = walk.preorder();
        let unreached = TreeNode {
            parent: NO_NODE,
            number: NO_NODE,
            size: 0,
        };
        let mut nodes = vec![unreached; predecessors.node_count()];
        let mut work = immediate_dominators(walk, predecessors);

        // A dominator precedes what it dominates in the walk, so sizes add up backwards and numbers
        // are handed out forwards. `semi` now holds each node's next free number.
        for (index, &node) in order.iter().enumerate().rev() {
            nodes[node as usize].size += 1;
            if index > 0 {
                let parent = order[work[index].dominator as usize];
                nodes[node as usize].parent = parent;
                nodes[parent as usize].size += nodes[node as usize].size;
            }
        }
        for (index, &node) in order.iter().enumerate() {
            let node = &mut nodes[node as usize];
            let parent = work[index].dominator as usize;
            node.number = if index == 0 { 0 } else { work[parent].semi };
            work[parent].semi += node.size;
            work[index].semi = node.number + 1;
        }
        Self { nodes }
    }

    #[inline]
    pub(crate) fn immediate(&self, node: u32) -> Option<u32> {
        Some(self.nodes[node as usize].parent).filter(|&parent| parent != NO_NODE)
    }

    /// Every reached node dominates itself. The answer is no if either is not reached.
    #[inline]
    pub(crate) fn dominates(&self, dominator: u32, node: u32) -> bool {
        self.subtree(dominator)
            .contains(&self.nodes[node as usize].number)
    }

    /// The numbers, in a preorder of the dominator tree, of `node` and all that it dominates.
    #[inline]
    pub(crate) fn subtree(&self, node: u32) -> std::ops::Range<u32> {
        let TreeNode { number, size, .. } = self.nodes[node as usize];
        number..number + size
    }
}

/// The state of one node. Nodes are named by their numbers in the walk.
#[derive(Clone, Copy)]
struct Work {
    semi: u32,
    dominator: u32,
    /// Its link in the forest of finished nodes, and the least semidominator's node on the way.
    ancestor: u32,
    best: u32,
    /// The list of nodes whose semidominator it is, and its own link in such a list.
    bucket: u32,
    next_in_bucket: u32,
}

fn immediate_dominators(walk: &DepthFirst, predecessors: &Graph) -> Vec<Work> {
    let order = walk.preorder();
    let mut work: Vec<Work> = (0..order.len() as u32)
        .map(|number| Work {
            semi: number,
            dominator: 0,
            ancestor: NO_NODE,
            best: number,
            bucket: NO_NODE,
            next_in_bucket: NO_NODE,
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
        let mut waiting = std::mem::replace(&mut work[parent as usize].bucket, NO_NODE);
        while waiting != NO_NODE {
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
        .is_some_and(|above| above.ancestor != NO_NODE)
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
            let fast = Dominators::new(&DepthFirst::new(&graph, [0]), &graph.reversed());
            let slow = testkit::dominance::Dominance::new(&lists, 0);
            for node in 0..count {
                assert_eq!(
                    fast.immediate(node as u32),
                    slow.immediate(node).map(|it| it as u32)
                );
                for other in 0..count {
                    let expected = slow.is_reachable(other) && slow.dominates(node, other);
                    assert_eq!(
                        fast.dominates(node as u32, other as u32),
                        expected,
                        "{lists:?}"
                    );
                }
            }
        }
    }
}
