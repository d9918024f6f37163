//! Every check that a change must pass. All use the dev profile, so little is compiled twice.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{c_interface, fixtures, grammar, released};

/// Public modules that are too many to keep in the repository.
const CORPUS: &str = "../shared/corpus/valid";

pub(crate) fn run(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo test").run()?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    // Without the features that tests and the unpublished crates turn on.
    cmd!(sh, "cargo check --locked").run()?;
    cmd!(
        sh,
        "cargo clippy --workspace --all-targets --all-features -- -D warnings"
    )
    .run()?;
    cmd!(
        sh,
        "cargo check --locked --manifest-path fuzz/Cargo.toml --target-dir target"
    )
    .run()?;
    cmd!(sh, "cargo doc --workspace --all-features --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;

    cmd!(sh, "cargo test -p spirv-nest --all-features rspirv").run()?;
    grammar::run(sh, &sh.current_dir().join(grammar::INSTALLED), true)?;
    c_interface::header(sh, true)?;
    c_interface::example(sh, true)?;
    c_interface::cmake_example(sh)?;
    released::run(sh)?;
    cmd!(
        sh,
        "cargo package --allow-dirty --no-verify -p spirv-nest -p spirv-nest-passes -p spirv-nest-c -p spirv-nest-cli"
    )
    .run()?;

    fixtures::run(sh, true)?;
    cmd!(sh, "cargo test -p conformance").run()?;
    cmd!(sh, "cargo run -p conformance").run()?;
    cmd!(sh, "cargo run -p wgpu-examples --bin textured").run()?;
    cmd!(
        sh,
        "cargo run -p wgpu-examples --bin heat_map -- target/heat-map"
    )
    .run()?;
    sh.copy_file("fixtures/wgpu/spheres.frag", "target/heat-map")?;
    {
        let _folder = sh.push_dir("target/heat-map");
        cmd!(
            sh,
            "genhtml --branch-coverage --output-directory lcov spheres.info"
        )
        .run()?;
    }

    cmd!(sh, "cargo run -p spirv-nest-cli -- roundtrip fixtures").run()?;
    if sh.path_exists(CORPUS) {
        cmd!(sh, "cargo run -p spirv-nest-cli -- roundtrip {CORPUS}").run()?;
        cmd!(sh, "cargo run -p conformance -- read --corpus {CORPUS}").run()?;
        cmd!(
            sh,
            "cargo run -p conformance -- legalize --corpus {CORPUS}/khronos-samples"
        )
        .run()?;
    } else {
        eprintln!("The corpus was not read: there is no folder {CORPUS}.");
    }
    Ok(())
}
