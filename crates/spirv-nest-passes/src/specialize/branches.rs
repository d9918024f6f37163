//! Folds the branches that the settings make constant. A branch that was already constant, as in
//! `while (true)`, stays.

use spirv_nest::analysis::{Cfg, Folding};
use spirv_nest::{Editor, Function, Id};

use super::Specializing;
use crate::PassError;

/// Notes which branches are constant before anything has changed.
pub(super) fn survey(editor: &mut Editor<'_>, job: &mut Specializing) -> Result<(), PassError> {
    let module = editor.snapshot()?;
    let folding = Folding::new(&module);
    let decided = module.functions().flat_map(|it| decisions(&folding, it));
    job.decided_before = decided.map(|it| it.0).collect();
    Ok(())
}

/// Turns each branch that has become constant since the [`survey`] into a jump.
pub(super) fn fold(editor: &mut Editor<'_>, job: &mut Specializing) -> Result<(), PassError> {
    let module = editor.snapshot()?;
    let folding = Folding::new(&module);
    for function in module.functions() {
        let mut folds = decisions(&folding, function);
        folds.retain(|it| !job.decided_before.contains(&it.0));
        if !folds.is_empty() {
            job.folded += folds.len();
            editor.edit_function(function.id(), |edit| {
                (folds.into_iter()).try_for_each(|(label, target)| edit.fold_branch(label, target))
            })?;
        }
    }
    Ok(())
}

/// The label of each reachable block whose branch always goes one way, with that of its target.
fn decisions(folding: &Folding<'_>, function: Function<'_>) -> Vec<(Id, Id)> {
    let cfg = Cfg::new(function);
    (function.blocks().filter(|it| cfg.is_reachable(it.id())))
        .filter_map(|it| Some((it.label(), folding.taken_edge(it)?.label())))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::{PASSES, tests::switched_off};
    use crate::snapshot::assert_effect;

    #[test]
    fn only_a_branch_on_a_setting_is_folded() {
        let source = "OpDecorate %on SpecId 0
            %on = OpSpecConstantTrue %bool
            %true = OpConstantTrue %bool
            %entry = OpLabel
            OpSelectionMerge %middle None
            OpBranchConditional %true %always %middle
            %always = OpLabel
            OpBranch %middle
            %middle = OpLabel
            OpSelectionMerge %end None
            OpBranchConditional %on %then %end
            %then = OpLabel
            OpBranch %end
            %end = OpLabel
            OpReturn
            %unreachable = OpLabel
            OpSelectionMerge %last None
            OpBranchConditional %on %last %last
            %last = OpLabel
            OpReturn";
        assert_effect!(source, &mut switched_off(), PASSES);
    }
}
