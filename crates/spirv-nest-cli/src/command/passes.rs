//! `bound-loops` and `specialize`.

use spirv_nest::Module;
use spirv_nest_passes::Setting;

use crate::convert;
use crate::failure::{Failure, Result, Status};
use crate::report::{counted, require_no_error};
use crate::view::{place_of, spell};

/// End every loop after at most N iterations, so that a shader cannot hang the GPU
///
/// A loop that is proved to end in time is left alone. Nested loops multiply.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  spirv-nest bound-loops untrusted.spv --limit 1024 -o bounded.spv")]
pub(crate) struct BoundLoops {
    #[command(flatten)]
    files: convert::Files,
    /// How many iterations a loop may have each time that it is entered
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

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

fn checked(module: &Module<'_>) -> Result<Vec<u8>> {
    require_no_error(module).map(|()| module.to_bytes())
}

impl BoundLoops {
    pub(super) fn run(self) -> Result<Status> {
        convert::run(&self.files.path, &self.files.output, |job, report| {
            report.require_whole(job.module)?;
            let result =
                spirv_nest_passes::bound_loops(job.module, self.limit).map_err(Failure::refused)?;
            let module = &result.module;
            for header in result
                .headers
                .iter()
                .filter_map(|&it| module.block_of(module.definition(it)?))
            {
                let (name, label) = (job.input.name(), spell(module, header.label()));
                report.text += &format!("{name}: bounded the loop {label} {}\n", place_of(header));
            }
            checked(module)
        })
    }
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
            checked(&result.module)
        })
    }
}
