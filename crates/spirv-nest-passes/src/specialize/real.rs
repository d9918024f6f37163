//! Rounds a number to a float of any width, once.
//!
//! Rounding to `f64` and then to a narrower float is wrong if the first step lands on a tie of the
//! second. So each step but the last rounds to odd: an inexact result gets an odd last bit, which no tie
//! of a narrower format has.

use std::cmp::Ordering;
use std::fmt;

use half::{bf16, f16};

/// A number that is known well enough to be rounded correctly to any float of at most 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Real {
    nearest: f64,
    /// How the number's magnitude compares with the magnitude of `nearest`.
    excess: Ordering,
}

impl Real {
    pub(super) fn of_float(nearest: f64) -> Self {
        let excess = Ordering::Equal;
        Self { nearest, excess }
    }

    pub(super) fn of_integer(number: i128) -> Self {
        let nearest = number as f64;
        let excess = number.unsigned_abs().cmp(&(nearest.abs() as u128));
        Self { nearest, excess }
    }

    /// The number that `decimal` spells. `nearest` is the `f64` that `decimal` rounds to. `None` if
    /// that has overflowed or underflowed.
    pub(super) fn of_decimal(decimal: &Decimal, nearest: f64) -> Option<Self> {
        if nearest.is_infinite() || nearest == 0.0 {
            return decimal.digits.is_empty().then(|| Self::of_float(nearest));
        }
        // No `f64` has more significant digits than these, so the text is exact.
        let excess = decimal.cmp(&Decimal::new(&format!("{nearest:.767e}")));
        Some(Self { nearest, excess })
    }

    /// The bits of the nearest float. Fails if a finite number would become infinite, or a nonzero one zero.
    pub(super) fn round(self, format: Format) -> Result<u64, String> {
        let double = f64::from_bits(to_odd(self.nearest.to_bits(), self.excess));
        let single = double as f32;
        let excess = double.abs().partial_cmp(&single.abs().into());
        let odd = to_odd(single.to_bits().into(), excess.unwrap_or(Ordering::Equal));
        let odd = f32::from_bits(odd as u32);
        let (half, brain) = (f16::from_f32(odd), bf16::from_f32(odd));
        let (bits, value, name, largest) = match format {
            Format::Double => return Ok(self.nearest.to_bits()),
            Format::Single => (single.to_bits(), single, "32-bit float", f32::MAX),
            Format::Half => (
                half.to_bits().into(),
                half.into(),
                "16-bit float",
                f16::MAX.into(),
            ),
            Format::BFloat16 => (
                brain.to_bits().into(),
                brain.into(),
                "bfloat16",
                bf16::MAX.into(),
            ),
        };
        if value.is_infinite() && self.nearest.is_finite() {
            Err(format!(
                "it does not fit a {name}, whose largest value is {largest:?}"
            ))
        } else if value == 0.0 && self.nearest != 0.0 {
            Err(format!(
                "it does not fit a {name}, in which it would become 0"
            ))
        } else {
            Ok(bits.into())
        }
    }
}

/// Of the two floats around a number, the one whose last bit is set. `bits` are those of the nearest.
fn to_odd(bits: u64, excess: Ordering) -> u64 {
    match excess {
        Ordering::Less => (bits - 1) | 1,
        Ordering::Equal => bits,
        Ordering::Greater => bits | 1,
    }
}

impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.nearest)
    }
}

/// The floats that a number can be rounded to.
#[derive(Clone, Copy)]
pub(super) enum Format {
    Half,
    BFloat16,
    Single,
    Double,
}

impl Format {
    /// The format of an `OpTypeFloat` with this width and `FPEncoding`.
    pub(super) fn new(width: u32, encoding: Option<u32>) -> Result<Self, String> {
        const BFLOAT16: u32 = 0;
        const FLOAT8_E4M3: u32 = 4214;
        const FLOAT8_E5M2: u32 = 4215;

        let name = match (width, encoding) {
            (16, None) => return Ok(Self::Half),
            (16, Some(BFLOAT16)) => return Ok(Self::BFloat16),
            (32, None) => return Ok(Self::Single),
            (64, None) => return Ok(Self::Double),
            (_, Some(FLOAT8_E4M3)) => "Float8E4M3EXT".into(),
            (_, Some(FLOAT8_E5M2)) => "Float8E5M2EXT".into(),
            (_, Some(other)) => format!("float of encoding {other}"),
            (_, None) => format!("{width}-bit float"),
        };
        Err(format!(
            "it is a {name}, and rounding to that is not supported"
        ))
    }
}

/// The exact magnitude of decimal text: 0.`digits` × 10^`exponent`. Nonzero ones are ordered by value.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Decimal {
    exponent: i64,
    /// The significant digits, without leading or trailing zeros.
    digits: String,
}

impl Decimal {
    /// `text` is in lower case, and parses as a finite or overflowing `f64`.
    pub(super) fn new(text: &str) -> Self {
        let text = text.trim_start_matches(['+', '-']);
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        let digits = all.trim_start_matches('0');
        let point = digits.len() as i64 - fraction.len() as i64;
        Self {
            // An exponent that is too long to parse makes the number zero or out of range, so the
            // value used here does not matter.
            exponent: point.saturating_add(exponent.parse().unwrap_or(0)),
            digits: digits.trim_end_matches('0').into(),
        }
    }

    /// The magnitude, if it is a whole number of at most 64 bits.
    pub(super) fn magnitude(&self) -> Option<u64> {
        let zeros = u32::try_from(self.exponent.checked_sub(self.digits.len() as i64)?).ok()?;
        (self.digits.parse::<u64>().ok()?).checked_mul(10_u64.checked_pow(zeros)?)
    }
}
