//! The JSON that `legalize --report` writes. It lists exactly the shaders that the run has written,
//! however the run ends.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use spirv_nest::Dim;
use spirv_nest_passes::{Binding, Count, HostChange, Legalized, Resource, SampleType};

use crate::batch::Job;
use crate::convert::Conversion;
use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::report::print_failure;
use crate::{interrupt, reflection};

pub(crate) struct HostReport {
    path: PathBuf,
    /// The record of each shader that has been written, by the path of its input.
    records: Mutex<BTreeMap<PathBuf, Value>>,
}

impl HostReport {
    /// Fails if the report cannot be written, which must be known before any shader is replaced.
    pub(crate) fn start(path: PathBuf) -> Result<Arc<Self>> {
        let report = Arc::new(Self {
            path,
            records: Mutex::default(),
        });
        let output = Output::new(&report.path);
        if output.file().is_some() {
            report.save()?;
            let report = Arc::clone(&report);
            interrupt::before_exit(move || _ = report.save().map_err(print_failure));
        } else {
            output.probe_device()?;
        }
        Ok(report)
    }

    /// Writes a shader and records it. No interrupt comes between the two.
    pub(crate) fn write_shader(
        &self,
        conversion: &Conversion<'_>,
        job: &Job<'_>,
        result: &Legalized,
    ) -> Result<()> {
        let (input, bytes) = (&job.input.path, result.module.to_bytes());
        let record = record(job, result)?;
        let write = || {
            conversion.write(job, &bytes)?;
            let mut records = self.records.lock().expect("no job panics");
            records.insert(input.clone(), record);
            Ok(())
        };
        match Output::new(&conversion.place_of(input)).file() {
            Some(_) => interrupt::deferred(write),
            None => write(),
        }
    }

    pub(crate) fn save(&self) -> Result<()> {
        // The lock is released before the write, which may have to wait for an interrupt's own save.
        let document = {
            let records = self.records.lock().expect("no job panics");
            json!({"format": 1, "files": records.values().collect::<Vec<_>>()})
        };
        Output::new(&self.path).write(|out| writeln!(out, "{document:#}"))
    }
}

fn record(job: &Job<'_>, result: &Legalized) -> Result<Value> {
    let shader = spirv_nest::reflect(&result.module).map_err(Failure::refused)?;
    let reflected: HashMap<_, _> = shader.bindings.iter().map(|it| (it.variable, it)).collect();
    // Where both have a key, the report's own meaning of it wins.
    let with_reflection = |own: &Binding| {
        let gained = (reflected.get(&own.variable)).map(|it| reflection::binding(&shader, it));
        reflection::merged(gained.unwrap_or_default(), binding(own))
    };
    let own = json!({
        "path": job.input.path.to_string_lossy(),
        "bindings": result.bindings.iter().map(with_reflection).collect::<Value>(),
        "changes": result.changes.iter().map(change).collect::<Value>(),
    });
    Ok(reflection::merged(reflection::record(&shader), own))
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
