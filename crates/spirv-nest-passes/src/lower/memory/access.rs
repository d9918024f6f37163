//! Redirects the accesses of a variable to its [twin](super::shape).

use spirv_nest::op::{self, Mask};
use spirv_nest::{Cursor, Editor, Id, MemorySemantics, Opcode, Scope, StorageClass, Type};

use super::shape::{Form, Planner, Shape};
use super::{Outcome, TOO_LARGE, UNFOLLOWED, is_small};
use crate::lower::barriers::ATOMICS;
use crate::lower::code::{Formula, Numbers, Result, ill_typed, replace};
use crate::lower::pointers::Access;

/// A part of the old variable, and where it is in the new one.
#[derive(Clone)]
struct Place<'p> {
    planner: &'p Planner,
    variable: Id,
    indexes: Vec<Id>,
    /// The type that the part has in the old variable.
    ty: Id,
    shape: Shape,
    /// For a column of a row-major matrix, its index. `indexes` and `shape` are then those of all rows.
    column: Option<Id>,
}

pub(super) fn redirect(
    editor: &mut Editor<'_>,
    planner: &Planner,
    variable: Id,
    (ty, shape): (Id, Shape),
    access: &Access,
) -> Result<Outcome> {
    let (user, mut code) = (access.user, editor.before(access.user)?);
    let mut place = Place {
        planner,
        variable,
        indexes: Vec::with_capacity(access.indexes.len() + 1),
        ty,
        shape,
        column: None,
    };
    for &index in &access.indexes {
        place = place.enter(&mut code, index)?;
    }
    let opcode = code.opcode(user);
    let stored = code
        .decode::<op::Store>(user)
        .filter(|it| it.object != access.pointer);
    let is_plain = place.column.is_none() && place.shape.form == Form::Plain;
    if ATOMICS.contains(&opcode)
        || (is_plain && (stored.is_some() || any_of!(opcode, Opcode: Load ArrayLength)))
    {
        let pointer = code.pointer_to(variable, &place.indexes)?;
        code.replace_operand(user, access.pointer, pointer)?;
    } else if let (Some(length), Form::Struct(first)) =
        (code.decode::<op::ArrayLength>(user), place.shape.form)
    {
        let part = planner.parts.get(first + length.array_member as usize);
        let member = part.ok_or_else(|| ill_typed(access.pointer))?.index;
        let pointer = code.pointer_to(variable, &place.indexes)?;
        code.rewrite(user)?
            .array_length(length.ty, pointer, member)?;
    } else if opcode != Opcode::Load && stored.is_none() {
        return Ok(Err(UNFOLLOWED));
    } else if !is_small(&code, place.ty) {
        return Ok(Err(TOO_LARGE));
    } else if let Some(op::Store { object, .. }) = stored {
        place.store(&mut code, object)?;
        code.remove(user)?;
    } else {
        replace(editor, user, |code| place.load(code))?;
    }
    Ok(Ok(()))
}

/// The scope and the semantics of a relaxed atomic on `variable`.
pub(super) fn relaxed(code: &mut Cursor<'_>, variable: Id) -> Result<[Id; 2]> {
    let scope = match code.class_of(variable) {
        Some(StorageClass::Workgroup) => Scope::Workgroup,
        _ if code.has_capability(spirv_nest::Capability::VulkanMemoryModel) => Scope::QueueFamily,
        _ => Scope::Device,
    };
    Ok([code.uint(scope.0)?, code.uint(MemorySemantics::Relaxed.0)?])
}

