//! The memory of values. It is C's, so that a program may replace a part of a value that it owns.

use std::ffi::c_void;

use trunkline_dds::types::compiled::{NodeKind, Slot};

use super::layout::is_boxed;
use super::{Layout, List, Place, read_bits};
use crate::failure::{Code, Outcome};

unsafe extern "C" {
    safe fn calloc(count: usize, size: usize) -> *mut c_void;
    fn free(memory: *mut c_void);
}

pub(super) fn zeroed(count: usize, size: usize) -> Option<*mut u8> {
    Some(calloc(count, size).cast::<u8>()).filter(|memory| !memory.is_null())
}

/// Each `at` must point to a value of its node, whose pointers are null or from `malloc`, and its own alone.
#[expect(unsafe_op_in_unsafe_fn, reason = "every read rests on that promise")]
impl Layout {
    pub fn free(&self, place: Place) -> Outcome {
        if !place.0.is_null() {
            // SAFETY: the header asks this of the value.
            unsafe { self.free_parts(0, place.0) };
            self.clear(place)?;
        }
        Ok(())
    }

    unsafe fn free_parts(&self, id: usize, at: *mut u8) {
        let (nodes, part) = (self.codec.nodes(), &self.parts[id]);
        match &nodes[id].kind {
            _ if !part.has_pointers => {}
            NodeKind::Text { .. } => free(at.cast::<*mut c_void>().read_unaligned()),
            NodeKind::Struct(record) => {
                record
                    .slots
                    .iter()
                    .zip(&part.offsets)
                    .for_each(|(slot, &offset)| self.free_member(slot, at.add(offset)));
            }
            NodeKind::Union(choice) => {
                if let Some(case) = choice.select(read_bits(at, nodes[choice.discriminator.node].width())) {
                    self.free_member(&choice.cases[case], at.add(part.offsets[1]));
                }
            }
            NodeKind::Array { element, .. } => {
                let size = self.size_of(*element);
                self.free_each(*element, at, part.shape.size() / size, size);
            }
            kind => {
                let List { length, buffer } = at.cast::<List>().read_unaligned();
                match *kind {
                    _ if buffer.is_null() => {}
                    NodeKind::Sequence { element, .. } => {
                        self.free_each(element, buffer, length as usize, self.size_of(element))
                    }
                    NodeKind::Map { key, value, .. } => {
                        self.free_each(key, buffer, length as usize, part.offsets[1]);
                        self.free_each(value, buffer.wrapping_add(part.offsets[0]), length as usize, part.offsets[1]);
                    }
                    _ => {}
                }
                free(buffer.cast());
            }
        }
    }

    unsafe fn free_each(&self, id: usize, first: *mut u8, count: usize, stride: usize) {
        if self.parts[id].has_pointers {
            (0..count).for_each(|index| self.free_parts(id, first.add(index * stride)));
        }
    }

    unsafe fn free_member(&self, slot: &Slot, at: *mut u8) {
        if !is_boxed(self.codec.nodes(), slot) {
            return self.free_parts(slot.node, at);
        }
        let boxed = at.cast::<*mut u8>().read_unaligned();
        if !boxed.is_null() {
            self.free_parts(slot.node, boxed);
            free(boxed.cast());
        }
    }
}

/// An array of values that the library owns.
pub struct Values {
    layout: &'static Layout,
    first: *mut u8,
    count: usize,
}

impl Values {
    pub fn new(layout: &'static Layout, count: usize) -> Outcome<Self> {
        let first = zeroed(count, layout.size());
        Ok(Self { layout, first: first.ok_or_else(|| Code::OutOfResources.because("out of memory"))?, count })
    }

    pub fn first(&self) -> *mut u8 {
        self.first
    }

    /// Each is filled once.
    pub fn decode(&mut self, index: usize, payload: &[u8]) -> Outcome<*const u8> {
        assert!(index < self.count);
        let at = self.first.wrapping_add(index * self.layout.size());
        self.layout.decode(payload, Place(at)).map(|()| at.cast_const())
    }
}

impl Drop for Values {
    fn drop(&mut self) {
        // SAFETY: each is zeroes or was made by `decode`.
        unsafe {
            self.layout.free_each(0, self.first, self.count, self.layout.size());
            free(self.first.cast());
        }
    }
}
