//! The instructions that are about NaN, or that take a float apart.
//!
//! WGSL has only the ordered comparisons, and does not say what `!=` makes of a NaN. A compiler may also
//! assume that there are no NaNs, so a test for one looks at bits.

use spirv_nest::op::{self, Mask};
use spirv_nest::{Cursor, Editor, Glsl, Id, Inst, LiveModule, Opcode};

use super::Session;
use super::code::{
    Formula, GlslCall, Numbers, Result, glsl_calls, ill_typed, replace, replace_by_helper,
    with_operands,
};

/// The fields of a 32-bit float.
const SIGN: u64 = 1 << 31;
const EXPONENT: u64 = 0xff << MANTISSA_BITS;
const MANTISSA_BITS: u64 = 23;
const MAGNITUDE: u64 = SIGN - 1;

const COMPARISONS: [Opcode; 8] = [
    Opcode::FOrdEqual,
    Opcode::FOrdNotEqual,
    Opcode::FUnordEqual,
    Opcode::FUnordNotEqual,
    Opcode::FUnordLessThan,
    Opcode::FUnordLessThanEqual,
    Opcode::FUnordGreaterThan,
    Opcode::FUnordGreaterThanEqual,
];

pub(super) fn expand(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    for (inst, opcode, _, operands) in with_operands(editor, &COMPARISONS) {
        if opcode != Opcode::FOrdEqual || may_be_one_value(editor, operands) {
            replace(editor, inst, |code| compare(code, opcode, operands))?;
        }
    }
    for (inst, _, _, [x]) in with_operands(editor, &[Opcode::IsNan]) {
        replace(editor, inst, |code| is_nan(code, x))?;
    }
    for (inst, _, _, [x]) in with_operands(editor, &[Opcode::IsInf]) {
        replace(editor, inst, |code| is_infinite(code, x))?;
    }
    for (inst, _, _, [x, y]) in with_operands(editor, &[Opcode::FMod]) {
        let arguments = [("x", x), ("y", y)];
        replace_by_helper((editor, session), inst, "modulo", &arguments, modulo)?;
    }
    for (inst, _, _, [x]) in with_operands(editor, &[Opcode::QuantizeToF16]) {
        replace_by_helper((editor, session), inst, "quantize", &[("x", x)], quantize)?;
    }
    let is_wanted = |it| any_of!(it, Glsl: NMin NMax NClamp Modf ModfStruct Frexp FrexpStruct);
    for call in glsl_calls(editor, is_wanted) {
        expand_function(editor, session, call)?;
    }
    Ok(())
}

fn expand_function(editor: &mut Editor<'_>, session: &mut Session, call: GlslCall) -> Result<()> {
    let (inst, both) = (call.inst, (&mut *editor, &mut *session));
    match (call.function, &call.operands[..]) {
        (Glsl::NMin, &[x, y]) => replace_by_helper(
            both,
            inst,
            "min_number",
            &[("x", x), ("y", y)],
            |code, it| prefer_number(code, Glsl::FMin, it[0], it[1]),
        ),
        (Glsl::NMax, &[x, y]) => replace_by_helper(
            both,
            inst,
            "max_number",
            &[("x", x), ("y", y)],
            |code, it| prefer_number(code, Glsl::FMax, it[0], it[1]),
        ),
        (Glsl::NClamp, &[x, low, high]) => {
            let arguments = [("x", x), ("low", low), ("high", high)];
            replace_by_helper(both, inst, "clamp_number", &arguments, |code, it| {
                let raised = prefer_number(code, Glsl::FMax, it[0], it[1])?;
                prefer_number(code, Glsl::FMin, raised, it[2])
            })
        }
        (Glsl::Frexp | Glsl::FrexpStruct, &[x, ..])
            if editor.width(editor.type_id_of(x)?)? > 32 =>
        {
            session.refuse("frexp of a 64-bit float", editor.get(inst).result_id());
            Ok(())
        }
        (Glsl::Modf | Glsl::Frexp, &[x, pointer]) => replace(editor, inst, |code| {
            let second_type = code.pointee(pointer).ok_or_else(|| ill_typed(pointer))?;
            let [first, second] = split(code, call.function == Glsl::Modf, x, second_type)?;
            code.ins().store(pointer, second, Mask::NONE)?;
            Ok(first)
        }),
        (Glsl::ModfStruct | Glsl::FrexpStruct, &[x]) => replace(editor, inst, |code| {
            let second_type = code.ty(call.ty).and_then(|it| it.part(1));
            let second_type = second_type.ok_or_else(|| ill_typed(call.ty))?;
            let parts = split(code, call.function == Glsl::ModfStruct, x, second_type)?;
            code.assemble(call.ty, &parts)
        }),
        _ => Err(ill_typed(call.ty)),
    }
}

