//! Every check that a change must pass. All use the dev profile, so little is compiled twice.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{c_interface, fixtures, grammar, npm, released};

/// Holds the corpus: public modules that are too many to keep in the repository. Where this folder
/// exists, the corpus must be in it.
const SHARED: &str = "../shared";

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

    // Cargo succeeds when a filter matches no test.
    let tests = cmd!(sh, "cargo test -p spirv-nest --all-features rspirv").read()?;
    println!("{tests}");
    ensure!(tests.contains("test rspirv::"), "no test of rspirv has run");
    grammar::run(sh, &sh.current_dir().join(grammar::INSTALLED), true)?;
    c_interface::header(sh, true)?;
    c_interface::example(sh, true)?;
    c_interface::cmake_example(sh)?;
    released::run(sh)?;
    cmd!(
        sh,
        "cargo package --allow-dirty --no-verify -p spirv-nest -p spirv-nest-passes -p spirv-nest-json -p spirv-nest-c -p spirv-nest-cli"
    )
    .run()?;

    fixtures::run(sh, true)?;
    cmd!(sh, "cargo test -p conformance").run()?;
    // Built apart, the examples would get a build of wgpu and naga of their own, with fewer features.
    cmd!(sh, "cargo build -p conformance -p wgpu-examples").run()?;
    // The campaigns and the WebAssembly's build each use little more than one core.
    let package = std::thread::spawn({
        let sh = sh.clone();
        move || npm::build(&sh)
    });
    let campaigns = cmd!(sh, "cargo run -p conformance").run();
    let package = package.join().expect("the package's build does not panic");
    campaigns?;
    npm::test(sh, &package?, &[])?;
    cmd!(sh, "cargo run -p conformance -- bound-loops --compiled").run()?;
    let programs = c_interface::target_dir(sh).join("debug");
    cmd!(sh, "{programs}/textured").run()?;
    cmd!(sh, "{programs}/heat_map target/heat-map").run()?;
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
    for search in ["lint fixtures", "check fixtures --for naga"] {
        let search = search.split(' ');
        // Some fixtures have errors.
        let command = cmd!(sh, "{programs}/spirv-nest {search...} --format sarif");
        let log = command.ignore_status().ignore_stderr().read()?;
        cmd!(sh, "node xtask/sarif.mjs").stdin(log).run()?;
    }
    if sh.path_exists(SHARED) {
        run_on_corpus(sh)
    } else {
        eprintln!("The corpus was not read: there is no folder {SHARED}.");
        Ok(())
    }
}

/// Each floor is a little below what the corpus holds, so a missing part of it fails the run.
fn run_on_corpus(sh: &Shell) -> Result<()> {
    let corpus = format!("{SHARED}/corpus/valid");
    cmd!(sh, "cargo run -p spirv-nest-cli -- roundtrip {corpus}").run()?;
    for (campaign, folder, floor) in [
        ("read", "", "1700"),
        ("check", "", "1700"),
        ("source", "", "320"),
        ("reflect", "", "1650"),
        ("legalize", "", "1370"),
        ("legalize-run", "khronos-samples", "170"),
        ("wgsl", "khronos-samples", "360"),
        ("wgsl", "tint-reader", "715"),
        ("wgsl", "spirv-cross", "165"),
        ("wgsl", "naga", "14"),
        ("wgsl", "tint", "115"),
        ("wgsl", "vulkan-cts", "10"),
        ("wgsl-run", "khronos-samples", "310"),
    ] {
        cmd!(
            sh,
            "cargo run -p conformance -- {campaign} --corpus {corpus}/{folder} --at-least {floor}"
        )
        .run()?;
    }
    Ok(())
}
