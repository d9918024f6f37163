//! One layout for all the stages of a pipeline.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use super::{Access, Binding, Count, DescriptorType, EntryPoint, Image};
use crate::binary::{ExecutionModel, Id};

bitflags::bitflags! {
    /// A set of shader stages. Its bits are those of `VkShaderStageFlags`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Stages: u32 {
        /// The vertex stage.
        const VERTEX = 1;
        /// The tessellation control stage.
        const TESSELLATION_CONTROL = 1 << 1;
        /// The tessellation evaluation stage.
        const TESSELLATION_EVALUATION = 1 << 2;
        /// The geometry stage.
        const GEOMETRY = 1 << 3;
        /// The fragment stage.
        const FRAGMENT = 1 << 4;
        /// The compute stage.
        const COMPUTE = 1 << 5;
        /// The task stage.
        const TASK = 1 << 6;
        /// The mesh stage.
        const MESH = 1 << 7;
        /// The ray generation stage.
        const RAYGEN = 1 << 8;
        /// The any-hit stage.
        const ANY_HIT = 1 << 9;
        /// The closest-hit stage.
        const CLOSEST_HIT = 1 << 10;
        /// The miss stage.
        const MISS = 1 << 11;
        /// The intersection stage.
        const INTERSECTION = 1 << 12;
        /// The callable stage.
        const CALLABLE = 1 << 13;
    }
}

impl Stages {
    /// The stage of an execution model, if Vulkan has one for it.
    pub fn of(model: ExecutionModel) -> Option<Self> {
        Some(match model {
            ExecutionModel::Vertex => Self::VERTEX,
            ExecutionModel::TessellationControl => Self::TESSELLATION_CONTROL,
            ExecutionModel::TessellationEvaluation => Self::TESSELLATION_EVALUATION,
            ExecutionModel::Geometry => Self::GEOMETRY,
            ExecutionModel::Fragment => Self::FRAGMENT,
            ExecutionModel::GLCompute => Self::COMPUTE,
            ExecutionModel::TaskEXT | ExecutionModel::TaskNV => Self::TASK,
            ExecutionModel::MeshEXT | ExecutionModel::MeshNV => Self::MESH,
            ExecutionModel::RayGenerationKHR => Self::RAYGEN,
            ExecutionModel::AnyHitKHR => Self::ANY_HIT,
            ExecutionModel::ClosestHitKHR => Self::CLOSEST_HIT,
            ExecutionModel::MissKHR => Self::MISS,
            ExecutionModel::IntersectionKHR => Self::INTERSECTION,
            ExecutionModel::CallableKHR => Self::CALLABLE,
            _ => return None,
        })
    }
}

/// The descriptor sets and the push constant ranges that suit all stages of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipelineLayout {
    /// One entry for each set and binding, in that order.
    pub bindings: Vec<LayoutBinding>,
    /// The ranges of push constants. No stage is in two of them, as Vulkan requires.
    pub push_constants: Vec<PushConstantRange>,
}

/// A `VkDescriptorSetLayoutBinding`, with its set and with the further details that a WebGPU layout needs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LayoutBinding {
    /// The binding's descriptor set.
    pub set: u32,
    /// The binding's number in the set.
    pub binding: u32,
    /// The binding's debug name, from the first stage that has one.
    pub name: Option<String>,
    /// The kind of descriptor to bind. An image and a sampler that share a binding make a combined
    /// image sampler.
    pub descriptor_type: DescriptorType,
    /// The largest count of any stage. It is never [`Count::Unknown`].
    pub count: Count,
    /// The stages that need the binding.
    pub stages: Stages,
    /// What any stage may do with the binding.
    pub access: Access,
    /// Whether any declaration allows reads.
    pub is_readable: bool,
    /// Whether any declaration allows writes.
    pub is_writable: bool,
    /// The largest [size](Binding::size) of a buffer, unless one is unknown.
    pub size: Option<u64>,
    /// The shape and the texels of an image. `None` also if declarations differ in those, as the aliases of a
    /// bindless array do.
    pub image: Option<Image>,
}

