//! A block, and what its last instructions say about control flow.

use spirv::Op;

use super::inst::{Inst, join_words};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// Debug instructions between the previous block and the label.
    pub before: Vec<Inst>,
    pub label: u32,
    /// Everything after the label, the terminator last.
    pub insts: Vec<Inst>,
    /// Whether the terminator is a switch with literals of two words.
    pub wide_switch: bool,
}

/// The labels that a header declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Merge {
    pub block: u32,
    /// Present for a loop.
    pub continue_target: Option<u32>,
}

impl Merge {
    pub fn labels(self) -> impl Iterator<Item = u32> {
        [self.block].into_iter().chain(self.continue_target)
    }
}

impl Block {
    pub fn new(label: u32) -> Self {
        Self {
            label,
            ..Self::default()
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.insts.last().is_some_and(Inst::is_terminator)
    }

    pub fn terminator(&self) -> &Inst {
        self.insts.last().expect("a block has a terminator")
    }

    pub fn terminator_mut(&mut self) -> &mut Inst {
        self.insts.last_mut().expect("a block has a terminator")
    }

    pub fn phis(&self) -> impl Iterator<Item = &Inst> {
        self.insts.iter().filter(|inst| inst.op() == Op::Phi)
    }

    pub fn merge_inst(&self) -> Option<&Inst> {
        self.insts.iter().rfind(|inst| inst.is_merge())
    }

    pub fn merge(&self) -> Option<Merge> {
        self.merge_inst().map(|inst| Merge {
            block: inst.args[0],
            continue_target: (inst.op() == Op::LoopMerge).then(|| inst.args[1]),
        })
    }

    /// The positions of the labels among the terminator's operands.
    pub fn target_slots(&self) -> impl ExactSizeIterator<Item = usize> + use<> {
        let terminator = self.terminator();
        match terminator.op() {
            Op::Branch => (0..1).step_by(1),
            Op::BranchConditional => (1..3).step_by(1),
            Op::Switch => (1..terminator.args.len()).step_by(self.case_words()),
            _ => (0..0).step_by(1),
        }
    }

    /// The terminator's labels in operand order.
    pub fn targets(&self) -> impl ExactSizeIterator<Item = u32> {
        self.target_slots().map(|slot| self.terminator().args[slot])
    }

    /// The literals of a switch, in operand order.
    pub fn literals(&self) -> impl Iterator<Item = u64> {
        let cases = self.terminator().args[2..].chunks_exact(self.case_words());
        cases.map(|case| join_words(&case[..case.len() - 1]))
    }

    /// Which of [`Self::targets`] a conditional branch or a switch takes for `value`.
    pub fn edge_for(&self, value: u64) -> usize {
        match self.terminator().op() {
            Op::Switch => self
                .literals()
                .position(|literal| literal == value)
                .map_or(0, |case| case + 1),
            _ => usize::from(value == 0),
        }
    }

    fn case_words(&self) -> usize {
        2 + usize::from(self.wide_switch)
    }
}
