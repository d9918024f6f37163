//! A draft's access to the module around its function.

use std::ops::{Deref, DerefMut};

use super::{Cause, RewriteError};
use crate::analysis::Context;
use crate::binary::{Decoration, Facts, Header, Id, Instruction, Opcode, UnknownOperands};
use crate::limits::MAX_ID_BOUND;
use crate::live::LiveModule;
use crate::module::{Annotation, Module, Target};

/// The live module, in which a draft looks up and declares types, constants and decorations. The draft's
/// own function is out of date there until the draft is finished.
pub(crate) struct Globals<'d> {
    pub(crate) input: &'d Module<'d>,
    pub(crate) context: &'d Context<'d>,
    pub(crate) live: &'d mut LiveModule,
}

impl Deref for Globals<'_> {
    type Target = LiveModule;

    fn deref(&self) -> &LiveModule {
        self.live
    }
}

impl DerefMut for Globals<'_> {
    fn deref_mut(&mut self) -> &mut LiveModule {
        self.live
    }
}

impl Globals<'_> {
    /// The id bound: a number above every id.
    pub(crate) fn bound(&self) -> u32 {
        self.id_bound()
    }

    /// The definition of `id`, if it is a function or is defined outside all functions.
    #[inline]
    pub(crate) fn definition(&self, id: Id) -> Option<Instruction<'_>> {
        let is_visible = |&it: &_| self.is_global(it) || self.opcode(it) == Opcode::Function;
        Some(self.get(self.defining(id).filter(is_visible)?))
    }

    pub(crate) fn decorations(&self, target: Target) -> impl Iterator<Item = Annotation<'_>> {
        self.decorations_of(target)
    }

    /// Whether `id` has this decoration. Most rewrites add no decoration, so this asks the input
    /// where it can, and avoids building the live module's index.
    pub(crate) fn is_decorated(&self, id: Id, kind: Decoration) -> bool {
        match self.has_decorations_of_input() {
            true => self.input.decorations(id).any(|it| it.kind() == kind),
            false => self.live.is_decorated(id, kind),
        }
    }

    pub(crate) fn name(&self, id: Id) -> Option<String> {
        self.live.name(id).map(String::from)
    }

    pub(crate) fn facts(&self, instruction: Instruction<'_>) -> Facts {
        self.facts_of(instruction)
    }

    /// Replaces each id operand of the instructions in `words` by what `rename` returns for it.
    pub(crate) fn rename(
        &self,
        words: &mut [u32],
        mut rename: impl FnMut(Id) -> Id,
    ) -> Result<(), UnknownOperands> {
        let (mut offset, mut changes) = (0, Vec::new());
        while let Some(instruction) = Instruction::at(words, offset) {
            self.visit_ids(instruction, |old, index| {
                let new = rename(old);
                if new != old {
                    changes.push((offset + index, new));
                }
            })?;
            offset = instruction.end();
        }
        for (index, Id(new)) in changes {
            words[index] = new;
        }
        Ok(())
    }
}

impl LiveModule {
    /// The reason why new ids cannot be numbered from the input's id bound, if there is one.
    pub(super) fn bound_fault(&self) -> Option<Cause> {
        let (bound, highest) = (self.input_bound(), self.highest_input_id());
        if bound > MAX_ID_BOUND {
            Some(Cause::OutOfIds)
        } else {
            (highest.0 >= bound).then_some(Cause::BoundTooLow { bound, id: highest })
        }
    }

    /// Fails if a new id could collide with one that the input defines, or would exceed SPIR-V's
    /// limit.
    pub(crate) fn require_sound_bound(&self) -> Result<(), RewriteError> {
        self.bound_fault().map_or(Ok(()), |cause| {
            Err(RewriteError::new(None, Header::BOUND_OFFSET, cause))
        })
    }

    /// Serializes the module as it is now. `input` is the module that it was made from.
    pub(crate) fn finish(&self, input: &Module<'_>) -> Result<Module<'static>, RewriteError> {
        if self.id_bound() > self.input_bound().max(MAX_ID_BOUND) {
            return Err(RewriteError::new(
                None,
                Header::BOUND_OFFSET,
                Cause::OutOfIds,
            ));
        }
        self.to_module(input)
            .map_err(|error| RewriteError::new(None, 0, Cause::Unreadable(error)))
    }
}
