//! Generators and slow, obvious oracles.
//!
//! Everything here works on plain words and shares no code with the library that it judges.

pub mod assemble;
mod builder;
pub mod damage;
pub mod dominance;
pub mod equivalence;
mod files;
pub mod generate;
pub mod hostile;
pub mod interpret;
pub mod lowered;
pub mod raw;
pub mod rules;
mod scalar;
pub mod shapes;
pub mod twin;
pub mod variant;

pub use builder::literal;
pub use files::{
    fixture, fixture_path, fixture_words, judgeable_fixtures, spv_files, to_bytes, to_words,
};
