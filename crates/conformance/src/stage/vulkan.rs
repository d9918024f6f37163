//! The Vulkan calls of one run.
//!
//! They lean on lavapipe: all its memory is the host's, and it ignores the layouts of images. So an
//! image is filled and read as plain words.

use std::ffi::CString;
use std::slice;

use anyhow::{Context, Result, bail};
use ash::{Device, vk};
use fastrand::Rng;
use spirv_nest::Dim;
use spirv_nest_passes::{Resource, SampleType};

use super::partners::Number;
use super::{Descriptor, Scene, VERTICES, contents};

const SIDE: u32 = 8;
const SETS: u32 = 8;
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

/// What an image is like.
struct Picture {
    dim: Dim,
    is_arrayed: bool,
    is_multisampled: bool,
    /// `None` for depth.
    number: Option<Number>,
    usage: vk::ImageUsageFlags,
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
    fn memory(
        &mut self,
        size: u64,
        is_output: bool,
        fill: impl FnMut(usize) -> u32,
    ) -> Result<vk::DeviceMemory> {
        let memory = create!(
            self,
            allocate_memory,
            free_memory,
            vk::MemoryAllocateInfo::default().allocation_size(size)
        );
        // SAFETY: the mapping has this size, and lasts until the memory is freed.
        let words = unsafe {
            slice::from_raw_parts_mut(
                self.device
                    .map_memory(memory, 0, size, Default::default())?
                    .cast::<u32>(),
                size as usize / 4,
            )
        };
        words.copy_from_slice(&(0..words.len()).map(fill).collect::<Vec<u32>>());
        self.outputs.extend(is_output.then_some(&raw const *words));
        Ok(memory)
    }