/// A `VkPushConstantRange`. As Vulkan requires, it covers the whole blocks that its stages declare, rounded
/// to whole words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PushConstantRange {
    /// The stages that read the range.
    pub stages: Stages,
    /// The range's start, in bytes.
    pub offset: u32,
    /// The range's length, in bytes.
    pub size: u32,
}

/// Why some stages have no common layout. Each `stage` is a position among the given entry points.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants explain their fields")]
pub enum LayoutError {
    /// Two variables need different descriptors in one binding. Each is described for a person.
    #[error("set {set}, binding {binding} is {first}, but also {second}")]
    Conflict {
        set: u32,
        binding: u32,
        first: String,
        second: String,
    },
    /// A descriptor count or the size of push constants overflows or cannot be evaluated.
    #[error("the size of {description} is unknown")]
    UnknownSize {
        stage: usize,
        variable: Id,
        description: String,
    },
    /// A stage uses a resource that [no descriptor set can hold](super::Unbound).
    #[error("{description} has no binding, or no descriptor type in Vulkan")]
    Unbound {
        stage: usize,
        variable: Id,
        description: String,
    },
    /// An entry point has an execution model that is not a stage of Vulkan.
    #[error("Vulkan has no stage for the execution model {model}")]
    UnknownStage { stage: usize, model: ExecutionModel },
}

impl PipelineLayout {
    /// Merges what the entry points use, which is all that Vulkan requires of a layout. They may come from
    /// different modules.
    ///
    /// # Errors
    ///
    /// If two of them need different descriptors in one binding, or one uses what a layout cannot describe.
    pub fn new<'a>(stages: impl IntoIterator<Item = &'a EntryPoint>) -> Result<Self, LayoutError> {
        Self::merge(stages, false)
    }

    /// Like [`new`](Self::new), but also with what the entry points only declare. Use it to share one layout
    /// among the variants of a shader, or if the host writes every descriptor that the source declares.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), where unused declarations can conflict too.
    pub fn with_unused<'a>(
        stages: impl IntoIterator<Item = &'a EntryPoint>,
    ) -> Result<Self, LayoutError> {
        Self::merge(stages, true)
    }

    /// How many descriptor set layouts the pipeline layout needs. Sets that no stage uses are empty.
    pub fn set_count(&self) -> u64 {
        self.bindings.last().map_or(0, |it| u64::from(it.set) + 1)
    }

    /// The bindings of one set.
    pub fn set(&self, set: u32) -> &[LayoutBinding] {
        let start = self.bindings.partition_point(|it| it.set < set);
        &self.bindings[start..self.bindings.partition_point(|it| it.set <= set)]
    }

    fn merge<'a>(
        entry_points: impl IntoIterator<Item = &'a EntryPoint>,
        keeps_unused: bool,
    ) -> Result<Self, LayoutError> {
        let mut slots = BTreeMap::<(u32, u32), Slot<'a>>::new();
        let mut ranges = BTreeMap::<Stages, Range<u32>>::new();
        for (stage, entry_point) in entry_points.into_iter().enumerate() {
            let model = entry_point.model;
            let stages = Stages::of(model).ok_or(LayoutError::UnknownStage { stage, model })?;
            let unknown_size = |variable, name| LayoutError::UnknownSize {
                stage,
                variable,
                description: describe(entry_point, variable, name),
            };
            if let Some(unbound) = entry_point.unbound.iter().find(|it| it.is_used) {
                return Err(LayoutError::Unbound {
                    stage,
                    variable: unbound.variable,
                    description: describe(entry_point, unbound.variable, &unbound.name),
                });
            }
            for binding in (entry_point.bindings.iter()).filter(|it| it.is_used || keeps_unused) {
                if binding.count == Count::Unknown {
                    return Err(unknown_size(binding.variable, &binding.name));
                }
                let slot = Slot::new(entry_point, binding, stages);
                match slots.entry((binding.set, binding.binding)) {
                    Entry::Vacant(vacant) => _ = vacant.insert(slot),
                    Entry::Occupied(occupied) => occupied.into_mut().absorb(slot)?,
                }
            }
            for block in (entry_point.push_constants.iter()).filter(|it| it.is_used || keeps_unused)
            {
                let end = (block.size)
                    .and_then(|it| u32::try_from(it).ok()?.checked_next_multiple_of(4))
                    .ok_or_else(|| unknown_size(block.variable, &block.name))?;
                let start = block.offset / 4 * 4;
                if start < end {
                    let range = ranges.entry(stages).or_insert(start..end);
                    *range = range.start.min(start)..range.end.max(end);
                }
            }
        }
        let mut stages_by_range = BTreeMap::<(u32, u32), Stages>::new();
        for (stages, Range { start, end }) in ranges {
            *stages_by_range.entry((start, end - start)).or_default() |= stages;
        }
        let range = |((offset, size), stages)| PushConstantRange {
            stages,
            offset,
            size,
        };
        Ok(Self {
            bindings: slots.into_values().map(|it| it.merged).collect(),
            push_constants: stages_by_range.into_iter().map(range).collect(),
        })
    }
}

