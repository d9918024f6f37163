//! Divergent terms that cancel, as `lane` does in `for (i = lane; i < count + lane; i += 64)`.
//!
//! Each value is written as a sum of divergent terms with constant factors, plus something uniform. A
//! value whose sum is empty is uniform, and so is a comparison of two values with the same sum, unless one
//! of them overflows.

use smallvec::{SmallVec, smallvec};

use super::numbering::{Kind, Number, Numbering};
use super::quads;
use super::reductions::Reductions;
use crate::analysis::{Scopes, Subject, Uniformity};
use crate::binary::{Comparison, Domain, Id, Opcode};
use crate::collections::Set;
use crate::module::{Module, Type};

/// A value with more divergent terms than this is a single term itself.
const MAX_TERMS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Term {
    Value(Number),
    /// A component of the local or the global invocation id. Within a workgroup, those two differ only by
    /// something uniform.
    Axis(u64),
}

/// The divergent terms of a value, ascending, each with a factor that is not 0.
type Sum = SmallVec<[(Term, i64); 2]>;

/// The ids of a function that idioms show to be uniform across `scope`, and `sound` does not.
pub(super) fn uniform_values(
    numbering: &Numbering<'_>,
    sound: &Uniformity<'_>,
    scope: Scopes,
    has_linear_quads: bool,
) -> Vec<Id> {
    let order = numbering.in_order();
    let mut sums = Sums {
        numbering,
        module: numbering.function.module(),
        sound,
        scope,
        has_linear_quads,
        sums: numbering.numbers().map(single_term).collect(),
        totals: Set::default(),
    };
    // The first pass takes each carried value as a term. That shows which of them only take uniform steps.
    for &number in &order {
        sums.set(number, None);
    }
    let reductions = Reductions::new(numbering);
    let is_uniform = |number: Number| sums.sums[number.index()].is_empty();
    let (mut entries, mut totals) = (vec![None; order.len()], Set::default());
    for &number in &order {
        let Kind::Carried { entry, next } = numbering[number].kind else {
            continue;
        };
        if sums.sums[next.index()] == single_term(number) {
            entries[number.index()] = Some(entry);
        } else if reductions.is_reduction(number, entry, next, is_uniform) {
            totals.extend([number, next]);
        }
    }
    sums.totals = totals;
    if !sums.totals.is_empty() || entries.iter().any(Option::is_some) {
        for &number in &order {
            sums.set(number, entries[number.index()]);
        }
    }
    let is_new = |&(id, number): &(Id, Number)| {
        sums.sums[number.index()].is_empty() && !sound.is_uniform(Subject::Value(id), scope)
    };
    numbering.ids().filter(is_new).map(|it| it.0).collect()
}

struct Sums<'s> {
    numbering: &'s Numbering<'s>,
    module: &'s Module<'s>,
    sound: &'s Uniformity<'s>,
    scope: Scopes,
    /// Whether the scope is the quad, and [`quads`] applies.
    has_linear_quads: bool,
    sums: Vec<Sum>,
    /// The running totals of reductions. They are uniform only after their loops.
    totals: Set<Number>,
}

impl Sums<'_> {
    /// Computes the sum of `number`. If a loop carries it and adds only uniform steps, `entry` is its first value.
    fn set(&mut self, number: Number, entry: Option<Number>) {
        let (value, function) = (&self.numbering[number], self.numbering.function);
        let is_uniform = |subject| self.sound.is_uniform(subject, self.scope);
        let sum = match value.kind {
            _ if value
                .witness
                .is_some_and(|it| is_uniform(Subject::Value(it))) =>
            {
                Some(Sum::new())
            }
            Kind::Result(..) => self.of_result(number),
            Kind::Carried { .. } => entry.map(|it| self.sums[it.index()].clone()),
            Kind::AfterLoop { value, header } => header
                .filter(|&it| is_uniform(Subject::Loop(function.block(it))))
                .map(|_| match self.totals.contains(&value) {
                    true => Sum::new(),
                    false => self.sums[value.index()].clone(),
                }),
            Kind::Opaque => None,
        };
        self.sums[number.index()] = sum.unwrap_or_else(|| single_term(number));
    }

    fn of_result(&self, number: Number) -> Option<Sum> {
        let (instruction, operands) = self.numbering.instruction(number)?;
        let facts = self.module.facts(instruction);
        let sum = |number: Number| &self.sums[number.index()];
        let constant = |number: Number| self.numbering.constant(number);
        let is_integer = |index: usize| {
            let ty = instruction
                .id(index)
                .and_then(|it| self.module.value_type(it));
            matches!(ty, Some(Type::Int { .. }))
        };
        match (instruction.opcode(), operands) {
            _ if facts.is_pure() && operands.iter().all(|&it| sum(it).is_empty()) => {
                Some(Sum::new())
            }
            (Opcode::IAdd, &[x, y]) => combine(&[(sum(x), 1), (sum(y), 1)]),
            (Opcode::ISub, &[x, y]) => combine(&[(sum(x), 1), (sum(y), -1)]),
            (Opcode::SNegate, &[x]) => combine(&[(sum(x), -1)]),
            (Opcode::IMul, &[x, y]) => match (constant(x), constant(y)) {
                (_, Some(factor)) => combine(&[(sum(x), factor.signed())]),
                (factor, None) => combine(&[(sum(y), factor?.signed())]),
            },
            (Opcode::ShiftLeftLogical, &[x, y]) => {
                let shift = Some(constant(y)?.bits()).filter(|&it| it < 32)?;
                combine(&[(sum(x), 1 << shift)])
            }
            (Opcode::Bitcast | Opcode::UConvert | Opcode::SConvert, &[x])
                if is_integer(2) && is_integer(3) =>
            {
                Some(sum(x).clone())
            }
            (Opcode::Load | Opcode::CompositeExtract, _) if self.scope != Scopes::DRAW => Some(
                smallvec![(Term::Axis(self.numbering.invocation_axis(number)?), 1)],
            ),
            (_, &[x, y]) => {
                let Comparison { relation, domain } = facts.comparison()?;
                let keeps_quads_whole = || {
                    self.has_linear_quads
                        && quads::keeps_quads_whole(self.numbering, (x, relation, y), |it| {
                            sum(it).is_empty()
                        })
                };
                let is_of_integers =
                    matches!(domain, Domain::Integer | Domain::Signed | Domain::Unsigned);
                (is_of_integers && (sum(x) == sum(y) || keeps_quads_whole())).then(Sum::new)
            }
            _ => None,
        }
    }
}

fn single_term(number: Number) -> Sum {
    smallvec![(Term::Value(number), 1)]
}

/// Adds sums, each times a factor. `None` if the result has too many terms, or a factor overflows.
fn combine(parts: &[(&Sum, i64)]) -> Option<Sum> {
    let mut total = Sum::new();
    for &(sum, scale) in parts {
        for &(term, factor) in sum {
            let factor = factor.checked_mul(scale)?;
            match total.binary_search_by_key(&term, |it| it.0) {
                Ok(index) => total[index].1 = total[index].1.checked_add(factor)?,
                Err(index) => total.insert(index, (term, factor)),
            }
        }
    }
    total.retain(|it| it.1 != 0);
    (total.len() <= MAX_TERMS).then_some(total)
}
