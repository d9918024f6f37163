//! No loop header is the merge block or continue target of another construct.

use crate::collections::Map;
use crate::draft::{Draft, Nest};
use crate::module::BlockId;

/// Puts a block before each of `headers`, which takes that other part.
pub(super) fn separate(draft: &mut Draft<'_>, headers: &[BlockId]) {
    if headers.is_empty() {
        return;
    }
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
