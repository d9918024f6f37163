use std::fmt;

use super::{Id, Opcode};
use crate::limits::MAX_MODULE_BYTES;

/// Why an input cannot be read as a module: its framing is broken, or it is over a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at word {offset}: {kind}")]
pub struct ReadError {
    offset: u32,
    kind: ReadErrorKind,
}

impl ReadError {
    #[cold]
    pub(crate) fn new(offset: usize, kind: ReadErrorKind) -> Self {
        Self {
            offset: offset as u32,
            kind,
        }
    }

    /// Where reading stopped, in words from the start of the input.
    pub fn offset(&self) -> usize {
        self.offset as usize
    }

    /// The cause.
    pub fn kind(&self) -> &ReadErrorKind {
        &self.kind
    }
}

/// The cause of a [`ReadError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadErrorKind {
    /// There are no bytes.
    #[error("the input is empty")]
    Empty,
    /// The input is over [`MAX_MODULE_BYTES`].
    #[error("the input is larger than the limit of {} MiB", MAX_MODULE_BYTES >> 20)]
    TooLarge,
    /// The input is SPIR-V assembly.
    #[error("this is SPIR-V assembly text, not a binary; assemble it with `spirv-as`")]
    AssemblyText,
    /// The input is other text, such as shader source.
    #[error(
        "this is text, not a SPIR-V binary; compile shader source first (with `glslang -V` or \
         `dxc -spirv`), or assemble it with `spirv-as`"
    )]
    SourceText,
    /// The input starts with the signature of the named format.
    #[error("this is {0}, not SPIR-V")]
    OtherFormat(&'static str),
    /// The input starts with this word, read as little-endian.
    #[error("this is not SPIR-V: it starts with {0:#010x}, not the magic number 0x07230203")]
    BadMagic(u32),
    /// The input ends inside the header.
    #[error("the module is cut short inside its five-word header")]
    CutHeader,
    /// The input has this many bytes, which is not a multiple of four.
    #[error(
        "its {0} bytes are not a multiple of 4: the file is cut short, or was damaged by a text \
         tool that changed line endings; copy or build it again as a binary file"
    )]
    PartialWord(usize),
    /// An instruction with this opcode runs past the end of the input.
    #[error(
        "{0} runs past the end of the module: the file is cut short, or was damaged before this \
         word, as by a text tool that changed line endings"
    )]
    CutInstruction(Opcode),
    /// An instruction with this opcode claims to have no words.
    #[error(
        "{0} has a word count of zero: the file was damaged here or earlier, as by a text tool \
         that changed line endings"
    )]
    ZeroWordCount(Opcode),
    /// This function has no `OpFunctionEnd`.
    #[error("function {0} has no OpFunctionEnd: the module is cut short or malformed")]
    UnclosedFunction(Id),
    /// The input is a module's words as hexadecimal text.
    #[error(
        "this is SPIR-V as hexadecimal text or a C array, not a binary; compile it without \
         glslang's `-x` or `--vn`"
    )]
    HexText,
    /// A second module starts here.
    #[error("a second module starts here: split the file, or join the two with `spirv-link`")]
    SecondModule,
}

/// A required part that a module lacks, as when its file was truncated between two instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Omission {
    /// The module has no `OpMemoryModel`.
    #[error("it has no OpMemoryModel")]
    MemoryModel,
    /// The module has no entry point and no function, and is not a library with the capability
    /// `Linkage`.
    #[error("it has neither an entry point nor a function")]
    Code,
    /// An entry point or a call names this function, which is not there.
    #[error("the function {0} is missing")]
    Function(Id),
    /// The module has no function, and names or decorates this id, which it does not define.
    #[error("it has no function, and {0} is missing")]
    Target(Id),
}

/// Something irregular that the reader accepted. It is written back unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReadWarning {
    /// The header's version is not one of 1.0 to 1.6.
    #[non_exhaustive]
    UnknownVersion {
        /// The major version.
        major: u8,
        /// The minor version.
        minor: u8,
    },
    /// Zero words follow the last instruction.
    #[non_exhaustive]
    Padding {
        /// The word offset of the first zero word.
        offset: usize,
        /// How many zero words there are.
        words: usize,
    },
    /// An `OpLine` or `OpNoLine` comes between a merge instruction and its branch.
    #[non_exhaustive]
    LineAfterMerge {
        /// The word offset of the marker.
        offset: usize,
        /// The label of its block.
        block: Id,
    },
    /// The module lacks a part, as when its file was cut short. [`check`](crate::check()) refuses it.
    #[non_exhaustive]
    Incomplete {
        /// The word offset of the instruction that needs the missing part, or else of the last
        /// instruction.
        offset: usize,
        /// The first part that the module lacks.
        omission: Omission,
    },
}

impl ReadWarning {
    /// The offset of the irregularity, in words from the start of the module.
    pub fn offset(&self) -> usize {
        match *self {
            Self::UnknownVersion { .. } => 1,
            Self::Padding { offset, .. }
            | Self::LineAfterMerge { offset, .. }
            | Self::Incomplete { offset, .. } => offset,
        }
    }
}

impl fmt::Display for ReadWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at word {}: ", self.offset())?;
        match *self {
            Self::UnknownVersion { major, minor } => {
                write!(
                    f,
                    "SPIR-V version {major}.{minor} is unknown; it is read like 1.6"
                )
            }
            Self::Padding { words: 1, .. } => {
                write!(f, "a zero word of padding follows the last instruction")
            }
            Self::Padding { words, .. } => {
                write!(
                    f,
                    "{words} zero words of padding follow the last instruction"
                )
            }
            Self::LineAfterMerge { block, .. } => write!(
                f,
                "an OpLine or OpNoLine comes between the merge instruction and the branch of \
                 block {block}"
            ),
            Self::Incomplete { omission, .. } => write!(f, "the module is incomplete: {omission}"),
        }
    }
}
