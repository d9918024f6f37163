//! Renders a Vulkan GLSL shader that wgpu refuses as it is, and checks the pixels.

use anyhow::{Result, bail, ensure};
use spirv_nest::{Dim, Module};
use spirv_nest_passes::{Binding, LegalizeOptions, Resource, SampleType, legalize};
use wgpu::util::DeviceExt;
use wgpu::{BindingResource, BindingType, TextureUsages};
use wgpu_examples::{device, draw, read_back, shader, square};

const VERTEX: &[u8] = include_bytes!("../../../../fixtures/wgpu/triangle.spv");
const FRAGMENT: &[u8] = include_bytes!("../../../../fixtures/wgpu/textured.spv");

const SIDE: u32 = 64;
const TEXELS: [[u8; 4]; 4] = [
    [200, 0, 0, 255],
    [0, 200, 0, 255],
    [0, 0, 200, 255],
    [200, 200, 200, 255],
];
const TINT: [f32; 4] = [1.0, 0.5, 1.0, 1.0];

/// The report says what each binding is, and where each sampler has gone.
fn layout_entry(binding: &Binding) -> Result<wgpu::BindGroupLayoutEntry> {
    let ty = match binding.resource {
        Resource::UniformBuffer => BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        Resource::Sampler {
            is_comparison: false,
        } => BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        Resource::Texture {
            dim: Dim::Dim2D,
            is_arrayed: false,
            is_multisampled,
            sample_type: SampleType::Float,
        } => BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable: true },
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: is_multisampled,
        },
        other => bail!("this example cannot bind {other:?}"),
    };
    Ok(wgpu::BindGroupLayoutEntry {
        binding: binding.binding,
        visibility: wgpu::ShaderStages::FRAGMENT,
        ty,
        count: None,
    })
}

fn main() -> Result<()> {
    let options = LegalizeOptions::default();
    let vertex = legalize(&Module::from_bytes(VERTEX)?, &options)?;
    let fragment = legalize(&Module::from_bytes(FRAGMENT)?, &options)?;
    fragment
        .changes
        .iter()
        .for_each(|change| println!("{change}"));

    let (device, queue) = device()?;
    let entries = &fragment
        .bindings
        .iter()
        .map(layout_entry)
        .collect::<Result<Vec<_>>>()?;
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries,
    });
    let texture = device.create_texture_with_data(
        &queue,
        &square(2, TextureUsages::TEXTURE_BINDING),
        Default::default(),
        TEXELS.as_flattened(),
    );
    let (view, sampler) = (
        texture.create_view(&Default::default()),
        device.create_sampler(&Default::default()),
    );
    let contents = bytemuck::cast_slice(&TINT);
    let tint = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents,
        usage: wgpu::BufferUsages::UNIFORM,
    });
    let entry = |binding: &Binding| wgpu::BindGroupEntry {
        binding: binding.binding,
        resource: match binding.resource {
            Resource::Sampler { .. } => BindingResource::Sampler(&sampler),
            Resource::Texture { .. } => BindingResource::TextureView(&view),
            _ => tint.as_entire_binding(),
        },
    };
    let entries = &fragment.bindings.iter().map(entry).collect::<Vec<_>>();
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries,
    });

    let target = device.create_texture(&square(
        SIDE,
        TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
    ));
    let shaders = [&vertex.module, &fragment.module].map(|module| shader(&device, module));
    let commands = draw(&device, shaders.each_ref(), (&layout, &group), &target);
    let pixels = read_back(
        (&device, &queue),
        commands,
        (4 * SIDE * SIDE).into(),
        |commands, buffer| {
            let layout = wgpu::TexelCopyBufferLayout {
                bytes_per_row: Some(4 * SIDE),
                ..Default::default()
            };
            commands.copy_texture_to_buffer(
                target.as_image_copy(),
                wgpu::TexelCopyBufferInfo { buffer, layout },
                target.size(),
            );
        },
    )?;
    check(pixels.as_chunks().0)
}

/// In wgpu, y points up, and the shader has swapped it with x.
fn check(pixels: &[[u8; 4]]) -> Result<()> {
    for (&pixel, index) in pixels.iter().zip(0..) {
        let (x, y) = (index % SIDE, SIDE - 1 - index / SIDE);
        let mut expected = TEXELS[(2 * (2 * x / SIDE) + 2 * y / SIDE) as usize];
        expected[1] /= 2;
        ensure!(
            pixel == expected,
            "the pixel at {x}, {y} is {pixel:?}, not {expected:?}"
        );
    }
    println!("All {} pixels are right.", pixels.len());
    Ok(())
}
