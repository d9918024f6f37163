//! The buffers, textures, samplers and bind groups of a run in wgpu.

use std::num::{NonZeroU32, NonZeroU64};

use anyhow::{Context, Result, bail};
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BindingResource, BindingType, BufferUsages, TextureUsages};

use super::{Output, ROW_BYTES, Run, cleared};
use crate::stage::formats::Format;
use crate::stage::layout::{Access, BufferType, Entry, SamplerType, TexelType, View};
use crate::stage::{Element, Image, Slot, Span, Stage};

/// The resources of one slot. Two of the lists are empty.
#[derive(Default)]
struct Bound {
    buffers: Vec<wgpu::Buffer>,
    views: Vec<wgpu::TextureView>,
    samplers: Vec<wgpu::Sampler>,
}

impl Run<'_> {
    pub(super) fn group(&mut self, set: u32) -> Result<(wgpu::BindGroupLayout, wgpu::BindGroup)> {
        let slots = Vec::from_iter(self.scene.slots.iter().filter(|it| it.set == set));
        let entries: Vec<_> = slots
            .iter()
            .map(|it| layout_entry(it))
            .collect::<Result<_>>()?;
        let layout = (self.device).create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let bound: Vec<_> = slots
            .iter()
            .map(|it| self.bind(it))
            .collect::<Result<_>>()?;
        let lists = Vec::from_iter(
            (bound.iter()).map(|it| (Vec::from_iter(&it.views), Vec::from_iter(&it.samplers))),
        );
        let buffers = Vec::from_iter((bound.iter()).map(|it| {
            Vec::from_iter(
                it.buffers
                    .iter()
                    .map(wgpu::Buffer::as_entire_buffer_binding),
            )
        }));
        let entries = (0..slots.len()).map(|at| wgpu::BindGroupEntry {
            binding: slots[at].binding,
            resource: match (&slots[at].elements[0], slots[at].is_array) {
                (Element::Buffer(_), false) => bound[at].buffers[0].as_entire_binding(),
                (Element::Buffer(_), true) => BindingResource::BufferArray(&buffers[at]),
                (Element::Image(_), false) => BindingResource::TextureView(lists[at].0[0]),
                (Element::Image(_), true) => BindingResource::TextureViewArray(&lists[at].0),
                (Element::Sampler { .. }, false) => BindingResource::Sampler(lists[at].1[0]),
                (Element::Sampler { .. }, true) => BindingResource::SamplerArray(&lists[at].1),
            },
        });
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &Vec::from_iter(entries),
        });
        Ok((layout, group))
    }

    fn bind(&mut self, slot: &Slot) -> Result<Bound> {
        let mut bound = Bound::default();
        for element in &slot.elements {
            match (element, &slot.entry) {
                (Element::Buffer(span), &Entry::Buffer { r#type, .. }) => {
                    let usage = BufferUsages::UNIFORM | BufferUsages::STORAGE;
                    let buffer = self.buffer(&self.scene.memory[span.clone()], usage);
                    if r#type == BufferType::Storage {
                        (self.outputs).push((Output::Buffer(buffer.clone()), span.clone()));
                    }
                    bound.buffers.push(buffer);
                }
                (&Element::Sampler { is_linear, min_lod }, &Entry::Sampler { r#type }) => {
                    let filter = match is_linear {
                        true => wgpu::FilterMode::Linear,
                        false => wgpu::FilterMode::Nearest,
                    };
                    let descriptor = wgpu::SamplerDescriptor {
                        address_mode_u: wgpu::AddressMode::Repeat,
                        address_mode_v: wgpu::AddressMode::Repeat,
                        address_mode_w: wgpu::AddressMode::Repeat,
                        mag_filter: filter,
                        min_filter: filter,
                        lod_min_clamp: min_lod,
                        compare: (r#type == SamplerType::Comparison)
                            .then_some(wgpu::CompareFunction::Less),
                        ..Default::default()
                    };
                    bound.samplers.push(self.device.create_sampler(&descriptor));
                }
                (Element::Image(image), entry) => {
                    let usage = match entry {
                        Entry::Texture { .. } => TextureUsages::TEXTURE_BINDING,
                        Entry::StorageTexture {
                            access: Access::Atomic,
                            ..
                        } => TextureUsages::STORAGE_BINDING | TextureUsages::STORAGE_ATOMIC,
                        _ => TextureUsages::STORAGE_BINDING,
                    };
                    let view = entry.view().context("the entry is for no image")?;
                    bound.views.push(self.image(image, view, usage)?);
                }
                _ => bail!("a resource does not fit its entry"),
            }
        }
        Ok(bound)
    }

    pub(super) fn buffer(&self, words: &[u32], usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer_init(&BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(words),
            usage: usage | BufferUsages::COPY_SRC,
        })
    }

    pub(super) fn image(
        &mut self,
        image: &Image,
        view: View,
        usage: TextureUsages,
    ) -> Result<wgpu::TextureView> {
        let format = Format::named(&image.format);
        let dimension = view_dimension(view)?;
        let mut descriptor = texture_descriptor(format, image.levels[0].size, usage);
        descriptor.dimension = dimension.compatible_texture_dimension();
        descriptor.mip_level_count = image.levels.len() as u32;
        if image.painter.is_some() {
            descriptor.sample_count = 4;
            descriptor.usage |= TextureUsages::RENDER_ATTACHMENT;
        } else {
            descriptor.usage |= TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        }
        let texture = self.device.create_texture(&descriptor);
        let view = texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(dimension),
            ..Default::default()
        });
        if let Some(painter) = &image.painter {
            self.paint(&view, format, painter);
        } else if usage != TextureUsages::RENDER_ATTACHMENT {
            for (level, mip_level) in image.levels.iter().zip(0..) {
                self.queue.write_texture(
                    wgpu::TexelCopyTextureInfo {
                        mip_level,
                        ..texture.as_image_copy()
                    },
                    bytemuck::cast_slice(&self.scene.memory[level.texels.clone()]),
                    rows(level.size[0] * format.texel_bytes(), level.size[1]),
                    extent(level.size),
                );
            }
        }
        if usage != TextureUsages::TEXTURE_BINDING {
            (self.outputs).push((Output::Texture(texture), image.levels[0].texels.clone()));
        }
        Ok(view)
    }

    fn paint(&mut self, view: &wgpu::TextureView, format: &Format, painter: &str) {
        let module = &self.module(painter);
        let pipeline = (self.device).create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(format.wgpu.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: wgpu::MultisampleState {
                count: 4,
                ..Default::default()
            },
            multiview_mask: None,
            cache: None,
        });
        let mut pass = self
            .commands
            .begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(cleared(view))],
                ..Default::default()
            });
        pass.set_pipeline(&pipeline);
        pass.draw(0..3, 0..1);
    }

    pub(super) fn copy(&mut self, output: &Output, span: Span) -> (wgpu::Buffer, Span, u32) {
        let (size, row_count) = match output {
            Output::Buffer(buffer) => (buffer.size(), 1),
            Output::Texture(texture) => {
                let count = texture.height() * texture.depth_or_array_layers();
                (u64::from(count * ROW_BYTES), count)
            }
        };
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage: BufferUsages::COPY_DST | BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        match output {
            Output::Buffer(buffer) => self
                .commands
                .copy_buffer_to_buffer(buffer, 0, &copy, 0, size),
            Output::Texture(texture) => self.commands.copy_texture_to_buffer(
                texture.as_image_copy(),
                wgpu::TexelCopyBufferInfo {
                    buffer: &copy,
                    layout: rows(ROW_BYTES, texture.height()),
                },
                texture.size(),
            ),
        }
        (copy, span, row_count)
    }
}

