//! Evaluates the glue of the second function.

use smallvec::SmallVec;

use super::error::Quoted;
use super::proof::{Proof, Result};
use super::term::{Found, Repetition, Term};
use super::values::Reason;
use crate::binary::{Id, Instruction, Opcode, StorageClass};
use crate::collections::Set;
use crate::module::{BlockId, Module, Scalar};

/// One evaluation of glue, which starts at the start of an original block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Run(u32);

/// What a run may assume about a branch's condition, given the edge that the first function takes.
pub(super) struct Assumption {
    pub(super) block: BlockId,
    /// The condition or the selector, if the block has one.
    pub(super) condition: Option<Term>,
    /// The value of the condition, or `None` for the default of a switch.
    pub(super) bits: Option<u64>,
    /// The values that have a run of their own, and so do not select the default.
    pub(super) literals: Set<u64>,
    /// Case values that only the second function tests for. Each is simulated separately.
    pub(super) further: Vec<u64>,
    /// Whether the run has looked at the condition.
    pub(super) is_used: bool,
}

impl Assumption {
    /// Gives the case value `bits` a run of its own, so that the default can be taken to differ from it.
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
    /// The selector of a switch, in a run that takes the default: it equals no literal.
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

    /// Whether an instruction of the second function is glue: it corresponds to no instruction of
    /// the first, or replaces a phi.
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

    /// The value that `term` has at this point of `run`.
    pub(super) fn current(&self, run: Run, term: Term) -> Found {
        (self.written.get(&(run, term)).copied()).unwrap_or(Found::Term(term))
    }

    /// The value that the second function gives to the id of an old phi, if that id is no longer a
    /// phi.
    pub(super) fn former_phi(&self, id: Id) -> Option<Found> {
        self.former_phis
            .get(&self.new.module().definition_offset(id)?)
            .copied()
    }

    pub(super) fn read(&self, run: Run, id: Id) -> Found {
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
            (Opcode::Variable, &[_, id, _]) => (Term::Content(Id(id)), Found::Unknown),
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
                (Term::Value(Id(id)), value.unwrap_or(Found::Unknown))
            }
            (Opcode::SConvert, &[ty, id, operand]) => {
                let module = self.new.module();
                let constant = (module.ty(Id(ty)).zip(module.scalar(Id(operand))))
                    .and_then(|(ty, it)| Scalar::new(ty, it.signed().cast_unsigned()));
                (Term::Value(Id(id)), constant.into())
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
            // This instruction replaces an old phi. Its uses keep the phi's id, and a claim proves
            // the two equal.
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
    ) -> Result<Found> {
        let mut known = |this: &mut Self, id: u32| this.known(this.read(run, Id(id)), assumption);
        let truth = match (glue.opcode(), glue.words_from(3)) {
            (Opcode::Select, &[condition, on_true, on_false]) => {
                let Some(Known::Bits(bits)) = known(self, condition)? else {
                    return Ok(Found::Unknown);
                };
                return Ok(self.read(run, Id(if bits != 0 { on_true } else { on_false })));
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
            .into())
    }

    fn repeat(&mut self, run: Run, instruction: Instruction<'m>) -> Result<Found> {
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
        Ok(Found::Term(Term::Repeated(
            self.repetitions.len() as u32 - 1,
        )))
    }

    /// What a run knows about `found`. A value from before the run is guessed from one path, and a
    /// claim then requires that value on all other paths.
    pub(super) fn known(
        &mut self,
        found: Found,
        assumption: &mut Assumption,
    ) -> Result<Option<Known>> {
        let Found::Term(guess) = self.on_first_path(assumption.block, found)? else {
            return Ok(None);
        };
        let known = match (guess, assumption.condition) {
            (Term::Constant(constant), _) => Known::Bits(constant.bits()),
            (_, Some(condition))
                if self.root(guess)? == condition || self.are_undefined(condition, guess) =>
            {
                assumption.is_used = true;
                assumption.bits.map_or(Known::Default, Known::Bits)
            }
            _ => return Ok(None),
        };
        self.claim(assumption.block, found, guess, Reason::Condition)?;
        Ok(Some(known))
    }

    /// The value of `found` on the first path to `block`. This follows glue backwards, until it
    /// reaches a constant or a value of the first function.
    fn on_first_path(&mut self, block: BlockId, mut found: Found) -> Result<Found> {
        let mut place = Some(block);
        while let (Some(block), Found::Term(term)) = (place, found)
            && self.is_held_by_glue(term)
        {
            self.spend(1)?;
            let arrival = self.arrivals[block][0];
            (place, found) = (arrival.source, self.current(arrival.run, term));
        }
        Ok(found)
    }

    /// Checks that each new load is a copy of a load of the first function. Even a load whose
    /// result is unused could read a descriptor that is not bound.
    pub(super) fn require_originals_of_loads(&self) -> Result<()> {
        let mut copies = self.repetitions.iter().map(|it| it.instruction);
        match copies
            .find(|it| it.opcode() == Opcode::Load && !self.matched_copies.contains(&it.offset()))
        {
            Some(load) => Err(self.differs(
                None,
                format_args!("only the second module runs {}", Quoted(load)),
            )),
            None => Ok(()),
        }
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
            Term::Constant(_) | Term::Repeated(_) => false,
        }
    }
}

fn matches_bits(known: Option<Known>, expected: u64) -> Option<bool> {
    match known? {
        Known::Bits(bits) => Some(bits == expected),
        Known::Default => None,
    }
}
