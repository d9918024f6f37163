//! Shapes that are large in two ways at once, so that a careless algorithm would take quadratic
//! time.

use std::path::Path;

use anyhow::{Context, Result};
use spirv_nest::analysis::Target;
use spirv_nest::{Module, Profile};
use testkit::shapes;

use crate::process::Program;
use crate::report::{Report, milliseconds, row, table};
use crate::shapes::{MAX_GROWTH, Shape};
use crate::work::Work;

pub(crate) fn run(_: &Path, report: &mut Report) -> Result<()> {
    table(
        "Shapes that invite a square",
        &["Work", "Shape", "Time", "Against a tenth of the size"],
    );
    let mut add_row = |work: &str, shape: &Shape, (seconds, growth): (f64, f64)| {
        row(&[
            work,
            &shape.name,
            &milliseconds(seconds),
            &report.at_most(growth, MAX_GROWTH),
        ]);
    };

    let shape = Shape::new(
        "1,000 values leave 1,000 loops",
        shapes::escaping_values,
        1000,
    );
    let check: Work = |words| {
        Module::from_words(words)
            .is_ok_and(|it| !spirv_nest::check_for(&it, Profile::Regions).is_empty())
    };
    add_row("`check --for regions`", &shape, shape.time(check));

    let shape = Shape::new(
        "1,000 blocks use a chain of 1,000 pointer copies",
        shapes::pointer_copies,
        1000,
    );
    let normalize: Work = |words| {
        Module::from_words(words)
            .is_ok_and(|it| spirv_nest::normalize(&it, Profile::Regions).is_ok())
    };
    add_row("`normalize --for regions`", &shape, shape.time(normalize));

    let shape = Shape::new(
        "16,000 literals name a block with 16,000 phis",
        shapes::crowded_case,
        16_000,
    );
    let lint: Work = |words| {
        Module::from_words(words)
            .is_ok_and(|it| !spirv_nest::lint(&it, Target::Vulkan).is_cut_short())
    };
    add_row("`lint`", &shape, shape.time(lint));
    let (program, file) = (Program::spirv_nest()?, tempfile::NamedTempFile::new()?);
    // JSON lists the arguments of each edge, so for this shape its output is itself quadratic.
    for format in ["html", "text", "dot"] {
        let time = |words: &[u32]| {
            std::fs::write(&file, testkit::to_bytes(words))?;
            program
                .time(&["show", "--format", format], file.path(), 5)?
                .context("show refuses it")
        };
        let (tenth, full) = (time(&shape.tenth)?, time(&shape.full)?);
        add_row(
            &format!("`show --format {format}`"),
            &shape,
            (full, full / tenth),
        );
    }
    Ok(())
}
