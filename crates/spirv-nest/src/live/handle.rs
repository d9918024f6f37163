//! Handles. The list and the tables store bare indexes, which are never reused. A handle adds the serial
//! number of its module, so that no other module mistakes it for one of its own.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU32, Ordering};

use super::LiveModule;

/// The index of the node that closes the list to a ring. In a table it means "no instruction".
pub(super) const END: u32 = 0;

/// The handle of an instruction in a [`LiveModule`], whether that came with the input or was added.
///
/// It stays valid while the instruction is changed or moved, and is never given to another. When the end
/// of a [pass](crate::Editor::run) repairs a function's control flow, those of its instructions that have
/// no result get new handles. An instruction that a failed [edit](crate::Editor::edit) has added reads as
/// a removed `OpNop`.
///
/// # Panics
///
/// Reading through the handle of another editor panics, as an index out of bounds does.
/// [`contains`](LiveModule::contains) answers `false` for it, and every edit returns an error.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Inst {
    pub(super) index: u32,
    serial: u32,
}

impl Hash for Inst {
    /// Leaves out the serial number, so that a hash map has the same order in every run.
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.index.hash(state);
    }
}

impl fmt::Debug for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "inst{}", self.index)
    }
}

pub(super) fn next_serial() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl LiveModule {
    #[inline]
    pub(super) fn handle(&self, index: u32) -> Inst {
        let serial = self.serial;
        Inst { index, serial }
    }

    /// The node before the first instruction and after the last.
    #[inline]
    pub(super) fn end(&self) -> Inst {
        self.handle(END)
    }

    /// The handle that the next new instruction will get. Handles ascend.
    pub(crate) fn next_handle(&self) -> Inst {
        self.handle(self.nodes.len() as u32)
    }

    /// Whether this module has handed out `inst`.
    #[inline]
    pub(crate) fn owns(&self, inst: Inst) -> bool {
        inst.serial == self.serial
    }

    /// The index of `inst` in the tables that are indexed by handle.
    #[inline]
    pub(super) fn index_of(&self, inst: Inst) -> usize {
        assert!(self.owns(inst), "the handle belongs to another editor");
        inst.index as usize
    }
}
