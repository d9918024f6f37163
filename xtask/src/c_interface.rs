//! Generates the C header, and builds and runs the C examples.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

const CRATE: &str = "crates/spirv-nest-c";

/// The module that `tour.c` is run on. It has `check` errors and an irreducible loop, so every step of the
/// example has work to do.
const INPUT: &str = "fixtures/cases/irreducible-two-entries.spv";

/// Rewrites the header, or with `check` fails if it is stale.
pub(crate) fn header(sh: &Shell, check: bool) -> Result<()> {
    let folder = sh.current_dir().join(CRATE);
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml"));
    let mut text = Vec::new();
    cbindgen::Builder::new()
        .with_config(config.map_err(anyhow::Error::msg)?)
        .with_src(folder.join("src/lib.rs"))
        .generate()?
        .write(&mut text);
    let path = folder.join("include/spirv_nest.h");
    if check {
        let is_current = sh.read_binary_file(path)? == text;
        ensure!(
            is_current,
            "the C header is stale: run `cargo xtask c-header`"
        );
        return Ok(());
    }
    Ok(sh.write_file(path, text)?)
}

/// Builds and runs `example/pipeline.c` and `example/tour.c`.
pub(crate) fn example(sh: &Shell, sanitize: bool) -> Result<()> {
    let pipeline = Path::new(CRATE).join("example/pipeline.c");
    println!(
        "{}",
        build_and_run_with(sh, &pipeline, sanitize, run_pipeline)?
    );
    let printed = build_and_run(sh, &Path::new(CRATE).join("example/tour.c"), sanitize)?;
    println!("{printed}");
    require_all(
        &printed,
        &[
            "LocalSize 1 1 1",
            "has Binding 0",
            "= Load %",
            "values escape",
            "fn %main",
        ],
    )
}

/// Builds and runs a version of `tour.c` twice: as C99 with the static library, and as C++17 with the shared
/// one. Both runs must print the same text, which is returned.
pub(crate) fn build_and_run(sh: &Shell, source: &Path, sanitize: bool) -> Result<String> {
    build_and_run_with(sh, source, sanitize, run_tour)
}

fn build_and_run_with(
    sh: &Shell,
    source: &Path,
    sanitize: bool,
    run: fn(&Shell, &Path) -> Result<String>,
) -> Result<String> {
    let target = target_dir(sh);
    cmd!(sh, "cargo build -p spirv-nest-c --target-dir {target}").run()?;
    let (libraries, scratch) = (target.join("debug"), sh.create_temp_dir()?);
    let program = scratch.path().join("tour");
    let sanitizer = sanitize.then_some("-fsanitize=address");
    let compile = |compiler: &str| {
        cmd!(
            sh,
            "{compiler} -g -Wall -Wextra -pedantic -Werror {sanitizer...} -I{CRATE}/include -o {program}"
        )
    };

    (compile("cc").arg("-std=c99").arg(source))
        .arg(libraries.join("libspirv_nest_c.a"))
        .args(["-lpthread", "-ldl", "-lm"])
        .run()?;
    let printed = run(sh, &program)?;

    let libraries = libraries.display();
    (compile("c++")
        .args(["-std=c++17", "-xc++"])
        .arg(source)
        .arg("-lspirv_nest_c"))
    .args([format!("-L{libraries}"), format!("-Wl,-rpath,{libraries}")])
    .run()?;
    ensure!(run(sh, &program)? == printed, "C and C++ differ");
    Ok(printed)
}

/// Builds and runs the examples as a CMake project, first with `add_subdirectory`, and then with
/// `find_package`. The installed package is moved before it is used, to test that it is relocatable.
pub(crate) fn cmake_example(sh: &Shell) -> Result<()> {
    let (target, scratch) = (target_dir(sh), sh.create_temp_dir()?);
    let [nested, library, installed, moved, apart] =
        ["nested", "library", "installed", "moved", "apart"].map(|it| scratch.path().join(it));
    let cargo = &[
        "-DSPIRV_NEST_PROFILE=dev".into(),
        format!("-DSPIRV_NEST_TARGET_DIR={}", target.display()),
    ];
    cmd!(sh, "cmake -S {CRATE}/example -B {nested} {cargo...}")
        .run()
        .context("this needs CMake 3.18")?;

    cmd!(sh, "cmake -S . -B {library} {cargo...}").run()?;
    cmd!(sh, "cmake --build {library}").run()?;
    cmd!(sh, "cmake --install {library} --prefix {installed}").run()?;
    std::fs::rename(installed, &moved)?;
    sh.remove_path(library)?;
    cmd!(
        sh,
        "cmake -S {CRATE}/example -B {apart} -DUSE_INSTALLED=ON -DCMAKE_PREFIX_PATH={moved}"
    )
    .run()?;
    let cache = sh.read_file(apart.join("CMakeCache.txt"))?;
    ensure!(
        !cache.contains("SPIRV_NEST_CARGO"),
        "the installed package looks for cargo"
    );

    for build in [nested, apart] {
        cmd!(sh, "cmake --build {build}").run()?;
        for linkage in ["static", "shared"] {
            run_tour(sh, &build.join(format!("tour_{linkage}")))?;
            run_pipeline(sh, &build.join(format!("pipeline_{linkage}")))?;
        }
    }
    Ok(())
}

fn run_pipeline(sh: &Shell, program: &Path) -> Result<String> {
    let printed = cmd!(
        sh,
        "{program} fixtures/wgpu/triangle.spv fixtures/wgpu/textured.spv"
    )
    .read()?;
    require_all(
        &printed,
        &[
            "input 0: vec2<f32>",
            "uniform-buffer Material of 16 bytes",
            "set 0: binding 0, type 1, count 1, stages 0x10",
            "set 0: binding 1, type 6, count 1, stages 0x10",
            "group 0, binding 500: sampler",
            "@vertex",
            "@fragment",
        ],
    )?;
    Ok(printed)
}

/// Runs a build of `tour.c`, and returns what it prints. The program checks its own results, so this only
/// checks that it reached each step.
fn run_tour(sh: &Shell, program: &Path) -> Result<String> {
    let output = program.with_extension("spv");
    let printed = cmd!(sh, "{program} {INPUT} {output}").read()?;
    require_all(
        &printed,
        &[
            "error[",
            "loop\n",
            ", repeat ^",
            "refused: `module` is null",
        ],
    )?;
    Ok(printed)
}

fn require_all(printed: &str, parts: &[&str]) -> Result<()> {
    for part in parts {
        ensure!(printed.contains(part), "no {part:?} in:\n{printed}");
    }
    Ok(())
}

/// Cargo's target directory.
pub(crate) fn target_dir(sh: &Shell) -> PathBuf {
    let folder = sh.var_os("CARGO_TARGET_DIR");
    sh.current_dir().join(folder.unwrap_or("target".into()))
}
