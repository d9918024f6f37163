//! Applies WGSL's static rules of uniformity to the lowered module.
//!
//! SPIR-V leaves it to the author to take derivatives and subgroup operations in uniform control flow, and WGSL
//! does the same once its diagnostic is off. The rule for barriers cannot be turned off.

use spirv_nest::analysis::Target;
use spirv_nest::{Id, Module, Opcode, Rule};

use super::print::Effects;
use crate::lower::obstacles::label_at;
use crate::lower::{Dialect, Session};
use crate::{Map, Set};

const DERIVATIVES: &str = "diagnostic(off, derivative_uniformity);";
const SUBGROUPS: &str = "diagnostic(off, subgroup_uniformity);";

/// The result of applying WGSL's uniformity rules to a module.
pub(super) struct Verdict {
    /// The directives that the text needs.
    pub(super) directives: Vec<&'static str>,
    /// For each function with barriers that WGSL would refuse, the label of the block that has the first.
    pub(super) divergent_barriers: Vec<Option<Id>>,
}

impl Verdict {
    pub(super) fn refuse_barriers(&self, session: &mut Session) {
        for &block in &self.divergent_barriers {
            let cause = "a barrier that cannot be shown to be in uniform control flow, as WGSL requires; `lint`, or else `lint --for webgpu`, shows why";
            session.refuse(cause, block);
        }
    }
}

pub(super) fn judge(module: &Module<'_>, effects: Effects, dialect: Dialect) -> Verdict {
    // naga has no rule for subgroups or barriers.
    let is_standard = dialect == Dialect::WebGpu;
    let mut needs_subgroups = is_standard && effects.contains(Effects::VARIABLE_SHUFFLE);
    let (mut needs_derivatives, mut divergent_barriers) = (false, Vec::new());
    let judged = match is_standard {
        true => Effects::DERIVATIVE | Effects::SUBGROUP | Effects::BARRIER,
        false => Effects::DERIVATIVE,
    };
    if effects.intersects(judged) && effects.contains(Effects::MAY_DIVERGE) {
        let lints = spirv_nest::lint_uniformity(module, Target::Wgsl);
        let offsets = |rule: Rule| {
            lints
                .findings()
                .iter()
                .filter(move |it| it.rule() == rule)
                .map(|it| it.offset())
        };
        needs_derivatives = offsets(Rule::DivergentDerivative).next().is_some();
        let divergent: Set<usize> = offsets(Rule::DivergentBarrier)
            .filter(|_| is_standard)
            .collect();
        let code = module.functions().flat_map(|it| it.instructions());
        let mut first_barriers: Map<Option<_>, usize> = Map::default();
        for instruction in code
            .take_while(|_| !divergent.is_empty())
            .filter(|it| divergent.contains(&it.offset()))
        {
            match instruction.opcode() {
                Opcode::ControlBarrier => {
                    let function = module.function_at(instruction.offset()).map(|it| it.id());
                    first_barriers
                        .entry(function)
                        .or_insert(instruction.offset());
                }
                _ => needs_subgroups = true,
            }
        }
        divergent_barriers.extend(first_barriers.into_values().map(|it| label_at(module, it)));
    }
    let directives = [
        (needs_derivatives, DERIVATIVES),
        (needs_subgroups, SUBGROUPS),
    ];
    Verdict {
        directives: directives
            .into_iter()
            .filter_map(|(is_needed, it)| is_needed.then_some(it))
            .collect(),
        divergent_barriers,
    }
}
