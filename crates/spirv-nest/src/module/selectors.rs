//! How wide the literals of an `OpSwitch` are. The instruction does not say; its selector's type does.

use std::cell::OnceCell;

use super::definitions::{Definitions, has_unknown_opcodes};
use crate::binary::{Id, Instruction, Opcode};

pub(super) struct Selectors<'r> {
    pub(super) words: &'r [u32],
    /// All definitions of the module, and whether any opcode is unknown. Computed only if a
    /// selector is defined after its switch.
    pub(super) lookahead: OnceCell<(Definitions, bool)>,
}

impl<'r> Selectors<'r> {
    /// The words in each case of a switch: a literal as wide as the selector, and a label.
    pub(super) fn case_words(
        &self,
        so_far: &Definitions,
        selector: Id,
        cases: &[u32],
    ) -> Option<usize> {
        if cases.is_empty() {
            return Some(2);
        }
        if let Some(ty) = self.type_of(so_far, selector) {
            return stride(ty);
        }
        let (all, has_unknown_opcodes) = (self.lookahead).get_or_init(|| {
            (
                Definitions::of_all(self.words),
                has_unknown_opcodes(self.words),
            )
        });
        let is_label = |id: Id| {
            all.instruction(self.words, id)
                .is_some_and(|it| it.opcode() == Opcode::Label)
        };
        match self.type_of(all, selector) {
            Some(ty) => stride(ty),
            None if *has_unknown_opcodes => only_fitting_stride(cases, is_label),
            None => None,
        }
    }

    fn type_of(&self, definitions: &Definitions, value: Id) -> Option<Instruction<'r>> {
        let ty = definitions.instruction(self.words, value)?.result_type()?;
        definitions.instruction(self.words, ty)
    }
}

fn stride(ty: Instruction<'_>) -> Option<usize> {
    match (ty.opcode(), ty.word(2)) {
        (Opcode::TypeInt, Some(1..=32)) => Some(2),
        (Opcode::TypeInt, Some(33..=64)) => Some(3),
        _ => None,
    }
}

/// The length of a case, in words, if there is exactly one length at which every case ends in a
/// label.
fn only_fitting_stride(cases: &[u32], is_label: impl Fn(Id) -> bool) -> Option<usize> {
    let fits = |stride: usize| {
        let mut labels = cases.chunks(stride).map(|case| case.get(stride - 1));
        labels.all(|label| label.is_some_and(|&label| is_label(Id(label))))
    };
    match (fits(2), fits(3)) {
        (true, false) => Some(2),
        (false, true) => Some(3),
        _ => None,
    }
}
