//! Subgroup and quad operations.

use spirv_nest::{GroupOperation, Id, Instruction, Opcode, Scope};

use super::{Printer, Result};
use crate::lower::ill_typed;
use crate::wgsl::subset::lacks;

/// The end of the name of the function that combines values as `opcode` does.
pub(super) fn reduction_of(opcode: Opcode) -> Option<&'static str> {
    Some(match opcode {
        Opcode::GroupNonUniformIAdd | Opcode::GroupNonUniformFAdd => "Add",
        Opcode::GroupNonUniformIMul | Opcode::GroupNonUniformFMul => "Mul",
        Opcode::GroupNonUniformSMin | Opcode::GroupNonUniformUMin | Opcode::GroupNonUniformFMin => {
            "Min"
        }
        Opcode::GroupNonUniformSMax | Opcode::GroupNonUniformUMax | Opcode::GroupNonUniformFMax => {
            "Max"
        }
        Opcode::GroupNonUniformBitwiseAnd => "And",
        Opcode::GroupNonUniformBitwiseOr => "Or",
        Opcode::GroupNonUniformBitwiseXor => "Xor",
        _ => return None,
    })
}

impl<'m> Printer<'m, '_> {
    pub(super) fn require_subgroups(&mut self) {
        // naga refuses the directive that Tint requires.
        self.require("subgroups", self.is_standard().then_some("subgroups"));
    }

    pub(super) fn subgroup_operation(&mut self, instruction: Instruction<'m>) -> Result {
        let (opcode, id) = (
            instruction.opcode(),
            instruction.result_id().unwrap_or(Id(0)),
        );
        let (&scope, operands) = instruction
            .operand_words()
            .split_first()
            .ok_or_else(|| ill_typed(id))?;
        let number = |id: u32| self.module.scalar(Id(id)).map(|it| it.bits());
        if number(scope) != Some(Scope::Subgroup.0.into()) {
            return Ok(self.refuse(lacks("a group operation on more than a subgroup")));
        }
        let (name, operands): (String, &[u32]) = match (opcode, operands, reduction_of(opcode)) {
            (_, &[kind, ref value @ ..], Some(reduction)) => {
                let scan = match (GroupOperation(kind), reduction) {
                    (GroupOperation::Reduce, _) => "",
                    (GroupOperation::InclusiveScan, "Add" | "Mul") => "Inclusive",
                    (GroupOperation::ExclusiveScan, "Add" | "Mul") => "Exclusive",
                    (kind, _) => {
                        return Ok(self.refuse(lacks(format_args!(
                            "{opcode} with the group operation {kind}"
                        ))));
                    }
                };
                (format!("subgroup{scan}{reduction}"), value)
            }
            (Opcode::GroupNonUniformQuadSwap, &[_, direction], _) => {
                let names = ["quadSwapX", "quadSwapY", "quadSwapDiagonal"];
                let name = number(direction).and_then(|it| names.get(it as usize));
                (
                    (*name.ok_or_else(|| ill_typed(Id(direction)))?).into(),
                    &operands[..1],
                )
            }
            (Opcode::GroupNonUniformQuadBroadcast, ..) => ("quadBroadcast".into(), operands),
            // WGSL's name for each of the others ends as that of its opcode does.
            _ => (
                opcode.to_string().replace("OpGroupNonUniform", "subgroup"),
                operands,
            ),
        };
        self.require_subgroups();
        let arguments = operands
            .iter()
            .map(|&it| self.concrete(Id(it)))
            .collect::<Result<Vec<_>>>()?;
        let call = self.text.call(&*name, &arguments);
        Ok(super::text::Expr {
            is_dynamic: true,
            ..call
        })
    }
}
