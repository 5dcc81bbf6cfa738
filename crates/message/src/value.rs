//! Typed values of properties and of map and stream bodies.

use crate::{DecodeError, Reader, Writer};

/// How deep lists and maps may nest. Decoders recurse, so deeper values are refused to protect the stack.
pub const NESTING_MAX: usize = 64;
pub(crate) const TEXT_TAG: u8 = 9;

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Byte(i8),
    Short(i16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// A UTF-16 code unit, as Java's `char`.
    Char(u16),
    String(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(Properties),
}

impl Value {
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The value as a whole number. Text is parsed, since STOMP has no other type.
    pub fn to_i64(&self) -> Option<i64> {
        match self {
            Self::Byte(number) => Some((*number).into()),
            Self::Short(number) => Some((*number).into()),
            Self::Int(number) => Some((*number).into()),
            Self::Long(number) => Some(*number),
            Self::String(text) => text.trim().parse().ok(),
            _ => None,
        }
    }

    /// Whether the value is `true`, as a boolean or as text.
    pub fn is_true(&self) -> bool {
        *self == Self::Bool(true) || self.as_str().is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        let mut tagged = |tag: u8, bytes: &[u8]| {
            out.push(tag);
            out.extend_from_slice(bytes);
        };
        match self {
            Self::Null => tagged(0, &[]),
            Self::Bool(value) => tagged(1, &[u8::from(*value)]),
            Self::Byte(value) => tagged(2, &value.to_be_bytes()),
            Self::Short(value) => tagged(3, &value.to_be_bytes()),
            Self::Int(value) => tagged(4, &value.to_be_bytes()),
            Self::Long(value) => tagged(5, &value.to_be_bytes()),
            Self::Float(value) => tagged(6, &value.to_be_bytes()),
            Self::Double(value) => tagged(7, &value.to_be_bytes()),
            Self::Char(value) => tagged(8, &value.to_be_bytes()),
            Self::String(text) => Self::encode_text(text, out),
            Self::Bytes(bytes) => {
                out.push(10);
                out.put_sized(bytes);
            }
            Self::List(items) => {
                out.push(11);
                out.put_list(items, |out, item| item.encode(out));
            }
            Self::Map(map) => {
                out.push(12);
                map.encode(out);
            }
        }
    }

    pub(crate) fn encode_text(text: &str, out: &mut Vec<u8>) {
        out.push(TEXT_TAG);
        out.put_text(text);
    }

    pub fn decode(reader: &mut Reader<'_>, depth: usize) -> Result<Self, DecodeError> {
        let field = "value";
        if depth > NESTING_MAX {
            return Err(DecodeError::OverLimit { field: "nesting", size: depth as u64, max: NESTING_MAX as u64 });
        }
        Ok(match reader.u8(field)? {
            0 => Self::Null,
            1 => Self::Bool(reader.u8(field)? != 0),
            2 => Self::Byte(reader.i8(field)?),
            3 => Self::Short(reader.i16(field)?),
            4 => Self::Int(reader.i32(field)?),
            5 => Self::Long(reader.i64(field)?),
            6 => Self::Float(reader.f32(field)?),
            7 => Self::Double(reader.f64(field)?),
            8 => Self::Char(reader.u16(field)?),
            TEXT_TAG => Self::String(reader.text(field)?.to_owned()),
            10 => Self::Bytes(reader.sized(field)?.to_vec()),
            11 => Self::List(reader.list(field, |reader| Self::decode(reader, depth + 1))?),
            12 => Self::Map(Properties::decode(reader, depth + 1)?),
            code => return Err(DecodeError::UnknownCode { field, code: code.into() }),
        })
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

/// Named values in their original order. A message has few, so a scan beats hashing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Properties(pub Vec<(String, Value)>);

impl Properties {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        match self.0.iter_mut().find(|(key, _)| key == name) {
            Some((_, slot)) => *slot = value.into(),
            None => self.0.push((name.to_owned(), value.into())),
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.0.iter().position(|(key, _)| key == name).map(|at| self.0.remove(at).1)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        out.put_list(self.iter(), |out, (name, value)| {
            out.put_text(name);
            value.encode(out);
        });
    }

    pub(crate) fn decode(reader: &mut Reader<'_>, depth: usize) -> Result<Self, DecodeError> {
        reader.list("map", |reader| Ok((reader.text("name")?.to_owned(), Value::decode(reader, depth)?))).map(Self)
    }
}
