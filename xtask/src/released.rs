//! Builds and runs the programs of earlier releases against today's libraries.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::c_interface;

const INPUT: &str = "fixtures/shaders/material.spv";

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let scratch = sh.create_temp_dir()?;
    let output = scratch.path().join("output.spv");
    let run = |name: &str| cmd!(sh, "cargo run -q -p released --bin {name}_9081473 --");
    let require_change = || {
        ensure!(
            sh.read_binary_file(&output)? != sh.read_binary_file(INPUT)?,
            "nothing changed"
        );
        Ok(cmd!(sh, "spirv-val {output}").run()?)
    };

    run("bound_loops").args(["8", INPUT]).arg(&output).run()?;
    require_change()?;
    run("specialize").arg(INPUT).arg(&output).arg("0=0").run()?;
    require_change()?;
    let report = run("loop_report").arg(INPUT).read()?;
    ensure!(report.contains("OpImageSample"), "no sample in:\n{report}");

    c_interface::build_and_run(sh, Path::new("crates/released/9081473/tour.c"), false).map(drop)
}
