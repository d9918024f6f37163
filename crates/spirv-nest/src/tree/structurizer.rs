//! Builds a region tree in two linear passes, without dominators.
//!
//! The first pass counts the forward edges into each block. The second places blocks in preorder,
//! with a stack of open constructs. A header reserves its merge block and continue target. A block
//! whose only predecessor is the block just placed comes next in the same region. Any other block
//! starts an arm of the innermost selection, once all its predecessors are placed. An edge that
//! fits none of these cases is an error.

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
    /// The arms whose predecessors are all placed. The deepest is taken first, then the one of
    /// lowest rank, then the first in the input.
    ready: BinaryHeap<(u16, Reverse<u16>, Reverse<BlockId>)>,
}

#[derive(Clone, Copy, Debug)]
struct OpenConstruct {
    header: BlockId,
    merge: BlockId,
    /// The continue target of a loop whose body is still being placed, or [`BlockId::NONE`].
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
    /// If an edge or an instruction does not fit a tree; the error names the first one. Every
    /// function that is valid under the Shader capability has a tree, but a tree does not prove
    /// validity.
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
            // The first pass borrows this vector as its stack, and leaves it empty.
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

    /// Gives `block` a role in the construct that `owner` heads. Returns `false` if it already has
    /// one.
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

    /// Processes the edges of a block that has just been placed. Returns the successor that comes
    /// next in the same region, if there is one.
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

    /// Processes an edge into an arm. `operand` is the edge's index if its source is the header.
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
                // No switch has 65,535 edges, so the header's own targets rank before every arm
                // that is entered only from other arms.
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

    /// Ends the current region, and returns the block to place next: the start of the innermost
    /// construct's next region, or its merge block if no region is left.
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

/// The error paths, which find the edge to report.
impl<'b> Builder<'b> {
    /// The error for an edge to a block that has other predecessors, at a place where no arm can
    /// start.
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

    /// The error for an arm of `header` that still has an unplaced predecessor when no other arm is
    /// left to place.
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
