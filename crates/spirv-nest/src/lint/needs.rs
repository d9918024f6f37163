//! What each instruction needs to be uniform, and what a finding says when it is not.

use super::descriptors::{indexing_capability, is_marked, is_marked_upstream, resource_operands};
use crate::analysis::{Scopes, Subject, Target, is_buffer};
use crate::binary::{
    Capability, ExecutionModel, Id, Instruction, Opcode, PointerStep, Role, StorageClass, Tangle,
};
use crate::check::Rule;
use crate::collections::Set;
use crate::module::{Module, Type};

const SAMPLE_HELP: &str = "sample before the branch; or take the gradients there, and pass them \
    (`textureGrad`, `SampleGrad`); or name a level (`textureLod`, `SampleLevel`). After a `discard`, \
    demoting in its place keeps the quad whole";
const DERIVATIVE_HELP: &str = "take it before the branch, and use its result inside. After a \
    `discard`, demoting in its place keeps the quad whole";
const BARRIER_HELP: &str = "let every invocation get here: put only the work under the condition, \
    in place of an early return or a break";
const QUAD_HELP: &str = "exchange the values before the branch, and use the result inside; or make \
    the condition the same for the whole quad, as `subgroupQuadAny` does";
const INDEX_HELP: &str = "run `spirv-nest lint --fix`; or, in the source, put `nonuniformEXT` or \
    `NonUniformResourceIndex` around the index, and in GLSL around a combined sampler too";
const COMBINED_SAMPLER_HELP: &str = "the index has the mark, but the combined sampler needs it too: \
    run `spirv-nest lint --fix`; or, in GLSL, put `nonuniformEXT` around `sampler2D(…)` or its like";
const DROPPED_MARK_HELP: &str = "run `spirv-nest lint --fix`: the source marks the index already, but \
    the compiler has not carried the mark over to this operand";
const CAPABILITY_HELP: &str =
    "run `spirv-nest lint --fix`, and enable the device feature that it names";
const PUSH_INDEX_HELP: &str = "move the array to a uniform buffer, or copy it to a local array and \
    index the copy";

/// Something that must be uniform for an instruction to be valid.
pub(super) struct Need<'m> {
    pub(super) rule: Rule,
    pub(super) subject: Subject<'m>,
    /// The subject must be uniform across one of these scopes.
    pub(super) scopes: Scopes,
}

impl Need<'_> {
    pub(super) fn message(&self, module: &Module<'_>, instruction: Instruction<'_>) -> String {
        let opcode = instruction.opcode();
        let group = match self.scopes {
            Scopes::QUAD => "quad",
            Scopes::SUBGROUP => "subgroup",
            Scopes::WORKGROUP => "workgroup",
            _ => "draw or dispatch",
        };
        match (self.rule, self.subject) {
            (rule, Subject::Descriptor(id)) => {
                let kind = match module.value_type(id) {
                    Some(Type::Pointer { .. }) => "pointer",
                    Some(Type::SampledImage { .. }) => "sampled image",
                    Some(Type::Image(_)) => "image",
                    _ => "handle",
                };
                let lack = match (rule, indexing_capability(module, id)) {
                    (Rule::MissingCapability, Some(capability)) => {
                        format!("the module lacks the capability {capability}")
                    }
                    _ => format!("its {kind} {id} lacks NonUniform"),
                };
                format!("{opcode} uses a resource that can differ between invocations, but {lack}")
            }
            (_, Subject::Value(index)) => format!(
                "{opcode} indexes an array of push constants by {index}, which can differ within a {group}"
            ),
            (Rule::DivergentDerivative, _) => {
                format!("{opcode} takes a derivative, but only part of a quad may get here")
            }
            _ => format!("{opcode} needs the whole {group}, but only part of it may get here"),
        }
    }

    pub(super) fn help(&self, module: &Module<'_>, instruction: Instruction<'_>) -> &'static str {
        match (self.rule, self.subject) {
            (Rule::DivergentDerivative, _) if module.facts(instruction).reads_memory() => {
                SAMPLE_HELP
            }
            (Rule::DivergentDerivative, _) => DERIVATIVE_HELP,
            (Rule::DivergentQuadOperation, _) => QUAD_HELP,
            (Rule::DivergentPushIndex, _) => PUSH_INDEX_HELP,
            (Rule::MissingCapability, _) => CAPABILITY_HELP,
            (_, Subject::Descriptor(id)) if is_marked_upstream(module, id) => {
                match module.definition(id).map(|it| it.opcode()) {
                    Some(Opcode::SampledImage) => COMBINED_SAMPLER_HELP,
                    _ => DROPPED_MARK_HELP,
                }
            }
            (_, Subject::Descriptor(_)) => INDEX_HELP,
            _ => BARRIER_HELP,
        }
    }
}

