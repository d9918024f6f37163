//! Values that leave a construct, or pass between its regions, without being an argument.
//!
//! Constructs and regions are intervals of preorder positions. Each value keeps the innermost
//! construct that it is not yet known to escape, so the cost follows the uses and the result.

use std::ops::Range;

use super::{Construct, Event, RegionTree, View};
use crate::binary::{Id, UnknownOperands};
use crate::collections::{IdTable, Map, Relation};
use crate::module::{Block, BlockId};

/// The escapes and crossing values of every construct of one tree.
#[derive(Clone, Debug, Default)]
pub struct Escapes {
    escaping: Relation<BlockId, Id>,
    crossing: Relation<BlockId, Id>,
}

impl Escapes {
    /// The values defined inside `construct` and used outside it, ascending.
    ///
    /// Inside means the arms, not the header, of a selection, and both regions of a loop. An edge's
    /// argument is a use in the block that the edge leaves. Detached blocks do not count.
    pub fn escaping(&self, construct: Construct<'_>) -> &[Id] {
        self.escaping.get(construct.header().id())
    }

    /// The values defined in one region of `construct` and used in another, ascending.
    pub fn crossing(&self, construct: Construct<'_>) -> &[Id] {
        self.crossing.get(construct.header().id())
    }
}

impl RegionTree<'_> {
    /// Finds the escapes and crossing values of every construct. This decodes every operand.
    ///
    /// # Errors
    ///
    /// If an instruction whose operands are unknown might use a value of a construct.
    pub fn escapes(&self) -> Result<Escapes, UnknownOperands> {
        if self
            .function
            .blocks()
            .all(|block| block.merge_info().is_none())
        {
            return Ok(Escapes::default());
        }
        // What the entry defines is inside nothing, unless it heads a loop.
        let entry = self.function.block(BlockId::ENTRY);
        let is_plain = entry.merge_info().is_none_or(|merge| !merge.is_loop());
        let start = if is_plain {
            entry.terminator_offset()
        } else {
            entry.offset()
        };
        let mut search = Search {
            tree: self.view(),
            definitions: self.function.module().definition_offsets(),
            nested: start..self.function.end(),
            open: Vec::new(),
            unescaped: Map::default(),
            escaping: Vec::new(),
            crossing: Vec::new(),
        };
        for event in self.walk() {
            search.step(event)?;
        }
        Ok(Escapes {
            escaping: Relation::new(search.escaping),
            crossing: Relation::new(search.crossing),
        })
    }
}

/// A region that holds the current block.
struct OpenRegion {
    header: BlockId,
    construct: Range<u32>,
    region: Range<u32>,
}

struct Search<'t> {
    tree: View<'t>,
    definitions: &'t IdTable,
    /// The offsets at which a value of a construct can be defined.
    nested: Range<usize>,
    /// Outermost first, without the function's body.
    open: Vec<OpenRegion>,
    /// For each value that escapes anything: the header of the innermost construct that it does not.
    unescaped: Map<Id, BlockId>,
    escaping: Vec<(BlockId, Id)>,
    crossing: Vec<(BlockId, Id)>,
}

impl<'t> Search<'t> {
    fn step(&mut self, event: Event<'t>) -> Result<(), UnknownOperands> {
        match event {
            Event::EnterRegion(region) => {
                self.open
                    .extend(region.construct().map(|construct| OpenRegion {
                        header: construct.header().id(),
                        construct: construct.inside(),
                        region: region.positions(),
                    }))
            }
            Event::LeaveRegion(region) if region.first_block().is_some() => drop(self.open.pop()),
            Event::Block(block) => self.block(block)?,
            _ => {}
        }
        Ok(())
    }

    fn block(&mut self, user: Block<'t>) -> Result<(), UnknownOperands> {
        let (definitions, nested) = (self.definitions, self.nested.clone());
        let own = user.offset()..user.terminator_offset();
        user.visit_uses(
            |_| true,
            |value| {
                if let Some(offset) = definitions.get(value.0).map(|offset| offset as usize)
                    && nested.contains(&offset)
                    && !own.contains(&offset)
                {
                    self.record(value, offset, user.id());
                }
            },
        )
    }

    /// Accounts for a use of the value that another block defines at `offset`. Most uses never get
    /// here, and the test that stops them must stay small enough to be inlined.
    #[inline(never)]
    fn record(&mut self, value: Id, offset: usize, user: BlockId) {
        let home = match self.tree.function.block_at(offset) {
            Some(home) if home.offset() != offset && !self.tree.is_detached(home.id()) => home.id(),
            _ => return,
        };
        let (defined, used) = (
            self.tree.place(home).position,
            self.tree.place(user).position,
        );
        let common = self
            .open
            .partition_point(|open| open.construct.contains(&defined));
        if let Some(open) = self.open[..common]
            .last()
            .filter(|open| !open.region.contains(&defined))
        {
            self.crossing.push((open.header, value));
        }

        let is_left = |construct: &Construct<'_>| !construct.inside().contains(&used);
        let innermost = self.tree.inside_of(home);
        if self.tree.construct(innermost).filter(is_left).is_some() {
            let header = self.unescaped.entry(value).or_insert(innermost);
            while self.tree.construct(*header).filter(is_left).is_some() {
                self.escaping.push((*header, value));
                *header = self.tree.place(*header).parent;
            }
        }
    }
}
