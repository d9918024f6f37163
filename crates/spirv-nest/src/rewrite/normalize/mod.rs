//! `normalize`, which takes structured control flow to the simpler form that a profile asks for.
//!
//! A round finds the hazards of one function, and runs the profile's [steps] that fix them, in
//! order. A step can uncover hazards that the round did not know of, so rounds are repeated until
//! none is left. The steps of the `regions` profile uncover none, so there one round is enough.
//!
//! The rounds end because the steps are ordered. A step fixes every hazard of its kinds, and
//! neither it nor a later step creates another hazard of those kinds. So each round starts at a
//! later step than the round before.
//!
//! The exception is SSA repair. Its new phis can turn something harmless into a hazard: two
//! parallel edges, or a value that naga prints twice. Fixing that restarts the order of steps. But
//! such a fix is permanent, so this happens at most once for each edge and value. Any other round
//! that fails to advance is an internal error.

mod arms;
mod dead_merges;
mod endings;
mod exits;
mod flags;
mod headers;
mod loops;
mod module_form;
mod placement;
mod steps;
mod switches;

use super::Rewritten;
use super::restructure;
use super::rewriter::{Outcome, Rewriter, Subject, require_structure};
use crate::analysis::Cfg;
use crate::check::{
    Hazard, HazardKind, Profile, hazards, is_plain_tree, naga_module_hazards, rules_out_stray_use,
};
use crate::draft::{Cause, RewriteError, Scoping};
use crate::module::{Block, Function, Module};
use crate::tree::{ControlFlowStructurizer, EdgeKind, RegionTree};
use flags::FlagChoice;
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
/// The errors of `restructure`. Also fails if it needs the operands of an instruction that this
/// release cannot decode.
pub fn normalize(module: &Module<'_>, profile: Profile) -> Result<Rewritten, RewriteError> {
    let result = normalize_if_needed(module, profile)?;
    Ok(result.unwrap_or_else(|| Rewritten::unchanged(module)))
}

/// Like [`normalize`], but returns `None` instead of copying a module that needs no change.
///
/// # Errors
///
/// As for `normalize`.
pub fn normalize_if_needed(
    module: &Module<'_>,
    profile: Profile,
) -> Result<Option<Rewritten>, RewriteError> {
    run_rounds(module, profile, false)
}

/// Normalizes every function. Tests set `forces_flags`, since few shaders need flags otherwise.
fn run_rounds(
    module: &Module<'_>,
    profile: Profile,
    forces_flags: bool,
) -> Result<Option<Rewritten>, RewriteError> {
    let mut rewriter = Rewriter::new(module)?;
    let (mut structurizer, choice) = (ControlFlowStructurizer::new(), FlagChoice::new(module));
    let fixes_form = profile == Profile::Naga && !naga_module_hazards(module).is_empty();
    if let Some(last) = module.functions().last().filter(|_| !fixes_form) {
        rewriter.end_with(last);
    }
    for function in module.functions() {
        let mut progress = Progress::new(function, forces_flags);
        while !progress.is_done
            && rewriter.visit(function, |subject| {
                round(subject, profile, &choice, &mut structurizer, &mut progress)
            })?
        {}
    }
    if fixes_form {
        module_form::fix(&mut rewriter);
    }
    match profile {
        // The `regions` profile takes one round, so no later round has checked its results.
        Profile::Regions => restructure::finish_checked(rewriter, module),
        Profile::Naga | Profile::Mlir => rewriter.finish(),
    }
}

