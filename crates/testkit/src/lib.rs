//! Generators and slow, obvious oracles.
//!
//! Everything here works on plain words, and shares no code with the library that it tests.

pub mod assemble;
mod builder;
pub mod counted;
pub mod damage;
pub mod dominance;
pub mod endless;
mod files;
pub mod generate;
pub mod hostile;
pub mod interpret;
pub mod lockstep;
pub mod programs;
pub mod raw;
pub mod rules;
pub mod sabotage;
mod scalar;
pub mod shapes;
pub mod twin;
pub mod unset;
pub mod variant;

pub use builder::literal;
pub use files::{
    fixture, fixture_path, fixture_words, judgeable_fixtures, spv_files, to_bytes, to_words,
};

/// How deeply the constructs of a module nest. The blocks of each construct must be contiguous, as
/// they are in the output of a rewrite.
pub fn nesting(words: &[u32]) -> usize {
    let module = raw::Module::parse(words).expect("it is a module");
    let (mut open, mut deepest) = (Vec::new(), 0);
    for block in module
        .functions
        .iter()
        .flat_map(|function| &function.blocks)
    {
        open.pop_if(|merge| *merge == block.label);
        open.extend(
            block
                .insts
                .iter()
                .filter(|it| it.is_merge())
                .map(|it| it.args[0]),
        );
        deepest = deepest.max(open.len());
    }
    deepest
}
