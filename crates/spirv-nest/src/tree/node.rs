//! Views of a tree's parts. All are `Copy`.

use std::fmt;
use std::iter;
use std::ops::Range;

use super::{Entrance, View};
use crate::binary::Opcode;
use crate::module::{Block, BlockId, Edge, MergeInfo, compare_by};

/// A node's identity in its tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    first_block: BlockId,
    /// Tells a loop from the first node of its body, since both start with the same block.
    is_construct: bool,
}

/// One element of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Node<'t> {
    /// A block that is not the header of a selection. A loop's header is such a node: the first one
    /// of the loop's body.
    Block(Block<'t>),
    /// An `if`, a `switch` or a loop.
    Construct(Construct<'t>),
}

impl<'t> Node<'t> {
    /// The node's identity, which [`RegionTree::node`](super::RegionTree::node) turns back into the
    /// node.
    pub fn id(self) -> NodeId {
        match self {
            Self::Block(block) => NodeId {
                first_block: block.id(),
                is_construct: false,
            },
            Self::Construct(construct) => construct.id(),
        }
    }

    pub(super) fn with_id(tree: View<'t>, id: NodeId) -> Option<Self> {
        match tree.construct(id.first_block) {
            construct if id.is_construct => construct.map(Self::Construct),
            Some(construct) if !construct.is_loop() => None,
            _ if tree.is_detached(id.first_block) => None,
            _ => Some(Self::Block(tree.function.block(id.first_block))),
        }
    }

    /// The outermost node that starts with `block`.
    #[inline]
    fn starting_at(tree: View<'t>, block: BlockId) -> Self {
        let block = tree.function.block(block);
        Construct::new(tree, block).map_or(Self::Block(block), Self::Construct)
    }

    /// The node after this one in its region.
    #[inline]
    pub(super) fn next(self, tree: View<'t>) -> Option<Self> {
        let next = match self {
            Self::Construct(construct) => construct.info.merge_block(),
            Self::Block(block) => tree
                .after(block.id())
                .filter(|&it| tree.seat(it).entrance == Entrance::Next)?,
        };
        Some(Self::starting_at(tree, next))
    }
}

/// The three kinds of construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConstructKind {
    /// An `OpSelectionMerge` with an `OpBranchConditional`.
    If,
    /// An `OpSelectionMerge` with an `OpSwitch`.
    Switch,
    /// An `OpLoopMerge`.
    Loop,
}

impl ConstructKind {
    /// The name in lower case, as in the text and JSON views.
    pub fn name(self) -> &'static str {
        match self {
            Self::If => "if",
            Self::Switch => "switch",
            Self::Loop => "loop",
        }
    }
}

/// An `if`, a `switch` or a loop.
#[derive(Clone, Copy)]
pub struct Construct<'t> {
    tree: View<'t>,
    header: BlockId,
    info: MergeInfo<'t>,
}

compare_by!(Construct, |it| it.header());

impl<'t> Construct<'t> {
    #[inline]
    pub(super) fn new(tree: View<'t>, header: Block<'t>) -> Option<Self> {
        Some(Self {
            tree,
            header: header.id(),
            info: header.merge_info()?,
        })
    }

    /// The construct's identity in its tree.
    #[inline]
    pub fn id(self) -> NodeId {
        NodeId {
            first_block: self.header,
            is_construct: true,
        }
    }

    /// Whether it is an `if`, a `switch` or a loop.
    #[inline]
    pub fn kind(self) -> ConstructKind {
        match self
            .header()
            .terminator()
            .map(|terminator| terminator.opcode())
        {
            _ if self.is_loop() => ConstructKind::Loop,
            Some(Opcode::Switch) => ConstructKind::Switch,
            _ => ConstructKind::If,
        }
    }

