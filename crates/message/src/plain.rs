//! Native messages that are nothing but text or bytes, written with one allocation and read with none.

use crate::native::Native;
use crate::{Envelope, FormatId, Message, Reader, Writer};

/// The encoding of empty headers.
const NO_HEADERS: [u8; 12] = [0; 12];
const TEXT: &[u8] = &[1, 1];
const BYTES: &[u8] = &[2];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Plain<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl<'a> Plain<'a> {
    /// `None` for any other message.
    #[inline]
    pub fn of(message: &'a Message) -> Option<Self> {
        let is_native = message.format() == FormatId::NATIVE && message.amendments().is_none();
        let body = message.bytes().strip_prefix(&NO_HEADERS).filter(|_| is_native)?;
        match body.strip_prefix(BYTES) {
            Some(bytes) => Reader::new(bytes).sized("body").ok().map(Self::Bytes),
            None => Reader::new(body.strip_prefix(TEXT)?).text("body").ok().map(Self::Text),
        }
    }

    #[inline]
    pub fn into_message(self, envelope: Envelope) -> Message {
        let (kind, content) = match self {
            Self::Text(text) => (TEXT, text.as_bytes()),
            Self::Bytes(bytes) => (BYTES, bytes),
        };
        let length_bytes = (content.len() | 1).ilog2() as usize / 7 + 1;
        let mut out = Vec::with_capacity(NO_HEADERS.len() + kind.len() + length_bytes + content.len());
        out.extend_from_slice(&NO_HEADERS);
        out.extend_from_slice(kind);
        out.put_sized(content);
        Message::new(envelope, &Native, out.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Address, Body, Headers, Serial};

    #[test]
    fn a_plain_message_has_the_bytes_of_the_common_model() {
        let envelope = Envelope::new(Address::queue("q"), Serial::default(), 1);
        let bytes = vec![7; 128];
        for (plain, body) in
            [(Plain::Text(""), Body::Text(Some(String::new()))), (Plain::Bytes(&bytes), Body::Bytes(bytes.clone()))]
        {
            let common = Message::native(envelope.clone(), &Headers::default(), &body);
            assert_eq!(plain.into_message(envelope.clone()).bytes(), common.bytes());
            assert_eq!(Plain::of(&common), Some(plain));
            let with_header = Headers { group_sequence: 1, ..Headers::default() };
            assert_eq!(Plain::of(&Message::native(envelope.clone(), &with_header, &body)), None);
        }
    }
}
