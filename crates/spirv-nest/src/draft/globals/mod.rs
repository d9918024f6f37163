//! All that stands outside functions: the input's globals, under an overlay of changes.
//!
//! Every lookup of a draft goes through [`Globals`], so a new type or import counts like an old one.

mod annotations;
mod intern;
mod journal;
mod lookup;
mod serialize;

use smallvec::SmallVec;

use super::{Cause, RewriteError};
use crate::analysis::Context;
use crate::binary::{Header, Id, Instruction, Instructions, Opcode, Role, push_instruction};
use crate::limits::MAX_ID_BOUND;
use crate::module::{Module, Target};
use journal::Journal;
pub(super) use serialize::Bodies;

/// The changes to a module's globals. New instructions stand in one log, whatever their section. The
/// maps hold offsets into it, and so say which of them still count.
#[derive(Default)]
pub(super) struct Overlay {
    bound: u32,
    /// The input's highest id, kept because every declaration compares it with the bound.
    highest: u32,
    log: Vec<u32>,
    /// The ids that are new or redefined, and with `None` those that are removed.
    definitions: Journal<Id, Option<usize>>,
    names: Journal<Target, usize>,
    /// All decorations of each target whose decorations have changed.
    decorations: Journal<Target, SmallVec<[usize; 2]>>,
    /// The new capabilities, extensions, entry points and modes.
    preamble: Vec<usize>,
    /// What takes the place of any other instruction, if anything.
    amended: Journal<Origin, Option<usize>>,
    interned: intern::Table,
}

/// The offset of an instruction in the input or in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Input(usize),
    Log(usize),
}

/// What [`Overlay::roll_back`] needs besides the journals.
pub(super) struct Checkpoint {
    bound: u32,
    log: usize,
    preamble: usize,
}

impl Overlay {
    pub(super) fn new(input: &Module<'_>) -> Self {
        Self {
            bound: input.id_bound(),
            highest: input.highest_id().0,
            ..Self::default()
        }
    }

    pub(super) fn checkpoint(&mut self) -> Checkpoint {
        self.definitions.commit();
        self.names.commit();
        self.decorations.commit();
        self.amended.commit();
        self.interned.handed_out.commit();
        Checkpoint {
            bound: self.bound,
            log: self.log.len(),
            preamble: self.preamble.len(),
        }
    }

    /// Undoes everything since the last checkpoint.
    pub(super) fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.definitions.roll_back();
        self.names.roll_back();
        self.decorations.roll_back();
        self.amended.roll_back();
        self.interned.handed_out.roll_back();
        self.bound = checkpoint.bound;
        self.log.truncate(checkpoint.log);
        self.preamble.truncate(checkpoint.preamble);
    }

    pub(super) fn log_len(&self) -> usize {
        self.log.len()
    }

    /// Returns its offset.
    fn append(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = u32>) -> usize {
        let offset = self.log.len();
        push_instruction(&mut self.log, opcode, operands);
        offset
    }

    fn as_amended<'a>(
        &'a self,
        origin: Origin,
        original: Instruction<'a>,
    ) -> Option<Instruction<'a>> {
        match self.amended.get(&origin) {
            Some(replacement) => replacement.map(|offset| self.logged(offset)),
            None => Some(original),
        }
    }

    fn logged(&self, offset: usize) -> Instruction<'_> {
        Instruction::at(&self.log, offset).expect("it was logged whole")
    }
}

/// The globals as they now stand, to look up and to change.
pub(crate) struct Globals<'d> {
    pub(crate) input: &'d Module<'d>,
    pub(crate) context: &'d Context<'d>,
    pub(super) overlay: &'d mut Overlay,
}

impl Globals<'_> {
    pub(crate) fn reborrow(&mut self) -> Globals<'_> {
        Globals {
            input: self.input,
            context: self.context,
            overlay: self.overlay,
        }
    }

    /// A number above every id.
    pub(crate) fn bound(&self) -> u32 {
        self.overlay.bound
    }

    pub(crate) fn fresh_id(&mut self) -> Id {
        self.overlay.bound = self.overlay.bound.saturating_add(1);
        Id(self.overlay.bound - 1)
    }

    /// Why new ids cannot start at the input's bound, if they cannot.
    pub(super) fn bound_fault(&self) -> Option<Cause> {
        let (bound, highest) = (self.input.id_bound(), Id(self.overlay.highest));
        if bound > MAX_ID_BOUND {
            Some(Cause::OutOfIds)
        } else {
            (highest.0 >= bound).then_some(Cause::BoundTooLow { bound, id: highest })
        }
    }

    /// Otherwise a new id could name two things.
    pub(crate) fn require_sound_bound(&self) -> Result<(), RewriteError> {
        self.bound_fault().map_or(Ok(()), |cause| {
            Err(RewriteError::new(None, Header::BOUND_OFFSET, cause))
        })
    }

    /// Defines `id`, in place of any definition that it had. An `OpFunction` only says what its id
    /// is; the body is kept apart.
    pub(crate) fn define(&mut self, opcode: Opcode, ty: Option<Id>, id: Id, operands: &[u32]) {
        let ids = ty.into_iter().chain([id]).map(|id| id.0);
        let offset = (self.overlay).append(opcode, ids.chain(operands.iter().copied()));
        self.overlay.definitions.insert(id, Some(offset));
    }

    /// Defines a new id, even if an equal one exists.
    pub(crate) fn add(&mut self, opcode: Opcode, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.fresh_id();
        self.define(opcode, ty, id, operands);
        id
    }

    /// Removes a global or a function, with its names and decorations.
    pub(crate) fn remove(&mut self, id: Id) {
        self.overlay.definitions.insert(id, None);
    }

    /// Adds a capability, an extension, an entry point or a mode.
    pub(crate) fn add_to_preamble(&mut self, opcode: Opcode, operands: &[u32]) {
        let offset = self.overlay.append(opcode, operands.iter().copied());
        self.overlay.preamble.push(offset);
    }

    /// Removes an instruction that has no result, and is neither a name nor a decoration.
    pub(crate) fn drop_instruction(&mut self, origin: Origin) {
        self.overlay.amended.insert(origin, None);
    }

    /// Gives an entry point or a mode other operands, where it stands.
    pub(crate) fn amend(&mut self, origin: Origin, opcode: Opcode, operands: &[u32]) {
        let offset = self.overlay.append(opcode, operands.iter().copied());
        self.overlay.amended.insert(origin, Some(offset));
    }

    /// What stands before the names, with the changes. It lacks the new imports and strings.
    pub(crate) fn preamble(&self) -> impl Iterator<Item = (Origin, Instruction<'_>)> {
        let overlay = &*self.overlay;
        let old = (self.input.preamble()).map(|it| (Origin::Input(it.offset()), it));
        let new = (overlay.preamble.iter()).map(|&it| (Origin::Log(it), overlay.logged(it)));
        old.chain(new)
            .filter_map(|(origin, it)| Some((origin, overlay.as_amended(origin, it)?)))
    }

    /// The types, constants, variables and imports that were defined from `offset` in the log on.
    pub(crate) fn defined_since(&self, offset: usize) -> impl Iterator<Item = Instruction<'_>> {
        Instructions::new(&self.overlay.log, offset).filter(|it| {
            let is_current = |id: Id| self.overlay.definitions.get(&id) == Some(&Some(it.offset()));
            it.opcode().role() != Role::Frame && it.result_id().is_some_and(is_current)
        })
    }
}
