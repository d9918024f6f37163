//! Compares the results of `specialize` with lavapipe's own specialization.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use conformance::lavapipe::Lavapipe;
use conformance::validator::{Flags, Validator};
use spirv::{Decoration, Op};
use spirv_nest::{Id, Instruction, Module};
use spirv_nest_passes::{Setting, Specialized};
use testkit::generate::{self, Config};
use testkit::programs::{Program, Stage};
use testkit::variant;

use super::{Options, Round, Tally, compare, input_buffers, interpret, programs, rewritten};

const AGREE: &str = "compute on lavapipe what its own specialization computes";
const VALID: &str = "are valid with their bools flipped and their numbers fixed";
const FOLDED: &str = "branches are folded";

pub(crate) fn run(options: &Options) -> Result<()> {
    let (mut lavapipe, buffers) = (Lavapipe::open()?, input_buffers());
    let round = Round {
        name: "specialize",
        short: 30,
        generate: &|seed| generate::valid(seed, &Config::default().for_lavapipe()),
    };
    let validator = Validator::load()?;
    let tally = round.run(options, |subject, tally| {
        if let Some(seed) = subject.program {
            return specialize_program(&validator, &mut lavapipe, &subject.words, seed, tally);
        }
        let Some(seed) = subject.seed else {
            return specialize_file(&validator, &subject.words, tally);
        };
        let variant = variant::new(&subject.words, seed);
        let output = specialized(&variant.words, &variant.settings, tally)?;
        (validator.validate(&output, Flags::STRICT)).context("spirv-val")?;
        if interpret(&variant.expected, &buffers).is_err() {
            tally.count("valid, but not run: its constants make it endless or undefined");
            return Ok(());
        }
        let expected = lavapipe.run_specialized(&variant.words, &variant.settings, &buffers)?;
        compare(&expected, &lavapipe.run(&output, &buffers)?)?;
        tally.count(AGREE);
        Ok(())
    })?;
    tally.require(match (options.compiled, options.takes_real_modules()) {
        (true, _) => &[(AGREE, 20), (FOLDED, 50)],
        (false, true) => &[(VALID, 1)],
        (false, false) => &[(AGREE, 50), (FOLDED, 100)],
    })
}

/// Settings replace the program's constants and inputs, so they pass through its variables and calls.
fn specialize_program(
    validator: &Validator,
    lavapipe: &mut Lavapipe,
    words: &[u32],
    seed: u64,
    tally: &mut Tally,
) -> Result<()> {
    // Slang emits some invalid control flow, which must not reach the driver. `restructure` repairs it, and
    // leaves a valid module unchanged.
    let words = programs::alone_in_its_workgroup(words);
    let words = spirv_nest::restructure(&Module::from_words(&words)?)?
        .module()
        .to_words();
    let Ok(flags) = validator.strictest_flags(&words) else {
        tally.count("invalid");
        return Ok(());
    };
    let variant = variant::of_program(&words, seed);
    let output = specialized(&variant.words, &variant.settings, tally)?;
    rewritten::validate(validator, &output, flags)?;
    if Program::new(seed).stage == Stage::Fragment {
        tally.count("valid, but not run: a fragment shader");
        return Ok(());
    }
    let buffers = programs::input_buffers();
    let expected = lavapipe.run_specialized(&variant.words, &variant.settings, &buffers)?;
    compare(&expected, &lavapipe.run(&output, &buffers)?)?;
    tally.count(AGREE);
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
    let output = specialized(words, &settings, tally)?;
    if output == *words {
        tally.count("have no specialization constant");
        return Ok(());
    }
    rewritten::validate(validator, &output, flags)?;
    tally.count(VALID);
    Ok(())
}

/// A setting for each `SpecId`. A numeric constant is set to its default, since it may be an array length or
/// a scope, which another value could make invalid.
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

fn specialized(words: &[u32], settings: &[(u32, u32)], tally: &mut Tally) -> Result<Vec<u32>> {
    let settings: Vec<(u32, Setting)> = settings
        .iter()
        .map(|&(id, value)| (id, Setting::Bits(value.into())))
        .collect();
    let Specialized { module, folded, .. } =
        spirv_nest_passes::specialize(&Module::from_words(words)?, &settings)?;
    tally.add(FOLDED, folded);
    Ok(module.to_words())
}
