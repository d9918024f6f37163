//! Which instructions depend on the invocations that run them together.

use fxhash::FxHashSet;
use spirv::Op;

use crate::raw::{Inst, Module};

/// The functions that run a tangled instruction, themselves or through calls.
pub(super) fn tangled_functions(module: &Module) -> FxHashSet<u32> {
    let mut found = FxHashSet::default();
    loop {
        let known = found.len();
        for function in &module.functions {
            if !found.contains(&function.id())
                && function.insts().any(|inst| is_tangled(inst, &found))
            {
                found.insert(function.id());
            }
        }
        if found.len() == known {
            return found;
        }
    }
}

pub(super) fn is_tangled(inst: &Inst, tangled_functions: &FxHashSet<u32>) -> bool {
    match inst.opcode {
        // Derivatives, and image instructions that take them implicitly.
        207..=215 | 87 | 89 | 91 | 93 | 105 | 305 | 307 | 309 | 311 | 5283 => true,
        // Barriers, interlocks and mesh outputs.
        224 | 6142 | 6143 | 5364 | 5365 | 5294 | 5295 => true,
        // Group and subgroup operations.
        259..=271 | 285..=288 | 333..=366 | 4421 | 4422 | 4428..=4432 | 4434 => true,
        5000..=5007 | 5110 | 5111 | 5296 | 5571..=5578 | 5580 | 5581 | 6401..=6408 => true,
        // Cooperative matrices.
        4457..=4459 | 5290 | 5293 | 5366..=5369 | 5390 => true,
        _ => inst.op() == Op::FunctionCall && tangled_functions.contains(&inst.args[0]),
    }
}
