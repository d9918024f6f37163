//! Types and constants by id.

use super::Module;
use crate::binary::{Id, Opcode};

/// A type declaration, decoded as far as the library needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type<'m> {
    Void,
    Bool,
    Int {
        width: u32,
        is_signed: bool,
    },
    /// An encoding other than IEEE 754's is given by its enumerant.
    Float {
        width: u32,
        encoding: Option<u32>,
    },
    Vector {
        element: Id,
        count: u32,
    },
    Matrix {
        column: Id,
        count: u32,
    },
    Image {
        element: Id,
        dim: u32,
        is_arrayed: bool,
    },
    Sampler,
    SampledImage {
        image: Id,
    },
    Array {
        element: Id,
        length: Option<Id>,
    },
    Struct {
        members: &'m [u32],
    },
    Pointer {
        class: u32,
        pointee: Option<Id>,
    },
    Other(Opcode),
}

impl Module<'_> {
    /// What the type `id` is. Anything else that `id` defines is [`Type::Other`].
    pub(crate) fn ty(&self, id: Id) -> Option<Type<'_>> {
        let definition = self.definition(id)?;
        Some(match (definition.opcode(), definition.words_from(2)) {
            (Opcode::TypeVoid, _) => Type::Void,
            (Opcode::TypeBool, _) => Type::Bool,
            (Opcode::TypeInt, &[width, sign]) => Type::Int {
                width,
                is_signed: sign != 0,
            },
            (Opcode::TypeFloat, &[width, ..]) => Type::Float {
                width,
                encoding: definition.word(3),
            },
            (Opcode::TypeVector, &[element, count]) => Type::Vector {
                element: Id(element),
                count,
            },
            (Opcode::TypeMatrix, &[column, count]) => Type::Matrix {
                column: Id(column),
                count,
            },
            (Opcode::TypeImage, &[element, dim, _, arrayed, ..]) => Type::Image {
                element: Id(element),
                dim,
                is_arrayed: arrayed != 0,
            },
            (Opcode::TypeSampler, _) => Type::Sampler,
            (Opcode::TypeSampledImage, &[image]) => Type::SampledImage { image: Id(image) },
            (Opcode::TypeArray | Opcode::TypeRuntimeArray, &[element, ..]) => Type::Array {
                element: Id(element),
                length: definition.id(3),
            },
            (Opcode::TypeStruct, members) => Type::Struct { members },
            (Opcode::TypePointer | Opcode::TypeUntypedPointerKHR, &[class, ..]) => Type::Pointer {
                class,
                pointee: definition.id(3),
            },
            (opcode, _) => Type::Other(opcode),
        })
    }

    /// What the type of the value `id` is.
    pub(crate) fn value_type(&self, id: Id) -> Option<Type<'_>> {
        self.ty(self.type_of(id)?)
    }

    pub(crate) fn is_void(&self, ty: Id) -> bool {
        self.ty(ty) == Some(Type::Void)
    }

    /// The bits of a scalar `OpConstant` of at most 64 bits.
    pub(crate) fn integer(&self, id: Id) -> Option<u64> {
        let definition = self
            .definition(id)
            .filter(|it| it.opcode() == Opcode::Constant)?;
        match *definition.words_from(3) {
            [low] => Some(low.into()),
            [low, high] => Some(u64::from(high) << 32 | u64::from(low)),
            _ => None,
        }
    }
}
