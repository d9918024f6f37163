//! The dominator tree of a draft whose loops are declared. The selections are planned on this tree.
//!
//! Breaks, continues and back edges of loops are legal from inside any selection, so they are left
//! out, and the remaining graph has no cycle. A **join** is a block that several edges enter. It is
//! laid out after the other children of its immediate dominator, and every edge to it leaves one of
//! those earlier subtrees (Ramsey, "Beyond Relooper", 2022).

use std::cmp::Reverse;

use crate::analysis::Cfg;
use crate::collections::{Map, Set};
use crate::draft::Draft;
use crate::graph::{DepthFirst, Graph, PerBlock};
use crate::module::BlockId;

/// How many edges may fall through to one join. Each may cost a level of nesting, as in a chain of
/// `else if`, so with more edges than this, breaks are used instead.
pub(super) const MAX_NESTED_FALLS: usize = 16;

pub(super) struct Shape {
    flow: Cfg,
    /// The merge blocks and continue targets of loops.
    is_loop_exit: PerBlock<bool>,
    /// Each block's children: first those that are not joins, then the joins in topological order.
    tree: Graph,
    /// The tree in preorder, which is a topological order too.
    order: Vec<BlockId>,
    nodes: PerBlock<Node>,
    pub(super) arms: Arms,
}

/// The joins that stay inside their dominator's construct.
#[derive(Default)]
pub(super) struct Arms {
    pub(super) blocks: Set<BlockId>,
    /// The case that each case falls into.
    pub(super) fallthroughs: Map<BlockId, BlockId>,
}

impl Arms {
    pub(super) fn is_arm(&self, block: BlockId) -> bool {
        self.blocks.contains(&block)
    }

    pub(super) fn fallthrough(&self, case: BlockId) -> Option<BlockId> {
        self.fallthroughs.get(&case).copied()
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    is_join: bool,
    /// The node's subtree has the preorder positions `position..end`.
    position: usize,
    end: usize,
    /// The highest position that any edge from the node's subtree leads to.
    reach: usize,
}

impl Shape {
    /// Builds the tree. It first drops the merge instruction of each header that is not the
    /// immediate dominator of its merge block.
    pub(super) fn new(draft: &mut Draft<'_>) -> Self {
        let mut is_loop_exit = draft.table(false);
        for header in draft.block_ids().filter(|&block| draft[block].heads_loop()) {
            for target in draft[header].declared_targets().filter(|&it| it != header) {
                is_loop_exit[target] = true;
            }
        }
        let mut flow = Cfg::of_graph(graph(draft, &is_loop_exit));
        let mut has_dropped = false;
        for header in flow.reverse_postorder() {
            let merge = &mut draft[header].merge;
            has_dropped |= merge
                .take_if(|it| flow.immediate_dominator(it.block) != Some(header))
                .is_some();
        }
        if has_dropped {
            flow = Cfg::of_graph(graph(draft, &is_loop_exit));
        }

        let mut nodes = draft.table(Node::default());
        for block in flow.reverse_postorder() {
            let mut sources = flow
                .predecessors(block)
                .iter()
                .copied()
                .filter(|&it| !flow.is_retreating(it, block));
            nodes[block].is_join |= sources.nth(1).is_some();
            if let Some(merge) = draft[block]
                .merge_block()
                .filter(|_| draft[block].heads_selection())
            {
                nodes[merge].is_join = true;
            }
        }
        let children = flow
            .reverse_postorder()
            .filter(|&it| !nodes[it].is_join)
            .chain(flow.reverse_postorder().filter(|&it| nodes[it].is_join));
        let links = children.filter_map(|child| Some((flow.immediate_dominator(child)?, child)));
        let tree = Graph::from_edges(draft.block_count(), links);
        let order = DepthFirst::new(&tree, [BlockId::ENTRY]).preorder().to_vec();

        let mut shape = Self {
            flow,
            is_loop_exit,
            tree,
            order,
            nodes,
            arms: Arms::default(),
        };
        shape.measure(draft);

        shape
    }

