//! Cases and functions that visibly end, as WGSL wants them.
//!
//! What this adds to a dead block never runs.
//!
//! ```text
//! loop { if a { return 1 } }    =>    loop { if a { return 1 } }
//! unreachable                         return undef
//! ```

use crate::draft::{Draft, EdgeRef, Exit, Nest};
use crate::graph::PerBlock;
use crate::module::BlockId;

/// Gives each of `blocks`, which branch between a jump out and the next block, a merge instruction.
pub(super) fn declare_branches(draft: &mut Draft<'_>, blocks: &[BlockId]) {
    let is_exit = exits(draft);
    for &block in blocks {
        declare_branch(draft, &is_exit, block);
    }
}

/// Ends each case in a jump, and a function that has a value in a return.
pub(super) fn close(draft: &mut Draft<'_>) {
    draft.tidy_dead_blocks();
    if !(draft.block_ids()).any(|it| draft[it].is_switch() || draft[it].is_unreachable()) {
        return;
    }
    let (nest, is_live, is_exit) = (Nest::new(draft), draft.live_blocks(), exits(draft));
    for header in nest.order() {
        let (Exit::Switch { cases, .. }, Some(merge)) =
            (&draft[header].exit, draft[header].merge_block())
        else {
            continue;
        };
        let mut starts: Vec<BlockId> = cases
            .iter()
            .map(|&(_, edge)| draft[header].edges[edge].target)
            .collect();
        starts.sort_unstable();
        starts.dedup();
        for start in starts.into_iter().filter(|&start| start != merge) {
            if let Some(end) = dead_end_of_chain(draft, &is_live, &is_exit, start) {
                draft[end].jump_to(merge);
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

/// The merge blocks and continue targets.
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
    if draft[source].merge.is_none() && draft[source].edges.len() > 1 {
        let next = next_block(draft, is_exit, source);
        let index = draft[source]
            .targets()
            .position(|it| Some(it) == next)
            .unwrap_or(0);
        // A loop's header as a merge block would be a hazard of an earlier step.
        let merge = next
            .filter(|&it| !draft[it].heads_loop())
            .unwrap_or_else(|| draft.split_edge(EdgeRef { source, index }));
        draft[source].set_merge_block(merge);
    }
}

/// Follows a region from `block` to its end, and gives each branch on the way a merge instruction.
/// If the region ends in `OpUnreachable`, returns a dead block that then ends it.
fn dead_end_of_chain(
    draft: &mut Draft<'_>,
    is_live: &PerBlock<bool>,
    is_exit: &PerBlock<bool>,
    mut block: BlockId,
) -> Option<BlockId> {
    loop {
        declare_branch(draft, is_exit, block);
        match draft[block]
            .merge_block()
            .or_else(|| next_block(draft, is_exit, block))
        {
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
