//! The stored form of a STOMP message, [`FormatId::STOMP`]. It is kept on disk, so a change needs a new layout number.
//!
//! | part | content |
//! |---|---|
//! | layout | one byte: 1 |
//! | flags | one byte: 1 the body is bytes, not text; 2 the lines hold an escape; 4 a reply-to follows; 8 the lines hold `message-id`; 16 or 32 the body is a map, in XStream's JSON or XML |
//! | reply-to | an encoded [`Address`], if flagged |
//! | lines | `name:value` and a line feed for each header, escaped as in STOMP 1.2, with no name twice |
//! | blank line | a line feed |
//! | body | all the remaining bytes |
//!
//! From the lines onwards it is the tail of a MESSAGE frame, so a consumer gets it with one copy. The lines leave out
//! what the envelope holds. They include `content-length` if the body is bytes or may hold a NUL.

use std::borrow::Cow;

use trunkline_message::{Address, Body, DecodeError, Format, FormatId, Headers, Reader};

use crate::Version;
use crate::escape::{put_line, unescape_text};
use crate::frame::{Lines, parse_integer, split_line};
use crate::transformation::{Syntax, read_map};

const LAYOUT: u8 = 1;
const FLAGS_AT: usize = 1;
pub(crate) const BYTES_BODY: u8 = 1;
pub(crate) const ESCAPES: u8 = 2;
const REPLY_TO: u8 = 4;
pub(crate) const MESSAGE_ID: u8 = 8;
pub(crate) const JSON_MAP: u8 = 16;
pub(crate) const XML_MAP: u8 = 32;
const CONTENT_LENGTH: &[u8] = b"content-length:";

pub static FORMAT: &dyn Format = &StompFormat;

pub(crate) struct StompFormat;

impl Format for StompFormat {
    fn id(&self) -> FormatId {
        FormatId::STOMP
    }

    fn headers(&self, bytes: &[u8]) -> Result<Headers, DecodeError> {
        let stored = Stored::read(bytes)?;
        let mut headers = Headers::default();
        for (name, value) in stored.lines().map(split_line) {
            let text = |raw| Cow::into_owned(unescape_text(Version::V1_2, raw));
            match name {
                b"content-length" => {}
                b"message-id" => headers.message_id = Some(text(value)),
                b"correlation-id" => headers.correlation_id = Some(text(value)),
                b"type" => headers.message_type = Some(text(value)),
                b"JMSXUserID" => headers.user_id = Some(text(value)),
                b"JMSXGroupID" => headers.group_id = Some(text(value)),
                b"JMSXGroupSeq" => headers.group_sequence = group_sequence(value).unwrap_or_default(),
                _ => headers.properties.0.push((text(name), text(value).into())),
            }
        }
        headers.reply_to = stored.reply_to;
        Ok(headers)
    }

    fn body(&self, bytes: &[u8]) -> Result<Body, DecodeError> {
        let stored = Stored::read(bytes)?;
        if stored.has(JSON_MAP | XML_MAP) {
            let syntax = if stored.has(JSON_MAP) { Syntax::Json } else { Syntax::Xml };
            let damaged = |_| DecodeError::Invalid { field: "STOMP body", reason: "it is not a map" };
            return read_map(syntax, stored.body()).map(Body::Map).map_err(damaged);
        }
        Ok(if stored.has(BYTES_BODY) {
            Body::Bytes(stored.body().to_vec())
        } else {
            Body::Text(Some(String::from_utf8_lossy(stored.body()).into_owned()))
        })
    }
}

pub(crate) fn group_sequence(text: &[u8]) -> Option<i32> {
    parse_integer(text)?.try_into().ok()
}

pub(crate) struct Stored<'a> {
    flags: u8,
    pub(crate) reply_to: Option<Address>,
    /// The lines, the blank line and the body.
    pub(crate) tail: &'a [u8],
}

impl<'a> Stored<'a> {
    #[inline]
    pub(crate) fn read(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(bytes);
        let field = "STOMP layout";
        let [layout, flags] = reader.array(field)?;
        if layout != LAYOUT {
            return Err(DecodeError::UnknownCode { field, code: layout.into() });
        }
        let reply_to = if flags & REPLY_TO == 0 { None } else { Some(Address::decode(&mut reader)?) };
        Ok(Self { flags, reply_to, tail: reader.rest() })
    }

    #[inline]
    pub(crate) fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    pub(crate) fn lines(&self) -> Lines<'a> {
        Lines { rest: self.tail, strips_cr: false }
    }

    pub(crate) fn body(&self) -> &'a [u8] {
        let mut lines = self.lines();
        lines.by_ref().for_each(drop);
        lines.rest
    }
}

/// Writes the stored form.
pub(crate) struct Builder(Vec<u8>);

impl Builder {
    /// `rest_bytes` is the expected size of the lines and the body. When it is exact, there is one allocation.
    #[inline]
    pub(crate) fn new(reply_to: Option<&Address>, rest_bytes: usize) -> Self {
        let address_bytes = reply_to.map_or(0, |address| address.name.len() + 2);
        let mut out = Vec::with_capacity(2 + address_bytes + rest_bytes + 1);
        out.extend_from_slice(&[LAYOUT, if reply_to.is_some() { REPLY_TO } else { 0 }]);
        if let Some(address) = reply_to {
            address.encode(&mut out);
        }
        Self(out)
    }

    #[inline]
    pub(crate) fn flag(&mut self, flag: u8) {
        self.0[FLAGS_AT] |= flag;
    }

    /// Takes a name and a value that are not escaped.
    pub(crate) fn line(&mut self, name: &[u8], value: &[u8]) {
        let start = self.0.len();
        put_line(&mut self.0, Version::V1_2, name, value);
        if self.0.len() - start != name.len() + value.len() + 2 {
            self.flag(ESCAPES);
        }
    }

    #[inline]
    pub(crate) fn finish(self, body: &[u8], with_length: bool) -> Vec<u8> {
        let mut out = self.0;
        if with_length {
            put_content_length(&mut out, body.len());
        }
        out.reserve_exact(1 + body.len());
        out.push(b'\n');
        out.extend_from_slice(body);
        out
    }
}

#[inline]
pub(crate) fn content_length_line_bytes(length: usize) -> usize {
    CONTENT_LENGTH.len() + length.checked_ilog10().unwrap_or(0) as usize + 2
}

#[inline]
pub(crate) fn put_content_length(out: &mut Vec<u8>, length: usize) {
    out.extend_from_slice(CONTENT_LENGTH);
    out.extend_from_slice(itoa::Buffer::new().format(length).as_bytes());
    out.push(b'\n');
}

/// Whether a header says something that only the broker may say, so that a sender's is dropped.
pub(crate) fn is_brokers_own(name: &[u8]) -> bool {
    matches!(
        name,
        b"destination"
            | b"content-length"
            | b"message-id"
            | b"subscription"
            | b"ack"
            | b"redelivered"
            | b"browser"
            | b"original-destination"
            | b"JMSRedelivered"
            | b"JMSXDeliveryCount"
            | b"JMSXGroupFirstForConsumer"
    )
}
