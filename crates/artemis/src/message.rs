//! A message as packets carry it: the body, then the head with the headers and the properties.

use trunkline_message::{DecodeError, Reader};

use crate::fields::{Correlation, Later, Plain, encoding, from_utf16, put_simple, put_size, set_size, simple};
use crate::packet::HEADER_BYTES;
use crate::{Dialect, RawProperties};

/// All of a message but its body.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Head<'a> {
    /// The broker's number, by which a delivery is acknowledged.
    pub id: i64,
    /// In UTF-16.
    pub address: Option<&'a [u8]>,
    /// The UUID in its `JMSMessageID`.
    pub user_id: Option<[u8; 16]>,
    /// The type of its body.
    pub kind: u8,
    pub durable: bool,
    pub expires_ms: i64,
    pub timestamp_ms: i64,
    pub priority: i8,
    pub properties: RawProperties<'a>,
}

impl<'a> Head<'a> {
    pub fn address_text(&self) -> Option<String> {
        self.address.map(from_utf16)
    }

    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
        Ok(Self {
            id: reader.i64("the message id")?,
            address: reader.optional("the address", |reader| simple(reader, "the address"))?,
            user_id: reader.optional("the user id", |reader| reader.array("the user id"))?,
            kind: reader.u8("the type of the body")?,
            durable: reader.u8("the durability")? != 0,
            expires_ms: reader.i64("the expiration")?,
            timestamp_ms: reader.i64("the timestamp")?,
            priority: reader.i8("the priority")?,
            properties: RawProperties::read(reader)?,
        })
    }

    /// Writes what precedes the properties, with another address.
    #[inline]
    pub(crate) fn write_headers(&self, address: Option<&str>, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.id.to_be_bytes());
        out.push(address.is_some().into());
        address.inspect(|address| put_simple(address, out));
        out.push(self.user_id.is_some().into());
        self.user_id.inspect(|id| out.extend_from_slice(id));
        out.extend_from_slice(&[self.kind, self.durable.into()]);
        out.extend_from_slice(&self.expires_ms.to_be_bytes());
        out.extend_from_slice(&self.timestamp_ms.to_be_bytes());
        out.push(self.priority.cast_unsigned());
    }
}

encoding!(<'a> Plain, Head<'a>, |reader, _, _| Head::read(reader), |head, _, out| {
    head.write_headers(head.address_text().as_deref(), out);
    head.properties.write(out);
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WireMessage<'a> {
    pub body: &'a [u8],
    pub head: Head<'a>,
}

/// A message starts with the place where its body ends, which is the body's size and this.
fn body_offset(dialect: Dialect) -> usize {
    HEADER_BYTES + if dialect.is_legacy() { 4 } else { 0 }
}

/// Writes a message that comes first in its packet.
#[inline]
pub(crate) fn write_message(body: &[u8], dialect: Dialect, out: &mut Vec<u8>, write_head: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    put_size(body.len() + body_offset(dialect), out);
    out.extend_from_slice(body);
    if dialect.is_legacy() {
        // The place in the packet where the message ends.
        let at = out.len();
        put_size(0, out);
        write_head(out);
        set_size(HEADER_BYTES + out.len() - start, at, out);
    } else {
        write_head(out);
    }
}

encoding!(<'a> Plain, WireMessage<'a>,
|reader, dialect, _| {
    let field = "the body";
    let size_bytes = (reader.u32(field)? as usize).checked_sub(body_offset(dialect));
    let size_bytes = size_bytes.ok_or(DecodeError::Invalid { field, reason: "it ends before it starts" })?;
    let body = reader.take(size_bytes, field)?;
    if dialect.is_legacy() {
        reader.u32("the end of the message")?;
    }
    Ok(WireMessage { body, head: Head::read(reader)? })
},
|message, dialect, out| write_message(message.body, dialect, out, |out| Plain::write(&message.head, dialect, out)));

/// What follows the message in a send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sent {
    pub is_awaited: bool,
    pub correlation: i64,
    pub producer: i32,
}

encoding!(<'a> Plain, Sent,
|reader, dialect, field| Ok(Sent {
    is_awaited: Plain::read(reader, dialect, field)?,
    correlation: Correlation::read(reader, dialect, field)?,
    producer: <Later>::read(reader, dialect, field)?,
}),
|sent, dialect, out| {
    // Artemis finds the end of the message from the end of the packet, so nothing may be added here.
    out.push(sent.is_awaited.into());
    if dialect.answers_each_send() {
        Correlation::write(&sent.correlation, dialect, out);
    }
    if dialect.version >= 134 {
        Plain::write(&sent.producer, dialect, out);
    }
});