/// Lists the needs of a module's instructions. It leaves out the kinds that the module cannot fail.
pub(super) struct Needs<'m> {
    module: &'m Module<'m>,
    target: Target,
    /// Whether there is any branch. Without one, all invocations reach every instruction.
    has_branches: bool,
    /// Whether images and other handles can be chosen by an index.
    indexes_handles: bool,
    indexes_buffers: bool,
    /// Whether the push constants hold an array.
    indexes_push_constants: bool,
    /// The declared capabilities, if descriptors can be indexed.
    capabilities: Set<Capability>,
}

impl<'m> Needs<'m> {
    pub(super) fn new(module: &'m Module<'m>, target: Target) -> Self {
        let mut needs = Self {
            module,
            target,
            has_branches: module.functions().any(|it| it.block_count() > 1),
            indexes_handles: false,
            indexes_buffers: false,
            indexes_push_constants: false,
            capabilities: Set::default(),
        };
        // WGSL has no such rules: naga marks indexes by its own analysis.
        if target != Target::Vulkan {
            return needs;
        }
        for variable in module.variables() {
            let may_be_array = || variable.pointee.is_none_or(|it| is_array(module, it));
            match variable.class {
                StorageClass::UniformConstant => needs.indexes_handles |= may_be_array(),
                StorageClass::PushConstant if !needs.indexes_push_constants => {
                    needs.indexes_push_constants =
                        variable.pointee.is_none_or(|it| may_hold_array(module, it));
                }
                class if is_buffer(class) => needs.indexes_buffers |= may_be_array(),
                _ => {}
            }
        }
        if needs.indexes_handles || needs.indexes_buffers {
            needs.capabilities.extend(module.capabilities());
            // With a descriptor heap, every access may differ by default.
            if needs.capabilities.contains(&Capability::DescriptorHeapEXT) {
                (needs.indexes_handles, needs.indexes_buffers) = (false, false);
            }
        }
        needs
    }

    pub(super) fn may_be_unmet(&self) -> bool {
        self.has_branches
            || self.indexes_handles
            || self.indexes_buffers
            || self.indexes_push_constants
    }

