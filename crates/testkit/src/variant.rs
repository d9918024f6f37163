//! Puts specialization constants in charge of some branches of a generated shader.

use fastrand::Rng;
use spirv::{Decoration, Op};

use crate::builder::{BOOL, UINT};
use crate::generate::Dice;
use crate::raw::{Inst, Module};

/// A shader with specialization constants, each of which decides one branch. It need not terminate.
pub struct Variant {
    pub words: Vec<u32>,
    /// Each `SpecId`, with its value.
    pub settings: Vec<(u32, u32)>,
    /// The same shader with an ordinary constant as each of those conditions and selectors.
    pub expected: Vec<u32>,
}

/// `words` must come from [`generate::valid`](crate::generate::valid).
pub fn new(words: &[u32], seed: u64) -> Variant {
    let module = Module::parse(words).expect("a generated module");
    let mut maker = Maker {
        rng: Rng::with_seed(seed),
        expected: module.clone(),
        module,
        settings: Vec::new(),
    };
    for function in 0..maker.module.functions.len() {
        for block in 0..maker.module.functions[function].blocks.len() {
            if maker.rng.percent(30) {
                maker.steer(function, block);
            }
        }
    }
    maker.expected.bound = maker.module.bound;
    Variant {
        words: maker.module.assemble(),
        settings: maker.settings,
        expected: maker.expected.assemble(),
    }
}

struct Maker {
    rng: Rng,
    module: Module,
    expected: Module,
    settings: Vec<(u32, u32)>,
}

impl Maker {
    fn steer(&mut self, function: usize, index: usize) {
        let block = &self.module.functions[function].blocks[index];
        let (id, constant) = match block.terminator().op() {
            Op::BranchConditional => {
                let (id, truth) = self.condition(function, index);
                let op = [Op::ConstantFalse, Op::ConstantTrue][usize::from(truth)];
                (id, Inst::value(op, BOOL, id, &[]))
            }
            Op::Switch if !block.wide_switch => {
                let literals: Vec<u64> = block.literals().chain([77]).collect();
                let value = self.rng.pick(&literals) as u32;
                let id = self.setting(Op::SpecConstant, UINT, &[1], value);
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
        let block = &mut self.module.functions[function].blocks[block];
        let position = block.insts.len() - 1 - usize::from(block.merge().is_some());
        let test = Inst::value(Op::UGreaterThanEqual, BOOL, id, &[constant, two]);
        block.insts.insert(position, test);
        (id, value >= 2)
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
