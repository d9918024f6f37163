//! Compares proved trip counts with the paths that the interpreter takes.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use conformance::compilers::Compilers;
use spirv_nest::analysis::{Cfg, TripCounts};
use spirv_nest::{Block, Id, Module};
use testkit::dominance::reachable;
use testkit::{generate, interpret, raw};

use super::{Options, Round, Tally, input_buffers};

const WITHIN: &str = "repetitions are within their bound";

/// The share of the corpus's counted loops that must get a bound, in percent.
const MIN_BOUNDED: usize = 90;

/// The minimum share of random graphs, in percent, in which a loop that has a bound really repeats.
const MIN_TESTED_GRAPHS: usize = 15;

/// The most blocks that the interpreter runs for one input, since a random graph may never end.
const MAX_BLOCKS: usize = 400;

pub(crate) fn run(options: &Options) -> Result<()> {
    if !options.takes_real_modules() {
        run_on_graphs(options)?;
    }
    run_on_compiled(options)
}

fn run_on_graphs(options: &Options) -> Result<()> {
    const TESTED: &str = "graphs repeat a loop that has a bound";
    let round = Round {
        name: "trip-counts-graphs",
        short: 300,
        generate: &generate::counting,
    };
    let tally = round.run(options, |subject, tally| {
        let module = Module::from_words(&subject.words)?;
        let (counts, before) = (TripCounts::new(&module), tally.get(WITHIN));
        for mut buffer in input_buffers().into_iter().step_by(6) {
            let (edges, _) = interpret::trace_start(&subject.words, &mut buffer, MAX_BLOCKS)?;
            check_bounds(&module, &counts, &edges, tally)?;
        }
        tally.count("graphs");
        tally.add(TESTED, (tally.get(WITHIN) > before).into());
        Ok(())
    })?;
    let (all, tested) = (tally.get("graphs"), tally.get(TESTED));
    ensure!(
        tested * 100 >= all * MIN_TESTED_GRAPHS,
        "only {tested} of {all} {TESTED}"
    );
    Ok(())
}

fn run_on_compiled(options: &Options) -> Result<()> {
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
        let module = match Module::from_words(&subject.words) {
            Err(_) if subject.seed.is_none() => {
                tally.count("files cannot be read");
                return Ok(());
            }
            module => module?,
        };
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

/// Checks that a loop's header never runs more often than its bound allows, each time that the loop is
/// entered.
fn check_bounds(
    module: &Module<'_>,
    counts: &TripCounts,
    edges: &[(u32, u32)],
    tally: &mut Tally,
) -> Result<()> {
    let mut back_edges: HashMap<(u32, u32), u64> = HashMap::new();
    for function in module.functions() {
        let cfg = Cfg::new(function);
        let targets = |block: Block<'_>| {
            cfg.successors(block.id())
                .iter()
                .map(|it| it.index())
                .collect()
        };
        let successors: Vec<Vec<usize>> = function.blocks().map(targets).collect();
        for (header, bound) in function
            .blocks()
            .filter_map(|it| Some((it, counts.max_header_runs(it)?)))
        {
            let iterations = counts
                .max_iterations(header)
                .context("one bound is missing")?;
            ensure!(iterations + 1 >= bound, "the two bounds disagree");
            // An edge repeats the loop if it closes a cycle that avoids the header's dominator. That
            // holds in an irreducible loop too.
            let dominator = cfg.immediate_dominator(header.id()).map(|it| it.index());
            let inside = reachable(&successors, &[header.id().index()], dominator.as_slice());
            let latches = header.predecessors().filter(|it| inside[it.id().index()]);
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
                *count < *bound,
                "the header %{} runs more than {bound} times in a row",
                edge.1
            );
            tally.count(WITHIN);
        }
    }
    Ok(())
}
