//! Java's modified UTF-8: NUL takes two bytes, and each half of a surrogate pair takes three.

use std::borrow::Cow;
use std::fmt;

/// A string as it travels. It may hold lone surrogates, which a Rust string cannot.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Utf<'a>(pub(crate) Cow<'a, [u8]>);

impl<'a> Utf<'a> {
    #[inline]
    pub fn borrowed(bytes: &'a [u8]) -> Self {
        Self(Cow::Borrowed(bytes))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The text, with U+FFFD for each lone surrogate.
    pub fn to_str(&self) -> Cow<'_, str> {
        decode(&self.0)
    }
}

impl<'a> From<&'a str> for Utf<'a> {
    fn from(text: &'a str) -> Self {
        Self(encode(text))
    }
}

impl fmt::Debug for Utf<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_str().fmt(f)
    }
}

pub(crate) fn encode(text: &str) -> Cow<'_, [u8]> {
    if !text.bytes().fold(false, |differs, byte| differs | (byte == 0) | (byte >= 0xf0)) {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut out = Vec::with_capacity(text.len() + 8);
    for unit in text.encode_utf16() {
        let tail = |shift: u16| 0x80 | (unit >> shift & 0x3f) as u8;
        match unit {
            1..0x80 => out.push(unit as u8),
            0 | 0x80..0x800 => out.extend_from_slice(&[0xc0 | (unit >> 6) as u8, tail(0)]),
            _ => out.extend_from_slice(&[0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
        }
    }
    Cow::Owned(out)
}

/// Also reads standard UTF-8, which some clients send. Whatever is neither becomes U+FFFD.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    let mut rest = bytes;
    while let Some(chunk) = rest.utf8_chunks().next() {
        text.push_str(chunk.valid());
        rest = &rest[chunk.valid().len()..];
        let ten_bits = |high: u8, low: u8| u32::from(high & 0x0f) << 6 | u32::from(low & 0x3f);
        let (character, size_bytes) = match *rest {
            [] => break,
            [0xc0, 0x80, ..] => (Some('\0'), 2),
            [0xed, a @ 0xa0..=0xaf, b @ 0x80..=0xbf, 0xed, c @ 0xb0..=0xbf, d @ 0x80..=0xbf, ..] => {
                (char::from_u32(0x10000 + (ten_bits(a, b) << 10 | ten_bits(c, d))), 6)
            }
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, ..] => (None, 3),
            _ => (None, chunk.invalid().len()),
        };
        text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        rest = &rest[size_bytes..];
    }
    Cow::Owned(text)
}

/// Whether Java's `readUTF` accepts the bytes. A header that it refuses would break every consumer's connection.
#[inline]
pub(crate) fn is_well_formed(mut bytes: &[u8]) -> bool {
    if bytes.is_ascii() {
        return true;
    }
    loop {
        bytes = match bytes {
            [] => return true,
            [0..0x80, rest @ ..]
            | [0xc0..0xe0, 0x80..0xc0, rest @ ..]
            | [0xe0..0xf0, 0x80..0xc0, 0x80..0xc0, rest @ ..] => rest,
            _ => return false,
        }
    }
}
