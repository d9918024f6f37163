//! The last step of a reduction across a workgroup:
//!
//! ```text
//! partial[gl_SubgroupID] = subgroupMax(x);
//! barrier();
//! for (uint s = 0; s < gl_NumSubgroups; s++) x = max(x, partial[s]);
//! ```
//!
//! Each invocation starts the loop with its own `x`, but that has already gone into the partial results,
//! and an operation such as `max` ignores an operand that it sees twice. So all end with the same value.

use super::numbering::{Kind, Number, Numbering};
use crate::binary::{Glsl, Id, Instruction, Opcode, Role};
use crate::collections::Set;
use crate::module::Module;

/// How many values are searched for the inputs of each store.
const MAX_INPUTS: usize = 16;

pub(super) struct Reductions<'r> {
    numbering: &'r Numbering<'r>,
    /// Each workgroup variable, paired with each value from which something stored in it is computed.
    contributions: Set<(Id, Number)>,
}

impl<'r> Reductions<'r> {
    pub(super) fn new(numbering: &'r Numbering<'r>) -> Self {
        let mut contributions = Set::default();
        for &(variable, stored) in &numbering.shared_stores {
            let mut inputs = vec![stored];
            for index in 0..MAX_INPUTS {
                let Some(&input) = inputs.get(index) else {
                    break;
                };
                contributions.insert((variable, input));
                let operands = numbering.instruction(input).map_or(&[][..], |it| it.1);
                inputs.extend(operands.iter().take(MAX_INPUTS));
            }
        }
        Self {
            numbering,
            contributions,
        }
    }

    /// Whether the [carried](Kind::Carried) value `total` is such a reduction.
    pub(super) fn is_reduction(
        &self,
        total: Number,
        entry: Number,
        next: Number,
        is_uniform: impl Fn(Number) -> bool,
    ) -> bool {
        let module = self.numbering.function.module();
        let partial = match self.numbering.instruction(next) {
            Some((fold, &[x, y])) if is_idempotent(module, fold) && x == total => y,
            Some((fold, &[x, y])) if is_idempotent(module, fold) && y == total => x,
            _ => return false,
        };
        is_uniform(partial)
            && (self.loaded_variable(partial))
                .is_some_and(|variable| self.contributions.contains(&(variable, entry)))
    }

    /// The array from which `number` is loaded at a computed index, perhaps with a conversion after the load.
    fn loaded_variable(&self, number: Number) -> Option<Id> {
        let load = match &self.numbering[number].kind {
            Kind::Result(load, _) if load.opcode() == Opcode::Load => *load,
            Kind::Result(_, operands) if operands.len() == 1 => {
                self.numbering.instruction(operands[0])?.0
            }
            _ => return None,
        };
        let pointer = load.id(3).filter(|_| load.opcode() == Opcode::Load)?;
        let module = self.numbering.function.module();
        let is_computed = |&index: &u32| {
            module
                .definition(Id(index))
                .is_some_and(|it| it.opcode().role() != Role::Constant)
        };
        let chain = module.definition(pointer).filter(|it| {
            matches!(
                it.opcode(),
                Opcode::AccessChain | Opcode::InBoundsAccessChain
            )
        })?;
        (chain.operand_words().iter().skip(1).any(is_computed))
            .then(|| module.pointer_root(pointer))
    }
}

fn is_idempotent(module: &Module<'_>, fold: Instruction<'_>) -> bool {
    matches!(
        fold.opcode(),
        Opcode::BitwiseAnd | Opcode::BitwiseOr | Opcode::LogicalAnd | Opcode::LogicalOr
    ) || matches!(
        module.glsl(fold),
        Some(
            Glsl::FMin
                | Glsl::UMin
                | Glsl::SMin
                | Glsl::NMin
                | Glsl::FMax
                | Glsl::UMax
                | Glsl::SMax
                | Glsl::NMax
        )
    )
}
