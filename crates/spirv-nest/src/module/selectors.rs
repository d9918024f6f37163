//! How wide the literals of an `OpSwitch` are. The instruction does not say; its selector's type does.

use std::sync::OnceLock;

use super::definitions::Definitions;
use crate::binary::{Id, Opcode};

pub(super) struct Selectors<'r> {
    pub(super) words: &'r [u32],
    pub(super) definitions: &'r OnceLock<Box<Definitions>>,
}

impl Selectors<'_> {
    /// The words in each case of a switch: a literal as wide as the selector, and a label.
    pub(super) fn case_words(&self, selector: Id, cases: &[u32]) -> Option<usize> {
        if cases.is_empty() {
            return Some(2);
        }
        let definitions = (self.definitions).get_or_init(|| Definitions::index(self.words));
        let definition = |id: Id| definitions.get(self.words, id);
        let ty = match definition(selector) {
            Some(value) => definition(value.result_type()?),
            None => None,
        };
        match ty.map(|ty| (ty.opcode(), ty.word(2))) {
            Some((Opcode::TypeInt, Some(1..=32))) => Some(2),
            Some((Opcode::TypeInt, Some(33..=64))) => Some(3),
            None if definitions.has_unknown_opcodes => {
                let is_label =
                    |id: Id| definition(id).is_some_and(|it| it.opcode() == Opcode::Label);
                only_fitting_stride(cases, is_label)
            }
            _ => None,
        }
    }
}

/// The one length of a case at which each ends in a label.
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
