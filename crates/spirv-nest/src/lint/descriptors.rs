//! The operands through which instructions access descriptors, and what Vulkan asks of those that can
//! differ (VUID-RuntimeSpirv-10134 to 10149).

use crate::analysis::is_buffer;
use crate::binary::{Capability, Decoration, Dim, Id, Instruction, Opcode, Role, StorageClass};
use crate::module::{ImageType, Module, Type};

/// How many of the values that lead to an operand are searched for a stray `NonUniform`.
const MAX_SEARCHED: usize = 16;

/// The operands through which `instruction` accesses a resource.
#[inline]
pub(super) fn resource_operands(
    module: &Module<'_>,
    instruction: Instruction<'_>,
) -> impl Iterator<Item = Id> {
    let facts = module.facts(instruction);
    let is_access = facts.role == Role::Code && (facts.reads_memory() || facts.writes_memory());
    let words = match instruction.opcode() {
        _ if !is_access => 0..0,
        Opcode::CopyMemory | Opcode::CopyMemorySized => 1..3,
        Opcode::RayQueryInitializeKHR => 2..3,
        _ if instruction.opcode().is_extended() => 0..0,
        _ if instruction.result_type().is_some() => 3..4,
        _ => 1..2,
    };
    let operands = words.filter_map(move |index| instruction.id(index));
    operands.filter(|&id| match module.value_type(id) {
        Some(Type::Pointer { class, .. }) => is_buffer(class) || class == StorageClass::Image,
        Some(Type::Image(_) | Type::SampledImage { .. }) => true,
        other => other == Some(Type::Other(Opcode::TypeAccelerationStructureKHR)),
    })
}

pub(super) fn is_marked(module: &Module<'_>, id: Id) -> bool {
    module.decoration(id, Decoration::NonUniform).is_some()
}

/// Whether a value from which `operand` is made has `NonUniform`. Its author has then asked for the mark.
pub(super) fn is_marked_upstream(module: &Module<'_>, operand: Id) -> bool {
    let mut values = vec![operand];
    for index in 0..MAX_SEARCHED {
        let definition = values.get(index).and_then(|&it| module.definition(it));
        let operands = definition
            .into_iter()
            .flat_map(|it| module.operands(it).flatten());
        values.extend(operands.filter_map(|it| it.id()).take(MAX_SEARCHED));
    }
    values.iter().any(|&it| is_marked(module, it))
}

/// The capability without which the descriptor behind `operand` must not differ. An acceleration
/// structure needs none.
pub(super) fn indexing_capability(module: &Module<'_>, operand: Id) -> Option<Capability> {
    let Some(class) = module.class_of(operand) else {
        return image_in(module, module.type_of(operand)?).map(capability_of_image);
    };
    let held = match module.value_type(module.pointer_root(operand)) {
        Some(Type::Pointer { pointee, .. }) => pointee,
        _ => None,
    };
    let held = held.map(|it| module.type_table().innermost_element(it));
    // Before SPIR-V 1.3, a storage buffer is a `BufferBlock` in the class `Uniform`.
    let is_storage =
        || held.is_some_and(|it| module.decoration(it, Decoration::BufferBlock).is_some());
    match class {
        StorageClass::Image => image_in(module, held?).map(capability_of_image),
        StorageClass::Uniform if !is_storage() => {
            Some(Capability::UniformBufferArrayNonUniformIndexing)
        }
        _ => Some(Capability::StorageBufferArrayNonUniformIndexing),
    }
}

fn capability_of_image(image: ImageType) -> Capability {
    match (image.dim, image.is_sampled == Some(false)) {
        (Dim::SubpassData, _) => Capability::InputAttachmentArrayNonUniformIndexing,
        (Dim::Buffer, true) => Capability::StorageTexelBufferArrayNonUniformIndexing,
        (Dim::Buffer, false) => Capability::UniformTexelBufferArrayNonUniformIndexing,
        (_, true) => Capability::StorageImageArrayNonUniformIndexing,
        (_, false) => Capability::SampledImageArrayNonUniformIndexing,
    }
}

fn image_in(module: &Module<'_>, ty: Id) -> Option<ImageType> {
    let image = match module.ty(ty)? {
        Type::SampledImage { image } => image,
        _ => ty,
    };
    match module.ty(image)? {
        Type::Image(image) => Some(image),
        _ => None,
    }
}
