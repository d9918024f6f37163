//! Judges the judges: the other campaigns trust the test kit's generator and its interpreter.

use anyhow::{Context, Result};
use conformance::lavapipe::Lavapipe;
use conformance::validator::{Flags, Validator};
use testkit::generate::{self, Config};

use super::{Options, Round, compare, input_buffers, interpret};

pub(crate) fn run(options: &Options) -> Result<()> {
    let validator = Validator::load()?;
    let mut lavapipe = Lavapipe::open()?;
    let buffers = input_buffers();
    let round = Round {
        name: "generators",
        short: 100,
        generate: &|seed| generate::valid(seed, &Config::default()),
    };
    round.run(options, |subject, tally| {
        let words = &subject.words;
        let expected = validator
            .validate(words, Flags::STRICT)
            .context("spirv-val")
            .and_then(|()| interpret(words, &buffers).context("the interpreter"));
        match expected {
            // Unlike a generated shader, a file of a corpus never promised to run.
            Err(error) if subject.seed.is_none() => tally.count(format!("refused by {error}")),
            expected => {
                compare(&expected?, &lavapipe.run(words, &buffers)?).context("lavapipe")?;
                tally.count("valid, and lavapipe agrees with the interpreter");
            }
        }
        Ok(())
    })?;
    Ok(())
}
