//! One function as a mutable graph, which the rewrites and the editor are built on.
//!
//! A draft has no phis. An edge **assigns** values to [`SsaVariable`]s, and a block's parameters
//! **read** those variables at its start. So an edge can be redirected through any number of new
//! blocks without updating its arguments, and a selector is just one more variable. A change may
//! also leave ordinary values with uses that they no longer dominate. [`Draft::finish`] repairs
//! both in one SSA construction.
//!
//! Code that changes a draft must keep two invariants:
//!
//! - Between an assignment and the read that it is meant for, no path assigns that variable again.
//! - If one edge of a block assigns a variable and another edge does not, the variable is not live
//!   on that other edge.
//!
//! [`Draft::verify`] checks them in debug builds, as far as it can. [`Globals`] answer every
//! question about a type or a constant.

mod block;
mod dead;
mod emit;
mod error;
mod flow;
mod globals;
mod glue;
mod import;
mod inline;
mod markers;
mod nest;
mod selector;
mod source;
mod ssa;
mod uses;
mod verify;

use std::ops::{AddAssign, Index, IndexMut};

pub(crate) use block::{BlockParam, DraftBlock, DraftEdge, Exit, Merge, SsaVariable, Words};
pub(crate) use error::Cause;
pub use error::{RewriteError, RewriteErrorKind};
pub(crate) use globals::Globals;
pub(crate) use glue::EdgeRef;
pub(crate) use inline::Callee;
pub(crate) use markers::Markers;
pub(crate) use nest::Nest;
pub(crate) use selector::{Guard, Selector};
pub(crate) use source::{FunctionReader, Source};
pub(crate) use ssa::Scoping;

use crate::binary::Id;
use crate::graph::PerBlock;
use crate::limits::MAX_NESTING;
use crate::module::{Block, BlockId, Function};
use crate::text::Name;

pub(crate) struct Draft<'d> {
    /// The function that the draft was made from.
    pub(crate) function: Function<'d>,
    pub(crate) globals: Globals<'d>,
    pub(crate) body: Body,
}

/// The mutable part of a draft. It borrows nothing, so it can be stored and later opened as a draft
/// again.
#[derive(Clone)]
pub(crate) struct Body {
    /// The words from the `OpFunction` up to the first label.
    pub(crate) prologue: Vec<u32>,
    /// The blocks, with the entry first. A block of the input keeps its `BlockId`, except that the
    /// entry moves if it is replaced.
    pub(crate) blocks: PerBlock<DraftBlock>,
    /// The words after the last terminator, up to and including the `OpFunctionEnd`.
    pub(crate) epilogue: Words,
    /// The type of each SSA variable.
    pub(crate) variables: Vec<Id>,
    /// How many of the variables are selectors.
    selectors: usize,
    /// Whether flags and Function variables are used instead of selectors and phis. A phi is
    /// assigned on every incoming path, so it is divergent as soon as any of those paths is.
    pub(crate) uses_flags: bool,
}

/// A finished draft.
pub(crate) struct Finished {
    /// The function's words, from the `OpFunction` to the `OpFunctionEnd`.
    pub(crate) words: Vec<u32>,
    pub(crate) additions: Additions,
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
        self.body.blocks.len()
    }

    /// The blocks that exist now, including unreachable ones.
    pub(crate) fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + use<> {
        BlockId::up_to(self.body.blocks.len())
    }

    /// The block of the input that `block` was made from.
    pub(crate) fn original(&self, block: BlockId) -> Option<Block<'d>> {
        let is_listed = block.index() < self.function.block_count();
        let original = self
            .function
            .block(if is_listed { block } else { BlockId::ENTRY });
        (original.label() == self[block].label).then_some(original)
    }

    pub(crate) fn declare_variable(&mut self, ty: Id) -> SsaVariable {
        self.body.variables.push(ty);
        SsaVariable(self.body.variables.len() as u32 - 1)
    }

    pub(crate) fn variable_type(&self, variable: SsaVariable) -> Id {
        self.body.variables[variable.0 as usize]
    }

    pub(crate) fn error(&self, cause: Cause) -> RewriteError {
        RewriteError::new(Some(self.function.id()), self.function.offset(), cause)
    }

    /// The error for a value that cannot legally be carried to its use.
    fn uncarriable(&self, value: Id) -> RewriteError {
        let module = self.function.module();
        let name = match module.name(value) {
            Some(_) => format!("{value} (%{})", Name(module, value)),
            None => value.to_string(),
        };
        let offset = module
            .definition_offset(value)
            .unwrap_or(self.function.offset());
        RewriteError::new(
            Some(self.function.id()),
            offset,
            Cause::Uncarriable { value, name },
        )
    }

    /// Drops the code that cannot run, repairs SSA form, and encodes the function. The graph must
    /// be structured.
    pub(crate) fn finish(mut self, scoping: Scoping<'_>) -> Result<Finished, RewriteError> {
        self.tidy_dead_blocks();
        self.finish_with_dead_ends(scoping)
    }

    /// Like [`finish`](Self::finish), for a caller that has already tidied the dead blocks and
    /// given them terminators of its own.
    pub(crate) fn finish_with_dead_ends(
        mut self,
        scoping: Scoping<'_>,
    ) -> Result<Finished, RewriteError> {
        self.verify("the last step");
        let nest = Nest::new(&self);
        if nest.max_depth() > MAX_NESTING {
            return Err(self.error(Cause::TooDeep));
        }
        self.retarget_label_operands(&nest);
        let repair = ssa::repair(&mut self, &nest, scoping)?;
        Ok(self.emit(&nest, &repair))
    }
}

impl Index<BlockId> for Draft<'_> {
    type Output = DraftBlock;

    fn index(&self, block: BlockId) -> &Self::Output {
        &self.body.blocks[block]
    }
}

impl IndexMut<BlockId> for Draft<'_> {
    fn index_mut(&mut self, block: BlockId) -> &mut Self::Output {
        &mut self.body.blocks[block]
    }
}
