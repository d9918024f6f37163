//! The solver's lattice cells and its worklist. A task runs again whenever a cell that it read changes.

use std::collections::VecDeque;
use std::hash::Hash;

use smallvec::SmallVec;

use super::value::Value;
use crate::collections::{Map, Set};

/// Cells named by keys of the type `K`, and the tasks of the type `T` that are waiting to run.
pub(super) struct Cells<K, T> {
    cells: Map<K, Cell<T>>,
    pending: VecDeque<T>,
    is_pending: Set<T>,
}

struct Cell<T> {
    /// The cell's value. `None` until executable code has given it one.
    value: Option<Value>,
    /// The tasks that have read the cell since it last changed.
    readers: SmallVec<[T; 1]>,
}

impl<K: Copy + Eq + Hash, T: Copy + Eq + Hash> Cells<K, T> {
    pub(super) fn new() -> Self {
        Self {
            cells: Map::default(),
            pending: VecDeque::new(),
            is_pending: Set::default(),
        }
    }

    pub(super) fn schedule(&mut self, task: T) {
        if self.is_pending.insert(task) {
            self.pending.push_back(task);
        }
    }

    pub(super) fn next_task(&mut self) -> Option<T> {
        let task = self.pending.pop_front()?;
        self.is_pending.remove(&task);
        Some(task)
    }

    /// Whether the cell has been read or written.
    pub(super) fn contains(&self, key: K) -> bool {
        self.cells.contains_key(&key)
    }

    /// The value of a cell so far. `reader` will be scheduled if it changes.
    pub(super) fn read(&mut self, key: K, reader: T) -> Option<Value> {
        let cell = self.cell(key);
        if !cell.value.as_ref().is_some_and(Value::is_unknown) {
            cell.readers.push(reader);
        }
        cell.value.clone()
    }

    /// Records that the cell may hold `value`. A cell only ever loses known scalars, so the solver ends.
    pub(super) fn merge(&mut self, key: K, value: Value) {
        let cell = self.cell(key);
        let merged = Some(match &cell.value {
            Some(old) => old.common(&value),
            None => value,
        });
        if merged != cell.value {
            cell.value = merged;
            for reader in std::mem::take(&mut cell.readers) {
                self.schedule(reader);
            }
        }
    }

    /// Sets a cell that represents a flag. From now on, reading it gives `Some`.
    pub(super) fn raise(&mut self, key: K) {
        self.merge(key, Value::unknown());
    }

    pub(super) fn into_values(self) -> impl Iterator<Item = (K, Value)> {
        (self.cells.into_iter()).filter_map(|(key, cell)| Some((key, cell.value?)))
    }

    fn cell(&mut self, key: K) -> &mut Cell<T> {
        self.cells.entry(key).or_insert_with(|| Cell {
            value: None,
            readers: SmallVec::new(),
        })
    }
}
