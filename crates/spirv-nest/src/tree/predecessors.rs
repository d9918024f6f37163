//! The structurizer's first pass, which counts the forward edges into each block of the tree.

use crate::module::{BlockId, Function};

/// What the structurizer knows about one block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tally {
    /// The number of forward edges into the block from structurally reachable blocks that are not
    /// placed yet.
    pub(super) waiting: u32,
    /// If the block starts an arm: the index of the first edge of the header that enters it.
    pub(super) rank: u16,
    pub(super) state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Unseen,
    /// The header of a loop that is being walked, so that an edge to it is a back edge.
    OnPath,
    /// Reachable, and without a role in the tree so far.
    Free,
    /// The block will start an arm, a continuing region or the node after a construct.
    Reserved,
    /// The start of an arm whose predecessors are all placed.
    Ready,
    /// The header of a loop whose blocks are being placed.
    OpenLoop,
    Placed,
}

/// Counts each block's forward edges by walking the structural graph, whose edges are the branches
/// and the operands of merge instructions.
///
/// A merge block is pushed before the blocks of its construct, so it is popped after them. A loop's
/// header is pushed a second time in between, to mark where the loop ends. Only loop headers need
/// to be tracked as on the path: a back edge to any other block is refused later, whatever its
/// count.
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
