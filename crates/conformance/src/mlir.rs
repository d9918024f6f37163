//! MLIR's SPIR-V importer.

use anyhow::Result;

use crate::program::{Program, SPIRV_TOOLS};

const TRANSLATE: &str = "mlir-translate-22";

/// `mlir-translate-22`, and the `spirv-opt` that prepares its input.
pub struct Mlir {
    timeout: Program,
    optimizer: Program,
}

impl Mlir {
    /// Finds the programs on `PATH`.
    pub fn find() -> Result<Self> {
        Program::find(TRANSLATE, "Debian's mlir-22-tools")?;
        Ok(Self {
            timeout: Program::find("timeout", "coreutils")?,
            optimizer: Program::find("spirv-opt", SPIRV_TOOLS)?,
        })
    }

    /// The module in MLIR's text form. A crash of the importer counts as a refusal.
    pub fn import(&self, words: &[u32]) -> Result<String> {
        // Turn off MLIR's crash handling. The handler can hang, and symbolizing a stack trace takes longer
        // than a hundred imports.
        let arguments = [
            "--signal=KILL",
            "10",
            TRANSLATE,
            "--deserialize-spirv",
            "--disable-symbolication",
        ];
        let text = self
            .timeout
            .convert(&arguments, bytemuck::cast_slice(words))?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// The module, valid or not, without the debug instructions that the importer often refuses.
    pub fn strip_debug(&self, words: &[u32]) -> Result<Vec<u32>> {
        let arguments = ["--strip-debug", "--skip-validation"];
        let words = crate::in_native_order(words);
        let bytes = self
            .optimizer
            .convert(&arguments, bytemuck::cast_slice(&words))?;
        Ok(bytemuck::pod_collect_to_vec(&bytes))
    }
}
