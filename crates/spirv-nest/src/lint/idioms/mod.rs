//! Idioms of real shaders whose control flow is uniform, although the sound analysis cannot prove it.
//!
//! | Idiom | What `lint` assumes |
//! |---|---|
//! | [`sums`]: an invocation id on both sides of a comparison | The sums do not overflow |
//! | [`reductions`]: each invocation folds the same partial results into its own value | The partial results cover that value |
//! | [`quads`]: an invocation's index against a multiple of 4 | A quad has four consecutive indexes |
//! | [`guards`]: a divergent branch under a flag, and a barrier under its negation | Earlier calls leave nothing divergent behind |
//!
//! They are looked for only where the sound analysis has found divergent control flow. The analysis then
//! runs again with what they show, so the causes of a finding that remains are real ones.

mod guards;
mod numbering;
mod quads;
mod reductions;
mod sums;

use self::numbering::{Numbering, StableMemory};
use super::needs::Need;
use crate::analysis::{Assumptions, CallGraph, Cause, Scopes, Subject, Uniformity};
use crate::binary::Instruction;
use crate::check::Rule;
use crate::module::EntryPoint;

/// The most guards that are tried for one scope. Each costs a run of the analysis.
const MAX_GUARDS: usize = 8;

/// A need that the sound analysis finds unmet.
pub(super) struct Unmet<'m> {
    pub(super) instruction: Instruction<'m>,
    pub(super) need: Need<'m>,
    /// Empty once an idiom shows that the need is met.
    pub(super) causes: Vec<Cause>,
}

/// Updates the causes of each need for uniform control flow. `sound` is the analysis of `stage` for Vulkan.
pub(super) fn apply<'m>(
    calls: &CallGraph,
    stage: &[EntryPoint<'m>],
    sound: &Uniformity<'m>,
    unmet: &mut [Unmet<'m>],
) {
    let is_of_control = |it: &Unmet<'_>| matches!(it.need.subject, Subject::Instruction(_));
    let scopes: Scopes = (unmet.iter().filter(|it| is_of_control(it)))
        .map(|it| it.need.scopes)
        .collect();
    // The idioms are those of compute shaders, so other stages are spared the search.
    if scopes.is_empty() || Scopes::invocation_group(stage[0].model()) != Scopes::WORKGROUP {
        return;
    }
    let module = stage[0].module();
    let functions = calls.reachable_from(stage.iter().map(|it| it.function()));
    let functions: Vec<_> = (functions.iter().filter_map(|&id| module.function(id))).collect();
    let memory = StableMemory::new(module, &functions);
    let numberings: Vec<_> = (functions
        .iter()
        .filter_map(|&it| Numbering::new(it, &memory)))
    .collect();
    for scope in scopes {
        let mut unmet: Vec<_> = (unmet.iter_mut())
            .filter(|it| is_of_control(it) && it.need.scopes == scope)
            .collect();
        let has_linear_quads = scope == Scopes::QUAD && quads::are_linear(module);
        let mut assumptions = Assumptions::default();
        for numbering in &numberings {
            (assumptions.values).extend(sums::uniform_values(
                numbering,
                sound,
                scope,
                has_linear_quads,
            ));
        }
        if !assumptions.values.is_empty() {
            let refined = Uniformity::assuming(calls, stage, &assumptions);
            for it in &mut unmet {
                it.causes = refined.why_not(it.need.subject, scope);
            }
        }

        unmet.retain(|it| it.need.rule == Rule::DivergentBarrier && !it.causes.is_empty());
        unmet.sort_by_key(|it| it.instruction.offset());
        let barriers: Vec<_> = unmet.iter().map(|it| it.instruction).collect();
        let guards = (numberings.iter()).flat_map(|it| guards::find(it, &barriers, sound, scope));
        for guard in guards.take(MAX_GUARDS) {
            assumptions.branches = guard.excluded;
            let refined = Uniformity::assuming(calls, stage, &assumptions);
            for index in guard.barriers {
                if !unmet[index].causes.is_empty() {
                    unmet[index].causes = refined.why_not(unmet[index].need.subject, scope);
                }
            }
        }
    }
}
