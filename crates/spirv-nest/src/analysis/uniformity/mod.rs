//! Which values and blocks are the same for which invocations.
//!
//! [`program`] turns all that an entry point runs into one graph of [`dependences`]. For each function,
//! the [`builder`] walks the tree, and adds its [`control`] flow, its [`values`], the [`variables`] in
//! its own [`memory`], what it reads from [`outside`], and its [`calls`]. A question then spreads the
//! differences of one scope through that graph.

mod builder;
mod calls;
mod cause;
mod control;
mod dependences;
mod divergence;
mod loops;
mod memory;
mod outside;
mod program;
mod scopes;
mod shapes;
mod values;
mod variables;

use std::fmt;
use std::sync::OnceLock;

pub use cause::Cause;
pub use divergence::Divergence;
pub use scopes::Scopes;
pub(crate) use shapes::is_buffer;

use self::dependences::{Dependences, Node, Spread};
use self::program::Answers;
use super::CallGraph;
use crate::binary::{Id, Instruction, Opcode, Role};
use crate::graph::Graph;
use crate::module::{Block, EntryPoint, Module};
use crate::tree::StructureError;

/// How many steps lead back to a source, at most. Those before the source are left out.
const MAX_CAUSES: usize = 16;

/// Whose rules of uniformity hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// Vulkan's, which ask what can really differ.
    #[default]
    Vulkan,
    /// WGSL's, as Chrome applies them to what naga writes. They are stricter: every input differs, and
    /// so does all global memory that a shader may write.
    WebGpu,
    /// WGSL's, as Chrome applies them to what `to_wgsl` of `spirv-nest-passes` writes. Unlike with
    /// [`WebGpu`](Self::WebGpu), the built-ins that WGSL calls uniform are so, such as the workgroup's id.
    Wgsl,
}

/// Something to ask a [`Uniformity`] about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Subject<'m> {
    /// A value, among the invocations that compute it together.
    Value(Id),
    /// Whether an invocation gets to the start of a block.
    Block(Block<'m>),
    /// Whether it gets to an instruction. A call that may kill sets that apart from its block.
    Instruction(Instruction<'m>),
    /// Which way the terminator of a block leads those that get there.
    Branch(Block<'m>),
    /// When those that enter the loop with this header leave it.
    Loop(Block<'m>),
    /// Which descriptor a handle or a pointer into a buffer goes through.
    Descriptor(Id),
}

/// Across which invocations each value and each block of an entry point is uniform, and why not.
///
/// It follows variables and calls in near-linear time. What it calls uniform is, given a shader without
/// data races. For a function that is called in several places, an answer holds for them all. What
/// never runs is uniform; what a function without a tree or an unknown instruction gives is not.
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
    /// By the bit of their scope.
    spreads: [OnceLock<Spread>; Scopes::COUNT],
}

impl<'m> Uniformity<'m> {
    /// The analysis of one entry point, by Vulkan's rules.
    pub fn new(entry_point: EntryPoint<'m>) -> Self {
        let calls = CallGraph::new(entry_point.module());
        Self::of_stage(&calls, &[entry_point], Target::Vulkan)
    }

    pub(crate) fn of_stage(calls: &CallGraph, stage: &[EntryPoint<'m>], target: Target) -> Self {
        let module = stage[0].module();
        let (graph, answers) = program::build(module, calls, stage, target);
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
    /// uniform across them all. Of a long way, the first steps and the last are given.
    pub fn why_not(&self, subject: Subject<'_>, scopes: Scopes) -> Vec<Cause> {
        let nodes = self.nodes(subject).unwrap_or_default();
        let found = scopes.iter().find_map(|scope| {
            let spread = self.spread(scope);
            nodes
                .iter()
                .find_map(|&node| Some((spread, node, spread.source(node)?)))
        });
        let Some((spread, node, source)) = found else {
            return Vec::new();
        };
        let way = spread
            .trail(node)
            .filter(|&it| it != source)
            .take(MAX_CAUSES - 1);
        let steps = way.chain([source]).filter_map(|it| self.graph.step(it));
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

    fn spread(&self, scope: Scopes) -> &Spread {
        self.spreads[scope.bits().trailing_zeros() as usize]
            .get_or_init(|| self.graph.spread(&self.routes, scope))
    }

    /// `None` for what is not followed.
    fn nodes(&self, subject: Subject<'_>) -> Option<&[Node]> {
        let answers = &self.answers;
        let (table, block, offsets) = match subject {
            Subject::Value(id) => return self.value(id),
            Subject::Descriptor(id) => {
                let parts = self.value(id)?;
                return parts
                    .get(shapes::DESCRIPTOR..=shapes::DESCRIPTOR)
                    .or(Some(parts));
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
        if let Some(value) = self.answers.values.get(&id) {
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
