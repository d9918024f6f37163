//! What integer arithmetic tells about its result, so that a `switch` on a few bits is known to be exhaustive.

use crate::binary::Opcode;
use crate::module::Scalar;

/// What is known of an operand.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub(super) constant: Option<Scalar>,
    /// The greatest value that it can have, as an unsigned number.
    pub(super) most: u64,
}

/// The greatest result of an operation on integers of `width` bits, if that is less than any such integer can be.
pub(super) fn most(opcode: Opcode, width: u32, operands: &[Operand]) -> Option<u64> {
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

/// A value that is another one shifted right by a constant. Comparing it with a constant is then comparing the
/// other with a constant.
#[derive(Clone, Copy)]
pub(super) struct Shifted {
    /// The name of the other value.
    pub(super) base: u64,
    pub(super) count: u32,
    pub(super) width: u32,
    pub(super) is_arithmetic: bool,
}

impl Shifted {
    /// The greatest base for which the result is at most `limit`, both as unsigned numbers. `None` if that is
    /// so for every base.
    pub(super) fn base_limit(self, limit: u64) -> Option<u64> {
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
    use super::*;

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
