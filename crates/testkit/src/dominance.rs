//! Reachability and dominance straight from their definitions, in quadratic time.
//!
//! A graph is a list of each node's successors.

/// For each node, whether a path that avoids the nodes of `avoid` leads to it from one of `roots`.
pub fn reachable(successors: &[Vec<usize>], roots: &[usize], avoid: &[usize]) -> Vec<bool> {
    let mut seen = vec![false; successors.len()];
    let mut stack = roots.to_vec();
    while let Some(node) = stack.pop() {
        if !avoid.contains(&node) && !std::mem::replace(&mut seen[node], true) {
            stack.extend(&successors[node]);
        }
    }
    seen
}

/// The graph with every edge reversed.
pub fn predecessors(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (node, targets) in successors.iter().enumerate() {
        for &target in targets {
            predecessors[target].push(node);
        }
    }
    predecessors
}

/// The dominance relation of a graph. An unreachable node neither dominates nor is dominated.
#[derive(Clone, Debug)]
pub struct Dominance {
    dominates: Vec<Vec<bool>>,
}

impl Dominance {
    /// Computes dominance: `a` dominates `b` if every path from `entry` to `b` contains `a`.
    pub fn new(successors: &[Vec<usize>], entry: usize) -> Self {
        Self::from_roots(successors, &[entry])
    }

    /// Computes post-dominance: `a` post-dominates `b` if every path from `b` to a node without
    /// successors contains `a`.
    pub fn post(successors: &[Vec<usize>]) -> Self {
        let exits: Vec<_> = (0..successors.len())
            .filter(|&node| successors[node].is_empty())
            .collect();
        Self::from_roots(&predecessors(successors), &exits)
    }

    fn from_roots(successors: &[Vec<usize>], roots: &[usize]) -> Self {
        let reached = reachable(successors, roots, &[]);
        let cut_off_by = |node| {
            let around = reachable(successors, roots, &[node]);
            reached
                .iter()
                .zip(around)
                .map(|(&before, after)| before && !after)
                .collect()
        };
        Self {
            dominates: (0..successors.len()).map(cut_off_by).collect(),
        }
    }

    pub fn dominates(&self, a: usize, b: usize) -> bool {
        self.dominates[a][b]
    }

    pub fn is_reachable(&self, node: usize) -> bool {
        self.dominates(node, node)
    }

    /// The dominators of `node`, itself included, ascending.
    pub fn dominators(&self, node: usize) -> impl Iterator<Item = usize> {
        (0..self.dominates.len()).filter(move |&other| self.dominates(other, node))
    }

    /// The strict dominator of `node` that all the others dominate.
    pub fn immediate(&self, node: usize) -> Option<usize> {
        let strict = self.dominators(node).filter(|&other| other != node);
        strict.reduce(|a, b| if self.dominates(a, b) { b } else { a })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A diamond 0..=3 whose arm 2 may enter the endless loop 4, and the dead node 5.
    fn graph() -> Vec<Vec<usize>> {
        vec![vec![1, 2], vec![3], vec![3, 4], vec![], vec![4], vec![3]]
    }

    #[test]
    fn dead_nodes_have_no_dominators() {
        let dominance = Dominance::new(&graph(), 0);
        let parents: Vec<_> = (0..6).map(|node| dominance.immediate(node)).collect();
        assert_eq!(parents, [None, Some(0), Some(0), Some(0), Some(2), None]);
        assert!(dominance.dominators(4).eq([0, 2, 4]));
        assert!(!dominance.is_reachable(5));
    }

    #[test]
    fn endless_loops_have_no_post_dominators() {
        let dominance = Dominance::post(&graph());
        let parents: Vec<_> = (0..6).map(|node| dominance.immediate(node)).collect();
        assert_eq!(parents, [Some(3), Some(3), Some(3), None, None, Some(3)]);
    }
}
