//! Renders the common model in STOMP's stored form, for messages that came by another protocol or were amended.

use std::borrow::Cow;
use std::fmt::{Debug, UpperExp};

use trunkline_message::convert::{scalar_text, write_json};
use trunkline_message::{Body, DecodeError, Drafted, FormatId, Headers, Message, Piece, Value};

use crate::stored::{BYTES_BODY, Builder, MESSAGE_ID, Stored, is_brokers_own};
use crate::transformation::{ERROR_HEADER, HEADER, NO_OBJECTS, Syntax, syntax_of, write_advisory, write_map};

pub(crate) fn render(message: &Message, transformation: Option<&str>) -> Result<Vec<u8>, DecodeError> {
    let drafted = Drafted::of(message).filter(|_| transformation.is_none());
    match drafted.and_then(|drafted| render_drafted(drafted, message.bytes().len())) {
        Some(stored) => Ok(stored),
        None => render_any(message, transformation),
    }
}

/// The same as [`render_any`] for a text message such as the DDS bridge makes, with one allocation.
fn render_drafted(mut drafted: Drafted<'_>, size_bytes: usize) -> Option<Vec<u8>> {
    let mut stored = Builder::new(None, size_bytes + size_bytes / 4);
    drafted.group_id.inspect(|id| stored.line(b"JMSXGroupID", id));
    while let Some((name, value)) = drafted.next_property() {
        let is_plain = |number: f64| (1e-3..1e7).contains(&number.abs());
        match value {
            _ if !may_be_header(name) => {}
            Piece::Text(text) => stored.line(name, text),
            Piece::Other(Value::Float(number)) if is_plain(number.into()) => {
                stored.line(name, zmij::Buffer::new().format(number).as_bytes());
            }
            Piece::Other(Value::Double(number)) if is_plain(number) => {
                stored.line(name, zmij::Buffer::new().format(number).as_bytes());
            }
            Piece::Other(value) => match value.to_i64() {
                Some(number) => stored.line(name, itoa::Buffer::new().format(number).as_bytes()),
                None => stored.line(name, header_text(&value).as_bytes()),
            },
        }
    }
    let text = drafted.into_text()?;
    Some(stored.finish(text, text.contains(&0)))
}

fn render_any(message: &Message, transformation: Option<&str>) -> Result<Vec<u8>, DecodeError> {
    let headers = message.headers()?;
    let content = Content::of(message, headers, transformation)?;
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
    for (name, value) in &content.overrides {
        stored.line(name.as_bytes(), value.as_bytes());
    }
    let is_kept = |name: &str| may_be_header(name.as_bytes()) && content.overrides.iter().all(|(own, _)| *own != name);
    // A property named like a standard header follows it as a repeat, which a client may read but does not obey.
    for (name, value) in headers.properties.iter().filter(|(name, _)| is_kept(name)) {
        stored.line(name.as_bytes(), header_text(value).as_bytes());
    }
    if headers.message_id.is_some() {
        stored.flag(MESSAGE_ID);
    }
    Ok(stored.finish(&content.bytes, content.is_binary || content.bytes.contains(&0)))
}

/// Spring's relay drops its connection at a header that has no name.
fn may_be_header(property: &[u8]) -> bool {
    !property.is_empty() && !is_brokers_own(property)
}

#[derive(Default)]
struct Content<'a> {
    bytes: Cow<'a, [u8]>,
    is_binary: bool,
    media_type: Option<&'static str>,
    /// Headers that take the place of the message's properties of the same name.
    overrides: Vec<(&'static str, String)>,
}

