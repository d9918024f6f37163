//! Inserting, changing, moving and removing straight-line instructions.

use super::code::Event;
use super::encoding::Words;
use super::error::{EditError, Mistake, Result, require};
use super::place::Anchor;
use super::{CodeEditor, Handle, Place};
use crate::binary::{Id, Instruction, Layout, Opcode, Role};
use crate::draft::Markers;
use crate::live::Inst;

impl CodeEditor {
    /// Inserts an instruction that has a result of the type `ty`, and returns that. `operands` are the
    /// words after the result id; a [cursor](Self::at) takes typed ones. An `OpVariable` goes to the start
    /// of the function.
    ///
    /// # Errors
    ///
    /// As for [`insert`](Self::insert).
    pub fn compute(
        &mut self,
        place: Place<'_>,
        opcode: Opcode,
        ty: Id,
        operands: &[u32],
    ) -> Result<Id, EditError> {
        let at = self.resolve(place)?;
        self.add_value(at, opcode, ty, operands)
    }

    /// Inserts an instruction that has no result.
    ///
    /// # Errors
    ///
    /// If the instruction is not straight-line, its operands do not fit its grammar, or one of them
    /// is not defined at `place`.
    pub fn insert(
        &mut self,
        place: Place<'_>,
        opcode: Opcode,
        operands: &[u32],
    ) -> Result<(), EditError> {
        let at = self.resolve(place)?;
        self.add(at, opcode, None, operands).map(drop)
    }

    pub(super) fn add_value(
        &mut self,
        mut at: Inst,
        opcode: Opcode,
        ty: Id,
        operands: &[u32],
    ) -> Result<Id> {
        self.require_sound_bound()?;
        if let Some(function) = self.function_of(at).filter(|_| opcode.is_variable()) {
            at = self.place_of_variables(function)?;
        }
        self.add(at, opcode, Some((ty, Id(self.id_bound()))), operands)?;
        Ok(self.module.fresh_id())
    }

    pub(super) fn add(
        &mut self,
        at: Inst,
        opcode: Opcode,
        result: Option<(Id, Id)>,
        operands: &[u32],
    ) -> Result<Inst> {
        let words = self.checked_words(at, opcode, result, operands)?;
        self.touch(at);
        Ok(self.module.insert(at, opcode, &words[1..]))
    }

    /// Gives an instruction another opcode and operands; [`rewrite`](Self::rewrite) takes typed
    /// ones. Its result keeps its id, type, name, decorations and source line. To make the result
    /// an alias of another value, use `OpCopyObject`.
    ///
    /// # Errors
    ///
    /// As for [`insert`](Self::insert), and if only one of the old and the new instruction has a
    /// result, or is a variable.
    pub fn replace(
        &mut self,
        instruction: impl Handle,
        opcode: Opcode,
        operands: &[u32],
    ) -> Result<(), EditError> {
        let inst = self.subject(instruction, &[])?;
        self.overwrite(inst, opcode, self.get(inst).result_type(), operands)
    }

    /// Replaces an instruction in place. `ty` is the new type of the result.
    pub(super) fn overwrite(
        &mut self,
        inst: Inst,
        opcode: Opcode,
        ty: Option<Id>,
        operands: &[u32],
    ) -> Result<()> {
        let old = self.get(inst);
        require(
            opcode.is_variable() == old.opcode().is_variable(),
            Mistake::Unfit(opcode, "cannot be placed there, since variables come first"),
        )?;
        require(
            ty.is_some() == old.result_id().is_some(),
            Mistake::Unfit(
                opcode,
                "cannot replace an instruction unless both or neither have a result",
            ),
        )?;
        let words = self.checked_words(inst, opcode, ty.zip(old.result_id()), operands)?;
        self.touch(inst);
        self.module.rewrite(inst, opcode, &words[1..]);
        Ok(())
    }

    /// Removes a straight-line instruction or a phi, with its name, its decorations and the debug
    /// information about it. When the edit or the pass ends, nothing that can run may use its result.
    ///
    /// # Errors
    ///
    /// If the instruction is of any other kind, or its function has an unknown instruction, which
    /// may hide a use.
    pub fn remove(&mut self, instruction: impl Handle) -> Result<(), EditError> {
        let inst = self.subject(instruction, &[Role::Phi])?;
        self.require_known_operands(self.function_of(inst))?;
        self.drop_instruction(inst);
        Ok(())
    }

