//! Passes over SPIR-V shaders. They use only the public API of [`spirv_nest`].
//!
//! | To | Call |
//! |---|---|
//! | Translate a Vulkan shader to WGSL, for browsers and wgpu | [`to_wgsl`], [`link_to_wgsl`] |
//! | Get a Vulkan shader into wgpu as SPIR-V | [`legalize`] |
//! | Measure what ran, and where lanes sat idle | [`instrument`], [`Coverage`] |
//! | Keep an untrusted shader from hanging the GPU | [`bound_loops`] |
//! | Fix specialization constants, and drop the dead code | [`specialize`] |
//! | Put `NonUniform` where Vulkan requires it | [`mark_nonuniform`] |
//! | Set to zero what is read before it is set | [`zero_uninitialized`] |
//! | Read any module as pseudocode, or compare two builds | [`to_source`] |
//! | Run passes of your own | [`run_passes`] |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

/// Whether a value is one of some constants of its type.
macro_rules! any_of {
    ($value:expr, $ty:ident: $($name:ident)+) => {
        matches!($value, $($ty::$name)|+)
    };
}

/// A list of opcodes, by their names.
macro_rules! opcodes {
    ($($name:ident)+) => {
        &[$(spirv_nest::Opcode::$name),+]
    };
}

mod bound_loops;
mod coverage;
mod error;
mod legalize;
mod lower;
mod nonuniform;
mod pass;
mod print;
#[cfg(test)]
mod snapshot;
mod source;
mod specialize;
mod uninitialized;
mod wgsl;
mod zeros;

use fxhash::{FxHashMap as Map, FxHashSet as Set};

pub use bound_loops::{Bounded, DEFAULT_LOOP_BUDGET, bound_loops, bound_loops_with_budget};
pub use coverage::{Coverage, CoverageMap, InstrumentOptions, Instrumented, Runs, instrument};
pub use error::PassError;
pub use legalize::{LegalizeOptions, Legalized, legalize};
pub use lower::bindings::{Binding, Count, Resource, SampleType};
pub use lower::report::{Assumption, HostChange, Obstacle};
pub use nonuniform::{Marked, mark_nonuniform};
pub use pass::{Pass, run_passes};
pub use source::{SourceOptions, to_source};
pub use specialize::{Real, Setting, Specialized, spec_id_named, specialize};
pub use uninitialized::{Zeroed, zero_uninitialized};
pub use wgsl::{
    LinkError, Override, Varying, WGSL_FUNCTIONS, WGSL_OPCODES, Wgsl, WgslEntryPoint, WgslOptions,
    WgslTarget, link_to_wgsl, storage_formats, to_wgsl,
};
