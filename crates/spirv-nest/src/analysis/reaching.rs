//! Finds which value reaches the end of a block: the value of its nearest dominator that has one.
//! The nested subtrees of those dominators are flattened into consecutive ranges, so a query is a
//! binary search.

use std::ops::Range;

use smallvec::SmallVec;

use super::Cfg;
use crate::module::BlockId;

#[derive(Clone, Debug)]
pub(crate) struct Reaching<T> {
    /// The start of each range of preorder numbers in the dominator tree, with the value that holds
    /// in it.
    ranges: Vec<(u32, T)>,
}

impl<T> Default for Reaching<T> {
    fn default() -> Self {
        Self { ranges: Vec::new() }
    }
}

impl<T: Copy> Reaching<T> {
    /// Replaces all values. `initial` holds where no value reaches. Of two values in one block, the
    /// later wins.
    pub(crate) fn compute(
        &mut self,
        cfg: &Cfg,
        initial: T,
        values: impl Iterator<Item = (BlockId, T)>,
    ) {
        let mut marks = SmallVec::<[_; 16]>::new();
        values
            .filter(|&(block, _)| cfg.is_reachable(block))
            .for_each(|(block, value)| marks.push((cfg.dominated(block), value)));
        marks.sort_by_key(|(subtree, _)| subtree.start);
        marks.push((u32::MAX..u32::MAX, initial));

        let ranges = &mut self.ranges;
        ranges.clear();
        ranges.reserve(2 * marks.len());
        ranges.push((0, initial));
        let mut open = SmallVec::<[(u32, T); 16]>::new();
        for &(Range { start, end }, value) in &marks {
            while let Some(&(closed, _)) = open.last().filter(|it| it.0 <= start) {
                open.pop();
                ranges.push((closed, open.last().map_or(initial, |outer| outer.1)));
            }
            ranges.push((start, value));
            open.push((end, value));
        }
    }

    pub(crate) fn at_end(&self, cfg: &Cfg, block: BlockId) -> T {
        let number = cfg.dominated(block).start;
        self.ranges[self.ranges.partition_point(|&(start, _)| start <= number) - 1].1
    }
}