    fn buffer(&mut self, words: &[u32], is_output: bool) -> Result<vk::Buffer> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::UNIFORM_BUFFER
            | vk::BufferUsageFlags::VERTEX_BUFFER;
        let info = vk::BufferCreateInfo::default()
            .size(size_of_val(words).max(16) as u64)
            .usage(usage);
        let buffer = create!(self, create_buffer, destroy_buffer, info);
        // SAFETY: the memory has the size that the buffer asks for.
        unsafe {
            let size = self.device.get_buffer_memory_requirements(buffer).size;
            let memory = self.memory(size, is_output, |index| {
                words.get(index).copied().unwrap_or(0)
            })?;
            self.device.bind_buffer_memory(buffer, memory, 0)?;
        }
        Ok(buffer)
    }

    fn image(&mut self, picture: &Picture, seed: u64) -> Result<vk::ImageView> {
        use vk::{ImageType as Type, ImageViewType as View};
        let (ty, [height, depth, layers], views) = match picture.dim {
            Dim::Dim1D => (
                Type::TYPE_1D,
                [1, 1, 1],
                [View::TYPE_1D, View::TYPE_1D_ARRAY],
            ),
            Dim::Dim2D => (
                Type::TYPE_2D,
                [SIDE, 1, 1],
                [View::TYPE_2D, View::TYPE_2D_ARRAY],
            ),
            Dim::Dim3D => (Type::TYPE_3D, [SIDE, SIDE, 1], [View::TYPE_3D; 2]),
            _ => (Type::TYPE_2D, [SIDE, 1, 6], [View::CUBE, View::CUBE_ARRAY]),
        };
        let is_sampled = picture.usage == vk::ImageUsageFlags::SAMPLED;
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(
                picture
                    .number
                    .map_or(vk::ImageAspectFlags::DEPTH, |_| vk::ImageAspectFlags::COLOR),
            )
            .level_count(if is_sampled && !picture.is_multisampled {
                3
            } else {
                1
            })
            .layer_count(layers << u32::from(picture.is_arrayed));
        let info = vk::ImageCreateInfo::default()
            .flags(if layers == 6 {
                vk::ImageCreateFlags::CUBE_COMPATIBLE
            } else {
                Default::default()
            })
            .image_type(ty)
            .format(
                picture
                    .number
                    .map_or(vk::Format::D32_SFLOAT, Number::format),
            )
            .extent(vk::Extent3D {
                width: SIDE,
                height,
                depth,
            })
            .mip_levels(range.level_count)
            .array_layers(range.layer_count)
            .samples(if picture.is_multisampled {
                vk::SampleCountFlags::TYPE_4
            } else {
                vk::SampleCountFlags::TYPE_1
            })
            .usage(picture.usage);
        let image = create!(self, create_image, destroy_image, info);
        let (mut rng, is_float) = (
            Rng::with_seed(seed),
            picture.number.is_none_or(|it| it == Number::Float),
        );
        // SAFETY: the memory has the size that the image asks for.
        unsafe {
            let size = self.device.get_image_memory_requirements(image).size;
            let memory =
                self.memory(size, !is_sampled, |_| contents::scalar(&mut rng, is_float))?;
            self.device.bind_image_memory(image, memory, 0)?;
        }
        let view_type = views[usize::from(picture.is_arrayed)];
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(view_type)
            .format(info.format)
            .subresource_range(range);
        Ok(create!(self, create_image_view, destroy_image_view, info))
    }

    /// Samplers of neighbouring seeds filter differently.
    fn sampler(&mut self, is_comparison: bool, seed: u64) -> Result<vk::Sampler> {
        let filter = [vk::Filter::NEAREST, vk::Filter::LINEAR][seed as usize % 2];
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .min_lod((seed / 2 % 2) as f32)
            .max_lod(vk::LOD_CLAMP_NONE)
            .compare_enable(is_comparison)
            .compare_op(vk::CompareOp::LESS);
        Ok(create!(self, create_sampler, destroy_sampler, info))
    }

    fn descriptor_sets(
        &mut self,
        scene: &Scene,
    ) -> Result<(vk::PipelineLayout, Vec<vk::DescriptorSet>)> {
        let (mut layouts, mut sizes) = (Vec::new(), Vec::new());
        for set in 0..SETS {
            let mut bindings = Vec::new();
            for (&(_, binding), descriptor) in scene.descriptors.range((set, 0)..(set + 1, 0)) {
                let (ty, count) = (descriptor_type(descriptor)?, descriptor.count);
                sizes.push(
                    vk::DescriptorPoolSize::default()
                        .ty(ty)
                        .descriptor_count(count),
                );
                let binding = vk::DescriptorSetLayoutBinding::default()
                    .binding(binding)
                    .stage_flags(vk::ShaderStageFlags::ALL);
                bindings.push(binding.descriptor_type(ty).descriptor_count(count));
            }
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            layouts.push(create!(
                self,
                create_descriptor_set_layout,
                destroy_descriptor_set_layout,
                info
            ));
        }
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(SETS)
            .pool_sizes(&sizes);
        let pool = create!(self, create_descriptor_pool, destroy_descriptor_pool, info);
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&layouts);
        // SAFETY: the pool has room for these sets, and frees them.
        let sets = unsafe { self.device.allocate_descriptor_sets(&info)? };
        for (&(set, binding), descriptor) in &scene.descriptors {
            let set = *sets
                .get(set as usize)
                .context("lavapipe has too few sets")?;
            for element in 0..descriptor.count {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(binding)
                    .dst_array_element(element);
                self.write(
                    write,
                    descriptor,
                    descriptor.seed + 1001 * u64::from(element),
                )?;
            }
        }
        let ranges = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::ALL)
            .size(MAX_PUSH_BYTES)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&layouts)
            .push_constant_ranges(&ranges);
        Ok((
            create!(self, create_pipeline_layout, destroy_pipeline_layout, info),
            sets,
        ))
    }

    fn write(
        &mut self,
        write: vk::WriteDescriptorSet<'_>,
        descriptor: &Descriptor,
        seed: u64,
    ) -> Result<()> {
        let mut buffer = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
        let mut image = [vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL)];
        for &resource in &descriptor.resources {
            match resource {
                Resource::Sampler { is_comparison } => {
                    image[0].sampler = self.sampler(is_comparison, seed)?
                }
                Resource::Texture {
                    dim,
                    is_arrayed,
                    is_multisampled,
                    sample_type,
                } => {
                    let number = match sample_type {
                        SampleType::Float => Some(Number::Float),
                        SampleType::Sint => Some(Number::Int),
                        SampleType::Uint => Some(Number::Uint),
                        SampleType::Depth => None,
                    };
                    let usage = vk::ImageUsageFlags::SAMPLED;
                    image[0].image_view = self.image(
                        &Picture {
                            dim,
                            is_arrayed,
                            is_multisampled,
                            number,
                            usage,
                        },
                        seed,
                    )?;
                }
                Resource::StorageTexture {
                    dim, is_arrayed, ..
                } => {
                    let (number, usage) = (Some(Number::Float), vk::ImageUsageFlags::STORAGE);
                    image[0].image_view = self.image(
                        &Picture {
                            dim,
                            is_arrayed,
                            is_multisampled: false,
                            number,
                            usage,
                        },
                        seed,
                    )?;
                }
                _ => {
                    buffer[0].buffer = self.buffer(
                        &descriptor.words,
                        resource
                            == Resource::StorageBuffer {
                                is_read_only: false,
                            },
                    )?
                }
            }
        }
        let write = write
            .descriptor_type(descriptor_type(descriptor)?)
            .buffer_info(&buffer)
            .image_info(&image);
        // SAFETY: the information that the type calls for has been filled in.
        unsafe { self.device.update_descriptor_sets(&[write], &[]) };
        Ok(())
    }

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

fn descriptor_type(descriptor: &Descriptor) -> Result<vk::DescriptorType> {
    use Resource::{Sampler, StorageBuffer, StorageTexture, Texture, UniformBuffer};
    Ok(match descriptor.resources[..] {
        [UniformBuffer] => vk::DescriptorType::UNIFORM_BUFFER,
        [StorageBuffer { .. }] => vk::DescriptorType::STORAGE_BUFFER,
        [Sampler { .. }] => vk::DescriptorType::SAMPLER,
        [Texture { .. }] => vk::DescriptorType::SAMPLED_IMAGE,
        [StorageTexture { .. }] => vk::DescriptorType::STORAGE_IMAGE,
        [Texture { .. }, Sampler { .. }] | [Sampler { .. }, Texture { .. }] => {
            vk::DescriptorType::COMBINED_IMAGE_SAMPLER
        }
        _ => bail!("no descriptor type fits all that shares a binding"),
    })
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
