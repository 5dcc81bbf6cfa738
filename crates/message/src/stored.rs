//! A message on disk: a prefix with the envelope and amendments, then the sender's bytes.

use std::num::NonZeroU64;

use crate::{
    Address, Amendments, Chunks, DecodeError, Envelope, FormatId, Formats, Group, Message, Properties, Reader, Serial,
    Writer,
};

const PERSISTENT: u8 = 1;
const HAS_DIRECTIVES: u8 = 2;
/// Flags of the amendments.
const RENAMED: u8 = 1;
const CHUNKED: u8 = 2;

impl Message {
    /// Writes all that precedes [`Message::bytes`], so that a large body need not be copied to be stored.
    pub fn encode_prefix(&self, out: &mut Vec<u8>) {
        let envelope = &self.envelope;
        let flags = u8::from(envelope.persistent) * PERSISTENT + u8::from(envelope.has_directives) * HAS_DIRECTIVES;
        out.extend_from_slice(&[self.format().0, flags, envelope.priority]);
        envelope.destination.encode(out);
        out.put_varint(envelope.serial.source);
        out.put_varint(envelope.serial.sequence);
        out.put_varint(envelope.received_ms);
        out.put_signed_varint(envelope.timestamp_ms.wrapping_sub(envelope.received_ms).cast_signed());
        out.put_varint(envelope.expires_ms);
        out.put_varint(envelope.group.map_or(0, |group| group.0.get()));
        out.put_optional(self.amendments(), |out, amendments| {
            out.put_optional(amendments.original_destination.as_ref(), |out, address| address.encode(out));
            out.push(u8::from(amendments.renamed) * RENAMED + u8::from(amendments.chunks.is_some()) * CHUNKED);
            amendments.properties.encode(out);
            amendments.chunks.iter().for_each(|chunks| chunks.encode(out));
        });
    }

    /// The prefix and the bytes together.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.bytes.len() + 128);
        self.encode_prefix(&mut out);
        out.extend_from_slice(&self.bytes);
        out
    }

    /// Reads a prefix and the bytes behind it.
    pub fn decode(stored: &[u8], formats: Formats) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(stored);
        let [format, flags, priority] = reader.array("message flags")?;
        let destination = Address::decode(&mut reader)?;
        let serial = Serial { source: reader.varint("source")?, sequence: reader.varint("sequence")? };
        let received_ms = reader.varint("time of receipt")?;
        let envelope = Envelope {
            destination,
            serial,
            persistent: flags & PERSISTENT != 0,
            priority,
            received_ms,
            timestamp_ms: received_ms.wrapping_add_signed(reader.signed_varint("timestamp")?),
            expires_ms: reader.varint("expiry")?,
            group: NonZeroU64::new(reader.varint("group")?).map(Group),
            has_directives: flags & HAS_DIRECTIVES != 0,
            has_reply_to: false,
            names_user: false,
        };
        let amendments = reader.optional("amendments", |reader| {
            let original_destination = reader.optional("original destination", Address::decode)?;
            let flags = reader.u8("flags of the amendments")?;
            Ok(Box::new(Amendments {
                original_destination,
                renamed: flags & RENAMED != 0,
                properties: Properties::decode(reader, 0)?,
                chunks: (flags & CHUNKED != 0).then(|| Chunks::decode(reader)).transpose()?,
            }))
        })?;
        let mut message = Self::new(envelope, formats.find(FormatId(format))?, reader.rest().into());
        message.amendments = amendments;
        Ok(message)
    }

    /// Reads no further than the destination.
    pub fn stored_destination(stored: &[u8]) -> Option<Address> {
        let [_format, _flags, _priority, rest @ ..] = stored else { return None };
        Address::decode(&mut Reader::new(rest)).ok()
    }
}
