//! Maps. The hasher is imported here alone: `fxhash` is unmaintained (RUSTSEC-2025-0057), and
//! `rustc-hash` can replace it here.

pub(crate) use fxhash::{FxHashMap as Map, FxHashSet as Set};

pub(crate) fn hash(value: impl std::hash::Hash) -> u32 {
    (fxhash::hash64(&value) >> 32) as u32
}

/// The hasher picks buckets by a key's low bits alone, which ids at round numbers would share.
/// It is its own inverse.
#[inline]
pub(crate) fn sparse_key(id: u32) -> u32 {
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
