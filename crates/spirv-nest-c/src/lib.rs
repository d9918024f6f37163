//! The C interface of `spirv-nest`. `include/spirv_nest.h` is generated from this crate, and states
//! the rules that all its functions follow.
//!
//! A pointer that may be null is an `Option` of a reference or a box, which has the same ABI. So the
//! caller's promise that it is valid is in the signature, and only a slice needs `unsafe`.

#![warn(missing_docs)]

mod answers;
mod arena;
mod arguments;
mod bound_loops;
mod coverage;
mod findings;
mod legalize;
mod module;
mod nonuniform;
mod obstacles;
mod reading;
mod reflect;
mod reports;
mod specialize;
mod status;
#[cfg(test)]
mod tests;
mod tree;
mod wgsl;

pub use bound_loops::*;
pub use coverage::*;
pub use findings::*;
pub use legalize::*;
pub use module::*;
pub use nonuniform::*;
pub use obstacles::*;
pub use reading::*;
pub use reflect::*;
pub use reports::*;
pub use specialize::*;
pub use status::*;
pub use tree::*;
pub use wgsl::*;
