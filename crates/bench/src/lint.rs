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

    grow("a barrier in each function", with_barriers, None, report);
    let variables = Shape::new("20,000 guarded variables", guarded_variables, 20_000);
    grow(
        "a variable that some blocks set",
        with_unset_variable,
        Some(variables),
        report,
    );
    Ok(())
}

/// Times the large shapes after `dress` has given `lint` something to search, and then one more.
fn grow(title: &str, dress: fn(&[u32]) -> Vec<u32>, more: Option<Shape>, report: &mut Report) {
    table(
        &format!("Large shapes with {title}: read and lint"),
        &["Shape", "Time", "Against a tenth of the size"],
    );
    let calls = Shape::new("Chain of 10,000 calls", call_chain, 10_000);
    let dressed = shapes::all().into_iter().chain([calls]).map(|shape| Shape {
        tenth: dress(&shape.tenth),
        full: dress(&shape.full),
        ..shape
    });
    for shape in dressed.chain(more) {
        let (seconds, growth) = shape.time(lint);
        row(&[
            &shape.name,
            &milliseconds(seconds),
            &report.at_most(growth, MAX_GROWTH),
        ]);
    }
}
