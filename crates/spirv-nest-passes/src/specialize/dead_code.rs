//! Removes the code that specialization has made dead. Code that was dead before stays.
//!
//! Liveness spreads from the entry points by a worklist. Unlike a count of uses, that also finds a
//! local variable that is only read to compute its own next value.

use std::collections::HashSet;

use spirv_nest::{Decoration, Editor, Id, Inst, LiveModule, Opcode, StorageClass, op};

use super::Specializing;
use crate::PassError;

/// Notes which ids are dead before anything has changed.
pub(super) fn survey(editor: &mut Editor<'_>, job: &mut Specializing) -> Result<(), PassError> {
    let live = live_ids(editor, Vec::new());
    let code = (editor.functions().into_iter()).flat_map(|it| editor.instructions(it));
    let ids = (code.chain(editor.declarations())).filter_map(|it| editor.get(it).result_id());
    job.dead_before = ids.filter(|it| !live.contains(it)).collect();
    Ok(())
}

/// Removes the instructions, functions and variables that have died since the [`survey`].
pub(super) fn remove(editor: &mut Editor<'_>, job: &mut Specializing) -> Result<(), PassError> {
    let live = live_ids(editor, std::mem::take(&mut job.dead_before));
    for function in editor.functions() {
        if !live.contains(&function) {
            editor.globals().remove_function(function)?;
            continue;
        }
        let mut dead = editor.instructions(function);
        dead.retain(|&it| kept_alive_by(editor, it).is_some_and(|id| !live.contains(&id)));
        dead.into_iter().try_for_each(|it| editor.remove(it))?;
    }
    for variable in editor.variables() {
        if !any_of!(variable.class, StorageClass: Input Output) && !live.contains(&variable.id) {
            editor.globals().remove_variable(variable.id)?;
        }
    }
    Ok(())
}

/// The id whose liveness keeps an instruction of a function: its result, or the local variable that
/// it stores to. `None` if the instruction stays as long as its function does.
fn kept_alive_by(module: &LiveModule, inst: Inst) -> Option<Id> {
    let is_plain = |pointer: Id, access: op::MemoryOperands| {
        access.is_empty() && !module.is_decorated(pointer, Decoration::Volatile)
    };
    if let Some(op::Store {
        pointer,
        memory_access,
        ..
    }) = module.decode(inst)
    {
        let is_local = module.variable(pointer)?.class == StorageClass::Function;
        return (is_local && is_plain(pointer, memory_access)).then_some(pointer);
    }
    if let Some(op::Load {
        id,
        pointer,
        memory_access,
        ..
    }) = module.decode(inst)
    {
        return is_plain(pointer, memory_access).then_some(id);
    }
    let (facts, result) = (module.facts(inst), module.get(inst).result_id());
    match module.opcode(inst) {
        Opcode::Variable => result,
        Opcode::Phi | Opcode::Label | Opcode::Function | Opcode::FunctionParameter => None,
        _ => result.filter(|_| facts.is_pure() && !facts.is_debug_info()),
    }
}

/// The entry points, exported symbols and the ids in `pending`, and all that they need.
fn live_ids(module: &LiveModule, mut pending: Vec<Id>) -> HashSet<Id> {
    pending.extend(module.entry_points().iter().map(|it| it.function));
    let linked = (module.annotations()).filter(|it| it.kind() == Decoration::LinkageAttributes);
    pending.extend(linked.map(|it| it.target()));
    for decoration in module.find(&[Opcode::DecorateId]) {
        push_operands(module, decoration, &mut pending);
    }
    let mut live = HashSet::new();
    while let Some(id) = pending.pop() {
        let Some(definition) = module.defining(id).filter(|_| live.insert(id)) else {
            continue;
        };
        let mut keep = |inst: Inst| push_operands(module, inst, &mut pending);
        let kept_by = |owner| move |&it: &Inst| kept_alive_by(module, it) == owner;
        match module.opcode(definition) {
            Opcode::Function => {
                (module.instructions(id).into_iter().filter(kept_by(None))).for_each(keep)
            }
            _ if module.facts(definition).is_debug_info() => {}
            _ if module.is_global(definition) => keep(definition),
            _ if module.variable(id).is_some() => {
                keep(definition);
                (module.users(id).into_iter().filter(kept_by(Some(id)))).for_each(keep);
            }
            _ if kept_by(Some(id))(&definition) => keep(definition),
            _ => {}
        }
    }
    live
}

fn push_operands(module: &LiveModule, inst: Inst, ids: &mut Vec<Id>) {
    for operand in module.operands(inst) {
        match operand {
            Ok(operand) => ids.extend(operand.id()),
            // Any word of an unknown instruction may be an id.
            Err(_) => return ids.extend(module.get(inst).words().iter().map(|&it| Id(it))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{PASSES, tests::switched_off};
    use crate::snapshot::assert_effect;

    #[test]
    fn only_what_the_dead_arm_needed_goes() {
        let source = "OpDecorate %on SpecId 0
            %on = OpSpecConstantTrue %bool
            %to_private = OpTypePointer Private %uint
            %to_local = OpTypePointer Function %uint
            %total = OpVariable %to_private Private
            %main = OpFunction %void None %action
            %entry = OpLabel
            %sum = OpVariable %to_local Function
            %never_used = OpIMul %uint %n %n
            %old = OpLoad %uint %sum
            %new = OpIAdd %uint %old %n
            OpStore %sum %new
            OpSelectionMerge %end None
            OpBranchConditional %on %then %end
            %then = OpLabel
            OpStore %total %new
            %call = OpFunctionCall %void %helper
            OpBranch %end
            %end = OpLabel
            OpReturn
            OpFunctionEnd
            %helper = OpFunction %void None %action
            %body = OpLabel
            OpReturn
            OpFunctionEnd";
        assert_effect!(source, &mut switched_off(), PASSES);
    }
}
