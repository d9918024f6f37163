//! Speed and allocations on real modules, each ratio on the modules that both sides accept.

use std::path::Path;

use anyhow::{Result, ensure};
use spirv_nest::Module;

use crate::heap;
use crate::report::{Report, row, table};
use crate::samples::Samples;
use crate::work::{self, Work};

type Contender = (&'static str, Work);

const STRUCTURIZE: Contender = ("Read and structurize", work::structurize);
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
    table(
        &format!(
            "Real shaders: {} modules, {} bytes",
            all.count(),
            all.bytes()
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
    for (samples, ours, peer, target) in [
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
    let samples = samples.accepted_by(ours).accepted_by(peer);
    ensure!(
        samples.count() > 0,
        "no module fits \"{name}\" against {peer_name}"
    );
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
