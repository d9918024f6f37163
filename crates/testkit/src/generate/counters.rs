//! Adds counters to a graph, to test trip counts on shapes that no compiler writes.
//!
//! Each loop gets a counter, in a phi of its header or in a Function variable. Any block may test,
//! step or overwrite any counter that is in scope, and joins have phis of counters and of conditions.

use fastrand::Rng;
use spirv::{Op, StorageClass};

use super::Dice;
use super::graph::{Exit, Graph};
use crate::builder::{BOOL, Builder, MAIN, MAIN_TYPE, SPIRV_1_3, UINT, VOID};
use crate::dominance::predecessors;
use crate::raw::{Inst, Module};

/// How many counters there are. The first `IN_PHIS` are SSA values, and the others are variables.
const COUNTERS: usize = 5;
const IN_PHIS: usize = 3;

const COMPARISONS: [Op; 8] = [
    Op::ULessThan,
    Op::ULessThanEqual,
    Op::UGreaterThan,
    Op::SLessThan,
    Op::SGreaterThanEqual,
    Op::SLessThanEqual,
    Op::IEqual,
    Op::INotEqual,
];

/// The values that a block may use.
#[derive(Clone, Copy, Default)]
struct Scope {
    /// The value of each counter, or the variable that holds it.
    counters: [u32; COUNTERS],
    /// The latest condition.
    flag: u32,
    /// The latest phi of conditions in a loop's header, and the counter of the loop that encloses
    /// that loop.
    header_flag: Option<(u32, usize)>,
}

struct Dresser<'a> {
    rng: &'a mut Rng,
    b: Builder,
    scope: Scope,
    /// The counter of the innermost loop around the current block.
    current: usize,
    /// The position of the current block's edge to the merge block of a loop, if it has one.
    leaves_on: Option<usize>,
    /// A function that overwrites the variable that it is passed.
    tamper: u32,
}

pub(super) fn module(rng: &mut Rng, graph: &Graph) -> Module {
    let mut b = Builder::new(SPIRV_1_3);
    let tamper = tampering_function(&mut b);
    b.function(MAIN, VOID, MAIN_TYPE, &[]);
    let mut dresser = Dresser {
        rng,
        b,
        scope: Scope::default(),
        current: 0,
        leaves_on: None,
        tamper,
    };
    dresser.function(graph);
    dresser.b.finish()
}

fn variable_type(b: &mut Builder) -> u32 {
    b.global(Op::TypePointer, 0, &[StorageClass::Function as u32, UINT])
}

fn tampering_function(b: &mut Builder) -> u32 {
    let ([id, param, label], pointer) = (b.ids(), variable_type(b));
    let ty = b.global(Op::TypeFunction, 0, &[VOID, pointer]);
    b.function(id, VOID, ty, &[]);
    b.param(param, pointer);
    b.block(label);
    let input = b.load_input();
    b.effect(Op::Store, &[param, input]);
    b.effect(Op::Return, &[]);
    id
}

