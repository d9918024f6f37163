//! Makes the stages of one pipeline agree where WebGPU demands more of them than Vulkan does.
//!
//! Each stage is translated alone, an [`Agreement`] is drawn from the results, and each is translated again
//! under it.

use std::collections::{BTreeMap, BTreeSet};

use spirv_nest::{ExecutionModel, Module};

use super::{Varying, Wgsl, WgslOptions, translate};
use crate::lower::Slot;
use crate::lower::bindings::describe;
use crate::{Binding, HostChange, PassError, Resource, SampleType};

/// What a stage must know of the others.
#[derive(Default)]
pub(super) struct Agreement {
    /// The slots of resources other than samplers. A sampler there moves.
    pub(super) taken_slots: BTreeSet<Slot>,
    /// The slots of textures that some stage compares depths with.
    pub(super) depth_slots: BTreeSet<Slot>,
    /// The slots in the input of samplers that some stage compares depths with.
    pub(super) comparison_slots: BTreeSet<Slot>,
    /// The sets in which some stage has a uniform buffer.
    pub(super) uniform_sets: BTreeSet<u32>,
    /// The slots of 1D textures that some stage needs as 2D ones.
    pub(super) promoted_slots: BTreeSet<Slot>,
    /// The slots of storage buffers that some stage needs to be read-only.
    pub(super) read_only_slots: BTreeSet<Slot>,
    /// The `SpecId`s that some stage has to fix.
    pub(super) fixed_constants: BTreeSet<u32>,
    /// What the fragment stage reads from the vertex stage, by location.
    pub(super) varyings: BTreeMap<u32, Varying>,
}

/// Why the stages of a pipeline were not translated.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct LinkError {
    /// The index of the module that is at fault. For a conflict it is the later of the two.
    pub stage: usize,
    /// The cause.
    pub error: PassError,
}

