//! Runs the built program as a user would.

mod check;
mod files;
mod input;
mod json;
mod large;
mod legalize;
mod lint;
mod passes;
mod pictures;
mod rewrite;
mod show;
mod support;
mod text;