impl Dresser<'_> {
    fn function(&mut self, graph: &Graph) {
        let count = graph.nodes.len();
        let labels: Vec<u32> = (0..count).map(|_| self.b.id()).collect();
        let mut predecessors = predecessors(&graph.successors());
        predecessors.iter_mut().for_each(Vec::dedup);
        let is_header = |node: usize| graph.nodes[node].declared.len() == 2;
        let owned: Vec<usize> = (0..count).map(|_| self.rng.below(COUNTERS)).collect();
        let (mut scopes, mut currents) = (vec![Scope::default(); count], vec![0; count]);
        let mut outers = vec![0; count];
        let mut is_listed = vec![false; count];
        let listing = graph.listing(self.rng, false);
        let mut phis = Vec::new();
        for (position, &(node, parent)) in listing.iter().enumerate() {
            self.b.block(labels[node]);
            is_listed[node] = true;
            match parent {
                None => self.enter(),
                Some(parent) => (self.scope, self.current) = (scopes[parent], currents[parent]),
            }
            // After an inner loop, the counter of the outer one is the current one again.
            let ended = (0..count).find(|&it| is_header(it) && graph.nodes[it].declared[0] == node);
            if let Some(header) = ended {
                self.current = outers[header];
            }
            outers[node] = self.current;
            if is_header(node) {
                self.current = owned[node];
            }
            if predecessors[node].len() > 1 && parent.is_some() {
                let slots = self.open_phis(is_header(node));
                phis.push((position, node, slots));
                if is_header(node) {
                    self.scope.header_flag = Some((self.scope.flag, outers[node]));
                }
            }
            while self.rng.percent(25) {
                self.statement();
            }
            let exit = &graph.nodes[node];
            for &target in exit.targets.iter().filter(|&&it| is_header(it)) {
                match self.rng.percent(92) {
                    true if is_listed[target] => self.step(owned[target]),
                    true => self.reset(owned[target]),
                    false => {}
                }
            }
            let leaves = |it: &usize| {
                graph
                    .nodes
                    .iter()
                    .any(|header| header.declared.len() == 2 && header.declared[0] == *it)
            };
            self.leaves_on = exit.targets.iter().position(leaves);
            let labelled = |nodes: &[usize]| nodes.iter().map(|&it| labels[it]).collect::<Vec<_>>();
            self.end(exit.exit, labelled(&exit.targets), labelled(&exit.declared));
            (scopes[node], currents[node]) = (self.scope, self.current);
        }
        for (position, node, slots) in phis {
            for (index, slot) in slots.into_iter().enumerate() {
                let pair = |&from: &usize| {
                    let value = match slot {
                        Some(counter) => scopes[from].counters[counter],
                        None if self.rng.percent(if is_header(node) && from > node {
                            70
                        } else {
                            15
                        }) =>
                        {
                            self.b.bool(self.rng.bool())
                        }
                        None => scopes[from].flag,
                    };
                    [value, labels[from]]
                };
                let pairs = predecessors[node].iter().flat_map(pair).collect();
                self.b.blocks()[position].insts[index].args = pairs;
            }
        }
    }

    fn enter(&mut self) {
        let ty = variable_type(&mut self.b);
        for counter in 0..COUNTERS {
            let start = self.constant();
            self.scope.counters[counter] = match counter < IN_PHIS {
                true => start,
                false => (self.b).value(Op::Variable, ty, &[StorageClass::Function as u32, start]),
            };
        }
        self.scope.flag = self.coin();
    }

    /// Adds phis without pairs. Returns the counter of each, or `None` for that of the flag.
    fn open_phis(&mut self, is_header: bool) -> Vec<Option<usize>> {
        let mut slots = Vec::new();
        for counter in 0..IN_PHIS {
            if (is_header && counter == self.current) || self.rng.percent(35) {
                self.scope.counters[counter] = self.b.value(Op::Phi, UINT, &[]);
                slots.push(Some(counter));
            }
        }
        if is_header || self.rng.percent(60) {
            self.scope.flag = self.b.value(Op::Phi, BOOL, &[]);
            slots.push(None);
        }
        slots
    }

    /// A small number, which may be negative or close to where signed integers wrap around.
    fn constant(&mut self) -> u32 {
        let base: u32 = self.rng.pick(&[0, 0, 0, 0, 0, 0, 0, 1 << 31]);
        self.b.uint(base.wrapping_add_signed(self.rng.i32(-2..9)))
    }

    fn any_counter(&mut self) -> usize {
        match self.rng.percent(70) {
            true => self.current,
            false => self.rng.below(COUNTERS),
        }
    }

    fn read(&mut self, counter: usize) -> u32 {
        let held = self.scope.counters[counter];
        match counter < IN_PHIS {
            true => held,
            false => self.b.value(Op::Load, UINT, &[held]),
        }
    }

    fn write(&mut self, counter: usize, value: u32) {
        match counter < IN_PHIS {
            true => self.scope.counters[counter] = value,
            false => (self.b).effect(Op::Store, &[self.scope.counters[counter], value]),
        }
    }

    fn reset(&mut self, counter: usize) {
        let start = self.constant();
        self.write(counter, start);
    }

    fn step(&mut self, counter: usize) {
        let op = self
            .rng
            .pick(&[Op::IAdd, Op::IAdd, Op::IAdd, Op::IAdd, Op::ISub]);
        let (old, step) = (self.read(counter), self.rng.pick(&[1, 1, 1, 2, 3]));
        let new = self.b.with_constant(op, UINT, old, step);
        self.write(counter, new);
    }

    fn statement(&mut self) {
        let (counter, other) = (self.any_counter(), self.rng.below(COUNTERS));
        let [held, other_held] = [counter, other].map(|it| self.scope.counters[it]);
        match (self.rng.below(10), counter >= IN_PHIS) {
            (0, _) => self.reset(counter),
            (1, _) => {
                let value = self.read(other);
                self.write(counter, value);
            }
            (2, true) => drop(self.b.value(Op::FunctionCall, VOID, &[self.tamper, held])),
            (3, true) if other >= IN_PHIS => self.b.effect(Op::CopyMemory, &[held, other_held]),
            (4, true) => {
                let (ty, value) = (variable_type(&mut self.b), self.constant());
                let alias = self.b.value(Op::CopyObject, ty, &[held]);
                self.b.effect(Op::Store, &[alias, value]);
            }
            (2..7, _) => self.step(counter),
            _ => self.scope.flag = self.condition(),
        }
    }

    /// The next number of a random sequence that word 0 of the buffer seeds.
    fn random(&mut self) -> u32 {
        let (state, old) = (self.b.word(0), self.b.load_input());
        let scaled = self.b.with_constant(Op::IMul, UINT, old, 1_664_525);
        let new = self.b.with_constant(Op::IAdd, UINT, scaled, 1_013_904_223);
        self.b.effect(Op::Store, &[state, new]);
        new
    }

    fn coin(&mut self) -> u32 {
        let number = self.random();
        self.b.with_constant(Op::ULessThan, BOOL, number, 1 << 31)
    }

    fn comparison(&mut self) -> u32 {
        let counter = self.any_counter();
        let mut operands = [self.read(counter), self.constant()];
        self.rng.mix(&mut operands);
        self.b.value(self.rng.pick(&COMPARISONS), BOOL, &operands)
    }

    /// A test that lets the current loop go on for a while, if its counter moves up or down.
    fn loop_test(&mut self, leaves_on_true: bool) -> u32 {
        let tests = [
            [Op::SLessThan, Op::SGreaterThanEqual],
            [Op::ULessThanEqual, Op::UGreaterThan],
            [Op::INotEqual, Op::IEqual],
        ];
        let op = self.rng.pick(&tests)[usize::from(leaves_on_true)];
        let counter = self.read(self.current);
        self.b.with_constant(op, BOOL, counter, self.rng.u32(6..20))
    }

    fn condition(&mut self) -> u32 {
        let flag = self.scope.flag;
        match self.rng.below(20) {
            0..6 => flag,
            6 => self.b.value(Op::LogicalNot, BOOL, &[flag]),
            7 | 8 => {
                let op = self.rng.pick(&[Op::LogicalAnd, Op::LogicalOr]);
                let comparison = self.comparison();
                self.b.value(op, BOOL, &[flag, comparison])
            }
            9 | 10 => self.coin(),
            _ => self.comparison(),
        }
    }

    fn end(&mut self, exit: Exit, targets: Vec<u32>, mut declared: Vec<u32>) {
        let terminator = match exit {
            Exit::Unreachable => Inst::new(Op::Unreachable, &[]),
            Exit::Return => Inst::new(Op::Return, &[]),
            Exit::Jump => Inst::new(Op::Branch, &targets),
            Exit::Branch => {
                let inner_flag = self.scope.header_flag.filter(|it| it.1 == self.current);
                self.scope.flag = match (self.leaves_on, inner_flag) {
                    (Some(_), Some((flag, _))) if self.rng.percent(70) => flag,
                    (Some(_), _) if self.rng.percent(15) => self.scope.flag,
                    (Some(edge), _) if self.rng.percent(70) => self.loop_test(edge == 0),
                    (None, _) if self.rng.percent(50) => {
                        let leaves_on_true = self.rng.bool();
                        self.loop_test(leaves_on_true)
                    }
                    _ => self.condition(),
                };
                let operands = [self.scope.flag, targets[0], targets[1]];
                Inst::new(Op::BranchConditional, &operands)
            }
            Exit::Switch => {
                let number = self.random();
                let high = self.b.with_constant(Op::UDiv, UINT, number, 1 << 16);
                let selector = (self.b).with_constant(Op::UMod, UINT, high, targets.len() as u32);
                let cases = (1..).zip(&targets[1..]).flat_map(|(it, &to)| [it, to]);
                let operands: Vec<u32> = [selector, targets[0]].into_iter().chain(cases).collect();
                Inst::new(Op::Switch, &operands)
            }
        };
        if !declared.is_empty() {
            let op = [Op::SelectionMerge, Op::LoopMerge][declared.len() - 1];
            declared.push(0);
            self.b.effect(op, &declared);
        }
        self.b.push(terminator);
    }
}
