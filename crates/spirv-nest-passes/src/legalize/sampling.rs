//! Finds which images and samplers take part in depth comparisons. naga infers their types from that.

use std::collections::HashSet;

use spirv_nest::op::{self, ImageAccess};
use spirv_nest::{Id, LiveModule, Opcode};

/// The samples and gathers that compare depths.
pub(super) const COMPARING: [Opcode; 5] = [
    Opcode::ImageSampleDrefImplicitLod,
    Opcode::ImageSampleDrefExplicitLod,
    Opcode::ImageSampleProjDrefImplicitLod,
    Opcode::ImageSampleProjDrefExplicitLod,
    Opcode::ImageDrefGather,
];

/// The samples and gathers that do not compare.
pub(super) const FILTERING: [Opcode; 5] = [
    Opcode::ImageSampleImplicitLod,
    Opcode::ImageSampleExplicitLod,
    Opcode::ImageSampleProjImplicitLod,
    Opcode::ImageSampleProjExplicitLod,
    Opcode::ImageGather,
];

/// Whether an instruction uses a sampler.
pub(super) fn samples(opcode: Opcode) -> bool {
    COMPARING.contains(&opcode) || FILTERING.contains(&opcode)
}

/// Every variable, parameter and value that flows into the sampled image of an instruction with one of
/// these opcodes.
pub(super) fn handles_used_by(module: &LiveModule, opcodes: &[Opcode]) -> HashSet<Id> {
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
