//! `spirv-cross --reflect`, a peer for reflection.

use std::fs;

use anyhow::Result;
use serde_json::Value;

use crate::program::Program;

/// The `spirv-cross` program.
pub struct SpirvCross(Program);

impl SpirvCross {
    /// Finds the program on `PATH`.
    pub fn find() -> Result<Self> {
        Program::find("spirv-cross", "Debian's spirv-cross").map(Self)
    }

    /// The reflection that spirv-cross prints for the module's first entry point.
    pub fn reflect(&self, words: &[u32]) -> Result<Value> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("input"), testkit::to_bytes(words))?;
        let output = self.0.run(folder.path(), ["input", "--reflect"])?;
        Ok(serde_json::from_str(&String::from_utf8_lossy(&output))?)
    }
}
