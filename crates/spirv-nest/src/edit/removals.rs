//! Nothing may use what has been removed, but for debug information, which lets go of it.

use super::error::{Mistake, Result};
use crate::binary::{DebugOp, Id, Instruction, Instructions, Opcode, Role};
use crate::collections::Map;
use crate::draft::{Functions, Globals};

/// What becomes of an instruction.
enum Fate {
    Stays,
    Goes,
    /// These of its words name something that is gone.
    Forgets(Vec<usize>),
}

pub(super) fn settle(globals: &mut Globals<'_>, functions: &mut Functions) -> Result<()> {
    if !globals.has_removals() {
        return Ok(());
    }
    settle_globals(globals)?;
    for id in functions.ids(globals) {
        let old = functions.words(globals.input, id);
        let mut words = Vec::with_capacity(old.len());
        for instruction in Instructions::new(old, 0) {
            if let Fate::Stays = fate(globals, instruction, || format!("the function {id}"))? {
                words.extend_from_slice(instruction.words());
            }
        }
        if words.len() < old.len() {
            functions.set(id, words);
        }
    }
    Ok(())
}

fn settle_globals(globals: &mut Globals<'_>) -> Result<()> {
    let old = globals
        .input
        .outside_bodies()
        .filter_map(Instruction::result_id);
    let new = globals.defined_since(0).filter_map(Instruction::result_id);
    // The `DebugInfoNone` of each set.
    let mut nones: Map<u32, Id> = Map::default();
    for id in old.chain(new).collect::<Vec<Id>>() {
        let Some(global) = globals
            .definition(id)
            .filter(|it| !it.opcode().role().is_annotation())
        else {
            continue;
        };
        match fate(globals, global, || id.to_string())? {
            Fate::Stays => {}
            Fate::Goes => globals.remove(id),
            Fate::Forgets(indices) => {
                let (opcode, mut words) = (global.opcode(), global.words().to_vec());
                let (ty, set) = (Some(Id(words[1])), words[3]);
                let none = *nones.entry(set).or_insert_with(|| {
                    globals.add(Opcode::ExtInst, ty, &[set, DebugOp::DebugInfoNone.0])
                });
                for index in indices {
                    words[index] = none.0;
                }
                globals.define(opcode, ty, id, &words[3..]);
            }
        }
    }
    Ok(())
}

fn fate(
    globals: &Globals<'_>,
    instruction: Instruction<'_>,
    user: impl Fn() -> String,
) -> Result<Fate> {
    let still_used = |id: Id| Err(Mistake::RemovedButUsed(id, user()).into());
    let is_non_semantic = globals
        .extended(instruction)
        .is_some_and(|(set, _)| set.is_non_semantic);
    if let Some((import, _)) = instruction.extended().filter(|it| globals.is_removed(it.0)) {
        return if is_non_semantic {
            Ok(Fate::Goes)
        } else {
            still_used(import)
        };
    }
    if let Some(ty) = instruction
        .result_type()
        .filter(|&it| globals.is_removed(it))
    {
        return still_used(ty);
    }
    match instruction.opcode() {
        // Its literals cannot be told from labels here.
        Opcode::Switch => {
            let selector = instruction.id(1).filter(|&it| globals.is_removed(it));
            return selector.map_or(Ok(Fate::Stays), still_used);
        }
        opcode if opcode.role() == Role::Preamble => return Ok(Fate::Stays),
        _ => {}
    }
    let mut gone = Vec::new();
    let visited = globals.visit_ids(instruction, |id, index| {
        gone.extend(globals.is_removed(id).then_some(index))
    });
    visited.map_err(Mistake::UnknownOperands)?;
    match gone.first() {
        None => Ok(Fate::Stays),
        Some(_) if globals.debug_op(instruction).is_some() => Ok(Fate::Forgets(gone)),
        Some(_) if is_non_semantic => Ok(Fate::Goes),
        Some(&index) => still_used(Id(instruction.words()[index])),
    }
}
