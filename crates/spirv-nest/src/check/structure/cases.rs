//! The rules about edges between the cases of a switch.

use super::nest::{Kind, Nest};
use crate::check::flow::Flow;
use crate::check::report::Report;
use crate::check::{Rule, Severity};
use crate::collections::{Map, Set};
use crate::graph::PerBlock;
use crate::module::BlockId;

/// An edge from one arm of a switch to another. An arm is a case, or starts at a block where cases
/// join.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Crossing {
    pub(super) switch: BlockId,
    pub(super) source: BlockId,
    pub(super) target: BlockId,
}

pub(super) fn check(
    real: &Flow<'_>,
    nest: &Nest<'_>,
    mut crossings: Vec<Crossing>,
    report: &mut Report<'_>,
) {
    if !report.is_silent() {
        for switch in nest.headed().filter(|it| it.kind == Kind::Switch) {
            scattered_literals(real, switch.header, switch.declared.merge, report);
        }
    }
    if crossings.is_empty() {
        return;
    }
    crossings.sort_unstable();
    let origins = origins(real, nest.flow);
    for crossings in crossings.chunk_by(|a, b| a.switch == b.switch) {
        let header = crossings[0].switch;
        let mut switch = Switch {
            header,
            targets: real.successors(header),
            cases: real.successors(header).iter().copied().collect(),
            falls_from: Map::default(),
            falls_into: Map::default(),
            faulty: Set::default(),
            tolerated: Set::default(),
        };
        for &crossing in crossings {
            let case = nest.arm(crossing.source);
            if switch.cases.contains(&case) {
                let is_taken = nest.flow.dominates(origins[crossing.source], case);
                let severity = if is_taken {
                    Severity::Error
                } else {
                    Severity::Warning
                };
                switch.add(case, crossing, severity, report);
            }
        }
        if switch.faulty.is_empty() {
            switch.order(report);
        }
    }
}

/// For each block, its outermost structural dominator from which branches alone lead to it.
///
/// `spirv-val` follows only branches from the first block of a case. So it overlooks whatever comes
/// after a dead merge block, and a fault there is only a warning.
fn origins(real: &Flow<'_>, structural: &Flow<'_>) -> PerBlock<BlockId> {
    let (mut origins, mut pending) = (real.table(BlockId::NONE), Vec::new());
    for &origin in structural.walk().preorder() {
        pending.push(origin);
        while let Some(block) = pending.pop() {
            if origins[block] == BlockId::NONE && structural.dominates(origin, block) {
                origins[block] = origin;
                pending.extend(real.successors(block));
            }
        }
    }
    origins
}

struct Switch<'s> {
    header: BlockId,
    /// The default, and then the target of each literal.
    targets: &'s [BlockId],
    cases: Set<BlockId>,
    /// Each fallthrough, by the case that it leaves.
    falls_from: Map<BlockId, Crossing>,
    /// For each case that is entered by a fallthrough, the case that falls into it.
    falls_into: Map<BlockId, BlockId>,
    /// The targets of the crossings that were reported as errors.
    faulty: Set<BlockId>,
    /// The targets of the crossings that were reported as warnings.
    tolerated: Set<BlockId>,
}

impl Switch<'_> {
    fn add(
        &mut self,
        case: BlockId,
        crossing: Crossing,
        severity: Severity,
        report: &mut Report<'_>,
    ) {
        let (Crossing { source, target, .. }, label) = (crossing, report.labels());
        let is_error = severity == Severity::Error;
        if !self.cases.contains(&target) {
            let reported = if is_error {
                &mut self.faulty
            } else {
                &mut self.tolerated
            };
            if reported.insert(target) {
                report.add(
                    severity,
                    Rule::CaseDominated,
                    report.branch_offset(source),
                    &[target, case, self.header],
                    format_args!(
                        "the case {} joins another at {}, which is neither a case nor the merge \
                         block",
                        label(case),
                        label(target)
                    ),
                );
            }
            return;
        }
        if !is_error {
            return;
        }
        let first_target = self.falls_from.entry(case).or_insert(crossing).target;
        let first_case = *self.falls_into.entry(target).or_insert(case);
        if (first_target, first_case) == (target, case) || !self.faulty.insert(target) {
            return;
        }
        if first_target == target {
            report.at_branch(
                Rule::CaseFallthrough,
                &[source, target, first_case, self.header],
                format_args!(
                    "both {} and {} fall into the case {}",
                    label(first_case),
                    label(case),
                    label(target)
                ),
            );
        } else {
            report.at_branch(
                Rule::CaseFallthrough,
                &[source, target, first_target, self.header],
                format_args!(
                    "the case {} falls into both {} and {}",
                    label(case),
                    label(first_target),
                    label(target)
                ),
            );
        }
    }

    fn order(&mut self, report: &mut Report<'_>) {
        let label = report.labels();
        let (default, listed) = (self.targets[0], &self.targets[1..]);
        let is_default_listed = listed.contains(&default);
        let mut runs = listed.chunk_by(BlockId::eq).map(|run| run[0]).peekable();
        while let Some(case) = runs.next() {
            let Some(&Crossing { source, target, .. }) = self.falls_from.get(&case) else {
                continue;
            };
            // A default without a literal has no position in the operand list. So a fallthrough
            // into it counts as one into the case that the default itself falls into.
            let next = match target == default && !is_default_listed {
                true => self.falls_from.get(&default).map(|it| it.target),
                false => Some(target),
            };
            if let Some(next) = next
                && runs.peek() != Some(&next)
                && self.faulty.insert(target)
            {
                report.at_branch(
                    Rule::CaseFallthrough,
                    &[source, target, next, self.header],
                    format_args!(
                        "the case {} falls into {}, which does not come right after it in the \
                         switch",
                        label(case),
                        label(next)
                    ),
                );
            }
        }
    }
}

fn scattered_literals(real: &Flow<'_>, header: BlockId, merge: BlockId, report: &mut Report<'_>) {
    let mut seen = Set::default();
    let mut runs = real.successors(header)[1..]
        .chunk_by(BlockId::eq)
        .map(|run| run[0]);
    if let Some(case) = runs.find(|&case| case != merge && !seen.insert(case)) {
        report.add(
            Severity::Warning,
            Rule::CaseFallthrough,
            report.branch_offset(header),
            &[case],
            format_args!(
                "the literals of the case {} are not adjacent",
                report.labels()(case)
            ),
        );
        report.advise("list the literals of one case next to each other");
    }
}
