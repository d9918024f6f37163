//! Runs one invocation of a compute shader that has only scalar integers and one storage buffer.
//!
//! Merge instructions are ignored, so any graph runs. An undefined value may flow anywhere except
//! into a branch, an index or the buffer.

use spirv::{Op, StorageClass};

use crate::raw::{Block, Function, Inst, Malformed, Module};
use crate::scalar;

/// How many blocks a run may enter.
const BLOCK_LIMIT: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("cannot run `{0}`")]
    Unsupported(Inst),
    #[error("the behaviour of `{0}` is undefined here")]
    Undefined(Inst),
    #[error("the shader is still running at the limit on blocks")]
    Endless,
}

/// Runs the first entry point of `words` on `buffer`.
pub fn run(words: &[u32], buffer: &mut [u32]) -> Result<(), Error> {
    trace(words, buffer).map(drop)
}

/// Like [`run`], and returns the labels of each edge that is taken, in order. A call is an edge
/// from label 0.
pub fn trace(words: &[u32], buffer: &mut [u32]) -> Result<Vec<(u32, u32)>, Error> {
    match trace_start(words, buffer, BLOCK_LIMIT)? {
        (edges, None) => Ok(edges),
        (_, Some(error)) => Err(error),
    }
}

/// The edges that a run has taken, and the error that stopped it, if any did.
pub type Start = (Vec<(u32, u32)>, Option<Error>);

/// Like [`trace`], for a shader that need not terminate: it is stopped after `max_blocks`, or at an
/// error.
pub fn trace_start(words: &[u32], buffer: &mut [u32], max_blocks: usize) -> Result<Start, Error> {
    let module = Module::parse(words)?;
    let ids = module.bound as usize;
    let mut machine = Machine {
        module: &module,
        buffer,
        values: vec![Value::Undefined; ids],
        variables: vec![Value::Undefined; ids],
        widths: vec![64; ids],
        edges: Vec::new(),
        max_blocks,
    };
    for inst in module.insts() {
        machine.widths[inst.id as usize] = match inst.op() {
            Op::TypeInt => inst.args[0],
            _ => machine.widths[inst.ty as usize],
        };
    }
    for inst in module.globals.iter().filter(|inst| inst.ty != 0) {
        // A global that cannot be evaluated matters only if it is used.
        machine.values[inst.id as usize] = machine.evaluate(inst).unwrap_or(Value::Undefined);
    }
    let entry = module
        .globals
        .iter()
        .find(|inst| inst.op() == Op::EntryPoint);
    let outcome = machine.call(entry.ok_or(Malformed("no entry point"))?.args[1], &[]);
    Ok((machine.edges, outcome.err()))
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Undefined,
    Scalar(u64),
    /// A pointer to the buffer or to its array.
    Buffer,
    /// A pointer to one word of the buffer.
    Word(usize),
    /// A pointer to the scalar variable with this id.
    Variable(usize),
}

/// The tables are indexed by id. Shaders do not recurse, so calls need no frames.
struct Machine<'a> {
    module: &'a Module,
    buffer: &'a mut [u32],
    values: Vec<Value>,
    variables: Vec<Value>,
    widths: Vec<u32>,
    edges: Vec<(u32, u32)>,
    max_blocks: usize,
}

