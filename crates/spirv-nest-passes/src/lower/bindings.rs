//! The resources of a shader, in the terms of a bind group layout.

use std::collections::HashSet;

use spirv_nest::{Decoration, Dim, Id, ImageFormat, LiveModule, StorageClass, Type, Variable};

use super::Dialect;
use super::obstacles::Found;

/// WebGPU's default limit on binding numbers. Every binding must be below it.
pub(super) const MAX_BINDINGS: u32 = 1000;

/// One resource.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// Its descriptor set, which wgpu calls a group.
    pub set: u32,
    /// Its binding in the new module.
    pub binding: u32,
    /// Its binding in the input. It differs from `binding` only where a [`HostChange`](crate::HostChange) says so.
    pub original_binding: u32,
    /// Its index in the input's array, if that has been [split](crate::HostChange::SplitArray).
    pub element: Option<u32>,
    /// Its variable in the new module.
    pub variable: Id,
    /// The debug name of its variable, or else of its block.
    pub name: Option<String>,
    /// The kind of resource to bind.
    pub resource: Resource,
    /// How many resources to bind.
    pub count: Count,
    /// For a buffer of [`to_wgsl`](crate::to_wgsl), the fewest bytes that may be bound: WebGPU's
    /// `minBindingSize`. That can be more than Vulkan needs, since WGSL counts the padding at the end of a
    /// struct, and one element of a runtime array.
    pub min_size: Option<u64>,
    /// For a storage texture of [`to_wgsl`](crate::to_wgsl), WebGPU's name of its format. Unlike the format in
    /// `resource`, it can be `bgra8unorm`.
    pub texel_format: Option<&'static str>,
    /// Whether it is a storage texture that atomics use. In wgpu, such a texture needs the atomic access
    /// mode.
    pub has_atomics: bool,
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

/// A kind of resource, as WGSL declares it.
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

/// The type of value that reading a texture gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are those of WebGPU")]
pub enum SampleType {
    Float,
    Sint,
    Uint,
    Depth,
}

impl SampleType {
    /// Its name in WebGPU and in the JSON report, such as `float`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "float",
            Self::Sint => "sint",
            Self::Uint => "uint",
            Self::Depth => "depth",
        }
    }
}

/// The set and binding of a variable.
pub(crate) fn slot_of(module: &LiveModule, variable: Id) -> Option<(u32, u32)> {
    let number = |kind: Decoration| module.decoration(variable, kind)?.value();
    number(Decoration::DescriptorSet).zip(number(Decoration::Binding))
}

pub(crate) fn is_storage_buffer(module: &LiveModule, variable: Variable) -> bool {
    variable.class == StorageClass::StorageBuffer
        || (variable.class == StorageClass::Uniform
            && module.may_have_decoration(Decoration::BufferBlock)
            && has_buffer_block(module, variable))
}

fn has_buffer_block(module: &LiveModule, variable: Variable) -> bool {
    (variable.pointee).is_some_and(|it| {
        module
            .decoration(module.innermost_element(it), Decoration::BufferBlock)
            .is_some()
    })
}

/// Whether a buffer or an image has the decoration `kind`, as a whole or on every member.
pub(crate) fn is_declared(module: &LiveModule, variable: Variable, kind: Decoration) -> bool {
    let all_members = |block: Id| {
        let has_it = |member: usize| {
            module
                .member_decoration(block, member as u32, kind)
                .is_some()
        };
        matches!(module.ty(block), Some(Type::Struct { members }) if (0..members.len()).all(has_it))
    };
    module.is_decorated(variable.id, kind) || variable.pointee.is_some_and(all_members)
}

pub(crate) fn is_read_only(module: &LiveModule, variable: Variable) -> bool {
    is_declared(module, variable, Decoration::NonWritable)
}

/// Notes the bindings that no bind group layout can have. `bindings` is sorted, and `used` gives the ids
/// that each entry point uses.
pub(crate) fn find_conflicts(
    bindings: &[Binding],
    dialect: Dialect,
    used: impl FnOnce() -> Vec<HashSet<Id>>,
    found: &mut Vec<Found>,
) {
    // For a split array, only the first element with a conflict is reported.
    let mut named_arrays: Vec<(u32, u32)> = Vec::new();
    let mut note = |cause: String, binding: &Binding| {
        let array = (binding.set, binding.original_binding);
        if binding.element.is_none() || !named_arrays.contains(&array) {
            named_arrays.extend(binding.element.map(|_| array));
            found.push((cause, None, Some(binding.variable)));
        }
    };
    let advice = |binding: &Binding| match binding.element {
        Some(1..) => "; choose another `--array-stride`",
        _ if binding.binding == binding.original_binding => "",
        _ => "; choose another `--sampler-offset`",
    };
    for binding in bindings.iter().filter(|it| it.binding >= MAX_BINDINGS) {
        let (what, number, advice) = (describe(binding), binding.binding, advice(binding));
        note(
            format!("{what} is at binding {number}, and WebGPU has only {MAX_BINDINGS}{advice}"),
            binding,
        );
    }
    for set in bindings.chunk_by(|one, other| one.set == other.set) {
        if dialect != Dialect::WebGpu
            && let Some(array) = set.iter().find(|it| it.count != Count::One)
            && let Some(buffer) = set
                .iter()
                .find(|it| it.resource == Resource::UniformBuffer && it.count == Count::One)
        {
            let (one, other, set) = (describe(array), describe(buffer), array.set);
            note(
                format!(
                    "{one} is an array in set {set}, which in wgpu rules out {other}, a uniform buffer; move one to another set"
                ),
                array,
            );
        }
    }

    let sharing =
        bindings.chunk_by(|one, other| (one.set, one.binding) == (other.set, other.binding));
    let sharing: Vec<&[Binding]> = sharing.filter(|it| it.len() > 1).collect();
    let used = if sharing.is_empty() {
        Vec::new()
    } else {
        used()
    };
    for all in sharing {
        let together = |used: &HashSet<Id>| {
            let mut together = all.iter().filter(|it| used.contains(&it.variable));
            together.next().zip(together.next())
        };
        // Another stage may use a binding that this stage only declares. So a sampler must not move to a
        // declared binding, even an unused one.
        let moved = all.iter().find(|it| it.binding != it.original_binding);
        let resident = moved.and_then(|moved| {
            all.iter()
                .find(|it| it.original_binding != moved.original_binding)
        });
        if let Some((one, other)) = moved
            .zip(resident)
            .or_else(|| used.iter().find_map(together))
        {
            let (first, second, advice) = (describe(one), describe(other), advice(one));
            note(
                format!(
                    "{first} and {second} collide at set {}, binding {}{advice}",
                    one.set, one.binding
                ),
                other,
            );
        }
    }
}

pub(crate) fn describe(binding: &Binding) -> String {
    let kind = match binding.resource {
        Resource::Sampler { .. } => "sampler",
        Resource::Texture { .. } | Resource::StorageTexture { .. } => "texture",
        Resource::UniformBuffer | Resource::StorageBuffer { .. } => "buffer",
    };
    let name = binding
        .name
        .as_ref()
        .map_or(binding.variable.to_string(), |it| {
            format!("`{}`", it.escape_debug())
        });
    let element = binding
        .element
        .map_or(String::new(), |it| format!("element {it} of "));
    match binding.original_binding {
        original if original == binding.binding => format!("{element}the {kind} {name}"),
        original => format!("{element}the {kind} {name} from binding {original}"),
    }
}
