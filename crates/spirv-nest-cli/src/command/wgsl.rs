//! `wgsl`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde_json::Value;
use spirv_nest::Module;
use spirv_nest_passes::{self as passes, PassError, Setting, WgslOptions, WgslTarget};

use crate::batch::{self, Job};
use crate::constants::{Constants, Key, setting};
use crate::convert::Conversion;
use crate::failure::{Failure, Result, Status};
use crate::host::{self, ShaderWriter};
use crate::input;
use crate::report::{Report, print_failure, require_no_error};

/// Translate a Vulkan shader to WGSL that computes the same, or say why there is none
///
/// Every resource keeps its set and binding, unless the command prints a change that says otherwise.
/// The y axis of clip space points down in Vulkan and up in WebGPU, and the host must flip it.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-nest wgsl shader.spv
  spirv-nest wgsl shaders/ -o wgsl/ --assume no-points,zero-base --report wgsl/report.json
  spirv-nest wgsl sky.vert.spv sky.frag.spv --link -o wgsl/
  spirv-nest wgsl blur.spv --for wgpu --constant RADIUS=4 -o blur.wgsl")]
pub(crate) struct Wgsl {
    /// SPIR-V binaries, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The file to write, or the folder for several modules; the default is standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Standard WGSL, or WGSL with the extensions of native wgpu
    #[arg(long = "for", default_value = WgslTarget::default().name(), value_parser = host::named(WgslTarget::ALL, WgslTarget::name))]
    target: WgslTarget,
    /// Translate only the entry point with this name
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Take the inputs as the stages of one pipeline, and make their interfaces and bindings agree
    #[arg(long)]
    link: bool,
    /// Fix a specialization constant. An ID is its SpecId or its name
    #[arg(long = "constant", value_name = "ID=VALUE", num_args = 1.., value_parser = setting)]
    constants: Vec<(Key, Setting)>,
    /// Make the push constants a uniform buffer here [default: 0:999, and immediates for wgpu]
    #[arg(long, value_name = "GROUP:BINDING", value_parser = slot)]
    push_constants: Option<(u32, u32)>,
    /// Name the format of a storage image that declares none, as in 0:1=rgba8unorm
    #[arg(long = "image-format", value_name = "GROUP:BINDING=FORMAT", value_parser = image_format)]
    image_formats: Vec<((u32, u32), String)>,
    /// Element i of an array of resources that is split goes to the array's binding plus i times N
    #[arg(long, value_name = "N", default_value_t = WgslOptions::default().array_stride, value_parser = clap::value_parser!(u32).range(1..))]
    array_stride: u32,
    #[command(flatten)]
    host: host::Options,
}

fn slot(text: &str) -> std::result::Result<(u32, u32), &'static str> {
    let numbers = |(group, binding): (&str, &str)| group.parse().ok().zip(binding.parse().ok());
    (text.split_once(':').and_then(numbers)).ok_or("expected two numbers, as in 1:0")
}

fn image_format(text: &str) -> std::result::Result<((u32, u32), String), String> {
    let (place, name) =
        (text.split_once('=')).ok_or("expected a binding and a format, as in 0:1=rgba8unorm")?;
    let names = Vec::from_iter(passes::storage_formats().map(|it| it.1));
    match names.contains(&name) {
        true => Ok((slot(place)?, name.into())),
        false => Err(format!("the formats are {}", names.join(", "))),
    }
}

impl Wgsl {
    pub(super) fn run(self) -> Result<Status> {
        let to = self.output.as_deref().unwrap_or(Path::new("-"));
        let conversion =
            Conversion::plan_translation(&self.paths, to, "wgsl", self.host.companion())?;
        let constants = Constants {
            given: &self.constants,
            is_batch: input::is_batch(&self.paths),
        };
        ShaderWriter::run(&conversion, self.host.report.as_deref(), |writer| {
            if self.link {
                return self.link(&conversion, &constants, writer);
            }
            let status = conversion.run(|job, report| {
                let options = self.options(settings_of(job, &constants, report)?);
                let wgsl = passes::to_wgsl(job.module, &options)
                    .map_err(|error| host::refusal(error, "", report))?;
                let record = prepare(job, &wgsl, writer, report)?;
                writer.write(job, wgsl.source.as_bytes(), record)
            })?;
            constants.conclude(status)
        })
    }

    fn options(&self, constants: Vec<(u32, Setting)>) -> WgslOptions {
        let mut options = WgslOptions::default();
        options.target = self.target;
        options.sampler_offset = self.host.sampler_offset;
        options.assumptions = self.host.assume.clone();
        options.push_constants = self.push_constants;
        options.image_formats = self.image_formats.clone();
        options.array_stride = self.array_stride;
        options.entry_point = self.entry.clone();
        options.constants = constants;
        options
    }

