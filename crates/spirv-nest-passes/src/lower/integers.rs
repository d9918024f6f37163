//! The integer arithmetic that WGSL lacks: a floored remainder, carries, and the high half of a product.

use spirv_nest::{Cursor, Editor, Id, Opcode, Type};

use super::Session;
use super::code::{Formula, Numbers, Result, helper, replace, with_operands};

const WITH_TWO_RESULTS: [Opcode; 4] = [
    Opcode::IAddCarry,
    Opcode::ISubBorrow,
    Opcode::UMulExtended,
    Opcode::SMulExtended,
];

/// The name of a function of two integers, whether they are signed, and what it computes.
type Helper = (&'static str, bool, fn(&mut Cursor<'_>, Id, Id) -> Result);

const FLOORED_REMAINDER: Helper = ("floored_remainder", true, floored_remainder);
const SIGNED_HIGH_PRODUCT: Helper = ("signed_high_product", true, |code, a, b| {
    high_product(code, true, a, b)
});
const UNSIGNED_HIGH_PRODUCT: Helper = ("unsigned_high_product", false, |code, a, b| {
    high_product(code, false, a, b)
});

pub(super) fn expand(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    for (inst, _, ty, operands) in with_operands::<2>(editor, &[Opcode::SMod]) {
        let function = function_for((editor, session), FLOORED_REMAINDER, ty)?;
        replace(editor, inst, |code| call(code, function, ty, operands))?;
    }
    for (inst, opcode, ty, [a, b]) in with_operands(editor, &WITH_TWO_RESULTS) {
        let half = editor.type_id_of(a)?;
        let high_half = match opcode {
            Opcode::UMulExtended => Some(UNSIGNED_HIGH_PRODUCT),
            Opcode::SMulExtended => Some(SIGNED_HIGH_PRODUCT),
            _ => None,
        };
        let high_half = high_half.map(|it| function_for((editor, session), it, half));
        let high_half = high_half.transpose()?;
        replace(editor, inst, |code| {
            let parts = match high_half {
                Some(function) => [
                    code.apply(Opcode::IMul, &[a, b])?,
                    call(code, function, half, [a, b])?,
                ],
                None => with_carry(code, opcode == Opcode::IAddCarry, a, b)?,
            };
            code.assemble(ty, &parts)
        })?;
    }
    Ok(())
}

/// The helper for two integers that are shaped like the type `like`.
fn function_for(
    (editor, session): (&mut Editor<'_>, &mut Session),
    (name, is_signed, formula): Helper,
    like: Id,
) -> Result {
    let width = editor.width(like)?;
    let element = editor.type_id(Type::Int { width, is_signed })?;
    let ty = editor.type_shaped_like(element, like)?;
    let params = [("a", ty), ("b", ty)];
    helper((editor, session), name, ty, &params, |code, it| {
        formula(code, it[0], it[1])
    })
}

/// Calls a function of [`function_for`], whatever the signedness of the operands and of the result type.
fn call(code: &mut Cursor<'_>, function: Id, result: Id, [a, b]: [Id; 2]) -> Result {
    let ty = code.type_id_of(function)?;
    let arguments = [code.convert_integers(ty, a)?, code.convert_integers(ty, b)?];
    let value = code.ins().function_call(ty, function, &arguments)?;
    code.reinterpret(result, value)
}

/// The remainder with the divisor's sign.
fn floored_remainder(code: &mut Cursor<'_>, dividend: Id, divisor: Id) -> Result {
    let truncated = code.apply(Opcode::SRem, &[dividend, divisor])?;
    let signs = code.apply(Opcode::BitwiseXor, &[truncated, divisor])?;
    let has_other_sign = code.test_against(Opcode::SLessThan, signs, 0)?;
    let shifted = code.apply(Opcode::IAdd, &[truncated, divisor])?;
    let floored = code.choose(has_other_sign, shifted, truncated)?;
    let is_zero = code.test_against(Opcode::IEqual, truncated, 0)?;
    code.choose(is_zero, truncated, floored)
}

/// The sum and its carry, or else the difference and its borrow.
fn with_carry(code: &mut Cursor<'_>, adds: bool, a: Id, b: Id) -> Result<[Id; 2]> {
    let opcode = if adds { Opcode::IAdd } else { Opcode::ISub };
    let result = code.apply(opcode, &[a, b])?;
    let wraps = code.test(Opcode::ULessThan, &if adds { [result, a] } else { [a, b] })?;
    let (one, zero) = (code.bits_like(a, 1)?, code.bits_like(a, 0)?);
    Ok([result, code.choose(wraps, one, zero)?])
}

/// The high half of a product, by long multiplication with digits of half the width. For signed numbers
/// the high digits and the carries are signed, and the low digits are not.
fn high_product(code: &mut Cursor<'_>, is_signed: bool, a: Id, b: Id) -> Result {
    let bits = u64::from(code.width(code.type_id_of(a)?)? / 2);
    let shift = match is_signed {
        true => Opcode::ShiftRightArithmetic,
        false => Opcode::ShiftRightLogical,
    };
    let mut digits = |value: Id| -> Result<[Id; 2]> {
        let low = code.apply_to(Opcode::BitwiseAnd, value, (1 << bits) - 1)?;
        Ok([low, code.apply_to(shift, value, bits)?])
    };
    let ([a_low, a_high], [b_low, b_high]) = (digits(a)?, digits(b)?);
    let multiply_add = |code: &mut Cursor<'_>, x: Id, y: Id, carry: Id| {
        let product = code.apply(Opcode::IMul, &[x, y])?;
        code.apply(Opcode::IAdd, &[product, carry])
    };

    let lowest = code.apply(Opcode::IMul, &[a_low, b_low])?;
    let carry = code.apply_to(Opcode::ShiftRightLogical, lowest, bits)?;
    let first_middle = multiply_add(code, a_high, b_low, carry)?;
    let carry = code.apply_to(Opcode::BitwiseAnd, first_middle, (1 << bits) - 1)?;
    let second_middle = multiply_add(code, a_low, b_high, carry)?;
    let first_carry = code.apply_to(shift, first_middle, bits)?;
    let highest = multiply_add(code, a_high, b_high, first_carry)?;
    let second_carry = code.apply_to(shift, second_middle, bits)?;
    code.apply(Opcode::IAdd, &[highest, second_carry])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn carries_and_remainders_are_computed() {
        let source = "%pair = OpTypeStruct %uint %uint
            %to_uint = OpTypePointer Function %uint
            %entry = OpLabel
            %cell = OpVariable %to_uint Function
            %x = OpLoad %uint %cell
            %remainder = OpSMod %uint %x %x
            %sum = OpIAddCarry %pair %x %remainder
            %product = OpUMulExtended %pair %x %remainder
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
