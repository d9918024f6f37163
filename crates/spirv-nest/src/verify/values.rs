//! Claims that a term of the second function equals a value of the first.
//!
//! A claim holds if both sides are the same id or the same constant. Otherwise it is replaced by
//! one claim for each edge into its block, in terms of the values before that edge's phis and glue.
//! A claim that comes up again is assumed to hold, which is the induction over the length of a
//! path.

use super::error::{Quoted, VerifyError, VerifyErrorKind};
use super::glue::is_repeatable;
use super::proof::{Proof, Result};
use super::term::{Found, Repetition, Term};
use crate::binary::{Decoration, Id, Instruction, Opcode};
use crate::collections::Set;
use crate::module::{BlockId, Module};

#[derive(Clone, Copy)]
pub(super) struct Claim {
    block: BlockId,
    found: Found,
    wanted: Term,
    reason: Reason,
}

/// Why a claim must hold.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    /// An instruction uses the value. This is that instruction's offset.
    Operand(u32),
    Phi(Id),
    Condition,
    /// Another claim depends on this one. This is that claim's index.
    Claim(usize),
}

impl<'m> Proof<'m> {
    /// Requires that `found` equals `wanted` at the start of `block`.
    pub(super) fn claim(
        &mut self,
        block: BlockId,
        mut found: Found,
        wanted: Term,
        reason: Reason,
    ) -> Result<()> {
        if matches!(found, Found::Term(it) if it == wanted) {
            return Ok(());
        }
        let wanted = self.root(wanted)?;
        if let Found::Term(term) = &mut found {
            *term = self.root(*term)?;
            if *term == wanted {
                return Ok(());
            }
        }
        match self.is_undefined(wanted) {
            true => Ok(()),
            false => self.claim_without_trust(block, found, wanted, reason),
        }
    }

    /// Like [`Self::claim`], but does not assume that an id holds the same value in both functions.
    pub(super) fn claim_without_trust(
        &mut self,
        block: BlockId,
        found: Found,
        wanted: Term,
        reason: Reason,
    ) -> Result<()> {
        let is_new = match found {
            Found::Term(term) => self.claimed.insert((block, term, wanted)),
            Found::Unknown => true,
        };
        if is_new {
            self.claims.push(Claim {
                block,
                found,
                wanted,
                reason,
            });
        }
        self.spend(1)
    }

    pub(super) fn settle_claims(&mut self) -> Result<()> {
        let mut next = 0;
        while let Some(&claim) = self.claims.get(next) {
            let may_hold = match claim.found {
                Found::Term(Term::Repeated(index)) => {
                    self.compare_repetition(next, self.repetitions[index as usize].clone())?
                }
                Found::Term(found) => self.carry_back(next, found)?,
                Found::Unknown => false,
            };
            if !may_hold {
                return Err(self.refutation(next));
            }
            next += 1;
        }
        Ok(())
    }

