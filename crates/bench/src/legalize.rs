//! `legalize`: the pass against naga's parse of its results, and the program against `spirv-opt`.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use spirv_nest::{ExecutionModel, Module};
use spirv_nest_passes::LegalizeOptions;

use crate::process::Program;
use crate::report::{Report, milliseconds, row, table};
use crate::samples::Samples;
use crate::{timing, work};

const PEER_FLAGS: [&str; 2] = [
    "--split-combined-image-sampler",
    "--resolve-binding-conflicts",
];

fn is_for_wgpu(words: &[u32]) -> bool {
    let is_taken = |it: ExecutionModel| {
        matches!(
            it,
            ExecutionModel::Vertex | ExecutionModel::Fragment | ExecutionModel::GLCompute
        )
    };
    Module::from_words(words).is_ok_and(|it| it.entry_points().any(|it| is_taken(it.model())))
}

pub(crate) fn legalized(words: &[u32]) -> Option<Vec<u32>> {
    let result = spirv_nest_passes::legalize(
        &Module::from_words(words).ok()?,
        &LegalizeOptions::default(),
    );
    Some(result.ok()?.module.to_words())
}

pub(crate) fn run(folder: &Path, report: &mut Report) -> Result<()> {
    table(
        "Legalizing real shaders",
        &["Work", "Peer", "Modules", "Time", "Peer's time", "Speed-up"],
    );
    let samples = Samples::read(folder)?.accepted_by(is_for_wgpu);
    let mut add_row = |names: [&str; 2], [ours, peer]: [f64; 2], target: f64| {
        let (count, ratio) = (
            samples.count().to_string(),
            report.at_least(peer / ours, target),
        );
        row(&[
            names[0],
            names[1],
            &count,
            &milliseconds(ours),
            &milliseconds(peer),
            &ratio,
        ]);
    };
    let results: Vec<Vec<u32>> = samples.iter().filter_map(legalized).collect();
    // A refusal is fast, and would be mistaken for a speed-up.
    ensure!(
        results.len() * 4 > samples.count() * 3,
        "legalize takes only {} of {} modules",
        results.len(),
        samples.count()
    );
    let parse = || {
        results
            .iter()
            .for_each(|it| _ = std::hint::black_box(work::naga_parse(it)))
    };
    let seconds = timing::race([&|| samples.run(|it| legalized(it).is_some()), &parse]);
    add_row(
        ["The pass, bytes to bytes", "naga's parse of the results"],
        seconds,
        0.3,
    );
    add_row(
        ["The program, on the folder", "`spirv-opt` on each file"],
        processes(&samples, results.len())?,
        20.0,
    );
    Ok(())
}

/// The best of a few runs by the wall clock, each into a new folder. The program must write `results` files.
fn processes(samples: &Samples, results: usize) -> Result<[f64; 2]> {
    let (program, inputs) = (Program::spirv_nest()?, tempfile::tempdir()?);
    for (index, words) in samples.iter().enumerate() {
        fs::write(
            inputs.path().join(format!("{index}.spv")),
            testkit::to_bytes(words),
        )?;
    }
    let run = |command: &mut Command| command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    let mut best = [f64::INFINITY; 2];
    for _ in 0..3 {
        let (outputs, start) = (tempfile::tempdir()?, Instant::now());
        let status = run(program
            .command()
            .args(["legalize", "--for", "wgpu"])
            .arg(inputs.path())
            .arg("-o")
            .arg(outputs.path()))?;
        best[0] = best[0].min(start.elapsed().as_secs_f64());
        let written = fs::read_dir(outputs.path())?.count();
        ensure!(
            matches!(status.code(), Some(0 | 1)) && written == results,
            "legalize ends with {status}, and has written {written} of {results} files"
        );

        let (outputs, start) = (tempfile::tempdir()?, Instant::now());
        for name in (0..samples.count()).map(|index| format!("{index}.spv")) {
            run(Command::new("spirv-opt")
                .args(PEER_FLAGS)
                .arg(inputs.path().join(&name))
                .arg("-o")
                .arg(outputs.path().join(&name)))
            .context("spirv-opt must be on PATH")?;
        }
        best[1] = best[1].min(start.elapsed().as_secs_f64());
    }
    Ok(best)
}
