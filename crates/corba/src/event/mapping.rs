//! Between events and the common model, as `docs/mapping.md` lays out.

use trunkline_giop::{Any, Scalar, TypeCode};
use trunkline_message::convert::{gather, last, scalar_text, write_json};
use trunkline_message::{Body, DecodeError, Headers, Message, Properties, USER_ID, Value};

use super::{ANY_TYPE_NAME, Event, Structured};

const DOMAIN_NAME: &str = "domain_name";
const TYPE_NAME: &str = "type_name";
const EVENT_NAME: &str = "event_name";
/// These are in the envelope.
const QOS_FIELDS: [&str; 5] = ["EventReliability", "Priority", "StartTime", "StopTime", "Timeout"];
const CONTENT_TYPES: [&str; 2] = ["content-type", "JMS_AMQP_ContentType"];

/// Whether a property speaks to the broker or to a protocol. Such a one is not passed on in either direction.
fn is_machinery(name: &str) -> bool {
    ["AMQ_", "_AMQ_", "__AMQ_", "ActiveMQ.", "JMS_AMQP_"].iter().any(|prefix| name.starts_with(prefix))
}

pub(super) fn headers(event: &Structured) -> Headers {
    let names = [(DOMAIN_NAME, &event.domain_name), (TYPE_NAME, &event.type_name), (EVENT_NAME, &event.event_name)];
    let names = names.into_iter().filter(|(_, text)| !text.is_empty());
    let fields = event.variable_header.iter().filter(|(name, _)| !QOS_FIELDS.contains(&name.as_str()));
    let fields = fields.chain(&event.filterable_data).filter(|(name, _)| !is_machinery(name) && name != USER_ID);
    let all = names
        .map(|(name, text)| (name.to_owned(), Value::from(text.as_str())))
        .chain(fields.filter_map(|(name, any)| Some((name.clone(), value_of(any)?))));
    Headers {
        message_type: Some(event.type_name.clone()).filter(|name| !name.is_empty()),
        properties: gather(all.collect(), last),
        ..Headers::default()
    }
}

pub(super) fn event(message: &Message) -> Result<Event, DecodeError> {
    let Headers { properties, message_type, correlation_id, .. } = message.headers()?;
    let is_textual = |kind: &str| kind.starts_with("text/") || kind.contains("json");
    let is_text = CONTENT_TYPES.iter().filter_map(|name| properties.get(name)?.as_str()).any(is_textual);
    // A body that was streamed in is not at hand when filters look. It is by the time of delivery.
    let remainder_of_body = if message.chunks().is_some() { Any::default() } else { body(message.body()?, is_text) };
    let is_data = |name: &str| !is_machinery(name) && !CONTENT_TYPES.contains(&name);
    if message_type.is_none() && correlation_id.is_none() && !properties.iter().any(|(name, _)| is_data(name)) {
        return Ok(Event::Any(remainder_of_body));
    }
    let text = |name| properties.get(name).and_then(scalar_text).map(String::from);
    let filterable =
        properties.iter().filter(|(name, _)| is_data(name) && ![DOMAIN_NAME, TYPE_NAME, EVENT_NAME].contains(name));
    Ok(Event::Foreign(Structured {
        domain_name: text(DOMAIN_NAME).unwrap_or_default(),
        type_name: text(TYPE_NAME).or_else(|| message_type.clone()).unwrap_or_else(|| ANY_TYPE_NAME.into()),
        event_name: text(EVENT_NAME).unwrap_or_default(),
        variable_header: correlation_id.iter().map(|id| ("JMSCorrelationID".into(), text_any(id))).collect(),
        filterable_data: filterable.map(|(name, value)| (name.to_owned(), any_of(value))).collect(),
        remainder_of_body,
    }))
}

/// Applies what a route or a policy has done to an event's properties.
pub(super) fn amend(event: &mut Structured, changes: &Properties) {
    for (name, value) in changes.iter().filter(|(name, _)| !is_machinery(name)) {
        event.filterable_data.retain(|(known, _)| known != name);
        event.filterable_data.extend((*value != Value::Null).then(|| (name.to_owned(), any_of(value))));
    }
}

fn body(body: Body, is_text: bool) -> Any {
    let from_text = |text: &str| Any::from_json(text.trim_start_matches('\u{feff}')).unwrap_or_else(|_| text_any(text));
    match body {
        Body::None | Body::Text(None) => Any::default(),
        Body::Text(Some(text)) => from_text(&text),
        Body::Bytes(bytes) if is_text => str::from_utf8(&bytes).map_or_else(|_| octets(&bytes), from_text),
        Body::Bytes(bytes) | Body::Object(bytes) => octets(&bytes),
        Body::Map(map) => any_of(&Value::Map(map)),
        Body::Stream(values) => any_of(&Value::List(values)),
    }
}

fn octets(bytes: &[u8]) -> Any {
    Any::new(TypeCode::sequence(&TypeCode::OCTET, 0), &bytes)
}

/// A CORBA string cannot hold a zero.
fn text_any(text: &str) -> Any {
    if text.contains('\0') { octets(text.as_bytes()) } else { text.into() }
}

fn any_of(value: &Value) -> Any {
    match value {
        Value::Null => Any::default(),
        Value::Bool(value) => (*value).into(),
        Value::Byte(number) => i16::from(*number).into(),
        Value::Short(number) => (*number).into(),
        Value::Int(number) => (*number).into(),
        Value::Long(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::Double(number) => (*number).into(),
        Value::Char(unit) => text_any(&String::from_utf16_lossy(&[*unit])),
        Value::String(text) => text_any(text),
        Value::Bytes(bytes) => octets(bytes),
        Value::List(_) | Value::Map(_) => {
            let json = write_json(value);
            Any::from_json(&json).unwrap_or_else(|_| text_any(&json))
        }
    }
}

/// The narrowest JMS type that holds every value of the `any`'s own. What is no scalar becomes JSON.
fn value_of(any: &Any) -> Option<Value> {
    let kind = any.type_code().unaliased();
    let whole = |number: i64| match () {
        () if kind == TypeCode::SHORT || kind == TypeCode::OCTET => Value::Short(number as i16),
        () if kind == TypeCode::LONG || kind == TypeCode::USHORT => Value::Int(number as i32),
        () => Value::Long(number),
    };
    Some(match any.scalar() {
        Some(Scalar::Bool(value)) => Value::Bool(value),
        Some(Scalar::Signed(number)) => whole(number),
        Some(Scalar::Unsigned(number)) => number.try_into().map_or_else(|_| number.to_string().into(), whole),
        Some(Scalar::Float(number)) => Value::Float(number),
        Some(Scalar::Double(number)) => Value::Double(number),
        Some(Scalar::Text(text)) => text.into_owned().into(),
        Some(Scalar::Enumerator(_, name)) => Value::String(name.to_string()),
        None if kind == TypeCode::NULL || kind == TypeCode::VOID => return None,
        None => any.to_json().into(),
    })
}
