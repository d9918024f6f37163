//! Makes some branches of a generated or compiled shader depend on specialization constants.

use fastrand::Rng;
use spirv::{Decoration, Op, StorageClass};

use crate::builder::{BOOL, UINT};
use crate::generate::Dice;
use crate::programs::LANES;
use crate::raw::{Block, Function, Inst, Module};

/// A shader with specialization constants that decide some branches. It need not terminate.
pub struct Variant {
    pub words: Vec<u32>,
    /// Each `SpecId`, with its value.
    pub settings: Vec<(u32, u32)>,
    /// The shader with ordinary constants in place of the specialization constants.
    pub expected: Vec<u32>,
}

/// `words` must come from [`generate::valid`](crate::generate::valid).
pub fn new(words: &[u32], seed: u64) -> Variant {
    let mut maker = Maker::new(words, seed);
    for function in 0..maker.expected.functions.len() {
        for block in 0..maker.module.functions[function].blocks.len() {
            if maker.rng.percent(30) {
                maker.steer(function, block);
            }
        }
    }
    maker.finish()
}

/// Replaces most integer inputs of a compiled [program](crate::programs) by constants. Then turns
/// each integer constant that the program stores, passes or computes with into a specialization
/// constant. Each setting differs from the default.
pub fn of_program(words: &[u32], seed: u64) -> Variant {
    let mut maker = Maker::new(words, seed);
    maker.fix_inputs();
    let globals = maker.module.globals.clone();
    for constant in globals
        .iter()
        .filter(|it| it.op() == Op::Constant && is_int(&globals, it.ty))
    {
        let value = constant.args[0];
        let twin = maker.setting(Op::SpecConstant, constant.ty, &[value ^ 1], value);
        let blocks = maker
            .module
            .functions
            .iter_mut()
            .flat_map(|it| &mut it.blocks);
        for inst in blocks.flat_map(|it| &mut it.insts) {
            let operands = match inst.op() {
                Op::Store => &mut inst.args[..2],
                Op::CopyObject
                | Op::FunctionCall
                | Op::Phi
                | Op::IAdd
                | Op::UMod
                | Op::INotEqual => &mut inst.args[..],
                _ => continue,
            };
            operands
                .iter_mut()
                .filter(|it| **it == constant.id)
                .for_each(|it| *it = twin);
        }
    }
    maker.finish()
}

fn is_int(globals: &[Inst], ty: u32) -> bool {
    (globals.iter()).any(|it| it.id == ty && it.op() == Op::TypeInt && it.args[0] == 32)
}

struct Maker {
    rng: Rng,
    module: Module,
    expected: Module,
    settings: Vec<(u32, u32)>,
}

impl Maker {
    fn new(words: &[u32], seed: u64) -> Self {
        let module = Module::parse(words).expect("it is a module");
        Self {
            rng: Rng::with_seed(seed),
            expected: module.clone(),
            module,
            settings: Vec::new(),
        }
    }

    fn finish(mut self) -> Variant {
        self.expected.bound = self.module.bound;
        Variant {
            words: self.module.assemble(),
            settings: self.settings,
            expected: self.expected.assemble(),
        }
    }

