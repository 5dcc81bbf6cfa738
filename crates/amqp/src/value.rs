//! Reading the type system (part 1). A format code alone gives a value's extent, so skipping one costs nothing.

use trunkline_message::{DecodeError, NESTING_MAX, Reader};

use crate::descriptor;

pub(crate) const NULL: u8 = 0x40;
const FIELD: &str = "an AMQP value";

pub(crate) fn invalid(field: &'static str, reason: &'static str) -> DecodeError {
    DecodeError::Invalid { field, reason }
}

/// One value whose extent is known and whose content has not been looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoded<'a> {
    /// All that precedes the format code: nothing, unless the value is described.
    pub(crate) descriptors: &'a [u8],
    pub(crate) code: u8,
    /// What follows the format code and the size.
    pub(crate) data: &'a [u8],
}

/// A value without its descriptors. Text stays bytes, as most of it is only passed on.
#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Ubyte(u8),
    Ushort(u16),
    Uint(u32),
    Ulong(u64),
    Byte(i8),
    Short(i16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// 4, 8 or 16 bytes of IEEE 754 decimal.
    Decimal(&'a [u8]),
    Char(u32),
    Timestamp(i64),
    Uuid(u128),
    Binary(&'a [u8]),
    String(&'a [u8]),
    Symbol(&'a [u8]),
    List(Items<'a>),
    /// Keys and values in turn.
    Map(Items<'a>),
    Array(Items<'a>),
}

/// The members of a list, map or array. It ends after an error.
#[derive(Debug, Clone, PartialEq)]
pub struct Items<'a> {
    pub(crate) count: u32,
    pub(crate) bytes: &'a [u8],
    /// The descriptors and format code that an array's elements share.
    shared: Option<(&'a [u8], u8)>,
}

impl<'a> Encoded<'a> {
    pub const NULL: Self = Self { descriptors: &[], code: NULL, data: &[] };

    #[inline]
    pub fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
        let (descriptors, code) = read_constructor(reader)?;
        Ok(Self { descriptors, code, data: read_data(reader, code)? })
    }

    /// Writes the bytes that were read.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.descriptors);
        out.push(self.code);
        match self.code >> 4 {
            0xa | 0xc | 0xe => out.push(self.data.len() as u8),
            0xb | 0xd | 0xf => out.extend_from_slice(&(self.data.len() as u32).to_be_bytes()),
            _ => {}
        }
        out.extend_from_slice(self.data);
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        self.code == NULL && self.descriptors.is_empty()
    }

    /// The outermost descriptor, and what it describes.
    pub fn described(&self) -> Option<(Encoded<'a>, Encoded<'a>)> {
        let mut reader = Reader::new(self.descriptors.get(1..)?);
        let descriptor = Self::read(&mut reader).ok()?;
        Some((descriptor, Self { descriptors: reader.rest(), ..*self }))
    }

    /// The code of the outermost descriptor, if it has one or is a name that the broker knows.
    #[inline]
    pub fn descriptor(&self) -> Option<u64> {
        if let [0, 0x53, code, ..] = self.descriptors {
            return Some((*code).into());
        }
        match self.described()?.0.value().ok()? {
            Value::Ulong(code) => Some(code),
            Value::Symbol(name) => descriptor::code_of(name),
            _ => None,
        }
    }

    pub fn value(&self) -> Result<Value<'a>, DecodeError> {
        let mut data = Reader::new(self.data);
        Ok(match self.code {
            NULL => Value::Null,
            0x41 | 0x42 | 0x56 => Value::Bool(self.boolean().ok_or(invalid("a boolean", "it is neither 0 nor 1"))?),
            0x50 => Value::Ubyte(data.u8(FIELD)?),
            0x60 => Value::Ushort(data.u16(FIELD)?),
            0x43 | 0x52 | 0x70 => Value::Uint(big_endian(self.data) as u32),
            0x44 | 0x53 | 0x80 => Value::Ulong(big_endian(self.data)),
            0x51 => Value::Byte(data.i8(FIELD)?),
            0x61 => Value::Short(data.i16(FIELD)?),
            0x54 => Value::Int(data.i8(FIELD)?.into()),
            0x71 => Value::Int(data.i32(FIELD)?),
            0x55 => Value::Long(data.i8(FIELD)?.into()),
            0x81 => Value::Long(data.i64(FIELD)?),
            0x72 => Value::Float(data.f32(FIELD)?),
            0x82 => Value::Double(data.f64(FIELD)?),
            0x74 | 0x84 | 0x94 => Value::Decimal(self.data),
            0x73 => Value::Char(data.u32(FIELD)?),
            0x83 => Value::Timestamp(data.i64(FIELD)?),
            0x98 => Value::Uuid(u128::from_be_bytes(data.array(FIELD)?)),
            0xa0 | 0xb0 => Value::Binary(self.data),
            0xa1 | 0xb1 => Value::String(self.data),
            0xa3 | 0xb3 => Value::Symbol(self.data),
            0x45 | 0xc0 | 0xd0 => Value::List(self.items()?),
            0xc1 | 0xd1 => Value::Map(self.items()?),
            0xe0 | 0xf0 => Value::Array(self.items()?),
            code => return Err(unknown_code(code)),
        })
    }

    #[inline]
    pub fn boolean(&self) -> Option<bool> {
        match (self.code, self.data) {
            (0x41, _) | (0x56, [1]) => Some(true),
            (0x42, _) | (0x56, [0]) => Some(false),
            _ => None,
        }
    }

    /// An unsigned integer of any width.
    #[inline]
    pub fn unsigned(&self) -> Option<u64> {
        matches!(self.code, 0x43 | 0x44 | 0x50 | 0x52 | 0x53 | 0x60 | 0x70 | 0x80).then(|| big_endian(self.data))
    }

    /// Any integer, or a timestamp.
    pub fn integer(&self) -> Option<i64> {
        match self.value().ok()? {
            Value::Byte(number) => Some(number.into()),
            Value::Short(number) => Some(number.into()),
            Value::Int(number) => Some(number.into()),
            Value::Long(number) | Value::Timestamp(number) => Some(number),
            _ => self.unsigned()?.try_into().ok(),
        }
    }

    /// The bytes of a string or a symbol.
    #[inline]
    pub fn text_bytes(&self) -> Option<&'a [u8]> {
        matches!(self.code, 0xa1 | 0xb1 | 0xa3 | 0xb3).then_some(self.data)
    }

    pub fn text(&self) -> Option<&'a str> {
        str::from_utf8(self.text_bytes()?).ok()
    }

    /// In a map, the value whose key is this string or symbol.
    pub fn get(&self, key: &str) -> Option<Encoded<'a>> {
        self.entries().find(|(name, _)| name.text_bytes() == Some(key.as_bytes())).map(|(_, value)| value)
    }

    /// A map's entries, as far as they are well formed. Other values have none.
    pub fn entries(&self) -> impl Iterator<Item = (Encoded<'a>, Encoded<'a>)> + use<'a> {
        let mut items = self.is_map().then(|| self.items().ok()).flatten();
        std::iter::from_fn(move || {
            let items = items.as_mut()?;
            Some((items.next()?.ok()?, items.next()?.ok()?))
        })
    }

    /// Checks the whole structure, in time proportional to its bytes. Text is not checked for UTF-8.
    pub fn validate(&self) -> Result<(), DecodeError> {
        self.validate_at(0)
    }

    pub(crate) fn is_list(&self) -> bool {
        matches!(self.code, 0x45 | 0xc0 | 0xd0)
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.code, 0xc1 | 0xd1)
    }

    pub(crate) fn binary(&self) -> Option<&'a [u8]> {
        matches!(self.code, 0xa0 | 0xb0).then_some(self.data)
    }

    /// For a list, map or array.
    #[inline]
    pub(crate) fn items(&self) -> Result<Items<'a>, DecodeError> {
        let mut reader = Reader::new(self.data);
        let count = match self.code >> 4 {
            0xc | 0xe => reader.u8("a count")?.into(),
            0xd | 0xf => reader.u32("a count")?,
            _ => 0,
        };
        // Some encoders leave the constructor out of an empty array.
        let has_constructor = self.code >= 0xe0 && (count > 0 || !reader.is_empty());
        let shared = has_constructor.then(|| read_constructor(&mut reader)).transpose()?;
        Ok(Items { count, bytes: reader.rest(), shared })
    }

    fn validate_at(&self, depth: usize) -> Result<(), DecodeError> {
        let mut items = match self.value()? {
            Value::Map(items) if items.count % 2 == 1 => return Err(invalid("a map", "a key has no value")),
            Value::List(items) | Value::Map(items) | Value::Array(items) => items,
            _ => return Ok(()),
        };
        if depth >= NESTING_MAX {
            return Err(DecodeError::OverLimit { field: "nesting", size: depth as u64 + 1, max: NESTING_MAX as u64 });
        }
        if items.shared.is_some_and(|(_, code)| code >> 4 == 4) {
            // Elements that take no bytes are all alike, and there may be billions.
            items.count = items.count.min(1);
        }
        items.by_ref().try_for_each(|item| item?.validate_at(depth + 1))?;
        if items.bytes.is_empty() { Ok(()) } else { Err(invalid(FIELD, "its size is more than its members take")) }
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Result<Encoded<'a>, DecodeError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.count = self.count.checked_sub(1)?;
        let mut reader = Reader::new(self.bytes);
        let item = match self.shared {
            None => Encoded::read(&mut reader),
            Some((descriptors, code)) => read_data(&mut reader, code).map(|data| Encoded { descriptors, code, data }),
        };
        self.bytes = reader.rest();
        if item.is_err() {
            self.count = 0;
        }
        Some(item)
    }
}

