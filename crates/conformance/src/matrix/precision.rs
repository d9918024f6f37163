//! What SPIR-V and Vulkan promise of a result: whether it is defined, and how far off a float may be.
//!
//! The original's result has an error too, so two results may differ by twice Vulkan's bound.

use std::f64::consts::PI;

use super::rows::{Form, Row};
use super::values::{Ty, Value};

/// Whether the instruction is defined for NaN and infinity, because it only moves values or tests for those.
/// For any other instruction, Vulkan may assume that no operand or result is a NaN or infinite.
fn keeps_special_floats(name: &str) -> bool {
    let prefixes = ["OpFOrd", "OpFUnord", "OpComposite", "OpVectorShuffle"];
    prefixes.iter().any(|it| name.starts_with(it))
        || name.ends_with("Dynamic")
        || matches!(
            name,
            "OpIsNan"
                | "OpIsInf"
                | "NMin"
                | "NMax"
                | "NClamp"
                | "OpSelect"
                | "OpCopyObject"
                | "OpTranspose"
                | "OpBitcast"
                | "OpQuantizeToF16"
                | "OpAtomicLoad"
                | "OpAtomicStore"
                | "OpAtomicExchange"
        )
}

impl Row {
    fn bare_name(&self) -> &str {
        self.name.strip_prefix("Op").unwrap_or(&self.name)
    }

    /// Whether a component of the result depends only on that component of each operand, and on scalars.
    pub(super) fn is_componentwise(&self) -> bool {
        let name = self.bare_name();
        let is_whole = ["Composite", "Vector", "Matrix", "Pack", "Unpack"]
            .iter()
            .any(|it| name.starts_with(it))
            || matches!(
                name,
                "Normalize"
                    | "Reflect"
                    | "Refract"
                    | "FaceForward"
                    | "Cross"
                    | "Transpose"
                    | "OuterProduct"
            );
        let count = self.results[0].count();
        !is_whole
            && (self.operands.iter())
                .all(|it| it.0.count() == count || it.0.count() == 1 && name != "Bitcast")
    }

    /// Whether the result is defined for `operands`, which are the components that it depends on.
    pub(super) fn is_defined(&self, operands: &[Value]) -> bool {
        let (name, result) = (self.bare_name(), self.results[0]);
        let floats = || operands.iter().filter(|it| it.is_float());
        // Any instruction may flush a subnormal, and change the payload of a NaN.
        if floats().any(|it| it.is_subnormal() || name == "Bitcast" && it.float().is_nan())
            || !keeps_special_floats(&self.name) && floats().any(|it| !it.float().is_finite())
        {
            return false;
        }
        let (bits, signed) = (
            |at: usize| operands[at].bits,
            |at: usize| operands[at].signed(),
        );
        let float = |at: usize| operands[at].float();
        let (width, last) = (u64::from(result.width), operands.len() - 1);
        let range = 2_f64.powi(result.width as i32);
        let [_, normal, max] = result.float_limits();
        match name {
            "UDiv" | "UMod" => bits(1) != 0,
            "SDiv" | "SRem" | "SMod" => {
                bits(1) != 0 && (signed(0), signed(1)) != (i64::MIN >> (64 - width), -1)
            }
            "ShiftLeftLogical" | "ShiftRightLogical" | "ShiftRightArithmetic" => bits(1) < width,
            "BitFieldInsert" | "BitFieldSExtract" | "BitFieldUExtract" => {
                bits(last - 1).saturating_add(bits(last)) <= width
            }
            "SDotAccSat" | "UDotAccSat" | "SUDotAccSat" => self.dot_product_fits(operands),
            "UClamp" => bits(1) <= bits(2),
            "SClamp" => signed(1) <= signed(2),
            "FClamp" | "NClamp" => float(1).partial_cmp(&float(2)).is_none_or(|it| it.is_le()),
            "VectorExtractDynamic" | "VectorInsertDynamic" => {
                bits(last) < self.operands[0].0.rows.into()
            }
            "ConvertFToU" => float(0) > -1.0 && float(0) < range,
            "ConvertFToS" => (-range / 2.0..range / 2.0).contains(&float(0).trunc()),
            // Vulkan states the precision of a division only for divisors in this range.
            "FDiv" | "FRem" | "FMod" => (normal..=1.0 / normal).contains(&float(1).abs()),
            "Sqrt" => float(0) >= 0.0,
            "InverseSqrt" | "Log" | "Log2" => float(0) > 0.0,
            "Pow" => float(0) > 0.0 || float(0) == 0.0 && float(1) > 0.0,
            "Asin" | "Acos" => float(0).abs() <= 1.0,
            "Atanh" => float(0).abs() < 1.0,
            "Acosh" => float(0) >= 1.0,
            "Sin" | "Cos" | "Tan" => float(0).abs() <= PI,
            // The sign of a zero may be ignored, and here it would choose between π and -π.
            "Atan2" if float(0) == 0.0 && float(0).is_sign_negative() && float(1) < 0.0 => false,
            "Atan2" => (normal..=1.0 / normal).contains(&float(1).abs()),
            // A value halfway between two integers may be rounded in either direction.
            "Round" => float(0).fract().abs() != 0.5,
            "SmoothStep" => float(0) < float(1) && float(1) - float(0) <= 1.0 / normal,
            "Ldexp" => {
                let limit = max.log2().round() as i64;
                (2 - limit..=limit).contains(&signed(1))
                    && float(0).abs() * 2_f64.powi(signed(1) as i32) <= max
            }
            "PackHalf2x16" => floats()
                .all(|it| it.float() == 0.0 || (6.2e-5..=65504.0).contains(&it.float().abs())),
            "UnpackDouble2x32" => float(0).is_finite(),
            _ => true,
        }
    }

