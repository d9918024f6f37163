//! Builds the npm package, and tests it as a user would install it.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::c_interface::target_dir;

const CRATE: &str = "crates/spirv-nest-wasm";

const TARGET: &str = "wasm32-unknown-unknown";

/// The packages of conda-forge that build the WebAssembly. Rust is pinned because the build needs unstable options.
const TOOLS: [&str; 3] = ["rust=1.96.0", "rust-src=1.96.0", "binaryen=121"];

const RUSTFLAGS: [&str; 8] = [
    // A panic is a bare trap, so the binary has no messages and no paths for panics.
    "-Zunstable-options",
    "-Cpanic=immediate-abort",
    "-Zlocation-detail=none",
    // A copy moves 16 bytes at a time. Every browser with WebGPU has these instructions.
    "-Ctarget-feature=+simd128",
    // With half the usual stack, the addresses of data take three bytes and not four.
    "-Clink-arg=-zstack-size=524288",
    // Large stack frames and rewritten loops make code that repeats less, and so compresses worse.
    "-Cllvm-args=-inline-max-stacksize=48",
    "-Cllvm-args=-disable-lsr",
    "-Cllvm-args=-enable-pre=false",
];

/// The standard library is built with the crate, without panic messages and with its small sorts.
const BUILD_STD: [&str; 2] = [
    "-Zbuild-std=std,panic_abort",
    "-Zbuild-std-features=optimize_for_size",
];

/// The WebAssembly must stay below these many bytes, as it is and after gzip. They are a little above its size, to
/// catch growth; the goal of 1,700,000 and 590,000 is not reached.
const SIZE_LIMITS: (u64, u64) = (2_000_000, 730_000);

/// Builds the tarball, and returns its path.
pub(crate) fn build(sh: &Shell) -> Result<PathBuf> {
    let folder = target_dir(sh).join("npm");
    let package = folder.join("package");
    sh.remove_path(&package)?;
    sh.create_dir(&package)?;
    for file in sh.read_dir(format!("{CRATE}/package"))? {
        sh.copy_file(file, &package)?;
    }
    let tools = install_tools(sh, &folder.join("tools"))?;
    let compiled = compile(sh, &tools, &folder)?;
    let (bound, wasm) = (
        package.join("bindings_bg.wasm"),
        package.join("spirv_nest.wasm"),
    );
    cmd!(
        sh,
        "cargo run --quiet -p bindgen-js -- bind {compiled} {package}"
    )
    .run()?;
    // Inlining a function into its only caller saves a few bytes, and costs more after gzip.
    cmd!(sh, "{tools}/wasm-opt -Oz --one-caller-inline-max-function-size 0 --low-memory-unused --zero-filled-memory --strip-debug --strip-producers {bound} -o {bound}").run()?;
    cmd!(
        sh,
        "cargo run --quiet -p bindgen-js -- arrange {bound} {wasm}"
    )
    .run()?;
    sh.remove_path(bound)?;

    let _folder = sh.push_dir(&package);
    let version = env!("CARGO_PKG_VERSION");
    cmd!(sh, "npm pkg set version={version}").run()?;
    let name = cmd!(sh, "npm pack --silent --pack-destination {folder}").read()?;
    let tarball = folder.join(name);
    let (size, gzipped) = sizes(sh, &wasm)?;
    println!(
        "{}: its WebAssembly has {size} bytes, and {gzipped} after gzip",
        tarball.display()
    );
    Ok(tarball)
}

/// Installs `tarball` in a new project outside the repository, and runs the tests there. They compare the package
/// with the program on the fixtures, and on the modules in `folders`.
pub(crate) fn test(sh: &Shell, tarball: &Path, folders: &[PathBuf]) -> Result<()> {
    cmd!(sh, "cargo build --quiet -p spirv-nest-cli").run()?;
    let (repository, program) = (sh.current_dir(), target_dir(sh).join("debug/spirv-nest"));
    let project = sh.create_temp_dir()?;
    let mut tests = sh.read_dir(format!("{CRATE}/tests"))?;
    for file in &tests {
        sh.copy_file(file, project.path())?;
    }
    tests.retain(|it| it.to_string_lossy().ends_with(".test.js"));
    let tests = tests.iter().filter_map(|it| it.file_name());

    let _folder = sh.push_dir(project.path());
    cmd!(sh, "npm install --silent --no-audit --no-fund {tarball}").run()?;
    cmd!(sh, "node --test {tests...}")
        .env("SPIRV_NEST_REPOSITORY", repository)
        .env("SPIRV_NEST_PROGRAM", program)
        .env("SPIRV_NEST_FOLDERS", serde_json::to_string(folders)?)
        .run()?;
    let (size, gzipped) = sizes(sh, Path::new("node_modules/spirv-nest/spirv_nest.wasm"))?;
    ensure!(
        size < SIZE_LIMITS.0 && gzipped < SIZE_LIMITS.1,
        "the WebAssembly has {size} bytes and {gzipped} after gzip, and the limits are {SIZE_LIMITS:?}"
    );
    Ok(())
}

/// Makes `prefix` hold just the [`TOOLS`], and returns the folder of their programs.
fn install_tools(sh: &Shell, prefix: &Path) -> Result<PathBuf> {
    let (stamp, pins) = (prefix.join("pins"), TOOLS.join(" "));
    if sh.read_file(&stamp).ok().as_ref() != Some(&pins) {
        sh.remove_path(prefix)?;
        cmd!(
            sh,
            "micromamba create -qy -p {prefix} -c conda-forge {TOOLS...}"
        )
        .run()
        .context("micromamba installs the tools that build the WebAssembly")?;
        sh.write_file(stamp, pins)?;
    }
    Ok(prefix.join("bin"))
}

/// Compiles the crate, and returns the path of its WebAssembly.
fn compile(sh: &Shell, tools: &Path, folder: &Path) -> Result<PathBuf> {
    let others = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([tools.into()].into_iter().chain(env::split_paths(&others)))?;
    let output = folder.join("cargo");
    cmd!(sh, "{tools}/cargo build --locked -p spirv-nest-wasm --profile wasm --target {TARGET} --target-dir {output} {BUILD_STD...}")
        .env("PATH", path)
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS.join("\x1f"))
        .run()?;
    Ok(output.join(TARGET).join("wasm/spirv_nest_wasm.wasm"))
}

/// The bytes of a file, as it is and after `gzip` at its default level.
fn sizes(sh: &Shell, file: &Path) -> Result<(u64, u64)> {
    let bytes = sh.read_binary_file(file)?;
    let gzipped = cmd!(sh, "gzip").stdin(&bytes).quiet().output()?.stdout;
    Ok((bytes.len() as u64, gzipped.len() as u64))
}
