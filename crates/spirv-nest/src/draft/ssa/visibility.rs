//! Which blocks may use a definition, under each kind of [`Scoping`].
//!
//! Closed regions need no algorithm of their own, only a different graph. It has an extra edge from
//! each selection's header to its merge block, and from the block before each loop to the loop's
//! continue target and merge block. In that graph a block dominates only the rest of its own
//! region, and the dominance frontiers are exactly where block arguments are needed.

use std::cell::OnceCell;

use super::Scoping;
use crate::analysis::Cfg;
use crate::binary::Id;
use crate::draft::{Draft, Nest};
use crate::graph::{Graph, PhiPlacer};
use crate::module::BlockId;

pub(super) struct Visibility<'n> {
    pub(super) nest: &'n Nest,
    pub(super) scoping: Scoping<'n>,
    /// The graph whose dominance decides where phis go.
    flow: Cfg,
    /// The real branches, if `flow` has extra edges for closed regions.
    real: Option<RealBranches>,
    placer: OnceCell<PhiPlacer>,
}

/// The graph of the real branches. Closed regions need its predecessors, but seldom its dominators,
/// so those are computed on first use.
struct RealBranches {
    graph: Graph,
    predecessors: Graph,
    cfg: OnceCell<Cfg>,
}

impl RealBranches {
    fn new(draft: &Draft<'_>) -> Self {
        let graph = draft.graph(|block| draft[block].targets());
        Self {
            predecessors: graph.reversed(),
            graph,
            cfg: OnceCell::new(),
        }
    }

    fn cfg(&self) -> &Cfg {
        self.cfg.get_or_init(|| Cfg::of_graph(self.graph.clone()))
    }

    /// The immediate dominator of a loop's header. Most headers have one predecessor besides their
    /// latch, which is then the answer.
    fn before_loop(&self, nest: &Nest, header: BlockId) -> Option<BlockId> {
        let is_before =
            |it: BlockId| nest.contains(it) && nest.position(it) < nest.position(header);
        match *self.predecessors.successors(header) {
            [one, other] if is_before(one) != is_before(other) => {
                Some(if is_before(one) { one } else { other })
            }
            _ => self.cfg().immediate_dominator(header),
        }
    }
}

impl<'n> Visibility<'n> {
    pub(super) fn new(draft: &Draft<'_>, nest: &'n Nest, scoping: Scoping<'n>) -> Self {
        let real = matches!(scoping, Scoping::Closed | Scoping::ClosedFor(_))
            .then(|| RealBranches::new(draft));
        Self {
            nest,
            scoping,
            flow: match &real {
                Some(real) => Cfg::of_graph(closed_graph(draft, nest, real)),
                None => draft.cfg(),
            },
            real,
            placer: OnceCell::new(),
        }
    }

    pub(super) fn flow(&self) -> &Cfg {
        &self.flow
    }

    /// The source of each real branch to `block`, in ascending order.
    pub(super) fn predecessors(&self, block: BlockId) -> &[BlockId] {
        match &self.real {
            Some(real) => real.predecessors.successors(block),
            None => self.flow.predecessors(block),
        }
    }

    /// Whether the block `user` may use `value`, defined in the block `defining`, without any
    /// repair.
    pub(super) fn allows(
        &self,
        value: Id,
        defining: BlockId,
        user: BlockId,
        passes_freely: impl FnOnce() -> bool,
    ) -> bool {
        self.flow().dominates(defining, user)
            || (matches!(self.scoping, Scoping::ClosedFor(closed) if !closed.contains(&value))
                && (self.real.as_ref()).is_some_and(|it| it.cfg().dominates(defining, user))
                && passes_freely())
    }

    pub(super) fn phi_placer(&self) -> &PhiPlacer {
        self.placer.get_or_init(|| self.flow().phi_placer())
    }
}

fn closed_graph(draft: &Draft<'_>, nest: &Nest, real: &RealBranches) -> Graph {
    // For each merge block and continue target: the source of its extra edge, which precedes the
    // whole construct.
    let mut anchors = draft.table(None);
    let mut edges = Vec::with_capacity(3 * draft.block_count());
    for block in nest.order() {
        edges.extend(draft[block].targets().map(|target| (block, target)));
        if draft[block].merge.is_none() {
            continue;
        }
        let anchor = if draft[block].heads_loop() {
            anchors[block].or_else(|| real.before_loop(nest, block))
        } else {
            Some(block)
        };
        for target in draft[block]
            .declared_targets()
            .filter(|&target| target != block)
        {
            anchors[target] = anchor;
            edges.extend(anchor.map(|anchor| (anchor, target)));
        }
    }
    Graph::from_edges(draft.block_count(), edges.into_iter())
}
