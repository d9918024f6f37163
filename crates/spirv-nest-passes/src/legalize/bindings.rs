//! The resources of a module, as a bind group layout needs them.

use std::collections::HashMap;

use spirv_nest::analysis::CallGraph;
use spirv_nest::{Decoration, Dim, Id, ImageFormat, Module, Opcode, StorageClass, Type, Variable};

use crate::types::innermost;

/// One resource.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// Its descriptor set, which wgpu calls a group.
    pub set: u32,
    /// Its binding now.
    pub binding: u32,
    /// Its binding in the input. Only that of a sampler can be another.
    pub original_binding: u32,
    /// Its variable in the new module.
    pub variable: Id,
    /// The debug name of that, or else of its block.
    pub name: Option<String>,
    /// What to bind.
    pub resource: Resource,
    /// How many of them.
    pub count: Count,
}

/// How many resources a binding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// It is no array.
    One,
    /// An array of this length.
    Array(u32),
    /// An array whose length the layout decides.
    Unbounded,
}

/// A kind of resource, as naga will see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are those of WebGPU")]
pub enum Resource {
    UniformBuffer,
    StorageBuffer {
        is_read_only: bool,
    },
    Sampler {
        is_comparison: bool,
    },
    Texture {
        dim: Dim,
        is_arrayed: bool,
        is_multisampled: bool,
        sample_type: SampleType,
    },
    StorageTexture {
        dim: Dim,
        is_arrayed: bool,
        format: ImageFormat,
        is_readable: bool,
        is_writable: bool,
    },
}

impl Resource {
    /// Its kind as the JSON report has it, such as `uniform-buffer`.
    pub fn name(self) -> &'static str {
        match self {
            Self::UniformBuffer => "uniform-buffer",
            Self::StorageBuffer { .. } => "storage-buffer",
            Self::Sampler { .. } => "sampler",
            Self::Texture { .. } => "texture",
            Self::StorageTexture { .. } => "storage-texture",
        }
    }
}

/// What reading a texture gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are those of WebGPU")]
pub enum SampleType {
    Float,
    Sint,
    Uint,
    Depth,
}

/// The set and binding of a variable.
pub(crate) fn slot_of(module: &Module<'_>, variable: Id) -> Option<(u32, u32)> {
    let number = |kind: Decoration| module.decoration(variable, kind)?.value();
    number(Decoration::DescriptorSet).zip(number(Decoration::Binding))
}

/// `moves` has the original binding of each slot to which a sampler has moved.
pub(super) fn list(module: &Module<'_>, moves: &[((u32, u32), u32)]) -> Vec<Binding> {
    let (sampling, moves) = (
        Sampling::of_handles(module),
        moves.iter().copied().collect::<HashMap<_, _>>(),
    );
    let describe = |variable: Variable| {
        let (slot, held) = (slot_of(module, variable.id)?, variable.pointee?);
        let compares = sampling.get(&variable.id).is_some_and(|it| it.compares);
        let resource = resource_of(module, variable, compares)?;
        let moved_from = moves
            .get(&slot)
            .filter(|_| matches!(resource, Resource::Sampler { .. }));
        let names = [variable.id, innermost(module, held)].map(|it| module.name(it));
        Some(Binding {
            set: slot.0,
            binding: slot.1,
            original_binding: *moved_from.unwrap_or(&slot.1),
            variable: variable.id,
            name: names
                .into_iter()
                .flatten()
                .find(|it| !it.is_empty())
                .map(str::to_owned),
            resource,
            count: match module.ty(held)? {
                Type::Array { length, .. } => Count::Array(module.scalar(length)?.bits() as u32),
                Type::RuntimeArray { .. } => Count::Unbounded,
                _ => Count::One,
            },
        })
    };
    let mut bindings: Vec<Binding> = module.variables().filter_map(describe).collect();
    bindings.sort_by_key(|it| (it.set, it.binding));
    bindings
}

pub(super) fn is_storage_buffer(module: &Module<'_>, variable: Variable) -> bool {
    variable.class == StorageClass::StorageBuffer
        || (variable.class == StorageClass::Uniform && has_buffer_block(module, variable))
}

fn has_buffer_block(module: &Module<'_>, variable: Variable) -> bool {
    (variable.pointee).is_some_and(|it| {
        module
            .decoration(innermost(module, it), Decoration::BufferBlock)
            .is_some()
    })
}

