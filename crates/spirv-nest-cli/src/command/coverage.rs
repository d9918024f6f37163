//! `coverage`.

use std::path::{Path, PathBuf};

use spirv_nest_passes::{Coverage as Counts, CoverageMap};

use crate::batch::{self, Job};
use crate::convert;
use crate::coverage::{Profile, json, lcov, text};
use crate::failure::{Failure, Result, Status};
use crate::input::{self, Input};
use crate::output::Output;
use crate::report::Report;
use crate::view::{self, Shown, View};

/// Report what ran in an instrumented shader, how often, and where lanes sat idle
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest coverage shader.spv --map shader.map.json --counts frame-*.bin
  spirv-nest coverage shader.spv --map shader.map.json --counts frame.bin --format html -o heat.html")]
pub(crate) struct Coverage {
    /// The SPIR-V binary that was instrumented, or - for standard input
    file: PathBuf,
    /// The map that `instrument` wrote for it
    #[arg(long, value_name = "MAP")]
    map: PathBuf,
    /// Files with the saved bytes of the counter buffer; several are summed
    #[arg(long, value_name = "DUMP", required = true, num_args = 1..)]
    counts: Vec<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// The hottest loops, and the code that never ran
    #[default]
    Text,
    /// Every count, for tools
    Json,
    /// Lines, branches and functions, for genhtml and CI
    Lcov,
    /// A heat map over the regions and the source
    Html,
}

impl Coverage {
    pub(super) fn run(self) -> Result<Status> {
        input::require_file(&self.file, "coverage")?;
        let output = Output::new(&self.output);
        let inputs = [&self.file, &self.map].into_iter().chain(&self.counts);
        convert::require_no_input("-o", &self.output, inputs.map(PathBuf::as_path))?;
        Ok(batch::run(&[Input::new(&self.file)], |job, report| {
            self.print(job, report, output)
        })?
        .status)
    }

    fn print(&self, job: &Job<'_>, report: &mut Report, output: Output<'_>) -> Result<()> {
        report.read_warnings(job.module);
        let mut counts = read_with(&self.map, |text| {
            Counts::new(job.module, CoverageMap::from_json(text)?)
        })?;
        if counts.lacks_stretches() {
            report.warn(
                "the map is from an earlier release, and cannot tell whether the lines after a discard \
                 or a similar instruction ran: instrument the shader again",
            );
        }
        for dump in &self.counts {
            read_with(dump, |bytes| counts.add(bytes))?;
        }
        let (name, profile) = (job.input.name(), Profile::new(job.module, &counts));
        match self.format {
            Format::Text => output.write(|out| text::write(&name, &profile, out)),
            Format::Json => output.write(|out| json::write(&profile, out)),
            Format::Lcov if profile.lines.is_empty() => Err(Failure::refused(
                "lcov needs source lines: compile the shader with -g",
            )),
            Format::Lcov => output.write(|out| lcov::write(&profile, out)),
            Format::Html => {
                let mut view = View::new(
                    &name,
                    job.module,
                    Shown::structurize(job.module.functions(), report)?,
                );
                view.profile = Some(&profile);
                output.write(|out| view.write(view::Format::Html, false, out))
            }
        }
    }
}

/// Reads the file at `path` and parses it. A failure names the file.
fn read_with<T>(
    path: &Path,
    parse: impl FnOnce(&[u8]) -> std::result::Result<T, spirv_nest_passes::PassError>,
) -> Result<T> {
    let input = Input::new(path);
    let parsed = input
        .read()
        .and_then(|bytes| parse(&bytes).map_err(Failure::refused));
    parsed.map_err(|failure| failure.about(&input.name()))
}
