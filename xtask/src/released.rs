//! Builds and runs the C example of each release against the current library, to test that old programs still
//! work. The files in `xtask/released` are named after their releases, and must never change.

use anyhow::{Result, ensure};
use xshell::Shell;

use crate::c_interface;

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let examples = sh.read_dir("xtask/released")?;
    ensure!(!examples.is_empty(), "there is no released example");
    (examples.iter()).try_for_each(|it| c_interface::build_and_run(sh, it, false).map(drop))
}
