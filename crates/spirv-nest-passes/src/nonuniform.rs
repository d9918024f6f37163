//! Cures the findings of `missing-nonuniform`.

use std::collections::{BTreeSet, HashMap};

use spirv_nest::analysis::Target;
use spirv_nest::{
    Capability, Decoration, Dim, EditError, Editor, Id, ImageType, Module, Opcode, StorageClass,
    Type,
};

use crate::types::innermost;

/// The version of SPIR-V that took in `SPV_EXT_descriptor_indexing`.
const CORE_SINCE: (u8, u8) = (1, 5);

/// The result of [`mark_nonuniform`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Marked {
    /// The new module. It is the old one, byte for byte, if no mark was missing.
    pub module: Module<'static>,
    /// The pointers, images and sampled images that now have `NonUniform`.
    pub operands: Vec<Id>,
    /// The members of `VkPhysicalDeviceVulkan12Features` that the host must enable for them.
    pub features: Vec<&'static str>,
}

/// Puts `NonUniform` on each operand through which a resource is accessed that can differ between
/// invocations, and declares the capabilities for that.
///
/// A function without a tree is not searched; [`Lints::skipped`](spirv_nest::Lints::skipped) names those.
///
/// # Errors
///
/// If the module cannot be written again, as when it is over a limit.
pub fn mark_nonuniform(module: &Module<'_>) -> Result<Marked, EditError> {
    spirv_nest::require_defined_ids(module)?;
    let operands = spirv_nest::lint(module, Target::Vulkan).unmarked().to_vec();
    let mut features = BTreeSet::new();
    let mut editor = Editor::new(module);
    let mut globals = editor.globals();
    let mut roots = HashMap::new();
    if !operands.is_empty() {
        globals.add_capability(Capability::ShaderNonUniform);
        if module.version() < CORE_SINCE {
            globals.add_extension("SPV_EXT_descriptor_indexing")?;
        }
    }
    for &operand in &operands {
        globals.decorate(operand, Decoration::NonUniform, &[])?;
        if let Some((capability, feature)) = indexing_of(module, operand, &mut roots)
            && features.insert(feature)
        {
            globals.add_capability(capability);
        }
    }
    Ok(Marked {
        module: editor.finish()?,
        operands,
        features: features.into_iter().collect(),
    })
}

/// The capability and the device feature that allow one kind of descriptor to be indexed freely.
type Indexing = (Capability, &'static str);

/// An acceleration structure needs none.
fn indexing_of(module: &Module<'_>, operand: Id, roots: &mut HashMap<Id, Id>) -> Option<Indexing> {
    let class = match module.ty(module.type_of(operand)?)? {
        Type::Pointer { class, .. } => class,
        _ => return image_in(module, module.type_of(operand)?).map(indexing_of_image),
    };
    let held = module
        .ty(module.type_of(root_of(module, operand, roots))?)
        .and_then(|ty| match ty {
            Type::Pointer { pointee, .. } => Some(innermost(module, pointee?)),
            _ => None,
        });
    let is_old_storage =
        || held.is_some_and(|it| module.decoration(it, Decoration::BufferBlock).is_some());
    match class {
        StorageClass::Image => image_in(module, held?).map(indexing_of_image),
        StorageClass::Uniform if !is_old_storage() => Some((
            Capability::UniformBufferArrayNonUniformIndexing,
            "shaderUniformBufferArrayNonUniformIndexing",
        )),
        _ => Some((
            Capability::StorageBufferArrayNonUniformIndexing,
            "shaderStorageBufferArrayNonUniformIndexing",
        )),
    }
}

fn indexing_of_image(image: ImageType) -> Indexing {
    match (image.dim, image.is_sampled == Some(false)) {
        (Dim::SubpassData, _) => (
            Capability::InputAttachmentArrayNonUniformIndexing,
            "shaderInputAttachmentArrayNonUniformIndexing",
        ),
        (Dim::Buffer, true) => (
            Capability::StorageTexelBufferArrayNonUniformIndexing,
            "shaderStorageTexelBufferArrayNonUniformIndexing",
        ),
        (Dim::Buffer, false) => (
            Capability::UniformTexelBufferArrayNonUniformIndexing,
            "shaderUniformTexelBufferArrayNonUniformIndexing",
        ),
        (_, true) => (
            Capability::StorageImageArrayNonUniformIndexing,
            "shaderStorageImageArrayNonUniformIndexing",
        ),
        (_, false) => (
            Capability::SampledImageArrayNonUniformIndexing,
            "shaderSampledImageArrayNonUniformIndexing",
        ),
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

/// The variable or parameter from which `pointer` is derived. `roots` keeps long chains linear.
fn root_of(module: &Module<'_>, pointer: Id, roots: &mut HashMap<Id, Id>) -> Id {
    let base = |&id: &Id| {
        let derivation = module.definition(id).filter(|_| !roots.contains_key(&id))?;
        let is_derived = matches!(
            derivation.opcode(),
            Opcode::AccessChain
                | Opcode::InBoundsAccessChain
                | Opcode::CopyObject
                | Opcode::ImageTexelPointer
        );
        derivation
            .id(3)
            .filter(|&base| is_derived && precedes(module, base, id))
    };
    let chain: Vec<Id> = std::iter::successors(Some(pointer), base).collect();
    let last = chain[chain.len() - 1];
    let root = *roots.get(&last).unwrap_or(&last);
    roots.extend(chain.into_iter().map(|id| (id, root)));
    root
}

/// Following only such links ends, also in a damaged module.
fn precedes(module: &Module<'_>, one: Id, other: Id) -> bool {
    let offset = |id: Id| module.definition(id).map(|it| it.offset());
    offset(one) < offset(other)
}
