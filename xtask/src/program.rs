//! The `spirv-nest` program, for the tasks that run it.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::c_interface::target_dir;

/// The environment variable that names a program which is already built. The conformance tests and those of the
/// npm package read it too.
pub(crate) const VARIABLE: &str = "SPIRV_NEST_PROGRAM";

/// The program that [`VARIABLE`] names, or else a new debug build.
pub(crate) fn path(sh: &Shell) -> Result<PathBuf> {
    if let Some(built) = sh.var_os(VARIABLE) {
        return Ok(built.into());
    }
    cmd!(sh, "cargo build --quiet -p spirv-nest-cli").run()?;
    Ok(target_dir(sh).join("debug/spirv-nest"))
}
