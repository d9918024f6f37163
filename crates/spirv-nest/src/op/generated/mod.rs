//! Expands the rows that `cargo xtask grammar` generates into structs and methods of [`Builder`].
//!
//! Every function here is generic or `#[inline]`, so only those that a program uses are compiled.

#![allow(clippy::too_many_arguments, reason = "one for each operand")]
#![allow(unused_mut, reason = "some instructions have no operands")]

use super::codec::{Reader, Writer};
use super::{
    Build, Builder, Decode, ImageOperands, List, MemoryOperands, Op, Sink,
    TensorAddressingOperands, TensorOperands,
};
use crate::binary::{
    CooperativeMatrixOperands, CooperativeMatrixReduce, Glsl, GroupOperation, Id, Instruction,
    MatrixMultiplyAccumulateOperands, Opcode, PackedVectorFormat, RawAccessChainOperands,
    StorageClass,
};

/// The type of a struct's field.
macro_rules! field {
    (optional $ty:ident) => { Option<$ty> };
    (many $ty:ident) => { List<$ty> };
    ($arity:ident $ty:ident) => { $ty };
}

/// The type of a method's parameter.
macro_rules! parameter {
    (optional $ty:ident) => { Option<$ty> };
    (many $ty:ident) => { &[$ty] };
    ($arity:ident $ty:ident) => { $ty };
}

/// The struct of one opcode, and its decoder.
macro_rules! decoded {
    ($name:ident $($field:ident: $arity:ident $ty:ident,)*) => {
        #[doc = concat!("A decoded `Op", stringify!($name), "`.")]
        #[derive(Clone, Debug)]
        #[allow(missing_docs, reason = "the fields are named as in the specification")]
        #[non_exhaustive]
        pub struct $name {
            $(pub $field: field!($arity $ty),)*
        }

        impl Op for $name {
            const OPCODE: Opcode = Opcode::$name;
        }

        impl Decode for $name {
            #[inline]
            fn decode(instruction: Instruction<'_>) -> Option<Self> {
                let mut reader = Reader::expect(Opcode::$name, instruction)?;
                let decoded = Self { $($field: reader.$arity()?,)* };
                reader.finish(decoded)
            }
        }
    };
}

/// The instructions that have a result.
macro_rules! values {
    ($($name:ident $method:ident($($field:ident: $arity:ident $ty:ident),*);)*) => {
        $(
            decoded!($name ty: one Id, id: one Id, $($field: $arity $ty,)*);

            impl<S: Sink> Build<S> for $name {
                type Output = Id;

                fn build(&self, builder: Builder<S>) -> Result<Id, S::Error> {
                    let mut writer = Writer::default();
                    $(writer.$arity(&self.$field);)*
                    builder.0.value(Opcode::$name, self.ty, writer.words())
                }
            }
        )*

        impl<S: Sink> Builder<S> {$(
            #[doc = concat!("Writes an `Op", stringify!($name), "`.")]
            pub fn $method(self, ty: Id, $($field: parameter!($arity $ty)),*) -> Result<Id, S::Error> {
                let mut writer = Writer::default();
                $(writer.$arity(&$field);)*
                self.0.value(Opcode::$name, ty, writer.words())
            }
        )*}

        #[cfg(test)]
        pub(super) const VALUES: &[super::tests::Row] = &[$((
            Opcode::$name,
            &[$((stringify!($arity), stringify!($ty))),*],
        )),*];
    };
}

/// The instructions that have no result.
macro_rules! effects {
    ($($name:ident $method:ident($($field:ident: $arity:ident $ty:ident),*);)*) => {
        $(
            decoded!($name $($field: $arity $ty,)*);

            impl<S: Sink> Build<S> for $name {
                type Output = S::Effect;

                fn build(&self, builder: Builder<S>) -> Result<S::Effect, S::Error> {
                    let mut writer = Writer::default();
                    $(writer.$arity(&self.$field);)*
                    builder.0.effect(Opcode::$name, writer.words())
                }
            }
        )*

        impl<S: Sink> Builder<S> {$(
            #[doc = concat!("Writes an `Op", stringify!($name), "`.")]
            pub fn $method(self, $($field: parameter!($arity $ty)),*) -> Result<S::Effect, S::Error> {
                let mut writer = Writer::default();
                $(writer.$arity(&$field);)*
                self.0.effect(Opcode::$name, writer.words())
            }
        )*}

        #[cfg(test)]
        pub(super) const EFFECTS: &[super::tests::Row] = &[$((
            Opcode::$name,
            &[$((stringify!($arity), stringify!($ty))),*],
        )),*];
    };
}

macro_rules! glsl {
    ($($name:ident $method:ident($($operand:ident),*);)*) => {
        impl<S: Sink> Builder<S> {$(
            #[doc = concat!("Writes a `", stringify!($name), "` of GLSL.std.450.")]
            pub fn $method(self, ty: Id, $($operand: Id),*) -> Result<Id, S::Error> {
                self.glsl(ty, Glsl::$name, &[$($operand),*])
            }
        )*}

        /// Each instruction with the number of its method's operands.
        #[cfg(test)]
        pub(super) const GLSL: &[(Glsl, usize)] =
            &[$((Glsl::$name, [$(stringify!($operand)),*].len())),*];
    };
}

include!("instructions.rs");
include!("glsl.rs");
