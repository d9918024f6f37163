//! What each function does with the global variables.
//!
//! One scan of the code finds each access to a pointer or a handle. Each access is then traced to its
//! [origins](super::origins). An access to a parameter becomes an access to the argument in every caller, so a
//! helper that is called with different resources does not mix them up. An entry point does what the
//! functions that it can reach do.

use std::sync::LazyLock;

use smallvec::{SmallVec, smallvec};

use super::budget::Budget;
use super::fields::Field;
use super::origins::{Carrier, Carriers, Flow, Origin, Transfers};
use super::push_constants::{Bytes, bytes_behind, hull};
use super::types::Types;
use super::{ReflectError, Result, Sampling};
use crate::analysis::CallGraph;
use crate::binary::{Facts, Id, Instruction, MemoryUse, Opcode, Role, StorageClass};
use crate::collections::{Relation, Set};
use crate::module::{Function, IdMap, Module, callee};

bitflags::bitflags! {
    /// What code may do with a resource.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Access: u32 {
        /// The code reads the contents, in any way.
        const READ = 1;
        /// The code writes the contents, in any way.
        const WRITE = 2;
        /// The code has an atomic operation on the contents.
        const ATOMIC = 4;
        /// The code samples the image, or samples with the sampler, without comparing depths.
        const SAMPLE = 8;
        /// The code compares depths in the image, or with the sampler.
        const COMPARE = 16;
    }
}

/// One thing that a function does. The ids are values until the action is traced, and then variables.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Action {
    /// An access through a pointer or a handle. An empty one only refers to a variable.
    Access(Id, Access),
    /// A use of a sampled image together with its sampler.
    Sample(Id, Access),
    /// A use of an image with a sampler.
    Pair(Id, Id, Access),
    /// A read of the push constants from one offset to another.
    Push(u64, u64),
}

/// A function, an action in it, and for each id of the action the field that is meant, if it is a struct.
type Untraced = (Id, Action, [Option<Field>; 2]);

/// Numbers the global variables, so that a table of them is small.
struct Globals {
    /// The position of each, plus one.
    positions: IdMap<u32>,
    count: usize,
}

/// A value for each global variable, by its position in [`Globals`].
type PerGlobal<T> = SmallVec<[T; 24]>;

impl Globals {
    fn new(module: &Module<'_>) -> Self {
        let (mut positions, mut count) = (IdMap::for_module(module), 0);
        for variable in module.variables() {
            count += 1;
            positions.set(variable.id, count as u32);
        }
        Self { positions, count }
    }

    #[inline]
    fn position(&self, id: Id) -> Option<usize> {
        (self.positions.get(id) as usize).checked_sub(1)
    }
}

pub(super) struct Usage {
    globals: Globals,
    actions: Relation<Id, Action>,
    /// `None` if the module has no calls.
    calls: Option<CallGraph>,
}

/// What some functions do together.
pub(super) struct Used<'a> {
    globals: &'a Globals,
    /// The access to each variable, or `None` for one that the functions do not refer to.
    variables: PerGlobal<Option<Access>>,
    pub(super) samplings: Vec<Sampling>,
    pub(super) push_constants: Option<Bytes>,
}

impl Used<'_> {
    pub(super) fn contains(&self, variable: Id) -> bool {
        self.access(variable).is_some()
    }

    /// `None` if the variable is not used.
    pub(super) fn access(&self, variable: Id) -> Option<Access> {
        self.variables[self.globals.position(variable)?]
    }

    fn entry(&mut self, variable: Id) -> Option<&mut Option<Access>> {
        Some(&mut self.variables[self.globals.position(variable)?])
    }
}

impl Usage {
    pub(super) fn new(module: &Module<'_>, types: &Types, budget: &Budget) -> Result<Self> {
        let globals = Globals::new(module);
        let mut scan = Scan {
            module,
            types,
            budget,
            carriers: Carriers::new(module),
            globals: &globals,
            last_users: smallvec![None; globals.count],
            transfers: Transfers::default(),
            traced: Vec::with_capacity(32),
            untraced: Vec::with_capacity(32),
        };
        module.functions().try_for_each(|it| scan.function(it))?;
        let mut tracer = Tracer {
            module,
            budget,
            flow: Flow::new(module, scan.transfers, &scan.carriers, budget)?,
            lifted: Set::default(),
            traced: scan.traced,
            untraced: scan.untraced,
        };
        while let Some((function, action, fields)) = tracer.untraced.pop() {
            tracer.trace(function, action, fields)?;
        }
        Ok(Self {
            globals,
            actions: Relation::new(tracer.traced),
            calls: module.calls().next().map(|_| CallGraph::new(module)),
        })
    }

