//! Questions about functions and modules that need more than a view.
//!
//! | Question | Ask |
//! |---|---|
//! | Which blocks can run, in which order, and which must have run before another? | [`Cfg`] |
//! | Where do the paths from a block reconverge? | [`PostDominators`] |
//! | Which instructions use a value? | [`Uses`] |
//! | Which functions does an entry point run? | [`CallGraph`] |
//! | What does an operation give for these operands? | [`eval`] |
//! | Is a value or a branch constant, and can a block run? | [`Folding`] |
//! | Which store does a load of a Function variable see? | [`ReachingStores`] |
//! | For which invocations is a value or a block the same? | [`Uniformity`] |
//! | At which branches and loops can lanes diverge? | [`Divergence`] |
//!
//! No analysis needs a valid module, and none recurses.

mod calls;
mod cfg;
mod context;
mod declarations;
mod eval;
mod folding;
mod post_dominators;
mod progression;
mod reaching;
mod stores;
mod trip_counts;
mod uniformity;
mod unset;
mod uses;

pub use calls::CallGraph;
pub use cfg::Cfg;
pub(crate) use context::{Capabilities, Context, declare_capability};
pub(crate) use declarations::{Contents, Declarations, PhiObstacle, PhiSupport, pointer_support};
pub use eval::{Evaluated, NoValue, eval};
pub use folding::Folding;
pub use post_dominators::PostDominators;
pub(crate) use reaching::Reaching;
pub use stores::{Content, ReachingStores};
pub use trip_counts::TripCounts;
pub(crate) use uniformity::{Assumptions, is_buffer, stages};
pub use uniformity::{Cause, Divergence, Scopes, Subject, Target, Uniformity};
pub(crate) use unset::{Origin, Step, UnsetRead, unset_reads};
pub use uses::{Use, Uses};
