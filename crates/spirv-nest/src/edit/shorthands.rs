//! Shorthands for the types and constants that passes need most. Each reuses a declaration if the
//! module has one, and makes it otherwise.

use super::CodeEditor;
use super::error::{EditError, Mistake, Result};
use crate::binary::{Id, Opcode, StorageClass};
use crate::module::{ImageType, Scalar, Type};

/// # Types and constants
///
/// Each of these fails as [`GlobalsEditor::declare_type`](super::GlobalsEditor::declare_type) or
/// [`declare_constant`](super::GlobalsEditor::declare_constant) does.
#[allow(clippy::missing_errors_doc, reason = "the block says it once")]
impl CodeEditor {
    /// Gets or makes a type from its operand words.
    pub fn declare_type(&mut self, opcode: Opcode, operands: &[u32]) -> Result<Id, EditError> {
        self.globals().declare_type(opcode, operands)
    }

    /// Gets or makes a constant or an `OpUndef` from its operand words.
    pub fn declare_constant(
        &mut self,
        opcode: Opcode,
        ty: Id,
        operands: &[u32],
    ) -> Result<Id, EditError> {
        self.globals().declare_constant(opcode, ty, operands)
    }

    /// Gets or makes the type that `ty` describes: the inverse of [`ty`](crate::LiveModule::ty).
    pub fn type_id(&mut self, ty: Type<'_>) -> Result<Id, EditError> {
        let (opcode, operands): (Opcode, &[u32]) = match ty {
            Type::Void => (Opcode::TypeVoid, &[]),
            Type::Bool => (Opcode::TypeBool, &[]),
            Type::Int { width, is_signed } => (Opcode::TypeInt, &[width, is_signed.into()]),
            Type::Float {
                width,
                encoding: None,
            } => (Opcode::TypeFloat, &[width]),
            Type::Float {
                width,
                encoding: Some(encoding),
            } => (Opcode::TypeFloat, &[width, encoding]),
            Type::Vector { element, count } => (Opcode::TypeVector, &[element.0, count]),
            Type::Matrix { column, count } => (Opcode::TypeMatrix, &[column.0, count]),
            Type::Image(image) => (Opcode::TypeImage, &image_operands(image)),
            Type::Sampler => (Opcode::TypeSampler, &[]),
            Type::SampledImage { image } => (Opcode::TypeSampledImage, &[image.0]),
            Type::Array { element, length } => (Opcode::TypeArray, &[element.0, length.0]),
            Type::RuntimeArray { element } => (Opcode::TypeRuntimeArray, &[element.0]),
            Type::Struct { members } => (Opcode::TypeStruct, members.0),
            Type::Pointer {
                class,
                pointee: Some(pointee),
            } => (Opcode::TypePointer, &[class.0, pointee.0]),
            Type::Pointer {
                class,
                pointee: None,
            } => (Opcode::TypeUntypedPointerKHR, &[class.0]),
            Type::Function { result, params } => {
                (Opcode::TypeFunction, &[&[result.0], params.0].concat())
            }
            Type::Other(opcode) => (opcode, &[]),
        };
        self.declare_type(opcode, operands)
    }

    /// The type of a bool.
    pub fn bool_type(&mut self) -> Result<Id, EditError> {
        self.type_id(Type::Bool)
    }

    /// The type of an unsigned integer of 32 bits.
    pub fn uint_type(&mut self) -> Result<Id, EditError> {
        self.type_id(Type::Int {
            width: 32,
            is_signed: false,
        })
    }

    /// The type of a signed integer of 32 bits.
    pub fn int_type(&mut self) -> Result<Id, EditError> {
        self.type_id(Type::Int {
            width: 32,
            is_signed: true,
        })
    }

    /// The type of a float of 32 bits.
    pub fn float_type(&mut self) -> Result<Id, EditError> {
        self.type_id(Type::Float {
            width: 32,
            encoding: None,
        })
    }

    /// The type of a pointer.
    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Result<Id, EditError> {
        self.type_id(Type::Pointer {
            class,
            pointee: Some(pointee),
        })
    }

    /// A vector of `element` with as many components as the type `like` has. If `like` is not a
    /// vector, the result is `element` itself.
    pub fn type_shaped_like(&mut self, element: Id, like: Id) -> Result<Id, EditError> {
        match self.ty(like) {
            Some(Type::Vector { count, .. }) => self.type_id(Type::Vector { element, count }),
            _ => Ok(element),
        }
    }

    /// An unsigned constant of 32 bits.
    pub fn uint(&mut self, value: u32) -> Result<Id, EditError> {
        let ty = self.uint_type()?;
        self.declare_constant(Opcode::Constant, ty, &[value])
    }

    /// A signed constant of 32 bits.
    pub fn int(&mut self, value: i32) -> Result<Id, EditError> {
        let ty = self.int_type()?;
        self.declare_constant(Opcode::Constant, ty, &[value.cast_unsigned()])
    }

    /// The constant of a scalar type that has the low bits of `bits`, or the constant of a vector type
    /// that has them in each component. A bool is true unless all are zero.
    pub fn constant_with_bits(&mut self, ty: Id, bits: u64) -> Result<Id, EditError> {
        let (element, count) = match self.ty(ty) {
            // No instruction can hold more components, so a longer vector is refused without being
            // built.
            Some(Type::Vector { element, count }) => (element, Some(count.min(u16::MAX.into()))),
            _ => (ty, None),
        };
        let value = self.ty(element).and_then(|it| Scalar::new(it, bits));
        let (opcode, literal) =
            constant_form(value.ok_or(Mistake::IsNot(ty, "a scalar or a vector type"))?);
        let scalar = self.declare_constant(opcode, element, &literal)?;
        match count {
            Some(count) => self.declare_constant(
                Opcode::ConstantComposite,
                ty,
                &vec![scalar.0; count as usize],
            ),
            None => Ok(scalar),
        }
    }

    /// The constant of any type that is all zeroes.
    pub fn null(&mut self, ty: Id) -> Result<Id, EditError> {
        self.declare_constant(Opcode::ConstantNull, ty, &[])
    }

    /// An undefined value of any type.
    pub fn undef(&mut self, ty: Id) -> Result<Id, EditError> {
        self.declare_constant(Opcode::Undef, ty, &[])
    }
}

/// The opcode and the operands that declare a constant.
pub(super) fn constant_form(value: Scalar) -> (Opcode, Vec<u32>) {
    match value.truth() {
        Some(true) => (Opcode::ConstantTrue, Vec::new()),
        Some(false) => (Opcode::ConstantFalse, Vec::new()),
        None => (Opcode::Constant, value.literal()),
    }
}

fn image_operands(image: ImageType) -> [u32; 7] {
    [
        image.element.0,
        image.dim.0,
        image.is_depth.map_or(2, u32::from),
        image.is_arrayed.into(),
        image.is_multisampled.into(),
        image.is_sampled.map_or(0, |it| 2 - u32::from(it)),
        image.format.0,
    ]
}
