//! SPIRV-Tools' `spirv-lint`, which looks for derivatives in divergent control flow.

use std::fs;

use anyhow::Result;

use crate::program::{Program, SPIRV_TOOLS};

/// The `spirv-lint` program.
pub struct SpirvLint(Program);

impl SpirvLint {
    /// Finds the program on `PATH`.
    pub fn find() -> Result<Self> {
        Program::find("spirv-lint", SPIRV_TOOLS).map(Self)
    }

    /// Whether `spirv-lint` prints any warning for the module.
    pub fn objects(&self, words: &[u32]) -> Result<bool> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("input"), testkit::to_bytes(words))?;
        let output = self.0.run(folder.path(), ["input"])?;
        Ok(String::from_utf8_lossy(&output).contains("divergent control flow"))
    }
}
