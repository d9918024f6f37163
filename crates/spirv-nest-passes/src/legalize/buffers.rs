//! Works around how naga reads the types and the decorations of buffers.

use std::collections::BTreeSet;

use spirv_nest::{Decoration, Editor, Id, LiveModule, MemoryAccess, Opcode, StorageClass, Type};

use crate::lower::Session;
use crate::lower::bindings::{is_read_only, is_storage_buffer};
use crate::{PassError, Set};

/// naga reads `Coherent`, `Volatile` and `NonWritable` only on a buffer's variable, and ignores them on its
/// members and accesses. So each variable is decorated with what its members and accesses ask for.
pub(super) fn decorate_variables(
    editor: &mut Editor<'_>,
    _: &mut Session,
) -> Result<(), PassError> {
    let mut buffers = editor.variables();
    buffers.retain(|&it| is_storage_buffer(editor, it));
    if buffers.is_empty() {
        return Ok(());
    }
    let mut wanted: BTreeSet<(Id, Decoration)> = BTreeSet::new();
    for inst in editor
        .with_opcode(Opcode::Load)
        .chain(editor.with_opcode(Opcode::Store))
    {
        // The mask follows the pointer of a load, and the value of a store.
        let (words, mask) = (
            editor.get(inst).operand_words(),
            1 + usize::from(editor.opcode(inst) == Opcode::Store),
        );
        if words
            .get(mask)
            .is_some_and(|it| it & MemoryAccess::Volatile.0 != 0)
        {
            wanted.insert((editor.pointer_root(Id(words[0])), Decoration::Volatile));
        }
    }
    for buffer in buffers {
        let members = buffer
            .pointee
            .and_then(|it| editor.type_table().parts(it))
            .unwrap_or_default();
        for kind in [
            Decoration::Coherent,
            Decoration::Volatile,
            Decoration::NonWritable,
        ] {
            if !editor.may_have_decoration(kind) && wanted.is_empty() {
                continue;
            }
            let has_it = |member: usize| {
                buffer
                    .pointee
                    .is_some_and(|it| editor.member_decoration(it, member as u32, kind).is_some())
            };
            let needs_it = match kind {
                Decoration::NonWritable => {
                    buffer
                        .pointee
                        .is_some_and(|it| editor.is_decorated(it, Decoration::Block))
                        && is_read_only(editor, buffer)
                }
                _ => wanted.contains(&(buffer.id, kind)) || (0..members.len()).any(has_it),
            };
            if needs_it && !editor.is_decorated(buffer.id, kind) {
                editor.globals().decorate(buffer.id, kind, &[])?;
            }
        }
    }
    Ok(())
}

/// naga merges structs that have the same name and members, and then mixes up their decorations. So each
/// `BufferBlock` gets a name of its own, and the types that reshaping has taken out of buffers lose their
/// layout.
pub(super) fn tell_types_apart(
    editor: &mut Editor<'_>,
    session: &mut Session,
) -> Result<(), PassError> {
    if !session.has_reshaped_memory && !editor.may_have_decoration(Decoration::BufferBlock) {
        return Ok(());
    }
    let aggregates = editor.find(&[
        Opcode::TypeStruct,
        Opcode::TypeArray,
        Opcode::TypeRuntimeArray,
    ]);
    let aggregates: Vec<Id> = aggregates
        .into_iter()
        .filter_map(|it| editor.get(it).result_id())
        .collect();
    let in_buffers = types_in_buffers(editor);
    let mut names: Set<Option<String>> = Set::default();
    let (blocks, others): (Vec<Id>, Vec<Id>) =
        (aggregates.iter()).partition(|&&it| editor.is_decorated(it, Decoration::BufferBlock));
    let blocks_in_use =
        |&id: &Id| in_buffers.contains(&id) && editor.is_decorated(id, Decoration::Block);
    names.extend(
        others
            .into_iter()
            .filter(blocks_in_use)
            .map(|it| editor.name(it).map(String::from)),
    );
    for block in blocks {
        let name = editor.name(block).map(String::from);
        if names.contains(&name) {
            let name = format!("{}_{}", name.as_deref().unwrap_or("Buffer"), block.0);
            editor.globals().set_name(block, &name)?;
        }
    }
    for ty in aggregates
        .into_iter()
        .filter(|it| session.has_reshaped_memory && !in_buffers.contains(it))
    {
        let members = match editor.ty(ty) {
            Some(Type::RuntimeArray { .. }) => {
                remove_unsized(editor, ty)?;
                continue;
            }
            None => continue,
            Some(Type::Struct { members }) => members.len() as u32,
            _ => 0,
        };
        let mut globals = editor.globals();
        if globals.is_decorated(ty, Decoration::ArrayStride) {
            globals.undecorate(ty, Decoration::ArrayStride);
        }
        if globals
            .member_decoration(ty, 0, Decoration::Offset)
            .is_some()
        {
            globals.undecorate(ty, Decoration::BufferBlock);
            globals.undecorate(ty, Decoration::Block);
            for member in 0..members {
                for kind in [
                    Decoration::Offset,
                    Decoration::MatrixStride,
                    Decoration::RowMajor,
                    Decoration::ColMajor,
                ] {
                    globals.undecorate_member(ty, member, kind);
                }
            }
        }
    }
    Ok(())
}

