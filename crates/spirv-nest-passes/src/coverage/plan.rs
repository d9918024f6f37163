//! Which counters a module needs, and where each is raised.
//!
//! A block shares the counter of an earlier one if all who run either run both: after a plain jump, or
//! after a construct that has no other way out. Most branches then follow from the counts of blocks.

use std::collections::{HashMap, HashSet};

use spirv_nest::analysis::{CallGraph, Cfg};
use spirv_nest::{
    Block, BlockId, Construct, ConstructKind, Edge, Event, Id, Instruction, Module, Opcode,
    RegionTree,
};

use super::map::{BlockRecord, BranchRecord};

/// Where a counter is raised.
pub(super) enum Probe {
    Start(Id),
    End(Id),
    /// At the end of a block, if its condition is true, or else false.
    Truth(Id, bool),
    /// At the end of a block, if its selector is one of these.
    Cases(Id, Vec<u64>),
}

pub(super) struct Plan {
    /// The functions in which an invocation may stop being counted.
    lossy: HashSet<Id>,
    /// The probe of each counter.
    pub(super) probes: Vec<Probe>,
    pub(super) blocks: Vec<BlockRecord>,
    pub(super) branches: Vec<BranchRecord>,
}

/// After a demotion, the invocation's atomics have no effect. Reporting a hit may end it.
fn may_stop_counting(opcode: Opcode) -> bool {
    any_of!(opcode, Opcode: DemoteToHelperInvocation ReportIntersectionKHR)
}

fn ends_invocation(opcode: Opcode) -> bool {
    opcode.is_terminator()
        && !any_of!(opcode, Opcode: Branch BranchConditional Switch Return ReturnValue Unreachable)
}

impl Plan {
    pub(super) fn new(module: &Module<'_>) -> Self {
        let mut plan = Self {
            lossy: HashSet::new(),
            probes: Vec::new(),
            blocks: Vec::new(),
            branches: Vec::new(),
        };
        let callees_first =
            CallGraph::new(module).reachable_from(module.functions().map(|it| it.id()));
        for function in callees_first
            .into_iter()
            .filter_map(|id| module.function(id))
        {
            if function
                .instructions()
                .any(|it| plan.may_lose(it) || ends_invocation(it.opcode()))
            {
                plan.lossy.insert(function.id());
            }
        }
        plan
    }

    fn may_lose(&self, instruction: Instruction<'_>) -> bool {
        may_stop_counting(instruction.opcode())
            || (instruction.opcode() == Opcode::FunctionCall
                && instruction.id(3).is_some_and(|it| self.lossy.contains(&it)))
    }

    /// Whether some who start `block` may not get to its terminator.
    fn leaks(&self, block: Block<'_>) -> bool {
        block.instructions().any(|it| self.may_lose(it))
    }

    fn add_counter(&mut self, probe: Probe) -> u32 {
        self.probes.push(probe);
        self.probes.len() as u32 - 1
    }

    pub(super) fn add_function(&mut self, tree: &RegionTree<'_>) {
        let cfg = Cfg::new(tree.function());
        let closed = self.closed_constructs(tree, &cfg);
        let mut counters: HashMap<BlockId, u32> = HashMap::new();
        let blocks = || tree.body().blocks().filter(|it| cfg.is_reachable(it.id()));
        for block in blocks() {
            let repeats = entries(&cfg, block).any(|it| cfg.dominates(block.id(), it.id()));
            let twin = match closed.get(&block.id()) {
                _ if repeats => None,
                Some(construct) if construct.kind() == ConstructKind::Loop => {
                    self.only_feeder(&cfg, construct.header())
                }
                Some(construct) => Some(construct.header()),
                None => self.only_feeder(&cfg, block),
            };
            let shared = twin.and_then(|it| counters.get(&it.id()).copied());
            let counter = shared.unwrap_or_else(|| self.add_counter(Probe::Start(block.label())));
            counters.insert(block.id(), counter);
            self.blocks.push(BlockRecord {
                label: block.label().0,
                counter,
            });
        }
        for block in blocks() {
            self.add_branches(&cfg, block, &counters);
        }
    }

