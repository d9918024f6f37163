//! Programs timed as whole processes, by the wall clock.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub(crate) struct Program {
    path: PathBuf,
    /// Where to get the program, for the error if it is missing.
    package: &'static str,
}

impl Program {
    /// A program on `PATH`.
    pub(crate) fn outside(name: &str, package: &'static str) -> Self {
        Self {
            path: name.into(),
            package,
        }
    }

    /// Builds `spirv-nest`, which lands beside this program.
    pub(crate) fn spirv_nest() -> Result<Self> {
        let package = "spirv-nest-cli";
        let build = Command::new(env!("CARGO"))
            .args(["build", "--quiet", "--release", "--package", package])
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .status()?;
        ensure!(build.success(), "{package} does not build");
        let path = std::env::current_exe()?.with_file_name("spirv-nest");
        Ok(Self { path, package })
    }

    pub(crate) fn command(&self) -> Command {
        Command::new(&self.path)
    }

    /// The seconds of the best of some `runs` on `file`, or `None` if the program refuses it.
    pub(crate) fn time(&self, arguments: &[&str], file: &Path, runs: usize) -> Result<Option<f64>> {
        let mut command = self.command();
        command
            .args(arguments)
            .arg(file)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let advice = || {
            format!(
                "cannot run {}: install {}",
                self.path.display(),
                self.package
            )
        };
        let mut best = f64::INFINITY;
        for _ in 0..runs {
            let start = Instant::now();
            if !command.status().with_context(advice)?.success() {
                return Ok(None);
            }
            best = best.min(start.elapsed().as_secs_f64());
        }
        Ok(Some(best))
    }
}
