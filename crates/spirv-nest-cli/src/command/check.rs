use std::path::PathBuf;

use spirv_nest::Finding;

use super::Profile;
use crate::batch::Job;
use crate::failure::{Result, Status};
use crate::findings::{self, Format, Found};

/// Report every fault in the control flow of modules
///
/// A fault is an error if spirv-val refuses it, and a warning if only the specification forbids it. This is
/// not a full validator: spirv-val checks much more than control flow.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest check shader.spv
  spirv-nest check shaders/ --for naga
  spirv-nest check shaders/ --format sarif > check.sarif")]
pub(crate) struct Check {
    /// SPIR-V binaries, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also report what this consumer would miscompile, or refuse for its control flow
    #[arg(long = "for", value_enum)]
    profile: Option<Profile>,
}

impl Check {
    pub(super) fn run(self) -> Result<Status> {
        findings::run(&self.paths, self.format, None, |job, _| Found {
            findings: self.check(job),
            ..Found::default()
        })
    }

    fn check(&self, job: &Job<'_>) -> Vec<Finding> {
        match self.profile {
            Some(profile) => spirv_nest::check_for(job.module, profile.into()),
            None => spirv_nest::check(job.module),
        }
    }
}
