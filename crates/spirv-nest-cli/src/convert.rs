//! Turns a file into a file, or a folder into a folder with the same layout.

use std::fs;
use std::path::{Path, PathBuf};

use crate::batch::{self, Job};
use crate::escape::Visible;
use crate::failure::{Failure, Result, Status};
use crate::input;
use crate::output::Output;
use crate::report::Report;

#[derive(clap::Args)]
pub(crate) struct Files {
    /// A SPIR-V binary, a folder of them, or - for standard input
    pub(crate) path: PathBuf,
    /// The file or folder to write, or - for standard output; it may be PATH itself
    #[arg(short, long, value_name = "OUT")]
    pub(crate) output: PathBuf,
}

/// Writes what `work` makes of each module at `from` to its place at `to`.
pub(crate) fn run(
    from: &Path,
    to: &Path,
    work: impl Fn(&Job<'_>, &mut Report) -> Result<Vec<u8>> + Sync,
) -> Result<Status> {
    let is_folder = input::is_folder(from);
    let is_stdout = Output::new(to) == Output::Stdout;
    if is_folder && (is_stdout || (to.exists() && !to.is_dir())) {
        let (from, to) = (Visible::path(from), Visible::path(to));
        return Err(Failure::trouble(format!(
            "{from} is a folder, so {to} must be one too"
        )));
    }
    let outcome = batch::run(&input::find_outside(from, to), |job, report| {
        let written = work(job, report).and_then(|bytes| {
            let path = if is_folder {
                make_place(&job.input.path, from, to)?
            } else {
                to.to_owned()
            };
            let output = Output::new(&path);
            // A build system would take a new time stamp for a change.
            if bytes == job.bytes && output.is_file_of(&job.input.path) {
                return Ok(());
            }
            output.write_bytes(&bytes)
        });
        if written.is_err() {
            // It would tell of changes that were not kept.
            report.text.clear();
        } else if is_stdout {
            report.divert_text();
        }
        written
    })?;
    Ok(outcome.status)
}

/// Fails if the file that `option` names would replace an input, or the main output.
pub(crate) fn require_distinct(
    option: &str,
    file: &Path,
    inputs: &[&Path],
    output: &Path,
) -> Result<()> {
    let place = |path: &Path| std::path::absolute(path).ok();
    if Output::new(file) == Output::new(output) || place(file) == place(output) {
        return Err(taken(option, file));
    }
    require_no_input(option, file, inputs.iter().copied().chain([output]))
}

/// The same for inputs alone.
pub(crate) fn require_no_input<'p>(
    option: &str,
    file: &Path,
    mut inputs: impl Iterator<Item = &'p Path>,
) -> Result<()> {
    match inputs.any(|input| Output::new(file).is_file_of(input)) {
        true => Err(taken(option, file)),
        false => Ok(()),
    }
}

fn taken(option: &str, file: &Path) -> Failure {
    Failure::trouble(format!(
        "{option} needs a file of its own, and {} is taken",
        Visible::path(file)
    ))
}

/// The path below `to` that matches that of `file` below `from`, with the folders on its way.
fn make_place(file: &Path, from: &Path, to: &Path) -> Result<PathBuf> {
    let path = to.join(
        file.strip_prefix(from)
            .expect("the search stays below its folder"),
    );
    let folder = path.parent().unwrap_or(to);
    fs::create_dir_all(folder).map_err(|error| Failure::cannot_write(folder, error))?;
    Ok(path)
}
