//! Inlines the calls through which naga loses track of an image or a sampler: those that are passed an
//! array of them, an element of one, or one that compares depths.

use std::collections::HashSet;

use spirv_nest::analysis::CallGraph;
use spirv_nest::{Editor, Function, Id, Module, Opcode, Type};

use super::bindings::Sampling;
use super::{Outcome, Session};
use crate::types::{innermost, pointee};

pub(super) fn inline(module: &Module<'_>, _: &mut Session<'_>) -> Outcome {
    let params = module.functions().flat_map(Function::params);
    let mut handles: Vec<Id> = params
        .map(|it| it.id())
        .filter(|&id| handle_type(module, id).is_some())
        .collect();
    if handles.is_empty() {
        return Ok(None);
    }
    handles.extend(module.variables().map(|it| it.id));
    let sampling = Sampling::of_handles(module);
    let is_unpassable = |id: &Id| {
        handle_type(module, *id).is_some_and(|ty| ty != innermost(module, ty))
            || sampling.get(id).is_some_and(|it| it.compares)
    };
    let mut calls = Calls {
        unpassable: handles.into_iter().filter(is_unpassable).collect(),
        inlined: Vec::new(),
        still_called: HashSet::new(),
    };
    let callees_first = CallGraph::new(module).reachable_from(module.functions().map(Function::id));
    for function in callees_first
        .iter()
        .rev()
        .filter_map(|&id| module.function(id))
    {
        calls.follow(function);
    }

    let spent: Vec<Function<'_>> = module
        .functions()
        .filter(|&it| calls.is_spent(it))
        .collect();
    if calls.inlined.is_empty() && spent.is_empty() {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    for call in calls.inlined {
        editor.inline(call)?;
    }
    for function in spent {
        editor.globals().remove_function(function.id())?;
    }
    Ok(Some(editor.finish()?))
}

struct Calls {
    /// The handles that may not be passed, and each value or parameter that comes from one.
    unpassable: HashSet<Id>,
    inlined: Vec<Id>,
    still_called: HashSet<Id>,
}

impl Calls {
    /// Its callers must have been followed.
    fn follow(&mut self, function: Function<'_>) {
        for user in function.instructions() {
            let Some((result, operand)) = user.result_id().zip(user.id(3)) else {
                continue;
            };
            if user.opcode() == Opcode::FunctionCall {
                let params = function
                    .module()
                    .function(operand)
                    .into_iter()
                    .flat_map(Function::params);
                let passed: Vec<Id> = params
                    .zip(user.words_from(4))
                    .filter(|&(_, &argument)| self.unpassable.contains(&Id(argument)))
                    .map(|(param, _)| param.id())
                    .collect();
                if passed.is_empty() {
                    self.still_called.insert(operand);
                } else {
                    self.inlined.push(result);
                    self.unpassable.extend(passed);
                }
            } else if any_of!(user.opcode(), Opcode: AccessChain InBoundsAccessChain Load CopyObject)
                && self.unpassable.contains(&operand)
            {
                self.unpassable.insert(result);
            }
        }
    }

    /// naga also reads a function that nothing calls.
    fn is_spent(&self, function: Function<'_>) -> bool {
        !self.still_called.contains(&function.id())
            && function
                .params()
                .any(|it| self.unpassable.contains(&it.id()))
    }
}

/// The type that `value` has or points to, if that is an image, a sampler or an array of them.
fn handle_type(module: &Module<'_>, value: Id) -> Option<Id> {
    let ty = pointee(module, value).or_else(|| module.type_of(value))?;
    let element = module.ty(innermost(module, ty))?;
    matches!(
        element,
        Type::Image(_) | Type::Sampler | Type::SampledImage { .. }
    )
    .then_some(ty)
}
