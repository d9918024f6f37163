//! Boolean formulas as reduced, ordered binary decision diagrams (Bryant, "Graph-Based Algorithms for
//! Boolean Function Manipulation", 1986). Equivalent formulas are equal, so one is satisfiable unless it
//! is [`Formula::FALSE`].

use crate::collections::{Map, Set};

/// A node of [`Formulas`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Formula(u32);

impl Formula {
    pub(super) const FALSE: Self = Self(0);
    pub(super) const TRUE: Self = Self(1);

    pub(super) fn constant(truth: bool) -> Self {
        Self(truth.into())
    }

    pub(super) fn is_constant(self) -> bool {
        self.0 <= Self::TRUE.0
    }

    pub(super) fn number(self) -> u32 {
        self.0
    }
}

/// Which atoms are near the root.
#[derive(Clone, Copy)]
pub(super) enum Order {
    /// Adding a branch to a path condition makes one node, so long chains of early exits are cheap. A choice
    /// among many recent values by older conditions is exponential.
    NewestFirst,
    /// A formula has the shape of the control flow, so such choices are cheap. Each branch copies the path condition.
    OldestFirst,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    /// Greater than that of each node below it, and zero for the two constants.
    atom: u32,
    if_true: Formula,
    if_false: Formula,
}

/// A point in time, as the number of atoms that had been made by then.
#[derive(Clone, Copy)]
pub(super) struct Moment(u32);

/// The atoms that are true in one solution of a formula. All others are false.
pub(super) struct Solution(Set<u32>);

/// A selection that has been split on an atom, and waits for the results of its two halves.
struct Split {
    operands: [Formula; 3],
    atom: u32,
    /// The operands where the atom is false.
    if_false: [Formula; 3],
    /// The result where the atom is true, once it is known.
    if_true: Option<Formula>,
}

/// All formulas of a search, and its budget, since formulas are what can grow fastest.
pub(super) struct Formulas {
    nodes: Vec<Node>,
    unique: Map<Node, Formula>,
    selections: Map<[Formula; 3], Formula>,
    order: Order,
    atoms: u32,
    steps_left: usize,
    splits: Vec<Split>,
    /// The latest selection and its result. The components of a vector tend to repeat it.
    last: ([Formula; 3], Formula),
}

impl Formulas {
    pub(super) fn new(order: Order, budget: usize) -> Self {
        let constant = |it| Node {
            atom: 0,
            if_true: it,
            if_false: it,
        };
        Self {
            nodes: vec![constant(Formula::FALSE), constant(Formula::TRUE)],
            unique: Map::with_capacity_and_hasher(100, Default::default()),
            selections: Map::with_capacity_and_hasher(200, Default::default()),
            order,
            atoms: 0,
            steps_left: budget,
            splits: Vec::new(),
            last: ([Formula::FALSE; 3], Formula::FALSE),
        }
    }

    #[inline]
    pub(super) fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    pub(super) fn steps_left(&self) -> usize {
        self.steps_left
    }

    /// Adds to the budget, which must not be spent.
    pub(super) fn grant(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_add(steps);
    }

    /// Whether the budget is spent. Formulas that are made from then on mean nothing.
    #[inline]
    pub(super) fn is_exhausted(&self) -> bool {
        self.steps_left == 0
    }

    /// A formula that is independent of all others.
    pub(super) fn new_atom(&mut self) -> Formula {
        self.atoms += 1;
        let atom = match self.order {
            Order::NewestFirst => self.atoms,
            Order::OldestFirst => u32::MAX - self.atoms,
        };
        self.node(atom, Formula::TRUE, Formula::FALSE)
    }

    pub(super) fn not(&mut self, a: Formula) -> Formula {
        self.select(a, Formula::FALSE, Formula::TRUE)
    }

    pub(super) fn and(&mut self, a: Formula, b: Formula) -> Formula {
        self.select(a, b, Formula::FALSE)
    }

    pub(super) fn and_not(&mut self, a: Formula, b: Formula) -> Formula {
        self.select(b, Formula::FALSE, a)
    }

    pub(super) fn or(&mut self, a: Formula, b: Formula) -> Formula {
        self.select(a, Formula::TRUE, b)
    }

    pub(super) fn implies(&mut self, a: Formula, b: Formula) -> bool {
        self.and(a, b) == a
    }

    /// `condition ? yes : no`.
    #[inline]
    pub(super) fn select(&mut self, condition: Formula, yes: Formula, no: Formula) -> Formula {
        trivial([condition, yes, no]).unwrap_or_else(|| self.expand([condition, yes, no]))
    }

    fn expand(&mut self, operands: [Formula; 3]) -> Formula {
        if self.last.0 != operands {
            self.last = (operands, self.compute(operands));
        }
        self.last.1
    }

    /// The usual recursion, on a stack of its own, since a formula can be as deep as the shader is long.
    fn compute(&mut self, mut operands: [Formula; 3]) -> Formula {
        loop {
            let known = trivial(operands).or_else(|| self.selections.get(&operands).copied());
            let Some(mut result) = known.or(self.is_exhausted().then_some(Formula::FALSE)) else {
                operands = self.split(operands);
                continue;
            };
            operands = loop {
                let Some(split) = self.splits.last_mut() else {
                    return result;
                };
                let Some(if_true) = split.if_true.replace(result) else {
                    break split.if_false;
                };
                let (whole, atom) = (split.operands, split.atom);
                self.splits.pop();
                result = self.node(atom, if_true, result);
                self.selections.insert(whole, result);
            };
        }
    }

