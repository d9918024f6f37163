use spirv_nest_passes::Setting;

use crate::convert;
use crate::failure::{Failure, Result, Status};
use crate::report::{counted, require_no_error};

/// Fix specialization constants, and remove the code that becomes dead
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  spirv-nest specialize material.spv --constant 0=2 --constant 1=false --constant 5=0.25 -o variant.spv")]
pub(crate) struct Specialize {
    #[command(flatten)]
    files: convert::Files,
    /// A VALUE is true, false or a number
    #[arg(long = "constant", value_name = "SPEC_ID=VALUE", required = true, num_args = 1.., value_parser = setting)]
    constants: Vec<(u32, Setting)>,
}

fn setting(text: &str) -> std::result::Result<(u32, Setting), String> {
    let (spec_id, value) = text.split_once('=').ok_or("expected SPEC_ID=VALUE")?;
    Ok((
        spec_id.parse().map_err(|_| "a SPEC_ID is a number")?,
        value.parse()?,
    ))
}

impl Specialize {
    pub(super) fn run(self) -> Result<Status> {
        convert::run(&self.files.path, &self.files.output, |job, report| {
            report.require_whole(job.module)?;
            let result = spirv_nest_passes::specialize(job.module, &self.constants)
                .map_err(Failure::refused)?;
            for spec_id in &result.unknown {
                report.warn(format!("it has no specialization constant {spec_id}"));
            }
            let fixed = counted(self.constants.len() - result.unknown.len(), "constant");
            report.text = format!(
                "{}: fixed {fixed}, and folded {}\n",
                job.input.name(),
                counted(result.folded, "condition")
            );
            require_no_error(&result.module).map(|()| result.module.to_bytes())
        })
    }
}
