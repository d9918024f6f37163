//! Rebuilds the `.spv` and `.tree` files under `fixtures/` from their sources, or checks that they are
//! current.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::program;
use crate::recipe::{self, Module, Source};

/// The folders of `fixtures` whose files are not built from a source.
const WITHOUT_SOURCES: [&str; 2] = ["damaged", "stored"];

/// Rewrites each fixture file that is stale or missing, and removes those that have no source. With `check`,
/// it only lists them, and fails if there are any.
pub(crate) fn run(sh: &Shell, check: bool) -> Result<()> {
    recipe::require_programs(sh)?;
    let program = program::path(sh)?;
    let mut wanted = BTreeMap::new();
    let mut present = BTreeSet::new();
    let mut folders = sh.read_dir("fixtures")?;
    folders.retain(|it| it.is_dir() && !WITHOUT_SOURCES.iter().any(|name| it.ends_with(name)));
    for folder in folders {
        for path in sh.read_dir(&folder)? {
            let path = path.strip_prefix(sh.current_dir())?.to_owned();
            if path
                .extension()
                .is_some_and(|it| it == "spv" || it == "tree")
            {
                present.insert(path);
            } else if path.extension().is_none_or(|it| it != "glsl") {
                // A `.glsl` file is only included by other sources.
                let files = build(sh, &program, &path, folder.ends_with("shaders"));
                wanted.extend(files.with_context(|| format!("cannot build {}", path.display()))?);
            }
        }
    }

    let mut differences = 0;
    for (path, contents) in &wanted {
        let exists = present.remove(path);
        if exists && sh.read_binary_file(path)? == *contents {
            continue;
        }
        differences += 1;
        eprintln!(
            "{}: {}",
            if exists { "stale" } else { "missing" },
            path.display()
        );
        if !check {
            sh.write_file(path, contents)?;
        }
    }
    for path in &present {
        differences += 1;
        eprintln!("left over: {}", path.display());
        if !check {
            sh.remove_path(path)?;
        }
    }
    ensure!(
        !check || differences == 0,
        "{differences} files differ: run `cargo xtask fixtures`"
    );
    eprintln!("All {} fixture files are current.", wanted.len());
    Ok(())
}

/// Builds one source, and returns the path and contents of each `.spv` and `.tree` file that belongs beside
/// it.
fn build(
    sh: &Shell,
    program: &Path,
    source: &Path,
    optimize: bool,
) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut files = Vec::new();
    for Module { name, bytes } in Source::read(sh, source)?.build(optimize)? {
        let path = source.with_file_name(name);
        files.push((path.with_extension("tree"), tree(sh, program, &bytes)?));
        files.push((path, bytes));
    }
    Ok(files)
}

/// The output of `spirv-nest show` for `module`. Warnings are discarded, since some fixtures are meant to
/// cause them.
fn tree(sh: &Shell, program: &Path, module: &[u8]) -> Result<Vec<u8>> {
    let show = cmd!(sh, "{program} show -");
    let run = show.stdin(module).ignore_status().output()?;
    ensure!(
        run.status.success(),
        "{}",
        String::from_utf8_lossy(&run.stderr)
    );
    Ok(run.stdout)
}
