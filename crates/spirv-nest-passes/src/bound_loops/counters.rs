//! Declares the budget counters, and passes each to the function of its loop.
//!
//! A counter holds how many more times its loop's header may run. It is never reset.

use std::collections::{HashMap, HashSet};

use spirv_nest::op::MemoryOperands;
use spirv_nest::{Decoration, EditError, Editor, Id, LiveModule, Place, StorageClass, Type};

use super::Bounding;
use super::plan::{Callers, Outline, describe};
use crate::PassError;

/// The most parameters that SPIR-V allows a function.
const MAX_PARAMS: usize = 255;

/// Where the budget counters live.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    /// One Private variable for each loop. Kernels do not have that storage class, and WGSL treats
    /// such a variable as divergent.
    Private,
    /// One Function variable for each loop, which the entry point declares and calls pass down.
    Passed,
    /// Like `Passed`, but each chain of calls to a loop has its own variable, with an equal share
    /// of the budget. A call in divergent flow then has no effect on a call in uniform flow.
    PassedPerCall,
}

/// A counter that a function needs, for one of its own loops or to pass to a callee.
#[derive(Clone, Copy)]
struct Slot {
    header: Id,
    allowance: u32,
}

/// Gives each function its counters, and passes them to its calls.
pub(super) fn declare(editor: &mut Editor<'_>, job: &mut Bounding) -> Result<(), PassError> {
    let (storage, all_slots) = (job.storage, slots(editor, job)?);
    for (outline, slots) in
        (job.plan.functions.iter().zip(&all_slots)).filter(|it| !it.1.is_empty())
    {
        let old_params = editor.params(outline.id);
        let pointers = shares(slots).map(|share| add_counter(editor, outline, storage, share));
        let pointers = pointers.collect::<Result<Vec<Id>, EditError>>()?;
        let by_header = || {
            slots
                .iter()
                .map(|it| it.header)
                .zip(pointers.iter().copied())
        };
        let own = outline.loops.iter().filter(|it| it.needs_budget).count();
        job.budgets.extend(by_header().take(own));
        if storage == Storage::Private {
            continue;
        }

        let (by_header, mut in_order): (HashMap<Id, Id>, _) =
            (by_header().collect(), pointers[own..].iter());
        for call in &outline.calls {
            for slot in &all_slots[call.callee] {
                let pointer = match storage {
                    Storage::PassedPerCall => *in_order.next().expect("each call has its slots"),
                    _ => by_header[&slot.header],
                };
                // A call that cannot run may be gone by now.
                if let Some(inst) = editor.defining(call.result) {
                    editor.add_call_argument(inst, pointer)?;
                }
            }
        }
        if outline.callers == Callers::Both {
            wrap_export(editor, outline.id, &old_params, slots)?;
        }
    }
    Ok(())
}

/// The slots of each function of the plan. Those of a function's own loops come first.
fn slots(module: &LiveModule, job: &Bounding) -> Result<Vec<Vec<Slot>>, PassError> {
    let mut slots: Vec<Vec<Slot>> = Vec::new();
    for function in &job.plan.functions {
        let budgeted = function.loops.iter().filter(|it| it.needs_budget);
        let mut needed: Vec<Slot> = budgeted
            .map(|it| Slot {
                header: it.header,
                allowance: it.allowance,
            })
            .collect();
        let mut seen = HashSet::new();
        for call in (function.calls.iter()).filter(|_| job.storage != Storage::Private) {
            let passed = &slots[call.callee];
            require_room(module, &job.plan.functions[call.callee], passed.len())?;
            let is_new =
                |it: &&Slot| job.storage == Storage::PassedPerCall || seen.insert(it.header);
            needed.extend(passed.iter().filter(is_new));
        }
        slots.push(needed);
    }
    Ok(slots)
}

