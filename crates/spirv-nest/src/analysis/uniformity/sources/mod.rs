//! The sources of divergence: which loads and which instructions can give invocations different values,
//! even from the same operands.
//!
//! Each target implements [`Sources`]. The answers are plain data, and know nothing of the graph.

mod origin;
mod vulkan;
mod wgsl;

pub(super) use origin::Origin;
pub(super) use vulkan::Vulkan;
pub(super) use wgsl::Wgsl;

use super::reason::Reason;
use super::scopes::Scopes;
use crate::binary::{
    Agreement, ExecutionModel, Facts, GroupOperation, Id, Instruction, Opcode, OperandKind,
    StorageClass,
};
use crate::module::{EntryPoint, Extent, Module};

/// A target's sources of divergence.
pub(super) trait Sources: Sync {
    /// What invocations see when they read one address of memory whose content is not tracked.
    fn read(&self, stage: &Stage<'_>, read: &Read) -> Content;

    /// What invocations see when they query one resource that no shader can write, such as a texture.
    fn constant_resource(&self, stage: &Stage<'_>) -> Option<Source>;

    /// What the result of an instruction depends on, unless it is a load, a call or a phi.
    fn result(&self, stage: &Stage<'_>, instruction: Instruction<'_>, facts: Facts) -> Dependence;
}

/// What the sources need to know of the entry points, which share one execution model.
pub(super) struct Stage<'m> {
    pub(super) module: &'m Module<'m>,
    model: ExecutionModel,
    /// The axes along which every workgroup has one invocation, in every pipeline.
    single_axes: [bool; 3],
}

impl<'m> Stage<'m> {
    pub(super) fn new(entry_points: &[EntryPoint<'m>]) -> Self {
        let mut single_axes = [true; 3];
        for size in entry_points.iter().map(|it| it.workgroup_size()) {
            for (axis, is_single) in single_axes.iter_mut().enumerate() {
                *is_single &= size.is_some_and(|size| size[axis] == Extent::Fixed(1));
            }
        }
        Self {
            module: entry_points[0].module(),
            model: entry_points[0].model(),
            single_axes,
        }
    }
}

/// Something that is divergent across all scopes but `uniform`.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) uniform: Scopes,
    pub(super) reason: Reason,
}

impl Source {
    fn divergent(reason: Reason) -> Self {
        Self::within(Scopes::empty(), reason)
    }

    fn within(uniform: Scopes, reason: Reason) -> Self {
        Self { uniform, reason }
    }
}

/// A read of an input, a buffer, a storage image, workgroup memory or the like.
pub(super) struct Read {
    pub(super) class: StorageClass,
    pub(super) origin: Origin,
    /// The variable, or else the pointer, for messages.
    pub(super) name: Id,
    /// Whether the instruction has the memory operand `Volatile`.
    pub(super) is_volatile: bool,
}

/// What invocations see when they read one address.
pub(super) enum Content {
    Uniform,
    /// It is as uniform as the source says.
    From(Source),
    /// It is as uniform as the source says, unless an atomic can change it during the read.
    UnlessRacing(Option<Source>),
}

/// What the result of an instruction depends on.
pub(super) enum Dependence {
    Operands,
    /// The operands, and the content of the resource that the first of them refers to.
    Resource,
    /// Nothing: each invocation can get its own result.
    Divergent,
    /// The operands and the content of workgroup memory, for an atomic load.
    AtomicLoad,
    Group(GroupResult),
}

/// The result of an operation that combines or exchanges the values of a group of invocations.
pub(super) struct GroupResult {
    /// The scopes within the group, across which the result is uniform whatever the values.
    pub(super) within: Scopes,
    /// An operand that must be uniform too for that, such as the lane that a shuffle reads.
    pub(super) selector: Option<Id>,
    /// Whether all the other operands must be uniform too.
    pub(super) needs_uniform_operands: bool,
    /// The wider scopes across which the result is uniform if the operands are. The minimum or the
    /// broadcast of a value that is the same in all subgroups is the same in all of them too.
    pub(super) preserves_across: Scopes,
    /// Whether an operand names the invocation whose value is taken.
    pub(super) names_lane: bool,
}

/// The dependence of a result by its facts alone, on which all targets build.
fn by_agreement(module: &Module<'_>, instruction: Instruction<'_>, facts: Facts) -> Dependence {
    let is_scan = || {
        (module.operands(instruction).flatten()).any(|it| {
            it.kind() == OperandKind::GroupOperation && it.words() != [GroupOperation::Reduce.0]
        })
    };
    let (within, selector) = match (facts.agreement, instruction.opcode(), instruction.id(5)) {
        (Agreement::Operands, ..) => return Dependence::Operands,
        (Agreement::Memory, ..) => return Dependence::Resource,
        (Agreement::Participants, ..) if !is_scan() => match module.scope_of(instruction) {
            Scopes::QUAD => (Scopes::QUAD, None),
            Scopes::WORKGROUP => (Scopes::WITHIN_WORKGROUP, None),
            _ => (Scopes::WITHIN_SUBGROUP, None),
        },
        (_, Opcode::GroupNonUniformShuffle, lane @ Some(_)) => (Scopes::WITHIN_SUBGROUP, lane),
        (_, Opcode::GroupNonUniformQuadBroadcast, lane @ Some(_)) => (Scopes::QUAD, lane),
        (_, Opcode::GroupNonUniformBallotBitCount, ballot @ Some(_)) if !is_scan() => {
            (Scopes::WITHIN_SUBGROUP, ballot)
        }
        _ => return Dependence::Divergent,
    };
    Dependence::Group(GroupResult {
        within,
        selector,
        needs_uniform_operands: false,
        preserves_across: Scopes::empty(),
        names_lane: matches!(
            instruction.opcode(),
            Opcode::GroupBroadcast
                | Opcode::GroupNonUniformBroadcast
                | Opcode::GroupNonUniformQuadBroadcast
                | Opcode::GroupNonUniformShuffle
                | Opcode::SubgroupReadInvocationKHR
        ),
    })
}
