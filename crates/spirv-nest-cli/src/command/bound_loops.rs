use spirv_nest_passes::{bound_loops, bound_loops_with_budget};

use crate::convert;
use crate::failure::{Failure, Result, Status};
use crate::report::require_no_error;
use crate::view::{place_of, spell};

/// Bound every loop, so that a shader cannot hang the GPU
///
/// A loop ends when it reaches the limit or the budget. One that is proved to stay within both is left
/// alone.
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
    /// How often a loop's header may run in one invocation, over all nested entries and calls
    /// [default: 1048576, or the limit if that is larger]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    budget: Option<u32>,
}

impl BoundLoops {
    pub(super) fn run(self) -> Result<Status> {
        convert::run(&self.files.path, &self.files.output, |job, report| {
            report.require_whole(job.module)?;
            let result = match self.budget {
                Some(budget) => bound_loops_with_budget(job.module, self.limit, budget),
                None => bound_loops(job.module, self.limit),
            };
            let result = result.map_err(Failure::refused)?;
            let module = &result.module;
            for header in result
                .headers
                .iter()
                .filter_map(|&it| module.block_of(module.definition(it)?))
            {
                let (name, label) = (job.input.name(), spell(module, header.label()));
                report.text += &format!("{name}: bounded the loop {label} {}\n", place_of(header));
            }
            require_no_error(module).map(|()| module.to_bytes())
        })
    }
}