    fn measure(&mut self, draft: &Draft<'_>) {
        for (position, &block) in self.order.iter().enumerate() {
            self.nodes[block].position = position;
        }
        for &block in self.order.iter().rev() {
            let last_child = self.children(block).next_back();
            let end = last_child.map_or(self.position(block) + 1, |child| self.nodes[child].end);
            let reach = self.reach_before(draft, block, None);
            self.nodes[block] = Node {
                end,
                reach,
                ..self.nodes[block]
            };
        }
    }

    /// The highest position that an edge leads to from `block`, or from the subtrees of its
    /// children before `stop`.
    fn reach_before(&self, draft: &Draft<'_>, block: BlockId, stop: Option<BlockId>) -> usize {
        let own = self
            .forward_targets(draft, block)
            .map(|target| self.position(target));
        let below = self
            .children(block)
            .take_while(|&child| Some(child) != stop);
        own.chain(below.map(|child| self.nodes[child].reach))
            .max()
            .unwrap_or(0)
    }

    pub(super) fn order(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone {
        self.order.iter().copied()
    }

    pub(super) fn position(&self, block: BlockId) -> usize {
        self.nodes[block].position
    }

    pub(super) fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.flow.immediate_dominator(block)
    }

    pub(super) fn children(
        &self,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + Clone {
        self.tree.successors(block).iter().copied()
    }

    pub(super) fn is_join(&self, block: BlockId) -> bool {
        self.nodes[block].is_join
    }

    /// The last of the joins that are children of `block`. The rest of the block's subtree precedes
    /// it.
    pub(super) fn last_join(&self, block: BlockId) -> Option<BlockId> {
        self.children(block)
            .next_back()
            .filter(|&child| self.is_join(child))
    }

    /// The joins among the children of `block` that come after its construct, and are not arms of
    /// it.
    pub(super) fn merges(
        &self,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = BlockId> + Clone {
        self.children(block)
            .filter(|&child| self.is_join(child) && !self.arms.is_arm(child))
    }

    /// The blocks whose forward edges enter `block`, and the header that names it as its merge block.
    pub(super) fn sources(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        self.flow
            .predecessors(block)
            .iter()
            .copied()
            .filter(move |&source| !self.flow.is_retreating(source, block))
    }

    /// Whether an edge is a break, a continue or a back edge.
    pub(super) fn is_loop_edge(&self, source: BlockId, target: BlockId) -> bool {
        self.is_loop_exit[target] || self.flow.is_retreating(source, target)
    }

    pub(super) fn forward_targets(
        &self,
        draft: &Draft<'_>,
        block: BlockId,
    ) -> impl Iterator<Item = BlockId> {
        draft[block]
            .targets()
            .filter(move |&target| !self.is_loop_edge(block, target))
    }

    /// Whether a forward edge leaves the subtree of `block`.
    pub(super) fn is_left(&self, block: BlockId) -> bool {
        self.nodes[block].reach >= self.nodes[block].end
    }

    /// Whether `block` has a last join that every path out of its subtree passes.
    pub(super) fn is_closed(&self, draft: &Draft<'_>, block: BlockId) -> bool {
        self.last_join(block)
            .is_some_and(|last| self.reach_before(draft, block, Some(last)) <= self.position(last))
    }

    /// The one of `children` with the largest subtree. A tie goes to the last.
    pub(super) fn largest_subtree(
        &self,
        children: impl Iterator<Item = BlockId>,
    ) -> Option<BlockId> {
        children.max_by_key(|&child| self.nodes[child].end - self.position(child))
    }
}

/// The graph of the shape. Edges are ordered so that a depth-first walk finishes a merge block
/// first, and then the targets that come last in the input. Reverse postorder then follows the
/// input's order where it can.
fn graph(draft: &Draft<'_>, is_loop_exit: &PerBlock<bool>) -> Graph {
    let mut edges = Vec::with_capacity(2 * draft.block_count());
    for block in draft.block_ids() {
        edges.extend(
            draft[block]
                .declared_targets()
                .map(|target| (block, target)),
        );
        let start = edges.len();
        edges.extend(
            draft[block]
                .targets()
                .filter(|&it| !is_loop_exit[it])
                .map(|target| (block, target)),
        );
        edges[start..].sort_unstable_by_key(|&(_, target)| Reverse(target));
    }
    Graph::from_edges(draft.block_count(), edges.iter().copied())
}
