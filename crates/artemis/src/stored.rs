//! A Core message as the broker keeps it, and its way to and from the common model.
//!
//! The stored form is a layout number, the head as a current client writes it, and the body up to the end. The
//! envelope has the destination, so the head has no address and no routing type.

use trunkline_message::convert::scalar_text;
use trunkline_message::{
    Body, DecodeError, Envelope, Format, FormatId, Group, Headers, Message, Reader, USER_ID, Value,
};

use crate::fields::{from_utf16, spells, starts_with};
use crate::properties::{PropertyWriter, from_hornetq};
use crate::{Dialect, Head, RawProperties, Routing, WireMessage, body, large, property};

const LAYOUT: u8 = 1;
const PRIORITY_MAX: i8 = 9;
/// How the other protocols spell a correlation id that is bytes.
const BINARY_ID_PREFIX: &str = "AMQP_BINARY:";

pub static FORMAT: &dyn Format = &Core;

struct Core;

impl Format for Core {
    fn id(&self) -> FormatId {
        FormatId::CORE
    }

    fn headers(&self, bytes: &[u8]) -> Result<Headers, DecodeError> {
        let head = split(bytes)?.head;
        let mut headers = Headers { message_id: head.user_id.map(spell_id), ..Headers::default() };
        for (name, value) in head.properties.iter() {
            match name.as_str() {
                property::CORRELATION_ID => headers.correlation_id = correlation_text(&value),
                property::REPLY_TO => headers.reply_to = value.as_str().map(|to| Dialect::CURRENT.read_reply_to(to)),
                property::TYPE => headers.message_type = text_of(&value),
                property::GROUP_ID => headers.group_id = text_of(&value),
                property::GROUP_SEQUENCE => headers.group_sequence = sequence_of(&value),
                property::USER => headers.user_id = text_of(&value),
                property::DELIVERY_TIME => {}
                name if large::is_about_transfer(name) => {}
                _ => headers.properties.0.push((name, value)),
            }
        }
        Ok(headers)
    }

    fn body(&self, bytes: &[u8]) -> Result<Body, DecodeError> {
        let WireMessage { head, body } = split(bytes)?;
        body::read(head.kind, large::inflated(&head, body)?.as_deref().unwrap_or(body))
    }
}

#[inline]
fn split(stored: &[u8]) -> Result<WireMessage<'_>, DecodeError> {
    let (mut reader, field) = (Reader::new(stored), "the layout of a Core message");
    match reader.u8(field)? {
        LAYOUT => Ok(WireMessage { head: Head::read(&mut reader)?, body: reader.rest() }),
        code => Err(DecodeError::UnknownCode { field, code: code.into() }),
    }
}

/// A message that has just been sent, on its way to the stored form.
pub struct Arrival<'a> {
    head: Head<'a>,
    stored: Vec<u8>,
    /// With none, it is for every queue on its address.
    pub routing: Option<Routing>,
    /// 0 for at once.
    pub deliver_at_ms: u64,
    /// A hash of its `_AMQ_DUPL_ID`.
    pub duplicate_id: Option<u32>,
    group_id: Option<String>,
    group_sequence: i32,
    has_directives: bool,
    has_reply_to: bool,
    names_user: bool,
}

impl<'a> Arrival<'a> {
    #[inline]
    pub fn new(WireMessage { head, body }: WireMessage<'a>, dialect: Dialect) -> Self {
        let mut arrival = Self {
            head,
            stored: Vec::new(),
            routing: None,
            deliver_at_ms: 0,
            duplicate_id: None,
            group_id: None,
            group_sequence: 0,
            has_directives: false,
            has_reply_to: false,
            names_user: false,
        };
        let mut modern = Vec::new();
        let properties = match dialect.is_legacy() {
            true => modernise(head.properties, dialect, &mut modern),
            false => head.properties,
        };
        let mut stored = Vec::with_capacity(64 + properties.size_bytes() + body.len());
        stored.push(LAYOUT);
        Head { id: 0, ..head }.write_headers(None, &mut stored);
        PropertyWriter::write(&mut stored, |kept| {
            for (name, value) in properties.entries() {
                if spells(name, property::ROUTING) {
                    arrival.routing = value.to_value().to_i64().and_then(|code| Routing::from_code(code as u8));
                } else if !spells(name, property::CONNECTION_ID) {
                    arrival.note(name, || value.to_value());
                    kept.copy(name, value);
                }
            }
        });
        stored.extend_from_slice(body);
        Self { stored, ..arrival }
    }

    fn note(&mut self, name: &[u8], value: impl FnOnce() -> Value) {
        let is = |known| spells(name, known);
        if is(property::REPLY_TO) {
            self.has_reply_to = true;
        } else if is(property::GROUP_ID) {
            self.group_id = text_of(&value());
        } else if is(property::GROUP_SEQUENCE) {
            self.group_sequence = sequence_of(&value());
        } else if is(property::DELIVERY_TIME) {
            self.deliver_at_ms = value().to_i64().map_or(0, milliseconds);
        } else if is(property::DUPLICATE_ID) {
            let [a, b, c, d, ..] = md5::compute(correlation_text(&value()).unwrap_or_default()).0;
            (self.duplicate_id, self.has_directives) = (Some(u32::from_le_bytes([a, b, c, d])), true);
        } else {
            self.names_user |= is(property::USER) || is(USER_ID);
            self.has_directives |= starts_with(name, "AMQ_") || is("ActiveMQ.Retain");
        }
    }

