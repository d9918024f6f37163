//! `restructure`, which turns any control-flow graph into structured control flow, without
//! duplicating a block.
//!
//! | Step | Leaves a graph in which |
//! |---|---|
//! | [`irreducible`] | every cycle has one entry |
//! | [`hints`] | the merge instructions that remain can do no harm |
//! | [`extents`], [`loops`] | every loop is declared, with one latch and one merge block |
//! | [`flatten`] | no loop body nests deeply |
//! | [`scopes`], [`selections`] | every selection is declared, and every jump is legal |
//!
//! The input's merge instructions are hints, and are never trusted. Each counts as one more edge of
//! the graph, so a well-formed construct comes out unchanged.

mod arms;
mod extents;
mod flatten;
mod hints;
mod irreducible;
mod loops;
mod mend;
mod scopes;
mod selections;
mod shape;

use super::rewriter::{Outcome, Rewriter, Subject, require_structure};
use super::tangled::Tangled;
use super::{Placement, Rewritten};
use crate::analysis::Context;
use crate::check::is_structured;
use crate::draft::{Cause, Draft, Exit, RewriteError};
use crate::module::{Function, Module};
use extents::Extents;
use flatten::Tolerance;

/// Gives every function valid structured control flow. Its graph may have no merge instructions,
/// only some, or wrong ones, and may have irreducible loops. Kernels are treated like shaders.
///
/// Each invocation runs the same instructions in the same order on the same values. No block is
/// duplicated, well-formed constructs keep their blocks, and a function that is already structured
/// stays word for word.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let bytes = testkit::fixture("cases/irreducible-two-entries.spv");
/// let module = spirv_nest::Module::from_bytes(&bytes)?;
/// let result = spirv_nest::restructure(&module)?;
/// assert!(spirv_nest::check(result.module()).is_empty());
/// # Ok(())
/// # }
/// ```
///
/// # Errors
///
/// If an id is undefined, a function's control-flow graph cannot be read, a value cannot legally be
/// carried to its use, or the result would exceed one of SPIR-V's limits.
pub fn restructure(module: &Module<'_>) -> Result<Rewritten, RewriteError> {
    Ok(restructure_if_needed(module)?.unwrap_or_else(|| Rewritten::unchanged(module)))
}

/// Like [`restructure`], but returns `None` instead of copying a module that needs no change.
///
/// # Errors
///
/// As for `restructure`.
pub fn restructure_if_needed(module: &Module<'_>) -> Result<Option<Rewritten>, RewriteError> {
    let mut rewriter = Rewriter::new(module)?;
    for function in module.functions() {
        rewriter.visit(function, restructure_function)?;
    }
    finish_checked(rewriter, module)
}

/// Serializes the result, and checks that each function that has changed is structured.
pub(super) fn finish_checked(
    rewriter: Rewriter<'_>,
    input: &Module<'_>,
) -> Result<Option<Rewritten>, RewriteError> {
    let Some(result) = rewriter.finish()? else {
        return Ok(None);
    };
    if !result.changes.is_empty() {
        let context = Context::new(&result.module);
        for function in result
            .changes
            .iter()
            .filter_map(|it| result.module.function(it.function))
        {
            require_structure(&context, function).map_err(|error| error.traced_to(input))?;
        }
    }
    Ok(Some(result))
}

/// Restructures one function. `None` if it is already structured, and has no invalid use of a value
/// to fix.
fn restructure_function(subject: Subject<'_>) -> Result<Option<Outcome>, RewriteError> {
    let faults = faults_of(subject.context, subject.function, false);
    faults.map(|it| fix(subject, &it)).transpose()
}

/// The invalid uses of values to fix in a function that must be restructured. `None` if the
/// function can stay as it is.
pub(super) fn faults_of<'f>(
    context: &Context<'_>,
    function: Function<'f>,
    is_known_structured: bool,
) -> Option<mend::Faults<'f>> {
    let faults = mend::Faults::find(context, function);
    let is_sound = faults.is_empty() && (is_known_structured || is_structured(context, function));
    (!is_sound).then_some(faults)
}

/// Restructures a function, and fixes its `faults`.
pub(super) fn fix(
    subject: Subject<'_>,
    faults: &mend::Faults<'_>,
) -> Result<Outcome, RewriteError> {
    let tangled = subject.tangled;
    let mut draft = subject.open()?;
    let scoping = faults.mend(&mut draft);
    let placements = structure(&mut draft, tangled)?;
    Ok(Outcome {
        finished: draft.finish(scoping)?,
        placements,
    })
}

/// Like [`structure`], but also turns nested selections into siblings, whether they are declared or
/// not.
pub(super) fn flatten(draft: &mut Draft<'_>, tangled: &Tangled<'_>) -> Result<(), RewriteError> {
    declare_loops(draft, tangled)?;
    declare_selections(draft, &[Tolerance::Low]);
    Ok(())
}

/// Makes the graph of `draft` structured.
pub(crate) fn structure(
    draft: &mut Draft<'_>,
    tangled: &Tangled<'_>,
) -> Result<Vec<Placement>, RewriteError> {
    let placements = declare_loops(draft, tangled)?;
    declare_selections(draft, &[Tolerance::Usual, Tolerance::Low]);
    Ok(placements)
}

fn declare_loops(
    draft: &mut Draft<'_>,
    tangled: &Tangled<'_>,
) -> Result<Vec<Placement>, RewriteError> {
    draft.clear_dead_blocks();
    if draft.globals.context.needs_distinct_targets(draft.function) {
        join_equal_labels(draft);
    }
    let natural =
        irreducible::give_single_entries(draft).ok_or_else(|| draft.error(Cause::TooDeep))?;
    draft.verify("giving cycles one entry");
    hints::keep_harmless(draft, &natural);
    let Some(extents) = Extents::find(draft, &natural, tangled) else {
        return Ok(Vec::new());
    };
    let placements = extents.placements(draft, tangled);
    loops::declare(draft, extents, tangled);
    draft.verify("declaring loops");
    Ok(placements)
}

/// Declares the selections, flattening them with the first of `tolerances` that keeps the nesting
/// within SPIR-V's limit.
fn declare_selections(draft: &mut Draft<'_>, tolerances: &[Tolerance]) {
    let mut shape = arms::shape_with_arms(draft);
    for &tolerance in tolerances {
        if flatten::run(draft, &shape, tolerance) {
            draft.verify("flattening");
            shape = arms::shape_with_arms(draft);
        }
        if !flatten::may_exceed_limit(draft, &shape) {
            break;
        }
    }
    selections::declare(draft, &shape);
    draft.verify("declaring selections");
}

fn join_equal_labels(draft: &mut Draft<'_>) {
    for block in draft.block_ids() {
        let block = &mut draft[block];
        if matches!(block.exit, Exit::Branch { .. }) && block.edges.len() == 1 {
            block.exit = Exit::Jump;
        }
    }
}
