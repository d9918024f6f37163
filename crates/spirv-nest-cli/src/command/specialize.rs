use spirv_nest_passes::Setting;

use crate::constants::{Constants, Key, setting};
use crate::convert;
use crate::failure::{Failure, Result, Status};
use crate::report::{counted, require_no_error};

/// Fix specialization constants, and remove the code that becomes dead
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  spirv-nest specialize material.spv --constant 0=2 --constant SHADOWS=false --constant 5=0.25 -o variant.spv")]
pub(crate) struct Specialize {
    #[command(flatten)]
    files: convert::Files,
    /// A constant to fix. ID is its SpecId or its name, and VALUE is true, false or a number
    #[arg(long = "constant", value_name = "ID=VALUE", required = true, num_args = 1.., value_parser = setting)]
    constants: Vec<(Key, Setting)>,
}

impl Specialize {
    pub(super) fn run(self) -> Result<Status> {
        let constants = Constants {
            given: &self.constants,
            is_batch: self.files.path.is_dir(),
        };
        let status = convert::run(&self.files.path, &self.files.output, |job, report| {
            report.require_whole(job.module)?;
            let settings = constants.settings(job.module, report)?;
            let result =
                spirv_nest_passes::specialize(job.module, &settings).map_err(Failure::refused)?;
            for spec_id in &result.unknown {
                report.warn(format!("it has no specialization constant {spec_id}"));
            }
            let fixed = counted(settings.len() - result.unknown.len(), "constant");
            report.text = format!(
                "{}: fixed {fixed}, and folded {}\n",
                job.input.name(),
                counted(result.folded, "condition")
            );
            require_no_error(&result.module).map(|()| result.module.to_bytes())
        })?;
        constants.conclude(status)
    }
}
