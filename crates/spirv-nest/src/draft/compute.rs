//! The instructions, types and constants that rewrites add.

use super::Draft;
use crate::binary::{Id, Opcode};
use crate::module::BlockId;

impl Draft<'_> {
    /// Appends a comparison of two integers.
    pub(crate) fn equal(&mut self, block: BlockId, left: Id, right: Id) -> Id {
        let ty = self.bool_type();
        self.compute(block, Opcode::IEqual, ty, &[left, right])
    }

    /// Appends an instruction whose operands are all ids, and returns its result.
    pub(crate) fn compute(
        &mut self,
        block: BlockId,
        opcode: Opcode,
        ty: Id,
        operands: &[Id],
    ) -> Id {
        let result = self.patch.fresh_id();
        let words: Vec<u32> = [ty, result].iter().chain(operands).map(|id| id.0).collect();
        self[block].append(opcode, &words);
        result
    }

    /// Gets or makes a type, a constant or an undef.
    pub(crate) fn declare(&mut self, opcode: Opcode, ty: Option<Id>, operands: &[u32]) -> Id {
        self.patch
            .declare(self.function.module(), opcode, ty, operands)
    }

    pub(super) fn bool_type(&mut self) -> Id {
        self.declare(Opcode::TypeBool, None, &[])
    }

    pub(crate) fn u32_type(&mut self) -> Id {
        self.declare(Opcode::TypeInt, None, &[32, 0])
    }

    pub(crate) fn u32_constant(&mut self, value: u32) -> Id {
        let ty = self.u32_type();
        self.declare(Opcode::Constant, Some(ty), &[value])
    }

    pub(crate) fn undef(&mut self, ty: Id) -> Id {
        self.declare(Opcode::Undef, Some(ty), &[])
    }
}
