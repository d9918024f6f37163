//! The construct that contains each block of a structured draft.

use std::iter;
use std::ops::Range;

use smallvec::SmallVec;

use super::Draft;
use crate::graph::{DepthFirst, PerBlock};
use crate::module::BlockId;

/// The nesting of a draft at one moment. Blocks that are added later are not in it.
pub(crate) struct Nest {
    /// The structurally reachable blocks. Each comes after its dominators, and the blocks of each
    /// construct are contiguous.
    order: Vec<BlockId>,
    standings: PerBlock<Option<Standing>>,
    max_depth: usize,
}

#[derive(Clone, Copy)]
struct Standing {
    position: usize,
    parent: Option<BlockId>,
    /// Whether the block is in the continuing region of its parent. `is_in_continuing` asks the
    /// same about every enclosing loop.
    is_continuing: bool,
    is_in_continuing: bool,
}

impl Nest {
    pub(crate) fn new(draft: &Draft<'_>) -> Self {
        let walk = DepthFirst::new(&draft.structural_graph(), [BlockId::ENTRY]);
        let order: Vec<BlockId> = walk.reverse_postorder().collect();
        let mut nest = Self {
            order: Vec::new(),
            standings: draft.table(None),
            max_depth: 0,
        };
        // The open headers, each with whether its continuing region has started.
        let mut open: SmallVec<[(BlockId, bool); 16]> = SmallVec::new();
        for (position, &block) in order.iter().enumerate() {
            if (open.last()).is_some_and(|&(header, _)| draft[header].merge_block() == Some(block))
            {
                open.pop();
            }
            let mut standing = Standing {
                position,
                parent: None,
                is_continuing: false,
                is_in_continuing: false,
            };
            if let Some((header, is_continuing)) = open.last_mut() {
                *is_continuing |= draft[*header].continue_target() == Some(block);
                standing.parent = Some(*header);
                standing.is_continuing = *is_continuing;
                standing.is_in_continuing = *is_continuing || nest.is_in_continuing(*header);
            }
            nest.standings[block] = Some(standing);
            nest.max_depth = nest.max_depth.max(open.len());
            if draft[block].merge.is_some() {
                open.push((block, false));
            }
        }
        Self { order, ..nest }
    }

    pub(crate) fn order(
        &self,
    ) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + Clone {
        self.order.iter().copied()
    }

    pub(crate) fn contains(&self, block: BlockId) -> bool {
        self.standings[block].is_some()
    }

    pub(crate) fn position(&self, block: BlockId) -> usize {
        self.standing(block).position
    }

    /// The positions from `start` up to `end`.
    pub(crate) fn span(&self, start: BlockId, end: BlockId) -> Range<usize> {
        self.position(start)..self.position(end)
    }

    /// The header of the innermost construct that contains `block`, other than one that `block`
    /// heads.
    pub(crate) fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.standing(block).parent
    }

    /// `block`, and then the headers of the constructs that contain it, innermost first.
    pub(crate) fn ancestry(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        iter::successors(Some(block), |&block| self.parent(block))
    }

    /// Whether `block` is in the continuing region of its parent.
    pub(crate) fn is_continuing(&self, block: BlockId) -> bool {
        self.standing(block).is_continuing
    }

    /// Whether `block` is in the continuing region of any enclosing loop.
    pub(crate) fn is_in_continuing(&self, block: BlockId) -> bool {
        self.standing(block).is_in_continuing
    }

    pub(crate) fn max_depth(&self) -> usize {
        self.max_depth
    }

    fn standing(&self, block: BlockId) -> Standing {
        self.standings[block].expect("the block is structurally reachable")
    }
}
