//! Compares declared loops: their controls, and which tangled instructions they contain.
//!
//! A tangled instruction must stay in the same declared loops, since invocations in different iterations
//! do not run it together. For that reason, a new loop around it may repeat only while the first function
//! goes round a cycle that no loop declares.
//!
//! A loop contains the blocks that its header dominates and its merge block does not. It is
//! **sound** if it is entered only at its header and left only for its merge block. An unsound loop
//! says nothing about which invocations ran together, so it is not checked. In an invalid function,
//! that also applies to a loop that never repeats, that overlaps a selection, or whose merge block
//! is dead or shared.

use std::cell::LazyCell;

use super::convergence::{Tangled, Traffic};
use super::error::Quoted;
use super::proof::{Proof, Result};
use crate::analysis::Cfg;
use crate::binary::Opcode;
use crate::check::is_structured;
use crate::graph::{Graph, PerBlock, components};
use crate::module::{Block, BlockId, Function};

impl Proof<'_> {
    pub(super) fn compare_loops(&mut self, traffic: Option<&Traffic>) -> Result<()> {
        let (before, after) = (self.old.function, self.new.function);
        let heads_loop = |block: Block<'_>| block.merge_info().is_some_and(|it| it.is_loop());
        let old = before.blocks().any(heads_loop).then(|| {
            let mut loops = Loops::new(before, &self.cfg);
            let mut doubtful = doubtful_loops(before, &self.cfg);
            doubtful.extend(loops.across_selections(before, &self.cfg));
            if !doubtful.is_empty() && !is_structured(&self.modules.contexts[0], before) {
                doubtful
                    .into_iter()
                    .for_each(|it| loops.is_sound[it] = false);
            }
            loops
        });
        let is_sound = |header: BlockId| old.as_ref().is_some_and(|it| it.is_sound[header]);
        self.compare_controls(is_sound)?;
        let Some(traffic) = traffic else {
            return Ok(());
        };

        let new = Loops::new(after, &traffic.cfg);
        let adds_iterations = self.loops_that_add_iterations(traffic, is_sound);
        for index in 0..self.tangled.len() {
            let Tangled {
                instruction,
                old: block,
                new: counterpart,
            } = self.tangled[index];
            let wanted = || old.iter().flat_map(|it| it.around(block));
            self.spend(wanted().count() + new.around(counterpart).count())?;
            let found = new
                .around(counterpart)
                .filter(|&it| new.is_sound[it])
                .filter_map(|it| self.originals[it]);
            let keeps_loops = wanted()
                .filter(|&it| is_sound(it))
                .eq(found.filter(|&it| is_sound(it)));
            if !keeps_loops || new.around(counterpart).any(|it| adds_iterations[it]) {
                return Err(self.differs(
                    Some(block),
                    format_args!(
                        "the tangled instruction {} is inside different loops",
                        Quoted(instruction)
                    ),
                ));
            }
        }
        Ok(())
    }

    /// For each block of the second function, whether it heads a new loop that repeats while the first
    /// function is on no undeclared cycle.
    fn loops_that_add_iterations(
        &self,
        traffic: &Traffic,
        is_sound: impl Fn(BlockId) -> bool,
    ) -> PerBlock<bool> {
        let cfg = &self.cfg;
        let cycles = LazyCell::new(|| {
            let is_declared = |&(source, target): &(BlockId, BlockId)| {
                is_sound(target) && cfg.dominates(target, source)
            };
            let edges = cfg.graph().edges().filter(|it| !is_declared(it));
            components(&Graph::from_edges(cfg.block_count(), edges))
        });
        let mut adds_iterations = traffic.cfg.table(false);
        for &(header, edge) in &traffic.repeats {
            let is_old_loop = self.originals[header].is_some_and(&is_sound);
            adds_iterations[header] |= !is_old_loop
                && edge.is_none_or(|(source, target)| cycles[source] != cycles[target]);
        }
        adds_iterations
    }

    fn compare_controls(&self, is_sound: impl Fn(BlockId) -> bool) -> Result<()> {
        for new in self.new.function.blocks() {
            let original = self.originals[new.id()];
            let old = original.map(|it| self.old.function.block(it));
            let (wanted, found) = (old.and_then(control), control(new));
            let may_go = old.is_some_and(|it| {
                it.merge_info().is_some_and(|it| it.is_loop()) && !is_sound(it.id())
            });
            let can_run = original.is_none_or(|it| self.counterparts[it].is_some());
            if wanted != found && can_run && !(found.is_none() && may_go) {
                return Err(self.differs(
                    original,
                    format_args!("the loop at {} has a different control", new.label()),
                ));
            }
        }
        Ok(())
    }
}

