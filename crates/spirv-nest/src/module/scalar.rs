use std::fmt;

use super::Type;

/// The value of a bool, or of an integer or a float of at most 64 bits.
///
/// `Display` prints the value according to its type: `true`, `-1` or `0.5`. A float in an encoding
/// other than IEEE 754's shows its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scalar {
    /// The value's bits. Those above its width are zero.
    bits: u64,
    width: u8,
    class: Class,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Class {
    Bool,
    Unsigned,
    Signed,
    Float,
    /// A float that is not IEEE 754, with its `FPEncoding`: equal bits mean different values in
    /// different encodings.
    OtherFloat(Option<u16>),
}

impl Scalar {
    /// The value of the type `ty` that has the low bits of `bits`. For a bool, anything but zero is
    /// true. `None` unless `ty` is a scalar type of at most 64 bits.
    pub fn new(ty: Type<'_>, bits: u64) -> Option<Self> {
        let (class, width, bits) = match ty {
            Type::Bool => (Class::Bool, 1, u64::from(bits != 0)),
            Type::Int { width, is_signed } if is_signed => (Class::Signed, width, bits),
            Type::Int { width, .. } => (Class::Unsigned, width, bits),
            Type::Float {
                width: width @ (16 | 32 | 64),
                encoding: None,
            } => (Class::Float, width, bits),
            Type::Float { width, encoding } => {
                let encoding = encoding.map(u16::try_from).transpose().ok()?;
                (Class::OtherFloat(encoding), width, bits)
            }
            _ => return None,
        };
        (1..=64).contains(&width).then(|| Self {
            bits: bits & u64::MAX >> (64 - width),
            width: width as u8,
            class,
        })
    }

    /// The scalar's bits, with zeroes above its width. That is the value of an unsigned integer.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The scalar's bits, sign-extended to 64. That is the value of a signed integer.
    pub fn signed(self) -> i64 {
        let unused = 64 - self.width;
        (self.bits << unused).cast_signed() >> unused
    }

    /// How many bits the scalar has. A bool has one.
    pub fn width(self) -> u32 {
        self.width.into()
    }

    /// The scalar's value, if it is a bool.
    pub fn truth(self) -> Option<bool> {
        (self.class == Class::Bool).then_some(self.bits != 0)
    }

    /// The scalar's value, if it is one of IEEE 754's floats.
    pub fn float(self) -> Option<f64> {
        (self.class == Class::Float).then(|| match self.width {
            16 => widen_half(self.bits as u16).into(),
            32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        })
    }

    /// Whether the scalar is an unsigned integer.
    pub(crate) fn is_unsigned(self) -> bool {
        self.class == Class::Unsigned
    }

    /// The scalar's words as a literal. A narrow number is sign-extended or zero-extended to fill
    /// its word.
    pub fn literal(self) -> Vec<u32> {
        let bits = match self.class {
            Class::Signed => self.signed().cast_unsigned(),
            _ => self.bits,
        };
        [bits as u32, (bits >> 32) as u32][..self.width.div_ceil(32).into()].to_vec()
    }
}

fn widen_half(bits: u16) -> f32 {
    let (sign, rest) = (u32::from(bits >> 15) << 31, u32::from(bits & 0x7FFF) << 13);
    if bits & 0x7C00 == 0x7C00 {
        return f32::from_bits(sign | 0xFF << 23 | rest);
    }
    // The exponents' biases differ by 112. Rescaling by a multiplication also gets subnormals
    // right.
    f32::from_bits(sign | rest) * f32::from_bits((127 + 112) << 23)
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.class, self.float()) {
            (Class::Bool, _) => (self.bits != 0).fmt(f),
            (Class::Unsigned, _) => self.bits.fmt(f),
            (Class::Signed, _) => self.signed().fmt(f),
            (_, Some(value)) if self.width < 64 => write!(f, "{:?}", value as f32),
            (_, Some(value)) => write!(f, "{value:?}"),
            (_, None) => write!(f, "{:#x}", self.bits),
        }
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
