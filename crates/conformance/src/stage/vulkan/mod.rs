//! The Vulkan calls of one run.
//!
//! They lean on lavapipe: all its memory is the host's, and it ignores the layouts of images. So an
//! image is filled and read as plain words.

use std::ffi::CString;

use anyhow::{Context, Result};
use ash::{Device, vk};
use fastrand::Rng;
use spirv_nest::Dim;

use self::resources::Picture;
use super::partners::Number;
use super::{Scene, VERTICES, contents};

const SIDE: u32 = 8;
const MAX_PUSH_BYTES: u32 = 256;
const AREA: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 0, y: 0 },
    extent: vk::Extent2D {
        width: SIDE,
        height: SIDE,
    },
};

/// Makes an object, which the run destroys as it ends.
macro_rules! create {
    ($run:ident, $create:ident, $destroy:ident, $info:expr) => {{
        let device = $run.device;
        // SAFETY: what the information names was made earlier, and is destroyed later.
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
    cleanups: Vec<Box<dyn FnOnce() + 'd>>,
    /// The mapped memory that a shader may write.
    outputs: Vec<*const [u32]>,
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.cleanups.drain(..).rev().for_each(|cleanup| cleanup());
    }
}

pub(super) fn run(device: &Device, scene: &Scene) -> Result<Vec<u32>> {
    let mut run = Run {
        device,
        cleanups: Vec::new(),
        outputs: Vec::new(),
    };
    let (layout, sets) = run.descriptor_sets(scene)?;
    let (bind_point, pipeline) = run.pipeline(scene, layout)?;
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
        device.cmd_bind_pipeline(commands, bind_point, pipeline);
        device.cmd_bind_descriptor_sets(commands, bind_point, layout, 0, &sets, &[]);
        let mut constants = scene.push_constants.clone();
        constants.resize(MAX_PUSH_BYTES as usize / 4, 0);
        device.cmd_push_constants(
            commands,
            layout,
            vk::ShaderStageFlags::ALL,
            0,
            bytemuck::cast_slice(&constants),
        );
        match bind_point {
            vk::PipelineBindPoint::COMPUTE => device.cmd_dispatch(commands, 1, 1, 1),
            _ => run.draw(scene, commands)?,
        }
        device.end_command_buffer(commands)?;
        let queue = device.get_device_queue(0, 0);
        device.queue_submit(
            queue,
            &[vk::SubmitInfo::default().command_buffers(&[commands])],
            vk::Fence::null(),
        )?;
        device.queue_wait_idle(queue)?;
        Ok(run.outputs.iter().flat_map(|&it| &*it).copied().collect())
    }
}

