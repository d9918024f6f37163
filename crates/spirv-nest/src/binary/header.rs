//! Turns bytes into words in native byte order, and diagnoses an input that is not SPIR-V.

use std::borrow::Cow;

use super::{ReadError, ReadErrorKind};
use crate::limits::MAX_MODULE_BYTES;

pub(crate) const HEADER_WORDS: usize = 5;

const MAGIC: u32 = 0x0723_0203;

/// Whether `word` is the magic number in either byte order. No instruction starts like that.
pub(crate) fn is_magic(word: u32) -> bool {
    word == MAGIC || word == MAGIC.swap_bytes()
}

/// File formats that are commonly mistaken for SPIR-V, by their first bytes.
const OTHER_FORMATS: [(&[u8], &str); 10] = [
    (
        b"DXBC",
        "a DirectX shader (DXBC or DXIL; `dxc -spirv` makes SPIR-V)",
    ),
    (b"BC\xC0\xDE", "LLVM bitcode (`llvm-spirv` translates it)"),
    (b"MTLB", "a Metal library"),
    (b"LOMS", "SMOL-V (decode it first)"),
    (b"\x7FELF", "an ELF file"),
    (b"\x1F\x8B", "gzip data (decompress it first)"),
    (b"\x28\xB5\x2F\xFD", "Zstandard data (decompress it first)"),
    (b"PK\x03\x04", "a zip archive (unpack it first)"),
    (
        b"\xFF\xFE",
        "UTF-16 text, as PowerShell's `>` writes (use the compiler's `-o`)",
    ),
    (
        b"version https://git-lfs",
        "a Git LFS pointer (run `git lfs pull`)",
    ),
];

/// The byte order of an input, relative to this machine's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ByteOrder {
    Native,
    Swapped,
}

impl ByteOrder {
    pub(crate) const LITTLE_ENDIAN: Self = if cfg!(target_endian = "little") {
        Self::Native
    } else {
        Self::Swapped
    };
}

/// The header's fields that the library uses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub(crate) version: (u8, u8),
    pub(crate) bound: u32,
}

impl Header {
    pub(crate) const BOUND_OFFSET: usize = 3;

    /// The words of this header, with zero as the generator's number.
    pub(crate) fn words(self) -> [u32; HEADER_WORDS] {
        [
            MAGIC,
            u32::from_be_bytes([0, self.version.0, self.version.1, 0]),
            0,
            self.bound,
            0,
        ]
    }

    /// Reads words that [`native_words`] has accepted.
    #[inline]
    pub(crate) fn of(words: &[u32]) -> Self {
        Self {
            version: ((words[1] >> 16) as u8, (words[1] >> 8) as u8),
            bound: words[Self::BOUND_OFFSET],
        }
    }
}

/// Borrows `bytes` as words if they are aligned, and otherwise copies them.
#[inline]
pub(crate) fn words_of_bytes(bytes: &[u8]) -> Result<Cow<'_, [u32]>, ReadError> {
    if bytes.len() > MAX_MODULE_BYTES || !bytes.len().is_multiple_of(4) {
        return Err(diagnose(bytes));
    }
    Ok(match bytemuck::try_cast_slice(bytes) {
        Ok(words) => Cow::Borrowed(words),
        Err(_) => Cow::Owned(
            bytes
                .chunks_exact(4)
                .map(bytemuck::pod_read_unaligned)
                .collect(),
        ),
    })
}

/// Checks the size and the magic number. If the magic number is byte-swapped, swaps every word.
#[inline]
pub(crate) fn native_words(
    mut words: Cow<'_, [u32]>,
) -> Result<(Cow<'_, [u32]>, ByteOrder), ReadError> {
    if (HEADER_WORDS..=MAX_MODULE_BYTES / 4).contains(&words.len()) {
        if words[0] == MAGIC {
            return Ok((words, ByteOrder::Native));
        }
        if words[0] == MAGIC.swap_bytes() {
            words
                .to_mut()
                .iter_mut()
                .for_each(|word| *word = word.swap_bytes());
            return Ok((words, ByteOrder::Swapped));
        }
    }
    Err(diagnose(bytemuck::cast_slice(&words)))
}

/// Names what is wrong with bytes that are known not to start a module.
#[cold]
fn diagnose(bytes: &[u8]) -> ReadError {
    let has_magic = [MAGIC.to_le_bytes(), MAGIC.to_be_bytes()]
        .iter()
        .any(|magic| bytes.starts_with(magic));
    let (offset, kind) = match bytes.len() {
        0 => (0, ReadErrorKind::Empty),
        size if size > MAX_MODULE_BYTES => (0, ReadErrorKind::TooLarge),
        size if size < 4 => (0, ReadErrorKind::CutHeader),
        _ if !has_magic => (0, foreign_format(bytes)),
        size if size < HEADER_WORDS * 4 => (size / 4, ReadErrorKind::CutHeader),
        size => (size / 4, ReadErrorKind::PartialWord(size)),
    };
    ReadError::new(offset, kind)
}

fn foreign_format(bytes: &[u8]) -> ReadErrorKind {
    if let Some((_, name)) = OTHER_FORMATS
        .iter()
        .find(|(start, _)| bytes.starts_with(start))
    {
        return ReadErrorKind::OtherFormat(name);
    }
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]);
    if start
        .chars()
        .any(|letter| letter.is_control() && !letter.is_whitespace())
    {
        ReadErrorKind::BadMagic(u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
    } else if start.contains("OpCapability") || start.contains("; SPIR-V") {
        ReadErrorKind::AssemblyText
    } else if spells_magic(&start) {
        ReadErrorKind::HexText
    } else {
        ReadErrorKind::SourceText
    }
}

/// Whether `text` has the magic number as a word, or as the bytes that `xxd -i` writes.
fn spells_magic(text: &str) -> bool {
    let dense: String = text.split_whitespace().collect();
    ["0x07230203", "0x7230203,", "0x03,0x02,0x23,0x07"]
        .iter()
        .any(|spelling| dense.contains(spelling))
}
