use std::fmt;

use crate::binary::{Id, Opcode};

/// Something that keeps a function's control-flow graph from being read. Such a function has no
/// tree, and is written back unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    /// The word offset of the instruction at fault.
    pub(crate) offset: usize,
    /// The label of that instruction's block, if it is in one.
    pub(crate) block: Option<Id>,
    pub(crate) kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum FaultKind {
    #[error("{0} has the wrong number of words")]
    WordCount(Opcode),
    #[error("{0} is outside any block")]
    OutsideBlock(Opcode),
    #[error("OpFunctionParameter comes after the first OpLabel")]
    LateParameter,
    #[error("it has no terminator: its last instruction is {0}")]
    NoTerminator(Opcode),
    #[error("its label is defined twice")]
    DuplicateLabel,
    #[error("{0} names {1}, which is not a label of this function")]
    MissingLabel(Opcode, Id),
    #[error("{merge} is followed by {follower}, not by a branch of a kind that it allows")]
    MergePosition { merge: Opcode, follower: Opcode },
    #[error(
        "the width of the literals of OpSwitch cannot be known: its selector {0} is not defined as \
         an integer of at most 64 bits by a known instruction"
    )]
    SelectorWidth(Id),
    #[error("OpPhi {phi} has no value for the predecessor {parent}")]
    PhiLacksParent { phi: Id, parent: Id },
    #[error("OpPhi {phi} names {parent}, which is not a predecessor")]
    PhiStrangeParent { phi: Id, parent: Id },
    #[error("OpPhi {phi} names the predecessor {parent} twice")]
    PhiRepeatsParent {
        phi: Id,
        parent: Id,
        /// Whether both pairs have the same value.
        agrees: bool,
    },
}

impl Fault {
    /// Whether the edges and their arguments are known in spite of this fault, so that the function
    /// still has a meaning.
    pub(crate) fn leaves_meaning(&self) -> bool {
        match self.kind {
            FaultKind::WordCount(opcode) | FaultKind::MissingLabel(opcode, _) => opcode.is_merge(),
            FaultKind::MergePosition { .. } => true,
            FaultKind::PhiRepeatsParent { agrees, .. } => agrees,
            _ => false,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.block {
            Some(block) => write!(f, "in block {block}, {}", self.kind),
            None => self.kind.fmt(f),
        }
    }
}
