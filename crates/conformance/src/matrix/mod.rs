//! The opcode matrix: each instruction on numbers, with each type that it may have, on edge values.
//!
//! A [`Row`] is one instruction with one signature. A [`Batch`] makes one compute shader of many rows, and
//! judges what a translation of it has written. Instructions that need more than numbers have [`samples`].

mod batch;
mod precision;
mod rows;
pub mod samples;
mod values;

pub use batch::{Batch, Mode};
pub use rows::{Row, rows_of};
