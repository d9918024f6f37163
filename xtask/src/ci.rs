//! Every check that a change must pass. All use the dev profile, so little is compiled twice.
//!
//! Most steps keep only one core busy, even the builds, which wait for one large crate. So two jobs run at a
//! time, and their output is interleaved.

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::thread;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::c_interface::target_dir;
use crate::{c_interface, fixtures, grammar, npm, program, released};

/// Holds the corpus: public modules that are too many to keep in the repository. Where this folder
/// exists, the corpus must be in it.
const SHARED: &str = "../shared";

/// Each campaign that runs on the corpus, the folder that it takes, and how many modules it must test. That
/// floor is a little below what the corpus holds, so a missing part of the corpus fails the run.
const CORPUS_CAMPAIGNS: [(&str, &str, &str); 13] = [
    ("legalize-run", "khronos-samples", "170"),
    ("wgsl-run", "khronos-samples", "310"),
    ("legalize", "", "1370"),
    ("source", "", "320"),
    ("read", "", "1700"),
    ("check", "", "1700"),
    ("reflect", "", "1650"),
    ("wgsl", "khronos-samples", "360"),
    ("wgsl", "tint-reader", "715"),
    ("wgsl", "spirv-cross", "165"),
    ("wgsl", "naga", "14"),
    ("wgsl", "tint", "115"),
    ("wgsl", "vulkan-cts", "10"),
];

type Job<'a> = Box<dyn FnOnce(&Shell) -> Result<()> + Send + 'a>;

pub(crate) fn run(sh: &Shell) -> Result<()> {
    // `cargo test` builds the program. Building it alone would compile the libraries again, because their
    // dependencies would have other features.
    sh.set_var(program::VARIABLE, programs(sh).join("spirv-nest"));
    let package = OnceLock::new();
    let builds: Vec<Job<'_>> = vec![
        Box::new(run_tests),
        Box::new(check_source),
        Box::new(|sh| npm::build(sh).map(|tarball| drop(package.set(tarball)))),
    ];
    run_in_pairs(sh, builds)?;

    // These use the programs that have just been built. The long jobs come first, so that both workers
    // finish at about the same time.
    let package = package.get().expect("every job has succeeded");
    let mut jobs: Vec<Job<'_>> = vec![
        Box::new(|sh| Ok(cmd!(sh, "cargo test -p conformance").run()?)),
        Box::new(|sh| run_campaign(sh, &[])),
        Box::new(|sh| npm::test(sh, package, &[])),
        Box::new(|sh| run_campaign(sh, &["bound-loops", "--compiled"])),
        Box::new(run_wgpu_examples),
        Box::new(run_on_fixtures),
    ];
    if sh.path_exists(SHARED) {
        jobs.extend(corpus_jobs());
    } else {
        eprintln!("The corpus is not read: there is no folder {SHARED}.");
    }
    run_in_pairs(sh, jobs)
}

/// Starts the jobs in order, two at a time. After a failure, it starts no further job.
fn run_in_pairs(sh: &Shell, jobs: Vec<Job<'_>>) -> Result<()> {
    let queue = Mutex::new(jobs.into_iter());
    let next = || queue.lock().expect("taking a job does not panic").next();
    let work = |sh: Shell| {
        let result = std::iter::from_fn(next).try_for_each(|job| job(&sh));
        std::iter::from_fn(next).for_each(drop);
        result
    };
    thread::scope(|scope| {
        let other_shell = sh.clone();
        let other = scope.spawn(move || work(other_shell));
        let result = work(sh.clone());
        result.and(other.join().expect("a job does not panic"))
    })
}

/// The checks that compile the source and run none of it.
fn check_source(sh: &Shell) -> Result<()> {
    // Cargo locks its target directory, so sharing one would make these wait for the builds of the tests.
    let _target = sh.push_env("CARGO_TARGET_DIR", target_dir(sh).join("checks"));
    cmd!(sh, "cargo fmt --all --check").run()?;
    // Without the features that tests and the unpublished crates turn on.
    cmd!(sh, "cargo check --locked").run()?;
    cmd!(
        sh,
        "cargo clippy --workspace --all-targets --all-features -- -D warnings"
    )
    .run()?;
    cmd!(sh, "cargo check --locked --manifest-path fuzz/Cargo.toml").run()?;
    cmd!(sh, "cargo doc --workspace --all-features --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    cmd!(
        sh,
        "cargo package --allow-dirty --no-verify -p spirv-nest -p spirv-nest-passes -p spirv-nest-json -p spirv-nest-c -p spirv-nest-cli"
    )
    .run()?;
    Ok(())
}

/// Tests the published crates and the generated files, and builds the programs that the later jobs run.
fn run_tests(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo test").run()?;
    // Cargo succeeds when a filter matches no test.
    let tests = cmd!(
        sh,
        "cargo test -p spirv-nest --all-features --test main rspirv"
    )
    .read()?;
    println!("{tests}");
    ensure!(tests.contains("test rspirv::"), "no test of rspirv has run");
    grammar::run(sh, &sh.current_dir().join(grammar::INSTALLED), true)?;
    c_interface::header(sh, true)?;
    c_interface::example(sh, true)?;
    c_interface::cmake_example(sh)?;
    released::run(sh)?;
    fixtures::run(sh, true)?;
    // Built apart, the examples would get a build of wgpu and naga of their own, with fewer features.
    Ok(cmd!(sh, "cargo build -p conformance -p wgpu-examples").run()?)
}

/// The folder of the programs that [`run_tests`] builds.
fn programs(sh: &Shell) -> PathBuf {
    target_dir(sh).join("debug")
}

fn run_campaign(sh: &Shell, arguments: &[&str]) -> Result<()> {
    let programs = programs(sh);
    Ok(cmd!(sh, "{programs}/conformance {arguments...}").run()?)
}

fn run_wgpu_examples(sh: &Shell) -> Result<()> {
    let programs = programs(sh);
    cmd!(sh, "{programs}/textured").run()?;
    cmd!(sh, "{programs}/heat_map target/heat-map").run()?;
    sh.copy_file("fixtures/wgpu/spheres.frag", "target/heat-map")?;
    let _folder = sh.push_dir("target/heat-map");
    Ok(cmd!(
        sh,
        "genhtml --branch-coverage --output-directory lcov spheres.info"
    )
    .run()?)
}

/// Checks the round trip of the fixtures, and validates their SARIF logs against the schema.
fn run_on_fixtures(sh: &Shell) -> Result<()> {
    let programs = programs(sh);
    cmd!(sh, "{programs}/spirv-nest roundtrip fixtures").run()?;
    for search in ["lint fixtures", "check fixtures --for naga"] {
        let search = search.split(' ');
        // Some fixtures have errors.
        let command = cmd!(sh, "{programs}/spirv-nest {search...} --format sarif");
        let log = command.ignore_status().ignore_stderr().read()?;
        cmd!(sh, "node xtask/sarif.mjs").stdin(log).run()?;
    }
    Ok(())
}

fn corpus_jobs() -> Vec<Job<'static>> {
    let campaigns = CORPUS_CAMPAIGNS.map(|(campaign, folder, floor)| -> Job<'static> {
        let corpus = format!("{SHARED}/corpus/valid/{folder}");
        Box::new(move |sh| run_campaign(sh, &[campaign, "--corpus", &corpus, "--at-least", floor]))
    });
    let mut jobs = Vec::from(campaigns);
    jobs.push(Box::new(|sh| {
        let programs = programs(sh);
        Ok(cmd!(sh, "{programs}/spirv-nest roundtrip {SHARED}/corpus/valid").run()?)
    }));
    jobs
}
