//! The protocol's versions, which differ on the wire only in how headers are escaped.

use std::borrow::Cow;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    #[default]
    V1_0,
    V1_1,
    V1_2,
}

impl Version {
    /// The highest version in a CONNECT's `accept-version`, or `None` if it lists none of ours.
    pub fn negotiate(accept_version: Option<&str>) -> Option<Self> {
        let accepted = accept_version.unwrap_or("1.0");
        [Self::V1_2, Self::V1_1, Self::V1_0]
            .into_iter()
            .find(|version| accepted.split(',').any(|name| name.trim() == version.as_str()))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::V1_0 => "1.0",
            Self::V1_1 => "1.1",
            Self::V1_2 => "1.2",
        }
    }
}

/// A header value as `version` writes it, for text that goes into many frames.
pub fn escaped(version: Version, value: &str) -> Vec<u8> {
    let mut out = Vec::with_capacity(value.len());
    put_value(&mut out, version, value.as_bytes());
    out
}

#[inline]
pub(crate) fn is_special(byte: u8) -> bool {
    matches!(byte, b'\\' | b':' | b'\n' | b'\r' | 0)
}

pub(crate) fn put_value(out: &mut Vec<u8>, version: Version, value: &[u8]) {
    put(out, version, value, version > Version::V1_0);
}

pub(crate) fn put_line(out: &mut Vec<u8>, version: Version, name: &[u8], value: &[u8]) {
    put(out, version, name, true);
    out.push(b':');
    put_value(out, version, value);
    out.push(b'\n');
}

/// What would end a line or a frame is never written raw, even where the version has no escape for it.
fn put(out: &mut Vec<u8>, version: Version, mut text: &[u8], escape_colons: bool) {
    while let Some(at) = text.iter().position(|&byte| is_special(byte)) {
        out.extend_from_slice(&text[..at]);
        out.extend_from_slice(match text[at] {
            b'\n' => b"\\n",
            b'\r' if version != Version::V1_1 => b"\\r",
            b'\\' if version != Version::V1_0 => b"\\\\",
            b':' if escape_colons => b"\\c",
            0 => "\u{fffd}".as_bytes(),
            _ => &text[at..=at],
        });
        text = &text[at + 1..];
    }
    out.extend_from_slice(text);
}

/// As in ActiveMQ, a backslash that starts no escape stands for itself.
#[inline]
pub(crate) fn unescape(version: Version, text: &[u8]) -> Cow<'_, [u8]> {
    if version == Version::V1_0 || !text.contains(&b'\\') {
        return Cow::Borrowed(text);
    }
    let mut plain = Vec::with_capacity(text.len());
    let mut rest = text;
    loop {
        let (byte, tail) = match rest {
            [] => return Cow::Owned(plain),
            [b'\\', b'n', tail @ ..] => (b'\n', tail),
            [b'\\', b'c', tail @ ..] => (b':', tail),
            [b'\\', b'\\', tail @ ..] => (b'\\', tail),
            [b'\\', b'r', tail @ ..] if version == Version::V1_2 => (b'\r', tail),
            [byte, tail @ ..] => (*byte, tail),
        };
        plain.push(byte);
        rest = tail;
    }
}

/// Unescapes, and replaces what is not UTF-8.
pub(crate) fn unescape_text(version: Version, text: &[u8]) -> Cow<'_, str> {
    match unescape(version, text) {
        Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}
