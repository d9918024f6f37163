//! Where everything stands in a function's tree, for the edits that change control flow.

use std::ops::Range;

use super::outline::Outline;
use crate::binary::Id;
use crate::collections::Map;
use crate::graph::PerBlock;
use crate::live::{Inst, LiveModule};
use crate::tree::{Event, RegionKind, RegionTree};

/// A position in the order of the tree: the rank of a block's origin there, and then the sequence number
/// in the list. Each construct and each region is one range of keys. A key lasts until the next change.
pub(super) type Key = (u32, u64);

/// An end of a region.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    /// Before all that has this rank.
    Rank(u32),
    At(Inst),
}

pub(super) struct Nesting {
    /// The rank of each origin block. A block that is not in the tree has no rank.
    ranks: PerBlock<Option<u32>>,
    pub(super) regions: Vec<Range<Bound>>,
    /// Each new branch out of a loop, with that loop's header.
    pub(super) breaks: Vec<(Inst, Id)>,
    /// Each new branch to a continue target, with that loop's merge instruction.
    pub(super) continues: Vec<(Inst, Inst)>,
    /// The preheader of each loop that has one, by the label of the loop's header.
    pub(super) preheaders: Map<Id, Id>,
}

impl Nesting {
    pub(super) fn new(module: &LiveModule, outline: &Outline, tree: &RegionTree<'_>) -> Self {
        let (mut ranks, mut regions) = (outline.cfg.table(None), Vec::new());
        let (mut rank, mut open, mut starts_body) = (0, Vec::new(), false);
        for event in tree.walk() {
            match event {
                Event::Block(block) => {
                    if let Some(origin) = outline.origin(block.label()) {
                        ranks[origin] = Some(rank);
                    }
                    // A loop's preheader stands outside it, but shares the header's rank.
                    if std::mem::take(&mut starts_body) {
                        open.push(
                            module
                                .defining(block.label())
                                .map_or(Bound::Rank(rank), Bound::At),
                        );
                    }
                    rank += 1;
                }
                Event::EnterRegion(region) if region.kind() == RegionKind::Body => {
                    starts_body = true
                }
                Event::EnterRegion(_) => open.push(Bound::Rank(rank)),
                Event::LeaveRegion(_) => {
                    regions.extend(open.pop().map(|start| start..Bound::Rank(rank)))
                }
                Event::EnterConstruct(_) | Event::LeaveConstruct(_) => {}
            }
        }
        Self {
            ranks,
            regions,
            breaks: Vec::new(),
            continues: Vec::new(),
            preheaders: Map::default(),
        }
    }

    pub(super) fn forget_since(&mut self, first_node: Inst, bound: u32) {
        self.regions
            .retain(|it| !matches!(it.start, Bound::At(inst) if inst >= first_node));
        self.breaks.retain(|it| it.0 < first_node);
        self.continues.retain(|it| it.0 < first_node);
        self.preheaders.retain(|_, label| label.0 < bound);
    }
}

impl Outline {
    /// `None` for a node of a block that is not in the tree.
    pub(super) fn key(&self, module: &LiveModule, inst: Inst) -> Option<Key> {
        let origin = self.origin(module.label_of(inst)?)?;
        Some((self.nesting.as_ref()?.ranks[origin]?, module.sequence(inst)))
    }

    /// The key of the label or the value `id`.
    pub(super) fn key_of(&self, module: &LiveModule, id: Id) -> Option<Key> {
        self.key(module, module.defining(id)?)
    }

    /// Whether every region holds both keys or neither.
    pub(super) fn are_level(&self, module: &LiveModule, keys: [Key; 2]) -> bool {
        let key = |bound: Bound| match bound {
            Bound::Rank(rank) => Some((rank, 0)),
            Bound::At(inst) => self.key(module, inst),
        };
        let mut regions = self.nesting.iter().flat_map(|it| &it.regions);
        regions.all(|region| {
            let range = key(region.start)..key(region.end);
            range.contains(&Some(keys[0])) == range.contains(&Some(keys[1]))
        })
    }
}
