//! Wegman and Zadeck's "Constant Propagation with Conditional Branches" (1991), over all functions at once.
//!
//! Each value, each version of a variable, each edge and each function's result is a cell. Cells start
//! without a value, and only tasks of executable code give them one. Each input of a phi, a join or a call
//! is a task of its own, so a task reads few cells, and the total work is near-linear.
//!
//! A pointer parameter is treated as a variable that is copied in and out. That is sound while every
//! executable call passes a whole variable that the callee can reach in no other way. Any other call marks
//! the parameter as aliased, and all loads through it become unknown.

use std::ops::Range;

use super::cells::Cells;
use super::memory::{Memory, Version, derives_pointer, is_plain_access, tracked_pointee};
use super::operations::{Evaluator, Path};
use super::value::Value;
use super::{Folding, Solution, edge_for};
use crate::analysis::Cfg;
use crate::binary::{Decoration, Id, Instruction, Opcode};
use crate::collections::{Map, Set};
use crate::module::{Block, BlockId, Function, Module, callee};

/// How many nested access chains are followed to find the part of a variable that a pointer chooses.
const MAX_CHAINS: usize = 16;

/// The linkage type of a definition that no other module can replace.
const EXPORT: u32 = 0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Value(Id),
    /// Raised when control can pass from the first label to the second.
    Edge(Id, Id),
    /// What this function returns.
    Result(Id),
    /// The content of a variable, or of the memory that a parameter points to.
    Content(Id, Version),
    /// The content of the memory that this parameter points to, as its function returns.
    Output(Id),
    /// Raised when this parameter may point to memory that can also change in another way.
    Aliased(Id),
}

/// A unit of work for the solver. Instructions are identified by their offsets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Task {
    /// Starts the tasks of the block that has this label instruction.
    Block(u32),
    Instruction(u32),
    /// Passes `value` to `phi` if the edge between the two labels is executable.
    Phi {
        phi: Id,
        value: Id,
        edge: (Id, Id),
    },
    /// Passes the content of `root` at the terminator `exit` to its join in the block `target`.
    Join {
        root: Id,
        exit: u32,
        target: BlockId,
    },
    /// Passes `argument` to `param`. It is `exclusive` if no other argument points into the same root.
    Argument {
        call: u32,
        argument: Id,
        param: Option<Id>,
        exclusive: bool,
    },
    /// Passes what `param` points to at the return instruction `exit` back to the callers.
    Output {
        param: Id,
        exit: u32,
    },
}

pub(super) fn solve(folding: &Folding<'_>) -> Solution {
    let module = folding.module;
    let well_formed = module.functions().filter(|it| it.faults().is_empty());
    let has_roots = |function: &Function<'_>| {
        let declarations = function
            .instructions()
            .filter(|it| matches!(it.opcode(), Opcode::Variable | Opcode::FunctionParameter));
        (declarations.filter_map(Instruction::result_id))
            .any(|id| tracked_pointee(module, &folding.shapes, id).is_some())
    };
    let cfgs: Vec<_> = well_formed
        .filter(has_roots)
        .map(|it| (it, Cfg::new(it)))
        .collect();
    let memories = (cfgs.iter())
        .filter_map(|(it, cfg)| Some((it.id(), Memory::new(*it, cfg, &folding.shapes)?)));
    let mut solver = Solver {
        module,
        folding,
        memories: &memories.collect(),
        cells: Cells::new(),
        executable: Set::default(),
    };
    for function in externally_callable(module) {
        solver.enter(function);
        for param in function.params() {
            solver.cells.merge(Key::Value(param.id()), Value::unknown());
            solver.cells.raise(Key::Aliased(param.id()));
        }
    }
    while let Some(task) = solver.cells.next_task() {
        solver.run(task);
    }
    let values = solver.cells.into_values().filter_map(|cell| match cell {
        (Key::Value(id), value) if !value.is_unknown() => Some((id, value)),
        _ => None,
    });
    Solution {
        values: values.collect(),
        executable: solver.executable,
    }
}

/// The functions that may run without an `OpFunctionCall` of this module: those that are exported, and
/// those that any other instruction uses, as `OpEntryPoint` and `OpEnqueueKernel` do.
fn externally_callable<'m>(module: &'m Module<'m>) -> impl Iterator<Item = Function<'m>> {
    let mut used = Set::default();
    for user in module.instructions() {
        let is_mention = user.opcode().role().is_annotation() || module.facts(user).is_debug_info();
        let mut visit = |id, index| {
            if module.is_function(id) && (user.opcode(), index) != (Opcode::FunctionCall, 3) {
                used.insert(id);
            }
        };
        if !is_mention && module.visit_ids(user, &mut visit).is_err() {
            user.words_from(1)
                .iter()
                .for_each(|&word| visit(Id(word), 0));
        }
    }
    (module.functions()).filter(move |it| used.contains(&it.id()) || linkage(*it).is_some())
}

