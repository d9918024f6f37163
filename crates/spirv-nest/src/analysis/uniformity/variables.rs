//! Links each read of a variable to the writes that it may see.
//!
//! A **slot** is one part of a variable. Slots are put into SSA form as by Cytron and others: joins
//! stand in the iterated dominance frontier of the writes, and one walk of the dominator tree names
//! what each read sees. A slot that cannot be followed so is **pooled**: every read sees every write.

use std::ops::Range;

use super::builder::Builder;
use super::cause::Reason;
use super::dependences::{Link, LoopId, Node};
use crate::binary::Id;
use crate::graph::{Graph, Offer, PerBlock};
use crate::module::BlockId;

/// A function's slots are all pooled if their joins would have more inputs than this for each word.
const JOIN_INPUTS_PER_WORD: usize = 16;
/// How many inputs any function may have beyond that.
const FREE_JOIN_INPUTS: usize = 1 << 16;

/// What a slot holds. Two are equal only if they are the same value.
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
    /// The node that all its reads see, if it is pooled.
    pool: Option<Node>,
    /// The last block that wrote to it.
    written_in: BlockId,
    /// Whether a block reads what another may have written. Only then does it need joins.
    crosses_blocks: bool,
}

#[derive(Clone, Copy)]
enum Access {
    /// `is_use` tells a load, which needs a defined value, from a read that only passes it on.
    Read {
        into: Node,
        is_use: bool,
    },
    Write {
        content: Content,
        control: Node,
    },
}

/// A block's accesses to slots, with its loop and its offset.
#[derive(Clone)]
struct Visit {
    accesses: Range<usize>,
    home: LoopId,
    offset: u32,
}

pub(super) struct Variables {
    slots: Vec<Slot>,
    /// Each access, with its slot and the offset of its instruction.
    accesses: Vec<(u32, u32, Access)>,
    visits: PerBlock<Visit>,
    /// Each slot, and a block that writes to it.
    writes: Vec<(BlockId, BlockId)>,
    block: BlockId,
}

/// A slot's phi.
struct Join {
    slot: u32,
    node: Node,
    /// What the forward edges bring, as long as all agree.
    common: Option<Content>,
    is_mixed: bool,
    /// What the slot held before the paths diverged. Only an edge that brings something else can make
    /// the join divergent.
    unchanged: Option<Content>,
    /// Divergent if only some invocations take an edge that changes the slot.
    paths: Node,
}

impl Variables {
    pub(super) fn new(blocks: usize) -> Self {
        let unvisited = Visit {
            accesses: 0..0,
            home: LoopId::NONE,
            offset: 0,
        };
        Self {
            slots: Vec::new(),
            accesses: Vec::new(),
            visits: PerBlock::filled(blocks, unvisited),
            writes: Vec::new(),
            block: BlockId::ENTRY,
        }
    }

    pub(super) fn slot_count(&self) -> u32 {
        self.slots.len() as u32
    }

    pub(super) fn add_slot(&mut self, initial: Node) -> u32 {
        self.slots.push(Slot {
            initial: Content::new(initial, None),
            pool: None,
            written_in: BlockId::NONE,
            crosses_blocks: false,
        });
        self.slot_count() - 1
    }

    pub(super) fn pool(&mut self, slot: u32, pool: Node) {
        self.slots[slot as usize].pool = Some(pool);
    }

    pub(super) fn may_change(&self, slot: u32) -> bool {
        let slot = &self.slots[slot as usize];
        slot.written_in != BlockId::NONE || slot.pool.is_some()
    }

    pub(super) fn enter(&mut self, block: BlockId, home: LoopId, offset: u32) {
        let start = self.accesses.len();
        self.block = block;
        self.visits[block] = Visit {
            accesses: start..start,
            home,
            offset,
        };
    }

    fn record(&mut self, slot: u32, offset: u32, access: Access) {
        self.accesses.push((slot, offset, access));
        self.visits[self.block].accesses.end = self.accesses.len();
    }
}

impl Builder<'_, '_> {
    /// Makes `into` depend on what `slot` holds here.
    pub(super) fn read(&mut self, slot: u32, into: Node, is_use: bool) {
        let variables = &mut self.variables;
        let state = &mut variables.slots[slot as usize];
        state.crosses_blocks |= state.written_in != variables.block;
        variables.record(slot, self.offset, Access::Read { into, is_use });
    }

    pub(super) fn write(&mut self, slot: u32, content: Content) {
        let (variables, control) = (&mut self.variables, self.control.here);
        let written_in = &mut variables.slots[slot as usize].written_in;
        if std::mem::replace(written_in, variables.block) != variables.block {
            variables.writes.push((BlockId(slot), variables.block));
        }
        variables.record(slot, self.offset, Access::Write { content, control });
    }

    /// Adds the edges for all reads and writes.
    pub(super) fn link_variables(&mut self) {
        let joins = self.place_joins().unwrap_or_else(|| self.pool_all());
        let joins = Graph::from_edges(self.cfg.block_count(), joins.into_iter());
        self.rename(&joins);
    }

