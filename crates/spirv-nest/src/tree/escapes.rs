//! Finds the values that leave a construct, or pass between its regions, without being a block
//! argument.
//!
//! Constructs and regions are intervals of preorder positions. For each value, the search remembers
//! the innermost construct that the value is not yet known to escape. So the cost is proportional
//! to the number of uses plus the size of the result.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::{Construct, Entrance, Region, RegionKind, RegionTree, View};
use crate::binary::{Id, Opcode, UnknownOperands};
use crate::collections::{Map, Relation};
use crate::module::{Block, BlockId};

/// The escapes and crossing values of every construct of one tree.
#[derive(Clone, Debug, Default)]
pub struct Escapes {
    escaping: Relation<BlockId, Id>,
    crossing: Relation<BlockId, Id>,
    /// The blocks that use an escaping value outside its construct. Only `innermost_escapes` lists them.
    pub(crate) users: Vec<BlockId>,
    /// The defining block and the using block of each use for which the tree alone does not show
    /// that the definition dominates it. Only `innermost_escapes` lists them, and only if every
    /// block that is involved is in the tree.
    pub(crate) far_uses: Option<Vec<(BlockId, BlockId)>>,
}

impl Escapes {
    /// The values defined inside `construct` and used outside it, in ascending order.
    ///
    /// A selection's arms are inside it, but its header is not. Both regions of a loop are inside
    /// the loop. An edge's argument counts as a use in the edge's source block. Detached blocks do
    /// not count.
    pub fn escaping(&self, construct: Construct<'_>) -> &[Id] {
        self.escaping.get(construct.header().id())
    }

    /// The values defined in one region of `construct` and used in another, in ascending order.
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
        self.find_escapes(true)
    }

    /// As [`escapes`](Self::escapes), but each value is listed only at the innermost construct that it
    /// escapes, which keeps the result linear.
    pub(crate) fn innermost_escapes(&self) -> Result<Escapes, UnknownOperands> {
        self.find_escapes(false)
    }

    fn find_escapes(&self, lists_all: bool) -> Result<Escapes, UnknownOperands> {
        if self
            .function
            .blocks()
            .all(|block| block.merge_info().is_none())
        {
            return Ok(Escapes::default());
        }
        // Values of the entry block are inside no construct, unless the entry block is a loop
        // header.
        let entry = self.function.block(BlockId::ENTRY);
        let is_plain = entry.merge_info().is_none_or(|merge| !merge.is_loop());
        let start = if is_plain {
            entry.terminator_offset()
        } else {
            entry.offset()
        };
        let mut search = Search {
            tree: self.view(),
            lists_all,
            opening: self.function.offset()..start,
            open: Vec::with_capacity(8),
            unescaped: Map::default(),
            escaping: Vec::new(),
            crossing: Vec::new(),
            users: Vec::new(),
            far_uses: (!lists_all && self.data.order.len() == self.function.block_count())
                .then(Vec::new),
        };
        for &block in self.data.order.iter() {
            search.step(self.function.block(block))?;
        }
        Ok(Escapes {
            escaping: Relation::new(search.escaping),
            crossing: Relation::new(search.crossing),
            users: search.users,
            far_uses: search.far_uses,
        })
    }
}

/// A construct that contains the block being visited. That block is in the region whose first block
/// is `region`.
struct OpenConstruct<'t> {
    construct: Construct<'t>,
    inside: Range<u32>,
    region: BlockId,
    /// The preorder position after the end of `region`, computed on first use.
    region_end: Option<u32>,
}

struct Search<'t> {
    tree: View<'t>,
    /// Whether a value is listed at every construct that it escapes.
    lists_all: bool,
    /// The range of offsets at the start of the function whose definitions are inside no construct.
    opening: Range<usize>,
    /// The open constructs, outermost first.
    open: Vec<OpenConstruct<'t>>,
    /// For each value that escapes some construct: the header of the innermost construct that it is
    /// not yet known to escape.
    unescaped: Map<Id, BlockId>,
    escaping: Vec<(BlockId, Id)>,
    crossing: Vec<(BlockId, Id)>,
    users: Vec<BlockId>,
    far_uses: Option<Vec<(BlockId, BlockId)>>,
}

