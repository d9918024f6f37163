//! `spirv-nest show` against MLIR's importer, as whole processes that each read and print a module.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::process::Program;
use crate::report::{Report, milliseconds, row, table};

pub(crate) fn run(folder: &Path, _: &mut Report) -> Result<()> {
    let ours = Program::spirv_nest()?;
    let importer = Program::outside("mlir-translate-22", "Debian's mlir-22-tools");
    let files = testkit::spv_files(folder);
    let mut pairs = Vec::new();
    for file in &files {
        // Naming the frames of a crash takes longer than a hundred imports.
        let peer = importer.time(&["--deserialize-spirv", "--disable-symbolication"], file, 1)?;
        let seconds = ours.time(&["show"], file, 1)?;
        ensure!(seconds.is_some(), "show refuses {}", file.display());
        pairs.extend(seconds.zip(peer));
    }
    ensure!(!pairs.is_empty(), "MLIR imports none of the modules");
    let mean =
        |side: fn(&(f64, f64)) -> f64| pairs.iter().map(side).sum::<f64>() / pairs.len() as f64;
    let (seconds, peer) = (mean(|pair| pair.0), mean(|pair| pair.1));
    table(
        "Reading and printing one module, as whole processes",
        &[
            "Modules that both accept",
            "`spirv-nest show`",
            "`mlir-translate`",
            "Speed-up",
        ],
    );
    row(&[
        &format!("{} of {}", pairs.len(), files.len()),
        &milliseconds(seconds),
        &milliseconds(peer),
        &format!("{:.1}×", peer / seconds),
    ]);
    Ok(())
}
