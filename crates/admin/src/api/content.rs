//! Messages as JSON, both ways.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use trunkline_broker::manage::{Found, MessageState};
use trunkline_message::convert::write_json;
use trunkline_message::{Address, AddressKind, Body, DEFAULT_PRIORITY, Headers, Properties, Value};

use crate::ApiError;
use crate::messaging::Draft;

/// JavaScript rounds whole numbers beyond this.
const EXACT_MAX: u64 = (1 << 53) - 1;

#[derive(Serialize, JsonSchema)]
pub(super) struct Message {
    id: String,
    /// Give it with `id` to find the message at once, however deep it lies.
    cursor: String,
    state: MessageState,
    /// Where it was sent or moved to.
    destination: String,
    /// Where a dead-lettered, forwarded or moved message came from.
    original_destination: Option<String>,
    persistent: bool,
    priority: u8,
    /// By the sender's clock.
    timestamp_ms: Option<u64>,
    received_ms: u64,
    expires_ms: Option<u64>,
    /// When a scheduled message is next sent.
    due_ms: Option<u64>,
    /// How often it may have been delivered.
    deliveries: u16,
    correlation_id: Option<String>,
    reply_to: Option<String>,
    r#type: Option<String>,
    user_id: Option<String>,
    group_id: Option<String>,
    group_sequence: i32,
    /// With its headers, as it is stored.
    size_bytes: usize,
    properties: BTreeMap<String, Typed>,
    body: Content,
    /// Why its headers or its body cannot be decoded. The body is then all its stored bytes, or none above 250 MB.
    unreadable: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Typed {
    /// null, boolean, byte, short, int, long, float, double, char, string, bytes, list or map.
    r#type: &'static str,
    /// Bytes are in base64. A long beyond 2^53, and a float that is not finite, are text.
    value: Json,
}

#[derive(Serialize, JsonSchema)]
struct Content {
    /// none, text, bytes, map, stream or object.
    r#type: &'static str,
    /// Of the whole body; for a map or a stream, of its JSON.
    size_bytes: usize,
    /// `body_bytes` has cut it short.
    truncated: bool,
    /// Text, bytes that are UTF-8, or a map or a stream as JSON.
    text: Option<String>,
    /// Bytes, or a serialised Java object.
    base64: Option<String>,
}

impl Message {
    pub fn new(found: &Found, body_bytes: usize) -> Self {
        let (message, envelope) = (&found.message, &found.message.envelope);
        let (decoded, body, no_headers) = (message.headers(), message.body(), Headers::default());
        let unreadable = decoded.as_ref().err().or(body.as_ref().err()).map(ToString::to_string);
        let headers = decoded.unwrap_or(&no_headers);
        let original = message.amendments().and_then(|amendments| amendments.original_destination.as_ref());
        Self {
            id: message.id().into_owned(),
            cursor: found.cursor.to_string(),
            state: found.state,
            destination: envelope.destination.to_string(),
            original_destination: original.map(ToString::to_string),
            persistent: envelope.persistent,
            priority: envelope.priority,
            timestamp_ms: Some(envelope.timestamp_ms).filter(|time_ms| *time_ms != 0),
            received_ms: envelope.received_ms,
            expires_ms: Some(envelope.expires_ms).filter(|time_ms| *time_ms != 0),
            due_ms: found.due_ms,
            deliveries: found.deliveries,
            correlation_id: headers.correlation_id.clone(),
            reply_to: headers.reply_to.as_ref().map(ToString::to_string),
            r#type: headers.message_type.clone(),
            user_id: headers.user_id.clone(),
            group_id: headers.group_id.clone(),
            group_sequence: headers.group_sequence,
            size_bytes: message.size_bytes() as usize,
            properties: headers.properties.iter().map(|(name, value)| (name.to_owned(), Typed::new(value))).collect(),
            body: match message.chunks() {
                Some(chunks) => Content::on_disk(chunks.size_bytes),
                None => Content::new(body.unwrap_or_else(|_| Body::Bytes(message.bytes().to_vec())), body_bytes),
            },
            unreadable,
        }
    }
}

impl Typed {
    fn new(value: &Value) -> Self {
        let real = |number: f64| if number.is_finite() { json!(number) } else { json!(number.to_string()) };
        let nested = || serde_json::from_str(&write_json(value)).unwrap_or_default();
        let (r#type, value) = match value {
            Value::Null => ("null", Json::Null),
            Value::Bool(value) => ("boolean", json!(value)),
            Value::Byte(number) => ("byte", json!(number)),
            Value::Short(number) => ("short", json!(number)),
            Value::Int(number) => ("int", json!(number)),
            Value::Long(number) if number.unsigned_abs() > EXACT_MAX => ("long", json!(number.to_string())),
            Value::Long(number) => ("long", json!(number)),
            // By way of its shortest text, so that 0.1 stays 0.1.
            Value::Float(number) => ("float", real(number.to_string().parse().unwrap_or(f64::NAN))),
            Value::Double(number) => ("double", real(*number)),
            Value::Char(unit) => ("char", json!(String::from_utf16_lossy(&[*unit]))),
            Value::String(text) => ("string", json!(text)),
            Value::Bytes(bytes) => ("bytes", json!(BASE64_STANDARD.encode(bytes))),
            Value::List(_) => ("list", nested()),
            Value::Map(_) => ("map", nested()),
        };
        Self { r#type, value }
    }
}

impl Content {
    fn on_disk(size_bytes: u64) -> Self {
        Self {
            r#type: "bytes",
            size_bytes: size_bytes as usize,
            truncated: true,
            text: None,
            base64: Some(String::new()),
        }
    }