    /// The joins that are needed, as pairs of a block and a slot. `None` if there would be too
    /// many.
    fn place_joins(&self) -> Option<Vec<(BlockId, BlockId)>> {
        let (cfg, variables, function) = (self.cfg, &self.variables, self.tree.function());
        let budget = FREE_JOIN_INPUTS + JOIN_INPUTS_PER_WORD * (function.end() - function.offset());
        let writers = Graph::from_edges(variables.slots.len(), variables.writes.iter().copied());
        let placer = cfg.phi_placer();
        let (mut joins, mut pending, mut inputs) = (Vec::new(), Vec::new(), 0);
        let mut last_joined = cfg.table(BlockId::NONE);
        for (slot, state) in writers.nodes().zip(&variables.slots) {
            if state.crosses_blocks && state.pool.is_none() {
                pending.extend(writers.successors(slot));
            }
            let is_within_budget = placer.place(&mut pending, |join| {
                if std::mem::replace(&mut last_joined[join], slot) == slot {
                    return Offer::Declined;
                }
                joins.push((join, slot));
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
        Some(joins)
    }

    fn pool_all(&mut self) -> Vec<(BlockId, BlockId)> {
        for slot in self
            .variables
            .slots
            .iter_mut()
            .filter(|it| it.pool.is_none())
        {
            let pool = self.program.graph.add(LoopId::NONE, None);
            self.program
                .graph
                .link(slot.initial.node, pool, Link::Global);
            slot.pool = Some(pool);
        }
        Vec::new()
    }

    fn rename(&mut self, joined_slots: &Graph) {
        let cfg = self.cfg;
        let mut joins: PerBlock<Vec<Join>> = (cfg.blocks())
            .map(|block| self.make_joins(block, joined_slots.successors(block)))
            .collect();
        let joined = cfg.blocks().filter(|&it| !joins[it].is_empty());
        let dominated_joins = Graph::from_edges(
            cfg.block_count(),
            joined.filter_map(|it| Some((cfg.immediate_dominator(it)?, it))),
        );
        let mut contents: Vec<Content> = self.variables.slots.iter().map(|it| it.initial).collect();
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
                overwritten.push((
                    slot,
                    std::mem::replace(&mut contents[slot as usize], content),
                ));
            };
            for join in &joins[block] {
                set(&mut contents, join.slot, Content::new(join.node, None));
            }
            for index in self.variables.visits[block].accesses.clone() {
                let (slot, offset, access) = self.variables.accesses[index];
                self.offset = offset;
                if let Some(written) = self.link_access(slot, access, contents[slot as usize]) {
                    set(&mut contents, slot, written);
                }
            }
            for &later in dominated_joins.successors(block) {
                for join in &mut joins[later] {
                    join.unchanged = Some(contents[join.slot as usize]);
                }
            }
            for &target in cfg.successors(block) {
                if std::mem::replace(&mut last_source[target], block) != block {
                    for join in &mut joins[target] {
                        self.feed(join, contents[join.slot as usize], block, target);
                    }
                }
            }
        }
    }

    fn make_joins(&mut self, block: BlockId, slots: &[BlockId]) -> Vec<Join> {
        let home = self.variables.visits[block].home;
        let join = |slot: &BlockId| Join {
            slot: slot.0,
            node: self.program.graph.add(home, None),
            common: None,
            is_mixed: false,
            unchanged: None,
            paths: Node::UNIFORM,
        };
        slots.iter().map(join).collect()
    }

    /// Returns what the slot holds afterwards, if that is new.
    fn link_access(&mut self, slot: u32, access: Access, content: Content) -> Option<Content> {
        let graph = &mut self.program.graph;
        match (access, self.variables.slots[slot as usize].pool) {
            (Access::Write { content, .. }, None) => return Some(content),
            (Access::Write { content, control }, Some(pool)) => {
                graph.link(content.node, pool, Link::Global);
                let assignment = self.explain(control, Reason::Assignment);
                self.program.graph.link(assignment, pool, Link::Global);
            }
            (Access::Read { into, .. }, Some(pool)) => graph.link(pool, into, Link::Up),
            (Access::Read { into, is_use: true }, None) if content.node == Node::UNDEFINED => {
                let undefined = self.source(Reason::Undefined);
                self.link(undefined, into);
            }
            (Access::Read { into, .. }, None) => self.link_across_loops(content.node, into),
        }
        None
    }

    fn feed(&mut self, join: &mut Join, content: Content, source: BlockId, target: BlockId) {
        self.offset = self.variables.visits[target].offset;
        self.link_across_loops(content.node, join.node);
        let is_undef = content.node == Node::UNDEFINED && content.value.is_some();
        if is_undef || self.cfg.is_retreating(source, target) {
            return;
        }
        let passage = self.control.passage(source, target);
        if join.unchanged != Some(content) && !passage.is_inert() {
            if join.paths.is_inert() {
                join.paths = self.fresh(Some(Reason::Join));
            }
            self.link(passage, join.paths);
        }
        join.is_mixed |= *join.common.get_or_insert(content) != content;
        if join.is_mixed {
            self.link(join.paths, join.node);
        }
    }
}
