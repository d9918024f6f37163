//! The wgpu calls of one run.

use std::collections::HashMap;
use std::error::Error;
use std::num::{NonZeroU32, NonZeroU64};

use anyhow::{Context, Result, bail};
use pollster::block_on;
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BindingResource, BindingType, BufferUsages, Features, TextureUsages};

use super::formats::Format;
use super::layout::{Access, BufferType, Entry, SamplerType, TexelType, View};
use super::{Answer, Code, Element, Image, POINT_VIEWPORT, Scene, Slot, Span, Stage, VERTICES};
use crate::naga::wgpu_features;

/// The row pitch of a copy from a texture. No texture has longer rows.
const ROW_BYTES: u32 = 256;

/// An adapter, and a device for each set of features that has been asked for.
pub(super) struct Wgpu {
    adapter: wgpu::Adapter,
    devices: HashMap<Features, (wgpu::Device, wgpu::Queue)>,
}

impl Wgpu {
    pub(super) fn open() -> Result<Self> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        // Neither Vulkan's validation layers nor debug information, as in a release build.
        descriptor.flags = wgpu::InstanceFlags::empty();
        let instance = wgpu::Instance::new(descriptor);
        Ok(Self {
            adapter: block_on(instance.request_adapter(&Default::default()))?,
            devices: HashMap::new(),
        })
    }

    /// The memory of the scene after its run.
    pub(super) fn run(&mut self, scene: &Scene) -> Result<Answer<Vec<u32>>> {
        let features = wgpu_features(&scene.features)?
            | Features::FLOAT32_FILTERABLE
            | Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;
        let missing = features - self.adapter.features();
        if let Some((name, _)) = missing.iter_names().next() {
            return Ok(Answer::Lacks(name.into()));
        }
        if !self.devices.contains_key(&features) {
            let device = block_on(self.adapter.request_device(&wgpu::DeviceDescriptor {
                required_features: features,
                required_limits: self.adapter.limits(),
                ..Default::default()
            }))?;
            self.devices.insert(features, device);
        }
        let (device, queue) = &self.devices[&features];
        let scopes = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation]
            .map(|filter| device.push_error_scope(filter));
        let run = Run {
            device,
            queue,
            scene,
            commands: device.create_command_encoder(&Default::default()),
            outputs: Vec::new(),
        };
        let copies = run.submit();
        let errors: Vec<_> = (scopes.into_iter().rev())
            .filter_map(|scope| block_on(scope.pop()))
            .collect();
        if let Some(error) = errors.first() {
            let causes = std::iter::successors(error.source(), |&it| it.source());
            bail!(
                "{error}{}",
                causes.map(|it| format!(": {it}")).collect::<String>()
            );
        }
        let mut memory = scene.memory.clone();
        for (copy, span, rows) in copies? {
            copy.map_async(wgpu::MapMode::Read, .., drop);
            device.poll(wgpu::PollType::wait_indefinitely())?;
            let mapped = copy.get_mapped_range(..)?;
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut memory[span]);
            let length = bytes.len() / rows as usize;
            for (index, row) in bytes.chunks_mut(length).enumerate() {
                row.copy_from_slice(&mapped[index * ROW_BYTES as usize..][..length]);
            }
        }
        Ok(Answer::Done(memory))
    }
}

enum Output {
    Buffer(wgpu::Buffer),
    Texture(wgpu::Texture),
}

/// The resources of one slot. Two of the lists are empty.
#[derive(Default)]
struct Bound {
    buffers: Vec<wgpu::Buffer>,
    views: Vec<wgpu::TextureView>,
    samplers: Vec<wgpu::Sampler>,
}

struct Run<'a> {
    device: &'a wgpu::Device,
    queue: &'a wgpu::Queue,
    scene: &'a Scene,
    commands: wgpu::CommandEncoder,
    outputs: Vec<(Output, Span)>,
}

