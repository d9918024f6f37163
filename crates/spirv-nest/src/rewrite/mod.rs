//! `restructure` and `normalize`. `docs/rewrites.md` says what they promise.

mod divergence;
mod normalize;
mod report;
mod restructure;
mod rewriter;
mod tangled;

pub use normalize::{normalize, normalize_if_needed};
pub use report::{Change, Placement, Rewritten};
pub(crate) use restructure::structure;
pub use restructure::{restructure, restructure_if_needed};
pub use rewriter::require_defined_ids;
pub(crate) use tangled::Tangled;
