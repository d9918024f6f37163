//! Turns the faults that the reader recorded into findings.

use super::Rule;
use super::report::{Named, Report};
use crate::binary::Opcode;
use crate::module::{Fault, FaultKind, Function};

/// Reports the faults of `function`. Returns whether its control-flow graph is known in spite of
/// them.
pub(super) fn check(function: Function<'_>, report: &mut Report<'_>) -> bool {
    let faults = function.faults();
    let has_graph = function.block_count() > 0 && !faults.iter().any(|it| hides_graph(it.kind));
    let has_edges = !faults.iter().any(|it| hides_edges(it.kind));
    for fault in faults {
        if has_edges || !is_about_predecessors(fault.kind) {
            add(function, fault, report);
        }
    }
    has_graph
}

fn is_about_predecessors(kind: FaultKind) -> bool {
    matches!(
        kind,
        FaultKind::PhiLacksParent { .. }
            | FaultKind::PhiStrangeParent { .. }
            | FaultKind::PhiRepeatsParent { .. }
    )
}

/// Whether this fault makes a branch unreadable, so that the predecessors of some block are
/// unknown.
fn hides_edges(kind: FaultKind) -> bool {
    match kind {
        FaultKind::WordCount(opcode) | FaultKind::MissingLabel(opcode, _) => {
            opcode.is_terminator() || opcode == Opcode::Label
        }
        FaultKind::NoTerminator(_) | FaultKind::DuplicateLabel | FaultKind::SelectorWidth(_) => {
            true
        }
        FaultKind::OutsideBlock(_) => true,
        _ => false,
    }
}

/// Whether this fault makes a branch or a merge instruction unreadable.
fn hides_graph(kind: FaultKind) -> bool {
    match kind {
        FaultKind::WordCount(opcode) | FaultKind::MissingLabel(opcode, _) if opcode.is_merge() => {
            true
        }
        FaultKind::MergePosition { .. } => true,
        _ => hides_edges(kind),
    }
}

fn add(function: Function<'_>, fault: &Fault, report: &mut Report<'_>) {
    let (label, value) = (|id| Named::label(function.module(), id), report.values());
    let block = fault
        .block
        .map_or_else(String::new, |id| label(id).to_string());
    let (rule, message) = match fault.kind {
        FaultKind::WordCount(Opcode::Phi) => (Rule::PhiParents, fault.kind.to_string()),
        FaultKind::WordCount(opcode) if opcode.is_terminator() => {
            (Rule::BranchOperands, fault.kind.to_string())
        }
        FaultKind::WordCount(_) | FaultKind::OutsideBlock(_) | FaultKind::LateParameter => {
            (Rule::BlockShape, fault.kind.to_string())
        }
        FaultKind::NoTerminator(last) => (
            Rule::BlockShape,
            format!("{block} has no terminator: its last instruction is {last}"),
        ),
        FaultKind::DuplicateLabel => (Rule::BlockShape, format!("{block} is defined twice")),
        FaultKind::MissingLabel(opcode, id) => (
            Rule::TargetIsLabel,
            format!(
                "{opcode} names {}, which is not a label of this function",
                value(id)
            ),
        ),
        FaultKind::MergePosition { .. } => (Rule::MergePosition, fault.kind.to_string()),
        FaultKind::SelectorWidth(id) => (
            Rule::BranchOperands,
            format!(
                "the selector {} is not known to be an integer of at most 64 bits",
                value(id)
            ),
        ),
        FaultKind::PhiLacksParent { phi, parent } => (
            Rule::PhiParents,
            format!(
                "the phi {} has no value for {}, which branches to {block}",
                value(phi),
                label(parent)
            ),
        ),
        FaultKind::PhiStrangeParent { phi, parent } => (
            Rule::PhiParents,
            format!(
                "the phi {} names {}, which does not branch to {block}",
                value(phi),
                label(parent)
            ),
        ),
        FaultKind::PhiRepeatsParent { phi, parent, .. } => (
            Rule::PhiParents,
            format!("the phi {} names {} twice", value(phi), label(parent)),
        ),
    };
    report.error(rule, fault.offset, format_args!("{message}"));
}