/// Removes a runtime array type that no buffer holds, with the types that are made of it. naga accepts those
/// only with the decorations of a storage buffer.
fn remove_unsized(editor: &mut Editor<'_>, array: Id) -> Result<(), PassError> {
    let (mut types, mut next) = (vec![array], 0);
    while let Some(&ty) = types.get(next) {
        for user in editor.users(ty) {
            match editor
                .get(user)
                .result_id()
                .filter(|&it| editor.ty(it).is_some())
            {
                Some(outer) if types.contains(&outer) => {}
                Some(outer) => types.push(outer),
                // A variable has this type, as an unbounded array of textures does, so it must stay.
                None => return Ok(()),
            }
        }
        next += 1;
    }
    Ok(types
        .into_iter()
        .try_for_each(|it| editor.globals().remove_declaration(it))?)
}

/// The types that buffers and push constants hold, at any depth.
fn types_in_buffers(module: &LiveModule) -> Set<Id> {
    let buffers = module.variables().into_iter();
    let buffers =
        buffers.filter(|it| any_of!(it.class, StorageClass: Uniform StorageBuffer PushConstant));
    let (mut pending, mut types): (Vec<Id>, _) = (
        buffers.filter_map(|it| it.pointee).collect(),
        Set::default(),
    );
    while let Some(id) = pending.pop() {
        match module.ty(id).filter(|_| types.insert(id)) {
            Some(Type::Struct { members }) => pending.extend(members.iter()),
            Some(Type::Array { element, .. } | Type::RuntimeArray { element }) => {
                pending.push(element)
            }
            _ => {}
        }
    }
    types
}

/// Why naga refuses a matrix among the members of `block`, if it does. Only a type outside all buffers can
/// still have such a matrix.
pub(super) fn objection_to_matrices(module: &LiveModule, block: Id) -> Option<String> {
    let (types, Type::Struct { members }) = (module.type_table(), module.ty(block)?) else {
        return None;
    };
    members.iter().zip(0..).find_map(|(ty, index)| {
        let Type::Matrix { column, .. } = module.ty(module.innermost_element(ty))? else {
            return None;
        };
        let stride = module
            .member_decoration(block, index, Decoration::MatrixStride)?
            .value()?;
        let wanted = types.size_of(column)?.checked_next_power_of_two()?;
        (u64::from(stride) != wanted)
            .then(|| format!("a matrix with a stride of {stride}, where WGSL has {wanted}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::{FIRST_PASSES, LAST_PASSES};
    use crate::snapshot::assert_effect;

    #[test]
    fn a_coherent_member_makes_its_variable_coherent() {
        let source = "OpDecorate %block Block
            OpMemberDecorate %block 0 Offset 0
            OpMemberDecorate %block 0 Coherent
            %block = OpTypeStruct %uint
            %to_block = OpTypePointer StorageBuffer %block
            %buffer = OpVariable %to_block StorageBuffer
            %entry = OpLabel
            OpReturn";
        assert_effect!(source, &mut Session::default(), FIRST_PASSES);
    }

    #[test]
    fn a_type_outside_all_buffers_loses_its_layout() {
        let source = "OpMemberDecorate %record 0 Offset 8
            %record = OpTypeStruct %uint
            %entry = OpLabel
            OpReturn";
        let mut session = Session {
            has_reshaped_memory: true,
            ..Session::default()
        };
        assert_effect!(source, &mut session, LAST_PASSES);
    }
}