    fn new(body: Body, bytes_max: usize) -> Self {
        let (r#type, text, bytes) = match body {
            Body::None => ("none", None, None),
            Body::Text(text) => ("text", text, None),
            Body::Bytes(bytes) => ("bytes", str::from_utf8(&bytes).ok().map(str::to_owned), Some(bytes)),
            Body::Map(map) => ("map", Some(write_json(&Value::Map(map))), None),
            Body::Stream(items) => ("stream", Some(write_json(&Value::List(items))), None),
            Body::Object(bytes) => ("object", None, Some(bytes)),
        };
        let size_bytes = bytes.as_ref().map(Vec::len).or(text.as_ref().map(String::len)).unwrap_or(0);
        Self {
            r#type,
            size_bytes,
            truncated: size_bytes > bytes_max,
            text: text.map(|text| text[..text.floor_char_boundary(bytes_max)].to_owned()),
            base64: bytes.map(|bytes| BASE64_STANDARD.encode(&bytes[..size_bytes.min(bytes_max)])),
        }
    }
}

/// Give one of `text`, `base64` and `map`, or none for a message without a body.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewMessage {
    text: Option<String>,
    base64: Option<String>,
    /// Its values are written as those of `properties` are.
    map: Option<BTreeMap<String, Json>>,
    /// Each is text, a number, true or false, or else {"type": "short", "value": 7} as browsing shows it.
    properties: Option<BTreeMap<String, Json>>,
    /// True by default.
    persistent: Option<bool>,
    /// From 0 to 9; 4 by default.
    priority: Option<u8>,
    time_to_live_ms: Option<u64>,
    /// Schedules it.
    delay_ms: Option<u32>,
    correlation_id: Option<String>,
    /// Such as `queue://replies`.
    reply_to: Option<String>,
    r#type: Option<String>,
    group_id: Option<String>,
    group_sequence: Option<i32>,
}

impl NewMessage {
    pub fn into_draft(self, destination: Address) -> Result<Draft, ApiError> {
        let body = match (self.text, self.base64, self.map) {
            (None, None, None) => Body::None,
            (text @ Some(_), None, None) => Body::Text(text),
            (None, Some(encoded), None) => Body::Bytes(
                BASE64_STANDARD
                    .decode(encoded.trim())
                    .map_err(|error| ApiError::invalid(format!("base64: {error}")))?,
            ),
            (None, None, Some(map)) => Body::Map(read_properties(map)?),
            _ => {
                return Err(
                    ApiError::invalid("the message has several bodies").hint("give one of text, base64 and map")
                );
            }
        };
        let mut properties = read_properties(self.properties.unwrap_or_default())?;
        self.delay_ms.inspect(|delay_ms| properties.set("AMQ_SCHEDULED_DELAY", Value::Long((*delay_ms).into())));
        let headers = Headers {
            correlation_id: self.correlation_id,
            reply_to: self.reply_to.map(|text| Address::parse(&text, AddressKind::Queue)),
            message_type: self.r#type,
            group_id: self.group_id.or(properties.remove("JMSXGroupID").and_then(|id| id.as_str().map(Into::into))),
            group_sequence: self.group_sequence.unwrap_or(0),
            properties,
            ..Headers::default()
        };
        Ok(Draft {
            destination,
            headers,
            body,
            persistent: self.persistent.unwrap_or(true),
            priority: self.priority.unwrap_or(DEFAULT_PRIORITY),
            time_to_live_ms: self.time_to_live_ms.unwrap_or(0),
        })
    }
}

fn read_properties(given: BTreeMap<String, Json>) -> Result<Properties, ApiError> {
    let read = |(name, given): (String, Json)| match read_value(&given) {
        Some(value) if !name.is_empty() => Ok((name, value)),
        _ => Err(ApiError::invalid(format!("the property or entry {name:?} is not valid"))
            .hint(r#"give it a name, and text, a number, true, false, or the like of {"type": "short", "value": 7}"#)),
    };
    given.into_iter().map(read).collect::<Result<_, _>>().map(Properties)
}

fn read_value(given: &Json) -> Option<Value> {
    let fields = match given {
        Json::Null => return Some(Value::Null),
        Json::Bool(value) => return Some(Value::Bool(*value)),
        Json::String(text) => return Some(text.as_str().into()),
        Json::Number(number) if number.is_f64() => return number.as_f64().map(Value::Double),
        // JMS can read an int as a long, but not the other way round.
        Json::Number(number) => {
            return number.as_i64().map(|long| i32::try_from(long).map_or(Value::Long(long), Value::Int));
        }
        Json::Array(_) => return None,
        Json::Object(fields) => fields,
    };
    let value = fields.get("value")?;
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Some(match fields.get("type")?.as_str()? {
        "null" => Value::Null,
        "boolean" => Value::Bool(text.parse().ok()?),
        "byte" => Value::Byte(text.parse().ok()?),
        "short" => Value::Short(text.parse().ok()?),
        "int" => Value::Int(text.parse().ok()?),
        "long" => Value::Long(text.parse().ok()?),
        "float" => Value::Float(text.parse().ok()?),
        "double" => Value::Double(text.parse().ok()?),
        "char" => Value::Char(<[u16; 1]>::try_from(text.encode_utf16().collect::<Vec<_>>()).ok()?[0]),
        "string" => Value::String(text),
        "bytes" => Value::Bytes(BASE64_STANDARD.decode(text).ok()?),
        _ => return None,
    })
}
