//! The record of one shader in the JSON of `--report`.

use std::collections::HashMap;

use serde_json::{Map, Value};
use spirv_nest::ImageFormat;
use spirv_nest::reflect::ReflectError;
use spirv_nest_passes::{Binding, Count, HostChange, Legalized, Resource, Wgsl, storage_formats};

use crate::object::object;
use crate::reflection::{self, dimension, merged};
use crate::translated::Translated;

/// The report of a legalized shader: its reflection, with its bindings and changes.
///
/// # Errors
///
/// If the result cannot be [reflected](spirv_nest::reflect()).
pub fn legalize_report(result: &Legalized) -> Result<Value, ReflectError> {
    let shader = spirv_nest::reflect(&result.module)?;
    let reflected: HashMap<_, _> = shader.bindings.iter().map(|it| (it.variable, it)).collect();
    let gained = |own: &Binding| Some(reflection::binding(&shader, reflected.get(&own.variable)?));
    let own = shared_keys(&result.bindings, &result.changes, gained);
    Ok(merged(reflection::reflection(&shader), own))
}

/// The report of a translation: the reflection of the WGSL, with its bindings, changes, overrides, features
/// and limits.
///
/// # Errors
///
/// If the result cannot be [reflected](spirv_nest::reflect()).
pub fn wgsl_report(result: &Wgsl) -> Result<Value, ReflectError> {
    let shader = Translated::new(result)?;
    let mut own = shared_keys(&result.bindings, &result.changes, |it| shader.binding(it));
    let limits = result.limits.iter().map(|it| (it.0.into(), it.1.into()));
    own["overrides"] = shader.overrides();
    own["features"] = result.features.clone().into();
    own["limits"] = limits.collect::<Map<_, _>>().into();
    own["immediate_size"] = result.immediate_size.into();
    Ok(merged(shader.record(), own))
}

/// The keys `bindings` and `changes`. `reflected` gives the keys that a binding has in a reflection.
fn shared_keys(
    bindings: &[Binding],
    changes: &[HostChange],
    reflected: impl Fn(&Binding) -> Option<Value>,
) -> Value {
    // If the report and the reflection have the same key, the report's value wins.
    let with_reflection = |own| merged(reflected(own).unwrap_or_default(), binding(own));
    object! {
        "bindings": bindings.iter().map(with_reflection).collect::<Value>(),
        "changes": changes.iter().map(change).collect::<Value>(),
    }
}

fn binding(binding: &Binding) -> Value {
    let mut record = match binding.resource {
        Resource::StorageBuffer { is_read_only } => {
            object! {"read_only": is_read_only}
        }
        Resource::Sampler { is_comparison } => {
            object! {"comparison": is_comparison}
        }
        Resource::Texture {
            dim,
            is_arrayed,
            is_multisampled,
            sample_type,
        } => object! {
            "dimension": dimension(dim), "arrayed": is_arrayed, "multisampled": is_multisampled,
            "sample_type": sample_type.name(),
        },
        Resource::StorageTexture {
            dim,
            is_arrayed,
            format,
            is_readable,
            is_writable,
        } => object! {
            "dimension": dimension(dim), "arrayed": is_arrayed,
            "format": format.to_string(), "readable": is_readable, "writable": is_writable,
            "texel_format": binding.texel_format.or_else(|| Some(storage_formats().find(|it| it.0 == format && format != ImageFormat::Unknown)?.1)),
            "atomic": binding.has_atomics,
        },
        _ => object! {},
    };
    record["kind"] = binding.resource.name().into();
    record["set"] = binding.set.into();
    record["binding"] = binding.binding.into();
    record["original_binding"] = binding.original_binding.into();
    record["element"] = binding.element.into();
    record["name"] = binding.name.clone().into();
    record["min_size"] = binding.min_size.into();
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
            object! {"kind": "split-sampler", "set": set, "from": from, "to": to}
        }
        HostChange::MovedSampler { set, from, to } => {
            object! {"kind": "moved-sampler", "set": set, "from": from, "to": to}
        }
        HostChange::FixedConstant { spec_id, bits } => {
            object! {"kind": "fixed-constant", "spec_id": spec_id, "bits": bits.to_string()}
        }
        HostChange::Assumed(assumption) => {
            object! {"kind": "assumed", "assumption": assumption.name()}
        }
        HostChange::DroppedPrintf => object! {"kind": "dropped-printf"},
        HostChange::MovedPushConstants { set, binding } => {
            object! {"kind": "moved-push-constants", "set": set, "binding": binding}
        }
        HostChange::RenamedEntryPoint { ref from, ref to } => {
            object! {"kind": "renamed-entry-point", "from": from, "to": to}
        }
        HostChange::PromotedTexture { set, binding } => {
            object! {"kind": "promoted-texture", "set": set, "binding": binding}
        }
        HostChange::FetchedAttachment {
            set,
            binding,
            index,
        } => object! {"kind": "fetched-attachment", "set": set, "binding": binding, "index": index},
        HostChange::SplitArray {
            set,
            binding,
            stride,
        } => object! {"kind": "split-array", "set": set, "binding": binding, "stride": stride},
        HostChange::CopiedResource { set, from, to } => {
            object! {"kind": "copied-resource", "set": set, "from": from, "to": to}
        }
        HostChange::AtomicStores { set, binding } => {
            object! {"kind": "atomic-stores", "set": set, "binding": binding}
        }
        HostChange::WidenedWorkgroupMemory => object! {"kind": "widened-workgroup-memory"},
        HostChange::AddedBarriers { branches } => {
            object! {"kind": "added-barriers", "branches": branches}
        }
        _ => object! {"kind": "other"},
    };
    record["message"] = change.to_string().into();
    record
}
