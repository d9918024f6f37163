//! Runs a [program](crate::programs) on many invocations at once, and records what differs among them.
//!
//! Invocations reconverge as early as they can: of the blocks at which any invocation waits, the
//! first in structured order runs next, for all that wait there. A load that races with an atomic counts as
//! giving each invocation another value.

mod instructions;
mod lanes;
mod memory;
mod races;
mod tangles;
mod value;

use fxhash::FxHashMap;
use spirv::Op;

use self::lanes::{Lanes, Layout};
use self::memory::Memory;
use self::races::Races;
use self::value::Value;
use crate::raw::{Block, Function, Inst, Module};

pub use lanes::Group;
pub use tangles::Tangles;

/// What can differ among invocations. Each holds a result id or a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sight {
    /// The value of a result, among the invocations that compute it together.
    Value(u32),
    /// Whether an invocation runs a block when others do.
    Block(u32),
    /// The successor that a block chooses, among the invocations that run it together.
    Branch(u32),
}

/// For each [`Sight`] of the code that ran: the kinds of group within which it differed at least
/// once.
pub type Observations = FxHashMap<Sight, Vec<Group>>;

/// Why a module could not be run.
#[derive(Debug, thiserror::Error)]
#[error("cannot run in lockstep: {0}")]
pub struct Error(String);

/// Runs the one entry point of a valid module. `seed` chooses the contents of its buffers.
pub fn run(module: &Module, seed: u64) -> Result<Observations, Error> {
    let entry_point = module.globals.iter().find(|it| it.op() == Op::EntryPoint);
    let entry_point = entry_point.ok_or(Error("no entry point".into()))?;
    let layout = Layout::of(entry_point.args[0]);
    let mut machine = Machine {
        module,
        layout,
        memory: Memory::new(module, layout, seed),
        values: vec![Vec::new(); module.bound as usize],
        races: Races::default(),
        observations: Observations::default(),
    };
    for global in &module.globals {
        machine.declare(global)?;
    }
    machine.call(entry_point.args[1], &[], Lanes::ALL)?;
    for (load, lanes) in std::mem::take(&mut machine.races).finish() {
        machine.observe(Sight::Value(load), lanes, |_, one, other| one == other);
    }
    Ok(machine.observations)
}

struct Machine<'m> {
    module: &'m Module,
    layout: Layout,
    memory: Memory<'m>,
    /// By id, and then by lane.
    values: Vec<Vec<Value>>,
    races: Races,
    observations: Observations,
}

