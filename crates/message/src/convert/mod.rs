//! Converts a body among a map, JSON and XML, through [`Value`]. `docs/conversions.md` gives the mappings.

mod element;
mod json;
mod names;
mod xml;

use std::borrow::Cow;
use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};

pub use element::{Element, escape_xml};
pub use json::{read_json, write_json};

use crate::{Body, Properties, Value};

/// Bounds a text that is read or written; above the largest message that the broker takes by default. XML repeats
/// a list's name for each item, so a small text can ask for a huge one.
const TEXT_BYTES_MAX: usize = 128 << 20;
/// Bounds the memory of a document's tree, at about 100 bytes for each value, element or attribute.
const VALUES_MAX: usize = 1_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BodyForm {
    Map,
    Json,
    Xml,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ConvertError {
    #[error("the body is {0}, and only a map, JSON or XML can be converted")]
    Unsupported(&'static str),
    #[error("the body is not UTF-8 at byte {0}")]
    NotUtf8(usize),
    #[error("the body is a JSON array, and only an object can become a map")]
    NotAnObject,
    #[error("invalid JSON: {0}")]
    Json(String),
    #[error("invalid XML: {cause} at line {line} column {column}")]
    Xml { cause: String, line: usize, column: usize },
    #[error("XML cannot hold the character U+{:04X} in {path}", u32::from(*character))]
    Character { character: char, path: String },
    #[error("the text would be longer than the {TEXT_BYTES_MAX} bytes that a conversion allows")]
    TooLarge,
}

/// JSON and XML come back as text. One that is already in the form asked for is checked and keeps its spelling.
pub fn convert_body(body: &Body, to: BodyForm) -> Result<Body, ConvertError> {
    let value = match body {
        Body::Map(map) => Value::Map(map.clone()),
        _ => {
            let text = body_text(body)?;
            let (form, value) = match text.trim_ascii_start().bytes().next() {
                Some(b'{' | b'[') => (BodyForm::Json, read_json(text)?),
                Some(b'<') => (BodyForm::Xml, Value::Map(xml::fields(Element::parse(text)?))),
                Some(_) => return Err(ConvertError::Unsupported("text that starts with none of '{', '[' and '<'")),
                None => return Err(ConvertError::Unsupported("empty")),
            };
            if form == to {
                return Ok(Body::Text(Some(text.trim_ascii_start().to_owned())));
            }
            value
        }
    };
    match (to, value) {
        (BodyForm::Map, Value::Map(map)) => Ok(Body::Map(map)),
        (BodyForm::Map, _) => Err(ConvertError::NotAnObject),
        (BodyForm::Json, value) => Ok(Body::Text(Some(bounded(write_json(&value))?))),
        (BodyForm::Xml, value) => Ok(Body::Text(Some(xml::write(&value)?))),
    }
}

/// The text of a text or bytes body, without a byte order mark.
pub fn body_text(body: &Body) -> Result<&str, ConvertError> {
    let text = match body {
        Body::Text(Some(text)) => text,
        Body::Bytes(bytes) => str::from_utf8(bytes).map_err(|error| ConvertError::NotUtf8(error.valid_up_to()))?,
        Body::None | Body::Text(None) => return Err(ConvertError::Unsupported("empty")),
        Body::Map(_) => return Err(ConvertError::Unsupported("not text")),
        Body::Stream(_) => return Err(ConvertError::Unsupported("a stream")),
        Body::Object(_) => return Err(ConvertError::Unsupported("a Java object")),
    };
    bounded(text.trim_start_matches('\u{feff}'))
}

fn bounded<T: AsRef<str>>(text: T) -> Result<T, ConvertError> {
    if text.as_ref().len() > TEXT_BYTES_MAX { Err(ConvertError::TooLarge) } else { Ok(text) }
}

/// A single value as text that Java's `valueOf` methods read; bytes as Base64. `None` for null, a list or a map.
pub fn scalar_text(value: &Value) -> Option<Cow<'_, str>> {
    let real = |text: String| text.replace("inf", "Infinity");
    Some(Cow::Owned(match value {
        Value::Null | Value::List(_) | Value::Map(_) => return None,
        Value::String(text) => return Some(Cow::Borrowed(text)),
        Value::Bool(value) => value.to_string(),
        Value::Byte(_) | Value::Short(_) | Value::Int(_) | Value::Long(_) => value.to_i64()?.to_string(),
        Value::Float(number) => real(format!("{number:?}")),
        Value::Double(number) => real(format!("{number:?}")),
        Value::Char(unit) => String::from_utf16_lossy(&[*unit]),
        Value::Bytes(bytes) => BASE64_STANDARD.encode(bytes),
    }))
}

/// Gathers named values in order of first appearance, in linear time. `merge` gets all the values of one name.
pub fn gather(entries: Vec<(String, Value)>, merge: impl Fn(Vec<Value>) -> Value) -> Properties {
    let mut places = HashMap::new();
    let mut groups: Vec<(String, Vec<Value>)> = Vec::new();
    for (name, value) in entries {
        match places.get(&name).and_then(|place: &usize| groups.get_mut(*place)) {
            Some((_, values)) => values.push(value),
            None => {
                places.insert(name.clone(), groups.len());
                groups.push((name, vec![value]));
            }
        }
    }
    Properties(groups.into_iter().map(|(name, values)| (name, merge(values))).collect())
}

/// For [`gather`]: the last of repeated keys wins, as it does in the parsers that consumers use.
pub fn last(mut values: Vec<Value>) -> Value {
    values.pop().unwrap_or(Value::Null)
}
