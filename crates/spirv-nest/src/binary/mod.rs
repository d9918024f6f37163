//! Words: the header, the instruction cursor and operand layouts.

mod error;
mod grammar;
mod header;
mod instruction;
mod opcode;
mod operands;

pub use error::{ReadError, ReadErrorKind, ReadWarning};
pub(crate) use grammar::{ExtSet, Grammar};
pub(crate) use header::{ByteOrder, HEADER_WORDS, Header, native_words, words_of_bytes};
pub use instruction::{Id, Instruction};
pub(crate) use instruction::{Instructions, decode_string, first_word, string_bytes};
pub use opcode::Opcode;
pub use operands::UnknownOperands;
pub(crate) use operands::{Operand, visit_id_operands, visit_operands};