    /// Visits the needs of `instruction`, which runs in the stage `model`.
    #[inline]
    pub(super) fn visit(
        &self,
        instruction: Instruction<'m>,
        model: ExecutionModel,
        mut visit: impl FnMut(Need<'m>),
    ) {
        if self.has_branches
            && let Some(need) = self.of_control(instruction, model)
        {
            visit(need);
        }
        if self.indexes_handles || self.indexes_buffers {
            for operand in resource_operands(self.module, instruction) {
                if let Some(need) = self.of_descriptor(operand, model) {
                    visit(need);
                }
            }
        }
        if self.indexes_push_constants {
            self.visit_push_indexes(instruction, |index| {
                visit(Need {
                    rule: Rule::DivergentPushIndex,
                    subject: Subject::Value(index),
                    scopes: Scopes::invocation_group(model),
                });
            });
        }
    }

    /// The uniform control flow that `instruction` requires, if invocations must reach it together.
    #[inline]
    fn of_control(&self, instruction: Instruction<'m>, model: ExecutionModel) -> Option<Need<'m>> {
        let (facts, opcode) = (self.module.facts(instruction), instruction.opcode());
        let own_scope = || self.module.scope_of(instruction);
        let (rule, scopes) = match (self.target, opcode) {
            _ if matches!(facts.role, Role::Unknown | Role::Extended) => return None,
            (Target::Vulkan, _) if !facts.is_tangled() => return None,
            (Target::Vulkan, _) if facts.takes_derivative() => {
                (Rule::DivergentDerivative, Scopes::QUAD)
            }
            (
                Target::Vulkan,
                Opcode::GroupNonUniformQuadBroadcast | Opcode::GroupNonUniformQuadSwap,
            ) => (Rule::DivergentQuadOperation, Scopes::QUAD),
            (
                Target::Vulkan,
                Opcode::ControlBarrier
                | Opcode::ControlBarrierArriveINTEL
                | Opcode::ControlBarrierWaitINTEL,
            ) => match own_scope() {
                // In a shader, a subgroup barrier waits only for the active invocations.
                Scopes::SUBGROUP if model != ExecutionModel::Kernel => return None,
                scope => (Rule::DivergentBarrier, scope),
            },
            (Target::Vulkan, Opcode::SetMeshOutputsEXT | Opcode::EmitMeshTasksEXT) => {
                (Rule::DivergentBarrier, Scopes::WORKGROUP)
            }
            (Target::Vulkan, _) if facts.tangle == Some(Tangle::MatrixScope) => {
                (Rule::DivergentBarrier, own_scope())
            }
            (Target::Vulkan, _) => return None,
            // WGSL does not know that a quad lies within a subgroup.
            _ if facts.takes_derivative() => (Rule::DivergentDerivative, Scopes::DRAW),
            // WGSL has no barrier for memory alone, and its subgroup operations need the whole subgroup.
            (_, Opcode::MemoryBarrier) => (Rule::DivergentBarrier, Scopes::WORKGROUP),
            _ if facts.is_tangled() => (Rule::DivergentBarrier, own_scope()),
            _ => return None,
        };
        (!scopes.is_empty()).then_some(Need {
            rule,
            subject: Subject::Instruction(instruction),
            scopes,
        })
    }

    /// The need for the descriptor behind `operand` to be uniform, unless the module lets it differ.
    fn of_descriptor(&self, operand: Id, model: ExecutionModel) -> Option<Need<'m>> {
        let module = self.module;
        let can_be_indexed = match module.class_of(operand) {
            Some(class) if is_buffer(class) => self.indexes_buffers,
            _ => self.indexes_handles,
        };
        let rule = match can_be_indexed {
            true if !is_marked(module, operand) => Rule::MissingNonUniform,
            true if !self
                .capabilities
                .contains(&indexing_capability(module, operand)?) =>
            {
                Rule::MissingCapability
            }
            _ => return None,
        };
        Some(Need {
            rule,
            subject: Subject::Descriptor(operand),
            scopes: Scopes::invocation_group(model) | Scopes::SUBGROUP,
        })
    }

    /// Visits each index that is not a constant, by which an access chain selects an element of an array
    /// in the push constants. Those must be dynamically uniform (VUID-RuntimeSpirv-None-04745).
    #[inline]
    fn visit_push_indexes(&self, chain: Instruction<'_>, mut visit: impl FnMut(Id)) -> Option<()> {
        let (module, forwarding) = (self.module, chain.opcode().forwarding()?);
        let base = 3 + forwarding.operand();
        let Type::Pointer {
            class: StorageClass::PushConstant,
            pointee,
        } = module.value_type(chain.id(base)?)?
        else {
            return None;
        };
        let mut ty = match chain.opcode() {
            Opcode::UntypedAccessChainKHR | Opcode::UntypedInBoundsAccessChainKHR => chain.id(3)?,
            _ => pointee.filter(|_| forwarding.step == PointerStep::Index)?,
        };
        for index in chain.words_from(base + 1).iter().map(|&it| Id(it)) {
            let constant = module.integer(index);
            if constant.is_none() && is_array(module, ty) {
                visit(index);
            }
            ty = match module.ty(ty)? {
                Type::Array { element, .. } | Type::RuntimeArray { element } => element,
                other => other.part(constant? as usize)?,
            };
        }
        Some(())
    }
}

fn is_array(module: &Module<'_>, ty: Id) -> bool {
    matches!(
        module.ty(ty),
        Some(Type::Array { .. } | Type::RuntimeArray { .. })
    )
}

/// Whether a member of the struct `block` is an array, or a struct that might hold one.
fn may_hold_array(module: &Module<'_>, block: Id) -> bool {
    let mut members = module.ty(block).into_iter().flat_map(Type::parts);
    members.any(|it| is_array(module, it) || matches!(module.ty(it), Some(Type::Struct { .. })))
}
