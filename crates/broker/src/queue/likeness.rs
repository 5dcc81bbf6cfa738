//! Messages of one stream mostly have the same envelope and start with the same headers. In spill space, such a message
//! is written as its difference from an earlier one, which saves both the bytes and the work of encoding them.

use std::ops::Range;

use trunkline_message::{DecodeError, Envelope, FormatId, Message, Reader, Writer};

/// The last message that was written whole.
pub(super) struct Model {
    envelope: Envelope,
    format: FormatId,
    sequence: u64,
    /// Where its bytes are in the output.
    bytes: Range<usize>,
}

impl Model {
    /// For a message whose bytes end the output so far. `None` if no other can be like it.
    pub fn of(message: &Message, out: &[u8]) -> Option<Self> {
        message.amendments().is_none().then(|| Self {
            envelope: message.envelope.clone(),
            format: message.format(),
            sequence: message.envelope.serial.sequence,
            bytes: out.len() - message.bytes().len()..out.len(),
        })
    }

    /// Whether a message differs only in its sequence number and its bytes.
    #[inline]
    pub fn is_like(&mut self, message: &Message) -> bool {
        self.envelope.serial.sequence = message.envelope.serial.sequence;
        self.envelope == message.envelope && self.format == message.format() && message.amendments().is_none()
    }

    #[inline]
    pub fn put_difference(&self, message: &Message, out: &mut Vec<u8>) {
        let (own, model) = (message.bytes(), &out[self.bytes.clone()]);
        let words = own.as_chunks::<8>().0.iter().zip(model.as_chunks::<8>().0);
        let shared_words = words.take_while(|(own, model)| own == model).count();
        out.put_varint(message.envelope.serial.sequence.wrapping_sub(self.sequence));
        out.put_varint(shared_words as u64);
        out.put_sized(&own[8 * shared_words..]);
    }
}

pub(super) fn read_difference(model: Option<&Message>, reader: &mut Reader<'_>) -> Result<Message, DecodeError> {
    let field = "spilled message";
    let unlike = || DecodeError::Invalid { field, reason: "the message that it is like is missing" };
    let model = model.ok_or_else(unlike)?;
    let mut envelope = model.envelope.clone();
    envelope.serial.sequence = envelope.serial.sequence.wrapping_add(reader.varint(field)?);
    let shared = model.bytes().get(..reader.varint_as::<usize>(field)?.saturating_mul(8)).ok_or_else(unlike)?;
    Ok(model.sibling(envelope, [shared, reader.sized(field)?].concat().into()))
}