/// One set and binding while stages are merged.
struct Slot<'a> {
    merged: LayoutBinding,
    /// The first declaration, which an error names.
    first: (&'a EntryPoint, &'a Binding),
    /// Whether any declaration so far is an image.
    has_image: bool,
}

impl<'a> Slot<'a> {
    fn new(entry_point: &'a EntryPoint, binding: &'a Binding, stages: Stages) -> Self {
        Self {
            merged: LayoutBinding {
                set: binding.set,
                binding: binding.binding,
                name: binding.name.clone(),
                descriptor_type: binding.descriptor_type,
                count: binding.count,
                stages,
                access: binding.access,
                is_readable: binding.is_readable,
                is_writable: binding.is_writable,
                size: binding.size,
                image: binding.image,
            },
            first: (entry_point, binding),
            has_image: binding.image.is_some(),
        }
    }

    fn absorb(&mut self, other: Self) -> Result<(), LayoutError> {
        use DescriptorType::{CombinedImageSampler, SampledImage, Sampler};

        let (ours, theirs) = (&self.merged, &other.merged);
        let descriptor_type = match (ours.descriptor_type, theirs.descriptor_type) {
            (one, other) if one == other => one,
            // Vulkan lets a shader declare either half of a combined image sampler alone.
            (
                Sampler | SampledImage | CombinedImageSampler,
                Sampler | SampledImage | CombinedImageSampler,
            ) => CombinedImageSampler,
            _ => {
                return Err(LayoutError::Conflict {
                    set: ours.set,
                    binding: ours.binding,
                    first: self.describe(),
                    second: other.describe(),
                });
            }
        };
        let (ours, theirs) = (&mut self.merged, other.merged);
        ours.descriptor_type = descriptor_type;
        ours.name = ours.name.take().or(theirs.name);
        ours.count = match (ours.count, theirs.count) {
            (Count::Array(one), Count::Array(other)) => Count::Array(one.max(other)),
            (Count::One, count) | (count, Count::One) => count,
            _ => Count::Runtime,
        };
        ours.stages |= theirs.stages;
        ours.access |= theirs.access;
        ours.is_readable |= theirs.is_readable;
        ours.is_writable |= theirs.is_writable;
        ours.size = ours.size.zip(theirs.size).map(|(x, y)| x.max(y));
        match (self.has_image, other.has_image) {
            (true, true) => ours.image = ours.image.filter(|&it| Some(it) == theirs.image),
            (false, true) => (ours.image, self.has_image) = (theirs.image, true),
            _ => {}
        }
        Ok(())
    }

    fn describe(&self) -> String {
        let (entry_point, binding) = self.first;
        let variable = describe(entry_point, binding.variable, &binding.name);
        format!("the {} {variable}", binding.descriptor_type)
    }
}

/// A variable as a message names it: `"lights" (%12) of the Fragment entry point "main"`.
fn describe(entry_point: &EntryPoint, variable: Id, name: &Option<String>) -> String {
    let variable = match name {
        Some(name) => format!("{name:?} ({variable})"),
        None => variable.to_string(),
    };
    let EntryPoint { model, name, .. } = entry_point;
    format!("{variable} of the {model} entry point {name:?}")
}
