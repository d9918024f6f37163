//! Flattens a block of push constants that holds an array, and keeps its offsets.
//!
//! Each leaf becomes a member of a new block. A load then gathers its leaves. A load with a dynamic index
//! selects among the elements without branching, so what was uniform stays uniform.

use std::collections::HashMap;

use spirv_nest::op::{self, Mask};
use spirv_nest::{
    Cursor, Decoration, EditError, Editor, GlobalsEditor, Id, Leaf, Opcode, StorageClass, Type,
};

use super::Session;
use super::pointers::{Access, Derived};
use crate::PassError;

/// The flattened block of one variable.
struct Flat {
    variable: Id,
    /// The member that each leaf has become, by the indexes that led to the leaf.
    members: HashMap<Vec<u32>, u32>,
}

pub(super) fn flatten(editor: &mut Editor<'_>, _: &mut Session) -> Result<(), PassError> {
    if !editor.has_opcode(Opcode::TypeArray) {
        return Ok(());
    }
    for old in editor.variables() {
        let Some(block) = old
            .pointee
            .filter(|_| old.class == StorageClass::PushConstant)
        else {
            continue;
        };
        let types = editor.type_table();
        let leaves = types.leaves(block).unwrap_or_default();
        if !leaves
            .iter()
            .flat_map(|it| &it.path)
            .any(|it| matches!(editor.ty(it.0), Some(Type::Array { .. })))
        {
            continue;
        }
        let placed = leaves
            .into_iter()
            .map(|it| Some((types.offset_of(&it.path)?.try_into().ok()?, it)));
        let mut leaves: Vec<(u32, Leaf)> = placed.collect::<Option<_>>().ok_or_else(|| {
            PassError::Unfit(format!(
                "the push constants {} lack an offset or a stride, or exceed 4 GiB",
                old.id
            ))
        })?;
        // naga takes the size of a struct from its last member.
        leaves.sort_by_key(|it| it.0);
        let indexes = leaves
            .iter()
            .map(|it| it.1.path.iter().map(|step| step.1).collect());
        let flat = Flat {
            variable: declare(&mut editor.globals(), old.id, &leaves)?,
            members: indexes.zip(0..).collect(),
        };
        let derived = Derived::from(editor, old.id);
        for access in &derived.accesses {
            flat.replace(editor, block, access)?;
        }
        derived.remove_pointers(editor)?;
        editor.globals().remove_variable(old.id)?;
    }
    Ok(())
}

/// Declares the variable that replaces `old`. Each leaf comes with its offset.
fn declare(
    globals: &mut GlobalsEditor<'_>,
    old: Id,
    leaves: &[(u32, Leaf)],
) -> Result<Id, EditError> {
    let types: Vec<u32> = leaves.iter().map(|it| it.1.ty.0).collect();
    let block = globals.add_type(Opcode::TypeStruct, &types)?;
    globals.decorate(block, Decoration::Block, &[])?;
    for ((offset, leaf), index) in leaves.iter().zip(0..) {
        let innermost = leaf
            .path
            .iter()
            .rev()
            .find_map(|&(ty, index)| globals.type_table().member(ty, index));
        if let Some(member) = innermost
            && let Some(stride) = member.matrix_stride
        {
            let order = if member.is_row_major {
                Decoration::RowMajor
            } else {
                Decoration::ColMajor
            };
            globals.decorate_member(block, index, order, &[])?;
            globals.decorate_member(block, index, Decoration::MatrixStride, &[stride])?;
        }
        globals.decorate_member(block, index, Decoration::Offset, &[*offset])?;
        let name = |&(ty, index): &(Id, u32)| {
            globals
                .member_name(ty, index)
                .map_or(index.to_string(), String::from)
        };
        let names: Vec<String> = leaf.path.iter().map(name).collect();
        globals.set_member_name(block, index, &names.join("_"))?;
    }
    let variable = globals.add_variable(StorageClass::PushConstant, block, None)?;
    if let Some(name) = globals.name(old).map(String::from) {
        globals.set_name(variable, &name)?;
    }
    Ok(variable)
}

impl Flat {
    /// Makes a load or a copy from the old `block` read the new one.
    fn replace(
        &self,
        editor: &mut Editor<'_>,
        block: Id,
        access: &Access,
    ) -> Result<(), EditError> {
        let reads = any_of!(editor.opcode(access.user), Opcode: Load CopyMemory);
        let Some(ty) = editor.pointee(access.pointer).filter(|_| reads) else {
            return Ok(());
        };
        let value = self.read(
            &mut editor.before(access.user)?,
            ty,
            (block, &[]),
            &access.indexes,
        )?;
        match editor.decode(access.user) {
            Some(op::CopyMemory { target, .. }) => editor
                .rewrite(access.user)?
                .store(target, value, Mask::NONE)
                .map(drop),
            None => editor
                .rewrite(access.user)?
                .copy_object(ty, value)
                .map(drop),
        }
    }

