//! Evaluates the glue of the second function.

use smallvec::SmallVec;

use super::error::Quoted;
use super::proof::{Proof, Result};
use crate::binary::{Id, Instruction, Opcode, StorageClass};
use crate::collections::Set;
use crate::module::{BlockId, Module, Scalar};

/// One evaluation of glue, from the start of an original block on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Run(u32);

/// A value, in terms of the start of the run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// What an id holds. For an original instruction of the run's block, that is its new result.
    Value(Id),
    /// What a new Function variable holds.
    Content(Id),
    Constant(Scalar),
    /// The result of a [`Repetition`], by its index.
    Repeated(u32),
    Unknown,
}

impl Term {
    pub(super) fn of(module: &Module<'_>, id: Id) -> Self {
        module.scalar(id).map_or(Self::Value(id), Self::Constant)
    }
}

/// A new copy of a pure instruction, as it ran.
#[derive(Clone)]
pub(super) struct Repetition<'m> {
    pub(super) instruction: Instruction<'m>,
    /// The index and the value of each id operand.
    pub(super) operands: SmallVec<[(usize, Term); 3]>,
}

/// What is known of a branch's condition, because the first function takes one of its edges.
pub(super) struct Assumption {
    pub(super) block: BlockId,
    pub(super) condition: Term,
    /// `None` for the default of a switch.
    pub(super) bits: Option<u64>,
    /// The values that the default does not stand for.
    pub(super) literals: Set<u64>,
    /// Those of them that only the second function tests for, and that need a run of their own.
    pub(super) further: Vec<u64>,
    /// Whether the run has looked at the condition.
    pub(super) is_used: bool,
}

impl Assumption {
    /// Sets the value aside, so that the default differs from it.
    pub(super) fn exclude(&mut self, bits: u64) {
        if self.literals.insert(bits) {
            self.further.push(bits);
        }
    }
}

/// An integer or a bool, as far as a run knows it.
#[derive(Clone, Copy)]
pub(super) enum Known {
    Bits(u64),
    /// The selector of a switch, on the way to its default.
    Default,
}

/// Whether a copy of `instruction` on the same operands gives the same result, and does nothing else.
pub(super) fn is_repeatable(module: &Module<'_>, instruction: Instruction<'_>) -> bool {
    let source = instruction
        .id(3)
        .filter(|_| instruction.opcode() == Opcode::Load);
    module.facts(instruction).can_rematerialize
        || source.and_then(|it| module.class_of(it)) == Some(StorageClass::UniformConstant)
}

impl<'m> Proof<'m> {
    pub(super) fn start_run(&mut self) -> Run {
        self.runs += 1;
        Run(self.runs)
    }

    /// Whether an instruction of the second function stands for none of the first, or for a phi.
    #[inline]
    pub(super) fn is_glue(&self, instruction: Instruction<'_>) -> bool {
        match (instruction.opcode(), instruction.result_id()) {
            (_, Some(id)) => self.is_new(id) || self.phis.contains_key(&id),
            (Opcode::Store, _) => instruction.id(1).is_some_and(|it| self.is_new_variable(it)),
            _ => false,
        }
    }

    fn is_new_variable(&self, id: Id) -> bool {
        self.is_new(id)
            && self
                .new
                .module()
                .variable(id)
                .is_some_and(|it| it.class == StorageClass::Function)
    }

    /// What has become of `term` by now.
    pub(super) fn current(&self, run: Run, term: Term) -> Term {
        self.written.get(&(run, term)).copied().unwrap_or(term)
    }

    /// What an old phi's id is given in the second function, if that is no phi any more.
    pub(super) fn former_phi(&self, id: Id) -> Option<Term> {
        self.former_phis
            .get(&self.new.module().definition_offset(id)?)
            .copied()
    }

    pub(super) fn read(&self, run: Run, id: Id) -> Term {
        self.current(run, Term::of(self.new.module(), id))
    }

    pub(super) fn evaluate(
        &mut self,
        run: Run,
        at: Option<BlockId>,
        glue: Instruction<'m>,
        assumption: Option<&mut Assumption>,
    ) -> Result<()> {
        self.spend(1)?;
        let (place, value) = match (glue.opcode(), glue.words_from(1)) {
            (Opcode::Variable, &[_, id, _]) => (Term::Content(Id(id)), Term::Unknown),
            (Opcode::Variable, &[_, id, _, value]) | (Opcode::Store, &[id, value]) => {
                (Term::Content(Id(id)), self.read(run, Id(value)))
            }
            (Opcode::Load, &[_, id, from]) if self.is_new_variable(Id(from)) => (
                Term::Value(Id(id)),
                self.current(run, Term::Content(Id(from))),
            ),
            (
                Opcode::IEqual | Opcode::INotEqual | Opcode::LogicalNot | Opcode::Select,
                &[_, id, ..],
            ) => {
                let value = assumption
                    .map(|it| self.compute(run, glue, it))
                    .transpose()?;
                (
                    Term::Value(Id(id)),
                    value.flatten().unwrap_or(Term::Unknown),
                )
            }
            (Opcode::SConvert, &[ty, id, operand]) => {
                let module = self.new.module();
                let constant = (module.ty(Id(ty)).zip(module.scalar(Id(operand))))
                    .and_then(|(ty, it)| Scalar::new(ty, it.signed().cast_unsigned()));
                (
                    Term::Value(Id(id)),
                    constant.map_or(Term::Unknown, Term::Constant),
                )
            }
            (_, &[_, id, ..]) if is_repeatable(self.new.module(), glue) => {
                (Term::Value(Id(id)), self.repeat(run, glue)?)
            }
            _ => {
                return Err(self.differs(
                    at,
                    format_args!("only the second module runs {}", Quoted(glue)),
                ));
            }
        };
        match place {
            // Its uses go on naming the phi, which a claim proves equal.
            Term::Value(id) if !self.is_new(id) => {
                self.former_phis.entry(glue.offset()).or_insert(value);
            }
            _ => {
                self.written.insert((run, place), value);
            }
        }
        Ok(())
    }

