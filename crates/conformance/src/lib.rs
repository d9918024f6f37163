//! The outside programs that spirv-nest is measured against, each as a runner on SPIR-V words.
//!
//! Creating a runner finds its programs, and fails with the name of the package to install if one
//! is missing. After that, an error from a runner means that the program has refused the module.

pub mod browser;
pub mod cases;
pub mod compilers;
pub mod disassembler;
pub mod guarded;
pub mod lavapipe;
pub mod layouts;
pub mod matrix;
pub mod mlir;
pub mod naga;
pub mod panics;
pub mod pictures;
mod program;
pub mod routes;
pub mod spirv_cross;
pub mod spirv_lint;
pub mod stage;
pub mod tint;
pub mod validator;

/// The module in this machine's byte order.
fn in_native_order(words: &[u32]) -> Vec<u32> {
    testkit::to_words(bytemuck::cast_slice(words))
}
