//! Decides which blocks belong to each loop.
//!
//! A loop contains its cycle, and may also absorb blocks that only it leads to. A declared loop
//! absorbs all of those, up to its merge block. An undeclared loop absorbs the fewest blocks that
//! leave it with the fewest exits, since a single exit needs no selector. It never absorbs another
//! loop, nor a tangled instruction unless a merge instruction forces it to.
//!
//! ```text
//! H: if a { goto X }          loop {
//!    if b { goto Y }    =>        if a { x; break }
//!    goto H                       if b { break }
//! X: x; goto Y                }
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter;

use super::irreducible::Natural;
use crate::analysis::Cfg;
use crate::collections::Map;
use crate::draft::Draft;
use crate::graph::{Graph, PerBlock, UnionFind};
use crate::module::BlockId;
use crate::rewrite::Placement;
use crate::rewrite::tangled::Tangled;

pub(super) struct Extents<'n> {
    pub(super) natural: &'n Natural,
    /// The graph of the branches, plus an edge for each operand of the merge instructions that were
    /// kept.
    pub(super) hinted: Cfg,
    /// The loop headers in reverse postorder, so outer loops come first.
    pub(super) headers: Vec<BlockId>,
    pub(super) is_header: PerBlock<bool>,
    /// For each block, the innermost loop that contains it, other than one that it heads.
    pub(super) owner: PerBlock<Option<BlockId>>,
    /// How many edges of `hinted` enter each block, back edges aside.
    pub(super) forward_edges: PerBlock<usize>,
}

impl<'n> Extents<'n> {
    /// Finds the extent of every loop. `None` if there is no loop.
    pub(super) fn find(
        draft: &Draft<'_>,
        natural: &'n Natural,
        tangled: &Tangled<'_>,
    ) -> Option<Self> {
        let heads_loop =
            |block: BlockId| natural.forest.is_header(block) || draft[block].heads_loop();
        let is_header: PerBlock<bool> = draft.block_ids().map(heads_loop).collect();
        if !is_header.contains(&true) {
            return None;
        }
        let hinted = Cfg::of_graph(draft.structural_graph());
        let headers: Vec<BlockId> = hinted
            .reverse_postorder()
            .filter(|&block| is_header[block])
            .collect();
        let members = natural
            .flow
            .reverse_postorder()
            .filter_map(|block| Some((natural.parent(block)?, block)));
        let members = Graph::from_edges(draft.block_count(), members);

        let count_forward = |block: BlockId| {
            hinted
                .predecessors(block)
                .iter()
                .copied()
                .filter(|&it| !hinted.dominates(block, it))
                .count()
        };
        let forward_edges = draft.block_ids().map(count_forward).collect();

        let owner = draft.table(None);
        let mut extents = Self {
            natural,
            hinted,
            headers: Vec::new(),
            is_header,
            owner,
            forward_edges,
        };
        let mut grower = Grower {
            draft,
            tangled,
            collapsed: UnionFind::new(draft.block_count()),
            exits: Map::default(),
        };
        for &header in headers.iter().rev() {
            grower.grow(&mut extents, header, members.successors(header));
        }
        Some(Self { headers, ..extents })
    }

    /// The loops that contain `block`, innermost first, including one that it heads.
    pub(super) fn loops_around(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        let innermost = if self.is_header[block] {
            Some(block)
        } else {
            self.owner[block]
        };
        iter::successors(innermost, |&header| self.owner[header])
    }

    pub(super) fn holds(&self, header: BlockId, block: BlockId) -> bool {
        self.loops_around(block).any(|around| around == header)
    }

    /// The tangled instructions in or after a loop that is not declared.
    pub(super) fn placements(&self, draft: &Draft<'_>, tangled: &Tangled<'_>) -> Vec<Placement> {
        let (mut deciding_loop, mut placements) = (draft.table(None), Vec::new());
        for id in self.hinted.reverse_postorder() {
            let is_undeclared = self.is_header[id] && !draft[id].heads_loop();
            let inherited = self
                .hinted
                .immediate_dominator(id)
                .and_then(|above| deciding_loop[above]);
            deciding_loop[id] = is_undeclared.then_some(id).or(inherited);
            let Some(header) = deciding_loop[id].filter(|_| self.natural.flow.is_reachable(id))
            else {
                continue;
            };
            let Some(block) = draft.original(id) else {
                continue;
            };
            let instructions = block.instructions().chain(block.terminator());
            placements.extend(
                instructions
                    .filter(|&it| tangled.includes(it))
                    .map(|instruction| Placement {
                        offset: instruction.offset(),
                        opcode: instruction.opcode(),
                        result: instruction.result_id(),
                        block: block.label(),
                        header: draft[header].label,
                        is_inside: self.holds(header, id),
                    }),
            );
        }
        placements.sort_unstable_by_key(|placement| placement.offset);
        placements
    }
}

/// An edge that leaves a block or a finished loop.
#[derive(Clone, Copy)]
struct Leaving {
    target: BlockId,
    /// Whether the edge comes from a merge instruction. A merge block must be in the same loops as
    /// its header.
    is_hint: bool,
}

