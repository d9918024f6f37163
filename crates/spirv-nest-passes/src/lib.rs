//! Passes over SPIR-V shaders. They use only the public API of [`spirv_nest`].
//!
//! | To | Call |
//! |---|---|
//! | Get a Vulkan shader into wgpu | [`legalize`] |
//! | Measure what ran, and where lanes sat idle | [`instrument`], [`Coverage`] |
//! | Keep an untrusted shader from hanging the GPU | [`bound_loops`] |
//! | Fix specialization constants, and drop the dead code | [`specialize`] |
//! | Put `NonUniform` where Vulkan requires it | [`mark_nonuniform`] |
//! | Run passes of your own | [`run_passes`] |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

/// Whether a value is one of some constants of its type.
macro_rules! any_of {
    ($value:expr, $ty:ident: $($name:ident)+) => {
        matches!($value, $($ty::$name)|+)
    };
}

mod bound_loops;
mod coverage;
mod error;
mod legalize;
mod nonuniform;
mod pass;
#[cfg(test)]
mod snapshot;
mod specialize;

pub use bound_loops::{Bounded, DEFAULT_LOOP_BUDGET, bound_loops, bound_loops_with_budget};
pub use coverage::{Coverage, CoverageMap, InstrumentOptions, Instrumented, Runs, instrument};
pub use error::PassError;
pub use legalize::{
    Assumption, Binding, Count, HostChange, LegalizeOptions, Legalized, Obstacle, Resource,
    SampleType, legalize,
};
pub use nonuniform::{Marked, mark_nonuniform};
pub use pass::{Pass, run_passes};
pub use specialize::{Real, Setting, Specialized, spec_id_named, specialize};
