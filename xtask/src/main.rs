//! The project's development tasks. Run them as `cargo xtask COMMAND`.

mod c_interface;
mod ci;
mod fixtures;
mod grammar;
mod npm;
mod program;
mod recipe;
mod released;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use xshell::{Shell, cmd};

/// The benchmark's default folder of real shaders, relative to the root of the repository.
const SAMPLES: &str = "../shared/corpus/valid/khronos-samples";

/// The project's development tasks
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Rebuild each fixture's .spv and .tree files from its source
    Fixtures {
        /// Change nothing, and fail if a file is stale, missing or left over
        #[arg(long)]
        check: bool,
    },
    /// Generate the library's opcodes, operand layouts and enumerants from Khronos' JSON grammars
    Grammar {
        /// The folder of `spirv.core.grammar.json` [default: where `.ci/run` installs it]
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
        /// Change nothing, and fail if a generated file is stale
        #[arg(long)]
        check: bool,
    },
    /// Check that every module in some folders can be read, structurized and written back unchanged
    Roundtrip {
        /// The folders of modules [default: fixtures]
        #[arg(value_name = "DIR")]
        folders: Vec<PathBuf>,
    },
    /// Time spirv-nest against other libraries and tools
    #[command(disable_help_flag = true)]
    Bench {
        /// A folder of modules [default: the Khronos samples], then the benchmark's options
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Run a test campaign against spirv-val, lavapipe, naga, Dawn, MLIR and other tools
    #[command(disable_help_flag = true)]
    Conformance {
        /// A campaign and its options [default: a short round of every campaign]
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Generate the header of the C interface
    CHeader {
        /// Change nothing, and fail if it is stale
        #[arg(long)]
        check: bool,
    },
    /// Build the C examples as C99 and as C++17, and run them on fixtures
    CExample {
        /// Run them under AddressSanitizer, which also finds leaks
        #[arg(long)]
        sanitize: bool,
    },
    /// Build and run the C examples with CMake, in the source tree and against an installation
    Cmake,
    /// Build the tarball of the npm package, in target/npm
    Npm {
        /// Also test the package in Node.js, Dawn and Chromium, and compare its results with the program's on
        /// the fixtures and on these folders
        #[arg(long, value_name = "DIR", num_args = 0..)]
        test: Option<Vec<PathBuf>>,
    },
    /// Run every check that a change must pass
    Ci,
}

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is in the repository");
    // The shell starts in the caller's folder. Tasks that pass on the caller's paths stay there, so that
    // relative paths work.
    let sh = Shell::new()?;
    match Task::parse() {
        Task::Fixtures { check } => {
            sh.change_dir(root);
            fixtures::run(&sh, check)
        }
        Task::Grammar { folder, check } => {
            sh.change_dir(root);
            let folder = folder.unwrap_or_else(|| root.join(grammar::INSTALLED));
            grammar::run(&sh, &folder, check)
        }
        Task::Roundtrip { mut folders } => {
            if folders.is_empty() {
                folders.push(root.join("fixtures"));
            }
            Ok(cmd!(
                sh,
                "cargo run --release -p spirv-nest-cli -- roundtrip {folders...}"
            )
            .run()?)
        }
        Task::Bench { mut arguments } => {
            if arguments
                .first()
                .is_none_or(|it| it.as_encoded_bytes().starts_with(b"-"))
            {
                arguments.insert(0, root.join(SAMPLES).into());
            }
            Ok(cmd!(sh, "cargo run --release -p bench -- {arguments...}").run()?)
        }
        Task::Conformance { arguments } => {
            Ok(cmd!(sh, "cargo run --release -p conformance -- {arguments...}").run()?)
        }
        Task::CHeader { check } => {
            sh.change_dir(root);
            c_interface::header(&sh, check)
        }
        Task::CExample { sanitize } => {
            sh.change_dir(root);
            c_interface::example(&sh, sanitize)
        }
        Task::Cmake => {
            sh.change_dir(root);
            c_interface::cmake_example(&sh)
        }
        Task::Npm { test } => {
            let absolute = |folder: PathBuf| sh.current_dir().join(folder);
            let test = test.map(|folders| Vec::from_iter(folders.into_iter().map(absolute)));
            sh.change_dir(root);
            let tarball = npm::build(&sh)?;
            test.map_or(Ok(()), |folders| npm::test(&sh, &tarball, &folders))
        }
        Task::Ci => {
            sh.change_dir(root);
            ci::run(&sh)
        }
    }
}
