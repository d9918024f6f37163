//! One function as a mutable graph, on which the rewrites and the editor stand.
//!
//! A draft has no phis. An edge **assigns** values to [`Carrier`]s, and a block's parameters **read**
//! carriers as it starts. So an edge can be led through any number of new blocks without a thought
//! for its arguments, and a selector is just one more carrier. Ordinary values may lose their
//! dominance too. [`Draft::finish`] repairs both in one SSA construction.
//!
//! Whoever changes a draft keeps to two rules:
//!
//! - Between an assignment and the read that it is meant for, no path assigns that carrier again.
//! - A carrier that one edge of a block assigns is not live on another edge that does not.

mod block;
mod compute;
mod dead;
mod emit;
mod error;
mod flow;
mod glue;
mod import;
mod nest;
mod patch;
mod selector;
mod ssa;

use std::ops::{AddAssign, Index, IndexMut};

pub(crate) use block::{Carrier, DraftBlock, DraftEdge, Exit, Merge, Read, push_instruction};
pub(crate) use error::Cause;
pub use error::RewriteError;
pub(crate) use glue::EdgeRef;
pub(crate) use nest::Nest;
pub(crate) use patch::Patch;
pub(crate) use selector::{Guard, Selector};
pub(crate) use ssa::{Scoping, visit_uses};

use crate::analysis::{Context, Passage};
use crate::binary::Id;
use crate::graph::PerBlock;
use crate::limits::MAX_NESTING;
use crate::module::{Block, BlockId, Function};

pub(crate) struct Draft<'d> {
    pub(crate) function: Function<'d>,
    pub(crate) context: &'d Context<'d>,
    pub(crate) patch: &'d mut Patch,
    /// The entry is first. A block of the input has the same id here, unless the entry had to move.
    blocks: PerBlock<DraftBlock<'d>>,
    /// The type of each carrier.
    carriers: Vec<Id>,
    /// How many of the carriers are selectors.
    selectors: usize,
}

/// What finishing a draft added to its function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Additions {
    pub(crate) blocks: usize,
    pub(crate) selectors: usize,
    pub(crate) phis: usize,
    pub(crate) variables: usize,
}

impl AddAssign for Additions {
    fn add_assign(&mut self, other: Self) {
        self.blocks += other.blocks;
        self.selectors += other.selectors;
        self.phis += other.phis;
        self.variables += other.variables;
    }
}

impl<'d> Draft<'d> {
    pub(crate) fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The blocks that exist now, those that nothing reaches included.
    pub(crate) fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + use<> {
        BlockId::up_to(self.blocks.len())
    }

    /// The block of the input that `block` was made from.
    pub(crate) fn original(&self, block: BlockId) -> Option<Block<'d>> {
        let is_listed = block.index() < self.function.block_count();
        let original = self
            .function
            .block(if is_listed { block } else { BlockId::ENTRY });
        (original.label() == self[block].label).then_some(original)
    }

    /// As [`Context::passage`], also for the pointer types that an editor has declared.
    fn passage(&self, ty: Id) -> Passage {
        if self.patch.is_new_pointer_type(ty) {
            Passage::Tolerated
        } else {
            self.context.passage(ty)
        }
    }

    pub(crate) fn new_carrier(&mut self, ty: Id) -> Carrier {
        self.carriers.push(ty);
        Carrier(self.carriers.len() as u32 - 1)
    }

    pub(crate) fn carrier_type(&self, carrier: Carrier) -> Id {
        self.carriers[carrier.0 as usize]
    }

    pub(crate) fn error(&self, cause: Cause) -> RewriteError {
        RewriteError::new(Some(self.function.id()), self.function.offset(), cause)
    }

    /// Drops what cannot run, repairs SSA, and puts the function into the patch. The graph must be
    /// structured by now.
    pub(crate) fn finish(mut self, scoping: Scoping<'_>) -> Result<Additions, RewriteError> {
        self.tidy_dead_blocks();
        self.finish_with_dead_ends(scoping)
    }

    /// As [`finish`](Self::finish), for a caller who has tidied the dead blocks, and given them
    /// terminators of its own.
    pub(crate) fn finish_with_dead_ends(
        mut self,
        scoping: Scoping<'_>,
    ) -> Result<Additions, RewriteError> {
        let nest = Nest::new(&self);
        if nest.max_depth() > MAX_NESTING {
            return Err(self.error(Cause::TooDeep));
        }
        self.retarget_label_operands(&nest);
        let repair = ssa::repair(&mut self, &nest, scoping)?;
        Ok(self.emit(&nest, &repair))
    }
}

impl<'d> Index<BlockId> for Draft<'d> {
    type Output = DraftBlock<'d>;

    fn index(&self, block: BlockId) -> &Self::Output {
        &self.blocks[block]
    }
}

impl IndexMut<BlockId> for Draft<'_> {
    fn index_mut(&mut self, block: BlockId) -> &mut Self::Output {
        &mut self.blocks[block]
    }
}
