//! Symbolic values, which are only good for telling how the conditions of branches relate.
//!
//! A value that is not known is named by a hash of how it was computed, so the same expression has the same
//! name wherever it stands. Comparisons of such a value with constants are ordered as the constants are, so
//! `x > 5` implies `x > 3`. Floats are taken to be numbers, and not NaNs.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::formulas::{Formula, Formulas};
use super::ranges::{Operand, Ranges, rank};
use crate::binary::{Comparison, Domain, Opcode, Relation};
use crate::collections::{Map, Set};
use crate::module::{Scalar, Type};

/// How many alternatives of a choice are looked through for those that can apply on a path.
const MAX_ALTERNATIVES: usize = 16;

/// How many constants a choice may have for an operation to be applied to each.
const MAX_CONSTANTS: u8 = 16;

/// How many nested choices are looked through to forget a counter.
const CHOICE_DEPTH: u32 = 6;

/// How many nested choices are looked through for a value that is related to the one that they are compared with.
const SAME_DEPTH: u32 = 4;

pub(super) const EQUALS: Comparison = Comparison {
    relation: Relation::Equal,
    domain: Domain::Integer,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    /// Equal to any other that has the same name.
    Unknown(u64),
    /// A constant of the module, such as the value of a flag.
    Literal(Scalar),
    /// A constant that was computed, such as the value of a counter.
    Computed(Scalar),
    Truth(Formula),
    /// An index into [`Values::choices`].
    Choice(u32),
}

impl Value {
    /// Stands for every value that no condition depends on, so that no choices among those are recorded.
    pub(super) const IRRELEVANT: Self = Self::Unknown(0);

