//! The part of protobuf's encoding that the protocol uses. No message is recursive, so the types bound the depth.

use bytes::Bytes;

use crate::Api;
use crate::field::Field;

/// Why a message could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the message ends within a field")]
    Truncated,
    #[error("a number in the message is longer than 10 bytes")]
    LongNumber,
    #[error("a field of the message has the wrong protobuf type")]
    WireType,
    #[error("a text in the message is not UTF-8")]
    Text,
    #[error("the message is empty")]
    Empty,
    #[error("the protocol has no message with the number {0}")]
    UnknownService(u32),
    #[error("{value} is no {name}")]
    Enumeration { name: &'static str, value: u64 },
    #[error("a logical time has 8 bytes, not {0}")]
    Time(usize),
    #[error("a logical time interval has 8 bytes, not {0}")]
    Interval(usize),
}

pub(crate) type Result<T> = std::result::Result<T, DecodeError>;

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// One field's value, as the wire has it.
#[derive(Clone, Copy)]
pub(crate) enum Raw<'a> {
    Varint(u64),
    Fixed(u64),
    Delimited(Reader<'a>),
}

impl<'a> Raw<'a> {
    pub(crate) fn varint(self) -> Result<u64> {
        if let Raw::Varint(value) = self { Ok(value) } else { Err(DecodeError::WireType) }
    }

    pub(crate) fn delimited(self) -> Result<Reader<'a>> {
        if let Raw::Delimited(reader) = self { Ok(reader) } else { Err(DecodeError::WireType) }
    }
}

/// A part of a frame, and the frame, from which values are cut without copying.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub(crate) frame: &'a Bytes,
    pub(crate) rest: &'a [u8],
}

impl<'a> Reader<'a> {
    pub(crate) fn new(frame: &'a Bytes) -> Self {
        Self { frame, rest: frame }
    }

    fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..70).step_by(7) {
            let (&byte, rest) = self.rest.split_first().ok_or(DecodeError::Truncated)?;
            self.rest = rest;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(DecodeError::LongNumber)
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8]> {
        let length = usize::try_from(length).map_err(|_| DecodeError::Truncated)?;
        self.rest.split_off(..length).ok_or(DecodeError::Truncated)
    }

    /// The next field's number and value.
    pub(crate) fn field(&mut self) -> Result<Option<(u32, Raw<'a>)>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let key = self.varint()?;
        let little_endian = |bytes: &[u8]| bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        let raw = match key & 7 {
            VARINT => Raw::Varint(self.varint()?),
            FIXED_64 => Raw::Fixed(little_endian(self.take(8)?)),
            FIXED_32 => Raw::Fixed(little_endian(self.take(4)?)),
            DELIMITED => {
                let length = self.varint()?;
                Raw::Delimited(Reader { frame: self.frame, rest: self.take(length)? })
            }
            _ => return Err(DecodeError::WireType),
        };
        Ok(Some((u32::try_from(key >> 3).unwrap_or(u32::MAX), raw)))
    }

    /// The chosen member of a message that is one `oneof` of messages.
    pub(crate) fn choice(mut self) -> Result<(u32, Reader<'a>)> {
        let (number, raw) = self.field()?.ok_or(DecodeError::Empty)?;
        Ok((number, raw.delimited()?))
    }

    /// Fills `fields`, which are numbered from 1. Others are skipped, since a later version may add some.
    pub(crate) fn fill(mut self, fields: &mut [&mut dyn Field]) -> Result<()> {
        while let Some((number, raw)) = self.field()? {
            let index = (number as usize).wrapping_sub(1);
            let last = fields.len().saturating_sub(1);
            if let Some(field) = fields.get_mut(index.min(last)) {
                field.merge(index.saturating_sub(last), raw)?;
            }
        }
        fields.iter_mut().try_for_each(|field| field.finish())
    }
}

/// Where a message is written, and for whom.
pub(crate) struct Out<'a> {
    pub bytes: &'a mut Vec<u8>,
    pub api: Api,
}

fn put_varint(mut value: u64, Out { bytes: out, .. }: &mut Out<'_>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub(crate) fn put_number(number: u32, value: u64, out: &mut Out<'_>) {
    if value != 0 {
        put_varint(u64::from(number) << 3 | VARINT, out);
        put_varint(value, out);
    }
}

pub(crate) fn put_bytes(number: u32, bytes: &[u8], out: &mut Out<'_>) {
    put_varint(u64::from(number) << 3 | DELIMITED, out);
    put_varint(bytes.len() as u64, out);
    out.bytes.extend_from_slice(bytes);
}

/// Writes a nested message. Its length is filled in afterwards, which moves the body only if it has 128 bytes or more.
pub(crate) fn put_nested(number: u32, out: &mut Out<'_>, body: impl FnOnce(&mut Out<'_>)) {
    put_varint(u64::from(number) << 3 | DELIMITED, out);
    let at = out.bytes.len();
    out.bytes.push(0);
    body(out);
    let end = out.bytes.len();
    let length = end - at - 1;
    if length < 0x80 {
        out.bytes[at] = length as u8;
        return;
    }
    put_varint(length as u64, out);
    let width = out.bytes.len() - end;
    let mut prefix = [0; 10];
    prefix[..width].copy_from_slice(&out.bytes[end..]);
    out.bytes.copy_within(at + 1..end, at + width);
    out.bytes[at..at + width].copy_from_slice(&prefix[..width]);
    out.bytes.pop();
}

/// Writes a nested message of `fields`, numbered from 1.
pub(crate) fn put_message(number: u32, fields: &[&dyn Field], out: &mut Out<'_>) {
    put_nested(number, out, |out| (1..).zip(fields).for_each(|(number, field)| field.put(number, out)));
}

/// The bytes of a message that only wraps them, as handles and times do.
pub(crate) fn read_wrapped<'a>(raw: Raw<'a>) -> Result<&'a [u8]> {
    let (mut reader, mut data) = (raw.delimited()?, &[][..]);
    while let Some((number, raw)) = reader.field()? {
        if number == 1 {
            data = raw.delimited()?.rest;
        }
    }
    Ok(data)
}

pub(crate) fn put_wrapped(number: u32, data: &[u8], out: &mut Out<'_>) {
    put_nested(number, out, |out| put_bytes(1, data, out));
}

pub(crate) fn put_double(number: u32, value: f64, out: &mut Out<'_>) {
    put_varint(u64::from(number) << 3 | FIXED_64, out);
    out.bytes.extend_from_slice(&value.to_le_bytes());
}
