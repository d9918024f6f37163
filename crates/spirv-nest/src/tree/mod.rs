//! The region tree: a function's blocks as nested selections and loops.
//!
//! A tree is stored as the function's blocks in preorder, plus the way in which control enters each
//! block. Everything else follows from that. A construct runs from its header to its merge block. A
//! region ends at the first block that is not simply the successor of the node before it. All
//! forward edges into one block are of the same kind.

mod error;
mod escapes;
mod node;
mod predecessors;
mod structurizer;
mod walk;

use std::borrow::Cow;
use std::ops::Range;

pub use error::StructureError;
pub use escapes::Escapes;
pub use node::{Construct, ConstructKind, Node, NodeId, Region, RegionKind};
pub use structurizer::ControlFlowStructurizer;
pub use walk::Event;

use crate::module::{Block, BlockId, Edge, Function, Module};

/// The role of an edge in the tree. An edge has the first of these kinds that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EdgeKind {
    /// To the header of an enclosing loop: the back edge.
    Repeat,
    /// To the continue target of an enclosing loop.
    Continue,
    /// To the merge block of an enclosing construct, or of the header that the edge leaves.
    Exit,
    /// To the start of an arm: from the header, or from another arm of the same construct.
    Arm,
    /// To the next node of the same region, which no other block of the tree enters.
    Next,
}

impl EdgeKind {
    /// The name in lower case, as in the JSON view.
    pub fn name(self) -> &'static str {
        match self {
            Self::Repeat => "repeat",
            Self::Continue => "continue",
            Self::Exit => "exit",
            Self::Arm => "arm",
            Self::Next => "next",
        }
    }
}

/// How forward edges enter a block. This also determines where the block's node is in the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Entrance {
    /// The block is not in the tree.
    Detached,
    /// The block is the function's entry, or is entered only from the block before it.
    Next,
    Arm,
    Continue,
    Merge,
}

/// A block's place in the tree. It is packed, because a block can be as short as 16 bytes of input.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed)]
struct Seat {
    /// The block's index in preorder.
    position: u32,
    entrance: Entrance,
    /// The header of the construct that contains the block's node, or [`BlockId::NONE`].
    parent: BlockId,
}

impl Seat {
    const DETACHED: Self = Self {
        position: u32::MAX,
        entrance: Entrance::Detached,
        parent: BlockId::NONE,
    };
    const ENTRY: Self = Self {
        position: 0,
        entrance: Entrance::Next,
        ..Self::DETACHED
    };
}

/// A tree that is separated from its module, so that it can be stored without a lifetime.
#[derive(Clone, Debug)]
pub struct TreeData {
    module_identity: usize,
    function_offset: usize,
    /// The blocks in preorder. Most functions have one block, and their tree borrows a constant
    /// here instead of allocating.
    order: Cow<'static, [BlockId]>,
    seats: Cow<'static, [Seat]>,
    /// For headers with more than two edges: the arm and the edge index of each edge that enters an
    /// arm, sorted.
    cases: Vec<(BlockId, u32)>,
}

impl TreeData {
    /// Joins this data with its module to give the tree again. It takes constant time, except for a
    /// search among the module's functions.
    ///
    /// `module` must be the one that was structurized, or come from it by [`Module::into_owned`] or
    /// `clone`. Any other gives `None`.
    pub fn join<'m>(&'m self, module: &'m Module<'m>) -> Option<RegionTree<'m>> {
        let function = module.function_at(self.function_offset)?;
        (module.identity() == self.module_identity).then_some(RegionTree {
            function,
            data: Cow::Borrowed(self),
        })
    }
}

/// A function's blocks as nested regions.
///
/// It holds every structurally reachable block once, dead merge blocks and continue targets
/// included. `Display` prints the text form.
#[derive(Clone, Debug)]
pub struct RegionTree<'m> {
    function: Function<'m>,
    data: Cow<'m, TreeData>,
}

