//! What a message carries. These types mirror the broker's own, so that those can change without breaking callers.

use trunkline_message as common;

/// The body of a message.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum Body {
    /// No body. A JMS text message whose text is null also arrives as this.
    #[default]
    Empty,
    /// Text.
    Text(String),
    /// Uninterpreted bytes.
    Bytes(Vec<u8>),
    /// Named values.
    Map(Vec<(String, Value)>),
    /// A sequence of values.
    Stream(Vec<Value>),
    /// A serialised Java object, which is never deserialised here.
    Object(Vec<u8>),
}

/// The value of a property, or an item of a map or stream body.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Java's `null`.
    Null,
    /// Java's `boolean`.
    Bool(bool),
    /// Java's `byte`.
    Byte(i8),
    /// Java's `short`.
    Short(i16),
    /// Java's `int`.
    Int(i32),
    /// Java's `long`.
    Long(i64),
    /// Java's `float`.
    Float(f32),
    /// Java's `double`.
    Double(f64),
    /// Java's `char`: a UTF-16 code unit.
    Char(u16),
    /// Text.
    String(String),
    /// Uninterpreted bytes.
    Bytes(Vec<u8>),
    /// A list, which is ActiveMQ's extension to JMS.
    List(Vec<Value>),
    /// A map, which is ActiveMQ's extension to JMS.
    Map(Vec<(String, Value)>),
}

macro_rules! conversions {
    ($target:ident: $($source:ty => $variant:ident),*) => {$(
        impl From<$source> for $target {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(Body: String => Text, &str => Text, Vec<u8> => Bytes, &[u8] => Bytes);
conversions!(Value: bool => Bool, i8 => Byte, i16 => Short, i32 => Int, i64 => Long, f32 => Float, f64 => Double);
conversions!(Value: String => String, &str => String, Vec<u8> => Bytes);

/// Matches the variants that the two `Value` types share, then the arms given.
macro_rules! mirror {
    ($value:expr, $from:ty => $to:ty, { $($arms:tt)* }) => {
        mirror!(@ $value, $from, $to, [Bool Byte Short Int Long Float Double Char String Bytes], $($arms)*)
    };
    (@ $value:expr, $from:ty, $to:ty, [$($variant:ident)*], $($arms:tt)*) => {{
        type Source = $from;
        match $value {
            Source::Null => <$to>::Null,
            $(Source::$variant(inner) => <$to>::$variant(inner),)*
            $($arms)*
        }
    }};
}

impl Value {
    fn from_common(value: common::Value) -> Self {
        mirror!(value, common::Value => Value, {
            common::Value::List(items) => Self::List(items.into_iter().map(Self::from_common).collect()),
            common::Value::Map(map) => Self::Map(map_from_common(map)),
        })
    }

    fn into_common(self) -> common::Value {
        mirror!(self, Value => common::Value, {
            Self::List(items) => common::Value::List(items.into_iter().map(Self::into_common).collect()),
            Self::Map(map) => common::Value::Map(map_into_common(map)),
        })
    }
}

pub(crate) fn map_from_common(map: common::Properties) -> Vec<(String, Value)> {
    map.0.into_iter().map(|(name, value)| (name, Value::from_common(value))).collect()
}

pub(crate) fn map_into_common(map: Vec<(String, Value)>) -> common::Properties {
    common::Properties(map.into_iter().map(|(name, value)| (name, value.into_common())).collect())
}

impl Body {
    /// The text of a [`Body::Text`].
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The bytes of a [`Body::Bytes`].
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    pub(crate) fn from_common(body: common::Body) -> Self {
        match body {
            common::Body::None | common::Body::Text(None) => Self::Empty,
            common::Body::Text(Some(text)) => Self::Text(text),
            common::Body::Bytes(bytes) => Self::Bytes(bytes),
            common::Body::Map(map) => Self::Map(map_from_common(map)),
            common::Body::Stream(items) => Self::Stream(items.into_iter().map(Value::from_common).collect()),
            common::Body::Object(bytes) => Self::Object(bytes),
        }
    }

    pub(crate) fn into_common(self) -> common::Body {
        match self {
            Self::Empty => common::Body::None,
            Self::Text(text) => common::Body::Text(Some(text)),
            Self::Bytes(bytes) => common::Body::Bytes(bytes),
            Self::Map(map) => common::Body::Map(map_into_common(map)),
            Self::Stream(items) => common::Body::Stream(items.into_iter().map(Value::into_common).collect()),
            Self::Object(bytes) => common::Body::Object(bytes),
        }
    }
}
