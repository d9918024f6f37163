//! The limits of a device that a shader needs above WebGPU's defaults.

use spirv_nest::analysis::Folding;
use spirv_nest::{BuiltIn, ExecutionModel, Extent, Module};

use super::print::Printed;
use super::{Varying, WgslEntryPoint};
use crate::{Binding, Count, Resource};

/// The limits that need raising, each with the highest value that has been asked for.
#[derive(Default)]
struct Limits(Vec<(&'static str, u64)>);

impl Limits {
    fn require(&mut self, name: &'static str, default: u64, needed: u64) {
        match self.0.iter_mut().find(|it| it.0 == name) {
            Some(limit) => limit.1 = limit.1.max(needed),
            None if needed > default => self.0.push((name, needed)),
            None => {}
        }
    }
}

pub(super) fn exceeded(module: &Module<'_>, printed: &Printed) -> Vec<(&'static str, u64)> {
    let (mut limits, mut defaults) = (Limits::default(), None);
    let mut value_of = |extent: Extent| match extent {
        Extent::Fixed(size) => u64::from(size),
        _ => {
            let defaults = defaults.get_or_insert_with(|| Folding::specialized(module, |_| None));
            defaults.extent(extent).map_or(0, |it| it.bits())
        }
    };
    limits.require("maxImmediateSize", 0, printed.immediate_size.into());
    for (entry_point, workgroup) in printed.entry_points.iter().zip(&printed.workgroups) {
        require_bindings(&mut limits, entry_point, &printed.bindings);
        require_locations(&mut limits, entry_point);
        let Some(workgroup) = workgroup else { continue };
        let [x, y, z] = workgroup.size.map(&mut value_of);
        limits.require("maxComputeWorkgroupSizeX", 256, x);
        limits.require("maxComputeWorkgroupSizeY", 256, y);
        limits.require("maxComputeWorkgroupSizeZ", 64, z);
        limits.require(
            "maxComputeInvocationsPerWorkgroup",
            256,
            x.saturating_mul(y).saturating_mul(z),
        );
        // WebGPU rounds each variable up to 16 bytes.
        let sizes = workgroup
            .variables
            .iter()
            .map(|&(bytes, count)| bytes.saturating_mul(value_of(count)));
        let total = sizes
            .map(|it| it.min(u32::MAX.into()).next_multiple_of(16))
            .sum();
        limits.require("maxComputeWorkgroupStorageSize", 16 << 10, total);
    }
    limits.0.sort_unstable();
    limits.0
}

fn require_bindings(limits: &mut Limits, entry_point: &WgslEntryPoint, all: &[Binding]) {
    const PER_STAGE: [(&str, u64); 7] = [
        ("maxUniformBuffersPerShaderStage", 12),
        ("maxStorageBuffersPerShaderStage", 8),
        ("maxSamplersPerShaderStage", 16),
        ("maxSampledTexturesPerShaderStage", 16),
        ("maxStorageTexturesPerShaderStage", 4),
        ("maxBindingArrayElementsPerShaderStage", 0),
        ("maxBindingArraySamplerElementsPerShaderStage", 0),
    ];
    let mut counts = [0; PER_STAGE.len()];
    for slot in &entry_point.bindings {
        let Ok(index) = all.binary_search_by_key(slot, |it| (it.set, it.binding)) else {
            continue;
        };
        let (binding, size) = (&all[index], all[index].min_size.unwrap_or(0));
        limits.require("maxBindGroups", 4, u64::from(binding.set) + 1);
        let elements = match binding.count {
            Count::One => 0,
            Count::Array(length) => length.into(),
            Count::Unbounded => 1,
        };
        counts[5] += elements;
        match binding.resource {
            Resource::Sampler { .. } if elements > 0 => counts[6] += elements,
            _ if elements > 0 => {}
            Resource::UniformBuffer => {
                counts[0] += 1;
                limits.require("maxUniformBufferBindingSize", 64 << 10, size);
            }
            Resource::StorageBuffer { .. } => {
                counts[1] += 1;
                limits.require("maxStorageBufferBindingSize", 128 << 20, size);
            }
            Resource::Sampler { .. } => counts[2] += 1,
            Resource::Texture { .. } => counts[3] += 1,
            Resource::StorageTexture { .. } => counts[4] += 1,
        }
    }
    for ((name, default), count) in PER_STAGE.into_iter().zip(counts) {
        limits.require(name, default, count);
    }
}

fn require_locations(limits: &mut Limits, entry_point: &WgslEntryPoint) {
    let end = |all: &[Varying]| all.last().map_or(0, |it| u64::from(it.location) + 1);
    let between_stages = if entry_point.model == ExecutionModel::Vertex {
        limits.require("maxVertexAttributes", 16, end(&entry_point.inputs));
        // Four clip distances take the place of one location.
        end(&entry_point.outputs) + u64::from(entry_point.clip_distances.div_ceil(4))
    } else if entry_point.model == ExecutionModel::Fragment {
        limits.require("maxColorAttachments", 8, end(&entry_point.outputs));
        // Each built-in but the position counts as a variable too.
        let built_ins = entry_point
            .built_in_inputs
            .iter()
            .filter(|&&it| it != BuiltIn::FragCoord);
        end(&entry_point.inputs).max((entry_point.inputs.len() + built_ins.count()) as u64)
    } else {
        0
    };
    limits.require("maxInterStageShaderVariables", 16, between_stages);
}
