//! The resources of the result, as naga will see them.

use std::collections::BTreeMap;

use spirv_nest::reflect::{self, DeclaredBinding, DescriptorType, ReflectError};
use spirv_nest::{Decoration, LiveModule, Module, StorageClass};

use crate::PassError;
use crate::lower::bindings::{Binding, Count, Resource, SampleType};
use crate::lower::sampling::{COMPARING, handles_used_by};

/// Lists the resources by set and binding. `module` is a snapshot of `live`. `moves` has the original
/// binding of each slot to which a sampler has moved.
pub(super) fn list(
    module: &Module<'_>,
    live: &LiveModule,
    moves: &BTreeMap<(u32, u32), u32>,
) -> Result<Vec<Binding>, PassError> {
    let unfit = |error: ReflectError| PassError::Unfit(error.to_string());
    // An entry point may use only one block of push constants. If there are more, reflection checks that.
    let mut push_constants =
        (module.variables()).filter(|it| it.class == StorageClass::PushConstant);
    if push_constants.nth(1).is_some() {
        spirv_nest::reflect(module).map_err(unfit)?;
    }
    let declared = reflect::declared_bindings(module).map_err(unfit)?;
    let comparing = handles_used_by(live, &COMPARING);
    let describe = |reflected: DeclaredBinding| {
        let resource = resource_of(module, &reflected, comparing.contains(&reflected.variable))?;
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
            element: None,
            min_size: None,
            texel_format: None,
            has_atomics: false,
            count: match reflected.count {
                reflect::Count::One => Count::One,
                reflect::Count::Array(length) => Count::Array(length),
                reflect::Count::Runtime => Count::Unbounded,
                reflect::Count::Unknown => return None,
            },
        })
    };
    Ok(declared.into_iter().filter_map(describe).collect())
}

/// A binding in WebGPU's terms. `None` for a kind of resource that naga lacks.
fn resource_of(module: &Module<'_>, binding: &DeclaredBinding, compares: bool) -> Option<Resource> {
    Some(match (binding.descriptor_type, binding.image) {
        (DescriptorType::UniformBuffer, _) => Resource::UniformBuffer,
        (DescriptorType::StorageBuffer, _) => Resource::StorageBuffer {
            is_read_only: (module.decoration(binding.variable, Decoration::NonWritable)).is_some()
                || !binding.is_writable,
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
