//! The subcommands, one a file.

mod check;
mod completions;
mod rewrite;
mod roundtrip;
mod show;

use crate::report::{Result, Status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Show(show::Show),
    Roundtrip(roundtrip::Roundtrip),
    Check(check::Check),
    Restructure(rewrite::Restructure),
    Normalize(rewrite::Normalize),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Show(command) => command.run(),
            Self::Roundtrip(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Restructure(command) => command.run(),
            Self::Normalize(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}
