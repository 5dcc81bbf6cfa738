//! One part of a value, with all that is inside it, as JSON.

use super::Codec;
use super::path::{DISCRIMINATOR, FieldPath};
use super::plan::{Node, NodeKind, Slot};
use super::sink::Sink;
use super::walk::{Read, Walk, read_bits};
use crate::DecodeError;
use crate::cdr::{Decoder, Scope};
use crate::json::JsonSink;

impl Codec {
    /// What a path from [`part`](Self::part) leads to, or `null` if that is absent. The payload must be of
    /// exactly this version of the type, as [`transcode`](Self::transcode) makes it.
    #[doc(hidden)]
    pub fn part_to_json(&self, payload: &[u8], path: &FieldPath) -> Result<String, DecodeError> {
        let (from, mut json) = (&mut self.decoder(payload)?, Vec::new());
        JsonSink::write(&mut json, |sink| self.walk().give(&self.0.nodes[0], &path.steps, from, sink))?;
        Ok(if json.is_empty() { "null".into() } else { String::from_utf8_lossy(&json).into_owned() })
    }
}

impl Walk<'_> {
    /// Gives the sink nothing if the part is absent.
    fn give(self, node: &Node, steps: &[usize], from: &mut Decoder<'_>, sink: &mut JsonSink<'_>) -> Read {
        let Some((&step, rest)) = steps.split_first() else { return self.value(node, false, from, sink) };
        match &node.kind {
            NodeKind::Struct(record) if step < record.slots.len() => {
                let scope = from.begin_struct(record.extensibility, |id| record.knows(id))?;
                record.slots[..step].iter().try_for_each(|earlier| self.skip_member(earlier, &scope, from))?;
                self.give_member(&record.slots[step], rest, &scope, from, sink)?;
            }
            NodeKind::Union(choice) => {
                let scope = from.begin_union(choice.extensibility)?;
                let bits = self.discriminator(choice, &scope, from)?;
                if step == DISCRIMINATOR {
                    sink.bits(&self.nodes[choice.discriminator.node], bits);
                } else if choice.select(bits) == Some(step) {
                    self.give_member(&choice.cases[step], rest, &scope, from, sink)?;
                }
            }
            NodeKind::Sequence { element, .. } | NodeKind::Array { element, .. } => {
                // Nothing is read after the part, so the section is never left.
                let _section = if node.is_delimited(self.nodes) { Some(from.begin_delimited()?) } else { None };
                if matches!(node.kind, NodeKind::Array { .. }) || step < from.count()? {
                    self.skip_elements(&self.nodes[*element], step, from)?;
                    self.give(&self.nodes[*element], rest, from, sink)?;
                }
            }
            NodeKind::Bitset(fields) if step < fields.len() => {
                sink.scalar(fields[step].extract(read_bits(node, from)?))
            }
            _ => return Err(DecodeError::new("the part's path was made for another type")),
        }
        Ok(())
    }

    fn give_member<'a>(
        self,
        slot: &Slot,
        steps: &[usize],
        scope: &Scope<'a>,
        from: &mut Decoder<'a>,
        sink: &mut JsonSink<'_>,
    ) -> Read {
        self.open(slot, scope, from)?.map_or(Ok(()), |_| self.give(&self.nodes[slot.node], steps, from, sink))
    }
}
