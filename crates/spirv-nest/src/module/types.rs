//! Types by id.

use super::Module;
use crate::binary::{Dim, Id, Ids, ImageFormat, Instruction, Opcode, Role, StorageClass};

/// A type declaration. It names its parts by id, so look those up in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type<'m> {
    /// `OpTypeVoid`.
    Void,
    /// `OpTypeBool`.
    Bool,
    /// `OpTypeInt`.
    Int {
        /// The width in bits.
        width: u32,
        /// Whether the type is signed. In a kernel, no integer type is.
        is_signed: bool,
    },
    /// `OpTypeFloat`.
    Float {
        /// The width in bits.
        width: u32,
        /// The `FPEncoding` enumerant, unless the encoding is IEEE 754's.
        encoding: Option<u32>,
    },
    /// `OpTypeVector`.
    Vector {
        /// The type of its components.
        element: Id,
        /// How many components it has.
        count: u32,
    },
    /// `OpTypeMatrix`.
    Matrix {
        /// The type of its columns.
        column: Id,
        /// How many columns it has.
        count: u32,
    },
    /// `OpTypeImage`.
    Image(ImageType),
    /// `OpTypeSampler`.
    Sampler,
    /// `OpTypeSampledImage`: an image and a sampler in one.
    SampledImage {
        /// The type of its image.
        image: Id,
    },
    /// `OpTypeArray`.
    Array {
        /// The type of its elements.
        element: Id,
        /// The id of its length: a constant or a specialization constant.
        length: Id,
    },
    /// `OpTypeRuntimeArray`.
    RuntimeArray {
        /// The type of its elements.
        element: Id,
    },
    /// `OpTypeStruct`.
    Struct {
        /// The type of each member.
        members: Ids<'m>,
    },
    /// `OpTypePointer` or `OpTypeUntypedPointerKHR`.
    Pointer {
        /// The memory that it points into.
        class: StorageClass,
        /// The type that it points to, or `None` for an untyped pointer. Types can form a cycle
        /// through this field.
        pointee: Option<Id>,
    },
    /// `OpTypeFunction`.
    Function {
        /// The type that it returns.
        result: Id,
        /// The type of each parameter.
        params: Ids<'m>,
    },
    /// Any other type, such as an acceleration structure, or one whose instruction is malformed.
    /// Its [definition](Module::definition) has its operands.
    Other(Opcode),
}

/// The operands of an `OpTypeImage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ImageType {
    /// The type of the components that sampling or reading the image gives.
    pub element: Id,
    /// The image's dimensionality.
    pub dim: Dim,
    /// Whether the image is a depth image, if the module says.
    pub is_depth: Option<bool>,
    /// Whether the image has layers.
    pub is_arrayed: bool,
    /// Whether each texel has several samples.
    pub is_multisampled: bool,
    /// Whether the image is used with a sampler, and not as a storage image, if the module says.
    pub is_sampled: Option<bool>,
    /// The format of the image's texels.
    pub format: ImageFormat,
}

