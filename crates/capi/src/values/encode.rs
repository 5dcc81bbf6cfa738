//! From a C struct to a payload, with every bound, enumerator and required pointer checked.

use std::ffi::CStr;

use trunkline_dds::types::compiled::{Cdr, Defaults, Node, NodeKind, Sink, Slot, Taken};
use trunkline_dds::types::{ByteOrder, EncodeError, Encoder, Encoding, Extensibility, Primitive};

use super::layout::{VALUE_BYTES_MAX, is_boxed};
use super::{CLongDouble, Layout, List, Value, read_bits};

/// Which members are looked at. The others get their defaults.
#[derive(Clone, Copy, PartialEq)]
pub enum Members {
    All,
    Key,
}

impl Layout {
    pub fn encode(&self, value: Value, members: Members, encoding: Encoding, out: &mut Vec<u8>) -> Taken {
        if value.0.is_null() {
            return Err(EncodeError::new("the value is NULL"));
        }
        let nodes = self.codec.nodes();
        Encoder::payload(out, encoding, ByteOrder::Little, nodes[0].extensibility(), |to| {
            let mut writer = Writer { layout: self, nodes, sink: Cdr { to, flat: false }, members };
            // SAFETY: it is a struct of this type.
            unsafe {
                match members {
                    Members::Key if !self.codec.is_keyed() => {
                        Defaults::new(nodes, &mut writer.sink, false).value(&nodes[0])
                    }
                    _ => writer.value(0, value.0),
                }
            }
        })
    }
}

/// Each method's `at` must point to a value of its node, whose pointers are null or valid in turn.
/// The encoder limits the depth, so a value that points to itself is refused.
struct Writer<'a, 'b> {
    layout: &'a Layout,
    nodes: &'a [Node],
    sink: Cdr<'a, 'b>,
    members: Members,
}

#[expect(unsafe_op_in_unsafe_fn, reason = "every read rests on the promise above")]
impl Writer<'_, '_> {
    unsafe fn value(&mut self, id: usize, at: *const u8) -> Taken {
        let node = &self.nodes[id];
        match &node.kind {
            NodeKind::Primitive(Primitive::Float128) => {
                self.sink.long_double(at.cast::<CLongDouble>().read_unaligned().bits())
            }
            NodeKind::Primitive(Primitive::Boolean) => self.sink.bits(node, (at.read() != 0).into()),
            NodeKind::Text { bound, wide } => self.text(at.cast::<*const u8>().read_unaligned(), *bound, *wide)?,
            NodeKind::Enum(enumeration) if enumeration.find(read_bits(at, node.width())).is_none() => {
                let bits = read_bits(at, node.width());
                return Err(EncodeError::new(format_args!("{bits} is not an enumerator of {}", enumeration.name)));
            }
            _ if node.width() > 0 => self.sink.bits(node, read_bits(at, node.width())),
            _ => self.container(id, at)?,
        }
        Ok(())
    }

    unsafe fn text(&mut self, text: *const u8, bound: Option<u32>, wide: bool) -> Taken {
        if !wide {
            let bytes = if text.is_null() { c"" } else { CStr::from_ptr(text.cast()) }.to_bytes();
            let text = str::from_utf8(bytes).map_err(|error| EncodeError::new(format_args!("not UTF-8: {error}")))?;
            return self.sink.to.string(text, bound);
        }
        let units = (0..).map_while(|at| (!text.is_null()).then(|| text.cast::<u16>().add(at).read_unaligned()));
        let text: Result<String, _> = char::decode_utf16(units.take_while(|&unit| unit != 0)).collect();
        self.sink.to.wide_string(&text.map_err(|error| EncodeError::new(format_args!("not UTF-16: {error}")))?, bound)
    }

    unsafe fn container(&mut self, id: usize, at: *const u8) -> Taken {
        let (node, offsets) = (&self.nodes[id], &self.layout.parts[id].offsets);
        let open = self.sink.begin(self.nodes, node, None)?;
        match &node.kind {
            NodeKind::Struct(record) => {
                let mut members = record.slots.iter().zip(offsets);
                members.try_for_each(|(slot, &offset)| self.member(record.extensibility, slot, at.add(offset)))?;
            }
            NodeKind::Union(choice) => {
                let switch = &self.nodes[choice.discriminator.node];
                let bits = read_bits(at, switch.width());
                let bits =
                    if matches!(switch.kind, NodeKind::Primitive(Primitive::Boolean)) { bits.min(1) } else { bits };
                self.member(choice.extensibility, &choice.discriminator, at)?;
                if let Some(case) = choice.select(bits) {
                    self.member(choice.extensibility, &choice.cases[case], at.add(offsets[1]))?;
                }
            }
            NodeKind::Array { element, .. } => {
                self.elements(*element, at, self.layout.size_of(id) / self.layout.size_of(*element))?;
            }
            NodeKind::Sequence { element, bound } => {
                let list = self.list(at, *bound, self.layout.size_of(*element))?;
                self.elements(*element, list.buffer, list.length as usize)?;
            }
            NodeKind::Map { key, value, bound } => {
                let list = self.list(at, *bound, offsets[1])?;
                for index in 0..list.length as usize {
                    let entry = list.buffer.add(index * offsets[1]);
                    let written = self.value(*key, entry).and_then(|()| self.value(*value, entry.add(offsets[0])));
                    written.map_err(|error| error.in_element(index))?;
                }
            }
            _ => {}
        }
        self.sink.end(open)
    }

    unsafe fn list(&mut self, at: *const u8, bound: Option<u32>, element_bytes: usize) -> Taken<List> {
        let list = at.cast::<List>().read_unaligned();
        let length = list.length as usize;
        if length > 0 && list.buffer.is_null() {
            return Err(EncodeError::new(format_args!("its length is {length}, and its buffer is NULL")));
        }
        if length.saturating_mul(element_bytes) > VALUE_BYTES_MAX {
            return Err(EncodeError::new(format_args!("its length of {length} is over {VALUE_BYTES_MAX} bytes")));
        }
        self.sink.to.count(length, bound).map(|()| list)
    }

    unsafe fn elements(&mut self, id: usize, first: *const u8, count: usize) -> Taken {
        let size = self.layout.size_of(id);
        if let Some(primitive) = self.nodes[id].bulk().filter(|_| count > 0) {
            self.sink.numbers(primitive, std::slice::from_raw_parts(first, count * size), false);
            return Ok(());
        }
        (0..count)
            .try_for_each(|index| self.value(id, first.add(index * size)).map_err(|error| error.in_element(index)))
    }

    unsafe fn member(&mut self, container: Extensibility, slot: &Slot, at: *const u8) -> Taken {
        if self.members == Members::Key && !slot.in_key {
            return Defaults::new(self.nodes, &mut self.sink, false).member(container, slot);
        }
        let target = if slot.is_indirect { at.cast::<*const u8>().read_unaligned() } else { at };
        if target.is_null() && slot.tag.optional {
            self.sink.absent_member(container, slot);
            return Ok(());
        }
        let (open, at) =
            (self.sink.begin_member(container, slot), if is_boxed(self.nodes, slot) { target } else { at });
        let written = if at.is_null() {
            Err(EncodeError::new("it is NULL, and not optional"))
        } else {
            self.value(slot.node, at)
        };
        written.map_err(|error| error.in_member(&slot.name))?;
        self.sink.end_member(open)
    }
}
