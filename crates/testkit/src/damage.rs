//! Damages the merge instructions of a module, without changing what it computes.
//!
//! Each function panics if the words are not a module.

use fastrand::Rng;
use spirv::{Capability, Op};

use crate::generate::Dice;
use crate::raw::{Inst, Module};

/// Deletes every merge instruction.
pub fn strip_merges(words: &[u32]) -> Vec<u32> {
    strip(words, || true)
}

/// Deletes a random share of the merge instructions.
pub fn strip_some_merges(words: &[u32], seed: u64) -> Vec<u32> {
    let mut rng = Rng::with_seed(seed);
    let share = rng.u32(10..70);
    strip(words, || rng.percent(share))
}

fn strip(words: &[u32], mut delete: impl FnMut() -> bool) -> Vec<u32> {
    edit(words, |module| {
        for block in module
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.blocks)
        {
            block.insts.retain(|inst| !(inst.is_merge() && delete()));
        }
    })
}

/// In each function, points one or more merge blocks and continue targets at other blocks.
pub fn misplace_merges(words: &[u32], seed: u64) -> Vec<u32> {
    let mut rng = Rng::with_seed(seed);
    edit(words, |module| {
        for function in &mut module.functions {
            let labels: Vec<u32> = function.blocks.iter().map(|block| block.label).collect();
            let insts = function
                .blocks
                .iter_mut()
                .flat_map(|block| &mut block.insts);
            let mut merges: Vec<_> = insts.filter(|inst| inst.is_merge()).collect();
            rng.mix(&mut merges);
            let count = 1 + rng.below(merges.len() / 3 + 1);
            for merge in merges.into_iter().take(count) {
                let slot = usize::from(merge.op() == Op::LoopMerge && rng.bool());
                let others: Vec<u32> = labels
                    .iter()
                    .copied()
                    .filter(|&label| label != merge.args[slot])
                    .collect();
                merge.args[slot] = rng.pick(&others);
            }
        }
    })
}

/// Declares the Shader capability, under which `spirv-val` applies the structure rules.
pub fn with_shader_capability(words: &[u32]) -> Vec<u32> {
    let shader = Inst::new(Op::Capability, &[Capability::Shader as u32]);
    edit(words, |module| {
        if !module.globals.contains(&shader) {
            module.globals.insert(0, shader);
        }
    })
}

/// Parses `words`, lets `change` edit them, and assembles the result.
pub fn edit(words: &[u32], change: impl FnOnce(&mut Module)) -> Vec<u32> {
    let mut module = Module::parse(words).expect("the words are a module");
    change(&mut module);
    module.assemble()
}