    /// Replaces most loads of integers from uniforms, inputs and Private variables by constants that are
    /// valid lane numbers. The lane that sets the shared variable may then be missing, so all its loads go.
    fn fix_inputs(&mut self) {
        let classes = [
            StorageClass::Uniform,
            StorageClass::Input,
            StorageClass::Private,
        ]
        .map(|it| it as u32);
        let types: Vec<u32> = (self.module.globals.iter())
            .filter(|it| it.op() == Op::TypePointer && classes.contains(&it.args[0]))
            .filter(|it| is_int(&self.module.globals, it.args[1]))
            .map(|it| it.id)
            .collect();
        let pointers = self.module.insts().filter(|it| types.contains(&it.ty));
        let pointers: Vec<u32> = pointers.map(|it| it.id).collect();
        let is_shared =
            |it: &&Inst| it.op() == Op::Variable && it.args[0] == StorageClass::Workgroup as u32;
        let shared: Vec<u32> = self
            .module
            .insts()
            .filter(is_shared)
            .map(|it| it.id)
            .collect();
        let mut functions = std::mem::take(&mut self.module.functions);
        let blocks = functions.iter_mut().flat_map(|it| &mut it.blocks);
        for inst in blocks.flat_map(|it| &mut it.insts) {
            if inst.op() == Op::Load
                && (shared.contains(&inst.args[0])
                    || pointers.contains(&inst.args[0]) && self.rng.percent(80))
            {
                let value = self.rng.u32(..LANES as u32);
                let constant = self.global(Op::Constant, inst.ty, &[value]);
                *inst = Inst::value(Op::CopyObject, inst.ty, inst.id, &[constant]);
            }
        }
        self.module.functions = functions;
        self.expected = self.module.clone();
    }

    fn steer(&mut self, function: usize, index: usize) {
        let block = &self.module.functions[function].blocks[index];
        let (id, constant) = match block.terminator().op() {
            Op::BranchConditional => {
                let (id, truth) = self.condition(function, index);
                let id = self.relay(function, index, BOOL, id);
                let op = [Op::ConstantFalse, Op::ConstantTrue][usize::from(truth)];
                (id, Inst::value(op, BOOL, id, &[]))
            }
            Op::Switch if !block.wide_switch => {
                let literals: Vec<u64> = block.literals().chain([77]).collect();
                let value = self.rng.pick(&literals) as u32;
                let id = self.setting(Op::SpecConstant, UINT, &[1], value);
                let id = self.relay(function, index, UINT, id);
                (id, Inst::value(Op::Constant, UINT, id, &[value]))
            }
            _ => return,
        };
        self.expected.globals.push(constant);
        for module in [&mut self.module, &mut self.expected] {
            let block = &mut module.functions[function].blocks[index];
            block.terminator_mut().args[0] = id;
        }
    }

    /// A bool that a new constant decides: directly, by `OpSpecConstantOp`, or in the block.
    fn condition(&mut self, function: usize, block: usize) -> (u32, bool) {
        let (form, value) = (self.rng.below(3), self.rng.u32(0..4));
        if form == 0 {
            let id = self.setting(Op::SpecConstantTrue, BOOL, &[], value % 2);
            return (id, value % 2 == 1);
        }
        let constant = self.setting(Op::SpecConstant, UINT, &[1], value);
        let two = self.global(Op::Constant, UINT, &[2]);
        if form == 1 {
            let sum = self.global(Op::SpecConstantOp, UINT, &[Op::ISub as u32, constant, two]);
            let test = [Op::SLessThan as u32, sum, constant];
            let is_less = self.global(Op::SpecConstantOp, BOOL, &test);
            let test = [Op::UGreaterThan as u32, sum, two];
            let has_wrapped = self.global(Op::SpecConstantOp, BOOL, &test);
            let both = [Op::LogicalAnd as u32, is_less, has_wrapped];
            return (self.global(Op::SpecConstantOp, BOOL, &both), value < 2);
        }
        let id = self.id();
        let test = Inst::value(Op::UGreaterThanEqual, BOOL, id, &[constant, two]);
        self.append(function, block, test);
        (id, value >= 2)
    }

