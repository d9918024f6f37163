//! Types and constants.

use super::FunctionEditor;
use super::error::{EditError, Mistake, Result, require};
use super::instructions::{encode, id_operands};
use crate::binary::{Capability, Decoration, Id, Instruction, Opcode, Role};
use crate::collections::Map;
use crate::module::{Constant, Module, Scalar};

/// The words of each type and constant that edits have added.
pub(super) type Declarations = Map<Id, Vec<u32>>;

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
        if let Some(needed) = capability_for(opcode, operands)? {
            require(self.draft.context.has(needed), Mistake::Capability(needed))?;
        }
        self.declare(opcode, None, operands)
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
        self.declare(opcode, Some(ty), operands)
    }

    fn declare(&mut self, opcode: Opcode, ty: Option<Id>, operands: &[u32]) -> Result<Id> {
        let id = self.draft.declare(opcode, ty, operands);
        let words = encode(opcode, ty, Some(id), operands)?;
        self.declarations.insert(id, words);
        Ok(id)
    }

    fn require_global_operands(
        &self,
        opcode: Opcode,
        ty: Option<Id>,
        operands: &[u32],
    ) -> Result<()> {
        let words = encode(opcode, ty, Some(Id(0)), operands)?;
        for id in id_operands(self.draft.function.module(), &words)? {
            let is_declared = (self.global(id)).is_some_and(|it| it.opcode() != Opcode::Function);
            require(is_declared, Mistake::IsNot(id, "a type or a constant"))?;
        }
        Ok(())
    }

    /// The definition of a function, or of something outside all functions.
    pub(super) fn global(&self, id: Id) -> Option<Instruction<'_>> {
        if let Some(words) = self.declarations.get(&id) {
            return Instruction::at(words, 0);
        }
        let module = self.draft.function.module();
        let start_of_bodies = module.functions().next()?.offset();
        module.definition(id).filter(|it| match it.opcode() {
            Opcode::FunctionParameter => false,
            opcode => opcode == Opcode::Function || it.offset() < start_of_bodies,
        })
    }

    pub(super) fn type_definition(&self, ty: Id) -> Result<Instruction<'_>> {
        let definition = self.global(ty).filter(|it| it.opcode().declares_type());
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

/// The instructions that change when `constant` is fixed, each with what takes its place.
pub(super) fn specialized<'m>(
    module: &'m Module<'m>,
    constant: Id,
    bits: u64,
) -> Result<Vec<(Instruction<'m>, Vec<u32>)>> {
    let mistake = || Mistake::IsNot(constant, "a scalar specialization constant");
    let default = module.spec_constant(constant).map(|it| (it.ty, it.default));
    let (Some((ty, Constant::Scalar(_))), Some(old)) = (default, module.definition(constant))
    else {
        return Err(mistake().into());
    };
    let value = (module.ty(ty).and_then(|ty| Scalar::new(ty, bits))).ok_or_else(mistake)?;
    let (opcode, literal) = match value.truth() {
        Some(true) => (Opcode::ConstantTrue, Vec::new()),
        Some(false) => (Opcode::ConstantFalse, Vec::new()),
        None => (Opcode::Constant, value.literal()),
    };
    let spec_ids = (module.decorations(constant)).filter(|it| it.kind() == Decoration::SpecId);
    let new = encode(opcode, Some(ty), Some(constant), &literal)?;
    let dropped = spec_ids.map(|decoration| (decoration.instruction(), Vec::new()));
    Ok(dropped.chain([(old, new)]).collect())
}
