//! Where the parts of a value go as they are read: nowhere, or into CDR again. JSON has a sink of its own.

use super::plan::*;
use crate::cdr::{Encoder, Pending};
use crate::{EncodeError, Extensibility, Primitive};

pub type Taken<T = ()> = Result<T, EncodeError>;

/// Every method does nothing unless overridden.
pub trait Sink {
    /// A member or container that has been begun.
    type Open: Default;

    /// Whether the sink needs no values.
    const IS_NULL: bool = false;

    /// A value of at most 8 bytes, valid for its node.
    fn bits(&mut self, _: &Node, _: u64) {}

    fn long_double(&mut self, _: u128) {}

    fn text(&mut self, _: &[u8]) -> Taken {
        Ok(())
    }

    fn wide_text(&mut self, _: impl Iterator<Item = char> + Clone) -> Taken {
        Ok(())
    }

    /// A row of numbers, in the foreign byte order if `swapped`.
    fn numbers(&mut self, _: Primitive, _: &[u8], _swapped: bool) {}

    /// Begins a structure, union or collection; `count` is that of a sequence or map.
    fn begin(&mut self, _: &[Node], _: &Node, _count: Option<usize>) -> Taken<Self::Open> {
        Ok(Self::Open::default())
    }

    fn end(&mut self, _: Self::Open) -> Taken {
        Ok(())
    }

    fn begin_member(&mut self, _container: Extensibility, _: &Slot) -> Self::Open {
        Self::Open::default()
    }

    fn end_member(&mut self, _: Self::Open) -> Taken {
        Ok(())
    }

    fn absent_member(&mut self, _container: Extensibility, _: &Slot) {}

    /// Begins an inner dimension of an array.
    fn begin_row(&mut self) {}

    fn end_row(&mut self) {}

    /// Begins a map's entry. The result is for `end_key`.
    fn begin_entry(&mut self, _key: &Node) -> usize {
        0
    }

    fn end_key(&mut self, _key: &Node, _start: usize) {}

    fn end_entry(&mut self, _key: &Node) {}
}

pub struct Null;

impl Sink for Null {
    type Open = ();
    const IS_NULL: bool = true;
}

pub struct Cdr<'a, 'b> {
    pub to: &'a mut Encoder<'b>,
    /// Write every structure and union as if it were final, as keys are.
    pub flat: bool,
}

impl Cdr<'_, '_> {
    #[inline]
    fn framing(&self, extensibility: Extensibility) -> Extensibility {
        if self.flat { Extensibility::Final } else { extensibility }
    }
}

impl Sink for Cdr<'_, '_> {
    type Open = Option<Pending>;

    #[inline]
    fn bits(&mut self, node: &Node, bits: u64) {
        self.to.bits(bits, node.width());
    }

    fn long_double(&mut self, bits: u128) {
        self.to.number(bits);
    }

    #[inline]
    fn text(&mut self, bytes: &[u8]) -> Taken {
        self.to.raw_string(bytes)
    }

    fn wide_text(&mut self, text: impl Iterator<Item = char> + Clone) -> Taken {
        self.to.count(2 * text.clone().map(char::len_utf16).sum::<usize>(), None)?;
        text.for_each(|character| self.to.numbers(character.encode_utf16(&mut [0; 2])));
        Ok(())
    }

    #[inline]
    fn numbers(&mut self, primitive: Primitive, bytes: &[u8], swapped: bool) {
        self.to.raw_numbers(bytes, width(primitive).into(), swapped);
    }

    #[inline]
    fn begin(&mut self, nodes: &[Node], node: &Node, count: Option<usize>) -> Taken<Self::Open> {
        let pending = match node.kind {
            NodeKind::Struct(_) | NodeKind::Union(_) => Some(self.to.begin(self.framing(node.extensibility()))?),
            _ if node.is_delimited(nodes) => Some(self.to.begin_delimited()?),
            _ => None,
        };
        count.map_or(Ok(()), |count| self.to.count(count, None))?;
        Ok(pending)
    }

    #[inline]
    fn end(&mut self, open: Self::Open) -> Taken {
        open.map_or(Ok(()), |pending| self.to.end(pending))
    }

    #[inline]
    fn begin_member(&mut self, container: Extensibility, slot: &Slot) -> Self::Open {
        Some(self.to.begin_member(self.framing(container), slot.tag, slot.form))
    }

    #[inline]
    fn end_member(&mut self, open: Self::Open) -> Taken {
        open.map_or(Ok(()), |pending| self.to.end_member(pending))
    }

    fn absent_member(&mut self, container: Extensibility, slot: &Slot) {
        self.to.absent_member(self.framing(container), slot.tag);
    }
}
