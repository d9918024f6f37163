//! Tells an instruction's id operands from its literals.

use rspirv::grammar::{self, LogicalOperand, OperandKind, OperandQuantifier};
use spirv::{MemoryAccess, Op};

use super::inst::{ABORT, layout};
use super::{Inst, Module};

impl Module {
    /// The positions of the ids in the `args` of an instruction of a function's body, or `None` for
    /// an unknown opcode. For a switch, only the selector is given.
    pub fn id_slots(&self, inst: &Inst) -> Option<Vec<usize>> {
        let mut walk = Walk {
            args: &inst.args,
            next: 0,
            slots: Vec::new(),
        };
        match inst.op() {
            _ if inst.opcode == ABORT => walk.rest_are_ids(),
            Op::Switch => walk.ids(1),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                walk.ids(1);
                walk.next += 1;
                match self.extended_layout(inst) {
                    Some(operands) => walk.operands(operands),
                    None => walk.rest_are_ids(),
                }
            }
            _ => walk.operands(layout(inst.opcode)?),
        }
        Some(walk.slots)
    }

    /// The layout of an extended instruction, for the sets that have literal operands.
    fn extended_layout(&self, inst: &Inst) -> Option<&'static [LogicalOperand]> {
        let table = match self.import_name(*inst.args.first()?)?.as_str() {
            "OpenCL.std" => &grammar::OPENCL_STD_100_INSTRUCTION_TABLE,
            "OpenCL.DebugInfo.100" => &grammar::OPENCL_DEBUGINFO_100_INSTRUCTION_TABLE,
            "DebugInfo" => &grammar::DEBUGINFO_INSTRUCTION_TABLE,
            _ => return None,
        };
        Some(table.lookup_opcode(*inst.args.get(1)?)?.operands)
    }
}

struct Walk<'a> {
    args: &'a [u32],
    next: usize,
    slots: Vec<usize>,
}

impl Walk<'_> {
    fn operands(&mut self, operands: &[LogicalOperand]) {
        for operand in operands {
            while let Some(&word) = self.args.get(self.next) {
                self.operand(operand.kind, word);
                if operand.quantifier != OperandQuantifier::ZeroOrMore {
                    break;
                }
            }
        }
    }

    fn operand(&mut self, kind: OperandKind, word: u32) {
        use OperandKind::*;
        match kind {
            IdResultType | IdResult => {}
            IdRef | IdScope | IdMemorySemantics | PairIdRefIdRef => self.ids(1),
            LiteralString => {
                let text = self.args[self.next..].iter();
                self.next += 1 + text.take_while(|&&word| word >> 24 != 0).count();
            }
            ImageOperands | TensorOperands => {
                self.next += 1;
                self.rest_are_ids();
            }
            TensorAddressingOperands => {
                self.next += 1;
                self.ids(word.count_ones() as usize);
            }
            MemoryAccess => self.memory_access(word),
            _ => self.next += 1,
        }
    }

    fn memory_access(&mut self, mask: u32) {
        let with_ids = MemoryAccess::MAKE_POINTER_AVAILABLE
            | MemoryAccess::MAKE_POINTER_VISIBLE
            | MemoryAccess::ALIAS_SCOPE_INTEL_MASK
            | MemoryAccess::NO_ALIAS_INTEL_MASK;
        self.next += 1 + usize::from(mask & MemoryAccess::ALIGNED.bits() != 0);
        self.ids((mask & with_ids.bits()).count_ones() as usize);
    }

    fn ids(&mut self, count: usize) {
        self.slots
            .extend(self.next..self.args.len().min(self.next + count));
        self.next += count;
    }

    fn rest_are_ids(&mut self) {
        self.ids(self.args.len());
    }
}
