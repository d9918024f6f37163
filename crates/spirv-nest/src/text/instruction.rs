//! Single instructions.

use std::fmt;

use rspirv::grammar::OperandKind;

use super::spelling::Number;
use super::{Printer, Style};
use crate::binary::{self, Grammar, Id, Instruction, Opcode, Operand, decode_string};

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

    /// Prints all but the result.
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
            (Opcode::AccessChain | Opcode::InBoundsAccessChain, &[base, ref indexes @ ..]) => {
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
                let bits = words
                    .iter()
                    .rfold(0, |high, &low| high << 32 | u64::from(low));
                self.format(Style::Constant, format_args!(" {}", Number(ty, bits)))
            }
            _ => self.operands(instruction),
        }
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

    fn operands(&mut self, instruction: Instruction<'_>) -> fmt::Result {
        let module = self.module;
        let mut operands = Vec::new();
        let is_known = instruction.opcode() != Opcode::Switch
            && binary::visit_operands(instruction, |set| module.ext_set(set), &mut |operand| {
                operands.push(operand);
            })
            .is_ok();
        if !is_known {
            let known = instruction
                .result_type()
                .into_iter()
                .chain(instruction.result_id());
            let mut raw = instruction.words_from(1 + known.count()).iter();
            return raw.try_for_each(|word| self.format(Style::Plain, format_args!(" !{word}")));
        }
        // The type of a variable already shows its storage class.
        let hidden = usize::from(instruction.opcode() == Opcode::Variable);
        let mut separator = " ";
        for operand in operands.into_iter().skip(hidden) {
            self.plain(separator)?;
            match operand {
                Operand::Id(id, index) => self.id_operand(id, operand_kind(instruction, index)),
                Operand::Literal(kind, word) => self.literal(kind, word),
                Operand::String(words) => {
                    self.format(Style::Constant, format_args!("{:?}", decode_string(words)))
                }
            }?;
            separator = if takes_parameters(operand) { " " } else { ", " };
        }
        Ok(())
    }

    fn id_operand(&mut self, id: Id, kind: Option<OperandKind>) -> fmt::Result {
        match (kind, self.module.integer(id).map(u32::try_from)) {
            (
                Some(kind @ (OperandKind::IdScope | OperandKind::IdMemorySemantics)),
                Some(Ok(word)),
            ) => self.literal(kind, word),
            _ => self.operand(id),
        }
    }

    /// Debug information gets no line: it shows as names and as source lines.
    pub(super) fn is_printed(&self, instruction: Instruction<'_>) -> bool {
        !self.is_outline
            && !instruction.opcode().is_line_marker()
            && self
                .module
                .extended(instruction)
                .is_none_or(|(set, _)| !set.is_debug_info)
    }
}

/// Whether it is a mask whose parameters follow it closely, as in `Lod 0.0`.
fn takes_parameters(operand: Operand<'_>) -> bool {
    const ALIGNED: u32 = spirv::MemoryAccess::ALIGNED.bits();
    match operand {
        Operand::Literal(OperandKind::ImageOperands, mask) => mask != 0,
        Operand::Literal(OperandKind::MemoryAccess, mask) => mask & ALIGNED != 0,
        _ => false,
    }
}

/// What the grammar calls the operand at word `index`, if only ids come before it.
fn operand_kind(instruction: Instruction<'_>, index: usize) -> Option<OperandKind> {
    let layout = Grammar::get().layout(instruction.opcode())?;
    let position = index - layout.first_operand();
    let operand = layout.operands.get(position)?;
    (position < layout.leading_ids.into()).then_some(operand.kind)
}
