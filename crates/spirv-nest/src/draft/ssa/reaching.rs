//! Which of a problem's values holds at the end of a block: that of its nearest dominator that has
//! one. The nested subtrees of those dominators are flattened into consecutive ranges, so a query
//! is a binary search.

use crate::binary::Id;
use crate::draft::Flow;
use crate::module::BlockId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Undef,
    Id(Id),
    /// The phi of a site.
    Site(usize),
}

pub(super) struct Reaching<'f> {
    flow: &'f Flow,
    /// What holds from each number in the dominator tree on.
    ranges: Vec<(u32, Value)>,
}

impl<'f> Reaching<'f> {
    pub(super) fn new(flow: &'f Flow) -> Self {
        Self {
            flow,
            ranges: Vec::new(),
        }
    }

    /// Starts anew with the blocks that have a value. Of two in one block, the later holds.
    pub(super) fn index(&mut self, values: impl Iterator<Item = (BlockId, Value)>) {
        let mut marks: Vec<_> = values
            .filter(|&(block, _)| self.flow.is_reached(block))
            .map(|(block, value)| (self.flow.dominated(block), value))
            .collect();
        marks.sort_by_key(|(subtree, _)| subtree.start);
        marks.push((u32::MAX..u32::MAX, Value::Undef));

        self.ranges.clear();
        self.ranges.push((0, Value::Undef));
        let mut open: Vec<(u32, Value)> = Vec::new();
        for (subtree, value) in marks {
            while let Some((end, _)) = open.pop_if(|(end, _)| *end <= subtree.start) {
                let outer = open.last().map_or(Value::Undef, |outer| outer.1);
                self.ranges.push((end, outer));
            }
            self.ranges.push((subtree.start, value));
            open.push((subtree.end, value));
        }
    }

    pub(super) fn at_end(&self, block: BlockId) -> Value {
        let number = self.flow.dominated(block).start;
        self.ranges[self.ranges.partition_point(|&(start, _)| start <= number) - 1].1
    }
}