/// Whether a comparison may be of a value with itself, as in `x != x`. That is a test for NaN, which WGSL
/// compilers may fold away.
fn may_be_one_value(module: &LiveModule, [one, other]: [Id; 2]) -> bool {
    let source = |id: Id| {
        let load = module.defining(id).and_then(|it: Inst| module.decode(it));
        load.map_or(id, |it: op::Load| it.pointer)
    };
    source(one) == source(other)
}

/// A comparison in terms of `==`, `<`, `<=`, `>` and `>=`, which are all false for a NaN.
fn compare(code: &mut Cursor<'_>, opcode: Opcode, operands: [Id; 2]) -> Result {
    let ordered = match opcode {
        Opcode::FUnordLessThan => code.test(Opcode::FOrdGreaterThanEqual, &operands)?,
        Opcode::FUnordLessThanEqual => code.test(Opcode::FOrdGreaterThan, &operands)?,
        Opcode::FUnordGreaterThan => code.test(Opcode::FOrdLessThanEqual, &operands)?,
        Opcode::FUnordGreaterThanEqual => code.test(Opcode::FOrdLessThan, &operands)?,
        Opcode::FOrdNotEqual | Opcode::FUnordEqual => {
            let is_less = code.test(Opcode::FOrdLessThan, &operands)?;
            let is_greater = code.test(Opcode::FOrdGreaterThan, &operands)?;
            code.apply(Opcode::LogicalOr, &[is_less, is_greater])?
        }
        _ if may_be_one_value(code, operands) => {
            let is_at_most = code.test(Opcode::FOrdLessThanEqual, &operands)?;
            let is_at_least = code.test(Opcode::FOrdGreaterThanEqual, &operands)?;
            let is_equal = code.apply(Opcode::LogicalAnd, &[is_at_most, is_at_least])?;
            let is_nan = is_nan(code, operands[0])?;
            let is_number = code.apply(Opcode::LogicalNot, &[is_nan])?;
            code.apply(Opcode::LogicalAnd, &[is_equal, is_number])?
        }
        _ => code.test(Opcode::FOrdEqual, &operands)?,
    };
    match opcode {
        Opcode::FOrdEqual | Opcode::FOrdNotEqual => Ok(ordered),
        _ => code.apply(Opcode::LogicalNot, &[ordered]),
    }
}

/// The bits of `x` as a 32-bit float.
fn bits_of(code: &mut Cursor<'_>, x: Id) -> Result {
    let (floats, ty) = (code.resize_floats(x, 32)?, code.type_id_of(x)?);
    let uints = code.integers_like(ty, 32, false)?;
    code.reinterpret(uints, floats)
}

fn is_nan(code: &mut Cursor<'_>, x: Id) -> Result {
    let bits = bits_of(code, x)?;
    let magnitude = code.apply_to(Opcode::BitwiseAnd, bits, MAGNITUDE)?;
    code.test_against(Opcode::UGreaterThan, magnitude, EXPONENT)
}

fn is_infinite(code: &mut Cursor<'_>, x: Id) -> Result {
    // A large 64-bit float would become infinite as a 32-bit one.
    if code.width(code.type_id_of(x)?)? == 64 {
        let magnitude = code.call(Glsl::FAbs, &[x])?;
        return code.test_against(Opcode::FOrdGreaterThan, magnitude, f64::MAX.to_bits());
    }
    let bits = bits_of(code, x)?;
    let magnitude = code.apply_to(Opcode::BitwiseAnd, bits, MAGNITUDE)?;
    code.test_against(Opcode::IEqual, magnitude, EXPONENT)
}

/// The minimum or the maximum. If one operand is a NaN, it is the other.
fn prefer_number(code: &mut Cursor<'_>, function: Glsl, x: Id, y: Id) -> Result {
    let (plain, y_is_nan) = (code.call(function, &[x, y])?, is_nan(code, y)?);
    let (unless_x, x_is_nan) = (code.choose(y_is_nan, x, plain)?, is_nan(code, x)?);
    code.choose(x_is_nan, y, unless_x)
}

/// The remainder with the divisor's sign. That of WGSL's `%` has the dividend's.
fn modulo(code: &mut Cursor<'_>, operands: &[Id]) -> Result {
    let quotient = code.apply(Opcode::FDiv, operands)?;
    let whole = code.call(Glsl::Floor, &[quotient])?;
    let multiple = code.apply(Opcode::FMul, &[operands[1], whole])?;
    code.apply(Opcode::FSub, &[operands[0], multiple])
}