    /// Translates all inputs together, and writes them only if none has failed.
    fn link(
        &self,
        conversion: &Conversion<'_>,
        constants: &Constants<'_>,
        writer: &ShaderWriter<'_>,
    ) -> Result<Status> {
        let read = batch::run(conversion.inputs(), |job, report| {
            Ok(Stage {
                settings: settings_of(job, constants, report)?,
                bytes: job.bytes.to_vec(),
                module: job.module.clone().into_owned(),
            })
        })?;
        let give_up = |status: Status| {
            let summary = "the stages were not linked, so nothing was written";
            Ok(status.max(print_failure(Failure::refused(summary))))
        };
        if constants.conclude(read.status)? != Status::Done {
            return give_up(read.status);
        }
        let jobs = (conversion.inputs().iter().zip(&read.results)).map(|(input, stage)| Job {
            input,
            bytes: &stage.bytes,
            module: &stage.module,
        });
        let jobs: Vec<Job<'_>> = jobs.collect();
        let mut reports = Vec::from_iter(jobs.iter().map(|it| Report::new(it.input.name())));

        let prepared = self.link_stages(&read.results);
        let prepared =
            prepared.map_err(|(at, error)| (at, host::refusal(error, "", &mut reports[at])));
        let prepared = prepared.and_then(|all| {
            let one = |(at, wgsl)| match prepare(&jobs[at], &wgsl, writer, &mut reports[at]) {
                Ok(record) => Ok((wgsl, record)),
                Err(failure) => Err((at, failure)),
            };
            all.into_iter().enumerate().map(one).collect()
        });
        let prepared: Vec<_> = match prepared {
            Ok(prepared) => prepared,
            Err((at, failure)) => {
                conversion.route_text(false, &mut reports[at]);
                reports[at].fail(&failure);
                reports[at].print()?;
                return give_up(failure.status());
            }
        };

        let mut status = Status::Done;
        for ((job, mut report), (wgsl, record)) in jobs.iter().zip(reports).zip(prepared) {
            let written = writer.write(job, wgsl.source.as_bytes(), record);
            conversion.route_text(written.is_ok(), &mut report);
            if let Err(failure) = written {
                report.fail(&failure);
            }
            report.print()?;
            status = status.max(report.status);
        }
        Ok(status)
    }

    /// Translates the stages together. An error comes with the index of the stage that is at fault.
    fn link_stages(
        &self,
        stages: &[Stage],
    ) -> std::result::Result<Vec<passes::Wgsl>, (usize, PassError)> {
        let mut shared = Vec::new();
        for setting in stages.iter().flat_map(|it| &it.settings) {
            if !shared.contains(setting) {
                shared.push(*setting);
            }
        }
        let mut modules = Vec::from_iter(stages.iter().map(|it| Cow::Borrowed(&it.module)));
        // A name's `SpecId` in one stage may belong to another constant in the next. If so, no single list of
        // settings suits all stages, and each stage is specialized separately.
        let misfits = |stage: &Stage| {
            let mut foreign = shared.iter().filter(|it| !stage.settings.contains(it));
            foreign.any(|it| has_constant(&stage.module, it.0))
        };
        if stages.iter().any(misfits) {
            for (at, stage) in stages.iter().enumerate() {
                let fixed = passes::specialize(&stage.module, &stage.settings);
                modules[at] = Cow::Owned(fixed.map_err(|error| (at, error))?.module);
            }
            shared.clear();
        }
        let modules = Vec::from_iter(modules.iter().map(Cow::as_ref));
        passes::link_to_wgsl(&modules, &self.options(shared)).map_err(|it| (it.stage, it.error))
    }
}

/// An input of `--link` that has been read.
struct Stage {
    bytes: Vec<u8>,
    module: Module<'static>,
    settings: Vec<(u32, Setting)>,
}

fn has_constant(module: &Module<'_>, spec_id: u32) -> bool {
    (module.spec_constants()).any(|it| it.spec_id == Some(spec_id))
}

/// Refuses an incomplete module. Otherwise returns the settings of the constants that the module has.
fn settings_of(
    job: &Job<'_>,
    constants: &Constants<'_>,
    report: &mut Report,
) -> Result<Vec<(u32, Setting)>> {
    report.require_whole(job.module)?;
    let all = constants.settings(job.module, report)?.into_iter();
    let (known, unknown): (_, Vec<_>) = all.partition(|it| has_constant(job.module, it.0));
    for (spec_id, _) in unknown {
        report.warn(format!("it has no specialization constant {spec_id}"));
    }
    Ok(known)
}

/// Runs the last checks that can refuse a translation, describes the translation in `report`, and returns its
/// JSON record.
fn prepare(
    job: &Job<'_>,
    wgsl: &passes::Wgsl,
    writer: &ShaderWriter<'_>,
    report: &mut Report,
) -> Result<Option<Value>> {
    require_no_error(&wgsl.module)?;
    host::describe(job, &wgsl.changes, report);
    let name = job.input.name();
    for feature in &wgsl.features {
        report.text += &format!("{name}: the device needs the feature {feature}\n");
    }
    for (limit, value) in &wgsl.limits {
        report.text += &format!("{name}: the device needs a {limit} of {value}\n");
    }
    writer.record(|| spirv_nest_json::wgsl_report(wgsl))
}
