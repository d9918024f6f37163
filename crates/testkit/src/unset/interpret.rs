//! Runs one invocation, and keeps with each scalar whether it has been set.
//!
//! It knows the instructions that compilers make of [the programs](super::source), and panics at any other.

use fxhash::{FxHashMap, FxHashSet};
use spirv::{Op, StorageClass};

use super::INPUTS;
use crate::raw::{Function, Inst, Module};
use crate::scalar::{absorbing, arithmetic, predicate, truncate};

/// How a run ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// No unset value has mattered. These are the words of the buffer.
    Clean(Vec<u32>),
    /// An unset value has reached the buffer, a branch or an index.
    Unset {
        /// The variable or the `OpUndef` that it came from.
        origin: u32,
        /// Whether it was in a variable that the module accesses through a computed index.
        is_from_indexed_array: bool,
    },
}

/// Runs the entry point with these first words in its buffer.
pub fn run(module: &Module, inputs: [u32; INPUTS]) -> Outcome {
    let mut machine = Machine {
        module,
        declarations: module.globals.iter().map(|it| (it.id, it)).collect(),
        values: FxHashMap::default(),
        variables: FxHashMap::default(),
        buffer: inputs.into_iter().chain([0; 2]).collect(),
        indexed: FxHashSet::default(),
    };
    let chains = module
        .insts()
        .filter(|it| matches!(it.op(), Op::AccessChain | Op::InBoundsAccessChain));
    let computed = chains.filter(|it| {
        it.args[1..]
            .iter()
            .any(|it| !machine.declarations.contains_key(it))
    });
    machine.indexed = computed.map(|it| it.args[0]).collect();
    let entry = module.globals.iter().find(|it| it.op() == Op::EntryPoint);
    let result = (module.globals.iter().try_for_each(|it| machine.declare(it)))
        .and_then(|()| machine.call(entry.expect("it has an entry point").args[1], Vec::new()));
    match result {
        Ok(_) => Outcome::Clean(machine.buffer),
        Err(Unset {
            origin,
            is_from_indexed_array,
        }) => Outcome::Unset {
            origin,
            is_from_indexed_array,
        },
    }
}

#[derive(Clone, Copy, Debug)]
struct Unset {
    origin: u32,
    is_from_indexed_array: bool,
}

type Scalar = Result<u64, Unset>;

#[derive(Clone, Debug)]
enum Value {
    Scalar(Scalar),
    Composite(Vec<Value>),
    /// A variable, and the indexes into it.
    Pointer(u32, Vec<usize>),
}

impl Value {
    fn scalar(&self) -> Scalar {
        match self {
            Self::Scalar(scalar) => *scalar,
            other => panic!("{other:?} is no scalar"),
        }
    }

    /// The parts of a composite. Anything else is its own only part.
    fn parts(&self) -> &[Self] {
        match self {
            Self::Composite(parts) => parts,
            other => std::slice::from_ref(other),
        }
    }

    fn part_mut(&mut self, indexes: impl IntoIterator<Item = usize>) -> &mut Self {
        indexes.into_iter().fold(self, |value, index| match value {
            Self::Composite(parts) => &mut parts[index],
            other => panic!("{other:?} has no parts"),
        })
    }

    fn note_indexed(&mut self) {
        match self {
            Self::Scalar(Err(unset)) => unset.is_from_indexed_array = true,
            Self::Composite(parts) => parts.iter_mut().for_each(Self::note_indexed),
            _ => {}
        }
    }
}

struct Machine<'m> {
    module: &'m Module,
    declarations: FxHashMap<u32, &'m Inst>,
    values: FxHashMap<u32, Value>,
    /// What each Function and Private variable holds.
    variables: FxHashMap<u32, Value>,
    buffer: Vec<u32>,
    /// The variables that are accessed through a computed index.
    indexed: FxHashSet<u32>,
}

