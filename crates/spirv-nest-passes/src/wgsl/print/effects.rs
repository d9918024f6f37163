//! Finds what each function does besides computing values, and how it uses each variable.
//!
//! This is a forward pass over a function's steps. Callees come first, so a call knows its effects.

use std::ops::Range;

use bitflags::bitflags;
use spirv_nest::op::ImageAccess;
use spirv_nest::{Function, Id, Instruction, Module, Opcode, StorageClass, Type};

use super::Printer;
use super::outline::Step;
use super::values::{Memory, Usage};
use crate::lower::ATOMICS;
use crate::lower::sampling::{COMPARING, samples};

bitflags! {
    /// What running some code may do.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(in crate::wgsl) struct Effects: u16 {
        /// It reads a global variable that can change.
        const READS = 1;
        /// It writes a global variable, or does something else that must stay in its place.
        const WRITES = 1 << 1;
        /// It writes a buffer or a texture.
        const WRITES_RESOURCE = 1 << 2;
        const DERIVATIVE = 1 << 3;
        const SUBGROUP = 1 << 4;
        const BARRIER = 1 << 5;
        const DISCARDS = 1 << 6;
        /// It has an atomic that is made of a loop of compare-exchanges.
        const SPINS = 1 << 7;
        /// It has a shuffle whose distance is not a constant, so WGSL's analysis may not find it uniform.
        const VARIABLE_SHUFFLE = 1 << 8;
        /// One of its derivatives, subgroup operations or barriers is not sure to be in uniform control flow.
        const MAY_DIVERGE = 1 << 9;
    }
}

impl Effects {
    /// The effects that depend on which invocations run the code together.
    pub(super) const TANGLED: Self = Self::DERIVATIVE.union(Self::SUBGROUP).union(Self::BARRIER);
}

/// A function that an entry point needs.
pub(super) struct Routine<'m> {
    pub(super) function: Function<'m>,
    pub(super) steps: Range<usize>,
    pub(super) is_entry_point: bool,
    /// The effects of the function and of its callees.
    pub(super) effects: Effects,
    pub(super) params: Vec<Id>,
    /// The global variables and the functions that its own text uses.
    pub(super) globals: Vec<Id>,
}

