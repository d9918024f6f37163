//! A bind group layout from what the translator says of a pipeline's shaders.

use std::collections::BTreeMap;
use std::num::NonZero;

use anyhow::{Context, Result, bail, ensure};
use spirv_nest::{Dim, ExecutionModel};
use spirv_nest_passes::{Binding, Count, Resource, SampleType, Wgsl};
use wgpu::{
    BindGroupLayoutEntry, BindingType, BufferBindingType, SamplerBindingType, ShaderStages,
    TextureSampleType, TextureViewDimension,
};

/// The resources that linked stages use, and wgpu's layout for them. The examples use only group 0.
pub fn group_layout<'s>(
    device: &wgpu::Device,
    stages: &'s [Wgsl],
) -> Result<(Vec<&'s Binding>, wgpu::BindGroupLayout)> {
    let mut merged: BTreeMap<u32, (&Binding, ShaderStages)> = BTreeMap::new();
    for stage in stages {
        for binding in &stage.bindings {
            ensure!(binding.set == 0, "the examples bind only group 0");
            let (largest, visibility) =
                (merged.entry(binding.binding)).or_insert((binding, ShaderStages::NONE));
            // Linking has made the stages agree on all but the size of a buffer.
            if binding.min_size > largest.min_size {
                *largest = binding;
            }
            let users = stage.entry_points.iter();
            for user in users.filter(|it| it.bindings.contains(&(0, binding.binding))) {
                *visibility |= match user.model {
                    ExecutionModel::Vertex => ShaderStages::VERTEX,
                    ExecutionModel::Fragment => ShaderStages::FRAGMENT,
                    _ => ShaderStages::COMPUTE,
                };
            }
        }
    }
    let entries = merged.values().map(|it| entry(it.0, it.1));
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries.collect::<Result<Vec<_>>>()?,
    });
    Ok((merged.into_values().map(|it| it.0).collect(), layout))
}

fn entry(binding: &Binding, visibility: ShaderStages) -> Result<BindGroupLayoutEntry> {
    let buffer = |ty| BindingType::Buffer {
        ty,
        has_dynamic_offset: false,
        min_binding_size: binding.min_size.and_then(NonZero::new),
    };
    let ty = match binding.resource {
        Resource::UniformBuffer => buffer(BufferBindingType::Uniform),
        Resource::StorageBuffer { is_read_only } => buffer(BufferBindingType::Storage {
            read_only: is_read_only,
        }),
        Resource::Sampler { is_comparison } => BindingType::Sampler(match is_comparison {
            true => SamplerBindingType::Comparison,
            false => SamplerBindingType::Filtering,
        }),
        Resource::Texture {
            dim,
            is_arrayed,
            is_multisampled,
            sample_type,
        } => BindingType::Texture {
            sample_type: match sample_type {
                SampleType::Float => TextureSampleType::Float {
                    filterable: !is_multisampled,
                },
                SampleType::Sint => TextureSampleType::Sint,
                SampleType::Uint => TextureSampleType::Uint,
                SampleType::Depth => TextureSampleType::Depth,
            },
            view_dimension: view_dimension(dim, is_arrayed)
                .context("WebGPU has no such texture")?,
            multisampled: is_multisampled,
        },
        other => bail!("the examples cannot bind a {}", other.name()),
    };
    let count = match binding.count {
        Count::One => None,
        Count::Array(count) => Some(count.try_into()?),
        Count::Unbounded => bail!(
            "the host must choose the length of the array in binding {}",
            binding.binding
        ),
    };
    Ok(BindGroupLayoutEntry {
        binding: binding.binding,
        visibility,
        ty,
        count,
    })
}

fn view_dimension(dim: Dim, is_arrayed: bool) -> Option<TextureViewDimension> {
    Some(match (dim, is_arrayed) {
        (Dim::Dim1D, false) => TextureViewDimension::D1,
        (Dim::Dim2D, false) => TextureViewDimension::D2,
        (Dim::Dim2D, true) => TextureViewDimension::D2Array,
        (Dim::Dim3D, false) => TextureViewDimension::D3,
        (Dim::Cube, false) => TextureViewDimension::Cube,
        (Dim::Cube, true) => TextureViewDimension::CubeArray,
        _ => return None,
    })
}
