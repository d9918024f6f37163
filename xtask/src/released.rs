//! Builds and runs the C example of each release against today's library. The files in `xtask/released`
//! are named for their releases, and never change.

use anyhow::{Result, ensure};
use xshell::Shell;

use crate::c_interface;

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let examples = sh.read_dir("xtask/released")?;
    ensure!(!examples.is_empty(), "there is no released example");
    (examples.iter()).try_for_each(|it| c_interface::build_and_run(sh, it, false).map(drop))
}
