//! Once buffers have grown, work on a sample allocates nothing.

#![allow(unsafe_code, reason = "counting allocations takes an allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fmt::Debug;

use trunkline_types::decode_into;

use crate::samples::Check;
use crate::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn the_steady_state_allocates_nothing() {
    struct Steady;
    impl Check for Steady {
        fn sample<T: DdsType + Debug + PartialEq + Clone>(&mut self, mut value: T, _: &str) {
            let codec = codec::<T>();
            let (mut bytes, mut key, mut json) = (Vec::new(), Vec::new(), Vec::new());
            let [first, second] = [(); 2].map(|()| {
                let before = ALLOCATIONS.get();
                for encoding in ENCODINGS {
                    [&mut bytes, &mut key, &mut json].into_iter().for_each(Vec::clear);
                    encode(&value, encoding, ByteOrder::Little, &mut bytes).unwrap();
                    codec.key_of_sample(&bytes, &mut key).unwrap();
                    codec.key_hash(&key, encoding);
                    codec.to_json(&bytes, &mut json).unwrap();
                    // A map is filled anew.
                    if codec.ty().name() != "Maps" {
                        decode_into(&bytes, &mut value).unwrap();
                    }
                }
                ALLOCATIONS.get() - before
            });
            assert!(first > 0 && second == 0, "{codec:?}: {first} allocations, then {second}");
        }
    }
    samples::each(&mut Steady);
}
