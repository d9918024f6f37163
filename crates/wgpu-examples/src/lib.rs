//! What the examples share: a device without a window, a way to read from it, and layouts for translated shaders.

mod layout;

use anyhow::Result;
use spirv_nest_passes::Wgsl;

pub use layout::group_layout;

/// A device of the first Vulkan adapter.
pub fn device() -> Result<(wgpu::Device, wgpu::Queue)> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    Ok(pollster::block_on(
        adapter.request_device(&Default::default()),
    )?)
}

/// Hands a translated shader to wgpu.
pub fn shader(device: &wgpu::Device, wgsl: &Wgsl) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(wgsl.source.as_str().into());
    device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source,
    })
}

/// A square texture of four bytes for each pixel.
pub fn square(side: u32, usage: wgpu::TextureUsages) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: side,
            height: side,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

/// Draws one triangle into `target`, with `group` as group 0.
pub fn draw(
    device: &wgpu::Device,
    [vertex, fragment]: [&wgpu::ShaderModule; 2],
    (layout, group): (&wgpu::BindGroupLayout, &wgpu::BindGroup),
    target: &wgpu::Texture,
) -> wgpu::CommandEncoder {
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(layout)],
        ..Default::default()
    });
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: Some(&layout),
        vertex: wgpu::VertexState {
            module: vertex,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module: fragment,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(target.format().into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    });
    let view = &target.create_view(&Default::default());
    let attachment = wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
    };
    let mut commands = device.create_command_encoder(&Default::default());
    let mut pass = commands.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(attachment)],
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, group, &[]);
    pass.draw(0..3, 0..1);
    drop(pass);
    commands
}

/// Runs `commands`, and returns the `size` bytes that `copy` then puts into a buffer.
pub fn read_back(
    (device, queue): (&wgpu::Device, &wgpu::Queue),
    mut commands: wgpu::CommandEncoder,
    size: u64,
    copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
) -> Result<Vec<u8>> {
    let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    });
    copy(&mut commands, &buffer);
    queue.submit([commands.finish()]);
    buffer.map_async(wgpu::MapMode::Read, .., |result| {
        result.expect("the buffer can be mapped")
    });
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(buffer.get_mapped_range(..)?.to_vec())
}
