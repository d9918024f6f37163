//! Inlines the calls through which naga loses track of an image or a sampler: those that are passed an
//! array of them, an element of such an array, or one that compares depths.

use std::collections::{BTreeSet, HashSet};

use spirv_nest::{Editor, Id, LiveModule, Opcode, Type, op};

use super::Session;
use super::sampling::{COMPARING, handles_used_by};
use crate::PassError;

pub(super) fn inline(editor: &mut Editor<'_>, _: &mut Session) -> Result<(), PassError> {
    let params = editor.find(&[Opcode::FunctionParameter]).into_iter();
    let params = params.filter_map(|it| editor.get(it).result_id());
    let mut handles: Vec<Id> = params
        .filter(|&id| handle_type(editor, id).is_some())
        .collect();
    if handles.is_empty() {
        return Ok(());
    }
    handles.extend(editor.variables().iter().map(|it| it.id));
    let comparing = handles_used_by(editor, &COMPARING);
    handles.retain(|&id| {
        comparing.contains(&id)
            || handle_type(editor, id).is_some_and(|ty| ty != editor.innermost_element(ty))
    });
    let (unpassable, inlined) = follow(editor, handles);

    // naga also reads a function that nothing calls, so such a callee has to go.
    let is_spent = |&function: &Id| {
        let calls = || {
            editor
                .users(function)
                .into_iter()
                .filter_map(|it| editor.decode::<op::FunctionCall>(it))
        };
        editor
            .params(function)
            .iter()
            .any(|it| unpassable.contains(it))
            && calls().all(|it| inlined.contains(&it.id))
    };
    let spent: Vec<Id> = editor.functions().into_iter().filter(is_spent).collect();
    for call in inlined {
        editor.inline(call)?;
    }
    for function in spent {
        editor.globals().remove_function(function)?;
    }
    Ok(())
}

/// Returns every value and parameter that comes from one of the `pending` handles, and the calls that
/// pass one.
fn follow(module: &LiveModule, mut pending: Vec<Id>) -> (HashSet<Id>, BTreeSet<Id>) {
    let (mut values, mut calls) = (HashSet::new(), BTreeSet::new());
    while let Some(handle) = pending.pop() {
        if !values.insert(handle) {
            continue;
        }
        for user in module.users(handle).into_iter().map(|it| module.get(it)) {
            if let Some(call) = user.decode::<op::FunctionCall>() {
                let params = module
                    .params(call.function)
                    .into_iter()
                    .zip(&call.arguments);
                pending.extend(params.filter(|it| *it.1 == handle).map(|it| it.0));
                calls.insert(call.id);
            } else if user.opcode() == Opcode::Load || user.forwarded_pointer() == Some(handle) {
                pending.extend(user.result_id());
            }
        }
    }
    (values, calls)
}

/// The type that `value` has or points to, if that is an image, a sampler or an array of them.
fn handle_type(module: &LiveModule, value: Id) -> Option<Id> {
    let ty = module.pointee(value).or_else(|| module.type_of(value))?;
    let element = module.ty(module.innermost_element(ty))?;
    matches!(
        element,
        Type::Image(_) | Type::Sampler | Type::SampledImage { .. }
    )
    .then_some(ty)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legalize::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn a_call_that_is_passed_an_element_is_inlined() {
        let source = "%float = OpTypeFloat 32
            %two = OpConstant %uint 2
            %image = OpTypeImage %float 2D 0 0 0 1 Unknown
            %images = OpTypeArray %image %two
            %to_image = OpTypePointer UniformConstant %image
            %to_images = OpTypePointer UniformConstant %images
            %all = OpVariable %to_images UniformConstant
            %takes_image = OpTypeFunction %void %to_image
            %main = OpFunction %void None %action
            %entry = OpLabel
            %element = OpInBoundsAccessChain %to_image %all %n
            %call = OpFunctionCall %void %helper %element
            OpReturn
            OpFunctionEnd
            %helper = OpFunction %void None %takes_image
            %param = OpFunctionParameter %to_image
            %body = OpLabel
            %loaded = OpLoad %image %param
            OpReturn
            OpFunctionEnd";
        assert_effect!(source, &mut Session::default(), PASSES);
    }
}
