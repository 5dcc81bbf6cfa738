//! What an AMQP message says in the common model.

use trunkline_message::{self as common, Body, DecodeError, Headers, NESTING_MAX};

use super::sections::Sections;
use super::{ANNOTATION_PREFIX, CONTENT_ENCODING, CONTENT_TYPE, FOOTER_PREFIX, REPLY_TO_GROUP_ID, SCHEDULE};
use super::{BODY_TYPE, BYTES_MESSAGE, MAP_MESSAGE, OBJECT_MESSAGE, PLAIN_MESSAGE, STREAM_MESSAGE, TEXT_MESSAGE};
use super::{JAVA_OBJECT, NATIVE, REPLY_TO_TYPE, ids};
use crate::{Encoded, Items, Value, descriptor};

/// A value of one byte takes some thirty once converted. A body with more stays in its AMQP encoding, and headers
/// with more are unreadable to selectors and other protocols.
const VALUES_MAX: usize = 1 << 22;

pub(super) fn headers(sections: &Sections<'_>) -> Result<Headers, DecodeError> {
    let count = count_values([sections.application_properties, sections.annotations, sections.footer], 0);
    if count > VALUES_MAX {
        let (size, max) = (count as u64, VALUES_MAX as u64);
        return Err(DecodeError::OverLimit { field: "the number of values in the headers", size, max });
    }
    let fields = sections.properties()?;
    let text = |field: Option<Encoded<'_>>| field?.text_bytes().map(lossy);
    let mut properties = Vec::new();
    for (prefix, section) in [
        ("", sections.application_properties),
        (ANNOTATION_PREFIX, sections.annotations),
        (FOOTER_PREFIX, sections.footer),
    ] {
        properties.extend(section.entries().filter_map(|(key, value)| {
            let name = String::from_utf8_lossy(key.text_bytes()?);
            let is_mapped = prefix == ANNOTATION_PREFIX && name.starts_with("x-opt-jms-");
            (!is_mapped).then_some(([prefix, &name].concat(), convert(value, 0)?))
        }));
    }
    let extras = [
        (CONTENT_TYPE, fields.content_type.map(|symbol| symbol.0.to_owned())),
        (CONTENT_ENCODING, fields.content_encoding.map(|symbol| symbol.0.to_owned())),
        (REPLY_TO_GROUP_ID, text(fields.reply_to_group_id)),
    ];
    let mut properties = common::Properties(properties);
    extras
        .into_iter()
        .filter_map(|(name, text)| Some((name, text?)))
        .for_each(|(name, text)| properties.set(name, text));
    if stays_encoded(sections) {
        properties.set(NATIVE, common::Value::Bool(true));
    }
    if sections.has_schedule() {
        for (annotation, name) in SCHEDULE {
            if let Some(value) = sections.annotations.get(annotation).and_then(|value| convert(value, 0)) {
                properties.set(name, value);
            }
        }
    }
    let group = fields.group().or_else(|| sections.jms_group());
    Ok(Headers {
        message_id: fields.message_id.and_then(ids::message_id_text),
        correlation_id: fields.correlation_id.and_then(ids::correlation_id_text),
        reply_to: sections.address(fields.reply_to, REPLY_TO_TYPE),
        message_type: text(fields.subject),
        user_id: fields.user_id.filter(|id| !id.is_empty()).map(lossy),
        group_id: text(group.map(|(id, _)| id)),
        group_sequence: group.map_or(fields.group_sequence.unwrap_or(0).cast_signed(), |(_, sequence)| sequence),
        properties,
        ..Headers::default()
    })
}

pub(super) fn body(sections: &Sections<'_>) -> Result<Body, DecodeError> {
    let content_type = sections.properties()?.content_type.map_or("", |symbol| symbol.0);
    let body_type = sections.annotations.get(BODY_TYPE).and_then(|value| value.integer());
    let is_object = content_type == JAVA_OBJECT;
    let is_text = body_type.map_or_else(|| is_utf8_text(content_type), |body_type| body_type == TEXT_MESSAGE);
    let of_bytes = |bytes| match (is_object, is_text) {
        (true, _) => Body::Object(bytes),
        (_, true) => {
            String::from_utf8(bytes).map_or_else(|error| Body::Bytes(error.into_bytes()), |text| Body::Text(Some(text)))
        }
        _ => Body::Bytes(bytes),
    };
    let of_nothing = |otherwise| match body_type {
        Some(PLAIN_MESSAGE) => Body::None,
        Some(OBJECT_MESSAGE) => Body::Object(Vec::new()),
        Some(MAP_MESSAGE) => Body::Map(common::Properties::default()),
        Some(BYTES_MESSAGE) => Body::Bytes(Vec::new()),
        Some(STREAM_MESSAGE) => Body::Stream(Vec::new()),
        _ if is_text => Body::Text(None),
        _ => otherwise,
    };
    let Some(first) = sections.body_sections().next() else { return Ok(of_nothing(of_bytes(Vec::new()))) };
    let converted = match first.descriptor() {
        _ if stays_encoded(sections) => None,
        Some(descriptor::DATA) => {
            Some(of_bytes(sections.body_sections().map(|section| section.data).collect::<Vec<_>>().concat()))
        }
        Some(descriptor::AMQP_SEQUENCE) => {
            let lists = sections.body_sections().map(|section| convert_all(section.items().ok()?, 0));
            lists.collect::<Option<Vec<_>>>().map(|lists| Body::Stream(lists.into_iter().flatten().collect()))
        }
        _ => match convert(first, 0) {
            Some(common::Value::Null) => Some(of_nothing(Body::Text(None))),
            Some(common::Value::String(text)) => Some(Body::Text(Some(text))),
            Some(common::Value::Bytes(bytes)) => Some(if is_object { Body::Object(bytes) } else { Body::Bytes(bytes) }),
            Some(common::Value::List(values)) => Some(Body::Stream(values)),
            Some(common::Value::Map(map)) => Some(Body::Map(map)),
            _ => None,
        },
    };
    Ok(converted.unwrap_or_else(|| Body::Bytes(sections.body.to_vec())))
}