impl<'m> RegionTree<'m> {
    /// The function that this tree describes.
    pub fn function(&self) -> Function<'m> {
        self.function
    }

    /// The outermost region.
    pub fn body(&self) -> Region<'_> {
        Region::new(self.view(), BlockId::ENTRY, RegionKind::Function)
    }

    /// Enters and leaves every region and construct in order, without recursion.
    pub fn walk(&self) -> impl Iterator<Item = Event<'_>> {
        self.body().walk()
    }

    /// The blocks that are not in the tree, because neither branches nor merge instructions lead to
    /// them from the entry. They come in the order of the input.
    pub fn detached(&self) -> impl Iterator<Item = Block<'m>> {
        self.function
            .blocks()
            .filter(|block| self.view().is_detached(block.id()))
    }

    /// The node with this id. `None` if the id comes from another tree and matches no node of this
    /// one.
    pub fn node(&self, id: NodeId) -> Option<Node<'_>> {
        Node::with_id(self.view(), id)
    }

    /// The innermost construct that has `block` inside: in an arm, a loop's body or its continuing
    /// region. A loop's header is inside its loop; a selection's header is not inside its selection.
    pub fn construct_around(&self, block: BlockId) -> Option<Construct<'_>> {
        self.view().construct(self.view().inside_of(block))
    }

    /// The kind of `edge`. `None` if its source is a detached block, or it belongs to another
    /// function.
    #[inline]
    pub fn edge_kind(&self, edge: Edge<'_>) -> Option<EdgeKind> {
        let (source, target) = self.ends(edge)?;
        self.view().kind(source, target)
    }

    /// The construct that `edge` repeats, continues or exits, or whose arm it enters.
    pub fn edge_construct(&self, edge: Edge<'_>) -> Option<Construct<'_>> {
        let (source, target) = self.ends(edge)?;
        self.view()
            .construct(self.view().classify(source, target)?.1)
    }

    #[inline]
    fn ends(&self, edge: Edge<'_>) -> Option<(BlockId, BlockId)> {
        let source = Some(edge.source()).filter(|it| it.function() == self.function)?;
        Some((source.id(), edge.target()?.id()))
    }

    /// The kind of the edges from `source` to `target`.
    #[inline]
    pub(crate) fn kind_of_edges(&self, source: BlockId, target: BlockId) -> Option<EdgeKind> {
        self.view().kind(source, target)
    }

    /// The first block of the arm that directly contains `block`. Takes time linear in the size of
    /// the arm.
    pub(crate) fn arm_of(&self, block: BlockId) -> BlockId {
        let (view, seat) = (self.view(), self.view().seat(block));
        let starts_arm = |&it: &BlockId| {
            (view.seat(it).entrance, view.seat(it).parent) == (Entrance::Arm, seat.parent)
        };
        let mut earlier = self.data.order[..=seat.position as usize].iter().copied();
        earlier
            .rfind(starts_arm)
            .expect("the block is in a selection")
    }

    /// The constructs that an `exit` or `continue` edge passes out of, innermost first, not
    /// counting the construct that it exits or continues. A header counts as inside its own
    /// construct. For any other kind of edge there are none.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(crate) fn constructs_left(
        &self,
        source: BlockId,
        target: BlockId,
    ) -> impl Iterator<Item = Construct<'_>> {
        let view = self.view();
        let (mut header, owner) = match view.classify(source, target) {
            Some((EdgeKind::Exit | EdgeKind::Continue, owner)) => match view.construct(source) {
                Some(_) => (source, owner),
                None => (view.seat(source).parent, owner),
            },
            _ => (BlockId::NONE, BlockId::NONE),
        };
        std::iter::from_fn(move || {
            let left = (header != owner).then(|| view.construct(header))?;
            header = view.seat(header).parent;
            left
        })
    }

    /// The header of the innermost construct that contains `block`, other than one that `block`
    /// heads.
    #[inline]
    pub(crate) fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.view().seat(block).parent.some()
    }

    #[inline]
    pub(crate) fn contains(&self, block: BlockId) -> bool {
        !self.view().is_detached(block)
    }

    /// The construct whose header is `block`.
    #[inline]
    pub fn construct_headed_by(&self, block: BlockId) -> Option<Construct<'_>> {
        self.view().construct(block)
    }

    /// The kind of the forward edges into `block`, and the construct that they belong to. `None`
    /// for `next` edges.
    #[inline]
    pub(crate) fn entered_as(&self, block: BlockId) -> Option<(EdgeKind, Construct<'_>)> {
        let (kind, header) = self
            .view()
            .classify(BlockId::ENTRY, block)
            .filter(|_| block != BlockId::ENTRY)?;
        Some((kind, self.view().construct(header)?))
    }

    /// Separates the tree from its module. [`TreeData::join`] brings them together again.
    pub fn into_data(self) -> TreeData {
        self.data.into_owned()
    }

    #[inline]
    fn view(&self) -> View<'_> {
        View {
            function: self.function,
            data: &self.data,
        }
    }
}

