//! The one walk over CDR, which checks it and hands its parts to a sink.

use super::defaults::Defaults;
use super::plan::*;
use super::sink::{Null, Sink};
use crate::cdr::{Decoder, Scope, Section};
use crate::{DecodeError, Encoding, Extensibility, Primitive, TryConstruct};

pub(super) type Read<T = ()> = Result<T, DecodeError>;

/// Which members of each structure some bytes hold, or a sink is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Members {
    All,
    Keys,
    KeysById,
}

/// How the bytes that are read are laid out.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub members: Members,
    /// Every structure and union is as if final.
    pub flat: bool,
}

impl Layout {
    pub const SAMPLE: Self = Self { members: Members::All, flat: false };
    pub const KEY_PAYLOAD: Self = Self { members: Members::Keys, flat: false };
    pub const KEY: Self = Self { members: Members::Keys, flat: true };
    pub const KEY_HASH: Self = Self { members: Members::KeysById, flat: true };
}

#[derive(Clone, Copy)]
pub(super) struct Walk<'n> {
    pub nodes: &'n [Node],
    pub holds: Layout,
    pub gives: Members,
}

impl<'n> Walk<'n> {
    pub fn whole(nodes: &'n [Node]) -> Self {
        Self { nodes, holds: Layout::SAMPLE, gives: Members::All }
    }

    /// Reads a topic's value. It may stop after the last member that the sink is given.
    pub fn root<S: Sink>(self, from: &mut Decoder<'_>, sink: &mut S) -> Read {
        match &self.nodes[0].kind {
            NodeKind::Struct(record) => self.record(&self.nodes[0], record, true, from, sink),
            _ => self.value(&self.nodes[0], false, from, sink),
        }
    }

    #[inline]
    pub fn value<S: Sink>(self, node: &Node, trim: bool, from: &mut Decoder<'_>, sink: &mut S) -> Read {
        match node.kind {
            NodeKind::Primitive(Primitive::Float128) => sink.long_double(from.number()?),
            NodeKind::Text { bound, wide: false } => sink.text(from.bounded_string(bound, trim)?)?,
            _ if node.width() > 0 => sink.bits(node, read_bits(node, from)?),
            _ => self.compound(node, trim, from, sink)?,
        }
        Ok(())
    }

    fn compound<S: Sink>(self, node: &Node, trim: bool, from: &mut Decoder<'_>, sink: &mut S) -> Read {
        let start = from.position();
        match &node.kind {
            NodeKind::Text { bound, .. } => sink.wide_text(from.wide_string(*bound, trim)?)?,
            NodeKind::Struct(record) => self.record(node, record, false, from, sink)?,
            NodeKind::Union(choice) => self.choice(node, choice, from, sink)?,
            _ => self.collection(node, trim, from, sink)?,
        }
        if from.position() == start { from.imply(0) } else { Ok(()) }
    }

    /// Passes over a value, checking no more than is needed to find its end.
    #[inline]
    pub fn skip(self, node: &Node, from: &mut Decoder<'_>) -> Read {
        if node.width() > 0 {
            from.raw_numbers(1, node.width().into()).map(drop)
        } else if matches!(node.kind, NodeKind::Text { .. })
            || (from.encoding() == Encoding::Xcdr2 && !self.holds.flat && node.is_delimited(self.nodes))
        {
            from.count().and_then(|length| from.raw_numbers(length, 1)).map(drop)
        } else {
            let walk = Self { gives: self.holds.members, ..self };
            from.attempt(|from| walk.compound(node, false, from, &mut Null)).map(drop)
        }
    }

