//! A message as a DDS sample. `idl/trunkline.idl` is the same for other languages.

use trunkline_dds::DdsType;
use trunkline_message::{
    self as common, Address, AddressKind, Body, DecodeError, Group, Headers, Message, Properties, Reader, Serial,
    USER_ID, Value,
};

use crate::limits::MESSAGE_BYTES_MAX;
use crate::{Fault, Result};

const GROUP_ID: &str = "JMSXGroupID";
const GROUP_SEQUENCE: &str = "JMSXGroupSeq";
/// What an envelope and an entry count for, beside their text and bytes.
const ENVELOPE_BYTES: usize = 384;
const ENTRY_BYTES: usize = 96;

#[derive(DdsType, Debug, Clone, Copy, Default, PartialEq, Eq)]
#[dds(name = "trunkline::BodyKind")]
pub enum BodyKind {
    #[default]
    #[dds(name = "BODY_NONE")]
    None,
    #[dds(name = "BODY_TEXT")]
    Text,
    #[dds(name = "BODY_BYTES")]
    Bytes,
    #[dds(name = "BODY_MAP")]
    Map,
    #[dds(name = "BODY_STREAM")]
    Stream,
    #[dds(name = "BODY_OBJECT")]
    Object,
    #[dds(name = "BODY_NULL_TEXT")]
    NullText,
}

#[derive(DdsType, Debug, Clone, Copy, Default, PartialEq, Eq)]
#[dds(name = "trunkline::ValueKind")]
pub enum ValueKind {
    #[default]
    #[dds(name = "VALUE_NULL")]
    Null,
    #[dds(name = "VALUE_BOOLEAN")]
    Boolean,
    #[dds(name = "VALUE_BYTE")]
    Byte,
    #[dds(name = "VALUE_SHORT")]
    Short,
    #[dds(name = "VALUE_INT")]
    Int,
    #[dds(name = "VALUE_LONG")]
    Long,
    #[dds(name = "VALUE_FLOAT")]
    Float,
    #[dds(name = "VALUE_DOUBLE")]
    Double,
    #[dds(name = "VALUE_CHAR")]
    Char,
    #[dds(name = "VALUE_STRING")]
    String,
    #[dds(name = "VALUE_BYTES")]
    Bytes,
    /// A list, a map, or a string with NUL, in the common model's own encoding.
    #[dds(name = "VALUE_ENCODED")]
    Encoded,
}

/// A property, or an item of a map or a stream. It is no union, since every language binding handles a struct. It is
/// appendable, since Cyclone DDS takes a final one only if its hash is the same on both sides.
#[derive(DdsType, Debug, Clone, Default, PartialEq)]
#[dds(name = "trunkline::Entry", appendable, nested)]
pub struct Entry {
    pub name: String,
    pub kind: ValueKind,
    pub integer: i64,
    pub real: f64,
    pub text: String,
    pub bytes: Vec<u8>,
}

#[derive(DdsType, Debug, Clone, Default, PartialEq)]
#[dds(name = "trunkline::Envelope", appendable)]
pub struct Envelope {
    pub body_kind: BodyKind,
    pub body: Vec<u8>,
    pub items: Vec<Entry>,
    pub properties: Vec<Entry>,
    pub persistent: bool,
    pub priority: u8,
    pub timestamp_ms: u64,
    pub expires_ms: u64,
    pub delivery_ms: u64,
    /// With `serial`, it makes the id of a message that has no `message_id`.
    pub source: u64,
    pub serial: u64,
    pub message_id: Option<String>,
    pub correlation_id: Option<String>,
    pub message_type: Option<String>,
    pub reply_to: Option<String>,
    /// Absent on a topic, whose name says it.
    pub destination: Option<String>,
    /// How many messages its transaction sent to this topic, or 0, and which of them it is.
    pub set_size: u32,
    pub set_index: u32,
}

