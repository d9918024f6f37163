//! A loop as its header, a straight chain, and a separate latch that one block reaches.
//!
//! This leaves exits that pass several selections, for [`exits`](super::exits) to relay.

use crate::draft::{Draft, DraftEdge, Merge, Nest};
use crate::module::BlockId;

pub(super) fn straighten(draft: &mut Draft<'_>, headers: &[BlockId]) {
    let (nest, flow) = (Nest::new(draft), draft.cfg());
    for &header in headers {
        let Some(Merge {
            block: merge,
            continue_target: Some(target),
        }) = draft[header].merge
        else {
            continue;
        };
        let is_inside = |block: &BlockId| {
            nest.contains(*block) && nest.span(header, merge).contains(&nest.position(*block))
        };
        let old_latch = flow
            .predecessors(header)
            .iter()
            .copied()
            .filter(is_inside)
            .find(|&it| flow.is_reachable(it));

        // The continuing region becomes the end of the body.
        let latch = draft.add_forwarder(header);
        draft[header].merge = Some(Merge {
            block: merge,
            continue_target: Some(latch),
        });
        for edge in old_latch
            .into_iter()
            .flat_map(|block| draft.edges(block))
            .collect::<Vec<_>>()
        {
            if draft.target(edge) == header {
                draft.redirect(edge, latch);
            }
        }
        let continues: Vec<BlockId> = flow
            .predecessors(target)
            .iter()
            .copied()
            .filter(|&it| nest.position(it) < nest.position(target))
            .collect();
        let ends_chain = |block: BlockId| {
            let is_direct = block == header
                || (nest.parent(block) == Some(header) && draft[block].merge.is_none());
            is_direct && draft[block].targets().all(|it| it == target || it == merge)
        };
        if target != header
            && flow.is_reachable(target)
            && !matches!(continues[..], [only] if ends_chain(only))
        {
            let wrapper = start_of_body(draft, header);
            draft.make_breakable(wrapper, target);
        }
        if old_latch.is_none() {
            reach_latch(draft, header, latch);
        }
    }
    // What was dead in a continuing region needs no way to the latch any more.
    draft.tidy_dead_blocks();
}

/// Where a loop has one exit, a new merge block leaves its phis to the old one. With more, the
/// repair needs a variable.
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

/// A new block right after the header, which jumps to all the rest of the body.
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

/// Puts the body of a loop that never repeats into an `if true`, whose merge block leads to the latch.
fn reach_latch(draft: &mut Draft<'_>, header: BlockId, latch: BlockId) {
    let (test, after) = (start_of_body(draft, header), draft.add_forwarder(latch));
    draft[test].exit = draft.branch_on_true();
    draft[test].edges.push(DraftEdge::to(after));
    draft[test].set_merge_block(after);
}
