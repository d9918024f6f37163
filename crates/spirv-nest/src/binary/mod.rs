//! The binary format: the header, the instruction cursor, operands, and what is known about each
//! opcode.

mod error;
mod ext_set;
mod facts;
mod generated;
mod grammar;
mod header;
mod ids;
mod instruction;
mod layout;
mod literal;
mod opcode;
mod operand;
mod operands;
mod section;

pub use error::{Omission, ReadError, ReadErrorKind, ReadWarning};
pub(crate) use ext_set::ExtSet;
pub(crate) use facts::{Agreement, MemoryUse, Role, Tangle};
pub use facts::{Comparison, Domain, Facts, Forwarding, PointerStep, Relation, Signedness};
pub(crate) use generated::ShaderDebugOp as DebugOp;
pub use generated::{
    AddressingModel, BuiltIn, Capability, CooperativeMatrixOperands, CooperativeMatrixReduce,
    Decoration, Dim, ExecutionMode, ExecutionModel, Glsl, GroupOperation, ImageFormat,
    ImageOperand, MatrixMultiplyAccumulateOperands, MemoryAccess, MemoryModel, MemorySemantics,
    OperandKind, PackedVectorFormat, RawAccessChainOperands, Scope, StorageClass,
    TensorAddressingOperand, TensorOperand,
};
pub(crate) use grammar::{Quantifier, Word, bits};
pub(crate) use header::{ByteOrder, HEADER_WORDS, Header, is_magic, native_words, words_of_bytes};
pub use instruction::{Id, Instruction};
pub(crate) use instruction::{Instructions, first_word, push_instruction};
pub(crate) use layout::Layout;
pub use literal::Ids;
pub(crate) use literal::{decode_string, encode_string, join_words, string_bytes, string_words};
pub use opcode::Opcode;
pub use operand::Operand;
pub use operands::{Operands, UnknownOperands};
pub(crate) use section::Section;
