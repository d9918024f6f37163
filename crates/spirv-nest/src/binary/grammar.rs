//! What the words of an instruction mean, by Khronos' grammar. Every table is built at compile time.

use std::fmt;

use super::generated::{KINDS, KnownSet, OPCODES};
use super::{Facts, Opcode, OperandKind, Role};

/// One instruction of the core or of an extended set.
pub(crate) struct Form {
    pub(super) number: u16,
    pub(crate) name: &'static str,
    /// How many of the result type and the result id it has. None has only a type.
    results: u8,
    /// What follows those.
    pub(crate) slots: &'static [Slot],
}

impl Form {
    pub(super) const fn new(number: u16, name: &'static str, all: &'static [Slot]) -> Self {
        let mut slots = all;
        while let [first, rest @ ..] = slots
            && matches!(
                first.kind,
                OperandKind::IdResultType | OperandKind::IdResult
            )
        {
            slots = rest;
        }
        Self {
            number,
            name,
            results: (all.len() - slots.len()) as u8,
            slots,
        }
    }
}

/// The place of one operand, or of any number of one kind.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub(super) kind: OperandKind,
    pub(crate) quantifier: Quantifier,
    /// One word, which says nothing about those after it.
    pub(super) is_plain: bool,
}

impl Slot {
    pub(super) const fn new(kind: OperandKind, quantifier: Quantifier) -> Self {
        let is_plain = matches!(kind.category(), Category::Id)
            || matches!(
                kind,
                OperandKind::LiteralInteger | OperandKind::LiteralFloat
            );
        Self {
            kind,
            quantifier,
            is_plain,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantifier {
    One,
    Optional,
    Many,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Category {
    Id,
    Literal,
    Enum,
    Mask,
    Pair,
}

pub(super) struct KindForm {
    name: &'static str,
    /// Those of a pair.
    pub(super) parts: &'static [Slot],
    /// Ascending.
    enumerants: &'static [Enumerant],
    /// If so, an unknown enumerant may have some too.
    pub(super) has_parameters: bool,
}

impl KindForm {
    pub(super) const fn new(
        name: &'static str,
        parts: &'static [Slot],
        enumerants: &'static [Enumerant],
    ) -> Self {
        let mut unseen = enumerants;
        while let [first, rest @ ..] = unseen
            && first.parameters.is_empty()
        {
            unseen = rest;
        }
        Self {
            name,
            parts,
            enumerants,
            has_parameters: !unseen.is_empty(),
        }
    }
}

/// One value of an enumeration, or one bit of a mask.
pub(crate) struct Enumerant {
    pub(super) value: u32,
    pub(super) name: &'static str,
    /// The operands that it adds after its own word.
    pub(super) parameters: &'static [Slot],
}

impl OperandKind {
    /// The name of its variant, such as `IdRef`.
    pub fn name(self) -> &'static str {
        self.form().name
    }

    #[inline]
    pub(super) fn form(self) -> &'static KindForm {
        &KINDS[self as usize]
    }

    #[inline]
    pub(crate) fn enumerant(self, value: u32) -> Option<&'static Enumerant> {
        find(self.form().enumerants, value, |it| it.value)
    }

    /// An enumerant by name, a mask as in `Lod|ConstOffset`, and whatever has no name as a number.
    pub(crate) fn spell(self, word: u32) -> impl fmt::Display {
        Spelling(self, word)
    }
}

struct Spelling(OperandKind, u32);

impl fmt::Display for Spelling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(kind, word) = *self;
        if let Some(enumerant) = kind.enumerant(word) {
            return f.pad(enumerant.name);
        }
        if kind.category() != Category::Mask || word == 0 {
            return word.fmt(f);
        }
        let (mut unknown, mut separator) = (word, "");
        for bit in bits(word).filter_map(|bit| kind.enumerant(bit)) {
            write!(f, "{separator}{}", bit.name)?;
            (unknown, separator) = (unknown ^ bit.value, "|");
        }
        if unknown != 0 {
            write!(f, "{separator}{unknown:#x}")?;
        }
        Ok(())
    }
}

/// Each bit that is set, the lowest first.
pub(super) fn bits(mask: u32) -> impl Iterator<Item = u32> + Clone {
    (0..u32::BITS)
        .map(|shift| 1 << shift)
        .filter(move |bit| mask & bit != 0)
}

pub(super) struct SetForm {
    pub(super) set: KnownSet,
    /// A final `*` stands for any revision.
    pub(super) import: &'static str,
    /// Ascending.
    pub(super) instructions: &'static [Form],
}

/// Searches an ascending table. Its common entries count up from zero with a gap at most, and are
/// found at once.
#[inline]
pub(super) fn find<T>(table: &[T], wanted: u32, key: impl Fn(&T) -> u32) -> Option<&T> {
    let at = |index: u32| table.get(index as usize).filter(|it| key(it) == wanted);
    at(wanted)
        .or_else(|| at(wanted.wrapping_sub(1)))
        .or_else(|| Some(&table[table.binary_search_by_key(&wanted, &key).ok()?]))
}

/// What the loops over every instruction ask of an opcode, in one load.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// Its index among [`OPCODES`], or one beyond them.
    row: u16,
    /// The index of the first word after the result type and id.
    pub(crate) first_operand: u8,
    /// How many operand words, if present, are certain to be ids.
    pub(crate) leading_ids: u8,
    /// An instruction with fewer words has no id operand but the leading ones. Few have more.
    pub(crate) plain_limit: u8,
    pub(crate) role: Role,
}

static LAYOUTS: [Layout; LAYOUT_COUNT] = {
    let (mut layouts, mut row) = ([Layout::UNKNOWN; LAYOUT_COUNT], 0);
    while row < OPCODES.len() {
        layouts[OPCODES[row].number as usize] = Layout::new(row);
        row += 1;
    }
    layouts
};

const LAYOUT_COUNT: usize = OPCODES[OPCODES.len() - 1].number as usize + 1;

impl Layout {
    const UNKNOWN: Self = Self {
        row: u16::MAX,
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
            row: row as u16,
            first_operand,
            leading_ids,
            plain_limit: (first_operand + 1)
                .saturating_add(leading_ids)
                .saturating_add(certain_literals(slots)),
            role: Facts::of_opcode(Opcode(form.number)).role,
        }
    }

    #[inline(always)]
    pub(crate) fn of(opcode: Opcode) -> &'static Self {
        LAYOUTS.get(usize::from(opcode.0)).unwrap_or(&Self::UNKNOWN)
    }

    /// `None` for an unknown opcode.
    #[inline]
    pub(crate) fn form(&self) -> Option<&'static Form> {
        OPCODES.get(usize::from(self.row))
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

/// How many words from the start of `slots` on can be passed over without decoding them.
const fn certain_literals(slots: &[Slot]) -> u8 {
    let Some(slot) = slots.first() else { return 0 };
    match (slot.kind, slot.quantifier) {
        (OperandKind::LiteralInteger, Quantifier::Many) => u8::MAX,
        (OperandKind::LiteralExtInstInteger, _) => 0,
        (kind, _) if matches!(kind.category(), Category::Pair) => 0,
        _ => 1,
    }
}
