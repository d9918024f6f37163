//! Which branches need an `OpSelectionMerge`.
//!
//! The specification lets a conditional branch go without one if one of its labels is a merge block
//! or a continue target. `spirv-val` is more lenient: it is enough that a label was named earlier
//! in reverse postorder, by a merge instruction, a conditional branch or a switch.

use super::Doubt;
use super::cycles::Cycles;
use crate::check::flow::Flow;
use crate::check::report::Report;
use crate::check::{Rule, Severity};
use crate::graph::PerBlock;
use crate::module::BlockId;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Named {
    Never,
    ByBranch,
    ByMerge,
}

pub(super) fn check(
    real: &Flow<'_>,
    structural: &Flow<'_>,
    cycles: &Cycles<'_>,
    doubts: &PerBlock<Doubt>,
    report: &mut Report<'_>,
) {
    let label = report.labels();
    let mut named = real.table(Named::Never);
    for block in structural.reverse_postorder() {
        let (declared, targets) = (real.declared(block), real.successors(block));
        for it in declared.into_iter().flat_map(|it| it.blocks()) {
            named[it] = Named::ByMerge;
        }
        let is_switch = real.is_switch(block);
        let is_in_doubt = |target: BlockId| {
            doubts[block].branch || doubts[target].role || cycles.is_on_undeclared_cycle(block)
        };
        match *targets {
            _ if declared.is_some_and(|it| it.continue_target.is_none()) => {}
            _ if is_switch => report.at_branch(
                Rule::SelectionDeclared,
                &[block],
                format_args!("the switch in {} has no OpSelectionMerge", label(block)),
            ),
            [yes, no] if yes != no && !is_in_doubt(yes) && !is_in_doubt(no) => {
                match named[yes].max(named[no]) {
                    Named::Never => undeclared(Severity::Error, [block, yes, no], report),
                    Named::ByBranch => undeclared(Severity::Warning, [block, yes, no], report),
                    Named::ByMerge => {}
                }
            }
            _ => {}
        }
        if is_switch || targets.len() > 1 {
            for &target in targets {
                named[target] = named[target].max(Named::ByBranch);
            }
        }
    }
}

fn undeclared(severity: Severity, blocks: [BlockId; 3], report: &mut Report<'_>) {
    let [block, yes, no] = blocks.map(report.labels());
    report.add(
        severity,
        Rule::SelectionDeclared,
        report.branch_offset(blocks[0]),
        &blocks,
        format_args!(
            "{block} branches to {yes} or {no} without an OpSelectionMerge, and neither is a \
             break or a continue"
        ),
    );
}
