use std::path::PathBuf;

use crate::batch::{self, Job};
use crate::failure::{Failure, Result, Status};
use crate::output::Output;
use crate::report::{Report, counted};
use crate::view::Shown;
use crate::{convert, input};

/// Read, structurize and write modules, and compare the result with the input
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest roundtrip shaders/
  spirv-nest roundtrip shader.spv -o copy.spv")]
pub(crate) struct Roundtrip {
    /// SPIR-V binaries, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Save the rewritten bytes of one PATH in this file or folder
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Roundtrip {
    pub(super) fn run(self) -> Result<Status> {
        match (&self.paths[..], &self.output) {
            (paths, None) => compare(paths),
            ([path], Some(out)) => convert::run(path, out, |job, report| Ok(trip(job, report)?.0)),
            (_, Some(_)) => Err(Failure::trouble("-o takes the result of one PATH only")),
        }
    }
}

fn compare(paths: &[PathBuf]) -> Result<Status> {
    let inputs = input::find(paths);
    let outcome = batch::run(&inputs, |job, report| Ok(trip(job, report)?.1))?;
    let functions = || outcome.results.iter().flatten();
    Output::Stdout.write(|out| {
        writeln!(
            out,
            "{} of {} came back byte for byte; {} of their {} had a tree",
            outcome.results.len(),
            counted(inputs.len(), "module"),
            functions().filter(|&&has_tree| has_tree).count(),
            counted(functions().count(), "function"),
        )
    })?;
    Ok(outcome.status)
}

/// The module as it is written back, and whether each function has a tree.
fn trip(job: &Job<'_>, report: &mut Report) -> Result<(Vec<u8>, Vec<bool>)> {
    report.require_complete(job.module)?;
    let functions = Shown::structurize(job.module.functions(), report)?;
    let written = job.module.to_bytes();
    if written != job.bytes {
        let alike = written
            .iter()
            .zip(job.bytes)
            .take_while(|(one, other)| one == other);
        return Err(Failure::refused(format!(
            "at word {}: the module that was written differs from the input; this is a bug in \
             spirv-nest",
            alike.count() / 4
        )));
    }
    Ok((
        written,
        functions.iter().map(|it| it.tree.is_ok()).collect(),
    ))
}