    /// `envelope` gives the destination, the serial and the time of receipt.
    #[inline]
    pub fn into_message(self, envelope: Envelope) -> Message {
        let envelope = Envelope {
            persistent: self.head.durable,
            priority: self.head.priority.clamp(0, PRIORITY_MAX).cast_unsigned(),
            timestamp_ms: milliseconds(self.head.timestamp_ms),
            expires_ms: milliseconds(self.head.expires_ms),
            group: self.group_id.map(|id| Group::new(id.as_bytes(), self.group_sequence)),
            has_directives: self.has_directives,
            has_reply_to: self.has_reply_to,
            names_user: self.names_user,
            ..envelope
        };
        Message::new(envelope, FORMAT, self.stored.into())
    }
}

/// A legacy client's properties under today's names.
fn modernise<'a>(properties: RawProperties<'_>, dialect: Dialect, out: &'a mut Vec<u8>) -> RawProperties<'a> {
    PropertyWriter::write(out, |modern| {
        for (name, value) in properties.entries() {
            let (name, value) = (from_utf16(name), value.to_value());
            // HornetQ's `setObjectProperty` leaves this name as it is, unlike its `setStringProperty`.
            if name == "JMSXGroupID" {
                modern.put(property::GROUP_ID, &value);
            }
            match value.as_str().filter(|_| name == property::REPLY_TO) {
                Some(reply_to) => modern.put(&name, &dialect.read_reply_to(reply_to).to_string().into()),
                None => modern.put(&if dialect.is_hornetq { from_hornetq(name) } else { name }, &value),
            }
        }
    });
    RawProperties::read(&mut Reader::new(out)).expect("they have just been written")
}

/// Any message as Core has it, with no address. The amendments of one that came by Core are not applied.
#[inline]
pub fn core_form(message: &Message) -> Result<WireMessage<'_>, DecodeError> {
    if message.format() == FormatId::CORE {
        split(message.bytes())
    } else {
        split(message.converted(FormatId::CORE, || convert(message))?)
    }
}

fn convert(message: &Message) -> Result<Vec<u8>, DecodeError> {
    let (headers, body, id) = (message.headers()?, message.body()?, message.id());
    let mut out = vec![LAYOUT];
    Head { user_id: Some(uuid_for(&id)), kind: body::kind_of(&body), ..Head::default() }.write_headers(None, &mut out);
    let text = |text: &Option<String>| text.as_deref().map(Value::from);
    let reserved = [
        (property::CORRELATION_ID, text(&headers.correlation_id)),
        (property::REPLY_TO, headers.reply_to.as_ref().map(|address| address.to_string().into())),
        (property::TYPE, text(&headers.message_type)),
        (property::GROUP_ID, text(&headers.group_id)),
        (property::GROUP_SEQUENCE, (headers.group_sequence != 0).then_some(Value::Int(headers.group_sequence))),
        (property::USER, text(&headers.user_id).or_else(|| headers.properties.get(USER_ID).cloned())),
        (property::FOREIGN_ID, read_id(&id).is_none().then(|| (*id).into())),
    ];
    // A property of one of these names would pass for the header, or instruct the client.
    let is_ordinary = |name: &str| {
        reserved.iter().all(|(known, _)| *known != name)
            && ![USER_ID, property::ROUTING, property::END_OF_DELIVERY].contains(&name)
            && !name.starts_with("_AMQ_LARGE_")
            && !name.starts_with("_HQ_LARGE_")
    };
    PropertyWriter::write(&mut out, |to| {
        headers.properties.iter().filter(|(name, _)| is_ordinary(name)).for_each(|(name, value)| to.put(name, value));
        for (name, value) in &reserved {
            value.iter().for_each(|value| to.put(name, value));
        }
    });
    body::write(&body, &mut out);
    Ok(out)
}

fn spell_id(uuid: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(uuid));
    format!("ID:{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
}

fn read_id(id: &str) -> Option<[u8; 16]> {
    let uuid = u128::from_str_radix(&id.strip_prefix("ID:")?.replace('-', ""), 16).ok()?.to_be_bytes();
    (spell_id(uuid) == id).then_some(uuid)
}

/// The UUID that an id spells, or else one that is the same on every delivery.
pub(crate) fn uuid_for(id: &str) -> [u8; 16] {
    read_id(id).unwrap_or_else(|| md5::compute(id).0)
}

fn text_of(value: &Value) -> Option<String> {
    scalar_text(value).map(Into::into)
}

fn sequence_of(value: &Value) -> i32 {
    value.to_i64().unwrap_or(0) as i32
}

fn milliseconds(time_ms: i64) -> u64 {
    time_ms.max(0).cast_unsigned()
}

fn correlation_text(value: &Value) -> Option<String> {
    let Value::Bytes(bytes) = value else { return text_of(value) };
    Some(bytes.iter().fold(BINARY_ID_PREFIX.to_owned(), |text, byte| text + &format!("{byte:02X}")))
}
