//! Flattens a block of push constants that holds an array, with the same offsets.
//!
//! Each leaf becomes a member of a new block. A load then gathers its leaves, and one by an index that
//! is no constant selects among the elements, so what was uniform stays so.

use std::collections::HashMap;

use spirv_nest::{
    Decoration, EditError, Editor, FunctionEditor, GlobalsEditor, Id, Module, Opcode, Place,
    RegionTree, StorageClass, Type,
};

use super::{LegalizeError, Outcome, Session};
use crate::cursor::{Cursor, edit_each, functions_using, ids, instructions, words};
use crate::types::{Leaf, leaves, parts, pointee};

/// The new block of one variable.
struct Flat {
    old: Id,
    old_type: Id,
    new: Id,
    /// The member of each leaf, by the indexes that led to it.
    members: HashMap<Vec<u32>, u32>,
}

pub(super) fn flatten(module: &Module<'_>, _: &mut Session<'_>) -> Outcome {
    let in_array = |leaf: &Leaf| {
        leaf.path
            .iter()
            .any(|it| matches!(module.ty(it.0), Some(Type::Array { .. })))
    };
    let blocks: Vec<(Id, Id, Vec<Leaf>)> = (module.variables())
        .filter(|it| it.class == StorageClass::PushConstant)
        .filter_map(|it| Some((it.id, it.pointee?, leaves(module, it.pointee?, false)?)))
        .filter(|it| it.2.iter().any(in_array))
        .collect();
    if blocks.is_empty() {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    for (old, old_type, mut leaves) in blocks {
        // naga takes the size of a struct from its last member.
        leaves.sort_by_cached_key(|leaf| offset_of(module, leaf));
        let new = declare(module, &mut editor.globals(), old, &leaves)?;
        let flat = Flat {
            old,
            old_type,
            new,
            members: leaves.iter().map(Leaf::indexes).zip(0..).collect(),
        };
        let functions = functions_using(module, |id| id == old);
        edit_each::<LegalizeError>(&mut editor, functions, |edit, tree| {
            flat.replace_loads(edit, tree)
        })?;
        editor.globals().remove_variable(old)?;
    }
    Ok(Some(editor.finish()?))
}

fn offset_of(module: &Module<'_>, leaf: &Leaf) -> u32 {
    let step = |&(ty, index): &(Id, u32)| match module.decoration(ty, Decoration::ArrayStride) {
        Some(stride) => Some(stride.value()?.saturating_mul(index)),
        None => module
            .member_decoration(ty, index, Decoration::Offset)?
            .value(),
    };
    leaf.path
        .iter()
        .filter_map(step)
        .fold(0, u32::saturating_add)
}

fn declare(
    module: &Module<'_>,
    globals: &mut GlobalsEditor<'_>,
    old: Id,
    leaves: &[Leaf],
) -> Result<Id, EditError> {
    let block = globals.add_type(
        Opcode::TypeStruct,
        &leaves.iter().map(|it| it.ty.0).collect::<Vec<u32>>(),
    )?;
    globals.decorate(block, Decoration::Block, &[])?;
    for (leaf, member) in leaves.iter().zip(0..) {
        for decoration in leaf
            .path
            .iter()
            .flat_map(|&(ty, index)| module.member_decorations(ty, index))
        {
            if any_of!(decoration.kind(), Decoration: MatrixStride RowMajor ColMajor) {
                globals.decorate_member(block, member, decoration.kind(), decoration.words())?;
            }
        }
        globals.decorate_member(
            block,
            member,
            Decoration::Offset,
            &[offset_of(module, leaf)],
        )?;
        let name = |&(ty, index): &(Id, u32)| {
            module
                .member_name(ty, index)
                .map_or(index.to_string(), str::to_owned)
        };
        globals.set_member_name(
            block,
            member,
            &leaf
                .path
                .iter()
                .map(name)
                .collect::<Vec<String>>()
                .join("_"),
        )?;
    }
    let variable = globals.add_variable(StorageClass::PushConstant, block, None)?;
    module
        .name(old)
        .map_or(Ok(()), |name| globals.set_name(variable, name))?;
    Ok(variable)
}

impl Flat {
    fn replace_loads(
        &self,
        edit: &mut FunctionEditor<'_>,
        tree: &RegionTree<'_>,
    ) -> Result<(), EditError> {
        let module = tree.function().module();
        // The indexes by which each pointer leads into the block.
        let mut pointers: HashMap<Id, Vec<Id>> = HashMap::from([(self.old, Vec::new())]);
        for user in instructions(tree) {
            let pointer = match user.opcode() {
                Opcode::AccessChain
                | Opcode::InBoundsAccessChain
                | Opcode::CopyObject
                | Opcode::Load => user.id(3),
                Opcode::CopyMemory => user.id(2),
                _ => None,
            };
            let Some((indexes, ty)) =
                pointer.and_then(|it| pointers.get(&it).zip(pointee(module, it)))
            else {
                continue;
            };
            let mut cursor = Cursor::new(edit, module, Place::Before(user));
            if any_of!(user.opcode(), Opcode: Load CopyMemory) {
                let value = self.read(&mut cursor, ty, (self.old_type, &[]), indexes)?;
                match user.result_id() {
                    Some(_) => edit.replace(user, Opcode::CopyObject, &[value.0])?,
                    None => edit.replace(user, Opcode::Store, &[user.words()[1], value.0])?,
                }
            } else {
                pointers.insert(
                    Id(user.words()[2]),
                    [&indexes[..], &ids(user.words_from(4))].concat(),
                );
                edit.remove(user)?;
            }
        }
        Ok(())
    }

    /// The value, of the type `result`, that `indexes` select in the part at `path`, whose type is `ty`.
    fn read(
        &self,
        cursor: &mut Cursor<'_, '_>,
        result: Id,
        (ty, path): (Id, &[u32]),
        indexes: &[Id],
    ) -> Result<Id, EditError> {
        if let Some(&member) = self.members.get(path) {
            let indexes = [&[cursor.uint(member)?], indexes].concat();
            let pointer = cursor.chain(StorageClass::PushConstant, result, self.new, &indexes)?;
            return cursor.compute(Opcode::Load, result, &[pointer]);
        }
        let parts = parts(cursor.module, ty).unwrap_or_default();
        let read_part = |cursor: &mut Cursor<'_, '_>, result: Id, number: usize, rest: &[Id]| {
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
            return cursor.compute(Opcode::CompositeConstruct, result, &values);
        };
        // An index out of bounds gives an undefined value.
        let numbers = match cursor.module.scalar(index) {
            Some(number) => (number.bits() as usize..parts.len()).take(1),
            None => (0..parts.len()).take(parts.len()),
        };
        let mut chosen = None;
        for number in numbers {
            let value = read_part(cursor, result, number, rest)?;
            chosen = Some(match chosen {
                Some(earlier) => {
                    let is_it = equals(cursor, index, number as u32)?;
                    select(cursor, result, is_it, [value, earlier])?
                }
                None => value,
            });
        }
        chosen.map_or_else(
            || {
                cursor
                    .edit
                    .declare_constant(Opcode::ConstantNull, result, &[])
            },
            Ok,
        )
    }
}

fn equals(cursor: &mut Cursor<'_, '_>, mut index: Id, number: u32) -> Result<Id, EditError> {
    let (boolean, uint, number) = (
        cursor.bool_type()?,
        cursor.uint_type()?,
        cursor.uint(number)?,
    );
    match cursor.module.value_type(index) {
        Some(Type::Int {
            width: 32,
            is_signed: false,
        }) => {}
        Some(Type::Int { width: 32, .. }) => {
            index = cursor.compute(Opcode::Bitcast, uint, &[index])?
        }
        _ => index = cursor.compute(Opcode::UConvert, uint, &[index])?,
    }
    cursor.compute(Opcode::IEqual, boolean, &[index, number])
}

/// naga, like SPIR-V before 1.4, selects only scalars and vectors.
fn select(
    cursor: &mut Cursor<'_, '_>,
    ty: Id,
    condition: Id,
    choices: [Id; 2],
) -> Result<Id, EditError> {
    let Some(parts) = parts(cursor.module, ty) else {
        let boolean = cursor.bool_type()?;
        let condition = cursor.splat(condition, boolean, ty)?;
        return cursor.compute(Opcode::Select, ty, &[condition, choices[0], choices[1]]);
    };
    let mut selected = Vec::new();
    for (part, index) in parts.into_iter().zip(0..) {
        let choices = [
            cursor.extract(part, choices[0], index)?,
            cursor.extract(part, choices[1], index)?,
        ];
        selected.push(select(cursor, part, condition, choices)?);
    }
    cursor.edit.compute(
        cursor.place,
        Opcode::CompositeConstruct,
        ty,
        &words(&selected),
    )
}
