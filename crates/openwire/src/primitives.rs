//! Marshalled values: the encoding of properties, and of map and stream bodies.

use std::borrow::Cow;

use trunkline_message::{DecodeError, NESTING_MAX, Properties, Reader, Value};

use crate::structure::unknown_code;
use crate::{EncodeError, utf};

/// How many values a message's properties, or its body, may hold. One byte on the wire can take 32 in memory, so
/// properties with more are refused, and a body with more reaches OpenWire consumers only.
pub const VALUES_MAX: usize = 1 << 22;

/// From this length on, Java writes a string with a length of four bytes.
const BIG_STRING_BYTES: usize = 8191;

const NULL: u8 = 0;
const BOOLEAN: u8 = 1;
const BYTE: u8 = 2;
const CHAR: u8 = 3;
const SHORT: u8 = 4;
const INT: u8 = 5;
const LONG: u8 = 6;
const DOUBLE: u8 = 7;
const FLOAT: u8 = 8;
const STRING: u8 = 9;
const BYTES: u8 = 10;
const MAP: u8 = 11;
const LIST: u8 = 12;
const BIG_STRING: u8 = 13;

/// Reads a marshalled map. No bytes at all are an empty one.
pub fn decode_properties(bytes: &[u8]) -> Result<Properties, DecodeError> {
    if bytes.is_empty() { Ok(Properties::default()) } else { Values::new(bytes, "properties").map(0) }
}

/// Appends a marshalled map.
pub fn encode_properties(properties: &Properties, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    write_map(properties, true, out)
}

/// Checks, without allocating, that [`decode_properties`] would succeed. `visit` gets each name and its whole entry.
#[inline]
pub(crate) fn scan_properties<'a>(
    bytes: &'a [u8],
    mut visit: impl FnMut(&'a [u8], &'a [u8]),
) -> Result<(), DecodeError> {
    let mut values = Values::new(bytes, "properties");
    for _ in 0..if bytes.is_empty() { 0 } else { values.count()? } {
        let entry = values.reader.rest();
        let name = values.short_bytes()?;
        values.skip(0)?;
        visit(name, &entry[..entry.len() - values.reader.rest().len()]);
    }
    Ok(())
}

/// Applies `changes` to a marshalled map; a null removes. The other entries keep their bytes.
pub(crate) fn amend_properties(bytes: &[u8], changes: &Properties) -> Result<Vec<u8>, EncodeError> {
    let mut out = vec![0; 4];
    let mut count = 0_u32;
    scan_properties(bytes, |name, entry| {
        if changes.get(&utf::decode(name)).is_none() {
            out.extend_from_slice(entry);
            count += 1;
        }
    })?;
    for (name, value) in changes.iter().filter(|(_, value)| **value != Value::Null) {
        write_entry(name, value, true, &mut out)?;
        count += 1;
    }
    out[..4].copy_from_slice(&count.to_be_bytes());
    Ok(out)
}

/// A marshalled map with all its strings in modified UTF-8. `None` if they are so already, or if it cannot be read.
pub(crate) fn with_modified_utf8(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    bytes.iter().find(|byte| (0xf0..=0xf4).contains(*byte))?;
    write_map(&decode_properties(bytes).ok()?, false, &mut out).ok().map(|()| out)
}

pub(crate) struct Values<'a> {
    reader: Reader<'a>,
    field: &'static str,
    seen: usize,
}

impl<'a> Values<'a> {
    pub fn new(bytes: &'a [u8], field: &'static str) -> Self {
        Self { reader: Reader::new(bytes), field, seen: 0 }
    }

    pub fn map(&mut self, depth: usize) -> Result<Properties, DecodeError> {
        let entries = (0..self.count()?).map(|_| Ok((utf::decode(self.short_bytes()?).into(), self.value(depth)?)));
        entries.collect::<Result<_, _>>().map(Properties)
    }

    /// Values up to the end of the bytes.
    pub fn stream(&mut self) -> Result<Vec<Value>, DecodeError> {
        std::iter::from_fn(|| (!self.reader.is_empty()).then(|| self.value(0))).collect()
    }

    /// A string behind a length of four bytes, which is negative for null.
    pub fn big_string(&mut self) -> Result<Option<String>, DecodeError> {
        match usize::try_from(self.reader.i32(self.field)?) {
            Ok(size_bytes) => Ok(Some(utf::decode(self.reader.take(size_bytes, self.field)?).into())),
            Err(_) => Ok(None),
        }
    }

