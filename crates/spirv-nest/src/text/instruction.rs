//! Single instructions.

use std::fmt;

use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;

use super::{Printer, Style};
use crate::binary::{self, Id, Instruction, Opcode, Operand, decode_string};

impl Printer<'_> {
    /// Prints an instruction of a function on the current line, as in `%sum = IAdd u32 %i, 1`.
    /// Operands that cannot be decoded are printed as raw words.
    pub fn instruction(&mut self, instruction: Instruction<'_>) -> fmt::Result {
        let module = self.module;
        let mut operands = Vec::new();
        let is_known = instruction.opcode() != Opcode::Switch
            && binary::visit_operands(instruction, |set| module.ext_set(set), &mut |operand| {
                operands.push(operand);
            })
            .is_ok();

        let (ty, result) = (instruction.result_type(), instruction.result_id());
        if let Some(result) = result.filter(|_| !ty.is_some_and(|ty| self.is_void(ty))) {
            self.value(Style::Definition(result), result)?;
            self.plain(" = ")?;
        }
        self.opcode(instruction)?;
        if let Some(ty) = ty.filter(|&ty| !self.is_void(ty)) {
            self.plain(" ")?;
            self.ty(ty)?;
        }
        if !is_known {
            let raw = instruction
                .words_from(1 + usize::from(ty.is_some()) + usize::from(result.is_some()));
            return raw
                .iter()
                .try_for_each(|word| self.format(Style::Plain, format_args!(" !{word}")));
        }
        if instruction.opcode() == Opcode::Variable && !operands.is_empty() {
            // The type already shows the storage class.
            operands.remove(0);
        }
        if !operands.is_empty() {
            self.plain(" ")?;
        }
        self.list(operands, |this, operand| match operand {
            Operand::Id(id, _) => this.operand(id),
            Operand::Literal(kind, word) => this.literal(kind, word),
            Operand::String(words) => {
                this.format(Style::Constant, format_args!("{:?}", decode_string(words)))
            }
        })
    }

    fn opcode(&mut self, instruction: Instruction<'_>) -> fmt::Result {
        let extended = self.module.extended(instruction);
        let name = extended.and_then(|(set, number)| Some(set.instruction(number)?.opname));
        match (name, instruction.opcode().name(), extended) {
            (None, Some(name), Some((set, number))) if set.is_non_semantic => {
                self.format(Style::Opcode, format_args!("{name}#{number}"))
            }
            (Some(name), ..) | (None, Some(name), _) => self.put(Style::Opcode, name),
            (None, None, _) => {
                self.format(Style::Opcode, format_args!("Op#{}", instruction.opcode().0))
            }
        }
    }

    pub(super) fn is_void(&self, ty: Id) -> bool {
        self.module
            .definition(ty)
            .is_some_and(|it| it.opcode() == Opcode::TypeVoid)
    }

    /// Whether the instruction says only where code comes from, which comments show better.
    pub(super) fn is_location(&self, instruction: Instruction<'_>) -> bool {
        instruction.opcode().is_line_marker()
            || matches!(
                self.module.shader_debug_op(instruction),
                Some(
                    DebugOp::DebugLine
                        | DebugOp::DebugNoLine
                        | DebugOp::DebugScope
                        | DebugOp::DebugNoScope
                )
            )
    }
}
