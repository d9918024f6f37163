//! The sources of divergence under Vulkan, where only what can really differ counts.
//!
//! A load of writable memory is as uniform as its address, unless the memory is volatile or an atomic
//! can change it meanwhile. A race with a plain store is undefined anyway, and "one invocation writes,
//! barrier, all read" is everyday code.

use super::super::scopes::has_workgroups;
use super::{
    Content, Dependence, GroupResult, Read, Reason, Scopes, Source, Sources, Stage, by_agreement,
};
use crate::binary::{
    BuiltIn, Decoration, ExecutionModel, Facts, Instruction, Opcode, StorageClass,
};

pub(crate) struct Vulkan;

impl Sources for Vulkan {
    fn read(&self, stage: &Stage<'_>, read: &Read) -> Content {
        let (module, name) = (stage.module, read.name);
        let stable = |source: Option<Source>| source.map_or(Content::Uniform, Content::From);
        let owner = match read.class {
            StorageClass::Input => return Content::From(input(stage, read)),
            // Which handle is loaded depends on the address alone.
            StorageClass::UniformConstant => return Content::Uniform,
            StorageClass::PushConstant => return stable(per_draw(stage)),
            StorageClass::Uniform
            | StorageClass::StorageBuffer
            | StorageClass::PhysicalStorageBuffer
            | StorageClass::CrossWorkgroup
            | StorageClass::Image => per_draw(stage),
            StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => Some(
                Source::within(Scopes::WITHIN_WORKGROUP, Reason::PerWorkgroup(name)),
            ),
            _ => return Content::From(Source::divergent(Reason::PerInvocation(name))),
        };
        if read.origin.is_read_only(module) {
            stable(owner)
        } else if read.is_volatile
            || (read.origin.decoration(module, Decoration::Volatile)).is_some()
        {
            Content::From(Source::divergent(Reason::Volatile(name)))
        } else {
            Content::UnlessRacing(owner)
        }
    }

    fn constant_resource(&self, stage: &Stage<'_>) -> Option<Source> {
        per_draw(stage)
    }

    fn result(&self, stage: &Stage<'_>, instruction: Instruction<'_>, facts: Facts) -> Dependence {
        match by_agreement(stage.module, instruction, facts) {
            Dependence::Group(group) if group.names_lane || is_idempotent(instruction.opcode()) => {
                Dependence::Group(GroupResult {
                    preserves_across: scopes_around(group.within, stage.model),
                    ..group
                })
            }
            // The count depends on the ballot and on the subgroup's size, and on no other invocation.
            Dependence::Group(group)
                if instruction.opcode() == Opcode::GroupNonUniformBallotBitCount =>
            {
                Dependence::Group(GroupResult {
                    within: built_in(BuiltIn::SubgroupSize, stage),
                    ..group
                })
            }
            // Other dispatches and the host can change a buffer at any time, but not workgroup memory.
            Dependence::Divergent
                if instruction.opcode() == Opcode::AtomicLoad
                    && instruction.id(3).and_then(|it| stage.module.class_of(it))
                        == Some(StorageClass::Workgroup) =>
            {
                Dependence::AtomicLoad
            }
            dependence => dependence,
        }
    }
}

/// The source for what is the same in a whole draw. There is none in a dispatch, whose subgroups hold no
/// invocations of another.
fn per_draw(stage: &Stage<'_>) -> Option<Source> {
    let uniform = Scopes::within_draw(stage.model);
    (!uniform.is_all()).then_some(Source::within(uniform, Reason::PerDraw))
}

/// The scopes whose groups are made of whole groups of the widest scope in `within`.
fn scopes_around(within: Scopes, model: ExecutionModel) -> Scopes {
    match model {
        _ if has_workgroups(model) => Scopes::all() - Scopes::PRIMITIVE,
        ExecutionModel::Fragment if within == Scopes::QUAD => Scopes::all() - Scopes::WORKGROUP,
        _ => Scopes::empty(),
    }
}