impl Run<'_> {
    fn pipeline(
        &mut self,
        scene: &Scene,
        layout: vk::PipelineLayout,
    ) -> Result<(vk::PipelineBindPoint, vk::Pipeline)> {
        let names = scene
            .shaders
            .iter()
            .map(|it| CString::new(&*it.2))
            .collect::<Result<Vec<_>, _>>()?;
        let mut stages = Vec::new();
        for ((stage, words, _), name) in scene.shaders.iter().zip(&names) {
            let module = create!(
                self,
                create_shader_module,
                destroy_shader_module,
                vk::ShaderModuleCreateInfo::default().code(words)
            );
            stages.push(
                vk::PipelineShaderStageCreateInfo::default()
                    .stage(*stage)
                    .module(module)
                    .name(name),
            );
        }
        let (device, is_compute) = (
            self.device,
            stages[0].stage == vk::ShaderStageFlags::COMPUTE,
        );
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stages[0])
            .layout(layout);
        let (bind_point, pipeline) = match is_compute {
            // SAFETY: the layout covers what the shader uses.
            true => (vk::PipelineBindPoint::COMPUTE, unsafe {
                device.create_compute_pipelines(Default::default(), &[info], None)
            }),
            false => (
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

    fn draw(&mut self, scene: &Scene, commands: vk::CommandBuffer) -> Result<()> {
        let mut attachments =
            vec![vk::RenderingAttachmentInfo::default(); attachment_formats(scene).len()];
        for output in &scene.attachments {
            let (number, usage) = (Some(output.number), vk::ImageUsageFlags::COLOR_ATTACHMENT);
            let view = self.image(
                &Picture {
                    dim: Dim::Dim2D,
                    is_arrayed: false,
                    is_multisampled: false,
                    number,
                    usage,
                },
                0,
            )?;
            attachments[output.index as usize] = vk::RenderingAttachmentInfo::default()
                .image_view(view)
                .image_layout(vk::ImageLayout::GENERAL);
        }
        let mut rng = Rng::with_seed(1);
        let components = (0..VERTICES)
            .flat_map(|_| &scene.attributes)
            .flat_map(|it| [it.number == Number::Float; 4]);
        let vertices = self.buffer(
            &components
                .map(|is_float| contents::scalar(&mut rng, is_float))
                .collect::<Vec<u32>>(),
            false,
        )?;
        let info = vk::RenderingInfo::default()
            .render_area(AREA)
            .layer_count(1)
            .color_attachments(&attachments);
        // SAFETY: the commands are being recorded, with a pipeline for these attachments.
        unsafe {
            self.device.cmd_begin_rendering(commands, &info);
            self.device
                .cmd_bind_vertex_buffers(commands, 0, &[vertices], &[0]);
            self.device.cmd_draw(commands, VERTICES, 1, 0, 0);
            self.device.cmd_end_rendering(commands);
        }
        Ok(())
    }
}

fn attachment_formats(scene: &Scene) -> Vec<vk::Format> {
    let count = scene
        .attachments
        .iter()
        .map(|it| it.index + 1)
        .max()
        .unwrap_or(0);
    let format = |index: u32| {
        scene
            .attachments
            .iter()
            .find(|it| it.index == index)
            .map(|it| it.number.format())
    };
    (0..count)
        .map(|index| format(index).unwrap_or_default())
        .collect()
}

fn graphics_pipeline(
    device: &Device,
    scene: &Scene,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    layout: vk::PipelineLayout,
) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
    let records_vertices = stages[0].stage == vk::ShaderStageFlags::VERTEX;
    let attribute = |(input, slot): (&super::Location, u32)| {
        vk::VertexInputAttributeDescription::default()
            .location(input.index)
            .format(input.number.format())
            .offset(16 * slot)
    };
    let attributes: Vec<_> = scene.attributes.iter().zip(0..).map(attribute).collect();
    let buffers =
        [vk::VertexInputBindingDescription::default().stride(16 * attributes.len() as u32)];
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&buffers)
        .vertex_attribute_descriptions(&attributes);
    let topology = if records_vertices {
        vk::PrimitiveTopology::POINT_LIST
    } else {
        vk::PrimitiveTopology::TRIANGLE_LIST
    };
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
    let viewports = [vk::Viewport::default()
        .width(SIDE as f32)
        .height(SIDE as f32)
        .max_depth(1.0)];
    let viewport = vk::PipelineViewportStateCreateInfo::default()
        .viewports(&viewports)
        .scissors(&[AREA]);
    let raster = vk::PipelineRasterizationStateCreateInfo::default()
        .rasterizer_discard_enable(records_vertices)
        .line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let formats = attachment_formats(scene);
    let mut masks = vec![vk::PipelineColorBlendAttachmentState::default(); formats.len()];
    for output in &scene.attachments {
        masks[output.index as usize].color_write_mask =
            vk::ColorComponentFlags::from_raw((1 << output.components) - 1);
    }
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&masks);
    let mut rendering =
        vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .color_blend_state(&blend)
        .layout(layout)
        .push_next(&mut rendering);
    // SAFETY: the layout covers what the shaders use.
    unsafe { device.create_graphics_pipelines(Default::default(), &[info], None) }
}
