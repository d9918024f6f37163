//! Trip counts, against the paths that the interpreter takes.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use conformance::compilers::Compilers;
use spirv_nest::analysis::{Cfg, TripCounts};
use spirv_nest::{Id, Module};
use testkit::{interpret, raw};

use super::{Options, Round, Tally, input_buffers};

/// The share of the corpus's counted loops that must get a bound, in percent.
const MIN_BOUNDED: usize = 90;

pub(crate) fn run(options: &Options) -> Result<()> {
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
