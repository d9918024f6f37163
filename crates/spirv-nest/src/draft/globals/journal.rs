use std::hash::Hash;
use std::ops::Deref;

use crate::collections::Map;

/// A map that can be taken back to an earlier state.
pub(super) struct Journal<K, V> {
    map: Map<K, V>,
    /// For each insertion, what the key held before.
    undo: Vec<(K, Option<V>)>,
}

impl<K: Clone + Eq + Hash, V> Journal<K, V> {
    pub(super) fn insert(&mut self, key: K, value: V) {
        let earlier = self.map.insert(key.clone(), value);
        self.undo.push((key, earlier));
    }

    /// Keeps every insertion so far.
    pub(super) fn commit(&mut self) {
        self.undo.clear();
    }

    /// Undoes every insertion since the last commit.
    pub(super) fn roll_back(&mut self) {
        for (key, earlier) in self.undo.drain(..).rev() {
            match earlier {
                Some(value) => self.map.insert(key, value),
                None => self.map.remove(&key),
            };
        }
    }
}

impl<K, V> Default for Journal<K, V> {
    fn default() -> Self {
        Self {
            map: Map::default(),
            undo: Vec::new(),
        }
    }
}

impl<K, V> Deref for Journal<K, V> {
    type Target = Map<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.map
    }
}
