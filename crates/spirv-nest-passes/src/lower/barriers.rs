//! Turns each barrier into one of WGSL, which waits for the whole workgroup and orders memory within it.
//!
//! A memory barrier, or **fence**, orders nothing by itself. It takes effect together with a control
//! barrier, or with a **flag**: memory through which another invocation can learn how far this one has got.
//! An atomic whose result is used reads a flag, and so may any load of coherent memory.
//!
//! | Input | Becomes |
//! |---|---|
//! | A fence next to a workgroup barrier | A part of that barrier |
//! | Any other fence, in a module without a flag | A part of every barrier |
//! | Any other fence, and a barrier of the subgroup | A workgroup barrier, if all of the workgroup gets there |
//! | A fence for the whole device, in a module with atomic flags in buffers, or away from a barrier in one with coherent memory | An obstacle |
//! | An atomic that orders other memory | An obstacle |

use spirv_nest::analysis::Target;
use spirv_nest::{
    Decoration, Editor, ExecutionModel, Id, Inst, LiveModule, MemoryAccess, MemorySemantics,
    Module, Opcode, Rule, Scope, StorageClass, op,
};

use super::Session;
use crate::PassError;

pub(crate) const ATOMICS: &[Opcode] = opcodes![
    AtomicLoad AtomicStore AtomicExchange AtomicCompareExchange AtomicIIncrement AtomicIDecrement AtomicIAdd
    AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor AtomicFAddEXT
    AtomicFMinEXT AtomicFMaxEXT
];

const BUFFERS: u32 = MemorySemantics::UniformMemory.0;
const IMAGES: u32 = MemorySemantics::ImageMemory.0;
const SHARED: u32 = MemorySemantics::WorkgroupMemory.0;
const ORDERINGS: u32 = MemorySemantics::Acquire.0
    | MemorySemantics::Release.0
    | MemorySemantics::AcquireRelease.0
    | MemorySemantics::SequentiallyConsistent.0;

/// A workgroup barrier that replaces a fence or a subgroup barrier. It is correct only in uniform control
/// flow, which is checked later.
pub(crate) struct AddedBarrier {
    /// The label of its block.
    pub(crate) block: Id,
    /// A description of the barrier that it replaces, for the error message.
    original: &'static str,
}

/// A fence or a control barrier.
struct Barrier {
    inst: Inst,
    /// The execution scope, or `None` for a fence.
    execution: Option<Scope>,
    memory: Scope,
    semantics: u32,
    /// The number of the run of adjacent barriers that this one belongs to.
    run: usize,
}

impl Barrier {
    /// The kinds of memory that it orders.
    fn classes(&self) -> u32 {
        self.semantics & (BUFFERS | IMAGES | SHARED)
    }

    fn waits_for_workgroup(&self) -> bool {
        self.execution == Some(Scope::Workgroup)
    }
}

fn number(module: &LiveModule, id: Id) -> u32 {
    module.scalar(id).map_or(u32::MAX, |it| it.bits() as u32)
}

pub(super) fn strengthen(editor: &mut Editor<'_>, session: &mut Session) -> Result<(), PassError> {
    let atomics = editor.find(ATOMICS);
    for &inst in &atomics {
        // An atomic takes a pointer, a scope and its semantics.
        let semantics = editor
            .get(inst)
            .operand_words()
            .get(2)
            .map(|&it| number(editor, Id(it)));
        if semantics.is_some_and(|it| it & ORDERINGS != 0 && it & (BUFFERS | IMAGES | SHARED) != 0)
        {
            let cause =
                "an atomic that acquires or releases other memory, where those of WGSL are relaxed";
            session.refuse(
                cause,
                editor.get(inst).result_id().or(editor.label_of(inst)),
            );
        }
    }
    if !editor.has_opcode(Opcode::ControlBarrier) && !editor.has_opcode(Opcode::MemoryBarrier) {
        return Ok(());
    }
    let (barriers, flags) = (barriers(editor), Flags::of(editor, &atomics));
    let is_compute = (editor.entry_points().iter()).all(|it| it.model == ExecutionModel::GLCompute);
    let has_images = editor.has_opcode(Opcode::ImageRead) && editor.has_opcode(Opcode::ImageWrite);
    let (mut kept, mut for_all) = (Vec::new(), 0);
    for run in barriers.chunk_by(|one, other| one.run == other.run) {
        let block = editor.label_of(run[0].inst);
        let classes = run.iter().fold(0, |all, it| all | it.classes());
        let reaches_device = |it: &Barrier| {
            it.classes() & (BUFFERS | IMAGES) != 0
                && !any_of!(it.memory, Scope: Workgroup Subgroup Invocation)
        };
        let waiting = run.iter().find(|it| it.waits_for_workgroup());
        // A fence next to a workgroup barrier is assumed to order memory only within that workgroup, unless
        // the shader reads an atomic flag that other workgroups can set.
        let crosses = flags.cross_workgroups || (flags.has_coherent && waiting.is_none());
        if crosses && run.iter().any(reaches_device) {
            let cause = "a memory barrier that orders atomics or coherent memory between workgroups, which WGSL cannot do";
            session.refuse(cause, block);
        }
        let original = match waiting {
            Some(_) => None,
            None if run.iter().any(|it| it.execution.is_some()) => Some("a subgroup barrier"),
            None if flags.are_read && classes != 0 => {
                Some("a memory barrier beside atomics or coherent memory")
            }
            None => None,
        };
        let keeper = waiting.or(original.map(|_| &run[0]));
        match (original, block) {
            (Some(original), Some(block)) if is_compute => {
                session
                    .added_barriers
                    .push(AddedBarrier { block, original });
            }
            (Some(original), _) => {
                session.refuse(format!("{original} outside a compute shader"), block)
            }
            (None, _) if keeper.is_none() => for_all |= classes,
            (None, _) => {}
        }
        kept.extend(keeper.map(|it| (it, classes)));
        for other in run
            .iter()
            .filter(|it| Some(it.inst) != keeper.map(|it| it.inst))
        {
            editor.remove(other.inst)?;
        }
    }
    for (barrier, classes) in kept {
        let classes = match (classes | for_all) & !if has_images { 0 } else { IMAGES } {
            0 => SHARED,
            classes => classes,
        };
        let extras = barrier.semantics & MemorySemantics::SubgroupMemory.0;
        if !barrier.waits_for_workgroup() || barrier.classes() | extras != classes {
            let scope = editor.uint(Scope::Workgroup.0)?;
            let semantics = editor.uint(MemorySemantics::AcquireRelease.0 | classes)?;
            (editor.rewrite(barrier.inst)?).control_barrier(scope, scope, semantics)?;
        }
    }
    Ok(())
}