    /// Removes any instruction. The end of the pass checks that its result is not used.
    pub(super) fn drop_instruction(&mut self, inst: Inst) {
        if !self.is_global(inst) {
            self.touch(inst);
        }
        self.events
            .extend(self.module.get(inst).result_id().map(Event::Removed));
        self.module.remove(inst);
    }

    /// Changes one word of an instruction. `index` counts in its [words](Instruction::words), as that of
    /// a [`Use`](crate::analysis::Use) does.
    ///
    /// # Errors
    ///
    /// As for [`replace`](Self::replace), and if `index` is not that of an operand.
    pub fn set_operand(
        &mut self,
        instruction: impl Handle,
        index: usize,
        word: u32,
    ) -> Result<(), EditError> {
        let inst = self.subject(instruction, &[])?;
        let (opcode, mut operands) = (self.opcode(inst), self.operand_words(inst));
        let first = Layout::of(opcode).first_operand.into();
        let operand = index.checked_sub(first).and_then(|it| operands.get_mut(it));
        *operand.ok_or(Mistake::Unfit(opcode, "has no operand at this index"))? = word;
        self.replace(inst, opcode, &operands)
    }

    /// Makes one instruction use `new` wherever it has the operand `old`. The two may differ in type.
    ///
    /// # Errors
    ///
    /// As for [`replace`](Self::replace), and if `old` is not one of its operands.
    pub fn replace_operand(
        &mut self,
        instruction: impl Handle,
        old: Id,
        new: Id,
    ) -> Result<(), EditError> {
        let inst = self.subject(instruction, &[])?;
        let (opcode, mut words) = (self.opcode(inst), Words::from_slice(self.get(inst).words()));
        let mut uses = self.id_operands(self.get(inst))?;
        uses.retain(|it| it.1 == old);
        require(
            !uses.is_empty(),
            Mistake::IsNot(old, "an operand of this instruction"),
        )?;
        uses.into_iter().for_each(|(index, _)| words[index] = new.0);
        self.replace(
            inst,
            opcode,
            &words[Layout::of(opcode).first_operand.into()..],
        )
    }

    /// Moves an instruction within its function. It keeps its id, name, decorations and source line, and
    /// the places before and after it move along.
    ///
    /// # Errors
    ///
    /// If it is a variable, or an operand is not defined at `place`. When the edit or the pass ends, its
    /// result must be defined at each use.
    pub fn move_to(&mut self, instruction: impl Handle, place: Place<'_>) -> Result<(), EditError> {
        let (inst, at) = (self.subject(instruction, &[])?, self.resolve(place)?);
        let (opcode, function) = (self.opcode(inst), self.function_of(inst));
        require(
            !opcode.is_variable(),
            Mistake::Unfit(opcode, "cannot move, since variables come first"),
        )?;
        require(
            function == self.function_of(at),
            Mistake::Unfit(opcode, "cannot move to another function"),
        )?;
        self.require_known_operands(function)?;
        let words = Words::from_slice(self.get(inst).words());
        self.require_operands(at, Instruction::at(&words, 0).expect("it was copied whole"))?;
        if inst == at {
            return Ok(());
        }

        let (own, there) = (self.markers_before(inst), self.markers_before(at));
        let (enter, leave) = (
            own.after(&there, &mut self.module),
            there.after(&own, &mut self.module),
        );
        self.module.insert_markers(at, &enter);
        self.module.relocate(inst, at);
        self.module.insert_markers(at, &leave);
        self.anchors.remove(&(inst, Anchor::After));
        self.events
            .extend(self.module.get(inst).result_id().map(Event::Moved));
        self.touch(inst);
        Ok(())
    }

    /// The source line and the debug scope that are in force before the node `at`.
    pub(super) fn markers_before(&mut self, at: Inst) -> Markers {
        let mut markers = Markers::default();
        for marker in self.module.markers_in_force(at) {
            markers.note(self, self.get(marker).words());
        }
        markers
    }

    /// The words of an instruction after its result type and id.
    pub(super) fn operand_words(&self, inst: Inst) -> Words {
        let instruction = self.get(inst);
        Words::from_slice(
            instruction.words_from(Layout::of(instruction.opcode()).first_operand.into()),
        )
    }
}
