//! Makes a sample from a message.

use std::time::{Duration, UNIX_EPOCH};

use trunkline_dds::types::{Codec, Encoding};
use trunkline_dds::{Action, WriteOptions};
use trunkline_message::convert::write_json;
use trunkline_message::{Body, Message, Value};

use crate::BodyForm;
use crate::fields::{INSTANCE_STATE, SOURCE_TIMESTAMP};

/// What a message says, before its type is known.
pub(super) struct Content {
    form: Form,
    action: Action,
    pub options: WriteOptions,
}

enum Form {
    Json(String),
    Cdr(Vec<u8>),
}

impl Content {
    pub fn of(message: &Message, body_form: BodyForm) -> Result<Self, String> {
        let properties = &message.headers().map_err(|error| error.to_string())?.properties;
        let state = properties.get(INSTANCE_STATE).filter(|value| **value != Value::Null);
        let action = match state.map(|value| value.as_str().unwrap_or("?").trim().to_ascii_lowercase()).as_deref() {
            None | Some("alive") => Action::Write,
            Some("disposed") => Action::Dispose,
            Some("no_writers") => Action::Unregister,
            Some(_) => return Err(format!("the property {INSTANCE_STATE} must be alive, disposed or no_writers")),
        };
        let since = match properties.get(SOURCE_TIMESTAMP).filter(|value| **value != Value::Null) {
            Some(value) => {
                value.to_i64().and_then(|nanos| nanos.try_into().ok()).map(Duration::from_nanos).ok_or_else(|| {
                    format!("the property {SOURCE_TIMESTAMP} must be a whole number of nanoseconds since 1970")
                })?
            }
            None => Duration::from_millis(message.envelope.timestamp_ms),
        };
        let options = WriteOptions::default().action(action);
        let timestamp = UNIX_EPOCH.checked_add(since).filter(|_| !since.is_zero());
        let options = timestamp.map_or(options, |timestamp| options.timestamp(timestamp));
        let form = match message.body().map_err(|error| error.to_string())? {
            Body::Bytes(bytes) if body_form == BodyForm::Cdr => Form::Cdr(bytes),
            Body::Bytes(bytes) => Form::Json(String::from_utf8(bytes).map_err(|_| "the body is not JSON in UTF-8")?),
            Body::Text(text) => Form::Json(text.unwrap_or_default()),
            Body::None => Form::Json(String::new()),
            Body::Map(map) => Form::Json(write_json(&with_bytes_as_lists(Value::Map(map)))),
            Body::Stream(_) | Body::Object(_) => return Err("the body must be JSON, as text or bytes, or a map".into()),
        };
        Ok(Self { form, action, options })
    }

    pub fn encode(&self, codec: &Codec, encoding: Encoding, out: &mut Vec<u8>) -> Result<(), String> {
        let outcome = match &self.form {
            Form::Cdr(payload) => codec.transcode(payload, encoding, out).map_err(|error| error.to_string()),
            Form::Json(json) if self.action == Action::Write => {
                codec.from_json(json, encoding, out).map_err(|error| error.to_string())
            }
            Form::Json(json) => {
                let (mut key, json) = (Vec::new(), if json.trim().is_empty() { "{}" } else { json });
                codec
                    .key_from_json(json, &mut key)
                    .map(|()| codec.sample_of_key(&key, encoding, out))
                    .map_err(|error| error.to_string())
            }
        };
        outcome.map_err(|cause| format!("{cause} (DDS type {})", codec.ty().name()))?;
        match trunkline_dds::limits::SAMPLE_BYTES_MAX {
            max if out.len() > max => Err(format!("the sample has {} bytes, above the limit of {max}", out.len())),
            _ => Ok(()),
        }
    }
}

/// A sample's JSON has arrays for octets, where a map has bytes.
fn with_bytes_as_lists(value: Value) -> Value {
    match value {
        Value::Bytes(bytes) => Value::List(bytes.into_iter().map(|byte| Value::Short(byte.into())).collect()),
        Value::List(items) => Value::List(items.into_iter().map(with_bytes_as_lists).collect()),
        Value::Map(mut map) => {
            map.0 = map.0.into_iter().map(|(name, value)| (name, with_bytes_as_lists(value))).collect();
            Value::Map(map)
        }
        other => other,
    }
}

/// Accepts a message that fits any of the types, and otherwise gives the first one's reason.
pub(super) fn check(message: &Message, body_form: BodyForm, codecs: &[Codec]) -> Result<(), String> {
    let (content, mut refusal) = (Content::of(message, body_form)?, None);
    for codec in codecs {
        match content.encode(codec, codec.preferred_encoding(), &mut Vec::new()) {
            Ok(()) => return Ok(()),
            Err(cause) => refusal = refusal.or(Some(cause)),
        }
    }
    refusal.map_or(Ok(()), Err)
}
