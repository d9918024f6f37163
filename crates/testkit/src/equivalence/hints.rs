//! Checks that selection controls and branch weights stay with their branch.
//!
//! A branch may dissolve into selects and phis, and take its hints with it. So they are demanded
//! wherever the result still branches on the same id between the same two original instructions.

use spirv::Op;

use super::constructs::Construct;
use super::machine::Turn;
use super::program::Program;
use super::{Fault, Mismatch};
use crate::raw::{Block, Function};

pub(super) struct Hints<'a> {
    pub(super) original: &'a Program<'a>,
    pub(super) result: &'a Program<'a>,
    pub(super) constructs: &'a [Construct],
}

impl Hints<'_> {
    /// Compares the branches that both sides took since the last original instruction.
    pub(super) fn compare(&self, old_turns: &[Turn], new_turns: &[Turn]) -> Result<(), Mismatch> {
        for turn in old_turns.iter().filter(|turn| turn.was_open) {
            let old = &self.original.function.blocks[turn.block];
            let tested = self.original.code[turn.block].tested;
            if testing(self.original, old_turns, tested).count() > 1 {
                continue;
            }
            let is_lost = |hint: fn(&Block) -> Option<&[u32]>| {
                let hints: Vec<_> = testing(self.result, new_turns, tested)
                    .filter_map(hint)
                    .collect();
                hint(old)
                    .is_some_and(|old| is_set(old) && !hints.is_empty() && !hints.contains(&old))
            };
            let is_sound = || {
                self.constructs
                    .iter()
                    .any(|construct| construct.header == turn.block)
            };
            if is_lost(weights) || is_lost(selection_control) && is_sound() {
                return Err(Fault::Hint.with(format!(
                    "the branch of %{} lost its weights or control",
                    old.label
                )));
            }
        }
        Ok(())
    }
}

/// The blocks among `turns` that branch on the id `tested`.
fn testing<'a>(
    program: &'a Program,
    turns: &'a [Turn],
    tested: Option<u32>,
) -> impl Iterator<Item = &'a Block> {
    let turns = turns
        .iter()
        .filter(move |turn| program.code[turn.block].tested == tested);
    turns.map(|turn| &program.function.blocks[turn.block])
}

/// Every control and pair of weights in the result must come from the original.
pub(super) fn none_invented(original: &Function, result: &Function) -> Result<(), Mismatch> {
    // Weights trade places when a condition is negated.
    let is_like = |old: &[u32], new: &[u32]| old == new || old.iter().rev().eq(new);
    for hint in [weights, selection_control, loop_control] {
        let known: Vec<_> = original.blocks.iter().filter_map(hint).collect();
        for block in &result.blocks {
            if hint(block)
                .is_some_and(|new| is_set(new) && !known.iter().any(|old| is_like(old, new)))
            {
                return Err(
                    Fault::Hint.with(format!("%{} has new weights or a new control", block.label))
                );
            }
        }
    }
    Ok(())
}

pub(super) fn is_set(hint: &[u32]) -> bool {
    hint.iter().any(|&word| word != 0)
}

fn weights(block: &Block) -> Option<&[u32]> {
    let branch = block.terminator();
    (branch.op() == Op::BranchConditional).then(|| &branch.args[3..])
}

fn selection_control(block: &Block) -> Option<&[u32]> {
    let merge = block.merge_inst()?;
    (merge.op() == Op::SelectionMerge).then(|| &merge.args[1..])
}

/// The control mask with its parameters.
pub(super) fn loop_control(block: &Block) -> Option<&[u32]> {
    let merge = block.merge_inst()?;
    (merge.op() == Op::LoopMerge).then(|| &merge.args[2..])
}
