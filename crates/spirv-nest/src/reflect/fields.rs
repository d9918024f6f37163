//! Tells apart the resources that one struct holds, as HLSL's `struct { Texture2D t; SamplerState s; }` does.
//!
//! A resource is identified by its position in the struct directly around it, and by its kind. Copying,
//! nesting or passing that struct changes neither, so a walk only has to remember one [`Field`].

use super::origins::{Carrier, Carriers};
use crate::binary::{Id, StorageClass};
use crate::collections::Map;
use crate::module::{Module, Type};

/// A member of a struct that is a resource, or an array of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Field {
    index: u32,
    carrier: Carrier,
}

/// What a type holds, through arrays and through pointers to Function or Private memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// A struct with resources in it.
    Bundle,
    Resource(Carrier),
}

pub(super) struct Fields<'a> {
    module: &'a Module<'a>,
    /// Empty if no struct holds a resource, as in most modules.
    shapes: Map<Id, Shape>,
}

impl<'a> Fields<'a> {
    pub(super) fn new(module: &'a Module<'a>, carriers: &Carriers) -> Self {
        let mut shapes = Map::default();
        if carriers.has_bundles {
            for (id, ty) in module.types() {
                let shape = match ty {
                    Type::Struct { .. } => carriers.get(id).map(|_| Shape::Bundle),
                    Type::Array { element: part, .. }
                    | Type::RuntimeArray { element: part }
                    | Type::Pointer {
                        class: StorageClass::Function | StorageClass::Private,
                        pointee: Some(part),
                    } => shapes.get(&part).copied(),
                    _ => carriers.get(id).map(Shape::Resource),
                };
                shapes.extend(shape.map(|it| (id, it)));
            }
        }
        Self { module, shapes }
    }

    /// Whether any struct holds a resource.
    pub(super) fn has_bundles(&self) -> bool {
        !self.shapes.is_empty()
    }

    /// Whether `value` is a struct with resources in it, an array of those, or a pointer to either.
    pub(super) fn is_bundle(&self, value: Id) -> bool {
        let shape = || self.shapes.get(&self.module.type_of(value)?);
        self.has_bundles() && shape() == Some(&Shape::Bundle)
    }

    /// The field that `path` selects in `whole`, or in its pointee. An index is `None` if it is not
    /// constant. The result is `None` unless the path goes through a struct and ends at a resource.
    pub(super) fn select(
        &self,
        whole: Id,
        path: impl IntoIterator<Item = Option<u32>>,
    ) -> Option<Field> {
        let (mut ty, mut last) = (self.module.type_of(whole)?, None);
        if let Type::Pointer { pointee, .. } = self.module.ty(ty)? {
            ty = pointee?;
        }
        for index in path {
            ty = match self.module.ty(ty)? {
                Type::Struct { members } => {
                    last = index;
                    members.get(index? as usize)?
                }
                Type::Array { element, .. } | Type::RuntimeArray { element } => element,
                _ => return None,
            };
        }
        match *self.shapes.get(&ty)? {
            Shape::Resource(carrier) => last.map(|index| Field { index, carrier }),
            Shape::Bundle => None,
        }
    }
}

/// Whether a value that is put into the field `filled` can be read from `wanted`. `None` stands for any field.
pub(super) fn overlap(filled: Option<Field>, wanted: Option<Field>) -> bool {
    filled.zip(wanted).is_none_or(|(one, other)| one == other)
}