    fn compute(
        &mut self,
        run: Run,
        glue: Instruction<'m>,
        assumption: &mut Assumption,
    ) -> Result<Option<Term>> {
        let mut known = |this: &mut Self, id: u32| this.known(this.read(run, Id(id)), assumption);
        let truth = match (glue.opcode(), glue.words_from(3)) {
            (Opcode::Select, &[condition, on_true, on_false]) => {
                let Some(Known::Bits(bits)) = known(self, condition)? else {
                    return Ok(None);
                };
                return Ok(Some(
                    self.read(run, Id(if bits != 0 { on_true } else { on_false })),
                ));
            }
            (Opcode::LogicalNot, &[operand]) => matches_bits(known(self, operand)?, 0),
            (opcode @ (Opcode::IEqual | Opcode::INotEqual), &[left, right]) => {
                let is_equal = match (known(self, left)?, known(self, right)?) {
                    (Some(Known::Default), Some(Known::Bits(bits)))
                    | (Some(Known::Bits(bits)), Some(Known::Default)) => {
                        assumption.exclude(bits);
                        Some(false)
                    }
                    (left, Some(Known::Bits(bits))) => matches_bits(left, bits),
                    _ => None,
                };
                is_equal.map(|it| it == (opcode == Opcode::IEqual))
            }
            _ => None,
        };
        Ok(truth
            .and_then(|it| Scalar::new(crate::Type::Bool, it.into()))
            .map(Term::Constant))
    }

    fn repeat(&mut self, run: Run, instruction: Instruction<'m>) -> Result<Term> {
        let mut operands = SmallVec::new();
        let visited = self.new.module().visit_ids(instruction, |id, index| {
            operands.push((index, self.read(run, id)))
        });
        visited.map_err(|unknown| self.unproved(unknown))?;
        self.spend(operands.len())?;
        self.repetitions.push(Repetition {
            instruction,
            operands,
        });
        Ok(Term::Repeated(self.repetitions.len() as u32 - 1))
    }

    /// What a run knows of `term`. A value from before the run is taken to be what it is on one
    /// path, and a claim then holds all other paths to that.
    pub(super) fn known(
        &mut self,
        term: Term,
        assumption: &mut Assumption,
    ) -> Result<Option<Known>> {
        let guess = self.on_first_path(assumption.block, term)?;
        let known = match guess {
            Term::Constant(constant) => Known::Bits(constant.bits()),
            _ if self.root(guess)? == assumption.condition
                || self.are_undefined(assumption.condition, guess) =>
            {
                assumption.is_used = true;
                assumption.bits.map_or(Known::Default, Known::Bits)
            }
            _ => return Ok(None),
        };
        self.claim(
            assumption.block,
            term,
            guess,
            super::values::Reason::Condition,
        )?;
        Ok(Some(known))
    }

    /// Follows glue back from the start of `block`, to a constant or a value of the first function.
    fn on_first_path(&mut self, block: BlockId, mut term: Term) -> Result<Term> {
        let mut place = Some(block);
        while let Some(block) = place
            && self.is_held_by_glue(term)
        {
            self.spend(1)?;
            let arrival = self.arrivals[block][0];
            (place, term) = (arrival.source, self.current(arrival.run, term));
        }
        Ok(term)
    }

    fn are_undefined(&self, old: Term, new: Term) -> bool {
        let is_undef = |id: Id| {
            self.new
                .module()
                .definition(id)
                .is_some_and(|it| it.opcode() == Opcode::Undef)
        };
        self.is_undefined(old) && matches!(new, Term::Value(id) if is_undef(id))
    }

    fn is_held_by_glue(&self, term: Term) -> bool {
        match term {
            Term::Value(id) => self.is_new(id),
            Term::Content(_) => true,
            Term::Constant(_) | Term::Repeated(_) | Term::Unknown => false,
        }
    }
}

fn matches_bits(known: Option<Known>, expected: u64) -> Option<bool> {
    match known? {
        Known::Bits(bits) => Some(bits == expected),
        Known::Default => None,
    }
}
