//! Checks that each header's merge instruction describes a well-formed construct. Each header gets
//! at most one finding.

use super::Doubt;
use super::cycles::Cycles;
use super::nest::{Construct, Kind, Nest};
use crate::analysis::PostDominators;
use crate::check::Rule;
use crate::check::flow::{Declared, Flow};
use crate::check::report::{List, Report};
use crate::collections::Set;
use crate::graph::PerBlock;
use crate::module::BlockId;

/// Checks every header. Returns, for each block, what these errors leave uncertain about it.
pub(super) fn check<'f>(
    real: &'f Flow<'f>,
    nest: &Nest<'f>,
    cycles: &mut Cycles<'f>,
    report: &mut Report<'_>,
) -> PerBlock<Doubt> {
    let mut checker = Checker {
        real,
        structural: nest.flow,
        nest,
        cycles,
        post_dominators: None,
        searched: Set::default(),
        doubts: real.table(Doubt::default()),
        report,
    };
    checker.operands();
    for construct in nest.headed() {
        let header = construct.header;
        if checker.doubts[header].extent || checker.construct(construct).is_err() {
            checker.doubt(header, construct.declared);
        } else if construct.kind != Kind::Loop && checker.cycles.is_on_undeclared_cycle(header) {
            // In a loop that lacks its merge instruction, a break would look like a wrong exit from
            // this selection.
            checker.doubts[header].extent = true;
        }
    }
    checker.doubts
}

/// Says that the construct has an error, which has been reported here or earlier.
struct Faulty;

struct Checker<'c, 'f, 'm> {
    real: &'f Flow<'f>,
    structural: &'f Flow<'f>,
    nest: &'c Nest<'f>,
    cycles: &'c mut Cycles<'f>,
    /// Computed on first use. Most loops have a continue construct of one block, and do not need
    /// it.
    post_dominators: Option<PostDominators>,
    /// The blocks that the search for an exit from a continue construct has already visited.
    searched: Set<BlockId>,
    doubts: PerBlock<Doubt>,
    report: &'c mut Report<'m>,
}

