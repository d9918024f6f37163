//! The reflection of a module's resources, in the terms of a bind group layout.

use std::collections::BTreeMap;

use spirv_nest::reflect::{self, Access, DescriptorType};
use spirv_nest::{
    Decoration, Dim, Editor, Id, ImageFormat, LiveModule, StorageClass, Type, Variable,
};

use crate::PassError;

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

/// Lists the resources by set and binding. `moves` has the original binding of each slot to which a sampler
/// has moved.
pub(super) fn list(
    editor: &mut Editor<'_>,
    moves: &BTreeMap<(u32, u32), u32>,
) -> Result<Vec<Binding>, PassError> {
    let reflection = spirv_nest::reflect(&*editor.snapshot()?);
    let reflection = reflection.map_err(|error| PassError::Unfit(error.to_string()))?;
    let describe = |reflected: reflect::Binding| {
        let resource = resource_of(editor, &reflected)?;
        let moved_from = moves
            .get(&(reflected.set, reflected.binding))
            .filter(|_| matches!(resource, Resource::Sampler { .. }));
        Some(Binding {
            set: reflected.set,
            binding: reflected.binding,
            original_binding: *moved_from.unwrap_or(&reflected.binding),
            variable: reflected.variable,
            name: reflected.name,
            resource,
            count: match reflected.count {
                reflect::Count::One => Count::One,
                reflect::Count::Array(length) => Count::Array(length),
                reflect::Count::Runtime => Count::Unbounded,
                reflect::Count::Unknown => return None,
            },
        })
    };
    Ok(reflection
        .bindings
        .into_iter()
        .filter_map(describe)
        .collect())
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

/// A binding in WebGPU's terms. `None` for a kind of resource that naga lacks.
fn resource_of(module: &LiveModule, binding: &reflect::Binding) -> Option<Resource> {
    let compares = binding.access.contains(Access::COMPARE);
    Some(match (binding.descriptor_type, binding.image) {
        (DescriptorType::UniformBuffer, _) => Resource::UniformBuffer,
        (DescriptorType::StorageBuffer, _) => Resource::StorageBuffer {
            is_read_only: forbids(
                module,
                module.variable(binding.variable)?,
                Decoration::NonWritable,
            ),
        },
        (DescriptorType::Sampler, _) => Resource::Sampler {
            is_comparison: compares,
        },
        (DescriptorType::CombinedImageSampler, _) | (_, None) => return None,
        (_, Some(image)) if image.is_storage => Resource::StorageTexture {
            dim: image.dim,
            is_arrayed: image.is_arrayed,
            format: image.format,
            is_readable: binding.is_readable,
            is_writable: binding.is_writable,
        },
        (_, Some(image)) => Resource::Texture {
            dim: image.dim,
            is_arrayed: image.is_arrayed,
            is_multisampled: image.is_multisampled,
            sample_type: match image.sample_type {
                _ if compares || image.is_depth => SampleType::Depth,
                reflect::SampleType::Float => SampleType::Float,
                reflect::SampleType::Sint => SampleType::Sint,
                reflect::SampleType::Uint => SampleType::Uint,
            },
        },
    })
}