/// Every barrier, in the order of the module.
fn barriers(module: &LiveModule) -> Vec<Barrier> {
    let (mut barriers, mut run) = (Vec::new(), 0);
    for inst in module
        .functions()
        .into_iter()
        .flat_map(|it| module.instructions(it))
    {
        let (execution, memory, semantics) =
            if let Some(it) = module.decode::<op::ControlBarrier>(inst) {
                (Some(it.execution), it.memory, it.semantics)
            } else if let Some(it) = module.decode::<op::MemoryBarrier>(inst) {
                (None, it.memory, it.semantics)
            } else {
                run += usize::from(!module.facts(inst).is_debug_info());
                continue;
            };
        barriers.push(Barrier {
            inst,
            execution: execution.map(|it| Scope(number(module, it))),
            memory: Scope(number(module, memory)),
            semantics: number(module, semantics),
            run,
        });
    }
    barriers
}

/// Which kinds of flag a module may use to synchronize invocations.
struct Flags {
    are_read: bool,
    has_coherent: bool,
    /// Whether it reads a flag in a buffer, and has more memory that other workgroups can see.
    cross_workgroups: bool,
}

impl Flags {
    fn of(module: &LiveModule, atomics: &[Inst]) -> Self {
        let is_read =
            |inst: Inst| (module.get(inst).result_id()).is_some_and(|it| module.is_used(it));
        let is_in_buffer = |&inst: &Inst| {
            let pointer = module.get(inst).operand_words().first();
            pointer.and_then(|&it| module.class_of(Id(it))) != Some(StorageClass::Workgroup)
        };
        let is_visible_load = |inst: Inst| {
            module.decode::<op::Load>(inst).is_some_and(|it| {
                is_coherent_access(&it.memory_access)
                    && module.class_of(it.pointer) != Some(StorageClass::Workgroup)
            })
        };
        let has_coherent = module
            .annotations()
            .any(|it| any_of!(it.kind(), Decoration: Coherent Volatile))
            || module.with_opcode(Opcode::Load).any(is_visible_load);
        let in_buffers: Vec<Inst> = atomics.iter().copied().filter(is_in_buffer).collect();
        Self {
            has_coherent,
            are_read: has_coherent || atomics.iter().any(|&it| is_read(it)),
            cross_workgroups: in_buffers.iter().any(|&it| is_read(it))
                && (has_coherent || in_buffers.len() > 1),
        }
    }
}

/// Whether the memory operands of a load or a store make it coherent with other invocations.
pub(super) fn is_coherent_access(operands: &op::MemoryOperands) -> bool {
    let bits = MemoryAccess::Volatile
        | MemoryAccess::MakePointerAvailable
        | MemoryAccess::MakePointerVisible;
    operands.bits().0 & bits.0 != 0
}

/// Notes an obstacle for each added barrier that only a part of the workgroup may reach in `lowered`.
pub(crate) fn refuse_divergent(lowered: &Module<'_>, session: &mut Session) {
    let added = std::mem::take(&mut session.added_barriers);
    if added.is_empty() {
        return;
    }
    let lints = spirv_nest::lint_uniformity(lowered, Target::Vulkan);
    let findings = lints
        .findings()
        .iter()
        .filter(|it| it.rule() == Rule::DivergentBarrier);
    let divergent: crate::Set<Id> = findings
        .filter_map(|it| super::obstacles::label_at(lowered, it.offset()))
        .collect();
    for AddedBarrier { block, original } in added {
        if divergent.contains(&block) {
            let cause = format!(
                "{original} that only part of the workgroup may reach, where every barrier of WGSL waits for all of it"
            );
            session.refuse(cause, Some(block));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lower::PASSES;
    use crate::snapshot::assert_effect;

    #[test]
    fn fences_join_the_barriers() {
        let source = "%device = OpConstant %uint 1
            %workgroup = OpConstant %uint 2
            %subgroup = OpConstant %uint 3
            %nothing = OpConstant %uint 0
            %buffers = OpConstant %uint 72
            %shared = OpConstant %uint 264
            %entry = OpLabel
            OpMemoryBarrier %device %shared
            %a = OpCopyObject %uint %n
            OpMemoryBarrier %device %buffers
            OpControlBarrier %workgroup %workgroup %nothing
            %b = OpCopyObject %uint %n
            OpControlBarrier %subgroup %subgroup %nothing
            OpReturn";
        let mut session = Session::default();
        assert_effect!(source, &mut session, PASSES);
        assert_eq!(session.added_barriers.len(), 1);
    }
}
