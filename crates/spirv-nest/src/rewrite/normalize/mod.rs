//! Structured control flow to the simpler form of a profile.
//!
//! A round finds the hazards of one function, and takes the profile's [steps] that cure them, in
//! order. A step can uncover hazards that the round did not know of, so rounds go on until none is left.
//!
//! That ends because the steps are ordered: a step cures every hazard of its kinds, and neither it nor
//! a later step makes another of those. So each round starts at a later step than the last did, and
//! there are no more rounds than steps. A round that does not is an internal error.

mod arms;
mod dead_merges;
mod endings;
mod exits;
mod headers;
mod loops;
mod module_form;
mod steps;
mod switches;

use super::Rewritten;
use super::restructure::restructure_function;
use super::rewriter::{Outcome, Rewriter, Subject};
use crate::check::{Profile, hazards};
use crate::draft::{Cause, RewriteError};
use crate::module::Module;
use crate::tree::ControlFlowStructurizer;
use steps::Step;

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
    let mut rewriter = Rewriter::new(module)?;
    let mut rounds = Rounds {
        profile,
        structurizer: ControlFlowStructurizer::new(),
        settled: None,
    };
    for function in module.functions() {
        rewriter.visit(function, restructure_function)?;
        rounds.settled = None;
        while rewriter.visit(function, |subject| rounds.next(subject))? {}
    }
    if profile == Profile::Naga {
        module_form::cure(&mut rewriter.module);
    }
    rewriter.finish()
}

struct Rounds {
    profile: Profile,
    structurizer: ControlFlowStructurizer,
    /// The step that the function's last round started at. No round may need it again.
    settled: Option<Step>,
}

impl Rounds {
    /// `None` if nothing is left to do.
    fn next(&mut self, subject: Subject<'_>) -> Result<Option<Outcome>, RewriteError> {
        let function = subject.function;
        let fail =
            |offset: usize, cause: Cause| RewriteError::new(Some(function.id()), offset, cause);
        let tree = (self.structurizer.structurize(function))
            .map_err(|it| fail(it.offset(), Cause::Invalid(it.to_string())))?;
        let hazards = hazards(subject.context, &tree, self.profile)
            .map_err(|it| fail(it.offset(), Cause::UnknownOperands(it)))?;
        let Some(first) = hazards.iter().min_by_key(|it| Step::curing(it.kind)) else {
            return Ok(None);
        };
        let step = Some(Step::curing(first.kind));
        if std::mem::replace(&mut self.settled, step) >= step {
            let why = format!(
                "a hazard of the kind {:?} is left after its cure",
                first.kind
            );
            return Err(fail(first.offset, Cause::Internal(why)));
        }
        let finished = steps::take(subject.open()?, &hazards, self.profile)?;
        Ok(Some(Outcome {
            finished,
            placements: Vec::new(),
        }))
    }
}
