//! Plans walks through the original until every edge has run or has used up its tries.

use std::collections::VecDeque;

use fastrand::Rng;
use spirv::Op;

use super::Mismatch;
use super::machine::{Machine, Oracle};
use super::program::Program;
use super::value::{Plan, Symbol};
use crate::dominance::predecessors;
use crate::generate::Dice;
use crate::scalar::truncate;

/// How many walks may aim at one edge.
const TRIES: usize = 12;
/// How many random walks follow in a function that branches, to mix the edges in new ways.
const RANDOM_WALKS: usize = 6;
const FAR: usize = usize::MAX;

/// The position of a block, and of one of its targets.
type Edge = (usize, usize);

/// Which blocks have run, and which of their edges.
pub(super) struct Coverage {
    visited: Vec<bool>,
    taken: Vec<Vec<bool>>,
}

impl Coverage {
    pub(super) fn blocks_run(&self) -> impl Iterator<Item = (usize, &[bool])> {
        let blocks = self.taken.iter().map(Vec::as_slice).enumerate();
        blocks.filter(|&(block, _)| self.visited[block])
    }

    /// The predecessors of each block along the edges that have run.
    pub(super) fn predecessors(&self, program: &Program) -> Vec<Vec<usize>> {
        let mut successors = vec![Vec::new(); program.code.len()];
        for (block, taken) in self.blocks_run() {
            let targets = program.code[block].targets.iter().zip(taken);
            successors[block].extend(
                targets
                    .filter(|(_, taken)| **taken)
                    .map(|(&target, _)| target),
            );
        }
        predecessors(&successors)
    }
}

pub(super) struct Planner<'a> {
    machine: Machine<'a>,
    rng: Rng,
    pub(super) coverage: Coverage,
    /// The edges to aim at, each with the number of tries that it has had.
    wanted: VecDeque<(Edge, usize)>,
    random_walks: usize,
}

impl<'a> Planner<'a> {
    pub(super) fn new(program: &'a Program<'a>) -> Self {
        let taken = program
            .code
            .iter()
            .map(|code| vec![false; code.targets.len()])
            .collect();
        let branches = program.code.iter().any(|code| code.tested.is_some());
        Self {
            machine: Machine::new(program),
            rng: Rng::with_seed(program.code.len() as u64),
            coverage: Coverage {
                visited: vec![false; program.code.len()],
                taken,
            },
            wanted: VecDeque::new(),
            random_walks: if branches { RANDOM_WALKS } else { 0 },
        }
    }

    pub(super) fn next_plan(&mut self) -> Result<Option<Plan>, Mismatch> {
        if !self.coverage.visited[0] {
            self.visit(0);
            return Ok(Some(self.walk(Aim::default())?.0));
        }
        while let Some((edge, tries)) = self.wanted.pop_front() {
            if tries < TRIES && !self.coverage.taken[edge.0][edge.1] {
                self.wanted.push_back((edge, tries + 1));
                let aim = self.aim(edge, tries);
                if let (plan, true) = self.walk(aim)? {
                    return Ok(Some(plan));
                }
            }
        }
        if self.random_walks == 0 {
            return Ok(None);
        }
        self.random_walks -= 1;
        Ok(Some(self.walk(Aim::default())?.0))
    }

    fn visit(&mut self, block: usize) {
        if !std::mem::replace(&mut self.coverage.visited[block], true) {
            let edges = 0..self.coverage.taken[block].len();
            self.wanted.extend(edges.map(|edge| ((block, edge), 0)));
        }
    }

    /// The first try takes a shortest path. If that fails, an earlier choice fixed the condition, so
    /// later tries make detours and come by way of the phis that feed it.
    fn aim(&mut self, goal: Edge, tries: usize) -> Aim {
        let program = self.machine.program;
        let mut aim = Aim {
            detours: if tries < 2 { 0 } else { 20 },
            ..Aim::default()
        };
        let mut stops = vec![goal];
        let mut feeder = program.code[goal.0].tested;
        while let Some(id) = feeder.take().filter(|id| !aim.feeders.contains(id)) {
            aim.feeders.push(id);
            let is_phi = program
                .side
                .definition(id)
                .is_some_and(|inst| inst.op() == Op::Phi);
            if let Some((edge, value)) = (is_phi && tries > 0).then(|| self.way_into(id)).flatten()
            {
                stops.push(edge);
                feeder = Some(value);
            }
        }
        let predecessors = self.coverage.predecessors(program);
        aim.stops = stops
            .into_iter()
            .map(|edge| (edge, distances(&predecessors, edge.0)))
            .collect();
        aim
    }

    /// A random edge into the block of the phi `id` that has run, with the value that it passes.
    fn way_into(&mut self, id: u32) -> Option<(Edge, u32)> {
        let program = self.machine.program;
        let home = program
            .code
            .iter()
            .position(|code| code.phis.iter().any(|phi| phi.id == id))?;
        let edges = self.coverage.blocks_run().flat_map(|(block, taken)| {
            let enters =
                move |&edge: &usize| taken[edge] && program.code[block].targets[edge] == home;
            (0..taken.len())
                .filter(enters)
                .map(move |edge| (block, edge))
        });
        let edges: Vec<Edge> = edges.collect();
        let edge = (!edges.is_empty()).then(|| self.rng.pick(&edges))?;
        Some((
            edge,
            program
                .side
                .definition(id)?
                .incoming(program.label(edge.0))?,
        ))
    }

