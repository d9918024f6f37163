//! Gives each loop the form that MLIR needs: its header, a straight chain of nodes, and a separate
//! latch with one predecessor.
//!
//! ```text
//! loop {                               loop {
//!     if a { continue }                    switch 0 { default: if a { break }; body }
//!     body                       =>        step
//! } continuing { step }                } continuing {}
//! ```
//!
//! This leaves exits that pass several selections, which [`exits`](super::exits) then fixes.

use super::headers;
use crate::analysis::Cfg;
use crate::draft::{Draft, DraftEdge, Merge, Nest};
use crate::module::BlockId;

pub(super) fn straighten(draft: &mut Draft<'_>, headers: &[BlockId]) {
    let (nest, flow, mut new_merges) = (Nest::new(draft), draft.cfg(), Vec::new());
    for &header in headers {
        let Some(Merge {
            block: merge,
            continue_target: Some(target),
        }) = draft[header].merge
        else {
            continue;
        };
        let is_inside = |&block: &BlockId| {
            flow.is_reachable(block) && nest.span(header, merge).contains(&nest.position(block))
        };
        let old_latch = flow.predecessors(header).iter().copied().find(is_inside);
        let latch = add_latch(draft, header, old_latch);
        if target != header
            && flow.is_reachable(target)
            && !ends_chain(draft, &nest, &flow, header, target)
        {
            let wrapper = start_of_body(draft, header);
            draft.make_breakable(wrapper, target);
            new_merges.push(target);
        }
        if old_latch.is_none() {
            reach_latch(draft, header, latch);
        }
    }
    // Dead blocks of the old continuing region no longer need a path to the latch.
    draft.tidy_dead_blocks();
    headers::separate_among(draft, new_merges);
}

/// Adds an empty latch as the new continue target, so that the old continuing region becomes the
/// end of the body.
fn add_latch(draft: &mut Draft<'_>, header: BlockId, old_latch: Option<BlockId>) -> BlockId {
    let latch = draft.add_forwarder(header);
    if let Some(merge) = &mut draft[header].merge {
        merge.continue_target = Some(latch);
    }
    if let Some(old_latch) = old_latch {
        for edge in draft[old_latch]
            .edges
            .iter_mut()
            .filter(|edge| edge.target == header)
        {
            edge.target = latch;
        }
    }
    latch
}

/// Whether the only edge to the old continue target is from the last block of the loop's body.
fn ends_chain(
    draft: &Draft<'_>,
    nest: &Nest,
    flow: &Cfg,
    header: BlockId,
    target: BlockId,
) -> bool {
    let mut sources = flow
        .predecessors(target)
        .iter()
        .copied()
        .filter(|&it| nest.position(it) < nest.position(target));
    let (Some(source), None) = (sources.next(), sources.next()) else {
        return false;
    };
    let is_direct =
        source == header || (nest.parent(source) == Some(header) && draft[source].merge.is_none());
    is_direct
        && draft[source]
            .targets()
            .all(|it| it == target || Some(it) == draft[header].merge_block())
}

/// Moves the phis out of each loop's merge block. A loop with one exit gets a new merge block, and
/// the phis stay in the old one. With more exits, SSA repair uses a variable instead.
pub(super) fn move_results_out(draft: &mut Draft<'_>, headers: &[BlockId]) {
    let flow = draft.cfg();
    for &header in headers {
        let Some(merge) = draft[header].merge_block() else {
            continue;
        };
        let mut sources = flow.predecessors(merge).iter().copied();
        if let (Some(source), None) = (sources.next(), sources.next())
            && let Some(edge) = draft
                .edges(source)
                .find(|&edge| draft.target(edge) == merge)
        {
            let front = draft.split_edge(edge);
            draft[header].set_merge_block(front);
        }
    }
}

/// Adds a block right after the header, through which control enters the rest of the body.
fn start_of_body(draft: &mut Draft<'_>, header: BlockId) -> BlockId {
    let merge = draft[header].merge_block();
    let mut inner = draft
        .edges(header)
        .filter(|&edge| Some(draft.target(edge)) != merge);
    if let (Some(edge), None) = (inner.next(), inner.next()) {
        return draft.split_edge(edge);
    }
    let block = draft.split_off_exit(header);
    draft.split_off_exit(block);
    block
}

/// Makes the latch of a loop that never repeats reachable, by putting the body into an `if true`
/// whose merge block leads to the latch.
fn reach_latch(draft: &mut Draft<'_>, header: BlockId, latch: BlockId) {
    let (test, after) = (start_of_body(draft, header), draft.add_forwarder(latch));
    draft[test].exit = draft.branch_on_true();
    draft[test].edges.push(DraftEdge::to(after));
    draft[test].set_merge_block(after);
}
