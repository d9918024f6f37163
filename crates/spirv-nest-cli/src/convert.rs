//! Turns a file into a file, or a folder into a folder with the same layout.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf, is_separator};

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
    to: &'c Path,
    /// Whether `to` is a folder.
    is_folder: bool,
    inputs: Vec<Input>,
    /// Where the result of each input goes, by the input's path.
    places: HashMap<PathBuf, PathBuf>,
    /// Whether standard output carries one of the files.
    takes_stdout: bool,
}

/// An option that names one more output, such as `--report`, and its value.
type Companion<'p> = Option<(&'static str, &'p Path)>;

impl<'c> Conversion<'c> {
    /// Finds the inputs, and checks all outputs.
    pub(crate) fn plan(from: &Path, to: &'c Path, companion: Companion<'_>) -> Result<Self> {
        let is_folder = input::is_folder(from);
        if is_folder && !can_be_folder(to) {
            let (from, to) = (Visible::path(from), Visible::path(to));
            return Err(Failure::trouble(format!(
                "{from} is a folder, so {to} must be one too"
            )));
        }
        let place = |input: Input| match input.path.strip_prefix(from) {
            Ok(below) if is_folder => (to.join(below), input),
            _ => (to.to_owned(), input),
        };
        let inputs = input::find_outside(from, &resolve(to)).into_iter();
        let placed = inputs.map(place).collect();
        Self::checked(to, is_folder, placed, |it| Writer::ResultOf(it), companion)
    }

    /// Like [`plan`](Self::plan), for results in another language. They may not replace any input,
    /// and in a folder their names end in `extension`. `to` is a folder if there can be several
    /// inputs, or if it looks like one.
    pub(crate) fn plan_translation(
        from: &[PathBuf],
        to: &'c Path,
        extension: &str,
        companion: Companion<'_>,
    ) -> Result<Self> {
        let is_folder = input::is_batch(from)
            || to.is_dir() && can_be_folder(to)
            || to.to_string_lossy().ends_with(is_separator);
        if is_folder && !can_be_folder(to) {
            return Err(Failure::trouble(format!(
                "each module needs a file of its own, so give a folder with `-o`, and not {}",
                Output::new(to)
            )));
        }
        if is_folder && from.iter().any(|it| input::is_stdin(it)) {
            return Err(Failure::trouble(
                "standard input has no name for its result to take in a folder",
            ));
        }
        let mut placed = Vec::new();
        for path in from {
            for input in input::find(&[path]) {
                let below = match input::is_folder(path) {
                    true => input.path.strip_prefix(path).ok(),
                    false => input.path.file_name().map(Path::new),
                };
                let place = match below {
                    Some(below) if is_folder => to.join(renamed(below, extension)),
                    _ => to.to_owned(),
                };
                placed.push((place, input));
            }
        }
        Self::checked(
            to,
            is_folder,
            placed,
            |it| Writer::TranslationOf(it),
            companion,
        )
    }

    /// Fails unless every output has a file of its own. `placed` pairs the path of each result with
    /// its input.
    fn checked(
        to: &'c Path,
        is_folder: bool,
        placed: Vec<(PathBuf, Input)>,
        writer: fn(&Path) -> Writer<'_>,
        companion: Companion<'_>,
    ) -> Result<Self> {
        let mut plan = Plan::reading(placed.iter().map(|it| it.1.path.as_path()));
        let mut places = HashMap::new();
        for (place, input) in placed.iter().filter(|it| !it.1.has_failed()) {
            plan.write(writer(&input.path), place)?;
            if places.insert(input.path.clone(), place.clone()).is_some() {
                return Err(Failure::trouble(format!(
                    "{} is given twice; nothing was written",
                    input.name()
                )));
            }
        }
        if let Some((option, path)) = companion {
            plan.write(Writer::Option(option), path)?;
        }
        Ok(Self {
            to,
            is_folder,
            inputs: placed.into_iter().map(|it| it.1).collect(),
            places,
            takes_stdout: is_stdout(to) || companion.is_some_and(|(_, path)| is_stdout(path)),
        })
    }

    pub(crate) fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// Calls `work` on each module. `work` should [`write`](Self::write) its result.
    pub(crate) fn run(
        &self,
        work: impl Fn(&Job<'_>, &mut Report) -> Result<()> + Sync,
    ) -> Result<Status> {
        let outcome = batch::run(&self.inputs, |job, report| {
            let written = work(job, report);
            self.route_text(written.is_ok(), report);
            written
        })?;
        Ok(outcome.status)
    }

    /// Sends the text that describes a result to standard error if standard output carries a file.
    /// Drops the text if the result was not written.
    pub(crate) fn route_text(&self, is_written: bool, report: &mut Report) {
        if !is_written {
            report.text.clear();
        } else if self.takes_stdout {
            report.divert_text();
        }
    }

    /// Writes the result of a job to its place.
    pub(crate) fn write(&self, job: &Job<'_>, bytes: &[u8]) -> Result<()> {
        let path = self.place_of(&job.input.path);
        self.make_folder_for(path)?;
        let output = Output::new(path);
        // An unchanged file is not rewritten, since a build system would treat a new time stamp as
        // a change.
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
    pub(crate) fn place_of(&self, input: &Path) -> &Path {
        self.places.get(input).map_or(self.to, PathBuf::as_path)
    }
}

fn is_stdout(path: &Path) -> bool {
    Output::new(path) == Output::Stdout
}

fn can_be_folder(path: &Path) -> bool {
    !is_stdout(path) && (path.is_dir() || !path.exists())
}

/// `path` with `extension` in place of `.spv`. Any other ending stays, since it may be all that tells
/// `sky.vert` from `sky.frag`.
fn renamed(path: &Path, extension: &str) -> PathBuf {
    if input::is_spv(path) {
        return path.with_extension(extension);
    }
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{extension}"));
    name.into()
}
