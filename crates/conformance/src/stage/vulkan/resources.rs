//! Buffers, images and samplers, and the descriptor sets that hold them.

use std::collections::BTreeMap;
use std::slice;

use anyhow::{Context, Result, bail};
use ash::vk;

use super::{MAX_PUSH_BYTES, Run};
use crate::stage::formats::Format;
use crate::stage::layout::{BufferType, Entry, SamplerType, View};
use crate::stage::{Element, Image, Slot, contents};

const SETS: u32 = 8;

impl Run<'_> {
    /// New memory, and its mapping, which lasts as long as the run.
    fn memory(&mut self, size: u64) -> Result<(vk::DeviceMemory, *mut u32)> {
        let memory = create!(
            self,
            allocate_memory,
            free_memory,
            vk::MemoryAllocateInfo::default().allocation_size(size)
        );
        // SAFETY: the memory has this size.
        let mapped = unsafe { (self.device).map_memory(memory, 0, size, Default::default())? };
        Ok((memory, mapped.cast()))
    }

    /// A buffer for any use, and its mapping.
    pub(super) fn buffer(&mut self, words: &[u32]) -> Result<(vk::Buffer, *mut u32)> {
        use vk::BufferUsageFlags as Usage;
        let info = vk::BufferCreateInfo::default()
            .size(size_of_val(words).max(16) as u64)
            .usage(
                Usage::STORAGE_BUFFER
                    | Usage::UNIFORM_BUFFER
                    | Usage::VERTEX_BUFFER
                    | Usage::INDEX_BUFFER
                    | Usage::TRANSFER_SRC
                    | Usage::TRANSFER_DST,
            );
        let buffer = create!(self, create_buffer, destroy_buffer, info);
        // SAFETY: the memory has the size that the buffer asks for.
        unsafe {
            let size = self.device.get_buffer_memory_requirements(buffer).size;
            let (memory, mapped) = self.memory(size)?;
            mapped.copy_from_nonoverlapping(words.as_ptr(), words.len());
            self.device.bind_buffer_memory(buffer, memory, 0)?;
            Ok((buffer, mapped))
        }
    }

    pub(super) fn image(
        &mut self,
        image: &Image,
        view: View,
        usage: vk::ImageUsageFlags,
    ) -> Result<vk::ImageView> {
        use vk::{ImageType as Type, ImageViewType as ViewType};
        let (ty, view_type) = match view {
            View::Line => (Type::TYPE_1D, ViewType::TYPE_1D),
            View::Lines => (Type::TYPE_1D, ViewType::TYPE_1D_ARRAY),
            View::Plane => (Type::TYPE_2D, ViewType::TYPE_2D),
            View::Planes => (Type::TYPE_2D, ViewType::TYPE_2D_ARRAY),
            View::Volume => (Type::TYPE_3D, ViewType::TYPE_3D),
            View::Cube => (Type::TYPE_2D, ViewType::CUBE),
            View::Cubes => (Type::TYPE_2D, ViewType::CUBE_ARRAY),
        };
        let format = Format::named(&image.format);
        let aspect = match format.is_depth() {
            true => vk::ImageAspectFlags::DEPTH,
            false => vk::ImageAspectFlags::COLOR,
        };
        let regions = Vec::from_iter(image.levels.iter().zip(0..).map(|(level, index)| {
            let [width, height, third] = level.size;
            let (depth, layers) = if view == View::Volume {
                (third, 1)
            } else {
                (1, third)
            };
            let part = vk::ImageSubresourceLayers::default().aspect_mask(aspect);
            vk::BufferImageCopy::default()
                .buffer_offset(4 * level.texels.start as u64)
                .image_subresource(part.mip_level(index).layer_count(layers))
                .image_extent(
                    vk::Extent3D::default()
                        .width(width)
                        .height(height)
                        .depth(depth),
                )
        }));
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(aspect)
            .level_count(regions.len() as u32)
            .layer_count(regions[0].image_subresource.layer_count);
        let info = vk::ImageCreateInfo::default()
            .flags(match view {
                View::Cube | View::Cubes => vk::ImageCreateFlags::CUBE_COMPATIBLE,
                _ => Default::default(),
            })
            .image_type(ty)
            .format(format.vulkan)
            .extent(regions[0].image_extent)
            .mip_levels(range.level_count)
            .array_layers(range.layer_count)
            .samples(match image.painter {
                Some(_) => vk::SampleCountFlags::TYPE_4,
                None => vk::SampleCountFlags::TYPE_1,
            })
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        let handle = create!(self, create_image, destroy_image, info);
        // SAFETY: the memory has the size that the image asks for, and the commands are being recorded.
        unsafe {
            let size = self.device.get_image_memory_requirements(handle).size;
            let (memory, mapped) = self.memory(size)?;
            self.device.bind_image_memory(handle, memory, 0)?;
            if image.painter.is_some() {
                // lavapipe stores each sample as a whole image, one after the other.
                let words = slice::from_raw_parts_mut(mapped, size as usize / 4);
                for (plane, index) in words.chunks_mut(size as usize / 16).zip(0..) {
                    plane.fill(contents::sample(index));
                }
            } else {
                let (commands, layout) = (self.commands, vk::ImageLayout::GENERAL);
                (self.device).cmd_copy_buffer_to_image(
                    commands,
                    self.buffer,
                    handle,
                    layout,
                    &regions,
                );
            }
        }
        if usage != vk::ImageUsageFlags::SAMPLED {
            self.outputs.push((handle, regions[0]));
        }
        let info = vk::ImageViewCreateInfo::default()
            .image(handle)
            .view_type(view_type)
            .format(info.format)
            .subresource_range(range);
        Ok(create!(self, create_image_view, destroy_image_view, info))
    }

    pub(super) fn descriptor_sets(
        &mut self,
    ) -> Result<(vk::PipelineLayout, Vec<vk::DescriptorSet>)> {
        let mut descriptors = BTreeMap::<_, Vec<&Slot>>::new();
        for slot in &self.scene.slots {
            (descriptors.entry((slot.set, slot.binding)).or_default()).push(slot);
        }
        let (mut layouts, mut sizes) = (Vec::new(), Vec::new());
        for set in 0..SETS {
            let mut bindings = Vec::new();
            for (&(_, binding), slots) in descriptors.range((set, 0)..(set + 1, 0)) {
                let (ty, count) = (descriptor_type(slots)?, descriptor_count(slots));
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
        for (&(set, binding), slots) in &descriptors {
            let set = *sets
                .get(set as usize)
                .context("lavapipe has too few sets")?;
            for element in 0..descriptor_count(slots) {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(binding)
                    .dst_array_element(element);
                self.write(write, slots)?;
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

    fn write(&mut self, write: vk::WriteDescriptorSet<'_>, slots: &[&Slot]) -> Result<()> {
        let mut buffer = [vk::DescriptorBufferInfo::default().buffer(self.buffer)];
        let mut image = [vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL)];
        for slot in slots {
            let element = write.dst_array_element as usize % slot.elements.len();
            match (&slot.elements[element], &slot.entry) {
                (Element::Buffer(span), _) => {
                    buffer[0].offset = 4 * span.start as u64;
                    buffer[0].range = 4 * span.len() as u64;
                }
                (&Element::Sampler { is_linear, min_lod }, &Entry::Sampler { r#type }) => {
                    let filter = [vk::Filter::NEAREST, vk::Filter::LINEAR][usize::from(is_linear)];
                    let info = vk::SamplerCreateInfo::default()
                        .mag_filter(filter)
                        .min_filter(filter)
                        .min_lod(min_lod)
                        .max_lod(32.0)
                        .compare_enable(r#type == SamplerType::Comparison)
                        .compare_op(vk::CompareOp::LESS);
                    image[0].sampler = create!(self, create_sampler, destroy_sampler, info);
                }
                (Element::Image(contents), entry) => {
                    let usage = match entry {
                        _ if slot.is_attachment => vk::ImageUsageFlags::INPUT_ATTACHMENT,
                        Entry::Texture { .. } => vk::ImageUsageFlags::SAMPLED,
                        _ => vk::ImageUsageFlags::STORAGE,
                    };
                    let view = entry.view().context("the entry is for no image")?;
                    image[0].image_view = self.image(contents, view, usage)?;
                }
                _ => bail!("a resource does not fit its entry"),
            }
        }
        let write = write
            .descriptor_type(descriptor_type(slots)?)
            .buffer_info(&buffer)
            .image_info(&image);
        // SAFETY: the information that the type calls for has been filled in.
        unsafe { self.device.update_descriptor_sets(&[write], &[]) };
        Ok(())
    }
}

fn descriptor_count(slots: &[&Slot]) -> u32 {
    let counts = slots.iter().map(|it| it.elements.len() as u32);
    counts.max().unwrap_or(0)
}

fn descriptor_type(slots: &[&Slot]) -> Result<vk::DescriptorType> {
    use Entry::{Buffer, Sampler, StorageTexture, Texture};
    Ok(match Vec::from_iter(slots.iter().map(|it| &it.entry))[..] {
        [Buffer { r#type, .. }] => match r#type {
            BufferType::Uniform => vk::DescriptorType::UNIFORM_BUFFER,
            _ => vk::DescriptorType::STORAGE_BUFFER,
        },
        [Sampler { .. }] => vk::DescriptorType::SAMPLER,
        // lavapipe reads an input attachment through its descriptor, so the render pass need not have it.
        [Texture { .. }] if slots[0].is_attachment => vk::DescriptorType::INPUT_ATTACHMENT,
        [Texture { .. }] => vk::DescriptorType::SAMPLED_IMAGE,
        [StorageTexture { .. }] => vk::DescriptorType::STORAGE_IMAGE,
        [Texture { .. }, Sampler { .. }] | [Sampler { .. }, Texture { .. }] => {
            vk::DescriptorType::COMBINED_IMAGE_SAMPLER
        }
        _ => bail!("no descriptor type fits all that shares a binding"),
    })
}
