//! Strings, wide numbers and lists of ids, as they are encoded in an instruction's words.

use std::borrow::Cow;
use std::{fmt, iter, slice};

use smallvec::SmallVec;

use super::Id;

/// The literal string at the start of `words`. Bytes that are not UTF-8 become U+FFFD.
pub(crate) fn decode_string(words: &[u32]) -> Cow<'_, str> {
    if cfg!(target_endian = "big") {
        let bytes: Vec<u8> = string_bytes(words).collect();
        return String::from_utf8_lossy(&bytes).into_owned().into();
    }
    let bytes = &bytemuck::cast_slice(words)[..string_length(words)];
    // The strict check is several times as fast as the lossy one.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// How many bytes come before the first NUL.
fn string_length(words: &[u32]) -> usize {
    for (index, word) in words.iter().enumerate() {
        // The lowest bit that is set here lies in the first byte that is zero.
        let zeroes = word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080;
        if zeroes != 0 {
            return 4 * index + zeroes.trailing_zeros() as usize / 8;
        }
    }
    4 * words.len()
}

/// The words of a literal string.
pub(crate) fn encode_string(text: &str) -> SmallVec<[u32; 12]> {
    let (whole, rest) = text.as_bytes().as_chunks();
    let mut words: SmallVec<_> = whole.iter().map(|&word| u32::from_le_bytes(word)).collect();
    words.push(
        rest.iter()
            .rfold(0, |word, &byte| word << 8 | u32::from(byte)),
    );
    words
}

pub(crate) fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    bytes.take_while(|&byte| byte != 0)
}

/// How many words the literal string at the start of `words` takes. Its last word is padded with
/// zeroes.
#[inline]
pub(crate) fn string_words(words: &[u32]) -> usize {
    let last = words.iter().position(|word| word >> 24 == 0);
    last.map_or(words.len(), |last| last + 1)
}

/// The bits of a number of one or two words, of which the low one comes first.
#[inline]
pub(crate) fn join_words(words: &[u32]) -> Option<u64> {
    match *words {
        [low] => Some(low.into()),
        [low, high] => Some(u64::from(high) << 32 | u64::from(low)),
        _ => None,
    }
}

/// A list of ids that is borrowed from a module, such as the members of a struct.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Ids<'m>(pub(crate) &'m [u32]);

impl<'m> Ids<'m> {
    /// How many ids there are.
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether the list is empty.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The id at `index`.
    pub fn get(self, index: usize) -> Option<Id> {
        self.0.get(index).copied().map(Id)
    }

    /// The ids, in order.
    pub fn iter(self) -> <Self as IntoIterator>::IntoIter {
        self.into_iter()
    }
}

impl<'m> IntoIterator for Ids<'m> {
    type Item = Id;
    type IntoIter = iter::Map<slice::Iter<'m, u32>, fn(&u32) -> Id>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().map(|&word| Id(word))
    }
}

impl fmt::Debug for Ids<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(*self).finish()
    }
}
