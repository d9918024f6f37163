//! Executes blocks, loops and calls.
//!
//! A block runs once for all paths that reach it. A loop runs in passes. The first pass is the first
//! iteration, with the real values of its counters. The counters are then forgotten, so that the second pass
//! stands for any later iteration, while flags keep their values. More passes follow as long as they reach
//! new blocks or carry an unset value to new cells. A small loop with a fixed count keeps its counters until all
//! its blocks have run, since it may set one component in each iteration.
//!
//! The paths that are still in the loop after the last pass leave by an exit that this pass took, and all
//! that the loop writes counts as set on them. Dropping them would do as well, but would leave the
//! loop's conditions in the path condition of all later code.

use std::rc::Rc;

use smallvec::SmallVec;

use super::cells::{Cells, Machine};
use super::formulas::Formula;
use super::marks::Origin;
use super::schedule::Schedule;
use super::values::{EQUALS, Value};
use crate::binary::{Id, Instruction, Instructions, Opcode};
use crate::collections::{Map, Set};
use crate::graph::PerBlock;
use crate::module::{Block, Edge, Function, Scalar};

/// How many passes may know the values of the counters.
const MAX_EXACT_PASSES: u32 = 8;

/// How many loops a loop may hold and still keep its counters. Two are enough for a 3×3×3 kernel.
const MAX_EXACT_INNER_LOOPS: usize = 2;

/// How many passes may follow those.
const MAX_GENERAL_PASSES: u32 = 7;

/// A switch with this many cases and no default is taken to list all values of an enumeration, as if its selector
/// were a [setting](super::settings).
const ENUMERATION_CASES: usize = 8;

/// One call of a function.
struct Frame<'m> {
    function: Function<'m>,
    schedule: Rc<Schedule>,
    /// Tells this call from all others.
    number: u32,
    /// The id that gets the returned value.
    result: Option<Id>,
    /// The position in the schedule of the next block.
    next: u32,
    /// The current block, and its instructions that have yet to run.
    current: Option<(Block<'m>, Instructions<'m>)>,
    /// For each block, the paths that have reached it and wait for its turn.
    waiting: PerBlock<Formula>,
    loops: Vec<Loop<'m>>,
    /// The paths that have returned.
    returned: Formula,
}

/// A loop that is running.
struct Loop<'m> {
    /// The positions of its blocks in the schedule.
    blocks: std::ops::Range<u32>,
    /// The paths that entered it.
    entered: Formula,
    exact_passes: u32,
    general_passes: u32,
    /// A bit for each block that has not run yet, by its distance from the header. It is zero for a loop that is
    /// too large to unroll.
    unvisited: u64,
    /// [`Flow::discoveries`] at the start of this pass.
    discoveries: usize,
    /// Where its part of [`Flow::changes`] starts.
    first_change: usize,
    /// The first edge by which a path has left in this pass.
    exit: Option<Edge<'m>>,
}

/// A cell that a running loop has written to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Change {
    pub(super) cell: u32,
    /// Whether it was set through a computed index, as by a loop that fills an array.
    pub(super) is_fill: bool,
}

#[derive(Default)]
pub(super) struct Flow<'m> {
    frames: Vec<Frame<'m>>,
    calls: u32,
    schedules: Map<Id, Rc<Schedule>>,
    /// The functions that have a frame.
    active: Set<Id>,
    /// How many loops are running in all frames.
    depth: usize,
    changes: Vec<Change>,
    /// The offsets of the blocks that have run within a loop.
    reached: Set<usize>,
    /// Which origins have reached which cells within a loop.
    marked: Set<(u32, Origin)>,
    /// The functions that instructions other than calls take to run.
    pub(super) callbacks: Vec<Id>,
}

impl<'m> Flow<'m> {
    /// The number of the current call, or zero outside functions.
    pub(super) fn call(&self) -> u32 {
        self.frames.last().map_or(0, |it| it.number)
    }

