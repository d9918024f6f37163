//! Buffers, images and samplers with seeded contents, and the descriptor sets that hold them.

use std::slice;

use anyhow::{Context, Result, bail};
use ash::vk;
use fastrand::Rng;
use spirv_nest::Dim;
use spirv_nest_passes::{Resource, SampleType};

use super::{MAX_PUSH_BYTES, Run, SIDE};
use crate::stage::partners::Number;
use crate::stage::{Descriptor, Scene, contents};

const SETS: u32 = 8;

/// What an image is like.
pub(super) struct Picture {
    pub(super) dim: Dim,
    pub(super) is_arrayed: bool,
    pub(super) is_multisampled: bool,
    /// `None` for depth.
    pub(super) number: Option<Number>,
    pub(super) usage: vk::ImageUsageFlags,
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

    pub(super) fn buffer(&mut self, words: &[u32], is_output: bool) -> Result<vk::Buffer> {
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

    pub(super) fn image(&mut self, picture: &Picture, seed: u64) -> Result<vk::ImageView> {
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

    pub(super) fn descriptor_sets(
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
