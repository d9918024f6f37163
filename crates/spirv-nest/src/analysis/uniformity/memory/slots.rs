//! Links each read of a variable to the writes that it may see.
//!
//! A **slot** is one part of a variable. Slots are put into SSA form as by Cytron and others (1991): phis
//! stand in the iterated dominance frontier of the writes, and one walk of the dominator tree finds the
//! definition that each read sees. A slot that cannot be tracked in that way is **pooled**: one node
//! collects all its writes, and every read depends on that node.

use std::ops::Range;

use super::super::graph::{Cursor, Link, LoopId, Node};
use super::super::reason::Reason;
use super::super::sync::SyncDependence;
use crate::analysis::Cfg;
use crate::binary::Id;
use crate::graph::{Graph, Offer, PerBlock};
use crate::module::BlockId;

/// A function's slots are all pooled if their phis would have more inputs than this for each word.
const PHI_INPUTS_PER_WORD: usize = 16;
/// How many inputs of phis any function may have beyond that.
const FREE_PHI_INPUTS: usize = 1 << 16;

/// What a slot holds. Two contents are equal only if they are the same value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Content {
    node: Node,
    /// The id that was stored. The node cannot identify the value, since many values share one.
    value: Option<Id>,
}

impl Content {
    pub(super) fn new(node: Node, value: Option<Id>) -> Self {
        Self { node, value }
    }
}

struct Slot {
    initial: Content,
    /// The node that all its reads depend on, if it is pooled.
    pool: Option<Node>,
    /// The last block that wrote to it.
    written_in: BlockId,
    /// Whether a block reads what another may have written. Only then does the slot need phis.
    crosses_blocks: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    /// `is_use` tells a load, which needs a defined value, from a read that only passes the value on.
    Read { into: Node, is_use: bool },
    /// `control` is the node for whether an invocation makes the write.
    Write { content: Content, control: Node },
}

/// A block's accesses to slots, with its loop and its offset.
#[derive(Clone)]
struct BlockAccesses {
    accesses: Range<usize>,
    in_loop: LoopId,
    offset: u32,
}

/// The slots of one function, and the accesses to them.
pub(super) struct Slots {
    slots: Vec<Slot>,
    /// Each access, with its slot and the offset of its instruction.
    accesses: Vec<(u32, u32, Access)>,
    blocks: PerBlock<BlockAccesses>,
    /// Pairs of a slot and a block that writes to it.
    writes: Vec<(BlockId, BlockId)>,
    current: BlockId,
}

/// The phi of a slot.
struct Phi {
    slot: u32,
    node: Node,
    /// The content on the first forward edge.
    first: Option<Content>,
    /// Whether the forward edges bring different contents.
    is_mixed: bool,
    /// What the slot held before the paths diverged. Only an edge with another content can make the phi
    /// divergent.
    unchanged: Option<Content>,
    /// The sync dependence: divergent if only some invocations take an edge that changes the slot.
    paths: Node,
}

impl Slots {
    pub(super) fn new(blocks: usize) -> Self {
        let unvisited = BlockAccesses {
            accesses: 0..0,
            in_loop: LoopId::NONE,
            offset: 0,
        };
        Self {
            slots: Vec::new(),
            accesses: Vec::new(),
            blocks: PerBlock::filled(blocks, unvisited),
            writes: Vec::new(),
            current: BlockId::ENTRY,
        }
    }

    pub(super) fn count(&self) -> u32 {
        self.slots.len() as u32
    }

    pub(super) fn add(&mut self, initial: Node) -> u32 {
        self.slots.push(Slot {
            initial: Content::new(initial, None),
            pool: None,
            written_in: BlockId::NONE,
            crosses_blocks: false,
        });
        self.count() - 1
    }

    /// Pools a slot in `pool`, which also gets its initial content. If the slot is pooled already, the
    /// old pool comes to depend on the new one.
    pub(super) fn pool(&mut self, cursor: &mut Cursor<'_>, slot: u32, pool: Node) {
        let slot = &mut self.slots[slot as usize];
        match slot.pool {
            Some(old) => cursor.graph.link(pool, old, Link::Global),
            None => {
                cursor.graph.link(slot.initial.node, pool, Link::Global);
                slot.pool = Some(pool);
            }
        }
    }

