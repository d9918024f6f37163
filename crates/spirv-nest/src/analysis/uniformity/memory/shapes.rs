//! Splits a value into parts, each of which has its own uniformity.
//!
//! The parts are the components of vectors, and those of the members of small structs and arrays.
//! A pointer into a buffer has two: its address, and which descriptor it goes through.

use std::ops::Range;

use smallvec::SmallVec;

use super::super::graph::Node;
use crate::binary::{Id, StorageClass};
use crate::collections::Map;
use crate::module::{Module, Type};

/// A struct with more parts is tracked as a single part.
const MAX_STRUCT_PARTS: u64 = 64;
/// An array or a vector with more parts is tracked as a single part.
const MAX_ARRAY_PARTS: u64 = 16;

/// The part of a buffer's pointer that says which descriptor it goes through.
pub(crate) const DESCRIPTOR: usize = 1;

/// A node for each part of a value, or a single node that stands for all parts.
pub(crate) type Parts = SmallVec<[Node; 4]>;

/// The node of the part at `index`, or the single node that stands for all parts.
pub(crate) fn part(parts: &[Node], index: usize) -> Node {
    *parts.get(index).unwrap_or(&parts[0])
}

pub(crate) struct Shapes<'m> {
    module: &'m Module<'m>,
    /// The number of parts of each type that is split.
    widths: Map<Id, u32>,
}

/// Some parts of a value.
#[derive(Clone, Debug)]
pub(crate) struct Selection {
    pub(crate) parts: Range<u32>,
    /// The type of all those parts together.
    ty: Id,
    /// Whether exactly these parts are meant. Otherwise it is something unknown inside them.
    pub(crate) is_exact: bool,
}

impl Selection {
    /// An inexact copy of this selection: it means some of the same parts, but which is unknown.
    pub(crate) fn somewhere_in(&self) -> Self {
        Self {
            is_exact: false,
            ..self.clone()
        }
    }

    /// The part at `index` of this selection. If the selection is inexact, so is the result.
    pub(crate) fn narrow(&self, index: u32) -> Self {
        let part = self.parts.start + index;
        if self.is_exact && part < self.parts.end {
            Self {
                parts: part..part + 1,
                ..self.clone()
            }
        } else {
            self.somewhere_in()
        }
    }
}

impl<'m> Shapes<'m> {
    /// Shapes in which every value is one part.
    pub(crate) fn whole(module: &'m Module<'m>) -> Self {
        Self {
            module,
            widths: Map::default(),
        }
    }

    pub(crate) fn split(module: &'m Module<'m>) -> Self {
        let mut shapes = Self::whole(module);
        for (id, ty) in module.types() {
            let width = |part: Id| u64::from(shapes.width(part));
            let (parts, limit) = match ty {
                Type::Vector { count, .. } => (count.into(), MAX_ARRAY_PARTS),
                Type::Array { element, length } => {
                    let length = module.integer(length).unwrap_or(0);
                    (length.saturating_mul(width(element)), MAX_ARRAY_PARTS)
                }
                Type::Struct { .. } => (ty.parts().map(width).sum(), MAX_STRUCT_PARTS),
                Type::Pointer { class, .. } if is_buffer(class) => (2, MAX_ARRAY_PARTS),
                _ => continue,
            };
            if (1..=limit).contains(&parts) {
                shapes.widths.insert(id, parts as u32);
            }
        }
        shapes
    }

    /// The number of parts in a value of the type `ty`.
    #[inline]
    pub(crate) fn width(&self, ty: Id) -> u32 {
        self.widths.get(&ty).copied().unwrap_or(1)
    }

    /// All parts of a value, numbered from `first`.
    pub(crate) fn all(&self, ty: Id, first: u32) -> Selection {
        Selection {
            parts: first..first + self.width(ty),
            ty,
            is_exact: true,
        }
    }

    /// Follows the indexes of an access chain. From the first that is not a constant on, the selection
    /// is inexact.
    pub(crate) fn select(
        &self,
        mut selection: Selection,
        indexes: impl Iterator<Item = Option<u64>>,
    ) -> Selection {
        for index in indexes {
            match index.and_then(|index| self.part(&selection, index)) {
                Some(part) => selection = part,
                None => selection.is_exact = false,
            }
        }
        selection
    }

    fn part(&self, whole: &Selection, index: u64) -> Option<Selection> {
        let is_split = whole.is_exact && self.widths.contains_key(&whole.ty);
        if !is_split || index >= MAX_STRUCT_PARTS {
            return None;
        }
        let ty = self.module.ty(whole.ty)?;
        let part = ty.part(index as usize)?;
        let before: u32 = match ty {
            Type::Struct { .. } => (ty.parts().take(index as usize).map(|it| self.width(it))).sum(),
            _ => index as u32 * self.width(part),
        };
        Some(self.all(part, whole.parts.start + before))
            .filter(|it| it.parts.end <= whole.parts.end)
    }
}

pub(crate) fn is_buffer(class: StorageClass) -> bool {
    matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer)
}
