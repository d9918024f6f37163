use std::borrow::Cow;
use std::fmt;

use super::grammar::{Category, bits};
use super::{ExtSet, Id, Opcode, OperandKind, decode_string, join_words};

/// One operand of an instruction, after its result type and id.
///
/// `Display` gives an id as `%7`, a string quoted and escaped, an enumerant by name, a mask as in
/// `Lod|ConstOffset`, and any other number as its bits in decimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand<'m> {
    /// The operand's words. There is always at least one.
    pub(super) words: &'m [u32],
    pub(super) index: u16,
    pub(super) kind: OperandKind,
    /// The extended instruction set, which is needed to name the number of an extended instruction.
    pub(super) set: ExtSet,
}

impl<'m> Operand<'m> {
    /// The operand's kind in Khronos' grammar.
    #[inline]
    pub fn kind(self) -> OperandKind {
        self.kind
    }

    /// Where the operand starts among its instruction's [words](super::Instruction::words).
    #[inline]
    pub fn index(self) -> usize {
        self.index.into()
    }

    /// The operand's words: one, unless it is a string or a wide number.
    #[inline]
    pub fn words(self) -> &'m [u32] {
        self.words
    }

    /// The id, if the operand is one.
    #[inline]
    pub fn id(self) -> Option<Id> {
        (self.kind.category() == Category::Id).then(|| Id(self.words[0]))
    }

    /// The bits of a number of at most 64 bits, of an enumerant or of a mask.
    #[inline]
    pub fn number(self) -> Option<u64> {
        let is_number = self.id().is_none() && self.kind != OperandKind::LiteralString;
        join_words(self.words).filter(|_| is_number)
    }

    /// The text of a string operand. Bytes that are not UTF-8 become U+FFFD. The text may hold any
    /// character, so escape it before you print it.
    pub fn string(self) -> Option<Cow<'m, str>> {
        (self.kind == OperandKind::LiteralString).then(|| decode_string(self.words))
    }

    /// The names of the operand's value: one for an enumerant, an extended instruction or the operation of an
    /// `OpSpecConstantOp`, and one for each set bit of a mask. Values that this release does not know are
    /// left out.
    pub fn names(self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        let (kind, word) = (self.kind, self.words[0]);
        let mask = if self.is_mask() { word } else { 0 };
        let of_bits = bits(mask).filter_map(move |bit| Some(kind.enumerant(bit)?.name));
        self.name().into_iter().chain(of_bits)
    }

    pub(crate) fn is_mask(self) -> bool {
        self.kind.category() == Category::Mask
    }

    fn name(self) -> Option<&'static str> {
        let word = self.words[0];
        match self.kind {
            OperandKind::LiteralExtInstInteger => Some(self.set.instruction(word)?.name),
            OperandKind::LiteralSpecConstantOpInteger => Opcode(word.try_into().ok()?).name(),
            kind if kind.category() == Category::Enum => Some(kind.enumerant(word)?.name),
            _ => None,
        }
    }
}

impl fmt::Display for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(id) = self.id() {
            id.fmt(f)
        } else if let Some(text) = self.string() {
            write!(f, "{text:?}")
        } else if let Some(name) = self.name() {
            f.write_str(name)
        } else if let &[word] = self.words {
            self.kind.spell(word).fmt(f)
        } else if let Some(number) = self.number() {
            number.fmt(f)
        } else {
            f.write_str("0x")?;
            (self.words.iter().rev()).try_for_each(|word| write!(f, "{word:08x}"))
        }
    }
}
