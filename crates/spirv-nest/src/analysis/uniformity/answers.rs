//! The nodes that the queries look up.

use super::graph::Node;
use super::memory::{Parts, Place};
use crate::binary::Id;
use crate::module::{IdMap, Module};
use crate::tree::StructureError;

/// What the analysis knows of a result id.
#[derive(Clone)]
pub(super) struct Value {
    pub(super) parts: Parts,
    /// What the value refers to, if it is a pointer or a handle.
    pub(super) place: Option<Place>,
}

/// The lists of nodes are keyed by the offset of an instruction, and ascend once they are
/// [sorted](Self::sort).
pub(super) struct Answers {
    values: Vec<Value>,
    /// The position of each id in `values`, plus one.
    positions: IdMap<u32>,
    /// Whether an invocation runs a block from its label on, or from a call that may kill it.
    pub(super) controls: Vec<(u32, Node)>,
    /// Which edge of a terminator an invocation takes.
    pub(super) branches: Vec<(u32, Node)>,
    /// When an invocation leaves the loop of a merge instruction.
    pub(super) loops: Vec<(u32, Node)>,
    /// The functions that have no tree.
    pub(super) skipped: Vec<StructureError>,
}

impl Answers {
    pub(super) fn new(module: &Module<'_>) -> Self {
        Self {
            values: Vec::with_capacity(256),
            positions: IdMap::for_module(module),
            controls: Vec::with_capacity(32),
            branches: Vec::with_capacity(16),
            loops: Vec::new(),
            skipped: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn define(&mut self, id: Id, value: Value) {
        self.values.push(value);
        self.positions.set(id, self.values.len() as u32);
    }

    #[inline]
    pub(super) fn value(&self, id: Id) -> Option<&Value> {
        self.values
            .get((self.positions.get(id) as usize).checked_sub(1)?)
    }

    pub(super) fn sort(&mut self) {
        for nodes in [&mut self.controls, &mut self.branches, &mut self.loops] {
            nodes.sort_by_key(|it| it.0);
        }
        self.skipped.sort_by_key(StructureError::function);
    }
}