/// Rounds to the nearest 16-bit float. Unlike WGSL's `quantizeToF16`, it turns a value that is too large into
/// infinity, and a subnormal one into zero.
fn quantize(code: &mut Cursor<'_>, operands: &[Id]) -> Result {
    const DROPPED_BITS: u64 = 13;
    const DROPPED: u64 = (1 << DROPPED_BITS) - 1;
    let smallest = half::f16::MIN_POSITIVE.to_f32().to_bits().into();
    let largest = half::f16::MAX.to_f32().to_bits().into();

    let bits = bits_of(code, operands[0])?;
    let magnitude = code.apply_to(Opcode::BitwiseAnd, bits, MAGNITUDE)?;
    let kept = code.apply_to(Opcode::ShiftRightLogical, magnitude, DROPPED_BITS)?;
    let is_odd = code.apply_to(Opcode::BitwiseAnd, kept, 1)?;
    let biased = code.apply_to(Opcode::IAdd, magnitude, DROPPED / 2)?;
    let biased = code.apply(Opcode::IAdd, &[biased, is_odd])?;
    let mut result = code.apply_to(Opcode::BitwiseAnd, biased, MAGNITUDE & !DROPPED)?;
    let (zero, infinity) = (code.bits_like(bits, 0)?, code.bits_like(bits, EXPONENT)?);
    for (opcode, value, bound, replacement) in [
        (Opcode::UGreaterThan, result, largest, infinity),
        (Opcode::ULessThan, magnitude, smallest, zero),
        (Opcode::UGreaterThan, magnitude, EXPONENT, magnitude),
    ] {
        let applies = code.test_against(opcode, value, bound)?;
        result = code.choose(applies, replacement, result)?;
    }
    let sign = code.apply_to(Opcode::BitwiseAnd, bits, SIGN)?;
    let signed = code.apply(Opcode::BitwiseOr, &[result, sign])?;
    let ty = code.type_id_of(operands[0])?;
    code.reinterpret(ty, signed)
}

/// The two results of `modf`, or else of `frexp`. The second has the type `second_type`.
fn split(code: &mut Cursor<'_>, is_modf: bool, x: Id, second_type: Id) -> Result<[Id; 2]> {
    /// The biased exponent of the floats from one half to one.
    const HALF: u64 = 126;

    if is_modf {
        let whole = code.call(Glsl::Trunc, &[x])?;
        return Ok([code.apply(Opcode::FSub, &[x, whole])?, whole]);
    }
    // A subnormal counts as zero, as Vulkan allows.
    let bits = bits_of(code, x)?;
    let field = code.apply_to(Opcode::BitwiseAnd, bits, EXPONENT)?;
    let is_zero = code.test_against(Opcode::IEqual, field, 0)?;
    let biased = code.apply_to(Opcode::ShiftRightLogical, field, MANTISSA_BITS)?;
    let (exponent, zero) = (
        code.apply_to(Opcode::ISub, biased, HALF)?,
        code.bits_like(bits, 0)?,
    );
    let exponent = code.choose(is_zero, zero, exponent)?;
    let rest = code.apply(Opcode::BitwiseXor, &[bits, field])?;
    let scaled = code.apply_to(Opcode::BitwiseOr, rest, HALF << MANTISSA_BITS)?;
    let sign = code.apply_to(Opcode::BitwiseAnd, bits, SIGN)?;
    let significand = code.choose(is_zero, sign, scaled)?;

    let (ty, float) = (code.type_id_of(x)?, code.float_type()?);
    let (floats, width) = (code.type_shaped_like(float, ty)?, code.width(ty)?);
    let significand = code.reinterpret(floats, significand)?;
    Ok([
        code.resize_floats(significand, width)?,
        code.convert_integers(second_type, exponent)?,
    ])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn nan_is_found_by_its_bits() {
        let source = "%glsl = OpExtInstImport \"GLSL.std.450\"
            %float = OpTypeFloat 32
            %to_float = OpTypePointer Function %float
            %entry = OpLabel
            %cell = OpVariable %to_float Function
            %x = OpLoad %float %cell
            %y = OpFNegate %float %x
            %differ = OpFUnordNotEqual %bool %x %y
            %nan = OpFUnordNotEqual %bool %x %x
            %less = OpFUnordLessThan %bool %x %y
            %infinite = OpIsInf %bool %x
            %least = OpExtInst %float %glsl !79 %x %y
            %fraction = OpExtInst %float %glsl !35 %x %cell
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