/// Whether JMS has no body for it, so that it travels in its AMQP encoding.
fn stays_encoded(sections: &Sections<'_>) -> bool {
    let has_jms_form = |section: Encoded<'_>| {
        let Some((_, content)) = section.described() else { return false };
        match content.value() {
            Ok(Value::Null | Value::Binary(_) | Value::String(_) | Value::Symbol(_) | Value::Uuid(_)) => {
                content.descriptors.is_empty()
            }
            Ok(Value::List(_) | Value::Array(_) | Value::Map(_)) => converts_whole(content, 0),
            _ => false,
        }
    };
    (sections.body.len() > VALUES_MAX && count_values(sections.body_sections(), 0) > VALUES_MAX)
        || !sections.body_sections().all(has_jms_form)
}

/// Whether [`convert`] takes it, and drops no descriptor.
fn converts_whole(value: Encoded<'_>, depth: usize) -> bool {
    let member = |member| converts_whole(member, depth + 1);
    match value.value() {
        _ if depth > NESTING_MAX || !value.descriptors.is_empty() => false,
        Ok(Value::List(mut items) | Value::Array(mut items)) => {
            items.count as usize <= items.bytes.len() && items.all(|item| item.is_ok_and(member))
        }
        Ok(Value::Map(_)) => {
            value.entries().all(|(key, item)| key.text_bytes().is_some() && member(key) && member(item))
        }
        Ok(Value::Char(code)) => code <= u32::from(char::MAX),
        other => other.is_ok(),
    }
}

/// Members included, as far as [`convert`] would follow them.
fn count_values<'a>(values: impl IntoIterator<Item = Encoded<'a>>, depth: usize) -> usize {
    let members = |value: Encoded<'a>| match value.items() {
        Ok(items) if depth < NESTING_MAX && (1..=items.bytes.len()).contains(&(items.count as usize)) => {
            count_values(items.flatten(), depth + 1)
        }
        _ => 0,
    };
    values.into_iter().map(|value| 1 + members(value)).sum()
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn is_utf8_text(content_type: &str) -> bool {
    let content_type = content_type.to_ascii_lowercase();
    let mut parts = content_type.split(';').map(str::trim);
    let is_textual = match parts.next().and_then(|media_type| media_type.split_once('/')) {
        Some(("text", _)) => true,
        Some(("application", subtype)) => {
            matches!(subtype.rsplit('+').next(), Some("json" | "xml" | "xml-dtd" | "javascript" | "ecmascript"))
        }
        _ => false,
    };
    let charset = parts.find_map(|part| part.strip_prefix("charset=")).map(|name| name.trim_matches('"'));
    is_textual && charset.is_none_or(|name| matches!(name, "utf-8" | "utf8" | "us-ascii"))
}

/// `None` for what the common model cannot hold. An unsigned number takes the narrowest signed type, from its own
/// width up, that holds it. Descriptors are dropped.
fn convert(value: Encoded<'_>, depth: usize) -> Option<common::Value> {
    use common::Value as To;
    if depth > NESTING_MAX {
        return None;
    }
    Some(match value.value().ok()? {
        Value::Null => To::Null,
        Value::Bool(value) => To::Bool(value),
        Value::Ubyte(number) => number.try_into().map_or(To::Short(number.into()), To::Byte),
        Value::Ushort(number) => number.try_into().map_or(To::Int(number.into()), To::Short),
        Value::Uint(number) => number.try_into().map_or(To::Long(number.into()), To::Int),
        Value::Ulong(number) => To::Long(number.cast_signed()),
        Value::Byte(number) => To::Byte(number),
        Value::Short(number) => To::Short(number),
        Value::Int(number) => To::Int(number),
        Value::Long(number) | Value::Timestamp(number) => To::Long(number),
        Value::Float(number) => To::Float(number),
        Value::Double(number) => To::Double(number),
        Value::Char(code) => {
            u16::try_from(code).map(To::Char).ok().or(char::from_u32(code).map(|c| c.to_string().into()))?
        }
        Value::Uuid(uuid) => To::String(ids::uuid_text(uuid)),
        Value::Binary(bytes) | Value::Decimal(bytes) => To::Bytes(bytes.to_vec()),
        Value::String(bytes) | Value::Symbol(bytes) => To::String(lossy(bytes)),
        Value::List(items) | Value::Array(items) => To::List(convert_all(items, depth)?),
        Value::Map(_) => {
            let entries =
                value.entries().map(|(key, value)| Some((lossy(key.text_bytes()?), convert(value, depth + 1)?)));
            To::Map(common::Properties(entries.collect::<Option<_>>()?))
        }
    })
}

fn convert_all(items: Items<'_>, depth: usize) -> Option<Vec<common::Value>> {
    // An array of elements that take no bytes could otherwise fill the memory from ten bytes of input.
    if items.count as usize > items.bytes.len() {
        return None;
    }
    items.map(|item| convert(item.ok()?, depth + 1)).collect()
}
