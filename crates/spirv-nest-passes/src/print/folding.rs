//! Decides where the expression of each value goes, and drops the values that nothing needs.
//!
//! This is a backward pass over a function's steps, so all uses of a value are known when its definition is
//! reached. A value is **folded** into its only use, which means written inside that expression, if the use lies in
//! the same **stretch** and nothing between the two can change the value. A stretch is a run of steps without a
//! brace or a label. A **position** is the index of a step.

use std::ops::Range;

use bitflags::bitflags;
use smallvec::SmallVec;
use spirv_nest::Id;

use super::Language;
use super::outline::{Step, Test};
use super::values::{Memory, Plan, Usage, Values};

bitflags! {
    /// What a call may do, besides reading and writing through its arguments.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct CallEffects: u8 {
        /// Its result depends on state that a write can change.
        const READS = 1;
        /// It writes a global variable, or does something else that must stay in its place.
        const WRITES = 1 << 1;
        /// It depends on which invocations make the call together.
        const TANGLED = 1 << 2;
    }
}

/// Where an expression is evaluated, and how. It is small enough to be passed in a register.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    position: u32,
    /// How many copies of the expression the text has.
    count: u16,
    /// Whether it may be skipped or repeated, as the right operand of `&&` may be skipped.
    is_guarded: bool,
}

impl Use {
    /// Marks the use as lying where it may be skipped or evaluated more than once.
    pub(crate) fn guarded(self) -> Self {
        Self {
            is_guarded: true,
            ..self
        }
    }
}

/// Where the innermost scope ends.
#[derive(Clone, Copy)]
struct Scope {
    for_values: u32,
    /// The end for variables that their first store declares. It is earlier where a `continue` or a `goto` can skip
    /// that store.
    for_variables: u32,
}

/// What follows the step that is being planned. Each number is the position of the nearest such step.
pub(crate) struct Ahead {
    /// The step that is being planned.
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
    /// The global variables and the functions that the later steps use.
    pub(crate) globals: Vec<Id>,
}

impl Ahead {
    pub(crate) fn here(&self) -> Use {
        Use {
            position: self.position,
            count: 1,
            is_guarded: false,
        }
    }

    /// Whether the current step belongs to the right operand of a short circuit, where it cannot have a line.
    pub(crate) fn is_in_short_circuit(&self) -> bool {
        self.position >= self.guard_start
    }

    /// The position of the next step that reads or writes memory that can change.
    pub(crate) fn next_access(&self) -> u32 {
        self.access
    }

    /// Notes that the current step reads shared memory, and returns the last position at which that read would
    /// still give the same result.
    pub(crate) fn note_shared_read(&mut self) -> u32 {
        self.access = self.position;
        self.shared_write
    }

    /// Notes that the current step writes memory, or has another effect.
    pub(crate) fn note_write(&mut self, is_shared: bool) {
        (self.any_write, self.access) = (self.position, self.position);
        if is_shared {
            self.shared_write = self.position;
        }
    }
}

/// What limits how far a value may move.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    /// It must be evaluated at or before this position.
    pub(crate) deadline: u32,
    /// Whether its text may be repeated.
    pub(crate) is_cheap: bool,
    /// Whether it must be evaluated even if a short circuit skips it.
    pub(crate) is_unconditional: bool,
}

/// The bounds of a pure value, which may be evaluated anywhere after its definition.
pub(crate) const FREE: Bounds = Bounds {
    deadline: u32::MAX,
    is_cheap: false,
    is_unconditional: false,
};

