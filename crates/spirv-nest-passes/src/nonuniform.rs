//! Fixes the findings of `missing-nonuniform` and `missing-capability`.

use spirv_nest::analysis::Target;
use spirv_nest::{Capability, Decoration, Editor, Id, Module};

use crate::{PassError, run_passes};

/// The version of SPIR-V that made `SPV_EXT_descriptor_indexing` core.
const CORE_SINCE: (u8, u8) = (1, 5);

/// The result of [`mark_nonuniform`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Marked {
    /// The new module. It is the old one, byte for byte, if nothing was missing.
    pub module: Module<'static>,
    /// The pointers, images and sampled images that now have `NonUniform`.
    pub operands: Vec<Id>,
    /// The capabilities that the old module did not declare, and the new one does.
    pub capabilities: Vec<Capability>,
    /// The members of `VkPhysicalDeviceVulkan12Features` that the host must enable for the accesses that
    /// were fixed.
    pub features: Vec<&'static str>,
}

/// Adds `NonUniform` to each operand through which a resource is accessed that can differ between
/// invocations. It declares the capabilities and the extension that such accesses need, even if the
/// decoration was already there.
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
        capabilities: marks.capabilities,
        features: marks.features,
    })
}

/// What [`mark`] reports, as in [`Marked`].
#[derive(Default)]
pub(crate) struct Marks {
    operands: Vec<Id>,
    capabilities: Vec<Capability>,
    features: Vec<&'static str>,
}

pub(crate) fn mark(editor: &mut Editor<'_>, marks: &mut Marks) -> Result<(), PassError> {
    let (lints, declared) = {
        let module = editor.snapshot()?;
        let declared: Vec<Capability> = module.capabilities().collect();
        (
            spirv_nest::lint_uniformity(&module, Target::Vulkan),
            declared,
        )
    };
    let indexing = lints.indexing_capabilities();
    if lints.unmarked().is_empty() && indexing.is_empty() {
        return Ok(());
    }
    let mut globals = editor.globals();
    if globals.version() < CORE_SINCE {
        globals.add_extension("SPV_EXT_descriptor_indexing")?;
    }
    for &capability in [Capability::ShaderNonUniform].iter().chain(indexing) {
        if !declared.contains(&capability) {
            globals.add_capability(capability);
            marks.capabilities.push(capability);
        }
    }
    for &operand in lints.unmarked() {
        globals.decorate(operand, Decoration::NonUniform, &[])?;
    }
    marks.operands = lints.unmarked().to_vec();
    marks.features = indexing.iter().filter_map(|&it| feature_of(it)).collect();
    marks.features.sort_unstable();
    Ok(())
}

/// The device feature that allows a capability for non-uniform indexing.
fn feature_of(capability: Capability) -> Option<&'static str> {
    Some(match capability {
        Capability::UniformBufferArrayNonUniformIndexing => {
            "shaderUniformBufferArrayNonUniformIndexing"
        }
        Capability::SampledImageArrayNonUniformIndexing => {
            "shaderSampledImageArrayNonUniformIndexing"
        }
        Capability::StorageBufferArrayNonUniformIndexing => {
            "shaderStorageBufferArrayNonUniformIndexing"
        }
        Capability::StorageImageArrayNonUniformIndexing => {
            "shaderStorageImageArrayNonUniformIndexing"
        }
        Capability::InputAttachmentArrayNonUniformIndexing => {
            "shaderInputAttachmentArrayNonUniformIndexing"
        }
        Capability::UniformTexelBufferArrayNonUniformIndexing => {
            "shaderUniformTexelBufferArrayNonUniformIndexing"
        }
        Capability::StorageTexelBufferArrayNonUniformIndexing => {
            "shaderStorageTexelBufferArrayNonUniformIndexing"
        }
        _ => return None,
    })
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
