//! Finds back edges, and reports the cycles that have no loop header.

use crate::check::Rule;
use crate::check::flow::{ENTRY, Flow};
use crate::check::report::{List, Report};
use crate::collections::Set;
use crate::graph::{DepthFirst, Graph, PerBlock, components};
use crate::module::BlockId;

pub(super) struct Cycles<'f> {
    real: &'f Flow<'f>,
    /// For each block, the blocks that branch back to it, in ascending order.
    latches: Graph,
    /// Whether each block is on a cycle without a loop header. Empty if there is no such cycle.
    undeclared: PerBlock<bool>,
    /// The irreducible cycles. They are computed only when there is an error to explain.
    irreducible: Option<Irreducible>,
}

/// The irreducible cycles: those that remain when every edge to a dominator is removed. Each has
/// several entries.
struct Irreducible {
    components: PerBlock<BlockId>,
    /// The entries of each strongly connected component.
    entries: Graph,
    reported: Set<BlockId>,
}

impl<'f> Cycles<'f> {
    pub(super) fn check(
        real: &'f Flow<'f>,
        structural: &Flow<'_>,
        report: &mut Report<'_>,
    ) -> Self {
        let mut cycles = Self {
            real,
            latches: latches(real, structural),
            undeclared: PerBlock::default(),
            irreducible: None,
        };
        let targets: Vec<BlockId> = real
            .blocks()
            .filter(|&block| !cycles.latches(block).is_empty() && !real.heads_loop(block))
            .collect();
        if !targets.is_empty() {
            cycles.mark_undeclared(structural, &targets);
        }
        let label = report.labels();
        // A branch to the entry has been reported already.
        for target in targets.into_iter().filter(|&target| target != ENTRY) {
            let latch = cycles.latches(target)[0];
            if !cycles.report_irreducible(Rule::BackEdgeTarget, latch, target, report) {
                report.at_branch(
                    Rule::BackEdgeTarget,
                    &[latch, target],
                    format_args!(
                        "{} branches back to {}, which is not a loop header",
                        label(latch),
                        label(target)
                    ),
                );
            }
        }
        cycles
    }

    #[inline]
    pub(super) fn latches(&self, block: BlockId) -> &[BlockId] {
        self.latches.successors(block)
    }

    #[inline]
    pub(super) fn is_back_edge(&self, source: BlockId, target: BlockId) -> bool {
        self.latches(target).binary_search(&source).is_ok()
    }

    #[inline]
    pub(super) fn is_on_undeclared_cycle(&self, block: BlockId) -> bool {
        self.undeclared.get(block.index()) == Some(&true)
    }

    /// Whether `block` is one of the entries of an irreducible cycle.
    pub(super) fn is_irreducible_entry(&mut self, block: BlockId) -> bool {
        let Irreducible {
            components,
            entries,
            ..
        } = self.irreducible();
        let entries = entries.successors(components[block]);
        entries.len() > 1 && entries.binary_search(&block).is_ok()
    }

    /// If the back edge closes an irreducible cycle, reports that cycle, unless it is reported
    /// already, and returns `true`.
    pub(super) fn report_irreducible(
        &mut self,
        rule: Rule,
        latch: BlockId,
        target: BlockId,
        report: &mut Report<'_>,
    ) -> bool {
        let Irreducible {
            components,
            entries,
            reported,
        } = self.irreducible();
        let component = components[target];
        let entries = entries.successors(component);
        let is_irreducible = entries.len() > 1 && components[latch] == component;
        if is_irreducible && reported.insert(component) {
            let label = report.labels();
            report.at_branch(
                rule,
                &[&[latch, target], entries].concat(),
                format_args!(
                    "the branch from {} to {} closes an irreducible cycle, with the entries {}",
                    label(latch),
                    label(target),
                    List(entries, label)
                ),
            );
            report.advise(
                "no merge instruction can describe it: run `spirv-nest restructure`, which gives \
                 it one entry",
            );
        }
        is_irreducible
    }

    fn irreducible(&mut self) -> &mut Irreducible {
        self.irreducible
            .get_or_insert_with(|| Irreducible::find(self.real))
    }

    fn mark_undeclared(&mut self, structural: &Flow<'_>, targets: &[BlockId]) {
        let edges = structural.graph().edges().filter(|&(source, target)| {
            !(structural.heads_loop(target) && self.is_back_edge(source, target))
        });
        let components = components(&Graph::from_edges(structural.block_count(), edges));
        let cyclic: Set<BlockId> = targets.iter().map(|&it| components[it]).collect();
        self.undeclared = components.iter().map(|it| cyclic.contains(it)).collect();
    }
}

impl Irreducible {
    fn find(real: &Flow<'_>) -> Self {
        let count = real.block_count();
        let edges = real.graph().edges().filter(|&(source, target)| {
            real.is_reachable(source) && !real.dominates(target, source)
        });
        let components = components(&Graph::from_edges(count, edges.clone()));
        let mut entries: Vec<(BlockId, BlockId)> = edges
            .filter(|&(source, target)| components[source] != components[target])
            .map(|(_, target)| (components[target], target))
            .collect();
        entries.sort_unstable();
        entries.dedup();
        Self {
            components,
            entries: Graph::from_edges(count, entries.into_iter()),
            reported: Set::default(),
        }
    }
}

/// For each block, the sources of the back edges into it. Like `spirv-val`, this also walks
/// detached blocks, starting from those without predecessors.
fn latches(real: &Flow<'_>, structural: &Flow<'_>) -> Graph {
    let wider_walk = (structural.walk().preorder().len() < real.block_count()).then(|| {
        let sources = real
            .blocks()
            .filter(|&it| structural.predecessors(it).is_empty());
        DepthFirst::new(structural.graph(), sources.chain(real.blocks()))
    });
    let walk = wider_walk.as_ref().unwrap_or(structural.walk());
    Graph::build(real.block_count(), |target, latches| {
        let known = latches.len();
        for &source in real.predecessors(target) {
            if walk.is_ancestor(target, source) && latches[known..].last() != Some(&source) {
                latches.push(source);
            }
        }
    })
}
