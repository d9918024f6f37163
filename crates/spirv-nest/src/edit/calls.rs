//! Calls follow the parameters of their callees.

use super::error::{Mistake, Result, require};
use crate::binary::{Id, Instruction, Instructions, Opcode, push_instruction};
use crate::collections::Map;
use crate::draft::{Functions, Globals};
use crate::module::callee;

/// For each function that is new or has other parameters now: the type of each parameter that it
/// has, and `None` for each that it had.
pub(super) type Signatures = Map<Id, Vec<Option<Id>>>;

/// Drops the arguments of removed parameters, and checks the others.
pub(super) fn follow(
    globals: &Globals<'_>,
    functions: &mut Functions,
    signatures: &Signatures,
) -> Result<()> {
    if signatures.is_empty() {
        return Ok(());
    }
    // A function that has been removed may still be inlined.
    let mut callers: Vec<Id> = globals
        .input
        .functions()
        .map(|it| it.id())
        .chain(functions.changed_ids())
        .collect();
    callers.sort_unstable();
    callers.dedup();
    for caller in callers {
        let old = functions.words(globals.input, caller);
        let signature = |it: Instruction<'_>| signatures.get(&callee(it)?);
        if !Instructions::new(old, 0).any(|it| signature(it).is_some()) {
            continue;
        }
        let types: Map<Id, Id> = Instructions::new(old, 0)
            .filter_map(|it| it.result_id().zip(it.result_type()))
            .collect();
        let type_of = |value: Id| {
            types
                .get(&value)
                .copied()
                .or_else(|| globals.definition(value)?.result_type())
        };
        let mut words = Vec::with_capacity(old.len());
        for instruction in Instructions::new(old, 0) {
            let Some(params) = signature(instruction) else {
                words.extend_from_slice(instruction.words());
                continue;
            };
            let (head, arguments) = instruction.words_from(1).split_at(3);
            let kept = || arguments.iter().zip(params).filter(|it| it.1.is_some());
            // The type of a removed variable is not known any more; its use is reported later.
            let fits = arguments.len() == params.len()
                && kept().all(|(&it, &ty)| type_of(Id(it)).is_none_or(|it| Some(it) == ty));
            require(
                fits || globals.is_removed(caller),
                Mistake::Call(Id(head[1]), Id(head[2])),
            )?;
            push_instruction(
                &mut words,
                Opcode::FunctionCall,
                head.iter().chain(kept().map(|it| it.0)).copied(),
            );
        }
        if words != old {
            functions.set(caller, words);
        }
    }
    Ok(())
}
