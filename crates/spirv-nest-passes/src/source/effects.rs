//! Finds what each function does besides computing values, and how it uses each variable.
//!
//! This is a forward pass over a function's steps. It tells three kinds of memory apart: what never changes, local
//! variables that only their own function can reach, and all the rest, in which any two pointers may alias.

use std::ops::Range;

use smallvec::SmallVec;
use spirv_nest::{
    BuiltIn, Capability, Decoration, Function, Id, Instruction, MemoryAccess, Module, Opcode,
    StorageClass, Type, Variable,
};

use super::Printer;
use crate::print::folding::CallEffects;
use crate::print::outline::Step;
use crate::print::values::{Memory, Usage};

/// A function whose steps have been planned.
pub(super) struct Routine<'m> {
    pub(super) function: Function<'m>,
    pub(super) steps: Range<usize>,
    /// The effects of the function and of its callees.
    pub(super) effects: CallEffects,
    pub(super) params: Vec<Id>,
}

/// How an instruction is planned and written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Variable,
    /// A load that is written as the memory that it reads.
    Load,
    /// A store that is written as an assignment.
    Store,
    /// An access chain, which is written as the memory that it points to.
    Chain,
    Call,
    /// Its result follows from its operands alone.
    Pure,
    /// It changes nothing, but its result depends on memory or on other invocations.
    Read,
    /// It must run, and keep its order with all reads and other effects.
    Effect,
    /// Its operands cannot be decoded, so it may do anything with any value that one of its words names.
    Unknown,
}

/// Whether the memory operands of a load or a store say nothing, or only give its alignment.
pub(super) fn is_plain_access(memory_operands: &[u32]) -> bool {
    memory_operands
        .first()
        .is_none_or(|&mask| mask & !MemoryAccess::Aligned.0 == 0)
}

/// Whether some call passes two pointers into one local variable.
pub(super) fn passes_a_variable_twice(module: &Module<'_>) -> bool {
    let is_local = |id: &Id| matches!(module.value_type(*id), Some(Type::Pointer { class, .. }) if class == StorageClass::Function);
    let mut calls = module
        .instructions()
        .filter(|it| it.opcode() == Opcode::FunctionCall);
    calls.any(|call| {
        let mut roots = crate::Set::default();
        let mut pointers = call
            .operand_words()
            .iter()
            .map(|&it| Id(it))
            .filter(is_local);
        pointers.any(|it| !roots.insert(module.pointer_root(it)))
    })
}

impl<'m> Printer<'m> {
    pub(super) fn class_of(&self, instruction: Instruction<'m>) -> Class {
        if instruction.opcode().name().is_none()
            || self.module.operands(instruction).any(|it| it.is_err())
        {
            return Class::Unknown;
        }
        let facts = self.module.facts(instruction);
        match (instruction.opcode(), instruction.operand_words()) {
            (Opcode::Variable, [_, ..]) => Class::Variable,
            (Opcode::Load, [pointer, rest @ ..])
                if is_plain_access(rest) && !self.is_volatile(Id(*pointer)) =>
            {
                Class::Load
            }
            (Opcode::Store, [pointer, _, rest @ ..])
                if is_plain_access(rest) && !self.is_volatile(Id(*pointer)) =>
            {
                Class::Store
            }
            (Opcode::AccessChain | Opcode::InBoundsAccessChain, [_, ..])
            | (Opcode::PtrAccessChain | Opcode::InBoundsPtrAccessChain, [_, _, ..]) => Class::Chain,
            (Opcode::FunctionCall, [_, ..]) => Class::Call,
            _ if instruction.result_id().is_none() || facts.writes_memory() => Class::Effect,
            (Opcode::Undef, _) => Class::Pure,
            _ if facts.is_pure() => Class::Pure,
            // These order other reads, or give a new result each time.
            (Opcode::Load | Opcode::AtomicLoad | Opcode::ReadClockKHR | Opcode::ExtInst, _) => {
                Class::Effect
            }
            _ if facts.reads_memory() || facts.is_tangled() => Class::Read,
            _ => Class::Effect,
        }
    }

    pub(super) fn storage_class_of(&self, pointer: Id) -> Option<StorageClass> {
        match self.module.value_type(pointer)? {
            Type::Pointer { class, .. } => Some(class),
            _ => None,
        }
    }

    fn is_volatile(&self, pointer: Id) -> bool {
        let root = self.values[pointer].root;
        match root.filter(|&it| self.values[it].usage.contains(Usage::GLOBAL)) {
            Some(global) => self.volatile.contains(&global),
            None => {
                self.grammar.has_volatile
                    && self.storage_class_of(pointer) != Some(StorageClass::Function)
            }
        }
    }

