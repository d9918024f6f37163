//! Faults that add code to a [generated](crate::generate) shader.
//!
//! They use only the instructions that a rewrite may add, and leave every other instruction in its
//! block. So a prover cannot refuse them by their form: it has to work out what they do.

use fastrand::Rng;
use spirv::{Capability, Op, Scope, StorageClass};

use crate::builder::{BOOL, MAIN, UINT};
use crate::damage::edit;
use crate::dominance::Dominance;
use crate::generate::Dice;
use crate::raw::{Block, Function, Inst, Module};

/// What a fault adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Insertion {
    /// An `if` that may skip a block, or return before it.
    Branch,
    /// A switch that may skip a block.
    Switch,
    /// A loop that runs a block twice for some invocations, or one iteration late.
    Loop,
    /// Paths that join at a block, and reconverge only after it.
    Join,
    /// A variable through which an operand passes.
    Variable,
    /// A select between an operand and another value.
    Select,
}

impl Insertion {
    pub const ALL: [Self; 6] = [
        Self::Branch,
        Self::Switch,
        Self::Loop,
        Self::Join,
        Self::Variable,
        Self::Select,
    ];
}

/// Plants a fault of this kind. `None` if there is no place for it.
pub fn insert(words: &[u32], kind: Insertion, seed: u64) -> Option<Vec<u32>> {
    const ATTEMPTS: usize = 20;

    let (rng, module) = (&mut Rng::with_seed(seed), Module::parse(words).ok()?);
    (0..ATTEMPTS).find_map(|_| {
        let function = rng.below(module.functions.len());
        let mut inserter = Inserter {
            at: rng.below(module.functions[function].blocks.len()),
            dominators: Dominance::new(&module.functions[function].successors(), 0),
            module: module.clone(),
            function,
            rng,
        };
        inserter.insert(kind)?;
        Some(inserter.module.assemble())
    })
}

/// Puts a subgroup operation into about half of the blocks.
pub fn with_subgroup_operations(words: &[u32], seed: u64) -> Vec<u32> {
    let mut rng = Rng::with_seed(seed);
    edit(words, |module| {
        let capability = Inst::new(Op::Capability, &[Capability::GroupNonUniform as u32]);
        if !module.globals.contains(&capability) {
            module.globals.insert(0, capability);
        }
        let scope = declare(module, Op::Constant, UINT, &[Scope::Subgroup as u32]);
        let blocks = module.functions.iter_mut().flat_map(|it| &mut it.blocks);
        for block in blocks.filter(|_| rng.bool()) {
            let elect = Inst::value(Op::GroupNonUniformElect, BOOL, module.bound, &[scope]);
            block.insts.insert(end_of_code(block), elect);
            module.bound += 1;
        }
    })
}

fn declare(module: &mut Module, op: Op, ty: u32, args: &[u32]) -> u32 {
    module.globals.push(Inst::value(op, ty, module.bound, args));
    module.bound += 1;
    module.bound - 1
}

/// The index of the merge instruction, or else of the terminator.
fn end_of_code(block: &Block) -> usize {
    block.insts.len() - 1 - usize::from(block.merge().is_some())
}

fn block(label: u32, insts: impl IntoIterator<Item = Inst>) -> Block {
    Block {
        insts: insts.into_iter().collect(),
        ..Block::new(label)
    }
}

fn branch(target: u32) -> Inst {
    Inst::new(Op::Branch, &[target])
}

struct Inserter<'r> {
    rng: &'r mut Rng,
    module: Module,
    /// The index of the function that gets the fault.
    function: usize,
    /// The index of the block that the fault is about, called the victim.
    at: usize,
    /// The dominators of the function before any block is added.
    dominators: Dominance,
}