struct Grower<'g> {
    draft: &'g Draft<'g>,
    tangled: &'g Tangled<'g>,
    /// Each finished loop is one set.
    collapsed: UnionFind,
    exits: Map<BlockId, Vec<Leaving>>,
}

impl Grower<'_> {
    fn grow(&mut self, extents: &mut Extents<'_>, header: BlockId, cycle: &[BlockId]) {
        let mut edges = self.leaving(header);
        let dead_latch = self.draft[header]
            .continue_target()
            .filter(|&it| !extents.natural.flow.is_reachable(it));
        for node in cycle.iter().copied().chain(dead_latch) {
            // An inner declared loop may have absorbed this node already.
            if self.collapsed.find(node) == node {
                self.take(extents, header, node, &mut edges);
            }
        }
        edges.retain(|edge| self.collapsed.find(edge.target) != header);
        for node in self.choose(extents, header, &edges) {
            self.take(extents, header, node, &mut edges);
        }
        edges.retain(|edge| self.collapsed.find(edge.target) != header);
        self.exits.insert(header, edges);
    }

    fn take(
        &mut self,
        extents: &mut Extents<'_>,
        header: BlockId,
        node: BlockId,
        edges: &mut Vec<Leaving>,
    ) {
        extents.owner[node] = Some(header);
        self.collapsed.attach(node, header);
        edges.extend(
            self.exits
                .remove(&node)
                .unwrap_or_else(|| self.leaving(node)),
        );
    }

    fn leaving(&self, node: BlockId) -> Vec<Leaving> {
        self.exits.get(&node).cloned().unwrap_or_else(|| {
            let branches = self.draft[node].targets().map(|target| Leaving {
                target,
                is_hint: false,
            });
            let hints = self.draft[node].declared_targets().map(|target| Leaving {
                target,
                is_hint: true,
            });
            branches.chain(hints).collect()
        })
    }

    /// The blocks and finished loops outside the cycle that the loop absorbs.
    fn choose(&self, extents: &Extents<'_>, header: BlockId, exits: &[Leaving]) -> Vec<BlockId> {
        let declared_merge = self.draft[header]
            .merge_block()
            .filter(|_| self.draft[header].heads_loop());
        let mut frontier = Frontier::default();
        for &edge in exits {
            frontier.add(extents, edge);
        }

        let (mut taken, mut best) = (Vec::new(), (frontier.cost(), 0));
        while (declared_merge.is_some() || frontier.cost() > (0, 1))
            && let Some(Reverse(node)) = frontier.ready.pop()
        {
            let may_take = match declared_merge {
                Some(merge) => {
                    node != merge && (!extents.is_header[node] || self.exits.contains_key(&node))
                }
                None => {
                    self.is_plain(extents, node)
                        && (frontier.hinted > 0 || !self.tangled.is_in(&self.draft[node]))
                }
            };
            if may_take {
                frontier.remove(node);
                for edge in self.leaving(node) {
                    frontier.add(extents, edge);
                }
                taken.push(node);
                if declared_merge.is_some() || frontier.cost() < best.0 {
                    best = (frontier.cost(), taken.len());
                }
            }
        }
        taken.truncate(best.1);
        taken
    }

    /// Whether `block` is neither the header nor a latch of a loop.
    fn is_plain(&self, extents: &Extents<'_>, block: BlockId) -> bool {
        !extents.is_header[block]
            && !self.draft[block]
                .targets()
                .any(|it| extents.hinted.dominates(it, block))
    }
}

/// The blocks just outside a growing loop.
#[derive(Default)]
struct Frontier {
    entries: Map<BlockId, Entry>,
    /// The frontier blocks whose forward edges all come from inside the loop. The earliest in the
    /// input is taken first.
    ready: BinaryHeap<Reverse<BlockId>>,
    /// How many frontier blocks a branch leads to. `hinted` counts those that a merge instruction
    /// names.
    branched: usize,
    hinted: usize,
}

struct Entry {
    edges_missing: usize,
    is_branched: bool,
    is_hinted: bool,
}

impl Frontier {
    fn cost(&self) -> (usize, usize) {
        (self.hinted, self.branched)
    }

    fn add(&mut self, extents: &Extents<'_>, Leaving { target, is_hint }: Leaving) {
        let entry = self.entries.entry(target).or_insert_with(|| Entry {
            edges_missing: extents.forward_edges[target],
            is_branched: false,
            is_hinted: false,
        });
        let (flag, count) = if is_hint {
            (&mut entry.is_hinted, &mut self.hinted)
        } else {
            (&mut entry.is_branched, &mut self.branched)
        };
        *count += usize::from(!std::mem::replace(flag, true));
        // Back edges to an outer header are counted too, but no such header is ever absorbed.
        entry.edges_missing = entry.edges_missing.wrapping_sub(1);
        if entry.edges_missing == 0 {
            self.ready.push(Reverse(target));
        }
    }

    fn remove(&mut self, block: BlockId) {
        if let Some(entry) = self.entries.remove(&block) {
            self.branched -= usize::from(entry.is_branched);
            self.hinted -= usize::from(entry.is_hinted);
        }
    }
}