impl Entry {
    pub fn new(name: impl Into<String>, value: Value) -> Self {
        let entry = Self { name: name.into(), ..Self::default() };
        match value {
            Value::Null => entry,
            Value::Bool(value) => Self { kind: ValueKind::Boolean, integer: value.into(), ..entry },
            Value::Byte(value) => Self { kind: ValueKind::Byte, integer: value.into(), ..entry },
            Value::Short(value) => Self { kind: ValueKind::Short, integer: value.into(), ..entry },
            Value::Int(value) => Self { kind: ValueKind::Int, integer: value.into(), ..entry },
            Value::Long(integer) => Self { kind: ValueKind::Long, integer, ..entry },
            Value::Char(value) => Self { kind: ValueKind::Char, integer: value.into(), ..entry },
            Value::Float(value) => Self { kind: ValueKind::Float, real: value.into(), ..entry },
            Value::Double(real) => Self { kind: ValueKind::Double, real, ..entry },
            Value::String(text) if !text.contains('\0') => Self { kind: ValueKind::String, text, ..entry },
            Value::Bytes(bytes) => Self { kind: ValueKind::Bytes, bytes, ..entry },
            other => {
                let mut bytes = Vec::new();
                other.encode(&mut bytes);
                Self { kind: ValueKind::Encoded, bytes, ..entry }
            }
        }
    }

    /// A number that is too wide for its kind keeps its value, and what cannot be decoded its bytes.
    pub fn into_pair(self) -> (String, Value) {
        let Self { name, kind, integer, real, text, bytes } = self;
        let wide = Value::Long(integer);
        let value = match kind {
            ValueKind::Null => Value::Null,
            ValueKind::Boolean => Value::Bool(integer != 0),
            ValueKind::Byte => integer.try_into().map_or(wide, Value::Byte),
            ValueKind::Short => integer.try_into().map_or(wide, Value::Short),
            ValueKind::Int => integer.try_into().map_or(wide, Value::Int),
            ValueKind::Long => wide,
            ValueKind::Char => integer.try_into().map_or(wide, Value::Char),
            ValueKind::Float => Value::Float(real as f32),
            ValueKind::Double => Value::Double(real),
            ValueKind::String => Value::String(text),
            ValueKind::Bytes => Value::Bytes(bytes),
            ValueKind::Encoded => Value::decode(&mut Reader::new(&bytes), 0).unwrap_or(Value::Bytes(bytes)),
        };
        (name, value)
    }
}

fn entries_of(properties: Properties) -> Vec<Entry> {
    properties.0.into_iter().map(|(name, value)| Entry::new(name, value)).collect()
}

fn properties_of(entries: Vec<Entry>) -> Properties {
    Properties(entries.into_iter().map(Entry::into_pair).collect())
}

impl Envelope {
    pub fn set_body(&mut self, body: Body) {
        (self.body_kind, self.body, self.items) = match body {
            Body::None => (BodyKind::None, Vec::new(), Vec::new()),
            Body::Text(None) => (BodyKind::NullText, Vec::new(), Vec::new()),
            Body::Text(Some(text)) => (BodyKind::Text, text.into_bytes(), Vec::new()),
            Body::Bytes(bytes) => (BodyKind::Bytes, bytes, Vec::new()),
            Body::Object(bytes) => (BodyKind::Object, bytes, Vec::new()),
            Body::Map(map) => (BodyKind::Map, Vec::new(), entries_of(map)),
            Body::Stream(values) => {
                (BodyKind::Stream, Vec::new(), values.into_iter().map(|value| Entry::new("", value)).collect())
            }
        };
    }

    /// Text that is not UTF-8 comes as bytes.
    #[inline]
    pub fn take_body(&mut self) -> Body {
        let (bytes, items) = (std::mem::take(&mut self.body), std::mem::take(&mut self.items));
        match self.body_kind {
            BodyKind::None => Body::None,
            BodyKind::NullText => Body::Text(None),
            BodyKind::Text => String::from_utf8(bytes)
                .map_or_else(|error| Body::Bytes(error.into_bytes()), |text| Body::Text(Some(text))),
            BodyKind::Bytes => Body::Bytes(bytes),
            BodyKind::Object => Body::Object(bytes),
            BodyKind::Map => Body::Map(properties_of(items)),
            BodyKind::Stream => Body::Stream(items.into_iter().map(|item| item.into_pair().1).collect()),
        }
    }

    pub fn id(&self) -> String {
        self.message_id.clone().unwrap_or_else(|| format!("{}:{}", id_prefix(self.source), self.serial))
    }

    /// Its group, and whether it closes that.
    pub fn group(&self) -> Option<(&str, bool)> {
        let property = |name| self.properties.iter().find(|entry| entry.name == name);
        let closes = || property(GROUP_SEQUENCE).is_some_and(|entry| entry.integer < 0);
        property(GROUP_ID).map(|entry| (entry.text.as_str(), closes()))
    }

    fn header_texts(&self) -> impl Iterator<Item = &String> {
        [&self.message_id, &self.correlation_id, &self.message_type, &self.reply_to, &self.destination]
            .into_iter()
            .flatten()
    }

