//! The typed builder. Its method for each opcode is in [`generated`](super::generated).

use super::codec::Writer;
use crate::binary::{Glsl, Id, Opcode};

/// The place where a [`Builder`] puts its instruction.
pub trait Sink: Sized {
    /// Why an instruction was refused.
    type Error;
    /// What adding an instruction without a result returns.
    type Effect;

    /// Adds an instruction with a result of the type `ty`, and returns its id. `operands` are the
    /// words after the result id.
    fn value(self, opcode: Opcode, ty: Id, operands: &[u32]) -> Result<Id, Self::Error>;

    /// Adds an instruction without a result. `operands` are the words after the opcode.
    fn effect(self, opcode: Opcode, operands: &[u32]) -> Result<Self::Effect, Self::Error>;

    /// The id of the import of GLSL.std.450.
    fn glsl(&mut self) -> Result<Id, Self::Error>;
}

/// Writes one instruction. It has a method for each straight-line opcode, such as
/// [`i_add`](Self::i_add), and for each instruction of GLSL.std.450, such as
/// [`glsl_round_even`](Self::glsl_round_even).
///
/// SPIR-V can only leave out the last operands. An optional id that is `None` before an operand that
/// is present is written as `%0`, which no module defines.
#[must_use = "nothing is added until one of its methods is called"]
#[derive(Debug)]
pub struct Builder<S>(pub(crate) S);

/// A decoded instruction that [`Builder::op`] can write.
pub trait Build<S: Sink> {
    /// The id of the new result, or [`Sink::Effect`] for an instruction without a result.
    type Output;

    /// Writes the instruction.
    fn build(&self, builder: Builder<S>) -> Result<Self::Output, S::Error>;
}

impl<S: Sink> Builder<S> {
    /// A builder that hands its instruction to `sink`.
    pub fn new(sink: S) -> Self {
        Self(sink)
    }

    /// Writes a decoded instruction, typically after a change to one of its fields. The sink chooses
    /// the result id, so the field `id` is ignored.
    pub fn op<T: Build<S>>(self, instruction: &T) -> Result<T::Output, S::Error> {
        instruction.build(self)
    }

    /// Writes an instruction of GLSL.std.450 that is chosen at run time.
    pub fn glsl(mut self, ty: Id, instruction: Glsl, operands: &[Id]) -> Result<Id, S::Error> {
        let set = self.0.glsl()?;
        self.ext_inst(ty, set, instruction.0, operands)
    }

    /// Writes an instruction that takes only ids and has a result, for an opcode that is chosen at run
    /// time.
    pub fn with_ids(self, opcode: Opcode, ty: Id, operands: &[Id]) -> Result<Id, S::Error> {
        let mut writer = Writer::default();
        writer.many(operands);
        self.0.value(opcode, ty, writer.words())
    }

    /// Writes an instruction from its operand words, for an opcode that the grammar lacks. It has a
    /// result, whose id is returned, exactly if `ty` is given.
    pub fn raw(
        self,
        opcode: Opcode,
        ty: Option<Id>,
        operands: &[u32],
    ) -> Result<Option<Id>, S::Error> {
        match ty {
            Some(ty) => self.0.value(opcode, ty, operands).map(Some),
            None => self.0.effect(opcode, operands).map(|_| None),
        }
    }
}
