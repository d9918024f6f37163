//! Parts of a composite as a source language writes them, as in `%lights.items[%i].colour.x`.

use std::fmt;

use super::spelling::Word;
use super::{Printer, Style};
use crate::binary::Id;
use crate::module::Type;

const COMPONENTS: [char; 4] = ['x', 'y', 'z', 'w'];

/// One step into a composite.
#[derive(Clone, Copy)]
enum Index {
    Literal(u32),
    Value(Id),
}

impl Printer<'_> {
    pub(super) fn access_chain(&mut self, base: Id, indexes: &[u32]) -> fmt::Result {
        let pointee = match self.module.value_type(base) {
            Some(Type::Pointer { pointee, .. }) => pointee,
            _ => None,
        };
        self.path(
            base,
            pointee,
            indexes.iter().map(|&id| Index::Value(Id(id))),
        )
    }

    pub(super) fn composite_part(&mut self, composite: Id, indexes: &[u32]) -> fmt::Result {
        let ty = self.module.type_of(composite);
        self.path(composite, ty, indexes.iter().copied().map(Index::Literal))
    }

    /// The components of a shuffle as letters, if it picks them all from its first vector.
    pub(super) fn swizzle(&self, vector: Id, components: &[u32]) -> Option<String> {
        let Type::Vector { count, .. } = self.module.value_type(vector)? else {
            return None;
        };
        components
            .iter()
            .map(|&index| component(index.into(), count))
            .collect()
    }

    fn path(
        &mut self,
        base: Id,
        mut ty: Option<Id>,
        indexes: impl Iterator<Item = Index>,
    ) -> fmt::Result {
        self.operand(base)?;
        for index in indexes {
            ty = self.step(ty, index)?;
        }
        Ok(())
    }

    /// Prints one step into a value of type `ty`, and returns the type that it leads to.
    fn step(&mut self, ty: Option<Id>, index: Index) -> Result<Option<Id>, fmt::Error> {
        let module = self.module;
        let fixed = match index {
            Index::Literal(number) => Some(number.into()),
            Index::Value(id) => module.integer(id),
        };
        let shape = ty.and_then(|ty| module.ty(ty));
        match (ty, shape, fixed) {
            (Some(ty), Some(Type::Struct { members }), Some(member))
                if member < members.len() as u64 =>
            {
                match module.member_name(ty, member as u32) {
                    Some(name) => self.format(Style::Plain, format_args!(".{}", Word(name))),
                    None => self.format(Style::Plain, format_args!(".{member}")),
                }?;
                return Ok(members.get(member as usize));
            }
            (_, Some(Type::Vector { element, count }), Some(index)) => {
                if let Some(letter) = component(index, count) {
                    self.format(Style::Plain, format_args!(".{letter}"))?;
                    return Ok(Some(element));
                }
            }
            _ => {}
        }
        self.plain("[")?;
        match index {
            Index::Literal(number) => self.format(Style::Constant, number),
            Index::Value(id) => self.operand(id),
        }?;
        self.plain("]")?;
        let uniform = shape.filter(|shape| !matches!(shape, Type::Struct { .. }));
        Ok(uniform.and_then(|shape| shape.part(0)))
    }
}

/// The letter of a component of a vector that has `count` of them.
fn component(index: u64, count: u32) -> Option<char> {
    COMPONENTS
        .get(..count as usize)?
        .get(usize::try_from(index).ok()?)
        .copied()
}