    /// Reads the value, of the type `result`, that `indexes` select in the part at `path`, whose type is `ty`.
    fn read(
        &self,
        cursor: &mut Cursor<'_>,
        result: Id,
        (ty, path): (Id, &[u32]),
        indexes: &[Id],
    ) -> Result<Id, EditError> {
        if let Some(&member) = self.members.get(path) {
            let indexes = [&[cursor.uint(member)?], indexes].concat();
            let pointer = cursor.pointer_to(self.variable, &indexes)?;
            return cursor.ins().load(result, pointer, Mask::NONE);
        }
        let parts = cursor.type_table().parts(ty).unwrap_or_default();
        let read_part = |cursor: &mut Cursor<'_>, result: Id, number: usize, rest: &[Id]| {
            self.read(
                cursor,
                result,
                (parts[number], &[path, &[number as u32]].concat()),
                rest,
            )
        };
        let Some((&index, rest)) = indexes.split_first() else {
            let values =
                (0..parts.len()).map(|number| read_part(cursor, parts[number], number, &[]));
            let values = values.collect::<Result<Vec<Id>, EditError>>()?;
            return cursor.ins().composite_construct(result, &values);
        };
        let candidates = match cursor.scalar(index) {
            Some(number) => (number.bits() as usize..parts.len()).take(1),
            None => (0..parts.len()).take(parts.len()),
        };
        let mut chosen = None;
        for number in candidates {
            let value = read_part(cursor, result, number, rest)?;
            chosen = Some(match chosen {
                Some(earlier) => {
                    let is_selected = equals(cursor, index, number as u32)?;
                    select(cursor, result, is_selected, [value, earlier])?
                }
                None => value,
            });
        }
        // A constant index that is out of bounds may give any value.
        chosen.map_or_else(|| cursor.null(result), Ok)
    }
}

fn equals(cursor: &mut Cursor<'_>, index: Id, number: u32) -> Result<Id, EditError> {
    let (boolean, uint, number) = (
        cursor.bool_type()?,
        cursor.uint_type()?,
        cursor.uint(number)?,
    );
    let index = match cursor.value_type(index) {
        Some(Type::Int {
            width: 32,
            is_signed: false,
        }) => index,
        Some(Type::Int { width: 32, .. }) => cursor.ins().bitcast(uint, index)?,
        _ => cursor.ins().u_convert(uint, index)?,
    };
    cursor.ins().i_equal(boolean, index, number)
}

/// Selects part by part, since naga, like SPIR-V before 1.4, selects only scalars and vectors.
fn select(
    cursor: &mut Cursor<'_>,
    ty: Id,
    mut condition: Id,
    [one, other]: [Id; 2],
) -> Result<Id, EditError> {
    let Some(parts) = cursor.type_table().parts(ty) else {
        if let Some(Type::Vector { count, .. }) = cursor.ty(ty) {
            let element = cursor.bool_type()?;
            let booleans = cursor.type_id(Type::Vector { element, count })?;
            // No instruction holds more operands, so a longer vector is refused without being built.
            let copies = vec![condition; count.min(u16::MAX.into()) as usize];
            condition = cursor.ins().composite_construct(booleans, &copies)?;
        }
        return cursor.ins().select(ty, condition, one, other);
    };
    let mut selected = Vec::new();
    for (part, index) in parts.into_iter().zip(0..) {
        let choices = [
            cursor.ins().composite_extract(part, one, &[index])?,
            cursor.ins().composite_extract(part, other, &[index])?,
        ];
        selected.push(select(cursor, part, condition, choices)?);
    }
    cursor.ins().composite_construct(ty, &selected)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn an_array_becomes_members() {
        let source = "OpDecorate %block Block
            OpDecorate %pair ArrayStride 8
            OpMemberDecorate %block 0 Offset 16
            OpMemberDecorate %block 1 Offset 0
            OpMemberName %block 0 \"gains\"
            %zero = OpConstant %uint 0
            %two = OpConstant %uint 2
            %pair = OpTypeArray %uint %two
            %block = OpTypeStruct %pair %uint
            %to_block = OpTypePointer PushConstant %block
            %to_uint = OpTypePointer PushConstant %uint
            %push = OpVariable %to_block PushConstant
            %entry = OpLabel
            %element = OpAccessChain %to_uint %push %zero %n
            %gain = OpLoad %uint %element
            %whole = OpLoad %block %push
            OpReturn";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