/// Plans the values of the function that has `steps`. Returns the global variables and the functions that its text
/// uses, in ascending order.
pub(crate) fn plan_values<'m>(printer: &mut impl Language<'m>, steps: Range<usize>) -> Vec<Id> {
    let (end, never) = (steps.end as u32, u32::MAX);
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
    for index in steps.rev() {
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
        let step = printer.parts().outline.steps[index];
        match step {
            Step::Code(instruction) => {
                printer.plan_code(instruction, &mut ahead);
                continue;
            }
            Step::End => outer_scopes.push(std::mem::replace(&mut ahead.scope, closed)),
            Step::Else => ahead.scope = closed,
            Step::Continuing { is_separate: true } | Step::Label(_) => {
                ahead.scope.for_variables = position
            }
            Step::If(_) | Step::Switch(_) | Step::Case { .. } | Step::Once | Step::Loop { .. } => {
                ahead.scope = outer_scopes.pop().expect("each scope has an end");
            }
            _ => {
                printer.parts().values.plan_step(step, &mut ahead);
                continue;
            }
        }
        ahead.stretch_end = position;
        if let Step::If(Test { condition: id, .. }) | Step::Switch(id) = step {
            printer.parts().values.note_use(id, here, &mut ahead);
        }
    }
    ahead.globals.sort_unstable();
    ahead.globals.dedup();
    ahead.globals
}

