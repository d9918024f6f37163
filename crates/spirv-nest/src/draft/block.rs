//! The blocks of a draft, and the edges between them.

use smallvec::{SmallVec, smallvec};

use crate::binary::{Id, Instructions, Opcode, first_word, push_instruction};
use crate::module::BlockId;

/// A run of words that is seldom long.
pub(crate) type Words = SmallVec<[u32; 4]>;

/// Something that edges assign and parameters read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SsaVariable(pub(super) u32);

#[derive(Clone, Debug)]
pub(crate) struct DraftBlock {
    pub(crate) label: Id,
    /// Debug instructions before the label.
    pub(crate) lead: Words,
    pub(crate) params: Vec<BlockParam>,
    pub(crate) body: Vec<u32>,
    pub(crate) merge: Option<Merge>,
    /// The controls for a selection or a loop that it heads, now or later. A loop's have parameters.
    pub(crate) selection_control: u32,
    pub(crate) loop_control: Words,
    pub(crate) exit: Exit,
    /// One for each distinct target. [`Draft::separate_edges`](super::Draft::separate_edges) makes
    /// that so again after edges have been redirected.
    pub(crate) edges: SmallVec<[DraftEdge; 2]>,
    /// Whether the block heads a loop that was made of a cycle with several entries, or that was
    /// given a break. Only there can a value be defined in one iteration and used in the next
    /// without being a parameter.
    pub(crate) is_dispatch: bool,
}

/// A parameter: the value of a variable as the block starts.
#[derive(Clone, Debug)]
pub(crate) struct BlockParam {
    pub(crate) id: Id,
    pub(crate) variable: SsaVariable,
    /// Line markers before its phi.
    pub(crate) lead: Words,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DraftEdge {
    pub(crate) target: BlockId,
    pub(crate) assignments: SmallVec<[(SsaVariable, Id); 2]>,
}

impl DraftEdge {
    pub(crate) fn to(target: BlockId) -> Self {
        Self {
            target,
            assignments: SmallVec::new(),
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
pub(crate) enum Exit {
    Jump,
    /// The first edge is taken on true, and the last on false.
    Branch {
        condition: Id,
        weights: Words,
    },
    /// The first edge is the default. Each case has a literal and the index of an edge.
    Switch {
        selector: Id,
        is_wide: bool,
        cases: Vec<(u64, usize)>,
    },
    /// A whole terminator that has no successors.
    End(Words),
}

impl Exit {
    pub(crate) fn unreachable() -> Self {
        Self::End(Words::from_slice(&[first_word(Opcode::Unreachable, 1)]))
    }

    /// An `OpReturn` or an `OpReturnValue`.
    pub(crate) fn returning(value: Option<Id>) -> Self {
        Self::End(match value {
            Some(value) => smallvec![first_word(Opcode::ReturnValue, 2), value.0],
            None => smallvec![first_word(Opcode::Return, 1)],
        })
    }

    /// A conditional branch without weights.
    pub(crate) fn on(condition: Id) -> Self {
        Self::Branch {
            condition,
            weights: Words::new(),
        }
    }
}

impl BlockParam {
    pub(crate) fn new(id: Id, variable: SsaVariable) -> Self {
        Self {
            id,
            variable,
            lead: Words::new(),
        }
    }
}

impl DraftBlock {
    /// An empty block that ends in `OpUnreachable`.
    pub(crate) fn new(label: Id) -> Self {
        Self {
            label,
            lead: Words::new(),
            params: Vec::new(),
            body: Vec::new(),
            merge: None,
            selection_control: 0,
            loop_control: Words::from_slice(&[0]),
            exit: Exit::unreachable(),
            edges: SmallVec::new(),
            is_dispatch: false,
        }
    }

    /// The instructions of the block's body. Their offsets count from the start of the body.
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
        self.merge_block().into_iter().chain(self.continue_target())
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

    /// What it returns, if it ends in a return.
    pub(crate) fn returned(&self) -> Option<Option<Id>> {
        let Exit::End(words) = &self.exit else {
            return None;
        };
        matches!(
            Opcode(words[0] as u16),
            Opcode::Return | Opcode::ReturnValue
        )
        .then(|| words.get(1).copied().map(Id))
    }

    /// The debug instructions before its label and before each of its phis.
    pub(crate) fn leads(&self) -> impl Iterator<Item = &[u32]> {
        std::iter::once(&*self.lead).chain(self.params.iter().map(|param| &*param.lead))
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

    pub(crate) fn set_exit(&mut self, exit: Exit, edges: impl IntoIterator<Item = DraftEdge>) {
        self.exit = exit;
        self.edges = edges.into_iter().collect();
    }

    pub(crate) fn append(&mut self, opcode: Opcode, operands: &[u32]) {
        push_instruction(&mut self.body, opcode, operands.iter().copied());
    }

    pub(crate) fn prepend(&mut self, words: &[u32]) {
        if !words.is_empty() {
            self.body.splice(..0, words.iter().copied());
        }
    }
}
