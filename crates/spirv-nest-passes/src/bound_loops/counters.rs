//! Declares the budget counters, and leads each to the function of its loop.
//!
//! A counter holds how many more times its loop's header may run. It is never reset.

use std::collections::{HashMap, HashSet};

use spirv_nest::{
    Decoration, EditError, Editor, Function, FunctionEditor, Id, Module, Opcode, Place,
    StorageClass, Type,
};

use super::plan::{Callers, Outline, Plan, describe};
use crate::PassError;
use crate::cursor::{Cursor, entry_label, words};

/// The most parameters that SPIR-V allows a function.
const MAX_PARAMS: usize = 255;

/// Where the budget counters live.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    /// One Private variable for each loop. Kernels have no such class, and WGSL takes it to be divergent.
    Private,
    /// One Function variable for each loop, which the entry point declares and calls pass down.
    Passed,
    /// As `Passed`, but each chain of calls to a loop has its own variable, with an equal share of the
    /// budget. A call in divergent flow then has no effect on a call in uniform flow.
    PassedPerCall,
}

/// A counter that a function needs, for one of its own loops or to pass to a callee.
#[derive(Clone, Copy)]
struct Slot {
    header: Id,
    allowance: u32,
}

pub(super) struct Counters {
    storage: Storage,
    /// The slots of each function of the plan. Those of its own loops come first.
    slots: Vec<Vec<Slot>>,
}

impl Counters {
    pub(super) fn new(
        module: &Module<'_>,
        plan: &Plan,
        storage: Storage,
    ) -> Result<Self, PassError> {
        let mut slots: Vec<Vec<Slot>> = Vec::new();
        for function in &plan.functions {
            let budgeted = function.loops.iter().filter(|it| it.needs_budget);
            let mut needed: Vec<Slot> = budgeted
                .map(|it| Slot {
                    header: it.header,
                    allowance: it.allowance,
                })
                .collect();
            let mut seen = HashSet::new();
            for call in (function.calls.iter()).filter(|_| storage != Storage::Private) {
                let passed = &slots[call.callee];
                require_room(module, &plan.functions[call.callee], passed.len())?;
                let is_new =
                    |it: &&Slot| storage == Storage::PassedPerCall || seen.insert(it.header);
                needed.extend(passed.iter().filter(is_new));
            }
            slots.push(needed);
        }
        Ok(Self { storage, slots })
    }

    /// Whether the function at `position` in the plan declares or passes a counter.
    pub(super) fn concern(&self, position: usize) -> bool {
        !self.slots[position].is_empty()
    }

    /// Gives the function at `position` its counters, and passes them to its calls. Returns a pointer to
    /// the counter of each of its own loops, by header.
    pub(super) fn declare(
        &self,
        edit: &mut FunctionEditor<'_>,
        module: &Module<'_>,
        outline: &Outline,
        position: usize,
    ) -> Result<HashMap<Id, Id>, PassError> {
        let slots = &self.slots[position];
        let function = module.function(outline.id).expect("the plan has it");
        let mut cursor = Cursor::new(edit, module, Place::Start(entry_label(function)));
        let mut pointers = Vec::with_capacity(slots.len());
        for share in shares(slots) {
            let (uint, class) = (cursor.uint_type()?, StorageClass::Function.0);
            pointers.push(if self.storage == Storage::Private {
                let share = cursor.uint(share)?;
                (cursor.edit.globals()).add_variable(StorageClass::Private, uint, Some(share))?
            } else if outline.callers == Callers::Outside {
                let (variable, share) = (cursor.local_variable(uint)?, cursor.uint(share)?);
                cursor.store(variable, share)?;
                variable
            } else {
                let ty = (cursor.edit).declare_type(Opcode::TypePointer, &[class, uint.0])?;
                cursor.edit.add_function_param(ty)?
            });
        }

        let headers = slots.iter().map(|it| it.header);
        let by_header: HashMap<Id, Id> = headers.zip(pointers.iter().copied()).collect();
        let own = outline.loops.iter().filter(|it| it.needs_budget).count();
        let mut in_order = pointers[own..].iter();
        for call in (outline.calls.iter()).filter(|_| self.storage != Storage::Private) {
            let instruction = module.definition(call.result);
            for slot in &self.slots[call.callee] {
                let pointer = match self.storage {
                    Storage::PassedPerCall => *in_order.next().expect("each call has its slots"),
                    _ => by_header[&slot.header],
                };
                // A call that cannot run may be gone by now.
                if let Some(instruction) = instruction {
                    edit.add_call_argument(instruction, pointer)?;
                }
            }
        }
        Ok(by_header)
    }

    /// If an exported function has been given counters as parameters, exports in its place a wrapper that
    /// has its old signature and declares them.
    pub(super) fn wrap_export(
        &self,
        editor: &mut Editor<'_>,
        function: Function<'_>,
        outline: &Outline,
        position: usize,
    ) -> Result<(), EditError> {
        let is_passed = self.storage != Storage::Private && self.concern(position);
        let is_needed = is_passed && outline.callers == Callers::Both;
        let Some(result_type) = function.return_type().filter(|_| is_needed) else {
            return Ok(());
        };
        let types: Vec<Id> = function.params().map(|it| it.ty()).collect();
        let mut params = Vec::new();
        let wrapper = editor.add_function(result_type, &types, |builder| {
            params = builder.params().to_vec();
            let (entry, class) = (builder.entry(), StorageClass::Function.0);
            let uint = builder.globals().declare_type(Opcode::TypeInt, &[32, 0])?;
            let pointer = builder
                .globals()
                .declare_type(Opcode::TypePointer, &[class, uint.0])?;
            let mut operands = [vec![outline.id.0], words(&params)].concat();
            for share in shares(&self.slots[position]) {
                let share = builder
                    .globals()
                    .declare_constant(Opcode::Constant, uint, &[share])?;
                operands.push(
                    builder
                        .compute(entry, Opcode::Variable, pointer, &[class, share.0])?
                        .0,
                );
            }
            let result = builder.compute(entry, Opcode::FunctionCall, result_type, &operands)?;
            match function.module().ty(result_type) {
                Some(Type::Void) => builder.end(entry, Opcode::Return, &[]),
                _ => builder.end(entry, Opcode::ReturnValue, &[result.0]),
            }
        })?;
        let mut globals = editor.globals();
        for (original, copy) in function.params().zip(params) {
            globals.copy_decorations(original.id(), copy)?;
        }
        globals.copy_decorations(outline.id, wrapper)?;
        globals.undecorate(outline.id, Decoration::LinkageAttributes);
        Ok(())
    }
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
fn require_room(module: &Module<'_>, callee: &Outline, count: usize) -> Result<(), PassError> {
    let params = || (module.function(callee.id)).map_or(0, |it| it.params().count());
    let obstacle = match count {
        0 => return Ok(()),
        _ if callee.callers == Callers::Outside => "an entry point cannot get parameters",
        _ if params() + count > MAX_PARAMS => "SPIR-V allows only 255 parameters",
        _ => return Ok(()),
    };
    Err(PassError::Unfit(format!(
        "calls must pass {count} budget counters to {}, but {obstacle}; a lower limit or a higher \
         budget needs fewer counters",
        describe(module, callee.id)
    )))
}
