//! A compact form of each opcode's grammar, for the loops that visit every instruction.

use super::generated::OPCODES;
use super::grammar::{Category, Extent, Form, Quantifier, Slot};
use super::{Facts, Opcode, OperandKind, Role};

/// What the loops over every instruction need to know about an opcode, small enough for one load.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// The index of the first word after the result type and id.
    pub(crate) first_operand: u8,
    /// How many of the first operand words, if present, are certain to be ids.
    pub(crate) leading_ids: u8,
    /// An instruction with fewer words than this has no id operands but the leading ones. Few
    /// instructions have more words.
    pub(crate) plain_limit: u8,
    pub(crate) role: Role,
}

/// An opcode's first operands, as far as they take one word each and need no decoding. Most
/// instructions have no others.
#[derive(Clone, Copy, Debug)]
#[repr(align(8))]
pub(super) struct Opening {
    /// The opcode's index among [`OPCODES`], or one beyond them.
    row: u16,
    /// The most operands that the opening has, or `u16::MAX` if it ends in a list.
    pub(super) count: u16,
    /// The kind of the first operand, and the kind of all the others.
    pub(super) kinds: [OperandKind; 2],
    /// The kind of the operand after the opening, unless that is a pair.
    pub(super) next: Option<OperandKind>,
}

impl Opening {
    const UNKNOWN: Self = Self {
        row: u16::MAX,
        count: 0,
        kinds: [OperandKind::IdRef; 2],
        next: None,
    };

    const fn new(row: usize) -> Self {
        let mut slots = OPCODES[row].slots;
        let (mut count, mut kinds) = (0, [OperandKind::IdRef; 2]);
        while let [slot, rest @ ..] = slots
            && matches!(slot.extent, Extent::Word)
            && (count < 2 || slot.kind as u8 == kinds[1] as u8)
        {
            kinds = [if count == 0 { slot.kind } else { kinds[0] }, slot.kind];
            (count, slots) = match slot.quantifier {
                Quantifier::Many => (u16::MAX, [].as_slice()),
                _ => (count + 1, rest),
            };
        }
        let next = match slots {
            [slot, ..] if !matches!(slot.extent, Extent::Pair) => Some(slot.kind),
            _ => None,
        };
        Self {
            row: row as u16,
            count,
            kinds,
            next,
        }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(super) fn of(opcode: Opcode) -> &'static Self {
        &OPENINGS[usize::from(opcode.0).min(BOUND)]
    }
}

impl Opcode {
    /// The opcode's entry in the grammar. `None` for an unknown opcode.
    #[inline]
    pub(crate) fn form(self) -> Option<&'static Form> {
        OPCODES.get(self.row())
    }

    /// The opcode's index among [`OPCODES`], or an index beyond them for an unknown opcode.
    #[inline]
    pub(super) fn row(self) -> usize {
        Opening::of(self).row.into()
    }
}

/// One more than the highest known opcode. All higher opcodes share the table entry at this index.
const BOUND: usize = OPCODES[OPCODES.len() - 1].number as usize + 1;

/// Builds a table that is indexed by opcode. The entry type must have a constant `UNKNOWN`, and a
/// function `new` that takes a row of the grammar.
macro_rules! by_opcode {
    ($entry:ident) => {{
        let (mut table, mut row) = ([$entry::UNKNOWN; BOUND + 1], 0);
        while row < OPCODES.len() {
            table[OPCODES[row].number as usize] = $entry::new(row);
            row += 1;
        }
        table
    }};
}

static LAYOUTS: [Layout; BOUND + 1] = by_opcode!(Layout);
static OPENINGS: [Opening; BOUND + 1] = by_opcode!(Opening);

impl Layout {
    const UNKNOWN: Self = Self {
        first_operand: 1,
        leading_ids: 0,
        plain_limit: 0,
        role: Facts::UNKNOWN.role,
    };

    const fn new(row: usize) -> Self {
        let form = &OPCODES[row];
        let (mut slots, mut leading_ids) = (form.slots, 0);
        while let [slot, rest @ ..] = slots
            && matches!(slot.kind.category(), Category::Id)
        {
            leading_ids = match slot.quantifier {
                Quantifier::Many => u8::MAX,
                _ => leading_ids + 1,
            };
            slots = rest;
        }
        let first_operand = 1 + form.results;
        Self {
            first_operand,
            leading_ids,
            plain_limit: (first_operand + 1)
                .saturating_add(leading_ids)
                .saturating_add(certain_literals(slots)),
            role: Facts::of_row(row).role,
        }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn of(opcode: Opcode) -> &'static Self {
        &LAYOUTS[usize::from(opcode.0).min(BOUND)]
    }

    #[inline]
    pub(crate) fn has_type(&self) -> bool {
        self.first_operand == 3
    }

    #[inline]
    pub(crate) fn has_result(&self) -> bool {
        self.first_operand > 1
    }
}

/// How many words, from the start of `slots`, are certain to be literals and so can be skipped
/// without decoding.
const fn certain_literals(slots: &[Slot]) -> u8 {
    let [slot, rest @ ..] = slots else { return 0 };
    match (slot.kind, slot.quantifier) {
        (OperandKind::LiteralInteger, Quantifier::Many) => u8::MAX,
        (OperandKind::LiteralInteger, _)
            if matches!(
                rest,
                [
                    Slot {
                        kind: OperandKind::LiteralInteger,
                        ..
                    },
                    ..
                ]
            ) =>
        {
            certain_literals(rest).saturating_add(1)
        }
        (OperandKind::LiteralExtInstInteger, _) => 0,
        (kind, _) if matches!(kind.category(), Category::Pair) => 0,
        _ => 1,
    }
}
