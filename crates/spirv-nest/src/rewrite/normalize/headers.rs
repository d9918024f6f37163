//! Separates loop headers from the merge blocks and continue targets of other constructs.
//!
//! ```text
//! if a { b } merge H          if a { b } merge M
//! H: loop { c }         =>    M: goto H
//!                             H: loop { c }
//! ```

use crate::collections::Map;
use crate::draft::{Draft, Nest};
use crate::module::BlockId;

/// Puts a new block before each of `headers`, which takes over its role as a merge block or
/// continue target.
pub(super) fn separate(draft: &mut Draft<'_>, headers: &[BlockId]) {
    let nest = Nest::new(draft);
    let fronts: Map<BlockId, BlockId> = headers
        .iter()
        .map(|&it| (it, draft.add_forwarder(it)))
        .collect();
    for block in nest.order() {
        for target in draft[block].named_blocks_mut() {
            if let Some(&front) = fronts
                .get(target)
                .filter(|_| nest.position(block) < nest.position(*target))
            {
                *target = front;
            }
        }
    }
}

/// Separates those of `merges` that are loop headers. A later step calls this for the merge blocks
/// that it has made, so that it does not bring the hazard back.
pub(super) fn separate_among(draft: &mut Draft<'_>, mut merges: Vec<BlockId>) {
    merges.retain(|&it| draft[it].heads_loop());
    if !merges.is_empty() {
        separate(draft, &merges);
    }
}

/// Moves the branch of each of `headers` to a block of its own, away from its parameters.
pub(super) fn split_bare(draft: &mut Draft<'_>, headers: &[BlockId]) {
    for &header in headers {
        draft.split_off_exit(header);
    }
}