impl<'m> Printer<'m, '_> {
    pub(super) fn find_effects(&mut self, routine: &mut Routine<'m>) {
        for param in routine.function.params() {
            let (is_handle, value) = (
                is_handle(self.module, param.ty()),
                &mut self.values[param.id()],
            );
            if is_handle || matches!(self.module.ty(param.ty()), Some(Type::Pointer { .. })) {
                (value.root, value.memory) = (Some(param.id()), Memory::Local);
                value.usage = Usage::PARAMETER;
                value.usage.set(Usage::HANDLE, is_handle);
            }
        }
        // In WGSL, invocations reconverge after a construct, unless a `return` can leave it.
        let (mut depth, mut may_have_returned) = (0_usize, false);
        let mut conditional = Vec::new();
        for position in routine.steps.clone() {
            let effects = match self.outline.steps[position] {
                Step::Code(instruction) => self.effects_of(instruction, position as u32),
                Step::Copy { param, value } => {
                    self.values[param].root = self.values[value].root;
                    continue;
                }
                Step::Discard => Effects::WRITES | Effects::DISCARDS,
                Step::If(_) | Step::Switch(_) | Step::Case { .. } | Step::Loop { .. } => {
                    depth += 1;
                    continue;
                }
                Step::End => {
                    depth = depth.saturating_sub(1);
                    continue;
                }
                Step::Return(_) => {
                    may_have_returned = true;
                    continue;
                }
                _ => continue,
            };
            if effects.intersects(Effects::TANGLED) && (depth > 0 || may_have_returned) {
                conditional.push(position);
            }
            routine.effects |= effects;
        }
        if !conditional.is_empty() && !self.is_reached_uniformly(routine, &conditional) {
            routine.effects |= Effects::MAY_DIVERGE;
        }
        // The caller passes a value where the callee never writes through the pointer.
        for &param in &routine.params {
            let value = &mut self.values[param];
            if value.memory == Memory::Local && !value.usage.contains(Usage::WRITTEN) {
                value.memory = Memory::Constant;
            }
        }
    }

    /// Notes a use of the variable behind `pointer`, and returns the effects of that use that a caller can observe.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn access(&mut self, pointer: Id, usage: Usage, position: u32) -> Effects {
        let root = self.values.note_access(pointer, usage, position);
        match root.memory {
            Memory::Private | Memory::Shared if usage.contains(Usage::WRITTEN) => Effects::WRITES,
            Memory::Private | Memory::Shared if usage.contains(Usage::READ) => Effects::READS,
            _ => Effects::empty(),
        }
    }

    fn write(&mut self, pointer: Id, usage: Usage, position: u32) -> Effects {
        let root = self.values[pointer]
            .root
            .filter(|&it| self.values[it].memory == Memory::Shared);
        let is_resource = root.is_some_and(|it| self.slot_of(it).is_some());
        self.access(pointer, usage | Usage::WRITTEN, position)
            | if is_resource {
                Effects::WRITES_RESOURCE
            } else {
                Effects::empty()
            }
    }

    fn effects_of(&mut self, instruction: Instruction<'m>, position: u32) -> Effects {
        let (opcode, words) = (instruction.opcode(), instruction.operand_words());
        let first = Id(words.first().copied().unwrap_or(0));
        let id = instruction.result_id().unwrap_or(Id(0));
        match opcode {
            Opcode::Variable => {
                let value = &mut self.values[id];
                (value.root, value.memory) = (Some(id), Memory::Local);
                // A variable with an initializer is declared where it stands.
                value.first_use = if words.len() > 1 { position } else { 0 };
                Effects::empty()
            }
            Opcode::Load if !self.holds_handles(first) => self.access(first, Usage::READ, position),
            Opcode::Store => self.write(first, Usage::empty(), position),
            Opcode::Load
            | Opcode::AccessChain
            | Opcode::InBoundsAccessChain
            | Opcode::CopyObject
            | Opcode::Image
            | Opcode::ImageTexelPointer
            | Opcode::SampledImage => {
                self.values[id].root = self.values[first].root;
                let is_indexed = any_of!(opcode, Opcode: AccessChain InBoundsAccessChain)
                    && self.holds_handles(first)
                    && words[1..]
                        .iter()
                        .any(|&it| self.module.scalar(Id(it)).is_none());
                self.access(
                    first,
                    if is_indexed {
                        Usage::INDEXED
                    } else {
                        Usage::empty()
                    },
                    position,
                )
            }
            Opcode::FunctionCall => {
                self.effects_of_call(first, words.get(1..).unwrap_or_default(), position)
            }
            Opcode::ControlBarrier => Effects::WRITES | Effects::BARRIER,
            Opcode::DemoteToHelperInvocation => Effects::WRITES | Effects::DISCARDS,
            Opcode::ImageQueryLevels | Opcode::ImageQuerySizeLod => {
                let is_base = words.get(1).is_some_and(|&it| self.is_zero(Id(it)));
                self.access(
                    first,
                    if is_base {
                        Usage::empty()
                    } else {
                        Usage::NEEDS_2D
                    },
                    position,
                )
            }
            _ if opcode.facts().is_pure() || opcode == Opcode::ExtInst => Effects::empty(),
            _ if ATOMICS.contains(&opcode) => {
                self.mark_atomic(first);
                let mut loops = Effects::empty();
                loops.set(Effects::SPINS, self.needs_exchange_loop(instruction));
                // WGSL has atomics only in memory that can be written.
                self.write(first, Usage::READ, position) | loops
            }
            _ => self.effects_of_collective(instruction, position),
        }
    }

    /// The effects of an instruction that uses an image, or that communicates with other invocations.
    fn effects_of_collective(&mut self, instruction: Instruction<'m>, position: u32) -> Effects {
        let (opcode, facts) = (instruction.opcode(), instruction.opcode().facts());
        let mut effects = Effects::empty();
        effects.set(Effects::DERIVATIVE, facts.takes_derivative());
        effects.set(
            Effects::SUBGROUP,
            facts.is_tangled() && !facts.takes_derivative(),
        );
        if any_of!(opcode, Opcode: GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformShuffleXor)
        {
            let distance = instruction
                .operand_ids()
                .and_then(|[_, _, it]| self.module.scalar(it));
            effects.set(Effects::VARIABLE_SHUFFLE, distance.is_none());
        }
        let Some(access) = instruction.decode::<ImageAccess>() else {
            return effects;
        };
        if opcode == Opcode::ImageWrite {
            return self.write(access.image, Usage::empty(), position);
        }
        let mut usage = Usage::READ;
        if samples(opcode) {
            usage |= if COMPARING.contains(&opcode) {
                Usage::COMPARED
            } else {
                Usage::FILTERED
            };
            if let Some(sampler) = self.sampler_of(access.image) {
                self.access(sampler, usage, position);
            }
        }
        usage.set(Usage::NEEDS_2D, !self.suits_1d(&access));
        effects | self.access(access.image, usage, position)
    }

    fn effects_of_call(&mut self, callee: Id, arguments: &[u32], position: u32) -> Effects {
        let Some(&index) = self.routine_of.get(&callee) else {
            self.session.refuse(
                "a call of a function that is recursive or has no body",
                Some(callee),
            );
            return Effects::WRITES;
        };
        let mut effects = self.routines[index].effects;
        for (number, &argument) in arguments.iter().enumerate() {
            let Some(&param) = self.routines[index].params.get(number) else {
                break;
            };
            let usage = self.values[param].usage & (Usage::READ | Usage::WRITTEN | Usage::FILTERED);
            if self.values[Id(argument)].root.is_some() {
                // A call never counts as a variable's first store.
                self.access(Id(argument), Usage::empty(), position);
                effects |= self.access(Id(argument), usage, position);
            }
        }
        effects
    }

    /// Whether `pointer` points to an image or a sampler, or to an array of them.
    #[inline]
    pub(super) fn holds_handles(&self, pointer: Id) -> bool {
        self.values[pointer]
            .root
            .is_some_and(|it| self.values[it].usage.contains(Usage::HANDLE))
    }
}

/// Whether a type is that of an image or a sampler, of an array of them, or of a pointer to one of those.
pub(super) fn is_handle(module: &Module<'_>, ty: Id) -> bool {
    matches!(
        module.ty(ty),
        Some(
            Type::Pointer {
                class: StorageClass::UniformConstant,
                ..
            } | Type::Image(_)
                | Type::Sampler
                | Type::SampledImage { .. }
        )
    )
}
