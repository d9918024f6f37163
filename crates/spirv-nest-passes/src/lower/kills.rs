//! Makes sure that a killed invocation ends.
//!
//! WGSL's `discard` only demotes: the invocation runs on without effects, with whatever values the shader has
//! not prepared for it. That is harmless, and keeps its neighbours' derivatives right, unless a loop or a
//! subgroup operation follows. If one does, each kill becomes a `discard` and a return, and each caller
//! returns in turn.

use std::collections::BTreeSet;

use spirv_nest::analysis::CallGraph;
use spirv_nest::op::{self, Mask};
use spirv_nest::{
    Capability, ConstructKind, ControlFlowStructurizer, Editor, Event, FunctionEditor, Id,
    Instruction, Module, Opcode, StorageClass, Type,
};

use super::code::Numbers;
use super::{Dialect, Session};
use crate::PassError;

pub(super) fn end_invocations(
    editor: &mut Editor<'_>,
    session: &mut Session,
) -> Result<(), PassError> {
    for inst in editor.find(&[Opcode::TerminateInvocation]) {
        if let Some(label) = editor.label_of(inst) {
            editor.set_ending(label, Opcode::Kill)?;
        }
    }
    let may_run_on = || {
        editor.has_opcode(Opcode::LoopMerge) || editor.has_capability(Capability::GroupNonUniform)
    };
    if !editor.has_opcode(Opcode::Kill) || !may_run_on() {
        return Ok(());
    }
    let Some(killing) = functions_to_leave(&*editor.snapshot()?)? else {
        return Ok(());
    };
    let entries: BTreeSet<Id> = editor.entry_points().iter().map(|it| it.function).collect();
    let flag = match killing.is_subset(&entries) {
        true => None,
        false => {
            let boolean = editor.bool_type()?;
            let initial = editor.constant_with_bits(boolean, 0)?;
            let flag =
                editor
                    .globals()
                    .add_variable(StorageClass::Private, boolean, Some(initial))?;
            editor.globals().set_name(flag, "is_killed")?;
            Some(flag)
        }
    };
    let discard = match session.dialect {
        Dialect::Naga => Some(kill_function(editor)?),
        Dialect::Wgpu | Dialect::WebGpu => {
            editor
                .globals()
                .add_capability(Capability::DemoteToHelperInvocation);
            editor
                .globals()
                .add_extension("SPV_EXT_demote_to_helper_invocation")?;
            None
        }
    };
    for &function in &killing {
        editor.edit_function(function, |edit| {
            leave(edit, function, &killing, flag, discard)
        })?;
    }
    session.has_new_branches = true;
    Ok(())
}

/// Adds a function that only kills. A call of it can stand in the middle of a block, where `OpKill` cannot.
pub(crate) fn kill_function(editor: &mut Editor<'_>) -> Result<Id, PassError> {
    let void = editor.type_id(Type::Void)?;
    let kill = editor.add_function(void, &[], |it| it.end(it.entry(), Opcode::Kill, &[]))?;
    editor.globals().set_name(kill, "kill")?;
    Ok(kill)
}

/// The functions that kill, or call one that does. `None` if no loop or subgroup operation can follow a kill.
fn functions_to_leave(module: &Module<'_>) -> Result<Option<BTreeSet<Id>>, PassError> {
    let (mut killing, mut unsafe_after_kill) = (BTreeSet::new(), BTreeSet::new());
    let (mut structurizer, mut must_leave) = (ControlFlowStructurizer::new(), false);
    let callee = |it: Instruction<'_>| Some(it.decode::<op::FunctionCall>()?.function);
    // Callees come first.
    for id in CallGraph::new(module).reachable_from(module.entry_points().map(|it| it.function())) {
        let Some(function) = module.function(id) else {
            continue;
        };
        for event in structurizer.structurize(function)?.walk() {
            let mut note = |is_unsafe: bool, kills: bool, killing: &mut BTreeSet<Id>| {
                must_leave |= is_unsafe && killing.contains(&id);
                killing.extend(kills.then_some(id));
                is_unsafe.then_some(id)
            };
            match event {
                // A loop can run after any kill that comes before its end, so it is checked at its end.
                Event::LeaveConstruct(it) if it.kind() == ConstructKind::Loop => {
                    unsafe_after_kill.extend(note(true, false, &mut killing));
                }
                Event::Block(block) => {
                    for it in block.instructions().chain(block.terminator()) {
                        let facts = module.facts(it);
                        let is_unsafe = (facts.is_tangled()
                            && !facts.takes_derivative()
                            && it.result_id().is_some())
                            || callee(it).is_some_and(|it| unsafe_after_kill.contains(&it));
                        let kills = it.opcode() == Opcode::Kill
                            || callee(it).is_some_and(|it| killing.contains(&it));
                        unsafe_after_kill.extend(note(is_unsafe, kills, &mut killing));
                    }
                }
                _ => {}
            }
        }
    }
    Ok(must_leave.then_some(killing))
}

/// Makes `function` return at each kill, and after each call in which the invocation was killed. `flag` is
/// the variable that tells callers of a kill. `discard` is the function that stands for a demotion, if there
/// is one.
fn leave(
    edit: &mut FunctionEditor<'_>,
    function: Id,
    killing: &BTreeSet<Id>,
    flag: Option<Id>,
    discard: Option<Id>,
) -> Result<(), PassError> {
    let (ty, boolean, void) = (
        edit.type_id_of(function)?,
        edit.bool_type()?,
        edit.type_id(Type::Void)?,
    );
    let result = (ty != void).then(|| edit.undef(ty)).transpose()?;
    for inst in edit.instructions(function) {
        let call = edit.decode::<op::FunctionCall>(inst);
        if let Some(flag) = flag.filter(|_| call.is_some_and(|it| killing.contains(&it.function))) {
            let is_killed = edit.after(inst)?.ins().load(boolean, flag, Mask::NONE)?;
            let load = edit.defining(is_killed).expect("it has just been added");
            edit.return_if(load.after(), is_killed, result)?;
        } else if let Some(label) = edit
            .label_of(inst)
            .filter(|_| edit.opcode(inst) == Opcode::Kill)
        {
            let truth = edit.constant_with_bits(boolean, 1)?;
            let mut code = edit.before(inst)?;
            if let Some(flag) = flag {
                code.ins().store(flag, truth, Mask::NONE)?;
            }
            match discard {
                Some(discard) => _ = code.ins().function_call(void, discard, &[])?,
                None => _ = code.ins().demote_to_helper_invocation()?,
            }
            edit.set_return(label, result)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn a_kill_in_a_callee_ends_the_loop_of_its_caller() {
        let source = "; own entry points
            OpEntryPoint Fragment %main \"main\"
            OpExecutionMode %main OriginUpperLeft
            %main = OpFunction %void None %action
            %entry = OpLabel
            OpBranch %header
            %header = OpLabel
            OpLoopMerge %end %latch None
            OpBranch %body
            %body = OpLabel
            %call = OpFunctionCall %void %clip
            OpBranch %latch
            %latch = OpLabel
            OpBranch %header
            %end = OpLabel
            OpUnreachable
            OpFunctionEnd
            %clip = OpFunction %void None %action
            %start = OpLabel
            OpKill
            OpFunctionEnd";
        let mut session = Session {
            dialect: Dialect::WebGpu,
            ..Session::default()
        };
        assert_effect!(source, &mut session, PASSES);
    }
}
