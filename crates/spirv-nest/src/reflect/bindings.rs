//! The resources of a module, with Vulkan's descriptor type for each.

use std::fmt;

use super::budget::record_cost;
use super::declared::{Classifier, Descriptors, is_resource, name_of};
use super::types::Types;
use super::usage::Used;
use super::{Access, DeclaredBinding, Image, Result, Survey, TypeIndex, TypeKind};
use crate::binary::{Decoration, Id};
use crate::module::{Module, Variable};

/// A variable that the host binds through a descriptor set. Several variables may share one binding.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// The binding's descriptor set, which WebGPU calls a group. It is 0 in a shader for OpenGL,
    /// which has no sets.
    pub set: u32,
    /// The binding's number in the set.
    pub binding: u32,
    /// The binding's variable.
    pub variable: Id,
    /// The debug name of the binding's variable, or else of its block.
    pub name: Option<String>,
    /// The kind of descriptor to bind.
    pub descriptor_type: DescriptorType,
    /// How many descriptors to bind.
    pub count: Count,
    /// The type of one descriptor, such as the struct of a buffer.
    pub ty: TypeIndex,
    /// The type of the variable, which includes any array dimensions.
    pub variable_ty: TypeIndex,
    /// The size of a buffer in bytes, up to the end of its last fixed-size member. `None` for other
    /// resources, and if the size overflows or cannot be evaluated. For a buffer with a runtime
    /// array, see [`size_with`](Self::size_with).
    pub size: Option<u64>,
    /// Where a buffer's runtime array starts. Padding can put that past [`size`](Self::size).
    pub runtime_offset: Option<u32>,
    /// The bytes from one element of a buffer's runtime array to the next.
    pub runtime_stride: Option<u32>,
    /// The shape and the texels of an image or a texel buffer.
    pub image: Option<Image>,
    /// The index of an input attachment in its subpass.
    pub input_attachment_index: Option<u32>,
    /// The variable that holds the counter of an HLSL append or consume buffer.
    pub counter: Option<Id>,
    /// Whether the binding's declaration allows reads: it is not `NonReadable`, as a whole or
    /// member by member.
    pub is_readable: bool,
    /// Whether the binding's descriptor type and its declaration allow writes.
    pub is_writable: bool,
    /// Whether the binding is statically used, as Vulkan defines that: the code refers to its
    /// variable.
    pub is_used: bool,
    /// What the code may do with the binding. It is empty if the code only asks for its size.
    pub access: Access,
}

impl Binding {
    /// The bytes of a buffer whose runtime array has this many elements. Without a runtime array, that is its
    /// [`size`](Self::size). `None` if a part is unknown, or if the sum overflows.
    pub fn size_with(&self, elements: u64) -> Option<u64> {
        if (self.runtime_offset, self.runtime_stride) == (None, None) {
            return self.size;
        }
        let array = elements.checked_mul(self.runtime_stride?.into())?;
        Some((self.size?).max(array.checked_add(self.runtime_offset?.into())?))
    }
}

/// A resource that no descriptor set can hold, because it lacks a `Binding` or Vulkan has no descriptor
/// type for it. OpenGL's plain uniforms and atomic counters are examples.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unbound {
    /// The resource's variable.
    pub variable: Id,
    /// The debug name of the resource's variable, or else of its block.
    pub name: Option<String>,
    /// Whether the resource is statically used.
    pub is_used: bool,
}

/// How many descriptors a binding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// One descriptor, and not an array.
    One,
    /// An array with this many descriptors in all its dimensions together.
    Array(u32),
    /// An array whose length the layout decides.
    Runtime,
    /// An array whose length overflows or cannot be evaluated.
    Unknown,
}

impl Count {
    /// The number of descriptors, if the shader decides it.
    pub fn fixed(self) -> Option<u32> {
        match self {
            Self::One => Some(1),
            Self::Array(count) => Some(count),
            Self::Runtime | Self::Unknown => None,
        }
    }
}

/// A `VkDescriptorType`. `as i32` gives Vulkan's value, and `Display` gives its [name](Self::name).
///
/// A shader cannot tell whether a buffer is bound with a dynamic offset or inline, so those types are absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(i32)]
#[allow(missing_docs, reason = "the names are those of Vulkan")]
pub enum DescriptorType {
    Sampler = 0,
    CombinedImageSampler = 1,
    SampledImage = 2,
    StorageImage = 3,
    UniformTexelBuffer = 4,
    StorageTexelBuffer = 5,
    UniformBuffer = 6,
    StorageBuffer = 7,
    InputAttachment = 10,
    AccelerationStructure = 1_000_150_000,
    SampleWeightImage = 1_000_440_000,
    BlockMatchImage = 1_000_440_001,
    Tensor = 1_000_460_000,
}