impl Machine<'_> {
    fn declare(&mut self, inst: &Inst) -> Result<(), Unset> {
        let value = match inst.op() {
            Op::Constant => Value::Scalar(Ok(inst.bits())),
            Op::ConstantTrue => Value::Scalar(Ok(1)),
            Op::ConstantFalse | Op::ConstantNull => self.filled(inst.ty, Ok(0)),
            Op::ConstantComposite | Op::Variable | Op::Undef => return self.execute(inst),
            _ => return Ok(()),
        };
        self.values.insert(inst.id, value);
        Ok(())
    }

    /// A value of the type `ty` that has `scalar` everywhere.
    fn filled(&self, ty: u32, scalar: Scalar) -> Value {
        let Inst { args, .. } = self.declarations[&ty];
        let repeated = |count: usize| vec![self.filled(args[0], scalar); count];
        match self.declarations[&ty].op() {
            Op::TypeVector => Value::Composite(repeated(args[1] as usize)),
            Op::TypeArray => {
                Value::Composite(repeated(self.declarations[&args[1]].bits() as usize))
            }
            Op::TypeStruct => {
                Value::Composite(args.iter().map(|&it| self.filled(it, scalar)).collect())
            }
            _ => Value::Scalar(scalar),
        }
    }

    fn unset(&self, ty: u32, origin: u32) -> Value {
        self.filled(
            ty,
            Err(Unset {
                origin,
                is_from_indexed_array: false,
            }),
        )
    }

    fn call(&mut self, id: u32, arguments: Vec<Value>) -> Result<Value, Unset> {
        let function: &Function =
            (self.module.functions.iter().find(|it| it.id() == id)).expect("it has a body");
        let params = function
            .head
            .iter()
            .filter(|it| it.op() == Op::FunctionParameter);
        self.values.extend(params.map(|it| it.id).zip(arguments));
        let (positions, mut block) = (function.positions(), &function.blocks[0]);
        loop {
            for inst in block.insts.iter().filter(|it| !it.is_terminator()) {
                self.execute(inst)?;
            }
            let (last, targets) = (block.terminator(), Vec::from_iter(block.targets()));
            let label = match last.op() {
                Op::Return => return Ok(Value::Composite(Vec::new())),
                Op::ReturnValue => return Ok(self.values[&last.args[0]].clone()),
                _ if targets.iter().all(|it| *it == targets[0]) => targets[0],
                Op::BranchConditional => {
                    targets[usize::from(self.values[&last.args[0]].scalar()? == 0)]
                }
                _ => targets[block.edge_for(self.values[&last.args[0]].scalar()?)],
            };
            let next = &function.blocks[positions[&label]];
            let argument = |phi: &Inst| {
                self.values[&phi.incoming(block.label).expect("it has this parent")].clone()
            };
            let arguments: Vec<_> = next.phis().map(|phi| (phi.id, argument(phi))).collect();
            self.values.extend(arguments);
            block = next;
        }
    }

    fn execute(&mut self, inst: &Inst) -> Result<(), Unset> {
        let args = &inst.args[..];
        let operands = |ids: &[u32]| Vec::from_iter(ids.iter().map(|it| self.values[it].clone()));
        let literals = |words: &[u32]| Vec::from_iter(words.iter().map(|&it| it as usize));
        let value = match inst.op() {
            Op::Phi | Op::SelectionMerge | Op::LoopMerge | Op::Line | Op::NoLine | Op::Nop => {
                return Ok(());
            }
            Op::ExtInst
                if (self.module.import_name(args[0]))
                    .is_some_and(|it| it.starts_with("NonSemantic.")) =>
            {
                return Ok(());
            }
            Op::Undef => self.unset(inst.ty, inst.id),
            Op::Variable => {
                if [StorageClass::Function as u32, StorageClass::Private as u32].contains(&args[0])
                {
                    let initial = operands(&args[1..]).pop();
                    let pointee = self.declarations[&inst.ty].args[1];
                    self.variables.insert(
                        inst.id,
                        initial.unwrap_or_else(|| self.unset(pointee, inst.id)),
                    );
                }
                Value::Pointer(inst.id, Vec::new())
            }
            Op::AccessChain | Op::InBoundsAccessChain => {
                let (variable, mut path) = self.pointer(args[0]);
                for index in operands(&args[1..]) {
                    path.push(index.scalar()? as usize);
                }
                Value::Pointer(variable, path)
            }
            Op::Load => self.load(args[0]),
            Op::Store => return self.store(args[0], self.values[&args[1]].clone()),
            Op::FunctionCall => self.call(args[0], operands(&args[1..]))?,
            Op::CopyObject | Op::CopyLogical => self.values[&args[0]].clone(),
            Op::CompositeConstruct if self.declarations[&inst.ty].op() == Op::TypeVector => {
                Value::Composite(
                    operands(args)
                        .iter()
                        .flat_map(Value::parts)
                        .cloned()
                        .collect(),
                )
            }
            Op::CompositeConstruct | Op::ConstantComposite => Value::Composite(operands(args)),
            Op::CompositeExtract => self.values[&args[0]]
                .clone()
                .part_mut(literals(&args[1..]))
                .clone(),
            Op::CompositeInsert => {
                let mut composite = self.values[&args[1]].clone();
                *composite.part_mut(literals(&args[2..])) = self.values[&args[0]].clone();
                composite
            }
            Op::VectorShuffle => {
                let both =
                    Vec::from_iter(operands(&args[..2]).iter().flat_map(Value::parts).cloned());
                // An optimizer leaves out a component that nothing reads.
                let pick = |&index: &u32| {
                    both.get(index as usize)
                        .cloned()
                        .unwrap_or(Value::Scalar(Ok(0)))
                };
                Value::Composite(args[2..].iter().map(pick).collect())
            }
            op => by_component(op, &operands(args)),
        };
        self.values.insert(inst.id, value);
        Ok(())
    }

    fn pointer(&self, id: u32) -> (u32, Vec<usize>) {
        match &self.values[&id] {
            Value::Pointer(variable, path) => (*variable, path.clone()),
            other => panic!("{other:?} is no pointer"),
        }
    }

    fn load(&mut self, pointer: u32) -> Value {
        let (variable, path) = self.pointer(pointer);
        let Some(whole) = self.variables.get_mut(&variable) else {
            return Value::Scalar(Ok(self.buffer[path[path.len() - 1]].into()));
        };
        let mut value = whole.part_mut(path).clone();
        if self.indexed.contains(&variable) {
            value.note_indexed();
        }
        value
    }

    fn store(&mut self, pointer: u32, value: Value) -> Result<(), Unset> {
        let (variable, path) = self.pointer(pointer);
        match self.variables.get_mut(&variable) {
            Some(whole) => *whole.part_mut(path) = value,
            None => self.buffer[path[path.len() - 1]] = value.scalar()? as u32,
        }
        Ok(())
    }
}

fn by_component(op: Op, operands: &[Value]) -> Value {
    if let (Op::Select, [Value::Scalar(Ok(condition)), yes, no]) = (op, operands) {
        return if *condition != 0 { yes } else { no }.clone();
    }
    if let Some(Value::Composite(parts)) = operands.last() {
        let component = |index: usize| {
            let part = |it: &Value| it.parts()[index.min(it.parts().len() - 1)].clone();
            by_component(op, &Vec::from_iter(operands.iter().map(part)))
        };
        return Value::Composite((0..parts.len()).map(component).collect());
    }
    let scalars = Vec::from_iter(operands.iter().map(Value::scalar));
    if let Some(decisive) =
        absorbing(op).filter(|&bits| scalars.iter().any(|it| it.is_ok_and(|it| it == bits)))
    {
        return Value::Scalar(Ok(decisive));
    }
    Value::Scalar(Result::from_iter(scalars).map(|bits: Vec<u64>| {
        let result = (predicate(op, &bits, 32).map(u64::from)).or_else(|| arithmetic(op, &bits));
        truncate(result.unwrap_or_else(|| panic!("{op:?} is not known")), 32)
    }))
}
