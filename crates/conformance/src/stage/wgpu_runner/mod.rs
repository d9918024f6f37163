//! The wgpu calls of one run.

mod resources;

use std::collections::HashMap;
use std::error::Error;

use anyhow::{Result, bail};
use pollster::block_on;
use wgpu::{BufferUsages, Features, TextureUsages};

use self::resources::texture_descriptor;
use super::formats::Format;
use super::layout::View;
use super::{Answer, Code, POINT_VIEWPORT, Scene, Span, Stage, VERTICES};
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

    /// Runs a scene, and returns its memory afterwards.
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
        let product = wgpu::BlendComponent {
            src_factor: wgpu::BlendFactor::Src1,
            ..wgpu::BlendComponent::REPLACE
        };
        let mut attach = |index: u32, format, components: u32, view| {
            targets.resize(index as usize, None);
            targets.push(Some(wgpu::ColorTargetState {
                format,
                blend: scene.has_second_source.then_some(wgpu::BlendState {
                    color: product,
                    alpha: product,
                }),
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
}

fn cleared(view: &wgpu::TextureView) -> wgpu::RenderPassColorAttachment<'_> {
    wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: Default::default(),
    }
}
