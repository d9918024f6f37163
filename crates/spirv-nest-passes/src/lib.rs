//! Passes over SPIR-V shaders. They use only the public API of [`spirv_nest`].
//!
//! | To | Call |
//! |---|---|
//! | Get a Vulkan shader into wgpu | [`legalize`] |
//! | Put `NonUniform` where Vulkan requires it | [`mark_nonuniform`] |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

/// Whether a value is one of some constants of its type.
macro_rules! any_of {
    ($value:expr, $ty:ident: $($name:ident)+) => {
        matches!($value, $($ty::$name)|+)
    };
}

mod cursor;
mod legalize;
mod nonuniform;
mod types;

pub use legalize::{
    Assumption, Binding, Count, HostChange, LegalizeError, LegalizeOptions, Legalized, Obstacle,
    Resource, SampleType, legalize,
};
pub use nonuniform::{Marked, mark_nonuniform};