fn linkage(function: Function<'_>) -> Option<u32> {
    let decoration =
        (function.module()).decoration(function.id(), Decoration::LinkageAttributes)?;
    decoration.words().last().copied()
}

/// The solver's state. Methods that return `None` have either nothing to do, or must wait for a
/// cell that has no value yet.
struct Solver<'a> {
    module: &'a Module<'a>,
    folding: &'a Folding<'a>,
    /// The tracked memory of each function, by its id.
    memories: &'a Map<Id, Memory<'a>>,
    cells: Cells<Key, Task>,
    executable: Set<Id>,
}

impl<'a> Solver<'a> {
    fn run(&mut self, task: Task) -> Option<()> {
        let at = |offset| self.module.instruction_at(offset);
        match task {
            Task::Block(label) => self.start(self.module.block_of(at(label))?),
            Task::Instruction(offset) => self.execute(at(offset), task)?,
            Task::Phi { phi, value, edge } => {
                self.cells.read(Key::Edge(edge.0, edge.1), task)?;
                let value = self.value(value, task)?;
                self.merge(Key::Value(phi), value);
            }
            Task::Join { root, exit, target } => {
                let (exit, source) = (at(exit), self.module.block_of(at(exit))?);
                let edge = Key::Edge(source.label(), source.function().block(target).label());
                self.cells.read(edge, task)?;
                let content = self.content(root, exit, task)?;
                self.merge(Key::Content(root, Version::Join(target)), content);
            }
            Task::Argument {
                call,
                argument,
                param,
                exclusive,
            } => self.pass(at(call), argument, param, exclusive, task)?,
            Task::Output { param, exit } => {
                let content = self.content(param, at(exit), task)?;
                self.merge(Key::Output(param), content);
            }
        }
        Some(())
    }

    fn merge(&mut self, key: Key, value: Value) {
        let value = match key {
            Key::Value(id) | Key::Result(id) | Key::Content(id, _) => self.narrow(id, value),
            _ => value,
        };
        self.cells.merge(key, value);
    }

    /// What remains known of `value` as an operand, the result or the content of `id`, which may be
    /// decorated `RelaxedPrecision`.
    fn narrow(&self, id: Id, value: Value) -> Value {
        let is_relaxed = || (self.module.decoration(id, Decoration::RelaxedPrecision)).is_some();
        match !value.is_unknown() && is_relaxed() {
            true => value.at_any_precision(),
            false => value,
        }
    }

    fn enter(&mut self, function: Function<'_>) {
        let Some(entry) = function.blocks().next() else {
            return;
        };
        // The edges of a malformed function cannot be trusted, so any of its blocks may run.
        if self.reach(entry) && !function.faults().is_empty() {
            self.merge(Key::Result(function.id()), Value::unknown());
            for block in function.blocks() {
                self.reach(block);
                for phi in block.params() {
                    self.merge(Key::Value(phi.id()), Value::unknown());
                }
            }
        }
    }

    /// Marks `block` as executable, and returns whether that is new.
    fn reach(&mut self, block: Block<'_>) -> bool {
        let is_new = self.executable.insert(block.label());
        if is_new {
            self.cells.schedule(Task::Block(block.offset() as u32));
        }
        is_new
    }

    fn start(&mut self, block: Block<'a>) {
        for phi in block.phi_instructions() {
            let Some(id) = self.tracked_result(phi) else {
                continue;
            };
            for pair in phi.words_from(3).chunks_exact(2) {
                let (value, edge) = (Id(pair[0]), (Id(pair[1]), block.label()));
                self.run(Task::Phi {
                    phi: id,
                    value,
                    edge,
                });
            }
        }
        for instruction in block.instructions().chain(block.terminator()) {
            let offset = instruction.offset() as u32;
            match instruction.opcode() {
                Opcode::FunctionCall => self.start_call(instruction),
                Opcode::Return | Opcode::ReturnValue => {
                    for param in self
                        .memory(instruction)
                        .into_iter()
                        .flat_map(Memory::written_params)
                    {
                        self.run(Task::Output {
                            param,
                            exit: offset,
                        });
                    }
                }
                _ => {}
            }
            self.run(Task::Instruction(offset));
        }
    }

