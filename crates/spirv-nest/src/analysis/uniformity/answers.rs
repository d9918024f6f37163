//! The nodes that the queries look up.

use super::graph::Node;
use super::memory::{Parts, Place};
use crate::binary::Id;
use crate::collections::Map;
use crate::tree::StructureError;

/// What the analysis knows of a result id.
#[derive(Clone)]
pub(super) struct Value {
    pub(super) parts: Parts,
    /// What the value refers to, if it is a pointer or a handle.
    pub(super) place: Option<Place>,
}

/// Values are keyed by id. The lists are keyed by the offset of an instruction, and ascend once they
/// are [sorted](Self::sort).
#[derive(Default)]
pub(super) struct Answers {
    pub(super) values: Map<Id, Value>,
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
    pub(super) fn sort(&mut self) {
        for nodes in [&mut self.controls, &mut self.branches, &mut self.loops] {
            nodes.sort_by_key(|it| it.0);
        }
        self.skipped.sort_by_key(StructureError::function);
    }
}
