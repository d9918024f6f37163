//! What the words of an instruction mean, by Khronos' grammar. Every table is built at compile time.

use std::fmt;

use super::generated::{KINDS, KnownSet};
use super::{Capability, Id, OperandKind};

/// One instruction of the core or of an extended set.
pub(crate) struct Form {
    pub(super) number: u16,
    pub(crate) name: &'static str,
    /// How many of the result type and the result id the instruction has. No instruction has only a
    /// type.
    pub(super) results: u8,
    /// The operands after the result type and id.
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

/// One entry of an instruction's grammar: a single operand, or a list of operands of one kind.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub(crate) kind: OperandKind,
    pub(crate) quantifier: Quantifier,
    pub(super) extent: Extent,
}

/// How the length of an operand is determined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    /// One word, which does not affect how the following words are decoded.
    Word,
    /// The operand's first word may decide its length, or the kinds of the operands that follow.
    Varies,
    Pair,
}

impl Slot {
    pub(super) const fn new(kind: OperandKind, quantifier: Quantifier) -> Self {
        let extent = match (kind.category(), kind) {
            (Category::Pair, ..) => Extent::Pair,
            (Category::Id, ..) | (_, OperandKind::LiteralInteger | OperandKind::LiteralFloat) => {
                Extent::Word
            }
            (Category::Enum | Category::Mask, ..) if !kind.has_parameters() => Extent::Word,
            _ => Extent::Varies,
        };
        Self {
            kind,
            quantifier,
            extent,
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
    pub(super) name: &'static str,
    /// The two parts of a pair.
    pub(super) parts: &'static [Slot],
    /// The enumerants, sorted by value.
    pub(super) enumerants: &'static [Enumerant],
}

/// One value of an enumeration, or one bit of a mask.
pub(crate) struct Enumerant {
    pub(super) value: u32,
    pub(super) name: &'static str,
    /// The operands that follow the enumerant's own word.
    pub(crate) parameters: &'static [Slot],
}

/// What a module needs in order to use an enumerant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Requirements {
    /// The first version of SPIR-V whose core has the enumerant, or `None` if only an extension has
    /// it.
    pub(crate) version: Option<(u8, u8)>,
    /// Any one of these extensions provides the enumerant in an earlier version. The list may be
    /// empty if the extension belongs to the capability.
    pub(crate) extensions: &'static [&'static str],
    /// Any one of these capabilities enables the enumerant. The list is empty if none is needed.
    pub(crate) capabilities: &'static [Capability],
}

/// An operand that takes one word: an id, a literal number or an enumerant.
#[allow(unreachable_pub, reason = "it seals the public types that it bounds")]
pub trait Word: Copy {
    /// The operand kind of the grammar that this type stands for.
    const KIND: OperandKind;

    fn from_word(word: u32) -> Self;
    fn to_word(self) -> u32;
}

impl Word for u32 {
    const KIND: OperandKind = OperandKind::LiteralInteger;

    #[inline]
    fn from_word(word: u32) -> Self {
        word
    }

    #[inline]
    fn to_word(self) -> u32 {
        self
    }
}

impl Word for Id {
    const KIND: OperandKind = OperandKind::IdRef;

    #[inline]
    fn from_word(word: u32) -> Self {
        Self(word)
    }

    #[inline]
    fn to_word(self) -> u32 {
        self.0
    }
}

impl OperandKind {
    /// The kind's name in the grammar, such as `IdRef`.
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

    /// Displays `word` as an operand of this kind: an enumerant by name, a mask as in
    /// `Lod|ConstOffset`, and anything without a name as a number.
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
pub(crate) fn bits(mask: u32) -> impl Iterator<Item = u32> + Clone {
    (0..u32::BITS)
        .map(|shift| 1 << shift)
        .filter(move |bit| mask & bit != 0)
}

pub(super) struct SetForm {
    pub(super) set: KnownSet,
    /// The name by which the set is imported. A final `*` stands for any revision.
    pub(super) import: &'static str,
    /// The instructions, sorted by number.
    pub(super) instructions: &'static [Form],
}

/// Searches a table that is sorted by `key`. The common entries have keys that count up from zero
/// with at most one gap, so they are found without a binary search.
#[inline]
pub(super) fn find<T>(table: &[T], wanted: u32, key: impl Fn(&T) -> u32) -> Option<&T> {
    let at = |index: u32| table.get(index as usize).filter(|it| key(it) == wanted);
    at(wanted)
        .or_else(|| at(wanted.wrapping_sub(1)))
        .or_else(|| Some(&table[table.binary_search_by_key(&wanted, &key).ok()?]))
}
