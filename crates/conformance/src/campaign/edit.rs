//! The editor: random sequences of edits, and the passes `bound_loops` and `specialize`.

#[path = "../../../spirv-nest/tests/main/edit/random.rs"]
mod random;
#[path = "../../../spirv-nest/tests/main/edit/whole.rs"]
mod whole;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use conformance::lavapipe::Lavapipe;
use conformance::validator::{Flags, Validator};
use spirv::{Decoration, Op};
use spirv_nest::{EditError, Id, Instruction, Module};
use spirv_nest_passes::Setting;
use testkit::generate::{self, Config};
use testkit::variant;

use super::{Options, Round, Tally, compare, input_buffers, interpret, rewritten};
use random::{Counts, Temper};

const VALID: &str = "sequences end in a module that spirv-val accepts";

/// Every other sequence is harmless, and must also keep what the shader computes.
pub(crate) fn run_sequences(options: &Options) -> Result<()> {
    let (validator, buffers) = (Validator::load()?, &input_buffers()[..4]);
    let round = Round {
        name: "edit",
        short: 400,
        generate: &|seed| generate::valid(seed, &Config::default()),
    };
    let mut counts = Counts::default();
    round.run(options, |subject, tally| {
        let Some(seed) = subject.seed else {
            return edit_file(&validator, &subject.words, tally, &mut counts);
        };
        let temper = [Temper::Harmless, Temper::Reckless][seed as usize % 2];
        let module = Module::from_words(&subject.words)?;
        let output = match random::edit(&module, seed, temper, &mut counts) {
            Ok(edited) => edited.to_words(),
            Err(error) => return count_error(&error, tally),
        };
        (validator.validate(&output, Flags::STRICT)).context("spirv-val")?;
        tally.count(VALID);
        if temper == Temper::Harmless {
            let expected = interpret(&subject.words, buffers)?;
            compare(&expected, &interpret(&output, buffers)?)?;
            tally.count("sequences of harmless edits keep the results");
        }
        Ok(())
    })?;
    let Counts { made, refused } = counts;
    println!("{made:>9}  single edits were made, and {refused} refused");
    Ok(())
}

/// Only harmless sequences, since the others take the types of a generated shader for granted.
fn edit_file(
    validator: &Validator,
    words: &[u32],
    tally: &mut Tally,
    counts: &mut Counts,
) -> Result<()> {
    let Ok(flags) = validator.strictest_flags(words) else {
        tally.count("invalid");
        return Ok(());
    };
    let structured = spirv_nest::restructure(&Module::from_words(words)?)?;
    for seed in (words.len() as u64..).take(4) {
        match random::edit(structured.module(), seed, Temper::Harmless, counts) {
            Ok(edited) => {
                let verdict = validator.validate(&edited.to_words(), flags);
                verdict.with_context(|| format!("spirv-val, after sequence {seed}"))?;
                tally.count(VALID);
            }
            Err(error) => count_error(&error, tally)?,
        }
    }
    Ok(())
}

fn count_error(error: &EditError, tally: &mut Tally) -> Result<()> {
    ensure!(error.finding().is_none(), "caught too late: {error}");
    tally.count("sequences end in an error");
    Ok(())
}

/// Inlines every call and promotes every variable. A generated shader first has its phis demoted.
pub(crate) fn run_inline(options: &Options) -> Result<()> {
    let (validator, mut lavapipe, buffers) =
        (Validator::load()?, super::lavapipe()?, input_buffers());
    let round = Round {
        name: "inline",
        short: 30,
        generate: &|seed| generate::valid(seed, &Config::default().for_lavapipe()),
    };
    round.run(options, |subject, tally| {
        let Ok(flags) = validator.strictest_flags(&subject.words) else {
            tally.count("invalid");
            return Ok(());
        };
        let words = match subject.seed {
            Some(_) => whole::demote_phis(&Module::from_words(&subject.words)?),
            None => subject.words.clone(),
        };
        let input = Module::from_words(&words)?;
        let output = whole::inline_and_promote(&input)?;
        validator
            .validate(&output.to_words(), flags)
            .context("spirv-val")?;
        tally.count("are valid afterwards");
        for (module, when) in [(&input, "before"), (&output, "after")] {
            let [calls, variables] = whole::calls_and_variables(module);
            tally.add(format!("calls {when}"), calls);
            tally.add(format!("variables {when}"), variables);
        }
        if subject.seed.is_some() {
            compare(
                &interpret(&subject.words, &buffers)?,
                &lavapipe.run(&output.to_words(), &buffers)?,
            )?;
            tally.count("compute the same on lavapipe");
        }
        Ok(())
    })?;
    Ok(())
}

