//! A control-flow graph without instructions. Node 0 is the entry.

use fastrand::Rng;

use super::Dice;
use crate::dominance::{Dominance, predecessors, reachable};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Exit {
    #[default]
    Unreachable,
    Return,
    Jump,
    Branch,
    Switch,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub(super) exit: Exit,
    /// In operand order, so a switch's default is first.
    pub(super) targets: Vec<usize>,
    /// A header's merge block, and then a loop's continue target.
    pub(super) declared: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    pub(super) nodes: Vec<Node>,
}

/// How a branch is forced to one target, so that a loop through it cannot run forever.
#[derive(Clone, Copy)]
pub(super) struct Steering {
    /// The position of the target to take when the fuel is spent.
    pub(super) edge: usize,
    /// Whether to always take that target, because another target can never reach a return.
    pub(super) always: bool,
}

impl Graph {
    pub(super) fn successors(&self) -> Vec<Vec<usize>> {
        self.nodes.iter().map(|node| node.targets.clone()).collect()
    }

    fn returns(&self) -> Vec<usize> {
        (0..self.nodes.len())
            .filter(|&node| self.nodes[node].exit == Exit::Return)
            .collect()
    }

    pub(super) fn can_return(&self) -> Vec<bool> {
        reachable(&predecessors(&self.successors()), &self.returns(), &[])
    }

    /// Whether a conditional branch in a loop leads straight to the header of an inner loop, and both
    /// loops can repeat.
    pub(super) fn branches_into_inner_loop(&self) -> bool {
        let successors = self.successors();
        let mut branches = (self.nodes.iter().enumerate()).filter(|it| it.1.exit == Exit::Branch);
        branches.any(|(source, node)| {
            node.targets.iter().any(|&header| {
                let declared = &self.nodes[header].declared;
                header > source
                    && declared.len() == 2
                    && reachable(&successors, &[header], &declared[..1])[declared[1]]
                    && reachable(&successors, &[header], &[])[source]
            })
        })
    }

    /// Steers enough branches that every run returns.
    ///
    /// Nodes are settled backwards from the returns. A node is settled without steering once all
    /// its targets are, and otherwise by steering it to a settled target. When the fuel is spent,
    /// each step therefore leads to a node that was settled earlier.
    pub(super) fn steering(&self, rng: &mut Rng) -> Vec<Option<Steering>> {
        let can_return = self.can_return();
        let predecessors = predecessors(&self.successors());
        let mut steering = vec![None; self.nodes.len()];
        let mut settled = vec![false; self.nodes.len()];
        let (mut free, mut frontier) = (self.returns(), Vec::new());
        loop {
            while let Some(node) = free.pop() {
                if std::mem::replace(&mut settled[node], true) {
                    continue;
                }
                for &source in &predecessors[node] {
                    let is_free = self.nodes[source]
                        .targets
                        .iter()
                        .all(|&target| settled[target]);
                    if is_free { &mut free } else { &mut frontier }.push(source);
                }
            }
            frontier.retain(|&node| !settled[node]);
            if frontier.is_empty() {
                return steering;
            }
            let node = rng.pick(&frontier);
            let targets = &self.nodes[node].targets;
            steering[node] = Some(Steering {
                edge: targets
                    .iter()
                    .position(|&target| settled[target])
                    .expect("on the frontier"),
                always: targets.iter().any(|&target| !can_return[target]),
            });
            free.push(node);
        }
    }

    /// An order in which to list the nodes, each with the node whose values it may use.
    ///
    /// That is its immediate dominator. A dead node uses the entry's values or, with `dead_uses`,
    /// whatever is listed before it.
    pub(super) fn listing(&self, rng: &mut Rng, dead_uses: bool) -> Vec<(usize, Option<usize>)> {
        let dominance = Dominance::new(&self.successors(), 0);
        let mut wishes = self.attached();
        wishes.extend(0..self.nodes.len());
        if rng.percent(25) {
            rng.mix(&mut wishes[1..]);
        }
        let mut listing: Vec<(usize, Option<usize>)> = Vec::new();
        let mut listed = vec![false; self.nodes.len()];
        wishes.reverse();
        while let Some(node) = wishes.pop() {
            match dominance.immediate(node) {
                _ if listed[node] => {}
                Some(parent) if !listed[parent] => wishes.extend([node, parent]),
                parent => {
                    listed[node] = true;
                    let lender = if dead_uses {
                        listing.last()
                    } else {
                        listing.first()
                    };
                    listing.push((node, parent.or(lender.map(|lender| lender.0))));
                }
            }
        }
        listing
    }

    /// The structurally reachable nodes as a compiler lists them: reverse postorder, merges late.
    pub(super) fn attached(&self) -> Vec<usize> {
        let mut seen = vec![false; self.nodes.len()];
        let mut order = Vec::new();
        let mut stack = vec![(0, false)];
        while let Some((node, finished)) = stack.pop() {
            if finished {
                order.push(node);
            } else if !std::mem::replace(&mut seen[node], true) {
                let Node {
                    targets, declared, ..
                } = &self.nodes[node];
                stack.push((node, true));
                stack.extend(
                    targets
                        .iter()
                        .chain(declared.iter().rev())
                        .map(|&next| (next, false)),
                );
            }
        }
        order.reverse();
        order
    }
}

impl Node {
    /// Turns a branch with equal labels into a jump, unless told to keep it.
    pub(super) fn thin_out_equal_labels(&mut self, keep: bool) {
        if !keep && self.exit == Exit::Branch && self.targets[0] == self.targets[1] {
            self.exit = Exit::Jump;
            self.targets.pop();
        }
    }
}
