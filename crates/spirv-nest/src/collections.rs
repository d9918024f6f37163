//! Hash maps and sets. Only this file imports the hasher: `fxhash` is unmaintained
//! (RUSTSEC-2025-0057), and `rustc-hash` can replace it here.

pub(crate) use fxhash::{FxHashMap as Map, FxHashSet as Set};

pub(crate) fn hash(value: impl std::hash::Hash) -> u32 {
    (fxhash::hash64(&value) >> 32) as u32
}

/// Mixes the high bits of `id` into its low bits, for use as a map key. The hasher picks a bucket
/// by the low bits alone, so ids at multiples of a large power of two would otherwise collide.
/// Applying this twice gives `id` back.
#[inline]
pub(crate) fn sparse_key(id: u32) -> u32 {
    id ^ id >> 16
}

/// A set of (key, value) pairs, stored as two sorted columns so that the values of one key form a
/// slice.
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

    /// The values of `key`, in ascending order.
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
