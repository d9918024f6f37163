//! `legalize`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirv_nest_passes::{Assumption, LegalizeOptions, Legalized, PassError};

use crate::batch::Job;
use crate::convert::{self, Conversion};
use crate::failure::{Failure, Result, Status};
use crate::host_report::HostReport;
use crate::report::{Report, counted};

/// Make a Vulkan shader load in wgpu, or say why it cannot
///
/// Every resource keeps its set and binding, except a sampler that is split off or shares a binding.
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
    /// A sampler that must move goes to its binding plus N
    #[arg(long, value_name = "N", default_value_t = LegalizeOptions::default().sampler_offset)]
    sampler_offset: u32,
    /// Promise that no points are drawn, or that every draw starts at vertex and instance 0
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = assumption())]
    assume: Vec<Assumption>,
    /// Write every binding and change as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

fn assumption() -> impl TypedValueParser<Value = Assumption> {
    let named = |name: String| {
        *(Assumption::ALL.iter().find(|it| it.name() == name)).expect("clap has checked it")
    };
    PossibleValuesParser::new(Assumption::ALL.iter().map(|it| it.name())).map(named)
}

impl Legalize {
    pub(super) fn run(self) -> Result<Status> {
        let mut options = LegalizeOptions::default();
        (options.sampler_offset, options.assumptions) = (self.sampler_offset, self.assume);
        let (from, to) = (&self.files.path, &self.files.output);
        let Some(path) = self.report else {
            return convert::run(from, to, |job, report| {
                Ok(legalize(job, &options, report)?.module.to_bytes())
            });
        };
        let conversion = Conversion::plan(from, to, Some(("--report", &path)))?;
        conversion.make_folder_for(&path)?;
        let host_report = HostReport::start(path)?;
        let status = conversion.run(|job, report| {
            let result = legalize(job, &options, report)?;
            host_report.write_shader(&conversion, job, &result)
        });
        host_report.save().and(status)
    }
}

fn legalize(job: &Job<'_>, options: &LegalizeOptions, report: &mut Report) -> Result<Legalized> {
    report.require_whole(job.module)?;
    let result = spirv_nest_passes::legalize(job.module, options).map_err(|error| {
        let PassError::Obstacles(obstacles) = error else {
            return Failure::refused(error);
        };
        obstacles
            .iter()
            .for_each(|it| report.fail(&Failure::refused(it)));
        Failure::refused(format!(
            "not written, because of {}",
            counted(obstacles.len(), "obstacle")
        ))
    })?;
    crate::report::require_no_error(&result.module)?;
    for change in &result.changes {
        report.text += &format!("{}: {change}\n", job.input.name());
    }
    Ok(result)
}
