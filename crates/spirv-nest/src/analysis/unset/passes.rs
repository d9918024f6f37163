//! Runs a loop in a few passes that together stand for all its iterations.
//!
//! 1. The first pass is the first iteration, with the real values of the counters. A small loop keeps those for
//!    some more **exact** passes if they decide what it does, as in `if (i == 1) centre = x;`.
//! 2. The counters are then forgotten, so that a **general** pass stands for any later iteration, while flags
//!    keep their values. General passes follow each other as long as they reach new blocks or carry an unset value to
//!    new cells.
//! 3. The paths that are still in the loop then leave by an exit that the last pass took, and all that the loop
//!    writes counts as set on them. Dropping them would leave the loop's conditions in the path condition of all
//!    later code.
//! 4. If no such exit is open to some of those paths, the flags are forgotten too for one **last** pass. The paths
//!    that find no exit even then are in an endless loop.

use std::ops::Range;

use smallvec::SmallVec;

use super::cells::Machine;
use super::formulas::{Formula, Formulas, Moment};
use super::marks::Origin;
use super::values::{Value, Values};
use crate::collections::Set;
use crate::module::{Block, Edge};

/// How many passes may be exact: eight iterations, and the test that ends the loop.
const MAX_EXACT_PASSES: u32 = 9;

/// The limit on the product of the exact passes of nested loops, in one function or across calls.
const MAX_NESTED_PASSES: u32 = 32;

/// How many blocks a loop may have to get more than one exact pass.
const MAX_EXACT_BLOCKS: usize = 64;

const MAX_GENERAL_PASSES: u32 = 7;

/// How many of the exits that a pass takes are remembered.
const MAX_EXITS: usize = 8;

/// A loop that is running.
pub(super) struct Loop<'m> {
    /// The positions of its blocks in the schedule.
    pub(super) blocks: Range<u32>,
    /// The paths that entered it.
    entered: Formula,
    /// [`Passes::nested_passes`] when it was entered.
    outer_passes: u32,
    exact_passes: u32,
    general_passes: u32,
    is_in_last_pass: bool,
    /// Where its part of [`Passes::changes`] starts.
    first_change: usize,
    pass: Pass<'m>,
}

/// The current pass over a loop.
struct Pass<'m> {
    start: Moment,
    /// [`Passes::discoveries`] at its start.
    discoveries: usize,
    /// [`Passes::counted_choices`] at its start.
    counted_choices: usize,
    /// Whether a comparison of constants has decided a branch that can leave the loop.
    is_counted: bool,
    /// The first edges by which paths have left, and those paths.
    exits: SmallVec<[(Edge<'m>, Formula); 2]>,
}

impl<'m> Loop<'m> {
    pub(super) fn note_exit(&mut self, edge: Edge<'m>, paths: Formula) {
        if self.pass.exits.len() < MAX_EXITS {
            self.pass.exits.push((edge, paths));
        }
    }

    pub(super) fn note_counted_exit(&mut self) {
        self.pass.is_counted = true;
    }
}

/// A cell that a running loop has written to.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Change {
    cell: u32,
    /// Whether it was set through a computed index, as by a loop that fills an array.
    is_fill: bool,
}

/// What the running loops of all calls share.
#[derive(Default)]
pub(super) struct Passes {
    /// How many loops are running.
    depth: usize,
    /// The product of their exact passes so far.
    nested_passes: u32,
    changes: Vec<Change>,
    /// The offsets of the blocks that have run within a loop.
    reached: Set<usize>,
    /// Which origins have reached which cells within a loop.
    marked: Set<(u32, Origin)>,
    /// How many branches and selections within loops a comparison of constants has decided, other than exits.
    counted_choices: usize,
}

