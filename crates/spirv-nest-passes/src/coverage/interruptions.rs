//! Interruptions: the instructions after which the rest of a block may run less often than its
//! start, or in another subgroup.

use std::collections::HashSet;

use spirv_nest::analysis::CallGraph;
use spirv_nest::{Id, Instruction, Module, Opcode, op};

/// Whether an invocation that runs this instruction may end there, or stop being counted. The
/// atomics of a demoted invocation have no effect, and a reported hit may end the ray. An unknown
/// opcode might do either.
fn may_stop(opcode: Opcode) -> bool {
    match opcode.is_terminator() {
        true => {
            !any_of!(opcode, Opcode: Branch BranchConditional Switch Return ReturnValue Unreachable)
        }
        false => {
            any_of!(opcode, Opcode: DemoteToHelperInvocation IgnoreIntersectionNV TerminateRayNV ReportIntersectionKHR FunctionPointerCallINTEL)
                || opcode.name().is_none()
        }
    }
}

/// The instructions that suspend the invocation, which may resume in another subgroup.
pub(super) const REPACKING: &[Opcode] = &[
    Opcode::TraceRayKHR,
    Opcode::TraceNV,
    Opcode::TraceMotionNV,
    Opcode::TraceRayMotionNV,
    Opcode::ExecuteCallableKHR,
    Opcode::ExecuteCallableNV,
    Opcode::ReportIntersectionKHR,
    Opcode::ReorderThreadWithHintNV,
    Opcode::ReorderThreadWithHitObjectNV,
    Opcode::ReorderThreadWithHintEXT,
    Opcode::ReorderThreadWithHitObjectEXT,
    Opcode::HitObjectTraceRayNV,
    Opcode::HitObjectTraceRayMotionNV,
    Opcode::HitObjectExecuteShaderNV,
    Opcode::HitObjectTraceRayEXT,
    Opcode::HitObjectTraceRayMotionEXT,
    Opcode::HitObjectExecuteShaderEXT,
    Opcode::HitObjectReorderExecuteShaderEXT,
    Opcode::HitObjectTraceReorderExecuteEXT,
    Opcode::HitObjectTraceMotionReorderExecuteEXT,
];

pub(super) struct Interruptions {
    /// Whether lanes are counted, so that a change of subgroup is an interruption too.
    has_lanes: bool,
    /// The functions whose calls are interruptions.
    functions: HashSet<Id>,
}

impl Interruptions {
    pub(super) fn new(module: &Module<'_>, has_lanes: bool) -> Self {
        // A function without a body may do anything.
        let functions = module.declared_functions().collect();
        let mut all = Self {
            has_lanes,
            functions,
        };
        let callees_first =
            CallGraph::new(module).reachable_from(module.functions().map(|it| it.id()));
        for function in callees_first
            .into_iter()
            .filter_map(|id| module.function(id))
        {
            if function.instructions().any(|it| all.contains(it)) {
                all.functions.insert(function.id());
            }
        }
        all
    }

    pub(super) fn contains(&self, instruction: Instruction<'_>) -> bool {
        let opcode = instruction.opcode();
        match instruction.decode() {
            Some(op::FunctionCall { function, .. }) => self.functions.contains(&function),
            None => may_stop(opcode) || (self.has_lanes && REPACKING.contains(&opcode)),
        }
    }
}
