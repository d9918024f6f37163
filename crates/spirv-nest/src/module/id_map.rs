//! A table indexed by id. Its size is bounded by the size of the module, however large an id is.

use super::Module;
use crate::binary::Id;
use crate::collections::{Map, sparse_key};

/// A vector for the low ids that producers use, and a hash map for any others. An id without an entry
/// has the default value.
#[derive(Clone)]
pub(crate) struct IdMap<T> {
    dense: Vec<T>,
    sparse: Map<u32, T>,
}

impl<T: Copy + Default> IdMap<T> {
    /// An empty table for a module of `words` words whose ids are below `bound`.
    pub(crate) fn new(bound: u32, words: usize) -> Self {
        let len = words.min(bound as usize);
        let mut dense = Vec::with_capacity(len + len / 2);
        dense.resize(len, T::default());
        Self {
            dense,
            sparse: Map::default(),
        }
    }

    /// An empty table for the ids of `module`.
    pub(crate) fn for_module(module: &Module<'_>) -> Self {
        let len = module.arenas.definitions.dense.len();
        // Not `vec!`, since glibc's `calloc` bypasses its cache of small blocks.
        let mut dense = Vec::new();
        dense.reserve_exact(len);
        dense.resize(len, T::default());
        Self {
            dense,
            sparse: Map::default(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, id: Id) -> T {
        match self.dense.get(id.0 as usize) {
            Some(&value) => value,
            None => self.get_sparse(id),
        }
    }

    #[cold]
    fn get_sparse(&self, id: Id) -> T {
        (self.sparse.get(&sparse_key(id.0)).copied()).unwrap_or_default()
    }

    /// Sets the entry of `id` without growing the vector.
    #[inline]
    pub(crate) fn set(&mut self, id: Id, value: T) {
        *self.slot(id, 0) = value;
    }

    /// The entry of `id`. The vector grows to hold it only up to a length of `words`.
    #[inline]
    pub(crate) fn slot(&mut self, id: Id, words: usize) -> &mut T {
        match (id.0 as usize) < self.dense.len() {
            true => &mut self.dense[id.0 as usize],
            false => self.new_slot(id, words),
        }
    }

    fn new_slot(&mut self, id: Id, words: usize) -> &mut T {
        let index = id.0 as usize;
        // Once the hash map has entries, a longer vector could hide them.
        if index >= words || !self.sparse.is_empty() {
            return self.sparse.entry(sparse_key(id.0)).or_default();
        }
        self.dense.resize(index + 1, T::default());
        &mut self.dense[index]
    }
}
