//! Replaces the initializer of a variable with a store.

use std::collections::BTreeSet;

use spirv_nest::op::Mask;
use spirv_nest::{Editor, Id, LiveModule, Place, StorageClass};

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
        editor.before(first)?.ins().store(new, value, Mask::NONE)?;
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
    Ok(())
}
