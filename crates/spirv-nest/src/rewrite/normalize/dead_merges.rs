//! Makes every merge block reachable.
//!
//! ```text
//! if a { return } else { b; return }    =>    if a { return }
//! unreachable                                 b; return
//! ```

use super::headers;
use crate::draft::{Draft, DraftEdge};
use crate::module::BlockId;

/// Makes the merge block of each of `headers` reachable. In a selection, the last arm replaces the
/// dead merge block. In a loop, the latch gets an exit that is never taken. Each loop's continue
/// target must be its latch, and every exit must leave only one construct.
pub(super) fn revive(draft: &mut Draft<'_>, headers: &[BlockId]) {
    let flow = draft.cfg();
    let mut last_arm = draft.table(None);
    for block in flow.reverse_postorder() {
        if let Some(header) = flow.immediate_dominator(block) {
            last_arm[header] = Some(block);
        }
    }
    let mut new_merges = Vec::new();
    for &header in headers {
        let Some(merge) = draft[header]
            .merge_block()
            .filter(|&it| !flow.is_reachable(it))
        else {
            continue;
        };
        match (draft[header].continue_target(), last_arm[header]) {
            (Some(latch), _) => {
                draft[latch].exit = draft.branch_on_true();
                draft[latch].edges.push(DraftEdge::to(merge));
            }
            (None, Some(arm)) => {
                draft[header].set_merge_block(arm);
                new_merges.push(arm);
            }
            (None, None) => {}
        }
    }
    headers::separate_among(draft, new_merges);
}