impl Place<'_> {
    /// Steps inside the padding around an element.
    fn unwrap_padding(mut self, code: &mut Cursor<'_>) -> Result<Self> {
        if let Form::Padded(inner) = self.shape.form {
            self.indexes.push(code.uint(0)?);
            self.shape = self.planner.parts[inner].shape;
        }
        Ok(self)
    }

    /// The part that `index` selects.
    fn enter(mut self, code: &mut Cursor<'_>, index: Id) -> Result<Self> {
        let outer = code.ty(self.ty).ok_or_else(|| ill_typed(index))?;
        let number = match outer {
            Type::Struct { .. } => {
                code.scalar(index).ok_or_else(|| ill_typed(index))?.bits() as usize
            }
            _ => 0,
        };
        let ty = outer.part(number).ok_or_else(|| ill_typed(index))?;
        self = match (self.column.take(), self.shape.form) {
            (Some(column), _) => self.descend(code, index, 0)?.descend(code, column, 0)?,
            (None, Form::Transposed { rows, .. }) => Self {
                shape: self.planner.parts[rows].shape,
                column: Some(index),
                ..self
            },
            (None, _) => self.descend(code, index, number)?,
        };
        Ok(Self { ty, ..self })
    }

    /// Takes one step in the twin. `number` is the value of `index` if that selects a member.
    fn descend(mut self, code: &mut Cursor<'_>, mut index: Id, number: usize) -> Result<Self> {
        match self.shape.form {
            Form::Struct(first) => {
                let part = self.planner.parts[first + number];
                if part.index as usize != number {
                    index = code.uint(part.index)?;
                }
                self.shape = part.shape;
            }
            Form::Array(element) => self.shape = self.planner.parts[element].shape,
            _ => {}
        }
        self.indexes.push(index);
        self.unwrap_padding(code)
    }

    /// The place of each part, in order.
    fn parts(&self, code: &mut Cursor<'_>) -> Result<Vec<Self>> {
        let count = code
            .parts_of(self.ty)
            .ok_or_else(|| ill_typed(self.ty))?
            .len();
        let part = |number: u32| {
            let index = code.uint(number)?;
            self.clone().enter(code, index)
        };
        (0..count as u32).map(part).collect()
    }

    /// For a whole row-major matrix, the place of its transpose.
    fn transposed(&self) -> Option<Self> {
        match (self.shape.form, self.column) {
            (Form::Transposed { rows, transposed }, None) => Some(Self {
                ty: transposed,
                shape: self.planner.parts[rows].shape,
                ..self.clone()
            }),
            _ => None,
        }
    }

    fn is_leaf(&self) -> bool {
        self.column.is_none() && matches!(self.shape.form, Form::Plain | Form::Atomic)
    }

    fn load(&self, code: &mut Cursor<'_>) -> Result {
        if self.is_leaf() {
            let pointer = code.pointer_to(self.variable, &self.indexes)?;
            if self.shape.form == Form::Plain {
                return Ok(code.ins().load(self.ty, pointer, Mask::NONE)?);
            }
            let [scope, semantics] = relaxed(code, self.variable)?;
            return Ok(code.ins().atomic_load(self.ty, pointer, scope, semantics)?);
        }
        if let Some(rows) = self.transposed() {
            let rows = rows.load(code)?;
            return Ok(code.ins().transpose(self.ty, rows)?);
        }
        let values = self.parts(code)?.into_iter().map(|it| it.load(code));
        let values = values.collect::<Result<Vec<Id>>>()?;
        Ok(code.ins().composite_construct(self.ty, &values)?)
    }

    fn store(&self, code: &mut Cursor<'_>, value: Id) -> Result<()> {
        if self.is_leaf() {
            let pointer = code.pointer_to(self.variable, &self.indexes)?;
            if self.shape.form == Form::Plain {
                code.ins().store(pointer, value, Mask::NONE)?;
            } else {
                let [scope, semantics] = relaxed(code, self.variable)?;
                code.ins().atomic_store(pointer, scope, semantics, value)?;
            }
            return Ok(());
        }
        if let Some(rows) = self.transposed() {
            let value = code.ins().transpose(rows.ty, value)?;
            return rows.store(code, value);
        }
        for (place, index) in self.parts(code)?.into_iter().zip(0..) {
            let part = code.part(value, index)?;
            place.store(code, part)?;
        }
        Ok(())
    }
}
