//! The value of a specialization constant, and its bits in that constant's type.

use std::fmt;
use std::str::FromStr;

use spirv_nest::Type;

use super::real::{Decimal, Format, Real};

/// What a specialization constant is set to.
///
/// It is parsed from what GLSL, HLSL or C would take: `true` or `TRUE`, `-3`, `4u`, `-0x10`, `1.5`,
/// `1.0f`, `1e3`, and also `inf` and `nan`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Setting {
    /// A value for a bool.
    Bool(bool),
    /// A value for an integer type that can hold it, or for a float. 0 and 1 also serve for a bool.
    Int(i128),
    /// A value for a float, rounded to its width. A whole number also serves for an integer.
    Float(f64),
    /// A value for a float, parsed from text that no `f64` equals, such as `0.1`. It is rounded
    /// only once.
    Real(Real),
    /// Raw bits for any type, as Vulkan takes them. Only as many low bits are read as the type has.
    Bits(u64),
}

impl Setting {
    /// The bits of the setting in the type `ty`, or why it does not fit.
    pub(super) fn bits(self, ty: Type<'_>) -> Result<u64, String> {
        match (self, ty) {
            (Self::Bits(bits), _) => Ok(bits),
            (Self::Bool(truth), Type::Bool) => Ok(truth.into()),
            (Self::Int(number @ 0..=1), Type::Bool) => Ok(number as u64),
            (_, Type::Bool) => Err("it is a bool".into()),
            (
                _,
                Type::Int {
                    width: width @ 1..=64,
                    is_signed,
                },
            ) => {
                let least = if is_signed {
                    -(1_i128 << (width - 1))
                } else {
                    0
                };
                let range = least..=least + (1 << width) - 1;
                match self.integer() {
                    Some(number) if range.contains(&number) => Ok(number as u64),
                    _ => Err(format!("it is an integer from {least} to {}", range.end())),
                }
            }
            (_, Type::Float { width, encoding }) => {
                let real = self.real().ok_or("it is a float")?;
                real.round(Format::new(width, encoding)?)
            }
            _ => Err("it is not a bool or a number of at most 64 bits".into()),
        }
    }

    fn integer(self) -> Option<i128> {
        match self {
            Self::Int(number) => Some(number),
            Self::Float(number) if number.fract() == 0.0 => Some(number as i128),
            _ => None,
        }
    }

    fn real(self) -> Option<Real> {
        match self {
            Self::Int(number) => Some(Real::of_integer(number)),
            Self::Float(number) => Some(Real::of_float(number)),
            Self::Real(real) => Some(real),
            Self::Bool(_) | Self::Bits(_) => None,
        }
    }
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let complaint = |what: &str| format!("`{}` is {what}", text.escape_debug());
        let lower = text.trim().to_ascii_lowercase();
        if let Ok(truth) = lower.parse() {
            return Ok(Self::Bool(truth));
        }
        if let Some(integer) = parse_integer(&lower) {
            // GLSL reads a leading zero as octal, and most other tools do not. Below 8 the two agree.
            let digits = lower.trim_start_matches(['+', '-']);
            if digits.starts_with('0') && !digits.starts_with("0x") && integer.abs() > 7 {
                return Err(complaint(
                    "ambiguous: it may be octal, so drop its leading zero",
                ));
            }
            return Ok(Self::Int(integer));
        }
        let (number, nearest) = ["", "f", "h", "hf", "lf"]
            .iter()
            .filter_map(|suffix| lower.strip_suffix(suffix))
            .find_map(|number| Some((number, number.parse::<f64>().ok()?)))
            .ok_or_else(|| complaint("not true, false or a number"))?;
        // Only the words for infinity and NaN have no digit.
        if !number.contains(|it: char| it.is_ascii_digit()) {
            return Ok(Self::Float(nearest));
        }
        let decimal = Decimal::new(number);
        let real = Real::of_decimal(&decimal, nearest)
            .ok_or_else(|| complaint("out of the range of a 64-bit float"))?;
        Ok(match decimal.magnitude() {
            _ if real == Real::of_float(nearest) => Self::Float(nearest),
            Some(whole) if nearest < 0.0 => Self::Int(-i128::from(whole)),
            Some(whole) => Self::Int(whole.into()),
            None => Self::Real(real),
        })
    }
}

/// A decimal or hexadecimal integer in lower case, with an optional sign and suffix. `-0` is left to be
/// parsed as a float, which keeps its sign.
fn parse_integer(text: &str) -> Option<i128> {
    let (sign, unsigned) = match text.strip_prefix('-') {
        Some("0") => return None,
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let (radix, body) = (unsigned.strip_prefix("0x")).map_or((10, unsigned), |it| (16, it));
    let end = body.find(|it: char| !it.is_digit(radix));
    let (digits, suffix) = body.split_at(end.unwrap_or(body.len()));
    let magnitude = i128::from_str_radix(digits, radix).ok()?;
    matches!(suffix, "" | "u" | "s" | "us" | "l" | "ul" | "ll" | "ull").then_some(sign * magnitude)
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(truth) => truth.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Real(real) => real.fmt(f),
            Self::Bits(bits) => write!(f, "{bits:#x}"),
        }
    }
}
