//! Structured control flow to the simpler form of a profile.
//!
//! The profile's hazards say which steps to take, and where. Curing one can uncover another, so
//! rounds go on until none is left. Within a round, steps that change the graph come before those
//! that only move values.

mod arms;
mod dead_merges;
mod endings;
mod exits;
mod headers;
mod loops;
mod module_form;
mod switches;

use super::restructure::restructure_functions;
use super::{Change, Rewritten};
use crate::analysis::Context;
use crate::check::{Finding, Hazard, Profile, Rule, Severity, check, hazards, is_structured};
use crate::draft::{Additions, Cause, Draft, Patch, RewriteError, Scoping};
use crate::module::{BlockId, Module};
use crate::tree::ControlFlowStructurizer;

/// No input is known to need more than four.
const MAX_ROUNDS: usize = 8;

/// Brings every function into the form that `profile` names, so that
/// [`check_for`](crate::check_for) finds nothing. Functions that are not structured are
/// [restructured](crate::restructure) first, and the same promises hold.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// use spirv_nest::{Module, Profile};
///
/// # let bytes = testkit::fixture("cases/loop-break-from-switch.spv");
/// let module = spirv_nest::normalize(&Module::from_bytes(&bytes)?, Profile::Naga)?.into_module();
/// assert!(spirv_nest::check_for(&module, Profile::Naga).is_empty());
/// # Ok(())
/// # }
/// ```
///
/// # Errors
///
/// As for `restructure`, and if the operands of an instruction must be followed but are unknown.
pub fn normalize(module: &Module<'_>, profile: Profile) -> Result<Rewritten, RewriteError> {
    super::refuse_long_switches(module)?;
    let context = Context::new(module);
    let mut broken = module
        .functions()
        .filter(|&it| !is_structured(&context, it))
        .peekable();
    let mut result = match broken.peek() {
        Some(_) => Some(restructure_functions(&context, module, broken)?),
        None => None,
    };
    for _ in 0..MAX_ROUNDS {
        let outcome = match &result {
            Some(result) => round(&Context::new(&result.module), &result.module, profile)
                .map_err(|it| it.traced_to(module)),
            None => round(&context, module, profile),
        };
        let Some(next) = outcome? else {
            let result = result.unwrap_or_else(|| Rewritten::unchanged(module));
            return if profile == Profile::Naga {
                module_form::cure(result)
            } else {
                Ok(result)
            };
        };
        result = Some(match result {
            Some(earlier) => earlier.followed_by(next),
            None => next,
        });
    }
    // Only a fault of the input is known to do this, such as a value that is used before it is made.
    let fault = check(module)
        .into_iter()
        .find(|it| it.severity() == Severity::Error);
    let (function, offset) = fault
        .as_ref()
        .map_or((None, 0), |it| (it.function(), it.offset()));
    let why = fault
        .as_ref()
        .map_or("its hazards do not come to an end", Finding::message);
    Err(RewriteError::new(
        function,
        offset,
        Cause::Invalid(why.to_owned()),
    ))
}

/// `None` if nothing is left to do.
fn round(
    context: &Context<'_>,
    module: &Module<'_>,
    profile: Profile,
) -> Result<Option<Rewritten>, RewriteError> {
    let (mut patch, mut structurizer) = (Patch::new(module), ControlFlowStructurizer::new());
    let mut changes = Vec::new();
    for function in module.functions() {
        let fail =
            |offset: usize, cause: Cause| RewriteError::new(Some(function.id()), offset, cause);
        let tree = structurizer
            .structurize(function)
            .map_err(|it| fail(it.offset(), Cause::Invalid(it.to_string())))?;
        let hazards = hazards(context, &tree, profile)
            .map_err(|it| fail(it.offset(), Cause::UnknownOperands(it)))?;
        if !hazards.is_empty() {
            let additions = cure(
                super::open(context, function, &mut patch)?,
                &hazards,
                profile,
            )?;
            changes.push(Change {
                function: function.id(),
                additions,
                placements: Vec::new(),
            });
        }
    }
    if changes.is_empty() {
        Ok(None)
    } else {
        Rewritten::new(module, patch, changes).map(Some)
    }
}

fn cure(
    mut draft: Draft<'_>,
    hazards: &[Hazard],
    profile: Profile,
) -> Result<Additions, RewriteError> {
    draft.tidy_dead_blocks();
    let is_live = draft.live_blocks();
    let subjects = |rules: &[Rule]| {
        let blocks = hazards
            .iter()
            .filter(|it| rules.contains(&it.rule))
            .map(|it| it.subject);
        let mut blocks: Vec<BlockId> = blocks.filter(|&block| is_live[block]).collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    };

    switches::narrow_selectors(&mut draft, &subjects(&[Rule::WideSelector]));
    arms::hoist_joined(&mut draft, &subjects(&[Rule::Fallthrough, Rule::EarlyJoin]));
    switches::drop_literals_of_default(&mut draft, &subjects(&[Rule::SharedDefault]));
    switches::merge_parallel_edges(&mut draft, &subjects(&[Rule::ParallelEdges]));
    headers::separate(&mut draft, &subjects(&[Rule::HeaderIsMerge]));
    loops::straighten(&mut draft, &subjects(&[Rule::LoopForm]));
    exits::relay(
        &mut draft,
        if profile == Profile::Naga {
            exits::Stop::LoopBreaksAtSwitches
        } else {
            exits::Stop::AllAtSelections
        },
    );

    match profile {
        Profile::Regions => draft.finish(Scoping::Closed),
        Profile::Mlir => {
            loops::move_results_out(&mut draft, &subjects(&[Rule::LoopMergePhi]));
            dead_merges::revive(&mut draft, &subjects(&[Rule::DeadMerge]));
            for header in subjects(&[Rule::BareHeader]) {
                draft.split_off_exit(header);
            }
            draft.finish(Scoping::DominanceWithoutLoopResults)
        }
        Profile::Naga => {
            endings::declare_branches(&mut draft, &subjects(&[Rule::UnmergedChain]));
            endings::close(&mut draft);
            let values = hazards.iter().filter_map(|hazard| hazard.value).collect();
            draft.finish_with_dead_ends(Scoping::ClosedFor(&values))
        }
    }
}
