//! Where a definition can be seen.
//!
//! Closed regions need no algorithm of their own. Add an edge from each selection's header to its
//! merge block, and from before each loop to its continue target and merge block: then a block
//! dominates just the rest of its own region, and dominance frontiers fall where arguments belong.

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
    /// The control-flow graph of the real branches.
    pub(super) real: Cfg,
    closed: Option<Cfg>,
    placer: OnceCell<PhiPlacer>,
}

impl<'n> Visibility<'n> {
    pub(super) fn new(draft: &Draft<'_>, nest: &'n Nest, scoping: Scoping<'n>) -> Self {
        let real = draft.cfg();
        let closed = matches!(scoping, Scoping::Closed | Scoping::ClosedFor(_))
            .then(|| Cfg::of_graph(closed_graph(draft, nest, &real)));
        Self {
            nest,
            scoping,
            real,
            closed,
            placer: OnceCell::new(),
        }
    }

    /// The graph whose dominance decides where phis go.
    pub(super) fn flow(&self) -> &Cfg {
        self.closed.as_ref().unwrap_or(&self.real)
    }

    /// Whether `user` may name `value`, which `defining` defines, as it is.
    pub(super) fn allows(
        &self,
        value: Id,
        defining: BlockId,
        user: BlockId,
        passes_freely: impl FnOnce() -> bool,
    ) -> bool {
        self.flow().dominates(defining, user)
            || (matches!(self.scoping, Scoping::ClosedFor(closed) if !closed.contains(&value))
                && self.real.dominates(defining, user)
                && passes_freely())
    }

    pub(super) fn phi_placer(&self) -> &PhiPlacer {
        self.placer.get_or_init(|| self.flow().phi_placer())
    }
}

fn closed_graph(draft: &Draft<'_>, nest: &Nest, real: &Cfg) -> Graph {
    // For each merge block and continue target: the block before its whole construct.
    let mut anchors = draft.table(None);
    let mut edges = Vec::with_capacity(3 * draft.block_count());
    for block in nest.order() {
        edges.extend(draft[block].targets().map(|target| (block, target)));
        if draft[block].merge.is_none() {
            continue;
        }
        let anchor = if draft[block].heads_loop() {
            anchors[block].or(real.immediate_dominator(block))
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
