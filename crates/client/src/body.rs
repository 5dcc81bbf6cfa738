//! What a message carries.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use trunkline_message as common;

use crate::value::{entry_as, map_from_common, map_into_common, map_size_bytes};
use crate::{Error, ErrorKind, Result, Value};

/// The body of a message: one of JMS's five types, or none.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum Body {
    /// No body.
    #[default]
    Empty,
    /// Text.
    Text(String),
    /// The body of a JMS text message whose text is null.
    NullText,
    /// Uninterpreted bytes.
    Bytes(Vec<u8>),
    /// Named values.
    Map(Vec<(String, Value)>),
    /// A sequence of values.
    Stream(Vec<Value>),
    /// A serialised Java object, which is never deserialised here.
    Object(Vec<u8>),
}

macro_rules! bodies {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Body {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

bodies!(String => Text, &str => Text, Vec<u8> => Bytes, &[u8] => Bytes);

impl Body {
    /// A text body that holds `value` as JSON.
    pub fn json(value: &(impl Serialize + ?Sized)) -> Result<Self> {
        serde_json::to_string(value).map(Self::Text).map_err(unconvertible)
    }

    /// A map body with the fields of a structure or the entries of a map, which Java reads as a `MapMessage`.
    ///
    /// Whole numbers become [`Value::Long`], and other numbers [`Value::Double`].
    pub fn map(value: &(impl Serialize + ?Sized)) -> Result<Self> {
        match from_json(serde_json::to_value(value).map_err(unconvertible)?)? {
            Value::Map(entries) => Ok(Self::Map(entries)),
            _ => Err(unconvertible("only a structure or a map makes a map body")),
        }
    }

    /// Reads text or bytes as JSON, a map as a structure, and a stream as a sequence.
    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        match self {
            Self::Text(text) => serde_json::from_str(text),
            Self::Bytes(bytes) => serde_json::from_slice(bytes),
            Self::Map(entries) => serde_json::from_value(json_object(entries)),
            Self::Stream(items) => serde_json::from_value(items.iter().map(to_json).collect()),
            Self::Empty | Self::NullText => serde_json::from_value(Json::Null),
            Self::Object(_) => return Err(unconvertible("it is a Java object")),
        }
        .map_err(unconvertible)
    }

    /// The text of a [`Body::Text`].
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The bytes of a [`Body::Bytes`].
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    /// Reads an entry of a [`Body::Map`] by [JMS's conversion rules](Value). One that is absent is null.
    pub fn entry_as<T: for<'a> TryFrom<&'a Value, Error = Error>>(&self, name: &str) -> Result<T> {
        if let Self::Map(entries) = self { entry_as(entries, name) } else { Err(unconvertible("it is not a map")) }
    }

    /// Roughly the memory that it takes.
    pub(crate) fn size_bytes(&self) -> usize {
        match self {
            Self::Empty | Self::NullText => 0,
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) | Self::Object(bytes) => bytes.len(),
            Self::Map(entries) => map_size_bytes(entries),
            Self::Stream(items) => items.iter().map(Value::size_bytes).sum(),
        }
    }

    pub(crate) fn from_common(body: common::Body) -> Self {
        match body {
            common::Body::None => Self::Empty,
            common::Body::Text(text) => text.map_or(Self::NullText, Self::Text),
            common::Body::Bytes(bytes) => Self::Bytes(bytes),
            common::Body::Map(map) => Self::Map(map_from_common(map)),
            common::Body::Stream(items) => Self::Stream(items.into_iter().map(Value::from_common).collect()),
            common::Body::Object(bytes) => Self::Object(bytes),
        }
    }

    pub(crate) fn to_common(&self) -> common::Body {
        match self.clone() {
            Self::Empty => common::Body::None,
            Self::Text(text) => common::Body::Text(Some(text)),
            Self::NullText => common::Body::Text(None),
            Self::Bytes(bytes) => common::Body::Bytes(bytes),
            Self::Map(map) => common::Body::Map(map_into_common(map)),
            Self::Stream(items) => common::Body::Stream(items.into_iter().map(Value::into_common).collect()),
            Self::Object(bytes) => common::Body::Object(bytes),
        }
    }
}

fn unconvertible(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Conversion, format!("the body cannot be converted: {cause}"))
}

fn from_json(json: Json) -> Result<Value> {
    Ok(match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => {
            let fraction = number.as_f64().filter(|_| number.is_f64()).map(Value::Double);
            let value = fraction.or(number.as_i64().map(Value::Long));
            value.ok_or_else(|| unconvertible(format!("{number} is too large for a long")))?
        }
        Json::String(text) => Value::String(text),
        Json::Array(items) => Value::List(items.into_iter().map(from_json).collect::<Result<_>>()?),
        Json::Object(entries) => {
            Value::Map(entries.into_iter().map(|(name, json)| Ok((name, from_json(json)?))).collect::<Result<_>>()?)
        }
    })
}

fn json_object(entries: &[(String, Value)]) -> Json {
    entries.iter().map(|(name, value)| (name.as_str(), to_json(value))).collect()
}

fn to_json(value: &Value) -> Json {
    // JSON has no NaN or infinity, so those become strings.
    let number = |text: String| text.parse().map_or(Json::String(text), Json::Number);
    match value {
        Value::Null => Json::Null,
        Value::Bool(value) => (*value).into(),
        Value::Byte(value) => (*value).into(),
        Value::Short(value) => (*value).into(),
        Value::Int(value) => (*value).into(),
        Value::Long(value) => (*value).into(),
        Value::Float(value) => number(format!("{value:?}")),
        Value::Double(value) => number(format!("{value:?}")),
        Value::Char(unit) => String::from_utf16_lossy(&[*unit]).into(),
        Value::String(text) => text.as_str().into(),
        Value::Bytes(bytes) => bytes.as_slice().into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(entries) => json_object(entries),
    }
}
