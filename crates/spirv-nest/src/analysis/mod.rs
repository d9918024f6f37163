//! Questions about functions and modules that need more than a view.

mod calls;
mod context;

pub use calls::CallGraph;
pub(crate) use context::{Bar, Context, Passage};