    #[inline]
    pub fn skip_member<'a>(self, slot: &Slot, scope: &Scope<'a>, from: &mut Decoder<'a>) -> Read {
        // A mutable member is sought even so: if a payload repeats an id, every reader must find the same one.
        if let Some(section) = from.open_member(scope, slot.tag, slot.form)? {
            if !scope.is_mutable() {
                self.skip(&self.nodes[slot.node], from).map_err(|error| error.in_member(&slot.name))?;
            }
            from.leave(section);
        }
        Ok(())
    }

    /// Moves to a member's value. `None` if there is none, or one that the member's default replaces.
    #[inline]
    pub fn open<'a>(self, slot: &Slot, scope: &Scope<'a>, from: &mut Decoder<'a>) -> Read<Option<Section<'a>>> {
        match from.open_member(scope, slot.tag, slot.form)? {
            Some(section) if slot.try_construct == TryConstruct::UseDefault => self.try_out(slot, section, from),
            // Only this tells a key payload with headers from one without.
            None if self.holds.members != Members::All && !slot.tag.optional => {
                Err(DecodeError::new("a key member is missing"))
            }
            section => Ok(section),
        }
    }

    fn try_out<'a>(self, slot: &Slot, section: Section<'a>, from: &mut Decoder<'a>) -> Read<Option<Section<'a>>> {
        let start = from.position();
        if self.fits(slot, from)? {
            from.rewind(start);
            return Ok(Some(section));
        }
        from.leave(section);
        Ok(None)
    }

    fn fits(self, slot: &Slot, from: &mut Decoder<'_>) -> Read<bool> {
        let walk = Self { gives: self.holds.members, ..self };
        Ok(from.attempt(|from| walk.value(&self.nodes[slot.node], false, from, &mut Null))?.is_some())
    }

    #[inline]
    fn member<'a, S: Sink>(
        self,
        container: Extensibility,
        slot: &Slot,
        scope: &Scope<'a>,
        from: &mut Decoder<'a>,
        sink: &mut S,
    ) -> Read {
        let mut read = || {
            if S::IS_NULL && slot.try_construct == TryConstruct::UseDefault {
                return self.check_replaceable(slot, scope, from);
            }
            let Some(section) = self.open(slot, scope, from)? else {
                return self.stand_in(container, slot, from, sink);
            };
            let open = sink.begin_member(container, slot);
            self.value(&self.nodes[slot.node], slot.trims(), from, sink)?;
            from.leave(section);
            Ok(sink.end_member(open)?)
        };
        read().map_err(|error| error.in_member(&slot.name))
    }

    /// Reads the member once where a real sink needs twice, which nesting would make exponential.
    fn check_replaceable<'a>(self, slot: &Slot, scope: &Scope<'a>, from: &mut Decoder<'a>) -> Read {
        if let Some(section) = from.open_member(scope, slot.tag, slot.form)? {
            let fits = self.fits(slot, from)?;
            from.leave(section);
            if fits {
                return Ok(());
            }
        }
        self.stand_in(Extensibility::Final, slot, from, &mut Null)
    }

    #[inline(never)]
    fn stand_in<S: Sink>(self, container: Extensibility, slot: &Slot, from: &mut Decoder<'_>, sink: &mut S) -> Read {
        if !slot.tag.optional {
            from.imply(self.nodes[slot.node].default_bytes)?;
        }
        if !S::IS_NULL {
            Defaults::new(self.nodes, sink, self.gives != Members::All).member(container, slot)?;
        }
        Ok(())
    }

    fn framing(self, extensibility: Extensibility) -> Extensibility {
        if self.holds.flat { Extensibility::Final } else { extensibility }
    }

    /// A member, which the bytes or the sink may lack if it is not part of the key.
    #[inline]
    fn pass<'a, S: Sink>(
        self,
        container: Extensibility,
        slot: &Slot,
        scope: &Scope<'a>,
        from: &mut Decoder<'a>,
        sink: &mut S,
    ) -> Read {
        match (slot.in_key || self.holds.members == Members::All, slot.in_key || self.gives == Members::All) {
            (true, true) => self.member(container, slot, scope, from, sink),
            (true, false) => self.skip_member(slot, scope, from),
            (false, true) => self.stand_in(container, slot, from, sink),
            (false, false) => Ok(()),
        }
    }

    fn record<S: Sink>(
        self,
        node: &Node,
        record: &Record,
        is_root: bool,
        from: &mut Decoder<'_>,
        sink: &mut S,
    ) -> Read {
        let scope = from.begin_struct(self.framing(record.extensibility), |id| record.knows(id))?;
        let open = sink.begin(self.nodes, node, None)?;
        if [self.holds.members, self.gives].contains(&Members::KeysById) {
            self.reorder(record, &scope, from, sink)?;
        } else {
            let needed = match record.keys.last() {
                Some(&last) if is_root && self.gives == Members::Keys => last + 1,
                _ => record.slots.len(),
            };
            for slot in &record.slots[..needed] {
                self.pass(record.extensibility, slot, &scope, from, sink)?;
            }
        }
        from.end(scope);
        Ok(sink.end(open)?)
    }

    /// Gives the key members of a flat structure in another order than it holds them.
    fn reorder<'a, S: Sink>(self, record: &Record, scope: &Scope<'a>, from: &mut Decoder<'a>, sink: &mut S) -> Read {
        let order = |members| if members == Members::KeysById { &record.keys_by_id } else { &record.keys };
        let (held, start, mut next) = (order(self.holds.members), from.position(), 0);
        for &index in order(self.gives) {
            if !held[next..].contains(&index) {
                from.rewind(start);
                next = 0;
            }
            while held[next] != index {
                self.skip_member(&record.slots[held[next]], scope, from)?;
                next += 1;
            }
            self.member(record.extensibility, &record.slots[index], scope, from, sink)?;
            next += 1;
        }
        held[next..].iter().try_for_each(|&index| self.skip_member(&record.slots[index], scope, from))
    }

    pub fn discriminator<'a>(self, choice: &Choice, scope: &Scope<'a>, from: &mut Decoder<'a>) -> Read<u64> {
        let (slot, node) = (&choice.discriminator, &self.nodes[choice.discriminator.node]);
        let Some(section) = self.open(slot, scope, from)? else { return Ok(node.default_bits()) };
        let bits = read_bits(node, from).map_err(|error| error.in_member(&slot.name))?;
        from.leave(section);
        Ok(bits)
    }

    fn choice<S: Sink>(self, node: &Node, choice: &Choice, from: &mut Decoder<'_>, sink: &mut S) -> Read {
        let scope = from.begin_union(self.framing(choice.extensibility))?;
        let bits = self.discriminator(choice, &scope, from)?;
        let open = sink.begin(self.nodes, node, None)?;
        let member = sink.begin_member(choice.extensibility, &choice.discriminator);
        sink.bits(&self.nodes[choice.discriminator.node], bits);
        sink.end_member(member)?;
        if let Some(case) = choice.select(bits) {
            self.pass(choice.extensibility, &choice.cases[case], &scope, from, sink)?;
        }
        from.end(scope);
        Ok(sink.end(open)?)
    }
}

/// Reads a value of at most 8 bytes, and makes it valid.
#[inline]
pub(super) fn read_bits(node: &Node, from: &mut Decoder<'_>) -> Read<u64> {
    let bits = from.bits(node.width())?;
    Ok(match &node.kind {
        NodeKind::Primitive(Primitive::Boolean) => (bits != 0).into(),
        NodeKind::Enum(enumeration) if enumeration.find(bits).is_none() => {
            from.unfit(format_args!("{bits} is not an enumerator of {}", enumeration.name))?;
            enumeration.default_bits
        }
        _ => bits,
    })
}