impl Machine<'_> {
    fn declare(&mut self, global: &Inst) -> Result<(), Error> {
        match global.op() {
            _ if global.ty == 0 => Ok(()),
            Op::Constant => self.define(global.id, Lanes::ALL, |_, _| {
                Ok(Value::Scalar(global.args[0]))
            }),
            _ => self.execute(global, Lanes::ALL),
        }
    }

    /// Returns the lanes that come back, and the id that each returned.
    fn call(
        &mut self,
        callee: u32,
        arguments: &[u32],
        lanes: Lanes,
    ) -> Result<(Lanes, [u32; Lanes::COUNT]), Error> {
        let mut functions = self.module.functions.iter();
        let function = functions
            .find(|it| it.id() == callee)
            .expect("the module is valid");
        let params = function
            .head
            .iter()
            .filter(|it| it.op() == Op::FunctionParameter);
        for (param, &argument) in params.zip(arguments) {
            self.define(param.id, lanes, |this, lane| {
                Ok(this.value(argument, lane).clone())
            })?;
        }
        let order = structured_order(function);
        let mut waiting: FxHashMap<u32, Lanes> = [(order[0].label, lanes)].into_iter().collect();
        let mut came_from = [0; Lanes::COUNT];
        let (mut returned, mut results) = (Lanes::NONE, [0; Lanes::COUNT]);
        while let Some((block, lanes)) =
            (order.iter()).find_map(|&it| Some((it, waiting.remove(&it.label)?)))
        {
            self.observe(Sight::Block(block.label), Lanes::ALL, |_, one, other| {
                lanes.has(one) == lanes.has(other)
            });
            self.enter(block, lanes, &came_from)?;
            let lanes = self.run_body(block, lanes)?;
            let exit = block.terminator();
            match exit.op() {
                Op::Return | Op::ReturnValue => {
                    for lane in lanes.iter() {
                        returned.insert(lane);
                        results[lane] = exit.args.first().copied().unwrap_or(0);
                    }
                }
                Op::Unreachable if lanes != Lanes::NONE => {
                    return Err(Error(format!("%{} is reached", block.label)));
                }
                _ if block.targets().len() == 0 => {}
                _ => {
                    let targets = self.choose_targets(block, lanes)?;
                    for lane in lanes.iter() {
                        came_from[lane] = block.label;
                        waiting.entry(targets[lane]).or_default().insert(lane);
                    }
                }
            }
        }
        Ok((returned, results))
    }

    /// Sets all phis at once.
    fn enter(&mut self, block: &Block, lanes: Lanes, came_from: &[u32]) -> Result<(), Error> {
        let incoming = |phi: &Inst, lane: usize| match phi.incoming(came_from[lane]) {
            Some(id) if lanes.has(lane) => self.value(id, lane).clone(),
            _ => Value::Undefined,
        };
        let all_incoming = |phi| Lanes::ALL.iter().map(|lane| incoming(phi, lane)).collect();
        let values: Vec<Vec<Value>> = block.phis().map(all_incoming).collect();
        for (phi, values) in block.phis().zip(values) {
            self.define(phi.id, lanes, |_, lane| Ok(values[lane].clone()))?;
        }
        Ok(())
    }

    /// Returns the lanes that no call has killed.
    fn run_body(&mut self, block: &Block, mut lanes: Lanes) -> Result<Lanes, Error> {
        for inst in &block.insts {
            match inst.op() {
                _ if inst.is_merge() || inst.is_terminator() || lanes == Lanes::NONE => {}
                Op::Phi => {}
                Op::FunctionCall => {
                    let results;
                    (lanes, results) = self.call(inst.args[0], &inst.args[1..], lanes)?;
                    self.define(inst.id, lanes, |this, lane| {
                        Ok(this.value(results[lane], lane).clone())
                    })?;
                }
                _ => self.execute(inst, lanes)?,
            }
        }
        Ok(lanes)
    }

    fn choose_targets(
        &mut self,
        block: &Block,
        lanes: Lanes,
    ) -> Result<[u32; Lanes::COUNT], Error> {
        let (exit, mut targets) = (block.terminator(), [0; Lanes::COUNT]);
        for lane in lanes.iter() {
            let edge = match (exit.op(), self.value(exit.args[0], lane).scalar()) {
                (Op::Branch, _) => 0,
                (_, Some(value)) => block.edge_for(value.into()),
                (_, None) => return Err(Error(format!("{exit} tests an undefined value"))),
            };
            targets[lane] = block.targets().nth(edge).expect("the edge is the block's");
        }
        self.observe(Sight::Branch(block.label), lanes, |_, one, other| {
            targets[one] == targets[other]
        });
        Ok(targets)
    }

    fn value(&self, id: u32, lane: usize) -> &Value {
        self.values[id as usize]
            .get(lane)
            .unwrap_or(&Value::Undefined)
    }

    fn define(
        &mut self,
        id: u32,
        lanes: Lanes,
        mut compute: impl FnMut(&mut Self, usize) -> Result<Value, Error>,
    ) -> Result<(), Error> {
        self.values[id as usize].resize(Lanes::COUNT, Value::Undefined);
        for lane in lanes.iter() {
            self.values[id as usize][lane] = compute(self, lane)?;
        }
        self.observe(Sight::Value(id), lanes, |this, one, other| {
            this.value(id, one).may_equal(this.value(id, other))
        });
        Ok(())
    }

    fn observe(&mut self, sight: Sight, lanes: Lanes, agree: impl Fn(&Self, usize, usize) -> bool) {
        let mut differing = self.observations.remove(&sight).unwrap_or_default();
        for &group in self.layout.groups() {
            let differs = |lane: usize| {
                let mut peers = self.layout.peers(group, lane, lanes);
                peers.next().is_some_and(|first| !agree(self, first, lane))
            };
            if !differing.contains(&group) && lanes.iter().any(differs) {
                differing.push(group);
            }
        }
        self.observations.insert(sight, differing);
    }
}

/// Reverse postorder, with each construct before its continue target and its merge block.
fn structured_order(function: &Function) -> Vec<&Block> {
    fn visit(at: usize, successors: &[Vec<usize>], seen: &mut [bool], order: &mut Vec<usize>) {
        if !std::mem::replace(&mut seen[at], true) {
            for &next in &successors[at] {
                visit(next, successors, seen, order);
            }
            order.push(at);
        }
    }
    let (mut seen, mut order) = (vec![false; function.blocks.len()], Vec::new());
    visit(0, &function.structural_successors(), &mut seen, &mut order);
    order.iter().rev().map(|&it| &function.blocks[it]).collect()
}
