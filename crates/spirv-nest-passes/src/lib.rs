//! Passes over SPIR-V shaders. They use only the public API of [`spirv_nest`].
//!
//! | To | Call |
//! |---|---|
//! | Put `NonUniform` where Vulkan requires it | [`mark_nonuniform`] |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod nonuniform;

pub use nonuniform::{Marked, mark_nonuniform};
