//! The state of one function's edits, and which values they may use where.

use std::cell::OnceCell;
use std::ops::Range;

use super::encoding::global_type;
use super::error::{EditError, Mistake, Result, require};
use super::layout::{Key, Layout, slot};
use super::{GlobalsEditor, Place};
use crate::analysis::Cfg;
use crate::binary::{Id, Opcode, UnknownOperands};
use crate::check::is_structured;
use crate::collections::{Map, Set};
use crate::draft::{Draft, SsaVariable};
use crate::module::BlockId;
use crate::tree::RegionTree;

/// The edits of one function, which [`Editor::edit`](super::Editor::edit) hands out.
///
/// Blocks are named by their labels, constructs by their headers' labels, and values by their ids.
/// An edit that fails changes nothing.
///
/// # Values
///
/// A value may be used wherever its definition dominates, not counting the edges that edits add.
/// Those can skip a definition:
///
/// | Edge | What a later use of the skipped value sees |
/// |---|---|
/// | Past a [new `if`](Self::wrap_in_if) | An undefined value |
/// | A [break](Self::break_if) from a loop | Its value when it was last computed in that run of the loop, or else an undefined one |
/// | A break from an `if` or a `switch` | An undefined value |
/// | A [continue](Self::continue_if) | An error if the continuing region uses it; an undefined value after the loop |
///
/// A pointer or an image is made again where it is used, from its operands.
///
/// # Limits
///
/// The types of conditions, arguments and parameters are checked. Whether other operands have the
/// types and capabilities that their opcode needs is the caller's care.
pub struct FunctionEditor<'e> {
    pub(super) draft: Draft<'e>,
    pub(super) edits: Edits,
    /// Whether anything has changed since the function was opened.
    pub(super) is_changed: bool,
}

/// What the edits of a function have changed beside its draft. With the draft's body, it is all
/// that is needed to go on later.
#[derive(Clone)]
pub(super) struct Edits {
    pub(super) layout: Layout,
    /// The branches of the input.
    pub(super) input_flow: Cfg,
    /// How many SSA variables the input has.
    pub(super) input_variables: usize,
    /// The key and the type of each new value.
    pub(super) new_values: Map<Id, (Key, Id)>,
    pub(super) removed: Set<Id>,
    /// What takes the place of each value whose uses are replaced.
    pub(super) replacements: Map<Id, Id>,
    /// Each parameter that the function has or had, with its type.
    pub(super) params: Vec<(Id, Id)>,
    /// What edges pass to each new parameter unless told otherwise.
    pub(super) default_arguments: Map<SsaVariable, Id>,
    /// What each new continue skips, and the continuing region that it leads to.
    pub(super) continues: Vec<(Key, Range<Key>)>,
    /// The first instruction of the input that hides its operands, if any.
    pub(super) unknown_operands: OnceCell<Option<UnknownOperands>>,
    pub(super) is_structured: bool,
}

impl Edits {
    pub(super) fn new(draft: &Draft<'_>, tree: &RegionTree<'_>) -> Self {
        Self {
            layout: Layout::new(draft.function, tree),
            input_flow: draft.cfg(),
            input_variables: draft.body.variables.len(),
            new_values: Map::default(),
            removed: Set::default(),
            replacements: Map::default(),
            params: draft
                .function
                .params()
                .map(|it| (it.id(), it.ty()))
                .collect(),
            default_arguments: Map::default(),
            continues: Vec::new(),
            unknown_operands: OnceCell::new(),
            is_structured: is_structured(draft.globals.context, draft.function),
        }
    }

    /// Whether what is defined at `definition` is there at `key`.
    pub(super) fn dominates(&self, definition: &Key, key: &Key) -> bool {
        let [defining, user] = [definition, key].map(|key| self.layout.order[key.rank()]);
        let flow = &self.input_flow;
        definition < key && (!flow.is_reachable(user) || flow.dominates(defining, user))
    }
}

