//! Finds which images and samplers take part in depth comparisons. Their types in WGSL follow from that.

use std::collections::HashSet;

use spirv_nest::op::{self, ImageAccess};
use spirv_nest::{Id, LiveModule, Opcode};

/// The samples and gathers that compare depths.
pub(crate) const COMPARING: [Opcode; 5] = [
    Opcode::ImageSampleDrefImplicitLod,
    Opcode::ImageSampleDrefExplicitLod,
    Opcode::ImageSampleProjDrefImplicitLod,
    Opcode::ImageSampleProjDrefExplicitLod,
    Opcode::ImageDrefGather,
];

/// The samples and gathers that do not compare.
pub(crate) const FILTERING: [Opcode; 5] = [
    Opcode::ImageSampleImplicitLod,
    Opcode::ImageSampleExplicitLod,
    Opcode::ImageSampleProjImplicitLod,
    Opcode::ImageSampleProjExplicitLod,
    Opcode::ImageGather,
];

/// The texel offsets that WGSL allows.
pub(crate) const OFFSETS: std::ops::RangeInclusive<i64> = -8..=7;

/// Whether an instruction uses a sampler.
pub(crate) fn samples(opcode: Opcode) -> bool {
    COMPARING.contains(&opcode) || FILTERING.contains(&opcode)
}

/// Every variable, parameter and value that flows into the sampled image of an instruction with one of
/// these opcodes.
pub(crate) fn handles_used_by(module: &LiveModule, opcodes: &[Opcode]) -> HashSet<Id> {
    let accesses = module.find(opcodes).into_iter();
    let mut pending: Vec<Id> = accesses
        .filter_map(|it| Some(module.decode::<ImageAccess>(it)?.image))
        .collect();
    let mut handles = HashSet::new();
    while let Some(id) = pending.pop() {
        let Some(inst) = module.defining(id).filter(|_| handles.insert(id)) else {
            continue;
        };
        if let Some(op::SampledImage { image, sampler, .. }) = module.decode(inst) {
            pending.extend([image, sampler]);
        } else if let Some(op::Image { sampled_image, .. }) = module.decode(inst) {
            // Only the image flows on, and not its sampler.
            let joined = module
                .defining(sampled_image)
                .and_then(|it| module.decode(it));
            pending.push(joined.map_or(sampled_image, |it: op::SampledImage| it.image));
        } else if let Some(op::Load { pointer, .. }) = module.decode(inst) {
            pending.push(pointer);
        } else if module.opcode(inst) == Opcode::FunctionParameter
            && let Some(function) = module.function_of(inst)
            && let Some(position) = module.params(function).iter().position(|&it| it == id)
        {
            let calls = module
                .users(function)
                .into_iter()
                .filter_map(|it| module.decode::<op::FunctionCall>(it));
            pending.extend(calls.filter_map(|it| it.arguments.get(position).copied()));
        } else {
            pending.extend(module.get(inst).forwarded_pointer());
        }
    }
    handles
}