impl Run<'_> {
    /// Returns for each output a buffer that can be mapped, its place in the memory and its number of rows.
    fn submit(mut self) -> Result<Vec<(wgpu::Buffer, Span, u32)>> {
        let (device, scene) = (self.device, self.scene);
        let sets = scene.slots.iter().map(|it| it.set + 1).max().unwrap_or(0);
        let groups: Vec<_> = (0..sets)
            .map(|set| self.group(set))
            .collect::<Result<_>>()?;
        let immediates: &[u8] = bytemuck::cast_slice(&scene.memory[scene.push_constants.clone()]);
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &Vec::from_iter(groups.iter().map(|it| Some(&it.0))),
            immediate_size: immediates.len() as u32,
        });
        let groups: Vec<_> = groups.into_iter().map(|it| it.1).collect();
        let ids = Vec::from_iter(scene.constants.iter().map(|it| it.spec_id.to_string()));
        let values = scene.constants.iter().map(|it| it.value);
        let constants = Vec::from_iter(ids.iter().map(String::as_str).zip(values));
        let mut stages = Vec::new();
        for shader in &scene.shaders {
            let Code::Wgsl(source) = &shader.code else {
                bail!("the scene is for Vulkan");
            };
            let options = wgpu::PipelineCompilationOptions {
                constants: if stages.is_empty() { &constants } else { &[] },
                ..Default::default()
            };
            stages.push((self.module(source), shader.entry_point.as_str(), options));
        }
        if scene.stage() == Stage::Compute {
            let (module, entry_point, options) = &stages[0];
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&layout),
                module,
                entry_point: Some(entry_point),
                compilation_options: options.clone(),
                cache: None,
            });
            let mut pass = self.commands.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            for (group, set) in groups.iter().zip(0..) {
                pass.set_bind_group(set, group, &[]);
            }
            if !immediates.is_empty() {
                pass.set_immediates(0, immediates);
            }
            pass.dispatch_workgroups(scene.workgroups, 1, 1);
        } else {
            stages.rotate_left((scene.stage() == Stage::Fragment).into());
            self.draw(&layout, [&stages[0], &stages[1]], &groups, immediates)?;
        }
        let outputs = std::mem::take(&mut self.outputs).into_iter();
        let copies = outputs.map(|(it, span)| self.copy(&it, span)).collect();
        self.queue.submit([self.commands.finish()]);
        Ok(copies)
    }

    fn module(&self, source: &str) -> wgpu::ShaderModule {
        (self.device).create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        })
    }

    fn draw(
        &mut self,
        layout: &wgpu::PipelineLayout,
        [vertex, fragment]: [&(wgpu::ShaderModule, &str, wgpu::PipelineCompilationOptions); 2],
        groups: &[wgpu::BindGroup],
        immediates: &[u8],
    ) -> Result<()> {
        use wgpu::VertexFormat::{Float32x4, Sint32x4, Uint32x4};

        let (scene, usage) = (self.scene, TextureUsages::RENDER_ATTACHMENT);
        let draws_points = scene.stage() == Stage::Vertex;
        let (mut targets, mut views) = (Vec::new(), Vec::new());
        let mut attach = |index: u32, format, components: u32, view| {
            targets.resize(index as usize, None);
            targets.push(Some(wgpu::ColorTargetState {
                format,
                blend: None,
                write_mask: wgpu::ColorWrites::from_bits_truncate((1 << components) - 1),
            }));
            views.resize(index as usize, None);
            views.push(Some(view));
        };
        for (output, image) in &scene.attachments {
            let (format, view) = (
                Format::named(&image.format),
                self.image(image, View::Plane, usage)?,
            );
            attach(output.index, format.wgpu, output.components, view);
        }
        if draws_points {
            let size = [POINT_VIEWPORT, POINT_VIEWPORT * VERTICES, 1];
            let descriptor = texture_descriptor(Format::named("r8unorm"), size, usage);
            let view = (self.device.create_texture(&descriptor)).create_view(&Default::default());
            attach(0, descriptor.format, 0, view);
        }
        let depth = scene.depth.as_ref();
        let depth = (depth.map(|it| self.image(it, View::Plane, usage))).transpose()?;
        let attributes = Vec::from_iter(scene.attributes.iter().zip(0..).map(|(it, at)| {
            wgpu::VertexAttribute {
                format: [Float32x4, Sint32x4, Uint32x4][it.number as usize],
                offset: 16 * at,
                shader_location: it.index,
            }
        }));
        let buffers = [Some(wgpu::VertexBufferLayout {
            array_stride: 16 * attributes.len() as u64,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &attributes,
        })];
        let pipeline = (self.device).create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: Some(layout),
            vertex: wgpu::VertexState {
                module: &vertex.0,
                entry_point: Some(vertex.1),
                compilation_options: vertex.2.clone(),
                buffers: if attributes.is_empty() { &[] } else { &buffers },
            },
            fragment: Some(wgpu::FragmentState {
                module: &fragment.0,
                entry_point: Some(fragment.1),
                compilation_options: fragment.2.clone(),
                targets: &targets,
            }),
            primitive: wgpu::PrimitiveState {
                topology: match draws_points {
                    true => wgpu::PrimitiveTopology::PointList,
                    false => wgpu::PrimitiveTopology::TriangleList,
                },
                ..Default::default()
            },
            depth_stencil: depth.as_ref().map(|_| wgpu::DepthStencilState {
                format: wgpu::TextureFormat::Depth32Float,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Always),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let vertices = self.buffer(&scene.memory[scene.vertices.clone()], BufferUsages::VERTEX);
        let indexes = self.buffer(&Vec::from_iter(0..VERTICES), BufferUsages::INDEX);
        let mut pass = self
            .commands
            .begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &Vec::from_iter(views.iter().map(|it| it.as_ref().map(cleared))),
                depth_stencil_attachment: depth.as_ref().map(|view| {
                    wgpu::RenderPassDepthStencilAttachment {
                        view,
                        depth_ops: Some(Default::default()),
                        stencil_ops: None,
                    }
                }),
                ..Default::default()
            });
        pass.set_pipeline(&pipeline);
        for (group, set) in groups.iter().zip(0..) {
            pass.set_bind_group(set, group, &[]);
        }
        if !immediates.is_empty() {
            pass.set_immediates(0, immediates);
        }
        if !draws_points {
            pass.draw(0..3, 0..1);
            return Ok(());
        }
        if !attributes.is_empty() {
            pass.set_vertex_buffer(0, vertices.slice(..));
        }
        pass.set_index_buffer(indexes.slice(..), wgpu::IndexFormat::Uint32);
        for index in 0..VERTICES {
            let (top, side) = (index * POINT_VIEWPORT, POINT_VIEWPORT);
            pass.set_viewport(0.0, top as f32, side as f32, side as f32, 0.0, 1.0);
            pass.set_scissor_rect(0, top, side, side);
            pass.draw_indexed(index..index + 1, 0, 0..1);
        }
        Ok(())
    }

    fn group(&mut self, set: u32) -> Result<(wgpu::BindGroupLayout, wgpu::BindGroup)> {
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
        let entries = (0..slots.len()).map(|at| wgpu::BindGroupEntry {
            binding: slots[at].binding,
            resource: match (&slots[at].elements[0], slots[at].is_array) {
                (Element::Buffer(_), _) => bound[at].buffers[0].as_entire_binding(),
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

    fn buffer(&self, words: &[u32], usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer_init(&BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(words),
            usage: usage | BufferUsages::COPY_SRC,
        })
    }

    fn image(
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

    fn copy(&mut self, output: &Output, span: Span) -> (wgpu::Buffer, Span, u32) {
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

fn cleared(view: &wgpu::TextureView) -> wgpu::RenderPassColorAttachment<'_> {
    wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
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

fn texture_descriptor(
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
