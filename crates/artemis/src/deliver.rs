//! Writes a stored message, of any protocol, for a consumer.

use trunkline_message::{Address, DecodeError, FormatId, Message, USER_ID, Value};

use crate::fields::{from_utf16, spells};
use crate::message::write_message;
use crate::packet::{RECEIVE, write_frame};
use crate::properties::{PropertyWriter, to_hornetq};
use crate::stored::uuid_for;
use crate::{Dialect, Head, Routing, core_form, property};

/// What differs between the deliveries of one message.
#[derive(Debug, Clone, Copy)]
pub struct Delivery<'a> {
    pub dialect: Dialect,
    pub channel: i64,
    pub consumer: i64,
    /// What the consumer will acknowledge.
    pub id: i64,
    /// 1 the first time.
    pub count: i32,
    pub destination: &'a Address,
    /// Where it was first sent, if that was elsewhere.
    pub original: Option<&'a Address>,
}

impl Delivery<'_> {
    /// Writes the head of the message's [`core_form`], with all that the broker has changed since it came.
    pub(crate) fn write_head(&self, message: &Message, stored: &Head<'_>, out: &mut Vec<u8>) {
        let (envelope, dialect) = (&message.envelope, self.dialect);
        // A conversion has applied them already.
        let amendments = message.amendments().filter(|_| message.format() == FormatId::CORE);
        let is_renamed = amendments.is_some_and(|amendments| amendments.renamed);
        let head = Head {
            id: self.id,
            user_id: if is_renamed { Some(uuid_for(&message.id())) } else { stored.user_id },
            durable: envelope.persistent,
            expires_ms: envelope.expires_ms.cast_signed(),
            timestamp_ms: envelope.timestamp_ms.cast_signed(),
            priority: envelope.priority.cast_signed(),
            ..*stored
        };
        head.write_headers(Some(&dialect.spell(self.destination)), out);

        // A null removes the property.
        let mut changes = Vec::new();
        for (name, value) in amendments.iter().flat_map(|amendments| amendments.properties.iter()) {
            match name {
                USER_ID => changes.extend([(USER_ID, Value::Null), (property::USER, value.clone())]),
                _ => changes.push((name, value.clone())),
            }
        }
        if let Some(original) = self.original {
            let name = Value::from(&*dialect.spell(original));
            let queue = if original.kind.is_topic() { Value::Null } else { name.clone() };
            changes.extend([(property::ORIGINAL_ADDRESS, name), (property::ORIGINAL_QUEUE, queue)]);
        }
        // The client would take a message with this property for the broker's mark, and drop it.
        let is_kept = |name: &[u8]| {
            !spells(name, property::END_OF_DELIVERY) && changes.iter().all(|(changed, _)| !spells(name, changed))
        };
        let kept = stored.properties.entries().filter(|(name, _)| is_kept(name));
        let added = changes.iter().filter(|(_, value)| *value != Value::Null);
        PropertyWriter::write(out, |to| {
            if dialect.is_legacy() {
                kept.for_each(|(name, value)| put_legacy(from_utf16(name), &value.to_value(), dialect, to));
                added.for_each(|(name, value)| put_legacy((*name).to_owned(), value, dialect, to));
            } else {
                kept.for_each(|(name, value)| to.copy(name, value));
                added.for_each(|(name, value)| to.put(name, value));
                to.put(property::ROUTING, &Value::Byte(Routing::of(self.destination.kind) as i8));
            }
        });
    }

    fn write_packet(&self, body: &[u8], out: &mut Vec<u8>, write_head: impl FnOnce(&mut Vec<u8>)) {
        write_frame(RECEIVE, self.channel, out, |out| {
            write_message(body, self.dialect, out, write_head);
            out.extend_from_slice(&self.consumer.to_be_bytes());
            out.extend_from_slice(&self.count.to_be_bytes());
        });
    }
}

fn put_legacy(name: String, value: &Value, dialect: Dialect, to: &mut PropertyWriter<'_>) {
    match value.as_str().filter(|_| name == property::REPLY_TO) {
        Some(text) => to.put(&name, &dialect.spell_reply_to(&Dialect::CURRENT.read_reply_to(text)).into()),
        None => to.put(&if dialect.is_hornetq { to_hornetq(name) } else { name }, value),
    }
}

/// Writes a [`Packet::Receive`](crate::Packet::Receive), or nothing if the message cannot be read.
#[inline]
pub fn write_delivery(message: &Message, delivery: &Delivery<'_>, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let stored = core_form(message)?;
    delivery.write_packet(stored.body, out, |out| delivery.write_head(message, &stored.head, out));
    Ok(())
}

/// Writes the message that answers [`Packet::ForceDelivery`](crate::Packet::ForceDelivery). Its priority is the lowest,
/// so that the client finds it behind all others.
pub fn write_end_of_delivery(sequence: i64, delivery: &Delivery<'_>, out: &mut Vec<u8>) {
    delivery.write_packet(&[], out, |out| {
        Head { id: delivery.id, ..Head::default() }
            .write_headers(Some(&delivery.dialect.spell(delivery.destination)), out);
        PropertyWriter::write(out, |to| to.put(property::END_OF_DELIVERY, &Value::Long(sequence)));
    });
}