/// Returns a pointer to a counter: a new variable that starts at `share`, or a new parameter.
fn add_counter(
    editor: &mut Editor<'_>,
    function: &Outline,
    storage: Storage,
    share: u32,
) -> Result<Id, EditError> {
    let uint = editor.uint_type()?;
    if storage == Storage::Private {
        let share = editor.uint(share)?;
        (editor.globals()).add_variable(StorageClass::Private, uint, Some(share))
    } else if function.callers == Callers::Outside {
        let entry = editor.entry_label(function.id).expect("it has a body");
        let mut cursor = editor.at(Place::Start(entry))?;
        let (variable, share) = (cursor.local_variable(uint, None)?, cursor.uint(share)?);
        cursor.ins().store(variable, share, MemoryOperands::NONE)?;
        Ok(variable)
    } else {
        let ty = editor.pointer_type(StorageClass::Function, uint)?;
        editor.add_param_to_function(function.id, ty)
    }
}

/// Exports a wrapper in place of `function`, which now takes counters. The wrapper has the function's
/// `old_params`, and declares the counters.
fn wrap_export(
    editor: &mut Editor<'_>,
    function: Id,
    old_params: &[Id],
    slots: &[Slot],
) -> Result<(), EditError> {
    let result_type = editor.type_of(function).expect("it is a function");
    let returns_value = editor.ty(result_type) != Some(Type::Void);
    let types: Vec<Id> = (old_params.iter().filter_map(|&it| editor.type_of(it))).collect();
    let wrapper = editor.add_function(result_type, &types, |builder| {
        let mut arguments = builder.params().to_vec();
        let mut cursor = builder.append_to(builder.entry())?;
        for share in shares(slots) {
            let (uint, share) = (cursor.uint_type()?, cursor.uint(share)?);
            arguments.push(cursor.local_variable(uint, Some(share))?);
        }
        let result = (cursor.ins()).function_call(result_type, function, &arguments)?;
        builder.return_from(builder.entry(), returns_value.then_some(result))
    })?;
    for (&original, copy) in old_params.iter().zip(editor.params(wrapper)) {
        editor.globals().copy_decorations(original, copy)?;
    }
    editor.globals().copy_decorations(function, wrapper)?;
    (editor.globals()).undecorate(function, Decoration::LinkageAttributes);
    Ok(())
}

/// The value that each counter starts with. The counters of one loop share its allowance equally.
fn shares(slots: &[Slot]) -> impl Iterator<Item = u32> {
    let mut sharers: HashMap<Id, u32> = HashMap::new();
    for slot in slots {
        *sharers.entry(slot.header).or_default() += 1;
    }
    (slots.iter()).map(move |it| (it.allowance / sharers[&it.header]).max(1))
}

/// Fails unless `callee` can take `count` more parameters.
fn require_room(module: &LiveModule, callee: &Outline, count: usize) -> Result<(), PassError> {
    let obstacle = match count {
        0 => return Ok(()),
        _ if callee.callers == Callers::Outside => "an entry point cannot get parameters",
        _ if module.params(callee.id).len() + count > MAX_PARAMS => {
            "SPIR-V allows only 255 parameters"
        }
        _ => return Ok(()),
    };
    Err(PassError::Unfit(format!(
        "calls must pass {count} budget counters to {}, but {obstacle}; a lower limit or a higher \
         budget needs fewer counters",
        describe(callee.id, module.name(callee.id).as_deref())
    )))
}

#[cfg(test)]
mod tests {
    use super::super::tests::plan;
    use super::*;
    use crate::snapshot::assert_effect;

    #[test]
    fn each_call_passes_its_own_share() {
        let source = "%main = OpFunction %void None %action
            %start = OpLabel
            %first = OpFunctionCall %void %spin
            %second = OpFunctionCall %void %spin
            OpReturn
            OpFunctionEnd
            %spin = OpFunction %void None %action
            %entry = OpLabel
            OpBranch %header
            %header = OpLabel
            OpLoopMerge %end %header None
            OpBranchConditional %c %header %end
            %end = OpLabel
            OpReturn
            OpFunctionEnd";
        let plan = plan(source, 8, 10);
        assert_effect!(
            source,
            &mut Bounding::new(&plan, Storage::PassedPerCall),
            &[declare]
        );
    }
}