    /// The one block from which `block` is entered other than by a back edge, if all who run it go there.
    fn only_feeder<'m>(&self, cfg: &Cfg, block: Block<'m>) -> Option<Block<'m>> {
        let mut feeders = entries(cfg, block).filter(|it| !cfg.dominates(block.id(), it.id()));
        feeders
            .next()
            .filter(|&it| feeders.next().is_none() && it.edges().len() == 1 && !self.leaks(it))
    }

    /// The constructs that all leave by their merge block, by that block.
    fn closed_constructs<'t>(
        &self,
        tree: &'t RegionTree<'_>,
        cfg: &Cfg,
    ) -> HashMap<BlockId, Construct<'t>> {
        // For each open construct, how many around it hold all that its edges lead to.
        let mut open: Vec<usize> = vec![0];
        let (mut depths, mut closed) = (HashMap::new(), HashMap::new());
        for event in tree.walk() {
            let reach = match event {
                Event::EnterConstruct(construct) => {
                    depths.insert(construct.header().id(), open.len());
                    open.push(open.len());
                    continue;
                }
                Event::LeaveConstruct(construct) => {
                    let reach = open.pop().expect("it was entered");
                    closed.extend(
                        (reach == open.len()).then_some((construct.merge_block().id(), construct)),
                    );
                    reach
                }
                Event::Block(block) if cfg.is_reachable(block.id()) => {
                    let ends = block.edges().len() == 0
                        && block
                            .terminator()
                            .is_some_and(|it| it.opcode() != Opcode::Unreachable);
                    let depth = |edge: Edge<'_>| {
                        depths
                            .get(&tree.edge_construct(edge)?.header().id())
                            .copied()
                    };
                    if ends || self.leaks(block) {
                        0
                    } else {
                        block.edges().filter_map(depth).min().unwrap_or(usize::MAX)
                    }
                }
                _ => continue,
            };
            let innermost = open.last_mut().expect("the function stays open");
            *innermost = reach.min(*innermost);
        }
        closed
    }

    /// A target that has no other way in tells its own count. Of the others, the first gets what is left.
    fn add_branches(&mut self, cfg: &Cfg, block: Block<'_>, counters: &HashMap<BlockId, u32>) {
        let mut edges: Vec<Edge<'_>> = block.edges().collect();
        edges.sort_by_key(|it| it.label());
        let mut ways: Vec<&[Edge<'_>]> = edges
            .chunk_by(|one, other| one.label() == other.label())
            .collect();
        if ways.len() < 2 {
            return;
        }
        // The default of a switch is first, so it is never one that must be recognized by its literals.
        ways.sort_by_key(|it| it[0].index());
        let (label, first, mut remainder) = (block.label(), self.branches.len(), None);
        for way in ways {
            let target = way[0].target().expect("the function has a tree");
            let counter = if entries(cfg, target).all(|it| it == block) {
                counters[&target.id()]
            } else if remainder.is_none() {
                remainder = Some(self.branches.len());
                if self.leaks(block) {
                    self.add_counter(Probe::End(label))
                } else {
                    counters[&block.id()]
                }
            } else {
                let cases: Vec<u64> = way.iter().filter_map(|it| it.case()).collect();
                self.add_counter(if cases.is_empty() {
                    Probe::Truth(label, way[0].index() == 0)
                } else {
                    Probe::Cases(label, cases)
                })
            };
            self.branches.push(BranchRecord {
                block: label.0,
                target: target.label().0,
                counter,
                minus: Vec::new(),
            });
        }
        if let Some(index) = remainder {
            let others = (first..self.branches.len()).filter(|&it| it != index);
            self.branches[index].minus = others.map(|it| self.branches[it].counter).collect();
        }
    }
}

/// The source of each edge into `block` that can be taken.
fn entries<'m>(cfg: &Cfg, block: Block<'m>) -> impl Iterator<Item = Block<'m>> {
    let sources = cfg
        .predecessors(block.id())
        .iter()
        .filter(|&&it| cfg.is_reachable(it));
    sources.map(move |&it| block.function().block(it))
}
