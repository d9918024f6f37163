//! Makes each case end in a jump, and each function that returns a value end in a return, as WGSL
//! requires.
//!
//! The terminators that this adds are in dead blocks, and never run.
//!
//! ```text
//! loop { if a { return 1 } }    =>    loop { if a { return 1 } }
//! unreachable                         return undef
//! ```

use crate::draft::{Draft, DraftBlock, EdgeRef, Exit, Nest};
use crate::graph::PerBlock;
use crate::module::BlockId;

/// Gives each of `blocks` a merge instruction. Each must branch between a jump out of its region
/// and the next block.
pub(super) fn declare_branches(draft: &mut Draft<'_>, blocks: &[BlockId]) {
    let is_exit = exits(draft);
    for &block in blocks {
        declare_branch(draft, &is_exit, block);
    }
}

/// Ends each case in a jump, and a function that returns a value in a return.
pub(super) fn close(draft: &mut Draft<'_>) {
    let is_live = draft.tidy_dead_blocks();
    if !(draft.block_ids()).any(|it| draft[it].is_switch() || draft[it].is_unreachable()) {
        return;
    }
    let is_exit = exits(draft);
    let has_open_case = |header: BlockId| {
        (cases(draft, header).iter()).any(|&(start, _)| is_open_chain(draft, &is_exit, start))
    };
    if draft.block_ids().any(has_open_case) {
        for header in Nest::new(draft).order() {
            for (start, merge) in cases(draft, header) {
                if let Some(end) = dead_end_of_chain(draft, &is_live, &is_exit, start) {
                    draft[end].jump_to(merge);
                }
            }
        }
    }

    if draft
        .function
        .return_type()
        .is_some_and(|ty| !draft.globals.is_void(ty))
        && let Some(end) = dead_end_of_chain(draft, &is_live, &is_exit, BlockId::ENTRY)
    {
        draft[end].exit = draft.undefined_return();
    }
}

/// If `header` heads a switch: each block that a literal selects, paired with the switch's merge
/// block.
fn cases(draft: &Draft<'_>, header: BlockId) -> Vec<(BlockId, BlockId)> {
    let header = &draft[header];
    let (Exit::Switch { cases, .. }, Some(merge)) = (&header.exit, header.merge_block()) else {
        return Vec::new();
    };
    let starts = cases.iter().map(|&(_, edge)| header.edges[edge].target);
    let mut cases: Vec<_> = starts
        .filter(|&it| it != merge)
        .map(|it| (it, merge))
        .collect();
    cases.sort_unstable();
    cases.dedup();
    cases
}

/// Whether [`dead_end_of_chain`] has anything to do for the region that starts with `block`.
fn is_open_chain(draft: &Draft<'_>, is_exit: &PerBlock<bool>, block: BlockId) -> bool {
    std::iter::successors(Some(block), |&it| next_node(draft, is_exit, it))
        .any(|it| draft[it].is_unreachable() || is_undeclared_branch(&draft[it]))
}

fn is_undeclared_branch(block: &DraftBlock) -> bool {
    block.merge.is_none() && block.edges.len() > 1
}

/// The block after `block` in its region, or after the construct that it heads.
fn next_node(draft: &Draft<'_>, is_exit: &PerBlock<bool>, block: BlockId) -> Option<BlockId> {
    (draft[block].merge_block()).or_else(|| next_block(draft, is_exit, block))
}

/// For each block, whether it is a merge block or a continue target.
fn exits(draft: &Draft<'_>) -> PerBlock<bool> {
    let mut is_exit = draft.table(false);
    for header in draft.block_ids() {
        for target in draft[header].declared_targets().filter(|&it| it != header) {
            is_exit[target] = true;
        }
    }
    is_exit
}

fn next_block(draft: &Draft<'_>, is_exit: &PerBlock<bool>, block: BlockId) -> Option<BlockId> {
    draft[block]
        .targets()
        .find(|&target| is_exit.get(target.index()) != Some(&true))
}

fn declare_branch(draft: &mut Draft<'_>, is_exit: &PerBlock<bool>, source: BlockId) {
    if is_undeclared_branch(&draft[source]) {
        let next = next_block(draft, is_exit, source);
        let index = draft[source]
            .targets()
            .position(|it| Some(it) == next)
            .unwrap_or(0);
        // A loop header that is also a merge block would bring back a hazard that an earlier step
        // has fixed.
        let merge = next
            .filter(|&it| !draft[it].heads_loop())
            .unwrap_or_else(|| draft.split_edge(EdgeRef { source, index }));
        draft[source].set_merge_block(merge);
    }
}

/// Follows a region from `block` to its end, and gives each branch on the way a merge instruction.
/// If the region ends in `OpUnreachable`, returns a dead block at its end, whose terminator the
/// caller can replace.
fn dead_end_of_chain(
    draft: &mut Draft<'_>,
    is_live: &PerBlock<bool>,
    is_exit: &PerBlock<bool>,
    mut block: BlockId,
) -> Option<BlockId> {
    loop {
        declare_branch(draft, is_exit, block);
        match next_node(draft, is_exit, block) {
            Some(next) => block = next,
            None => break,
        }
    }
    if !draft[block].is_unreachable() {
        return None;
    }
    if !is_live[block] {
        return Some(block);
    }
    let end = draft.add_block();
    draft.split_off_exit(block);
    draft.make_breakable(block, end);
    Some(end)
}