impl Machine<'_> {
    fn get(&self, id: u32) -> Value {
        self.values[id as usize]
    }

    fn scalar(&self, id: u32) -> Option<u64> {
        match self.get(id) {
            Value::Scalar(value) => Some(value),
            _ => None,
        }
    }

    fn call(&mut self, id: u32, args: &[u32]) -> Result<Value, Error> {
        let function = self
            .module
            .functions
            .iter()
            .find(|function| function.id() == id);
        let function = function.filter(|function| !function.blocks.is_empty());
        let function = function.ok_or(Malformed("a call to a function without a body"))?;
        let params = function
            .head
            .iter()
            .filter(|inst| inst.op() == Op::FunctionParameter);
        for (param, &arg) in params.zip(args) {
            self.values[param.id as usize] = self.get(arg);
        }
        self.body(function)
    }

    fn body(&mut self, function: &Function) -> Result<Value, Error> {
        let positions = function.positions();
        let (mut from, mut block) = (0, &function.blocks[0]);
        loop {
            if self.edges.len() == self.max_blocks {
                return Err(Error::Endless);
            }
            self.edges.push((from, block.label));
            for inst in block
                .insts
                .iter()
                .filter(|inst| inst.op() != Op::Phi && !inst.is_terminator())
            {
                self.values[inst.id as usize] = self.evaluate(inst)?;
            }
            let last = block.terminator();
            let edge = match last.op() {
                Op::Return => return Ok(Value::Undefined),
                Op::ReturnValue => return Ok(self.get(last.args[0])),
                Op::Branch => Some(0),
                Op::BranchConditional | Op::Switch => {
                    self.scalar(last.args[0]).map(|value| block.edge_for(value))
                }
                _ => None,
            };
            let target = edge.and_then(|edge| positions.get(&block.targets().nth(edge)?));
            let next = &function.blocks[*target.ok_or_else(|| Error::Undefined(last.clone()))?];
            self.pass_arguments(block.label, next)?;
            (from, block) = (block.label, next);
        }
    }

    /// Evaluates the phis of `block` all at once.
    fn pass_arguments(&mut self, parent: u32, block: &Block) -> Result<(), Error> {
        let mut passed = Vec::new();
        for phi in block.phis() {
            let value = phi
                .incoming(parent)
                .ok_or_else(|| Error::Undefined(phi.clone()))?;
            passed.push((phi.id, self.get(value)));
        }
        for (id, value) in passed {
            self.values[id as usize] = value;
        }
        Ok(())
    }

    fn evaluate(&mut self, inst: &Inst) -> Result<Value, Error> {
        let args = inst.args.as_slice();
        Ok(match inst.op() {
            Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge | Op::Undef => {
                Value::Undefined
            }
            Op::Constant | Op::ConstantFalse | Op::ConstantNull => Value::Scalar(inst.bits()),
            Op::ConstantTrue | Op::GroupNonUniformElect => Value::Scalar(1),
            Op::CopyObject => self.get(args[0]),
            Op::Select => match self.scalar(args[0]) {
                Some(condition) => self.get(args[if condition != 0 { 1 } else { 2 }]),
                None => Value::Undefined,
            },
            Op::CopyMemory => {
                let (Value::Variable(target), Value::Variable(source)) =
                    (self.get(args[0]), self.get(args[1]))
                else {
                    return Err(Error::Unsupported(inst.clone()));
                };
                self.variables[target] = self.variables[source];
                Value::Undefined
            }
            Op::FunctionCall => self.call(args[0], &args[1..])?,
            Op::Variable | Op::AccessChain | Op::Load | Op::Store => self
                .access(inst)
                .ok_or_else(|| Error::Undefined(inst.clone()))?,
            _ => self
                .compute(inst)
                .ok_or_else(|| Error::Unsupported(inst.clone()))?,
        })
    }

    fn access(&mut self, inst: &Inst) -> Option<Value> {
        const BUFFER_CLASSES: [u32; 2] = [
            StorageClass::StorageBuffer as u32,
            StorageClass::Uniform as u32,
        ];
        let (id, args) = (inst.id as usize, inst.args.as_slice());
        if inst.op() == Op::Variable {
            self.variables[id] = args
                .get(1)
                .map_or(Value::Undefined, |&initial| self.get(initial));
            return Some(if BUFFER_CLASSES.contains(&args[0]) {
                Value::Buffer
            } else {
                Value::Variable(id)
            });
        }
        match (inst.op(), self.get(args[0]), &args[1..]) {
            (Op::AccessChain, Value::Buffer, &[_, index]) => {
                return Some(Value::Word(self.scalar(index)? as usize));
            }
            (Op::Load, Value::Word(index), _) => {
                return Some(Value::Scalar((*self.buffer.get(index)?).into()));
            }
            (Op::Load, Value::Variable(id), _) => return Some(self.variables[id]),
            (Op::Store, Value::Word(index), _) => {
                *self.buffer.get_mut(index)? = self.scalar(args[1])? as u32
            }
            (Op::Store, Value::Variable(id), _) => self.variables[id] = self.get(args[1]),
            _ => return None,
        }
        Some(Value::Undefined)
    }

    fn compute(&self, inst: &Inst) -> Option<Value> {
        let op = inst.op();
        let value = |&id: &u32| self.values.get(id as usize).and_then(|_| self.scalar(id));
        let known: Vec<Option<u64>> = inst.args.iter().map(value).collect();
        let operands: Vec<u64> = known.iter().map(|operand| operand.unwrap_or(1)).collect();
        let width = *self.widths.get(*inst.args.first()? as usize)?;
        let truth = scalar::predicate(op, &operands, width).map(u64::from);
        let result = truth.or_else(|| scalar::arithmetic(op, &operands))?;
        let is_absorbed = scalar::absorbing(op).is_some_and(|value| known.contains(&Some(value)));
        Some(match known.contains(&None) && !is_absorbed {
            true => Value::Undefined,
            false => Value::Scalar(scalar::truncate(result, self.widths[inst.id as usize])),
        })
    }
}
