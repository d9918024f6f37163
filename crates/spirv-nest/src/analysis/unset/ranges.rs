//! Formulas for "this value is at most that number", from which all comparisons with constants are built.
//!
//! They take account of how an integer was computed. So a `switch` on `n & 3` with four cases is known to be
//! exhaustive, `n >> 2 > 0` to follow from `n == 5`, and `(n & 3) != 0` from `(n & 1) != 0`.

use std::collections::BTreeMap;

use super::formulas::{Formula, Formulas};
use crate::binary::{Domain, Opcode};
use crate::collections::Map;
use crate::module::Scalar;

/// How many bits a mask may select for each of them to get an atom of its own.
const MAX_MASK_BITS: u32 = 8;

/// What is known of the ranges of values. All keys start with the name of a value.
#[derive(Default)]
pub(super) struct Ranges {
    /// The greatest value that an integer can have.
    bounds: Map<u64, u64>,
    shifts: Map<u64, Shifted>,
    masks: Map<u64, Masked>,
    /// For the position of a bit, the atom that says that it is one.
    bits: Map<(u64, u32), Formula>,
    /// For a number, the formula that the value is at most that number.
    thresholds: BTreeMap<(u64, u64), Formula>,
}

impl Ranges {
    /// Notes what follows for the integer of `width` bits that has this name from how it is computed.
    pub(super) fn note(&mut self, name: u64, opcode: Opcode, width: u32, operands: &[Operand]) {
        (self.bounds).extend(most(opcode, width, operands).map(|most| (name, most)));
        let bits = |it: &Operand| it.constant.map(Scalar::bits);
        match (opcode, operands) {
            (Opcode::ShiftRightLogical | Opcode::ShiftRightArithmetic, [base, count]) => {
                if let Some(count) = bits(count).filter(|&it| it < width.into()) {
                    let shifted = Shifted {
                        base: base.name,
                        count: count as u32,
                        width,
                        is_arithmetic: opcode == Opcode::ShiftRightArithmetic,
                    };
                    self.shifts.insert(name, shifted);
                }
            }
            (Opcode::BitwiseAnd, [a, b]) => {
                if let Some((mask, base)) = bits(b).zip(Some(a)).or(bits(a).zip(Some(b))) {
                    self.note_mask(
                        name,
                        width,
                        Masked {
                            base: base.name,
                            shift: 0,
                            mask,
                        },
                    );
                }
            }
            (Opcode::BitFieldUExtract, [base, offset, count]) => {
                let field = bits(offset).zip(bits(count));
                if let Some((offset, count @ ..64)) =
                    field.filter(|it| it.0.saturating_add(it.1) <= width.into())
                {
                    let (shift, mask) = (offset as u32, (1 << count) - 1);
                    self.note_mask(
                        name,
                        width,
                        Masked {
                            base: base.name,
                            shift,
                            mask,
                        },
                    );
                }
            }
            _ => {}
        }
    }

    /// Notes a mask, in terms of the value that its base was shifted or masked from.
    fn note_mask(&mut self, name: u64, width: u32, mut masked: Masked) {
        // The mask must select none of the bits that a shift has brought in.
        let end = masked.shift + u64::BITS - masked.mask.leading_zeros();
        if let Some(inner) = self
            .shifts
            .get(&masked.base)
            .filter(|it| it.count + end <= width)
        {
            (masked.base, masked.shift) = (inner.base, masked.shift + inner.count);
        }
        if let Some(inner) = self.masks.get(&masked.base) {
            masked.mask &= inner.mask.checked_shr(masked.shift).unwrap_or(0);
            (masked.base, masked.shift) = (inner.base, (masked.shift + inner.shift).min(width));
        }
        if masked.mask.count_ones() <= MAX_MASK_BITS {
            self.masks.insert(name, masked);
        }
    }

    /// Whether anything follows from how the value was computed.
    pub(super) fn knows(&self, name: u64) -> bool {
        self.bounds.contains_key(&name) || self.shifts.contains_key(&name)
    }

    /// The greatest value that an integer can have, as an unsigned number.
    pub(super) fn most(&self, name: u64) -> u64 {
        self.bounds.get(&name).copied().unwrap_or(u64::MAX)
    }