/// A borrowed tree. It is `Copy`, so that each node and region can hold one.
#[derive(Clone, Copy)]
struct View<'t> {
    function: Function<'t>,
    data: &'t TreeData,
}

impl<'t> View<'t> {
    #[inline]
    fn seat(self, block: BlockId) -> Seat {
        self.data
            .seats
            .get(block.index())
            .copied()
            .unwrap_or(Seat::DETACHED)
    }

    #[inline]
    fn is_detached(self, block: BlockId) -> bool {
        self.seat(block).entrance == Entrance::Detached
    }

    /// The block after `block` in preorder.
    #[inline]
    fn after(self, block: BlockId) -> Option<BlockId> {
        self.data
            .order
            .get(self.seat(block).position as usize + 1)
            .copied()
    }

    fn blocks_at(
        self,
        positions: Range<u32>,
    ) -> impl ExactSizeIterator<Item = Block<'t>> + DoubleEndedIterator + Clone {
        let ids = &self.data.order[positions.start as usize..positions.end as usize];
        ids.iter().map(move |&id| self.function.block(id))
    }

    /// The construct that `header` heads.
    #[inline]
    fn construct(self, header: BlockId) -> Option<Construct<'t>> {
        if self.is_detached(header) {
            None
        } else {
            Construct::new(self, self.function.block(header))
        }
    }

    /// The header of the innermost construct that `block` is inside, or [`BlockId::NONE`]. A loop's
    /// header is inside its loop.
    #[inline]
    fn inside_of(self, block: BlockId) -> BlockId {
        let heads_loop = self.construct(block).is_some_and(Construct::is_loop);
        if heads_loop {
            block
        } else {
            self.seat(block).parent
        }
    }

    /// The header of the construct whose merge block is at `merge`. In preorder, the block before a
    /// merge block is the last node of the construct's last region, or the header if the construct
    /// has no other block.
    #[inline]
    fn header_before(self, merge: Seat) -> BlockId {
        let last = self.data.order[merge.position as usize - 1];
        match self.construct(last) {
            Some(_) => last,
            None => self.seat(last).parent,
        }
    }

    /// The kind of the edges from `source` to `target`.
    #[inline]
    fn kind(self, source: BlockId, target: BlockId) -> Option<EdgeKind> {
        let (from, to) = (self.seat(source), self.seat(target));
        Some(match (from.entrance, to.entrance) {
            (Entrance::Detached, _) | (_, Entrance::Detached) => return None,
            _ if to.position <= from.position => EdgeKind::Repeat,
            (_, Entrance::Continue) => EdgeKind::Continue,
            (_, Entrance::Merge) => EdgeKind::Exit,
            (_, Entrance::Arm) => EdgeKind::Arm,
            (_, Entrance::Next) => EdgeKind::Next,
        })
    }

    /// The kind of the edges from `source` to `target`, and the header of their construct.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn classify(self, source: BlockId, target: BlockId) -> Option<(EdgeKind, BlockId)> {
        let kind = self.kind(source, target)?;
        let header = match kind {
            EdgeKind::Repeat => target,
            EdgeKind::Continue | EdgeKind::Arm => self.seat(target).parent,
            EdgeKind::Exit => self.header_before(self.seat(target)),
            EdgeKind::Next => BlockId::NONE,
        };
        Some((kind, header))
    }
}
