//! The value of a specialization constant, and its bits in that constant's type.

use std::fmt;
use std::str::FromStr;

use spirv_nest::{Scalar, Type};

/// What a specialization constant is set to. It is parsed from `true`, `-3`, `0x10` or `1.5`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Setting {
    /// For a bool.
    Bool(bool),
    /// For an integer that can hold it, or a float. 0 and 1 also serve for a bool.
    Int(i128),
    /// For a float, to which it is rounded.
    Float(f64),
    /// For any type, as Vulkan takes it. Bits beyond the type's width are ignored.
    Bits(u64),
}

impl Setting {
    /// Fails with what the type wants.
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
                match self {
                    Self::Int(number) if range.contains(&number) => Ok(number as u64),
                    _ => Err(format!("it is an integer from {least} to {}", range.end())),
                }
            }
            (Self::Int(number), Type::Float { .. }) => Self::Float(number as f64).bits(ty),
            (
                Self::Float(number),
                Type::Float {
                    width,
                    encoding: None,
                },
            ) => Ok(match width {
                64 => number.to_bits(),
                32 => (number as f32).to_bits().into(),
                _ => nearest_half(ty, number),
            }),
            _ => Err("it is a float".into()),
        }
    }
}

/// There are few enough to try them all.
fn nearest_half(ty: Type<'_>, number: f64) -> u64 {
    let distance = |&bits: &u64| {
        Scalar::new(ty, bits)
            .and_then(Scalar::float)
            .map_or(f64::NAN, |it| (it - number).abs())
    };
    (0..=u16::MAX.into())
        .min_by(|one, other| distance(one).total_cmp(&distance(other)))
        .unwrap_or(0)
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let integer = text
            .strip_prefix("0x")
            .map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16));
        (text.parse().map(Self::Bool).ok())
            .or(integer.map(Self::Int).ok())
            .or(text.parse().map(Self::Float).ok())
            .ok_or_else(|| format!("`{}` is not true, false or a number", text.escape_debug()))
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(truth) => truth.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Bits(bits) => write!(f, "{bits:#x}"),
        }
    }
}
