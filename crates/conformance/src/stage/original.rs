//! Builds the scene of an original shader, with its resources bound as a Vulkan host would bind them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use spirv_nest::reflect::{self, Count, DescriptorType, EntryPoint, Reflection, TypeKind};
use spirv_nest::{BuiltIn, ExecutionModel, ImageFormat, Module};

use super::contents::{self, Number};
use super::formats::Format;
use super::layout::{Access, BufferType, Entry, SamplerType, TexelType, View};
use super::partners::{self, RECORD, RECORD_VECTORS};
use super::{Code, Constant, Element, Image, Level, SIDE, Scene, Shader, Slot, Stage, VERTICES};
use crate::compilers::Compilers;

/// How many resources an unbounded array gets.
const UNBOUNDED: u32 = 4;

/// The parts of a scene that the caller chooses. Everything else is generated from a seed.
#[derive(Clone, Default)]
pub struct Inputs {
    /// The index of the entry point.
    pub entry_point: usize,
    /// The contents of buffers, by set and binding.
    pub buffers: BTreeMap<(u32, u32), Vec<u32>>,
    /// The contents of the push constants.
    pub push_constants: Option<Vec<u32>>,
    /// The `SpecId` and the bits of 32-bit or boolean specialization constants.
    pub constants: Vec<(u32, u32)>,
    /// How many workgroups to dispatch along x, if not one.
    pub workgroups: Option<u32>,
}

impl Scene {
    /// Builds the scene of an entry point of a valid module. If the runners cannot run that shader, the error
    /// says what they lack.
    pub fn new(module: &Module<'_>, inputs: &Inputs, compilers: &Compilers) -> Result<Self> {
        Self::recorded_by(Stage::Fragment, module, inputs, compilers)
    }

    /// `recorder` is the stage that records the outputs of a vertex shader.
    pub(super) fn recorded_by(
        recorder: Stage,
        module: &Module<'_>,
        inputs: &Inputs,
        compilers: &Compilers,
    ) -> Result<Self> {
        let reflection = &spirv_nest::reflect(module)?;
        let entry_point =
            (reflection.entry_points.get(inputs.entry_point)).context("no entry point")?;
        ensure!(
            entry_point.unbound.iter().all(|it| !it.is_used),
            "a resource has no binding"
        );
        let stage = match entry_point.model {
            ExecutionModel::GLCompute => Stage::Compute,
            ExecutionModel::Vertex => Stage::Vertex,
            ExecutionModel::Fragment => Stage::Fragment,
            other => bail!("the runners lack the stage {other}"),
        };
        let mut scene = Self {
            shaders: vec![Shader {
                stage,
                code: Code::Spirv(module.to_words()),
                entry_point: entry_point.name.clone(),
            }],
            workgroups: inputs.workgroups.unwrap_or(1),
            ..Self::default()
        };
        for &(spec_id, bits) in &inputs.constants {
            scene.constants.push(constant(reflection, spec_id, bits)?);
        }
        if let Some(block) = entry_point.push_constants.as_ref().filter(|it| it.is_used) {
            let seeded = || contents::of_block(reflection, block.ty, 0);
            let words = inputs.push_constants.clone().map_or_else(seeded, Ok)?;
            ensure!(words.len() <= 64, "lavapipe has too few push constants");
            scene.push_constants = scene.allocate(&words);
        }
        for binding in &used_bindings(entry_point) {
            scene.bind(reflection, entry_point, binding, inputs)?;
        }
        scene.avoid_filtering();
        match stage {
            Stage::Vertex => scene.surround_vertex(reflection, entry_point, recorder, compilers)?,
            Stage::Fragment => scene.surround_fragment(reflection, entry_point, compilers)?,
            _ => {}
        }
        Ok(scene)
    }

