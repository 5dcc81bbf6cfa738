//! What an input costs: the most memory that it holds at once, and processor time, which a busy machine does not inflate.

#![allow(unsafe_code, reason = "an allocator and two system calls")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// An allocator cannot panic, so past this the process ends, and libFuzzer keeps the input.
const HELD_BYTES_MAX: usize = 2 << 30;

static HELD_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);

pub struct Metered;

fn admit(bytes: usize) -> bool {
    let held = HELD_BYTES.fetch_add(bytes, Relaxed).saturating_add(bytes);
    PEAK_BYTES.fetch_max(held, Relaxed);
    held <= HELD_BYTES_MAX
}

// SAFETY: each call either goes to the system's allocator unchanged, or reports failure.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if admit(layout.size()) { unsafe { System.alloc(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if admit(layout.size()) { unsafe { System.alloc_zeroed(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        HELD_BYTES.fetch_sub(layout.size(), Relaxed);
        if admit(size) { unsafe { System.realloc(block, layout, size) } } else { std::ptr::null_mut() }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD_BYTES.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(block, layout) }
    }
}

/// The bytes that `work` holds at its peak.
pub fn peak_bytes(work: impl FnOnce()) -> usize {
    let before = HELD_BYTES.load(Relaxed);
    PEAK_BYTES.store(before, Relaxed);
    work();
    PEAK_BYTES.load(Relaxed) - before
}

/// Of the whole process so far.
pub fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// libFuzzer then prints its totals and ends.
pub fn ask_to_stop() {
    // SAFETY: it takes no pointer, and libFuzzer handles the signal.
    unsafe { libc::raise(libc::SIGUSR1) };
}