    pub(super) fn constant(self) -> Option<Scalar> {
        match self {
            Self::Literal(scalar) | Self::Computed(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The hash that stands for it in the names of values that are computed from it.
    #[inline]
    pub(super) fn name(self) -> u64 {
        match self {
            Self::Unknown(name) => name,
            Self::Literal(scalar) | Self::Computed(scalar) => mix(1, scalar.bits()),
            Self::Truth(formula) => mix(2, formula.number().into()),
            Self::Choice(index) => mix(3, index.into()),
        }
    }
}

/// Hashes a name together with a number.
#[inline]
pub(super) fn mix(name: u64, number: u64) -> u64 {
    let product =
        u128::from(name ^ 0x243f_6a88_85a3_08d3) * u128::from(number ^ 0x9e37_79b9_7f4a_7c15);
    (product >> 64) as u64 ^ product as u64
}

/// `condition ? yes : no`.
#[derive(Clone, Copy)]
struct Choice {
    condition: Formula,
    yes: Value,
    no: Value,
    /// Whether anything is known of any value that it can be.
    is_informative: bool,
    /// Whether any of them is known from arithmetic, which a later iteration of a loop would do differently.
    has_computed: bool,
    /// Whether it is the result of a `min` or a `max`. That must have the same name on all paths, so it is never pruned.
    is_limit: bool,
    /// How many constants it chooses from, counting repeats. It saturates, and is the maximum if it can be anything else.
    constants: u8,
    /// The greatest of them.
    most: u64,
    /// The name of a [setting](super::settings) among them.
    setting: Option<u64>,
}

#[derive(Default)]
pub(super) struct Values {
    choices: Vec<Choice>,
    /// The choices of [`Self::choose_once`], by their condition and the names of their two values.
    shared: Map<(Formula, u64, u64), Value>,
    names: u64,
    ranges: Ranges,
    /// The names of the integers that come from specialization constants and push constants.
    settings: Set<u64>,
    /// For two names, the atom that says that they are equal, or else that the first is less.
    relations: Map<(u64, u64, Option<Domain>), Formula>,
    /// The results of [`Self::compare_with_constant`] for choices.
    tests: Map<(u32, Comparison, u64), Formula>,
}

impl Values {
    /// A value that is unrelated to all others.
    pub(super) fn fresh(&mut self) -> Value {
        self.names += 1;
        Value::Unknown(mix(4, self.names))
    }

    pub(super) fn choose(&mut self, condition: Formula, yes: Value, no: Value) -> Value {
        if condition == Formula::TRUE || yes == no {
            return yes;
        }
        if condition == Formula::FALSE {
            return no;
        }
        self.choices.push(Choice {
            condition,
            yes,
            no,
            is_informative: self.is_informative(yes) || self.is_informative(no),
            has_computed: self.has_computed(yes) || self.has_computed(no),
            is_limit: false,
            constants: self.constants(yes).saturating_add(self.constants(no)),
            most: self.most(yes).max(self.most(no)),
            setting: self.setting(yes).max(self.setting(no)),
        });
        Value::Choice(self.choices.len() as u32 - 1)
    }

    fn is_informative(&self, value: Value) -> bool {
        match value {
            Value::Choice(index) => self.choices[index as usize].is_informative,
            Value::Unknown(name) => self.settings.contains(&name),
            _ => true,
        }
    }

    fn has_computed(&self, value: Value) -> bool {
        match value {
            Value::Choice(index) => self.choices[index as usize].has_computed,
            Value::Unknown(name) => self.ranges.knows(name),
            _ => matches!(value, Value::Computed(_)),
        }
    }

    fn constants(&self, value: Value) -> u8 {
        match value {
            Value::Choice(index) => self.choices[index as usize].constants,
            _ => value.constant().map_or(u8::MAX, |_| 1),
        }
    }

    /// Applies `change` to each constant that `value` can be. `None` if it can be anything else or too many
    /// constants, or if `change` fails.
    pub(super) fn map_constants(
        &mut self,
        value: Value,
        change: &impl Fn(Scalar) -> Option<Scalar>,
    ) -> Option<Value> {
        let Value::Choice(index) = value else {
            return change(value.constant()?).map(Value::Computed);
        };
        let choice =
            Some(self.choices[index as usize]).filter(|it| it.constants <= MAX_CONSTANTS)?;
        let (yes, no) = (
            self.map_constants(choice.yes, change)?,
            self.map_constants(choice.no, change)?,
        );
        Some(self.choose_once(choice.condition, yes, no))
    }

    fn most(&self, value: Value) -> u64 {
        match value {
            Value::Choice(index) => self.choices[index as usize].most,
            Value::Unknown(name) => self.ranges.most(name),
            _ => value.constant().map_or(u64::MAX, Scalar::bits),
        }
    }

    /// As [`Self::choose`], but the same choice gets the same name each time.
    pub(super) fn choose_once(&mut self, condition: Formula, yes: Value, no: Value) -> Value {
        let key = (condition, yes.name(), no.name());
        self.shared.get(&key).copied().unwrap_or_else(|| {
            let value = self.choose(condition, yes, no);
            self.shared.insert(key, value);
            value
        })
    }

    /// `value` without the alternatives that `path` rules out, such as what a variable held before both sides
    /// of an `if` assigned it.
    #[inline]
    pub(super) fn on_path(
        &mut self,
        formulas: &mut Formulas,
        value: Value,
        path: Formula,
    ) -> Value {
        match value {
            Value::Choice(_) => self.prune(formulas, value, path),
            _ => value,
        }
    }

    /// The choice that `value` is, unless it is that of a `min` or a `max`.
    fn branching(&self, value: Value) -> Option<Choice> {
        match value {
            Value::Choice(index) => Some(self.choices[index as usize]).filter(|it| !it.is_limit),
            _ => None,
        }
    }

    fn prune(&mut self, formulas: &mut Formulas, value: Value, mut path: Formula) -> Value {
        let (mut possible, mut rest) = (SmallVec::<[Choice; 2]>::new(), value);
        // The result if the search for the last alternative is given up.
        let mut start = value;
        for _ in 0..MAX_ALTERNATIVES {
            let Some(choice) = self.branching(rest) else {
                let rebuild = |no, it: &Choice| self.choose_once(it.condition, it.yes, no);
                return possible.iter().rev().fold(rest, rebuild);
            };
            let others = formulas.and_not(path, choice.condition);
            rest = if others == Formula::FALSE {
                choice.yes
            } else {
                choice.no
            };
            if others != Formula::FALSE && others != path {
                // Nothing looks into a choice among unknown values, so its name is all that counts.
                if possible.is_empty() && !choice.is_informative {
                    break;
                }
                possible.push(choice);
                path = others;
            } else if possible.is_empty() {
                start = rest;
            }
        }
        start
    }

    /// Forgets what is known from arithmetic, so that a counter stands for its value in any later iteration.
    pub(super) fn generalize(&mut self, value: Value) -> Value {
        self.generalize_to_depth(value, CHOICE_DEPTH)
    }

    fn generalize_to_depth(&mut self, value: Value, depth: u32) -> Value {
        match self.branching(value) {
            _ if !self.has_computed(value) => value,
            Some(choice) if depth > 0 => {
                let [yes, no] =
                    [choice.yes, choice.no].map(|it| self.generalize_to_depth(it, depth - 1));
                self.choose(choice.condition, yes, no)
            }
            _ => self.fresh(),
        }
    }

    /// Notes what follows for the integer of `width` bits that has this name from how it is computed.
    pub(super) fn note_arithmetic(
        &mut self,
        name: u64,
        opcode: Opcode,
        width: u32,
        operands: &[Value],
    ) {
        let known: SmallVec<[_; 3]> = (operands.iter())
            .map(|&it| Operand {
                name: it.name(),
                constant: it.constant(),
                most: self.most(it),
            })
            .collect();
        self.ranges.note(name, opcode, width, &known);
    }

    /// The lesser of an integer and a constant if `keeps` is a `<`, and the greater if it is a `>`. `None` if
    /// neither value is a constant.
    pub(super) fn limit(
        &mut self,
        formulas: &mut Formulas,
        keeps: Comparison,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        let (value, bound) = match b.constant() {
            Some(_) => (a, b),
            None => a.constant().map(|_| (b, a))?,
        };
        let is_kept = self.compare(formulas, keeps, value, bound);
        let computed = |it: Value| it.constant().map_or(it, Value::Computed);
        let result = self.choose_once(is_kept, computed(value), computed(bound));
        if let (Value::Choice(index), false) = (result, is_kept.is_constant()) {
            self.choices[index as usize].is_limit = true;
        }
        Some(result)
    }

    pub(super) fn note_setting(&mut self, value: Value) {
        self.settings.insert(value.name());
    }

    /// The name of the [setting](super::settings) that `value` is, or can be.
    pub(super) fn setting(&self, value: Value) -> Option<u64> {
        match value {
            Value::Choice(index) => self.choices[index as usize].setting,
            _ => Some(value.name()).filter(|it| self.settings.contains(it)),
        }
    }

    /// The formula that a bool is true.
    pub(super) fn truth(&mut self, formulas: &mut Formulas, value: Value) -> Formula {
        let differs = Comparison {
            relation: Relation::NotEqual,
            domain: Domain::Bool,
        };
        let no = Scalar::new(Type::Bool, 0).expect("a bool is a scalar");
        self.compare_with_constant(formulas, differs, value, no)
    }

    pub(super) fn compare(
        &mut self,
        formulas: &mut Formulas,
        comparison: Comparison,
        a: Value,
        b: Value,
    ) -> Formula {
        for (choice, other, comparison) in [(a, b, comparison), (b, a, mirrored(comparison))] {
            if let (Value::Choice(_), Value::Unknown(name)) = (choice, other)
                && !self.were_compared(choice.name(), name)
                && self.is_related(choice, name, SAME_DEPTH)
            {
                return self.compare_each(formulas, comparison, choice, other, SAME_DEPTH);
            }
        }
        self.compare_whole(formulas, comparison, a, b)
    }

    fn were_compared(&self, a: u64, b: u64) -> bool {
        self.relations.contains_key(&(a.min(b), a.max(b), None))
    }

    /// Whether one of the nearest values that `value` chooses from has the name `other`, or was compared with that.
    fn is_related(&self, value: Value, other: u64, depth: u32) -> bool {
        match value {
            Value::Choice(index) if depth > 0 => {
                let Choice { yes, no, .. } = self.choices[index as usize];
                self.is_related(yes, other, depth - 1) || self.is_related(no, other, depth - 1)
            }
            _ => value.name() == other || self.were_compared(value.name(), other),
        }
    }

    /// Compares each value that `value` chooses from, for a shader that asks which of them it has chosen. An example is
    /// `i < n` after a loop that ends at `n` or at a `break`.
    fn compare_each(
        &mut self,
        formulas: &mut Formulas,
        comparison: Comparison,
        value: Value,
        other: Value,
        depth: u32,
    ) -> Formula {
        match value {
            Value::Choice(index) if depth > 0 => {
                let choice = self.choices[index as usize];
                let [yes, no] = [choice.yes, choice.no]
                    .map(|it| self.compare_each(formulas, comparison, it, other, depth - 1));
                formulas.select(choice.condition, yes, no)
            }
            _ => self.compare_whole(formulas, comparison, value, other),
        }
    }

    fn compare_whole(
        &mut self,
        formulas: &mut Formulas,
        comparison: Comparison,
        a: Value,
        b: Value,
    ) -> Formula {
        let holds = |order| Formula::constant(comparison.holds(Some(order)));
        let [if_less, if_equal, if_greater] =
            [Ordering::Less, Ordering::Equal, Ordering::Greater].map(holds);
        if comparison.domain == Domain::Bool {
            let (a, b) = (self.truth(formulas, a), self.truth(formulas, b));
            let not_b = formulas.not(b);
            let equal = formulas.select(a, b, not_b);
            return formulas.select(equal, if_equal, if_less);
        }
        match (a.constant(), b.constant(), a.name().cmp(&b.name())) {
            (_, Some(constant), _) => self.compare_with_constant(formulas, comparison, a, constant),
            (Some(_), ..) | (.., Ordering::Greater) => {
                self.compare_whole(formulas, mirrored(comparison), b, a)
            }
            (.., Ordering::Equal) => if_equal,
            (.., Ordering::Less) => {
                let mut atom = |domain| {
                    let relation = self.relations.entry((a.name(), b.name(), domain));
                    *relation.or_insert_with(|| formulas.new_atom())
                };
                let is_float = matches!(comparison.domain, Domain::Ordered | Domain::Unordered);
                let domain = if is_float {
                    Domain::Ordered
                } else {
                    comparison.domain
                };
                let (equal, less) = (atom(None), atom(Some(domain)));
                let unequal = formulas.select(less, if_less, if_greater);
                formulas.select(equal, if_equal, unequal)
            }
        }
    }

    /// Compares each value that `value` can be, so that a test of a flag becomes the condition under which
    /// the flag was set.
    fn compare_with_constant(
        &mut self,
        formulas: &mut Formulas,
        comparison: Comparison,
        value: Value,
        constant: Scalar,
    ) -> Formula {
        let result = |this: &mut Self, formulas: &mut Formulas, value| match value {
            Value::Choice(index) if this.is_informative(value) => (this
                .tests
                .get(&(index, comparison, constant.bits()))
                .copied())
            .ok_or(index),
            _ => Ok(this.compare_leaf(formulas, comparison, value, constant)),
        };
        let mut pending = Vec::new();
        loop {
            let Some(&index) = pending.last() else {
                match result(self, formulas, value) {
                    Ok(formula) => return formula,
                    Err(index) => pending.push(index),
                }
                continue;
            };
            formulas.spend(1);
            let choice: Choice = self.choices[index as usize];
            match [choice.no, choice.yes].map(|it| result(self, formulas, it)) {
                [Ok(no), Ok(yes)] => {
                    let formula = formulas.select(choice.condition, yes, no);
                    self.tests
                        .insert((index, comparison, constant.bits()), formula);
                    pending.pop();
                }
                [Err(inner), _] | [_, Err(inner)] => pending.push(inner),
            }
        }
    }

    fn compare_leaf(
        &mut self,
        formulas: &mut Formulas,
        comparison: Comparison,
        value: Value,
        constant: Scalar,
    ) -> Formula {
        let (domain, limit) = (comparison.domain, rank(comparison.domain, constant));
        let holds = |order| Formula::constant(comparison.holds(Some(order)));
        match value {
            Value::Literal(it) | Value::Computed(it) => return holds(rank(domain, it).cmp(&limit)),
            Value::Truth(formula) => {
                return formulas.select(formula, holds(1.cmp(&limit)), holds(0.cmp(&limit)));
            }
            _ => {}
        }
        let mut at_most = |formulas: &mut Formulas, limit: Option<u64>| match limit {
            Some(limit) => {
                self.ranges
                    .rank_at_most(formulas, value.name(), domain, constant.width(), limit)
            }
            None => Formula::FALSE,
        };
        let mut result = holds(Ordering::Greater);
        if holds(Ordering::Equal) != holds(Ordering::Greater) {
            let not_greater = at_most(formulas, Some(limit));
            result = formulas.select(not_greater, holds(Ordering::Equal), result);
        }
        if holds(Ordering::Less) != holds(Ordering::Equal) {
            let less = at_most(formulas, limit.checked_sub(1));
            result = formulas.select(less, holds(Ordering::Less), result);
        }
        result
    }
}

/// The comparison that gives the same result with its operands swapped.
fn mirrored(comparison: Comparison) -> Comparison {
    let relation = match comparison.relation {
        Relation::Less => Relation::Greater,
        Relation::LessOrEqual => Relation::GreaterOrEqual,
        Relation::Greater => Relation::Less,
        Relation::GreaterOrEqual => Relation::LessOrEqual,
        symmetric => symmetric,
    };
    Comparison {
        relation,
        ..comparison
    }
}

#[cfg(test)]
mod tests {
    use super::super::formulas::Order;
    use super::*;

    /// Two comparisons of one unknown integer with constants can hold together exactly if some number
    /// satisfies both.
    #[test]
    fn comparisons_with_constants_relate_as_numbers_do() {
        use Relation::*;
        let ty = Type::Int {
            width: 3,
            is_signed: false,
        };
        let number = |bits| Value::Literal(Scalar::new(ty, bits).unwrap());
        let (mut formulas, mut values) = (
            Formulas::new(Order::OldestFirst, usize::MAX),
            Values::default(),
        );
        let (unknown, mut tests) = (values.fresh(), Vec::new());
        for bits in [5, 0, 7, 2, 3, 6, 1, 4] {
            for domain in [Domain::Signed, Domain::Unsigned] {
                for relation in [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual] {
                    let comparison = Comparison { relation, domain };
                    let key = |it: u64| match domain {
                        Domain::Signed => (it as i64) << 61,
                        _ => it as i64,
                    };
                    let holds = |it: &u64| comparison.holds(Some(key(bits).cmp(&key(*it))));
                    let solutions: u8 = (0..8).filter(holds).map(|it| 1 << it).sum();
                    tests.push((
                        values.compare(&mut formulas, comparison, number(bits), unknown),
                        solutions,
                    ));
                }
            }
        }
        for a in &tests {
            for b in &tests {
                assert_eq!(formulas.and(a.0, b.0) == Formula::FALSE, a.1 & b.1 == 0);
            }
        }
    }
}
