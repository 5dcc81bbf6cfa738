//! The encodings of fields. A packet's definition names one for each of its fields.

use std::marker::PhantomData;

use trunkline_message::{DecodeError, Reader};

use crate::{Dialect, NO_CORRELATION};

pub(crate) trait Encoding<'a, T> {
    fn read(reader: &mut Reader<'a>, dialect: Dialect, field: &'static str) -> Result<T, DecodeError>;
    fn write(value: &T, dialect: Dialect, out: &mut Vec<u8>);
}

/// The one encoding that a type has.
pub(crate) struct Plain;
/// Artemis's `SimpleString`: a size in bytes, and UTF-16 in little-endian order.
pub(crate) struct Simple;
/// Java's `String`, which has three forms by its length.
pub(crate) struct Text;
/// Bytes behind their size.
pub(crate) struct Sized;
/// Behind a byte that says whether it is there.
pub(crate) struct Nullable<E = Plain>(PhantomData<E>);
/// Behind a count.
pub(crate) struct List<E = Plain>(PhantomData<E>);
/// Added by a later version. It is always written, since peers ignore what follows the fields that they know.
pub(crate) struct Later<E = Plain>(PhantomData<E>);
/// At the end of a packet, or left out.
pub(crate) struct Trailing;
/// What pairs a response with its request, from version 130 on.
pub(crate) struct Correlation;

/// Implements [`Encoding`] by two expressions.
macro_rules! encoding {
    (<$a:lifetime $(, $generic:ident $(: $bound:path)?)*> $encoding:ty, $type:ty,
     |$reader:pat_param, $read_dialect:pat_param, $field:pat_param| $read:expr,
     |$value:pat_param, $write_dialect:pat_param, $out:pat_param| $write:expr) => {
        impl<$a $(, $generic $(: $bound)?)*> $crate::fields::Encoding<$a, $type> for $encoding {
            #[inline]
            fn read(
                $reader: &mut trunkline_message::Reader<$a>,
                $read_dialect: $crate::Dialect,
                $field: &'static str,
            ) -> Result<$type, trunkline_message::DecodeError> {
                $read
            }

            #[inline]
            fn write($value: &$type, $write_dialect: $crate::Dialect, $out: &mut Vec<u8>) {
                $write
            }
        }
    };
}
pub(crate) use encoding;

/// The encoding that a definition names, or else the plain one.
macro_rules! chosen {
    () => {
        $crate::fields::Plain
    };
    ($encoding:ty) => {
        $encoding
    };
}
pub(crate) use chosen;

macro_rules! numbers {
    ($($type:ident),*) => {$(
        encoding!(<'a> Plain, $type,
            |reader, _, field| reader.$type(field),
            |value, _, out| out.extend_from_slice(&value.to_be_bytes()));
    )*};
}
numbers!(i32, i64);