impl Inserter<'_> {
    fn insert(&mut self, kind: Insertion) -> Option<()> {
        if !self.dominators.is_reachable(self.at) {
            return None;
        }
        match kind {
            Insertion::Variable | Insertion::Select => self.reroute_operand(kind),
            Insertion::Join if self.rng.bool() => self.delay_merge(),
            _ => self.wrap(kind),
        }
    }

    fn function(&mut self) -> &mut Function {
        &mut self.module.functions[self.function]
    }

    fn victim(&mut self) -> &mut Block {
        &mut self.module.functions[self.function].blocks[self.at]
    }

    fn ids<const N: usize>(&mut self) -> [u32; N] {
        self.module.bound += N as u32;
        std::array::from_fn(|index| self.module.bound - 1 - index as u32)
    }

    fn compute(&mut self, code: &mut Vec<Inst>, op: Op, ty: u32, args: &[u32]) -> u32 {
        let [id] = self.ids();
        code.push(Inst::value(op, ty, id, args));
        id
    }

    fn constant(&mut self, ty: u32, value: bool) -> u32 {
        match (ty, value) {
            (BOOL, true) => declare(&mut self.module, Op::ConstantTrue, ty, &[]),
            (BOOL, false) => declare(&mut self.module, Op::ConstantFalse, ty, &[]),
            _ => declare(&mut self.module, Op::Constant, ty, &[value.into()]),
        }
    }

    fn any_constant(&mut self, ty: u32) -> u32 {
        let value = self.rng.bool();
        self.constant(ty, value)
    }

    /// A value that is defined on every path to the victim, or else a constant.
    fn any_value(&mut self, ty: u32) -> u32 {
        let blocks = &self.module.functions[self.function].blocks;
        let above = self
            .dominators
            .dominators(self.at)
            .filter(|&it| it != self.at);
        let insts = above.flat_map(|it| &blocks[it].insts);
        let values: Vec<u32> = insts.filter(|it| it.ty == ty).map(|it| it.id).collect();
        match values.is_empty() {
            true => self.any_constant(ty),
            false => self.rng.pick(&values),
        }
    }

    /// A new variable, which a random block overwrites with a constant.
    fn variable(&mut self, ty: u32) -> u32 {
        let class = StorageClass::Function as u32;
        let pointer = declare(&mut self.module, Op::TypePointer, 0, &[class, ty]);
        let ([id], first, second) = (self.ids(), self.any_constant(ty), self.any_constant(ty));
        let args = &[class, first][..1 + usize::from(self.rng.percent(80))];
        let blocks = &mut self.module.functions[self.function].blocks;
        let index = self.rng.below(blocks.len());
        let end = end_of_code(&blocks[index]);
        blocks[index]
            .insts
            .insert(end, Inst::new(Op::Store, &[id, second]));
        blocks[0]
            .insts
            .insert(0, Inst::value(Op::Variable, pointer, id, args));
        id
    }

    /// Appends to `code` the computation of a bool or an integer, in one of the ways that a rewrite
    /// might use. It uses a phi only if there are `parents`.
    fn decision(&mut self, code: &mut Vec<Inst>, ty: u32, parents: &[u32]) -> u32 {
        let other = BOOL + UINT - ty;
        match self.rng.below(7) {
            0 => self.any_constant(ty),
            1 | 2 if !parents.is_empty() => {
                let pair = |&parent: &u32| [self.any_constant(ty), parent];
                let args: Vec<u32> = parents.iter().flat_map(pair).collect();
                self.compute(code, Op::Phi, ty, &args)
            }
            3 => {
                let variable = self.variable(ty);
                self.compute(code, Op::Load, ty, &[variable])
            }
            4 | 5 => {
                let from = self.decision(code, other, parents);
                let [one, zero] = [true, false].map(|it| self.constant(UINT, it));
                match ty {
                    BOOL => self.compute(code, Op::IEqual, ty, &[from, one]),
                    _ => self.compute(code, Op::Select, ty, &[from, one, zero]),
                }
            }
            _ => self.any_value(ty),
        }
    }

    /// Gives an instruction of the victim a new operand, which may be the old value.
    fn reroute_operand(&mut self, kind: Insertion) -> Option<()> {
        let insts = self.victim().insts.clone();
        let index = self.rng.below(insts.len());
        let user = Some(&insts[index]).filter(|it| it.op() != Op::Phi && !it.is_merge())?;
        let slots = self.module.id_slots(user).filter(|it| !it.is_empty())?;
        let slot = self.rng.pick(&slots);
        let operand = user.args[slot];
        let ty = self.function().insts().find(|it| it.id == operand)?.ty;
        if ty != BOOL && ty != UINT {
            return None;
        }
        let mut code = Vec::new();
        let replacement = if kind == Insertion::Select {
            let args = [
                self.decision(&mut code, BOOL, &[]),
                operand,
                self.any_value(ty),
            ];
            self.compute(&mut code, Op::Select, ty, &args)
        } else {
            let variable = self.variable(ty);
            self.store_after_definition(variable, operand)?;
            self.compute(&mut code, Op::Load, ty, &[variable])
        };
        let victim = self.victim();
        let index = victim.insts.iter().position(|it| it == user)?;
        victim.insts[index].args[slot] = replacement;
        let place = index.min(end_of_code(victim));
        victim.insts.splice(place..place, code);
        Some(())
    }

    /// Stores `value` at the end of some block that its definition dominates.
    fn store_after_definition(&mut self, variable: u32, value: u32) -> Option<()> {
        let blocks = &mut self.module.functions[self.function].blocks;
        let home = (blocks.iter()).position(|it| it.insts.iter().any(|it| it.id == value))?;
        let below = (0..blocks.len()).filter(|&it| self.dominators.is_reachable(it));
        let below: Vec<usize> = below
            .filter(|&it| self.dominators.dominates(home, it))
            .collect();
        let choices = [home, self.rng.pick(&below)];
        let chosen = &mut blocks[self.rng.pick(&choices)];
        let store = Inst::new(Op::Store, &[variable, value]);
        chosen.insts.insert(end_of_code(chosen), store);
        Some(())
    }

    /// Moves the victim's terminator to the new block `label`, which the caller must add.
    fn split_off_terminator(&mut self, label: u32) -> Option<Block> {
        let victim = self.victim();
        if victim.merge().is_some() || victim.targets().len() > 1 {
            return None;
        }
        let (old, exit) = (
            victim.label,
            std::mem::replace(victim.terminator_mut(), branch(label)),
        );
        let insts = self
            .function()
            .blocks
            .iter_mut()
            .flat_map(|it| &mut it.insts);
        for phi in insts.filter(|it| it.op() == Op::Phi) {
            replace(phi.args.iter_mut(), old, label);
        }
        Some(block(label, [exit]))
    }

    /// If the victim is the merge block of a selection, adds a block after it and makes that the
    /// merge block.
    fn delay_merge(&mut self) -> Option<()> {
        let ([label], victim, at) = (self.ids(), self.victim().label, self.at);
        let after = self.split_off_terminator(label)?;
        let blocks = &mut self.function().blocks;
        blocks.insert(at + 1, after);
        let mut insts = blocks.iter_mut().flat_map(|it| &mut it.insts);
        insts
            .find(|it| it.op() == Op::SelectionMerge && it.args[0] == victim)?
            .args[0] = label;
        Some(())
    }

    /// Makes the new block `label` take the victim's edges and the inputs of its phis. Returns the phis
    /// for that block, and its predecessors.
    fn take_entries(&mut self, label: u32) -> (Vec<Inst>, Vec<u32>) {
        let (victim, mut parents) = (self.victim().label, Vec::new());
        for block in &mut self.function().blocks {
            if block.targets().any(|it| it == victim) {
                parents.push(block.label);
            }
            for slot in block.target_slots() {
                replace([&mut block.terminator_mut().args[slot]], victim, label);
            }
            for merge in block.insts.iter_mut().filter(|it| it.is_merge()) {
                let labels = 1 + usize::from(merge.op() == Op::LoopMerge);
                replace(&mut merge.args[..labels], victim, label);
            }
        }
        let mut phis: Vec<Inst> = self.victim().phis().cloned().collect();
        phis.iter_mut().for_each(|phi| [phi.id] = self.ids());
        (phis, parents)
    }

    /// Puts a new construct around the victim.
    fn wrap(&mut self, kind: Insertion) -> Option<()> {
        let ([guard, merge, header, latch, side], victim) = (self.ids(), self.victim().label);
        let mut after = self.split_off_terminator(merge).filter(|_| self.at > 0)?;
        let (phis, parents) = self.take_entries(guard);
        let mut code = phis.clone();
        let ty = if kind == Insertion::Switch {
            UINT
        } else {
            BOOL
        };
        let decision = self.decision(&mut code, ty, &parents);
        let choose =
            |one: u32, other: u32| Inst::new(Op::BranchConditional, &[decision, one, other]);
        let selection = Inst::new(Op::SelectionMerge, &[merge, 0]);

        // The new blocks that are listed before the victim, and after it.
        let (mut before, mut behind) = (Vec::new(), Vec::new());
        match kind {
            Insertion::Join => {
                code.extend([selection, choose(side, victim)]);
                before.push(block(side, [branch(victim)]));
            }
            Insertion::Branch if self.function().id() == MAIN && self.rng.percent(25) => {
                code.extend([selection, choose(side, victim)]);
                before.push(block(side, [Inst::new(Op::Return, &[])]));
            }
            Insertion::Branch | Insertion::Switch => {
                let mut targets = [victim, merge];
                self.rng.mix(&mut targets);
                let literal = self.rng.u32(..2);
                code.push(selection);
                code.push(match kind {
                    Insertion::Branch => choose(targets[0], targets[1]),
                    _ => Inst::new(Op::Switch, &[decision, targets[0], literal, targets[1]]),
                });
                self.merge_results(&mut after, guard)?;
            }
            _ => {
                let (mut start, no) = (Vec::new(), self.constant(BOOL, false));
                let again = self.compute(&mut start, Op::Phi, BOOL, &[decision, guard, no, latch]);
                let repeat = |target: u32, exit: u32| {
                    Inst::new(Op::BranchConditional, &[again, target, exit])
                };
                start.push(Inst::new(Op::LoopMerge, &[merge, latch, 0]));
                code.push(branch(header));
                if self.rng.percent(30) {
                    start.push(branch(victim));
                    *self.victim().terminator_mut() = branch(latch);
                    behind.push(block(latch, [repeat(header, merge)]));
                } else {
                    start.push(repeat(latch, victim));
                    behind.push(block(latch, [branch(header)]));
                }
                before.push(block(header, start));
            }
        }
        before.insert(0, block(guard, code));
        behind.push(after);

        let parents = before
            .iter()
            .filter(|it| it.targets().any(|it| it == victim));
        let old_phis = self
            .victim()
            .insts
            .iter_mut()
            .filter(|it| it.op() == Op::Phi);
        for (old, new) in old_phis.zip(&phis) {
            old.args = parents.clone().flat_map(|it| [new.id, it.label]).collect();
        }
        let at = self.at;
        self.function().blocks.splice(at + 1..at + 1, behind);
        self.function().blocks.splice(at..at, before);
        Some(())
    }

    /// Gives `merge` a phi for each result of the victim that is used elsewhere, since the edge from
    /// `guard` skips the victim. `None` if such a result is a pointer.
    fn merge_results(&mut self, merge: &mut Block, guard: u32) -> Option<()> {
        let (victim, module) = (self.victim().clone(), self.module.clone());
        for result in victim.insts.iter().filter(|it| it.id != 0) {
            let ([phi], mut is_used) = (self.ids(), false);
            let blocks = self
                .function()
                .blocks
                .iter_mut()
                .filter(|it| it.label != victim.label);
            for inst in blocks.chain([&mut *merge]).flat_map(|it| &mut it.insts) {
                for slot in module.id_slots(inst)? {
                    is_used |= inst.args[slot] == result.id;
                    replace([&mut inst.args[slot]], result.id, phi);
                }
            }
            if is_used {
                let ty = Some(result.ty).filter(|&it| it == BOOL || it == UINT)?;
                let args = [result.id, victim.label, self.any_value(ty), guard];
                merge.insts.insert(0, Inst::value(Op::Phi, ty, phi, &args));
            }
        }
        Some(())
    }
}

fn replace<'w>(words: impl IntoIterator<Item = &'w mut u32>, old: u32, new: u32) {
    for word in words.into_iter().filter(|it| **it == old) {
        *word = new;
    }
}
