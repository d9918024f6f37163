use std::fmt;

use super::arenas::{Arenas, BlockData, NONE};
use super::linker::phi_pairs;
use super::{Function, MergeInfo, Module, compare_by};
use crate::binary::{Id, Instruction, Instructions, Opcode, Role, UnknownOperands, join_words};
use crate::collections::Set;
use crate::limits::MAX_SWITCH_CASES;

/// A block's index in its function, in the order of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub(crate) u32);

impl BlockId {
    pub(crate) const ENTRY: Self = Self(0);
    /// Stands for no block in tables, where an `Option` would double an entry's size.
    pub(crate) const NONE: Self = Self(NONE);

    /// The ids of all blocks of a function that has `count` blocks.
    #[inline]
    pub(crate) fn up_to(
        count: usize,
    ) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator + Clone {
        (0..count as u32).map(Self)
    }

    /// This id, or `None` if it is [`Self::NONE`].
    #[inline]
    pub(crate) fn some(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }

    /// The block's number. It counts from zero without gaps, so it can index a table of the
    /// function's blocks.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A parameter of a function or of a block. A block parameter is what SPIR-V writes as an `OpPhi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    id: Id,
    ty: Id,
}

impl Param {
    pub(crate) fn new(id: Id, ty: Id) -> Self {
        Self { id, ty }
    }

    /// The value that the parameter defines.
    pub fn id(self) -> Id {
        self.id
    }

    /// The parameter's type.
    pub fn ty(self) -> Id {
        self.ty
    }
}

/// A basic block: a label, parameters, straight-line instructions, a terminator and its edges.
#[derive(Clone, Copy)]
pub struct Block<'m> {
    function: Function<'m>,
    id: BlockId,
}

compare_by!(Block, |it| (it.module().identity, it.offset()));

impl<'m> Block<'m> {
    #[inline]
    pub(super) fn new(function: Function<'m>, id: BlockId) -> Self {
        Self { function, id }
    }

    /// The block's index in its function.
    #[inline]
    pub fn id(self) -> BlockId {
        self.id
    }