/// Translates the stages of one pipeline, and makes their interfaces and bindings agree. The results are in
/// the order of `stages`.
///
/// A vertex output takes the interpolation of the fragment input at its location, and both take the larger
/// number of components. A sampler moves and a constant is fixed in every stage if it is in one, and a
/// resource has one type in all.
///
/// # Errors
///
/// As for [`to_wgsl`](crate::to_wgsl). Also if a stage has two entry points, or if two stages conflict.
pub fn link_to_wgsl(stages: &[&Module<'_>], options: &WgslOptions) -> Result<Vec<Wgsl>, LinkError> {
    let translate_all = |agreement: &Agreement| {
        let one = |(stage, module): (usize, &&Module<'_>)| {
            translate(module, options, agreement).map_err(|error| LinkError { stage, error })
        };
        stages
            .iter()
            .enumerate()
            .map(one)
            .collect::<Result<Vec<Wgsl>, LinkError>>()
    };
    let alone = translate_all(&Agreement::default())?;
    let mut agreement = Agreement {
        varyings: agree_on_varyings(&alone)?,
        ..Agreement::default()
    };
    alone.iter().for_each(|it| agreement.add_resources(it));
    let linked = translate_all(&agreement)?;
    require_same_bindings(&linked)?;
    Ok(linked)
}

fn conflict(stage: usize, message: String) -> LinkError {
    let error = PassError::Unfit(message);
    LinkError { stage, error }
}

impl Agreement {
    fn add_resources(&mut self, stage: &Wgsl) {
        for change in &stage.changes {
            match *change {
                HostChange::MovedSampler { set, from, .. }
                | HostChange::SplitSampler { set, from, .. } => {
                    self.taken_slots.insert((set, from))
                }
                HostChange::PromotedTexture { set, binding } => {
                    self.promoted_slots.insert((set, binding))
                }
                HostChange::FixedConstant { spec_id, .. } => self.fixed_constants.insert(spec_id),
                _ => continue,
            };
        }
        for binding in &stage.bindings {
            let slot = (binding.set, binding.binding);
            match binding.resource {
                Resource::Sampler { is_comparison } => {
                    let original = (binding.set, binding.original_binding);
                    self.comparison_slots
                        .extend(is_comparison.then_some(original));
                    continue;
                }
                Resource::Texture {
                    sample_type: SampleType::Depth,
                    ..
                } => {
                    // The binding of a split array stands for all its elements.
                    self.depth_slots
                        .extend([slot, (binding.set, binding.original_binding)]);
                }
                Resource::UniformBuffer => _ = self.uniform_sets.insert(binding.set),
                Resource::StorageBuffer { is_read_only: true } => {
                    _ = self.read_only_slots.insert(slot)
                }
                _ => {}
            }
            self.taken_slots.insert(slot);
        }
    }
}

fn agree_on_varyings(stages: &[Wgsl]) -> Result<BTreeMap<u32, Varying>, LinkError> {
    let mut by_model = BTreeMap::new();
    for (stage, wgsl) in stages.iter().enumerate() {
        for entry_point in &wgsl.entry_points {
            let model = entry_point.model;
            if model != ExecutionModel::GLCompute
                && by_model.insert(model, (stage, entry_point)).is_some()
            {
                let message =
                    format!("a pipeline has only one {model} entry point, and this is the second");
                return Err(conflict(stage, message));
            }
        }
    }
    let both = by_model
        .get(&ExecutionModel::Vertex)
        .zip(by_model.get(&ExecutionModel::Fragment));
    let Some((&(one, vertex), &(other, fragment))) = both else {
        return Ok(BTreeMap::new());
    };
    let agree = |&input: &Varying| {
        let location = input.location;
        match vertex.outputs.iter().find(|it| it.location == location) {
            Some(output) if output.scalar != input.scalar => {
                let (written, read) = (output.scalar, input.scalar);
                let message =
                    format!("location {location} is written as {written}, and read as {read}");
                Err(conflict(one.max(other), message))
            }
            output => {
                let components = output.map_or(0, |it| it.components).max(input.components);
                Ok((
                    location,
                    Varying {
                        components,
                        ..input
                    },
                ))
            }
        }
    };
    fragment.inputs.iter().map(agree).collect()
}

/// Fails if one bind group layout cannot serve all stages.
fn require_same_bindings(stages: &[Wgsl]) -> Result<(), LinkError> {
    let mut known: BTreeMap<Slot, (&Wgsl, &Binding)> = BTreeMap::new();
    for (stage, wgsl) in stages.iter().enumerate() {
        for binding in &wgsl.bindings {
            let slot = (binding.set, binding.binding);
            let (earlier, first) = *known.entry(slot).or_insert((wgsl, binding));
            let holds_push_constants = |it: &Wgsl| {
                it.changes.contains(&HostChange::MovedPushConstants {
                    set: slot.0,
                    binding: slot.1,
                })
            };
            let key = |wgsl: &Wgsl, it: &Binding| {
                (
                    it.resource,
                    it.count,
                    it.original_binding,
                    it.element,
                    it.has_atomics,
                    holds_push_constants(wgsl),
                )
            };
            if key(earlier, first) != key(wgsl, binding) {
                let is_written = [earlier, wgsl]
                    .iter()
                    .any(|it| it.written_slots.contains(&slot));
                let why = match is_written && first.resource.name() == binding.resource.name() {
                    true => {
                        "one stage writes it, and in WebGPU the other cannot have the same access"
                    }
                    false
                        if (first.original_binding, first.element)
                            != (binding.original_binding, binding.element) =>
                    {
                        "they are different resources; choose another `--sampler-offset` or `--array-stride`"
                    }
                    false => "they are not the same kind of resource",
                };
                let (one, other, (set, number)) = (describe(first), describe(binding), slot);
                return Err(conflict(
                    stage,
                    format!("{one} and {other} share set {set}, binding {number}, but {why}"),
                ));
            }
        }
    }
    Ok(())
}