    /// The ids among the operands of an instruction. For an unknown one, each word that could be one.
    pub(super) fn ids_in(&self, instruction: Instruction<'m>, class: Class) -> SmallVec<[Id; 8]> {
        if class == Class::Unknown {
            let words = instruction.operand_words().iter().map(|&it| Id(it));
            return words
                .filter(|&it| self.is_in_reach(it, instruction))
                .collect();
        }
        self.module
            .operands(instruction)
            .flatten()
            .filter_map(|it| it.id())
            .collect()
    }

    /// Whether `id` is defined before `user`, outside functions or in the same one.
    pub(super) fn is_in_reach(&self, id: Id, user: Instruction<'m>) -> bool {
        self.module.definition(id).is_some_and(|it| {
            let function = self.module.function_at(it.offset());
            it.offset() < user.offset()
                && (function.is_none() || function == self.module.function_at(user.offset()))
        })
    }

    /// Decides which global variables can change.
    pub(super) fn find_variables(&mut self) {
        let module = self.module;
        // Tracing a ray or reporting a hit changes some built-in inputs.
        let traces_rays = module
            .capabilities()
            .any(|it| any_of!(it, Capability: RayTracingKHR RayTracingNV));
        let volatile_types: crate::Set<Id> = module
            .annotations()
            .filter(|it| it.kind() == Decoration::Volatile)
            .map(|it| it.target())
            .collect();
        for Variable {
            id, class, pointee, ..
        } in module.variables()
        {
            let block = pointee.map(|it| module.type_table().innermost_element(it));
            let is_volatile = volatile_types.contains(&id)
                || block.is_some_and(|it| volatile_types.contains(&it));
            let built_in = module
                .decoration(id, Decoration::BuiltIn)
                .and_then(|it| it.value());
            let is_constant = match class {
                _ if is_volatile => false,
                StorageClass::Input => {
                    !traces_rays && built_in != Some(BuiltIn::HelperInvocation.0)
                }
                StorageClass::Uniform => {
                    block.is_some_and(|it| module.decoration(it, Decoration::BufferBlock).is_none())
                }
                _ => any_of!(class, StorageClass: PushConstant UniformConstant),
            };
            self.volatile.extend(is_volatile.then_some(id));
            let value = &mut self.values[id];
            (value.root, value.memory) = (
                Some(id),
                if is_constant {
                    Memory::Constant
                } else {
                    Memory::Shared
                },
            );
        }
    }

