//! The bodies of JMS's five kinds of message.

use trunkline_message::convert::write_json;
use trunkline_message::{Body, DecodeError, Properties, Reader, Value};

use crate::fields::{Encoding, Nullable, Simple, Text, put_sized, sized};
use crate::properties::{PropertyWriter, STRING, put_value};
use crate::{Dialect, RawProperties, RawValue};

const PLAIN: u8 = 0;
const OBJECT: u8 = 2;
const TEXT: u8 = 3;
const BYTES: u8 = 4;
const MAP: u8 = 5;
const STREAM: u8 = 6;

pub(crate) fn read(kind: u8, bytes: &[u8]) -> Result<Body, DecodeError> {
    let (reader, field) = (&mut Reader::new(bytes), "the body");
    Ok(match kind {
        PLAIN if bytes.is_empty() => Body::None,
        OBJECT if bytes.is_empty() => Body::Object(Vec::new()),
        TEXT if bytes.is_empty() => Body::Text(None),
        MAP if bytes.is_empty() => Body::Map(Properties::default()),
        OBJECT => Body::Object(sized(reader, field)?.to_vec()),
        TEXT => Body::Text(<Nullable<Simple>>::read(reader, Dialect::CURRENT, field)?),
        MAP => Body::Map(Properties(RawProperties::read(reader)?.iter().collect())),
        STREAM => {
            let items = std::iter::from_fn(|| (!reader.is_empty()).then(|| read_item(reader)));
            Body::Stream(items.collect::<Result<_, _>>()?)
        }
        // The core API puts whatever it likes in a plain message.
        _ => Body::Bytes(bytes.to_vec()),
    })
}

/// A stream's values are like those of properties, but for its strings.
fn read_item(reader: &mut Reader<'_>) -> Result<Value, DecodeError> {
    let [STRING, rest @ ..] = reader.rest() else { return RawValue::read(reader).map(RawValue::to_value) };
    *reader = Reader::new(rest);
    let text: Option<String> = <Nullable<Text>>::read(reader, Dialect::CURRENT, "a string in a stream")?;
    Ok(text.map_or(Value::Null, Value::String))
}

pub(crate) fn kind_of(body: &Body) -> u8 {
    match body {
        Body::None => PLAIN,
        Body::Object(_) => OBJECT,
        Body::Text(_) => TEXT,
        Body::Bytes(_) => BYTES,
        Body::Map(_) => MAP,
        Body::Stream(_) => STREAM,
    }
}

pub(crate) fn write(body: &Body, out: &mut Vec<u8>) {
    match body {
        Body::None => {}
        Body::Object(bytes) if bytes.is_empty() => {}
        Body::Object(bytes) => put_sized(bytes, out),
        Body::Text(text) => <Nullable<Simple>>::write(text, Dialect::CURRENT, out),
        Body::Bytes(bytes) => out.extend_from_slice(bytes),
        Body::Map(map) => PropertyWriter::write(out, |to| map.iter().for_each(|(name, value)| to.put(name, value))),
        Body::Stream(items) => items.iter().for_each(|item| write_item(item, out)),
    }
}

fn write_item(item: &Value, out: &mut Vec<u8>) {
    let text = match item {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::List(_) | Value::Map(_) => Some(write_json(item)),
        _ => return put_value(item, out),
    };
    out.push(STRING);
    <Nullable<Text>>::write(&text, Dialect::CURRENT, out);
}
