use std::path::{Path, PathBuf};

use spirv_nest::Module;

use crate::failure::{Failure, Result, Status};
use crate::input::{self, Input};
use crate::output::Output;
use crate::report::Report;

/// Prove that a rewrite of control flow has kept a module's meaning
///
/// The two modules must run the same instructions in the same order on the same values, on every
/// path, and give those instructions the same ids. `restructure` and `normalize` already prove this
/// of their own results.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest verify shader.spv normalized.spv")]
pub(crate) struct Verify {
    /// The original SPIR-V binary, or - for standard input
    before: PathBuf,
    /// The rewritten SPIR-V binary, or - for standard input
    after: PathBuf,
}

impl Verify {
    pub(super) fn run(self) -> Result<Status> {
        if input::is_stdin(&self.before) && input::is_stdin(&self.after) {
            return Err(Failure::trouble(
                "standard input can be only one of the two modules",
            ));
        }
        spirv_nest::verify(&read(&self.before)?, &read(&self.after)?).map_err(Failure::refused)?;
        Output::Stdout.write(|out| {
            writeln!(
                out,
                "proved: both run the same instructions on the same values, on every path"
            )
        })?;
        Ok(Status::Done)
    }
}

fn read(path: &Path) -> Result<Module<'static>> {
    let input = Input::new(path);
    let mut report = Report::new(input.name());
    let module = input.read().and_then(|bytes| {
        let module = Module::from_bytes(&bytes).map_err(Failure::refused)?;
        report.require_whole(&module)?;
        Ok(module.into_owned())
    });
    report.print()?;
    module.map_err(|failure| failure.about(&input.name()))
}
