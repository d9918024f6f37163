//! A quick proof that a function is structured, from its tree.
//!
//! Compilers write only a few of the shapes that SPIR-V allows. This accepts those, by looking at each
//! edge once. It never rejects anything: for any other shape, the rules of [`structure`](super::structure)
//! decide, which take two dominator trees. Debug builds compare the two verdicts.

use crate::analysis::Context;
use crate::binary::Opcode;
use crate::limits::MAX_NESTING;
use crate::module::{Block, BlockId};
use crate::tree::{Construct, ConstructKind, EdgeKind, RegionTree};

/// Each fallthrough costs a search of its switch's cases, so a larger switch is left to the full rules.
const MAX_SEARCHED_CASES: usize = 64;

/// If so, the function of `tree` breaks no rule about blocks, branches and merge instructions.
pub(super) fn is_plainly_structured(context: &Context<'_>, tree: &RegionTree<'_>) -> bool {
    let function = tree.function();
    // However depth is counted, a header adds two levels at most.
    2 * function.block_count() <= MAX_NESTING
        && !context.reconverges_maximally(function)
        && function.blocks().all(|it| is_plain_block(tree, it))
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
        // A dominator must be listed first, which is certain if all other edges lead down the listing.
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
        && (is_switch || block.edges().len() < 2 || block.splits())
        && block.successors().all(is_plain_edge)
}

/// Whether the continue construct of the loop at `header` is the one block `target`, which branches
/// back, and otherwise only to the merge block.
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

/// Whether `source` ends a case with a jump to the case that the switch lists right after it.
fn falls_into_next_case(tree: &RegionTree<'_>, source: Block<'_>, target: BlockId) -> bool {
    let Some(header) = tree.parent(source.id()).map(|it| tree.function().block(it)) else {
        return false;
    };
    if source.merge_info().is_some()
        || !source.ends_with(Opcode::Branch)
        || !header.ends_with(Opcode::Switch)
        || header.edges().len() > MAX_SEARCHED_CASES
    {
        return false;
    }
    let mut cases: Vec<BlockId> = header.successors().collect();
    cases.dedup();
    let (case, count) = (tree.arm_of(source.id()), |case| {
        cases.iter().filter(|&&it| it == case).count()
    });
    count(case) == 1 && count(target) == 1 && cases[1..].windows(2).any(|it| it == [case, target])
}
