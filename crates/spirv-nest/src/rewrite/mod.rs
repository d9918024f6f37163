//! `restructure` and `normalize`. `docs/rewrites.md` says what they promise.

mod divergence;
mod normalize;
mod report;
mod restructure;
mod rewriter;
mod tangled;

pub use normalize::normalize;
pub use report::{Change, Placement, Rewritten};
pub use restructure::restructure;
pub(crate) use restructure::structure;
pub use rewriter::require_defined_ids;
pub(crate) use tangled::Tangled;
