//! `legalize`.

use spirv_nest_passes::LegalizeOptions;

use crate::convert::{self, Conversion};
use crate::failure::{Result, Status};
use crate::host::{self, ShaderWriter};
use crate::report::require_no_error;

/// How the summary of a refusal ends.
const ADVICE: &str = "; try `spirv-nest wgsl`, which does not depend on naga's reader of SPIR-V";

/// Make a Vulkan shader load in wgpu as SPIR-V, or say why it cannot
///
/// Every resource keeps its set and binding, except a sampler that is split off or shares a binding.
/// `spirv-nest wgsl` takes more shaders, and also serves browsers.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest legalize shader.spv --for wgpu -o for-wgpu.spv
  spirv-nest legalize shaders/ --for wgpu -o for-wgpu/ --assume no-points,zero-base --report bindings.json")]
pub(crate) struct Legalize {
    #[command(flatten)]
    files: convert::Files,
    /// The program that will load the result
    #[arg(long = "for", value_parser = ["wgpu"])]
    consumer: String,
    #[command(flatten)]
    host: host::Options,
}

impl Legalize {
    pub(super) fn run(self) -> Result<Status> {
        let Self { files, host, .. } = &self;
        let mut options = LegalizeOptions::default();
        (options.sampler_offset, options.assumptions) = (host.sampler_offset, host.assume.clone());
        let conversion = Conversion::plan(&files.path, &files.output, host.companion())?;
        ShaderWriter::run(&conversion, host.report.as_deref(), |writer| {
            conversion.run(|job, report| {
                report.require_whole(job.module)?;
                let result = spirv_nest_passes::legalize(job.module, &options)
                    .map_err(|error| host::refusal(error, ADVICE, report))?;
                require_no_error(&result.module)?;
                host::describe(job, &result.changes, report);
                let record = writer.record(|| spirv_nest_json::legalize_report(&result))?;
                writer.write(job, &result.module.to_bytes(), record)
            })
        })
    }
}
