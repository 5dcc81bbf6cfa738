//! Renders the common model in MQTT's stored form, for messages that came by another protocol or were amended.

use std::borrow::Cow;

use trunkline_message::{Body, DecodeError, Headers, Message, Notice, Properties, Value};

use crate::topic::exact_topic;
use crate::{Content, Property, PropertyId, PropertyList, QoS};

/// Names that have a meaning in the common model.
pub(crate) mod name {
    pub const QOS: &str = "ActiveMQ.MQTT.QoS";
    pub const RETAIN: &str = "ActiveMQ.Retain";
    pub const RETAINED: &str = "ActiveMQ.Retained";
    pub const CONTENT_TYPE: &str = "content-type";
    pub const AMQP_CONTENT_TYPE: &str = "JMS_AMQP_ContentType";
    pub const TYPE: &str = "JMSType";
    pub const GROUP_ID: &str = "JMSXGroupID";
    pub const USER_ID: &str = "JMSXUserID";
}

/// The broker's own note on a message: the shared subscription that it came by. Subscribers are not shown it.
pub const SHARE_PROPERTY: &str = "ActiveMQ.MQTT.Share";

/// Whether a property says something that MQTT says in its own way.
pub(crate) fn is_internal(name: &str) -> bool {
    matches!(name, name::RETAIN | name::RETAINED | SHARE_PROPERTY)
}

/// How ActiveMQ writes AMQP's binary correlation id as text.
const BINARY_ID_PREFIX: &str = "AMQP_BINARY:";

pub(crate) fn render(message: &Message) -> Result<Vec<u8>, DecodeError> {
    let headers = message.headers()?;
    let text = |value: Value| (plain_text(&value).into_owned().into_bytes(), true);
    let (payload, is_text) = match (message.body()?, &headers.notice) {
        (Body::None, Some(notice)) => text(describe(notice)),
        (Body::None, None) => (Vec::new(), false),
        (Body::Text(text), _) => (text.unwrap_or_default().into_bytes(), true),
        (Body::Bytes(bytes) | Body::Object(bytes), _) => (bytes, false),
        (Body::Map(map), _) => text(Value::Map(map)),
        (Body::Stream(values), _) => text(Value::List(values)),
    };
    let mut list = PropertyList::default();
    if is_text {
        list.number(PropertyId::PayloadFormat, 1);
    }
    list_headers(headers, &mut list);
    let qos = match headers.properties.get(name::QOS).and_then(Value::to_i64) {
        Some(0) => QoS::AtMostOnce,
        Some(2) => QoS::ExactlyOnce,
        _ => QoS::AtLeastOnce,
    };
    let retain = headers.properties.get(name::RETAIN).is_some_and(Value::is_true);
    Ok(Content { qos, retain, properties: list.view(), payload: &payload }.store())
}

fn list_headers(headers: &Headers, list: &mut PropertyList) {
    let mut push = |id, value: Property<'_>| {
        let is_safe = match value {
            Property::Text(text) => is_safe_text(text),
            Property::Pair(name, text) => is_safe_text(name) && is_safe_text(text),
            Property::Number(_) | Property::Binary(_) => true,
        };
        if is_safe {
            list.push(id, value);
        }
    };
    let content_types = [name::CONTENT_TYPE, name::AMQP_CONTENT_TYPE];
    if let Some(content_type) = content_types.iter().find_map(|name| headers.properties.get(name)) {
        push(PropertyId::ContentType, Property::Text(&plain_text(content_type)));
    }
    if let Some(topic) = headers.reply_to.as_ref().and_then(exact_topic) {
        push(PropertyId::ResponseTopic, Property::Text(&topic));
    }
    if let Some(id) = &headers.correlation_id {
        push(PropertyId::CorrelationData, Property::Binary(&correlation_data(id)));
    }
    let standard =
        [(name::TYPE, &headers.message_type), (name::GROUP_ID, &headers.group_id), (name::USER_ID, &headers.user_id)];
    for (name, value) in standard {
        if let Some(value) = value {
            push(PropertyId::User, Property::Pair(name, value));
        }
    }
    for (name, value) in headers.properties.iter() {
        if !content_types.contains(&name) && name != name::QOS && !is_internal(name) {
            push(PropertyId::User, Property::Pair(name, &plain_text(value)));
        }
    }
}

/// Paho for Python stops reading at a byte order mark. The list itself leaves out what MQTT disallows.
fn is_safe_text(text: &str) -> bool {
    !text.contains('\u{feff}')
}

/// Correlation data as text from which [`correlation_data`] gets the same bytes back.
pub(crate) fn correlation_id(data: &[u8]) -> String {
    as_own_text(data).map_or_else(|| BINARY_ID_PREFIX.to_owned() + &hexadecimal(data), str::to_owned)
}

fn correlation_data(id: &str) -> Cow<'_, [u8]> {
    spelt_bytes(id).map_or(id.as_bytes().into(), Cow::Owned)
}

/// The data as text, if that text stands for nothing else.
fn as_own_text(data: &[u8]) -> Option<&str> {
    str::from_utf8(data).ok().filter(|text| !text.contains(char::is_control) && spelt_bytes(text).is_none())
}

/// Digits for bytes that would have been text came from elsewhere, and an answer has to repeat them as they are.
/// Each turn of the recursion halves the text.
fn spelt_bytes(id: &str) -> Option<Vec<u8>> {
    let digits = id.strip_prefix(BINARY_ID_PREFIX)?;
    let bytes = (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok());
    bytes.collect::<Option<Vec<_>>>().filter(|data| hexadecimal(data) == digits && as_own_text(data).is_none())
}

fn hexadecimal(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.map(|digit| char::from(b"0123456789ABCDEF"[usize::from(digit)])).collect()
}

fn describe(notice: &Notice) -> Value {
    let mut map = Properties(vec![("id".into(), notice.id.as_str().into())]);
    map.set("present", Value::Bool(notice.present));
    map.0.extend(notice.address.iter().map(|address| ("destination".into(), address.to_string().into())));
    map.0.extend(notice.details.0.iter().cloned());
    Value::Map(map)
}

/// Lists and maps read as Java prints them, which is how ActiveMQ sends a map to MQTT.
fn plain_text(value: &Value) -> Cow<'_, str> {
    Cow::Owned(match value {
        Value::String(text) => return text.into(),
        Value::Null => return "null".into(),
        Value::Bool(value) => value.to_string(),
        Value::Byte(_) | Value::Short(_) | Value::Int(_) | Value::Long(_) => value.to_i64().unwrap_or(0).to_string(),
        Value::Float(number) => format!("{number:?}"),
        Value::Double(number) => format!("{number:?}"),
        Value::Char(unit) => String::from_utf16_lossy(&[*unit]),
        Value::Bytes(bytes) => hexadecimal(bytes),
        Value::List(items) => format!("[{}]", items.iter().map(plain_text).collect::<Vec<_>>().join(", ")),
        Value::Map(map) => {
            let entries: Vec<_> = map.iter().map(|(name, value)| format!("{name}={}", plain_text(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
    })
}