/// Whether a group operation gives the same result for equal values, however many invocations take part.
/// That holds for a minimum or a vote, but not for a sum or a ballot.
fn is_idempotent(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::SubgroupFirstInvocationKHR
            | Opcode::SubgroupAllKHR
            | Opcode::SubgroupAnyKHR
            | Opcode::SubgroupAllEqualKHR
            | Opcode::GroupNonUniformQuadAllKHR
            | Opcode::GroupNonUniformQuadAnyKHR
            | Opcode::GroupAll
            | Opcode::GroupAny
            | Opcode::GroupNonUniformAll
            | Opcode::GroupNonUniformAny
            | Opcode::GroupNonUniformAllEqual
            | Opcode::GroupNonUniformBroadcastFirst
            | Opcode::GroupFMin
            | Opcode::GroupUMin
            | Opcode::GroupSMin
            | Opcode::GroupFMax
            | Opcode::GroupUMax
            | Opcode::GroupSMax
            | Opcode::GroupFMinNonUniformAMD
            | Opcode::GroupUMinNonUniformAMD
            | Opcode::GroupSMinNonUniformAMD
            | Opcode::GroupFMaxNonUniformAMD
            | Opcode::GroupUMaxNonUniformAMD
            | Opcode::GroupSMaxNonUniformAMD
            | Opcode::GroupBitwiseAndKHR
            | Opcode::GroupBitwiseOrKHR
            | Opcode::GroupLogicalAndKHR
            | Opcode::GroupLogicalOrKHR
            | Opcode::GroupNonUniformFMin
            | Opcode::GroupNonUniformUMin
            | Opcode::GroupNonUniformSMin
            | Opcode::GroupNonUniformFMax
            | Opcode::GroupNonUniformUMax
            | Opcode::GroupNonUniformSMax
            | Opcode::GroupNonUniformBitwiseAnd
            | Opcode::GroupNonUniformBitwiseOr
            | Opcode::GroupNonUniformLogicalAnd
            | Opcode::GroupNonUniformLogicalOr
    )
}

fn input(stage: &Stage<'_>, read: &Read) -> Source {
    let has = |kind: Decoration| read.origin.decoration(stage.module, kind).is_some();
    match (read.origin.built_in(stage.module), stage.model) {
        (Some(kind @ (BuiltIn::LocalInvocationId | BuiltIn::GlobalInvocationId)), _) => {
            let is_single = match read.origin.component {
                Some(Some(axis @ 0..3)) => stage.single_axes[axis as usize],
                _ => stage.single_axes == [true; 3],
            };
            let uniform = match is_single {
                true => Scopes::WITHIN_WORKGROUP,
                false => Scopes::empty(),
            };
            Source::within(uniform, Reason::BuiltIn(kind))
        }
        (Some(kind), _) => Source::within(built_in(kind, stage), Reason::BuiltIn(kind)),
        (None, ExecutionModel::Fragment)
            if has(Decoration::Flat)
                || has(Decoration::PerPrimitiveEXT)
                || has(Decoration::PerVertexKHR) =>
        {
            Source::within(Scopes::WITHIN_PRIMITIVE, Reason::FlatInput(read.name))
        }
        // All invocations of a patch see the same array of vertices.
        (None, ExecutionModel::TessellationControl) => {
            Source::within(Scopes::WORKGROUP, Reason::PerWorkgroup(read.name))
        }
        (None, _) => Source::divergent(Reason::Input(read.name)),
    }
}

/// The scopes across which a built-in is uniform.
fn built_in(kind: BuiltIn, stage: &Stage<'_>) -> Scopes {
    match (kind, stage.model) {
        (
            BuiltIn::NumWorkgroups
            | BuiltIn::WorkgroupSize
            | BuiltIn::DrawIndex
            | BuiltIn::BaseVertex
            | BuiltIn::BaseInstance
            | BuiltIn::DeviceIndex
            | BuiltIn::PatchVertices
            | BuiltIn::LaunchSizeKHR
            | BuiltIn::GlobalSize
            | BuiltIn::GlobalOffset
            | BuiltIn::EnqueuedWorkgroupSize
            | BuiltIn::NumEnqueuedSubgroups
            | BuiltIn::SubgroupMaxSize
            | BuiltIn::WorkDim
            | BuiltIn::WarpsPerSMNV
            | BuiltIn::SMCountNV
            | BuiltIn::CoreCountARM
            | BuiltIn::CoreMaxIDARM
            | BuiltIn::WarpMaxIDARM,
            model,
        ) => Scopes::within_draw(model),
        (
            BuiltIn::WorkgroupId
            | BuiltIn::NumSubgroups
            | BuiltIn::MeshViewCountNV
            | BuiltIn::MeshViewIndicesNV,
            _,
        ) => Scopes::WITHIN_WORKGROUP,
        (BuiltIn::SubgroupSize | BuiltIn::ViewIndex, model) if has_workgroups(model) => {
            Scopes::WITHIN_WORKGROUP
        }
        (BuiltIn::SubgroupId | BuiltIn::SubgroupSize, _) => Scopes::WITHIN_SUBGROUP,
        (
            BuiltIn::PrimitiveId
            | BuiltIn::FrontFacing
            | BuiltIn::Layer
            | BuiltIn::ViewportIndex
            | BuiltIn::ViewIndex,
            ExecutionModel::Fragment,
        ) => Scopes::WITHIN_PRIMITIVE,
        // Vulkan gives the invocations of a quad the same sample index and the same fragment size.
        (
            BuiltIn::SampleId | BuiltIn::ShadingRateKHR | BuiltIn::FragSizeEXT,
            ExecutionModel::Fragment,
        ) => Scopes::QUAD,
        (
            BuiltIn::PrimitiveId | BuiltIn::ViewIndex | BuiltIn::Position,
            ExecutionModel::TessellationControl,
        ) => Scopes::WORKGROUP,
        _ => Scopes::empty(),
    }
}
