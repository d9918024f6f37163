//! Walks a tree with an explicit stack, so that deep nesting cannot overflow the call stack.

use super::{Construct, Node, Region};
use crate::module::{Block, BlockId};

/// One step of a [walk](super::RegionTree::walk).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Event<'t> {
    /// A region starts.
    EnterRegion(Region<'t>),
    /// A region ends.
    LeaveRegion(Region<'t>),
    /// A construct starts. The header of an `if` or a `switch` follows, and then its regions.
    EnterConstruct(Construct<'t>),
    /// A construct ends. Its merge block comes next.
    LeaveConstruct(Construct<'t>),
    /// A block. Each block of the tree comes once, headers included.
    Block(Block<'t>),
}

impl<'t> Region<'t> {
    /// Enters and leaves this region and all that it holds, in order and without recursion.
    pub fn walk(self) -> impl Iterator<Item = Event<'t>> {
        let upcoming = Some(Event::EnterRegion(self));
        Walk {
            upcoming,
            region: self,
            around: Vec::new(),
            last_block: None,
        }
    }
}

struct Walk<'t> {
    upcoming: Option<Event<'t>>,
    /// The innermost region that is open.
    region: Region<'t>,
    /// Each open construct, with the region that contains it.
    around: Vec<(Construct<'t>, Region<'t>)>,
    last_block: Option<BlockId>,
}

impl<'t> Walk<'t> {
    #[inline]
    fn node_or_end(&self, node: Option<Node<'t>>) -> Event<'t> {
        match node {
            Some(Node::Block(block)) => Event::Block(block),
            Some(Node::Construct(construct)) => Event::EnterConstruct(construct),
            None => Event::LeaveRegion(self.region),
        }
    }

    #[inline]
    fn event_after(&mut self, event: Event<'t>) -> Option<Event<'t>> {
        let region_or_end = |construct: Construct<'t>, region: Option<Region<'t>>| {
            region.map_or(Event::LeaveConstruct(construct), Event::EnterRegion)
        };
        Some(match event {
            Event::EnterRegion(region) => {
                self.region = region;
                self.node_or_end(region.first_node())
            }
            Event::LeaveRegion(region) => {
                let (construct, _) = *self.around.last()?;
                region_or_end(construct, construct.region_after(region, self.last_block))
            }
            Event::EnterConstruct(construct) => {
                self.around.push((construct, self.region));
                if construct.is_loop() {
                    region_or_end(construct, construct.first_region())
                } else {
                    Event::Block(construct.header())
                }
            }
            Event::LeaveConstruct(construct) => {
                self.region = self.around.pop()?.1;
                self.node_or_end(Node::Construct(construct).next(self.region.tree))
            }
            Event::Block(block) => {
                self.last_block = Some(block.id());
                match Construct::new(self.region.tree, block).filter(|it| !it.is_loop()) {
                    Some(selection) => region_or_end(selection, selection.first_region()),
                    None => self.node_or_end(Node::Block(block).next(self.region.tree)),
                }
            }
        })
    }
}

impl<'t> Iterator for Walk<'t> {
    type Item = Event<'t>;

    #[inline]
    fn next(&mut self) -> Option<Event<'t>> {
        let event = self.upcoming?;
        self.upcoming = self.event_after(event);
        Some(event)
    }
}