    /// The formula that the [`rank`] of a value is at most `limit`. The thresholds of an integer are all
    /// unsigned, so that its signed and unsigned comparisons agree.
    pub(super) fn rank_at_most(
        &mut self,
        formulas: &mut Formulas,
        name: u64,
        domain: Domain,
        width: u32,
        limit: u64,
    ) -> Formula {
        let (sign, all) = (1 << (width - 1), u64::MAX >> (64 - width));
        match domain {
            Domain::Ordered | Domain::Unordered => self.at_most(formulas, name, limit),
            _ if limit >= all => Formula::TRUE,
            Domain::Signed => {
                let is_positive = self.at_most(formulas, name, sign - 1);
                let within = match limit ^ sign {
                    bits if bits == all => Formula::TRUE,
                    bits => self.at_most(formulas, name, bits),
                };
                match limit >= sign {
                    true => formulas.select(is_positive, within, Formula::TRUE),
                    false => formulas.and_not(within, is_positive),
                }
            }
            _ => self.at_most(formulas, name, limit),
        }
    }

    fn at_most(&mut self, formulas: &mut Formulas, mut name: u64, mut limit: u64) -> Formula {
        loop {
            formulas.spend(1);
            if self.bounds.get(&name).is_some_and(|&most| most <= limit) || formulas.is_exhausted()
            {
                return Formula::TRUE;
            }
            let Some(shifted) = self.shifts.get(&name) else {
                break;
            };
            match shifted.base_limit(limit) {
                Some(base_limit) => (name, limit) = (shifted.base, base_limit),
                None => return Formula::TRUE,
            }
        }
        match self.masks.get(&name) {
            Some(&masked) => self.masked_at_most(formulas, masked, limit),
            None => self.threshold(formulas, name, limit),
        }
    }

    /// Compares bit by bit, from the lowest. `result` holds where the bits so far are at most those of `limit`.
    fn masked_at_most(&mut self, formulas: &mut Formulas, masked: Masked, limit: u64) -> Formula {
        let mut result = Formula::TRUE;
        let is_zero = self.threshold(formulas, masked.base, 0);
        for position in (0..u64::BITS).filter(|it| (masked.mask | limit) >> it & 1 == 1) {
            let bit = match masked.mask >> position & 1 {
                0 => Formula::FALSE,
                _ => *(self.bits.entry((masked.base, position + masked.shift)))
                    .or_insert_with(|| formulas.new_atom()),
            };
            result = match limit >> position & 1 {
                0 => formulas.and_not(result, bit),
                _ => formulas.select(bit, result, Formula::TRUE),
            };
        }
        formulas.or(is_zero, result)
    }

    /// A new threshold is implied by the next lower one, and implies the next higher one.
    fn threshold(&mut self, formulas: &mut Formulas, name: u64, limit: u64) -> Formula {
        let lower = match self.thresholds.range((name, 0)..=(name, limit)).next_back() {
            Some((&(_, known), &formula)) if known == limit => return formula,
            lower => lower.map_or(Formula::FALSE, |it| *it.1),
        };
        let mut higher = self.thresholds.range((name, limit)..=(name, u64::MAX));
        let higher = higher.next().map_or(Formula::TRUE, |it| *it.1);
        let atom = formulas.new_atom();
        let formula = formulas.select(atom, higher, lower);
        self.thresholds.insert((name, limit), formula);
        formula
    }
}

/// An unsigned number that is ordered as `scalar` is in `domain`.
pub(super) fn rank(domain: Domain, scalar: Scalar) -> u64 {
    let (bits, sign) = (scalar.bits(), 1 << (scalar.width() - 1));
    match domain {
        Domain::Signed => bits ^ sign,
        // A float has a sign and a magnitude, and its two zeros are equal.
        Domain::Ordered | Domain::Unordered if bits >= sign => sign - (bits - sign),
        Domain::Ordered | Domain::Unordered => sign + bits,
        _ => bits,
    }
}

/// What is known of an operand.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub(super) name: u64,
    pub(super) constant: Option<Scalar>,
    /// The greatest value that it can have, as an unsigned number.
    pub(super) most: u64,
}

