//! Which values and blocks are uniform, across which invocations.
//!
//! The analysis builds one dependence graph for all that an entry point runs. A node is divergent if a
//! path leads to it from a source of divergence. The terms are those of LLVM's uniformity analysis, and of
//! Rosemann, Moll and Hack, "An abstract interpretation for SPMD divergence on reducible control flow
//! graphs" (2021).
//!
//! # An example
//!
//! ```text
//! uint lane = gl_LocalInvocationIndex;
//! uint steps = 1;
//! if (lane < count) steps = 2;
//! for (uint i = 0; i < steps; i++) barrier();
//! ```
//!
//! ```text
//! LocalInvocationIndex    source: it is divergent across every scope
//!   └─ lane               memory: the load sees that store
//!      └─ lane < count    data dependence; `count`, a push constant, adds nothing
//!         └─ steps        sync dependence: 1 and 2 are uniform, but the branch chooses between them
//!            └─ i < steps     data dependence
//!               └─ barrier    sync dependence: invocations leave the loop in different iterations
//! ```
//!
//! So only part of the workgroup may reach the barrier, and the path, read upwards, is the list of causes.
//! Invocations reconverge after the `if`, so all of them still enter the loop. The counter `i` is uniform
//! among those that run an iteration together, and divergent after the loop.
//!
//! # The parts
//!
//! Each imports only from those above it in this table.
//!
//! | Module | Job |
//! |---|---|
//! | [`graph`] | The dependence graph, the summaries of functions, and the search from the sources |
//! | [`sources`] | Which loads and instructions are divergent of themselves, for each target |
//! | [`policy`] | All the rules that differ between targets |
//! | [`sync`] | Sync dependence: where invocations diverge and reconverge |
//! | [`memory`] | Which writes a read of a variable sees, and which reads race with atomics |
//! | [`function`] | One walk of a function, which adds the data dependences and drives the parts above |
//! | [`program`] | All functions of a stage, callees first |

mod answers;
mod cause;
mod divergence;
mod function;
mod graph;
mod memory;
mod policy;
mod program;
mod reason;
mod scopes;
mod sources;
mod sync;

use std::fmt;
use std::sync::OnceLock;

pub use cause::Cause;
pub use divergence::Divergence;
pub(crate) use function::Assumptions;
pub(crate) use memory::is_buffer;
pub use policy::Target;
pub use scopes::Scopes;

use self::answers::Answers;
use self::graph::{Dependences, Node, Spread};
use self::memory::DESCRIPTOR;
use super::CallGraph;
use crate::binary::{Id, Instruction, Opcode, Role};
use crate::graph::Graph;
use crate::module::{Block, EntryPoint, Module};
use crate::tree::StructureError;

/// The most causes that are given. A longer chain loses the steps just before its source.
const MAX_CAUSES: usize = 16;

