//! The `spirv-nest` command.
//!
//! The subcommands are in [`command`]. They find and read their files with [`input`], and process
//! them in parallel with [`batch`] or [`convert`]. Messages go into a [`report`]. A [`plan`] checks
//! the outputs, and [`output`] writes them. The formats of `show` are in [`view`].

mod batch;
mod command;
mod constants;
mod convert;
mod coverage;
mod diagnostic;
mod escape;
mod failure;
mod findings;
mod host;
mod identity;
mod input;
mod interrupt;
mod json;
mod output;
mod plan;
mod reflection;
mod report;
mod source;
mod view;

use std::process::ExitCode;

use clap::Parser;

use crate::command::Command;

/// Translates, checks, lints, rewrites and shows SPIR-V shaders
#[derive(Parser)]
#[command(
    name = "spirv-nest",
    version,
    after_help = "\
Examples:
  spirv-nest show shader.spv --outline
  spirv-nest check shaders/
  spirv-nest lint shaders/ --deny all
  spirv-nest reflect shader.spv --format json
  spirv-nest wgsl shader.spv -o shader.wgsl
  spirv-nest legalize shader.spv --for wgpu -o for-wgpu.spv
  spirv-nest coverage shader.spv --map shader.map.json --counts frame.bin
  spirv-nest restructure kernel.spv -o structured.spv
  spirv-nest normalize shader.spv --for naga -o normal.spv
  spirv-nest verify shader.spv normal.spv
  spirv-nest roundtrip shaders/

A PATH is a file, a folder, or - for standard input. A folder means every file below it that is
named .spv or starts with SPIR-V's magic number.

Exit status:
  0  Done; warnings at most
  1  An input was refused, an error was found, a proof failed, or a round trip differed
  2  Wrong usage, or a file could not be opened or written"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    interrupt::watch();
    let status = Arguments::parse().command.run();
    ExitCode::from(status.unwrap_or_else(report::print_failure) as u8)
}
