//! The sections of a message that came in another protocol.

use trunkline_message::{Address, Body, DecodeError, Headers, Message, Reader, Value};

use super::sections::{Properties, Sections};
use super::{ANNOTATION_PREFIX, CONTENT_ENCODING, CONTENT_TYPE, FOOTER_PREFIX, REPLY_TO_GROUP_ID};
use super::{BODY_TYPE, BYTES_MESSAGE, MAP_MESSAGE, OBJECT_MESSAGE, PLAIN_MESSAGE, STREAM_MESSAGE, TEXT_MESSAGE};
use super::{DESTINATION_TYPE, Incoming, JAVA_OBJECT, NATIVE, REPLY_TO_TYPE, ids};
use crate::composite::Timestamp;
use crate::{Composite, Encoded, Put, Symbol, descriptor};

/// Everything after the header, which differs with each delivery.
pub(super) fn sections(message: &Message) -> Result<Vec<u8>, DecodeError> {
    let headers = message.headers()?;
    let body = match (message.body()?, &headers.notice) {
        (Body::None, Some(notice)) => Body::Map(notice.details.clone()),
        (body, _) => body,
    };
    let mut out = Vec::with_capacity(message.bytes().len() + 128);
    let native = native_sections(headers, &body);
    let body_type =
        native.as_ref().map_or(Some(body_type(&body)), |native| native.annotations.get(BODY_TYPE)?.integer());
    put_annotations(&mut out, message, headers, body_type);
    put_properties(&mut out, message, headers, &body)?;
    let mut own = headers.properties.iter().filter(|(name, _)| !name.starts_with("JMS_AMQP_")).peekable();
    if own.peek().is_some() {
        out.put_descriptor(descriptor::APPLICATION_PROPERTIES);
        out.put_map(|out| put_entries(out, own, Put::put_string));
    }
    match native {
        Some(native) => out.extend_from_slice(native.body),
        None => put_body(&mut out, &body),
    }
    if with_prefix(headers, FOOTER_PREFIX).next().is_some() {
        out.put_descriptor(descriptor::FOOTER);
        out.put_map(|out| put_entries(out, with_prefix(headers, FOOTER_PREFIX), Put::put_symbol));
    }
    Ok(out)
}

fn with_prefix<'a>(headers: &'a Headers, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
    headers.properties.iter().filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value)))
}

/// The sections in a bytes message that is marked as holding some: a body, or from ActiveMQ a whole message. Only the
/// body is used, so that nobody gets a user id past the broker. ActiveMQ's `raw` transformer does not copy the rest to
/// the headers, and so its messages stay bytes.
fn native_sections<'a>(headers: &Headers, body: &'a Body) -> Option<Sections<'a>> {
    let is_set = |name| headers.properties.get(name).is_some_and(Value::is_true);
    let Body::Bytes(bytes) = body else { return None };
    let sections = is_set(NATIVE).then(|| Incoming::read(bytes).ok())??.sections;
    let is_body = !bytes.is_empty() && sections.body.len() == bytes.len();
    (is_body || is_set("JMS_AMQP_HEADER") || is_set("JMS_AMQP_PROPERTIES")).then_some(sections)
}

fn body_type(body: &Body) -> i64 {
    match body {
        Body::None => PLAIN_MESSAGE,
        Body::Text(_) => TEXT_MESSAGE,
        Body::Bytes(_) => BYTES_MESSAGE,
        Body::Map(_) => MAP_MESSAGE,
        Body::Stream(_) => STREAM_MESSAGE,
        Body::Object(_) => OBJECT_MESSAGE,
    }
}

fn put_annotations(out: &mut Vec<u8>, message: &Message, headers: &Headers, body_type: Option<i64>) {
    let kind = |address: &Address| Value::Byte(address.kind as i8);
    let mapping = [
        (BODY_TYPE, body_type.map(|code| Value::Byte(code as i8))),
        (DESTINATION_TYPE, Some(kind(&message.envelope.destination))),
        (REPLY_TO_TYPE, headers.reply_to.as_ref().map(kind)),
    ];
    let given = with_prefix(headers, ANNOTATION_PREFIX).filter(|(name, _)| !name.starts_with("x-opt-jms-"));
    let entries = mapping.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?))).chain(given);
    out.put_descriptor(descriptor::MESSAGE_ANNOTATIONS);
    out.put_map(|out| put_entries(out, entries, Put::put_symbol));
}

