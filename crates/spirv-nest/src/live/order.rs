//! Which block each node is in, and a sequence number that compares two nodes in constant time.
//!
//! A new node takes a number between those of its neighbours. If there is no free number, the nodes
//! after it are spread out as in Dietz and Sleator's "Two Algorithms for Maintaining Order in a
//! List", which takes amortized logarithmic time.

use super::{END, Inst, LiveModule, Node};
use crate::binary::{Id, Opcode};

/// The initial distance between the sequence numbers of adjacent instructions.
const INITIAL_STRIDE: u64 = 1 << 32;
/// The largest gap that a new node leaves before itself, so that a run of insertions uses up the
/// free numbers slowly.
const STRIDE: u64 = 1 << 10;

pub(super) struct Order {
    /// The site of each node, indexed by handle.
    sites: Vec<Site>,
    /// The blocks. The first entry stands for everything outside functions.
    blocks: Vec<BlockSite>,
}

#[derive(Clone, Copy, Default)]
struct Site {
    sequence: u64,
    block: u32,
}

/// The nodes from a label to the next, or from an `OpFunction` to its first label.
#[derive(Clone, Copy, Default)]
struct BlockSite {
    label: Option<Id>,
    function: Option<Id>,
}

impl Order {
    fn new(module: &LiveModule) -> Box<Self> {
        let mut order = Box::new(Self {
            sites: Vec::with_capacity(module.nodes.capacity()),
            blocks: Vec::with_capacity(16),
        });
        order.sites.resize(module.nodes.len(), Site::default());
        order.blocks.push(BlockSite::default());
        let (mut site, mut index) = (Site::default(), module.nodes[END as usize].next);
        while index != END {
            let node = &module.nodes[index as usize];
            site.sequence += INITIAL_STRIDE;
            site.block = order.block_for(module, node, site.block);
            order.sites[index as usize] = site;
            if node.opcode == Opcode::FunctionEnd {
                site.block = 0;
            }
            index = node.next;
        }
        order
    }

    /// The block of a node that comes after those of the block `open`. A label or a function starts a new one.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn block_for(&mut self, module: &LiveModule, node: &Node, open: u32) -> u32 {
        let id = || module.instruction_of(node).result_id();
        self.blocks.push(match node.opcode {
            Opcode::Function => BlockSite {
                label: None,
                function: id(),
            },
            Opcode::Label if open != 0 => BlockSite {
                label: id(),
                ..self.blocks[open as usize]
            },
            _ => return open,
        });
        self.blocks.len() as u32 - 1
    }

    fn place(&mut self, module: &LiveModule, inst: Inst) {
        self.sites.resize(module.nodes.len(), Site::default());
        let prev = module.prev_node(inst);
        let open = match module.opcode(prev) {
            Opcode::FunctionEnd => 0,
            _ => self.sites[prev.index as usize].block,
        };
        self.sites[inst.index as usize].block = self.block_for(module, module.node(inst), open);
        self.number(module, inst);
        if module.opcode(inst) == Opcode::Label {
            self.split_block(module, inst);
        }
    }

    fn number(&mut self, module: &LiveModule, inst: Inst) {
        let low = self.sites[module.prev_node(inst).index as usize].sequence;
        // Find the shortest run from `inst` whose nodes can be spaced at least as far apart as the
        // run is long.
        let (mut after, mut count) = (module.next_node(inst), 1);
        let gap = loop {
            let gap = match after.index {
                END => u64::MAX - low,
                _ => self.sites[after.index as usize].sequence - low,
            };
            if gap > count * count || after == module.end() {
                break gap;
            }
            (after, count) = (module.next_node(after), count + 1);
        };
        if count == 1 {
            self.sites[inst.index as usize].sequence = low + STRIDE.min(gap / 2);
            return;
        }
        let stride = (gap / (count + 1)).min(INITIAL_STRIDE);
        for (node, rank) in module.nodes_from(inst).zip(1..=count) {
            self.sites[node.index as usize].sequence = low + rank * stride;
        }
    }

    /// Gives the nodes after a new label to its block. It renumbers the smaller of the two halves, so any
    /// sequence of splits takes O(n log n) time.
    fn split_block(&mut self, module: &LiveModule, label: Inst) {
        let prev = |inst: Inst| module.prev_node(inst);
        let (old, new) = (
            self.sites[prev(label).index as usize].block,
            self.sites[label.index as usize].block,
        );
        let is_old = |sites: &[Site], inst: Inst| {
            inst != module.end() && sites[inst.index as usize].block == old
        };
        let (mut forward, mut backward) = (module.next_node(label), prev(label));
        while is_old(&self.sites, forward) && is_old(&self.sites, backward) {
            (forward, backward) = (module.next_node(forward), prev(backward));
        }
        let (first, end) = if is_old(&self.sites, forward) {
            self.blocks.swap(old as usize, new as usize);
            self.sites[label.index as usize].block = old;
            (module.next_node(backward), label)
        } else {
            (label, forward)
        };
        for inst in module.nodes_from(first).take_while(|&it| it != end) {
            self.sites[inst.index as usize].block = new;
        }
    }
}

impl LiveModule {
    /// The function that holds an instruction.
    #[inline]
    pub fn function_of(&self, inst: Inst) -> Option<Id> {
        self.block_site(inst).function
    }

    /// The label of the block that holds an instruction. Where an edit has split a block, that is the
    /// label of the piece.
    #[inline]
    pub fn label_of(&self, inst: Inst) -> Option<Id> {
        self.block_site(inst).label
    }

    /// Whether `one` is listed before `other`.
    pub fn is_before(&self, one: Inst, other: Inst) -> bool {
        self.sequence(one) < self.sequence(other)
    }

    /// Whether `one` is listed before `other`, in the same block. Both must be linked.
    #[inline]
    pub(crate) fn is_before_in_block(&self, one: Inst, other: Inst) -> bool {
        let order = self.order();
        let [one, other] = [one, other].map(|it| order.sites[self.index_of(it)]);
        one.block == other.block
            && one.sequence < other.sequence
            && order.blocks[one.block as usize].label.is_some()
    }

    /// A number that ascends along the list. Adding or moving any node may change it.
    pub(crate) fn sequence(&self, inst: Inst) -> u64 {
        self.order().sites[self.index_of(inst)].sequence
    }

    fn block_site(&self, inst: Inst) -> BlockSite {
        let order = self.order();
        let site = order
            .sites
            .get(self.index_of(inst))
            .filter(|_| self.is_linked(inst));
        order.blocks[site.map_or(0, |it| it.block as usize)]
    }

    #[inline]
    fn order(&self) -> &Order {
        self.tables.order.get_or_init(|| Order::new(self))
    }

    /// Gives `inst` its block and its sequence number. Call this when it has been linked.
    #[inline]
    pub(super) fn place_in_order(&mut self, inst: Inst) {
        if let Some(mut order) = self.tables.order.take() {
            order.place(self, inst);
            self.tables.order = order.into();
        }
    }
}
