//! Renders a Vulkan GLSL shader that wgpu refuses as it is, and checks the pixels.

use anyhow::{Result, ensure};
use spirv_nest::Module;
use spirv_nest::reflect::{DescriptorType, LayoutBinding};
use spirv_nest_passes::{LegalizeOptions, legalize};
use wgpu::util::DeviceExt;
use wgpu::{BindingResource, TextureUsages};
use wgpu_examples::{device, draw, group_layout, read_back, shader, square};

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

fn main() -> Result<()> {
    let options = LegalizeOptions::default();
    let vertex = legalize(&Module::from_bytes(VERTEX)?, &options)?;
    let fragment = legalize(&Module::from_bytes(FRAGMENT)?, &options)?;
    fragment
        .changes
        .iter()
        .for_each(|change| println!("{change}"));

    let (device, queue) = device()?;
    let (needs, layout) = group_layout(&device, [&vertex.module, &fragment.module])?;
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
    let entry = |binding: &LayoutBinding| wgpu::BindGroupEntry {
        binding: binding.binding,
        resource: match binding.descriptor_type {
            DescriptorType::Sampler => BindingResource::Sampler(&sampler),
            DescriptorType::SampledImage => BindingResource::TextureView(&view),
            _ => tint.as_entire_binding(),
        },
    };
    let entries = &needs.set(0).iter().map(entry).collect::<Vec<_>>();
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
