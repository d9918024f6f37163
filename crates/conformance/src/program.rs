//! Finds outside programs and libraries, and names the package of one that is missing.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libloading::Library;

pub(crate) const SPIRV_TOOLS: &str = "conda-forge's spirv-tools 2026.4";

/// Loads a shared library of the conda environment that holds the `spirv-val` on `PATH`.
pub(crate) fn library(name: &str, package: &str) -> Result<Library> {
    let neighbour = Program::find("spirv-val", SPIRV_TOOLS)?
        .path
        .canonicalize()?;
    let path = neighbour.with_file_name(format!("../lib/{DLL_PREFIX}{name}{DLL_SUFFIX}"));
    // SAFETY: the libraries loaded here do nothing unsound when they start or end.
    unsafe { Library::new(path) }.with_context(|| format!("install {package} beside spirv-val"))
}

/// A program on `PATH` that turns one file into another.
pub(crate) struct Program {
    name: &'static str,
    path: PathBuf,
}

impl Program {
    pub(crate) fn find(name: &'static str, package: &str) -> Result<Self> {
        let path = which::which(name)
            .with_context(|| format!("{name} is not on PATH: install {package}"))?;
        Ok(Self { name, path })
    }

    pub(crate) fn at(name: &'static str, path: PathBuf) -> Self {
        Self { name, path }
    }

    /// Builds the one program of a package of this workspace.
    pub(crate) fn build(package: &'static str) -> Result<Self> {
        let cargo = Self {
            name: "cargo",
            path: env!("CARGO").into(),
        };
        let arguments = ["build", "--message-format=json", "--package", package];
        let messages = cargo.run(env!("CARGO_MANIFEST_DIR").as_ref(), arguments)?;
        let path = serde_json::Deserializer::from_slice(&messages)
            .into_iter::<serde_json::Value>()
            .find_map(|message| Some(message.ok()?["executable"].as_str()?.into()))
            .with_context(|| format!("{package} has no program"))?;
        Ok(Self {
            name: package,
            path,
        })
    }

    /// Runs `PROGRAM ARGUMENTS input -o output` and returns the output.
    pub(crate) fn convert(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("input"), input)?;
        self.run(
            folder.path(),
            [arguments, &["input", "-o", "output"]].concat(),
        )?;
        Ok(fs::read(folder.path().join("output"))?)
    }

    pub(crate) fn command(&self) -> Command {
        Command::new(&self.path)
    }

    /// Runs it in `folder` and returns its standard output.
    pub(crate) fn run<'a>(
        &self,
        folder: &Path,
        arguments: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<u8>> {
        let run = self
            .command()
            .current_dir(folder)
            .args(arguments)
            .output()?;
        ensure!(
            run.status.success(),
            "{} ({}): {}",
            self.name,
            run.status,
            String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).trim()
        );
        Ok(run.stdout)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_program_names_its_package() {
        let error = Program::find("no-such-program", "the-package").err();
        assert_eq!(
            error.unwrap().to_string(),
            "no-such-program is not on PATH: install the-package"
        );
    }
}
