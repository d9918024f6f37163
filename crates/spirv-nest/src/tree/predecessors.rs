//! The structurizer's first pass: how many blocks of the tree lead forward to each block.

use crate::module::{BlockId, Function};

/// What the structurizer knows about one block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tally {
    /// Its forward edges from structurally reachable blocks, less those that are already placed.
    pub(super) waiting: u32,
    /// Its rank among the arms of its selection.
    pub(super) rank: u32,
    pub(super) state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Unseen,
    /// On the stack of the depth-first walk, so that an edge to it is a back edge.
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

/// A step of the depth-first walk: a block, and whether its successors are all done.
pub(super) type Step = (BlockId, bool);

/// Walks the structural graph, whose edges are the branches and the operands of merge instructions.
pub(super) fn count(function: Function<'_>, tallies: &mut Vec<Tally>, stack: &mut Vec<Step>) {
    tallies.clear();
    tallies.resize(
        function.block_count(),
        Tally {
            waiting: 0,
            rank: 0,
            state: State::Unseen,
        },
    );
    stack.clear();
    stack.push((BlockId::ENTRY, false));
    while let Some((id, is_done)) = stack.pop() {
        let state = &mut tallies[id.index()].state;
        if is_done {
            *state = State::Free;
        }
        if *state != State::Unseen {
            continue;
        }
        let block = function.block(id);
        // Only a loop header's time on the path matters: a back edge to any other block is refused
        // whatever its count.
        *state = State::Free;
        if let Some(merge) = block.merge_info() {
            stack.push((merge.merge_block(), false));
            if let Some(target) = merge.continue_target() {
                *state = State::OnPath;
                stack.extend([(id, true), (target, false)]);
            }
        }
        for target in block.successors() {
            let tally = &mut tallies[target.index()];
            tally.waiting += u32::from(tally.state != State::OnPath);
            if tally.state == State::Unseen && tally.waiting == 1 {
                stack.push((target, false));
            }
        }
    }
}
