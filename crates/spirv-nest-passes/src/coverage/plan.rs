//! Decides which counters a module needs, and where each is incremented.
//!
//! A block shares an earlier block's counter if every invocation that runs one also runs the other:
//! after a plain jump, or after a construct that has no other exit. The counts of most branches
//! then follow from the counts of blocks. Each interruption inside a block starts a stretch with a
//! counter of its own.

use std::collections::HashMap;

use spirv_nest::analysis::Cfg;
use spirv_nest::{
    Block, BlockId, Construct, ConstructKind, Edge, Event, Id, Instruction, Module, Opcode,
    RegionTree,
};

use super::interruptions::Interruptions;
use super::map::{BlockRecord, BranchRecord, StretchRecord};

/// Where a counter is incremented.
pub(super) enum Probe<'m> {
    /// At the start of the block with this label.
    Start(Id),
    /// After an interruption.
    After(Instruction<'m>),
    /// At the end of the block `label`, if its `condition` has the value `truth`.
    Truth {
        label: Id,
        condition: Id,
        truth: bool,
    },
    /// At the end of the block `label`, if its `selector` is one of the `literals`.
    Cases {
        label: Id,
        selector: Id,
        literals: Vec<u64>,
    },
}

pub(super) struct Plan<'m> {
    interruptions: Interruptions,
    /// The probe of each counter.
    pub(super) probes: Vec<Probe<'m>>,
    pub(super) blocks: Vec<BlockRecord>,
    pub(super) branches: Vec<BranchRecord>,
    pub(super) stretches: Vec<StretchRecord>,
}

/// The counters of a block's label and of its terminator.
#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
}

impl<'m> Plan<'m> {
    pub(super) fn new(module: &Module<'_>, has_lanes: bool) -> Self {
        Self {
            interruptions: Interruptions::new(module, has_lanes),
            probes: Vec::new(),
            blocks: Vec::new(),
            branches: Vec::new(),
            stretches: Vec::new(),
        }
    }

    fn is_interrupted(&self, block: Block<'_>) -> bool {
        block
            .instructions()
            .any(|it| self.interruptions.contains(it))
    }

    fn add_counter(&mut self, probe: Probe<'m>) -> u32 {
        self.probes.push(probe);
        self.probes.len() as u32 - 1
    }

    pub(super) fn add_function(&mut self, tree: &RegionTree<'m>) {
        let (function, cfg) = (tree.function(), Cfg::new(tree.function()));
        let closed = self.closed_constructs(tree, &cfg);
        let mut spans: HashMap<BlockId, Span> = HashMap::new();
        let blocks = || {
            let ids = tree.body().blocks().map(|it| it.id());
            ids.filter(|&it| cfg.is_reachable(it))
                .map(|it| function.block(it))
        };
        for block in blocks() {
            let repeats = entries(&cfg, block).any(|it| cfg.dominates(block.id(), it.id()));
            let same_count_as = match closed.get(&block.id()) {
                _ if repeats => None,
                Some(construct) if construct.kind() == ConstructKind::Loop => {
                    only_feeder(&cfg, construct.header())
                }
                Some(construct) => Some(construct.header()),
                None => only_feeder(&cfg, block),
            };
            let shared = same_count_as.and_then(|it| Some(spans.get(&it.id())?.end));
            let start = shared.unwrap_or_else(|| self.add_counter(Probe::Start(block.label())));
            let end = self.add_stretches(block).unwrap_or(start);
            spans.insert(block.id(), Span { start, end });
            self.blocks.push(BlockRecord {
                label: block.label().0,
                counter: start,
            });
        }
        for block in blocks() {
            self.add_branches(&cfg, block, &spans);
        }
    }

    /// Adds a counter after each interruption of `block`, and returns the last.
    fn add_stretches(&mut self, block: Block<'m>) -> Option<u32> {
        let mut last = None;
        for instruction in block.instructions() {
            if self.interruptions.contains(instruction) {
                let counter = *last.insert(self.add_counter(Probe::After(instruction)));
                self.stretches.push(StretchRecord {
                    block: block.label().0,
                    opcode: instruction.opcode().0,
                    result: instruction.result_id().map(|it| it.0),
                    counter,
                });
            }
        }
        last
    }

    /// The constructs that every invocation leaves through their merge block, keyed by that block.
    fn closed_constructs<'t>(
        &self,
        tree: &'t RegionTree<'_>,
        cfg: &Cfg,
    ) -> HashMap<BlockId, Construct<'t>> {
        // For each open construct, the depth of the outermost construct that one of its edges exits or
        // continues. 0 if an invocation may return or be interrupted in it.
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
                    if ends || self.is_interrupted(block) {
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

    /// An edge to a block without other predecessors has that block's count. Of the other edges, the first
    /// is computed by subtraction, and the rest get counters.
    fn add_branches(&mut self, cfg: &Cfg, block: Block<'_>, spans: &HashMap<BlockId, Span>) {
        let mut edges: Vec<Edge<'_>> = block.edges().collect();
        edges.sort_by_key(|it| it.label());
        let mut ways: Vec<&[Edge<'_>]> = edges
            .chunk_by(|one, other| one.label() == other.label())
            .collect();
        if ways.len() < 2 {
            return;
        }
        // The default of a switch sorts first, so it is computed by subtraction and never needs a
        // test of literals.
        ways.sort_by_key(|it| it[0].index());
        let (label, first, mut remainder) = (block.label(), self.branches.len(), None);
        for way in ways {
            let target = way[0].target().expect("the function has a tree");
            let counter = if entries(cfg, target).all(|it| it == block) {
                spans[&target.id()].start
            } else if remainder.is_none() {
                remainder = Some(self.branches.len());
                spans[&block.id()].end
            } else {
                let literals: Vec<u64> = way.iter().filter_map(|it| it.case()).collect();
                let condition = block.condition().expect("the block has several targets");
                self.add_counter(match literals.is_empty() {
                    true => Probe::Truth {
                        label,
                        condition,
                        truth: way[0].index() == 0,
                    },
                    false => Probe::Cases {
                        label,
                        selector: condition,
                        literals,
                    },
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

/// The only predecessor of `block` apart from back edges, if that predecessor has no other
/// successor.
fn only_feeder<'m>(cfg: &Cfg, block: Block<'m>) -> Option<Block<'m>> {
    let mut feeders = entries(cfg, block).filter(|it| !cfg.dominates(block.id(), it.id()));
    feeders
        .next()
        .filter(|&it| feeders.next().is_none() && it.edges().len() == 1)
}

/// The source of each edge into `block` that can be taken.
fn entries<'m>(cfg: &Cfg, block: Block<'m>) -> impl Iterator<Item = Block<'m>> {
    let sources = cfg
        .predecessors(block.id())
        .iter()
        .filter(|&&it| cfg.is_reachable(it));
    sources.map(move |&it| block.function().block(it))
}
