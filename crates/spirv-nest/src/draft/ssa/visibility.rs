//! Where a definition can be seen.
//!
//! Closed regions need no algorithm of their own. Add an edge from each selection's header to its
//! merge block, and from before each loop to its continue target and merge block: then a block
//! dominates just the rest of its own region, and dominance frontiers fall where arguments belong.

use std::cell::OnceCell;

use super::Scoping;
use crate::binary::Id;
use crate::draft::{Draft, Flow, Nest};
use crate::graph::Graph;
use crate::module::BlockId;

pub(super) struct Visibility<'n> {
    pub(super) nest: &'n Nest,
    pub(super) scoping: Scoping<'n>,
    /// The branches.
    pub(super) real: Flow,
    closed: Option<Flow>,
    frontiers: OnceCell<Graph>,
    block_count: usize,
}

impl<'n> Visibility<'n> {
    pub(super) fn new(draft: &Draft<'_>, nest: &'n Nest, scoping: Scoping<'n>) -> Self {
        let real = Flow::real(draft);
        let closed = matches!(scoping, Scoping::Closed | Scoping::ClosedFor(_))
            .then(|| Flow::new(&closed_graph(draft, nest, &real)));
        Self {
            nest,
            scoping,
            real,
            closed,
            frontiers: OnceCell::new(),
            block_count: draft.block_count(),
        }
    }

    /// The graph whose dominance decides where phis go.
    pub(super) fn flow(&self) -> &Flow {
        self.closed.as_ref().unwrap_or(&self.real)
    }

    /// Whether `user` may name `value`, which `home` defines, as it is.
    pub(super) fn allows(
        &self,
        value: Id,
        home: BlockId,
        user: BlockId,
        passes_freely: impl FnOnce() -> bool,
    ) -> bool {
        self.flow().dominates(home, user)
            || (matches!(self.scoping, Scoping::ClosedFor(closed) if !closed.contains(&value))
                && self.real.dominates(home, user)
                && passes_freely())
    }

    /// The blocks where the dominance of `block` ends.
    pub(super) fn frontier(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let frontiers = self.frontiers.get_or_init(|| self.find_frontiers());
        frontiers
            .successors(block.0)
            .iter()
            .map(|&node| BlockId(node))
    }

    /// As in Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm".
    fn find_frontiers(&self) -> Graph {
        let flow = self.flow();
        let (mut pairs, mut last_join) = (Vec::new(), vec![None; self.block_count]);
        for join in flow.order() {
            for source in flow
                .predecessors(join)
                .filter(|&source| flow.is_reached(source))
            {
                let mut runner = Some(source);
                while let Some(block) = runner
                    && runner != flow.immediate_dominator(join)
                    && last_join[block.index()].replace(join) != Some(join)
                {
                    pairs.push((block.0, join.0));
                    runner = flow.immediate_dominator(block);
                }
            }
        }
        Graph::from_edges(self.block_count, pairs.into_iter())
    }
}

fn closed_graph(draft: &Draft<'_>, nest: &Nest, real: &Flow) -> Graph {
    // For each merge block and continue target: the block before its whole construct.
    let (mut anchors, mut edges) = (draft.table(None), Vec::new());
    for block in nest.order() {
        edges.extend(draft[block].targets().map(|target| (block.0, target.0)));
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
            edges.extend(anchor.map(|anchor| (anchor.0, target.0)));
        }
    }
    Graph::from_edges(draft.block_count(), edges.into_iter())
}
