//! `lint`: against rspirv on real modules, and its growth on large shapes.

use std::path::Path;

use anyhow::Result;
use spirv_nest::Module;
use spirv_nest::analysis::Target;
use testkit::shapes::{call_chain, with_barriers};

use crate::report::{Report, milliseconds, row, table};
use crate::samples::Samples;
use crate::shapes::{self, MAX_GROWTH, Shape};
use crate::work;

fn lint(words: &[u32]) -> bool {
    Module::from_words(words)
        .is_ok_and(|it| spirv_nest::lint(&it, Target::Vulkan).skipped().is_empty())
}

pub(crate) fn run(folder: &Path, report: &mut Report) -> Result<()> {
    table(
        "Linting real shaders, from bytes",
        &["Modules", "MB/s", "rspirv's load, MB/s", "Speed-up"],
    );
    let samples = Samples::read(folder)?.accepted_by(work::rspirv_load);
    samples.require_accepted("`lint`", lint)?;
    let ([ours, peer], ratio) = samples.race([lint, work::rspirv_load]);
    row(&[
        &samples.count().to_string(),
        &ours,
        &peer,
        &report.at_least(ratio, 1.5),
    ]);

    table(
        "Large shapes with a barrier in each function: read and lint",
        &["Shape", "Time", "Against a tenth of the size"],
    );
    for shape in
        shapes::all()
            .into_iter()
            .chain([Shape::new("Chain of 10,000 calls", call_chain, 10_000)])
    {
        let shape = Shape {
            tenth: with_barriers(&shape.tenth),
            full: with_barriers(&shape.full),
            ..shape
        };
        let (seconds, growth) = shape.time(lint);
        row(&[
            &shape.name,
            &milliseconds(seconds),
            &report.at_most(growth, MAX_GROWTH),
        ]);
    }
    Ok(())
}
