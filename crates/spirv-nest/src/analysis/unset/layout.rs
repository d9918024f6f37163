//! How many cells a type has, and which of them an index selects.
//!
//! Each scalar has its own cell, except in large types. All elements of a long array share the cells of one,
//! and all of a huge struct shares one cell.

use smallvec::{SmallVec, smallvec};

use crate::binary::Id;
use crate::limits::MAX_QUOTED_NAME;
use crate::module::{IdMap, Module, Type};

const MAX_ARRAY_CELLS: u64 = 64;
const MAX_STRUCT_CELLS: u32 = 256;

#[derive(Clone, Copy, Default)]
struct Shape {
    cells: u32,
    /// How many parts have cells of their own. Zero for a scalar, and if the parts share their cells.
    parts: u32,
}

pub(super) struct Layout<'m> {
    module: &'m Module<'m>,
    shapes: IdMap<Shape>,
}

/// The cells that some indexes select within a variable or a value.
#[derive(Clone)]
pub(super) struct Selection {
    ty: Option<Id>,
    /// The first cell of each part that may be meant.
    pub(super) starts: SmallVec<[u32; 2]>,
    /// How many cells each of those parts has.
    pub(super) width: u32,
    /// Whether an index is computed, or other parts share these cells.
    pub(super) is_vague: bool,
}

impl<'m> Layout<'m> {
    pub(super) fn new(module: &'m Module<'m>) -> Self {
        let mut layout = Self {
            module,
            shapes: IdMap::for_module(module),
        };
        for (id, ty) in module.types() {
            let shape = layout.shape(ty);
            layout.shapes.set(id, shape);
        }
        layout
    }

    fn shape(&self, ty: Type<'_>) -> Shape {
        let (element, count) = match ty {
            Type::Vector { element, count }
            | Type::Matrix {
                column: element,
                count,
            } => (element, Some(count.into())),
            Type::Array { element, length } => (element, self.module.integer(length)),
            Type::Struct { members } => {
                let cells = members.iter().map(|it| self.width(Some(it))).sum();
                let parts = members.len() as u32;
                return match cells {
                    1..=MAX_STRUCT_CELLS => Shape { cells, parts },
                    _ => Shape::default(),
                };
            }
            _ => return Shape::default(),
        };
        let width = self.width(Some(element));
        let parts = count.filter(|&it| it <= MAX_ARRAY_CELLS / u64::from(width));
        let parts = parts.unwrap_or(0) as u32;
        Shape {
            cells: width * parts.max(1),
            parts,
        }
    }

    /// How many cells a type has. It is at least one.
    #[inline]
    pub(super) fn width(&self, ty: Option<Id>) -> u32 {
        ty.map_or(1, |ty| self.shapes.get(ty).cells.max(1))
    }

    pub(super) fn whole(&self, ty: Option<Id>) -> Selection {
        Selection {
            ty,
            starts: smallvec![0],
            width: self.width(ty),
            is_vague: false,
        }
    }

    /// Narrows a selection by one index, which is `None` if it is computed.
    pub(super) fn select(&self, selection: &mut Selection, index: Option<u64>) {
        let Some((id, ty)) = selection.ty.and_then(|id| Some((id, self.module.ty(id)?))) else {
            selection.is_vague = true;
            return;
        };
        let parts = self.shapes.get(id).parts;
        let index = index.filter(|&it| it < parts.into()).map(|it| it as u32);
        let before = match (ty, index) {
            (Type::Struct { .. }, None) => {
                (selection.ty, selection.is_vague) = (None, true);
                return;
            }
            (Type::Struct { .. }, Some(index)) => (ty.parts().take(index as usize))
                .map(|it| self.width(Some(it)))
                .sum(),
            _ => index.unwrap_or(0) * self.width(ty.part(0)),
        };
        selection.ty = ty.part(index.unwrap_or(0) as usize);
        selection.width = self.width(selection.ty).min(selection.width);
        selection.starts.iter_mut().for_each(|it| *it += before);
        if index.is_none() {
            let width = selection.width;
            let each = |&start: &u32| (0..parts.max(1)).map(move |it| start + it * width);
            selection.starts = selection.starts.iter().flat_map(each).collect();
            selection.is_vague = true;
        }
    }

    /// How a shader would select the cell `part` of a value of the type `ty`, as in `.lights[2].x`.
    pub(super) fn part_name(&self, mut ty: Id, mut part: u32) -> String {
        /// Types can nest without a limit, and names should not.
        const MAX_STEPS: usize = 8;

        let mut name = String::new();
        for _ in 0..MAX_STEPS {
            let (Some(kind), mut index) = (self.module.ty(ty), 0) else {
                break;
            };
            while let Some(width) = kind.part(index).map(|it| self.width(Some(it)))
                && part >= width
            {
                (index, part) = (index + 1, part - width);
            }
            let Some(inner) = kind.part(index) else { break };
            name += &match (kind, self.shapes.get(ty).parts) {
                (Type::Array { .. }, 0) => "[]".into(),
                (_, 0) => break,
                (Type::Vector { .. }, 1..=4) => format!(".{}", ["x", "y", "z", "w"][index % 4]),
                (Type::Struct { .. }, _) => match self.module.member_name(ty, index as u32) {
                    Some(member) if member.len() <= MAX_QUOTED_NAME => format!(".{member}"),
                    _ => format!(".{index}"),
                },
                _ => format!("[{index}]"),
            };
            ty = inner;
        }
        name
    }
}