/// Runs one round on a function. Returns `None` if nothing is left to do.
fn round(
    mut subject: Subject<'_>,
    profile: Profile,
    choice: &FlagChoice<'_>,
    structurizer: &mut ControlFlowStructurizer,
    progress: &mut Progress,
) -> Result<Option<Outcome>, RewriteError> {
    let function = subject.function;
    let fail = |offset: usize, cause: Cause| RewriteError::new(Some(function.id()), offset, cause);
    let tree = structurizer.structurize(function);
    let is_plain = (tree.as_ref()).is_ok_and(|it| is_plain_tree(subject.context, it));
    if subject.is_input {
        if let Some(faults) = restructure::faults_of(subject.context, function, is_plain) {
            return restructure::fix(subject, &faults).map(Some);
        }
    } else if !is_plain {
        require_structure(subject.context, function)?;
    }
    let tree = tree.map_err(|it| fail(it.offset(), Cause::Invalid(it.to_string())))?;
    let (hazards, escapes) = hazards(subject.context, &tree, profile)
        .map_err(|it| fail(it.offset(), Cause::UnknownOperands(it)))?;
    let Some(first) = hazards.iter().min_by_key(|it| Step::fixing(it.kind)) else {
        return Ok(None);
    };
    subject.has_sound_uses =
        subject.is_input && is_plain && rules_out_stray_use(function, &escapes);
    let tangled = subject.tangled;
    if relies_on_dead_branches(&tree) {
        let mut draft = subject.open()?;
        restructure::structure(&mut draft, tangled)?;
        return Ok(Some(draft.finish(Scoping::Dominance)?.into()));
    }
    if !progress.advance(Step::fixing(first.kind), &hazards) {
        let why = format!(
            "a hazard of the kind {:?} is left after its fix",
            first.kind
        );
        return Err(fail(first.offset, Cause::Internal(why)));
    }
    let mut draft = subject.open()?;
    if first.kind == HazardKind::DeepNest {
        restructure::flatten(&mut draft, tangled)?;
        return Ok(Some(draft.finish(Scoping::Dominance)?.into()));
    }
    progress.uses_flags = progress.uses_flags || choice.needs_flags(&tree, &hazards);
    progress.is_done = profile == Profile::Regions;
    draft.body.uses_flags = progress.uses_flags;
    Ok(Some(steps::take(draft, &hazards, profile)?.into()))
}

/// Whether a dead merge block or continue target has a conditional branch into live code.
/// `spirv-val` then treats that branch's target as declared, so a live branch to it may need a
/// merge instruction once the dead branch is gone. Restructuring removes all such branches.
fn relies_on_dead_branches(tree: &RegionTree<'_>) -> bool {
    let joins_arm = |block: &Block<'_>| {
        block.merge_info().is_none()
            && block.condition().is_some()
            && block
                .successors()
                .any(|it| tree.kind_of_edges(block.id(), it) == Some(EdgeKind::Arm))
    };
    let mut joining = tree.function().blocks().filter(joins_arm).peekable();
    joining.peek().is_some() && {
        let cfg = Cfg::new(tree.function());
        joining.any(|block| !cfg.is_reachable(block.id()))
    }
}

/// The state of one function's rounds. It also checks the module documentation's argument that the
/// rounds end.
struct Progress {
    /// The step that the last round started at.
    last_start: Option<Step>,
    /// How often the order of steps may still restart. That happens at most once for each edge and
    /// value, and each of those takes at least one word of the function.
    fresh_starts_left: usize,
    /// Once a round has used flags, later ones must not bring phis back.
    uses_flags: bool,
    /// Whether the last round is known to have left no hazard.
    is_done: bool,
}

impl Progress {
    fn new(function: Function<'_>, uses_flags: bool) -> Self {
        Self {
            uses_flags,
            is_done: false,
            last_start: None,
            fresh_starts_left: function.end() - function.offset(),
        }
    }

    /// Records that a round starts at `step`. Returns `false` if that makes no progress.
    fn advance(&mut self, step: Step, hazards: &[Hazard]) -> bool {
        let is_later = self.last_start.replace(step) < Some(step);
        let starts_afresh = !is_later
            && self.fresh_starts_left > 0
            && hazards
                .iter()
                .any(|it| matches!(it.kind, HazardKind::ParallelEdges | HazardKind::StaleValue));
        self.fresh_starts_left -= usize::from(starts_afresh);
        is_later || starts_afresh
    }
}

#[cfg(test)]
mod tests {
    use testkit::generate::{self, Config};

    use super::*;

    #[test]
    fn flags_keep_the_meaning_of_any_shader() {
        for seed in 0..300 {
            let words = generate::valid(seed, &Config::default());
            let input = Module::from_words(&words).unwrap();
            for profile in [Profile::Regions, Profile::Naga, Profile::Mlir] {
                let output = run_rounds(&input, profile, true)
                    .unwrap_or_else(|error| panic!("{seed} {profile:?}: {error}"))
                    .unwrap_or_else(|| Rewritten::unchanged(&input))
                    .into_module();
                let mut findings = crate::check_for(&output, profile).into_iter();
                assert_eq!(
                    findings
                        .find(|it| it.severity() == crate::Severity::Error)
                        .map(|it| it.to_string()),
                    None,
                    "{seed} {profile:?}"
                );
                assert_eq!(
                    crate::verify(&input, &output).map_err(|it| it.to_string()),
                    Ok(()),
                    "{seed} {profile:?}"
                );
            }
        }
    }
}