/// Something to ask a [`Uniformity`] about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Subject<'m> {
    /// A value, among the invocations that compute it together.
    Value(Id),
    /// Whether an invocation reaches the start of a block.
    Block(Block<'m>),
    /// Whether an invocation reaches an instruction. That differs from its block after a call that may
    /// kill.
    Instruction(Instruction<'m>),
    /// Which edge of a block's terminator is taken, among the invocations that reach it together.
    Branch(Block<'m>),
    /// In which iteration invocations leave the loop with this header.
    Loop(Block<'m>),
    /// Which descriptor a handle or a pointer into a buffer goes through.
    Descriptor(Id),
}

/// Across which invocations each value and each block of an entry point is uniform, and why not.
///
/// It tracks values through variables and calls in near-linear time. It is sound: what it calls uniform
/// is so in every run that has no data race and no divergent barrier. For a function that is called in
/// several places, an answer holds for them all. Code that never runs is uniform. The result of a function
/// without a tree, or of an unknown instruction, is divergent.
///
/// ```
/// use spirv_nest::analysis::{Scopes, Subject, Uniformity};
///
/// # let bytes = testkit::fixture("shaders/raymarch.spv");
/// # let module = spirv_nest::Module::from_bytes(&bytes)?;
/// let uniformity = Uniformity::new(module.entry_points().next().unwrap());
/// for block in module.functions().flat_map(|function| function.blocks()) {
///     for cause in uniformity.why_not(Subject::Block(block), Scopes::QUAD) {
///         println!("{}: {cause}", block.label());
///     }
/// }
/// # Ok::<(), spirv_nest::ReadError>(())
/// ```
pub struct Uniformity<'m> {
    module: &'m Module<'m>,
    graph: Dependences,
    answers: Answers,
    routes: Graph,
    /// The search for each set of scopes, by its bits. Each runs when a query first needs it.
    spreads: [OnceLock<Box<Spread>>; Scopes::SUBSETS],
}

impl<'m> Uniformity<'m> {
    /// The analysis of one entry point, by Vulkan's rules.
    pub fn new(entry_point: EntryPoint<'m>) -> Self {
        Self::for_target(entry_point, Target::Vulkan)
    }

    /// The analysis of one entry point, by the rules of `target`.
    pub fn for_target(entry_point: EntryPoint<'m>, target: Target) -> Self {
        let calls = CallGraph::new(entry_point.module());
        Self::of_stage(&calls, &[entry_point], target)
    }

    /// The analysis of all of `stage`, whose entry points share one execution model.
    pub(crate) fn of_stage(calls: &CallGraph, stage: &[EntryPoint<'m>], target: Target) -> Self {
        Self::build(calls, stage, target, &Assumptions::default())
    }

    /// As [`Self::of_stage`] for Vulkan, but only as sound as the assumptions.
    pub(crate) fn assuming(
        calls: &CallGraph,
        stage: &[EntryPoint<'m>],
        assumptions: &Assumptions,
    ) -> Self {
        Self::build(calls, stage, Target::Vulkan, assumptions)
    }

    fn build(
        calls: &CallGraph,
        stage: &[EntryPoint<'m>],
        target: Target,
        assumptions: &Assumptions,
    ) -> Self {
        let module = stage[0].module();
        let (graph, answers) = program::build(calls, stage, target.policy(), assumptions);
        Self {
            module,
            routes: graph.routes(),
            graph,
            answers,
            spreads: Default::default(),
        }
    }

    /// The scopes across which `subject` is the same.
    pub fn of(&self, subject: Subject<'_>) -> Scopes {
        (Scopes::all().iter())
            .filter(|&scope| self.is_uniform(subject, scope))
            .collect()
    }

    /// The steps from `subject` back to an input that differs across one of `scopes`, or none if it is
    /// uniform across them all. Of a long chain, the first steps and the last are given.
    pub fn why_not(&self, subject: Subject<'_>, scopes: Scopes) -> Vec<Cause> {
        let nodes = self.nodes(subject).unwrap_or_default();
        // The best explanation is a source that is divergent across all of the scopes.
        let choices = Some(scopes).filter(|it| !it.is_empty());
        let found = choices.into_iter().chain(scopes).find_map(|scopes| {
            let spread = self.spread(scopes);
            nodes
                .iter()
                .find_map(|&node| Some((spread, node, spread.source(node)?)))
        });
        let Some((spread, node, source)) = found else {
            return Vec::new();
        };
        let path = spread
            .trail(node)
            .filter(|&it| it != source)
            .take(MAX_CAUSES - 1);
        let steps = path.chain([source]).filter_map(|it| self.graph.step(it));
        let mut causes: Vec<Cause> = steps
            .map(|(offset, reason)| Cause::new(self.module, offset, reason))
            .collect();
        causes.dedup();
        causes
    }

    /// Why each function that the entry point runs has no tree, if any lacks one.
    pub(crate) fn skipped(&self) -> &[StructureError] {
        &self.answers.skipped
    }

    pub(crate) fn is_uniform(&self, subject: Subject<'_>, scope: Scopes) -> bool {
        let is_reached =
            |&node: &Node| !node.is_inert() && self.spread(scope).source(node).is_some();
        self.nodes(subject)
            .is_some_and(|nodes| !nodes.iter().any(is_reached))
    }

    fn spread(&self, scopes: Scopes) -> &Spread {
        self.spreads[usize::from((scopes & Scopes::all()).bits())]
            .get_or_init(|| Box::new(Spread::new(&self.graph, &self.routes, scopes)))
    }

    /// The nodes that decide whether `subject` is uniform, or `None` if the analysis does not track it.
    fn nodes(&self, subject: Subject<'_>) -> Option<&[Node]> {
        let answers = &self.answers;
        let (table, block, offsets) = match subject {
            Subject::Value(id) => return self.value(id),
            Subject::Descriptor(id) => {
                let parts = self.value(id)?;
                return parts.get(DESCRIPTOR..=DESCRIPTOR).or(Some(parts));
            }
            Subject::Block(block) => (&answers.controls, block, block.offset()..block.offset() + 1),
            Subject::Instruction(instruction) => {
                let block = self.module.block_of(instruction)?;
                (
                    &answers.controls,
                    block,
                    block.offset()..instruction.offset(),
                )
            }
            Subject::Branch(block) => (
                &answers.branches,
                block,
                block.offset()..block.terminator_offset() + 1,
            ),
            Subject::Loop(block) => (
                &answers.loops,
                block,
                block.offset()..block.terminator_offset(),
            ),
        };
        let earlier = &table[..table.partition_point(|it| (it.0 as usize) < offsets.end)];
        match earlier.last().filter(|it| it.0 as usize >= offsets.start) {
            Some((_, node)) => Some(std::slice::from_ref(node)),
            None => (!self.is_skipped(block.function().id())).then_some(&[]),
        }
    }

    fn value(&self, id: Id) -> Option<&[Node]> {
        if let Some(value) = self.answers.value(id) {
            let is_defined = value.parts.iter().any(|&it| it != Node::UNDEFINED);
            return is_defined.then_some(&value.parts[..]);
        }
        let definition = self.module.definition(id)?;
        let is_unknown = definition.opcode() == Opcode::Undef
            || self.module.facts(definition).role == Role::Unknown
            || (self.module.function_at(definition.offset()))
                .is_some_and(|it| self.is_skipped(it.id()));
        (!is_unknown).then_some(&[])
    }

    fn is_skipped(&self, function: Id) -> bool {
        (self
            .skipped()
            .binary_search_by_key(&function, StructureError::function))
        .is_ok()
    }
}

impl fmt::Debug for Uniformity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Uniformity").finish_non_exhaustive()
    }
}

/// The entry points, grouped by execution model.
pub(crate) fn stages<'m>(module: &'m Module<'m>) -> Vec<Vec<EntryPoint<'m>>> {
    let mut all: Vec<EntryPoint<'m>> = module.entry_points().collect();
    // An unknown model is treated like any other unknown one, which bounds the number of groups.
    let stage = |it: &EntryPoint<'_>| it.model().name();
    all.sort_by_key(stage);
    all.chunk_by(|one, other| stage(one) == stage(other))
        .map(<[_]>::to_vec)
        .collect()
}
