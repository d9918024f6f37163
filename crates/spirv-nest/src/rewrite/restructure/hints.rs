//! Decides which of the input's merge instructions to keep.
//!
//! A merge instruction that is kept counts as an edge from its header to its merge block, and to
//! its continue target. Such an edge must go forward, and must not enter a loop other than at its
//! header. Whether the construct is well formed shows later: it is, if the graph then gives the
//! header that merge block.
//!
//! ```text
//! A: merge M; if a { B } else { M }    =>    A: merge M; if a { B } else { M }
//! B: merge A; if b { C } else { M }          B: if b { C } else { M }
//! ```

use super::irreducible::Natural;
use crate::draft::{Draft, Exit, Merge};
use crate::graph::PerBlock;
use crate::module::BlockId;

/// Drops the merge instructions that could do harm. A loop whose continue target is unusable names
/// its own header instead.
pub(super) fn keep_harmless(draft: &mut Draft<'_>, natural: &Natural) {
    let mut judge = Judge {
        natural,
        is_claimed: draft.table(false),
    };
    for header in natural.flow.reverse_postorder() {
        let block = &mut draft[header];
        let can_select = !matches!(block.exit, Exit::Jump);
        block.merge = block.merge.and_then(|merge| match merge.continue_target {
            None => (can_select && judge.fits_selection(header, merge.block)).then_some(merge),
            Some(target) => judge.fits_loop(header, merge.block).then(|| {
                let fits = target != merge.block && judge.fits_continue(header, target);
                Merge {
                    continue_target: Some(if fits { target } else { header }),
                    ..merge
                }
            }),
        });
    }
}

struct Judge<'j> {
    natural: &'j Natural,
    /// The dead blocks that some header has claimed as its merge block or continue target.
    is_claimed: PerBlock<bool>,
}

impl Judge<'_> {
    fn fits_selection(&mut self, header: BlockId, merge: BlockId) -> bool {
        if !self.natural.flow.is_reachable(merge) {
            return self.claim(merge);
        }
        let enters_no_loop = self
            .natural
            .parent(merge)
            .is_none_or(|outer| self.natural.holds(outer, header));
        header != merge && self.natural.flow.dominates(header, merge) && enters_no_loop
    }

    fn fits_loop(&mut self, header: BlockId, merge: BlockId) -> bool {
        self.natural.parent(merge) != Some(header) && self.fits_selection(header, merge)
    }

    fn fits_continue(&mut self, header: BlockId, target: BlockId) -> bool {
        if self.natural.flow.is_reachable(target) {
            self.natural.parent(target) == Some(header)
        } else {
            !self.natural.forest.is_header(header) && self.claim(target)
        }
    }

    fn claim(&mut self, dead: BlockId) -> bool {
        !std::mem::replace(&mut self.is_claimed[dead], true)
    }
}