/// The loops that never repeat, or whose merge block cannot run or is claimed by another header too.
fn doubtful_loops(function: Function<'_>, cfg: &Cfg) -> Vec<BlockId> {
    let declarations = || {
        function
            .blocks()
            .filter_map(|it| Some((it.id(), it.merge_info()?)))
    };
    let mut claims = cfg.table(0_usize);
    for (_, merge) in declarations() {
        for block in [merge.merge_block()]
            .into_iter()
            .chain(merge.continue_target())
        {
            claims[block] += 1;
        }
    }
    let repeats = |header: BlockId| {
        cfg.predecessors(header)
            .iter()
            .any(|&it| cfg.dominates(header, it))
    };
    let is_doubtful = |header: BlockId, merge: BlockId| {
        claims[merge] > 1 || !cfg.is_reachable(merge) || !repeats(header)
    };
    declarations()
        .filter(|it| it.1.is_loop() && is_doubtful(it.0, it.1.merge_block()))
        .map(|it| it.0)
        .collect()
}

/// The loop control of `block`, with its parameters. `None` if it has none, or the control is
/// `None`.
fn control(block: Block<'_>) -> Option<&[u32]> {
    let declared = block
        .merge_info()
        .filter(|it| it.is_loop())
        .map(|it| it.control());
    let unstructured = || {
        Some(
            block
                .instructions()
                .find(|it| it.opcode() == Opcode::LoopControlINTEL)?
                .words_from(1),
        )
    };
    let is_set = |words: &&[u32]| words != &[0];
    declared
        .filter(is_set)
        .or_else(|| unstructured().filter(is_set))
}

struct Loops {
    /// The merge block of each loop header, if the header dominates it or it is unreachable.
    merges: PerBlock<Option<BlockId>>,
    /// For each block, the innermost loop that contains it, other than one that it heads.
    parents: PerBlock<Option<BlockId>>,
    is_sound: PerBlock<bool>,
}

impl Loops {
    fn new(function: Function<'_>, cfg: &Cfg) -> Self {
        let merge_of = |header: Block<'_>| {
            let merge = header.merge_info().filter(|it| it.is_loop())?.merge_block();
            (merge != header.id()
                && (cfg.dominates(header.id(), merge) || !cfg.is_reachable(merge)))
            .then_some(merge)
        };
        let merges: PerBlock<Option<BlockId>> = function.blocks().map(merge_of).collect();
        let mut loops = Self {
            is_sound: merges.iter().map(Option::is_some).collect(),
            merges,
            parents: cfg.table(None),
        };
        loops.nest(cfg);
        for source in cfg.reverse_postorder() {
            for &target in cfg.successors(source) {
                loops.judge_edge(cfg, source, target);
            }
        }
        loops
    }

    /// Finds the enclosing loop of each block. If one loop's merge block also ends another, neither
    /// is sound.
    fn nest(&mut self, cfg: &Cfg) {
        let mut is_merge = cfg.table(false);
        for &merge in self.merges.iter().flatten() {
            is_merge[merge] = true;
        }
        for block in cfg.reverse_postorder() {
            let Some(dominator) = cfg.immediate_dominator(block) else {
                continue;
            };
            self.parents[block] = self.innermost(dominator);
            if !is_merge[block] {
                continue;
            }
            let open: Vec<BlockId> = self.around(dominator).collect();
            if let Some(last) = open.iter().rposition(|&it| self.merges[it] == Some(block)) {
                self.parents[block] = self.parents[open[last]];
                for &header in open[..=last].iter().filter(|_| last > 0) {
                    self.is_sound[header] = false;
                }
            }
        }
    }

    /// For each selection, the innermost loop that starts inside it and contains its merge block.
    fn across_selections(
        &self,
        function: Function<'_>,
        cfg: &Cfg,
    ) -> impl Iterator<Item = BlockId> {
        function.blocks().filter_map(|header| {
            let merge = header
                .merge_info()
                .filter(|it| !it.is_loop())?
                .merge_block();
            self.parents[merge].filter(|&it| cfg.dominates(header.id(), it))
        })
    }

    fn judge_edge(&mut self, cfg: &Cfg, source: BlockId, target: BlockId) {
        let holds = |header: BlockId, block: BlockId| {
            cfg.dominates(header, block)
                && !self.merges[header].is_some_and(|it| cfg.dominates(it, block))
        };
        let left = self.around(source).take_while(|&it| !holds(it, target));
        let entered = self.around(target).take_while(|&it| !holds(it, source));
        let broken: Vec<BlockId> = left
            .filter(|&it| self.merges[it] != Some(target))
            .chain(entered.filter(|&it| it != target || cfg.dominates(it, source)))
            .collect();
        for header in broken {
            self.is_sound[header] = false;
        }
    }

    fn innermost(&self, block: BlockId) -> Option<BlockId> {
        self.merges[block].map(|_| block).or(self.parents[block])
    }

    /// The headers of the loops that contain `block`, innermost first. The limit on their number is
    /// above any valid nesting.
    fn around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.innermost(block), |&it| self.parents[it])
            .take(crate::limits::MAX_TREE_DEPTH)
    }
}
