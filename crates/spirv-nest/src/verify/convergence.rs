//! Checks which invocations run a tangled instruction together. The effect of [loops](super::loops)
//! is checked separately.
//!
//! Invocations that diverge at a branch are only certain to reconverge at the merge block or continue
//! target of a construct around that branch. If their paths join anywhere else, as at a case with two
//! literals or at an early join of two arms, they may stay diverged up to such a block. Call that an
//! **undeclared join**, and the blocks up to there its **wake**.
//!
//! A tangled instruction in the wake of an undeclared join of the second function must also be in
//! the wake of the same join of the first. The reverse is not required, since an implementation may
//! reconverge early anyway. Nothing is required if the first function is not structured, because it
//! then makes no promise about reconvergence.

use super::error::Quoted;
use super::proof::{Proof, Result};
use crate::analysis::Cfg;
use crate::binary::Instruction;
use crate::check::is_structured;
use crate::collections::{Map, Set};
use crate::graph::PerBlock;
use crate::module::{BlockId, Function};

/// An edge of the second function that a run of glue has taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Step {
    pub(super) source: BlockId,
    /// The selector, if the source is a switch and the run knows it. A switch may keep invocations with
    /// different values diverged even where they take one edge.
    pub(super) selector: Option<u64>,
    pub(super) target: BlockId,
}

/// An edge of the first function: its source and its target.
pub(super) type OldEdge = (BlockId, BlockId);

/// One way to leave a block of the first function. Invocations that take the same way do not
/// diverge there. So a conditional branch with equal targets has only one way, and the default of a
/// switch is one way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Way {
    /// The block that is left, or `None` at the start of the function.
    pub(super) source: Option<BlockId>,
    /// The literal, if the way is a case of a switch.
    pub(super) case: Option<u64>,
    /// The block that is entered, or `None` at the end of the function.
    pub(super) destination: Option<BlockId>,
}

/// How the runs of glue have entered one block of the second function by forward edges.
#[derive(Clone, Copy)]
struct Entries {
    /// The latest entry. The runs for one way are recorded one after another.
    latest: (Way, Step),
    /// Whether two runs have entered from different blocks, or with different selectors.
    is_join: bool,
    /// The block of the first function to which all those runs led. `None` if there are several, or
    /// if invocations join here that did not diverge in the first function.
    destination: Option<BlockId>,
}

/// The edges of the second function that can be taken. It is only recorded for a function with a
/// tangled instruction.
pub(super) struct Traffic {
    /// The graph of the second function.
    pub(super) cfg: Cfg,
    entries: PerBlock<Option<Entries>>,
    /// The target of each back edge that was taken, with the edge that the first function took meanwhile.
    pub(super) repeats: Vec<(BlockId, Option<OldEdge>)>,
}

impl Traffic {
    pub(super) fn new(function: Function<'_>) -> Self {
        let cfg = Cfg::new(function);
        Self {
            entries: cfg.table(None),
            cfg,
            repeats: Vec::new(),
        }
    }

    /// Records one run, during which the first function took `way`.
    pub(super) fn record(&mut self, steps: &[Step], way: Way) {
        for &step in steps {
            if self.cfg.dominates(step.target, step.source) {
                (self.repeats).push((step.target, way.source.zip(way.destination)));
                continue;
            }
            let entries = self.entries[step.target].get_or_insert(Entries {
                latest: (way, step),
                is_join: false,
                destination: way.destination,
            });
            let (earlier_way, earlier_step) = std::mem::replace(&mut entries.latest, (way, step));
            entries.is_join |= earlier_step != step;
            let splits_way = earlier_way == way && earlier_step != step;
            if splits_way || entries.destination != way.destination {
                entries.destination = None;
            }
        }
    }
}

/// A tangled instruction of the first function, with the block that runs it in each of the two
/// functions.
#[derive(Clone, Copy)]
pub(super) struct Tangled<'m> {
    pub(super) instruction: Instruction<'m>,
    pub(super) old: BlockId,
    pub(super) new: BlockId,
}

impl<'m> Proof<'m> {
    pub(super) fn compare_joins(&mut self, traffic: &Traffic) -> Result<()> {
        let [old, new] = &self.modules.contexts;
        let verdict = match is_structured(new, self.new.function) {
            true => self.compare_wakes(traffic),
            false => Err(self.unproved(
                "only the first module has valid merge instructions around its tangled instructions",
            )),
        };
        verdict.or_else(|error| match is_structured(old, self.old.function) {
            true => Err(error),
            false => Ok(()),
        })
    }

    fn compare_wakes(&mut self, traffic: &Traffic) -> Result<()> {
        let [old_headers, new_headers] = [self.old, self.new].map(|it| headers(it.function));
        let tangled: Map<BlockId, Tangled<'m>> =
            self.tangled.iter().map(|&it| (it.new, it)).collect();
        for entries in traffic.entries.iter().flatten().filter(|it| it.is_join) {
            let found = wake(&traffic.cfg, &new_headers, entries.latest.1.target);
            self.spend(found.len())?;
            let mut affected = found.iter().filter_map(|it| tangled.get(it)).peekable();
            if affected.peek().is_none() {
                continue;
            }
            let allowed: Set<BlockId> = (entries.destination.into_iter())
                .flat_map(|join| wake(&self.cfg, &old_headers, join))
                .collect();
            self.spend(allowed.len())?;
            if let Some(tangled) = affected.find(|it| !allowed.contains(&it.old)) {
                let join = self.new.function.block(entries.latest.1.target).label();
                return Err(self.differs(
                    Some(tangled.old),
                    format_args!(
                        "invocations that join at {join} no longer reconverge before the tangled instruction {}",
                        Quoted(tangled.instruction)
                    ),
                ));
            }
        }
        Ok(())
    }
}

/// The header that declares each merge block and continue target.
fn headers(function: Function<'_>) -> PerBlock<Option<BlockId>> {
    let mut headers = PerBlock::filled(function.block_count(), None);
    for header in function.blocks() {
        let Some(merge) = header.merge_info() else {
            continue;
        };
        let declared = [merge.merge_block()]
            .into_iter()
            .chain(merge.continue_target());
        for block in declared.filter(|&it| it != header.id()) {
            headers[block] = Some(header.id());
        }
    }
    headers
}

/// The blocks that invocations can reach from `join` before they must reconverge. It is empty if `join`
/// is itself a merge block or a continue target.
fn wake(cfg: &Cfg, headers: &PerBlock<Option<BlockId>>, join: BlockId) -> Vec<BlockId> {
    let reconverges =
        |block: BlockId| headers[block].is_some_and(|it| it != join && cfg.dominates(it, join));
    if reconverges(join) {
        return Vec::new();
    }
    let (mut wake, mut seen, mut next) = (vec![join], Set::default(), 0);
    while let Some(&block) = wake.get(next) {
        let is_new =
            |&&it: &&BlockId| !cfg.dominates(it, block) && !reconverges(it) && seen.insert(it);
        wake.extend(cfg.successors(block).iter().filter(is_new));
        next += 1;
    }
    wake
}
