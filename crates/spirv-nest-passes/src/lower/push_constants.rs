//! Push constants become a uniform buffer, or else wgpu's immediates.
//!
//! Those cannot hold an array, so a block with one is flattened: each leaf becomes a member of a new block,
//! at its old offset. A load then gathers its leaves. A load with a dynamic index selects among the elements
//! without branching, so what was uniform stays uniform.

use std::collections::HashMap;

use spirv_nest::op::Mask;
use spirv_nest::{
    Cursor, Decoration, EditError, Editor, GlobalsEditor, Id, Leaf, Opcode, StorageClass, Type,
};

use super::code::{Formula, Result, replace, variables_in};
use super::composites::select;
use super::pointers::{Access, Derived};
use super::{HostChange, Session};
use crate::PassError;

/// Drops the blocks that nothing reads, which would still need a feature or a binding, and makes the others
/// uniform buffers if the options ask for that.
pub(super) fn move_to_buffer(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    for block in variables_in(editor, |it| it == StorageClass::PushConstant) {
        // A scan of the access chains is cheaper than the use lists, and nearly always finds one.
        let is_base = |inst| editor.get(inst).forwarded_pointer() == Some(block.id);
        if !editor.with_opcode(Opcode::AccessChain).any(is_base) && !editor.is_used(block.id) {
            editor.globals().remove_variable(block.id)?;
        } else if let Some((set, binding)) = session.push_constants {
            editor.set_storage_class(block.id, StorageClass::Uniform)?;
            editor
                .globals()
                .decorate(block.id, Decoration::DescriptorSet, &[set])?;
            editor
                .globals()
                .decorate(block.id, Decoration::Binding, &[binding])?;
            session.report(HostChange::MovedPushConstants { set, binding });
        }
    }
    Ok(())
}

/// The flattened block of one variable.
struct Flat {
    variable: Id,
    /// The member that each leaf has become, by the indexes that led to the leaf.
    members: HashMap<Vec<u32>, u32>,
}

pub(super) fn flatten(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    if !editor.has_opcode(Opcode::TypeArray) {
        return Ok(());
    }
    for old in variables_in(editor, |it| it == StorageClass::PushConstant) {
        let Some(block) = old.pointee else {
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
            variable: declare(&mut editor.globals(), block, &leaves)?,
            members: indexes.zip(0..).collect(),
        };
        let derived = Derived::from(editor, old.id);
        for access in &derived.accesses {
            session.require_room(
                editor,
                "arrays in push constants that are indexed at run time",
            )?;
            flat.replace(editor, block, access)?;
        }
        derived.remove_pointers(editor)?;
        super::initializers::take_over(editor, session, old.id, flat.variable)?;
        editor.globals().remove_variable(old.id)?;
    }
    Ok(())
}

/// Declares a variable whose block replaces `old`. Each leaf comes with its offset.
fn declare(
    globals: &mut GlobalsEditor<'_>,
    old: Id,
    leaves: &[(u32, Leaf)],
) -> std::result::Result<Id, EditError> {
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
    if let Some(name) = globals.name(old).map(String::from) {
        globals.set_name(block, &name)?;
    }
    globals.add_variable(StorageClass::PushConstant, block, None)
}

impl Flat {
    /// Makes a load from the old `block` read the new one.
    fn replace(&self, editor: &mut Editor<'_>, block: Id, access: &Access) -> Result<()> {
        let is_load = editor.opcode(access.user) == Opcode::Load;
        match editor.pointee(access.pointer).filter(|_| is_load) {
            Some(ty) => replace(editor, access.user, |code| {
                self.read(code, ty, (block, &[]), &access.indexes)
            }),
            None => Ok(()),
        }
    }

    /// Reads the value, of the type `result`, that `indexes` select in the part at `path`, whose type is `ty`.
    fn read(
        &self,
        cursor: &mut Cursor<'_>,
        result: Id,
        (ty, path): (Id, &[u32]),
        indexes: &[Id],
    ) -> Result {
        if let Some(&member) = self.members.get(path) {
            let indexes = [&[cursor.uint(member)?], indexes].concat();
            let pointer = cursor.pointer_to(self.variable, &indexes)?;
            return Ok(cursor.ins().load(result, pointer, Mask::NONE)?);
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
            let values = values.collect::<Result<Vec<Id>>>()?;
            return Ok(cursor.ins().composite_construct(result, &values)?);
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
                    let is_selected = cursor.test_against(Opcode::IEqual, index, number as u64)?;
                    select(cursor, result, is_selected, [value, earlier])?
                }
                None => value,
            });
        }
        // A constant index that is out of bounds may give any value.
        chosen.map_or_else(|| Ok(cursor.null(result)?), Ok)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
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

    #[test]
    fn a_block_becomes_a_uniform_buffer_unless_nothing_reads_it() {
        let source = "OpDecorate %block Block
            OpMemberDecorate %block 0 Offset 0
            %block = OpTypeStruct %uint
            %to_block = OpTypePointer PushConstant %block
            %read = OpVariable %to_block PushConstant
            %unread = OpVariable %to_block PushConstant
            %entry = OpLabel
            %whole = OpLoad %block %read
            OpReturn";
        let mut session = Session {
            push_constants: Some((0, 999)),
            ..Session::default()
        };
        assert_effect!(source, &mut session, PASSES);
    }
}
