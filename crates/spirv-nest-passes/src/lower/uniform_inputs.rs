//! Passes the built-ins that are the same in a whole workgroup down to the functions that read them.
//!
//! In WGSL an input is a parameter of the entry point. Any other function would get it through a private
//! variable, whose value never counts as uniform. A barrier under a test of it would then be refused.

use std::collections::BTreeMap;

use spirv_nest::op::{self, Mask};
use spirv_nest::{BuiltIn, Capability, Editor, Id, Opcode, Place};

use super::code::Result;
use super::pointers::Derived;
use super::{Dialect, Session, built_ins, initializers};

pub(super) fn pass_as_values(editor: &mut Editor<'_>, session: &mut Session) -> Result<()> {
    let needs_uniformity = || {
        editor.has_opcode(Opcode::ControlBarrier)
            || editor.has_capability(Capability::GroupNonUniform)
    };
    if session.dialect != Dialect::WebGpu
        || !editor.has_opcode(Opcode::FunctionCall)
        || !needs_uniformity()
    {
        return Ok(());
    }
    for found in built_ins::all(editor) {
        if any_of!(found.kind, BuiltIn: WorkgroupId NumWorkgroups NumSubgroups SubgroupSize)
            && found.member.is_none()
            && let Some(ty) = editor.pointee(found.variable)
        {
            pass_down(editor, found.variable, ty)?;
        }
    }
    Ok(())
}

fn pass_down(editor: &mut Editor<'_>, variable: Id, ty: Id) -> Result<()> {
    let entries: Vec<Id> = editor.entry_points().iter().map(|it| it.function).collect();
    let mut derived = Derived::from(editor, variable);
    let is_in_callee = |inst| {
        editor
            .function_of(inst)
            .is_some_and(|it| !entries.contains(&it))
    };
    derived.accesses.retain(|it| is_in_callee(it.user));
    derived.pointers.retain(|&it| is_in_callee(it));
    if derived
        .accesses
        .iter()
        .any(|it| editor.opcode(it.user) != Opcode::Load)
    {
        return Ok(());
    }

    // The value of the built-in in each function that needs it.
    let mut values: BTreeMap<Id, Id> = BTreeMap::new();
    let mut pending: Vec<Id> = derived
        .accesses
        .iter()
        .filter_map(|it| editor.function_of(it.user))
        .collect();
    let mut calls = Vec::new();
    while let Some(function) = pending.pop() {
        if values.contains_key(&function) {
            continue;
        }
        let value = if entries.contains(&function) {
            let start: Place<'_> = initializers::start_of(editor, function);
            editor.at(start)?.ins().load(ty, variable, Mask::NONE)?
        } else {
            for call in editor.users(function) {
                if editor.decode::<op::FunctionCall>(call).is_some() {
                    pending.extend(editor.function_of(call));
                    calls.push(call);
                }
            }
            editor.add_param_to_function(function, ty)?
        };
        if let Some(name) = editor.name(variable).map(String::from) {
            editor.globals().set_name(value, &name)?;
        }
        values.insert(function, value);
    }
    let value_at =
        |editor: &Editor<'_>, inst| values[&editor.function_of(inst).expect("it is in a function")];
    for call in calls {
        let value = value_at(editor, call);
        editor.add_call_argument(call, value)?;
    }
    for access in &derived.accesses {
        let value = value_at(editor, access.user);
        access.read_from(editor, value)?;
    }
    Ok(derived.remove_pointers(editor)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn a_callee_gets_the_workgroup_id_as_a_parameter() {
        let source = "; own entry points
            OpEntryPoint GLCompute %main \"main\" %group
            OpExecutionMode %main LocalSize 8 1 1
            OpDecorate %group BuiltIn WorkgroupId
            %two = OpConstant %uint 2
            %shared = OpConstant %uint 264
            %uvec3 = OpTypeVector %uint 3
            %to_uvec3 = OpTypePointer Input %uvec3
            %to_uint = OpTypePointer Input %uint
            %group = OpVariable %to_uvec3 Input
            %main = OpFunction %void None %action
            %entry = OpLabel
            %call = OpFunctionCall %void %work
            OpReturn
            OpFunctionEnd
            %work = OpFunction %void None %action
            %start = OpLabel
            %axis = OpAccessChain %to_uint %group %two
            %z = OpLoad %uint %axis
            OpControlBarrier %two %two %shared
            OpReturn
            OpFunctionEnd";
        let mut session = Session {
            dialect: Dialect::WebGpu,
            ..Session::default()
        };
        assert_effect!(source, &mut session, PASSES);
    }
}