#[inline]
fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

#[cold]
fn unknown_code(code: u8) -> DecodeError {
    DecodeError::UnknownCode { field: "an AMQP value's format", code: code.into() }
}

#[inline]
fn read_constructor<'a>(reader: &mut Reader<'a>) -> Result<(&'a [u8], u8), DecodeError> {
    let start = reader.rest();
    match *start {
        [code @ 1..=u8::MAX, ..] => reader.take(1, FIELD).map(|_| (&start[..0], code)),
        [0, 0x53, _, code @ 1..=u8::MAX, ..] => reader.take(4, FIELD).map(|_| (&start[..3], code)),
        _ => read_descriptors(reader),
    }
}

/// A descriptor is itself a value, which may be described. Counting those that are owed avoids recursion.
fn read_descriptors<'a>(reader: &mut Reader<'a>) -> Result<(&'a [u8], u8), DecodeError> {
    let (start, mut owed, mut total) = (reader.rest(), 0, 0);
    loop {
        match reader.u8(FIELD)? {
            0 if total == NESTING_MAX => {
                return Err(DecodeError::OverLimit { field: "nesting", size: total as u64 + 1, max: total as u64 });
            }
            0 => (owed, total) = (owed + 1, total + 1),
            code if owed == 0 => return Ok((&start[..start.len() - reader.rest().len() - 1], code)),
            code => {
                read_data(reader, code)?;
                owed -= 1;
            }
        }
    }
}

#[inline]
fn read_data<'a>(reader: &mut Reader<'a>, code: u8) -> Result<&'a [u8], DecodeError> {
    let size_bytes = match code >> 4 {
        4 => 0,
        width @ 5..=9 => 1 << (width - 5),
        0xa | 0xc | 0xe => reader.u8("a size")?.into(),
        0xb | 0xd | 0xf => reader.u32("a size")? as usize,
        _ => return Err(unknown_code(code)),
    };
    reader.take(size_bytes, FIELD)
}