    pub(super) fn find_effects(
        &mut self,
        function: Function<'m>,
        steps: Range<usize>,
    ) -> Routine<'m> {
        let params: Vec<Id> = function.params().map(|it| it.id()).collect();
        for &param in &params {
            if self.storage_class_of(param).is_some() {
                let value = &mut self.values[param];
                (value.root, value.memory, value.usage) =
                    (Some(param), Memory::Shared, Usage::PARAMETER);
            }
        }
        for instruction in function
            .instructions()
            .filter(|&it| !self.module.facts(it).is_debug_info())
        {
            self.used.extend(
                self.module
                    .operands(instruction)
                    .flatten()
                    .filter_map(|it| it.id()),
            );
        }
        let mut effects = CallEffects::empty();
        for index in steps.clone() {
            let position = index as u32;
            match self.outline.steps[index] {
                Step::Code(instruction) => effects |= self.effects_of(instruction, position),
                Step::Discard => effects |= CallEffects::WRITES,
                Step::Copy { value, .. } | Step::Return(Some(value)) => {
                    self.escape(value, position)
                }
                Step::Declare {
                    param,
                    value: Some(value),
                    ..
                } => self.note_argument(param, value, position),
                Step::Assign { edge, .. } | Step::Repeat { edge, .. } => {
                    let mut params = edge.target().into_iter().flat_map(|it| it.params());
                    for &argument in edge.args() {
                        let param = params.next().map_or(Id(0), |it| it.id());
                        self.note_argument(param, argument, position);
                    }
                }
                _ => {}
            }
        }
        for &param in &params {
            match self.is_passed_by_value(param) {
                true => self.values[param].memory = Memory::Constant,
                // Callers take the function for a writer of all that it can see change.
                false if self.values[param].root.is_some() => {
                    self.values[param].usage |= Usage::WRITTEN
                }
                false => {}
            }
        }
        Routine {
            function,
            steps,
            effects,
            params,
        }
    }

    /// Notes that the block parameter `param` is assigned `argument`.
    fn note_argument(&mut self, param: Id, argument: Id, position: u32) {
        self.escape(argument, position);
        // Debug information gives each value of a variable the variable's name. The assignment shows that name
        // already, so `i++` need not become `let i_1 = i + 1; i = i_1`.
        if self.module.display_name(argument) == self.module.display_name(param) {
            self.values[argument].name = 0;
        }
    }

    /// Whether a parameter points to memory that cannot change during the call.
    fn is_passed_by_value(&self, param: Id) -> bool {
        self.storage_class_of(param)
            .is_some_and(|it| any_of!(it, StorageClass: Function UniformConstant))
            && !self.may_alias_params
            && !self.values[param].usage.contains(Usage::WRITTEN)
            && self.module.decoration(param, Decoration::Aliased).is_none()
    }

    /// Notes a use of the memory behind `pointer`, and returns what callers can see of it, other than through their
    /// arguments.
    fn access(&mut self, pointer: Id, usage: Usage, position: u32) -> CallEffects {
        let root = self.values.note_access(pointer, usage, position);
        let mut effects = CallEffects::empty();
        if matches!(root.memory, Memory::Shared | Memory::None)
            && !root.usage.contains(Usage::PARAMETER)
        {
            effects.set(CallEffects::READS, usage.contains(Usage::READ));
            effects.set(CallEffects::WRITES, usage.contains(Usage::WRITTEN));
        }
        effects
    }

    /// Like [`access`](Self::access), for an operand that need not be a pointer. It never counts as the first store
    /// to a variable.
    fn pass(&mut self, operand: Id, usage: Usage, position: u32) -> CallEffects {
        if self.storage_class_of(operand).is_none() {
            return CallEffects::empty();
        }
        self.access(operand, Usage::empty(), position);
        self.access(operand, usage, position)
    }

    /// Notes that `value`, if it is a pointer, becomes part of another value, which this pass does not follow.
    fn escape(&mut self, value: Id, position: u32) {
        let Some(root) = self.values[value].root else {
            return;
        };
        self.pass(value, Usage::WRITTEN, position);
        self.escaped.insert(root);
        if self.values[root].memory == Memory::Local {
            self.values[root].memory = Memory::Shared;
        }
    }

    fn effects_of(&mut self, instruction: Instruction<'m>, position: u32) -> CallEffects {
        let class = self.class_of(instruction);
        let (id, operands) = (
            instruction.result_id().unwrap_or(Id(0)),
            self.ids_in(instruction, class),
        );
        // Compilers of kernels name every value, so there a name is no reason to keep a value on a line of its own.
        let keeps_name = class == Class::Variable || !self.is_kernel;
        self.values[id].name = u32::from(keeps_name && self.module.display_name(id).is_some());
        if instruction.opcode().facts().comparison().is_some() {
            operands
                .iter()
                .for_each(|&it| self.names.note_test(it, instruction));
        }
        match (class, &operands[..]) {
            (Class::Variable, initializer) => {
                initializer.iter().for_each(|&it| self.escape(it, position));
                let value = &mut self.values[id];
                (value.root, value.memory) = (Some(id), Memory::Local);
                // A variable with an initializer is declared where it stands.
                value.first_use = if initializer.is_empty() { 0 } else { position };
                CallEffects::empty()
            }
            (Class::Load, &[pointer, ..]) => self.access(pointer, Usage::READ, position),
            (Class::Store, &[pointer, stored, ..]) => {
                self.escape(stored, position);
                self.names.note_store(pointer, stored);
                self.access(pointer, Usage::WRITTEN, position)
            }
            (Class::Chain, &[base, ..]) => {
                self.values[id].root = self.values[base].root.or(Some(base));
                self.access(base, Usage::empty(), position)
            }
            (Class::Call, [callee, arguments @ ..]) if self.routine_of.contains_key(callee) => {
                self.effects_of_call(self.routine_of[callee], arguments, position)
            }
            _ => self.effects_of_other(instruction, class, &operands, position),
        }
    }

    fn effects_of_call(&mut self, callee: usize, arguments: &[Id], position: u32) -> CallEffects {
        let mut effects = self.routines[callee].effects;
        for (number, &argument) in arguments.iter().enumerate() {
            let param = self.routines[callee].params.get(number).copied();
            if param.is_none_or(|it| self.escaped.contains(&it)) {
                self.escape(argument, position);
            }
            let usage = param.map_or(Usage::WRITTEN, |it| self.values[it].usage & Usage::WRITTEN);
            effects |= self.pass(argument, usage | Usage::READ, position);
        }
        effects
    }

    fn effects_of_other(
        &mut self,
        instruction: Instruction<'m>,
        class: Class,
        operands: &[Id],
        position: u32,
    ) -> CallEffects {
        let (mut effects, usage) = match class {
            Class::Pure => (CallEffects::empty(), Usage::empty()),
            _ if instruction.opcode() == Opcode::Unreachable => {
                (CallEffects::empty(), Usage::empty())
            }
            Class::Read => (CallEffects::READS, Usage::READ),
            _ => (
                CallEffects::READS | CallEffects::WRITES,
                Usage::READ | Usage::WRITTEN,
            ),
        };
        effects.set(
            CallEffects::TANGLED,
            self.module.facts(instruction).is_tangled(),
        );
        let may_keep_pointers = matches!(class, Class::Pure | Class::Call | Class::Unknown)
            || instruction.opcode() == Opcode::Store
            || instruction
                .result_id()
                .is_some_and(|it| self.storage_class_of(it).is_some());
        for &operand in operands {
            self.pass(operand, usage, position);
            if may_keep_pointers {
                self.escape(operand, position);
            }
        }
        effects
    }
}
