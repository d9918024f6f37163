//! `legalize`, and its report for the host.

use std::path::PathBuf;
use std::sync::Mutex;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};
use spirv_nest::Dim;
use spirv_nest_passes::{
    Assumption, Binding, Count, HostChange, LegalizeError, LegalizeOptions, Legalized, Resource,
    SampleType,
};

use crate::batch::Job;
use crate::convert;
use crate::failure::{Failure, Result, Status};
use crate::output::Output;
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
    /// Who is to load the result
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
        if let Some(report) = &self.report {
            convert::require_distinct("--report", report, &[&self.files.path], &self.files.output)?;
        }
        let mut options = LegalizeOptions::default();
        (options.sampler_offset, options.assumptions) = (self.sampler_offset, self.assume);
        let records: Mutex<Vec<(PathBuf, Value)>> = Mutex::default();
        let status = convert::run(&self.files.path, &self.files.output, |job, report| {
            let result = legalize(job, &options, report)?;
            if self.report.is_some() {
                records
                    .lock()
                    .expect("no job panics")
                    .push((job.input.path.clone(), record(job, &result)));
            }
            Ok(result.module.to_bytes())
        })?;
        let mut records = records.into_inner().expect("no job panics");
        if let Some(path) = self
            .report
            .filter(|_| !records.is_empty() && status != Status::Trouble)
        {
            records.sort_by(|one, other| one.0.cmp(&other.0));
            let files: Vec<Value> = records.into_iter().map(|it| it.1).collect();
            Output::new(&path)
                .write(|out| writeln!(out, "{:#}", json!({"format": 1, "files": files})))?;
        }
        Ok(status)
    }
}

fn legalize(job: &Job<'_>, options: &LegalizeOptions, report: &mut Report) -> Result<Legalized> {
    report.require_whole(job.module)?;
    let result = spirv_nest_passes::legalize(job.module, options).map_err(|error| {
        let LegalizeError::Obstacles(obstacles) = error else {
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
    for finding in &result.findings {
        let place = finding
            .source_line()
            .map_or(format!("at word {}", finding.offset()), |it| {
                format!("{}:{}", it.file(), it.line())
            });
        report.warn(format!(
            "{place}: a browser would refuse this: {}; see `spirv-nest lint --for webgpu`",
            finding.message()
        ));
    }
    Ok(result)
}

fn record(job: &Job<'_>, result: &Legalized) -> Value {
    json!({
        "path": job.input.path.to_string_lossy(),
        "bindings": result.bindings.iter().map(binding).collect::<Value>(),
        "changes": result.changes.iter().map(change).collect::<Value>(),
    })
}

fn binding(binding: &Binding) -> Value {
    let dimension = |dim: Dim| dim.to_string().to_lowercase();
    let mut record = match binding.resource {
        Resource::StorageBuffer { is_read_only } => {
            json!({"read_only": is_read_only})
        }
        Resource::Sampler { is_comparison } => {
            json!({"comparison": is_comparison})
        }
        Resource::Texture {
            dim,
            is_arrayed,
            is_multisampled,
            sample_type,
        } => json!({
            "dimension": dimension(dim), "arrayed": is_arrayed, "multisampled": is_multisampled,
            "sample_type": match sample_type {
                SampleType::Float => "float",
                SampleType::Sint => "sint",
                SampleType::Uint => "uint",
                SampleType::Depth => "depth",
            },
        }),
        Resource::StorageTexture {
            dim,
            is_arrayed,
            format,
            is_readable,
            is_writable,
        } => json!({
            "dimension": dimension(dim), "arrayed": is_arrayed,
            "format": format.to_string(), "readable": is_readable, "writable": is_writable,
        }),
        _ => json!({}),
    };
    record["kind"] = binding.resource.name().into();
    record["set"] = binding.set.into();
    record["binding"] = binding.binding.into();
    record["original_binding"] = binding.original_binding.into();
    record["name"] = binding.name.clone().into();
    record["count"] = match binding.count {
        Count::One => Value::Null,
        Count::Array(length) => length.into(),
        Count::Unbounded => 0.into(),
    };
    record
}

fn change(change: &HostChange) -> Value {
    let mut record = match *change {
        HostChange::SplitSampler { set, from, to } => {
            json!({"kind": "split-sampler", "set": set, "from": from, "to": to})
        }
        HostChange::MovedSampler { set, from, to } => {
            json!({"kind": "moved-sampler", "set": set, "from": from, "to": to})
        }
        HostChange::FixedConstant { spec_id, bits } => {
            json!({"kind": "fixed-constant", "spec_id": spec_id, "bits": bits.to_string()})
        }
        HostChange::Assumed(assumption) => {
            json!({"kind": "assumed", "assumption": assumption.name()})
        }
        HostChange::DroppedPrintf => json!({"kind": "dropped-printf"}),
        _ => json!({"kind": "other"}),
    };
    record["message"] = change.to_string().into();
    record
}