impl Values {
    fn plan_step(&mut self, step: Step<'_>, ahead: &mut Ahead) {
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
                    self.note_use(right, at.guarded(), ahead);
                }
                ahead.guard_start = ahead.guard_start.min(first as u32);
            }
            Step::Declare {
                param,
                value,
                is_carried,
            } if is_carried || self[param].uses > 0 => {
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
                    if is_back_edge || self[param.id()].uses > 0 {
                        self.note_use(value, here, ahead);
                    }
                }
            }
            Step::Repeat { edge, exit } => {
                self.note_use(exit.condition, here, ahead);
                // The assignments may stand under a condition.
                let at = here.guarded();
                edge.args()
                    .iter()
                    .for_each(|&it| self.note_use(it, at, ahead));
            }
            Step::Return(Some(value)) => self.note_use(value, here, ahead),
            _ => {}
        }
    }

    /// Notes that the text of `id` is evaluated at `at`.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn note_use(&mut self, id: Id, at: Use, ahead: &mut Ahead) {
        let value = &mut self[id];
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
        let value = &mut self[id];
        value.plan = if value.last_use > ahead.scope.for_values {
            Plan::Hoist
        } else {
            Plan::Declare
        };
    }

    /// Plans a value that is only another way to write its operands, and returns where those are evaluated.
    pub(crate) fn forward(&mut self, id: Id) -> Option<Use> {
        let value = &mut self[id];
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
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn place(&mut self, id: Id, bounds: Bounds, ahead: &Ahead) -> Option<Use> {
        let value = self[id];
        let can_fold = (value.uses == 1 || bounds.is_cheap)
            && value.last_use <= ahead.stretch_end.min(bounds.deadline)
            && !(bounds.is_unconditional && value.usage.contains(Usage::GUARDED));
        if value.uses > 0 && !can_fold {
            self.declare_in_scope(id, ahead);
            return Some(ahead.here());
        }
        let at = self.forward(id)?;
        if !ahead.is_in_short_circuit() {
            self[id].plan = Plan::Fold;
        }
        Some(at)
    }

    /// Plans the result of an instruction that runs whether or not its result is needed.
    pub(crate) fn place_effect(&mut self, id: Option<Id>, bounds: Bounds, ahead: &Ahead) -> Use {
        id.and_then(|it| self.place(it, bounds, ahead));
        // Nothing touches memory between here and its use, so its operands may as well be read here.
        ahead.here()
    }

    /// The last position at which a read through `pointer` still gives what it would here.
    pub(crate) fn deadline_of(&mut self, pointer: Id, ahead: &mut Ahead) -> u32 {
        let root = self.root(pointer);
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

    /// Notes that the current step may write through `operand`, if that is a pointer.
    pub(crate) fn note_write_through(&mut self, operand: Id, ahead: &Ahead) {
        self.root(operand).next_write = ahead.position;
    }

    /// Plans an `OpVariable`, and returns where its initializer is evaluated.
    #[inline]
    pub(crate) fn plan_variable(&mut self, id: Id, ahead: &Ahead) -> Option<Use> {
        let value = &mut self[id];
        if value.uses > 0 && value.plan == Plan::Dead {
            value.plan = Plan::Hoist;
        }
        (value.uses > 0).then(|| ahead.here())
    }

    /// Plans the load `id`. Its text is repeated at each use if `may_repeat`, and it reads a whole variable.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn plan_load(
        &mut self,
        id: Id,
        pointer: Id,
        may_repeat: bool,
        ahead: &mut Ahead,
    ) -> Option<Use> {
        let deadline = self.deadline_of(pointer, ahead);
        let is_cheap = may_repeat && self[pointer].root == Some(pointer);
        match is_cheap && self[pointer].memory == Memory::Constant && self[id].name == 0 {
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

    /// Plans a store, and returns where its operands are evaluated. The first store to a local variable becomes its
    /// declaration, if all its uses follow in the same scope. `is_nameless` says whether the variable lacks a name
    /// from the source, so that it may be left out.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn plan_store(
        &mut self,
        pointer: Id,
        is_nameless: impl FnOnce(&Self) -> bool,
        ahead: &mut Ahead,
    ) -> Use {
        let (here, variable) = (ahead.here(), self[pointer]);
        let declares = variable.root == Some(pointer)
            && variable.memory == Memory::Local
            && variable.first_use == ahead.position
            && variable.last_use <= ahead.scope.for_variables
            && !variable.usage.contains(Usage::PARAMETER);
        if declares {
            // Front ends copy each argument of a call into a variable of its own. The call can take the value instead.
            let is_argument = variable.uses == 1
                && variable.usage & (Usage::ARGUMENT | Usage::REWRITTEN) == Usage::ARGUMENT
                && variable.last_use <= ahead.stretch_end
                && is_nameless(self);
            if is_argument && let Some(at) = self.forward(pointer) {
                return at;
            }
            self[pointer].plan = Plan::Declare;
        }
        let root = self.root(pointer);
        root.next_write = ahead.position;
        ahead.note_write(matches!(root.memory, Memory::Shared | Memory::None));
        here
    }

    /// Plans the call `id` of a function that has `params`, and returns where its arguments are evaluated.
    pub(crate) fn plan_call(
        &mut self,
        id: Id,
        (effects, params): (CallEffects, &[Id]),
        arguments: &[u32],
        ahead: &mut Ahead,
    ) -> Option<Use> {
        let (next_access, mut deadline, mut written) = (ahead.access, u32::MAX, Vec::new());
        for (&argument, &param) in arguments.iter().zip(params) {
            if self[param].usage.contains(Usage::WRITTEN) {
                written.push(Id(argument));
            } else if self[Id(argument)].root.is_some() {
                deadline = deadline.min(self.deadline_of(Id(argument), ahead));
            }
        }
        let writes = effects.contains(CallEffects::WRITES) || !written.is_empty();
        let is_unconditional = writes || effects.intersects(CallEffects::TANGLED);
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
            let mut is_shared = effects.contains(CallEffects::WRITES);
            for pointer in written {
                let root = self.root(pointer);
                root.next_write = ahead.position;
                is_shared |= matches!(root.memory, Memory::Shared | Memory::None);
            }
            ahead.note_write(is_shared);
            if effects.contains(CallEffects::WRITES) {
                ahead.call = ahead.position;
            }
            at
        } else {
            if effects.intersects(CallEffects::READS) {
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
            let variable = self.root(Id(argument));
            // A pointer that is passed as a value is read among the arguments, so no call there may write it.
            if variable.usage.contains(Usage::REWRITTEN)
                || variable.usage.contains(Usage::WRITTEN | Usage::PARAMETER)
            {
                ahead.access = ahead.position - 1;
            }
            self[Id(argument)].usage |= Usage::ARGUMENT;
        }
        Some(at)
    }
}