    pub(super) fn may_change(&self, slot: u32) -> bool {
        let slot = &self.slots[slot as usize];
        slot.written_in != BlockId::NONE || slot.pool.is_some()
    }

    /// Starts the accesses of `block`, at whose label `cursor` stands.
    pub(super) fn enter_block(&mut self, cursor: &Cursor<'_>, block: BlockId) {
        let start = self.accesses.len();
        self.current = block;
        self.blocks[block] = BlockAccesses {
            accesses: start..start,
            in_loop: cursor.current_loop(),
            offset: cursor.offset,
        };
    }

    /// Records an access by the instruction at `offset`. [`Self::link`] adds its edges later.
    #[inline]
    pub(super) fn record(&mut self, slot: u32, offset: u32, access: Access) {
        let state = &mut self.slots[slot as usize];
        if state.written_in != self.current {
            match access {
                Access::Read { .. } => state.crosses_blocks = true,
                Access::Write { .. } => {
                    state.written_in = self.current;
                    self.writes.push((BlockId(slot), self.current));
                }
            }
        }
        self.accesses.push((slot, offset, access));
        self.blocks[self.current].accesses.end = self.accesses.len();
    }

    /// Adds the edges for all accesses of a function that is `words` long.
    pub(super) fn link(
        mut self,
        cursor: &mut Cursor<'_>,
        cfg: &Cfg,
        sync: &SyncDependence<'_>,
        words: usize,
    ) {
        if self.accesses.is_empty() {
            return;
        }
        let budget = FREE_PHI_INPUTS + PHI_INPUTS_PER_WORD * words;
        let phis = self.place_phis(cfg, budget).unwrap_or_else(|| {
            for slot in 0..self.count() {
                let pool = cursor.graph.add(LoopId::NONE, None);
                self.pool(cursor, slot, pool);
            }
            Vec::new()
        });
        let phis = Graph::from_edges(cfg.block_count(), phis.into_iter());
        self.rename(cursor, cfg, sync, &phis);
    }

    /// The phis that are needed, as pairs of a block and a slot. `None` if they would have more than
    /// `budget` inputs.
    fn place_phis(&self, cfg: &Cfg, budget: usize) -> Option<Vec<(BlockId, BlockId)>> {
        let writers = Graph::from_edges(self.slots.len(), self.writes.iter().copied());
        let placer = cfg.phi_placer();
        let (mut phis, mut pending, mut inputs) = (Vec::new(), Vec::new(), 0);
        let mut last_slot = cfg.table(BlockId::NONE);
        for (slot, state) in writers.nodes().zip(&self.slots) {
            if state.crosses_blocks && state.pool.is_none() {
                pending.extend(writers.successors(slot));
            }
            let is_within_budget = placer.place(&mut pending, |join| {
                if std::mem::replace(&mut last_slot[join], slot) == slot {
                    return Offer::Declined;
                }
                phis.push((join, slot));
                inputs += cfg.predecessors(join).len();
                match inputs <= budget {
                    true => Offer::Taken,
                    false => Offer::OverBudget,
                }
            });
            if !is_within_budget {
                return None;
            }
        }
        Some(phis)
    }