impl Passes {
    pub(super) fn enter<'m>(
        &mut self,
        blocks: Range<u32>,
        entered: Formula,
        formulas: &Formulas,
    ) -> Loop<'m> {
        self.depth += 1;
        Loop {
            blocks,
            entered,
            outer_passes: self.nested_passes.max(1),
            exact_passes: 1,
            general_passes: 0,
            is_in_last_pass: false,
            first_change: self.changes.len(),
            pass: self.new_pass(formulas),
        }
    }

    fn new_pass<'m>(&self, formulas: &Formulas) -> Pass<'m> {
        Pass {
            start: formulas.now(),
            discoveries: self.discoveries(),
            counted_choices: self.counted_choices,
            is_counted: false,
            exits: SmallVec::new(),
        }
    }

    fn leave(&mut self, left: &Loop<'_>) {
        self.nested_passes = left.outer_passes;
        self.depth -= 1;
        if self.depth == 0 {
            self.changes.clear();
        }
    }

    pub(super) fn note_block(&mut self, block: Block<'_>) {
        if self.depth > 0 {
            self.reached.insert(block.offset());
        }
    }

    #[inline]
    pub(super) fn note_change(&mut self, cell: u32, is_fill: bool) {
        if self.depth > 0 {
            self.changes.push(Change { cell, is_fill });
        }
    }

    pub(super) fn note_mark(&mut self, cell: u32, origin: Origin) {
        if self.depth > 0 {
            self.marked.insert((cell, origin));
            self.note_change(cell, false);
        }
    }

    pub(super) fn note_counted_choice(&mut self) {
        self.counted_choices += 1;
    }

    /// A count that grows whenever a loop does something for the first time.
    fn discoveries(&self) -> usize {
        self.reached.len() + self.marked.len()
    }

    /// What a loop has written so far, with each change once.
    fn changes_of(&mut self, running: &Loop<'_>, formulas: &mut Formulas) -> Vec<Change> {
        let mut changes = self.changes.split_off(running.first_change);
        formulas.spend(changes.len());
        changes.sort_unstable_by_key(|it| u64::from(it.cell) << 1 | u64::from(it.is_fill));
        changes.dedup();
        self.changes.extend(&changes);
        changes
    }

    /// Whether another exact pass may tell more than a general one. That is so if the counters decide a choice in
    /// the loop, or if they end a loop that searches for something and leaves when it is found.
    fn stays_exact(&self, running: &Loop<'_>) -> bool {
        let is_useful = match running.pass.exits.is_empty() {
            true => self.counted_choices > running.pass.counted_choices,
            false => running.pass.is_counted,
        };
        is_useful
            && running.general_passes == 0
            && running.blocks.len() <= MAX_EXACT_BLOCKS
            && running.exact_passes < MAX_EXACT_PASSES
            && running.outer_passes * (running.exact_passes + 1) <= MAX_NESTED_PASSES
    }

    fn needs_general_pass(&self, running: &Loop<'_>) -> bool {
        let has_news = self.discoveries() > running.pass.discoveries;
        running.general_passes == 0 || has_news && running.general_passes < MAX_GENERAL_PASSES
    }
}

impl<'m> Machine<'m> {
    /// Starts the next pass over a loop, or ends the loop.
    pub(super) fn end_pass(&mut self, mut running: Loop<'m>) {
        let changes = self.passes.changes_of(&running, &mut self.formulas);
        let frame = self.flow.frame();
        let header = frame.schedule.turns[running.blocks.start as usize].block;
        let remaining = std::mem::replace(&mut frame.waiting[header], Formula::FALSE);
        let mut onward = remaining;
        if remaining != Formula::FALSE && self.passes.stays_exact(&running) {
            running.exact_passes += 1;
        } else if remaining != Formula::FALSE && self.passes.needs_general_pass(&running) {
            running.general_passes += 1;
            self.forget(&changes, remaining, Values::generalize);
        } else {
            onward = self.lead_out(&running.pass, remaining);
            for change in &changes {
                let paths = if change.is_fill {
                    running.entered
                } else {
                    remaining
                };
                self.assume_set(change.cell, paths);
            }
            if onward == Formula::FALSE || running.is_in_last_pass {
                if remaining != onward {
                    // An exit may lead into the loop's tail, which then runs once more.
                    self.flow.frame().next = running.blocks.start + 1;
                }
                return self.passes.leave(&running);
            }
            running.is_in_last_pass = true;
            self.forget(&changes, onward, |values, _| values.fresh());
        }
        self.passes.nested_passes = running.outer_passes * running.exact_passes;
        running.pass = self.passes.new_pass(&self.formulas);
        let frame = self.flow.frame();
        (frame.next, frame.waiting[header]) = (running.blocks.start, onward);
        frame.loops.push(running);
    }

    /// Replaces the values that a loop has written with vaguer ones on `paths`. The paths that have left keep theirs.
    fn forget(
        &mut self,
        changes: &[Change],
        paths: Formula,
        vaguer: fn(&mut Values, Value) -> Value,
    ) {
        for change in changes {
            let cell = &mut self.cells[change.cell as usize];
            let old = self.values.on_path(&mut self.formulas, cell.value, paths);
            let new = vaguer(&mut self.values, old);
            if new != old && old != Value::IRRELEVANT {
                cell.value = self.values.choose(paths, new, cell.value);
            }
        }
    }

    /// Leads each of `paths` along an exit that it could have taken in `pass`, had the conditions which are new in
    /// that pass been otherwise. Returns the paths for which there is none.
    fn lead_out(&mut self, pass: &Pass<'m>, mut paths: Formula) -> Formula {
        for (index, &(edge, taken)) in pass.exits.iter().enumerate() {
            if paths == Formula::FALSE {
                break;
            }
            let open = match index + 1 {
                // This exit stands for those that are not remembered.
                MAX_EXITS => Formula::TRUE,
                _ => self.formulas.for_some_atoms_since(pass.start, taken),
            };
            let leaving = self.formulas.and(paths, open);
            self.take(edge, leaving);
            paths = self.formulas.and_not(paths, open);
        }
        paths
    }
}
