//! Inserting, changing, moving and removing straight-line instructions.

use super::encoding::{straight_line, type_definition};
use super::error::{EditError, Mistake, Result, require};
use super::layout::Key;
use super::{Added, FunctionEditor, Place};
use crate::binary::{Id, Instruction, Layout, Opcode};

impl FunctionEditor<'_> {
    /// Inserts an instruction that has a result of the type `ty`, and returns that. `operands` are
    /// the words after the result id. An `OpVariable` goes to the start of the function.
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
        type_definition(&self.draft.globals, ty)?;
        let mut key = self.fresh_key(place)?.occupant();
        if opcode.is_variable() {
            key = self.edits.layout.fresh_variable_key().occupant();
        }
        let id = self.draft.globals.fresh_id();
        self.put(key.clone(), opcode, Some((ty, id)), operands)?;
        self.edits.layout.note_added(opcode, key.clone());
        self.edits.new_values.insert(id, (key, ty));
        Ok(id)
    }

    /// Inserts an instruction that has no result.
    ///
    /// # Errors
    ///
    /// If it is no straight-line instruction, its operands do not fit its grammar, or one of them is
    /// not defined at `place`.
    pub fn insert(
        &mut self,
        place: Place<'_>,
        opcode: Opcode,
        operands: &[u32],
    ) -> Result<(), EditError> {
        let key = self.fresh_key(place)?.occupant();
        self.put(key.clone(), opcode, None, operands)?;
        self.edits.layout.note_added(opcode, key);
        Ok(())
    }

    /// Gives an instruction of the input another opcode and operands. Its result keeps its id, type,
    /// name, decorations and source line; `OpCopyObject` makes it stand for another value.
    ///
    /// # Errors
    ///
    /// As for [`insert`](Self::insert), and if only one of the two has a result or is a variable.
    pub fn replace(
        &mut self,
        instruction: Instruction<'_>,
        opcode: Opcode,
        operands: &[u32],
    ) -> Result<(), EditError> {
        let key = self
            .edits
            .layout
            .instruction(self.draft.function, instruction)?;
        require(
            opcode.is_variable() == instruction.opcode().is_variable(),
            Mistake::Unfit(opcode, "cannot stand there, since variables come first"),
        )?;
        self.put(key, opcode, result_of(instruction), operands)
    }

    /// Removes an instruction of the input, with its name and decorations. When the function's edits
    /// end, nothing that can run may use its result.
    ///
    /// # Errors
    ///
    /// If it is no straight-line instruction of this function.
    pub fn remove(&mut self, instruction: Instruction<'_>) -> Result<(), EditError> {
        let key = self
            .edits
            .layout
            .instruction(self.draft.function, instruction)?;
        self.require_known_operands()?;
        self.edits.layout.changes.insert(key, None);
        self.edits.removed.extend(instruction.result_id());
        self.is_changed = true;
        Ok(())
    }

    /// Changes one word of an instruction of the input. `index` counts in its
    /// [words](Instruction::words), as that of a [`Use`](crate::analysis::Use) does.
    ///
    /// # Errors
    ///
    /// As for [`replace`](Self::replace), and if `index` is not that of an operand.
    pub fn set_operand(
        &mut self,
        instruction: Instruction<'_>,
        index: usize,
        word: u32,
    ) -> Result<(), EditError> {
        let key = self
            .edits
            .layout
            .instruction(self.draft.function, instruction)?;
        let (opcode, mut operands) = self.current(&key, instruction);
        let first = Layout::of(opcode).first_operand.into();
        let operand = index.checked_sub(first).and_then(|it| operands.get_mut(it));
        *operand.ok_or(Mistake::Unfit(opcode, "has no operand at this index"))? = word;
        self.put(key, opcode, result_of(instruction), &operands)
    }

    /// Moves an instruction of the input. It keeps its id, name, decorations and source line, and the
    /// places before and after it move along.
    ///
    /// # Errors
    ///
    /// If it is a variable, or an operand is not defined at `place`. When the function's edits end, its
    /// result must be defined at each use.
    pub fn move_to(
        &mut self,
        instruction: Instruction<'_>,
        place: Place<'_>,
    ) -> Result<(), EditError> {
        let from = self
            .edits
            .layout
            .instruction(self.draft.function, instruction)?;
        let to = self.fresh_key(place)?.occupant();
        let (opcode, operands) = self.current(&from, instruction);
        require(
            !opcode.is_variable(),
            Mistake::Unfit(opcode, "cannot move, since variables come first"),
        )?;
        self.require_known_operands()?;
        self.put(to.clone(), opcode, result_of(instruction), &operands)?;
        self.edits.layout.changes.insert(from, None);
        self.edits.layout.moved.insert(instruction.offset(), to);
        Ok(())
    }

    /// The instruction that [`compute`](Self::compute) or [`insert`](Self::insert) made last, to name
    /// the places [before](Place::BeforeAdded) and [after](Place::AfterAdded) it.
    pub fn last_added(&self) -> Option<Added> {
        self.edits.layout.last_added(self.draft.function.id())
    }

    /// The opcode and the operands that an instruction of the input has now.
    pub(super) fn current(&self, key: &Key, original: Instruction<'_>) -> (Opcode, Vec<u32>) {
        let changed = self.edits.layout.changes.get(key).and_then(Option::as_ref);
        let now = changed
            .and_then(|words| Instruction::at(words, 0))
            .unwrap_or(original);
        (
            now.opcode(),
            now.words_from(Layout::of(now.opcode()).first_operand.into())
                .to_vec(),
        )
    }

    /// `result` is a type and an id.
    fn put(
        &mut self,
        key: Key,
        opcode: Opcode,
        result: Option<(Id, Id)>,
        operands: &[u32],
    ) -> Result<()> {
        let (words, values) = straight_line(&self.draft.globals, opcode, result, operands)?;
        for value in values {
            self.type_at(&key, value)?;
        }
        self.edits.layout.changes.insert(key, Some(words.into()));
        self.is_changed = true;
        Ok(())
    }
}

fn result_of(instruction: Instruction<'_>) -> Option<(Id, Id)> {
    instruction.result_type().zip(instruction.result_id())
}
