//! Renders the common model in STOMP's stored form, for messages that came by another protocol or were amended.

use std::borrow::Cow;
use std::fmt::{Debug, UpperExp};

use base64::prelude::{BASE64_STANDARD, Engine};
use trunkline_message::{Body, DecodeError, FormatId, Headers, Message, Notice, Properties, Value};

use crate::stored::{BYTES_BODY, Builder, MESSAGE_ID, Stored, is_brokers_own};

pub(crate) fn render(message: &Message) -> Result<Vec<u8>, DecodeError> {
    let headers = message.headers()?;
    let content = Content::of(message, headers)?;
    let mut stored = Builder::new(headers.reply_to.as_ref(), 0);
    let sequence = (headers.group_sequence != 0).then(|| headers.group_sequence.to_string());
    let standard = [
        ("message-id", headers.message_id.as_deref()),
        ("correlation-id", headers.correlation_id.as_deref()),
        ("type", headers.message_type.as_deref()),
        ("JMSXUserID", headers.user_id.as_deref()),
        ("JMSXGroupID", headers.group_id.as_deref()),
        ("JMSXGroupSeq", sequence.as_deref()),
        ("content-type", content.media_type.filter(|_| headers.properties.get("content-type").is_none())),
    ];
    for (name, value) in standard {
        if let Some(value) = value {
            stored.line(name.as_bytes(), value.as_bytes());
        }
    }
    // A property named like a standard header follows it as a repeat, which a client may read but does not obey.
    for (name, value) in headers.properties.iter().filter(|(name, _)| !is_brokers_own(name.as_bytes())) {
        stored.line(name.as_bytes(), header_text(value).as_bytes());
    }
    if headers.message_id.is_some() {
        stored.flag(MESSAGE_ID);
    }
    Ok(stored.finish(&content.bytes, content.is_binary || content.bytes.contains(&0)))
}

struct Content<'a> {
    bytes: Cow<'a, [u8]>,
    is_binary: bool,
    media_type: Option<&'static str>,
}

impl<'a> Content<'a> {
    /// ActiveMQ sends only text and bytes, and every other body as empty.
    fn of(message: &'a Message, headers: &Headers) -> Result<Self, DecodeError> {
        if message.format() == FormatId::STOMP {
            let stored = Stored::read(message.bytes())?;
            return Ok(Self { bytes: stored.body().into(), is_binary: stored.has(BYTES_BODY), media_type: None });
        }
        let as_json = |value| (json(&value).into_bytes(), false, Some("application/json"));
        let (bytes, is_binary, media_type) = match (message.body()?, &headers.notice) {
            (Body::None, Some(notice)) => as_json(describe(notice)),
            (Body::None, None) => (Vec::new(), false, None),
            (Body::Text(text), _) => (text.unwrap_or_default().into_bytes(), false, None),
            (Body::Bytes(bytes), _) => (bytes, true, None),
            (Body::Object(bytes), _) => (bytes, true, Some("application/x-java-serialized-object")),
            (Body::Map(map), _) => as_json(Value::Map(map)),
            (Body::Stream(values), _) => as_json(Value::List(values)),
        };
        Ok(Self { bytes: bytes.into(), is_binary, media_type })
    }
}

fn describe(notice: &Notice) -> Value {
    let mut map = Properties::default();
    map.set("subject", format!("{:?}", notice.subject).to_lowercase());
    map.set("present", Value::Bool(notice.present));
    map.set("id", notice.id.as_str());
    map.set("destination", notice.address.as_ref().map_or(Value::Null, |address| address.to_string().into()));
    map.set("details", Value::Map(notice.details.clone()));
    Value::Map(map)
}

/// Scalars read as Java prints them. Bytes become Base64, and lists and maps JSON.
fn header_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Null => "null".into(),
        Value::Bool(value) => value.to_string().into(),
        Value::Byte(number) => number.to_string().into(),
        Value::Short(number) => number.to_string().into(),
        Value::Int(number) => number.to_string().into(),
        Value::Long(number) => number.to_string().into(),
        Value::Float(number) => java_decimal(*number).into(),
        Value::Double(number) => java_decimal(*number).into(),
        Value::Char(unit) => String::from_utf16_lossy(&[*unit]).into(),
        Value::Bytes(bytes) => BASE64_STANDARD.encode(bytes).into(),
        Value::List(_) | Value::Map(_) => json(value).into(),
    }
}

fn java_decimal<T: Copy + Debug + UpperExp + Into<f64>>(number: T) -> String {
    let size = number.into().abs();
    if !size.is_finite() || size == 0.0 || (1e-3..1e7).contains(&size) {
        return format!("{number:?}").replace("inf", "Infinity");
    }
    let scientific = format!("{number:E}");
    if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") }
}

/// Keeps the order of a map's entries. JSON has no NaN or infinity, so those become strings.
fn json(value: &Value) -> String {
    let quote = |text: &str| serde_json::Value::from(text).to_string();
    match value {
        Value::List(items) => format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(",")),
        Value::Map(map) => {
            let entries: Vec<_> = map.iter().map(|(name, value)| format!("{}:{}", quote(name), json(value))).collect();
            format!("{{{}}}", entries.join(","))
        }
        Value::String(_) | Value::Char(_) | Value::Bytes(_) => quote(&header_text(value)),
        Value::Float(number) if !number.is_finite() => quote(&header_text(value)),
        Value::Double(number) if !number.is_finite() => quote(&header_text(value)),
        _ => header_text(value).into_owned(),
    }
}
