//! What is known about a value, as a flat list of its scalars, and how types map onto such lists.

use std::ops::Range;

use smallvec::SmallVec;

use crate::analysis::eval::{Evaluated, NoValue, eval};
use crate::binary::{Decoration, Id, Instruction, Opcode};
use crate::collections::Map;
use crate::module::{Module, Scalar, Type};

/// The most scalars that a tracked type has. It bounds the size of a [`Value`], and how often one changes.
const MAX_SCALARS: usize = 64;

/// The scalars of a value in the order of their indexes. Unknown scalars at the end are left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Value(SmallVec<[Evaluated; 1]>);

impl Value {
    /// A value of any type about which nothing is known.
    pub(super) fn unknown() -> Self {
        Self::default()
    }

    pub(super) fn new(scalars: impl IntoIterator<Item = Evaluated>) -> Self {
        let mut list = SmallVec::new();
        for (index, scalar) in scalars.into_iter().enumerate() {
            if let Ok(_) | Err(NoValue::Undefined) = scalar {
                list.resize(index, Err(NoValue::Unknown));
                list.push(scalar);
            }
        }
        Self(list)
    }

    pub(super) fn is_unknown(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn scalar(&self, index: usize) -> Evaluated {
        *self.0.get(index).unwrap_or(&Err(NoValue::Unknown))
    }

    pub(super) fn slice(&self, range: Range<usize>) -> Self {
        Self::new(range.map(|index| self.scalar(index)))
    }

    /// A copy of this value, which has `count` scalars, with `part` in place of those in `range`.
    pub(super) fn with(&self, count: usize, range: Range<usize>, part: &Self) -> Self {
        Self::new((0..count).map(|index| match range.contains(&index) {
            true => part.scalar(index - range.start),
            false => self.scalar(index),
        }))
    }

    /// Only the scalars that stay the same if a device computes with 16 bits in place of 32, as
    /// `RelaxedPrecision` allows.
    pub(super) fn at_any_precision(&self) -> Self {
        const FLOAT: Type<'_> = Type::Float {
            width: 32,
            encoding: None,
        };
        let is_exact = |it: Scalar| match it.float() {
            _ if it.width() != 32 => true,
            Some(_) => eval(Opcode::QuantizeToF16, FLOAT, &[Ok(it)]) == Ok(it),
            None => it.bits() <= i16::MAX as u64,
        };
        let keep = |scalar: &Evaluated| {
            scalar.and_then(|it| is_exact(it).then_some(it).ok_or(NoValue::Unknown))
        };
        Self::new(self.0.iter().map(keep))
    }

    /// The scalars on which both values agree. This is the meet of the lattice.
    pub(super) fn common(&self, other: &Self) -> Self {
        let pairs = self.0.iter().zip(&other.0);
        Self::new(pairs.map(|(x, y)| if x == y { *x } else { Err(NoValue::Unknown) }))
    }
}

/// The tracked types: those that hold only bools and numbers, at most [`MAX_SCALARS`] and none volatile.
#[derive(Clone, Debug, Default)]
pub(super) struct Shapes {
    /// The null value of each tracked type. All its scalars are known, so it also gives their
    /// number.
    zeros: Map<Id, Value>,
}

impl Shapes {
    /// Adds the type that `global` declares, if any. `constants` must hold the length of an array.
    pub(super) fn declare(
        &mut self,
        module: &Module<'_>,
        global: Instruction<'_>,
        constants: &Map<Id, Value>,
    ) -> Option<()> {
        let (ty, id) = (Type::declared_by(global)?, global.result_id()?);
        let parts = match ty {
            Type::Vector { count, .. } | Type::Matrix { count, .. } => count.into(),
            Type::Array { length, .. } => constants.get(&length)?.scalar(0).ok()?.bits(),
            Type::Struct { members } => members.len() as u64,
            _ => {
                self.zeros.insert(id, Value::new([Ok(Scalar::new(ty, 0)?)]));
                return Some(());
            }
        };
        let mut zero = Value::unknown();
        for index in 0..parts {
            zero.0
                .extend_from_slice(&self.zeros.get(&ty.part(index as usize)?)?.0);
            let is_volatile = matches!(ty, Type::Struct { .. })
                && (module.member_decoration(id, index as u32, Decoration::Volatile)).is_some();
            if zero.0.len() > MAX_SCALARS || is_volatile {
                return None;
            }
        }
        if parts > 0 {
            self.zeros.insert(id, zero);
        }
        Some(())
    }

    /// How many scalars a value of the type `ty` has. `None` if the type is not tracked.
    pub(super) fn count(&self, ty: Id) -> Option<usize> {
        Some(self.zeros.get(&ty)?.0.len())
    }

    pub(super) fn zero(&self, ty: Id) -> Value {
        self.zeros.get(&ty).cloned().unwrap_or_default()
    }

    /// Which scalars of a value of the type `ty` the `indexes` choose. `None` if one is out of bounds.
    pub(super) fn locate(
        &self,
        module: &Module<'_>,
        mut ty: Id,
        indexes: &[u32],
    ) -> Option<Range<usize>> {
        let mut range = 0..self.count(ty)?;
        for &index in indexes {
            let whole = module.ty(ty).filter(|_| (index as usize) < range.len())?;
            let earlier = (0..index as usize).map(|it| self.count(whole.part(it)?));
            let start = range.start + earlier.sum::<Option<usize>>()?;
            ty = whole.part(index as usize)?;
            range = Some(start..start + self.count(ty)?).filter(|it| it.end <= range.end)?;
        }
        Some(range)
    }
}