/// naga heeds the decorations of members only in a `BufferBlock`.
pub(super) fn forbids(module: &Module<'_>, variable: Variable, kind: Decoration) -> bool {
    let all_members = |block: Id| {
        let has_it = |member: usize| {
            module
                .member_decoration(block, member as u32, kind)
                .is_some()
        };
        matches!(module.ty(block), Some(Type::Struct { members }) if (0..members.len()).all(has_it))
    };
    module.decoration(variable.id, kind).is_some()
        || (has_buffer_block(module, variable) && variable.pointee.is_some_and(all_members))
}

fn resource_of(module: &Module<'_>, variable: Variable, compares: bool) -> Option<Resource> {
    let is_writable = || !forbids(module, variable, Decoration::NonWritable);
    Some(match module.ty(innermost(module, variable.pointee?))? {
        Type::Struct { .. } if is_storage_buffer(module, variable) => Resource::StorageBuffer {
            is_read_only: !is_writable(),
        },
        Type::Struct { .. } => Resource::UniformBuffer,
        Type::Sampler => Resource::Sampler {
            is_comparison: compares,
        },
        Type::Image(image) if image.is_sampled == Some(false) => Resource::StorageTexture {
            dim: image.dim,
            is_arrayed: image.is_arrayed,
            format: image.format,
            is_readable: !forbids(module, variable, Decoration::NonReadable),
            is_writable: is_writable(),
        },
        Type::Image(image) => Resource::Texture {
            dim: image.dim,
            is_arrayed: image.is_arrayed,
            is_multisampled: image.is_multisampled,
            sample_type: match module.ty(image.element)? {
                _ if compares || image.is_depth == Some(true) => SampleType::Depth,
                Type::Int {
                    is_signed: true, ..
                } => SampleType::Sint,
                Type::Int { .. } => SampleType::Uint,
                _ => SampleType::Float,
            },
        },
        _ => return None,
    })
}

/// How an image or a sampler is used. naga takes its type from that.
#[derive(Clone, Copy, Default)]
pub(super) struct Sampling {
    pub(super) compares: bool,
    pub(super) filters: bool,
}

impl Sampling {
    /// For each variable or value that is sampled. It is empty if the module never compares.
    pub(super) fn of_handles(module: &Module<'_>) -> HashMap<Id, Self> {
        let mut all: HashMap<Id, Self> = HashMap::new();
        let mut code = module.functions().flat_map(|it| it.instructions());
        if !code.any(|it| compares(it.opcode())) {
            return all;
        }
        let callees_first =
            CallGraph::new(module).reachable_from(module.functions().map(|it| it.id()));
        for function in callees_first
            .into_iter()
            .filter_map(|id| module.function(id))
        {
            for instruction in function
                .instructions()
                .collect::<Vec<_>>()
                .into_iter()
                .rev()
            {
                let mut pass = |from: Option<Id>, own: Self, to: &[u32]| {
                    let from = from.and_then(|it| all.get(&it).copied()).unwrap_or(own);
                    for &id in to.iter().filter(|_| from.compares || from.filters) {
                        let to = all.entry(Id(id)).or_default();
                        *to = Self {
                            compares: to.compares | from.compares,
                            filters: to.filters | from.filters,
                        };
                    }
                };
                let (result, operands) = (instruction.result_id(), instruction.words_from(3));
                let first = operands.get(..1).unwrap_or_default();
                match instruction.opcode() {
                    Opcode::SampledImage => pass(result, Self::default(), operands),
                    Opcode::Load | Opcode::AccessChain | Opcode::CopyObject => {
                        pass(result, Self::default(), first)
                    }
                    Opcode::FunctionCall => {
                        let callee = instruction.id(3).and_then(|it| module.function(it));
                        for (param, &argument) in callee
                            .into_iter()
                            .flat_map(|it| it.params())
                            .zip(instruction.words_from(4))
                        {
                            pass(Some(param.id()), Self::default(), &[argument]);
                        }
                    }
                    opcode if compares(opcode) || filters(opcode) => {
                        pass(
                            None,
                            Self {
                                compares: compares(opcode),
                                filters: filters(opcode),
                            },
                            first,
                        );
                    }
                    _ => {}
                }
            }
        }
        all
    }
}

pub(super) fn compares(opcode: Opcode) -> bool {
    any_of!(opcode, Opcode: ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod ImageDrefGather
        ImageSampleProjDrefImplicitLod ImageSampleProjDrefExplicitLod)
}

pub(super) fn filters(opcode: Opcode) -> bool {
    any_of!(opcode, Opcode: ImageSampleImplicitLod ImageSampleExplicitLod ImageGather
        ImageSampleProjImplicitLod ImageSampleProjExplicitLod)
}
