//! Writes MESSAGE frames.

use std::ops::Range;

use trunkline_message::{Address, DecodeError, Envelope, FormatId, Message};

use crate::escape::{put_line, unescape};
use crate::frame::split_line;
use crate::render::render;
use crate::stored::{ESCAPES, MESSAGE_ID, Stored};
use crate::writer::FRAME_END;
use crate::{NoTemporaries, TemporaryNames, Version, spell_destination};

/// Room for the headers that are not copied from elsewhere, so that the output grows at most once for most frames.
const OWN_HEADERS_BYTES: usize = 256;

/// What differs between deliveries of one message.
#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    pub version: Version,
    /// Already [`escaped`](crate::escaped).
    pub destination: &'a [u8],
    /// Already [`escaped`](crate::escaped). Under 1.0 a subscription may have no id.
    pub subscription: Option<&'a [u8]>,
    /// The `ack` header, which a 1.2 client returns as the `id` of its ACK or NACK.
    pub ack: Option<u64>,
    /// Takes the place of the one in the message's amendments.
    pub original_destination: Option<&'a Address>,
    pub redelivered: bool,
    /// Whether the message's group has just been handed to this consumer.
    pub first_for_consumer: bool,
    /// The subscription's `transformation` header.
    pub transformation: Option<&'a str>,
    pub temporaries: &'a dyn TemporaryNames,
}

impl<'a> Delivery<'a> {
    /// A first delivery that needs no acknowledgement.
    #[inline]
    pub fn new(version: Version, destination: &'a [u8], subscription: Option<&'a [u8]>) -> Self {
        Self {
            version,
            destination,
            subscription,
            ack: None,
            original_destination: None,
            redelivered: false,
            first_for_consumer: false,
            transformation: None,
            temporaries: &NoTemporaries,
        }
    }

    #[inline]
    fn begin(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"MESSAGE\ndestination:");
        out.extend_from_slice(self.destination);
        if let Some(subscription) = self.subscription {
            out.extend_from_slice(b"\nsubscription:");
            out.extend_from_slice(subscription);
        }
    }

    fn put_address(&self, out: &mut Vec<u8>, name: &[u8], address: &Address) {
        put_line(out, self.version, name, spell_destination(address, self.temporaries).as_bytes());
    }
}

/// The leading headers of the last frame in a run, which the next one nearly always repeats. It holds for one
/// output buffer, subscription and destination.
#[derive(Default)]
pub struct Run {
    /// The sender, expiry, priority and timestamp that they show.
    facts: Option<(u64, u64, u8, u64)>,
    place: Range<usize>,
}

/// Appends a MESSAGE frame whose `message-id` is [`Message::id`]. Writes nothing if the message cannot be decoded.
pub fn write_message(out: &mut Vec<u8>, message: &Message, delivery: &Delivery<'_>) -> Result<(), DecodeError> {
    write_next_message(out, message, delivery, &mut Run::default())
}

/// As [`write_message`], copying what it can from the frame before.
#[inline]
pub fn write_next_message(
    out: &mut Vec<u8>,
    message: &Message,
    delivery: &Delivery<'_>,
    run: &mut Run,
) -> Result<(), DecodeError> {
    let (envelope, amendments) = (&message.envelope, message.amendments());
    let bytes = match delivery.transformation {
        None => stored_form(message)?,
        transformation => &render(message, transformation)?,
    };
    let stored = Stored::read(bytes)?;

    out.reserve(OWN_HEADERS_BYTES + delivery.destination.len() + stored.tail.len());
    let facts = Some((envelope.serial.source, envelope.expires_ms, envelope.priority, envelope.timestamp_ms));
    if stored.has(MESSAGE_ID) {
        put_leading_headers(out, delivery, envelope);
    } else {
        if run.facts == facts {
            out.extend_from_within(run.place.clone());
        } else {
            let start = out.len();
            put_leading_headers(out, delivery, envelope);
            put_source(out, delivery.version, envelope.serial.source);
            *run = Run { facts, place: start..out.len() };
        }
        put_number(out, envelope.serial.sequence);
    }
    if let Some(ack) = delivery.ack {
        out.extend_from_slice(b"\nack:");
        put_number(out, ack);
    }
    out.push(b'\n');
    if envelope.persistent {
        out.extend_from_slice(b"persistent:true\n");
    }
    if delivery.redelivered {
        out.extend_from_slice(b"redelivered:true\n");
    }
    if delivery.first_for_consumer {
        out.extend_from_slice(b"JMSXGroupFirstForConsumer:true\n");
    }
    if let Some(address) = delivery.original_destination.or_else(|| amendments?.original_destination.as_ref()) {
        delivery.put_address(out, b"original-destination", address);
    }
    if let Some(address) = &stored.reply_to {
        delivery.put_address(out, b"reply-to", address);
    }
    if stored.has(ESCAPES) && delivery.version != Version::V1_2 {
        put_escaped_anew(out, delivery.version, &stored);
    } else {
        out.extend_from_slice(stored.tail);
    }
    out.extend_from_slice(FRAME_END);
    Ok(())
}

#[inline]
pub(crate) fn stored_form(message: &Message) -> Result<&[u8], DecodeError> {
    let is_ready =
        message.format() == FormatId::STOMP && message.amendments().is_none_or(|changes| changes.properties.is_empty());
    if is_ready { Ok(message.bytes()) } else { message.converted(FormatId::STOMP, || render(message, None)) }
}

/// Appends the empty MESSAGE that tells a browser that it has seen everything.
pub fn write_browse_end(out: &mut Vec<u8>, delivery: &Delivery<'_>) {
    delivery.begin(out);
    out.extend_from_slice(b"\nmessage-id:0\nbrowser:end\n\n");
    out.extend_from_slice(FRAME_END);
}

#[inline]
fn put_number(out: &mut Vec<u8>, number: u64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

fn put_leading_headers(out: &mut Vec<u8>, delivery: &Delivery<'_>, envelope: &Envelope) {
    delivery.begin(out);
    out.extend_from_slice(b"\nexpires:");
    put_number(out, envelope.expires_ms);
    out.extend_from_slice(b"\npriority:");
    out.push(b'0' + envelope.priority.min(9));
    out.extend_from_slice(b"\ntimestamp:");
    put_number(out, envelope.timestamp_ms);
}

/// A serial's text up to its sequence, with the colons escaped in advance.
fn put_source(out: &mut Vec<u8>, version: Version, source: u64) {
    let is_escaped = version != Version::V1_0;
    out.extend_from_slice(if is_escaped { b"\nmessage-id:ID\\ctl-" } else { b"\nmessage-id:ID:tl-" });
    put_number(out, source);
    out.extend_from_slice(if is_escaped { b"\\c1\\c1\\c" } else { b":1:1:" });
}

fn put_escaped_anew(out: &mut Vec<u8>, version: Version, stored: &Stored<'_>) {
    let mut lines = stored.lines();
    for (name, value) in lines.by_ref().map(split_line) {
        put_line(out, version, &unescape(Version::V1_2, name), &unescape(Version::V1_2, value));
    }
    out.push(b'\n');
    out.extend_from_slice(lines.rest);
}
