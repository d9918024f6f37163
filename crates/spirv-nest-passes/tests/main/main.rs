//! The passes, checked with the test kit's interpreter. The crate `conformance` runs them on
//! lavapipe.

mod bound_loops;
mod coverage;
mod damaged;
mod source;
mod specialize;
mod undefined;

use spirv_nest::{Module, Opcode};
use testkit::generate::BUFFER_WORDS;

fn fixture(name: &str) -> Module<'static> {
    Module::from_bytes(&testkit::fixture(name))
        .unwrap()
        .into_owned()
}

fn run(module: &Module<'_>, input: u32) -> Result<Vec<u32>, testkit::interpret::Error> {
    let mut buffer = vec![0; BUFFER_WORDS];
    buffer[0] = input;
    testkit::interpret::run(&module.to_words(), &mut buffer).map(|()| buffer)
}

fn count(module: &Module<'_>, opcodes: &[Opcode]) -> usize {
    module
        .instructions()
        .filter(|it| opcodes.contains(&it.opcode()))
        .count()
}
