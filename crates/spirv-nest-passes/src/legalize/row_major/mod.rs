//! Row-major matrices, as HLSL compilers declare by default.
//!
//! naga transposes one only where a load points straight at it. It silently omits the transposition
//! in a store, and in a load of a struct or an array. So where a module has such an access, all its
//! matrices are declared column-major, and each access transposes. That keeps their types only if
//! they are square.

mod survey;

use spirv_nest::op::{self, Mask};
use spirv_nest::{Cursor, Decoration, EditError, Editor, Id, LiveModule, Type};

use super::Session;
use crate::PassError;
use survey::{Access, Survey, is_square};

pub(super) fn transpose(editor: &mut Editor<'_>, _: &mut Session) -> Result<(), PassError> {
    let survey = Survey::new(editor);
    let accesses = || survey.accesses.iter();
    if accesses().all(|it| it.suits_naga(editor))
        || !accesses().all(|it| survey.is_fixable(editor, it))
    {
        return Ok(());
    }
    for access in accesses() {
        survey.rewrite(&mut editor.before(access.user)?, access)?;
    }
    let mut globals = editor.globals();
    for &(ty, member) in &survey.members {
        globals.undecorate_member(ty, member, Decoration::RowMajor);
        globals.decorate_member(ty, member, Decoration::ColMajor, &[])?;
    }
    Ok(())
}

/// The buffer of each access that naga refuses or gets wrong.
pub(super) fn mistaken(module: &LiveModule) -> Vec<Id> {
    let accesses = Survey::new(module).accesses.into_iter();
    accesses
        .filter(|it| !it.suits_naga(module))
        .map(|it| it.buffer)
        .collect()
}

impl Survey {
    fn rewrite(&self, cursor: &mut Cursor<'_>, access: &Access) -> Result<(), EditError> {
        let (user, ty, is_row_major) = (access.user, access.pointee, access.member.is_some());
        let (outer, inner) = access
            .indexes
            .split_at(access.indexes.len() - access.inside);
        let element = |cursor: &mut Cursor<'_>, row: Id| {
            cursor.pointer_to(access.buffer, &[outer, &[row, inner[0]]].concat())
        };
        let stored = cursor.decode::<op::Store>(user).map(|it| it.object);
        let loaded = match (inner, cursor.ty(ty), stored) {
            (&[_, row], ..) => {
                let swapped = element(cursor, row)?;
                return cursor.replace_operand(user, access.pointer, swapped);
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
                    let place = element(cursor, index)?;
                    match stored {
                        Some(column) => {
                            let component =
                                cursor.ins().composite_extract(scalar, column, &[row])?;
                            cursor.ins().store(place, component, Mask::NONE)?;
                        }
                        None => components.push(cursor.ins().load(scalar, place, Mask::NONE)?),
                    }
                }
                if stored.is_some() {
                    return cursor.remove(user);
                }
                cursor.ins().composite_construct(ty, &components)?
            }
            (.., Some(old)) => {
                let new = self.transposed(cursor, (old, ty), is_row_major)?;
                return cursor.replace_operand(user, old, new);
            }
            (.., None) => {
                let operands = cursor.decode::<op::Load>(user).map(|it| it.memory_access);
                let value = cursor
                    .ins()
                    .load(ty, access.pointer, operands.unwrap_or_default())?;
                self.transposed(cursor, (value, ty), is_row_major)?
            }
        };
        cursor.rewrite(user)?.copy_object(ty, loaded).map(drop)
    }

    /// `value`, with each of its row-major matrices transposed.
    fn transposed(
        &self,
        cursor: &mut Cursor<'_>,
        (value, ty): (Id, Id),
        is_row_major: bool,
    ) -> Result<Id, EditError> {
        if !is_row_major && !self.holds_matrix(cursor, ty) {
            return Ok(value);
        }
        if is_square(cursor, ty) {
            return cursor.ins().transpose(ty, value);
        }
        let (parts, mut copies) = (cursor.type_table().parts(ty), Vec::new());
        for (part, index) in parts.into_iter().flatten().zip(0..) {
            let old = cursor.ins().composite_extract(part, value, &[index])?;
            let is_row_major = is_row_major || self.members.contains(&(ty, index));
            copies.push(self.transposed(cursor, (old, part), is_row_major)?);
        }
        cursor.ins().composite_construct(ty, &copies)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn each_access_transposes() {
        let source = "OpDecorate %block Block
            OpMemberDecorate %block 0 Offset 0
            OpMemberDecorate %block 0 MatrixStride 8
            OpMemberDecorate %block 0 RowMajor
            %float = OpTypeFloat 32
            %zero = OpConstant %uint 0
            %vec2 = OpTypeVector %float 2
            %mat2 = OpTypeMatrix %vec2 2
            %block = OpTypeStruct %mat2
            %to_block = OpTypePointer StorageBuffer %block
            %to_column = OpTypePointer StorageBuffer %vec2
            %to_float = OpTypePointer StorageBuffer %float
            %buffer = OpVariable %to_block StorageBuffer
            %entry = OpLabel
            %whole = OpLoad %block %buffer
            OpStore %buffer %whole
            %column = OpAccessChain %to_column %buffer %zero %n
            %vector = OpLoad %vec2 %column
            OpStore %column %vector
            %cell = OpInBoundsAccessChain %to_float %column %zero
            %scalar = OpLoad %float %cell
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
