//! The Vulkan calls of one run.
//!
//! They rely on lavapipe: all its memory is host memory, it ignores image layouts, and its copies need
//! no barriers. One buffer holds the memory of the scene.

use std::ffi::CString;
use std::slice;

use anyhow::{Context, Result, bail};
use ash::{Device, vk};

use super::formats::Format;
use super::layout::View;
use super::{Code, POINT_VIEWPORT, SIDE, Scene, Stage, VERTICES};

const MAX_PUSH_BYTES: u32 = 256;

/// Creates a Vulkan object, which is destroyed when the run ends.
macro_rules! create {
    ($run:ident, $create:ident, $destroy:ident, $info:expr) => {{
        let device = $run.device;
        // SAFETY: every object that the create info refers to was made earlier, and is destroyed later.
        let object = unsafe { device.$create(&$info, None)? };
        // SAFETY: the queue is idle by then.
        $run.cleanups
            .push(Box::new(move || unsafe { device.$destroy(object, None) }));
        object
    }};
}

mod resources;

struct Run<'d> {
    device: &'d Device,
    scene: &'d Scene,
    cleanups: Vec<Box<dyn FnOnce() + 'd>>,
    /// The memory of the scene.
    buffer: vk::Buffer,
    commands: vk::CommandBuffer,
    /// The images that a shader may write, and where each belongs in the buffer.
    outputs: Vec<(vk::Image, vk::BufferImageCopy)>,
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.cleanups.drain(..).rev().for_each(|cleanup| cleanup());
    }
}

/// Runs a scene, and returns its memory afterwards.
pub(super) fn run(device: &Device, scene: &Scene) -> Result<Vec<u32>> {
    let mut run = Run {
        device,
        scene,
        cleanups: Vec::new(),
        buffer: vk::Buffer::null(),
        commands: vk::CommandBuffer::null(),
        outputs: Vec::new(),
    };
    let (buffer, mapped) = run.buffer(&scene.memory)?;
    let pool = create!(
        run,
        create_command_pool,
        destroy_command_pool,
        vk::CommandPoolCreateInfo::default()
    );
    // SAFETY: nothing else uses the queue, and it is idle again before the memory is read.
    unsafe {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .command_buffer_count(1);
        let commands = device.allocate_command_buffers(&info)?[0];
        device.begin_command_buffer(commands, &Default::default())?;
        (run.buffer, run.commands) = (buffer, commands);
        let (layout, sets) = run.descriptor_sets()?;
        let (bind_point, pipeline) = run.pipeline(layout)?;
        device.cmd_bind_pipeline(commands, bind_point, pipeline);
        device.cmd_bind_descriptor_sets(commands, bind_point, layout, 0, &sets, &[]);
        let mut constants = scene.memory[scene.push_constants.clone()].to_vec();
        constants.resize(MAX_PUSH_BYTES as usize / 4, 0);
        let constants = bytemuck::cast_slice(&constants);
        device.cmd_push_constants(commands, layout, vk::ShaderStageFlags::ALL, 0, constants);
        match scene.stage() {
            Stage::Compute => device.cmd_dispatch(commands, scene.workgroups, 1, 1),
            _ => run.draw()?,
        }
        device.cmd_pipeline_barrier2(
            commands,
            &vk::DependencyInfo::default().memory_barriers(&[vk::MemoryBarrier2::default()
                .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
                .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)]),
        );
        for &(image, region) in &run.outputs {
            let layout = vk::ImageLayout::GENERAL;
            device.cmd_copy_image_to_buffer(commands, image, layout, buffer, &[region]);
        }
        device.end_command_buffer(commands)?;
        let queue = device.get_device_queue(0, 0);
        device.queue_submit(
            queue,
            &[vk::SubmitInfo::default().command_buffers(&[commands])],
            vk::Fence::null(),
        )?;
        device.queue_wait_idle(queue)?;
        Ok(slice::from_raw_parts(mapped, scene.memory.len()).to_vec())
    }
}

