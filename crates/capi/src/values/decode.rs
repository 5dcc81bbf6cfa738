//! From a payload to a C struct. It begins as zeroes, so that one which is left half made can still be freed.

use trunkline_dds::types::compiled::{Defaults, Node, NodeKind, Sink, Slot, Taken, width};
use trunkline_dds::types::{EncodeError, Extensibility, Primitive};

use super::free::zeroed;
use super::layout::{VALUE_BYTES_MAX, is_boxed};
use super::{CLongDouble, Layout, List, Place};
use crate::arguments::null;
use crate::failure::{Code, Outcome};

impl Layout {
    pub fn clear(&self, place: Place) -> Outcome<*const u8> {
        if place.0.is_null() {
            return Err(null("the pointer for the value"));
        }
        // SAFETY: it has room for a struct of this type.
        unsafe { place.0.write_bytes(0, self.size()) };
        Ok(place.0)
    }

    pub fn decode(&self, payload: &[u8], place: Place) -> Outcome {
        self.build(place, |builder| Ok(self.codec.pour(payload, builder)?))
    }

    pub fn set_defaults(&self, place: Place) -> Outcome {
        let nodes = self.codec.nodes();
        self.build(place, |builder| Ok(Defaults::new(nodes, builder, false).value(&nodes[0])?))
    }

    fn build(&self, place: Place, pour: impl FnOnce(&mut Builder<'_>) -> Outcome) -> Outcome {
        self.clear(place)?;
        let (nodes, bytes_left) = (self.codec.nodes(), VALUE_BYTES_MAX - self.size());
        let mut builder =
            Builder { layout: self, nodes, at: place.0, frame: Frame::default(), bytes_left, is_full: false };
        let poured = pour(&mut builder);
        let outcome = if builder.is_full { Err(Code::OutOfResources.because(too_large())) } else { poured };
        outcome.inspect_err(|_| _ = self.free(place))
    }
}

fn too_large() -> EncodeError {
    EncodeError::new(format_args!(
        "as a struct the value needs more memory than there is, or than {VALUE_BYTES_MAX} bytes"
    ))
}

/// The struct, union or collection being filled.
#[derive(Clone, Copy, Default)]
struct Frame {
    id: usize,
    start: *mut u8,
    /// A map's present entry.
    entry: *mut u8,
}

/// The walk gives it the parts of one value of the layout's type in order, and as many elements as it announced.
/// So `at` always points to room for the part that comes next, unless `is_full`.
struct Builder<'a> {
    layout: &'a Layout,
    nodes: &'a [Node],
    at: *mut u8,
    frame: Frame,
    bytes_left: usize,
    is_full: bool,
}

fn index_in<T>(all: &[T], one: &T) -> usize {
    (std::ptr::from_ref(one).addr() - all.as_ptr().addr()) / size_of::<T>()
}

impl Builder<'_> {
    fn put<T>(&mut self, value: T) {
        if !self.is_full {
            // SAFETY: see the struct.
            unsafe { self.at.cast::<T>().write_unaligned(value) };
            self.at = self.at.wrapping_add(size_of::<T>());
        }
    }

    fn allocate(&mut self, count: usize, size: usize) -> Taken<*mut u8> {
        let left = self.bytes_left.checked_sub(count.saturating_mul(size)).filter(|_| !self.is_full);
        let memory = left.and_then(|_| zeroed(count, size));
        (self.bytes_left, self.is_full) = (left.unwrap_or(0), memory.is_none());
        memory.ok_or_else(too_large)
    }

    fn put_text<T: Copy>(&mut self, units: &[T]) -> Taken {
        let text = self.allocate(units.len() + 1, size_of::<T>())?;
        // SAFETY: it has room for them and a terminator, and is aligned for anything.
        unsafe { text.cast::<T>().copy_from_nonoverlapping(units.as_ptr(), units.len()) };
        self.put(text);
        Ok(())
    }

    fn offset(&self, index: usize) -> usize {
        self.layout.parts[self.frame.id].offsets[index]
    }
}

impl Sink for Builder<'_> {
    type Open = Frame;

    fn bits(&mut self, node: &Node, bits: u64) {
        match node.width() {
            1 => self.put(bits as u8),
            2 => self.put(bits as u16),
            4 => self.put(bits as u32),
            _ => self.put(bits),
        }
    }

    fn long_double(&mut self, bits: u128) {
        self.put(CLongDouble::of(bits));
    }

    fn text(&mut self, bytes: &[u8]) -> Taken {
        self.put_text(bytes)
    }

    fn wide_text(&mut self, text: impl Iterator<Item = char> + Clone) -> Taken {
        self.put_text(&text.collect::<String>().encode_utf16().collect::<Vec<_>>())
    }

    fn numbers(&mut self, primitive: Primitive, bytes: &[u8], swapped: bool) {
        if self.is_full || bytes.is_empty() {
            return;
        }
        // SAFETY: see the struct.
        let row = unsafe { std::slice::from_raw_parts_mut(self.at, bytes.len()) };
        row.copy_from_slice(bytes);
        if swapped {
            row.chunks_exact_mut(width(primitive).into()).for_each(<[u8]>::reverse);
        }
        self.at = self.at.wrapping_add(bytes.len());
    }

    fn begin(&mut self, _: &[Node], node: &Node, count: Option<usize>) -> Taken<Self::Open> {
        let outer = self.frame;
        self.frame = Frame { id: index_in(self.nodes, node), start: self.at, ..Frame::default() };
        if let Some(count @ 1..) = count {
            let size = match node.kind {
                NodeKind::Sequence { element, .. } => self.layout.size_of(element),
                _ => self.offset(1),
            };
            let buffer = self.allocate(count, size)?;
            self.put(List { length: count as u32, buffer });
            self.at = buffer;
        }
        Ok(outer)
    }

    fn end(&mut self, outer: Self::Open) -> Taken {
        self.at = self.frame.start.wrapping_add(self.layout.size_of(self.frame.id));
        self.frame = outer;
        Ok(())
    }

    fn begin_member(&mut self, _: Extensibility, slot: &Slot) -> Self::Open {
        let index = match &self.nodes[self.frame.id].kind {
            NodeKind::Struct(record) => index_in(&record.slots, slot),
            NodeKind::Union(choice) => usize::from(!std::ptr::eq(slot, &choice.discriminator)),
            _ => unreachable!("only structs and unions have members"),
        };
        self.at = self.frame.start.wrapping_add(self.offset(index));
        if is_boxed(self.nodes, slot)
            && let Ok(boxed) = self.allocate(1, self.layout.size_of(slot.node))
        {
            self.put(boxed);
            self.at = boxed;
        }
        self.frame
    }

    fn begin_entry(&mut self, _: &Node) -> usize {
        self.frame.entry = self.at;
        0
    }

    fn end_key(&mut self, _: &Node, _: usize) {
        self.at = self.frame.entry.wrapping_add(self.offset(0));
    }

    fn end_entry(&mut self, _: &Node) {
        self.at = self.frame.entry.wrapping_add(self.offset(1));
    }
}
