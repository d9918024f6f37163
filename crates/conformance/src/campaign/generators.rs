//! Tests the test kit's generator and its interpreter, which the other campaigns trust.

use anyhow::{Context, Result};
use conformance::validator::{Flags, Validator};
use testkit::generate::{self, Config};

use super::{Options, Round, compare, input_buffers, interpret};

pub(crate) fn run(options: &Options) -> Result<()> {
    let validator = Validator::load()?;
    let mut lavapipe = super::lavapipe()?;
    let buffers = input_buffers();
    let every_shape = Round {
        name: "generators-valid",
        short: 500,
        generate: &|seed| generate::valid(seed, &Config::default()),
    };
    if !options.takes_real_modules() {
        every_shape.run(options, |subject, _| {
            validator.validate(&subject.words, Flags::STRICT)
        })?;
    }

    let runnable = Round {
        name: "generators-run",
        short: 100,
        generate: &|seed| generate::valid(seed, &Config::default().for_lavapipe()),
    };
    runnable
        .run(options, |subject, tally| {
            let words = &subject.words;
            let expected = validator
                .validate(words, Flags::STRICT)
                .context("spirv-val")
                .and_then(|()| interpret(words, &buffers).context("the interpreter"));
            match expected {
                // Unlike a generated shader, a file of a corpus need not be runnable.
                Err(error) if subject.seed.is_none() => tally.count(format!("refused by {error}")),
                expected => {
                    compare(&expected?, &lavapipe.run(words, &buffers)?).context("lavapipe")?;
                    tally.count("valid, and lavapipe agrees with the interpreter");
                }
            }
            Ok(())
        })?
        .require(&[("valid, and lavapipe agrees", 100)])
}
