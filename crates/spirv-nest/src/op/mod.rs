//! Typed instructions: a struct to read each one, and a method of [`Builder`] to write it.
//!
//! They are generated from Khronos' grammar, for all straight-line code: everything in a block but
//! its label, phis, merge instruction, terminator and line markers. Fields and parameters have the
//! names of the specification, in its order. A struct owns its fields, so a pass can hold one while
//! it edits the module.
//!
//! ```
//! use spirv_nest::op::{self, ImageAccess};
//! use spirv_nest::{ImageOperand, Instruction};
//!
//! fn describe(instruction: Instruction<'_>) -> Option<String> {
//!     if let Some(op::Load { pointer, .. }) = instruction.decode() {
//!         return Some(format!("loads from {pointer}"));
//!     }
//!     let access: ImageAccess = instruction.decode()?;
//!     let level = access.image_operands.get(ImageOperand::Lod)?.first()?;
//!     Some(format!("accesses level {level} of {}", access.image))
//! }
//! ```
//!
//! | In the grammar | Field | Parameter |
//! |---|---|---|
//! | An id, also that of a scope or of memory semantics | [`Id`](crate::Id) | The same |
//! | A literal number | `u32` | The same |
//! | An enumerant | Its type, such as [`StorageClass`](crate::StorageClass) | The same |
//! | A mask with parameters | A [`Mask`], which is empty where the instruction has none | The same |
//! | Any other optional operand | An `Option` | The same |
//! | A repeated operand | A [`List`] | A slice |
//!
//! [`AnyAccessChain`] and [`ImageAccess`] each cover a family of opcodes. An extended instruction
//! is read as an [`ExtInst`], since only its module knows which set it belongs to.

mod access_chain;
mod builder;
mod codec;
mod generated;
mod image;
mod list;
mod mask;
#[cfg(test)]
mod tests;

pub use access_chain::AnyAccessChain;
pub use builder::{Build, Builder, Sink};
pub use generated::*;
pub use image::ImageAccess;
pub use list::List;
pub use mask::{ImageOperands, Mask, MemoryOperands, TensorAddressingOperands, TensorOperands};

use crate::binary::{Instruction, Opcode};

/// The typed form of an instruction, or of a family of instructions.
pub trait Decode: Sized {
    /// Returns `None` for another opcode, and for words that do not fit the grammar.
    fn decode(instruction: Instruction<'_>) -> Option<Self>;
}

/// The typed form of the instructions with one opcode.
pub trait Op: Decode {
    /// The opcode of the instructions that this type represents.
    const OPCODE: Opcode;
}

impl Instruction<'_> {
    /// Decodes the instruction as one of the structs of [`op`](crate::op). Returns `None` if it has
    /// another opcode, or words that do not fit the grammar.
    #[inline]
    pub fn decode<T: Decode>(self) -> Option<T> {
        T::decode(self)
    }
}
