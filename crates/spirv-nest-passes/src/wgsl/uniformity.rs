//! Applies WGSL's static rules of uniformity to the lowered module.
//!
//! SPIR-V leaves it to the author to take derivatives and subgroup operations in uniform control flow, and WGSL
//! does the same once its diagnostic is off. The rule for barriers cannot be turned off.

use spirv_nest::analysis::Target;
use spirv_nest::{Module, Opcode, Rule};

use super::print::Effects;
use crate::lower::obstacles::label_at;
use crate::lower::{self, Dialect, Session};
use crate::{Map, Set};

const DERIVATIVES: &str = "diagnostic(off, derivative_uniformity);";
const SUBGROUPS: &str = "diagnostic(off, subgroup_uniformity);";

/// Returns the directives that the text needs, and notes an obstacle for each barrier that WGSL would refuse.
pub(super) fn check(
    module: &Module<'_>,
    effects: Effects,
    session: &mut Session,
) -> Vec<&'static str> {
    lower::refuse_divergent(module, session);
    // naga has no rule for subgroups or barriers.
    let is_standard = session.dialect == Dialect::WebGpu;
    let mut needs_subgroups = is_standard && effects.contains(Effects::VARIABLE_SHUFFLE);
    let mut needs_derivatives = false;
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
        for offset in first_barriers.into_values() {
            let cause = "a barrier in control flow that WGSL's rules do not take for uniform; `lint --for webgpu` shows why";
            session.refuse(cause, label_at(module, offset));
        }
    }
    [
        (needs_derivatives, DERIVATIVES),
        (needs_subgroups, SUBGROUPS),
    ]
    .into_iter()
    .filter_map(|(is_needed, directive)| is_needed.then_some(directive))
    .collect()
}
