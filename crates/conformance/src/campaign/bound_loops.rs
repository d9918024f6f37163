//! `bound_loops`, judged on lavapipe.

use anyhow::{Context, Result, ensure};
use conformance::validator::Validator;
use spirv_nest::Module;
use testkit::generate::{self, Config};

use super::{Options, Round, compare, input_buffers, interpret, rewritten};

fn bounded(words: &[u32], limit: u32) -> Result<Vec<u32>> {
    Ok(
        spirv_nest_passes::bound_loops(&Module::from_words(words)?, limit)?
            .module
            .to_words(),
    )
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if options.takes_real_modules() {
        return bound_corpus(options);
    }
    let (mut lavapipe, buffers) = (super::lavapipe()?, input_buffers());
    // Some of these inputs would keep the fixture running for billions of iterations.
    for name in ["shaders/counters.spv", "shaders/counters.opt.spv"] {
        let output = bounded(&testkit::fixture_words(name), 5)?;
        for buffer in lavapipe.run(&output, &buffers)? {
            let (first, last) = (buffer[0].min(5), buffer[0].clamp(1, 5));
            let counts = [first, last, first * first, last, last];
            ensure!(buffer[1..6] == counts, "{name} counts {buffer:?}");
        }
    }
    let round = Round {
        name: "bound-loops",
        short: 30,
        generate: &|seed| generate::valid(seed, &Config::default().for_lavapipe()),
    };
    round.run(options, |subject, tally| {
        let expected = interpret(&subject.words, &buffers)?;
        let loose = lavapipe.run(&bounded(&subject.words, 10_000)?, &buffers)?;
        compare(&expected, &loose).context("a limit that is not reached")?;
        let tight = bounded(&subject.words, 2)?;
        let found = lavapipe.run(&tight, &buffers)?;
        match interpret(&tight, &buffers) {
            Ok(cut) => {
                compare(&cut, &found).context("a limit of 2")?;
                tally.count(match cut == expected {
                    true => "unchanged on lavapipe by either limit",
                    false => "changed by a limit of 2 only, on lavapipe as in the interpreter",
                });
            }
            Err(_) => tally.count("end on lavapipe under a limit of 2, with undefined values"),
        }
        Ok(())
    })?;
    Ok(())
}

fn bound_corpus(options: &Options) -> Result<()> {
    let validator = Validator::load()?;
    let round = Round {
        name: "bound-loops-corpus",
        short: 0,
        generate: &|_| Vec::new(),
    };
    round.run(options, |subject, tally| {
        let Ok(flags) = validator.strictest_flags(&subject.words) else {
            tally.count("invalid");
            return Ok(());
        };
        let output = bounded(&subject.words, 1000)?;
        let module = Module::from_words(&output)?;
        let blocks = module.functions().flat_map(|function| function.blocks());
        let mut headers = blocks.filter_map(|block| block.merge_info());
        if headers.any(|it| it.continue_target().is_some()) {
            rewritten::validate(&validator, &output, flags)?;
            tally.count("have loops, and are valid once those are bounded");
        } else {
            tally.count("have no loop");
        }
        Ok(())
    })?;
    Ok(())
}
