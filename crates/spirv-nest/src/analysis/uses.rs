use crate::binary::{Id, Instruction, Opcode, UnknownOperands};
use crate::collections::Relation;
use crate::module::{Function, Module};

/// One operand that names an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Use<'m> {
    /// The instruction that has the operand. For the argument of an edge, that is the `OpPhi`.
    pub user: Instruction<'m>,
    /// The operand's index among the user's [words](Instruction::words).
    pub index: usize,
}

/// The uses of each value, label and function.
///
/// A name or a decoration does not use its target. A result type and the set of an `OpExtInst` are
/// not uses either. An operand of debug information is a use; [`Facts`](crate::Facts) can tell it
/// from the others.
#[derive(Clone, Debug)]
pub struct Uses<'m> {
    module: &'m Module<'m>,
    /// The offset of the user, and the index of the operand.
    places: Relation<Id, (u32, u16)>,
}

impl<'m> Uses<'m> {
    /// The uses inside one function.
    ///
    /// # Errors
    ///
    /// Fails if the operands of an instruction are unknown, since it might use anything.
    pub fn in_function(function: Function<'m>) -> Result<Self, UnknownOperands> {
        Self::among(function.module(), function.instructions())
    }

    /// The uses in all functions and outside them, the interfaces of entry points included.
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`Uses::in_function`].
    pub fn in_module(module: &'m Module<'m>) -> Result<Self, UnknownOperands> {
        Self::among(module, module.instructions())
    }

    fn among(
        module: &'m Module<'m>,
        users: impl Iterator<Item = Instruction<'m>>,
    ) -> Result<Self, UnknownOperands> {
        let mut places = Vec::new();
        for user in users {
            let (offset, opcode) = (user.offset() as u32, user.opcode());
            // The ids among a decoration's own operands are uses.
            let first_use = match opcode {
                Opcode::DecorateId | Opcode::MemberDecorateIdEXT => 2,
                _ if opcode.role().is_annotation() => continue,
                _ => 1,
            };
            module.visit_ids(user, |id, index| {
                if index >= first_use {
                    places.push((id, (offset, index as u16)));
                }
            })?;
        }
        let places = Relation::new(places);
        Ok(Self { module, places })
    }

    /// The uses of `id`, in the order of the input.
    pub fn of(&self, id: Id) -> impl ExactSizeIterator<Item = Use<'m>> + Clone {
        self.places.get(id).iter().map(|&(offset, index)| Use {
            user: self.module.instruction_at(offset),
            index: index.into(),
        })
    }
}
