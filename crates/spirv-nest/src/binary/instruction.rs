use std::borrow::Cow;
use std::fmt;

use super::{Layout, Opcode, decode_string};

/// A SPIR-V id: the number of a value, type, label or function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u32);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One instruction, as a view of its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction<'m> {
    /// The instruction's words. There is always at least one.
    words: &'m [u32],
    offset: u32,
}

impl<'m> Instruction<'m> {
    /// The instruction that starts at `offset`, unless its word count is zero or runs past the end.
    #[inline]
    pub(crate) fn at(words: &'m [u32], offset: usize) -> Option<Self> {
        let count = (*words.get(offset)? >> 16) as usize;
        let words = words.get(offset..offset + count)?;
        (count > 0).then_some(Self {
            words,
            offset: offset as u32,
        })
    }

    /// The opcode.
    #[inline]
    pub fn opcode(self) -> Opcode {
        Opcode(self.words[0] as u16)
    }

    /// All the instruction's words in native byte order, starting with the word count and opcode.
    #[inline]
    pub fn words(self) -> &'m [u32] {
        self.words
    }

    /// Where the instruction starts, in words from the start of the module.
    #[inline]
    pub fn offset(self) -> usize {
        self.offset as usize
    }

    /// The id that the instruction defines. `None` also for an unknown opcode.
    #[inline]
    pub fn result_id(self) -> Option<Id> {
        let layout = Layout::of(self.opcode());
        self.id(usize::from(layout.first_operand) - 1)
            .filter(|_| layout.has_result())
    }

    /// The type of the instruction's result. `None` if it has none, or its opcode is unknown.
    #[inline]
    pub fn result_type(self) -> Option<Id> {
        self.id(1).filter(|_| Layout::of(self.opcode()).has_type())
    }

    /// The offset just past the instruction's last word.
    #[inline]
    pub(crate) fn end(self) -> usize {
        self.offset() + self.words.len()
    }

    /// The word at `index`, counted as the specification does: word 0 holds the opcode.
    #[inline]
    pub fn word(self, index: usize) -> Option<u32> {
        self.words.get(index).copied()
    }

    /// The [`word`](Self::word) at `index`, taken as an id.
    #[inline]
    pub fn id(self, index: usize) -> Option<Id> {
        self.word(index).map(Id)
    }

    /// The words from `index` on, or none in a shorter instruction.
    #[inline]
    pub fn words_from(self, index: usize) -> &'m [u32] {
        self.words.get(index..).unwrap_or_default()
    }

    /// The words after the opcode, the result type and the result id.
    #[inline]
    pub fn operand_words(self) -> &'m [u32] {
        self.words_from(Layout::of(self.opcode()).first_operand.into())
    }

    /// The first `N` [operand words](Self::operand_words) as ids, or `None` if there are fewer. It
    /// suits a match over many opcodes of one shape, and does not check that they are ids.
    #[inline]
    pub fn operand_ids<const N: usize>(self) -> Option<[Id; N]> {
        Some(self.operand_words().first_chunk()?.map(Id))
    }

    /// The literal string that starts at word `index`. Bytes that are not UTF-8 become U+FFFD. The
    /// string may hold any character, so escape it before you print it.
    pub fn string(self, index: usize) -> Cow<'m, str> {
        decode_string(self.words_from(index))
    }
}

/// The first word of an instruction that is `word_count` words long.
#[inline]
pub(crate) const fn first_word(opcode: Opcode, word_count: usize) -> u32 {
    (word_count as u32) << 16 | opcode.0 as u32
}

/// Appends an instruction. `operands` are all its words but the first.
#[inline]
pub(crate) fn push_instruction(
    words: &mut Vec<u32>,
    opcode: Opcode,
    operands: impl IntoIterator<Item = u32>,
) {
    let start = words.len();
    words.push(0);
    words.extend(operands);
    words[start] = first_word(opcode, words.len() - start);
}

/// A cursor over instructions. It stops at the end of its words, or at a word count that is zero or
/// too large.
#[derive(Clone, Debug)]
pub(crate) struct Instructions<'m> {
    rest: &'m [u32],
    end: usize,
}

impl<'m> Instructions<'m> {
    #[inline]
    pub(crate) fn new(words: &'m [u32], offset: usize) -> Self {
        Self {
            rest: words.get(offset..).unwrap_or_default(),
            end: words.len(),
        }
    }

    /// The offset of the next instruction.
    #[inline]
    pub(crate) fn offset(&self) -> usize {
        self.end - self.rest.len()
    }
}

impl<'m> Iterator for Instructions<'m> {
    type Item = Instruction<'m>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let count = (*self.rest.first()? >> 16) as usize;
        let (words, rest) = self.rest.split_at_checked(count).filter(|_| count > 0)?;
        let offset = self.offset() as u32;
        self.rest = rest;
        Some(Instruction { words, offset })
    }
}
