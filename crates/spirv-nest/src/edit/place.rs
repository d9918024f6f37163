//! Places and handles, as callers name them.
//!
//! Each place resolves to a node of the list, before which the edit acts. All but "before an
//! instruction" get a placeholder of their own when they are first used, so that later edits at the same
//! place follow the earlier ones.

use super::CodeEditor;
use super::error::{Mistake, Result, require};
use crate::binary::{Id, Instruction, Opcode, Role};
use crate::live::{Inst, LiveModule};

/// Where an edit acts. Within a pass, edits at one place follow each other in the order in which they
/// are made.
///
/// Within a pass, a label also keeps its meaning when edits split its block into several pieces:
/// [`Place::End`] is in the last piece.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Place<'m> {
    /// In the block with this label, after its parameters and variables. In a loop's header that is
    /// inside the loop.
    Start(Id),
    /// In the block with this label, before its terminator. In the header of an `if` or a `switch`
    /// that is before the construct.
    End(Id),
    /// Before an instruction of the input, as a walk over its tree gives it.
    Before(Instruction<'m>),
    /// After an instruction of the input.
    After(Instruction<'m>),
    /// Before any instruction of a block, old or new. [`Inst::before`] is short for it.
    BeforeInst(Inst),
    /// After any instruction of a block but its terminator. [`Inst::after`] is short for it.
    AfterInst(Inst),
}

impl Inst {
    /// The place before this instruction.
    pub fn before(self) -> Place<'static> {
        Place::BeforeInst(self)
    }

    /// The place after this instruction.
    pub fn after(self) -> Place<'static> {
        Place::AfterInst(self)
    }
}

/// Names an instruction of the module under edit: an [`Inst`], or an [`Instruction`] of the input.
pub trait Handle: Copy {
    /// The handle, unless this belongs to another module or editor.
    fn resolve(self, module: &LiveModule) -> Option<Inst>;
}

impl Handle for Inst {
    fn resolve(self, module: &LiveModule) -> Option<Inst> {
        Some(self).filter(|&it| module.owns(it))
    }
}

impl Handle for Instruction<'_> {
    fn resolve(self, module: &LiveModule) -> Option<Inst> {
        module.handle_of(self)
    }
}

/// The kind of place that a placeholder marks, relative to a label or an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Anchor {
    /// Where new variables go in a function's first block.
    Variables,
    Start,
    End,
    After,
    /// Not a placeholder, but the phi that was last added to a block. A search for the end of the
    /// block's phis starts there.
    LastPhi,
}

impl CodeEditor {
    /// The node before which an edit at `place` acts.
    pub(super) fn resolve(&mut self, place: Place<'_>) -> Result<Inst> {
        match place {
            Place::Start(label) => Ok(self.start_of(self.label(label)?)),
            Place::End(label) => self.end_of(label),
            Place::Before(instruction) => self.beside(instruction, false),
            Place::After(instruction) => self.beside(instruction, true),
            Place::BeforeInst(inst) => self.beside(inst, false),
            Place::AfterInst(inst) => self.beside(inst, true),
        }
    }

    /// The `OpLabel` of a block that the edits may name.
    pub(super) fn label(&self, label: Id) -> Result<Inst> {
        let is_block =
            |&it: &Inst| self.opcode(it) == Opcode::Label && self.function_in_scope(it).is_some();
        let block = self.defining(label).filter(is_block);
        block.ok_or_else(|| Mistake::IsNot(label, "a block of a function under edit").into())
    }

    /// An instruction that is in a block, or was until it was removed, with that block's label.
    fn in_block(&self, handle: impl Handle) -> Result<(Inst, Inst)> {
        let Some(inst) = handle.resolve(self) else {
            return Err(Mistake::ForeignInstruction.into());
        };
        require(!self.is_undone(inst), Mistake::UndoneInstruction)?;
        let opcode = self.opcode(inst);
        require(
            self.is_linked(inst),
            Mistake::Unfit(opcode, "has been removed"),
        )?;
        let label = self
            .label_of(inst)
            .filter(|_| !matches!(opcode.role(), Role::Label | Role::Frame));
        match label.and_then(|it| self.label(it).ok()) {
            Some(label) => Ok((inst, label)),
            None => {
                Err(Mistake::Unfit(opcode, "is not inside a block of a function under edit").into())
            }
        }
    }

