//! The blocks of a draft, and the edges between them.

use smallvec::{SmallVec, smallvec};

use crate::binary::{Id, Instructions, Opcode, first_word, push_instruction};
use crate::module::BlockId;

/// A short run of words, stored inline when it fits.
pub(crate) type Words = SmallVec<[u32; 4]>;

/// A variable of a draft: edges assign it, and block parameters read it. SSA repair turns it into
/// phis.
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
    /// The controls of the selection or loop that this block heads, or will head after a rewrite. A
    /// loop control is followed by its parameters.
    pub(crate) selection_control: u32,
    pub(crate) loop_control: Words,
    pub(crate) exit: Exit,
    /// One edge for each distinct target. After edges are redirected,
    /// [`Draft::separate_edges`](super::Draft::separate_edges) restores that invariant.
    pub(crate) edges: SmallVec<[DraftEdge; 2]>,
    /// Whether the block heads a loop that was made from an irreducible cycle, or to which an edit
    /// added a break. Only in such a loop can a value be defined in one iteration and used in the
    /// next without being a parameter.
    pub(crate) is_dispatch: bool,
}

/// A block parameter: the value that an SSA variable has at the start of the block.
#[derive(Clone, Debug)]
pub(crate) struct BlockParam {
    pub(crate) id: Id,
    pub(crate) variable: SsaVariable,
    /// The line markers before the parameter's phi.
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
    /// A terminator without successors, such as a return, as its complete words.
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

    /// The merge block and the continue target that the block's merge instruction names.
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

    /// `Some` if the block ends in a return, holding the returned value if there is one.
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

    /// The debug instructions before the block's label and before each of its phis.
    pub(crate) fn leads(&self) -> impl Iterator<Item = &[u32]> {
        std::iter::once(&*self.lead).chain(self.params.iter().map(|param| &*param.lead))
    }

    /// Every block that this one refers to: the targets of its edges, its merge block and its
    /// continue target.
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

    /// Sets the merge block of the construct that this block heads. A block that headed none
    /// becomes a selection's header.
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
