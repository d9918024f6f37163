//! Constants by value, and specialization constants.

use super::{Module, Scalar, Type};
use crate::binary::{Decoration, Id, Ids, Instruction, Opcode, Role, join_words};

/// The value of a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constant<'m> {
    /// A bool or a number. An `OpConstantNull` of such a type is one too.
    Scalar(Scalar),
    /// A vector, a matrix, an array or a struct, by the id of each part.
    Composite(Ids<'m>),
    /// A composite of which every part is the constant with this id.
    Replicated(Id),
    /// A composite of zeroes, or a null pointer.
    Null,
    /// Any other, such as a sampler, a number wider than 64 bits, or an `OpSpecConstantOp`. Its
    /// [definition](Module::definition) has its operands.
    Other(Opcode),
}

/// A constant whose value can change when a pipeline is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SpecConstant<'m> {
    /// The constant's result id.
    pub id: Id,
    /// The constant's type.
    pub ty: Id,
    /// The number by which the host sets the constant. A constant that is computed from others has
    /// none.
    pub spec_id: Option<u32>,
    /// The constant's value if the host sets nothing. [`Folding`](crate::analysis::Folding)
    /// computes that of an `OpSpecConstantOp`.
    pub default: Constant<'m>,
}

impl Module<'_> {
    /// The value of the constant `id`. `None` for anything else, also for a specialization constant
    /// and an `OpUndef`.
    pub fn constant(&self, id: Id) -> Option<Constant<'_>> {
        let definition = self.definition(id)?;
        (definition.opcode().role() == Role::Constant)
            .then(|| Constant::declared_by(definition, |ty| self.ty(ty)))
    }

    /// The value of the constant `id`, if it is a bool or a number.
    pub fn scalar(&self, id: Id) -> Option<Scalar> {
        match self.constant(id)? {
            Constant::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The specialization constant `id`.
    pub fn spec_constant(&self, id: Id) -> Option<SpecConstant<'_>> {
        let spec_id = || self.decoration(id, Decoration::SpecId)?.value();
        SpecConstant::declared_by(self.definition(id)?, |ty| self.ty(ty), spec_id)
    }

    /// Every specialization constant, in the order of the input.
    pub fn spec_constants(&self) -> impl Iterator<Item = SpecConstant<'_>> + Clone {
        (self.declarations(Role::SpecConstant))
            .filter_map(|global| self.spec_constant(global.result_id()?))
    }

    /// The bits of a scalar `OpConstant` of at most 64 bits.
    pub(crate) fn integer(&self, id: Id) -> Option<u64> {
        let definition = self.definition(id)?;
        join_words(definition.words_from(3)).filter(|_| definition.opcode() == Opcode::Constant)
    }
}

impl<'m> SpecConstant<'m> {
    /// The specialization constant that an instruction declares. `look_up` gives the type that an
    /// id declares.
    pub(crate) fn declared_by(
        definition: Instruction<'m>,
        look_up: impl Fn(Id) -> Option<Type<'m>>,
        spec_id: impl FnOnce() -> Option<u32>,
    ) -> Option<Self> {
        let (ty, id) = definition.result_type().zip(definition.result_id())?;
        (definition.opcode().role() == Role::SpecConstant).then(|| Self {
            id,
            ty,
            spec_id: spec_id(),
            default: Constant::declared_by(definition, look_up),
        })
    }
}

impl<'m> Constant<'m> {
    /// The constant that an instruction declares. `look_up` gives the type that an id declares.
    pub(crate) fn declared_by(
        definition: Instruction<'m>,
        look_up: impl Fn(Id) -> Option<Type<'m>>,
    ) -> Self {
        let (opcode, words) = (definition.opcode(), definition.words_from(3));
        let scalar = |bits: u64| {
            let ty = look_up(definition.result_type()?)?;
            Scalar::new(ty, bits).map(Constant::Scalar)
        };
        let value = match opcode {
            Opcode::ConstantTrue | Opcode::SpecConstantTrue => scalar(1),
            Opcode::ConstantFalse | Opcode::SpecConstantFalse => scalar(0),
            Opcode::Constant | Opcode::SpecConstant => join_words(words).and_then(scalar),
            Opcode::ConstantNull => scalar(0).or(Some(Constant::Null)),
            Opcode::ConstantComposite | Opcode::SpecConstantComposite => {
                Some(Constant::Composite(Ids(words)))
            }
            Opcode::ConstantCompositeReplicateEXT | Opcode::SpecConstantCompositeReplicateEXT => {
                definition.id(3).map(Constant::Replicated)
            }
            _ => None,
        };
        value.unwrap_or(Constant::Other(opcode))
    }
}
