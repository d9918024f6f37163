//! The ids among an instruction's operands. Most instructions need no decoding for that.

use super::{ExtSet, Id, Instruction, Layout, Operands, UnknownOperands};

/// The word of an `OpExtInst` that names its set.
const SET_INDEX: usize = 3;

impl<'m> Instruction<'m> {
    /// The import and the number of an extended instruction.
    #[inline]
    pub(crate) fn extended(self) -> Option<(Id, u32)> {
        if !self.opcode().is_extended() {
            return None;
        }
        self.id(SET_INDEX).zip(self.word(SET_INDEX + 1))
    }

    /// Visits each id operand with the index of its word, but for the set of an `OpExtInst`. The
    /// first two closures supply what only its module knows.
    #[inline(always)]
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
                _ => return self.decode_ids(operands(), &mut visit),
            }
        }
        for index in ids {
            visit(Id(words[index]), index);
        }
        Ok(())
    }

    fn decode_ids(
        self,
        operands: Operands<'m>,
        visit: &mut dyn FnMut(Id, usize),
    ) -> Result<(), UnknownOperands> {
        for operand in operands.skip(usize::from(self.opcode().is_extended())) {
            let operand = operand?;
            if let Some(id) = operand.id() {
                visit(id, operand.index());
            }
        }
        Ok(())
    }
}