impl DescriptorType {
    /// Vulkan's name in lower case with hyphens, such as `uniform-buffer`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sampler => "sampler",
            Self::CombinedImageSampler => "combined-image-sampler",
            Self::SampledImage => "sampled-image",
            Self::StorageImage => "storage-image",
            Self::UniformTexelBuffer => "uniform-texel-buffer",
            Self::StorageTexelBuffer => "storage-texel-buffer",
            Self::UniformBuffer => "uniform-buffer",
            Self::StorageBuffer => "storage-buffer",
            Self::InputAttachment => "input-attachment",
            Self::AccelerationStructure => "acceleration-structure",
            Self::SampleWeightImage => "sample-weight-image",
            Self::BlockMatchImage => "block-match-image",
            Self::Tensor => "tensor",
        }
    }

    /// Whether it is a uniform buffer or a storage buffer, which have members and a size.
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::UniformBuffer | Self::StorageBuffer)
    }

    pub(super) fn is_writable(self) -> bool {
        matches!(
            self,
            Self::StorageImage | Self::StorageTexelBuffer | Self::StorageBuffer | Self::Tensor
        )
    }
}

impl fmt::Display for DescriptorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The resources as they are declared. None is marked as used.
#[derive(Default)]
pub(super) struct Resources {
    pub(super) bindings: Vec<Binding>,
    unbound: Vec<Unbound>,
}

impl Resources {
    pub(super) fn new(module: &Module<'_>, types: &Types) -> Result<Self> {
        let (mut resources, mut classifier) = (Self::default(), Classifier::new(module));
        for variable in module.variables().filter(|it| is_resource(it.class)) {
            if let Some(variable_ty) = variable.pointee.map(|it| types.index_of(it))
                && let Some(declared) =
                    classifier.binding(variable, descriptors(types, variable_ty))?
            {
                (resources.bindings).push(with_layout(declared, types, variable_ty));
            // The descriptor heaps are built-ins, which the host does not bind through a set.
            } else if (module.decoration(variable.id, Decoration::BuiltIn)).is_none() {
                resources.unbound.push(Unbound {
                    variable: variable.id,
                    name: variable_name(module, types, variable),
                    is_used: false,
                });
            }
        }
        resources.bindings.sort_by_key(|it| (it.set, it.binding));
        Ok(resources)
    }
}

fn descriptors(types: &Types, variable_ty: TypeIndex) -> Descriptors {
    let ty = types.innermost(variable_ty);
    Descriptors {
        ty: types[ty].id,
        elements: (ty != variable_ty).then(|| types.elements(variable_ty)),
    }
}

/// Adds what the table of types knows to a declaration.
fn with_layout(declared: DeclaredBinding, types: &Types, variable_ty: TypeIndex) -> Binding {
    let ty = types.innermost(variable_ty);
    let runtime_array = (types[ty].members().last()).filter(|it| types.is_runtime_array(it.ty));
    Binding {
        set: declared.set,
        binding: declared.binding,
        variable: declared.variable,
        name: declared.name,
        descriptor_type: declared.descriptor_type,
        count: declared.count,
        ty,
        variable_ty,
        size: types[ty].size,
        runtime_offset: runtime_array.and_then(|it| it.offset),
        runtime_stride: runtime_array.and_then(|it| match types[it.ty].kind {
            TypeKind::Array { stride, .. } => stride,
            _ => None,
        }),
        image: declared.image,
        input_attachment_index: declared.input_attachment_index,
        counter: declared.counter,
        is_readable: declared.is_readable,
        is_writable: declared.is_writable,
        is_used: false,
        access: Access::empty(),
    }
}

/// The debug name of a variable, or else of its block.
pub(super) fn variable_name(
    module: &Module<'_>,
    types: &Types,
    variable: Variable,
) -> Option<String> {
    let innermost = (variable.pointee).map(|it| types[types.innermost(types.index_of(it))].id);
    name_of(module, variable.id, innermost)
}

impl Survey<'_> {
    /// Marks the module's bindings with what some functions do with them.
    pub(super) fn mark(&self, mut bindings: Vec<Binding>, used: &Used<'_>) -> Result<Vec<Binding>> {
        for binding in &mut bindings {
            (self.budget).spend(record_cost(&binding.name) + self.types.cost(binding.ty))?;
            if let Some(mut access) = used.access(binding.variable) {
                // An instruction such as `OpTraceRayKHR` writes, but not to its read-only operands.
                if !binding.descriptor_type.is_writable() {
                    access -= Access::WRITE;
                }
                (binding.is_used, binding.access) = (true, access);
            }
        }
        Ok(bindings)
    }

    pub(super) fn unbound(&self, used: &Used<'_>) -> Result<Vec<Unbound>> {
        let mut unbound = self.resources.unbound.clone();
        for resource in &mut unbound {
            self.budget.spend(record_cost(&resource.name))?;
            resource.is_used = used.contains(resource.variable);
        }
        Ok(unbound)
    }
}
