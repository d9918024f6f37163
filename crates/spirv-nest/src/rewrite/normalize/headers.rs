//! No loop header is the merge block or continue target of another construct.
//!
//! ```text
//! if a { b } merge H          if a { b } merge M
//! H: loop { c }         =>    M: goto H
//!                             H: loop { c }
//! ```

use crate::collections::Map;
use crate::draft::{Draft, Nest};
use crate::module::BlockId;

/// Puts a block before each of `headers`, which takes that other part.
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

/// For a later step that has made these blocks merge blocks, and must leave no such hazard.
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
