//! Compares the counts of instrumented shaders on lavapipe with the paths that the interpreter takes.

use anyhow::{Context, Result, ensure};
use conformance::lavapipe::COUNTERS;
use conformance::validator::Validator;
use spirv_nest::analysis::Target;
use spirv_nest::{Capability, Module};
use spirv_nest_passes::{Coverage, InstrumentOptions, instrument};
use testkit::generate::{self, Config};
use testkit::interpret;

use super::{Options, Round, Tally, compare, input_buffers};

pub(crate) fn run(options: &Options) -> Result<()> {
    let (validator, mut lavapipe) = (Validator::load()?, super::lavapipe()?);
    let round = Round {
        name: "instrument",
        short: 30,
        generate: &|seed| generate::valid(seed, &Config::default().for_lavapipe()),
    };
    let tally = round.run(options, |subject, tally| {
        let module = Module::from_words(&subject.words)?;
        let Some(seed) = subject.seed else {
            return instrument_file(&validator, &module, tally);
        };
        let mut options = InstrumentOptions::new(0, COUNTERS.binding);
        options.lanes = seed % 2 == 1;
        let result = instrument(&module, &options)?;
        let (mut expected, mut edges) = (input_buffers(), Vec::new());
        let mut buffers = expected.clone();
        buffers
            .iter_mut()
            .for_each(|it| it.resize(COUNTERS.first_word + result.map.words(), 0));
        for buffer in &mut expected {
            edges.extend(interpret::trace(&subject.words, buffer)?);
        }
        let (mut coverage, mut found) = (Coverage::new(&module, result.map)?, Vec::new());
        for buffer in lavapipe.run(&result.module.to_words(), &buffers)? {
            coverage.add(&testkit::to_bytes(&buffer[COUNTERS.first_word..]))?;
            found.push(buffer[..generate::BUFFER_WORDS].to_vec());
        }
        compare(&expected, &found)?;
        compare_counts(&module, &coverage, &edges, tally)
    })?;
    tally.require(match options.takes_real_modules() {
        true => &[("are valid with and without lanes", 80)],
        false => &[
            ("blocks have the interpreter's count", 500),
            ("branches have the interpreter's count", 500),
        ],
    })
}

fn compare_counts(
    module: &Module<'_>,
    coverage: &Coverage,
    edges: &[(u32, u32)],
    tally: &mut Tally,
) -> Result<()> {
    for label in module
        .functions()
        .flat_map(|it| it.blocks())
        .map(|it| it.label())
    {
        let (expected, found) = (
            edges.iter().filter(|it| it.1 == label.0).count() as u64,
            coverage.block(label).unwrap_or_default(),
        );
        ensure!(
            found.count == expected,
            "{label} ran {expected} times, not {found:?}"
        );
        // lavapipe's subgroups have 8 lanes, of which one is active.
        ensure!(
            found.lanes.is_none_or(|it| it == 8 * expected),
            "{label} has {found:?}"
        );
        tally.count("blocks have the interpreter's count");
    }
    for (block, target, found) in coverage.branches() {
        let expected = edges
            .iter()
            .filter(|&&it| it == (block.0, target.0))
            .count() as u64;
        ensure!(
            found == expected,
            "{block} went to {target} {expected} times, not {found}"
        );
        tally.count("branches have the interpreter's count");
    }
    Ok(())
}

fn instrument_file(validator: &Validator, module: &Module<'_>, tally: &mut Tally) -> Result<()> {
    let flags = validator.strictest_flags(&module.to_words());
    let (Ok(flags), false) = (
        flags,
        module.capabilities().any(|it| it == Capability::Kernel),
    ) else {
        tally.count("invalid, or a kernel");
        return Ok(());
    };
    for lanes in [false, true] {
        let mut options = InstrumentOptions::new(30, 0);
        options.lanes = lanes;
        let result = instrument(module, &options)?;
        validator
            .validate(&result.module.to_words(), flags)
            .with_context(|| format!("lanes: {lanes}"))?;
        let findings = |module: &Module<'_>| {
            spirv_nest::lint_uniformity(module, Target::Vulkan)
                .findings()
                .len()
        };
        ensure!(
            findings(&result.module) <= findings(module),
            "it has a new lint finding"
        );
        for either in [module, &result.module] {
            Coverage::new(either, result.map.clone())?.add(&vec![0; 4 * result.map.words()])?;
        }
        tally.add("counters", if lanes { 0 } else { result.map.words() / 2 });
    }
    tally.add(
        "blocks",
        module.functions().map(|it| it.blocks().len()).sum(),
    );
    tally.count("are valid with and without lanes, and have no new finding");
    Ok(())
}
