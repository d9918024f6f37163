//! Finds the ids among an instruction's operands. For most instructions that needs no decoding.

use super::{ExtSet, Id, Instruction, Layout, Operands, UnknownOperands};

/// The word of an `OpExtInst` that names its set.
const SET_INDEX: usize = 3;

impl<'m> Instruction<'m> {
    /// For an extended instruction: the id of its set's import, and its number in that set.
    #[inline]
    pub(crate) fn extended(self) -> Option<(Id, u32)> {
        if !self.opcode().is_extended() {
            return None;
        }
        self.id(SET_INDEX).zip(self.word(SET_INDEX + 1))
    }

    /// Visits each id operand with the index of its word, except the set of an `OpExtInst`. The
    /// closures `extended` and `operands` supply what only the instruction's module knows.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn visit_ids(
        self,
        extended: impl FnOnce() -> Option<(ExtSet, u32)>,
        operands: impl FnOnce() -> Operands<'m>,
        mut visit: impl FnMut(Id, usize),
    ) -> Result<(), UnknownOperands> {
        let (layout, words) = (Layout::of(self.opcode()), self.words());
        let first = usize::from(layout.first_operand);
        let mut ids = first..words.len().min(first + usize::from(layout.leading_ids));
        if words.len() >= layout.plain_limit.into() {
            match extended() {
                Some((set, number)) if set.takes_only_ids(number, words.len() - SET_INDEX - 2) => {
                    ids = SET_INDEX + 2..words.len();
                }
                _ => {
                    let mut operands = operands();
                    if self.opcode().is_extended() {
                        operands.next();
                    }
                    while let Some((id, index)) = next_id(&mut operands)? {
                        visit(id, index);
                    }
                    return Ok(());
                }
            }
        }
        for (index, &word) in (ids.start..).zip(words.get(ids).unwrap_or_default()) {
            visit(Id(word), index);
        }
        Ok(())
    }
}

/// The next id operand. This does not take the visitor, so that the visitor's state can stay in
/// registers.
#[inline(never)]
fn next_id(operands: &mut Operands<'_>) -> Result<Option<(Id, usize)>, UnknownOperands> {
    for operand in operands {
        let operand = operand?;
        if let Some(id) = operand.id() {
            return Ok(Some((id, operand.index())));
        }
    }
    Ok(None)
}
