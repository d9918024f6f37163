//! The limit on the depth of nesting. A function gets at most one such finding.

use super::nest::Nest;
use crate::check::flow::Flow;
use crate::check::report::Report;
use crate::check::{Rule, Severity};
use crate::limits::{MAX_NESTING, MAX_TREE_DEPTH};
use crate::module::BlockId;

pub(super) fn check(real: &Flow<'_>, nest: &Nest<'_>, report: &mut Report<'_>) {
    // However depth is counted, a header adds two levels at most.
    if 2 * real.headers().count() <= MAX_NESTING {
        return;
    }
    let deeper_than = |limit| {
        nest.headed()
            .find(|it| it.depth > limit)
            .map(|it| it.header)
    };
    let (severity, block, limit) = if let Some(block) = too_deep_for_validator(real) {
        (Severity::Error, block, MAX_NESTING)
    } else if let Some(header) = deeper_than(MAX_TREE_DEPTH) {
        (Severity::Error, header, MAX_TREE_DEPTH)
    } else if let Some(header) = deeper_than(MAX_NESTING) {
        (Severity::Warning, header, MAX_NESTING)
    } else {
        return;
    };
    report.add(
        severity,
        Rule::NestingDepth,
        real.block(block).offset(),
        &[],
        format_args!(
            "control flow nests more than {limit} deep at {}",
            report.labels()(block)
        ),
    );
    if nest.inner(block).map_or(0, |it| it.depth) <= MAX_NESTING {
        report.advise(
            "spirv-val counts everything after a one-block loop as inside it: give such loops a \
             separate continue target",
        );
    }
}

/// The first block that is too deep by `spirv-val`'s count. That count follows the dominator tree
/// of the real branches, so dead blocks have no depth. It puts a one-block loop one level deeper,
/// and the loop's merge block with it.
fn too_deep_for_validator(real: &Flow<'_>) -> Option<BlockId> {
    // For each merge block and continue target: the block that its depth is relative to, and how
    // much deeper it is.
    let mut anchors = real.table(None);
    for (header, declared) in real.headers() {
        anchors[declared.merge].get_or_insert((header, 0));
        if let Some(target) = declared.continue_target {
            let above = if target == header {
                real.immediate_dominator(header)
            } else {
                Some(header)
            };
            anchors[target] = above.map(|above| (above, 1));
        }
    }
    let mut depths = real.table(0);
    real.walk().preorder().iter().copied().find(|&block| {
        if let Some(dominator) = real.immediate_dominator(block) {
            let inside = (dominator, usize::from(real.declared(dominator).is_some()));
            let (anchor, step) = anchors[block].unwrap_or(inside);
            depths[block] = depths[anchor] + step;
        }
        depths[block] > MAX_NESTING
    })
}
