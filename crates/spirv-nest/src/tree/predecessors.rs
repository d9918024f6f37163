//! The structurizer's first pass: how many blocks of the tree lead forward to each block.

use crate::module::{BlockId, Function};

/// What the structurizer knows about one block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tally {
    /// Its forward edges from structurally reachable blocks, less those that are already placed.
    pub(super) waiting: u32,
    /// The first of its header's edges that enters it, if it starts an arm.
    pub(super) rank: u16,
    pub(super) state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Unseen,
    /// The header of a loop that is being walked, so that an edge to it is a back edge.
    OnPath,
    /// Reachable, and without a part in the tree so far.
    Free,
    /// It will start an arm, a continuing region or the node after a construct.
    Reserved,
    /// The start of an arm whose predecessors are all placed.
    Ready,
    /// The header of a loop that is being filled.
    OpenLoop,
    Placed,
}

/// Walks the structural graph, whose edges are the branches and the operands of merge instructions.
///
/// A merge block goes on the stack before all that its construct holds, so it comes off after them.
/// A loop's header goes on again in between, to mark where the loop ends. No other block's time on
/// the path matters: a back edge to it is refused whatever its count.
pub(super) fn count(function: Function<'_>, tallies: &mut Vec<Tally>, stack: &mut Vec<BlockId>) {
    tallies.clear();
    tallies.resize(
        function.block_count(),
        Tally {
            waiting: 0,
            rank: 0,
            state: State::Unseen,
        },
    );
    discover(BlockId::ENTRY, tallies, stack);
    while let Some(id) = stack.pop() {
        if tallies[id.index()].state == State::OnPath {
            tallies[id.index()].state = State::Free;
            continue;
        }
        let block = function.block(id);
        if let Some(merge) = block.merge_info() {
            discover(merge.merge_block(), tallies, stack);
            if let Some(target) = merge.continue_target() {
                tallies[id.index()].state = State::OnPath;
                stack.push(id);
                discover(target, tallies, stack);
            }
        }
        for target in block.successors() {
            let tally = &mut tallies[target.index()];
            tally.waiting += u32::from(tally.state != State::OnPath);
            discover(target, tallies, stack);
        }
    }
}

#[inline]
fn discover(block: BlockId, tallies: &mut [Tally], stack: &mut Vec<BlockId>) {
    let state = &mut tallies[block.index()].state;
    if *state == State::Unseen {
        *state = State::Free;
        stack.push(block);
    }
}
