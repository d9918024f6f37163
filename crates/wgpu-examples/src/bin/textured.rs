//! Translates two Vulkan GLSL shaders to WGSL, renders them, and checks that the pixels are Vulkan's.

use anyhow::{Result, ensure};
use spirv_nest::Module;
use spirv_nest_passes::{Binding, HostChange, Resource, WgslOptions, link_to_wgsl};
use wgpu::util::DeviceExt;
use wgpu::{BindingResource, TextureUsages};
use wgpu_examples::{device, draw, group_layout, read_back, shader, square};

const VERTEX: &[u8] = include_bytes!("../../../../fixtures/wgpu/projected.spv");
const FRAGMENT: &[u8] = include_bytes!("../../../../fixtures/wgpu/textured.spv");

const SIDE: u32 = 64;
const TEXELS: [[u8; 4]; 4] = [
    [200, 0, 0, 255],
    [0, 200, 0, 255],
    [0, 0, 200, 255],
    [200, 200, 200, 255],
];
const TINT: [f32; 4] = [1.0, 0.5, 1.0, 1.0];
/// The projection that the application has in Vulkan, by column.
const PROJECTION: [[f32; 4]; 4] = [
    [1.0, 0.0, 0.0, 0.0],
    [0.0, 1.0, 0.0, 0.0],
    [0.0, 0.0, 1.0, 0.0],
    [0.0, 0.0, 0.0, 1.0],
];

fn main() -> Result<()> {
    let modules = [&Module::from_bytes(VERTEX)?, &Module::from_bytes(FRAGMENT)?];
    let stages = link_to_wgsl(&modules, &WgslOptions::default())?;
    let mut push_constants = None;
    for change in stages.iter().flat_map(|it| &it.changes) {
        println!("{change}");
        if let HostChange::MovedPushConstants { binding, .. } = *change {
            push_constants = Some(binding);
        }
    }
    // The y axis of clip space points down in Vulkan, and up in WebGPU.
    let projection = PROJECTION.map(|[x, y, z, w]| [x, -y, z, w]);

    let (device, queue) = device()?;
    let (bindings, layout) = group_layout(&device, &stages)?;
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
    let [camera, tint] = [projection.as_flattened(), &TINT].map(|floats| {
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(floats),
            usage: wgpu::BufferUsages::UNIFORM,
        })
    });
    let entry = |binding: &Binding| wgpu::BindGroupEntry {
        binding: binding.binding,
        resource: match binding.resource {
            Resource::Sampler { .. } => BindingResource::Sampler(&sampler),
            Resource::Texture { .. } => BindingResource::TextureView(&view),
            _ if Some(binding.binding) == push_constants => camera.as_entire_binding(),
            _ => tint.as_entire_binding(),
        },
    };
    let entries = &bindings.into_iter().map(entry).collect::<Vec<_>>();
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries,
    });

    let target = device.create_texture(&square(
        SIDE,
        TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
    ));
    let shaders = [&stages[0], &stages[1]].map(|it| shader(&device, it));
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

/// As in Vulkan, `uv` is zero at the top left. The shader swaps its two components.
fn check(pixels: &[[u8; 4]]) -> Result<()> {
    for (&pixel, index) in pixels.iter().zip(0..) {
        let (x, y) = (index % SIDE, index / SIDE);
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
