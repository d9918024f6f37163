//! What each instruction needs to be uniform.

use crate::analysis::{Scopes, Subject, Target, is_buffer};
use crate::binary::{
    Capability, Decoration, ExecutionModel, Id, Instruction, Opcode, Role, StorageClass, Tangle,
};
use crate::check::Rule;
use crate::module::{Module, Type};

const SAMPLE_CURE: &str = "sample before the branch; or take the gradients there, and pass them \
    (`textureGrad`, `SampleGrad`); or name a level (`textureLod`, `SampleLevel`). After a `discard`, \
    demoting in its place keeps the quad whole";
const DERIVATIVE_CURE: &str = "take it before the branch, and use its result inside. After a \
    `discard`, demoting in its place keeps the quad whole";
const BARRIER_CURE: &str = "let every invocation get here: put only the work under the condition, \
    in place of an early return or a break";
const INDEX_CURE: &str = "run `spirv-nest lint --fix`; or, in the source, put `nonuniformEXT` or \
    `NonUniformResourceIndex` around the index, and in GLSL around a combined sampler too";

pub(super) struct Need<'m> {
    pub(super) rule: Rule,
    pub(super) subject: Subject<'m>,
    /// The subject must be uniform across one of these scopes.
    pub(super) scopes: Scopes,
    pub(super) help: &'static str,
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
        match self.subject {
            Subject::Descriptor(id) => {
                let kind = match module.value_type(id) {
                    Some(Type::Pointer { .. }) => "pointer",
                    Some(Type::SampledImage { .. }) => "sampled image",
                    Some(Type::Image(_)) => "image",
                    _ => "handle",
                };
                format!(
                    "{opcode} uses a resource that can differ between invocations, but its {kind} {id} lacks NonUniform"
                )
            }
            _ if self.rule == Rule::DivergentDerivative => {
                format!("{opcode} takes a derivative, but only part of a quad may get here")
            }
            _ => format!("{opcode} needs the whole {group}, but only part of it may get here"),
        }
    }
}

pub(super) struct Needs<'m> {
    module: &'m Module<'m>,
    target: Target,
    /// Whether there is any branch. Without one, all invocations reach every instruction.
    has_branches: bool,
    /// Whether images and other handles can be chosen by an index.
    indexes_handles: bool,
    indexes_buffers: bool,
}

impl<'m> Needs<'m> {
    pub(super) fn new(module: &'m Module<'m>, target: Target) -> Self {
        let mut needs = Self {
            module,
            target,
            has_branches: module.functions().any(|it| it.block_count() > 1),
            indexes_handles: false,
            indexes_buffers: false,
        };
        // naga marks indexes by its own analysis, and a descriptor heap's need no mark.
        let is_implied = || {
            module
                .capabilities()
                .any(|it| it == Capability::DescriptorHeapEXT)
        };
        if target == Target::Vulkan && !is_implied() {
            for variable in module.variables() {
                let ty = variable.pointee.and_then(|it| module.ty(it));
                if matches!(
                    ty,
                    None | Some(Type::Array { .. } | Type::RuntimeArray { .. })
                ) {
                    needs.indexes_handles |= variable.class == StorageClass::UniformConstant;
                    needs.indexes_buffers |= is_buffer(variable.class);
                }
            }
        }
        needs
    }

    pub(super) fn may_be_unmet(&self) -> bool {
        self.has_branches || self.indexes_handles || self.indexes_buffers
    }

    #[inline]
    pub(super) fn visit(
        &self,
        instruction: Instruction<'m>,
        model: ExecutionModel,
        mut visit: impl FnMut(Need<'m>),
    ) {
        if self.has_branches
            && let Some(need) = self.company(instruction)
        {
            visit(need);
        }
        if self.indexes_handles || self.indexes_buffers {
            for operand in self.module.unmarked_resources(instruction) {
                let class = self.module.class_of(operand);
                let can_be_indexed = match class {
                    Some(class) if is_buffer(class) => self.indexes_buffers,
                    _ => self.indexes_handles,
                };
                if can_be_indexed {
                    visit(Need {
                        rule: Rule::MissingNonUniform,
                        subject: Subject::Descriptor(operand),
                        scopes: Scopes::invocation_group(model) | Scopes::SUBGROUP,
                        help: INDEX_CURE,
                    });
                }
            }
        }
    }

    /// The uniform control flow that `instruction` requires, if invocations must reach it together.
    #[inline]
    fn company(&self, instruction: Instruction<'m>) -> Option<Need<'m>> {
        let (facts, opcode) = (self.module.facts(instruction), instruction.opcode());
        let is_strict = self.target != Target::Vulkan;
        let (rule, help) = match opcode {
            _ if matches!(facts.role, Role::Unknown | Role::Extended) => return None,
            _ if facts.takes_derivative() && facts.reads_memory() => {
                (Rule::DivergentDerivative, SAMPLE_CURE)
            }
            _ if facts.takes_derivative() => (Rule::DivergentDerivative, DERIVATIVE_CURE),
            Opcode::ControlBarrier | Opcode::SetMeshOutputsEXT | Opcode::EmitMeshTasksEXT => {
                (Rule::DivergentBarrier, BARRIER_CURE)
            }
            _ if facts.tangle == Some(Tangle::MatrixScope) => {
                (Rule::DivergentBarrier, BARRIER_CURE)
            }
            // WGSL has no barrier for memory alone, and wants whole subgroups.
            _ if is_strict && (opcode == Opcode::MemoryBarrier || facts.is_tangled()) => {
                (Rule::DivergentBarrier, BARRIER_CURE)
            }
            _ => return None,
        };
        let scopes = match opcode {
            Opcode::MemoryBarrier => Scopes::WORKGROUP,
            // WGSL does not know that a quad lies within a subgroup.
            _ if is_strict && facts.takes_derivative() => Scopes::DRAW,
            _ => self.module.scope_of(instruction),
        };
        (!scopes.is_empty()).then_some(Need {
            rule,
            subject: Subject::Instruction(instruction),
            scopes,
            help,
        })
    }
}

impl Module<'_> {
    /// The operands through which `instruction` accesses a resource, and which lack `NonUniform`.
    fn unmarked_resources(&self, instruction: Instruction<'_>) -> impl Iterator<Item = Id> {
        let facts = self.facts(instruction);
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
        operands.filter(|&id| {
            self.is_resource(id) && self.decoration(id, Decoration::NonUniform).is_none()
        })
    }

    fn is_resource(&self, id: Id) -> bool {
        match self.value_type(id) {
            Some(Type::Pointer { class, .. }) => is_buffer(class) || class == StorageClass::Image,
            Some(Type::Image(_) | Type::SampledImage { .. }) => true,
            other => other == Some(Type::Other(Opcode::TypeAccelerationStructureKHR)),
        }
    }
}
