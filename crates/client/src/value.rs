//! Typed values, and JMS's rules for reading one type as another.
//!
//! The type mirrors the broker's own, so that that one can change without breaking callers.

use trunkline_message as common;

use crate::{Error, ErrorKind, Result};

/// The value of a property, or an item of a map or stream body.
///
/// [`Value::to`] reads it as a Rust type by JMS's conversion rules:
///
/// | a value of | reads as |
/// |---|---|
/// | `Bool` | `bool`, `String` |
/// | `Byte`, `Short`, `Int`, `Long` | its own type or a wider one of `i8`, `i16`, `i32` and `i64`; `String` |
/// | `Float` | `f32`, `f64`, `String` |
/// | `Double` | `f64`, `String` |
/// | `Char` | `char`, `String` |
/// | `String` | `String`; a number, if it parses; `bool`, which is true for `true` in any case |
/// | `Bytes` | `Vec<u8>` |
/// | `Null` | `bool`, as false |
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

macro_rules! values {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

values!(bool => Bool, i8 => Byte, i16 => Short, i32 => Int, i64 => Long, f32 => Float, f64 => Double);
values!(String => String, &str => String, Vec<u8> => Bytes);

macro_rules! numbers {
    ($($target:ident: $($variant:ident)*;)*) => {$(
        impl TryFrom<&Value> for $target {
            type Error = Error;

            fn try_from(value: &Value) -> Result<Self> {
                match value {
                    $(Value::$variant(number) => Ok((*number).into()),)*
                    Value::String(text) => text.parse().map_err(|_| {
                        Error::new(ErrorKind::Conversion, concat!("the text is not a valid ", stringify!($target)))
                    }),
                    _ => Err(value.is_not(stringify!($target))),
                }
            }
        }
    )*};
}

numbers! {
    i8: Byte;
    i16: Byte Short;
    i32: Byte Short Int;
    i64: Byte Short Int Long;
    f32: Float;
    f64: Float Double;
}

impl TryFrom<&Value> for bool {
    type Error = Error;

    fn try_from(value: &Value) -> Result<Self> {
        match value {
            Value::Bool(flag) => Ok(*flag),
            Value::String(text) => Ok(text.eq_ignore_ascii_case("true")),
            Value::Null => Ok(false),
            _ => Err(value.is_not("bool")),
        }
    }
}

impl TryFrom<&Value> for char {
    type Error = Error;

    fn try_from(value: &Value) -> Result<Self> {
        let character = if let Value::Char(unit) = value { Self::from_u32((*unit).into()) } else { None };
        character.ok_or_else(|| value.is_not("char"))
    }
}

impl TryFrom<&Value> for String {
    type Error = Error;

    fn try_from(value: &Value) -> Result<Self> {
        Ok(match value {
            Value::Bool(flag) => flag.to_string(),
            Value::Byte(_) | Value::Short(_) | Value::Int(_) | Value::Long(_) => value.to::<i64>()?.to_string(),
            // This form keeps the point of a whole number, as Java does.
            Value::Float(number) => format!("{number:?}"),
            Value::Double(number) => format!("{number:?}"),
            Value::Char(unit) => Self::from_utf16_lossy(&[*unit]),
            Value::String(text) => text.clone(),
            _ => return Err(value.is_not("String")),
        })
    }
}

impl TryFrom<&Value> for Vec<u8> {
    type Error = Error;

    fn try_from(value: &Value) -> Result<Self> {
        if let Value::Bytes(bytes) = value { Ok(bytes.clone()) } else { Err(value.is_not("bytes")) }
    }
}

impl Value {
    /// Reads the value as a `T`, or fails with [`ErrorKind::Conversion`].
    pub fn to<T: for<'a> TryFrom<&'a Value, Error = Error>>(&self) -> Result<T> {
        T::try_from(self)
    }

    /// Roughly the memory that it takes.
    pub(crate) fn size_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::String(text) => text.len(),
                Self::Bytes(bytes) => bytes.len(),
                Self::List(items) => items.iter().map(Self::size_bytes).sum(),
                Self::Map(map) => map_size_bytes(map),
                _ => 0,
            }
    }

    fn is_not(&self, target: &str) -> Error {
        let kind = match self {
            Self::Null => "a null or absent value",
            Self::Bool(_) => "a boolean",
            Self::Byte(_) => "a byte",
            Self::Short(_) => "a short",
            Self::Int(_) => "an int",
            Self::Long(_) => "a long",
            Self::Float(_) => "a float",
            Self::Double(_) => "a double",
            Self::Char(_) => "a UTF-16 code unit",
            Self::String(_) => "text",
            Self::Bytes(_) => "an array of bytes",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        };
        Error::new(ErrorKind::Conversion, format!("{kind} cannot be read as {target}"))
    }
}

/// Reads an entry of a map. As in JMS, one that is absent is null.
pub(crate) fn entry_as<T: for<'a> TryFrom<&'a Value, Error = Error>>(map: &[(String, Value)], name: &str) -> Result<T> {
    let value = map.iter().find(|(known, _)| known == name).map_or(&Value::Null, |(_, value)| value);
    value.to().map_err(|error| Error::new(error.kind(), format!("{name:?}: {error}")))
}

pub(crate) fn map_size_bytes(map: &[(String, Value)]) -> usize {
    map.iter().map(|(name, value)| name.len() + value.size_bytes()).sum()
}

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
    pub(crate) fn from_common(value: common::Value) -> Self {
        mirror!(value, common::Value => Value, {
            common::Value::List(items) => Self::List(items.into_iter().map(Self::from_common).collect()),
            common::Value::Map(map) => Self::Map(map_from_common(map)),
        })
    }

    pub(crate) fn into_common(self) -> common::Value {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The types that a value reads as, in the order of the specification's table.
    fn readable(value: &Value) -> String {
        let results = [
            ("bool", value.to::<bool>().is_ok()),
            ("i8", value.to::<i8>().is_ok()),
            ("i16", value.to::<i16>().is_ok()),
            ("char", value.to::<char>().is_ok()),
            ("i32", value.to::<i32>().is_ok()),
            ("i64", value.to::<i64>().is_ok()),
            ("f32", value.to::<f32>().is_ok()),
            ("f64", value.to::<f64>().is_ok()),
            ("text", value.to::<String>().is_ok()),
            ("bytes", value.to::<Vec<u8>>().is_ok()),
        ];
        Vec::from_iter(results.into_iter().filter(|(_, is_ok)| *is_ok).map(|(name, _)| name)).join(" ")
    }

    #[test]
    fn conversions_follow_the_table_of_jms() {
        for (value, types) in [
            (Value::Bool(true), "bool text"),
            (Value::Byte(1), "i8 i16 i32 i64 text"),
            (Value::Short(1), "i16 i32 i64 text"),
            (Value::Char(65), "char text"),
            (Value::Int(1), "i32 i64 text"),
            (Value::Long(1), "i64 text"),
            (Value::Float(1.0), "f32 f64 text"),
            (Value::Double(1.0), "f64 text"),
            ("1".into(), "bool i8 i16 i32 i64 f32 f64 text"),
            ("300.5".into(), "bool f32 f64 text"),
            (Value::Bytes(vec![1]), "bytes"),
            (Value::Null, "bool"),
        ] {
            assert_eq!(readable(&value), types, "{value:?}");
        }
        assert_eq!(Value::Double(3.0).to::<String>().unwrap(), "3.0");
        assert!(Value::from("TRUE").to::<bool>().unwrap() && !Value::from("1").to::<bool>().unwrap());
    }
}
