//! Turns a file into a file, or a folder into a folder with the same layout.

use std::fs;
use std::path::{Path, PathBuf};

use crate::batch::{self, Job};
use crate::escape::Visible;
use crate::failure::{Failure, Result, Status};
use crate::identity::resolve;
use crate::input::{self, Input};
use crate::output::Output;
use crate::plan::{Plan, Writer};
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
    let conversion = Conversion::plan(from, to, None)?;
    conversion.run(|job, report| conversion.write(job, &work(job, report)?))
}

/// Fails if the file that `option` names would replace one of `inputs`.
pub(crate) fn require_no_input<'p>(
    option: &'static str,
    file: &Path,
    inputs: impl IntoIterator<Item = &'p Path>,
) -> Result<()> {
    Plan::reading(inputs).write(Writer::Option(option), file)
}

/// A run in which no output replaces another output, or any input but its own.
pub(crate) struct Conversion<'c> {
    from: &'c Path,
    to: &'c Path,
    is_folder: bool,
    inputs: Vec<Input>,
    /// Whether standard output carries one of the files.
    takes_stdout: bool,
}

impl<'c> Conversion<'c> {
    /// Finds the inputs, and checks all outputs. `companion` is an option that names one more output,
    /// such as `--report`, and its value.
    pub(crate) fn plan(
        from: &'c Path,
        to: &'c Path,
        companion: Option<(&'static str, &Path)>,
    ) -> Result<Self> {
        let is_folder = input::is_folder(from);
        let is_stdout = |path| Output::new(path) == Output::Stdout;
        if is_folder && (is_stdout(to) || (to.exists() && !to.is_dir())) {
            let (from, to) = (Visible::path(from), Visible::path(to));
            return Err(Failure::trouble(format!(
                "{from} is a folder, so {to} must be one too"
            )));
        }
        let conversion = Self {
            from,
            to,
            is_folder,
            inputs: input::find_outside(from, &resolve(to)),
            takes_stdout: is_stdout(to) || companion.is_some_and(|(_, path)| is_stdout(path)),
        };
        let mut plan = Plan::reading(conversion.inputs.iter().map(|it| it.path.as_path()));
        for input in conversion.inputs.iter().filter(|it| !it.has_failed()) {
            plan.write(
                Writer::ResultOf(&input.path),
                &conversion.place_of(&input.path),
            )?;
        }
        if let Some((option, path)) = companion {
            plan.write(Writer::Option(option), path)?;
        }
        Ok(conversion)
    }

    /// Calls `work` on each module. It is to [`write`](Self::write) its result.
    pub(crate) fn run(
        &self,
        work: impl Fn(&Job<'_>, &mut Report) -> Result<()> + Sync,
    ) -> Result<Status> {
        let outcome = batch::run(&self.inputs, |job, report| {
            let written = work(job, report);
            if written.is_err() {
                // The text would tell of changes that were not kept.
                report.text.clear();
            } else if self.takes_stdout {
                report.divert_text();
            }
            written
        })?;
        Ok(outcome.status)
    }

    /// Writes the result of a job to its place.
    pub(crate) fn write(&self, job: &Job<'_>, bytes: &[u8]) -> Result<()> {
        let path = self.place_of(&job.input.path);
        self.make_folder_for(&path)?;
        let output = Output::new(&path);
        // A build system would take a new time stamp for a change.
        if bytes == job.bytes && output.is_file_of(&job.input.path) {
            return Ok(());
        }
        output.write_bytes(bytes)
    }

    /// Makes the output folder, if there is one, and the folders in it that lead to `file`.
    pub(crate) fn make_folder_for(&self, file: &Path) -> Result<()> {
        let folder = match file.parent() {
            _ if !self.is_folder => return Ok(()),
            Some(parent) if parent.starts_with(self.to) => parent,
            _ => self.to,
        };
        fs::create_dir_all(folder).map_err(|error| Failure::cannot_write(folder, error))
    }

    /// Where the result of `input` goes.
    pub(crate) fn place_of(&self, input: &Path) -> PathBuf {
        match input.strip_prefix(self.from) {
            Ok(below) if self.is_folder => self.to.join(below),
            _ => self.to.to_owned(),
        }
    }
}
