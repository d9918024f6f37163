//! The editor of straight-line code, and the events that the end of a pass must act on.

use std::ops::Deref;

use super::GlobalsEditor;
use super::error::{Mistake, Result};
use super::outline::Outline;
use super::place::Anchor;
use crate::binary::Id;
use crate::collections::Map;
use crate::live::{self, Inst, LiveModule};
use crate::module::Module;

/// Inserts, changes, moves and removes instructions anywhere in a module.
///
/// An [`Editor`](super::Editor), a [`FunctionEditor`](super::FunctionEditor) and a [`Cursor`](super::Cursor)
/// each dereference to one, and it dereferences to the [`LiveModule`] in turn. None of its edits changes
/// control flow, so they need no tree and no repair, and take constant time for each operand.
///
/// An edit that fails changes nothing. It is refused if an operand is not defined on every path to
/// its place, does not fit the grammar, or is a pointer of the wrong storage class. Whether other
/// operands have the types and capabilities that their opcode needs is the caller's responsibility.
pub struct CodeEditor {
    pub(super) module: LiveModule,
    /// The placeholder node of each place that this pass has used.
    pub(super) anchors: Map<(Inst, Anchor), Inst>,
    /// The outline of each function. It is made on demand, and lasts to the end of the pass.
    pub(super) outlines: Map<Id, Outline>,
    /// What has happened in this pass, in order.
    pub(super) events: Vec<Event>,
    /// The handle of the first instruction that this pass has added, or will add. All later handles
    /// are new too.
    pub(super) first_added: Inst,
    pub(super) scope: Scope,
}

/// Something that the end of an edit or of a pass has to check or to act on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Event {
    /// An instruction of this function has changed.
    Changed(Id),
    /// This function needs its structure and its SSA form repaired.
    NeedsRepair(Id),
    /// The parameters of this function have changed.
    SignatureChanged(Id),
    /// This global variable or function has a new use.
    NewlyUsed(Id),
    /// The definition of this value has moved.
    Moved(Id),
    /// The definition of this id has been removed.
    Removed(Id),
    /// This function is to be removed once its calls are inlined.
    RemoveAfterInlining(Id),
    /// This call is to be inlined.
    Inline(Id),
    /// The variables of this function are to be promoted.
    Promote(Id),
}

impl Event {
    /// The function whose words this event has changed, or will change.
    pub(super) fn changed_function(self) -> Option<Id> {
        match self {
            Self::Changed(id) | Self::NeedsRepair(id) | Self::SignatureChanged(id) => Some(id),
            _ => None,
        }
    }
}

/// Which functions the edits may name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Module,
    /// Only the function that a `FunctionEditor` was made for.
    Function(Id),
    /// Only the function that a `FunctionBuilder` is making. Its graph is incomplete, so dominance is
    /// checked when it is finished.
    NewFunction(Id),
}

pub(super) struct Checkpoint {
    module: live::Checkpoint,
    first_node: Inst,
    events: usize,
}

impl Deref for CodeEditor {
    type Target = LiveModule;

    fn deref(&self) -> &LiveModule {
        &self.module
    }
}

impl CodeEditor {
    pub(super) fn new(input: &Module<'_>) -> Self {
        let module = LiveModule::new(input);
        Self {
            first_added: module.next_handle(),
            module,
            anchors: Map::default(),
            outlines: Map::default(),
            events: Vec::with_capacity(64),
            scope: Scope::Module,
        }
    }

    /// The module's globals.
    pub fn globals(&mut self) -> GlobalsEditor<'_> {
        GlobalsEditor(self)
    }

    /// The function that contains `inst`, if it is within the scope of the edits.
    pub(super) fn function_in_scope(&self, inst: Inst) -> Option<Id> {
        let function = self.function_of(inst)?;
        match self.scope {
            Scope::Function(only) | Scope::NewFunction(only) if only != function => None,
            _ => Some(function),
        }
    }

    pub(super) fn record(&mut self, event: Event) {
        self.events.push(event);
    }

    /// Records that the function around `inst`, if any, has changed.
    pub(super) fn touch(&mut self, inst: Inst) {
        if let Some(function) = self.function_of(inst) {
            self.record(Event::Changed(function));
        }
    }

    /// The ids that `pick` takes from the events from `start` on, sorted and without duplicates.
    pub(super) fn subjects(&self, start: usize, pick: impl Fn(Event) -> Option<Id>) -> Vec<Id> {
        let mut ids = Vec::new();
        for id in self.events[start..].iter().filter_map(|&it| pick(it)) {
            if ids.last() != Some(&id) {
                ids.push(id);
            }
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// Fails if an instruction of `function`, or of the whole module for `None`, has unknown
    /// operands. An edit that could leave a use without its definition must be able to find every
    /// use.
    pub(super) fn require_known_operands(&self, function: Option<Id>) -> Result<()> {
        let hidden = self.hidden_use(|it| function.is_none() || self.function_of(it) == function);
        hidden.map_or(Ok(()), |it| Err(Mistake::UnknownOperands(it).into()))
    }

    pub(super) fn checkpoint(&mut self) -> Checkpoint {
        Checkpoint {
            first_node: self.next_handle(),
            module: self.module.checkpoint(),
            events: self.events.len(),
        }
    }

    pub(super) fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.module.roll_back(checkpoint.module);
        self.events.truncate(checkpoint.events);
        self.anchors
            .retain(|_, &mut anchor| anchor < checkpoint.first_node);
        let bound = self.id_bound();
        self.outlines.retain(|function, _| function.0 < bound);
        for outline in self.outlines.values_mut() {
            outline.forget_since(checkpoint.first_node, bound);
        }
    }

    /// Forgets what only matters within one pass.
    pub(super) fn start_pass(&mut self) {
        self.anchors.clear();
        self.outlines.clear();
        self.events.clear();
        self.first_added = self.next_handle();
    }
}