impl Run<'_> {
    fn pipeline(
        &mut self,
        layout: vk::PipelineLayout,
    ) -> Result<(vk::PipelineBindPoint, vk::Pipeline)> {
        let (device, scene) = (self.device, self.scene);
        let names = (scene.shaders.iter())
            .map(|it| CString::new(&*it.entry_point))
            .collect::<Result<Vec<_>, _>>()?;
        let entries = Vec::from_iter(scene.constants.iter().zip(0..).map(|(it, index)| {
            vk::SpecializationMapEntry {
                constant_id: it.spec_id,
                offset: 4 * index,
                size: 4,
            }
        }));
        let values = Vec::from_iter(scene.constants.iter().map(|it| it.bits));
        let specialization = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(bytemuck::cast_slice(&values));
        let mut stages = Vec::new();
        for (shader, name) in scene.shaders.iter().zip(&names) {
            let Code::Spirv(words) = &shader.code else {
                bail!("the scene is for WebGPU");
            };
            let module = create!(
                self,
                create_shader_module,
                destroy_shader_module,
                vk::ShaderModuleCreateInfo::default().code(words)
            );
            let stage = match shader.stage {
                Stage::Compute => vk::ShaderStageFlags::COMPUTE,
                Stage::Vertex => vk::ShaderStageFlags::VERTEX,
                Stage::Geometry => vk::ShaderStageFlags::GEOMETRY,
                Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
            };
            stages.push(
                vk::PipelineShaderStageCreateInfo::default()
                    .stage(stage)
                    .module(module)
                    .name(name)
                    .specialization_info(&specialization),
            );
        }
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stages[0])
            .layout(layout);
        let (bind_point, pipeline) = match scene.stage() {
            // SAFETY: the layout covers what the shader uses.
            Stage::Compute => (vk::PipelineBindPoint::COMPUTE, unsafe {
                device.create_compute_pipelines(Default::default(), &[info], None)
            }),
            _ => (
                vk::PipelineBindPoint::GRAPHICS,
                graphics_pipeline(device, scene, &stages, layout),
            ),
        };
        let pipeline = pipeline
            .map_err(|it| it.1)
            .context("lavapipe refuses the shader")?[0];
        // SAFETY: the queue is idle by then.
        self.cleanups.push(Box::new(move || unsafe {
            device.destroy_pipeline(pipeline, None)
        }));
        Ok((bind_point, pipeline))
    }

    fn draw(&mut self) -> Result<()> {
        let (device, scene, commands) = (self.device, self.scene, self.commands);
        let mut attach = |image, usage| -> Result<_> {
            Ok(vk::RenderingAttachmentInfo::default()
                .image_view(self.image(image, View::Plane, usage)?)
                .image_layout(vk::ImageLayout::GENERAL))
        };
        let mut attachments = Vec::new();
        for (output, image) in &scene.attachments {
            attachments.resize(output.index as usize, Default::default());
            attachments.push(attach(image, vk::ImageUsageFlags::COLOR_ATTACHMENT)?);
        }
        let depth = match &scene.depth {
            Some(image) => attach(image, vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT)?,
            None => Default::default(),
        };
        let (side, viewports) = match scene.stage() {
            Stage::Vertex => (POINT_VIEWPORT, VERTICES),
            _ => (SIDE, 1),
        };
        let area = |top: u32, height: u32| vk::Rect2D {
            offset: vk::Offset2D::default().y(top as i32),
            extent: vk::Extent2D::default().width(side).height(height),
        };
        let info = vk::RenderingInfo::default()
            .render_area(area(0, side * viewports))
            .layer_count(1)
            .color_attachments(&attachments)
            .depth_attachment(&depth);
        let indexes = self.buffer(&Vec::from_iter(0..VERTICES))?.0;
        // SAFETY: the commands are being recorded, with a pipeline for these attachments.
        unsafe {
            device.cmd_begin_rendering(commands, &info);
            let offset = 4 * scene.vertices.start as u64;
            device.cmd_bind_vertex_buffers(commands, 0, &[self.buffer], &[offset]);
            device.cmd_bind_index_buffer(commands, indexes, 0, vk::IndexType::UINT32);
            for index in 0..viewports {
                let viewport = vk::Viewport::default()
                    .y(((index + 1) * side) as f32)
                    .width(side as f32)
                    .height(-(side as f32))
                    .max_depth(1.0);
                device.cmd_set_viewport(commands, 0, &[viewport]);
                device.cmd_set_scissor(commands, 0, &[area(index * side, side)]);
                match scene.shaders[1].stage {
                    Stage::Fragment => device.cmd_draw_indexed(commands, 1, 1, index, 0, 0),
                    Stage::Geometry if index == 0 => device.cmd_draw(commands, VERTICES, 1, 0, 0),
                    Stage::Geometry => {}
                    _ => device.cmd_draw(commands, 3, 1, 0, 0),
                }
            }
            device.cmd_end_rendering(commands);
        }
        Ok(())
    }
}

fn graphics_pipeline(
    device: &Device,
    scene: &Scene,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    layout: vk::PipelineLayout,
) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
    let attribute = |(input, slot): (&super::Location, u32)| {
        vk::VertexInputAttributeDescription::default()
            .location(input.index)
            .format(Format::of_numbers(input.number, 4).vulkan)
            .offset(16 * slot)
    };
    let attributes: Vec<_> = scene.attributes.iter().zip(0..).map(attribute).collect();
    let buffers =
        [vk::VertexInputBindingDescription::default().stride(16 * attributes.len() as u32)];
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&buffers)
        .vertex_attribute_descriptions(&attributes);
    let topology = match scene.stage() {
        Stage::Vertex => vk::PrimitiveTopology::POINT_LIST,
        _ => vk::PrimitiveTopology::TRIANGLE_LIST,
    };
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
    let viewport = vk::PipelineViewportStateCreateInfo::default()
        .viewport_count(1)
        .scissor_count(1);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let raster = vk::PipelineRasterizationStateCreateInfo::default()
        .rasterizer_discard_enable(scene.shaders[1].stage == Stage::Geometry)
        .line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let (mut formats, mut masks) = (Vec::new(), Vec::new());
    for (output, image) in &scene.attachments {
        formats.resize(output.index as usize, Default::default());
        formats.push(Format::named(&image.format).vulkan);
        let mask = vk::ColorComponentFlags::from_raw((1 << output.components) - 1);
        masks.resize(output.index as usize, Default::default());
        masks.push(
            vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(mask)
                .blend_enable(scene.has_second_source)
                .src_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
                .src_alpha_blend_factor(vk::BlendFactor::SRC1_ALPHA),
        );
    }
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&masks);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(scene.depth.is_some())
        .depth_write_enable(scene.depth.is_some())
        .depth_compare_op(vk::CompareOp::ALWAYS);
    let depth_format = scene
        .depth
        .as_ref()
        .map(|it| Format::named(&it.format).vulkan);
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&formats)
        .depth_attachment_format(depth_format.unwrap_or_default());
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .dynamic_state(&dynamic)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(layout)
        .push_next(&mut rendering);
    // SAFETY: the layout covers what the shaders use.
    unsafe { device.create_graphics_pipelines(Default::default(), &[info], None) }
}