    fn execute(&mut self, instruction: Instruction<'a>, task: Task) -> Option<()> {
        let (key, value) = match instruction.opcode() {
            Opcode::Variable => {
                let root = self.root_of(instruction.result_id()?, instruction)?;
                let value = instruction
                    .id(4)
                    .map_or(Some(Value::unknown()), |it| self.value(it, task))?;
                (Key::Content(root, Version::Initial), value)
            }
            Opcode::Load => (
                Key::Value(self.tracked_result(instruction)?),
                self.load(instruction.id(3)?, instruction, task)?,
            ),
            Opcode::Store | Opcode::CopyMemory => self.store(instruction, task)?,
            Opcode::FunctionCall => (
                Key::Value(self.tracked_result(instruction)?),
                match self.callee(instruction) {
                    Some(function) => self.cells.read(Key::Result(function.id()), task)?,
                    None => Value::unknown(),
                },
            ),
            Opcode::ReturnValue => (
                Key::Result(self.module.function_at(instruction.offset())?.id()),
                self.value(instruction.id(1)?, task)?,
            ),
            opcode if opcode.is_terminator() => {
                return self.branch(self.module.block_of(instruction)?, task);
            }
            _ => {
                let id = self.tracked_result(instruction)?;
                let (module, shapes) = (self.module, &self.folding.shapes);
                let mut read = |operand| self.value(operand, task).map(|it| self.narrow(id, it));
                (
                    Key::Value(id),
                    Evaluator {
                        module,
                        shapes,
                        read: &mut read,
                    }
                    .evaluate(instruction)?,
                )
            }
        };
        self.merge(key, value);
        Some(())
    }

    fn branch(&mut self, block: Block<'_>, task: Task) -> Option<()> {
        let condition = block
            .condition()
            .map_or(Some(Value::unknown()), |it| self.value(it, task))?;
        let taken = condition.scalar(0).ok().and_then(|it| edge_for(block, it));
        let edges = block
            .edges()
            .filter(|&edge| taken.is_none_or(|it| it == edge));
        for target in edges.filter_map(|it| it.target()) {
            self.cells.raise(Key::Edge(block.label(), target.label()));
            self.reach(target);
        }
        Some(())
    }

