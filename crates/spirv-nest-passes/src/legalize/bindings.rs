//! The resources of a module, as a bind group layout needs them.

use std::collections::BTreeMap;

use spirv_nest::{Decoration, Dim, Id, ImageFormat, LiveModule, StorageClass, Type, Variable};

use super::sampling::{COMPARING, handles_used_by};

/// One resource.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// Its descriptor set, which wgpu calls a group.
    pub set: u32,
    /// Its binding in the new module.
    pub binding: u32,
    /// Its binding in the input. It differs from `binding` only for a sampler that has moved.
    pub original_binding: u32,
    /// Its variable in the new module.
    pub variable: Id,
    /// The debug name of its variable, or else of its block.
    pub name: Option<String>,
    /// What to bind.
    pub resource: Resource,
    /// How many resources to bind.
    pub count: Count,
}

/// How many resources a binding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// One resource, and not an array.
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
pub(super) fn slot_of(module: &LiveModule, variable: Id) -> Option<(u32, u32)> {
    let number = |kind: Decoration| module.decoration(variable, kind)?.value();
    number(Decoration::DescriptorSet).zip(number(Decoration::Binding))
}

/// The set and binding of a variable, in a module that is not under edit.
pub(crate) fn slot_in_input(module: &spirv_nest::Module<'_>, variable: Id) -> Option<(u32, u32)> {
    let number = |kind: Decoration| module.decoration(variable, kind)?.value();
    number(Decoration::DescriptorSet).zip(number(Decoration::Binding))
}

/// Lists the resources by set and binding. `moves` has the original binding of each slot to which a sampler
/// has moved.
pub(super) fn list(module: &LiveModule, moves: &BTreeMap<(u32, u32), u32>) -> Vec<Binding> {
    let comparing = handles_used_by(module, &COMPARING);
    let describe = |variable: Variable| {
        let (slot, held) = (slot_of(module, variable.id)?, variable.pointee?);
        let compares = comparing.contains(&variable.id);
        let resource = resource_of(module, variable, compares)?;
        let moved_from = moves
            .get(&slot)
            .filter(|_| matches!(resource, Resource::Sampler { .. }));
        let name = module
            .name(variable.id)
            .or_else(|| module.name(module.innermost_element(held)));
        Some(Binding {
            set: slot.0,
            binding: slot.1,
            original_binding: *moved_from.unwrap_or(&slot.1),
            variable: variable.id,
            name: name.map(String::from),
            resource,
            count: match module.ty(held)? {
                Type::Array { .. } => Count::Array(module.type_table().array_length(held)? as u32),
                Type::RuntimeArray { .. } => Count::Unbounded,
                _ => Count::One,
            },
        })
    };
    let mut bindings: Vec<Binding> = module
        .variables()
        .into_iter()
        .filter_map(describe)
        .collect();
    bindings.sort_by_key(|it| (it.set, it.binding));
    bindings
}

pub(super) fn is_storage_buffer(module: &LiveModule, variable: Variable) -> bool {
    variable.class == StorageClass::StorageBuffer
        || (variable.class == StorageClass::Uniform && has_buffer_block(module, variable))
}

fn has_buffer_block(module: &LiveModule, variable: Variable) -> bool {
    (variable.pointee).is_some_and(|it| {
        module
            .decoration(module.innermost_element(it), Decoration::BufferBlock)
            .is_some()
    })
}

/// Whether naga takes a resource as `NonReadable` or `NonWritable`, whichever `kind` is. It heeds the
/// decorations of members only in a `BufferBlock`.
pub(super) fn forbids(module: &LiveModule, variable: Variable, kind: Decoration) -> bool {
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

fn resource_of(module: &LiveModule, variable: Variable, compares: bool) -> Option<Resource> {
    let is_writable = || !forbids(module, variable, Decoration::NonWritable);
    Some(
        match module.ty(module.innermost_element(variable.pointee?))? {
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
        },
    )
}
