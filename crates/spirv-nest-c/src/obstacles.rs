//! What keeps a shader from being translated or legalized.

use std::cell::RefCell;
use std::ffi::c_char;
use std::ptr;

use spirv_nest_passes::Obstacle;

use crate::arena::Arena;
use crate::legalize::{SpirvNestAssumptions, flag_of};

/// Something that has no exact translation.
#[repr(C)]
pub struct SpirvNestObstacle {
    /// The next obstacle in the order of the input, or null.
    pub next: *const SpirvNestObstacle,
    /// A description of the obstacle, in UTF-8. The wording may change.
    pub cause: *const c_char,
    /// The assumption that would remove the obstacle, or 0.
    pub assumption: SpirvNestAssumptions,
    /// When stages are linked, the index of the module that has the obstacle. Otherwise 0.
    pub stage: usize,
    /// The offset of the obstacle's first occurrence, in words from the start of that module, or 0
    /// if it has none.
    pub offset: usize,
    /// The name of the source file of that place, or null.
    pub file: *const c_char,
    /// The line in that file.
    pub line: u32,
}

thread_local! {
    /// The first obstacle of the last failure, and the owner of all of them.
    static LAST: RefCell<(*const SpirvNestObstacle, Arena)> = RefCell::default();
}

/// The first obstacle of the last call that failed on this thread, or null if that call failed for
/// another reason. It stays valid until another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn spirv_nest_obstacles() -> *const SpirvNestObstacle {
    LAST.try_with(|last| last.borrow().0).unwrap_or(ptr::null())
}

/// Replaces the obstacles of this thread.
pub(crate) fn keep(stage: usize, obstacles: &[Obstacle]) {
    let mut arena = Arena::default();
    let record = |it: &Obstacle| SpirvNestObstacle {
        next: ptr::null(),
        cause: arena.text(&it.cause),
        assumption: it.assumption.map_or(0, flag_of),
        stage,
        offset: it.offset.unwrap_or(0),
        file: arena.optional_text(it.source.as_ref().map(|it| it.0.as_str())),
        line: it.source.as_ref().map_or(0, |it| it.1),
    };
    let records = obstacles.iter().map(record).collect();
    let first = arena.list(records, |obstacle| &mut obstacle.next);
    // This fails only while the thread is exiting.
    let _ = LAST.try_with(|last| last.replace((first, arena)));
}
