//! Builds composites, and selects their parts.

use smallvec::{SmallVec, smallvec};
use spirv_nest::{Id, Instruction, Opcode, Type};

use super::text::{Expr, Kind, join};
use super::values::{Plan, Usage};
use super::{Printer, Result};
use crate::lower::ill_typed;

const COMPONENTS: &str = "xyzw";

/// One argument of a constructor: a value, or some components of a vector.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) source: Id,
    /// The letters of the components. There are none if the value is taken whole.
    letters: [u8; 4],
    count: u8,
}

pub(super) type Runs = SmallVec<[Run; 4]>;

impl Run {
    fn whole(source: Id) -> Self {
        Self {
            source,
            letters: [0; 4],
            count: 0,
        }
    }

    /// Adds a component, unless it belongs to another vector.
    fn extend(&mut self, source: Id, component: u32) -> Option<()> {
        let letter = self
            .letters
            .get_mut(usize::from(self.count))
            .filter(|_| source == self.source)?;
        *letter = *COMPONENTS.as_bytes().get(component as usize)?;
        self.count += 1;
        Some(())
    }
}

impl<'m> Printer<'m, '_> {
    #[inline]
    fn count_of(&self, vector: Id) -> Option<u32> {
        self.components_of(self.module.type_of(vector)?)
    }

    /// The number of components of a vector type. This is faster than decoding any type.
    #[inline]
    fn components_of(&self, ty: Id) -> Option<u32> {
        let definition = self.module.definition(ty)?;
        match *definition.words() {
            [_, _, _, count] if definition.opcode() == Opcode::TypeVector => Some(count),
            _ => None,
        }
    }

    /// The vector and the component that an unnamed value is extracted from.
    fn origin_of(&self, scalar: Id) -> Option<(Id, u32)> {
        let definition = self
            .module
            .definition(scalar)
            .filter(|it| it.opcode() == Opcode::CompositeExtract)?;
        match *definition.operand_words() {
            [vector, component] if self.values[scalar].name == 0 => {
                self.count_of(Id(vector)).map(|_| (Id(vector), component))
            }
            _ => None,
        }
    }

    /// The arguments of a construction or a shuffle. Neighbours that come from one vector are one swizzle.
    pub(super) fn runs_of(&self, instruction: Instruction<'m>) -> Runs {
        let (words, mut runs) = (instruction.operand_words(), Runs::new());
        let add = |runs: &mut Runs, source: Id, component: u32| {
            if runs
                .last_mut()
                .filter(|it| it.count > 0)
                .and_then(|it| it.extend(source, component))
                .is_none()
            {
                runs.push(Run::whole(source));
                runs.last_mut().and_then(|it| it.extend(source, component));
            }
        };
        if let (Opcode::VectorShuffle, &[first, second, ref components @ ..]) =
            (instruction.opcode(), words)
        {
            let count = self.count_of(Id(first)).unwrap_or(0);
            for &component in components {
                match component {
                    // An undefined component may be any.
                    u32::MAX => add(&mut runs, Id(first), 0),
                    _ if component < count => add(&mut runs, Id(first), component),
                    _ => add(&mut runs, Id(second), component - count),
                }
            }
            return runs;
        }
        let is_vector = instruction
            .result_type()
            .and_then(|it| self.components_of(it))
            .is_some();
        if is_vector
            && words.iter().all(|&it| it == words[0])
            && words
                .first()
                .is_some_and(|&it| self.count_of(Id(it)).is_none())
        {
            return smallvec![Run::whole(Id(words[0]))];
        }
        let origin = |index: usize| {
            words
                .get(index)
                .filter(|_| is_vector)
                .and_then(|&it| self.origin_of(Id(it)))
        };
        let (mut previous, mut current) = (None, origin(0));
        for (index, &word) in words.iter().enumerate() {
            let next = origin(index + 1);
            let has_neighbour = |vector: Id| {
                [previous, next]
                    .into_iter()
                    .flatten()
                    .any(|it: (Id, u32)| it.0 == vector)
            };
            match current.filter(|it| has_neighbour(it.0)) {
                Some((vector, component)) => add(&mut runs, vector, component),
                None => runs.push(Run::whole(Id(word))),
            }
            (previous, current) = (current, next);
        }
        runs
    }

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
            let (value, letters) = (self.value(run.source)?, &run.letters[..run.count.into()]);
            if letters.is_empty() {
                parts.push(value);
                continue;
            }
            let letters = std::str::from_utf8(letters).expect("the letters are ASCII");
            let is_whole = COMPONENTS.starts_with(letters)
                && self.count_of(run.source) == Some(run.count.into());
            parts.push(if is_whole {
                value
            } else {
                join!(self.text; value.base(), ".", letters)
            });
        }
        match (&runs[..], &parts[..]) {
            ([run], &[only]) if run.count > 0 => Ok(only),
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
