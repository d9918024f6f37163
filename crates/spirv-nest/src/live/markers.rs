//! The source line and the debug scope that are in force at a node.
//!
//! A search walks back through the block, and leaves its answer at each node that it passes, where the next
//! search stops. The answers are dropped when a marker is added, changed, moved or removed.

use super::{Inst, LiveModule};
use crate::binary::{DebugOp, Instructions, Opcode, Role};
use crate::collections::Map;

/// The last marker of each kind, which may be one that ends a scope or a line.
#[derive(Clone, Copy, Default)]
pub(super) struct InForce {
    scope: Option<Inst>,
    line: Option<Inst>,
}

/// The markers in force before each node that a search has passed.
pub(super) type Known = Map<Inst, InForce>;

impl LiveModule {
    /// Markers that say which scope and line are in force before the node `at`.
    pub(crate) fn markers_in_force(&mut self, at: Inst) -> impl Iterator<Item = Inst> + use<> {
        let has_scopes = self.ext_sets().iter().any(|it| it.1.is_debug_info());
        let found = match has_scopes || self.has_opcode(Opcode::Line) {
            true => self.search_markers(at, has_scopes),
            false => InForce::default(),
        };
        found.scope.into_iter().chain(found.line)
    }

    fn search_markers(&mut self, at: Inst, has_scopes: bool) -> InForce {
        // Markers end with a block. Those before a label or a function count for the block that follows.
        let ends_them = |opcode: Opcode| opcode.is_terminator() || opcode == Opcode::FunctionEnd;
        let (mut passed, mut found) = (Vec::new(), InForce::default());
        for inst in self.preceding(at) {
            if ends_them(self.opcode(inst)) {
                break;
            }
            if !has_scopes && self.is_marker(inst) {
                found.line = Some(inst);
                break;
            }
            passed.push(inst);
            if let Some(&known) = self.tables.markers.get(&inst) {
                found = known;
                break;
            }
        }
        for inst in passed.into_iter().rev() {
            self.tables.markers.insert(inst, found);
            match self.debug_op(self.get(inst)) {
                Some(DebugOp::DebugScope | DebugOp::DebugNoScope) => found.scope = Some(inst),
                _ if self.is_marker(inst) => found.line = Some(inst),
                _ => {}
            }
        }
        found
    }

    /// Inserts markers before the node `at`. Once the caller's edit is complete, each older instruction must
    /// have the scope and the line that it had.
    pub(crate) fn insert_markers(&mut self, at: Inst, words: &[u32]) {
        let known = std::mem::take(&mut self.tables.markers);
        for marker in Instructions::new(words, 0) {
            self.insert(at, marker.opcode(), marker.words_from(1));
        }
        self.tables.markers = known;
    }

    /// Call this when `inst` is added, changed, moved or removed.
    #[inline]
    pub(super) fn forget_markers(&mut self, inst: Inst) {
        if !self.tables.markers.is_empty() {
            match self.is_marker(inst) {
                true => self.tables.markers = Known::default(),
                false => drop(self.tables.markers.remove(&inst)),
            }
        }
    }

    fn is_marker(&self, inst: Inst) -> bool {
        self.facts(inst).role == Role::Marker
    }
}
