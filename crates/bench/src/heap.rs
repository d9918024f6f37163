//! The system's allocator, with a counter of allocations that is switched off while anything is
//! timed.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// The heap use of some work. Allocated capacity counts whether or not it is touched.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// The number of allocations, including reallocations.
    pub(crate) allocations: usize,
    pub(crate) peak_bytes: isize,
    bytes: isize,
}

thread_local! {
    static METER: Cell<Option<Usage>> = const { Cell::new(None) };
}

pub(crate) fn measure(work: impl FnOnce()) -> Usage {
    METER.set(Some(Usage::default()));
    work();
    METER.take().expect("measurements do not nest")
}

#[inline]
fn record(old_size: usize, new_size: usize) {
    if let Some(mut usage) = METER.get() {
        usage.allocations += usize::from(new_size > 0);
        usage.bytes += new_size as isize - old_size as isize;
        usage.peak_bytes = usage.peak_bytes.max(usage.bytes);
        METER.set(Some(usage));
    }
}

struct Metered;

#[global_allocator]
static ALLOCATOR: Metered = Metered;

// SAFETY: every call goes to `System` unchanged, and `record` neither allocates nor unwinds.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record(0, layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        record(0, layout.size());
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        record(layout.size(), new_size);
        unsafe { System.realloc(pointer, layout, new_size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        record(layout.size(), 0);
        unsafe { System.dealloc(pointer, layout) }
    }
}
