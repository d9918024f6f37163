//! Builds the graph of all that some entry points run, callees first.

use std::rc::Rc;

use super::builder::add_function;
use super::calls::Summary;
use super::cause::Reason;
use super::dependences::{Dependences, Link, LoopId, Node};
use super::outside::Contention;
use super::shapes::Shapes;
use super::values::Value;
use super::{Scopes, Target};
use crate::analysis::CallGraph;
use crate::binary::{AddressingModel, ExecutionModel, Id, StorageClass};
use crate::collections::Map;
use crate::module::{EntryPoint, Extent, Module};
use crate::tree::{ControlFlowStructurizer, StructureError};

/// How many parts of Private variables are followed through calls. Each may cost at every call, so
/// the rest are pooled.
const MAX_PRIVATE_PARTS: u32 = 96;

/// The nodes that queries look up. Values are keyed by id, and the rest by the offset of an
/// instruction.
#[derive(Default)]
pub(super) struct Answers {
    pub(super) values: Map<Id, Value>,
    /// Which invocations run a block from its label on, or from a call that may kill some.
    pub(super) controls: Vec<(u32, Node)>,
    pub(super) branches: Vec<(u32, Node)>,
    /// Each loop, by the offset of its merge instruction.
    pub(super) loops: Vec<(u32, Node)>,
    /// The functions that have no tree.
    pub(super) skipped: Vec<StructureError>,
}

pub(super) struct Program<'m> {
    pub(super) model: ExecutionModel,
    /// Whether WGSL's uniformity rules apply.
    pub(super) is_strict: bool,
    /// Whether the WGSL is that of `to_wgsl`, in which the built-ins that WGSL calls uniform reach the code
    /// without passing a private variable.
    pub(super) is_translated: bool,
    /// Whether addressing is physical, so that a callee could keep a pointer.
    pub(super) is_physical: bool,
    /// The axes along which a workgroup has one invocation.
    pub(super) single_axes: [bool; 3],
    pub(super) calls: &'m CallGraph,
    pub(super) shapes: Shapes<'m>,
    pub(super) graph: Dependences,
    pub(super) answers: Answers,
    pub(super) contention: Contention,
    pub(super) summaries: Map<Id, Rc<Summary>>,
    follows_private: bool,
    /// For each Private variable seen so far: its pool, or `None` if its content is followed.
    private_pools: Map<Id, Option<Node>>,
    private_parts: u32,
}

/// Builds the dependence graph of `entry_points`, which share one execution model, and are not
/// empty.
pub(super) fn build<'m>(
    module: &'m Module<'m>,
    calls: &'m CallGraph,
    entry_points: &[EntryPoint<'m>],
    target: Target,
) -> (Dependences, Answers) {
    let ids = calls.reachable_from(entry_points.iter().map(|it| it.function()));
    let mut structurizer = ControlFlowStructurizer::new();
    let functions = ids.iter().filter_map(|&id| module.function(id));
    let trees: Vec<_> = functions.map(|it| structurizer.structurize(it)).collect();
    let sees_all = trees.len() == ids.len() && trees.iter().all(Result::is_ok);
    let is_strict = target != Target::Vulkan;
    let mut program = Program {
        model: entry_points[0].model(),
        is_strict,
        is_translated: target == Target::Wgsl,
        is_physical: matches!(
            module.addressing(),
            Some(AddressingModel::Physical32 | AddressingModel::Physical64)
        ),
        single_axes: single_axes(entry_points),
        calls,
        shapes: if is_strict {
            Shapes::whole(module)
        } else {
            Shapes::split(module)
        },
        graph: Dependences::new(),
        answers: Answers::default(),
        contention: Contention::default(),
        summaries: Map::default(),
        follows_private: sees_all && !is_strict,
        private_pools: Map::default(),
        private_parts: 0,
    };
    for tree in trees {
        match tree {
            Ok(tree) => {
                let summary = add_function(&mut program, &tree);
                program
                    .summaries
                    .insert(tree.function().id(), Rc::new(summary));
            }
            Err(error) => {
                let offset = module.definition_offset_or_zero(error.function()) as u32;
                for &callee in calls.callees(error.function()) {
                    program.call_blindly(callee, offset);
                }
                program.answers.skipped.push(error);
            }
        }
    }
    program.finish()
}

impl Program<'_> {
    /// Whether the content of such memory is followed.
    pub(super) fn follows(&self, class: StorageClass) -> bool {
        class == StorageClass::Function || (class == StorageClass::Private && self.follows_private)
    }

    pub(super) fn pool_of_private(&mut self, variable: Id, ty: Id) -> Option<Node> {
        *self.private_pools.entry(variable).or_insert_with(|| {
            self.private_parts += self.shapes.width(ty);
            (self.private_parts > MAX_PRIVATE_PARTS).then(|| self.graph.add(LoopId::NONE, None))
        })
    }

    /// If `callee` is a function, the instruction at `offset` runs it in a way that is not followed.
    pub(super) fn call_blindly(&mut self, callee: Id, offset: u32) {
        if let Some(summary) = self.summaries.get(&callee) {
            let unknown = self
                .graph
                .add(LoopId::NONE, Some((offset, Reason::Unfollowed)));
            self.graph.make_source(unknown, Scopes::empty());
            for &(_, input) in &summary.inputs {
                self.graph.link(unknown, input, Link::Down);
            }
        }
    }

    fn finish(mut self) -> (Dependences, Answers) {
        for read in self.contention.contended_reads() {
            self.graph.make_source(read, Scopes::empty());
        }
        let answers = &mut self.answers;
        for nodes in [
            &mut answers.controls,
            &mut answers.branches,
            &mut answers.loops,
        ] {
            nodes.sort_by_key(|it| it.0);
        }
        answers.skipped.sort_by_key(StructureError::function);
        (self.graph, self.answers)
    }
}

/// The axes along which the workgroups of all `entry_points` have one invocation, in every pipeline.
fn single_axes(entry_points: &[EntryPoint<'_>]) -> [bool; 3] {
    [0, 1, 2].map(|axis| {
        let is_single = |size: [Extent; 3]| size[axis] == Extent::Fixed(1);
        (entry_points.iter()).all(|it| it.workgroup_size().is_some_and(is_single))
    })
}
