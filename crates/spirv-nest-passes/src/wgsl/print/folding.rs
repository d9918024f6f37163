//! Decides where the expression of each value goes, and drops those that nothing needs.
//!
//! This is a backward pass over a function's steps, so the uses of a value are known when it is reached. A
//! value is folded into its one use if that lies in the same **stretch**, a run of steps without a brace, and if
//! nothing between the two can change it.

use smallvec::SmallVec;
use spirv_nest::op::ImageAccess;
use spirv_nest::{Id, Instruction, Opcode};

use super::Printer;
use super::effects::{Effects, Routine};
use super::outline::Step;
use super::values::{Memory, Plan, Usage};

/// The place where some text is evaluated. It fits a register.
#[derive(Clone, Copy)]
struct Use {
    position: u32,
    /// How many copies of the text there are.
    count: u16,
    is_guarded: bool,
}

/// Where the innermost scope ends.
#[derive(Clone, Copy)]
struct Scope {
    for_values: u32,
    /// This is earlier in a loop's body, since a `continue` may skip a variable's first store.
    for_variables: u32,
}

/// What lies ahead of the step under survey. Each field is a position.
struct Ahead {
    position: u32,
    stretch_end: u32,
    /// The start of the right operand of a short circuit that the step may belong to.
    guard_start: u32,
    /// A call that may write global variables.
    call: u32,
    /// Anything that may change shared memory.
    shared_write: u32,
    any_write: u32,
    /// Any write, or any read of memory that can change.
    access: u32,
    scope: Scope,
    globals: Vec<Id>,
}

impl Ahead {
    fn here(&self) -> Use {
        Use {
            position: self.position,
            count: 1,
            is_guarded: false,
        }
    }

    fn note_write(&mut self, is_shared: bool) {
        (self.any_write, self.access) = (self.position, self.position);
        if is_shared {
            self.shared_write = self.position;
        }
    }
}

/// What limits how far a value may move.
#[derive(Clone, Copy)]
struct Bounds {
    /// It must be evaluated at or before this position.
    deadline: u32,
    /// Whether its text may be repeated.
    is_cheap: bool,
    /// Whether it must be evaluated even if a short circuit skips it.
    is_unconditional: bool,
}

const FREE: Bounds = Bounds {
    deadline: u32::MAX,
    is_cheap: false,
    is_unconditional: false,
};

