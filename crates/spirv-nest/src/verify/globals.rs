//! Compares the instructions outside the functions.

use std::fmt::Display;

use super::error::{Quoted, VerifyError, VerifyErrorKind};
use crate::binary::{Decoration, Id, Instruction, Opcode, Role};
use crate::collections::{Map, Set};
use crate::module::{Function, Module};
use crate::op;

/// Checks that the second module keeps the globals of the first in their order, and adds only those
/// that glue needs.
pub(super) fn compare(before: &Module<'_>, after: &Module<'_>) -> Result<(), VerifyError> {
    if before.version() != after.version() {
        return Err(differs("the version has changed"));
    }
    if !before
        .functions()
        .map(Function::id)
        .eq(after.functions().map(Function::id))
    {
        return Err(differs("their functions differ"));
    }
    let mut pair = Pair {
        before,
        after,
        stored: None,
        traced: Set::default(),
    };
    let mut expected = before
        .outside_bodies()
        .filter(|it| !it.opcode().is_line_marker())
        .peekable();
    for new in after
        .outside_bodies()
        .filter(|it| !it.opcode().is_line_marker())
    {
        if expected.next_if(|old| old.words() == new.words()).is_some() || pair.serves_glue(new) {
            continue;
        }
        match expected.find(|&old| pair.is_kept(old, new) || !pair.may_go(old)) {
            Some(old) if pair.is_kept(old, new) => {}
            Some(old) => {
                return Err(differs(format_args!(
                    "{} has replaced {}",
                    Quoted(new),
                    Quoted(old)
                )));
            }
            None => return Err(differs(format_args!("{} is new", Quoted(new)))),
        }
    }
    match expected.find(|&old| !pair.may_go(old)) {
        Some(old) => Err(differs(format_args!("{} is gone", Quoted(old)))),
        None => Ok(()),
    }
}

fn differs(message: impl Display) -> VerifyError {
    VerifyError::new(VerifyErrorKind::Differs, None, Vec::new(), message)
}

struct Pair<'p> {
    before: &'p Module<'p>,
    after: &'p Module<'p>,
    /// The values that the second module stores through each pointer. It is filled on first use.
    stored: Option<Map<Id, Vec<Id>>>,
    /// The new values that [`passes_on_relaxed_values`](Self::passes_on_relaxed_values) has visited. One
    /// that fails there ends the proof, so none needs a second visit.
    traced: Set<Id>,
}

impl Pair<'_> {
    fn is_new(&self, id: Id) -> bool {
        id.0 >= self.before.id_bound()
    }

    /// Whether only the first module defines `id`. If that definition is in live code, the
    /// comparison of its function fails later.
    fn is_gone(&self, id: Id) -> bool {
        self.before.definition(id).is_some() && self.after.definition(id).is_none()
    }

    fn may_go(&self, old: Instruction<'_>) -> bool {
        old.opcode().role().is_annotation() && old.id(1).is_some_and(|id| self.is_gone(id))
    }

    fn is_kept(&self, old: Instruction<'_>, new: Instruction<'_>) -> bool {
        let (old_words, new_words) = (old.words(), new.words());
        match old.opcode() {
            _ if old_words == new_words => true,
            opcode if opcode != new.opcode() => false,
            Opcode::GroupDecorate => old_words[1..]
                .iter()
                .filter(|&&id| !self.is_gone(Id(id)))
                .eq(&new_words[1..]),
            // A non-semantic instruction may lose its references to dead code.
            _ => {
                self.before
                    .extended(old)
                    .is_some_and(|(set, _)| set.is_non_semantic)
                    && old_words[..5] == new_words[..new_words.len().min(5)]
                    && old_words
                        .iter()
                        .zip(new_words)
                        .all(|(&old, &new)| old == new || self.is_gone(Id(old)))
            }
        }
    }

    fn serves_glue(&mut self, new: Instruction<'_>) -> bool {
        match new.opcode() {
            Opcode::TypeBool
            | Opcode::TypeInt
            | Opcode::TypePointer
            | Opcode::Constant
            | Opcode::ConstantTrue
            | Opcode::ConstantFalse
            | Opcode::ConstantNull
            | Opcode::Undef => new.result_id().is_some_and(|id| self.is_new(id)),
            opcode if opcode.role() == Role::Decoration => {
                let (after, target) = (self.after, new.id(1).filter(|&id| self.is_new(id)));
                target
                    .and_then(|id| after.definition(id))
                    .is_some_and(|it| self.may_have(it, new))
            }
            _ => false,
        }
    }

    /// Whether `decoration` leaves the value of the new instruction `target` unchanged.
    fn may_have(&mut self, target: Instruction<'_>, decoration: Instruction<'_>) -> bool {
        match (target.opcode(), decoration.word(2).map(Decoration)) {
            // The decorations of a copy are compared with those of its original where the copy is
            // used.
            _ if super::glue::is_repeatable(self.after, target) => true,
            (Opcode::Phi | Opcode::Load, Some(Decoration::NonUniform))
            | (Opcode::Variable, Some(Decoration::AliasedPointer)) => true,
            // A new phi can become a load in a later round.
            (Opcode::Phi | Opcode::Load, Some(Decoration::RelaxedPrecision)) => {
                self.passes_on_relaxed_values(target)
            }
            _ => false,
        }
    }

    /// Whether every value that reaches the new instruction `target`, directly or through other new
    /// phis, selects and variables, is undefined or `RelaxedPrecision`.
    fn passes_on_relaxed_values(&mut self, target: Instruction<'_>) -> bool {
        let after = self.after;
        let stored = self.stored.get_or_insert_with(|| {
            let mut stored: Map<Id, Vec<Id>> = Map::default();
            for store in after
                .instructions()
                .filter_map(|it| it.decode::<op::Store>())
            {
                stored.entry(store.pointer).or_default().push(store.object);
            }
            stored
        });
        let mut pending = vec![target];
        while let Some(carrier) = pending.pop() {
            let ids = |from: usize| carrier.words_from(from).iter().map(|&it| Id(it));
            let inputs: Vec<Id> = match (carrier.opcode(), carrier.result_id()) {
                (_, Some(id)) if id.0 < self.before.id_bound() => return false,
                (Opcode::Phi, _) => ids(3).step_by(2).collect(),
                (Opcode::Select, _) => ids(4).collect(),
                (Opcode::Load, _) => ids(3).take(1).collect(),
                (Opcode::Variable, Some(id)) => {
                    (ids(4).chain(stored.get(&id).into_iter().flatten().copied())).collect()
                }
                _ => return false,
            };
            for input in inputs {
                let Some(definition) = after.definition(input) else {
                    return false;
                };
                let is_relaxed = match definition.opcode() {
                    Opcode::Undef => true,
                    Opcode::Variable => false,
                    _ => after
                        .decoration(input, Decoration::RelaxedPrecision)
                        .is_some(),
                };
                if !is_relaxed && self.traced.insert(input) {
                    pending.push(definition);
                }
            }
        }
        true
    }
}
