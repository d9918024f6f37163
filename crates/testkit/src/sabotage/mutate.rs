//! Faults that change an instruction which is already there.

use fastrand::Rng;
use spirv::Op;

use crate::damage::edit;
use crate::generate::Dice;
use crate::raw::{Function, Inst};

/// Changes one instruction. It favours those with an id from `old_bound` on, which the rewrite added.
pub fn mutate(words: &[u32], old_bound: u32, seed: u64) -> Vec<u32> {
    let rng = &mut Rng::with_seed(seed);
    edit(words, |module| {
        let values: Vec<(u32, u32)> = module
            .insts()
            .filter(|it| it.ty != 0)
            .map(|it| (it.id, it.ty))
            .collect();
        let constants: Vec<u32> = module
            .globals
            .iter()
            .filter(|it| it.op() == Op::Constant)
            .map(|it| it.id)
            .collect();
        let index = rng.below(module.functions.len());
        let mut saboteur = Saboteur {
            rng,
            values,
            constants,
            old_bound,
        };
        while saboteur.try_once(&mut module.functions[index]).is_none() {}
    })
}

struct Saboteur<'s> {
    rng: &'s mut Rng,
    /// Every value, with its type.
    values: Vec<(u32, u32)>,
    constants: Vec<u32>,
    old_bound: u32,
}

impl Saboteur<'_> {
    fn try_once(&mut self, function: &mut Function) -> Option<()> {
        let labels: Vec<u32> = function.blocks.iter().map(|it| it.label).collect();
        let block = &mut function.blocks[self.rng.below(labels.len())];
        let index = self.rng.below(block.insts.len());
        let is_new = block.label >= self.old_bound || block.insts[index].id >= self.old_bound;
        let (has_follower, inst) = (index + 2 < block.insts.len(), &mut block.insts[index]);
        match inst.op() {
            _ if !is_new && self.rng.percent(70) => return None,
            Op::Phi if inst.args.len() > 2 => self.confuse_phi(inst),
            Op::Phi | Op::Select | Op::IEqual | Op::IAdd | Op::Store if self.rng.percent(70) => {
                let slot = self.rng.below(inst.args.len().min(3));
                inst.args[slot] = self.like(inst.args[slot])?;
            }
            Op::IEqual => inst.opcode = Op::INotEqual as u16,
            Op::Store => drop(block.insts.remove(index)),
            Op::Load if has_follower => block.insts.swap(index, index + 1),
            Op::Branch => inst.args[0] = self.rng.pick(&labels),
            Op::BranchConditional if self.rng.bool() => inst.args.swap(1, 2),
            Op::BranchConditional => inst.args[0] = self.like(inst.args[0])?,
            Op::Switch if inst.args.len() > 2 && self.rng.bool() => {
                inst.args[2] ^= 1 << self.rng.u32(..3)
            }
            Op::Switch => {
                let last = inst.args.len() - 1;
                inst.args.swap(1, last);
            }
            Op::ReturnValue => inst.args[0] = self.like(inst.args[0])?,
            Op::Return => *inst = Inst::new(Op::Unreachable, &[]),
            _ => return None,
        }
        Some(())
    }

    fn confuse_phi(&mut self, phi: &mut Inst) {
        let [one, other] = [(); 2].map(|()| 2 * self.rng.below(phi.args.len() / 2));
        match self.rng.below(3) {
            0 => phi.args.swap(one, other),
            1 => phi.args[one] = phi.args[other],
            _ => phi.args[one] = self.like(phi.args[one]).unwrap_or(phi.id),
        }
    }

    /// Another value of the same type that was made at about the same time, or another constant.
    fn like(&mut self, id: u32) -> Option<u32> {
        let position = self.values.iter().position(|it| it.0 == id)?;
        let is_like = |it: &&(u32, u32)| {
            it.0 != id
                && it.1 == self.values[position].1
                && self.constants.contains(&it.0) == self.constants.contains(&id)
        };
        let near: Vec<u32> = self.values[position.saturating_sub(12)..]
            .iter()
            .take(20)
            .filter(is_like)
            .map(|it| it.0)
            .collect();
        (!near.is_empty()).then(|| self.rng.pick(&near))
    }
}
