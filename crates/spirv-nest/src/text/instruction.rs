//! Prints single instructions.

use std::fmt;

use super::spelling::Number;
use super::{Printer, Style};
use crate::binary::{
    Id, Instruction, Layout, MemoryAccess, Opcode, Operand, OperandKind, PointerStep, join_words,
};

impl Printer<'_> {
    /// Prints an instruction of a function on the current line, as in `%sum = IAdd u32 %i, 1`.
    /// Operands that cannot be decoded are printed as raw words.
    pub fn instruction(&mut self, instruction: Instruction<'_>) -> fmt::Result {
        self.result(instruction)?;
        self.operation(instruction)
    }

    pub(super) fn result(&mut self, instruction: Instruction<'_>) -> fmt::Result {
        let is_void = instruction
            .result_type()
            .is_some_and(|ty| self.module.is_void(ty));
        if let Some(result) = instruction.result_id().filter(|_| !is_void) {
            self.value(Style::Definition(result), result)?;
            self.plain(" = ")?;
        }
        Ok(())
    }

    /// Prints an instruction without its result id.
    pub(super) fn operation(&mut self, instruction: Instruction<'_>) -> fmt::Result {
        self.opcode(instruction)?;
        if let Some(ty) = instruction
            .result_type()
            .filter(|&ty| !self.module.is_void(ty))
        {
            self.plain(" ")?;
            self.ty(ty)?;
        }
        match (instruction.opcode(), instruction.words_from(3)) {
            (opcode, &[base, ref indexes @ ..])
                if opcode
                    .forwarding()
                    .is_some_and(|it| it.step == PointerStep::Index) =>
            {
                self.plain(" ")?;
                self.access_chain(Id(base), indexes)
            }
            (Opcode::CompositeExtract, &[composite, ref indexes @ ..]) => {
                self.plain(" ")?;
                self.composite_part(Id(composite), indexes)
            }
            (Opcode::CompositeInsert, &[part, composite, ref indexes @ ..]) => {
                self.plain(" ")?;
                self.operand(Id(part))?;
                self.plain(", ")?;
                self.composite_part(Id(composite), indexes)
            }
            (Opcode::VectorShuffle, &[first, second, ref components @ ..]) if first == second => {
                let Some(letters) = self.swizzle(Id(first), components) else {
                    return self.operands(instruction);
                };
                self.plain(" ")?;
                self.operand(Id(first))?;
                self.format(Style::Plain, format_args!(".{letters}"))
            }
            (Opcode::FunctionCall, &[callee, ref arguments @ ..]) => {
                self.plain(" ")?;
                self.operand(Id(callee))?;
                self.plain("(")?;
                self.list(arguments, |this, &argument| this.operand(Id(argument)))?;
                self.plain(")")
            }
            (Opcode::SpecConstant, words @ ([_] | [_, _])) => {
                let ty = instruction.result_type().and_then(|ty| self.module.ty(ty));
                let number = Number(ty, join_words(words).unwrap_or_default());
                self.format(Style::Constant, format_args!(" {number}"))
            }
            _ => self.operands(instruction),
        }
    }

    fn opcode(&mut self, instruction: Instruction<'_>) -> fmt::Result {
        let extended = self.module.extended(instruction);
        let name = extended.and_then(|(set, number)| Some(set.instruction(number)?.name));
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

    fn operands(&mut self, instruction: Instruction<'_>) -> fmt::Result {
        let (opcode, operands) = (instruction.opcode(), self.module.operands(instruction));
        if operands.clone().any(|operand| operand.is_err()) {
            return self.raw_words(instruction.words_from(Layout::of(opcode).first_operand.into()));
        }
        let hidden = match opcode {
            // A variable's type already shows its storage class.
            Opcode::Variable => 1,
            // The name of the extended instruction stands for its set and number.
            _ if opcode.is_extended() => 2,
            _ => 0,
        };
        let mut separator = " ";
        for operand in operands.flatten().skip(hidden) {
            self.plain(separator)?;
            self.decoded(operand)?;
            separator = if takes_parameters(operand) { " " } else { ", " };
        }
        Ok(())
    }

    /// Whether a straight-line instruction gets a line. Debug information gets none: it shows as names and source lines.
    pub(super) fn is_printed(&self, instruction: Instruction<'_>) -> bool {
        !self.is_outline && !self.module.facts(instruction).is_debug_info()
    }
}

/// Whether `operand` is a mask whose parameters follow it without a comma, as in `Lod 0.0`.
fn takes_parameters(operand: Operand<'_>) -> bool {
    let mask = operand.words()[0];
    match operand.kind() {
        OperandKind::ImageOperands => mask != 0,
        OperandKind::MemoryAccess => mask & MemoryAccess::Aligned.0 != 0,
        _ => false,
    }
}
