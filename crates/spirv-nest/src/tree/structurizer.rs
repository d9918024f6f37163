//! Builds a tree in two linear passes, without dominators.
//!
//! The first pass counts each block's forward edges. The second places blocks in preorder, with a
//! stack of open constructs. A header reserves its merge block and continue target. A block that
//! only the last placed block enters comes next; any other starts an arm of the innermost selection,
//! once all its predecessors are placed. An edge that fits nowhere ends the attempt.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::error::Misfit;
use super::predecessors::{self, State, Tally};
use super::{Entrance, RegionTree, Seat, StructureError, TreeData};
use crate::collections::Set;
use crate::limits::MAX_TREE_DEPTH;
use crate::module::{Block, BlockId, Function, MergeInfo};

/// Turns a function's merge instructions into a [`RegionTree`]. It keeps its scratch buffers, so
/// use one for many functions.
#[derive(Debug, Default)]
pub struct ControlFlowStructurizer {
    tallies: Vec<Tally>,
    open: Vec<OpenConstruct>,
    /// Arms that can be placed: the innermost first, then by rank, then as they are listed.
    ready: BinaryHeap<(u16, Reverse<u16>, Reverse<BlockId>)>,
}

#[derive(Clone, Copy, Debug)]
struct OpenConstruct {
    header: BlockId,
    merge: BlockId,
    /// The continue target of a loop whose body is still being filled, or [`BlockId::NONE`].
    continuing: BlockId,
    unplaced_arms: u32,
}

impl ControlFlowStructurizer {
    /// A structurizer with empty buffers. It does not allocate.
    pub fn new() -> Self {
        Self::default()
    }

    /// The tree of `function`, in time linear in its blocks and edges.
    ///
    /// # Errors
    ///
    /// Every function that is valid under the Shader capability has a tree. For another, the error
    /// names the first edge or instruction that does not fit. A tree is no proof of validity.
    pub fn structurize<'m>(
        &mut self,
        function: Function<'m>,
    ) -> Result<RegionTree<'m>, StructureError> {
        if let Some(&fault) = function.faults().first() {
            return Err(StructureError::fault(function, fault));
        }
        let mut data = TreeData {
            module_identity: function.module().identity(),
            function_offset: function.offset(),
            order: Cow::Borrowed(&[BlockId::ENTRY]),
            seats: Cow::Borrowed(&[Seat::ENTRY]),
            cases: Vec::new(),
        };
        if function.block(BlockId::ENTRY).edges().len() > 0 {
            // The first pass borrows this for its stack, and leaves it empty.
            let mut order = Vec::with_capacity(function.block_count());
            predecessors::count(function, &mut self.tallies, &mut order);
            self.open.clear();
            self.ready.clear();
            let mut builder = Builder {
                function,
                scratch: self,
                order,
                seats: vec![Seat::DETACHED; function.block_count()],
                cases: &mut data.cases,
            };
            builder.place_all()?;
            (data.order, data.seats) = (builder.order.into(), builder.seats.into());
        }
        Ok(RegionTree {
            function,
            data: Cow::Owned(data),
        })
    }
}

struct Builder<'b> {
    function: Function<'b>,
    scratch: &'b mut ControlFlowStructurizer,
    order: Vec<BlockId>,
    seats: Vec<Seat>,
    cases: &'b mut Vec<(BlockId, u32)>,
}

impl<'b> Builder<'b> {
    fn place_all(&mut self) -> Result<(), StructureError> {
        self.seats[0].entrance = Entrance::Next;
        let mut next = Some(BlockId::ENTRY);
        while let Some(id) = next {
            let block = self.function.block(id);
            let merge = block.merge_info();
            self.place(id);
            if let Some(merge) = merge {
                self.open(block, merge)?;
            }
            next = match self.follow_edges(block, merge.is_some_and(|it| !it.is_loop()))? {
                Some(next) => Some(next),
                None => self.end_region()?,
            };
        }
        self.cases.sort_unstable();
        Ok(())
    }

    #[inline]
    fn tally(&mut self, block: BlockId) -> &mut Tally {
        &mut self.scratch.tallies[block.index()]
    }

