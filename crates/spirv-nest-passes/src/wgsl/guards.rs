//! Finds the branches that keep WGSL from accepting a barrier.
//!
//! By WGSL's rules, the branch of a node **guards** a barrier if the node holds one, or if it can jump past one: by a
//! `break`, a `continue` or a `return` that leaves the node, where a barrier follows it or stands in a loop around it.

use spirv_nest::analysis::{CallGraph, Scopes, Subject, Target, Uniformity};
use spirv_nest::{
    Block, ConstructKind, ControlFlowStructurizer, EdgeKind, EntryPoint, Event, ExecutionModel, Id,
    Module, Opcode, RegionTree, op,
};

use super::continues::Funnel;
use crate::{Map, PassError, Set};

/// The guards that WGSL's rules treat as divergent.
#[derive(Default)]
pub(super) struct Guards {
    /// The labels of those that a [broadcast](crate::lower::broadcasts) of their condition makes uniform.
    pub(super) provable: Vec<Id>,
    /// The loops around the remaining guards. Such a guard may be a `continue`, which WGSL accepts once it
    /// goes through a `switch`.
    pub(super) funnels: Vec<Funnel>,
}

impl Guards {
    /// `module` is the lowering of `original`. Some proofs hold only for that, since the lowering makes atomics of
    /// plain loads.
    pub(super) fn of(module: &Module<'_>, original: &Module<'_>) -> Result<Self, PassError> {
        let (vulkan, wgsl) = (
            Analyses::new(module, Target::Vulkan),
            Analyses::new(module, Target::Wgsl),
        );
        let before = Analyses::new(original, Target::Vulkan);
        let condition = |block: Block<'_>| block.terminator().and_then(|it| it.id(1));
        let is_provable = |block: Block<'_>| {
            let label = original.definition(block.label());
            let same = label
                .and_then(|it| original.block_of(it))
                .filter(|&it| it.label() == block.label() && condition(it) == condition(block));
            vulkan.all_branch_alike(block) || same.is_some_and(|it| before.all_branch_alike(it))
        };

        let (mut structurizer, mut waiting, mut found) = (
            ControlFlowStructurizer::new(),
            Set::default(),
            Self::default(),
        );
        // Callees come first.
        for id in CallGraph::new(module).reachable_from(kernels(module).map(|it| it.function())) {
            let Some(function) = module
                .function(id)
                .filter(|it| it.blocks().any(|block| waits(block, &waiting)))
            else {
                continue;
            };
            let (tree, mut loops) = (structurizer.structurize(function)?, Set::default());
            for block in guards(&tree, &waiting)
                .into_iter()
                .filter(|&it| !wgsl.is_uniform(Subject::Branch(it)))
            {
                if is_provable(block) {
                    found.provable.push(block.label());
                    continue;
                }
                let mut around =
                    std::iter::successors(tree.construct_around(block.id()), |it| it.parent());
                let innermost = around.find(|it| it.kind() == ConstructKind::Loop);
                let innermost = innermost.filter(|it| loops.insert(it.header().label()));
                found
                    .funnels
                    .extend(innermost.and_then(|it| Funnel::of(&tree, it)));
            }
            waiting.insert(id);
        }
        Ok(found)
    }
}

fn kernels<'m>(module: &'m Module<'m>) -> impl Iterator<Item = EntryPoint<'m>> {
    (module.entry_points()).filter(|it| it.model() == ExecutionModel::GLCompute)
}

/// The uniformity in each compute entry point of a module.
struct Analyses<'m>(Vec<Uniformity<'m>>);

impl<'m> Analyses<'m> {
    fn new(module: &'m Module<'m>, target: Target) -> Self {
        Self(
            kernels(module)
                .map(|it| Uniformity::for_target(it, target))
                .collect(),
        )
    }

    fn is_uniform(&self, subject: Subject<'_>) -> bool {
        (self.0.iter()).all(|it| it.of(subject).contains(Scopes::WORKGROUP))
    }

    /// Whether all of a workgroup reaches `block` together, and leaves it the same way.
    fn all_branch_alike(&self, block: Block<'_>) -> bool {
        self.is_uniform(Subject::Block(block)) && self.is_uniform(Subject::Branch(block))
    }
}

