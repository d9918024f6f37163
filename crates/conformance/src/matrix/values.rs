//! The types of the matrix, and the edge values of each.

use std::fmt;

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

/// A scalar, a vector or a matrix. A bool has the width of the word that carries it in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ty {
    pub(super) columns: u32,
    pub(super) rows: u32,
    pub(super) kind: Kind,
    pub(super) width: u32,
}

pub(super) const BOOL: Ty = Ty::scalar(Kind::Bool, 32);
pub(super) const UINT: Ty = Ty::scalar(Kind::Unsigned, 32);
pub(super) const FLOAT: Ty = Ty::scalar(Kind::Float, 32);

impl Ty {
    pub(super) const fn scalar(kind: Kind, width: u32) -> Self {
        Self {
            columns: 1,
            rows: 1,
            kind,
            width,
        }
    }

    /// The vector of `rows` such components, or the scalar.
    pub(super) fn times(self, rows: u32) -> Self {
        self.matrix(1, rows)
    }

    pub(super) fn matrix(self, columns: u32, rows: u32) -> Self {
        Self {
            columns,
            rows,
            ..self
        }
    }

    pub(super) fn element(self) -> Self {
        self.times(1)
    }

    pub(super) fn column(self) -> Self {
        self.times(self.rows)
    }

    pub(super) fn count(self) -> u32 {
        self.columns * self.rows
    }

    /// The type in which a value of this type is stored in a buffer.
    pub(super) fn stored(self) -> Self {
        match self.kind {
            Kind::Bool => UINT.times(self.rows),
            _ => self,
        }
    }

    /// For a float: the distance from 1 to the next value, the least normal value and the largest.
    pub(super) fn float_limits(self) -> [f64; 3] {
        match self.width {
            16 => [f16::EPSILON, f16::MIN_POSITIVE, f16::MAX].map(f64::from),
            32 => [f32::EPSILON, f32::MIN_POSITIVE, f32::MAX].map(f64::from),
            _ => [f64::EPSILON, f64::MIN_POSITIVE, f64::MAX],
        }
    }
}

/// A name such as `i32x3`, which also serves as an id.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Bool => f.write_str("bool")?,
            kind => write!(f, "{}{}", ["", "i", "u", "f"][kind as usize], self.width)?,
        }
        let sizes = [self.columns, self.rows].into_iter().filter(|&it| it > 1);
        sizes.into_iter().try_for_each(|size| write!(f, "x{size}"))
    }
}

/// One component.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Value {
    pub(super) ty: Ty,
    pub(super) bits: u64,
}

impl Value {
    fn of_integer(ty: Ty, value: i64) -> Self {
        let bits = value.cast_unsigned() & (u64::MAX >> (64 - ty.width));
        Self { ty, bits }
    }

    pub(super) fn of_float(ty: Ty, value: f64) -> Self {
        let bits = match ty.width {
            16 => f16::from_f64(value).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        Self { ty, bits }
    }

    /// The bits as a signed integer, whatever the type.
    pub(super) fn signed(self) -> i64 {
        let unused = 64 - self.ty.width;
        (self.bits << unused).cast_signed() >> unused
    }

    pub(super) fn float(self) -> f64 {
        match self.ty.width {
            16 => f16::from_bits(self.bits as u16).into(),
            32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    pub(super) fn is_float(self) -> bool {
        self.ty.kind == Kind::Float
    }

    pub(super) fn is_subnormal(self) -> bool {
        self.is_float() && self.float() != 0.0 && self.float().abs() < self.ty.float_limits()[1]
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty.kind {
            Kind::Float => write!(f, "{:?}", self.float()),
            _ => write!(f, "{:#x}", self.bits),
        }
    }
}

/// The values that an operand takes. There are at most [`Pool::MAX`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pool {
    /// The edge values of its type.
    Edges,
    /// Edge values in every fourth case. The other cases have floats of moderate size, since a single
    /// infinity among many components would leave nearly every result undefined.
    Mixed,
    /// Bit counts, as for a shift.
    Counts,
    /// Exponents.
    Exponents,
    /// The integers below this one.
    Below(u32),
}

impl Pool {
    pub(super) const MAX: usize = 24;

    /// The pool's values for the scalar type `ty`. Floats of moderate size come first.
    pub(super) fn values(self, ty: Ty) -> Vec<Value> {
        let integers = |all: &[i64]| all.iter().map(|&it| Value::of_integer(ty, it)).collect();
        let least = i64::MIN >> (64 - ty.width);
        match (self, ty.kind) {
            (_, Kind::Bool) => integers(&[0, 1]),
            (Self::Below(end), _) => integers(&Vec::from_iter(0..end.into())),
            (Self::Counts, _) => {
                integers(&[0, 1, 2, 4, 7, 8, 15, 16, 24, 30, 31, 32, 33, 63, 64, -1])
            }
            (Self::Exponents, _) => integers(&[
                0,
                1,
                -1,
                3,
                -5,
                15,
                16,
                -14,
                127,
                128,
                -126,
                -200,
                1024,
                1 << 20,
            ]),
            (_, Kind::Float) => {
                let [epsilon, normal, max] = ty.float_limits();
                let [large, larger] = match ty.width {
                    16 => [1000.5, 2048.0],
                    _ => [-2_147_483_648.0, 3e9],
                };
                let modest = [
                    0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 3.0, -7.25, 0.75,
                ];
                let extreme = [
                    -0.0,
                    1.0 - epsilon / 2.0,
                    100.0,
                    1e-3,
                    large,
                    larger,
                    max,
                    -max,
                ];
                let special = [normal, normal / 4.0, f64::INFINITY, f64::NAN];
                let all = [&modest[..], &extreme, &special].concat();
                all.iter().map(|&it| Value::of_float(ty, it)).collect()
            }
            _ => {
                let half = 1 << (ty.width / 2);
                let small = [
                    0,
                    1,
                    -1,
                    2,
                    -2,
                    3,
                    7,
                    -7,
                    31,
                    32,
                    255,
                    half - 1,
                    half,
                    -half,
                ];
                let pattern = 0x9e37_79b9_7f4a_7c15_u64.cast_signed() >> (64 - ty.width);
                let large = [
                    least,
                    least + 1,
                    !least,
                    !(least >> 1) + 1,
                    pattern,
                    !pattern,
                ];
                // Read as floats, these bits are 1.0, an infinity, and the 16-bit pair of -1.0 and 1.0.
                let floats = [0x3f80_0000, 0x7f80_0000, 0x3c00_bc00];
                integers(&[&small[..], &large, &floats].concat())
            }
        }
    }

    /// Chooses which of `length` values a component of the operand at `position` has in a case. Together, the
    /// cases cover every combination of the values of the first two operands.
    pub(super) fn index(
        self,
        length: usize,
        position: usize,
        component: usize,
        case: usize,
    ) -> usize {
        const MODEST: usize = 12;

        let seed = (position * 16 + component) * 4096 + case;
        let random = fastrand::Rng::with_seed(seed as u64).usize(..1 << 16);
        match (self, position) {
            (Self::Mixed, _) if case % 4 != 3 => random % MODEST.min(length),
            (Self::Mixed, _) | (_, 2..) => random % length,
            (_, 0) => (case % Self::MAX + 5 * component) % length,
            _ => (case / Self::MAX + 7 * component) % length,
        }
    }
}
