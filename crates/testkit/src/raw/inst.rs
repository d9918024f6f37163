//! One instruction, split into result type, result and operands.

use std::fmt;
use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, Instruction, LogicalOperand, OperandKind};
use spirv::Op;

use super::Malformed;

/// `OpAbortKHR`, which the grammar lacks.
pub(super) const ABORT: u16 = 5121;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub opcode: u16,
    /// The result type, or 0.
    pub ty: u32,
    /// The result, or 0.
    pub id: u32,
    /// The remaining words.
    pub args: Vec<u32>,
}

/// The grammar's entry for `opcode`. This uses a table, because rspirv's own lookup is a linear
/// scan.
fn grammar(opcode: u16) -> Option<&'static Instruction<'static>> {
    static BY_OPCODE: LazyLock<Vec<Option<&Instruction>>> = LazyLock::new(|| {
        let mut entries = vec![None; 1 << 16];
        for entry in INSTRUCTION_TABLE.iter() {
            entries[entry.opcode as usize] = Some(entry);
        }
        entries
    });
    BY_OPCODE[usize::from(opcode)]
}

/// The operands of `opcode`, result type and result included.
pub(super) fn layout(opcode: u16) -> Option<&'static [LogicalOperand]> {
    Some(grammar(opcode)?.operands)
}

impl Inst {
    /// An instruction without a result.
    pub fn new(op: Op, args: &[u32]) -> Self {
        Self::value(op, 0, 0, args)
    }

    /// An instruction without a result, whose operands end in a literal string.
    pub fn with_string(op: Op, args: &[u32], text: &[u8]) -> Self {
        Self::new(op, &[args, &crate::builder::literal(text)].concat())
    }

    pub fn value(op: Op, ty: u32, id: u32, args: &[u32]) -> Self {
        Self {
            opcode: op as u16,
            ty,
            id,
            args: args.to_vec(),
        }
    }

    /// The opcode. One that the grammar lacks reads as `OpNop`.
    pub fn op(&self) -> Op {
        grammar(self.opcode).map_or(Op::Nop, |entry| entry.opcode)
    }

    pub fn is_terminator(&self) -> bool {
        use Op::*;
        self.opcode == ABORT
            || matches!(
                self.op(),
                Branch
                    | BranchConditional
                    | Switch
                    | Kill
                    | Return
                    | ReturnValue
                    | Unreachable
                    | TerminateInvocation
                    | IgnoreIntersectionKHR
                    | TerminateRayKHR
                    | EmitMeshTasksEXT
            )
    }

    pub fn is_merge(&self) -> bool {
        matches!(self.op(), Op::SelectionMerge | Op::LoopMerge)
    }

    /// The value and parent of each pair of a phi.
    pub fn pairs(&self) -> &[[u32; 2]] {
        self.args.as_chunks().0
    }

    /// The value that a phi takes from `parent`.
    pub fn incoming(&self, parent: u32) -> Option<u32> {
        self.pairs()
            .iter()
            .find(|pair| pair[1] == parent)
            .map(|pair| pair[0])
    }

    /// The bits of an `OpConstant`.
    pub fn bits(&self) -> u64 {
        join_words(&self.args)
    }

    pub(super) fn decode(words: &[u32]) -> Result<Self, Malformed> {
        let short = Malformed("an instruction lacks operands");
        let (&first, mut rest) = words.split_first().ok_or(short.clone())?;
        let opcode = first as u16;
        let leading = layout(opcode).unwrap_or_default().iter().take(2);
        let mut take = |kind| match leading.clone().any(|operand| operand.kind == kind) {
            true => rest.split_off_first().copied().ok_or(short.clone()),
            false => Ok(0),
        };
        let (ty, id) = (
            take(OperandKind::IdResultType)?,
            take(OperandKind::IdResult)?,
        );
        let inst = Self {
            opcode,
            ty,
            id,
            args: rest.to_vec(),
        };
        let least = match inst.op() {
            Op::Branch | Op::ReturnValue => 1,
            Op::Switch | Op::SelectionMerge => 2,
            Op::BranchConditional | Op::LoopMerge => 3,
            _ => 0,
        };
        if inst.args.len() < least {
            Err(short)
        } else {
            Ok(inst)
        }
    }

    pub(super) fn encode(&self, words: &mut Vec<u32>) {
        let start = words.len();
        words.push(self.opcode.into());
        words.extend([self.ty, self.id].into_iter().filter(|&id| id != 0));
        words.extend(&self.args);
        let count =
            u16::try_from(words.len() - start).expect("an instruction has at most 65,535 words");
        words[start] |= u32::from(count) << 16;
    }
}

/// A literal of one or two words, the low word first.
pub(super) fn join_words(words: &[u32]) -> u64 {
    words
        .iter()
        .rfold(0, |high, &word| high << 32 | u64::from(word))
}

impl fmt::Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.id != 0 {
            write!(f, "%{} = ", self.id)?;
        }
        match grammar(self.opcode) {
            Some(entry) => write!(f, "Op{} {:?}", entry.opname, self.args),
            None => write!(f, "opcode {} {:?}", self.opcode, self.args),
        }
    }
}
