//! Runs one function from each original instruction to the next, evaluating the glue between.

use spirv::Op;

use super::program::{Place, Program, Role, Step};
use super::value::{Plan, Symbol, Value};
use super::{Fault, Mismatch};
use crate::scalar::{absorbing, predicate};

/// Gives symbols their concrete values.
pub(super) trait Oracle {
    /// The value of `symbol`, which `block` needs.
    fn value(&mut self, symbol: Symbol, block: usize) -> u64;

    /// The value of an undefined condition, which only the original may ask for first.
    fn guess(&mut self, symbol: Symbol, block: usize) -> Option<u64>;
}

impl Oracle for &Plan {
    fn value(&mut self, symbol: Symbol, _: usize) -> u64 {
        Plan::value(self, symbol)
    }

    fn guess(&mut self, symbol: Symbol, _: usize) -> Option<u64> {
        self.choices.get(&symbol).copied()
    }
}

/// A branch that was taken.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) block: usize,
    pub(super) edge: usize,
    /// Whether a symbol decided it.
    pub(super) was_open: bool,
}

pub(super) struct Machine<'a> {
    pub(super) program: &'a Program<'a>,
    /// By id. A new variable's id holds its contents.
    values: Vec<Value>,
    next: Place,
    /// How many original instructions have run.
    pub(super) count: usize,
    /// Every branch of the walk so far.
    pub(super) turns: Vec<Turn>,
    arguments: Vec<Value>,
}

impl<'a> Machine<'a> {
    pub(super) fn new(program: &'a Program<'a>) -> Self {
        let values = program.side.initial_values();
        Self {
            program,
            values,
            next: (0, 0),
            count: 0,
            turns: Vec::new(),
            arguments: Vec::new(),
        }
    }

    pub(super) fn restart(&mut self) {
        (self.next, self.count) = ((0, 0), 0);
        self.turns.clear();
    }

    pub(super) fn get(&self, id: u32) -> Value {
        self.values[id as usize]
    }

    pub(super) fn block(&self) -> usize {
        self.next.0
    }

    /// The labels passed so far.
    pub(super) fn path(&self) -> Vec<u32> {
        let blocks = self
            .turns
            .iter()
            .map(|turn| turn.block)
            .chain([self.block()]);
        blocks.map(|block| self.program.label(block)).collect()
    }

    /// More branches than this with no original instruction between them count as an endless loop.
    pub(super) fn patience(&self) -> usize {
        16 + 4 * self.program.code.len()
    }

    /// Runs the next original instruction, unless `patience` branches pass without one.
    pub(super) fn advance(
        &mut self,
        oracle: &mut impl Oracle,
        patience: usize,
    ) -> Result<Option<Place>, Mismatch> {
        let limit = self.turns.len() + patience;
        while self.turns.len() < limit {
            let place = self.next;
            let Some(step) = self.program.code[place.0].steps.get(place.1) else {
                self.branch(oracle)?;
                continue;
            };
            self.next.1 += 1;
            let (id, value) = match step.role {
                Role::Opaque => (step.inst.id, Value::Symbol(Symbol::Instance(self.count))),
                Role::Rebuildable | Role::Rebuilt => (step.inst.id, self.derive(step)),
                Role::Glue if step.inst.op() == Op::Store => {
                    (step.inst.args[0], self.get(step.inst.args[1]))
                }
                Role::Glue => (step.inst.id, self.glue(step, oracle)),
            };
            self.values[id as usize] = value;
            if matches!(step.role, Role::Opaque | Role::Rebuildable) {
                self.count += 1;
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    fn derive(&self, step: &Step) -> Value {
        let inst = step.inst;
        let operand = |(slot, &word): (usize, &u32)| match step.slots.contains(&slot) {
            true => self.get(word),
            false => Value::Constant(word.into()),
        };
        let operands: Vec<Value> = inst.args.iter().enumerate().map(operand).collect();
        if operands.contains(&Value::Undefined) {
            return Value::Undefined;
        }
        let non_uniform = self.program.side.is_non_uniform(inst.id);
        Value::Symbol(Symbol::derived((
            inst.opcode,
            inst.ty,
            non_uniform,
            operands,
        )))
    }

    fn concrete(&self, id: u32, oracle: &mut impl Oracle) -> Option<u64> {
        match self.get(id) {
            Value::Constant(value) => Some(value),
            Value::Symbol(symbol) => Some(oracle.value(symbol, self.block())),
            Value::Undefined => oracle.guess(Symbol::Guess(self.count), self.block()),
        }
    }

    fn glue(&self, step: &Step, oracle: &mut impl Oracle) -> Value {
        let (op, args) = (step.inst.op(), step.inst.args.as_slice());
        match op {
            Op::Variable => args
                .get(1)
                .map_or(Value::Undefined, |&initial| self.get(initial)),
            Op::Load => self.get(args[0]),
            Op::Select => match self.concrete(args[0], oracle) {
                Some(condition) => self.get(args[if condition != 0 { 1 } else { 2 }]),
                None => Value::Undefined,
            },
            _ => {
                let operands: Vec<_> = args
                    .iter()
                    .filter_map(|&id| self.concrete(id, oracle))
                    .collect();
                let width = self.program.side.width(args[0]).unwrap_or(64);
                let truth = predicate(op, &operands, width).map(u64::from);
                let absorbed = || absorbing(op).filter(|value| operands.contains(value));
                truth
                    .or_else(absorbed)
                    .map_or(Value::Undefined, Value::Constant)
            }
        }
    }

    fn branch(&mut self, oracle: &mut impl Oracle) -> Result<(), Mismatch> {
        let block = self.block();
        let (code, label) = (&self.program.code[block], self.program.label(block));
        let mut turn = Turn {
            block,
            edge: 0,
            was_open: false,
        };
        if let Some(tested) = code.tested {
            let undefined = || {
                Fault::UndefinedBranch.with(format!("%{label} branches on the undefined %{tested}"))
            };
            turn.edge = code.edge_for(self.concrete(tested, oracle).ok_or_else(undefined)?);
            turn.was_open = matches!(self.get(tested), Value::Symbol(_));
        }
        self.turns.push(turn);
        self.next = (code.targets[turn.edge], 0);
        self.pass_arguments(label)
    }

    /// Evaluates the phis of the block just entered, all at once.
    fn pass_arguments(&mut self, parent: u32) -> Result<(), Mismatch> {
        let phis = &self.program.code[self.block()].phis;
        for phi in phis {
            let missing = || Fault::Malformed.with(format!("`{phi}` has no pair for %{parent}"));
            self.arguments
                .push(self.get(phi.incoming(parent).ok_or_else(missing)?));
        }
        for (phi, value) in phis.iter().zip(self.arguments.drain(..)) {
            self.values[phi.id as usize] = value;
        }
        Ok(())
    }
}
