//! A drastic rewrite that is easy to get right: every edge goes through one dispatching switch,
//! conditions become selects, and phis become variables. It ignores dominance, as the checker does.

use spirv::{Op, StorageClass};
use testkit::damage;
use testkit::raw::{Block, Function, Inst, Module};

pub(crate) fn flatten(words: &[u32]) -> Vec<u32> {
    damage::edit(words, |module| {
        let mut functions = std::mem::take(&mut module.functions);
        let types = functions
            .iter()
            .flat_map(Function::insts)
            .chain(&module.globals);
        let types = types.map(|inst| (inst.id, inst.ty)).collect();
        let bool = declare(module, Op::TypeBool, 0, &[]);
        let uint = declare(module, Op::TypeInt, 0, &[32, 0]);
        let mut flattener = Flattener {
            module,
            types,
            bool,
            uint,
        };
        for function in functions
            .iter_mut()
            .filter(|function| !function.blocks.is_empty())
        {
            flattener.demote_phis(function);
            flattener.dispatch(function);
        }
        module.functions = functions;
    })
}

pub(crate) fn fresh(module: &mut Module) -> u32 {
    module.bound += 1;
    module.bound - 1
}

pub(crate) fn declare(module: &mut Module, op: Op, ty: u32, args: &[u32]) -> u32 {
    let id = fresh(module);
    module.globals.push(Inst::value(op, ty, id, args));
    id
}

struct Flattener<'a> {
    module: &'a mut Module,
    types: fxhash::FxHashMap<u32, u32>,
    bool: u32,
    uint: u32,
}

impl Flattener<'_> {
    fn demote_phis(&mut self, function: &mut Function) {
        let class = StorageClass::Function as u32;
        let positions = function.positions();
        let mut variables = Vec::new();
        let mut stores = Vec::new();
        let insts = function
            .blocks
            .iter_mut()
            .flat_map(|block| &mut block.insts);
        for phi in insts.filter(|inst| inst.op() == Op::Phi) {
            let pointer = declare(self.module, Op::TypePointer, 0, &[class, phi.ty]);
            let variable = fresh(self.module);
            variables.push(Inst::value(Op::Variable, pointer, variable, &[class]));
            stores.extend(
                phi.pairs()
                    .iter()
                    .map(|&[value, parent]| (parent, [variable, value])),
            );
            *phi = Inst::value(Op::Load, phi.ty, phi.id, &[variable]);
        }
        for (parent, args) in stores {
            let insts = &mut function.blocks[positions[&parent]].insts;
            insts.insert(insts.len() - 1, Inst::new(Op::Store, &args));
        }
        function.blocks[0].insts.splice(..0, variables);
    }

    fn dispatch(&mut self, function: &mut Function) {
        let (label, state) = (fresh(self.module), fresh(self.module));
        let mut pairs = Vec::new();
        let mut cases = vec![state, label];
        for block in &mut function.blocks {
            cases.extend([block.label; 2]);
            if block.targets().len() > 0 {
                pairs.extend([self.next_label(block), block.label]);
                block.insts.push(Inst::new(Op::Branch, &[label]));
            }
        }
        let insts = vec![
            Inst::value(Op::Phi, self.uint, state, &pairs),
            Inst::new(Op::Switch, &cases),
        ];
        function.blocks.push(Block {
            insts,
            ..Block::new(label)
        });
    }

    /// Replaces the terminator by a computation of the label that it would go to.
    fn next_label(&mut self, block: &mut Block) -> u32 {
        let constant = |target| declare(self.module, Op::Constant, self.uint, &[target]);
        let targets: Vec<u32> = block.targets().map(constant).collect();
        let old = block.clone();
        let tested = old.terminator().args[0];
        block.insts.pop();
        match old.terminator().op() {
            Op::Branch => targets[0],
            Op::BranchConditional => self.append(
                block,
                Op::Select,
                self.uint,
                &[tested, targets[0], targets[1]],
            ),
            _ => old.literals().zip(&targets[1..]).fold(
                targets[0],
                |otherwise, (literal, &target)| {
                    let words = [literal as u32, (literal >> 32) as u32];
                    let words = &words[..=usize::from(old.wide_switch)];
                    let literal = declare(self.module, Op::Constant, self.types[&tested], words);
                    let matches = self.append(block, Op::IEqual, self.bool, &[tested, literal]);
                    self.append(block, Op::Select, self.uint, &[matches, target, otherwise])
                },
            ),
        }
    }

    fn append(&mut self, block: &mut Block, op: Op, ty: u32, args: &[u32]) -> u32 {
        let id = fresh(self.module);
        block.insts.push(Inst::value(op, ty, id, args));
        id
    }
}
