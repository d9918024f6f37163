//! What integer and logical instructions compute. A bool is 0 or 1.

use spirv::Op;

/// The low `width` bits of `value`.
pub(crate) fn truncate(value: u64, width: u32) -> u64 {
    value & u64::MAX >> (64 - width)
}

/// The result of an integer comparison or a logical operation on operands of `width` bits.
pub(crate) fn predicate(op: Op, operands: &[u64], width: u32) -> Option<bool> {
    let signed = |value: u64| (value << (64 - width)).cast_signed();
    Some(match (op, operands) {
        (Op::LogicalNot, &[a]) => a == 0,
        (Op::LogicalAnd, &[a, b]) => a & b != 0,
        (Op::LogicalOr, &[a, b]) => a | b != 0,
        (Op::IEqual | Op::LogicalEqual, [a, b]) => a == b,
        (Op::INotEqual | Op::LogicalNotEqual, [a, b]) => a != b,
        (Op::ULessThan, [a, b]) | (Op::UGreaterThan, [b, a]) => a < b,
        (Op::ULessThanEqual, [a, b]) | (Op::UGreaterThanEqual, [b, a]) => a <= b,
        (Op::SLessThan, &[a, b]) | (Op::SGreaterThan, &[b, a]) => signed(a) < signed(b),
        (Op::SLessThanEqual, &[a, b]) | (Op::SGreaterThanEqual, &[b, a]) => signed(a) <= signed(b),
        _ => return None,
    })
}

/// The result of unsigned arithmetic, before it is truncated to its type.
pub(crate) fn arithmetic(op: Op, operands: &[u64]) -> Option<u64> {
    Some(match (op, operands) {
        (Op::UConvert | Op::Bitcast, &[a]) => a,
        (Op::IAdd, &[a, b]) => a.wrapping_add(b),
        (Op::ISub, &[a, b]) => a.wrapping_sub(b),
        (Op::IMul, &[a, b]) => a.wrapping_mul(b),
        (Op::UDiv, &[a, b]) => a.checked_div(b)?,
        (Op::UMod, &[a, b]) => a.checked_rem(b)?,
        (Op::BitwiseAnd, [a, b]) => a & b,
        (Op::BitwiseOr, [a, b]) => a | b,
        (Op::BitwiseXor, [a, b]) => a ^ b,
        (Op::ShiftLeftLogical, &[a, b]) => a.checked_shl(b.try_into().ok()?)?,
        (Op::ShiftRightLogical, &[a, b]) => a.checked_shr(b.try_into().ok()?)?,
        _ => return None,
    })
}

/// The operand value that decides a logical operation whatever the other operand is.
pub(crate) fn absorbing(op: Op) -> Option<u64> {
    match op {
        Op::LogicalAnd => Some(0),
        Op::LogicalOr => Some(1),
        _ => None,
    }
}
