//! Runs the built program as a user would.

mod baseline;
mod bound_loops;
mod check;
mod coverage;
mod files;
mod input;
mod json;
mod large;
mod legalize;
mod lint;
mod outputs;
mod pictures;
mod readme;
mod reflect;
mod rewrite;
mod show;
mod specialize;
mod support;
mod text;
mod wgsl;