    /// The block that holds the construct's merge instruction.
    #[inline]
    pub fn header(self) -> Block<'t> {
        self.tree.function.block(self.header)
    }

    /// The construct's merge instruction, with its controls and, for a loop, the continue target.
    #[inline]
    pub fn merge_info(self) -> MergeInfo<'t> {
        self.info
    }

    /// The block that starts the next node. Its parameters are this construct's results.
    #[inline]
    pub fn merge_block(self) -> Block<'t> {
        self.tree.function.block(self.info.merge_block())
    }

    /// The innermost construct that contains this one.
    #[inline]
    pub fn parent(self) -> Option<Self> {
        self.tree.construct(self.tree.seat(self.header).parent)
    }

    /// The arms of a selection, or the body and the continuing region of a loop. Arms are ordered
    /// so that every edge between them goes forward, and otherwise in the order of the header's
    /// operands.
    ///
    /// An edge from a selection's header straight to its merge block has **no arm**, but it can
    /// have arguments. Code that lowers the tree region by region must take those arguments from
    /// the header's [edges](Block::edges).
    #[inline]
    pub fn regions(self) -> impl Iterator<Item = Region<'t>> + Clone {
        iter::successors(self.first_region(), move |region| {
            let last = (!self.is_loop()).then(|| region.last());
            self.region_after(*region, last.flatten())
        })
    }

    /// The header and then the blocks of the construct's regions, in the order of a walk. The merge
    /// block is not included.
    pub fn blocks(self) -> impl ExactSizeIterator<Item = Block<'t>> + DoubleEndedIterator + Clone {
        self.tree.blocks_at(self.extent())
    }

    /// The edges that leave the construct's [blocks](Self::blocks): those to its merge block, and
    /// the breaks and continues of enclosing constructs. A return has no edge, so it is not
    /// included.
    pub fn exits(self) -> impl Iterator<Item = Edge<'t>> + Clone {
        let is_outside = move |target: Block<'t>| {
            !self
                .extent()
                .contains(&{ self.tree.seat(target.id()).position })
        };
        (self.blocks().flat_map(Block::edges))
            .filter(move |edge| edge.target().is_some_and(is_outside))
    }

    /// The preorder positions of its blocks.
    fn extent(self) -> Range<u32> {
        self.tree.seat(self.header).position..self.inside().end
    }

    #[inline]
    pub(crate) fn is_loop(self) -> bool {
        self.info.is_loop()
    }

    /// The construct's last block in preorder. For a loop this is the latch, which branches back to
    /// the header.
    pub(crate) fn last_block(self) -> Block<'t> {
        self.tree
            .function
            .block(self.tree.data.order[self.inside().end as usize - 1])
    }

    /// The preorder positions of the blocks inside it.
    #[inline]
    pub(super) fn inside(self) -> Range<u32> {
        let header = self.tree.seat(self.header).position;
        header + u32::from(!self.is_loop())..self.tree.seat(self.info.merge_block()).position
    }

    #[inline]
    pub(super) fn first_region(self) -> Option<Region<'t>> {
        if self.is_loop() {
            return Some(Region::new(self.tree, self.header, RegionKind::Body));
        }
        self.arm_after(self.header)
    }

    /// The region after `region`, whose last block in preorder is `last`.
    #[inline]
    pub(super) fn region_after(
        self,
        region: Region<'t>,
        last: Option<BlockId>,
    ) -> Option<Region<'t>> {
        match region.kind {
            RegionKind::Arm => self.arm_after(last?),
            RegionKind::Body => {
                let start = self.info.continue_target()?;
                Some(Region {
                    is_empty: start == self.header,
                    ..Region::new(self.tree, start, RegionKind::Continuing)
                })
            }
            RegionKind::Continuing | RegionKind::Function => None,
        }
    }

    #[inline]
    fn arm_after(self, block: BlockId) -> Option<Region<'t>> {
        let start = self
            .tree
            .after(block)
            .filter(|&next| next != self.info.merge_block())?;
        Some(Region::new(self.tree, start, RegionKind::Arm))
    }
}

impl fmt::Debug for Construct<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({})", self.kind(), self.header().label())
    }
}

/// The role of a region in its function or construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegionKind {
    /// A function's body.
    Function,
    /// An arm of an `if` or a `switch`.
    Arm,
    /// A loop's body, which starts with its header.
    Body,
    /// A loop's continuing region, which is empty where the header is its own continue target.
    Continuing,
}

/// A sequence of nodes.
#[derive(Clone, Copy)]
pub struct Region<'t> {
    pub(super) tree: View<'t>,
    /// The region's first block. For an empty continuing region, the loop's header.
    start: BlockId,
    kind: RegionKind,
    is_empty: bool,
}

compare_by!(Region, |it| (
    it.tree.function,
    it.start,
    it.kind,
    it.is_empty
));

