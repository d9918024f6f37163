//! The subcommands.

mod bound_loops;
mod check;
mod completions;
mod coverage;
mod instrument;
mod legalize;
mod lint;
mod reflect;
mod rewrite;
mod roundtrip;
mod show;
mod specialize;
mod verify;
mod wgsl;

use crate::failure::{Result, Status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Show(show::Show),
    Roundtrip(roundtrip::Roundtrip),
    Check(check::Check),
    Lint(lint::Lint),
    Reflect(reflect::Reflect),
    Restructure(rewrite::Restructure),
    Normalize(rewrite::Normalize),
    Verify(verify::Verify),
    Wgsl(wgsl::Wgsl),
    Legalize(legalize::Legalize),
    BoundLoops(bound_loops::BoundLoops),
    Specialize(specialize::Specialize),
    Instrument(instrument::Instrument),
    Coverage(coverage::Coverage),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Show(command) => command.run(),
            Self::Roundtrip(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Lint(command) => command.run(),
            Self::Reflect(command) => command.run(),
            Self::Restructure(command) => command.run(),
            Self::Normalize(command) => command.run(),
            Self::Wgsl(command) => command.run(),
            Self::Legalize(command) => command.run(),
            Self::BoundLoops(command) => command.run(),
            Self::Specialize(command) => command.run(),
            Self::Instrument(command) => command.run(),
            Self::Coverage(command) => command.run(),
            Self::Verify(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}

// The values of `--for`.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Profile {
    /// Closed regions, for a region IR or a source printer
    Regions,
    /// What naga, the shader translator of wgpu, reads correctly
    Naga,
    /// What MLIR's SPIR-V importer accepts
    Mlir,
}

impl From<Profile> for spirv_nest::Profile {
    fn from(profile: Profile) -> Self {
        match profile {
            Profile::Regions => Self::Regions,
            Profile::Naga => Self::Naga,
            Profile::Mlir => Self::Mlir,
        }
    }
}
