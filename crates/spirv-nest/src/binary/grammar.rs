//! Operand layouts, derived once from `rspirv`'s grammar, whose own lookup is a linear scan.

use std::sync::LazyLock;

use rspirv::dr;
use rspirv::grammar::{
    self, ExtendedInstruction, INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier,
};

use super::{Id, Instruction, Opcode};

/// What the words of an instruction mean.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub(crate) name: &'static str,
    pub(crate) has_type: bool,
    pub(crate) has_result: bool,
    /// The operands after the result type and id.
    pub(crate) operands: &'static [LogicalOperand],
    /// How many operand words, if present, are certain to be ids.
    pub(crate) leading_ids: u16,
    /// Up to this many operand words hold no id but the leading ones. Few instructions have more.
    pub(crate) plain_words: u16,
}

impl Layout {
    fn new(name: &'static str, all: &'static [LogicalOperand]) -> Self {
        let has = |kind: OperandKind| all.iter().any(|operand| operand.kind == kind);
        let (has_type, has_result) = (has(OperandKind::IdResultType), has(OperandKind::IdResult));
        let operands = &all[usize::from(has_type) + usize::from(has_result)..];
        let ids = &operands[..operands
            .iter()
            .take_while(|operand| is_id(operand.kind))
            .count()];
        let endless = ids
            .iter()
            .any(|id| id.quantifier == OperandQuantifier::ZeroOrMore);
        let leading_ids = if endless { u16::MAX } else { ids.len() as u16 };
        let literals = operands.get(ids.len()).map_or(0, certain_literals);
        Self {
            name,
            has_type,
            has_result,
            operands,
            leading_ids,
            plain_words: leading_ids.saturating_add(literals),
        }
    }

    /// The id that an instruction of this layout defines.
    #[inline]
    pub(crate) fn result_id(&self, instruction: Instruction<'_>) -> Option<Id> {
        let index = self.has_result.then_some(1 + usize::from(self.has_type))?;
        instruction.id(index)
    }

    /// The index of the first word after the result type and id.
    #[inline]
    pub(crate) fn first_operand(&self) -> usize {
        1 + usize::from(self.has_type) + usize::from(self.has_result)
    }
}

/// How many words from the start of `operand` on can be passed over without decoding it.
fn certain_literals(operand: &LogicalOperand) -> u16 {
    match (operand.kind, operand.quantifier) {
        (OperandKind::LiteralInteger, OperandQuantifier::ZeroOrMore) => u16::MAX,
        (OperandKind::PairIdRefIdRef | OperandKind::LiteralExtInstInteger, _) => 0,
        _ => 1,
    }
}

pub(super) fn is_id(kind: OperandKind) -> bool {
    matches!(
        kind,
        OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics
    )
}

/// The layout of every known opcode.
pub(crate) struct Grammar {
    layouts: Vec<Option<Layout>>,
}

impl Grammar {
    #[inline]
    pub(crate) fn get() -> &'static Self {
        static GRAMMAR: LazyLock<Grammar> = LazyLock::new(Grammar::derive);
        &GRAMMAR
    }

    #[inline]
    pub(crate) fn layout(&self, opcode: Opcode) -> Option<&Layout> {
        self.layouts.get(usize::from(opcode.0))?.as_ref()
    }

    fn derive() -> Self {
        const ID: LogicalOperand = LogicalOperand {
            kind: OperandKind::IdRef,
            quantifier: OperandQuantifier::One,
        };
        let listed = || {
            INSTRUCTION_TABLE
                .iter()
                .map(|entry| (entry.opcode as usize, entry.opname, entry.operands))
        };
        let abort = (usize::from(Opcode::AbortKHR.0), "AbortKHR", &[ID, ID][..]);
        let last = listed().fold(abort.0, |last, (opcode, ..)| last.max(opcode));
        let mut layouts = vec![None; last + 1];
        for (opcode, name, operands) in listed().chain([abort]) {
            layouts[opcode].get_or_insert(Layout::new(name, operands));
        }
        Self { layouts }
    }
}

/// The parameters that one bit of a mask adds, or `None` if the bit is unknown.
///
/// `rspirv` gives the parameters of several bits in the wrong order, so ask for one at a time.
pub(super) fn mask_parameters(kind: OperandKind, bit: u32) -> Option<Vec<LogicalOperand>> {
    let mask: dr::Operand = match kind {
        OperandKind::ImageOperands => spirv::ImageOperands::from_bits(bit)?.into(),
        OperandKind::MemoryAccess => spirv::MemoryAccess::from_bits(bit)?.into(),
        OperandKind::LoopControl => spirv::LoopControl::from_bits(bit)?.into(),
        OperandKind::TensorOperands => spirv::TensorOperands::from_bits(bit)?.into(),
        OperandKind::TensorAddressingOperands => {
            spirv::TensorAddressingOperands::from_bits(bit)?.into()
        }
        _ => return Some(Vec::new()),
    };
    Some(mask.additional_operands())
}

/// An imported set of extended instructions.
#[derive(Clone, Copy)]
pub(crate) struct ExtSet {
    table: Option<&'static grammar::InstructionTable<grammar::ExtInstOp>>,
    /// A `NonSemantic.*` set, all of whose operands are ids.
    pub(crate) is_non_semantic: bool,
    /// `NonSemantic.Shader.DebugInfo.*`.
    pub(crate) is_shader_debug_info: bool,
    /// That, or one of the older sets that it grew from and shares its first numbers with.
    pub(crate) is_debug_info: bool,
}

impl ExtSet {
    pub(crate) fn named(name: &str) -> Self {
        let is_shader_debug_info = name.starts_with("NonSemantic.Shader.DebugInfo.");
        // Its later revisions only add to the first.
        let table = if is_shader_debug_info {
            "NonSemantic.Shader.DebugInfo.100"
        } else {
            name
        };
        Self {
            table: grammar::ext_inst_table(table),
            is_non_semantic: name.starts_with("NonSemantic."),
            is_shader_debug_info,
            is_debug_info: is_shader_debug_info
                || matches!(name, "OpenCL.DebugInfo.100" | "DebugInfo"),
        }
    }

    pub(crate) fn instruction(self, number: u32) -> Option<&'static ExtendedInstruction<'static>> {
        // `lookup_opcode` scans, but the common sets count from zero or one without a gap.
        let table = self.table?;
        let mut nearby = table.iter().skip(number.saturating_sub(1) as usize).take(2);
        nearby
            .find(|entry| u32::from(entry.opcode) == number)
            .or_else(|| table.lookup_opcode(number))
    }
}