/// The greatest result of an operation on integers of `width` bits, if that is less than any such integer can be.
fn most(opcode: Opcode, width: u32, operands: &[Operand]) -> Option<u64> {
    let all = u64::MAX >> (64 - width);
    let bits = |it: &Operand| Some(it.constant?.bits());
    let shift = |it: &Operand| bits(it).filter(|&it| it < width.into());
    let result = match (opcode, operands) {
        (Opcode::UConvert, [a]) => a.most,
        (Opcode::BitwiseAnd, [a, b]) => a.most.min(b.most),
        (Opcode::BitwiseOr | Opcode::BitwiseXor, [a, b]) => {
            u64::MAX.checked_shr((a.most | b.most).leading_zeros())?
        }
        (Opcode::IAdd, [a, b]) => a.most.checked_add(b.most)?,
        (Opcode::IMul, [a, b]) => a.most.checked_mul(b.most)?,
        (Opcode::UDiv, [a, b]) => a.most.min(all).checked_div(bits(b)?)?,
        (Opcode::UMod | Opcode::SMod, [_, b]) => {
            bits(b).filter(|&it| it <= all / 2)?.checked_sub(1)?
        }
        (Opcode::ShiftLeftLogical, [a, b]) => a.most.checked_mul(1 << shift(b)?)?,
        (Opcode::ShiftRightLogical, [a, b]) => a.most.min(all) >> shift(b)?,
        (Opcode::ShiftRightArithmetic, [a, b]) if a.most <= all / 2 => a.most >> shift(b)?,
        (Opcode::BitFieldUExtract, [_, _, count]) => (1 << shift(count)?) - 1,
        _ => return None,
    };
    (result < all).then_some(result)
}

/// The value `base >> shift & mask`.
#[derive(Clone, Copy)]
struct Masked {
    /// The name of the other value.
    base: u64,
    shift: u32,
    mask: u64,
}

/// A value that is another one shifted right by a constant. Comparing it with a constant is then comparing the
/// other with a constant.
#[derive(Clone, Copy)]
struct Shifted {
    /// The name of the other value.
    base: u64,
    count: u32,
    width: u32,
    is_arithmetic: bool,
}

impl Shifted {
    /// The greatest base for which the result is at most `limit`, both as unsigned numbers. `None` if that is
    /// so for every base.
    fn base_limit(self, limit: u64) -> Option<u64> {
        let (all, low) = (u64::MAX >> (64 - self.width), (1 << self.count) - 1);
        let greatest_positive = (all / 2) >> self.count;
        let base = match self.is_arithmetic {
            // No result lies between those of the positive and the negative bases.
            true if (greatest_positive..all - greatest_positive).contains(&limit) => all / 2,
            false if limit >= all >> self.count => all,
            _ => (limit << self.count | low) & all,
        };
        (base < all).then_some(base)
    }
}

#[cfg(test)]
mod tests {
    use super::super::formulas::Order;
    use super::*;
    use crate::module::Type;

    /// Two limits on masked bits of one integer can hold together exactly if some number satisfies both.
    #[test]
    fn limits_on_masks_of_one_value_relate_as_numbers_do() {
        let ty = Type::Int {
            width: 4,
            is_signed: false,
        };
        let unknown = |name| Operand {
            name,
            constant: None,
            most: u64::MAX,
        };
        let constant = |bits| Operand {
            name: 0,
            constant: Scalar::new(ty, bits),
            most: bits,
        };
        let mut formulas = Formulas::new(Order::NewestFirst, usize::MAX);
        let (mut ranges, mut tests) = (Ranges::default(), Vec::new());
        for count in 0..3 {
            let shift = [unknown(1), constant(count)];
            ranges.note(2 + count, Opcode::ShiftRightLogical, 4, &shift);
            for mask in 0..16 >> count {
                let name = 100 * (count + 1) + mask;
                ranges.note(
                    name,
                    Opcode::BitwiseAnd,
                    4,
                    &[constant(mask), unknown(2 + count)],
                );
                for limit in 0..16 {
                    let holds = |it: &u64| it >> count & mask <= limit;
                    let solutions: u16 = (0..16).filter(holds).map(|it| 1 << it).sum();
                    tests.push((ranges.at_most(&mut formulas, name, limit), solutions));
                }
            }
        }
        for a in &tests {
            for b in &tests {
                assert_eq!(formulas.implies(a.0, b.0), a.1 & !b.1 == 0);
            }
        }
    }

    #[test]
    fn a_limit_on_a_shifted_value_is_one_on_its_base() {
        for (count, is_arithmetic) in (0..8).flat_map(|it| [(it, false), (it, true)]) {
            let shifted = Shifted {
                base: 0,
                count,
                width: 8,
                is_arithmetic,
            };
            for (base, limit) in
                (0..=u8::MAX).flat_map(|base| (0..=u8::MAX).map(move |it| (base, it)))
            {
                let result = if is_arithmetic {
                    (base.cast_signed() >> count).cast_unsigned()
                } else {
                    base >> count
                };
                let claimed = shifted
                    .base_limit(limit.into())
                    .is_none_or(|it| u64::from(base) <= it);
                assert_eq!(result <= limit, claimed);
            }
        }
    }
}
