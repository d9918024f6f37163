use std::borrow::Cow;

use crate::binary::{Id, Instructions, Opcode, first_word};
use crate::module::BlockId;

/// Something that edges assign and parameters read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Carrier(pub(super) u32);

#[derive(Clone, Debug)]
pub(crate) struct DraftBlock<'d> {
    pub(crate) label: Id,
    /// Debug instructions before the label.
    pub(crate) lead: &'d [u32],
    pub(crate) params: Vec<Read<'d>>,
    pub(crate) body: Cow<'d, [u32]>,
    pub(crate) merge: Option<Merge>,
    /// The controls for a selection or a loop that it heads, now or later. A loop's have parameters.
    pub(crate) selection_control: u32,
    pub(crate) loop_control: Cow<'d, [u32]>,
    pub(crate) exit: Exit<'d>,
    /// One for each distinct target. [`Draft::separate_edges`](super::Draft::separate_edges) makes
    /// that so again after edges have been redirected.
    pub(crate) edges: Vec<DraftEdge>,
    /// It heads a loop that was made of a cycle with several entries, or that was given a break.
    /// Only there can a value be defined in one iteration and used in the next without being a
    /// parameter.
    pub(crate) is_dispatch: bool,
}

/// A parameter: the value of a carrier as the block starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Read<'d> {
    pub(crate) id: Id,
    pub(crate) carrier: Carrier,
    /// Line markers before its phi.
    pub(crate) lead: &'d [u32],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DraftEdge {
    pub(crate) target: BlockId,
    pub(crate) assignments: Vec<(Carrier, Id)>,
}

impl DraftEdge {
    pub(crate) fn to(target: BlockId) -> Self {
        Self {
            target,
            assignments: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Merge {
    pub(crate) block: BlockId,
    pub(crate) continue_target: Option<BlockId>,
}

/// A terminator without its labels.
#[derive(Clone, Debug)]
pub(crate) enum Exit<'d> {
    Jump,
    /// The first edge is taken on true, and the last on false.
    Branch {
        condition: Id,
        weights: &'d [u32],
    },
    /// The first edge is the default. Each case has a literal and the index of an edge.
    Switch {
        selector: Id,
        is_wide: bool,
        cases: Vec<(u64, usize)>,
    },
    /// A whole terminator that has no successors.
    End(Cow<'d, [u32]>),
}

impl Exit<'_> {
    pub(crate) const UNREACHABLE: Exit<'static> =
        Exit::End(Cow::Borrowed(&[first_word(Opcode::Unreachable, 1)]));
}

impl<'d> DraftBlock<'d> {
    /// An empty block that ends in `OpUnreachable`.
    pub(crate) fn new(label: Id) -> Self {
        Self {
            label,
            lead: &[],
            params: Vec::new(),
            body: Cow::Borrowed(&[]),
            merge: None,
            selection_control: 0,
            loop_control: Cow::Borrowed(&[0]),
            exit: Exit::UNREACHABLE,
            edges: Vec::new(),
            is_dispatch: false,
        }
    }

    /// Their offsets count from the start of the body.
    pub(crate) fn instructions(&self) -> Instructions<'_> {
        Instructions::new(&self.body, 0)
    }

    pub(crate) fn targets(
        &self,
    ) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + Clone {
        self.edges.iter().map(|edge| edge.target)
    }

    /// The merge block and the continue target that it names.
    pub(crate) fn declared_targets(&self) -> impl Iterator<Item = BlockId> + Clone {
        self.merge
            .iter()
            .flat_map(|merge| [Some(merge.block), merge.continue_target])
            .flatten()
    }

    pub(crate) fn merge_block(&self) -> Option<BlockId> {
        self.merge.map(|merge| merge.block)
    }

    pub(crate) fn continue_target(&self) -> Option<BlockId> {
        self.merge?.continue_target
    }

    pub(crate) fn heads_loop(&self) -> bool {
        self.continue_target().is_some()
    }

    pub(crate) fn heads_selection(&self) -> bool {
        self.merge.is_some() && !self.heads_loop()
    }

    pub(crate) fn is_unreachable(&self) -> bool {
        matches!(&self.exit, Exit::End(words) if words[0] == first_word(Opcode::Unreachable, 1))
    }

    /// The targets of its edges, its merge block and its continue target.
    pub(crate) fn named_blocks_mut(&mut self) -> impl Iterator<Item = &mut BlockId> {
        let declared = self
            .merge
            .iter_mut()
            .flat_map(|it| it.continue_target.iter_mut().chain([&mut it.block]));
        self.edges
            .iter_mut()
            .map(|edge| &mut edge.target)
            .chain(declared)
    }

    pub(crate) fn is_switch(&self) -> bool {
        matches!(self.exit, Exit::Switch { .. })
    }

    /// Gives its construct another merge block, or makes it head a selection.
    pub(crate) fn set_merge_block(&mut self, block: BlockId) {
        self.merge = Some(Merge {
            block,
            continue_target: self.continue_target(),
        });
    }

    pub(crate) fn jump_to(&mut self, target: BlockId) {
        self.set_exit(Exit::Jump, [DraftEdge::to(target)]);
    }

    pub(crate) fn set_exit(&mut self, exit: Exit<'d>, edges: impl IntoIterator<Item = DraftEdge>) {
        self.exit = exit;
        self.edges = edges.into_iter().collect();
    }

    pub(crate) fn append(&mut self, opcode: Opcode, operands: &[u32]) {
        push_instruction(self.body.to_mut(), opcode, operands);
    }

    pub(crate) fn prepend(&mut self, words: &[u32]) {
        if !words.is_empty() {
            self.body = [words, &self.body].concat().into();
        }
    }
}

pub(crate) fn push_instruction(words: &mut Vec<u32>, opcode: Opcode, operands: &[u32]) {
    words.push(first_word(opcode, 1 + operands.len()));
    words.extend_from_slice(operands);
}