    /// Runs the original until it ends or finds nothing new. Tells whether it took a new edge.
    fn walk(&mut self, mut aim: Aim) -> Result<(Plan, bool), Mismatch> {
        let program = self.machine.program;
        let patience = self.machine.patience();
        let mut plan = Plan::default();
        let mut last_new = 0;
        self.machine.restart();
        loop {
            let start = self.machine.turns.len();
            let (rng, coverage) = (&mut self.rng, &self.coverage);
            let mut pilot = Pilot {
                program,
                rng,
                coverage,
                aim: &aim,
                plan: &mut plan,
            };
            let place = self.machine.advance(&mut pilot, patience)?;
            plan.length += 1;
            for index in start..self.machine.turns.len() {
                let turn = self.machine.turns[index];
                aim.stops
                    .pop_if(|(edge, _)| *edge == (turn.block, turn.edge));
                if !std::mem::replace(&mut self.coverage.taken[turn.block][turn.edge], true) {
                    last_new = index + 1;
                    self.visit(program.code[turn.block].targets[turn.edge]);
                }
            }
            let is_lost = last_new == 0
                && aim
                    .stops
                    .first()
                    .is_some_and(|(_, distances)| distances[self.machine.block()] == FAR);
            let is_stale = self.machine.turns.len() - last_new > 16 + program.code.len();
            if is_lost
                || is_stale
                || place.is_none_or(|place| program.step(place).inst.is_terminator())
            {
                return Ok((plan, last_new > 0));
            }
        }
    }
}

/// How many edges lie between each block and `goal`.
fn distances(predecessors: &[Vec<usize>], goal: usize) -> Vec<usize> {
    let mut distances = vec![FAR; predecessors.len()];
    let mut queue = VecDeque::from([(goal, 0)]);
    while let Some((block, distance)) = queue.pop_front() {
        if distances[block] == FAR {
            distances[block] = distance;
            queue.extend(
                predecessors[block]
                    .iter()
                    .map(|&source| (source, distance + 1)),
            );
        }
    }
    distances
}

/// Where one walk is headed.
#[derive(Default)]
struct Aim {
    /// The edges still to take, the goal first and the next one last, each with its distances.
    stops: Vec<(Edge, Vec<usize>)>,
    /// The goal's condition, and the values that phis pass to it on the way.
    feeders: Vec<u32>,
    /// The chance, in percent, of leaving the shortest path at a branch.
    detours: u32,
}

/// Makes the choices of one walk.
struct Pilot<'p> {
    program: &'p Program<'p>,
    rng: &'p mut Rng,
    coverage: &'p Coverage,
    aim: &'p Aim,
    plan: &'p mut Plan,
}

impl Pilot<'_> {
    /// The edge that the value tested by `block` should open.
    fn choose(&mut self, block: usize) -> Edge {
        let code = &self.program.code[block];
        let feeds_goal = code.tested.is_some_and(|id| self.aim.feeders.contains(&id));
        let strays = self.rng.percent(self.aim.detours);
        let rank = |edge: usize| match self.aim.stops.last() {
            Some((_, distances)) if strays => usize::from(distances[code.targets[edge]] == FAR),
            Some((_, distances)) => distances[code.targets[edge]],
            None => usize::from(self.coverage.taken[block][edge]),
        };
        match (self.aim.stops.first(), self.aim.stops.last()) {
            (_, Some((stop, _))) if stop.0 == block => *stop,
            (Some((goal, _)), _) if feeds_goal && !strays => *goal,
            _ => {
                let best =
                    (0..code.targets.len()).min_by_key(|&edge| (rank(edge), self.rng.u32(..)));
                (block, best.expect("a branch has targets"))
            }
        }
    }

    /// A value that leads along `edge`. For a default it is one bit away from a case, so that a
    /// rewrite which compares too few bits goes wrong.
    fn value_for(&mut self, (block, edge): Edge) -> u64 {
        let code = &self.program.code[block];
        if let Some(case) = code.cases.iter().find(|case| case.1 == edge) {
            return case.0;
        }
        let width = code
            .tested
            .and_then(|id| self.program.side.width(id))
            .unwrap_or(1);
        let near = code
            .cases
            .get(self.rng.below(code.cases.len().max(1)))
            .map_or(0, |case| case.0);
        let start = near ^ 1 << self.rng.u32(..width);
        let mut values =
            (0..=code.cases.len() as u64).map(|step| truncate(start.wrapping_add(step), width));
        values
            .find(|&value| code.edge_for(value) == edge)
            .unwrap_or(start)
    }
}

impl Oracle for Pilot<'_> {
    fn value(&mut self, symbol: Symbol, block: usize) -> u64 {
        if !self.plan.choices.contains_key(&symbol) {
            let edge = self.choose(block);
            let value = self.value_for(edge);
            self.plan.choices.insert(symbol, value);
        }
        self.plan.value(symbol)
    }

    fn guess(&mut self, symbol: Symbol, block: usize) -> Option<u64> {
        Some(self.value(symbol, block))
    }
}