    fn value(&mut self, depth: usize) -> Result<Value, DecodeError> {
        let field = self.field;
        Ok(match self.tag(depth)? {
            NULL => Value::Null,
            BOOLEAN => Value::Bool(self.reader.u8(field)? != 0),
            BYTE => Value::Byte(self.reader.i8(field)?),
            CHAR => Value::Char(self.reader.u16(field)?),
            SHORT => Value::Short(self.reader.i16(field)?),
            INT => Value::Int(self.reader.i32(field)?),
            LONG => Value::Long(self.reader.i64(field)?),
            DOUBLE => Value::Double(self.reader.f64(field)?),
            FLOAT => Value::Float(self.reader.f32(field)?),
            STRING => Value::String(utf::decode(self.short_bytes()?).into()),
            BIG_STRING => Value::String(utf::decode(self.long_bytes()?).into()),
            BYTES => Value::Bytes(self.long_bytes()?.to_vec()),
            MAP => Value::Map(self.map(depth + 1)?),
            LIST => Value::List((0..self.count()?).map(|_| self.value(depth + 1)).collect::<Result<_, _>>()?),
            code => return Err(unknown_code(field, code)),
        })
    }

    fn skip(&mut self, depth: usize) -> Result<(), DecodeError> {
        let size_bytes = match self.tag(depth)? {
            NULL => 0,
            BOOLEAN | BYTE => 1,
            CHAR | SHORT => 2,
            INT | FLOAT => 4,
            LONG | DOUBLE => 8,
            STRING => self.reader.u16(self.field)?.into(),
            BIG_STRING | BYTES => self.reader.u32(self.field)? as usize,
            MAP => return (0..self.count()?).try_for_each(|_| self.short_bytes().and_then(|_| self.skip(depth + 1))),
            LIST => return (0..self.count()?).try_for_each(|_| self.skip(depth + 1)),
            code => return Err(unknown_code(self.field, code)),
        };
        self.reader.take(size_bytes, self.field).map(drop)
    }

    #[inline]
    fn tag(&mut self, depth: usize) -> Result<u8, DecodeError> {
        self.seen += 1;
        for (field, size, max) in [("nesting", depth, NESTING_MAX), ("number of values", self.seen, VALUES_MAX)] {
            if size > max {
                return Err(DecodeError::OverLimit { field, size: size as u64, max: max as u64 });
            }
        }
        self.reader.u8(self.field)
    }

    /// A negative count stands for null, and so for no entries.
    #[inline]
    fn count(&mut self) -> Result<i32, DecodeError> {
        self.reader.i32(self.field)
    }

    #[inline]
    fn short_bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        let size_bytes = self.reader.u16(self.field)?;
        self.reader.take(size_bytes.into(), self.field)
    }

    fn long_bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        let size_bytes = self.reader.u32(self.field)?;
        self.reader.take(size_bytes as usize, self.field)
    }
}

/// The limit on a frame's size keeps the length within an int.
pub(crate) fn write_long_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}

fn write_short_bytes(bytes: &[u8], out: &mut Vec<u8>) -> Result<(), EncodeError> {
    EncodeError::check("a property's name", bytes.len(), u16::MAX.into())?;
    out.extend_from_slice(&(bytes.len() as u16).to_be_bytes());
    out.extend_from_slice(bytes);
    Ok(())
}

fn write_map(map: &Properties, outermost: bool, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    out.extend_from_slice(&(map.0.len() as u32).to_be_bytes());
    map.iter().try_for_each(|(name, value)| write_entry(name, value, outermost, out))
}

fn write_entry(name: &str, value: &Value, outermost: bool, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    write_short_bytes(&utf::encode(name), out)?;
    write_value(value, outermost, out)
}

/// Java writes every string as modified UTF-8, but reads the values of an outermost map as standard UTF-8. Writing
/// those as it reads them lets an emoji arrive whole.
pub(crate) fn write_value(value: &Value, in_outermost_map: bool, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    let mut tagged = |tag: u8, bytes: &[u8]| {
        out.push(tag);
        out.extend_from_slice(bytes);
    };
    match value {
        Value::Null => tagged(NULL, &[]),
        Value::Bool(value) => tagged(BOOLEAN, &[u8::from(*value)]),
        Value::Byte(value) => tagged(BYTE, &value.to_be_bytes()),
        Value::Char(value) => tagged(CHAR, &value.to_be_bytes()),
        Value::Short(value) => tagged(SHORT, &value.to_be_bytes()),
        Value::Int(value) => tagged(INT, &value.to_be_bytes()),
        Value::Long(value) => tagged(LONG, &value.to_be_bytes()),
        Value::Double(value) => tagged(DOUBLE, &value.to_be_bytes()),
        Value::Float(value) => tagged(FLOAT, &value.to_be_bytes()),
        Value::String(text) => {
            let bytes = if in_outermost_map { Cow::Borrowed(text.as_bytes()) } else { utf::encode(text) };
            if bytes.len() < BIG_STRING_BYTES {
                out.push(STRING);
                write_short_bytes(&bytes, out)?;
            } else {
                out.push(BIG_STRING);
                write_long_bytes(&bytes, out);
            }
        }
        Value::Bytes(bytes) => {
            out.push(BYTES);
            write_long_bytes(bytes, out);
        }
        Value::Map(map) => {
            out.push(MAP);
            write_map(map, false, out)?;
        }
        Value::List(items) => {
            tagged(LIST, &(items.len() as u32).to_be_bytes());
            items.iter().try_for_each(|item| write_value(item, false, out))?;
        }
    }
    Ok(())
}
