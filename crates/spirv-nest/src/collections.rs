//! Maps. The hasher is imported here alone: `fxhash` is unmaintained (RUSTSEC-2025-0057), and
//! `rustc-hash` can replace it in this one line.

pub(crate) use fxhash::{FxHashMap as Map, FxHashSet as Set};

/// A map from SPIR-V ids to numbers: a table for the low ids that producers use, and a hash map for
/// the rest, so that memory never follows a huge id.
#[derive(Clone, Debug, Default)]
pub(crate) struct IdTable {
    /// Each value plus one, so that the allocator's zeroes mean "absent".
    dense: Vec<u32>,
    sparse: Map<u32, u32>,
}

impl IdTable {
    pub(crate) fn with_dense_ids(count: usize) -> Self {
        Self {
            dense: vec![0; count],
            sparse: Map::default(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> Option<u32> {
        match self.dense.get(id as usize) {
            Some(slot) => slot.checked_sub(1),
            None => self.sparse.get(&sparse_key(id)).copied(),
        }
    }

    /// Returns the value that was there before.
    #[inline]
    pub(crate) fn insert(&mut self, id: u32, value: u32) -> Option<u32> {
        match self.dense.get_mut(id as usize) {
            Some(slot) => std::mem::replace(slot, value + 1).checked_sub(1),
            None => self.sparse.insert(sparse_key(id), value),
        }
    }
}

/// The hasher picks buckets by a key's low bits alone, which ids at round numbers would share.
#[inline]
fn sparse_key(id: u32) -> u32 {
    id ^ id >> 16
}

/// A set of pairs in two sorted columns, so that the values of one key are a slice.
#[derive(Clone, Debug)]
pub(crate) struct Relation<K, V> {
    keys: Vec<K>,
    values: Vec<V>,
}

impl<K: Copy + Ord, V: Ord> Relation<K, V> {
    pub(crate) fn new(mut pairs: Vec<(K, V)>) -> Self {
        pairs.sort_unstable();
        pairs.dedup();
        let (keys, values) = pairs.into_iter().unzip();
        Self { keys, values }
    }

    /// Ascending.
    pub(crate) fn get(&self, key: K) -> &[V] {
        let start = self.keys.partition_point(|&other| other < key);
        &self.values[start..self.keys.partition_point(|&other| other <= key)]
    }
}

impl<K, V> Default for Relation<K, V> {
    fn default() -> Self {
        Self {
            keys: Vec::new(),
            values: Vec::new(),
        }
    }
}