    /// A copy of `value` that has passed through up to three variables and calls at the end of the block.
    fn relay(&mut self, function: usize, block: usize, ty: u32, mut value: u32) -> u32 {
        for _ in 0..self.rng.below(4) {
            let (form, copy) = (self.rng.below(4), self.id());
            let code = if form == 0 {
                let callee = self.callee(ty, [ty], |[given], _| (Vec::new(), given));
                vec![Inst::value(Op::FunctionCall, ty, copy, &[callee, value])]
            } else {
                let pointer = self.ty(Op::TypePointer, &[StorageClass::Function as u32, ty]);
                let (source, target) = (
                    self.variable(function, pointer),
                    self.variable(function, pointer),
                );
                let callee = (form > 1).then(|| {
                    self.callee(ty, [pointer; 2], |[source, target], id| {
                        let load = Inst::value(Op::Load, ty, id, &[source]);
                        (vec![load, Inst::new(Op::Store, &[target, id])], id)
                    })
                });
                let call = |id| {
                    callee.map(|it| Inst::value(Op::FunctionCall, ty, id, &[it, source, target]))
                };
                let load = |variable| Some(Inst::value(Op::Load, ty, copy, &[variable]));
                let rest = match form {
                    1 => [load(source), None],
                    2 => [call(copy), None],
                    _ => [call(self.id()), load(target)],
                };
                let store = Inst::new(Op::Store, &[source, value]);
                [store]
                    .into_iter()
                    .chain(rest.into_iter().flatten())
                    .collect()
            };
            code.into_iter()
                .for_each(|it| self.append(function, block, it));
            value = copy;
        }
        value
    }

    /// Adds a function of one block. `body` gets the parameters and a fresh id, and gives the code and
    /// the value to return.
    fn callee<const N: usize>(
        &mut self,
        result: u32,
        types: [u32; N],
        body: impl Fn([u32; N], u32) -> (Vec<Inst>, u32),
    ) -> u32 {
        let signature = self.ty(Op::TypeFunction, &[&[result][..], &types].concat());
        let (id, params, mut block) = (self.id(), types.map(|_| self.id()), Block::new(self.id()));
        let mut head = vec![Inst::value(Op::Function, result, id, &[0, signature])];
        head.extend(
            (0..N).map(|it| Inst::value(Op::FunctionParameter, types[it], params[it], &[])),
        );
        let (code, value) = body(params, self.id());
        block.insts = [code, vec![Inst::new(Op::ReturnValue, &[value])]].concat();
        let (blocks, tail) = (vec![block], vec![Inst::new(Op::FunctionEnd, &[])]);
        self.module.functions.push(Function { head, blocks, tail });
        id
    }

    fn variable(&mut self, function: usize, pointer: u32) -> u32 {
        let id = self.id();
        let variable = Inst::value(Op::Variable, pointer, id, &[StorageClass::Function as u32]);
        self.module.functions[function].blocks[0]
            .insts
            .insert(0, variable);
        id
    }

    /// Puts `inst` before the block's merge instruction and terminator.
    fn append(&mut self, function: usize, block: usize, inst: Inst) {
        let block = &mut self.module.functions[function].blocks[block];
        let position = block.insts.len() - 1 - usize::from(block.merge().is_some());
        block.insts.insert(position, inst);
    }

    /// Finds or declares a type.
    fn ty(&mut self, op: Op, args: &[u32]) -> u32 {
        let known = (self.module.globals.iter()).find(|it| it.op() == op && it.args == args);
        known
            .map(|it| it.id)
            .unwrap_or_else(|| self.global(op, 0, args))
    }

    fn setting(&mut self, op: Op, ty: u32, default: &[u32], value: u32) -> u32 {
        let (id, spec_id) = (self.global(op, ty, default), self.settings.len() as u32);
        let globals = &mut self.module.globals;
        let first_type = globals.iter().position(|inst| inst.op().is_type());
        let decoration = Inst::new(Op::Decorate, &[id, Decoration::SpecId as u32, spec_id]);
        globals.insert(first_type.expect("it has types"), decoration);
        self.settings.push((spec_id, value));
        id
    }

    fn global(&mut self, op: Op, ty: u32, args: &[u32]) -> u32 {
        let id = self.id();
        self.module.globals.push(Inst::value(op, ty, id, args));
        id
    }

    fn id(&mut self) -> u32 {
        self.module.bound += 1;
        self.module.bound - 1
    }
}
