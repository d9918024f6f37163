//! Which of some values holds at the end of a block: that of its nearest dominator that has one.
//! The nested subtrees of those dominators are flattened into consecutive ranges, so a query is a
//! binary search.

use super::Cfg;
use crate::module::BlockId;

#[derive(Clone, Debug)]
pub(crate) struct Reaching<T> {
    /// What holds from each number in the dominator tree on.
    ranges: Vec<(u32, T)>,
}

impl<T: Copy> Reaching<T> {
    /// `initial` holds where no value reaches. Of two values in one block, the later holds.
    pub(crate) fn new(cfg: &Cfg, initial: T, values: impl Iterator<Item = (BlockId, T)>) -> Self {
        let mut marks: Vec<_> = values
            .filter(|&(block, _)| cfg.is_reachable(block))
            .map(|(block, value)| (cfg.dominated(block), value))
            .collect();
        marks.sort_by_key(|(subtree, _)| subtree.start);
        marks.push((u32::MAX..u32::MAX, initial));

        let mut ranges = Vec::with_capacity(2 * marks.len());
        ranges.push((0, initial));
        let mut open: Vec<(u32, T)> = Vec::new();
        for (subtree, value) in marks {
            while let Some((end, _)) = open.pop_if(|(end, _)| *end <= subtree.start) {
                ranges.push((end, open.last().map_or(initial, |outer| outer.1)));
            }
            ranges.push((subtree.start, value));
            open.push((subtree.end, value));
        }
        Self { ranges }
    }

    pub(crate) fn at_end(&self, cfg: &Cfg, block: BlockId) -> T {
        let number = cfg.dominated(block).start;
        self.ranges[self.ranges.partition_point(|&(start, _)| start <= number) - 1].1
    }
}
