//! Each entry point lists the global variables that it uses, and none that is gone.

use crate::analysis::CallGraph;
use crate::binary::{Id, Instructions, Opcode, StorageClass, string_words};
use crate::collections::{Relation, Set};
use crate::draft::{Functions, Globals, Origin};
use crate::module::callee;

pub(super) fn update(globals: &mut Globals<'_>, functions: &Functions) {
    let entry_points = globals
        .preamble()
        .filter(|(_, it)| it.opcode() == Opcode::EntryPoint && it.words().len() > 3);
    let entry_points: Vec<(Origin, Vec<u32>)> = entry_points
        .map(|(origin, it)| (origin, it.words_from(1).to_vec()))
        .collect();
    let has_new = entry_points.iter().any(|it| matches!(it.0, Origin::Log(_)));
    if !has_new && functions.changed_ids().next().is_none() && !globals.has_removals() {
        return;
    }
    let (calls, uses) = calls_and_variables(globals, functions);
    for (origin, old) in entry_points {
        let (head, listed) = old.split_at(2 + string_words(&old[2..]));
        let mut operands = head.to_vec();
        operands.extend(listed.iter().filter(|&&id| !globals.is_removed(Id(id))));
        let mut known: Set<u32> = listed.iter().copied().collect();
        for function in calls.reachable_from([Id(head[1])]) {
            operands.extend(
                uses.get(function)
                    .iter()
                    .map(|id| id.0)
                    .filter(|&id| known.insert(id)),
            );
        }
        if operands != old {
            globals.amend(origin, Opcode::EntryPoint, &operands);
        }
    }
}

/// For each function, what it calls and which of its variables belong in an interface.
fn calls_and_variables(
    globals: &Globals<'_>,
    functions: &Functions,
) -> (CallGraph, Relation<Id, Id>) {
    let lists_all = globals.input.version() >= (1, 4);
    let belongs = |class: u32| {
        lists_all
            || matches!(
                StorageClass(class),
                StorageClass::Input | StorageClass::Output
            )
    };
    let variables = globals
        .input
        .globals()
        .chain(globals.defined_since(0))
        .filter(|it| it.opcode().is_variable() && it.word(3).is_some_and(belongs));
    let variables: Set<Id> = variables.filter_map(|it| it.result_id()).collect();
    let (mut calls, mut uses) = (Vec::new(), Vec::new());
    for function in functions.ids(globals) {
        for instruction in Instructions::new(functions.words(globals.input, function), 0) {
            calls.extend(callee(instruction).map(|callee| (function, callee)));
            // What cannot be decoded comes from the input, whose interfaces know of it.
            let _ = globals.visit_ids(instruction, |id, _| {
                uses.extend(variables.contains(&id).then_some((function, id)))
            });
        }
    }
    (CallGraph::of_calls(calls), Relation::new(uses))
}
