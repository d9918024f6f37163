//! Speed and allocations on real modules, each ratio on the modules that both sides accept.

use std::path::Path;

use anyhow::Result;
use spirv_nest::Module;

use crate::heap;
use crate::report::{Report, row, table};
use crate::samples::Samples;
use crate::work::{self, Work};

type Contender = (&'static str, Work);

const STRUCTURIZE: Contender = ("Read and structurize", work::structurize);
const DECODE: Contender = (
    "Read, structurize, every operand, types and decorations",
    work::decode,
);
const CHECK: Contender = ("Read and check", work::check_whole);
const BRANCHY: Contender = ("The same, 20 or more blocks", work::structurize);
const ESCAPES: Contender = ("Read, structurize and escapes", work::escapes);
const WRITE: Contender = ("Read and write back", work::write);
const FLOOR: Contender = ("Floor: a walk over instruction headers", work::walk_headers);

const RSPIRV: Contender = ("rspirv load", work::rspirv_load);
const ASSEMBLE: Contender = ("rspirv load, assemble", work::rspirv_assemble);
const NAGA: Contender = ("naga parse", work::naga_parse);
const SPIRT: Contender = ("SPIR-T lower, structurize", work::spirt_structurize);

pub(crate) fn run(folder: &Path, report: &mut Report) -> Result<()> {
    let all = Samples::read(folder)?;
    let branchy = all.accepted_by(has_many_blocks);
    heading("Real shaders", &all);
    for (samples, ours, peer, target) in [
        (&all, DECODE, RSPIRV, Some(8.0)),
        (&all, STRUCTURIZE, RSPIRV, Some(20.0)),
        (&all, STRUCTURIZE, NAGA, Some(12.0)),
        (&all, STRUCTURIZE, SPIRT, None),
        (&branchy, BRANCHY, RSPIRV, Some(15.0)),
        (&all, ESCAPES, RSPIRV, Some(8.0)),
        (&all, WRITE, ASSEMBLE, Some(10.0)),
        (&all, FLOOR, RSPIRV, None),
    ] {
        compare(samples, [ours, peer], target, report)?;
    }
    Ok(())
}

/// The project's own shaders, which have several times as many branches for their size.
pub(crate) fn run_dense(_: &Path, report: &mut Report) -> Result<()> {
    let dense = Samples::read(&testkit::fixture_path("shaders"))?;
    heading("Shaders that are dense in branches", &dense);
    for (ours, target) in [(STRUCTURIZE, 10.0), (ESCAPES, 5.0), (CHECK, 2.5)] {
        compare(&dense, [ours, RSPIRV], Some(target), report)?;
    }
    Ok(())
}

fn heading(title: &str, samples: &Samples) {
    table(
        &format!(
            "{title}: {} modules, {} bytes",
            samples.count(),
            samples.bytes()
        ),
        &[
            "Work",
            "Peer",
            "Modules",
            "MB/s",
            "Peer's MB/s",
            "Allocations a module",
            "Peer's",
            "Speed-up",
        ],
    );
}

fn has_many_blocks(words: &[u32]) -> bool {
    let blocks = |module: Module<'_>| module.functions().map(|it| it.blocks().len()).sum();
    Module::from_words(words).map_or(0, blocks) >= 20
}

fn compare(
    samples: &Samples,
    [(name, ours), (peer_name, peer)]: [Contender; 2],
    target: Option<f64>,
    report: &mut Report,
) -> Result<()> {
    let samples = samples.accepted_by(peer);
    samples.require_accepted(name, ours)?;
    let (speeds, ratio) = samples.race([ours, peer]);
    let allocations = [ours, peer].map(|work| {
        let total = heap::measure(|| samples.run(work)).allocations;
        format!("{:.1}", total as f64 / samples.count() as f64)
    });

    let verdict = target.map_or(format!("{ratio:.1}×"), |it| report.at_least(ratio, it));
    let count = samples.count().to_string();
    row(&[
        name,
        peer_name,
        &count,
        &speeds[0],
        &speeds[1],
        &allocations[0],
        &allocations[1],
        &verdict,
    ]);
    Ok(())
}