    /// What `root` and the functions that it calls do.
    pub(super) fn reachable_from(&self, root: Id, budget: &Budget) -> Result<Used<'_>> {
        let Some(calls) = &self.calls else {
            return self.of([root], budget);
        };
        let functions = calls.reachable_from([root]);
        budget.spend(functions.iter().map(|&it| calls.callees(it).len()).sum())?;
        self.of(functions, budget)
    }

    pub(super) fn of(
        &self,
        functions: impl IntoIterator<Item = Id> + Clone,
        budget: &Budget,
    ) -> Result<Used<'_>> {
        let lists = || functions.clone().into_iter().map(|it| self.actions.get(it));
        let mut used = Used {
            globals: &self.globals,
            variables: smallvec![None; self.globals.count],
            samplings: Vec::new(),
            push_constants: None,
        };
        for actions in lists() {
            budget.spend(1 + actions.len())?;
            for &action in actions {
                if let Action::Access(variable, access) = action
                    && access.is_empty()
                    && let Some(entry) = used.entry(variable)
                {
                    *entry = Some(access);
                }
            }
        }
        // Tracing can lead to a resource that only other entry points refer to. Such accesses are left out.
        for &action in lists().flatten() {
            let mut add = |id, access| used.entry(id)?.as_mut().map(|it| *it |= access);
            match action {
                Action::Access(variable, access) => _ = add(variable, access),
                Action::Pair(image, sampler, access) => {
                    if add(image, Access::empty()).is_some()
                        && add(sampler, access - Access::READ).is_some()
                    {
                        add(image, access);
                        used.samplings.push(Sampling {
                            image,
                            sampler,
                            is_comparison: access.contains(Access::COMPARE),
                        });
                    }
                }
                Action::Push(start, end) => {
                    let earlier = used.push_constants.take().unwrap_or(start..end);
                    used.push_constants = Some(hull(earlier, &(start..end)));
                }
                Action::Sample(..) => {}
            }
        }
        used.samplings.sort_unstable();
        used.samplings.dedup();
        Ok(used)
    }
}

/// Whether no operand of an instruction can be a pointer or a handle. That is so for most code.
#[inline]
fn takes_only_numbers(opcode: Opcode, facts: Facts) -> bool {
    match opcode {
        Opcode::Select | Opcode::Bitcast | Opcode::CopyObject | Opcode::Phi => false,
        Opcode::VectorShuffle
        | Opcode::VectorTimesScalar
        | Opcode::MatrixTimesVector
        | Opcode::VectorTimesMatrix
        | Opcode::MatrixTimesMatrix
        | Opcode::Dot
        | Opcode::CompositeExtract
        | Opcode::Label
        | Opcode::Branch => true,
        _ => facts.is_pure() && facts.works_by_component() && facts.forwarding().is_none(),
    }
}

/// Whether the scan can pass over an instruction.
fn is_irrelevant(opcode: Opcode, facts: Facts) -> bool {
    facts.is_debug_info() || takes_only_numbers(opcode, facts)
}

/// The core opcodes whose instructions are all [irrelevant](is_irrelevant). One lookup here is much
/// faster than the branches that it replaces.
static IRRELEVANT: LazyLock<[bool; 512]> = LazyLock::new(|| {
    std::array::from_fn(|number| {
        let opcode = Opcode(number as u16);
        !opcode.is_extended() && is_irrelevant(opcode, opcode.facts())
    })
});

/// The pass over the code. Both lists pair a function with what it does.
struct Scan<'a> {
    module: &'a Module<'a>,
    types: &'a Types,
    budget: &'a Budget,
    carriers: Carriers,
    globals: &'a Globals,
    /// For each global variable, the last function that has referred to it.
    last_users: PerGlobal<Option<Id>>,
    transfers: Transfers,
    traced: Vec<(Id, Action)>,
    untraced: Vec<Untraced>,
}

