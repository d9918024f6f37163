//! `instrument` and trip counts, against the paths that the interpreter takes.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use conformance::compilers::Compilers;
use conformance::lavapipe::COUNTERS;
use conformance::validator::Validator;
use spirv_nest::analysis::{Cfg, Target, TripCounts};
use spirv_nest::{Capability, Id, Module};
use spirv_nest_passes::{Coverage, InstrumentOptions, instrument};
use testkit::generate::{self, Config};
use testkit::{interpret, raw};

use super::{Options, Round, Tally, compare, input_buffers};

/// The share of the corpus's counted loops that must get a bound, in percent.
const MIN_BOUNDED: usize = 90;

pub(crate) fn run(options: &Options) -> Result<()> {
    let (validator, mut lavapipe) = (Validator::load()?, super::lavapipe()?);
    let round = Round {
        name: "instrument",
        short: 30,
        generate: &|seed| generate::valid(seed, &Config::default().for_lavapipe()),
    };
    round.run(options, |subject, tally| {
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
    Ok(())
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
        let findings =
            |module: &Module<'_>| spirv_nest::lint(module, Target::Vulkan).findings().len();
        ensure!(
            findings(&result.module) <= findings(module),
            "it has a new lint finding"
        );
        tally.add("counters", if lanes { 0 } else { result.map.words() / 2 });
    }
    tally.add(
        "blocks",
        module.functions().map(|it| it.blocks().len()).sum(),
    );
    tally.count("are valid with and without lanes, and have no new finding");
    Ok(())
}

pub(crate) fn run_trip_counts(options: &Options) -> Result<()> {
    let compilers = Compilers::find()?;
    let generate = &|seed: u64| {
        let plain = compilers
            .glslang(&testkit::counted::glsl(seed / 2), &["-S", "comp"])
            .expect("it is GLSL");
        let optimized =
            (seed % 2 == 1).then(|| compilers.optimize_fully(&plain).expect("it is valid"));
        testkit::to_words(&optimized.unwrap_or(plain))
    };
    let tally = Round {
        name: "trip-counts",
        short: 30,
        generate,
    }
    .run(options, |subject, tally| {
        let module = Module::from_words(&subject.words)?;
        let counts = TripCounts::new(&module);
        if subject.seed.is_some() {
            return input_buffers().into_iter().try_for_each(|mut buffer| {
                check_bounds(
                    &module,
                    &counts,
                    &interpret::trace(&subject.words, &mut buffer)?,
                    tally,
                )
            });
        }
        for label in testkit::counted::headers(&raw::Module::parse(&subject.words)?) {
            let header = module
                .definition(Id(label))
                .and_then(|it| module.block_of(it))
                .context("no such block")?;
            tally.count("loops look counted");
            tally.add(
                "of them have a bound",
                counts.max_iterations(header).is_some().into(),
            );
        }
        Ok(())
    })?;
    let (all, bounded) = (
        tally.get("loops look counted"),
        tally.get("of them have a bound"),
    );
    ensure!(
        bounded * 100 >= all * MIN_BOUNDED,
        "only {bounded} of {all} counted loops have a bound"
    );
    Ok(())
}

/// No loop may repeat more often in a row than its bound.
fn check_bounds(
    module: &Module<'_>,
    counts: &TripCounts,
    edges: &[(u32, u32)],
    tally: &mut Tally,
) -> Result<()> {
    let mut back_edges: HashMap<(u32, u32), u64> = HashMap::new();
    for function in module.functions() {
        let cfg = Cfg::new(function);
        for (header, bound) in function
            .blocks()
            .filter_map(|it| Some((it, counts.max_iterations(it)?)))
        {
            let latches = header
                .predecessors()
                .filter(|it| cfg.dominates(header.id(), it.id()));
            back_edges.extend(latches.map(|it| ((it.label().0, header.label().0), bound)));
        }
    }
    let mut repeats: HashMap<u32, u64> = HashMap::new();
    for edge in edges {
        let count = repeats.entry(edge.1).or_default();
        *count = if back_edges.contains_key(edge) {
            *count + 1
        } else {
            0
        };
        if let Some(bound) = back_edges.get(edge) {
            ensure!(
                *count <= *bound,
                "the loop at %{} repeats more than {bound} times",
                edge.1
            );
            tally.count("repetitions are within their bound");
        }
    }
    Ok(())
}
