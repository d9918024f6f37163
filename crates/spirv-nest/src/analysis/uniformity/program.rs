//! Builds the graph of all that some entry points run, callees first.

use super::answers::Answers;
use super::function::{self, Assumptions, Context, Program, call_untracked};
use super::graph::Dependences;
use super::memory::{Aliases, Globals, Races, Shapes};
use super::policy::Policy;
use super::scopes::Scopes;
use super::sources::{Origin, Stage};
use crate::analysis::CallGraph;
use crate::binary::AddressingModel;
use crate::collections::Map;
use crate::module::{EntryPoint, Module};
use crate::tree::{ControlFlowStructurizer, RegionTree, StructureError};

/// Builds the dependence graph of `entry_points`, which share one execution model, and are not empty.
pub(super) fn build(
    calls: &CallGraph,
    entry_points: &[EntryPoint<'_>],
    policy: &'static Policy,
    assumptions: &Assumptions,
) -> (Dependences, Answers) {
    let stage = Stage::new(entry_points);
    let module = stage.module;
    let ids = calls.reachable_from(entry_points.iter().map(|it| it.function()));
    let mut structurizer = ControlFlowStructurizer::new();
    let functions = ids.iter().filter_map(|&id| module.function(id));
    let trees: Vec<_> = functions.map(|it| structurizer.structurize(it)).collect();
    let context = Context {
        stage,
        policy,
        assumptions,
        shapes: match policy.memory.splits_composites {
            true => Shapes::split(module),
            false => Shapes::whole(module),
        },
        is_physical: matches!(
            module.addressing(),
            Some(AddressingModel::Physical32 | AddressingModel::Physical64)
        ),
    };
    // A function without a body or a tree may write any Private variable.
    let mut rules = policy.memory;
    rules.tracks_private &= trees.len() == ids.len() && trees.iter().all(Result::is_ok);

    // Only a call shows that its callee has aliased parameters, and by then the callee has been added.
    // That is rare, so the graph is simply built again.
    let (no_aliases, mut aliases) = (Aliases::default(), Aliases::default());
    let mut program = add_functions(
        &context,
        Globals::new(module, rules, &no_aliases),
        calls,
        &trees,
    );
    if !program.aliases.functions.is_empty() {
        let found = program.aliases;
        // Such a function may pass its parameters on.
        (aliases.functions).extend(calls.reachable_from(found.functions));
        aliases.privates = found.privates;
        program = add_functions(
            &context,
            Globals::new(module, rules, &aliases),
            calls,
            &trees,
        );
    }

    let (mut graph, mut answers) = (program.graph, program.answers);
    for read in program.races.racing_reads(module, &ids) {
        graph.make_source(read, Scopes::empty());
    }
    answers.sort();
    (graph, answers)
}

fn add_functions<'m>(
    context: &Context<'m>,
    globals: Globals<'m>,
    calls: &CallGraph,
    trees: &[Result<RegionTree<'m>, StructureError>],
) -> Program<'m> {
    let mut program = Program {
        graph: Dependences::new(),
        globals,
        answers: Answers::new(context.stage.module),
        races: Races::default(),
        summaries: Map::default(),
        aliases: Aliases::default(),
    };
    for tree in trees {
        match tree {
            Ok(tree) => {
                let id = tree.function().id();
                let is_called = !calls.callers(id).is_empty();
                let summary = function::add(context, &mut program, tree, is_called);
                program.summaries.insert(id, summary);
            }
            Err(error) => skip_function(context.stage.module, &mut program, calls, error),
        }
    }
    program
}

/// Assumes the worst of a function that has no tree: its calls are divergent, and its atomics can change
/// any memory of their class.
fn skip_function(
    module: &Module<'_>,
    program: &mut Program<'_>,
    calls: &CallGraph,
    error: &StructureError,
) {
    let id = error.function();
    let offset = module.definition_offset_or_zero(id) as u32;
    for callee in calls
        .callees(id)
        .iter()
        .filter_map(|it| program.summaries.get(it))
    {
        call_untracked(&mut program.graph, callee, offset);
    }
    for instruction in module
        .function(id)
        .into_iter()
        .flat_map(|it| it.instructions())
    {
        (program.races).note_if_atomic(module, instruction, Origin::UNKNOWN);
    }
    program.answers.skipped.push(error.clone());
}