    /// An instruction of a block that has not been removed, and that has one of the `roles` or is
    /// straight-line code.
    pub(super) fn subject(&self, handle: impl Handle, roles: &[Role]) -> Result<Inst> {
        let (inst, _) = self.in_block(handle)?;
        let opcode = self.opcode(inst);
        require(
            self.contains(inst),
            Mistake::Unfit(opcode, "has been removed"),
        )?;
        let fits = !opcode.role().shapes_blocks() || roles.contains(&opcode.role());
        require(
            fits,
            Mistake::Unfit(opcode, "is not a straight-line instruction"),
        )?;
        Ok(inst)
    }

    fn beside(&mut self, handle: impl Handle, is_after: bool) -> Result<Inst> {
        let (inst, label) = self.in_block(handle)?;
        let opcode = self.opcode(inst);
        if matches!(opcode.role(), Role::Merge | Role::Terminator) {
            require(
                !is_after,
                Mistake::Unfit(opcode, "ends its block, so nothing can follow it"),
            )?;
            return Ok(self.before_exit(inst));
        }
        // Nothing may come before a phi or a variable.
        let mut rest = self
            .following(inst)
            .take_while(|&it| self.may_open_block(it));
        let precedes_opening =
            self.may_open_block(inst) && rest.any(|it| must_open_block(self.opcode(it)));
        drop(rest);
        if must_open_block(opcode) || precedes_opening {
            return Ok(self.start_of(label));
        }
        Ok(match is_after {
            true => self.anchor(inst, Anchor::After, |this| this.next_node(inst)),
            false => inst,
        })
    }

    fn anchor(&mut self, of: Inst, kind: Anchor, find: impl FnOnce(&Self) -> Inst) -> Inst {
        if let Some(&anchor) = self.anchors.get(&(of, kind)) {
            return anchor;
        }
        let at = find(self);
        let anchor = self.module.insert_placeholder(at);
        self.anchors.insert((of, kind), anchor);
        anchor
    }

    fn start_of(&mut self, label: Inst) -> Inst {
        self.anchor(label, Anchor::Start, |this| this.after_opening(label))
    }

    pub(super) fn end_of(&mut self, label: Id) -> Result<Inst> {
        let inst = self.label(label)?;
        if let Some(&anchor) = self.anchors.get(&(inst, Anchor::End)) {
            return Ok(anchor);
        }
        let terminator = self.terminator(label)?;
        Ok(self.anchor(inst, Anchor::End, |this| this.before_exit(terminator)))
    }

    /// Makes `at` the end of the block `label`, which has no terminator of its own.
    pub(super) fn set_end(&mut self, label: Inst, at: Inst) -> Inst {
        self.anchor(label, Anchor::End, |_| at)
    }

    /// The node before which a new variable of `function` goes.
    pub(super) fn place_of_variables(&mut self, function: Id) -> Result<Inst> {
        let entry = self
            .entry_label(function)
            .ok_or(Mistake::IsNot(function, "a function with a body"))?;
        let label = self.label(entry)?;
        Ok(self.anchor(label, Anchor::Variables, |this| this.next_node(label)))
    }

    /// The node after the last phi or variable of a block, or else after its label.
    pub(super) fn after_opening(&self, label: Inst) -> Inst {
        let variables = self.anchors.get(&(label, Anchor::Variables)).copied();
        let last_phi = self.anchors.get(&(label, Anchor::LastPhi)).copied();
        let is_still_there =
            |&it: &Inst| self.contains(it) && self.label_of(it) == self.get(label).result_id();
        let known = last_phi.filter(is_still_there).unwrap_or(label);
        let nodes = self.nodes_from(self.next_node(known));
        let opening = nodes.take_while(|&it| !self.contains(it) || self.may_open_block(it));
        let must_precede = |&it: &Inst| Some(it) == variables || must_open_block(self.opcode(it));
        self.next_node(opening.filter(must_precede).last().unwrap_or(known))
    }

    /// Whether an instruction may come before a block's last phi or variable.
    fn may_open_block(&self, inst: Inst) -> bool {
        let instruction = self.get(inst);
        must_open_block(instruction.opcode())
            || self.facts(inst).is_debug_info()
            || self.is_non_semantic(instruction)
    }

    /// The merge instruction before `exit`, or else `exit` itself.
    fn before_exit(&self, exit: Inst) -> Inst {
        let previous = self
            .preceding(exit)
            .find(|&it| !self.opcode(it).is_line_marker());
        previous
            .filter(|&it| self.opcode(it).is_merge())
            .unwrap_or(exit)
    }
}

fn must_open_block(opcode: Opcode) -> bool {
    opcode == Opcode::Phi || opcode.is_variable()
}