encoding!(<'a> Plain, bool, |reader, _, field| Ok(reader.u8(field)? != 0), |value, _, out| out.push((*value).into()));
encoding!(<'a> Sized, &'a [u8], |reader, _, field| sized(reader, field), |value, _, out| put_sized(value, out));
encoding!(<'a> Sized, Vec<u8>,
    |reader, _, field| sized(reader, field).map(<[u8]>::to_vec),
    |value, _, out| put_sized(value, out));
encoding!(<'a> Simple, String,
    |reader, _, field| simple(reader, field).map(from_utf16),
    |value, _, out| put_simple(value, out));
encoding!(<'a> Text, String, |reader, _, field| text(reader, field), |value, _, out| put_text(value, out));
encoding!(<'a, T, E: Encoding<'a, T>> Nullable<E>, Option<T>,
|reader, dialect, field| reader.optional(field, |reader| E::read(reader, dialect, field)),
|value, dialect, out| {
    out.push(value.is_some().into());
    value.iter().for_each(|value| E::write(value, dialect, out));
});
encoding!(<'a, T, E: Encoding<'a, T>> List<E>, Vec<T>,
|reader, dialect, field| (0..reader.u32(field)?).map(|_| E::read(reader, dialect, field)).collect(),
|items, dialect, out| {
    put_size(items.len(), out);
    items.iter().for_each(|item| E::write(item, dialect, out));
});
encoding!(<'a, T: Default, E: Encoding<'a, T>> Later<E>, T,
    |reader, dialect, field| if reader.is_empty() { Ok(T::default()) } else { E::read(reader, dialect, field) },
    |value, dialect, out| E::write(value, dialect, out));
encoding!(<'a> Trailing, Option<i64>,
    |reader, _, field| (!reader.is_empty()).then(|| reader.i64(field)).transpose(),
    |value, _, out| out.extend(value.iter().flat_map(|number| number.to_be_bytes())));
encoding!(<'a> Correlation, i64,
    |reader, _, field| if reader.is_empty() { Ok(NO_CORRELATION) } else { reader.i64(field) },
    |value, _, out| out.extend_from_slice(&value.to_be_bytes()));

/// Below these numbers of UTF-16 units, a [`Text`] is written as big-endian units and as UTF-8.
const SHORT_TEXT_UNITS: usize = 9;
const MEDIUM_TEXT_UNITS: usize = 0xfff;

#[inline]
pub(crate) fn sized<'a>(reader: &mut Reader<'a>, field: &'static str) -> Result<&'a [u8], DecodeError> {
    let size_bytes = reader.u32(field)?;
    reader.take(size_bytes as usize, field)
}

#[inline]
pub(crate) fn put_size(size: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&(size as u32).to_be_bytes());
}

pub(crate) fn put_sized(bytes: &[u8], out: &mut Vec<u8>) {
    put_size(bytes.len(), out);
    out.extend_from_slice(bytes);
}

/// Fills in four bytes that were left for a size or a count.
#[inline]
pub(crate) fn set_size(size: usize, at: usize, out: &mut [u8]) {
    out[at..at + 4].copy_from_slice(&(size as u32).to_be_bytes());
}

/// The bytes of a [`Simple`] string.
#[inline]
pub(crate) fn simple<'a>(reader: &mut Reader<'a>, field: &'static str) -> Result<&'a [u8], DecodeError> {
    let bytes = sized(reader, field)?;
    if bytes.len() % 2 == 0 { Ok(bytes) } else { Err(DecodeError::Invalid { field, reason: "it is not UTF-16" }) }
}

#[inline]
pub(crate) fn put_simple(text: &str, out: &mut Vec<u8>) {
    let start = out.len();
    out.reserve(4 + 2 * text.len());
    put_size(0, out);
    text.encode_utf16().for_each(|unit| out.extend_from_slice(&unit.to_le_bytes()));
    set_size(out.len() - start - 4, start, out);
}

#[inline]
fn units(bytes: &[u8]) -> impl Iterator<Item = u16> {
    bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair))
}

/// Half a surrogate pair, which Java allows, becomes U+FFFD.
pub fn from_utf16(bytes: &[u8]) -> String {
    char::decode_utf16(units(bytes)).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

/// Whether the bytes of a [`Simple`] string spell `text`.
#[inline]
pub(crate) fn spells(bytes: &[u8], text: &str) -> bool {
    bytes.len() <= 2 * text.len() && units(bytes).eq(text.encode_utf16())
}

#[inline]
pub(crate) fn starts_with(bytes: &[u8], ascii: &str) -> bool {
    bytes.get(..2 * ascii.len()).is_some_and(|start| spells(start, ascii))
}

fn text(reader: &mut Reader<'_>, field: &'static str) -> Result<String, DecodeError> {
    let length = reader.u32(field)? as usize;
    if length >= MEDIUM_TEXT_UNITS {
        return simple(reader, field).map(from_utf16);
    }
    let mut units = Vec::new();
    if length < SHORT_TEXT_UNITS {
        (0..length).try_for_each(|_| reader.u16(field).map(|unit| units.push(unit)))?;
        return Ok(String::from_utf16_lossy(&units));
    }
    // UTF-8, but of each unit on its own.
    let size_bytes = reader.u16(field)?;
    let mut bytes = Reader::new(reader.take(size_bytes.into(), field)?);
    while !bytes.is_empty() {
        let (first, following) = match bytes.u8(field)? {
            first @ ..0x80 => (first, 0),
            first @ 0xc0..0xe0 => (first & 0x1f, 1),
            first @ 0xe0..0xf0 => (first & 0x0f, 2),
            _ => return Err(DecodeError::Invalid { field, reason: "it is not UTF-8" }),
        };
        let rest = bytes.take(following, field)?;
        units.push(rest.iter().fold(first.into(), |unit: u16, byte| unit << 6 | u16::from(byte & 0x3f)));
    }
    Ok(String::from_utf16_lossy(&units))
}

fn put_text(text: &str, out: &mut Vec<u8>) {
    let length = text.encode_utf16().count();
    put_size(length, out);
    if length >= MEDIUM_TEXT_UNITS {
        return put_simple(text, out);
    } else if length < SHORT_TEXT_UNITS {
        return out.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    }
    let mut bytes = Vec::with_capacity(text.len());
    for unit in text.encode_utf16() {
        let six_bits = |shift: u16| 0x80 | (unit >> shift) as u8 & 0x3f;
        match unit {
            ..0x80 => bytes.push(unit as u8),
            0x80..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, six_bits(0)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, six_bits(6), six_bits(0)]),
        }
    }
    out.extend_from_slice(&(bytes.len() as u16).to_be_bytes());
    out.extend_from_slice(&bytes);
}
