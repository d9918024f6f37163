use std::ops::{Deref, DerefMut, Index, IndexMut};

use crate::module::BlockId;

/// A table with an entry for each block.
#[derive(Clone, Debug, Default)]
pub(crate) struct PerBlock<T>(Vec<T>);

impl<T: Clone> PerBlock<T> {
    pub(crate) fn filled(count: usize, value: T) -> Self {
        Self(vec![value; count])
    }
}

impl<T> PerBlock<T> {
    pub(crate) fn with_capacity(count: usize) -> Self {
        Self(Vec::with_capacity(count))
    }
}

impl<T> FromIterator<T> for PerBlock<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

impl<T> Deref for PerBlock<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for PerBlock<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<T> Index<BlockId> for PerBlock<T> {
    type Output = T;

    #[inline]
    fn index(&self, block: BlockId) -> &T {
        &self.0[block.index()]
    }
}

impl<T> IndexMut<BlockId> for PerBlock<T> {
    #[inline]
    fn index_mut(&mut self, block: BlockId) -> &mut T {
        &mut self.0[block.index()]
    }
}