    #[inline]
    fn place(&mut self, block: BlockId) {
        let seat = &mut self.seats[block.index()];
        seat.position = self.order.len() as u32;
        seat.parent = self
            .scratch
            .open
            .last()
            .map_or(BlockId::NONE, |open| open.header);
        self.order.push(block);
        self.tally(block).state = State::Placed;
    }

    /// Gives `block` a part in the construct of `owner`, unless it has one already.
    #[inline]
    fn reserve(&mut self, block: BlockId, entrance: Entrance, owner: BlockId) -> bool {
        let is_free = self.tally(block).state == State::Free;
        if is_free {
            self.tally(block).state = State::Reserved;
            self.seats[block.index()] = Seat {
                entrance,
                parent: owner,
                ..Seat::DETACHED
            };
        }
        is_free
    }

    #[inline]
    fn open(&mut self, block: Block<'b>, info: MergeInfo<'b>) -> Result<(), StructureError> {
        let (header, merge) = (block.id(), info.merge_block());
        let continuing = info.continue_target().filter(|&target| target != header);
        let refuse = |this: &Self, target: BlockId, misfit: Misfit| {
            Err(this.misfit_at(info.instruction().offset(), block, target, misfit))
        };
        if self.scratch.open.len() == MAX_TREE_DEPTH {
            return refuse(self, merge, Misfit::TooDeep);
        }
        if !self.reserve(merge, Entrance::Merge, header) {
            return refuse(self, merge, Misfit::MergeTaken);
        }
        if let Some(target) = continuing
            && !self.reserve(target, Entrance::Continue, header)
        {
            return refuse(self, target, Misfit::ContinueTaken);
        }
        if info.is_loop() {
            self.tally(header).state = State::OpenLoop;
        }
        self.scratch.open.push(OpenConstruct {
            header,
            merge,
            continuing: continuing.unwrap_or(BlockId::NONE),
            unplaced_arms: 0,
        });
        Ok(())
    }

    /// Accounts for the edges of a placed block. Returns the block that goes on in its region.
    #[inline]
    fn follow_edges(
        &mut self,
        block: Block<'b>,
        heads_selection: bool,
    ) -> Result<Option<BlockId>, StructureError> {
        let targets = block.successors();
        for target in targets.clone() {
            let waiting = &mut self.tally(target).waiting;
            *waiting = waiting.saturating_sub(1);
        }
        let mut next = None;
        for (index, target) in (0..).zip(targets) {
            let Tally { state, waiting, .. } = *self.tally(target);
            match (state, self.seats[target.index()].entrance) {
                (State::OpenLoop, _) | (State::Reserved, Entrance::Merge | Entrance::Continue) => {}
                (State::Placed, _) => {
                    return Err(self.misfit(block, target, Misfit::UndeclaredLoop));
                }
                (State::Free, _) if waiting == 0 && !heads_selection => {
                    if next.replace(target).is_some_and(|other| other != target) {
                        return Err(self.misfit(block, target, Misfit::UndeclaredSelection));
                    }
                    self.seats[target.index()].entrance = Entrance::Next;
                }
                _ => self.enter_arm(block, target, heads_selection.then_some(index))?,
            }
        }
        Ok(next)
    }

    /// Accounts for an edge into an arm. `operand` is its index, if it leaves the header.
    #[inline]
    fn enter_arm(
        &mut self,
        source: Block<'b>,
        arm: BlockId,
        operand: Option<u32>,
    ) -> Result<(), StructureError> {
        let depth = self.scratch.open.len();
        let selection = self
            .scratch
            .open
            .last()
            .filter(|open| self.scratch.tallies[open.header.index()].state != State::OpenLoop)
            .map(|open| open.header);
        match selection {
            Some(header) if self.reserve(arm, Entrance::Arm, header) => {
                self.scratch.open[depth - 1].unplaced_arms += 1;
                // No switch has 65,535 edges, so the header's targets rank before all joins.
                self.tally(arm).rank = operand.map_or(u16::MAX, |index| index as u16);
            }
            Some(header) if { self.seats[arm.index()].parent } == header => {}
            _ => return Err(self.stray_edge(source, arm)),
        }
        if let Some(index) = operand.filter(|_| source.edges().len() > 2) {
            self.cases.reserve(source.edges().len() - index as usize);
            self.cases.push((arm, index));
        }
        let tally = &mut self.scratch.tallies[arm.index()];
        if tally.waiting == 0 && tally.state == State::Reserved {
            tally.state = State::Ready;
            self.scratch
                .ready
                .push((depth as u16, Reverse(tally.rank), Reverse(arm)));
        }
        Ok(())
    }

