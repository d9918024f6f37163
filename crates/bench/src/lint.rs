//! `lint`: against rspirv on real modules, and its growth on large shapes.

use std::path::Path;

use anyhow::Result;
use spirv_nest::Module;
use spirv_nest::analysis::Target;
use testkit::shapes::{call_chain, guarded_variables, with_barriers, with_unset_variable};

use crate::report::{Report, milliseconds, row, table};
use crate::samples::Samples;
use crate::shapes::{self, MAX_GROWTH, Shape};
use crate::work;

fn lint(words: &[u32]) -> bool {
    let lints = Module::from_words(words).map(|it| spirv_nest::lint(&it, Target::Vulkan));
    lints.is_ok_and(|it| it.skipped().is_empty() && !it.is_cut_short())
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
        &report.at_least(ratio, 2.0),
    ]);

    let calls = || Shape::new("Chain of 10,000 calls", call_chain, 10_000);
    let barriers = shapes::all().into_iter().chain([calls()]);
    grow(
        "a barrier in each function",
        barriers.map(|it| dressed(it, with_barriers)),
        report,
    );
    let unset = shapes::all().into_iter().chain([calls()]);
    let unset = unset.map(|it| dressed(it, with_unset_variable));
    let guarded = Shape::new("20,000 guarded variables", guarded_variables, 20_000);
    grow(
        "a variable that some blocks set",
        unset.chain([guarded]),
        report,
    );
    Ok(())
}

/// The shape after `dress` has given `lint` something to search.
fn dressed(shape: Shape, dress: fn(&[u32]) -> Vec<u32>) -> Shape {
    Shape {
        tenth: dress(&shape.tenth),
        full: dress(&shape.full),
        ..shape
    }
}

fn grow(title: &str, shapes: impl Iterator<Item = Shape>, report: &mut Report) {
    table(
        &format!("Large shapes with {title}: read and lint"),
        &["Shape", "Time", "Against a tenth of the size"],
    );
    for shape in shapes {
        let (seconds, growth) = shape.time(lint);
        row(&[
            &shape.name,
            &milliseconds(seconds),
            &report.at_most(growth, MAX_GROWTH),
        ]);
    }
}