impl Checker<'_, '_, '_> {
    fn doubt(&mut self, header: BlockId, declared: Declared) {
        self.doubts[header].extent = true;
        for block in declared
            .blocks()
            .chain(declared.continue_target.map(|_| header))
        {
            self.doubts[block].role = true;
        }
    }

    /// Marks the headers whose merge operands were already reported as wrong. Also reports a
    /// detached loop whose continue target is reachable.
    fn operands(&mut self) {
        let (real, label) = (self.real, self.report.labels());
        let mut owners = real.table(None);
        for (header, declared) in real.headers() {
            if let Some(owner) = owners[declared.merge].replace(header) {
                self.doubts[owner].extent = true;
                self.doubt(header, declared);
            }
            let Some(target) = declared.continue_target else {
                continue;
            };
            if declared.merge == target || declared.merge == header {
                self.doubt(header, declared);
            } else if !self.structural.is_reachable(header) && self.structural.is_reachable(target)
            {
                self.report.at_merge(
                    Rule::ContinueDominatesLatch,
                    &[header, target],
                    format_args!(
                        "nothing leads to the loop at {}, but its continue target {} lies \
                         elsewhere",
                        label(header),
                        label(target)
                    ),
                );
            }
        }
    }

    fn construct(&mut self, construct: &Construct) -> Result<(), Faulty> {
        let Some(target) = construct.declared.continue_target else {
            return self.merge(construct);
        };
        let latch = self.latch(construct.header, target)?;
        self.side_entry(construct.header, target, latch)?;
        self.merge(construct)?;
        self.continue_target(construct.header, target, latch)?;
        self.continue_construct(construct.header, target, latch)?;
        self.latch_targets(construct, latch)
    }

    fn latch(&mut self, header: BlockId, target: BlockId) -> Result<BlockId, Faulty> {
        let label = self.report.labels();
        match self.cycles.latches(header) {
            &[latch] => return Ok(latch),
            [] => self.report.at_merge(
                Rule::OneLatch,
                &[header, target],
                format_args!(
                    "no block of the loop at {} branches back to it",
                    label(header)
                ),
            ),
            latches => self.report.at_merge(
                Rule::OneLatch,
                &[&[header], latches].concat(),
                format_args!(
                    "{} each branch back to the loop header {}",
                    List(latches, label),
                    label(header)
                ),
            ),
        }
        Err(Faulty)
    }

    fn side_entry(
        &mut self,
        header: BlockId,
        target: BlockId,
        latch: BlockId,
    ) -> Result<(), Faulty> {
        if self.structural.dominates(header, latch) {
            return Ok(());
        }
        let rule = if target != header && self.cycles.is_irreducible_entry(target) {
            Rule::ContinueFromLoop
        } else {
            Rule::SingleEntry
        };
        let is_irreducible = self
            .cycles
            .report_irreducible(rule, latch, header, self.report);
        if is_irreducible { Err(Faulty) } else { Ok(()) }
    }

    fn merge(&mut self, construct: &Construct) -> Result<(), Faulty> {
        let (header, merge, label) = (
            construct.header,
            construct.declared.merge,
            self.report.labels(),
        );
        if merge != header && self.structural.dominates(header, merge) {
            return Ok(());
        }
        match self.nest.outer(header) {
            // One jump into nested constructs breaks the rule for every header around its target,
            // so only the outermost is reported.
            Some(outer)
                if !self
                    .structural
                    .dominates(outer.header, outer.declared.merge) => {}
            Some(outer) if !self.nest.holds(outer, merge) => self.report.at_merge(
                Rule::MergeNested,
                &[header, merge, outer.header],
                format_args!(
                    "{} lies in the {} at {}, but its merge block {} does not",
                    label(header),
                    outer.kind,
                    label(outer.header),
                    label(merge)
                ),
            ),
            _ if merge == header => self.report.at_merge(
                Rule::HeaderDominatesMerge,
                &[header],
                format_args!("{} is its own merge block", label(header)),
            ),
            _ => {
                let outside_predecessor = self.outside_predecessor(header, merge);
                self.report.at_merge(
                    Rule::HeaderDominatesMerge,
                    &[header, merge, outside_predecessor],
                    format_args!(
                        "the merge block {} can be reached from {} without passing its header {}",
                        label(merge),
                        label(outside_predecessor),
                        label(header)
                    ),
                );
            }
        }
        Err(Faulty)
    }

    /// A predecessor of `block` that `header` does not dominate, or else the block itself.
    fn outside_predecessor(&self, header: BlockId, block: BlockId) -> BlockId {
        let mut sources = self.structural.predecessors(block).iter().copied();
        sources
            .find(|&it| self.structural.is_reachable(it) && !self.structural.dominates(header, it))
            .unwrap_or(block)
    }

    fn continue_target(
        &mut self,
        header: BlockId,
        target: BlockId,
        latch: BlockId,
    ) -> Result<(), Faulty> {
        let label = self.report.labels();
        if !self.structural.dominates(target, latch) {
            self.report.at_branch(
                Rule::ContinueDominatesLatch,
                &[latch, header, target],
                format_args!(
                    "{} branches back to {}, but can be reached without passing the continue \
                     target {}",
                    label(latch),
                    label(header),
                    label(target)
                ),
            );
        } else if self.structural.dominates(header, target) {
            return Ok(());
        } else if self.structural.dominates(target, header) {
            self.report.at_merge(
                Rule::ContinueFromLoop,
                &[header, target],
                format_args!(
                    "the continue target {} comes before its loop at {}",
                    label(target),
                    label(header)
                ),
            );
            self.report.advise(
                "name the block that branches back as the continue target; or run `spirv-nest \
                 restructure`",
            );
        } else if !self.doubts[target].role {
            let outside_predecessor = self.outside_predecessor(header, target);
            self.report.at_merge(
                Rule::ContinueFromLoop,
                &[header, target, outside_predecessor],
                format_args!(
                    "the continue target {} can be reached from {}, outside the loop at {}",
                    label(target),
                    label(outside_predecessor),
                    label(header)
                ),
            );
        }
        Err(Faulty)
    }

    fn continue_construct(
        &mut self,
        header: BlockId,
        target: BlockId,
        latch: BlockId,
    ) -> Result<(), Faulty> {
        let label = self.report.labels();
        if target == latch {
            return Ok(());
        }
        if target == header {
            self.report.at_merge(
                Rule::LatchPostDominates,
                &[header, latch],
                format_args!(
                    "{} is its own continue target, but the loop goes on to {}",
                    label(header),
                    label(latch)
                ),
            );
            return Err(Faulty);
        }
        let post_dominators = self
            .post_dominators
            .get_or_insert_with(|| PostDominators::new(self.structural));
        if !post_dominators.can_avoid(target, latch) {
            return Ok(());
        }
        let early_exit = self.early_exit(target, latch).unwrap_or(target);
        self.report.at_branch(
            Rule::LatchPostDominates,
            &[early_exit, target, latch, header],
            format_args!(
                "{} leaves the continue construct of the loop at {} before {} branches back",
                label(early_exit),
                label(header),
                label(latch)
            ),
        );
        Err(Faulty)
    }

    /// A block between the continue target and the latch that ends the function or leaves the
    /// continue construct.
    fn early_exit(&mut self, target: BlockId, latch: BlockId) -> Option<BlockId> {
        let mut pending = vec![target];
        while let Some(block) = pending.pop() {
            let successors = self.structural.successors(block);
            if successors.is_empty()
                || !successors
                    .iter()
                    .all(|&it| self.structural.dominates(target, it))
            {
                return Some(block);
            }
            pending.extend(
                successors
                    .iter()
                    .filter(|&&it| it != latch && self.searched.insert(it)),
            );
        }
        None
    }

    /// Checks that the latch branches only to its loop's header and merge block.
    fn latch_targets(&mut self, construct: &Construct, latch: BlockId) -> Result<(), Faulty> {
        let (header, label) = (construct.header, self.report.labels());
        let mut targets = self.real.successors(latch).iter();
        let Some(&stray) = targets.find(|&&it| it != header && it != construct.declared.merge)
        else {
            return Ok(());
        };
        if !std::mem::replace(&mut self.doubts[latch].branch, true) {
            self.report.at_branch(
                Rule::ContinueExit,
                &[latch, stray, header],
                format_args!(
                    "{} branches back to {}, but also to {}, which is not that loop's merge block",
                    label(latch),
                    label(header),
                    label(stray)
                ),
            );
        }
        Err(Faulty)
    }
}
