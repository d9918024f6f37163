//! Types and constants.

use super::FunctionEditor;
use super::error::{EditError, Mistake, Result, require};
use super::instructions::{encode, id_operands};
use crate::analysis::Declarations;
use crate::binary::{Capability, Decoration, Id, Instruction, Opcode, Role};
use crate::draft::Globals;
use crate::module::{Constant, Scalar};

impl FunctionEditor<'_> {
    /// Gets or makes a type. `operands` are the words after the result id. A
    /// struct or an array of the input is never reused, since it may be decorated.
    ///
    /// # Errors
    ///
    /// For another opcode, operands that do not fit it, or a width that the module's capabilities
    /// do not allow.
    pub fn declare_type(&mut self, opcode: Opcode, operands: &[u32]) -> Result<Id, EditError> {
        require(opcode.declares_type(), Mistake::Unfit(opcode, "is no type"))?;
        self.require_global_operands(opcode, None, operands)?;
        if let Some(needed) = capability_for(opcode, operands)?
            && !self.draft.globals.has_type(opcode, operands)
        {
            require(self.draft.globals.has(needed), Mistake::Capability(needed))?;
        }
        Ok(self.draft.globals.declare(opcode, None, operands))
    }

    /// Gets or makes a constant or an `OpUndef`. `operands` are the words after the result id.
    ///
    /// # Errors
    ///
    /// For another opcode, or a type or operands that do not fit it.
    pub fn declare_constant(
        &mut self,
        opcode: Opcode,
        ty: Id,
        operands: &[u32],
    ) -> Result<Id, EditError> {
        let definition = self.type_definition(ty)?;
        let fits = match (opcode, definition.opcode()) {
            (_, Opcode::TypeVoid) => false,
            (Opcode::ConstantTrue | Opcode::ConstantFalse, kind) => kind == Opcode::TypeBool,
            (Opcode::Constant, kind) => {
                let words = definition.word(2).map(|width| width.div_ceil(32) as usize);
                matches!(kind, Opcode::TypeInt | Opcode::TypeFloat) && words == Some(operands.len())
            }
            (Opcode::Undef, _) => true,
            _ if opcode.role() == Role::Constant => true,
            _ => return Err(Mistake::Unfit(opcode, "is no constant").into()),
        };
        require(fits, Mistake::Unfit(opcode, "does not fit its type"))?;
        if opcode != Opcode::Constant {
            self.require_global_operands(opcode, Some(ty), operands)?;
        }
        Ok(self.draft.globals.declare(opcode, Some(ty), operands))
    }

    fn require_global_operands(
        &self,
        opcode: Opcode,
        ty: Option<Id>,
        operands: &[u32],
    ) -> Result<()> {
        let words = encode(opcode, ty, Some(Id(0)), operands)?;
        for id in id_operands(&self.draft.globals, &words)? {
            let is_declared = (self.draft.globals.definition(id))
                .is_some_and(|it| it.opcode() != Opcode::Function);
            require(is_declared, Mistake::IsNot(id, "a type or a constant"))?;
        }
        Ok(())
    }

    pub(super) fn type_definition(&self, ty: Id) -> Result<Instruction<'_>> {
        let definition = self
            .draft
            .globals
            .definition(ty)
            .filter(|it| it.opcode().declares_type());
        Ok(definition.ok_or(Mistake::IsNot(ty, "a type"))?)
    }
}

fn capability_for(opcode: Opcode, operands: &[u32]) -> Result<Option<Capability>> {
    Ok(Some(match (opcode, operands) {
        (Opcode::TypeInt, [8, 0 | 1]) => Capability::Int8,
        (Opcode::TypeInt, [16, 0 | 1]) => Capability::Int16,
        (Opcode::TypeInt, [64, 0 | 1]) => Capability::Int64,
        (Opcode::TypeFloat, [16]) => Capability::Float16,
        (Opcode::TypeFloat, [64]) => Capability::Float64,
        (Opcode::TypeInt, [32, 0 | 1]) | (Opcode::TypeFloat, [32] | [_, _]) => return Ok(None),
        (Opcode::TypeInt | Opcode::TypeFloat, _) => {
            return Err(Mistake::Unfit(opcode, "has no such width or sign").into());
        }
        _ => return Ok(None),
    }))
}

pub(super) fn specialize(globals: &mut Globals<'_>, constant: Id, bits: u64) -> Result<()> {
    let module = globals.input;
    let mistake = || Mistake::IsNot(constant, "a scalar specialization constant");
    let default = module.spec_constant(constant).map(|it| (it.ty, it.default));
    let Some((ty, Constant::Scalar(_))) = default else {
        return Err(mistake().into());
    };
    let value = (module.ty(ty).and_then(|ty| Scalar::new(ty, bits))).ok_or_else(mistake)?;
    let (opcode, literal) = match value.truth() {
        Some(true) => (Opcode::ConstantTrue, Vec::new()),
        Some(false) => (Opcode::ConstantFalse, Vec::new()),
        None => (Opcode::Constant, value.literal()),
    };
    globals.define(opcode, Some(ty), constant, &literal);
    globals.undecorate((constant, None), Decoration::SpecId);
    Ok(())
}
