//! Which step fixes which hazard, and the steps of each profile.

use super::exits::Stop;
use super::{arms, dead_merges, endings, exits, headers, loops, placement, switches};
use crate::check::{Hazard, HazardKind, Profile};
use crate::draft::{Draft, Finished, RewriteError, Scoping};
use crate::module::BlockId;

/// The steps of a round, in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    /// This step needs a round of its own, since it moves the constructs that other hazards refer
    /// to.
    FlattenNests,
    DropDeadBlocks,
    HoistUndefs,
    TidyMarkers,
    NarrowSelectors,
    HoistJoinedArms,
    DropLiteralsOfDefault,
    MergeParallelEdges,
    SeparateHeaders,
    StraightenLoops,
    StageExits,
    MoveLoopResults,
    ReviveMerges,
    SplitBareHeaders,
    DeclareBranches,
    CloseEndings,
    /// This happens when the draft is finished, which lists its blocks in the order of the tree.
    ListBlocks,
    /// This happens when the draft is finished, which passes values as its [`Scoping`] says.
    PassValues,
}

impl Step {
    pub(super) const fn fixing(kind: HazardKind) -> Self {
        match kind {
            HazardKind::DeepNest => Self::FlattenNests,
            HazardKind::DetachedBlock => Self::DropDeadBlocks,
            HazardKind::LocalUndef => Self::HoistUndefs,
            HazardKind::StrayMarker => Self::TidyMarkers,
            HazardKind::WideSelector => Self::NarrowSelectors,
            HazardKind::Fallthrough | HazardKind::EarlyJoin => Self::HoistJoinedArms,
            HazardKind::SharedDefault => Self::DropLiteralsOfDefault,
            HazardKind::ParallelEdges => Self::MergeParallelEdges,
            HazardKind::HeaderIsMerge => Self::SeparateHeaders,
            HazardKind::LoopForm => Self::StraightenLoops,
            HazardKind::FarExit => Self::StageExits,
            HazardKind::LoopMergePhi => Self::MoveLoopResults,
            HazardKind::DeadMerge => Self::ReviveMerges,
            HazardKind::BareHeader => Self::SplitBareHeaders,
            HazardKind::UnmergedChain => Self::DeclareBranches,
            HazardKind::OpenCase | HazardKind::MissingReturn => Self::CloseEndings,
            HazardKind::ListingOrder => Self::ListBlocks,
            HazardKind::EscapingValue | HazardKind::StaleValue => Self::PassValues,
        }
    }

    const fn all_of(profile: Profile) -> &'static [Self] {
        use Step::*;
        match profile {
            Profile::Regions => &[DropDeadBlocks, HoistJoinedArms, StageExits, PassValues],
            Profile::Naga => &[
                FlattenNests,
                DropDeadBlocks,
                HoistUndefs,
                TidyMarkers,
                NarrowSelectors,
                HoistJoinedArms,
                DropLiteralsOfDefault,
                MergeParallelEdges,
                SeparateHeaders,
                StageExits,
                DeclareBranches,
                CloseEndings,
                ListBlocks,
                PassValues,
            ],
            Profile::Mlir => &[
                DropDeadBlocks,
                NarrowSelectors,
                HoistJoinedArms,
                MergeParallelEdges,
                SeparateHeaders,
                StraightenLoops,
                StageExits,
                MoveLoopResults,
                ReviveMerges,
                SplitBareHeaders,
            ],
        }
    }
}

const _: () = {
    assert_complete(Profile::Regions);
    assert_complete(Profile::Naga);
    assert_complete(Profile::Mlir);
};

/// Asserts that every hazard of `profile` has its fix among the profile's steps, and that both
/// lists are in the same order.
#[allow(dead_code, reason = "Rust 1.88 overlooks a use in an unnamed constant")]
const fn assert_complete(profile: Profile) {
    let (mut kinds, mut steps) = (HazardKind::all_of(profile), Step::all_of(profile));
    while let ([kind, other_kinds @ ..], [step, later_steps @ ..]) = (kinds, steps) {
        if Step::fixing(*kind) as u8 == *step as u8 {
            kinds = other_kinds;
        } else {
            steps = later_steps;
        }
    }
    assert!(
        kinds.is_empty(),
        "a hazard has no fix among its profile's steps"
    );
}

/// Runs the steps that fix `hazards`.
pub(super) fn take(
    mut draft: Draft<'_>,
    hazards: &[Hazard],
    profile: Profile,
) -> Result<Finished, RewriteError> {
    let is_live = draft.tidy_dead_blocks();
    let needs = |step: Step| hazards.iter().any(|it| Step::fixing(it.kind) == step);
    for &step in Step::all_of(profile) {
        let is_due = |it: &&Hazard| Step::fixing(it.kind) == step && is_live[it.subject];
        let mut blocks: Vec<BlockId> = hazards.iter().filter(is_due).map(|it| it.subject).collect();
        blocks.sort_unstable();
        blocks.dedup();
        let is_implied = match step {
            // Hoisting arms and straightening loops both leave exits that pass several constructs.
            Step::StageExits => [step, Step::HoistJoinedArms, Step::StraightenLoops]
                .into_iter()
                .any(needs),
            // Dropping the dead blocks has undone the endings of an earlier round.
            Step::CloseEndings => true,
            _ => false,
        };
        if is_implied || !blocks.is_empty() {
            take_one(&mut draft, step, &blocks, profile)?;
            draft.verify(step);
        }
    }
    match profile {
        Profile::Regions => draft.finish(Scoping::Closed),
        Profile::Mlir => draft.finish(Scoping::DominanceWithoutLoopResults),
        Profile::Naga => {
            let values = hazards.iter().filter_map(|hazard| hazard.value).collect();
            draft.finish_with_dead_ends(Scoping::ClosedFor(&values))
        }
    }
}

fn take_one(
    draft: &mut Draft<'_>,
    step: Step,
    blocks: &[BlockId],
    profile: Profile,
) -> Result<(), RewriteError> {
    match step {
        Step::HoistUndefs => placement::hoist_undefs(draft)?,
        Step::TidyMarkers => placement::tidy_markers(draft),
        Step::FlattenNests | Step::DropDeadBlocks | Step::ListBlocks | Step::PassValues => {}
        Step::NarrowSelectors => switches::narrow_selectors(draft, blocks),
        Step::HoistJoinedArms => arms::hoist_joined(draft, blocks),
        Step::DropLiteralsOfDefault => switches::drop_literals_of_default(draft, blocks),
        Step::MergeParallelEdges => switches::merge_parallel_edges(draft, blocks),
        Step::SeparateHeaders => headers::separate(draft, blocks),
        Step::StraightenLoops => loops::straighten(draft, blocks),
        Step::StageExits if profile == Profile::Naga => {
            exits::stage(draft, Stop::LoopBreaksAtSwitches)
        }
        Step::StageExits => exits::stage(draft, Stop::AllAtSelections),
        Step::MoveLoopResults => loops::move_results_out(draft, blocks),
        Step::ReviveMerges => dead_merges::revive(draft, blocks),
        Step::SplitBareHeaders => headers::split_bare(draft, blocks),
        Step::DeclareBranches => endings::declare_branches(draft, blocks),
        Step::CloseEndings => endings::close(draft),
    }
    Ok(())
}
