//! How the time of `check` grows on the large shapes.

use std::path::Path;

use anyhow::Result;

use crate::report::{Report, milliseconds, row, table};
use crate::shapes::{self, MAX_GROWTH};
use crate::work;

pub(crate) fn run(_: &Path, report: &mut Report) -> Result<()> {
    table(
        "Large shapes: read and check",
        &["Shape", "Time", "Against a tenth of the size"],
    );
    for shape in shapes::all() {
        let (seconds, growth) = shape.time(work::check);
        row(&[
            &shape.name,
            &milliseconds(seconds),
            &report.at_most(growth, MAX_GROWTH),
        ]);
    }
    Ok(())
}