impl Scan<'_> {
    fn function(&mut self, function: Function<'_>) -> Result<()> {
        let (module, id) = (self.module, function.id());
        for (position, param) in function.params().enumerate() {
            if self.carrier_of(param.id()).is_some() {
                self.transfers.params.insert(param.id(), (id, position));
            }
        }
        let irrelevant = &*IRRELEVANT;
        for instruction in function.instructions() {
            let opcode = instruction.opcode();
            if irrelevant.get(usize::from(opcode.0)) == Some(&true) {
                continue;
            }
            let is_in_table = usize::from(opcode.0) < irrelevant.len() && !opcode.is_extended();
            if !is_in_table && is_irrelevant(opcode, module.facts(instruction)) {
                continue;
            }
            let mut outcome = Ok(());
            let known = module.visit_ids(instruction, |operand, index| {
                if !self.is_plain(operand)
                    && let Err(error) = self.operand(id, instruction, operand, index)
                {
                    outcome = Err(error);
                }
            });
            outcome?;
            if known.is_err() {
                // Any word may be an id, so every one that is defined counts as an operand.
                for (index, &word) in instruction.words().iter().enumerate().skip(1) {
                    if module.definition(Id(word)).is_some() {
                        self.operand(id, instruction, Id(word), index)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn carrier_of(&self, value: Id) -> Option<Carrier> {
        self.carriers.get(self.module.type_of(value)?)
    }

    /// Whether `operand` is certainly defined, and neither a global variable nor a carrier.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn is_plain(&self, operand: Id) -> bool {
        let offset = self.module.definition_offset_or_zero(operand);
        // If the definition has a result type, this word is it. If not, the answer is at worst a
        // harmless `false`.
        let ty = Id(self.module.words().get(offset + 1).copied().unwrap_or(0));
        (offset != 0) & self.globals.position(operand).is_none() & self.carriers.get(ty).is_none()
    }

    /// Notes what `user` does with the `operand` in its word `index`.
    fn operand(
        &mut self,
        function: Id,
        user: Instruction<'_>,
        operand: Id,
        index: usize,
    ) -> Result<()> {
        let (module, facts) = (self.module, self.module.facts(user));
        let Some(definition) = module.definition(operand) else {
            let (id, offset) = (operand, user.offset());
            return match module.has_unknown_opcodes() {
                true => Ok(()),
                false => Err(ReflectError::Undefined { id, offset }),
            };
        };
        if definition.opcode().role() == Role::Variable {
            self.refer_to(function, operand);
        }
        // A pure instruction at most passes a pointer or a handle on, and tracing follows that.
        if facts.is_pure() && user.opcode() != Opcode::Select {
            return Ok(());
        }
        let carrier = (definition.result_type()).and_then(|ty| self.carriers.get(ty));
        match carrier {
            // A sized copy can read past the type that its pointer points to.
            Some(Carrier::PushConstants) if user.opcode() == Opcode::CopyMemorySized => {
                self.read_push_constants(function, module.pointer_root(operand))?;
            }
            Some(Carrier::PushConstants) => self.read_push_constants(function, operand)?,
            Some(carrier) => self.use_carrier(function, user, facts, (operand, carrier), index),
            None => {}
        }
        Ok(())
    }

    fn refer_to(&mut self, function: Id, variable: Id) {
        let mut next = Some(variable);
        while let Some(variable) = next
            && let Some(position) = self.globals.position(variable)
            && self.last_users[position].replace(function) != Some(function)
        {
            (self.traced).push((function, Action::Access(variable, Access::empty())));
            // A variable that holds a pointer can start with the address of another.
            next = self.module.variable(variable).and_then(|it| it.initializer);
        }
    }

    /// A pointer that is passed on counts as read too, so pointers to push constants need no tracing.
    fn read_push_constants(&mut self, function: Id, pointer: Id) -> Result<()> {
        let module = self.module;
        let block = (module.variable(module.pointer_root(pointer)))
            .filter(|it| it.class == StorageClass::PushConstant)
            .filter(|it| self.globals.position(it.id).is_some());
        if let Some(ty) = block.and_then(|it| it.pointee) {
            let ty = self.types.index_of(ty);
            let bytes = bytes_behind(module, self.types, ty, pointer, self.budget)?;
            (self.traced).push((function, Action::Push(bytes.start, bytes.end)));
        }
        Ok(())
    }

    fn use_carrier(
        &mut self,
        function: Id,
        user: Instruction<'_>,
        facts: Facts,
        (operand, carrier): (Id, Carrier),
        index: usize,
    ) {
        let (opcode, transfers) = (user.opcode(), &mut self.transfers);
        let mut access = Access::empty();
        access.set(Access::READ, facts.reads_memory());
        access.set(Access::WRITE, facts.writes_memory());
        match (opcode, index, carrier) {
            (Opcode::Store, 2, _)
            | (Opcode::CopyMemory | Opcode::CopyMemorySized, 2, Carrier::Indirect) => {
                return (transfers.stores).extend(user.id(1).map(|target| (target, operand)));
            }
            (Opcode::ReturnValue, ..) => return transfers.returns.push((function, operand)),
            (Opcode::FunctionCall, ..)
                if callee(user).is_some_and(|it| self.module.function(it).is_some()) =>
            {
                return;
            }
            // A function without a body, like an unknown instruction, may do anything with what it gets.
            (Opcode::FunctionCall, ..) => {}
            (.., Carrier::Indirect) if facts.role != Role::Unknown => return,
            _ => {}
        }
        match opcode.memory_use() {
            MemoryUse::Plain => {}
            MemoryUse::Copy if index == 1 => access = Access::WRITE,
            MemoryUse::Copy | MemoryUse::Load => access = Access::READ,
            MemoryUse::Atomic => access |= Access::ATOMIC,
            MemoryUse::Query => access = Access::empty(),
            MemoryUse::Compare => access |= Access::COMPARE,
        }
        let uses_sampler = carrier == Carrier::SampledImage && facts.reads_memory();
        if uses_sampler && !access.contains(Access::COMPARE) {
            access |= Access::SAMPLE;
        }
        if uses_sampler {
            (self.untraced).push((
                function,
                Action::Sample(operand, access - Access::WRITE),
                [None; 2],
            ));
        } else if !access.is_empty() {
            (self.untraced).push((function, Action::Access(operand, access), [None; 2]));
        }
    }
}

/// Turns actions on values into actions on variables.
struct Tracer<'a> {
    module: &'a Module<'a>,
    budget: &'a Budget,
    flow: Flow<'a>,
    /// What each function has passed on to its callers: the origins, and the action without its ids. Nothing
    /// is passed on twice, so recursion ends, and many uses of a parameter cost no more than one.
    lifted: Set<(Id, [Origin; 2], Action)>,
    traced: Vec<(Id, Action)>,
    untraced: Vec<Untraced>,
}

impl Tracer<'_> {
    fn trace(
        &mut self,
        function: Id,
        action: Action,
        [first, second]: [Option<Field>; 2],
    ) -> Result<()> {
        match action {
            Action::Access(value, access) => {
                for origin in self.flow.origins(function, value, first, false)? {
                    self.record(function, [origin; 2], |id, _| Action::Access(id, access))?;
                }
            }
            Action::Sample(value, access) => {
                for origin in self.flow.origins(function, value, first, true)? {
                    match origin {
                        Origin::Pair { image, sampler } => {
                            (self.untraced).push((
                                function,
                                Action::Pair(image, sampler, access),
                                [None; 2],
                            ));
                        }
                        Origin::Resource(id) => {
                            self.traced.push((function, Action::Pair(id, id, access)));
                        }
                        Origin::Param(..) => {
                            self.record(function, [origin; 2], |id, _| Action::Sample(id, access))?;
                        }
                    }
                }
            }
            Action::Pair(image, sampler, access) => {
                let samplers = self.flow.origins(function, sampler, second, false)?;
                let images = self.flow.origins(function, image, first, false)?;
                // One of the two can come from a descriptor heap, and the other is still used.
                match (images.is_empty(), samplers.is_empty()) {
                    (false, true) => {
                        (self.untraced).push((function, Action::Access(image, access), [first; 2]))
                    }
                    (true, false) => (self.untraced).push((
                        function,
                        Action::Access(sampler, access - Access::READ),
                        [second; 2],
                    )),
                    _ => {}
                }
                for image in images {
                    for &sampler in &samplers {
                        self.record(function, [image, sampler], |x, y| {
                            Action::Pair(x, y, access)
                        })?;
                    }
                }
            }
            Action::Push(..) => {}
        }
        Ok(())
    }

    /// Records an action on two origins: in `function` if both are resources, and otherwise in each caller.
    fn record(
        &mut self,
        function: Id,
        origins: [Origin; 2],
        action: impl Fn(Id, Id) -> Action,
    ) -> Result<()> {
        self.budget.spend(2)?;
        if let [Origin::Resource(first), Origin::Resource(second)] = origins {
            self.traced.push((function, action(first, second)));
            return Ok(());
        }
        if !self
            .lifted
            .insert((function, origins, action(Id(0), Id(0))))
        {
            return Ok(());
        }
        let fields = origins.map(|origin| match origin {
            Origin::Param(_, field) => field,
            _ => None,
        });
        for call in self.flow.calls_of(function) {
            self.budget.spend(4)?;
            let values = origins.map(|origin| match origin {
                Origin::Resource(variable) => Some(variable),
                Origin::Param(position, _) => call.id(4 + position),
                Origin::Pair { .. } => None,
            });
            if let [Some(first), Some(second)] = values
                && let Some(caller) = self.module.function_at(call.offset())
            {
                self.untraced
                    .push((caller.id(), action(first, second), fields));
            }
        }
        Ok(())
    }
}
