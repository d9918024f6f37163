//! The result of one operation on bools and numbers.

use crate::binary::{Domain, Opcode};
use crate::module::{Scalar, Type};

/// Why an operation or an id has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NoValue {
    /// The result depends on a value that is not known.
    Unknown,
    /// SPIR-V leaves the result undefined, as for a division by zero.
    Undefined,
    /// [`eval`] does not compute the result: devices may differ in it, or the opcode is not
    /// covered.
    Unsupported,
}

/// A value, or the reason why there is none.
pub type Evaluated = Result<Scalar, NoValue>;

/// Computes `opcode` on scalar `operands`, as a value of the type `result`. For an operation on
/// vectors, call it once for each component.
///
/// It covers what every device must compute identically: integer arithmetic, logic, comparisons,
/// and conversions of floats that need no rounding. Arithmetic on floats, NaNs and subnormals are
/// not covered.
///
/// # Errors
///
/// Fails if the result has no known value. For an opcode that is covered, an operand without a
/// value passes on its reason, unless the other operands decide the result, as in `x && false`.
pub fn eval(opcode: Opcode, result: Type<'_>, operands: &[Evaluated]) -> Evaluated {
    let bits = match (opcode, operands) {
        (Opcode::Select, &[condition, yes, no]) => {
            if condition?.bits() != 0 { yes } else { no }?.bits()
        }
        (Opcode::LogicalAnd | Opcode::LogicalOr, &[x, y]) => {
            let decisive = u64::from(opcode == Opcode::LogicalOr);
            match [x, y]
                .map(|it| it.map(Scalar::bits))
                .contains(&Ok(decisive))
            {
                true => decisive,
                false => x.and(y)?.bits(),
            }
        }
        (Opcode::Bitcast, &[x]) => {
            let x = x?;
            let cast = Scalar::new(result, x.bits()).filter(|it| it.width() == x.width());
            return cast.ok_or(NoValue::Unsupported);
        }
        (Opcode::FConvert, &[x]) => return exactly(result, portable_float(x?)?),
        (Opcode::QuantizeToF16, &[x]) => return exactly(result, quantize(portable_float(x?)?)?),
        (_, &[x]) => unary(opcode, x)?,
        (_, &[x, y]) => binary(opcode, x, y)?,
        _ => return Err(NoValue::Unsupported),
    };
    Scalar::new(result, bits).ok_or(NoValue::Unsupported)
}

/// The bits of the result, before they are cut to its width.
fn unary(opcode: Opcode, x: Evaluated) -> Result<u64, NoValue> {
    Ok(match opcode {
        Opcode::CopyObject | Opcode::UConvert => x?.bits(),
        Opcode::SConvert => x?.signed().cast_unsigned(),
        Opcode::SNegate => x?.bits().wrapping_neg(),
        Opcode::LogicalNot => x?.bits() ^ 1,
        Opcode::Not => !x?.bits(),
        _ => return Err(NoValue::Unsupported),
    })
}

/// The bits of the result, before they are cut to its width.
fn binary(opcode: Opcode, x: Evaluated, y: Evaluated) -> Result<u64, NoValue> {
    let (left, right) = (x.map(Scalar::bits), y.map(Scalar::bits));
    let shift = || match right? < x?.width().into() {
        true => right,
        false => Err(NoValue::Undefined),
    };
    Ok(match opcode {
        Opcode::BitwiseAnd => left? & right?,
        Opcode::BitwiseOr => left? | right?,
        Opcode::BitwiseXor => left? ^ right?,
        Opcode::IAdd => left?.wrapping_add(right?),
        Opcode::ISub => left?.wrapping_sub(right?),
        Opcode::IMul => left?.wrapping_mul(right?),
        Opcode::UDiv => left?.checked_div(right?).ok_or(NoValue::Undefined)?,
        Opcode::UMod => left?.checked_rem(right?).ok_or(NoValue::Undefined)?,
        Opcode::SDiv | Opcode::SRem | Opcode::SMod => {
            signed_division(opcode, x?, y?)?.cast_unsigned()
        }
        Opcode::ShiftLeftLogical => left? << shift()?,
        Opcode::ShiftRightLogical => left? >> shift()?,
        Opcode::ShiftRightArithmetic => (x?.signed() >> shift()?).cast_unsigned(),
        _ => compare(opcode, x, y)?.into(),
    })
}

fn signed_division(opcode: Opcode, x: Scalar, y: Scalar) -> Result<i64, NoValue> {
    let (left, right) = (x.signed(), y.signed());
    let overflows = right == -1 && x.bits() == 1 << (x.width() - 1);
    match opcode {
        _ if right == 0 || overflows => Err(NoValue::Undefined),
        Opcode::SDiv => Ok(left / right),
        _ if left >= 0 && right > 0 => Ok(left % right),
        // Vulkan defines the remainder of a negative operand only on devices with `maintenance8`.
        _ => Err(NoValue::Unsupported),
    }
}

fn compare(opcode: Opcode, x: Evaluated, y: Evaluated) -> Result<bool, NoValue> {
    let comparison = opcode.facts().comparison().ok_or(NoValue::Unsupported)?;
    Ok(comparison.holds(match comparison.domain {
        Domain::Bool | Domain::Integer | Domain::Unsigned => Some(x?.bits().cmp(&y?.bits())),
        Domain::Signed => Some(x?.signed().cmp(&y?.signed())),
        Domain::Ordered | Domain::Unordered => {
            portable_float(x?)?.partial_cmp(&portable_float(y?)?)
        }
        Domain::Pointer => return Err(NoValue::Unsupported),
    }))
}

/// The value of a float, unless it is a NaN or a subnormal, which a device may flush to zero.
fn portable_float(x: Scalar) -> Result<f64, NoValue> {
    let least_normal = match x.width() {
        16 => 1.0 / 16384.0,
        32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    };
    x.float()
        .filter(|&it| it == 0.0 || it.abs() >= least_normal)
        .ok_or(NoValue::Unsupported)
}

/// `value` as a float of the type `ty`, if it is exactly representable. The direction of any
/// rounding would be up to the device.
fn exactly(ty: Type<'_>, value: f64) -> Evaluated {
    let single = (value as f32).to_bits();
    let bits = match ty {
        Type::Float { width: 64, .. } => value.to_bits(),
        Type::Float { width: 32, .. } => single.into(),
        _ => {
            // The biases of the exponents differ by 112. What does not fit fails the test below.
            let exponent = (single >> 23 & 0xFF).saturating_sub(112).min(0x1F);
            (single >> 31 << 15 | exponent << 10 | single >> 13 & 0x3FF).into()
        }
    };
    Scalar::new(ty, bits)
        .filter(|&it| portable_float(it) == Ok(value))
        .ok_or(NoValue::Unsupported)
}

fn quantize(value: f64) -> Result<f64, NoValue> {
    const HALF: Type<'_> = Type::Float {
        width: 16,
        encoding: None,
    };
    match value.abs() >= 65536.0 {
        true => Ok(f64::INFINITY.copysign(value)),
        false => exactly(HALF, value).map(|_| value),
    }
}
