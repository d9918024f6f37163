//! Removes the code that specialization has made dead. Code that was dead before stays.

use std::collections::{HashMap, HashSet};

use spirv_nest::{Decoration, Editor, Id, Instruction, Module, Opcode, StorageClass};

use crate::PassError;
use crate::cursor::{edit_each, functions_with, id_operands, instructions};

pub(super) fn remove(
    before: &Module<'_>,
    after: &Module<'_>,
) -> Result<Module<'static>, PassError> {
    let was_live = live_ids(before, Vec::new());
    let never_needed = before
        .instructions()
        .filter_map(Instruction::result_id)
        .filter(|it| !was_live.contains(it));
    let live = live_ids(after, never_needed.collect());
    let is_dead =
        |it: Instruction<'_>| kept_alive_by(after, it).is_some_and(|id| !live.contains(&id));

    let mut editor = Editor::new(after);
    let functions = functions_with(after, is_dead)
        .into_iter()
        .filter(|it| live.contains(&it.id()));
    edit_each::<PassError>(&mut editor, functions, |edit, tree| {
        instructions(tree)
            .filter(|&it| is_dead(it))
            .try_for_each(|it| edit.remove(it))
    })?;
    let mut globals = editor.globals();
    for function in after.functions().filter(|it| !live.contains(&it.id())) {
        globals.remove_function(function.id())?;
    }
    for variable in after
        .variables()
        .filter(|it| !any_of!(it.class, StorageClass: Input Output) && !live.contains(&it.id))
    {
        globals.remove_variable(variable.id)?;
    }
    Ok(editor.finish()?)
}

/// The id whose liveness keeps an instruction: its result, or the local variable that it stores to.
fn kept_alive_by(module: &Module<'_>, instruction: Instruction<'_>) -> Option<Id> {
    let is_plain = |pointer: Id, access: Option<u32>| {
        access.unwrap_or(0) == 0 && module.decoration(pointer, Decoration::Volatile).is_none()
    };
    let facts = module.facts(instruction);
    match instruction.opcode() {
        Opcode::Store => instruction.id(1).filter(|&pointer| {
            let is_local = |it: Instruction<'_>| {
                it.opcode() == Opcode::Variable && it.word(3) == Some(StorageClass::Function.0)
            };
            module.definition(pointer).is_some_and(is_local)
                && is_plain(pointer, instruction.word(3))
        }),
        Opcode::Load => instruction.result_id().filter(|_| {
            instruction
                .id(3)
                .is_some_and(|it| is_plain(it, instruction.word(4)))
        }),
        Opcode::Variable => instruction.result_id(),
        Opcode::Phi | Opcode::Label | Opcode::Function | Opcode::FunctionParameter => None,
        _ => instruction
            .result_id()
            .filter(|_| facts.is_pure() && !facts.is_debug_info()),
    }
}

/// The entry points, exported symbols and the ids in `pending`, and all that they need.
fn live_ids(module: &Module<'_>, mut pending: Vec<Id>) -> HashSet<Id> {
    let mut needs: HashMap<Id, Vec<Id>> = HashMap::new();
    for function in module.functions() {
        for instruction in function.instructions() {
            let needed = needs
                .entry(kept_alive_by(module, instruction).unwrap_or(function.id()))
                .or_default();
            match module.operands(instruction).all(|it| it.is_ok()) {
                true => needed.extend(id_operands(module, instruction).map(|it| it.1)),
                // Any word of an unknown instruction may be an id.
                false => needed.extend(crate::cursor::ids(instruction.words())),
            }
        }
    }
    for global in module
        .instructions()
        .take_while(|it| it.opcode() != Opcode::Function)
    {
        let operands = id_operands(module, global).map(|it| it.1);
        match (global.opcode(), global.result_id()) {
            (Opcode::EntryPoint, _) => pending.extend(global.id(2)),
            (Opcode::DecorateId, _) => pending.extend(operands),
            (Opcode::Decorate, _) if global.word(2) == Some(Decoration::LinkageAttributes.0) => {
                pending.extend(operands)
            }
            (_, Some(id)) if !module.facts(global).is_debug_info() => {
                needs.entry(id).or_default().extend(operands)
            }
            _ => {}
        }
    }
    let mut live = HashSet::new();
    while let Some(id) = pending.pop() {
        if live.insert(id) {
            pending.extend(needs.remove(&id).into_iter().flatten());
        }
    }
    live
}