fn bounded(words: &[u32], limit: u32) -> Result<Vec<u32>> {
    Ok(
        spirv_nest_passes::bound_loops(&Module::from_words(words)?, limit)?
            .module
            .to_words(),
    )
}

pub(crate) fn run_bound_loops(options: &Options) -> Result<()> {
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

pub(crate) fn run_specialize(options: &Options) -> Result<()> {
    let (mut lavapipe, buffers) = (Lavapipe::open()?, input_buffers());
    let round = Round {
        name: "specialize",
        short: 30,
        generate: &|seed| generate::valid(seed, &Config::default().for_lavapipe()),
    };
    let validator = Validator::load()?;
    round.run(options, |subject, tally| {
        let Some(seed) = subject.seed else {
            return specialize_file(&validator, &subject.words, tally);
        };
        let variant = variant::new(&subject.words, seed);
        let output = specialized(&variant.words, &variant.settings)?;
        (validator.validate(&output, Flags::STRICT)).context("spirv-val")?;
        if interpret(&variant.expected, &buffers).is_err() {
            tally.count("valid, but not run: its constants make it endless or undefined");
            return Ok(());
        }
        let expected = lavapipe.run_specialized(&variant.words, &variant.settings, &buffers)?;
        compare(&expected, &lavapipe.run(&output, &buffers)?)?;
        tally.count("compute on lavapipe what its own specialization computes");
        Ok(())
    })?;
    Ok(())
}

fn specialize_file(validator: &Validator, words: &[u32], tally: &mut Tally) -> Result<()> {
    let Ok(flags) = validator.strictest_flags(words) else {
        tally.count("invalid");
        return Ok(());
    };
    let words = &spirv_nest::restructure(&Module::from_words(words)?)?
        .module()
        .to_words();
    let settings = settings_of(&Module::from_words(words)?);
    let output = specialized(words, &settings)?;
    if output == *words {
        tally.count("have no specialization constant");
        return Ok(());
    }
    rewritten::validate(validator, &output, flags)?;
    tally.count("are valid with their bools flipped and their numbers fixed");
    Ok(())
}

/// A number keeps its default, since it may be a length or a scope.
fn settings_of(module: &Module<'_>) -> Vec<(u32, u32)> {
    const SPEC_ID: u32 = Decoration::SpecId as u32;

    let is = |it: Instruction<'_>, op: Op| it.opcode().0 == op as u16;
    let decorations = module.instructions().filter(|&it| is(it, Op::Decorate));
    let settings = decorations.filter_map(|decoration| {
        let &[_, id, SPEC_ID, spec_id] = decoration.words() else {
            return None;
        };
        let constant = module.definition(Id(id))?;
        let flipped = is(constant, Op::SpecConstantFalse).into();
        Some((spec_id, *constant.words().get(3).unwrap_or(&flipped)))
    });
    // Several constants may share a `SpecId`.
    let settings: BTreeMap<u32, u32> = settings.collect();
    settings.into_iter().collect()
}

fn specialized(words: &[u32], settings: &[(u32, u32)]) -> Result<Vec<u32>> {
    let settings: Vec<(u32, Setting)> = settings
        .iter()
        .map(|&(id, value)| (id, Setting::Bits(value.into())))
        .collect();
    Ok(
        spirv_nest_passes::specialize(&Module::from_words(words)?, &settings)?
            .module
            .to_words(),
    )
}
