//! The words of an instruction that a caller describes, checked against the grammar.

use smallvec::{SmallVec, smallvec};

use super::CodeEditor;
use super::error::{Mistake, Result, require};
use crate::binary::{
    Id, Instruction, Layout, Opcode, OperandKind, Quantifier, Role, encode_string, first_word,
};

pub(super) type Words = SmallVec<[u32; 12]>;

impl CodeEditor {
    /// The type of a value that no function defines.
    pub(super) fn global_type(&self, value: Id) -> Result<Id> {
        let (definition, ty) = self.value(value)?;
        require(
            self.is_global(definition),
            Mistake::IsNot(value, "a global value"),
        )?;
        Ok(ty)
    }

    pub(super) fn type_definition(&self, ty: Id) -> Result<Instruction<'_>> {
        match self.definition(ty) {
            Some(definition) if definition.opcode().declares_type() => Ok(definition),
            _ => Err(Mistake::IsNot(ty, "a type").into()),
        }
    }

    /// The ids among the operands of an instruction, each with the index of its word.
    pub(super) fn id_operands(
        &self,
        instruction: Instruction<'_>,
    ) -> Result<SmallVec<[(usize, Id); 6]>> {
        let mut ids = SmallVec::new();
        let visited = self.visit_ids(instruction, |id, index| ids.push((index, id)));
        require(
            visited.is_ok(),
            Mistake::Unfit(instruction.opcode(), "does not take these operands"),
        )?;
        Ok(ids)
    }

    /// [`Self::id_operands`] of the instruction that [`encode`] would make.
    pub(super) fn ids_among(
        &self,
        opcode: Opcode,
        ty: Option<Id>,
        result: Option<Id>,
        operands: &[u32],
    ) -> Result<SmallVec<[(usize, Id); 6]>> {
        let words = encode(opcode, ty, result, operands)?;
        self.id_operands(Instruction::at(&words, 0).expect("it was encoded whole"))
    }
}

/// Whether `opcode` is straight-line code. An unknown opcode counts as such here, and is refused
/// later for being unknown.
pub(super) fn is_straight_line(opcode: Opcode) -> bool {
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
) -> Result<Words> {
    let unfit = |reason| Mistake::Unfit(opcode, reason);
    let layout = Layout::of(opcode);
    let Some(form) = opcode.form() else {
        return Err(unfit("cannot be checked").into());
    };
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

    let len = usize::from(layout.first_operand) + operands.len();
    require(len <= u16::MAX.into(), unfit("has too many operands"))?;
    let mut words: Words = smallvec![0; len];
    let (head, tail) = words.split_at_mut(layout.first_operand.into());
    head[0] = first_word(opcode, len);
    if let Some(ty) = ty {
        head[1] = ty.0;
    }
    if let Some(result) = result {
        head[head.len() - 1] = result.0;
    }
    tail.copy_from_slice(operands);
    Ok(words)
}

/// The words of a literal string. Fails unless it leaves room for the other operands of `opcode`.
pub(super) fn string(opcode: Opcode, text: &str) -> Result<Words> {
    require_string(opcode, text).map(|()| encode_string(text))
}

pub(super) fn require_string(opcode: Opcode, text: &str) -> Result<()> {
    const MAX_BYTES: usize = u16::MAX as usize;
    require(
        text.len() <= MAX_BYTES && !text.contains('\0'),
        Mistake::Unfit(
            opcode,
            "cannot hold a string that has a NUL or is over 65,535 bytes long",
        ),
    )
}

/// Fails if an enumerant is given fewer operands than it takes.
pub(super) fn require_parameters(
    opcode: Opcode,
    kind: OperandKind,
    value: u32,
    operands: &[u32],
) -> Result<()> {
    let slots = kind.enumerant(value).map_or(&[][..], |it| it.parameters);
    let required = slots.iter().filter(|it| it.quantifier == Quantifier::One);
    require(
        operands.len() >= required.count(),
        Mistake::Unfit(opcode, "lacks operands"),
    )
}