impl<'m> Type<'m> {
    #[inline]
    pub(crate) fn declared_by(instruction: Instruction<'m>) -> Option<Self> {
        Some(match (instruction.opcode(), instruction.words_from(2)) {
            (Opcode::TypeVoid, _) => Self::Void,
            (Opcode::TypeBool, _) => Self::Bool,
            (Opcode::TypeInt, &[width, sign]) => Self::Int {
                width,
                is_signed: sign != 0,
            },
            (Opcode::TypeFloat, &[width, ..]) => Self::Float {
                width,
                encoding: instruction.word(3),
            },
            (Opcode::TypeVector, &[element, count]) => Self::Vector {
                element: Id(element),
                count,
            },
            (Opcode::TypeMatrix, &[column, count]) => Self::Matrix {
                column: Id(column),
                count,
            },
            (Opcode::TypeImage, &[element, dim, depth, arrayed, samples, sampled, format, ..]) => {
                Self::Image(ImageType {
                    element: Id(element),
                    dim: Dim(dim),
                    is_depth: (depth < 2).then_some(depth == 1),
                    is_arrayed: arrayed != 0,
                    is_multisampled: samples != 0,
                    is_sampled: (sampled != 0).then_some(sampled == 1),
                    format: ImageFormat(format),
                })
            }
            (Opcode::TypeSampler, _) => Self::Sampler,
            (Opcode::TypeSampledImage, &[image]) => Self::SampledImage { image: Id(image) },
            (Opcode::TypeArray, &[element, length]) => Self::Array {
                element: Id(element),
                length: Id(length),
            },
            (Opcode::TypeRuntimeArray, &[element]) => Self::RuntimeArray {
                element: Id(element),
            },
            (Opcode::TypeStruct, members) => Self::Struct {
                members: Ids(members),
            },
            (Opcode::TypePointer | Opcode::TypeUntypedPointerKHR, [_, ..]) => {
                return Self::pointer_declared_by(instruction);
            }
            (Opcode::TypeFunction, &[result, ref params @ ..]) => Self::Function {
                result: Id(result),
                params: Ids(params),
            },
            (opcode, _) if opcode.declares_type() => Self::Other(opcode),
            _ => return None,
        })
    }

    #[inline]
    fn pointer_declared_by(instruction: Instruction<'m>) -> Option<Self> {
        match (instruction.opcode(), instruction.word(2)?) {
            (Opcode::TypePointer | Opcode::TypeUntypedPointerKHR, class) => Some(Self::Pointer {
                class: StorageClass(class),
                pointee: instruction.id(3),
            }),
            _ => None,
        }
    }

    /// The type of each member of a struct, or else the one type of all its parts.
    pub(crate) fn parts(self) -> impl Iterator<Item = Id> {
        let count = match self {
            Self::Struct { members } => members.len(),
            _ => 1,
        };
        (0..count).filter_map(move |index| self.part(index))
    }

    /// The type of the part at `index` of a vector, a matrix, an array or a struct. Only for a struct
    /// does the index matter.
    pub fn part(self, index: usize) -> Option<Id> {
        match self {
            Self::Vector { element, .. }
            | Self::Array { element, .. }
            | Self::RuntimeArray { element } => Some(element),
            Self::Matrix { column, .. } => Some(column),
            Self::Struct { members } => members.get(index),
            _ => None,
        }
    }
}

impl Module<'_> {
    /// The type that `id` declares, or `None` if `id` is not a type.
    #[inline]
    pub fn ty(&self, id: Id) -> Option<Type<'_>> {
        Type::declared_by(self.definition(id)?)
    }

    /// The [type](Self::ty) `id` if it is a pointer, without the cost of telling all other types apart.
    #[inline]
    pub(super) fn pointer_type(&self, id: Id) -> Option<Type<'_>> {
        Type::pointer_declared_by(self.definition(id)?)
    }

    /// Every type with its id, in the order of the input. Each comes after its parts, except that a
    /// pointer may precede its pointee.
    pub fn types(&self) -> impl Iterator<Item = (Id, Type<'_>)> + Clone {
        (self.declarations(Role::Type))
            .filter_map(|it| Type::declared_by(it).and_then(|ty| Some((it.result_id()?, ty))))
    }

    /// The type of the value `id`, decoded.
    pub fn value_type(&self, id: Id) -> Option<Type<'_>> {
        self.ty(self.type_of(id)?)
    }

    pub(crate) fn is_void(&self, ty: Id) -> bool {
        self.ty(ty) == Some(Type::Void)
    }

    /// The storage class of the pointer `id`.
    pub(crate) fn class_of(&self, id: Id) -> Option<StorageClass> {
        match self.pointer_type(self.type_of(id)?)? {
            Type::Pointer { class, .. } => Some(class),
            _ => None,
        }
    }
}
