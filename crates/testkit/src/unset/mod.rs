//! Random programs that may read a variable before they set it, and an interpreter that notices.
//!
//! Each program is a compute shader with one storage buffer. It reads the first [`INPUTS`] words, which are
//! small numbers, and writes the words after them.

mod draw;
mod interpret;

pub use draw::source;
pub use interpret::{Outcome, run};

/// How many words of the buffer a program reads.
pub const INPUTS: usize = 3;

/// Each input is below this.
const INPUT_BOUND: u32 = 4;

/// Every input that a program can have.
pub fn all_inputs() -> impl Iterator<Item = [u32; INPUTS]> {
    let digit = |number: u32, index: usize| number / INPUT_BOUND.pow(index as u32) % INPUT_BOUND;
    (0..INPUT_BOUND.pow(INPUTS as u32)).map(move |it| std::array::from_fn(|index| digit(it, index)))
}
