//! Row-major matrices, as HLSL compilers declare by default.
//!
//! naga transposes one only where a load points straight at it. It silently forgets to in a store, and
//! in a load of a struct or an array. So where a module has such an access, all its matrices are declared
//! column-major, and each access transposes. That keeps their types only if they are square.

mod survey;

use spirv_nest::{Decoration, EditError, Editor, Id, Module, Opcode, Place, Type, Variable};

use super::{LegalizeError, Outcome, Session};
use crate::cursor::{Cursor, edit_each, functions_with, instructions};
use crate::types::parts;
use survey::{Access, Survey, is_square};

pub(super) fn transpose(module: &Module<'_>, _: &mut Session<'_>) -> Outcome {
    let survey = Survey::new(module);
    let mut accesses = survey.accesses.values();
    if accesses.clone().all(|it| it.suits_naga) || !accesses.all(|it| survey.is_curable(it)) {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    let functions = functions_with(module, |it| survey.accesses.contains_key(&it.offset()));
    edit_each::<LegalizeError>(&mut editor, functions, |edit, tree| {
        for user in instructions(tree) {
            if let Some(access) = survey.accesses.get(&user.offset()) {
                survey.rewrite(&mut Cursor::new(edit, module, Place::Before(user)), access)?;
            }
        }
        Ok(())
    })?;
    let mut globals = editor.globals();
    for &(ty, member) in &survey.members {
        globals.undecorate_member(ty, member, Decoration::RowMajor);
        globals.decorate_member(ty, member, Decoration::ColMajor, &[])?;
    }
    Ok(Some(editor.finish()?))
}

/// The buffers with an access that naga refuses or gets wrong, once for each.
pub(super) fn mistaken(module: &Module<'_>) -> Vec<Id> {
    let accesses = Survey::new(module).accesses.into_values();
    accesses
        .filter(|it| !it.suits_naga)
        .map(|it| it.pointer.buffer.id)
        .collect()
}

impl Survey<'_> {
    fn rewrite(
        &self,
        cursor: &mut Cursor<'_, '_>,
        Access { user, pointer, .. }: &Access<'_>,
    ) -> Result<(), EditError> {
        let (user, ty, is_row_major) = (*user, pointer.pointee, pointer.member.is_some());
        let stored = user.id(2).filter(|_| user.opcode() == Opcode::Store);
        let (outer, inner) = pointer
            .indexes
            .split_at(pointer.indexes.len() - pointer.inside);
        let element = |cursor: &mut Cursor<'_, '_>, scalar: Id, row: Id| {
            let Variable { id, class, .. } = pointer.buffer;
            cursor.chain(class, scalar, id, &[outer, &[row, inner[0]]].concat())
        };
        let loaded = match (inner, self.module.ty(ty), stored) {
            (&[_, row], ..) => {
                let swapped = element(cursor, ty, row)?;
                return cursor.edit.set_operand(
                    user,
                    if stored.is_some() { 1 } else { 3 },
                    swapped.0,
                );
            }
            (
                [_],
                Some(Type::Vector {
                    element: scalar,
                    count,
                }),
                _,
            ) => {
                let mut components = Vec::new();
                for row in 0..count {
                    let index = cursor.uint(row)?;
                    let place = element(cursor, scalar, index)?;
                    match stored {
                        Some(column) => {
                            let component = cursor.extract(scalar, column, row)?;
                            cursor.store(place, component)?;
                        }
                        None => components.push(cursor.compute(Opcode::Load, scalar, &[place])?),
                    }
                }
                if stored.is_some() {
                    return cursor.edit.remove(user);
                }
                cursor.compute(Opcode::CompositeConstruct, ty, &components)?
            }
            (.., Some(value)) => {
                let value = self.transposed(cursor, (value, ty), is_row_major)?;
                return cursor.edit.set_operand(user, 2, value.0);
            }
            (.., None) => {
                let value =
                    cursor
                        .edit
                        .compute(cursor.place, Opcode::Load, ty, user.words_from(3))?;
                self.transposed(cursor, (value, ty), is_row_major)?
            }
        };
        cursor.edit.replace(user, Opcode::CopyObject, &[loaded.0])
    }

    /// `value`, with each of its row-major matrices transposed.
    fn transposed(
        &self,
        cursor: &mut Cursor<'_, '_>,
        (value, ty): (Id, Id),
        is_row_major: bool,
    ) -> Result<Id, EditError> {
        if !is_row_major && !self.holds_matrix(ty) {
            return Ok(value);
        }
        if is_square(self.module, ty) {
            return cursor.compute(Opcode::Transpose, ty, &[value]);
        }
        let mut copies = Vec::new();
        for (part, index) in parts(self.module, ty).into_iter().flatten().zip(0..) {
            let old = cursor.extract(part, value, index)?;
            let is_row_major = is_row_major || self.members.contains(&(ty, index));
            copies.push(self.transposed(cursor, (old, part), is_row_major)?);
        }
        cursor.compute(Opcode::CompositeConstruct, ty, &copies)
    }
}