    /// The function that the block belongs to.
    #[inline]
    pub fn function(self) -> Function<'m> {
        self.function
    }

    /// The result id of the block's `OpLabel`.
    #[inline]
    pub fn label(self) -> Id {
        self.data().label(&self.module().words)
    }

    /// Where the block's `OpLabel` starts, in words from the start of the module.
    #[inline]
    pub fn offset(self) -> usize {
        self.data().offset as usize
    }

    /// One parameter for each `OpPhi`.
    #[inline]
    pub fn params(self) -> impl ExactSizeIterator<Item = Param> + Clone + 'm {
        let params = &self.arenas().params[self.arenas().params_of(self.index())];
        params.iter().map(|param| Param::new(param.id, param.ty))
    }

    #[inline]
    pub(crate) fn phi_instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        let params = &self.arenas().params[self.arenas().params_of(self.index())];
        params
            .iter()
            .map(move |param| self.module().instruction_at(param.offset))
    }

    /// The block's straight-line instructions: all but the label, phis, merge instruction and
    /// terminator.
    #[inline]
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> + Clone {
        self.contents()
            .filter(|it| it.opcode() != Opcode::Phi && !it.opcode().is_merge())
    }

    /// What the block's `OpSelectionMerge` or `OpLoopMerge` says, if it is a header.
    #[inline]
    pub fn merge_info(self) -> Option<MergeInfo<'m>> {
        let data = self.arenas().merges.get(self.data().merge as usize)?;
        Some(MergeInfo::new(self.module(), data))
    }

    /// The block's last instruction. Only a block of a function without a tree can lack one.
    #[inline]
    pub fn terminator(self) -> Option<Instruction<'m>> {
        Some(self.module().instruction_at(self.data().terminator))
            .filter(|instruction| instruction.opcode().is_terminator())
    }

    /// The condition of the block's `OpBranchConditional`, or the selector of its `OpSwitch`.
    #[inline]
    pub fn condition(self) -> Option<Id> {
        (self.ends_with(Opcode::BranchConditional) || self.ends_with(Opcode::Switch))
            .then(|| self.module().instruction_at(self.data().terminator).id(1))?
    }

    /// One edge for each label of the block's terminator, in operand order: true before false, and
    /// a switch's default before its cases.
    #[inline]
    pub fn edges(self) -> impl ExactSizeIterator<Item = Edge<'m>> + DoubleEndedIterator + Clone {
        (0..self.targets().len() as u32).map(move |index| self.edge(index))
    }

    #[inline]
    pub(crate) fn edge(self, index: u32) -> Edge<'m> {
        Edge {
            source: self,
            index,
        }
    }

    /// The target of each edge, skipping edges to missing labels.
    #[inline]
    pub(crate) fn successors(self) -> impl DoubleEndedIterator<Item = BlockId> + Clone + 'm {
        let targets = self.targets().iter().filter(|&&target| target != NONE);
        targets.map(|&target| BlockId(target))
    }

    /// Whether the block has two different successors.
    #[inline]
    pub(crate) fn splits(self) -> bool {
        let mut targets = self.successors();
        let first = targets.next();
        targets.any(|other| Some(other) != first)
    }

    /// How many cases the block's switch has, if that is more than SPIR-V allows.
    pub(crate) fn excess_cases(self) -> Option<usize> {
        (self.targets().len().checked_sub(1)).filter(|&cases| cases > MAX_SWITCH_CASES)
    }

    #[inline]
    pub(crate) fn ends_with(self, opcode: Opcode) -> bool {
        debug_assert!(opcode.is_terminator());
        self.module().words[self.terminator_offset()] as u16 == opcode.0
    }

    /// Everything between the block's label and its terminator.
    #[inline]
    pub(crate) fn contents(self) -> Instructions<'m> {
        let words = &self.module().words[..self.terminator_offset()];
        Instructions::new(words, self.offset() + (words[self.offset()] >> 16) as usize)
    }

    /// The offset after the block's last instruction.
    pub(super) fn end(self) -> usize {
        (self.terminator()).map_or(self.terminator_offset(), Instruction::end)
    }

    /// The offset of the block's terminator, or of the instruction that ends it if it has none.
    #[inline]
    pub(crate) fn terminator_offset(self) -> usize {
        self.data().terminator as usize
    }

    /// Each parameter with the offset of its phi, and the argument and label of each predecessor in
    /// the order of the phi's pairs. The function must be free of faults.
    #[inline]
    pub(crate) fn phis(
        self,
    ) -> impl Iterator<Item = (Param, usize, impl ExactSizeIterator<Item = (Id, Id)>)> {
        let arenas = self.arenas();
        arenas.params[arenas.params_of(self.index())]
            .iter()
            .map(move |param| {
                let count = phi_pairs(&self.module().words, param.offset).len();
                let pairs = arenas.pairs[param.first_pair as usize..][..count]
                    .iter()
                    .map(move |pair| {
                        (
                            arenas.args[pair.arg as usize],
                            Self::new(self.function, pair.parent).label(),
                        )
                    });
                (Param::new(param.id, param.ty), param.offset as usize, pairs)
            })
    }

    /// Visits each id that the block uses: the operands of the instructions that `is_wanted`
    /// accepts, the condition, and the arguments of its edges. An instruction with unknown operands
    /// gives an error, but only after the rest has been visited.
    #[inline]
    pub(crate) fn visit_uses(
        self,
        is_wanted: impl Fn(&Instruction<'m>) -> bool,
        mut visit: impl FnMut(Id),
    ) -> Result<(), UnknownOperands> {
        let (module, mut outcome) = (self.module(), Ok(()));
        for instruction in self.contents() {
            if !matches!(instruction.opcode().role(), Role::Phi | Role::Merge)
                && is_wanted(&instruction)
                && let Err(unknown) = module.visit_ids(instruction, |id, _| visit(id))
            {
                outcome = outcome.and(Err(unknown));
            }
        }
        if self.targets().is_empty()
            && let Some(exit) = self.terminator()
        {
            return outcome.and(module.visit_ids(exit, |id, _| visit(id)));
        }
        self.condition().into_iter().for_each(&mut visit);
        let rows = self.arenas().rows.get(self.arenas().edges_of(self.index()));
        if rows.is_none_or(|rows| rows.iter().all(|&row| row == NONE)) {
            return outcome;
        }
        // Edges to one target share a row of arguments. A switch with thousands of cases must not
        // visit that row for each.
        let (is_short, mut rows) = (self.targets().len() <= 2, Set::default());
        for edge in self.edges() {
            if edge.row() != NONE && (is_short || rows.insert(edge.row())) {
                edge.args().iter().copied().for_each(&mut visit);
            }
        }
        outcome
    }

    #[inline]
    fn module(self) -> &'m Module<'m> {
        self.function.module
    }

    #[inline]
    fn arenas(self) -> &'m Arenas {
        &self.module().arenas
    }

    /// The block's index among all the module's blocks.
    #[inline]
    fn index(self) -> usize {
        self.function.data.blocks.start as usize + self.id.index()
    }

    #[inline]
    fn data(self) -> &'m BlockData {
        &self.arenas().blocks[self.index()]
    }

    #[inline]
    fn targets(self) -> &'m [u32] {
        &self.arenas().targets[self.arenas().edges_of(self.index())]
    }
}

