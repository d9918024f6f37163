//! Specialization constants, and the operations on them, as overrides.
//!
//! WGSL evaluates every override when a pipeline is made, and fails on a division by zero or a shift that loses
//! bits. SPIR-V leaves such a result undefined at most, and the shader may never use it, so the operands are
//! guarded.

use spirv_nest::{Constant, Id, Instruction, Opcode, Signedness};

use super::operators::operator_of;
use super::text::{Expr, Kind, Precedence, join};
use super::{Printer, Result};
use crate::lower::ill_typed;
use crate::lower::spec_constants::{OVERRIDE_OPERATIONS, extracted};
use crate::wgsl::Override;

impl<'m> Printer<'m, '_> {
    /// Names an override. It is declared later, since a chain of them can be long.
    pub(super) fn override_name(&mut self, id: Id) -> Result {
        let part = extracted(|it| self.module.definition(it), id);
        let is_operation = |it: Instruction<'m>| it.opcode() == Opcode::SpecConstantOp;
        if part != id
            && !self.module.definition(part).is_some_and(is_operation)
            && self.module.type_of(part) == self.module.type_of(id)
        {
            return self.value(part);
        }
        self.pending_overrides.push(id);
        Ok(self.global_name(id, "override").with_kind(Kind::Stable))
    }

    pub(super) fn declare_overrides(&mut self) -> Result<()> {
        let mut declarations = Vec::new();
        while let Some(id) = self.pending_overrides.pop() {
            self.subject = Some(id);
            let definition = self.module.definition(id).ok_or_else(|| ill_typed(id))?;
            let constant = self.module.spec_constant(id).ok_or_else(|| ill_typed(id))?;
            let (name, ty) = (self.values[id].expr, self.spell(constant.ty)?);
            let (attribute, value) = match (constant.default, constant.spec_id) {
                (Constant::Scalar(default), Some(spec_id)) => {
                    let name = self.text[name].into();
                    self.printed.overrides.push(Override {
                        spec_id,
                        name,
                        ty: ty.scalar,
                        default,
                    });
                    (
                        join!(self.text; "@id(", spec_id, ") "),
                        self.literal(default, constant.ty)?,
                    )
                }
                (Constant::Scalar(default), None) => {
                    (Expr::default(), self.literal(default, constant.ty)?)
                }
                _ => (Expr::default(), self.operation(id, definition, ty.scalar)?),
            };
            let line =
                join!(self.text; attribute, "override ", name, ": ", ty.name, " = ", value, ";\n");
            declarations.push((definition.offset(), line));
        }
        declarations.sort_unstable_by_key(|it| it.0);
        self.printed
            .overrides_text
            .extend(declarations.iter().map(|it| &self.text[it.1]));
        self.printed.overrides.sort_unstable_by_key(|it| it.spec_id);
        Ok(())
    }

    /// The value of an `OpSpecConstantOp` whose type is `result`.
    fn operation(&mut self, id: Id, definition: Instruction<'m>, result: &'static str) -> Result {
        let part = extracted(|it| self.module.definition(it), id);
        if part != id {
            return self.value(part);
        }
        let (opcode, operands) = match definition.operand_words() {
            [opcode, operands @ ..] if OVERRIDE_OPERATIONS.contains(&Opcode(*opcode as u16)) => (Opcode(*opcode as u16), operands),
            _ => return Ok(self.refuse("an operation on specialization constants that no override can stand for, where a constant must stand")),
        };
        // Signed overflow is an error for some compilers, so integers are unsigned unless the opcode needs their sign.
        let is_signed = opcode != Opcode::SNegate
            && opcode.facts().operand_signedness(0) == Some(Signedness::Signed);
        let working = if is_signed { "i32" } else { "u32" };
        let mut values = Vec::new();
        for (position, &operand) in operands.iter().enumerate() {
            let (value, scalar) = (self.value(Id(operand))?, self.shape_of(Id(operand))?.scalar);
            let is_count = position == 1 && opcode == Opcode::ShiftRightArithmetic;
            values.push(self.reinterpret(value, scalar, if is_count { "u32" } else { working }));
        }
        let text = &mut self.text;
        let value = match (opcode, &values[..]) {
            (Opcode::Select, &[condition, one, other]) => {
                text.call("select", &[other, one, condition])
            }
            (Opcode::LogicalNot, &[x]) => text.not(x),
            (Opcode::Not, &[x]) => text.unary("~", x),
            (Opcode::SNegate, &[x]) => join!(text, Precedence::Sum; "0u - ", x.base()),
            (Opcode::ShiftLeftLogical, &[x, count]) => {
                join!(text, Precedence::Product; x.base(), " * (1u << (", count, " & 31u))")
            }
            (Opcode::ShiftRightLogical | Opcode::ShiftRightArithmetic, &[x, count]) => {
                join!(text, Precedence::Shift; x.base(), " >> (", count, " & 31u)")
            }
            (Opcode::UDiv | Opcode::UMod | Opcode::SDiv | Opcode::SRem | Opcode::SMod, &[x, y]) => {
                let is_safe = self
                    .module
                    .scalar(Id(operands[1]))
                    .is_some_and(|it| it.signed() > 0);
                self.quotient(opcode, x, y, is_safe)
            }
            (_, &[x, y]) => text.binary(x, operator_of(opcode).ok_or_else(|| ill_typed(id))?, y),
            _ => return Err(ill_typed(id)),
        };
        Ok(if result == "bool" {
            value
        } else {
            self.reinterpret(value, working, result)
        })
    }

    /// Converts between `i32` and `u32`, and leaves a bool alone.
    fn reinterpret(&mut self, value: Expr, from: &str, to: &str) -> Expr {
        let value = self.text.concrete(value);
        if from == to || from == "bool" {
            value
        } else {
            self.text.call(to, &[value])
        }
    }

    /// A division or a remainder. Unless the divisor `is_safe`, one that would fail becomes 1.
    fn quotient(&mut self, opcode: Opcode, x: Expr, y: Expr, is_safe: bool) -> Expr {
        let text = &mut self.text;
        let divisor = match opcode {
            _ if is_safe => y,
            Opcode::UDiv | Opcode::UMod => join!(text; "max(", y, ", 1u)"),
            _ => {
                join!(text; "select(", y, ", 1, ", y, " == 0 || (", y, " == -1 && ", x, " < -2147483647))")
            }
        };
        let operator = if any_of!(opcode, Opcode: UDiv SDiv) {
            " / "
        } else {
            " % "
        };
        let truncated = text.binary(x, (operator, Precedence::Product), divisor);
        match opcode {
            Opcode::SMod => {
                join!(text, Precedence::Sum; truncated, " + select(0, ", y, ", ", truncated, " != 0 && (", x, " ^ ", y, ") < 0)")
            }
            _ => truncated,
        }
    }
}
