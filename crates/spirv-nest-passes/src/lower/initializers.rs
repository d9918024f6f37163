//! Replaces the initializer of a variable with a store.

use std::collections::BTreeSet;

use spirv_nest::op::Mask;
use spirv_nest::{Constant, Cursor, Editor, Id, LiveModule, Place, StorageClass};

use super::Session;
use crate::PassError;

/// The first place in a function that has a body.
pub(super) fn start_of(module: &LiveModule, function: Id) -> Place<'static> {
    Place::Start((module.entry_label(function)).expect("the function has a body"))
}

/// Stores the initial value at the start of the variable's function, or of each entry point that may use it.
pub(crate) fn store_instead(
    editor: &mut Editor<'_>,
    session: &mut Session,
    id: Id,
) -> Result<(), PassError> {
    replace(editor, session, id, |code, variable, value| {
        code.ins().store(variable, value, Mask::NONE)?;
        Ok(())
    })
}

/// Like [`store_instead`], for a struct. It stores each member that is not zero, and leaves the others alone.
pub(super) fn store_members_instead(
    editor: &mut Editor<'_>,
    session: &mut Session,
    id: Id,
) -> Result<(), PassError> {
    replace(editor, session, id, |code, variable, value| {
        let parts = parts_of(code, value);
        for (part, member) in parts.into_iter().zip(0..) {
            if !is_zero(code, part)
                && (parts_of(code, part).is_empty()
                    || !parts_of(code, part).iter().all(|&it| is_zero(code, it)))
            {
                let member = code.uint(member)?;
                let pointer = code.pointer_to(variable, &[member])?;
                code.ins().store(pointer, part, Mask::NONE)?;
            }
        }
        Ok(())
    })
}

/// The parts of a constant composite, or of one that holds specialization constants.
fn parts_of(module: &LiveModule, constant: Id) -> Vec<Id> {
    match module
        .constant(constant)
        .or_else(|| Some(module.spec_constant(constant)?.default))
    {
        Some(Constant::Composite(parts)) => parts.iter().collect(),
        _ => Vec::new(),
    }
}

fn is_zero(module: &LiveModule, constant: Id) -> bool {
    module.constant(constant) == Some(Constant::Null)
        || module.scalar(constant).is_some_and(|it| it.bits() == 0)
}

/// Replaces the variable `id` with one that has no initializer. `store` gets the new variable and the initial value.
fn replace(
    editor: &mut Editor<'_>,
    session: &mut Session,
    id: Id,
    store: impl Fn(&mut Cursor<'_>, Id, Id) -> Result<(), PassError>,
) -> Result<(), PassError> {
    let (Some(inst), Some(variable)) = (editor.defining(id), editor.variable(id)) else {
        return Ok(());
    };
    let (Some(value), Some(held)) = (variable.initializer, variable.pointee) else {
        return Ok(());
    };
    let (new, functions) = match editor.function_of(inst) {
        Some(function) => {
            let start = start_of(editor, function);
            let new = editor.at(start)?.local_variable(held, None)?;
            (new, BTreeSet::from([function]))
        }
        None => {
            let mut entries = editor.entry_points();
            entries
                .retain(|it| variable.class != StorageClass::Output || it.interface.contains(&id));
            entries.retain(|it| editor.entry_label(it.function).is_some());
            let new = editor.globals().add_variable(variable.class, held, None)?;
            (new, entries.iter().map(|it| it.function).collect())
        }
    };
    take_over(editor, session, id, new)?;
    editor.replace_all_uses(id, new)?;
    match editor.is_global(inst) {
        true => editor.globals().remove_variable(id)?,
        false => editor.remove(inst)?,
    }
    for function in functions {
        let first = editor.entry_label(function).map(|it| editor.block(it));
        let first = first.into_iter().flatten().find(|&it| {
            !editor.facts(it).is_debug_info() && editor.opcode(it) != spirv_nest::Opcode::Variable
        });
        let first = first.expect("a block has a terminator");
        store(&mut editor.before(first)?, new, value)?;
    }
    Ok(())
}

/// Gives the variable `new` the name and the decorations of `old`, which it is about to replace.
pub(super) fn take_over(
    editor: &mut Editor<'_>,
    session: &mut Session,
    old: Id,
    new: Id,
) -> Result<(), PassError> {
    editor.globals().copy_decorations(old, new)?;
    if let Some(name) = editor.name(old).map(String::from) {
        editor.globals().set_name(new, &name)?;
    }
    let origin = session.origins.get(&old).copied().unwrap_or(old);
    session.origins.insert(new, origin);
    if let Some(&provenance) = session.provenances.get(&old) {
        session.provenances.insert(new, provenance);
    }
    Ok(())
}