    fn surround_vertex(
        &mut self,
        reflection: &Reflection,
        entry_point: &EntryPoint,
        recorder: Stage,
        compilers: &Compilers,
    ) -> Result<()> {
        self.attributes = partners::locations(reflection, &entry_point.inputs)?;
        let mut rng = Rng::with_seed(1);
        let numbers = (0..VERTICES)
            .flat_map(|_| &self.attributes)
            .flat_map(|it| [it.number; 4]);
        let words: Vec<u32> = numbers.map(|it| contents::scalar(&mut rng, it)).collect();
        self.vertices = self.allocate(&words);

        let outputs = partners::locations(reflection, &entry_point.outputs)?;
        (self.shaders).push(partners::recorder(recorder, &outputs, compilers)?);
        let record = self.allocate(&vec![0; (4 * RECORD_VECTORS * VERTICES) as usize]);
        self.outputs.push(("the vertices".into(), record.clone()));
        self.slots.push(Slot {
            set: RECORD.0,
            binding: RECORD.1,
            stage: recorder,
            entry: buffer_entry(BufferType::Storage),
            is_array: false,
            is_attachment: false,
            elements: vec![Element::Buffer(record)],
        });
        Ok(())
    }

    fn surround_fragment(
        &mut self,
        reflection: &Reflection,
        entry_point: &EntryPoint,
        compilers: &Compilers,
    ) -> Result<()> {
        let inputs = partners::locations(reflection, &entry_point.inputs)?;
        self.shaders.push(partners::feeder(&inputs, compilers)?);
        let outputs = &entry_point.outputs;
        self.has_second_source = outputs.iter().any(|it| it.blend_index != 0);
        for output in partners::locations(reflection, outputs)? {
            ensure!(output.index < 8, "lavapipe has too few attachments");
            let description = format!("attachment {}", output.index);
            let format = match self.has_second_source {
                // WebGPU blends 32-bit floats only with a further feature.
                true => Format::named("rgba16float"),
                false => Format::of_numbers(output.number, output.components),
            };
            let image = self.attachment(format, description);
            self.attachments.push((output, image));
        }
        // WebGPU needs an attachment of some kind.
        let has_depth = (outputs.iter()).any(|it| it.built_in == Some(BuiltIn::FragDepth));
        if has_depth || self.attachments.is_empty() {
            self.depth = Some(self.attachment(Format::named("depth32float"), "the depth".into()));
            // The depth of the triangle alone says nothing about the shader.
            self.outputs.pop_if(|_| !has_depth);
        }
        Ok(())
    }

    fn attachment(&mut self, format: &Format, description: String) -> Image {
        let image = self.image(format, [SIDE, SIDE, 1], [0; 3], 1, || 0);
        (self.outputs).push((description, image.levels[0].texels.clone()));
        image
    }

    /// `shrinks` is 1 for each dimension that halves from level to level.
    fn image(
        &mut self,
        format: &Format,
        size: [u32; 3],
        shrinks: [u32; 3],
        levels: u32,
        mut word: impl FnMut() -> u32,
    ) -> Image {
        let level = |level: u32| {
            let size = [0, 1, 2].map(|axis| (size[axis] >> (level * shrinks[axis])).max(1));
            let words = size.iter().product::<u32>() * format.texel_bytes() / 4;
            let texels = self.allocate(&(0..words).map(|_| word()).collect::<Vec<_>>());
            Level { size, texels }
        };
        Image {
            format: format.name.into(),
            levels: (0..levels).map(level).collect(),
            painter: None,
        }
    }

