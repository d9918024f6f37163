//! Builds the npm package, and tests it as a user would install it.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::c_interface::target_dir;
use crate::program;

const CRATE: &str = "crates/spirv-nest-wasm";

const TARGET: &str = "wasm32-unknown-unknown";

/// The conda-forge packages that build the WebAssembly. Rust is pinned because the build uses unstable
/// options.
const TOOLS: [&str; 3] = ["rust=1.96.0", "rust-src=1.96.0", "binaryen=121"];

const RUSTFLAGS: [&str; 8] = [
    // Make a panic trap at once, so that the binary holds no panic messages or source paths.
    "-Zunstable-options",
    "-Cpanic=immediate-abort",
    "-Zlocation-detail=none",
    // With SIMD, one instruction copies 16 bytes, so copies take less code. Every browser with WebGPU has it.
    "-Ctarget-feature=+simd128",
    // Static data follows the stack in memory. With half the usual stack, its addresses are small enough to
    // be encoded in three bytes instead of four.
    "-Clink-arg=-zstack-size=524288",
    // Limit inlining by stack size, and turn off loop strength reduction and partial redundancy elimination.
    // All three make the code less repetitive, so that it compresses worse.
    "-Cllvm-args=-inline-max-stacksize=48",
    "-Cllvm-args=-disable-lsr",
    "-Cllvm-args=-enable-pre=false",
];

/// Rebuilds the standard library with the flags above, and with its size-optimized algorithms, such as its
/// sorts.
const BUILD_STD: [&str; 2] = [
    "-Zbuild-std=std,panic_abort",
    "-Zbuild-std-features=optimize_for_size",
];

/// The WebAssembly must stay below these sizes in bytes, uncompressed and after gzip. They are a little above
/// its current sizes, to catch growth. `docs/javascript.md` has the goals, which are lower.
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
    // Do not inline a function into its only caller. That saves a few bytes, but the result is larger after
    // gzip.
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
    let (repository, program) = (sh.current_dir(), program::path(sh)?);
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
        .env(program::VARIABLE, program)
        .env("SPIRV_NEST_FOLDERS", serde_json::to_string(folders)?)
        .run()?;
    let (size, gzipped) = sizes(sh, Path::new("node_modules/spirv-nest/spirv_nest.wasm"))?;
    ensure!(
        size < SIZE_LIMITS.0 && gzipped < SIZE_LIMITS.1,
        "the WebAssembly has {size} bytes and {gzipped} after gzip, and the limits are {SIZE_LIMITS:?}"
    );
    Ok(())
}

/// Installs the [`TOOLS`] into the environment `prefix`, unless those versions are already there. Returns the
/// folder of their programs.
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

/// The size of a file in bytes, uncompressed and after `gzip` at its default level.
fn sizes(sh: &Shell, file: &Path) -> Result<(u64, u64)> {
    let bytes = sh.read_binary_file(file)?;
    let gzipped = cmd!(sh, "gzip").stdin(&bytes).quiet().output()?.stdout;
    Ok((bytes.len() as u64, gzipped.len() as u64))
}