impl<'t> Region<'t> {
    #[inline]
    pub(super) fn new(tree: View<'t>, start: BlockId, kind: RegionKind) -> Self {
        Self {
            tree,
            start,
            kind,
            is_empty: false,
        }
    }

    /// The region's role in its function or construct.
    pub fn kind(self) -> RegionKind {
        self.kind
    }

    /// Its nodes in order.
    #[inline]
    pub fn nodes(self) -> impl Iterator<Item = Node<'t>> + Clone {
        iter::successors(self.first_node(), move |node| node.next(self.tree))
    }

    /// The region's blocks, those of nested constructs included, in the order of a walk.
    pub fn blocks(self) -> impl ExactSizeIterator<Item = Block<'t>> + DoubleEndedIterator + Clone {
        self.tree.blocks_at(self.positions())
    }

    /// The block where control enters the region, or `None` if the region is empty.
    #[inline]
    pub fn first_block(self) -> Option<Block<'t>> {
        (!self.is_empty).then(|| self.tree.function.block(self.start))
    }

    /// The edges by which the header of an `if` or a `switch` enters this arm, in operand order.
    /// There are none for an arm that only other arms enter, or for a region that is not an arm.
    pub fn header_edges(self) -> impl Iterator<Item = Edge<'t>> + Clone {
        let header = self.selection().map(Construct::header);
        let cases = &self.tree.data.cases;
        let listed = cases[cases.partition_point(|&(arm, _)| arm < self.start)..].iter();
        let listed = listed
            .take_while(move |(arm, _)| *arm == self.start)
            .map(|&(_, index)| index);
        let few = header
            .map(|header| header.edges().len() as u32)
            .filter(|&count| count <= 2);
        (0..few.unwrap_or(0))
            .chain(listed)
            .filter_map(move |index| Some(header?.edge(index)))
            .filter(move |edge| {
                edge.target()
                    .is_some_and(|target| target.id() == self.start)
            })
    }

    /// The value of the condition that selects this arm of an `if`. `None` for any other region,
    /// and for an arm that both labels of the branch name, or that neither does.
    pub fn truth(self) -> Option<bool> {
        self.selection()
            .filter(|selection| selection.kind() == ConstructKind::If)?;
        let mut edges = self.header_edges();
        edges
            .next()
            .filter(|_| edges.next().is_none())
            .map(|edge| edge.index() == 0)
    }

    /// Whether this is the default arm of a `switch`. It may have literals too.
    pub fn is_default(self) -> bool {
        self.selection()
            .is_some_and(|selection| selection.kind() == ConstructKind::Switch)
            && self
                .header_edges()
                .next()
                .is_some_and(|edge| edge.index() == 0)
    }

    /// The bits of the literals that select this arm of a `switch`, in operand order.
    pub fn literals(self) -> impl Iterator<Item = u64> + Clone {
        self.header_edges().filter_map(Edge::case)
    }

    #[inline]
    pub(super) fn first_node(self) -> Option<Node<'t>> {
        let block = self.first_block()?;
        Some(match self.kind {
            RegionKind::Body => Node::Block(block),
            _ => Node::starting_at(self.tree, block.id()),
        })
    }

    /// The preorder positions of the blocks in it.
    pub(super) fn positions(self) -> Range<u32> {
        let start = self.tree.seat(self.start).position;
        start
            ..self
                .last()
                .map_or(start, |last| self.tree.seat(last).position + 1)
    }

    /// The region's last block. The last node of a region is never a construct, since a construct
    /// is always followed by its merge block.
    fn last(self) -> Option<BlockId> {
        self.nodes().last().map(|node| node.id().first_block)
    }

    /// The construct that this region belongs to. `None` for an empty region and for a function's
    /// body.
    pub(super) fn construct(self) -> Option<Construct<'t>> {
        match self.kind {
            _ if self.is_empty => None,
            RegionKind::Body => self.tree.construct(self.start),
            _ => self.tree.construct(self.tree.seat(self.start).parent),
        }
    }

    fn selection(self) -> Option<Construct<'t>> {
        self.construct().filter(|_| self.kind == RegionKind::Arm)
    }
}

impl fmt::Debug for Region<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({:?})", self.kind, self.first_block())
    }
}