    /// Splits on the atom nearest to the root, and returns the operands where that atom is true.
    fn split(&mut self, operands: [Formula; 3]) -> [Formula; 3] {
        self.spend(1);
        let node = |index: usize| self.nodes[operands[index].0 as usize];
        let nodes = [node(0), node(1), node(2)];
        let atom = nodes[0].atom.max(nodes[1].atom).max(nodes[2].atom);
        let (mut if_true, mut if_false) = (operands, operands);
        for (index, node) in nodes.iter().enumerate().filter(|it| it.1.atom == atom) {
            (if_true[index], if_false[index]) = (node.if_true, node.if_false);
        }
        self.splits.push(Split {
            operands,
            atom,
            if_false,
            if_true: None,
        });
        if_true
    }

    fn node(&mut self, atom: u32, if_true: Formula, if_false: Formula) -> Formula {
        if if_true == if_false {
            return if_true;
        }
        let node = Node {
            atom,
            if_true,
            if_false,
        };
        *self.unique.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Formula(self.nodes.len() as u32 - 1)
        })
    }

    pub(super) fn now(&self) -> Moment {
        Moment(self.atoms)
    }

    /// Existential quantification: where `formula` holds for some values of the atoms that are newer than `moment`.
    pub(super) fn for_some_atoms_since(&mut self, moment: Moment, formula: Formula) -> Formula {
        let order = self.order;
        let is_new = |node: Node| match order {
            Order::NewestFirst => node.atom > moment.0,
            Order::OldestFirst => u32::MAX - node.atom > moment.0,
        };
        let mut results: Map<Formula, Formula> = Map::default();
        let mut pending = vec![formula];
        while let Some(&top) = pending.last() {
            self.spend(1);
            let node = self.nodes[top.0 as usize];
            let result = match (order, is_new(node)) {
                _ if top.is_constant() => top,
                (Order::NewestFirst, false) => top,
                (Order::OldestFirst, true) => Formula::TRUE,
                (_, is_new) => {
                    match [node.if_true, node.if_false].map(|it| results.get(&it).ok_or(it)) {
                        [Ok(&yes), Ok(&no)] if is_new => self.or(yes, no),
                        [Ok(&yes), Ok(&no)] => self.node(node.atom, yes, no),
                        [Err(next), _] | [_, Err(next)] => {
                            pending.push(next);
                            continue;
                        }
                    }
                }
            };
            results.insert(top, result);
            pending.pop();
        }
        results[&formula]
    }

    /// Some solution of a formula that has one.
    pub(super) fn solve(&mut self, formula: Formula) -> Solution {
        let (mut node, mut atoms) = (self.nodes[formula.0 as usize], Set::default());
        while node.atom != 0 {
            self.spend(1);
            let mut next = node.if_false;
            if next == Formula::FALSE {
                atoms.insert(node.atom);
                next = node.if_true;
            }
            node = self.nodes[next.0 as usize];
        }
        Solution(atoms)
    }

    pub(super) fn holds(&mut self, mut formula: Formula, solution: &Solution) -> bool {
        while !formula.is_constant() {
            self.spend(1);
            let node = self.nodes[formula.0 as usize];
            formula = match solution.0.contains(&node.atom) {
                true => node.if_true,
                false => node.if_false,
            };
        }
        formula == Formula::TRUE
    }
}

#[inline]
fn trivial([condition, yes, no]: [Formula; 3]) -> Option<Formula> {
    let yes = if yes == condition { Formula::TRUE } else { yes };
    let no = if no == condition { Formula::FALSE } else { no };
    match (condition, yes, no) {
        (Formula::TRUE, ..) => Some(yes),
        (Formula::FALSE, ..) => Some(no),
        (_, Formula::TRUE, Formula::FALSE) => Some(condition),
        _ => (yes == no).then_some(yes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A formula of six atoms has a truth table of 64 bits. Its eight bytes are the values of the last three.
    #[test]
    fn formulas_are_equal_exactly_if_their_truth_tables_are() {
        for order in [Order::NewestFirst, Order::OldestFirst] {
            let mut formulas = Formulas::new(order, usize::MAX);
            let mut random = fastrand::Rng::with_seed(1);
            let mut all = vec![(Formula::FALSE, 0), (Formula::TRUE, u64::MAX)];
            for atom in 0..6 {
                let table = (0..64).fold(0, |table, row: u64| table | (row >> atom & 1) << row);
                all.push((formulas.new_atom(), table));
            }
            for round in 0..600 {
                let [a, b, c] = [(); 3].map(|()| all[random.usize(..all.len())]);
                let (formula, table) = match round % 6 {
                    0 => {
                        let any = a.1.to_le_bytes().into_iter().fold(0, |any, it| any | it);
                        let formula = formulas.for_some_atoms_since(Moment(3), a.0);
                        (formula, u64::from_le_bytes([any; 8]))
                    }
                    _ => (formulas.select(a.0, b.0, c.0), a.1 & b.1 | !a.1 & c.1),
                };
                assert!(all.iter().all(|it| (it.0 == formula) == (it.1 == table)));
                let solution = formulas.solve(formula);
                assert_eq!(formulas.holds(formula, &solution), table != 0);
                all.push((formula, table));
            }
        }
    }
}