    /// The first block of the next region of the innermost construct, or else its merge block.
    #[inline]
    fn end_region(&mut self) -> Result<Option<BlockId>, StructureError> {
        let depth = self.scratch.open.len() as u16;
        let Some(open) = self.scratch.open.last_mut() else {
            return Ok(None);
        };
        if let Some(target) = std::mem::replace(&mut open.continuing, BlockId::NONE).some() {
            return Ok(Some(target));
        }
        let OpenConstruct {
            header,
            merge,
            unplaced_arms,
            ..
        } = *open;
        if unplaced_arms == 0 {
            self.scratch.open.pop();
            self.tally(header).state = State::Placed;
            return Ok(Some(merge));
        }
        open.unplaced_arms -= 1;
        match self.scratch.ready.pop() {
            Some((arm_depth, _, Reverse(arm))) if arm_depth == depth => Ok(Some(arm)),
            _ => Err(self.stuck_arm(header)),
        }
    }
}

/// Finding the edge to blame.
impl<'b> Builder<'b> {
    /// An edge to a block that others enter too, where no arm can start.
    #[cold]
    fn stray_edge(&self, source: Block<'b>, target: BlockId) -> StructureError {
        if self.scratch.tallies[target.index()].state != State::Free {
            self.misfit(source, target, Misfit::SideEntry)
        } else if let Some(latch) = self.latch_of(target) {
            self.misfit(latch, target, Misfit::UndeclaredLoop)
        } else if source.splits() {
            self.misfit(source, target, Misfit::UndeclaredSelection)
        } else {
            self.misfit(source, target, Misfit::UndeclaredJoin)
        }
    }

    /// An arm of `header` that still waits for a predecessor when no other arm is left to place.
    #[cold]
    fn stuck_arm(&self, header: BlockId) -> StructureError {
        let is_stuck = |block: &BlockId| {
            let seat = self.seats[block.index()];
            (seat.entrance, seat.parent) == (Entrance::Arm, header) && self.is_unplaced(*block)
        };
        let mut unplaced = self
            .function
            .blocks()
            .filter(|block| self.is_unplaced(block.id()));
        let (source, arm) = unplaced
            .find_map(|source| Some((source, source.successors().find(is_stuck)?)))
            .expect("an arm waits only for blocks that are not placed");
        match self.latch_of(arm) {
            Some(latch) => self.misfit(latch, arm, Misfit::UndeclaredLoop),
            None => self.misfit(source, arm, Misfit::SideEntry),
        }
    }

    /// A block that leads back to `start` by a path of unplaced blocks.
    fn latch_of(&self, start: BlockId) -> Option<Block<'b>> {
        let (mut seen, mut stack) = (Set::default(), vec![start]);
        while let Some(id) = stack.pop() {
            let block = self.function.block(id);
            if block.successors().any(|target| target == start) {
                return Some(block);
            }
            stack.extend(
                block
                    .successors()
                    .filter(|&it| self.is_unplaced(it) && seen.insert(it)),
            );
        }
        None
    }

    fn is_unplaced(&self, block: BlockId) -> bool {
        let state = self.scratch.tallies[block.index()].state;
        matches!(state, State::Free | State::Reserved | State::Ready)
    }

    #[cold]
    fn misfit(&self, source: Block<'b>, target: BlockId, misfit: Misfit) -> StructureError {
        self.misfit_at(source.terminator_offset(), source, target, misfit)
    }

    #[cold]
    fn misfit_at(
        &self,
        offset: usize,
        source: Block<'b>,
        target: BlockId,
        misfit: Misfit,
    ) -> StructureError {
        let ends = [source.label(), self.function.block(target).label()];
        StructureError::misfit(self.function, offset, ends, misfit)
    }
}
