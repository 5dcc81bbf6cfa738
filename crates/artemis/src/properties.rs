//! Artemis's `TypedProperties`, which are a message's properties and a map's body.

use trunkline_message::convert::write_json;
use trunkline_message::{DecodeError, Reader, Value};

use crate::fields::{from_utf16, put_simple, put_size, put_sized, set_size, simple, sized, spells};

/// The names that have a meaning, as Artemis spells them.
pub mod property {
    pub const CORRELATION_ID: &str = "JMSCorrelationID";
    pub const REPLY_TO: &str = "JMSReplyTo";
    pub const TYPE: &str = "JMSType";
    pub const GROUP_ID: &str = "_AMQ_GROUP_ID";
    pub const GROUP_SEQUENCE: &str = "_AMQ_GROUP_SEQUENCE";
    pub const USER: &str = "_AMQ_VALIDATED_USER";
    pub const ROUTING: &str = "_AMQ_ROUTING_TYPE";
    pub const CONNECTION_ID: &str = "__AMQ_CID";
    pub const DELIVERY_TIME: &str = "_AMQ_SCHED_DELIVERY";
    pub const DUPLICATE_ID: &str = "_AMQ_DUPL_ID";
    pub const LAST_VALUE: &str = "_AMQ_LVQ_NAME";
    pub const ORIGINAL_ADDRESS: &str = "_AMQ_ORIG_ADDRESS";
    pub const ORIGINAL_QUEUE: &str = "_AMQ_ORIG_QUEUE";
    /// Another protocol's message id, which does not fit the UUID that Core has for one.
    pub const FOREIGN_ID: &str = "NATIVE_MESSAGE_ID";
    /// Marks the end of a forced delivery.
    pub const END_OF_DELIVERY: &str = "_hornetq.forced.delivery.seq";
}

/// The names that HornetQ spells otherwise than by `_HQ_` for `_AMQ_`.
const HORNETQ_NAMES: [(&str, &str); 3] =
    [("__HQ_CID", property::CONNECTION_ID), ("JMSXGroupSeq", property::GROUP_SEQUENCE), ("JMSXUserID", property::USER)];

pub(crate) fn from_hornetq(name: String) -> String {
    let special = HORNETQ_NAMES.iter().find(|(theirs, _)| *theirs == name).map(|(_, ours)| (*ours).to_owned());
    special.or_else(|| Some(format!("_AMQ_{}", name.strip_prefix("_HQ_")?))).unwrap_or(name)
}

pub(crate) fn to_hornetq(name: String) -> String {
    let special = HORNETQ_NAMES.iter().find(|(_, ours)| *ours == name).map(|(theirs, _)| (*theirs).to_owned());
    special.or_else(|| Some(format!("_HQ_{}", name.strip_prefix("_AMQ_")?))).unwrap_or(name)
}

const NULL: u8 = 0;
const BOOLEAN: u8 = 2;
const BYTE: u8 = 3;
const BYTES: u8 = 4;
const SHORT: u8 = 5;
const INT: u8 = 6;
const LONG: u8 = 7;
const FLOAT: u8 = 8;
const DOUBLE: u8 = 9;
pub(crate) const STRING: u8 = 10;
const CHAR: u8 = 11;

/// One checked value, with its tag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RawValue<'a>(&'a [u8]);

impl<'a> RawValue<'a> {
    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
        let (start, field) = (reader.rest(), "a value");
        match reader.u8(field)? {
            NULL => reader.take(0, field),
            BOOLEAN | BYTE => reader.take(1, field),
            SHORT | CHAR => reader.take(2, field),
            INT | FLOAT => reader.take(4, field),
            LONG | DOUBLE => reader.take(8, field),
            BYTES => sized(reader, field),
            STRING => simple(reader, field),
            code => Err(DecodeError::UnknownCode { field: "the type of a value", code: code.into() }),
        }?;
        Ok(Self(&start[..start.len() - reader.rest().len()]))
    }

    pub fn to_value(self) -> Value {
        let (mut reader, field) = (Reader::new(&self.0[1..]), "a value");
        let value = match self.0[0] {
            BOOLEAN => reader.u8(field).map(|byte| Value::Bool(byte != 0)),
            BYTE => reader.i8(field).map(Value::Byte),
            SHORT => reader.i16(field).map(Value::Short),
            CHAR => reader.u16(field).map(Value::Char),
            INT => reader.i32(field).map(Value::Int),
            FLOAT => reader.f32(field).map(Value::Float),
            LONG => reader.i64(field).map(Value::Long),
            DOUBLE => reader.f64(field).map(Value::Double),
            BYTES => sized(&mut reader, field).map(|bytes| Value::Bytes(bytes.to_vec())),
            STRING => sized(&mut reader, field).map(|bytes| Value::String(from_utf16(bytes))),
            _ => Ok(Value::Null),
        };
        value.expect("it was checked when it was read")
    }
}

