//! Fixes the findings of `missing-nonuniform`.

use std::collections::BTreeSet;

use spirv_nest::analysis::Target;
use spirv_nest::{
    Capability, Decoration, Dim, Editor, Id, ImageType, LiveModule, Module, StorageClass, Type,
};

use crate::{PassError, run_passes};

/// The version of SPIR-V that made `SPV_EXT_descriptor_indexing` core.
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
pub fn mark_nonuniform(module: &Module<'_>) -> Result<Marked, PassError> {
    let (mut editor, mut marks) = (Editor::new(module), Marks::default());
    run_passes(&mut editor, &mut marks, &[mark])?;
    Ok(Marked {
        module: editor.finish()?,
        operands: marks.operands,
        features: marks.features.into_iter().collect(),
    })
}

/// What [`mark`] reports, as in [`Marked`].
#[derive(Default)]
pub(crate) struct Marks {
    operands: Vec<Id>,
    features: BTreeSet<&'static str>,
}

pub(crate) fn mark(editor: &mut Editor<'_>, marks: &mut Marks) -> Result<(), PassError> {
    marks.operands = spirv_nest::lint_uniformity(&*editor.snapshot()?, Target::Vulkan)
        .unmarked()
        .to_vec();
    let mut globals = editor.globals();
    if !marks.operands.is_empty() {
        globals.add_capability(Capability::ShaderNonUniform);
        if globals.version() < CORE_SINCE {
            globals.add_extension("SPV_EXT_descriptor_indexing")?;
        }
    }
    for &operand in &marks.operands {
        globals.decorate(operand, Decoration::NonUniform, &[])?;
        if let Some((capability, feature)) = indexing_of(&globals, operand)
            && marks.features.insert(feature)
        {
            globals.add_capability(capability);
        }
    }
    Ok(())
}

/// The capability and the device feature that allow one kind of descriptor to be indexed freely.
type Indexing = (Capability, &'static str);

/// What non-uniform indexing of the descriptor behind `operand` requires. An acceleration structure
/// requires nothing.
fn indexing_of(module: &LiveModule, operand: Id) -> Option<Indexing> {
    let Some(class) = module.class_of(operand) else {
        return image_in(module, module.type_of(operand)?).map(indexing_of_image);
    };
    let held =
        (module.pointee(module.pointer_root(operand))).map(|it| module.innermost_element(it));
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

fn image_in(module: &LiveModule, ty: Id) -> Option<ImageType> {
    let image = match module.ty(ty)? {
        Type::SampledImage { image } => image,
        _ => ty,
    };
    match module.ty(image)? {
        Type::Image(image) => Some(image),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::assert_effect;

    #[test]
    fn an_index_that_differs_is_marked() {
        let source = "OpDecorate %lane BuiltIn LocalInvocationIndex
            OpDecorate %block Block
            %four = OpConstant %uint 4
            %zero = OpConstant %uint 0
            %block = OpTypeStruct %uint
            %blocks = OpTypeArray %block %four
            %to_blocks = OpTypePointer StorageBuffer %blocks
            %to_word = OpTypePointer StorageBuffer %uint
            %to_input = OpTypePointer Input %uint
            %buffers = OpVariable %to_blocks StorageBuffer
            %lane = OpVariable %to_input Input
            %entry = OpLabel
            %index = OpLoad %uint %lane
            %word = OpAccessChain %to_word %buffers %index %zero
            OpStore %word %zero
            OpReturn";
        assert_effect!(source, &mut Marks::default(), &[mark]);
    }
}