fn rows(bytes_per_row: u32, rows_per_image: u32) -> wgpu::TexelCopyBufferLayout {
    wgpu::TexelCopyBufferLayout {
        offset: 0,
        bytes_per_row: Some(bytes_per_row),
        rows_per_image: Some(rows_per_image),
    }
}

fn extent([width, height, depth_or_array_layers]: [u32; 3]) -> wgpu::Extent3d {
    wgpu::Extent3d {
        width,
        height,
        depth_or_array_layers,
    }
}

pub(super) fn texture_descriptor(
    format: &Format,
    size: [u32; 3],
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: extent(size),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: format.wgpu,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

fn view_dimension(view: View) -> Result<wgpu::TextureViewDimension> {
    use wgpu::TextureViewDimension as Dimension;
    Ok(match view {
        View::Line => Dimension::D1,
        View::Lines => bail!("wgpu has no arrays of 1D textures"),
        View::Plane => Dimension::D2,
        View::Planes => Dimension::D2Array,
        View::Volume => Dimension::D3,
        View::Cube => Dimension::Cube,
        View::Cubes => Dimension::CubeArray,
    })
}

fn layout_entry(slot: &Slot) -> Result<wgpu::BindGroupLayoutEntry> {
    use wgpu::{SamplerBindingType as Sampler, TextureSampleType as Texel};
    let ty = match slot.entry {
        Entry::Buffer {
            r#type,
            min_binding_size,
        } => BindingType::Buffer {
            ty: match r#type {
                BufferType::Uniform => wgpu::BufferBindingType::Uniform,
                _ => wgpu::BufferBindingType::Storage {
                    read_only: r#type == BufferType::ReadOnlyStorage,
                },
            },
            has_dynamic_offset: false,
            min_binding_size: NonZeroU64::new(min_binding_size),
        },
        Entry::Sampler { r#type } => BindingType::Sampler(match r#type {
            SamplerType::Filtering => Sampler::Filtering,
            SamplerType::NonFiltering => Sampler::NonFiltering,
            SamplerType::Comparison => Sampler::Comparison,
        }),
        Entry::Texture {
            sample_type,
            view_dimension: view,
            multisampled,
        } => BindingType::Texture {
            sample_type: match sample_type {
                TexelType::Float => Texel::Float { filterable: true },
                TexelType::UnfilterableFloat => Texel::Float { filterable: false },
                TexelType::Sint => Texel::Sint,
                TexelType::Uint => Texel::Uint,
                TexelType::Depth => Texel::Depth,
            },
            view_dimension: view_dimension(view)?,
            multisampled,
        },
        Entry::StorageTexture {
            access,
            ref format,
            view_dimension: view,
        } => BindingType::StorageTexture {
            access: match access {
                Access::ReadOnly => wgpu::StorageTextureAccess::ReadOnly,
                Access::WriteOnly => wgpu::StorageTextureAccess::WriteOnly,
                Access::ReadWrite => wgpu::StorageTextureAccess::ReadWrite,
                Access::Atomic => wgpu::StorageTextureAccess::Atomic,
            },
            format: Format::named(format).wgpu,
            view_dimension: view_dimension(view)?,
        },
    };
    Ok(wgpu::BindGroupLayoutEntry {
        binding: slot.binding,
        visibility: match slot.stage {
            Stage::Compute => wgpu::ShaderStages::COMPUTE,
            Stage::Vertex => wgpu::ShaderStages::VERTEX,
            _ => wgpu::ShaderStages::FRAGMENT,
        },
        ty,
        count: NonZeroU32::new(slot.elements.len() as u32).filter(|_| slot.is_array),
    })
}
