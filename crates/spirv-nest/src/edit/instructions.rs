//! Inserting, replacing and removing straight-line instructions.

use super::error::{EditError, Mistake, Result, require};
use super::layout::Key;
use super::{FunctionEditor, Place};
use crate::binary::push_instruction;
use crate::binary::{Id, Instruction, Layout, Opcode, Quantifier, Role};
use crate::draft::Globals;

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
        self.type_definition(ty)?;
        let mut key = self.layout.fresh_key(place)?;
        if opcode.is_variable() {
            key = self.layout.fresh_variable_key();
        }
        let id = self.draft.globals.fresh_id();
        self.put(key.clone(), opcode, Some((ty, id)), operands)?;
        self.new_values.insert(id, (key, ty));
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
        let key = self.layout.fresh_key(place)?;
        self.put(key, opcode, None, operands)
    }

    /// Gives an instruction of the input another opcode and operands. Its result keeps its id, type,
    /// name and decorations; `OpCopyObject` makes it stand for another value.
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
        let key = self.layout.instruction(instruction)?;
        require(
            opcode.is_variable() == instruction.opcode().is_variable(),
            Mistake::Unfit(opcode, "cannot stand there, since variables come first"),
        )?;
        let result = instruction.result_type().zip(instruction.result_id());
        self.put(key, opcode, result, operands)
    }

    /// Removes an instruction of the input, with its name and decorations. When the function's edits
    /// end, nothing that can run may use its result.
    ///
    /// # Errors
    ///
    /// If it is no straight-line instruction of this function.
    pub fn remove(&mut self, instruction: Instruction<'_>) -> Result<(), EditError> {
        let key = self.layout.instruction(instruction)?;
        self.require_known_operands()?;
        self.layout.instructions.remove(&key);
        self.removed.extend(instruction.result_id());
        self.is_changed = true;
        Ok(())
    }

    /// `result` is a type and an id.
    fn put(
        &mut self,
        key: Key,
        opcode: Opcode,
        result: Option<(Id, Id)>,
        operands: &[u32],
    ) -> Result<()> {
        require(
            is_straight_line(opcode),
            Mistake::Unfit(opcode, "is no straight-line instruction"),
        )?;
        let (ty, id) = result.unzip();
        let words = encode(opcode, ty, id, operands)?;
        for operand in id_operands(&self.draft.globals, &words)? {
            if !self.is_other_than_value(opcode, operand) {
                self.type_at(&key, operand)?;
            }
        }
        self.layout.instructions.insert(key, words.into());
        self.is_changed = true;
        Ok(())
    }

    /// Whether `operand` is a string, a function or a type, and `opcode` one that may name such.
    fn is_other_than_value(&self, opcode: Opcode, operand: Id) -> bool {
        self.draft
            .globals
            .definition(operand)
            .is_some_and(|it| match it.opcode() {
                _ if opcode.is_extended() || opcode.is_from_extension() => true,
                Opcode::String => opcode == Opcode::Line,
                kind => kind == Opcode::Function,
            })
    }
}

/// An unknown opcode passes here, and is refused as such later.
fn is_straight_line(opcode: Opcode) -> bool {
    use Role::{Call, Code, Extended, Marker, Unknown, Variable};

    matches!(
        opcode.role(),
        Code | Call | Extended | Marker | Variable | Unknown
    )
}

/// The words of an instruction, if it has the parts that its grammar requires.
pub(super) fn encode(
    opcode: Opcode,
    ty: Option<Id>,
    result: Option<Id>,
    operands: &[u32],
) -> Result<Vec<u32>> {
    let unfit = |reason| Mistake::Unfit(opcode, reason);
    let layout = Layout::of(opcode);
    let form = opcode.form().ok_or(unfit("cannot be checked"))?;
    let has_result = if layout.has_result() {
        "has a result"
    } else {
        "has no result"
    };
    require(
        (layout.has_type(), layout.has_result()) == (ty.is_some(), result.is_some()),
        unfit(has_result),
    )?;
    let required = (form.slots.iter()).filter(|it| it.quantifier == Quantifier::One);
    require(operands.len() >= required.count(), unfit("lacks operands"))?;

    let ids = ty.into_iter().chain(result).map(|id| id.0);
    let rest: Vec<u32> = ids.chain(operands.iter().copied()).collect();
    require(rest.len() < u16::MAX.into(), unfit("has too many operands"))?;
    let mut words = Vec::new();
    push_instruction(&mut words, opcode, rest);
    Ok(words)
}

/// The ids among the operands of an instruction that [`encode`] made.
pub(super) fn id_operands(globals: &Globals<'_>, words: &[u32]) -> Result<Vec<Id>> {
    let instruction = Instruction::at(words, 0).expect("it was encoded whole");
    let mut ids = Vec::new();
    let unfit = Mistake::Unfit(instruction.opcode(), "does not take these operands");
    let visited = globals.visit_ids(instruction, |id, _| ids.push(id));
    require(visited.is_ok(), unfit)?;
    Ok(ids)
}
