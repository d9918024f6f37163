//! The words of an instruction that a caller describes, checked against the grammar.

use super::error::{Mistake, Result, require};
use crate::binary::{
    Id, Instruction, Layout, Opcode, OperandKind, Quantifier, Role, StorageClass, encode_string,
    push_instruction,
};
use crate::draft::Globals;

/// The words of a straight-line instruction, and the values that it uses. `result` is a type and an id.
pub(super) fn straight_line(
    globals: &Globals<'_>,
    opcode: Opcode,
    result: Option<(Id, Id)>,
    operands: &[u32],
) -> Result<(Vec<u32>, Vec<Id>)> {
    require(
        is_straight_line(opcode),
        Mistake::Unfit(opcode, "is no straight-line instruction"),
    )?;
    let (ty, id) = result.unzip();
    let words = encode(opcode, ty, id, operands)?;
    if opcode.is_variable() {
        let classes = (
            StorageClass(operands[0]),
            ty.and_then(|ty| globals.class_of_type(ty)),
        );
        let is_local = classes == (StorageClass::Function, Some(StorageClass::Function));
        require(
            is_local,
            Mistake::Unfit(
                opcode,
                "in a function must be of the class Function, like its type; `add_variable` makes a global one",
            ),
        )?;
    }
    let mut values = id_operands(globals, &words)?;
    values.retain(|&id| !is_other_than_value(globals, opcode, id));
    Ok((words, values))
}

/// Whether `operand` is a string, a function or a type, and `opcode` one that may name such.
fn is_other_than_value(globals: &Globals<'_>, opcode: Opcode, operand: Id) -> bool {
    globals
        .definition(operand)
        .is_some_and(|it| match it.opcode() {
            _ if opcode.is_extended() || opcode.is_from_extension() => true,
            Opcode::String => opcode == Opcode::Line,
            kind => kind == Opcode::Function,
        })
}

/// The type of a value that no function defines.
pub(super) fn global_type(globals: &Globals<'_>, value: Id) -> Result<Id> {
    let definition = globals
        .definition(value)
        .filter(|it| it.opcode() != Opcode::Function);
    let mistake = Mistake::IsNot(value, "a value of this function, or a global one");
    Ok(definition
        .and_then(Instruction::result_type)
        .ok_or(mistake)?)
}

pub(super) fn type_definition<'g>(globals: &'g Globals<'_>, ty: Id) -> Result<Instruction<'g>> {
    let definition = globals
        .definition(ty)
        .filter(|it| it.opcode().declares_type());
    Ok(definition.ok_or(Mistake::IsNot(ty, "a type"))?)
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

/// The words of a literal string, which leave room for the other operands of `opcode`.
pub(super) fn string(opcode: Opcode, text: &str) -> Result<Vec<u32>> {
    const MAX_BYTES: usize = u16::MAX as usize;
    require(
        text.len() <= MAX_BYTES && !text.contains('\0'),
        Mistake::Unfit(
            opcode,
            "cannot hold a string that has a NUL or is over 65,535 bytes long",
        ),
    )?;
    Ok(encode_string(text))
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
