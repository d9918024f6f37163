//! Many linked lists of small numbers in one vector. Each number is in at most one list.

use std::hint::select_unpredictable;

/// How many items a table gains at once, so that it need not grow for each new one.
pub(super) const SLACK: usize = 64;

/// Each list is a ring, and its owner stores its first item. The number 0 is never an item, and
/// stands for the empty list.
pub(super) struct Chains {
    /// The item before and the item after each item.
    links: Vec<[u32; 2]>,
}

impl Chains {
    /// Empty lists, with room for the items below `count`.
    pub(super) fn new(count: usize) -> Self {
        let mut links = Vec::with_capacity(count + count / 2 + SLACK);
        links.resize(count, [0; 2]);
        Self { links }
    }

    #[cold]
    fn grow(&mut self, item: u32) {
        self.links.resize(item as usize + SLACK, [0; 2]);
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(super) fn push(&mut self, first: &mut u32, item: u32) {
        if item as usize >= self.links.len() {
            self.grow(item);
        }
        // An empty list starts as a ring of `item` alone. A branch on that would often be mispredicted.
        let head = select_unpredictable(*first == 0, item, *first);
        *first = head;
        let links = &mut self.links[..];
        links[item as usize][0] = item;
        let last = std::mem::replace(&mut links[head as usize][0], item);
        links[last as usize][1] = item;
        links[item as usize] = [last, head];
    }

    /// Removes `item` from the list that starts at `first`, which must hold it.
    #[inline]
    pub(super) fn remove(&mut self, first: &mut u32, item: u32) {
        let [before, after] = self.links[item as usize];
        self.links[before as usize][1] = after;
        self.links[after as usize][0] = before;
        if *first == item {
            *first = if after == item { 0 } else { after };
        }
    }

    #[inline]
    pub(super) fn iter(&self, first: u32) -> impl Iterator<Item = u32> + Clone {
        let mut next = first;
        std::iter::from_fn(move || {
            let item = Some(next).filter(|&it| it != 0)?;
            let after = self.links[item as usize][1];
            next = if after == first { 0 } else { after };
            Some(item)
        })
    }
}
