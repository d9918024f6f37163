//! Executes blocks, branches and calls. A block runs once for all paths that reach it, or in a loop once in
//! each [pass](super::passes).

use std::rc::Rc;

use smallvec::SmallVec;

use super::cells::{Cells, Machine};
use super::formulas::Formula;
use super::passes::Loop;
use super::schedule::Schedule;
use super::values::{EQUALS, Value};
use crate::binary::{Id, Instruction, Instructions, Opcode};
use crate::collections::{Map, Set};
use crate::graph::PerBlock;
use crate::module::{Block, Edge, Function, Scalar};

/// A switch with this many cases and no default is taken to list all values of an enumeration, as if its selector
/// were a [setting](super::settings).
const ENUMERATION_CASES: usize = 8;

/// A long instruction costs one more step of the budget for this many words, even if it is only skipped.
const WORDS_PER_STEP: usize = 8;

/// One call of a function.
pub(super) struct Frame<'m> {
    function: Function<'m>,
    pub(super) schedule: Rc<Schedule>,
    /// Tells this call from all others.
    number: u32,
    /// The id that gets the returned value.
    result: Option<Id>,
    /// The position in the schedule of the next block.
    pub(super) next: u32,
    /// The current block, and its instructions that have yet to run.
    current: Option<(Block<'m>, Instructions<'m>)>,
    /// For each block, the paths that have reached it and wait for its turn.
    pub(super) waiting: PerBlock<Formula>,
    /// The loops that are running, outermost first.
    pub(super) loops: Vec<Loop<'m>>,
    /// The paths that have returned.
    returned: Formula,
}

impl<'m> Frame<'m> {
    /// The running loops that an edge to `target` leaves, innermost first.
    fn loops_left_for(&mut self, target: Block<'_>) -> impl Iterator<Item = &mut Loop<'m>> {
        let position = self.schedule.positions[target.id()];
        let tail_of = self.schedule.turns[position as usize].tail_of;
        (self.loops.iter_mut().rev()).take_while(move |it| {
            !it.blocks.contains(&position) || tail_of == Some(it.blocks.start)
        })
    }
}

#[derive(Default)]
pub(super) struct Flow<'m> {
    frames: Vec<Frame<'m>>,
    calls: u32,
    schedules: Map<Id, Rc<Schedule>>,
    /// The functions that have a frame.
    active: Set<Id>,
    /// The functions that instructions other than calls take to run.
    pub(super) callbacks: Vec<Id>,
}

impl<'m> Flow<'m> {
    /// The number of the current call, or zero outside functions.
    pub(super) fn call(&self) -> u32 {
        self.frames.last().map_or(0, |it| it.number)
    }

    pub(super) fn frame(&mut self) -> &mut Frame<'m> {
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
                Some((_, Some(instruction))) => {
                    (self.formulas).spend(instruction.words().len() / WORDS_PER_STEP);
                    self.execute(instruction);
                }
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
        let is_running = (frame.loops.last()).is_some_and(|it| it.blocks.start == position);
        if let Some(end) = turn.loop_end.filter(|_| !is_running) {
            frame
                .loops
                .push(self.passes.enter(position..end, self.path, &self.formulas));
        }
        self.passes.note_block(block);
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
        self.formulas.spend(edges.len());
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
        // The cases of one target are taken together, so that its phis are not defined once for each.
        taken.sort_by_key(|(edge, _)| edge.target().map(Block::id));
        taken.dedup_by(|(edge, paths), (kept, all)| {
            let is_repeated = edge.label() == kept.label();
            if is_repeated {
                *all = self.formulas.or(*paths, *all);
            }
            is_repeated
        });
        taken.extend(last.map(|edge| (edge, self.formulas.and_not(path, any))));
        let is_decided_by_counter = match cells[0].value {
            Value::Truth(truth) => truth.is_constant(),
            value => is_switch && block.splits() && value.constant().is_some(),
        };
        if is_decided_by_counter {
            let frame = self.flow.frame();
            let mut targets = block.edges().filter_map(|it| it.target());
            match targets.find(|&it| frame.loops_left_for(it).next().is_some()) {
                Some(exit) => frame
                    .loops_left_for(exit)
                    .take(1)
                    .for_each(Loop::note_counted_exit),
                None => self.passes.note_counted_choice(),
            }
        }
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
    pub(super) fn take(&mut self, edge: Edge<'m>, paths: Formula) {
        let Some(target) = edge.target().filter(|_| paths != Formula::FALSE) else {
            return;
        };
        self.path = paths;
        self.formulas.spend(edge.args().len());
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
                self.passes.note_change(cell, false);
            }
        }
        let frame = self.flow.frame();
        let waiting = &mut frame.waiting[target.id()];
        *waiting = self.formulas.or(paths, *waiting);
        for left in frame.loops_left_for(target) {
            self.formulas.spend(1);
            left.note_exit(edge, paths);
        }
    }
}
