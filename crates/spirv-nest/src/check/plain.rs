//! A quick check that a function is structured, using its region tree.
//!
//! Compilers write only a few of the shapes that SPIR-V allows. This module calls those shapes
//! plain, and accepts them by looking at each edge once. It never rejects anything: any other shape
//! goes to the full rules of [`shape`] and [`structure`], which need two dominator trees. Debug
//! builds also run the full rules on every function that is accepted here, and panic if they find
//! anything.

use smallvec::SmallVec;

use super::flow::Flow;
use super::report::Report;
use super::{shape, structure};
use crate::analysis::Context;
use crate::binary::Opcode;
use crate::limits::MAX_NESTING;
use crate::module::{Block, BlockId, Function};
use crate::tree::{Construct, ConstructKind, ControlFlowStructurizer, EdgeKind, RegionTree};

/// The largest switch that the quick check handles, since it compares the cases pairwise.
const MAX_SWITCH_EDGES: usize = 64;

/// Whether `function` has a tree, and passes the quick check of [`is_plain_tree`].
pub(super) fn is_plain_function(context: &Context<'_>, function: Function<'_>) -> bool {
    if function.block_count() == 1 {
        let only = function.block(BlockId::ENTRY);
        if only.edges().len() == 0 && only.merge_info().is_none() && !only.ends_with(Opcode::Switch)
        {
            debug_assert!(full_rules_find_nothing(context, function));
            return true;
        }
    }
    cannot_nest_too_deep(function)
        && ControlFlowStructurizer::new()
            .structurize(function)
            .is_ok_and(|it| is_plain_tree(context, &it))
}

/// Whether the function of `tree` has only plain shapes. If so, the full rules about blocks,
/// branches and merge instructions would find nothing in it, not even a warning.
pub(crate) fn is_plain_tree(context: &Context<'_>, tree: &RegionTree<'_>) -> bool {
    let function = tree.function();
    let is_plain = cannot_nest_too_deep(function)
        && !context.reconverges_maximally(function)
        && function.blocks().all(|it| is_plain_block(tree, it));
    debug_assert!(!is_plain || full_rules_find_nothing(context, function));
    is_plain
}

fn full_rules_find_nothing(context: &Context<'_>, function: Function<'_>) -> bool {
    let (flow, mut report) = (Flow::real(function), Report::new(function));
    shape::check(context, &flow, &mut report);
    structure::check(&flow, &mut report);
    report.into_findings().is_empty()
}

/// Whether the function is too small to exceed SPIR-V's nesting limit. However depth is counted,
/// each header adds at most two levels.
fn cannot_nest_too_deep(function: Function<'_>) -> bool {
    2 * function.block_count() <= MAX_NESTING
}

fn is_plain_block(tree: &RegionTree<'_>, block: Block<'_>) -> bool {
    let is_switch = block.ends_with(Opcode::Switch);
    let has_plain_merge = match block.merge_info() {
        None => !is_switch,
        Some(merge) => {
            merge.instruction().end() == block.terminator_offset()
                && (merge.continue_target()).is_none_or(|it| is_latch(block, it))
        }
    };
    let is_plain_edge = |target: BlockId| match tree.kind_of_edges(block.id(), target) {
        Some(EdgeKind::Repeat) => {
            let merge = tree.function().block(target).merge_info();
            target != BlockId::ENTRY
                && merge.and_then(|it| it.continue_target()) == Some(block.id())
        }
        // A block must be listed after its dominators. That is certain if every edge but a back
        // edge goes to a later block.
        _ if target <= block.id() => false,
        Some(EdgeKind::Next) => true,
        Some(EdgeKind::Arm) => {
            tree.parent(target) == Some(block.id()) || falls_into_next_case(tree, block, target)
        }
        Some(EdgeKind::Exit | EdgeKind::Continue) => is_plain_exit(tree, block, target, is_switch),
        None => false,
    };
    has_plain_merge
        && tree.contains(block.id())
        && match is_switch {
            true => block.edges().len() <= MAX_SWITCH_EDGES && lists_each_case_once(block),
            false => block.edges().len() < 2 || block.splits(),
        }
        && block.successors().all(is_plain_edge)
}

/// Whether the continue construct of the loop at `header` is the single block `target`, which
/// branches back to the header and at most also to the merge block.
fn is_latch(header: Block<'_>, target: BlockId) -> bool {
    let (latch, merge) = (header.function().block(target), header.merge_info());
    let is_merge_block = |block| merge.is_some_and(|it| it.merge_block() == block);
    (target == header.id() || latch.merge_info().is_none())
        && latch.successors().any(|it| it == header.id())
        && latch
            .successors()
            .all(|it| it == header.id() || is_merge_block(it))
}

/// Whether the edge goes to the merge block of the innermost construct, or is a break or a continue of
/// the innermost switch or loop.
fn is_plain_exit(
    tree: &RegionTree<'_>,
    source: Block<'_>,
    target: BlockId,
    is_switch: bool,
) -> bool {
    let mut left = tree.constructs_left(source.id(), target).peekable();
    if left.peek().is_none() {
        return true;
    }
    !is_switch
        && match tree.entered_as(target).map(|(_, owner)| owner.kind()) {
            Some(ConstructKind::Loop) => !left.any(Construct::is_loop),
            Some(ConstructKind::Switch) => left.all(|it| it.kind() == ConstructKind::If),
            _ => false,
        }
}

/// The targets of `switch`, the default first. Adjacent operands with the same target count once.
fn cases(switch: Block<'_>) -> SmallVec<[BlockId; 16]> {
    let mut cases: SmallVec<_> = switch.successors().collect();
    cases.dedup();
    cases
}

/// Whether the literals of each case are adjacent. Those that select the merge block need not be.
fn lists_each_case_once(switch: Block<'_>) -> bool {
    let (cases, merge) = (
        cases(switch),
        switch.merge_info().map(|it| it.merge_block()),
    );
    (cases.iter().enumerate())
        .all(|(index, &it)| Some(it) == merge || !cases[..index].contains(&it))
}

/// Whether `source` ends a case with a jump to the case that the switch lists right after it.
fn falls_into_next_case(tree: &RegionTree<'_>, source: Block<'_>, target: BlockId) -> bool {
    let header = tree.parent(source.id()).map(|it| tree.function().block(it));
    let switch =
        header.filter(|it| it.ends_with(Opcode::Switch) && it.edges().len() <= MAX_SWITCH_EDGES);
    source.merge_info().is_none()
        && source.ends_with(Opcode::Branch)
        && switch.is_some_and(|switch| {
            let fall = [tree.arm_of(source.id()), target];
            cases(switch)[1..].windows(2).any(|it| it == fall)
        })
}

#[cfg(test)]
mod tests {
    use testkit::generate::{self, Config};

    use super::*;
    use crate::Module;

    /// Whether the first function is accepted. Panics if the full rules then find anything.
    fn accepts(words: &[u32]) -> bool {
        let module = Module::from_words(words).unwrap();
        let (context, function) = (Context::new(&module), module.functions().next().unwrap());
        let is_plain = is_plain_function(&context, function);
        assert!(!is_plain || full_rules_find_nothing(&context, function));
        is_plain
    }

    #[test]
    fn all_that_it_accepts_is_structured() {
        let mut accepted = 0;
        for seed in 0..300 {
            accepted += usize::from(accepts(&generate::evolve(seed, accepts)));
            accepted += usize::from(accepts(&generate::near_miss(seed, &Config::plain())));
        }
        assert!(accepted > 100, "{accepted}");
    }
}