    /// Walks the dominator tree with the content of each slot. `phi_slots` leads from each block to the
    /// slots that have a phi there.
    fn rename(
        &self,
        cursor: &mut Cursor<'_>,
        cfg: &Cfg,
        sync: &SyncDependence<'_>,
        phi_slots: &Graph,
    ) {
        let mut phis: PerBlock<Vec<Phi>> = (cfg.blocks())
            .map(|block| self.make_phis(cursor, block, phi_slots.successors(block)))
            .collect();
        let joins = cfg.blocks().filter(|&it| !phis[it].is_empty());
        let dominated_joins = Graph::from_edges(
            cfg.block_count(),
            joins.filter_map(|it| Some((cfg.immediate_dominator(it)?, it))),
        );
        let mut contents: Vec<Content> = self.slots.iter().map(|it| it.initial).collect();
        let mut overwritten: Vec<(u32, Content)> = Vec::new();
        // For each open subtree of the dominator tree: its end, and the length of `overwritten`.
        let mut open: Vec<(u32, usize)> = Vec::new();
        let mut last_source = cfg.table(BlockId::NONE);
        let mut order: Vec<BlockId> = cfg.reverse_postorder().collect();
        order.sort_unstable_by_key(|&block| cfg.dominated(block).start);
        for block in order {
            let subtree = cfg.dominated(block);
            while let Some((_, length)) = open.pop_if(|(end, _)| *end <= subtree.start) {
                for (slot, content) in overwritten.drain(length..).rev() {
                    contents[slot as usize] = content;
                }
            }
            open.push((subtree.end, overwritten.len()));
            let mut set = |contents: &mut [Content], slot: u32, content: Content| {
                let old = std::mem::replace(&mut contents[slot as usize], content);
                overwritten.push((slot, old));
            };
            for phi in &phis[block] {
                set(&mut contents, phi.slot, Content::new(phi.node, None));
            }
            for &(slot, offset, access) in &self.accesses[self.blocks[block].accesses.clone()] {
                cursor.offset = offset;
                let (pool, content) = (self.slots[slot as usize].pool, contents[slot as usize]);
                if let Some(written) = link_access(cursor, access, pool, content) {
                    set(&mut contents, slot, written);
                }
            }
            for &join in dominated_joins.successors(block) {
                for phi in &mut phis[join] {
                    phi.unchanged = Some(contents[phi.slot as usize]);
                }
            }
            for &target in cfg.successors(block) {
                if std::mem::replace(&mut last_source[target], block) == block {
                    continue;
                }
                cursor.offset = self.blocks[target].offset;
                let is_forward = !cfg.is_retreating(block, target);
                let edge = is_forward.then(|| sync.edge_divergence(block, target));
                for phi in &mut phis[target] {
                    phi.add_input(cursor, contents[phi.slot as usize], edge);
                }
            }
        }
    }

    fn make_phis(&self, cursor: &mut Cursor<'_>, block: BlockId, slots: &[BlockId]) -> Vec<Phi> {
        let phi = |slot: &BlockId| Phi {
            slot: slot.0,
            node: cursor.graph.add(self.blocks[block].in_loop, None),
            first: None,
            is_mixed: false,
            unchanged: None,
            paths: Node::UNIFORM,
        };
        slots.iter().map(phi).collect()
    }
}

/// Adds the edges of an access to a slot that holds `content`. Returns what it holds afterwards, if that
/// is new.
fn link_access(
    cursor: &mut Cursor<'_>,
    access: Access,
    pool: Option<Node>,
    content: Content,
) -> Option<Content> {
    match (access, pool) {
        (Access::Write { content, .. }, None) => return Some(content),
        (Access::Write { content, control }, Some(pool)) => {
            let assignment = cursor.explain(control, Reason::Assignment);
            cursor.graph.link(content.node, pool, Link::Global);
            cursor.graph.link(assignment, pool, Link::Global);
        }
        (Access::Read { into, .. }, Some(pool)) => cursor.graph.link(pool, into, Link::Up),
        (Access::Read { into, is_use: true }, None) if content.node == Node::UNDEFINED => {
            let undefined = cursor.source(Reason::Undefined);
            cursor.link(undefined, into);
        }
        (Access::Read { into, .. }, None) => cursor.link_across_loops(content.node, into),
    }
    None
}

impl Phi {
    /// Adds the content on one edge. `edge` is that edge's divergence, or `None` for a back edge.
    fn add_input(&mut self, cursor: &mut Cursor<'_>, content: Content, edge: Option<Node>) {
        cursor.link_across_loops(content.node, self.node);
        let is_undef = content.node == Node::UNDEFINED && content.value.is_some();
        let Some(edge) = edge.filter(|_| !is_undef) else {
            return;
        };
        if self.unchanged != Some(content) && !edge.is_inert() {
            if self.paths.is_inert() {
                self.paths = cursor.fresh(Some(Reason::Join));
            }
            cursor.link(edge, self.paths);
        }
        self.is_mixed |= *self.first.get_or_insert(content) != content;
        if self.is_mixed {
            cursor.link(self.paths, self.node);
        }
    }
}