impl<'m> Printer<'m, '_> {
    pub(super) fn plan_values(&mut self, routine: &mut Routine<'m>) {
        let (end, never) = (routine.steps.end as u32, u32::MAX);
        let mut ahead = Ahead {
            position: end,
            stretch_end: end,
            guard_start: never,
            call: never,
            shared_write: never,
            any_write: never,
            access: never,
            scope: Scope {
                for_values: end,
                for_variables: end,
            },
            globals: Vec::with_capacity(32),
        };
        let mut outer_scopes = SmallVec::<[Scope; 8]>::new();
        for index in routine.steps.clone().rev() {
            let position = index as u32;
            ahead.position = position;
            if position < ahead.guard_start {
                ahead.guard_start = never;
            }
            let (here, closed) = (
                ahead.here(),
                Scope {
                    for_values: position,
                    for_variables: position,
                },
            );
            let step = self.outline.steps[index];
            match step {
                Step::Code(instruction) => {
                    self.plan_code(instruction, &mut ahead);
                    continue;
                }
                Step::End => outer_scopes.push(std::mem::replace(&mut ahead.scope, closed)),
                Step::Else => ahead.scope = closed,
                Step::Continuing { is_separate: true } => ahead.scope.for_variables = position,
                Step::If(_) | Step::Switch(_) | Step::Case { .. } | Step::Loop { .. } => {
                    ahead.scope = outer_scopes.pop().expect("each scope has an end");
                }
                _ => {
                    self.plan_step(step, &mut ahead);
                    continue;
                }
            }
            ahead.stretch_end = position;
            if let Step::If(super::outline::Test { condition: id, .. }) | Step::Switch(id) = step {
                self.note_use(id, here, &mut ahead);
            }
        }
        ahead.globals.sort_unstable();
        ahead.globals.dedup();
        if !routine.is_entry_point {
            ahead
                .globals
                .iter()
                .for_each(|&it| self.values[it].usage |= Usage::IN_CALLEE);
        }
        routine.globals = ahead.globals;
    }

    fn plan_step(&mut self, step: Step<'m>, ahead: &mut Ahead) {
        let here = ahead.here();
        match step {
            Step::Copy { param, value } => {
                if let Some(at) = self.forward(param) {
                    self.note_use(value, at, ahead);
                }
            }
            Step::ShortCircuit {
                param,
                left,
                right,
                first,
                ..
            } => {
                if let Some(at) = self.place(
                    param,
                    Bounds {
                        deadline: ahead.any_write,
                        ..FREE
                    },
                    ahead,
                ) {
                    self.note_use(left, at, ahead);
                    self.note_use(
                        right,
                        Use {
                            is_guarded: true,
                            ..at
                        },
                        ahead,
                    );
                }
                ahead.guard_start = ahead.guard_start.min(first as u32);
            }
            Step::Declare {
                param,
                value,
                is_carried,
            } if is_carried || self.values[param].uses > 0 => {
                self.declare_in_scope(param, ahead);
                value
                    .into_iter()
                    .for_each(|it| self.note_use(it, here, ahead));
            }
            Step::Assign { edge, is_back_edge } => {
                for (param, &value) in edge
                    .target()
                    .into_iter()
                    .flat_map(|it| it.params())
                    .zip(edge.args())
                {
                    if is_back_edge || self.values[param.id()].uses > 0 {
                        self.note_use(value, here, ahead);
                    }
                }
            }
            Step::Repeat { edge, exit } => {
                self.note_use(exit.condition, here, ahead);
                // The assignments may stand under a condition.
                let at = Use {
                    is_guarded: true,
                    ..here
                };
                edge.args()
                    .iter()
                    .for_each(|&it| self.note_use(it, at, ahead));
            }
            Step::Return(Some(value)) => self.note_use(value, here, ahead),
            _ => {}
        }
    }

    #[inline(always)]
    fn note_use(&mut self, id: Id, at: Use, ahead: &mut Ahead) {
        let value = &mut self.values[id];
        value.uses = value.uses.saturating_add(at.count);
        value.last_use = value.last_use.max(at.position);
        if at.is_guarded {
            value.usage |= Usage::GUARDED;
        }
        if value.usage.contains(Usage::GLOBAL) && ahead.globals.last() != Some(&id) {
            ahead.globals.push(id);
        }
    }

    fn declare_in_scope(&mut self, id: Id, ahead: &Ahead) {
        let value = &mut self.values[id];
        value.plan = if value.last_use > ahead.scope.for_values {
            Plan::Hoist
        } else {
            Plan::Declare
        };
    }

    /// Plans a value that is only another way to write its operands, and returns where those are evaluated.
    fn forward(&mut self, id: Id) -> Option<Use> {
        let value = &mut self.values[id];
        (value.uses > 0).then(|| {
            value.plan = Plan::AlwaysFold;
            Use {
                position: value.last_use,
                count: value.uses,
                is_guarded: value.usage.contains(Usage::GUARDED),
            }
        })
    }

    /// Plans a value, and returns where its operands are evaluated. `None` if nothing needs it.
    #[inline(always)]
    fn place(&mut self, id: Id, bounds: Bounds, ahead: &Ahead) -> Option<Use> {
        let value = self.values[id];
        let can_fold = (value.uses == 1 || bounds.is_cheap)
            && value.last_use <= ahead.stretch_end.min(bounds.deadline)
            && !(bounds.is_unconditional && value.usage.contains(Usage::GUARDED));
        if value.uses > 0 && !can_fold {
            self.declare_in_scope(id, ahead);
            return Some(ahead.here());
        }
        let at = self.forward(id)?;
        if ahead.position < ahead.guard_start {
            self.values[id].plan = Plan::Fold;
        }
        Some(at)
    }

    /// Plans the result of an instruction that runs whether or not its result is needed.
    fn place_effect(&mut self, id: Option<Id>, bounds: Bounds, ahead: &Ahead) -> Use {
        id.and_then(|it| self.place(it, bounds, ahead));
        // Nothing touches memory between here and its use, so its operands may as well be read here.
        ahead.here()
    }

    /// The last position at which a read through `pointer` still gives what it would here.
    fn deadline_of(&mut self, pointer: Id, ahead: &mut Ahead) -> u32 {
        let root = self.values.root(pointer);
        let own = if root.next_write > ahead.position {
            root.next_write
        } else {
            u32::MAX
        };
        let deadline = match root.memory {
            Memory::Constant => return u32::MAX,
            Memory::Local => own,
            Memory::Private => own.min(ahead.call),
            Memory::Shared | Memory::None => ahead.shared_write,
        };
        ahead.access = ahead.position;
        deadline
    }

    fn plan_code(&mut self, instruction: Instruction<'m>, ahead: &mut Ahead) {
        let (opcode, words, result) = (
            instruction.opcode(),
            instruction.operand_words(),
            instruction.result_id(),
        );
        let (id, first) = (
            result.unwrap_or(Id(0)),
            Id(words.first().copied().unwrap_or(0)),
        );
        let at = match opcode {
            Opcode::Variable => {
                let value = &mut self.values[id];
                if value.uses > 0 && value.plan == Plan::Dead {
                    value.plan = Plan::Hoist;
                }
                (value.uses > 0).then(|| ahead.here())
            }
            Opcode::Store => Some(self.plan_store(first, ahead)),
            Opcode::FunctionCall => self.plan_call(id, words, ahead),
            // The text of a handle may be repeated or dropped, so no effect may be folded into its index.
            _ if self.holds_handles(id) => self.forward(id).map(|at| Use {
                is_guarded: true,
                ..at
            }),
            _ if self.values[id].root.is_some() => self.forward(id),
            Opcode::CopyObject if self.values[id].name == 0 => self.forward(id),
            Opcode::Load => {
                let (deadline, is_cheap) = (
                    self.deadline_of(first, ahead),
                    self.values[first].root == Some(first),
                );
                match is_cheap
                    && self.values[first].memory == Memory::Constant
                    && self.values[id].name == 0
                {
                    true => self.forward(id),
                    false => self.place(
                        id,
                        Bounds {
                            deadline,
                            is_cheap,
                            ..FREE
                        },
                        ahead,
                    ),
                }
            }
            _ if opcode.facts().is_pure() || opcode == Opcode::ExtInst => {
                self.place(id, FREE, ahead)
            }
            _ if result.is_none() || crate::lower::ATOMICS.contains(&opcode) => {
                let at = self.place_effect(
                    result,
                    Bounds {
                        deadline: 0,
                        ..FREE
                    },
                    ahead,
                );
                ahead.note_write(true);
                Some(at)
            }
            _ => {
                let facts = opcode.facts();
                let deadline = match opcode == Opcode::ImageRead
                    || (facts.is_tangled() && !facts.takes_derivative())
                {
                    true => {
                        ahead.access = ahead.position;
                        ahead.shared_write
                    }
                    false => u32::MAX,
                };
                self.place(
                    id,
                    Bounds {
                        deadline,
                        is_unconditional: facts.is_tangled(),
                        ..FREE
                    },
                    ahead,
                )
            }
        };
        if let Some(at) = at {
            self.note_operands(instruction, at, ahead);
        }
    }

    fn plan_store(&mut self, pointer: Id, ahead: &mut Ahead) -> Use {
        let (here, variable) = (ahead.here(), self.values[pointer]);
        let declares = variable.root == Some(pointer)
            && variable.memory == Memory::Local
            && variable.first_use == ahead.position
            && variable.last_use <= ahead.scope.for_variables
            && self
                .module
                .definition(pointer)
                .is_some_and(|it| it.opcode() == Opcode::Variable);
        if declares {
            // Front ends copy each argument into a variable of its own.
            let is_argument = variable.uses == 1
                && variable.usage & (Usage::ARGUMENT | Usage::REWRITTEN) == Usage::ARGUMENT
                && variable.last_use <= ahead.stretch_end
                && self
                    .name_of(pointer)
                    .is_none_or(|it| it.starts_with("param"));
            if is_argument && let Some(at) = self.forward(pointer) {
                return at;
            }
            self.values[pointer].plan = Plan::Declare;
        }
        let root = self.values.root(pointer);
        root.next_write = ahead.position;
        ahead.note_write(matches!(root.memory, Memory::Shared | Memory::None));
        here
    }

    fn plan_call(&mut self, id: Id, words: &[u32], ahead: &mut Ahead) -> Option<Use> {
        let (&callee, arguments) = words.split_first()?;
        let routine = &self.routines[*self.routine_of.get(&Id(callee))?];
        let next_access = ahead.access;
        let (effects, mut deadline, mut written) = (routine.effects, u32::MAX, Vec::new());
        let params = SmallVec::<[Id; 8]>::from_slice(&routine.params);
        for (&argument, &param) in arguments.iter().zip(&params) {
            if self.values[param].usage.contains(Usage::WRITTEN) {
                written.push(Id(argument));
            } else if self.values[Id(argument)].root.is_some() {
                deadline = deadline.min(self.deadline_of(Id(argument), ahead));
            }
        }
        let writes = effects.contains(Effects::WRITES) || !written.is_empty();
        let is_unconditional = writes || effects.intersects(Effects::TANGLED);
        let at = if writes {
            let at = self.place_effect(
                Some(id),
                Bounds {
                    deadline: next_access,
                    is_unconditional,
                    ..FREE
                },
                ahead,
            );
            written
                .into_iter()
                .for_each(|it| self.values.root(it).next_write = ahead.position);
            ahead.note_write(effects.contains(Effects::WRITES));
            if effects.contains(Effects::WRITES) {
                ahead.call = ahead.position;
            }
            at
        } else {
            if effects.intersects(Effects::READS | Effects::SUBGROUP) {
                (deadline, ahead.access) = (deadline.min(ahead.any_write), ahead.position);
            }
            self.place(
                id,
                Bounds {
                    deadline,
                    is_unconditional,
                    ..FREE
                },
                ahead,
            )?
        };
        for &argument in arguments {
            let variable = self.values.root(Id(argument));
            // A pointer that is passed as a value is read among the arguments, so no call there may write it.
            if variable.usage.contains(Usage::REWRITTEN)
                || variable.usage.contains(Usage::WRITTEN | Usage::PARAMETER)
            {
                ahead.access = ahead.position - 1;
            }
            self.values[Id(argument)].usage |= Usage::ARGUMENT;
        }
        ahead.globals.push(Id(callee));
        Some(at)
    }

    fn note_operands(&mut self, instruction: Instruction<'m>, at: Use, ahead: &mut Ahead) {
        let words = instruction.operand_words();
        let operands = match instruction.opcode() {
            Opcode::Load | Opcode::CompositeExtract | Opcode::ArrayLength => words.get(..1),
            Opcode::Store | Opcode::CompositeInsert => words.get(..2),
            Opcode::FunctionCall | Opcode::Variable => words.get(1..),
            Opcode::ExtInst => words.get(2..),
            Opcode::CompositeConstruct | Opcode::VectorShuffle => {
                let runs = self.runs_of(instruction);
                for run in &runs {
                    self.note_use(run.source, at, ahead);
                }
                self.runs.push(runs);
                self.values[instruction.result_id().unwrap_or(Id(0))].entry =
                    self.runs.len() as u32;
                None
            }
            Opcode::LogicalAnd | Opcode::LogicalOr if words.len() == 2 => {
                self.note_use(
                    Id(words[1]),
                    Use {
                        is_guarded: true,
                        ..at
                    },
                    ahead,
                );
                words.get(..1)
            }
            opcode if opcode.facts().is_pure() => Some(words),
            opcode if super::subgroups::reduction_of(opcode).is_some() => words.get(2..),
            _ => match instruction.decode::<ImageAccess>() {
                Some(access) => {
                    let named = [
                        Some(access.image),
                        Some(access.coordinate),
                        access.dref,
                        access.texel,
                    ];
                    let others = access
                        .image_operands
                        .iter()
                        .flat_map(|it| it.1.iter().copied());
                    named
                        .into_iter()
                        .flatten()
                        .chain(others)
                        .for_each(|it| self.note_use(it, at, ahead));
                    None
                }
                None => Some(words),
            },
        };
        for &operand in operands.unwrap_or_default() {
            self.note_use(Id(operand), at, ahead);
        }
    }
}