impl fmt::Debug for Block<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Block({})", self.label())
    }
}

/// One label operand of a branch, with the arguments that it passes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Edge<'m> {
    source: Block<'m>,
    index: u32,
}

impl<'m> Edge<'m> {
    /// The block that the edge leaves.
    #[inline]
    pub fn source(self) -> Block<'m> {
        self.source
    }

    /// The edge's index among the [edges](Block::edges) of its source block.
    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }

    /// The block that the edge enters. Only an edge of a function without a tree can lack one.
    #[inline]
    pub fn target(self) -> Option<Block<'m>> {
        let target = self.source.arenas().targets[self.arena_index()];
        (target != NONE).then(|| Block::new(self.source.function, BlockId(target)))
    }

    /// The label that the edge names.
    #[inline]
    pub fn label(self) -> Id {
        self.target()
            .map_or_else(|| Id(self.operands().1), Block::label)
    }

    /// One argument for each parameter of the edge's target. Empty if the target's phis disagree
    /// with its predecessors.
    #[inline]
    pub fn args(self) -> &'m [Id] {
        match (self.row(), self.target()) {
            (NONE, _) | (_, None) => &[],
            (row, Some(target)) => {
                &self.source.arenas().args[row as usize..][..target.params().len()]
            }
        }
    }

    /// The bits of the literal that selects the edge, if it is a case of a switch and not the
    /// default.
    #[inline]
    pub fn case(self) -> Option<u64> {
        join_words(self.literal())
    }

    /// The words of the literal that selects the edge, if any.
    #[inline]
    pub(crate) fn literal(self) -> &'m [u32] {
        self.operands().0
    }

    /// The edge's literal and its label, as they stand in the terminator.
    fn operands(self) -> (&'m [u32], u32) {
        let terminator = self
            .source
            .module()
            .instruction_at(self.source.data().terminator);
        let words = terminator.words();
        match (terminator.opcode(), self.index()) {
            (Opcode::Branch, _) => (&[], words[1]),
            (Opcode::BranchConditional, index) | (_, index @ 0) => (&[], words[2 + index]),
            (_, index) => {
                let stride = (words.len() - 3) / (self.source.targets().len() - 1);
                let case = &words[3 + (index - 1) * stride..][..stride];
                (&case[..stride - 1], case[stride - 1])
            }
        }
    }

    #[inline]
    fn row(self) -> u32 {
        let rows = &self.source.arenas().rows;
        rows.get(self.arena_index()).copied().unwrap_or(NONE)
    }

    /// The edge's index among all the module's edges.
    #[inline]
    fn arena_index(self) -> usize {
        self.source.data().first_edge as usize + self.index()
    }
}

impl fmt::Debug for Edge<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Edge({} -> {})", self.source.label(), self.label())
    }
}