    fn bind(
        &mut self,
        reflection: &Reflection,
        entry_point: &EntryPoint,
        binding: &reflect::Binding,
        inputs: &Inputs,
    ) -> Result<()> {
        let place = (binding.set, binding.binding);
        ensure!(binding.set < 8, "lavapipe has too few sets");
        let count = match binding.count {
            Count::One => 1,
            Count::Array(length @ ..=1024) => length,
            Count::Runtime => UNBOUNDED,
            _ => bail!("an array of resources is too long"),
        };
        for entry in entries(entry_point, binding)? {
            let mut sharing = self.slots.iter().filter(|it| (it.set, it.binding) == place);
            ensure!(
                sharing.all(|it| it.entry.view().is_some() != entry.view().is_some()
                    && !it.entry.is_like(&entry)),
                "variables alias in one binding"
            );
            let mut elements = Vec::new();
            for index in 0..count {
                let seed = u64::from(place.0) << 32 | u64::from(place.1 + 1 + 1001 * index);
                let element = match entry {
                    Entry::Buffer { .. } => {
                        let seeded = || contents::of_block(reflection, binding.ty, seed);
                        let words = inputs
                            .buffers
                            .get(&place)
                            .cloned()
                            .map_or_else(seeded, Ok)?;
                        Element::Buffer(self.allocate(&words))
                    }
                    // Samplers of neighbouring seeds filter differently.
                    Entry::Sampler { .. } => Element::Sampler {
                        is_linear: seed % 2 == 1,
                        min_lod: (seed / 2 % 2) as f32,
                    },
                    _ => Element::Image(self.texture(&entry, seed)?),
                };
                let written = match (&entry, &element) {
                    (Entry::Buffer { r#type, .. }, Element::Buffer(span)) => {
                        Some(span).filter(|_| *r#type == BufferType::Storage)
                    }
                    (Entry::StorageTexture { .. }, Element::Image(it)) => {
                        Some(&it.levels[0].texels)
                    }
                    _ => None,
                };
                let description = format!("set {}, binding {}", place.0, place.1);
                (self.outputs).extend(written.map(|it| (description, it.clone())));
                elements.push(element);
            }
            self.slots.push(Slot {
                set: place.0,
                binding: place.1,
                stage: self.stage(),
                entry,
                is_array: binding.count != Count::One,
                is_attachment: binding.input_attachment_index.is_some(),
                elements,
            });
        }
        Ok(())
    }

    fn texture(&mut self, entry: &Entry, seed: u64) -> Result<Image> {
        let view = entry.view().context("it is no texture")?;
        // Give the dimensions different sizes where possible, so that swapped axes change the result.
        let (size, shrinks) = match view {
            View::Line => ([16, 1, 1], [1, 0, 0]),
            View::Lines => ([16, 1, 3], [1, 0, 0]),
            View::Plane => ([16, 8, 1], [1, 1, 0]),
            View::Planes => ([16, 8, 3], [1, 1, 0]),
            View::Volume => ([16, 8, 4], [1, 1, 1]),
            View::Cube => ([8, 8, 6], [1, 1, 0]),
            View::Cubes => ([8, 8, 12], [1, 1, 0]),
        };
        let (format, levels) = match *entry {
            Entry::StorageTexture { ref format, .. } => (Format::named(format), 1),
            Entry::Texture {
                sample_type,
                multisampled,
                ..
            } => {
                let (number, narrow) = match sample_type {
                    TexelType::Sint => (Number::Int, "rgba8sint"),
                    TexelType::Uint => (Number::Uint, "rgba8uint"),
                    _ => (Number::Float, "rgba8unorm"),
                };
                if multisampled {
                    ensure!(view == View::Plane, "a multisampled image has layers");
                    let mut image = self.image(Format::named(narrow), size, shrinks, 1, || 0);
                    image.painter = Some(contents::painter(number));
                    return Ok(image);
                }
                let format = match sample_type {
                    TexelType::Depth => Format::named("depth16unorm"),
                    _ => Format::of_numbers(number, 4),
                };
                // A 1D texture of WebGPU has one level.
                (format, if view == View::Line { 1 } else { 3 })
            }
            _ => bail!("it is no texture"),
        };
        let mut rng = Rng::with_seed(seed);
        let word = || contents::texels(&mut rng, format);
        Ok(self.image(format, size, shrinks, levels, word))
    }

    /// Turns filtering off in the samplers that do not compare, if a texture cannot be filtered.
    fn avoid_filtering(&mut self) {
        if !self.slots.iter().any(|it| it.entry.is_unfilterable()) {
            return;
        }
        for slot in &mut self.slots {
            if let Entry::Sampler {
                r#type: kind @ SamplerType::Filtering,
            } = &mut slot.entry
            {
                *kind = SamplerType::NonFiltering;
                for element in &mut slot.elements {
                    if let Element::Sampler { is_linear, .. } = element {
                        *is_linear = false;
                    }
                }
            }
        }
    }
}

/// The bindings that an entry point uses. If several buffers share a binding, only the largest is listed.
fn used_bindings(entry_point: &EntryPoint) -> Vec<reflect::Binding> {
    let mut used = Vec::from_iter(entry_point.bindings.iter().filter(|it| it.is_used).cloned());
    used.sort_by_key(|it| {
        (
            it.set,
            it.binding,
            Reverse(it.size_with(contents::ELEMENTS)),
        )
    });
    used.dedup_by(|view, kept| {
        let key = |it: &reflect::Binding| (it.set, it.binding, it.descriptor_type);
        let is_alias = key(view) == key(kept) && kept.size.is_some();
        kept.is_writable |= is_alias && view.is_writable;
        is_alias
    });
    used
}

/// The format that a scene gives to a storage image that declares none.
pub fn chosen_format(binding: &reflect::Binding) -> Option<&'static str> {
    let image = (binding.image.as_ref()).filter(|it| {
        binding.descriptor_type == DescriptorType::StorageImage && it.format == ImageFormat::Unknown
    })?;
    let names = match binding.is_readable && binding.is_writable {
        true => ["r32sint", "r32uint", "r32float"],
        false => ["rgba8sint", "rgba8uint", "rgba8unorm"],
    };
    Some(match image.sample_type {
        reflect::SampleType::Sint => names[0],
        reflect::SampleType::Uint => names[1],
        _ => names[2],
    })
}

fn constant(reflection: &Reflection, spec_id: u32, bits: u32) -> Result<Constant> {
    let declared = (reflection.spec_constants.iter())
        .find(|it| it.spec_id == spec_id)
        .with_context(|| format!("no constant has the SpecId {spec_id}"))?;
    let value = match reflection[declared.ty].kind {
        TypeKind::Float { .. } => f32::from_bits(bits).into(),
        TypeKind::Int {
            is_signed: true, ..
        } => bits.cast_signed().into(),
        _ => bits.into(),
    };
    Ok(Constant {
        spec_id,
        bits,
        value,
    })
}

fn buffer_entry(r#type: BufferType) -> Entry {
    Entry::Buffer {
        r#type,
        min_binding_size: 0,
    }
}

/// The entries that a descriptor needs: one, or a texture and a sampler for a combined image sampler.
fn entries(entry_point: &EntryPoint, binding: &reflect::Binding) -> Result<Vec<Entry>> {
    let is_compared = entry_point
        .samplings
        .iter()
        .any(|it| it.is_comparison && [it.image, it.sampler].contains(&binding.variable));
    let sampler = Entry::Sampler {
        r#type: match is_compared {
            true => SamplerType::Comparison,
            false => SamplerType::Filtering,
        },
    };
    let image = || binding.image.as_ref().context("it is no image");
    let texture = || -> Result<Entry> {
        let image = image()?;
        Ok(Entry::Texture {
            sample_type: match image.sample_type {
                reflect::SampleType::Sint => TexelType::Sint,
                reflect::SampleType::Uint => TexelType::Uint,
                _ if is_compared => TexelType::Depth,
                _ => TexelType::Float,
            },
            view_dimension: View::of(image.dim, image.is_arrayed)?,
            multisampled: image.is_multisampled,
        })
    };
    Ok(match binding.descriptor_type {
        DescriptorType::UniformBuffer => vec![buffer_entry(BufferType::Uniform)],
        DescriptorType::StorageBuffer => vec![buffer_entry(match binding.is_writable {
            true => BufferType::Storage,
            false => BufferType::ReadOnlyStorage,
        })],
        DescriptorType::Sampler => vec![sampler],
        DescriptorType::SampledImage | DescriptorType::InputAttachment => vec![texture()?],
        DescriptorType::CombinedImageSampler => vec![texture()?, sampler],
        DescriptorType::StorageImage => {
            let image = image()?;
            ensure!(!image.is_multisampled, "a storage image is multisampled");
            let declared = || anyhow::Ok(Format::of(image.format)?.name);
            vec![Entry::StorageTexture {
                access: Access::ReadWrite,
                format: chosen_format(binding).map_or_else(declared, Ok)?.into(),
                view_dimension: View::of(image.dim, image.is_arrayed)?,
            }]
        }
        other => bail!("the runners lack the descriptor type {other:?}"),
    })
}
