use clap::CommandFactory;
use clap_complete::Shell;

use crate::Arguments;
use crate::failure::{Result, Status};
use crate::output::Output;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(spirv-nest completions bash)
  spirv-nest completions fish > ~/.config/fish/completions/spirv-nest.fish")]
pub(crate) struct Completions {
    /// The shell to complete for
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<Status> {
        // The generator panics on a closed pipe, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut Arguments::command(),
            "spirv-nest",
            &mut script,
        );
        Output::Stdout.write(|out| out.write_all(&script))?;
        Ok(Status::Done)
    }
}