    /// The function that `call` runs. `None` if it has no body here, or if a linker may replace the body.
    fn callee(&self, call: Instruction<'_>) -> Option<Function<'a>> {
        let function = self.module.function(callee(call)?)?;
        linkage(function)
            .is_none_or(|it| it == EXPORT)
            .then_some(function)
    }

    fn start_call(&mut self, call: Instruction<'_>) {
        let callee = self.callee(call);
        callee.into_iter().for_each(|it| self.enter(it));
        let arguments = call.words_from(4).iter().copied().map(Id);
        let mut counts: Map<Id, usize> = Map::default();
        for root in arguments.clone().filter_map(|it| self.root_of(it, call)) {
            *counts.entry(root).or_default() += 1;
        }
        let mut params = callee.into_iter().flat_map(Function::params);
        for argument in arguments {
            self.run(Task::Argument {
                call: call.offset() as u32,
                argument,
                param: params.next().map(|it| it.id()),
                exclusive: counts.get(&argument) == Some(&1),
            });
        }
    }

    fn pass(
        &mut self,
        call: Instruction<'_>,
        argument: Id,
        param: Option<Id>,
        exclusive: bool,
        task: Task,
    ) -> Option<()> {
        let root = self.root_of(argument, call);
        let after = root.map(|it| Key::Content(it, Version::After(call.offset() as u32)));
        let memory = callee(call).and_then(|it| self.memories.get(&it));
        if let Some(((param, memory), after)) = param.zip(memory).zip(after)
            && exclusive
            && memory.is_param(param)
            && !self.is_aliased(argument, call, task)
        {
            let input = self.content(argument, call, task)?;
            self.merge(Key::Content(param, Version::Initial), input.clone());
            let output = match memory.is_read_only(param) {
                true => input,
                false => self.cells.read(Key::Output(param), task)?,
            };
            self.merge(after, output);
            return Some(());
        }
        after
            .into_iter()
            .for_each(|it| self.merge(it, Value::unknown()));
        self.cells.raise(Key::Aliased(param?));
        let value = self.value(argument, task)?;
        self.merge(Key::Value(param?), value);
        Some(())
    }

    /// What `access` reads through `pointer`.
    fn load(&mut self, pointer: Id, access: Instruction<'_>, task: Task) -> Option<Value> {
        let Some(root) = self
            .root_of(pointer, access)
            .filter(|_| is_plain_access(access))
        else {
            return Some(Value::unknown());
        };
        Some(match self.locate(pointer, root, task)? {
            Some(range) => self.content(root, access, task)?.slice(range),
            None => Value::unknown(),
        })
    }

    /// The version that a store or a copy defines, and its content.
    fn store(&mut self, store: Instruction<'_>, task: Task) -> Option<(Key, Value)> {
        let (pointer, source) = (store.id(1)?, store.id(2)?);
        let root = self.root_of(pointer, store)?;
        let value = match store.opcode() {
            Opcode::Store => self.value(source, task)?,
            _ => self.load(source, store, task)?,
        };
        let count = self.locate(root, root, task)?.map_or(0, |it| it.len());
        let content = match self.locate(pointer, root, task)? {
            Some(range) if range.len() == count => value,
            Some(range) => self.content(root, store, task)?.with(count, range, &value),
            None => Value::unknown(),
        };
        Some((
            Key::Content(root, Version::After(store.offset() as u32)),
            content,
        ))
    }

    /// Which scalars of `root` `pointer` points to. `Some(None)` if that is unknown, or if it is volatile.
    fn locate(&mut self, mut pointer: Id, root: Id, task: Task) -> Option<Option<Range<usize>>> {
        let (module, shapes, mut path) = (self.module, &self.folding.shapes, Path::new());
        for _ in 0..MAX_CHAINS {
            if pointer == root {
                path.reverse();
                let ty = tracked_pointee(module, shapes, root);
                return Some(ty.and_then(|ty| shapes.locate(module, ty, &path)));
            }
            let chain = module.definition(pointer).filter(|it| {
                derives_pointer(it.opcode())
                    && module.decoration(pointer, Decoration::Volatile).is_none()
            });
            let Some([base, indexes @ ..]) = chain.map(|it| it.words_from(3)) else {
                break;
            };
            for &index in indexes.iter().rev() {
                match self
                    .value(Id(index), task)?
                    .scalar(0)
                    .map(|it| it.bits().try_into())
                {
                    Ok(Ok(index)) => path.push(index),
                    _ => return Some(None),
                }
            }
            pointer = Id(*base);
        }
        Some(None)
    }

    /// The content of `root` just before `instruction` runs. The first read of a join starts its tasks.
    fn content(&mut self, root: Id, instruction: Instruction<'_>, task: Task) -> Option<Value> {
        let memory = self.memory(instruction)?;
        let version = memory.version(root, instruction);
        let Some(version) = version.filter(|_| !self.is_aliased(root, instruction, task)) else {
            return Some(Value::unknown());
        };
        let key = Key::Content(root, version);
        if let Version::Join(target) = version
            && !self.cells.contains(key)
        {
            let function = self.module.function_at(instruction.offset())?;
            for source in memory.cfg.distinct_predecessors(target) {
                let exit = function.block(source).terminator_offset() as u32;
                self.cells.schedule(Task::Join { root, exit, target });
            }
        }
        self.cells.read(key, task)
    }

    fn is_aliased(&mut self, root: Id, user: Instruction<'_>, task: Task) -> bool {
        self.memory(user).is_some_and(|it| it.is_param(root))
            && self.cells.read(Key::Aliased(root), task).is_some()
    }

    /// The root that `pointer`, an operand of `user`, is or points into, if its content is followed.
    fn root_of(&self, pointer: Id, user: Instruction<'_>) -> Option<Id> {
        let root = self.memory(user)?.root_of(pointer)?;
        let is_typed = self.module.definition(root)?.opcode() != Opcode::UntypedVariableKHR;
        tracked_pointee(self.module, &self.folding.shapes, root).and(is_typed.then_some(root))
    }

    fn memory(&self, user: Instruction<'_>) -> Option<&'a Memory<'a>> {
        self.memories
            .get(&self.module.function_at(user.offset())?.id())
    }

    fn value(&mut self, id: Id, task: Task) -> Option<Value> {
        let is_computed = |it: Instruction<'_>| {
            it.offset() >= self.module.globals_end() && self.tracked_result(it).is_some()
        };
        match self.module.definition(id).is_some_and(is_computed) {
            true => self.cells.read(Key::Value(id), task),
            false => Some(self.folding.constants.get(&id).cloned().unwrap_or_default()),
        }
    }

    fn tracked_result(&self, instruction: Instruction<'_>) -> Option<Id> {
        self.folding
            .shapes
            .count(instruction.result_type()?)
            .and(instruction.result_id())
    }
}