impl FunctionEditor<'_> {
    /// The module's globals. What is done to them is undone with the function's edits, if those fail.
    pub fn globals(&mut self) -> GlobalsEditor<'_> {
        GlobalsEditor(self.draft.globals.reborrow())
    }

    /// [`GlobalsEditor::declare_type`].
    ///
    /// # Errors
    ///
    /// As there.
    pub fn declare_type(&mut self, opcode: Opcode, operands: &[u32]) -> Result<Id, EditError> {
        self.globals().declare_type(opcode, operands)
    }

    /// [`GlobalsEditor::declare_constant`].
    ///
    /// # Errors
    ///
    /// As there.
    pub fn declare_constant(
        &mut self,
        opcode: Opcode,
        ty: Id,
        operands: &[u32],
    ) -> Result<Id, EditError> {
        self.globals().declare_constant(opcode, ty, operands)
    }

    pub(super) fn fresh_key(&mut self, place: Place<'_>) -> Result<Key> {
        self.edits.layout.fresh_key(self.draft.function, place)
    }

    /// The key and the type of a value that is defined in a block of the tree.
    pub(super) fn local(&self, value: Id) -> Option<(Key, Id)> {
        let module = self.draft.function.module();
        self.edits.new_values.get(&value).cloned().or_else(|| {
            let key = self
                .edits
                .layout
                .key_of_offset(self.draft.function, module.definition_offset(value)?);
            key.zip(module.type_of(value))
        })
    }

    /// The type of `value`, which must be there at `key`.
    pub(super) fn type_at(&self, key: &Key, value: Id) -> Result<Id> {
        require(
            !self.edits.removed.contains(&value),
            Mistake::IsNot(value, "defined any more"),
        )?;
        if let Some((definition, ty)) = self.local(value) {
            require(
                self.edits.dominates(&definition, key),
                Mistake::OutOfReach(value),
            )?;
            return Ok(ty);
        }
        let param = self.edits.params.iter().find(|it| it.0 == value);
        param.map_or_else(|| global_type(&self.draft.globals, value), |it| Ok(it.1))
    }

    pub(super) fn require_type(&self, key: &Key, value: Id, expected: Id) -> Result<()> {
        let found = self.type_at(key, value)?;
        require(found == expected, Mistake::WrongType { value, expected })
    }

    pub(super) fn require_condition(&self, key: &Key, value: Id) -> Result<()> {
        let ty = self.draft.globals.definition(self.type_at(key, value)?);
        let is_bool = ty.is_some_and(|ty| ty.opcode() == Opcode::TypeBool);
        require(is_bool, Mistake::IsNot(value, "a scalar bool"))
    }

    pub(super) fn change_graph(&mut self) {
        (self.is_changed, self.edits.is_structured) = (true, false);
    }

    /// Starts a new block at `key`. Returns the block that now jumps to it, and the new one.
    pub(super) fn cut(&mut self, key: &Key) -> (BlockId, BlockId) {
        let block = self.edits.layout.block_at(key);
        if block == BlockId::ENTRY {
            // The repair takes the entry's values to be usable everywhere, which images are not.
            self.split(self.edits.layout.first_place.clone());
        }
        self.separate_latch(block);
        self.split(key.clone())
    }

    /// Gives a one-block loop a continue target of its own.
    pub(super) fn separate_latch(&mut self, header: BlockId) {
        if self.draft[header].continue_target() == Some(header) {
            let key = self.key_of(header).child(slot::LATCH);
            let (_, latch) = self.split(key.child(slot::LABEL));
            let label = self.draft[latch].label;
            self.edits.layout.add_label(label, key, latch, true);
            if let Some(merge) = &mut self.draft[header].merge {
                merge.continue_target = Some(latch);
            }
        }
    }

    fn split(&mut self, key: Key) -> (BlockId, BlockId) {
        self.change_graph();
        let head = self.edits.layout.block_at(&key);
        let tail = self.draft.split_off_exit(head);
        self.edits.layout.blocks.insert(key, tail);
        (head, tail)
    }

    /// The key of a block that the caller can name. Every header's target is one.
    pub(super) fn key_of(&self, block: BlockId) -> &Key {
        &self.edits.layout.labels[&self.draft[block].label].key
    }
}