impl<'a> Content<'a> {
    /// With no transformation, ActiveMQ sends only text, bytes and advisories, and every other body as empty.
    fn of(message: &'a Message, headers: &Headers, transformation: Option<&str>) -> Result<Self, DecodeError> {
        let syntax = transformation.and_then(syntax_of);
        if message.format() == FormatId::STOMP && syntax.is_none() {
            let stored = Stored::read(message.bytes())?;
            let content = Self { bytes: stored.body().into(), is_binary: stored.has(BYTES_BODY), ..Self::default() };
            return Ok(content.echoing(transformation));
        }
        let plain = |bytes: Vec<u8>, is_binary, media_type| {
            Self { bytes: bytes.into(), is_binary, media_type, overrides: Vec::new() }.echoing(transformation)
        };
        let as_json = |value| plain(write_json(&value).into_bytes(), false, Some(Syntax::Json.media_type()));
        Ok(match (message.body()?, &headers.notice, syntax) {
            (Body::None, Some(notice), syntax) => {
                let syntax = syntax.unwrap_or(Syntax::Json);
                Self::transformed(syntax, write_advisory(syntax, notice))
            }
            (Body::None, ..) => plain(Vec::new(), false, None),
            (Body::Text(text), ..) => plain(text.unwrap_or_default().into_bytes(), false, None),
            (Body::Bytes(bytes), ..) => plain(bytes, true, None),
            (Body::Object(bytes), _, syntax) => Self {
                overrides: syntax.map(|_| (ERROR_HEADER, NO_OBJECTS.to_owned())).into_iter().collect(),
                ..plain(bytes, true, Some("application/x-java-serialized-object"))
            },
            (Body::Map(map), _, Some(syntax)) => Self::transformed(syntax, write_map(syntax, &map)),
            (Body::Map(map), ..) => as_json(Value::Map(map)),
            (Body::Stream(values), ..) => as_json(Value::List(values)),
        })
    }

    fn transformed(syntax: Syntax, (text, name): (String, String)) -> Self {
        let overrides = vec![(HEADER, name), ("content-type", syntax.media_type().to_owned())];
        Self { bytes: text.into_bytes().into(), overrides, ..Self::default() }
    }

    /// ActiveMQ puts the subscription's header on every message that is not bytes, changed or not.
    fn echoing(mut self, transformation: Option<&str>) -> Self {
        self.overrides.extend(transformation.filter(|_| !self.is_binary).map(|name| (HEADER, name.to_owned())));
        self
    }
}

/// Scalars read as Java prints them. Bytes become Base64, and lists and maps JSON.
pub(crate) fn header_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Float(number) => java_decimal(*number).into(),
        Value::Double(number) => java_decimal(*number).into(),
        other => scalar_text(other).unwrap_or_else(|| write_json(other).into()),
    }
}

pub(crate) fn java_decimal<T: Copy + Debug + UpperExp + Into<f64>>(number: T) -> String {
    let size = number.into().abs();
    if !size.is_finite() || size == 0.0 || (1e-3..1e7).contains(&size) {
        return format!("{number:?}").replace("inf", "Infinity");
    }
    let scientific = format!("{number:E}");
    if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") }
}

#[cfg(test)]
mod tests {
    use trunkline_message::{Address, Draft, Envelope, Serial};

    use super::*;

    #[test]
    fn a_drafted_message_renders_as_any_other() {
        let (mut draft, envelope) = (Draft::default(), Envelope::new(Address::topic("t"), Serial::default(), 1));
        let reals = [0.0, 0.001, 0.1, -12.0, 9_999_999.0, 1e7, 1e-9, f64::NAN];
        let reals = reals.into_iter().flat_map(|real| [Value::Double(real), Value::Float(real as f32)]);
        for (at, value) in reals.chain([Value::Bool(true), Value::Byte(-3), Value::Long(i64::MIN)]).enumerate() {
            draft.property(&format!("p{at}"), &value);
        }
        draft.text_property("a:b", "007\n");
        draft.text_property("destination", "elsewhere");
        let message = draft.finish(envelope, Some("{\"k\":1}"), &Body::Text(Some("{}".into())));
        let drafted = Drafted::of(&message).and_then(|drafted| render_drafted(drafted, 0));
        assert_eq!(drafted, render_any(&message, None).ok());
    }
}
