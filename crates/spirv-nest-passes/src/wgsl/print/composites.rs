//! Builds composites, and selects their parts.

use smallvec::SmallVec;
use spirv_nest::{Id, Instruction, Opcode, Type};

use super::text::{Expr, Kind, join};
use super::values::{Plan, Usage};
use super::{Printer, Result};
use crate::lower::ill_typed;
use crate::print::swizzles::COMPONENTS;
pub(super) use crate::print::swizzles::Runs;

impl<'m> Printer<'m, '_> {
    pub(super) fn assemble(&mut self, instruction: Instruction<'m>, ty: Id) -> Result {
        let id = instruction.result_id().unwrap_or(Id(0));
        let planned = (self.values[id].entry as usize)
            .checked_sub(1)
            .and_then(|it| self.runs.get(it));
        let runs = planned
            .map(|it| Runs::from_slice(it))
            .ok_or_else(|| ill_typed(id))?;
        let mut parts = SmallVec::<[Expr; 4]>::new();
        for run in &runs {
            let value = self.value(run.source)?;
            parts.push(run.select(value, self.module, &mut self.text));
        }
        match (&runs[..], &parts[..]) {
            ([run], &[only]) if run.is_swizzle() => Ok(only),
            _ => self.construct(ty, &parts),
        }
    }

    /// `count` components of a vector that has `of`, from `first` on. A scalar is its own only component.
    pub(super) fn swizzle(&mut self, vector: Expr, of: u32, first: u32, count: u32) -> Result {
        match COMPONENTS
            .get(first as usize..(first + count) as usize)
            .filter(|_| first + count <= of)
        {
            Some(_) if count == of => Ok(vector),
            Some(letters) => Ok(join!(self.text; vector.base(), ".", letters)),
            None => Err(ill_typed(self.subject.unwrap_or(Id(0)))),
        }
    }

    /// The part of a value or of memory at a constant index, and its type.
    fn part(&mut self, whole: Expr, ty: Id, index: u32) -> Result<(Expr, Id)> {
        let definition = self.module.definition(ty).ok_or_else(|| ill_typed(ty))?;
        // Most parts are components, which need no decoding of the type.
        if let (Opcode::TypeVector, &[_, _, element, count]) =
            (definition.opcode(), definition.words())
        {
            return Ok((
                self.swizzle(whole, count, index.min(count), 1)?,
                Id(element),
            ));
        }
        let outer = self.module.ty(ty).ok_or_else(|| ill_typed(ty))?;
        let part = match outer {
            Type::Struct { .. } => {
                let member = self.member_name(ty, index)?;
                join!(self.text; whole.base(), ".", member)
            }

            _ => join!(self.text; whole.base(), "[", index, "]"),
        };
        Ok((
            part,
            outer.part(index as usize).ok_or_else(|| ill_typed(ty))?,
        ))
    }

    pub(super) fn part_at(&mut self, whole: Expr, ty: Id, indexes: &[u32]) -> Result {
        Ok(indexes
            .iter()
            .try_fold((whole, ty), |(whole, ty), &index| {
                self.part(whole, ty, index)
            })?
            .0)
    }

    /// The part that the value `index` selects, and its type.
    pub(super) fn element(&mut self, whole: Expr, ty: Id, index: Id) -> Result<(Expr, Id)> {
        if let Some(constant) = self.module.scalar(index) {
            return self.part(whole, ty, constant.bits() as u32);
        }
        let outer = self
            .module
            .ty(ty)
            .filter(|it| !matches!(it, Type::Struct { .. }));
        let (element, mut value) = (
            outer
                .and_then(|it| it.part(0))
                .ok_or_else(|| ill_typed(index))?,
            self.value(index)?,
        );
        if self.shape_of(index)?.size > 4 {
            value = self.text.call("u32", &[value]);
        }
        Ok((join!(self.text; whole.base(), "[", value, "]"), element))
    }

    pub(super) fn access_chain(&mut self, base: Id, mut indexes: &[u32]) -> Result {
        let Some(Type::Pointer {
            pointee: Some(mut ty),
            ..
        }) = self.module.value_type(base)
        else {
            return Err(ill_typed(base));
        };
        let mut place = match indexes
            .split_first()
            .filter(|_| self.values[base].usage.contains(Usage::SPLIT))
        {
            Some((&first, rest)) => {
                let member = self
                    .module
                    .scalar(Id(first))
                    .ok_or_else(|| ill_typed(Id(first)))?
                    .bits() as u32;
                (indexes, ty) = (
                    rest,
                    self.module
                        .ty(ty)
                        .and_then(|it| it.part(member as usize))
                        .ok_or_else(|| ill_typed(base))?,
                );
                *self
                    .built_in_members
                    .get(&(base, member))
                    .ok_or_else(|| ill_typed(base))?
            }
            None => self.value(base)?,
        };
        for &index in indexes {
            (place, ty) = self.element(place, ty, Id(index))?;
        }
        Ok(place)
    }

    /// WGSL changes a part only of a variable. A chain of insertions shares one.
    pub(super) fn insert(&mut self, whole: Id, indexes: &[u32], part: Id) -> Result {
        let (mut variable, part) = (self.value(whole)?, self.value(part)?);
        let is_own = self
            .module
            .definition(whole)
            .is_some_and(|it| it.opcode() == Opcode::CompositeInsert);
        if !is_own || variable.kind != Kind::Scratch || self.values[whole].plan != Plan::Fold {
            let name = self.local(None);
            self.lines.declare("var", name, None, Some(variable));
            variable = name.with_kind(Kind::Scratch);
        }
        let target = self.part_at(variable, self.type_of(whole)?, indexes)?;
        self.lines.assign(target, part, false);
        Ok(variable)
    }
}
