//! Refuses settings that give an array a length that the rest of the module has no room for.
//!
//! Offsets, strides, lists of elements and literal indexes are all written for the default length.

use std::collections::HashMap;

use spirv_nest::{Editor, Id, Inst, LiveModule, Opcode, Type, TypeTable, op};

use super::Specializing;
use crate::PassError;

/// Fails if a resized array no longer fits its layout or its uses. This pass runs last, when
/// lengths have been folded and dead code is gone.
pub(super) fn require_room(
    editor: &mut Editor<'_>,
    job: &mut Specializing,
) -> Result<(), PassError> {
    if job.resized.is_empty() {
        return Ok(());
    }
    let types = editor.type_table();
    let misfit = layout_misfit(editor, &types, &job.resized).or_else(|| {
        let users = editor.find(&[
            Opcode::ConstantComposite,
            Opcode::SpecConstantComposite,
            Opcode::CompositeConstruct,
            Opcode::CompositeExtract,
            Opcode::CompositeInsert,
        ]);
        (users.into_iter()).find_map(|it| element_misfit(editor, &types, &job.resized, it))
    });
    match misfit {
        None => Ok(()),
        Some((array, problem)) => Err(PassError::Unfit(format!(
            "the array type {array} would have {} elements with {}, but {problem}",
            types.array_length(array).unwrap_or_default(),
            job.resized[&array]
        ))),
    }
}

/// A resized array that would overlap what follows it in memory, and what that is.
fn layout_misfit(
    module: &LiveModule,
    types: &TypeTable<'_>,
    resized: &HashMap<Id, String>,
) -> Option<(Id, String)> {
    // For each type that holds a resized array, that array. A type is declared after its parts.
    let mut holders: HashMap<Id, Id> = resized.keys().map(|&it| (it, it)).collect();
    for declaration in module.declarations() {
        let Some(ty) = module.get(declaration).result_id() else {
            continue;
        };
        if let Some(Type::Array { element, .. } | Type::RuntimeArray { element }) = module.ty(ty)
            && let Some(&array) = holders.get(&element)
        {
            holders.entry(ty).or_insert(array);
            if let Some((size, stride)) = types.size_of(element).zip(types.array_stride(ty))
                && size > stride.into()
            {
                return Some((
                    array,
                    format!("the elements of {ty} are {stride} bytes apart"),
                ));
            }
        }
        let mut members: Vec<_> = types.members(ty).collect();
        members.sort_by_key(|it| it.offset);
        for (position, &member) in members.iter().enumerate() {
            let Some(&array) = holders.get(&member.ty) else {
                continue;
            };
            holders.entry(ty).or_insert(array);
            if let Some((size, start)) = types.size_of_member(member).zip(member.offset)
                && let Some(next) = members.get(position + 1)
                && let Some(end) = next.offset
                && size > (end - start).into()
            {
                return Some((
                    array,
                    format!("member {} of {ty} is at byte {end}", next.index),
                ));
            }
        }
    }
    None
}

/// A resized array whose elements `inst` lists or picks in a way that no longer fits, and how.
fn element_misfit(
    module: &LiveModule,
    types: &TypeTable<'_>,
    resized: &HashMap<Id, String>,
    inst: Inst,
) -> Option<(Id, String)> {
    let instruction = module.get(inst);
    let (opcode, result) = (instruction.opcode(), instruction.result_id()?);
    let length = |ty: Id| types.array_length(ty).filter(|_| resized.contains_key(&ty));
    let extracted =
        (module.decode(inst)).map(|it: op::CompositeExtract| (it.composite, it.indexes));
    let inserted = (module.decode(inst)).map(|it: op::CompositeInsert| (it.composite, it.indexes));
    let Some((composite, indexes)) = extracted.or(inserted) else {
        let (ty, count) = (
            instruction.result_type()?,
            instruction.operand_words().len(),
        );
        return (length(ty)? != count as u64)
            .then(|| (ty, format!("{opcode} {result} lists {count}")));
    };
    let mut ty = module.type_of(composite)?;
    for &index in &indexes {
        if length(ty).is_some_and(|it| it <= index.into()) {
            return Some((ty, format!("{opcode} {result} has the index {index}")));
        }
        ty = module.ty(ty)?.part(index as usize)?;
    }
    None
}
