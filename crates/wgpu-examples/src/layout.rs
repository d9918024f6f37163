//! A bind group layout from the reflection of a pipeline's shaders.

use anyhow::{Context, Result, bail, ensure};
use spirv_nest::reflect::{
    Access, Count, DescriptorType, Image, LayoutBinding, PipelineLayout, SampleType, Stages,
};
use spirv_nest::{Dim, Module};
use wgpu::{
    BindingType, BufferBindingType, SamplerBindingType, TextureSampleType, TextureViewDimension,
};

/// What the shaders of one pipeline need, and wgpu's layout for it. The examples use only group 0.
pub fn group_layout(
    device: &wgpu::Device,
    shaders: [&Module<'_>; 2],
) -> Result<(PipelineLayout, wgpu::BindGroupLayout)> {
    let [vertex, fragment] = shaders.map(spirv_nest::reflect);
    let needs = PipelineLayout::new(vertex?.entry_points.iter().chain(&fragment?.entry_points))?;
    ensure!(needs.set_count() <= 1, "the examples bind only group 0");
    let entries = &needs.set(0).iter().map(entry).collect::<Result<Vec<_>>>()?;
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries,
    });
    Ok((needs, layout))
}

fn entry(binding: &LayoutBinding) -> Result<wgpu::BindGroupLayoutEntry> {
    let compares = binding.access.contains(Access::COMPARE);
    let buffer = |ty| BindingType::Buffer {
        ty,
        has_dynamic_offset: false,
        min_binding_size: None,
    };
    let ty = match (binding.descriptor_type, binding.image) {
        (DescriptorType::UniformBuffer, _) => buffer(BufferBindingType::Uniform),
        (DescriptorType::StorageBuffer, _) => buffer(BufferBindingType::Storage {
            read_only: !binding.is_writable,
        }),
        (DescriptorType::Sampler, _) if compares => {
            BindingType::Sampler(SamplerBindingType::Comparison)
        }
        (DescriptorType::Sampler, _) => BindingType::Sampler(SamplerBindingType::Filtering),
        (DescriptorType::SampledImage, Some(image)) => BindingType::Texture {
            sample_type: match image.sample_type {
                _ if compares || image.is_depth => TextureSampleType::Depth,
                SampleType::Float => TextureSampleType::Float {
                    filterable: binding.access.contains(Access::SAMPLE),
                },
                SampleType::Sint => TextureSampleType::Sint,
                SampleType::Uint => TextureSampleType::Uint,
            },
            view_dimension: view_dimension(image).context("WebGPU has no such texture")?,
            multisampled: image.is_multisampled,
        },
        (other, _) => bail!("the examples cannot bind a {other}"),
    };
    let mut visibility = wgpu::ShaderStages::NONE;
    visibility.set(
        wgpu::ShaderStages::VERTEX,
        binding.stages.contains(Stages::VERTEX),
    );
    visibility.set(
        wgpu::ShaderStages::FRAGMENT,
        binding.stages.contains(Stages::FRAGMENT),
    );
    let count = match binding.count {
        Count::One => None,
        Count::Array(count) => Some(count.try_into()?),
        _ => bail!(
            "the host must choose the length of the array in binding {}",
            binding.binding
        ),
    };
    Ok(wgpu::BindGroupLayoutEntry {
        binding: binding.binding,
        visibility,
        ty,
        count,
    })
}

fn view_dimension(image: Image) -> Option<TextureViewDimension> {
    Some(match (image.dim, image.is_arrayed) {
        (Dim::Dim1D, false) => TextureViewDimension::D1,
        (Dim::Dim2D, false) => TextureViewDimension::D2,
        (Dim::Dim2D, true) => TextureViewDimension::D2Array,
        (Dim::Dim3D, false) => TextureViewDimension::D3,
        (Dim::Cube, false) => TextureViewDimension::Cube,
        (Dim::Cube, true) => TextureViewDimension::CubeArray,
        _ => return None,
    })
}
