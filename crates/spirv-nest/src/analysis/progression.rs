//! Finds when an arithmetic progression first fails a comparison, in the device's arithmetic.

use std::cmp::Ordering::{Equal, Greater, Less};

use crate::binary::{Domain, Opcode};
use crate::module::Scalar;

/// A float counter is analysed only if it is a multiple of 1 / `FLOAT_SCALE`, and only while its
/// sums are exact.
const FLOAT_SCALE: f64 = 16.0;

/// The bits of a float's significand. The next two constants are the bits that `RelaxedPrecision`
/// guarantees for a float's significand and an integer's magnitude.
const SIGNIFICAND_BITS: u32 = 24;
const RELAXED_SIGNIFICAND_BITS: u32 = 11;
const RELAXED_INTEGER_BITS: u32 = 15;

/// A comparison, given by which of the outcomes less, equal and greater satisfy it.
#[derive(Clone, Copy)]
pub(super) struct Relation {
    accepts: [bool; 3],
    is_signed: bool,
}

impl Relation {
    /// The relation between the operands of `comparison` when its result is `truth`.
    pub(super) fn of(comparison: Opcode, truth: bool) -> Option<Self> {
        let comparison = comparison.facts().comparison()?;
        let is_numeric = !matches!(comparison.domain, Domain::Bool | Domain::Pointer);
        is_numeric.then(|| Self {
            accepts: [Less, Equal, Greater].map(|it| comparison.holds(Some(it)) == truth),
            is_signed: comparison.domain != Domain::Unsigned,
        })
    }

    /// This relation with its operands swapped.
    pub(super) fn mirrored(mut self) -> Self {
        self.accepts.reverse();
        self
    }
}

/// How a device may depart from exact arithmetic that wraps around at the type's width.
#[derive(Clone, Copy, Default)]
pub(super) struct Arithmetic {
    /// `RelaxedPrecision`: the device may compute with 16 bits.
    pub(super) is_relaxed: bool,
    /// `NoSignedWrap`: the device may assume that no signed overflow happens.
    pub(super) has_no_signed_wrap: bool,
    /// `NoUnsignedWrap`: the device may assume that no unsigned sum wraps around, so a counter
    /// cannot count down by adding -1.
    pub(super) has_no_unsigned_wrap: bool,
}

/// The terms `first`, `first + step` and so on, and the `limit` that each is compared with.
pub(super) struct Progression {
    first: i128,
    step: i128,
    limit: i128,
    width: u32,
    /// The magnitude at which rounding or overflow makes a term uncertain, if there is one.
    exact_below: Option<i128>,
    /// Whether a term below zero is uncertain too.
    is_unsigned: bool,
}

impl Progression {
    /// `first`, `step` and `limit` are each a sum of terms, which are negated if their flag is set.
    pub(super) fn new(
        first: &[(bool, Scalar)],
        step: &[(bool, Scalar)],
        limit: &[(bool, Scalar)],
        arithmetic: Arithmetic,
    ) -> Option<Self> {
        let sample = limit.first()?.1;
        let exact_bits = match (sample.float(), arithmetic.is_relaxed || sample.width() < 32) {
            (Some(_), true) => Some(RELAXED_SIGNIFICAND_BITS),
            (Some(_), false) => Some(SIGNIFICAND_BITS),
            (None, _) if arithmetic.is_relaxed => {
                Some(RELAXED_INTEGER_BITS.min(sample.width() - 1))
            }
            (None, _) => (arithmetic.has_no_signed_wrap || arithmetic.has_no_unsigned_wrap)
                .then(|| sample.width() - 1),
        };
        let terms = [first, step, limit].concat();
        if arithmetic.has_no_unsigned_wrap && terms.iter().any(|it| it.1.signed() < 0) {
            return None;
        }
        let number = |&(is_negated, term): &(bool, Scalar)| {
            let scaled = term.float().map(|it| it * FLOAT_SCALE);
            let value = scaled.map_or(Some(term.signed()), |it| {
                (it.fract() == 0.0).then_some(it as i64)
            })?;
            Some(if is_negated {
                -i128::from(value)
            } else {
                value.into()
            })
        };
        let total = |terms: &[(bool, Scalar)]| terms.iter().map(number).sum::<Option<i128>>();
        // A partial sum differs from its total by at most the sum of the terms' magnitudes.
        let slack = terms
            .iter()
            .map(|it| number(it).map(i128::abs))
            .sum::<Option<i128>>()?;
        Some(Self {
            first: total(first)?,
            step: total(step)?,
            limit: total(limit)?,
            width: if sample.float().is_some() {
                64
            } else {
                sample.width()
            },
            exact_below: exact_bits.map(|bits| (1 << bits) - slack),
            is_unsigned: arithmetic.has_no_unsigned_wrap,
        })
    }

    /// The index of some term that fails `relation`. That is an upper bound on how many leading
    /// terms satisfy it.
    pub(super) fn passes(&self, relation: Relation) -> Option<u64> {
        let modulus = 1_i128 << self.width;
        let wrap = |value: i128, is_signed: bool| {
            let least = if is_signed { -modulus / 2 } else { 0 };
            (value - least).rem_euclid(modulus) + least
        };
        let [first, limit] = [self.first, self.limit].map(|it| wrap(it, relation.is_signed));
        let step = wrap(self.step, true);
        // The comparison can first fail at the start, near the limit, or where the terms wrap
        // around.
        let edge = wrap(
            if relation.is_signed { modulus / 2 } else { 0 },
            relation.is_signed,
        );
        let steps_to = |place: i128| {
            ((place - first) * step.signum())
                .rem_euclid(modulus)
                .checked_div(step.abs())
                .unwrap_or(0)
        };
        let candidates = [0, steps_to(limit), steps_to(edge)]
            .into_iter()
            .flat_map(|it| [it, it + 1]);
        let fails = |&index: &i128| {
            let term = first + index * step;
            let may_be_negative = relation.is_signed && !self.is_unsigned;
            let is_exact = self
                .exact_below
                .is_none_or(|most| term.abs() < most && (may_be_negative || term >= 0));
            is_exact
                && !relation.accepts
                    [(wrap(term, relation.is_signed).cmp(&limit) as i8 + 1) as usize]
        };
        candidates.filter(fails).min()?.try_into().ok()
    }
}
