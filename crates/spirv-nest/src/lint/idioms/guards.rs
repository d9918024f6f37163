//! Code under opposite values of one uniform flag, which never both run in the same call:
//!
//! ```text
//! if (!is_full) { if (lane >= count) continue; }
//! if (is_full) barrier();
//! ```
//!
//! The divergent `continue` cannot keep an invocation from that barrier.

use std::ops::Range;

use super::numbering::{Number, Numbering};
use crate::analysis::{Scopes, Subject, Uniformity};
use crate::binary::{Id, Instruction, Opcode};
use crate::collections::Set;
use crate::module::Block;

/// The most flags that are examined in one function. Each costs a pass over its blocks.
const MAX_FLAGS: usize = 64;

/// One value of a flag.
pub(super) struct Guard {
    /// The positions of the barriers that run only with this value.
    pub(super) barriers: Vec<usize>,
    /// The labels of the blocks with a divergent branch that run only with the other value.
    pub(super) excluded: Set<Id>,
}

/// An arm of a branch on a flag.
struct Arm {
    flag: Number,
    truth: bool,
    /// The blocks in it, as numbers in a preorder of the dominator tree.
    blocks: Range<u32>,
}

/// The guards that may excuse some of `barriers`, which ascend by offset and may be in any function.
pub(super) fn find(
    numbering: &Numbering<'_>,
    barriers: &[Instruction<'_>],
    sound: &Uniformity<'_>,
    scope: Scopes,
) -> Vec<Guard> {
    let function = numbering.function;
    let position = |offset: usize| barriers.partition_point(|it| it.offset() < offset);
    let own = position(function.offset())..position(function.end());
    if own.is_empty() {
        return Vec::new();
    }
    let (uniform, divergent): (Vec<_>, Vec<_>) = (function.blocks())
        .filter(|it| it.splits() && numbering.cfg.is_reachable(it.id()))
        .partition(|&it| sound.is_uniform(Subject::Branch(it), scope));
    let mut arms: Vec<Arm> = uniform
        .iter()
        .flat_map(|&it| arms_of(numbering, it))
        .collect();
    arms.sort_by_key(|it| (it.flag, it.blocks.start));

    let mut guards = Vec::new();
    let flags = arms.chunk_by(|one, other| one.flag == other.flag);
    for arms in flags.filter(|it| it.len() > 1).take(MAX_FLAGS) {
        let [if_false, if_true] = [false, true].map(|truth| outermost(arms, truth));
        for (taken, other) in [(&if_false, &if_true), (&if_true, &if_false)] {
            let is_in = |ranges: &[Range<u32>], block: Block<'_>| {
                let number = numbering.cfg.dominated(block.id()).start;
                let started = ranges.partition_point(|it| it.start <= number);
                ranges[..started]
                    .last()
                    .is_some_and(|it| it.contains(&number))
            };
            let is_guarded = |&index: &usize| {
                (function.block_at(barriers[index].offset())).is_some_and(|it| is_in(taken, it))
            };
            let excluded = divergent.iter().filter(|&&it| is_in(other, it));
            let guard = Guard {
                barriers: own.clone().filter(is_guarded).collect(),
                excluded: excluded.map(|it| it.label()).collect(),
            };
            if !guard.barriers.is_empty() && !guard.excluded.is_empty() {
                guards.push(guard);
            }
        }
    }
    guards
}

/// The arms of the branch that ends `block`, if it tests a flag that stays the same during the call.
fn arms_of(numbering: &Numbering<'_>, block: Block<'_>) -> Vec<Arm> {
    let condition = block.condition().and_then(|it| numbering.number_of(it));
    let Some(mut flag) = condition.filter(|&it| numbering[it].is_invariant) else {
        return Vec::new();
    };
    let mut truths = [true, false];
    if let Some((not, &[operand])) = numbering.instruction(flag)
        && not.opcode() == Opcode::LogicalNot
    {
        (flag, truths) = (operand, [false, true]);
    }
    let cfg = &numbering.cfg;
    (block.successors().zip(truths))
        .filter(|it| {
            block.ends_with(Opcode::BranchConditional) && cfg.predecessors(it.0).len() == 1
        })
        .map(|(target, truth)| Arm {
            flag,
            truth,
            blocks: cfg.dominated(target),
        })
        .collect()
}

/// The blocks of the arms for `truth`, as disjoint ranges. `arms` ascend by their first block.
fn outermost(arms: &[Arm], truth: bool) -> Vec<Range<u32>> {
    let mut ranges: Vec<Range<u32>> = Vec::new();
    for arm in arms.iter().filter(|it| it.truth == truth) {
        if ranges
            .last()
            .is_none_or(|last| last.end <= arm.blocks.start)
        {
            ranges.push(arm.blocks.clone());
        }
    }
    ranges
}
