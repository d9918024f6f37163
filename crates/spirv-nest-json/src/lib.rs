//! The JSON records that the `spirv-nest` program and its npm package share.
//!
//! The manual lists their keys: `docs/reflection.md` for a reflection, and `docs/command-line.md` for a report.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod object;
mod reflection;
mod report;
mod translated;

pub use reflection::{dimension, reflection};
pub use report::{legalize_report, wgsl_report};
