//! Measures spirv-nest against its peers and its targets, and prints Markdown tables.
//!
//! Each target is a floor with a margin for noise, so a miss means a regression.

mod check;
mod heap;
mod legalize;
mod lint;
mod mlir;
mod passes;
mod peers;
mod process;
mod reflect;
mod report;
mod rewrites;
mod samples;
mod scaling;
mod shapes;
mod squares;
mod timing;
mod validator;
mod wgsl;
mod work;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use report::Report;

/// One section of the report. It takes the folder of real modules.
type Section = fn(&Path, &mut Report) -> Result<()>;

const SECTIONS: &[(&str, Section)] = &[
    ("peers", peers::run),
    ("dense", peers::run_dense),
    ("scaling", scaling::run),
    ("check", check::run),
    ("lint", lint::run),
    ("reflect", reflect::run),
    ("wgsl", wgsl::run),
    ("legalize", legalize::run),
    ("rewrites", rewrites::run),
    ("passes", passes::run),
    ("squares", squares::run),
    ("validator", validator::run),
    ("mlir", mlir::run),
];

fn main() -> Result<ExitCode> {
    // spirq makes and drops `anyhow` errors as it works. With `RUST_BACKTRACE` set, each would capture a
    // backtrace, and make spirq look many times slower than it is. Panics still print theirs.
    // SAFETY: no other thread has started.
    unsafe { std::env::set_var("RUST_LIB_BACKTRACE", "0") };

    let names: Vec<_> = SECTIONS.iter().map(|&(name, _)| name).collect();
    let usage = format!("usage: bench DIR [--only {}]", names.join(","));
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (folder, chosen) = match &arguments[..] {
        [folder] => (folder, names.clone()),
        [folder, flag, list] if flag == "--only" => (folder, list.split(',').collect()),
        _ => bail!(usage),
    };
    ensure!(chosen.iter().all(|name| names.contains(name)), usage);
    ensure!(Path::new(folder).is_dir(), "{folder} is not a folder");

    let mut report = Report::default();
    for (_, run) in SECTIONS.iter().filter(|(name, _)| chosen.contains(name)) {
        run(Path::new(folder), &mut report)?;
    }
    Ok(report.finish())
}
