//! Strings, wide numbers and lists of ids, as they stand in an instruction's words.

use std::borrow::Cow;
use std::{fmt, iter, slice};

use super::Id;

/// The literal string that starts `words`, with U+FFFD for what is not UTF-8.
pub(crate) fn decode_string(words: &[u32]) -> Cow<'_, str> {
    if cfg!(target_endian = "big") {
        let bytes: Vec<u8> = string_bytes(words).collect();
        return String::from_utf8_lossy(&bytes).into_owned().into();
    }
    let mut pieces = bytemuck::cast_slice(words).split(|&byte: &u8| byte == 0);
    let bytes = pieces.next().unwrap_or_default();
    // The strict check is several times as fast as the lossy one.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// The words of a literal string.
pub(crate) fn encode_string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    let words = bytes.as_chunks().0.iter();
    words.map(|&word| u32::from_le_bytes(word)).collect()
}

pub(crate) fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    bytes.take_while(|&byte| byte != 0)
}

/// How many words the literal string that starts `words` has. Its last one is padded with zeroes.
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
    /// How many there are.
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The one at `index`.
    pub fn get(self, index: usize) -> Option<Id> {
        self.0.get(index).copied().map(Id)
    }

    /// Each in turn.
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
