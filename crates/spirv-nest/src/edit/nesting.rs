//! The position of each node in a function's tree, for the edits that change control flow.

use std::collections::VecDeque;

use super::outline::Outline;
use crate::binary::Id;
use crate::collections::Map;
use crate::graph::PerBlock;
use crate::live::{Inst, LiveModule};
use crate::tree::{Event, RegionKind, RegionTree};

/// A position in the order of the tree: the rank of the block's origin in that order, and then the
/// sequence number in the list. Each construct and each region is one range of keys. A key is valid
/// until the next change.
pub(super) type Key = (u32, u64);

/// Where a region starts or ends.
#[derive(Clone, Copy)]
struct Border {
    /// The label at the border. Without one, the border comes before everything of its rank.
    label: Option<Inst>,
    /// 1 at a start, and -1 at an end.
    step: i32,
}

impl Border {
    fn sequence(self, module: &LiveModule) -> u64 {
        self.label.map_or(0, |it| module.sequence(it))
    }
}

pub(super) struct Nesting {
    /// The rank of each origin block. A block that is not in the tree has no rank.
    ranks: PerBlock<Option<u32>>,
    /// The borders of each rank, in order. A deque makes it as cheap to edit a block backwards as
    /// forwards.
    borders: Vec<VecDeque<Border>>,
    /// Each new branch out of a loop, with that loop's header.
    pub(super) breaks: Vec<(Inst, Id)>,
    /// Each new branch to a continue target, with that loop's merge instruction.
    pub(super) continues: Vec<(Inst, Inst)>,
    /// The preheader of each loop that has one, by the label of the loop's header.
    pub(super) preheaders: Map<Id, Id>,
}

impl Nesting {
    pub(super) fn new(module: &LiveModule, outline: &Outline, tree: &RegionTree<'_>) -> Self {
        let (mut ranks, mut borders) = (outline.cfg.table(None), Vec::new());
        let (mut next, mut starts_body) = (VecDeque::new(), false);
        let border = |label, step| Border { label, step };
        for event in tree.walk() {
            match event {
                Event::Block(block) => {
                    if let Some(origin) = outline.origin(block.label()) {
                        ranks[origin] = Some(borders.len() as u32);
                    }
                    // A loop's preheader is outside the loop, but shares the header's rank.
                    if std::mem::take(&mut starts_body) {
                        next.push_back(border(module.defining(block.label()), 1));
                    }
                    borders.push(std::mem::take(&mut next));
                }
                Event::EnterRegion(region) if region.kind() == RegionKind::Body => {
                    starts_body = true
                }
                Event::EnterRegion(_) => next.push_back(border(None, 1)),
                Event::LeaveRegion(_) => next.push_back(border(None, -1)),
                Event::EnterConstruct(_) | Event::LeaveConstruct(_) => {}
            }
        }
        Self {
            ranks,
            borders,
            breaks: Vec::new(),
            continues: Vec::new(),
            preheaders: Map::default(),
        }
    }

    /// Adds a border at a new label, after any that is there already.
    pub(super) fn add_border(&mut self, module: &LiveModule, label: Inst, key: Key, step: i32) {
        let (borders, label) = (&mut self.borders[key.0 as usize], Some(label));
        let index = borders.partition_point(|it| it.sequence(module) <= key.1);
        borders.insert(index, Border { label, step });
    }

    /// Whether every region contains either both keys or neither. Takes time linear in the borders
    /// between them.
    pub(super) fn are_level(&self, module: &LiveModule, from: Key, to: Key) -> bool {
        let mut depth = 0;
        for rank in from.0..=to.0 {
            let borders = &self.borders[rank as usize];
            let after = |key: Key| borders.partition_point(|it| (rank, it.sequence(module)) <= key);
            for border in borders.range(after(from)..after(to)) {
                depth += border.step;
                if depth < 0 {
                    return false;
                }
            }
        }
        depth == 0
    }

    pub(super) fn forget_since(&mut self, first_node: Inst, bound: u32) {
        for borders in &mut self.borders {
            borders.retain(|it| it.label < Some(first_node));
        }
        self.breaks.retain(|it| it.0 < first_node);
        self.continues.retain(|it| it.0 < first_node);
        self.preheaders.retain(|_, label| label.0 < bound);
    }
}

impl Outline {
    /// The key of `inst`. `None` if its block is not in the tree.
    pub(super) fn key(&self, module: &LiveModule, inst: Inst) -> Option<Key> {
        let origin = self.origin(module.label_of(inst)?)?;
        Some((self.nesting.as_ref()?.ranks[origin]?, module.sequence(inst)))
    }

    /// The key of the label or the value `id`.
    pub(super) fn key_of(&self, module: &LiveModule, id: Id) -> Option<Key> {
        self.key(module, module.defining(id)?)
    }
}