    /// Replaces a claim by one claim for each edge into its block. Returns `false` if the claim is
    /// refuted.
    fn carry_back(&mut self, index: usize, found: Term) -> Result<bool> {
        let Claim { block, wanted, .. } = self.claims[index];
        // A relaxed phi of the first function may have lost bits of the value that it was passed.
        if self.phi(found).is_some() && self.is_relaxed(found) && !self.is_relaxed(wanted) {
            return Ok(false);
        }
        if let Term::Value(id) = found
            && self.phi(found).is_some_and(|it| it.0 == block)
            && let Some(value) = self.former_phi(id)
        {
            self.claim_without_trust(block, value, wanted, Reason::Claim(index))?;
            return Ok(true);
        }
        let is_fixed = |term: Term| self.is_computed_in(block, term);
        let is_constant = |term: Term| matches!(term, Term::Constant(_));
        if is_fixed(found) || is_fixed(wanted) || (is_constant(found) && is_constant(wanted)) {
            return Ok(false);
        }
        let phi = self.phi(wanted).filter(|it| it.0 == block);
        for way in 0..self.arrivals[block].len() {
            self.spend(1)?;
            let arrival = self.arrivals[block][way];
            let passed = match phi.map(|(_, index)| arrival.args.get(index)) {
                Some(Some(&arg)) => Term::of(self.old.module(), arg),
                // A phi of the entry block has no value as the function starts.
                Some(None) => continue,
                None => wanted,
            };
            let earlier = self.current(arrival.run, found);
            match arrival.source {
                Some(source) => self.claim(source, earlier, passed, Reason::Claim(index))?,
                None if matches!(earlier, Found::Term(it) if it == passed) => {}
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    fn phi(&self, term: Term) -> Option<(BlockId, usize)> {
        let Term::Value(id) = term else { return None };
        self.phis.get(&id).copied()
    }

    fn is_relaxed(&self, term: Term) -> bool {
        let decoration = |id: Id| {
            self.old
                .module()
                .decoration(id, Decoration::RelaxedPrecision)
        };
        matches!(term, Term::Value(id) if decoration(id).is_some())
    }

    fn definition(&self, term: Term) -> Option<Instruction<'m>> {
        let Term::Value(id) = term else { return None };
        self.old.module().definition(id)
    }

    pub(super) fn is_undefined(&self, term: Term) -> bool {
        self.definition(term)
            .is_some_and(|it| it.opcode() == Opcode::Undef)
    }

    /// Whether `term` may be the result of an original instruction of `block`.
    fn is_computed_in(&self, block: BlockId, term: Term) -> bool {
        let block = self.old.function.block(block);
        match (term, self.definition(term)) {
            (_, Some(it)) => {
                it.opcode() != Opcode::Phi
                    && (block.offset()..block.terminator_offset()).contains(&it.offset())
            }
            // An instruction that is not known may define any old id.
            (Term::Value(id), None) => !self.is_new(id),
            _ => false,
        }
    }

    /// The value that `term` is a copy of, through any chain of undecorated copies in the first
    /// function.
    pub(super) fn root(&mut self, term: Term) -> Result<Term> {
        let Term::Value(mut id) = term else {
            return Ok(term);
        };
        let mut chain = Vec::new();
        while let Some(source) = copied(self.old.module(), id) {
            self.spend(1)?;
            chain.push(id);
            id = self.roots.get(&id).copied().unwrap_or(source);
        }
        if chain.is_empty() {
            return Ok(term);
        }
        self.relies_on_dominance = true;
        self.roots.extend(chain.into_iter().map(|copy| (copy, id)));
        Ok(Term::of(self.old.module(), id))
    }

    /// Checks a claim that a copy equals its original, which holds if their operands are equal. The
    /// original's operands have not changed since it ran, because they dominate it and it dominates
    /// the use.
    fn compare_repetition(&mut self, index: usize, copy: Repetition<'m>) -> Result<bool> {
        let Claim { block, wanted, .. } = self.claims[index];
        let (before, after) = (self.old.module(), self.new.module());
        self.relies_on_dominance = true;
        let original = match wanted {
            Term::Value(id) if self.phis.contains_key(&id) => self.common_input(id)?,
            _ => self.definition(wanted),
        };
        let Some(original) = original.filter(|&it| is_repeatable(before, it)) else {
            return Ok(false);
        };
        let line = |module: &'m Module<'m>, it: Instruction<'_>| module.source_line(it.offset());
        let is_operand = |index: usize| copy.operands.iter().any(|it| it.0 == index);
        let keeps_line =
            self.phi(wanted).is_some() || line(before, original) == line(after, copy.instruction);
        if !keeps_line || !is_alike((before, original), (after, copy.instruction), is_operand) {
            return Ok(false);
        }
        self.matched_copies.insert(copy.instruction.offset());
        for (position, found) in copy.operands {
            self.claim(
                block,
                found,
                Term::of(before, Id(original.words()[position])),
                Reason::Claim(index),
            )?;
        }
        Ok(true)
    }

    /// An input of a phi, if all are the same expression of values from before the phi's block. The
    /// inputs of other phis among them count too.
    fn common_input(&mut self, phi: Id) -> Result<Option<Instruction<'m>>> {
        let module = self.old.module();
        let (mut homes, mut inputs, mut seen, mut stack) =
            (Vec::new(), Vec::new(), Set::default(), vec![phi]);
        while let Some(id) = stack.pop() {
            self.spend(1)?;
            match self.phis.get(&id).zip(module.definition(id)) {
                _ if !seen.insert(id) => {}
                Some((&(home, _), phi)) => {
                    homes.push(home);
                    stack.extend(phi.words_from(3).iter().step_by(2).map(|&it| Id(it)));
                }
                None => inputs.push(id),
            }
        }
        let Some(&first) = inputs.first() else {
            return Ok(None);
        };
        let mut pending: Vec<(Id, Id)> = inputs.iter().map(|&it| (first, it)).collect();
        while let Some((one, other)) = pending.pop() {
            self.spend(homes.len())?;
            let Some((left, right)) = module.definition(one).zip(module.definition(other)) else {
                return Ok(None);
            };
            let precedes = |block: BlockId| {
                homes
                    .iter()
                    .all(|&home| block != home && self.cfg.dominates(block, home))
            };
            if one == other
                && self
                    .old
                    .function
                    .block_at(left.offset())
                    .is_none_or(|it| precedes(it.id()))
            {
                continue;
            }
            let mut operands = Vec::new();
            let is_known = module
                .visit_ids(left, |_, index| operands.push(index))
                .is_ok();
            if !is_known
                || !is_repeatable(module, left)
                || !is_alike((module, left), (module, right), |it| operands.contains(&it))
            {
                return Ok(None);
            }
            pending.extend(
                operands
                    .into_iter()
                    .map(|index| (Id(left.words()[index]), Id(right.words()[index]))),
            );
        }
        Ok(module.definition(first))
    }

    /// The error for a failed claim. Its path goes from the entry to where the claim failed, and on
    /// to where it was needed.
    #[cold]
    fn refutation(&self, index: usize) -> VerifyError {
        let mut claim = self.claims[index];
        let mut path = self.path_to(Some(claim.block));
        let subject = loop {
            match claim.reason {
                Reason::Claim(later) => {
                    let is_step =
                        !matches!(self.claims[later].found, Found::Term(Term::Repeated(_)));
                    claim = self.claims[later];
                    path.extend(is_step.then(|| self.label(claim.block)));
                }
                Reason::Operand(offset) => {
                    break format!(
                        "an operand of {}",
                        Quoted(self.old.module().instruction_at(offset))
                    );
                }
                Reason::Phi(id) => break format!("the phi {id}"),
                Reason::Condition => break "the condition of the last branch".to_owned(),
            }
        };
        let change = match self.claims[index].found {
            Found::Term(Term::Repeated(_)) => {
                "comes from a copy that lacks the operands, decorations or line of its original"
            }
            _ => "has a different value",
        };
        VerifyError::new(
            VerifyErrorKind::Differs,
            Some(self.old.function.id()),
            path,
            format_args!("{subject} {change}"),
        )
    }
}

/// The source of an undecorated copy.
fn copied(module: &Module<'_>, id: Id) -> Option<Id> {
    let definition = module.definition(id)?;
    let copies = matches!(
        definition.opcode(),
        Opcode::CopyObject | Opcode::AccessChain | Opcode::InBoundsAccessChain
    );
    (copies && definition.words().len() == 4 && module.decorations(id).next().is_none())
        .then(|| Id(definition.words()[3]))
}

/// Whether two instructions agree in their decorations, and in all words but their results and operands.
fn is_alike(
    one: (&Module<'_>, Instruction<'_>),
    other: (&Module<'_>, Instruction<'_>),
    is_operand: impl Fn(usize) -> bool,
) -> bool {
    const RESULT: usize = 2;
    let decorations = |(module, instruction): (&Module<'_>, Instruction<'_>)| {
        let all = instruction
            .result_id()
            .into_iter()
            .flat_map(|id| module.decorations(id));
        all.map(|it| (it.kind().0, it.words().to_vec()))
            .collect::<std::collections::BTreeSet<_>>()
    };
    let mut pairs = one.1.words().iter().zip(other.1.words()).enumerate();
    pairs.all(|(index, (one, other))| one == other || index == RESULT || is_operand(index))
        && decorations(one) == decorations(other)
}