    /// The memory that it takes, which is more than its size on the wire.
    pub fn size_bytes(&self) -> usize {
        let size = |entry: &Entry| ENTRY_BYTES + entry.name.len() + entry.text.len() + entry.bytes.len();
        let entries: usize = self.items.iter().chain(&self.properties).map(size).sum();
        ENVELOPE_BYTES + self.body.len() + entries + self.header_texts().map(String::len).sum::<usize>()
    }

    /// Refuses what DDS could not carry.
    pub fn check(&self) -> Result<()> {
        let names = self.items.iter().chain(&self.properties).map(|entry| &entry.name);
        if let Some(text) = names.chain(self.header_texts()).find(|text| text.contains('\0')) {
            let start: String = text.chars().take(80).collect();
            return Err(Fault::Invalid.because(format_args!("over DDS, no header or name holds NUL: {start:?}")));
        }
        match self.size_bytes() {
            ..=MESSAGE_BYTES_MAX => Ok(()),
            size => Err(Fault::Limit
                .because(format_args!("the message has {size} bytes, above the limit of {MESSAGE_BYTES_MAX}"))),
        }
    }

    /// Sets all but the id.
    pub fn set_headers(&mut self, headers: Headers) {
        let Headers { correlation_id, reply_to, message_type, user_id, group_id, mut properties, .. } = headers;
        user_id.into_iter().for_each(|user| properties.set(USER_ID, user));
        if let Some(group) = group_id {
            properties.set(GROUP_ID, group);
            properties.set(GROUP_SEQUENCE, Value::Int(headers.group_sequence));
        }
        (self.correlation_id, self.message_type) = (correlation_id, message_type);
        (self.reply_to, self.properties) = (reply_to.map(|address| address.to_string()), entries_of(properties));
    }

    /// Whether [`Self::take_headers`] would give nothing.
    #[inline]
    pub fn is_bare(&self) -> bool {
        self.properties.is_empty() && [&self.correlation_id, &self.message_type, &self.reply_to] == [&None; 3]
    }

    /// All but the id.
    pub fn take_headers(&mut self) -> Headers {
        let mut properties = properties_of(std::mem::take(&mut self.properties));
        let mut text = |name| properties.remove(name).and_then(|value| value.as_str().map(str::to_owned));
        let (group_id, user_id) = (text(GROUP_ID), text(USER_ID));
        let group_sequence = properties.remove(GROUP_SEQUENCE).and_then(|value| value.to_i64()?.try_into().ok());
        Headers {
            correlation_id: self.correlation_id.take(),
            reply_to: self.reply_to.take().map(|text| Address::parse(&text, AddressKind::Queue)),
            message_type: self.message_type.take(),
            user_id,
            group_id,
            group_sequence: group_sequence.unwrap_or(0),
            properties,
            ..Headers::default()
        }
    }

    pub fn of_message(message: &Message) -> std::result::Result<Self, DecodeError> {
        let common::Envelope { persistent, priority, timestamp_ms, expires_ms, .. } = message.envelope;
        let message_id = Some(message.id().into_owned());
        let mut envelope = Self { persistent, priority, timestamp_ms, expires_ms, message_id, ..Self::default() };
        envelope.set_headers(message.headers()?.clone());
        envelope.set_body(message.body()?);
        Ok(envelope)
    }

    pub fn into_message(mut self, destination: Address, serial: Serial, now_ms: u64) -> Message {
        let (headers, body) = (Headers { message_id: Some(self.id()), ..self.take_headers() }, self.take_body());
        let envelope = common::Envelope {
            persistent: self.persistent,
            priority: self.priority.min(9),
            timestamp_ms: self.timestamp_ms,
            expires_ms: self.expires_ms,
            group: headers.group_id.as_ref().map(|id| Group::new(id.as_bytes(), headers.group_sequence)),
            has_directives: headers.properties.iter().any(|(name, _)| is_directive(name)),
            ..common::Envelope::new(destination, serial, now_ms)
        };
        Message::native(envelope, &headers, &body)
    }
}

/// With a colon and a number, it has the shape of an OpenWire message id.
pub fn id_prefix(source: u64) -> String {
    format!("ID:dds-{source:016x}:1:1")
}

/// Whether a property of this name instructs a broker.
pub fn is_directive(name: &str) -> bool {
    name.starts_with("AMQ_") || name == "ActiveMQ.Retain"
}
