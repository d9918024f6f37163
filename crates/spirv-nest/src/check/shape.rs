//! The rules about branches and merge instructions that hold in kernels too.

use super::flow::{ENTRY, Flow};
use super::report::{List, Report};
use super::{Rule, Severity};
use crate::analysis::Context;
use crate::module::BlockId;

pub(super) fn check(context: &Context<'_>, flow: &Flow<'_>, report: &mut Report<'_>) {
    entry(flow, report);
    order(flow, report);
    merges(flow, report);
    if context.needs_distinct_targets(flow.function) {
        distinct_targets(context, flow, report);
    }
    if context.reconverges_maximally(flow.function) {
        joins(flow, report);
    }
}

fn entry(flow: &Flow<'_>, report: &mut Report<'_>) {
    let label = report.labels();
    for source in flow.distinct_predecessors(ENTRY) {
        report.at_branch(
            Rule::EntryNotTargeted,
            &[source, ENTRY],
            format_args!(
                "{} branches to {}, the function's first block",
                label(source),
                label(ENTRY)
            ),
        );
    }
}

/// Checks that each block is listed after its immediate dominator. A dominator that comes too late
/// gets one finding, however many blocks precede it.
fn order(flow: &Flow<'_>, report: &mut Report<'_>) {
    let label = report.labels();
    let mut early: Vec<(BlockId, BlockId)> = flow
        .blocks()
        .filter_map(|block| Some((flow.immediate_dominator(block)?, block)))
        .filter(|(dominator, block)| dominator > block)
        .collect();
    early.sort_unstable();
    early.dedup_by_key(|(dominator, _)| *dominator);
    for (dominator, block) in early {
        report.add(
            Severity::Error,
            Rule::BlockOrder,
            flow.block(block).offset(),
            &[dominator],
            format_args!(
                "{} is listed before {}, which dominates it",
                label(block),
                label(dominator)
            ),
        );
    }
}

fn merges(flow: &Flow<'_>, report: &mut Report<'_>) {
    let label = report.labels();
    let mut owners = flow.table(None);
    for (header, declared) in flow.headers() {
        let (block, merge) = (flow.block(header), declared.merge);
        if block
            .merge_info()
            .is_some_and(|it| it.instruction().end() != block.terminator_offset())
        {
            report.at_merge(
                Rule::MergePosition,
                &[header],
                format_args!("a line marker comes between the merge instruction and the branch"),
            );
            report.advise("move the OpLine or OpNoLine in front of the merge instruction");
        }
        if let Some(target) = declared
            .continue_target
            .filter(|&it| it == merge || header == merge)
        {
            let role = if target == merge {
                "continue target"
            } else {
                "header"
            };
            report.at_merge(
                Rule::LoopOperandsDistinct,
                &[header, merge],
                format_args!(
                    "{} is both the merge block and the {role} of a loop",
                    label(merge)
                ),
            );
        }
        if let Some(owner) = owners[merge].replace(header) {
            report.at_merge(
                Rule::MergeUnique,
                &[header, merge, owner],
                format_args!(
                    "{} is the merge block of both {} and {}",
                    label(merge),
                    label(owner),
                    label(header)
                ),
            );
        }
    }
}

fn distinct_targets(context: &Context<'_>, flow: &Flow<'_>, report: &mut Report<'_>) {
    let label = report.labels();
    let authority = if context.reconverges_maximally(flow.function) {
        "maximal reconvergence"
    } else {
        "SPIR-V 1.6"
    };
    for block in flow.blocks() {
        if let &[target, other] = flow.successors(block)
            && target == other
            && !flow.is_switch(block)
        {
            report.at_branch(
                Rule::DistinctTargets,
                &[block, target],
                format_args!(
                    "both labels of the branch are {}, which {authority} forbids",
                    label(target)
                ),
            );
        }
    }
}

fn joins(flow: &Flow<'_>, report: &mut Report<'_>) {
    let label = report.labels();
    let mut may_join = flow.table(false);
    for (header, declared) in flow.headers() {
        let loop_header = declared.continue_target.map(|_| header);
        for block in declared.blocks().chain(loop_header) {
            may_join[block] = true;
        }
    }
    for block in flow.blocks().filter(|&block| !may_join[block]) {
        let sources: Vec<BlockId> = flow.distinct_predecessors(block).collect();
        if sources.len() > 1 && !sources.iter().any(|&source| flow.is_switch(source)) {
            report.add(
                Severity::Error,
                Rule::MaximalJoins,
                flow.block(block).offset(),
                &sources,
                format_args!(
                    "paths from {} join at {}, where maximal reconvergence allows no join",
                    List(&sources, label),
                    label(block)
                ),
            );
        }
    }
}