    #[inline]
    pub(super) fn note_change(&mut self, change: Change) {
        if self.depth > 0 {
            self.changes.push(change);
        }
    }

    pub(super) fn note_mark(&mut self, cell: u32, origin: Origin) {
        if self.depth > 0 {
            self.marked.insert((cell, origin));
            self.note_change(Change {
                cell,
                is_fill: false,
            });
        }
    }

    /// A count that grows whenever a loop does something for the first time.
    fn discoveries(&self) -> usize {
        self.reached.len() + self.marked.len()
    }

    fn frame(&mut self) -> &mut Frame<'m> {
        self.frames.last_mut().expect("a function is running")
    }
}

impl<'m> Machine<'m> {
    pub(super) fn run_entry_points(&mut self) {
        let (module, mut done) = (self.module, Set::default());
        self.define_constants();
        for function in module.entry_points().map(|it| it.function()) {
            if done.insert(function) {
                self.run(function, false);
            }
        }
        while let Some(function) = self.flow.callbacks.pop() {
            if done.insert(function) {
                self.run(function, true);
            }
        }
    }

    fn run(&mut self, function: Id, is_callback: bool) {
        let Some(function) = self
            .module
            .function(function)
            .filter(|_| !self.formulas.is_exhausted())
        else {
            return;
        };
        self.path = Formula::TRUE;
        self.declare_privates(is_callback);
        self.enter(function, None);
        while let Some(frame) = self.flow.frames.last_mut()
            && !self.formulas.is_exhausted()
        {
            self.formulas.spend(1);
            match frame
                .current
                .as_mut()
                .map(|(block, rest)| (*block, rest.next()))
            {
                Some((_, Some(instruction))) => self.execute(instruction),
                Some((block, None)) => {
                    frame.current = None;
                    self.terminate(block);
                }
                None => self.advance(),
            }
        }
    }

    /// Starts a call. Returns false if the callee has no body, or is running already.
    pub(super) fn call(&mut self, call: Instruction<'m>) -> bool {
        let callee = call.id(3).filter(|it| !self.flow.active.contains(it));
        let Some(callee) = callee.and_then(|it| self.module.function(it)) else {
            return false;
        };
        self.enter(callee, call.result_id());
        for (param, &argument) in callee.params().zip(call.words_from(4)) {
            if !self.is_irrelevant(param.id(), &[argument]) {
                let cells = self.read(Id(argument));
                self.define(param.id(), &cells);
            }
            self.memory.copy_pointer(Id(argument), param.id());
        }
        true
    }

    fn enter(&mut self, function: Function<'m>, result: Option<Id>) {
        let flow = &mut self.flow;
        let schedule = flow.schedules.entry(function.id());
        let schedule = Rc::clone(schedule.or_insert_with(|| Rc::new(Schedule::new(function))));
        let mut waiting = PerBlock::filled(function.block_count(), Formula::FALSE);
        waiting.iter_mut().take(1).for_each(|it| *it = self.path);
        self.formulas.spend(function.block_count());
        flow.active.insert(function.id());
        flow.calls += 1;
        flow.frames.push(Frame {
            function,
            schedule,
            number: flow.calls,
            result,
            next: 0,
            current: None,
            waiting,
            loops: Vec::new(),
            returned: Formula::FALSE,
        });
    }

