//! Compares what stands outside the blocks.

use fxhash::FxHashSet;
use spirv::Op;

use super::side::Side;
use super::{Fault, Mismatch};
use crate::raw::Inst;

/// Compares the versions, and the functions without their blocks.
pub(super) fn compare_outlines(original: &Side, result: &Side) -> Result<(), Mismatch> {
    let (old, new) = (original.module.version, result.module.version);
    if old != new {
        return Err(Fault::Version.with(format!("the version was {old:#x}, and is {new:#x}")));
    }
    if outline(original) != outline(result) {
        return Err(Fault::Declaration.with("the functions or their parameters differ"));
    }
    Ok(())
}

fn outline<'a>(side: &Side<'a>) -> Vec<(&'a Inst, bool)> {
    let insts = side.module.functions.iter().flat_map(|function| {
        let insts = function.head.iter().chain(&function.tail);
        insts.map(|inst| (inst, function.blocks.is_empty()))
    });
    insts
        .filter(|(inst, _)| side.marker(inst).is_none())
        .collect()
}

/// The result must keep the original's globals in their order, and add only what glue needs.
pub(super) fn compare_globals(
    original: &Side,
    result: &Side,
    labels_run: &FxHashSet<u32>,
) -> Result<(), Mismatch> {
    let is_idle_label = |id| {
        !labels_run.contains(&id)
            && original
                .definition(id)
                .is_some_and(|inst| inst.op() == Op::Label)
    };
    let may_lose_notes = |id| result.definition(id).is_none() || is_idle_label(id);
    let mut kept = result
        .module
        .globals
        .iter()
        .filter(|inst| !is_glue(result, inst))
        .peekable();
    for inst in &original.module.globals {
        let mut expected = inst.clone();
        if inst.op() == Op::GroupDecorate {
            expected.args.retain(|&id| result.definition(id).is_some());
        }
        if kept.next_if_eq(&&expected).is_some() {
            continue;
        }
        let may_go = match inst.op() {
            Op::Line | Op::NoLine => true,
            Op::GroupDecorate => expected.args.len() == 1,
            Op::Name | Op::Decorate | Op::DecorateId | Op::DecorateString => {
                may_lose_notes(inst.args[0])
            }
            _ => false,
        };
        if !may_go {
            let found = kept
                .peek()
                .map_or("nothing".into(), |found| format!("`{found}`"));
            return Err(Fault::Declaration.with(format!("{found} stands in place of `{inst}`")));
        }
    }
    match kept.next() {
        Some(added) => Err(Fault::NotGlue.with(format!("`{added}` was added"))),
        None => Ok(()),
    }
}

fn is_glue(result: &Side, global: &Inst) -> bool {
    use Op::*;
    match global.op() {
        TypeBool | TypeInt | TypePointer | Constant | ConstantTrue | ConstantFalse
        | ConstantNull | Undef => result.is_new(global.id),
        Decorate => result.is_new(global.args[0]),
        _ => false,
    }
}
