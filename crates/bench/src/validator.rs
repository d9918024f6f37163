//! `spirv-nest check` against `spirv-val`, which checks much more, as whole processes.

use std::path::Path;

use anyhow::{Context, Result};
use testkit::shapes;

use crate::process::Program;
use crate::report::{Report, milliseconds, row, table};

pub(crate) fn run(_: &Path, report: &mut Report) -> Result<()> {
    let ours = Program::spirv_nest()?;
    let validator = Program::outside("spirv-val", "conda-forge's spirv-tools");
    let file = tempfile::NamedTempFile::new()?;
    table(
        "Checking, as whole processes",
        &["Shape", "`spirv-nest check`", "`spirv-val`", "Speed-up"],
    );
    for (name, words) in [
        ("10,000 diamonds", shapes::diamonds(10_000)),
        ("Nest 1,023 deep", shapes::nest(1023)),
    ] {
        std::fs::write(&file, testkit::to_bytes(&words))?;
        let seconds = ours.time(&["check"], file.path(), 20)?;
        let seconds = seconds.with_context(|| format!("spirv-nest check refuses {name}"))?;
        let peer = validator.time(&[], file.path(), 1)?;
        let peer = peer.with_context(|| format!("spirv-val refuses {name}"))?;
        let verdict = report.at_least(peer / seconds, 100.0);
        row(&[
            name,
            &milliseconds(seconds),
            &format!("{peer:.1} s"),
            &verdict,
        ]);
    }
    Ok(())
}