    /// Goes on between two blocks: ends a pass or the call, or takes the next block.
    fn advance(&mut self) {
        let (discoveries, first_change) = (self.flow.discoveries(), self.flow.changes.len());
        let frame = self.flow.frame();
        let position = frame.next;
        if let Some(running) = frame.loops.pop_if(|it| it.blocks.end == position) {
            return self.end_pass(running);
        }
        let Some(&turn) = frame.schedule.turns.get(position as usize) else {
            let function = frame.function.id();
            self.path = frame.returned;
            self.flow.active.remove(&function);
            self.flow.frames.pop();
            if let Some(caller) = self
                .flow
                .frames
                .last_mut()
                .filter(|_| self.path == Formula::FALSE)
            {
                caller.current = None;
            }
            return;
        };
        self.path = std::mem::replace(&mut frame.waiting[turn.block], Formula::FALSE);
        if self.path == Formula::FALSE {
            frame.next = turn.loop_end.unwrap_or(position + 1);
            return;
        }
        let block = frame.function.block(turn.block);
        (frame.next, frame.current) = (position + 1, Some((block, block.contents())));
        let is_running = frame
            .loops
            .last()
            .is_some_and(|it| it.blocks.start == position);
        if let Some(end) = turn.loop_end.filter(|_| !is_running) {
            let body = &frame.schedule.turns[position as usize + 1..end as usize];
            let is_small = body.len() < 64
                && body.iter().filter(|it| it.loop_end.is_some()).count() <= MAX_EXACT_INNER_LOOPS;
            frame.loops.push(Loop {
                blocks: position..end,
                entered: self.path,
                exact_passes: 1,
                general_passes: 0,
                unvisited: if is_small {
                    u64::MAX >> (63 - body.len())
                } else {
                    0
                },
                discoveries,
                first_change,
                exit: None,
            });
            self.flow.depth += 1;
        }
        let loops = self.flow.frame().loops.iter_mut().rev();
        for running in loops.take(1 + MAX_EXACT_INNER_LOOPS) {
            running.unvisited &= !1_u64
                .checked_shl(position - running.blocks.start)
                .unwrap_or(0);
        }
        if self.flow.depth > 0 {
            self.flow.reached.insert(block.offset());
        }
    }

    fn end_pass(&mut self, running: Loop<'m>) {
        let mut changes = self.flow.changes.split_off(running.first_change);
        self.formulas.spend(changes.len());
        changes.sort_unstable_by_key(|it| u64::from(it.cell) << 1 | u64::from(it.is_fill));
        changes.dedup();
        self.flow.changes.extend(&changes);

        let discoveries = self.flow.discoveries();
        let has_news =
            discoveries > running.discoveries && running.general_passes < MAX_GENERAL_PASSES;
        let is_first = running.general_passes == 0;
        let stays_exact = is_first
            && running.exit.is_none()
            && running.unvisited != 0
            && running.exact_passes < MAX_EXACT_PASSES;
        let frame = self.flow.frame();
        let header = frame.schedule.turns[running.blocks.start as usize].block;
        let remaining = frame.waiting[header];
        if remaining != Formula::FALSE && (is_first || has_news) {
            frame.next = running.blocks.start;
            frame.loops.push(Loop {
                exact_passes: running.exact_passes + u32::from(stays_exact),
                general_passes: running.general_passes + u32::from(!stays_exact),
                discoveries,
                exit: None,
                ..running
            });
            for change in changes.iter().filter(|_| !stays_exact) {
                let cell = &mut self.cells[change.cell as usize];
                cell.value = self.values.generalize(cell.value);
            }
            return;
        }
        frame.waiting[header] = Formula::FALSE;
        if remaining != Formula::FALSE {
            // The exit that these paths take may lead into the loop's tail, which then runs once more.
            frame.next = running.blocks.start + 1;
        }
        for change in changes {
            let paths = if change.is_fill {
                running.entered
            } else {
                remaining
            };
            self.assume_set(change.cell, paths);
        }
        if let Some(exit) = running.exit {
            self.take(exit, remaining);
        }
        self.flow.depth -= 1;
        if self.flow.depth == 0 {
            self.flow.changes.clear();
        }
    }

    fn terminate(&mut self, block: Block<'m>) {
        let Some(terminator) = block.terminator() else {
            return;
        };
        self.offset = terminator.offset() as u32;
        match terminator.opcode() {
            Opcode::Branch => block.edges().for_each(|edge| self.take(edge, self.path)),
            Opcode::BranchConditional | Opcode::Switch => self.branch(block),
            Opcode::Return | Opcode::ReturnValue => {
                if let Some((value, result)) = terminator.id(1).zip(self.flow.frame().result) {
                    self.escape(value);
                    let (cells, frames) = (self.read(value), &self.flow.frames);
                    self.define_in(frames[frames.len() - 2].number, result, &cells);
                }
                let frame = self.flow.frame();
                frame.returned = self.formulas.or(frame.returned, self.path);
            }
            _ => self.execute(terminator),
        }
    }