/// Whether a block has a barrier, or calls one of the `waiting` functions, which have one.
fn waits(block: Block<'_>, waiting: &Set<Id>) -> bool {
    block.instructions().any(|it| {
        it.opcode() == Opcode::ControlBarrier
            || it
                .decode()
                .is_some_and(|it: op::FunctionCall| waiting.contains(&it.function))
    })
}

/// The headers of the constructs that some jump leaves by another way than their own merge block.
fn with_jumps_out(tree: &RegionTree<'_>) -> Set<Id> {
    // For each open construct, its header, and the depth of the outermost construct that a jump from inside it leaves.
    let mut open: Vec<(Id, usize)> = Vec::new();
    let (mut depths, mut found): (Map<Id, usize>, _) = (Map::default(), Set::default());
    for event in tree.walk() {
        let reach = match event {
            Event::EnterConstruct(construct) => {
                open.push((construct.header().label(), usize::MAX));
                depths.insert(construct.header().label(), open.len());
                continue;
            }
            Event::LeaveConstruct(_) => {
                let (header, reach) = open.pop().expect("it has been entered");
                found.extend((reach <= open.len()).then_some(header));
                reach
            }
            Event::Block(block)
                if block
                    .terminator()
                    .is_some_and(|it| any_of!(it.opcode(), Opcode: Return ReturnValue)) =>
            {
                0
            }
            Event::Block(block) => {
                let jumps = block.edges().filter(|&it| {
                    matches!(
                        tree.edge_kind(it),
                        Some(EdgeKind::Exit | EdgeKind::Continue)
                    )
                });
                let targets =
                    jumps.filter_map(|it| depths.get(&tree.edge_construct(it)?.header().label()));
                targets.copied().min().unwrap_or(usize::MAX)
            }
            _ => continue,
        };
        if let Some(around) = open.last_mut() {
            around.1 = around.1.min(reach);
        }
    }
    found
}

/// The blocks whose branches guard a barrier.
fn guards<'t>(tree: &'t RegionTree<'_>, waiting: &Set<Id>) -> Vec<Block<'t>> {
    // How many blocks wait before each position in the tree.
    let mut counts = vec![0];
    (tree.body().blocks())
        .for_each(|it| counts.push(counts[counts.len() - 1] + usize::from(waits(it, waiting))));
    let waits_in = |start: usize, end: usize| counts[end] > counts[start];
    let jumping = with_jumps_out(tree);

    // The end of each open region, and whether control flow must be uniform there.
    let mut regions: Vec<(usize, bool)> = Vec::new();
    // For each open construct, whether control flow must be uniform at the end of its regions.
    let mut constructs: Vec<bool> = Vec::new();
    let (mut position, mut guards) = (0, Vec::new());
    for event in tree.walk() {
        let is_followed = |end: usize| {
            regions
                .last()
                .is_some_and(|&(last, matters)| matters || waits_in(end, last))
        };
        match event {
            Event::EnterRegion(region) => regions.push((
                position + region.blocks().len(),
                constructs.last() == Some(&true),
            )),
            Event::LeaveRegion(_) => _ = regions.pop(),
            Event::EnterConstruct(construct) => {
                let (header, is_loop) =
                    (construct.header(), construct.kind() == ConstructKind::Loop);
                let start = position + usize::from(!is_loop);
                let end = start
                    + construct
                        .regions()
                        .map(|it| it.blocks().len())
                        .sum::<usize>();
                let jumps_past = jumping.contains(&header.label()) && is_followed(end);
                guards.extend((!is_loop && (jumps_past || waits_in(start, end))).then_some(header));
                constructs.push(jumps_past || (is_loop && waits_in(start, end)));
            }
            Event::LeaveConstruct(_) => _ = constructs.pop(),
            Event::Block(block) => {
                position += 1;
                let heads_selection = tree
                    .construct_headed_by(block.id())
                    .is_some_and(|it| it.kind() != ConstructKind::Loop);
                guards.extend(
                    (!heads_selection && block.edges().len() > 1 && is_followed(position))
                        .then_some(block),
                );
            }
            _ => {}
        }
    }
    guards
}