fn put_properties(out: &mut Vec<u8>, message: &Message, headers: &Headers, body: &Body) -> Result<(), DecodeError> {
    let envelope = &message.envelope;
    let property = |name| headers.properties.get(name).and_then(Value::as_str);
    let (message_id, correlation_id) = (ids::encode(&message.id()), headers.correlation_id.as_deref().map(ids::encode));
    let (to, reply_to) = (envelope.destination.to_string(), headers.reply_to.as_ref().map(Address::to_string));
    let object_type = matches!(body, Body::Object(_)).then_some(JAVA_OBJECT);
    let properties = Properties {
        message_id: Some(Encoded::read(&mut Reader::new(&message_id))?),
        user_id: property(USER_ID).or(headers.user_id.as_deref()).map(str::as_bytes),
        to: Some(string(&to)),
        subject: headers.message_type.as_deref().map(string),
        reply_to: reply_to.as_deref().map(string),
        correlation_id: correlation_id.as_deref().map(|id| Encoded::read(&mut Reader::new(id))).transpose()?,
        content_type: object_type.or(property(CONTENT_TYPE)).map(Symbol),
        content_encoding: property(CONTENT_ENCODING).map(Symbol),
        absolute_expiry_time: timestamp(envelope.expires_ms),
        creation_time: timestamp(envelope.timestamp_ms),
        group_id: headers.group_id.as_deref().map(string),
        group_sequence: Some(headers.group_sequence.cast_unsigned()).filter(|sequence| *sequence != 0),
        reply_to_group_id: property(REPLY_TO_GROUP_ID).map(string),
    };
    properties.encode(out);
    Ok(())
}

/// A property that the broker may set, and that AMQP keeps among its fixed ones.
pub(super) const USER_ID: &str = "JMSXUserID";

pub(super) fn string(text: &str) -> Encoded<'_> {
    Encoded { descriptors: &[], code: if text.len() <= 0xff { 0xa1 } else { 0xb1 }, data: text.as_bytes() }
}

/// Zero means none.
pub(super) fn timestamp(time_ms: u64) -> Option<Timestamp> {
    (time_ms != 0).then_some(Timestamp(time_ms.try_into().unwrap_or(i64::MAX)))
}

fn put_body(out: &mut Vec<u8>, body: &Body) {
    let is_data = matches!(body, Body::Bytes(_) | Body::Object(_));
    out.put_descriptor(if is_data { descriptor::DATA } else { descriptor::AMQP_VALUE });
    match body {
        Body::None | Body::Text(None) => out.put_null(),
        Body::Text(Some(text)) => out.put_string(text),
        // Qpid JMS deserialises whatever is there, so a missing object must be Java's serialised null.
        Body::Object(bytes) if bytes.is_empty() => out.put_binary(&[0xac, 0xed, 0, 5, 0x70]),
        Body::Bytes(bytes) | Body::Object(bytes) => out.put_binary(bytes),
        Body::Map(map) => out.put_map(|out| put_entries(out, map.iter(), Put::put_string)),
        Body::Stream(values) => put_values(out, values),
    }
}

pub(super) fn put_entries<'a>(
    out: &mut Vec<u8>,
    entries: impl Iterator<Item = (&'a str, &'a Value)>,
    put_key: fn(&mut Vec<u8>, &str),
) -> usize {
    entries.fold(0, |count, (name, value)| {
        put_key(out, name);
        put_value(out, value);
        count + 1
    })
}

fn put_values(out: &mut Vec<u8>, values: &[Value]) {
    out.put_list(|out| {
        values.iter().for_each(|value| put_value(out, value));
        values.len()
    });
}

fn put_value(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null => out.put_null(),
        Value::Bool(value) => out.put_bool(*value),
        Value::Byte(number) => out.put_fixed(0x51, &number.to_be_bytes()),
        Value::Short(number) => out.put_fixed(0x61, &number.to_be_bytes()),
        Value::Int(number) => out.put_int(*number),
        Value::Long(number) => out.put_long(*number),
        Value::Float(number) => out.put_fixed(0x72, &number.to_be_bytes()),
        Value::Double(number) => out.put_fixed(0x82, &number.to_be_bytes()),
        Value::Char(unit) => out.put_fixed(0x73, &u32::from(*unit).to_be_bytes()),
        Value::String(text) => out.put_string(text),
        Value::Bytes(bytes) => out.put_binary(bytes),
        Value::List(values) => put_values(out, values),
        Value::Map(map) => out.put_map(|out| put_entries(out, map.iter(), Put::put_string)),
    }
}