    fn branch(&mut self, block: Block<'m>) {
        let Some(selector) = block.condition() else {
            return;
        };
        let (path, cells) = (self.path, self.read(selector));
        if block.splits() {
            self.use_cells(&cells);
        }
        // The edge that is taken when no other is comes last: the default, or the false one.
        let mut edges = block.edges();
        let is_switch = block.ends_with(Opcode::Switch);
        let last = if is_switch {
            edges.next()
        } else {
            edges.next_back()
        };
        let is_empty = |edge: Edge<'_>| {
            let is_merge = |it: Block<'_>| {
                block
                    .merge_info()
                    .is_some_and(|merge| merge.merge_block() == it.id())
            };
            (edge.target()).is_some_and(|it| {
                is_merge(it)
                    || it
                        .instructions()
                        .all(|it| self.module.facts(it).is_debug_info())
            })
        };
        let is_enumeration = edges.len() >= ENUMERATION_CASES && last.is_some_and(is_empty);
        let (mut taken, mut any) = (SmallVec::<[_; 2]>::new(), Formula::FALSE);
        for edge in edges {
            let condition = self.condition_of(edge, selector, cells[0].value);
            if is_enumeration {
                (self.settings).note_test(&mut self.formulas, cells[0].value.name(), condition);
            }
            self.settings.note_decision(path, condition);
            any = self.formulas.or(condition, any);
            taken.push((edge, self.formulas.and(path, condition)));
        }
        taken.extend(last.map(|edge| (edge, self.formulas.and_not(path, any))));
        for (edge, onward) in taken {
            self.uses
                .note_decision(block.terminator_offset() as u32, path, onward);
            self.take(edge, onward);
        }
    }

    fn condition_of(&mut self, edge: Edge<'_>, selector: Id, value: Value) -> Formula {
        let case =
            (edge.case()).and_then(|bits| Scalar::new(self.module.value_type(selector)?, bits));
        match case {
            Some(case) => self.compare(EQUALS, value, Value::Literal(case)),
            None => self.values.truth(&mut self.formulas, value),
        }
    }

    /// Leads `paths` along an edge.
    fn take(&mut self, edge: Edge<'m>, paths: Formula) {
        let Some(target) = edge.target().filter(|_| paths != Formula::FALSE) else {
            return;
        };
        self.path = paths;
        // Phis take their arguments at the same time, so all are read before any is defined.
        let mut arguments: SmallVec<[(Id, Cells); 2]> = SmallVec::new();
        for (phi, &argument) in target.phi_instructions().zip(edge.args()) {
            self.offset = phi.offset() as u32;
            self.escape(argument);
            let result = (phi.result_id()).filter(|&it| !self.is_irrelevant(it, &[argument.0]));
            arguments.extend(result.map(|it| (it, self.read(argument))));
        }
        for (result, cells) in &arguments {
            for cell in self.define(*result, cells) {
                self.flow.note_change(Change {
                    cell,
                    is_fill: false,
                });
            }
        }
        let frame = self.flow.frame();
        let waiting = &mut frame.waiting[target.id()];
        *waiting = self.formulas.or(paths, *waiting);
        let position = frame.schedule.positions[target.id()];
        let tail_of = frame.schedule.turns[position as usize].tail_of;
        let is_left =
            |it: &&mut Loop<'_>| !it.blocks.contains(&position) || tail_of == Some(it.blocks.start);
        for left in frame.loops.iter_mut().rev().take_while(is_left) {
            self.formulas.spend(1);
            left.exit.get_or_insert(edge);
        }
    }
}