/// Lists and maps, which Core does not have, become JSON.
pub(crate) fn put_value(value: &Value, out: &mut Vec<u8>) {
    let mut tagged = |tag: u8, bytes: &[u8]| {
        out.push(tag);
        out.extend_from_slice(bytes);
    };
    match value {
        Value::Null => tagged(NULL, &[]),
        Value::Bool(value) => tagged(BOOLEAN, &[u8::from(*value)]),
        Value::Byte(value) => tagged(BYTE, &value.to_be_bytes()),
        Value::Short(value) => tagged(SHORT, &value.to_be_bytes()),
        Value::Char(value) => tagged(CHAR, &value.to_be_bytes()),
        Value::Int(value) => tagged(INT, &value.to_be_bytes()),
        Value::Float(value) => tagged(FLOAT, &value.to_be_bytes()),
        Value::Long(value) => tagged(LONG, &value.to_be_bytes()),
        Value::Double(value) => tagged(DOUBLE, &value.to_be_bytes()),
        Value::Bytes(bytes) => {
            out.push(BYTES);
            put_sized(bytes, out);
        }
        Value::String(text) => {
            out.push(STRING);
            put_simple(text, out);
        }
        Value::List(_) | Value::Map(_) => put_value(&write_json(value).into(), out),
    }
}

/// Checked properties, as they were encoded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RawProperties<'a> {
    count: u32,
    entries: &'a [u8],
}

impl<'a> RawProperties<'a> {
    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
        let count = reader.optional("properties", |reader| reader.u32("properties"))?.unwrap_or(0);
        let start = reader.rest();
        (0..count).try_for_each(|_| read_entry(reader).map(drop))?;
        Ok(Self { count, entries: &start[..start.len() - reader.rest().len()] })
    }

    pub fn size_bytes(self) -> usize {
        self.entries.len()
    }

    pub(crate) fn write(self, out: &mut Vec<u8>) {
        out.push(1);
        out.extend_from_slice(&self.count.to_be_bytes());
        out.extend_from_slice(self.entries);
    }

    /// Each name, in UTF-16, with its value.
    #[inline]
    pub(crate) fn entries(self) -> impl Iterator<Item = (&'a [u8], RawValue<'a>)> {
        let mut reader = Reader::new(self.entries);
        (0..self.count).map_while(move |_| read_entry(&mut reader).ok())
    }

    pub fn get(self, name: &str) -> Option<Value> {
        self.entries().find(|(key, _)| spells(key, name)).map(|(_, value)| value.to_value())
    }

    pub fn iter(self) -> impl Iterator<Item = (String, Value)> {
        self.entries().map(|(name, value)| (from_utf16(name), value.to_value()))
    }
}

#[inline]
fn read_entry<'a>(reader: &mut Reader<'a>) -> Result<(&'a [u8], RawValue<'a>), DecodeError> {
    Ok((simple(reader, "the name of a property")?, RawValue::read(reader)?))
}

pub(crate) struct PropertyWriter<'a> {
    out: &'a mut Vec<u8>,
    count: usize,
}

impl PropertyWriter<'_> {
    #[inline]
    pub fn write(out: &mut Vec<u8>, fill: impl FnOnce(&mut PropertyWriter<'_>)) {
        out.push(1);
        let start = out.len();
        put_size(0, out);
        let mut writer = PropertyWriter { out, count: 0 };
        fill(&mut writer);
        set_size(writer.count, start, writer.out);
    }

    #[inline]
    pub fn copy(&mut self, name: &[u8], value: RawValue<'_>) {
        self.count += 1;
        put_sized(name, self.out);
        self.out.extend_from_slice(value.0);
    }

    pub fn put(&mut self, name: &str, value: &Value) {
        self.count += 1;
        put_simple(name, self.out);
        put_value(value, self.out);
    }
}