    /// Whether no product and no sum overflows before the last addition, which saturates.
    fn dot_product_fits(&self, operands: &[Value]) -> bool {
        let components = |vector: &[Value], is_signed: bool| -> Vec<i128> {
            match vector {
                [word] => (word.bits as u32)
                    .to_le_bytes()
                    .map(|it| {
                        if is_signed {
                            it.cast_signed().into()
                        } else {
                            it.into()
                        }
                    })
                    .into(),
                _ => Vec::from_iter(vector.iter().map(|it| {
                    if is_signed {
                        i128::from(it.signed())
                    } else {
                        it.bits.into()
                    }
                })),
            }
        };
        let (count, is_signed) = (operands.len() / 2, self.name.starts_with("OpS"));
        let one = components(&operands[..count], is_signed);
        let other = components(&operands[count..2 * count], self.name.starts_with("OpSDot"));
        // The additions may happen in any order.
        let bound = one.iter().zip(other).fold(0_i128, |sum, (a, b)| {
            sum.saturating_add(a.saturating_mul(b).saturating_abs())
        });
        bound < 1 << (self.results[0].width - u32::from(is_signed))
    }

    /// Whether a component of the result is right. `ty` is its type as the instruction gives it, and the
    /// values may have been widened since.
    pub(super) fn is_within_precision(
        &self,
        operands: &[Value],
        ty: Ty,
        [expected, found]: [Value; 2],
    ) -> bool {
        if !expected.is_float() {
            return expected == found
                || self.is_packed_within_rounding([expected.bits, found.bits]);
        }
        let (expected, found) = (expected.float(), found.float());
        let [_, normal, max] = ty.float_limits();
        if expected == found || expected.is_nan() && found.is_nan() {
            return true;
        }
        if keeps_special_floats(&self.name) && !(expected.is_finite() && found.is_finite()) {
            return false;
        }
        let error = self.error(operands, ty, expected);
        !expected.is_finite()
            || !error.is_finite()
            || expected.abs() < normal && found.abs() < normal
            || (expected - found.clamp(-max, max)).abs() <= 2.0 * error
    }

