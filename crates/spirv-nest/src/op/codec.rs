//! Conversion between operand words and typed fields.
//!
//! [`Reader`] and [`Writer`] each have the methods `one`, `optional`, `optional_mask` and `many`. The
//! generated rows name one of these for every operand.

use smallvec::SmallVec;

use super::{List, Mask};
use crate::binary::{Instruction, Opcode, Word};

/// The type of one operand.
pub(super) trait Field: Sized {
    fn read(reader: &mut Reader<'_>) -> Option<Self>;
    fn write(&self, writer: &mut Writer);
}

impl<T: Word> Field for T {
    fn read(reader: &mut Reader<'_>) -> Option<Self> {
        reader.rest.split_off_first().copied().map(T::from_word)
    }

    fn write(&self, writer: &mut Writer) {
        writer.words.push(self.to_word());
        writer.length = writer.words.len();
    }
}

/// Takes fields from the words of an instruction. Each method returns `None` if they do not fit.
pub(super) struct Reader<'m> {
    rest: &'m [u32],
}

impl<'m> Reader<'m> {
    /// Starts after the first word.
    #[inline]
    pub(super) fn new(instruction: Instruction<'m>) -> Self {
        let rest = instruction.words_from(1);
        Self { rest }
    }

    /// Starts after the first word, if the instruction has this opcode.
    #[inline]
    pub(super) fn expect(opcode: Opcode, instruction: Instruction<'m>) -> Option<Self> {
        (instruction.opcode() == opcode).then(|| Self::new(instruction))
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn one<T: Field>(&mut self) -> Option<T> {
        T::read(self)
    }

    /// Takes a field only if `is_present`.
    pub(super) fn one_if<T: Field>(&mut self, is_present: bool) -> Option<Option<T>> {
        Some(if is_present { Some(self.one()?) } else { None })
    }

    pub(super) fn optional<T: Field>(&mut self) -> Option<Option<T>> {
        self.one_if(!self.is_empty())
    }

    pub(super) fn optional_mask<B: Word>(&mut self) -> Option<Mask<B>> {
        self.optional().map(Option::unwrap_or_default)
    }

    pub(super) fn many<T: Word>(&mut self) -> Option<List<T>> {
        let words = std::mem::take(&mut self.rest);
        Some(words.iter().copied().map(T::from_word).collect())
    }

    /// Returns `decoded`, unless words are left over.
    pub(super) fn finish<T>(&self, decoded: T) -> Option<T> {
        self.is_empty().then_some(decoded)
    }
}

/// Collects the operand words of an instruction.
#[derive(Default)]
pub(super) struct Writer {
    /// An absent operand is a zero here, in case a later operand is present.
    words: SmallVec<[u32; 16]>,
    /// The end of the last operand that is present.
    length: usize,
}

impl Writer {
    pub(super) fn one<T: Field>(&mut self, value: &T) {
        value.write(self);
    }

    pub(super) fn optional<T: Field>(&mut self, value: &Option<T>) {
        match value {
            Some(value) => self.one(value),
            None => self.words.push(0),
        }
    }

    pub(super) fn optional_mask<B: Word>(&mut self, mask: &Mask<B>) {
        match mask.is_empty() {
            true => self.words.push(0),
            false => self.one(mask),
        }
    }

    pub(super) fn many<T: Word>(&mut self, values: &[T]) {
        values.iter().for_each(|value| self.one(value));
    }

    #[inline]
    pub(super) fn words(&self) -> &[u32] {
        &self.words[..self.length]
    }
}
