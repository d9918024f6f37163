//! The editor of one function's control flow, and how it splits blocks.

use std::ops::{Deref, DerefMut};

use super::code::Event;
use super::error::{Mistake, Result};
use super::nesting::{Key, Nesting};
use super::outline::{Outline, OutlineBlock};
use super::{CodeEditor, Place};
use crate::binary::{DebugOp, Id, Opcode};
use crate::collections::Map;
use crate::live::{Inst, LiveModule, Use};

/// The editor for changes to one function's control flow, which
/// [`Editor::edit`](super::Editor::edit) hands out. It dereferences to a [`CodeEditor`] for all
/// other edits.
///
/// Blocks are named by their labels, constructs by their headers' labels, and values by their ids.
/// An edit that fails changes nothing.
///
/// # Values
///
/// A value may be used wherever its definition dominates, not counting the edges that edits add.
/// Such an edge can skip a definition:
///
/// | Edge | What a later use of the skipped value sees |
/// |---|---|
/// | Past a [new `if`](Self::wrap_in_if) | An undefined value |
/// | A [break](Self::break_if) from a loop | Its value when it was last computed in that run of the loop, or else an undefined one |
/// | A break from an `if` or a `switch` | An undefined value |
/// | A [continue](Self::continue_if) | An error if the continuing region uses it; an undefined value after the loop |
///
/// A pointer or an image is recomputed where it is used, from its operands.
pub struct FunctionEditor<'e> {
    pub(super) code: &'e mut CodeEditor,
    pub(super) function: Id,
    /// The replacement of each value whose uses are being replaced.
    pub(super) replacements: Map<Id, Id>,
}

impl Deref for FunctionEditor<'_> {
    type Target = CodeEditor;

    fn deref(&self) -> &CodeEditor {
        self.code
    }
}

impl DerefMut for FunctionEditor<'_> {
    fn deref_mut(&mut self) -> &mut CodeEditor {
        self.code
    }
}

/// A block that has just been split in two.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    /// The label of the first piece.
    pub(super) head: Id,
    /// The `OpBranch` that now ends the first piece.
    pub(super) branch: Inst,
    /// The label of the second piece.
    pub(super) tail: Id,
}

impl FunctionEditor<'_> {
    /// The id of the function.
    pub fn function(&self) -> Id {
        self.function
    }

    pub(super) fn own_outline(&self) -> &Outline {
        &self.code.outlines[&self.function]
    }

    pub(super) fn nesting(&mut self) -> &mut Nesting {
        self.nesting_and_module().0
    }

    pub(super) fn nesting_and_module(&mut self) -> (&mut Nesting, &LiveModule) {
        let outline = self.code.outlines.get_mut(&self.function);
        let nesting = outline.and_then(|it| it.nesting.as_mut());
        (
            nesting.expect("it was made with this editor"),
            &self.code.module,
        )
    }

    /// The position of a node in the tree.
    pub(super) fn key(&self, inst: Inst) -> Result<Key> {
        let mistake = || {
            Mistake::IsNot(
                self.label_of(inst).unwrap_or(self.function),
                "a block in this function's tree",
            )
        };
        Ok(self.own_outline().key(self, inst).ok_or_else(mistake)?)
    }

    pub(super) fn key_of_label(&self, label: Id) -> Result<Key> {
        self.key(self.label(label)?)
    }

    /// Resolves a place, which must be in the tree.
    pub(super) fn place_in_tree(&mut self, place: Place<'_>) -> Result<Inst> {
        let mut at = self.resolve(place)?;
        // A `DebugFunctionDefinition` must stay in the function's first block, so no cut can be
        // made before it.
        if self.is_function_definition(at) {
            at = self.resolve(at.after())?;
        }
        self.key(at).map(|_| at)
    }

    /// The merge instruction of the construct that `header` names, if it has this opcode.
    pub(super) fn merge_of(&self, header: Id, opcode: Opcode) -> Option<Inst> {
        let merge = self.own_outline().blocks.get(&header)?.merge?;
        (self.contains(merge) && self.opcode(merge) == opcode).then_some(merge)
    }

    /// Records that the function's graph will change. Call this after every other check, and before
    /// the first change.
    pub(super) fn change_graph(&mut self) -> Result<()> {
        self.require_sound_bound()?;
        self.require_known_operands(Some(self.function))?;
        self.code.record(Event::NeedsRepair(self.function));
        Ok(())
    }

    /// Starts a new block at the node `at`.
    pub(super) fn cut(&mut self, at: Inst) -> Cut {
        let head = self.label_of(at).expect("a place is in a block");
        if self.entry_label(self.function) == Some(head) {
            self.split_entry(head);
        }
        self.separate_latch(head);
        self.split(at)
    }

    /// Moves everything but the variables out of the function's first block. SSA repair assumes
    /// that this block's values can be used everywhere, which is not true of images.
    fn split_entry(&mut self, entry: Id) {
        let definition =
            (self.block(entry).into_iter()).find(|&it| self.is_function_definition(it));
        let label = self.defining(entry).expect("it is the entry");
        let cut = self.split(self.after_opening(label));
        if let Some(definition) = definition {
            self.code.module.relocate(definition, cut.branch);
        }
    }

    fn is_function_definition(&self, inst: Inst) -> bool {
        self.contains(inst)
            && self.debug_op(self.get(inst)) == Some(DebugOp::DebugFunctionDefinition)
    }

    /// Gives a one-block loop a continue target of its own.
    pub(super) fn separate_latch(&mut self, header: Id) {
        let Some(merge) = self.merge_of(header, Opcode::LoopMerge) else {
            return;
        };
        if self.get(merge).id(2) == Some(header)
            && let (Ok(_), Ok(terminator)) = (self.end_of(header), self.terminator(header))
        {
            let cut = self.split(terminator);
            self.name_block(cut.tail, None, terminator);
            self.code.module.set_id(merge, 2, cut.tail);
        }
    }

    /// Splits a block at the node `at`. A selection's merge instruction moves with the terminator,
    /// and a loop's stays in the first piece.
    fn split(&mut self, at: Inst) -> Cut {
        let head = self.label_of(at).expect("a place is in a block");
        let markers = self.markers_before(at);
        let tail = self.code.module.fresh_id();
        for Use { user, index } in self.phi_pairs_from(head) {
            self.code.module.set_id(user, index, tail);
        }
        let branch = self.code.module.insert(at, Opcode::Branch, &[tail.0]);
        if let Some(merge) = self.merge_of(head, Opcode::LoopMerge) {
            self.code.module.relocate(merge, branch);
        }
        self.add_label(at, tail, head);
        let repeated = markers.repeat(&mut self.code.module);
        self.code.module.insert_markers(at, &repeated);
        Cut { head, branch, tail }
    }

    /// Inserts a label before the node `at`. The new block has the same origin as the block
    /// `sibling`.
    pub(super) fn add_label(&mut self, at: Inst, label: Id, sibling: Id) -> Inst {
        let outline = self.code.outline(self.function);
        let origin = outline.blocks[&sibling].origin;
        outline.blocks.insert(
            label,
            OutlineBlock {
                origin,
                merge: None,
                terminator: None,
            },
        );
        self.code.module.insert(at, Opcode::Label, &[label.0])
    }

    /// Records the merge instruction and the terminator that a new label refers to, even after
    /// further splits.
    pub(super) fn name_block(&mut self, label: Id, merge: Option<Inst>, terminator: Inst) {
        let block = self.code.outline(self.function).blocks.get_mut(&label);
        let block = block.expect("it has been added");
        (block.merge, block.terminator) = (merge, Some(terminator));
    }
}