impl<'t> Search<'t> {
    /// Visits `block`, which must be the next block in preorder.
    fn step(&mut self, block: Block<'t>) -> Result<(), UnknownOperands> {
        match (self.tree.seat(block.id()).entrance, self.open.last_mut()) {
            (Entrance::Merge, _) => drop(self.open.pop()),
            (Entrance::Arm | Entrance::Continue, Some(open)) => {
                (open.region, open.region_end) = (block.id(), None);
            }
            _ => {}
        }
        let headed = Construct::new(self.tree, block);
        self.enter(headed.filter(|it| it.is_loop()));
        self.visit_uses(block)?;
        self.enter(headed.filter(|it| !it.is_loop()));
        Ok(())
    }

    #[inline]
    fn enter(&mut self, construct: Option<Construct<'t>>) {
        if let Some(construct) = construct {
            self.open.push(OpenConstruct {
                construct,
                inside: construct.inside(),
                region: construct.header().id(),
                region_end: None,
            });
        }
    }

    fn visit_uses(&mut self, user: Block<'t>) -> Result<(), UnknownOperands> {
        let (module, opening) = (self.tree.function.module(), self.opening.clone());
        let globals_end = module.globals_end();
        let is_in = |range: &Range<usize>, it: usize| {
            it.wrapping_sub(range.start) < range.end - range.start
        };
        let own = user.offset()..user.terminator_offset();
        user.visit_uses(
            |_| true,
            #[cfg_attr(not(target_family = "wasm"), inline(always))]
            move |value| {
                let offset = module.definition_offset_or_zero(value);
                // With conditional moves, only one branch remains, and it is seldom taken. Three
                // separate branches would each be mispredicted.
                let offset = select_unpredictable(is_in(&opening, offset), 0, offset);
                let offset = select_unpredictable(is_in(&own, offset), 0, offset);
                if offset >= globals_end {
                    self.record(value, offset, user.id());
                }
            },
        )
    }

    /// Records that `user` uses the value defined at `offset`, in another block. Most uses never
    /// get here, so this is kept apart from the caller's test, which must stay small enough to
    /// inline.
    #[inline(never)]
    fn record(&mut self, value: Id, offset: usize, user: BlockId) {
        let home = match self.tree.function.block_at(offset) {
            Some(home) if home.offset() != offset && !self.tree.is_detached(home.id()) => home.id(),
            Some(_) => return,
            None => {
                let definition = self.tree.function.module().instruction_at(offset as u32);
                self.far_uses
                    .take_if(|_| definition.opcode() != Opcode::Function);
                return;
            }
        };
        let (defined, used) = (self.tree.seat(home).position, self.tree.seat(user).position);
        let common = (self.open).partition_point(|open| open.inside.contains(&defined));
        let (mut around, mut is_far) = (BlockId::NONE, defined > used);
        if let Some(open) = self.open[..common].last_mut() {
            around = open.construct.header().id();
            let is_earlier = defined < self.tree.seat(open.region).position;
            if is_earlier || (defined > used && defined >= open.region_end(self.tree)) {
                self.crossing.push((around, value));
                is_far |= home != around;
            }
        }

        let innermost = self.tree.inside_of(home);
        // A block dominates the rest of its region, and a header dominates everything inside its
        // construct. Any other use needs a real dominance query.
        if let Some(far_uses) = &mut self.far_uses
            && (is_far || innermost != around)
        {
            far_uses.push((home, user));
        }
        if innermost != around {
            if !self.lists_all && self.users.last() != Some(&user) {
                self.users.push(user);
            }
            let is_left = |construct: &Construct<'_>| !construct.inside().contains(&used);
            let header = self.unescaped.entry(value).or_insert(innermost);
            while self.tree.construct(*header).filter(is_left).is_some() {
                self.escaping.push((*header, value));
                *header = if self.lists_all {
                    self.tree.seat(*header).parent
                } else {
                    BlockId::NONE
                };
            }
        }
    }
}

impl<'t> OpenConstruct<'t> {
    /// The preorder position after the end of the current region. This is seldom needed: only dead
    /// or invalid code uses a value that a later block defines.
    #[cold]
    fn region_end(&mut self, tree: View<'t>) -> u32 {
        let is_body = self.region == self.construct.header().id();
        let kind = if is_body {
            RegionKind::Body
        } else {
            RegionKind::Arm
        };
        *(self.region_end)
            .get_or_insert_with(|| Region::new(tree, self.region, kind).positions().end)
    }
}
