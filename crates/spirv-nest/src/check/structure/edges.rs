//! The rules about where an edge may leave or enter a construct. Each block gets at most one
//! finding.

use super::Doubt;
use super::cases::Crossing;
use super::cycles::Cycles;
use super::nest::{Construct, Kind, Nest};
use crate::check::Rule;
use crate::check::flow::{ENTRY, Flow};
use crate::check::report::Report;
use crate::graph::PerBlock;
use crate::module::BlockId;

/// Checks every edge. Returns the edges from one arm of a switch to another, which `cases` checks.
pub(super) fn check(
    real: &Flow<'_>,
    nest: &Nest<'_>,
    cycles: &Cycles<'_>,
    doubts: &mut PerBlock<Doubt>,
    report: &mut Report<'_>,
) -> Vec<Crossing> {
    let mut crossings = Vec::new();
    for (source, target) in real.graph().edges() {
        let is_reported = doubts[source].branch
            || doubts[target].role
            || target == ENTRY
            || (cycles.is_back_edge(source, target) && !real.heads_loop(target));
        if is_reported || !nest.flow.is_reachable(source) {
            continue;
        }
        let is_known = |construct: &&Construct| !doubts[construct.header].extent;
        let (from, into) = (nest.inner(source), nest.outer(target).filter(is_known));
        let edge = Edge {
            nest,
            ends: [source, target],
        };
        if from
            .filter(is_known)
            .is_some_and(|from| edge.report_wrong_exit(from, report))
            || into.is_some_and(|into| edge.report_wrong_entry(into, report))
        {
            doubts[source].branch = true;
        } else if let Some((from, into)) = from.zip(into)
            && into.kind == Kind::Switch
            && from.header == into.header
            && source != from.header
            && !cycles.is_on_undeclared_cycle(source)
            && nest.arm(source) != nest.arm(target)
        {
            crossings.push(Crossing {
                switch: into.header,
                source,
                target,
            });
        }
    }
    crossings
}

struct Edge<'e> {
    nest: &'e Nest<'e>,
    /// The edge's source and target.
    ends: [BlockId; 2],
}

impl Edge<'_> {
    /// Reports the edge if it leaves `from` in a way that is not allowed, and returns whether it
    /// did so.
    fn report_wrong_exit(&self, from: &Construct, report: &mut Report<'_>) -> bool {
        let (nest, [source, target], label) = (self.nest, self.ends, report.labels());
        if target == from.declared.merge || nest.holds(from, target) {
            return false;
        }
        let (rule, allowed) = match from.kind {
            Kind::Switch if source == from.header => {
                report.at_branch(
                    Rule::CaseDominated,
                    &[source, target],
                    format_args!(
                        "the case {} can be reached without passing its switch at {}",
                        label(target),
                        label(source)
                    ),
                );
                return true;
            }
            _ if self.is_break_or_continue(from) => return false,
            Kind::Selection => (
                Rule::SelectionExit,
                "an exit of the innermost loop or switch",
            ),
            Kind::Switch => (Rule::SwitchExit, "an exit of the innermost loop"),
            Kind::Loop => (Rule::LoopExit, "its continue target"),
            Kind::Continue => (Rule::ContinueExit, "its header"),
        };
        let around = [Some(from.header), from.switch_header, from.loop_header];
        let blocks: Vec<BlockId> = [source, target]
            .into_iter()
            .chain(around.into_iter().flatten())
            .collect();
        report.at_branch(
            rule,
            &blocks,
            format_args!(
                "{} leaves the {} at {} for {}, which is neither its merge block {} nor {allowed}",
                label(source),
                from.kind,
                label(from.header),
                label(target),
                label(from.declared.merge)
            ),
        );
        true
    }

    fn is_break_or_continue(&self, from: &Construct) -> bool {
        let [_, target] = self.ends;
        if from.kind == Kind::Continue {
            return target == from.header;
        }
        let headers = from.loop_header.into_iter().chain(from.switch_header);
        let mut exits = headers
            .filter_map(|it| self.nest.flow.declared(it))
            .flat_map(|it| it.blocks());
        exits.any(|exit| exit == target)
    }

    /// Reports the edge if it enters `into` in a way that is not allowed, and returns whether it
    /// did so.
    fn report_wrong_entry(&self, into: &Construct, report: &mut Report<'_>) -> bool {
        let (nest, [source, target], label) = (self.nest, self.ends, report.labels());
        let blocks = [source, target, into.header];
        if nest.holds(into, source) {
            return false;
        }
        if target != into.start {
            report.at_branch(
                Rule::SingleEntry,
                &blocks,
                format_args!(
                    "{} branches to {}, in the middle of the {} at {}",
                    label(source),
                    label(target),
                    into.kind,
                    label(into.header)
                ),
            );
        } else if nest
            .inner(into.header)
            .is_some_and(|body| nest.holds(body, source))
        {
            return false;
        } else {
            report.at_branch(
                Rule::ContinueFromLoop,
                &blocks,
                format_args!(
                    "{} branches to the continue target {} from outside the loop at {}",
                    label(source),
                    label(target),
                    label(into.header)
                ),
            );
        }
        true
    }
}
