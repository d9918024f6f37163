//! The sources of divergence in the "Uniformity" section of the WGSL specification.

use super::{Content, Dependence, GroupResult, Read, Reason, Source, Sources, Stage, by_agreement};
use crate::binary::{BuiltIn, ExecutionModel, Facts, Instruction, StorageClass};

pub(crate) struct Wgsl {
    /// Whether the code reads the built-ins that WGSL calls uniform directly. naga copies every input to
    /// a private variable first, which makes it divergent.
    pub(crate) has_uniform_built_ins: bool,
}

impl Sources for Wgsl {
    fn read(&self, stage: &Stage<'_>, read: &Read) -> Content {
        let is_uniform_built_in = || {
            self.has_uniform_built_ins
                && stage.model == ExecutionModel::GLCompute
                && matches!(
                    read.origin.built_in(stage.module),
                    Some(
                        BuiltIn::WorkgroupId
                            | BuiltIn::NumWorkgroups
                            | BuiltIn::NumSubgroups
                            | BuiltIn::SubgroupSize
                    )
                )
        };
        match read.class {
            StorageClass::Input if is_uniform_built_in() => Content::Uniform,
            StorageClass::Input => Content::From(Source::divergent(Reason::WgslInput(read.name))),
            StorageClass::UniformConstant | StorageClass::PushConstant => Content::Uniform,
            StorageClass::Uniform
            | StorageClass::StorageBuffer
            | StorageClass::PhysicalStorageBuffer
            | StorageClass::CrossWorkgroup
            | StorageClass::Image
                if read.origin.is_read_only(stage.module) =>
            {
                Content::Uniform
            }
            _ => Content::From(Source::divergent(Reason::WgslMemory(read.name))),
        }
    }

    fn constant_resource(&self, _: &Stage<'_>) -> Option<Source> {
        None
    }

    fn result(&self, stage: &Stage<'_>, instruction: Instruction<'_>, facts: Facts) -> Dependence {
        match by_agreement(stage.module, instruction, facts) {
            // WGSL takes a derivative or an implicit-LOD sample to be divergent, whatever its operands.
            Dependence::Operands | Dependence::Resource if facts.is_tangled() => {
                Dependence::Divergent
            }
            // WGSL takes a shuffle or a quad broadcast to be divergent, even if it reads a constant lane.
            Dependence::Group(GroupResult {
                selector: Some(_),
                names_lane: true,
                ..
            }) => Dependence::Divergent,
            // Like any other function, a reduction, a vote or a broadcast is only as uniform as its arguments.
            Dependence::Group(group) => Dependence::Group(GroupResult {
                needs_uniform_operands: true,
                ..group
            }),
            dependence => dependence,
        }
    }
}