    /// Each field of a packed word may round in either direction.
    fn is_packed_within_rounding(&self, [expected, found]: [u64; 2]) -> bool {
        let bits = match self.name.as_str() {
            "PackSnorm4x8" | "PackUnorm4x8" => 8,
            "PackSnorm2x16" | "PackUnorm2x16" | "PackHalf2x16" => 16,
            _ => return false,
        };
        let field = |word: u64, at: u32| word >> at & ((1 << bits) - 1);
        (0..32)
            .step_by(bits)
            .all(|at| field(expected, at).abs_diff(field(found, at)) <= 1)
    }

    /// Vulkan's bound on the error of a float. It is infinite where a step of the formula that defines the
    /// precision may overflow.
    fn error(&self, operands: &[Value], ty: Ty, expected: f64) -> f64 {
        let [epsilon, normal, max] = ty.float_limits();
        // Vulkan asks no more of 64-bit floats than of 32-bit ones, except where it asks for exact rounding.
        let loose = epsilon.max(f32::EPSILON.into());
        let ulps = |count: f64| count * loose * expected.abs();
        let rounded = epsilon * expected.abs();
        let absolute =
            |half: i32, single: i32| 2_f64.powi(if ty.width == 16 { half } else { single });
        let float = |at: usize| operands[at].float();
        let floats = || {
            operands
                .iter()
                .filter(|it| it.is_float())
                .map(|it| it.float().abs())
        };
        let largest = floats().fold(0.0, f64::max);
        // The error of a sum of `terms` products, each of `degree` operands.
        let inherited = |terms: f64, degree: i32| {
            let bound = terms * largest.powi(degree).max(largest);
            if bound < max {
                2.0 * loose * bound + normal
            } else {
                f64::INFINITY
            }
        };
        let if_squares_fit = |error: f64| {
            let fits = 16.0 * largest * largest < max && largest * largest * loose > normal;
            if fits { error } else { f64::INFINITY }
        };
        let logarithm = |value: f64| absolute(-7, -21).max(3.0 * loose * value.abs());
        if let Form::Subgroup(_) = self.form {
            // A sum or a product may be computed in any order, and the operands of the other invocations are
            // unknown.
            return match self.name.ends_with("FAdd") || self.name.ends_with("FMul") {
                true => 8.0 * loose * expected.abs().max(8.0),
                false => 0.0,
            };
        }
        match self.bare_name() {
            "FAdd" | "FSub" | "FMul" | "VectorTimesScalar" | "MatrixTimesScalar"
            | "OuterProduct" | "ConvertSToF" | "ConvertUToF" | "FConvert" | "Fract" | "Ldexp"
            | "AtomicFAddEXT" => rounded,
            "QuantizeToF16" => expected.abs() / 2048.0,
            "FDiv" | "Radians" | "Degrees" | "InverseSqrt" => ulps(2.5),
            "UnpackSnorm4x8" | "UnpackUnorm4x8" | "UnpackSnorm2x16" | "UnpackUnorm2x16" => {
                ulps(2.5)
            }
            "UnpackHalf2x16" if expected.abs() < 6.2e-5 => 6.2e-5,
            "Sqrt" => ulps(4.5),
            "FRem" | "FMod" => {
                // A quotient that is nearly whole may be rounded to either side of that number.
                let quotient = float(0) / float(1);
                let is_close = (quotient - quotient.round()).abs() <= 2.5 * loose * quotient.abs();
                let is_product_finite = float(0).abs() * (1.0 + 4.0 * loose) < max;
                match is_product_finite
                    && quotient.abs() < max
                    && (quotient == 0.0 || quotient.abs() >= normal)
                {
                    true => 2.0 * loose * largest + if is_close { float(1).abs() } else { 0.0 },
                    false => f64::INFINITY,
                }
            }
            "Exp" | "Exp2" => ulps(3.0 + 2.0 * largest),
            "Log" | "Log2" => logarithm(expected),
            "Pow" if float(0) > 0.0 => {
                let exponent = float(1) * float(0).log2();
                ulps(3.0 + 2.0 * exponent.abs())
                    + (expected * float(1)).abs() * logarithm(float(0).log2())
            }
            "Sin" | "Cos" => absolute(-7, -11),
            "Tan" => absolute(-7, -11) * (1.0 + expected.abs()) / float(0).cos().abs(),
            "Asin" | "Acos" | "Atan" | "Atan2" => {
                (if ty.width == 16 { 5.0 } else { 4096.0 }) * loose * expected.abs().max(1.0)
            }
            "Sinh" | "Cosh" if largest.exp() >= max => f64::INFINITY,
            "Sinh" | "Cosh" => (4.0 + 2.0 * largest) * loose * largest.cosh(),
            "Tanh" if largest.exp() >= max => f64::INFINITY,
            "Tanh" => (10.0 + 4.0 * largest) * loose,
            // For a negative operand, the sum inside the logarithm suffers from cancellation.
            "Asinh" | "Acosh" if largest * largest >= max => f64::INFINITY,
            "Asinh" if float(0) < 0.0 => {
                logarithm(expected) + 12.0 * loose * (1.0 + largest * largest)
            }
            "Asinh" | "Acosh" | "Atanh" => logarithm(expected) + 8.0 * loose,
            "Fma" => match (float(0) * float(1)).abs() {
                product if product < max => loose * product + rounded + normal,
                _ => f64::INFINITY,
            },
            "FMix" => match float(0).abs().max(float(1).abs()) * (2.0 + 2.0 * float(2).abs()) {
                bound if bound < max => 2.0 * loose * bound + normal,
                _ => f64::INFINITY,
            },
            "SmoothStep" if 2.0 * largest >= max => f64::INFINITY,
            "SmoothStep" => 16.0 * loose,
            "Dot" | "MatrixTimesVector" | "VectorTimesMatrix" | "MatrixTimesMatrix" => {
                inherited(4.0, 2)
            }
            "Cross" => inherited(2.0, 2),
            "FDot2MixAcc32VALVE" | "FDot2MixAcc16VALVE" => inherited(3.0, 2),
            "Reflect" => inherited(8.0, 3),
            "Length" | "Distance" => if_squares_fit(ulps(8.0) + loose * largest),
            "Normalize" => if_squares_fit(ulps(10.0)),
            "FaceForward" => {
                let count = operands.len() / 3;
                let dot: f64 = (0..count)
                    .map(|at| float(count + at) * float(2 * count + at))
                    .sum();
                if dot.abs() > inherited(4.0, 2) {
                    0.0
                } else {
                    f64::INFINITY
                }
            }
            "Refract" => {
                let (count, eta) = (operands.len() / 2, float(operands.len() - 1));
                let dot: f64 = (0..count).map(|at| float(at) * float(count + at)).sum();
                let k = 1.0 - eta * eta * (1.0 - dot * dot);
                let k_error = 8.0 * loose * (1.0 + eta * eta * (1.0 + dot * dot));
                match k.abs() > k_error && inherited(16.0, 6).is_finite() {
                    true => inherited(8.0, 4) + largest * k_error / k.abs().sqrt(),
                    false => f64::INFINITY,
                }
            }
            "Determinant" => inherited(24.0, self.operands[0].0.rows as i32),
            "MatrixInverse" => {
                let (size, entries) = (
                    ty.rows as usize,
                    Vec::from_iter((0..operands.len()).map(float)),
                );
                let (determinant, error) = (
                    determinant(&entries, size).abs(),
                    inherited(4.0, size as i32),
                );
                match determinant > 2.0 * error && determinant < 1.0 / normal {
                    true => {
                        (inherited(2.0, size as i32 - 1) + expected.abs() * error) / determinant
                            + ulps(4.0)
                    }
                    false => f64::INFINITY,
                }
            }
            _ => 0.0,
        }
    }
}

fn determinant(entries: &[f64], size: usize) -> f64 {
    let term = |row: usize| {
        let kept = (size..entries.len()).filter(|at| at % size != row);
        let minor = Vec::from_iter(kept.map(|at| entries[at]));
        [1.0, -1.0][row % 2] * entries[row] * determinant(&minor, size - 1)
    };
    if size == 0 {
        1.0
    } else {
        (0..size).map(term).sum()
    }
}
