//! Large messages, whose head travels ahead of the pieces of their body, and compressed ones.

use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};
use trunkline_message::{DecodeError, Message, Reader, Value};

use crate::fields::spells;
use crate::packet::{RECEIVE_LARGE, write_frame};
use crate::properties::PropertyWriter;
use crate::{Delivery, Head, core_form};

/// How large a compressed body may become for a consumer of another protocol. Core's clients inflate it themselves.
const INFLATED_BYTES_MAX: usize = 128 << 20;

/// Each as Artemis and as HornetQ spell it. The size is that of the body before it was compressed.
const SIZE: [&str; 2] = ["_AMQ_LARGE_SIZE", "_HQ_LARGE_SIZE"];
const COMPRESSED: [&str; 2] = ["_AMQ_LARGE_COMPRESSED", "_HQ_LARGE_COMPRESSED"];

/// Whether a stored message's property only says how its body travels over Core.
pub(crate) fn is_about_transfer(name: &str) -> bool {
    name == SIZE[0] || name == COMPRESSED[0]
}

fn is_compressed(head: &Head<'_>, names: &[&str]) -> bool {
    names.iter().any(|name| head.properties.get(name).is_some_and(|value| value.is_true()))
}

/// A stored message's body as it was written, if it is compressed.
pub(crate) fn inflated(head: &Head<'_>, body: &[u8]) -> Result<Option<Vec<u8>>, DecodeError> {
    if !is_compressed(head, &COMPRESSED[..1]) {
        return Ok(None);
    }
    decompress_to_vec_zlib_with_limit(body, INFLATED_BYTES_MAX).map(Some).map_err(|error| DecodeError::Invalid {
        field: "the compressed body",
        reason: match error.status {
            TINFLStatus::HasMoreOutput => "it inflates past the limit of 128 MB",
            _ => "it is not a whole zlib stream",
        },
    })
}

/// The head of a message whose body is still arriving.
pub struct LargeHead(Vec<u8>);

impl LargeHead {
    pub fn new(head: &Head<'_>) -> Self {
        let mut bytes = Vec::new();
        head.write_headers(head.address_text().as_deref(), &mut bytes);
        head.properties.write(&mut bytes);
        Self(bytes)
    }

    pub fn get(&self) -> Head<'_> {
        Head::read(&mut Reader::new(&self.0)).expect("it was written from a head")
    }

    /// With the size that consumers will ask for. Only the sender, in its last piece, can state that of a compressed body.
    pub fn sized(&self, received_bytes: u64, stated_bytes: i64) -> Self {
        let (head, mut bytes) = (self.get(), Vec::new());
        let size_bytes = match is_compressed(&head, &COMPRESSED) {
            // A broker that passes a message on states none, and leaves it in the head.
            true if stated_bytes < 0 => SIZE.iter().find_map(|name| head.properties.get(name)?.to_i64()).unwrap_or(0),
            true => stated_bytes,
            false => received_bytes.cast_signed(),
        };
        head.write_headers(head.address_text().as_deref(), &mut bytes);
        PropertyWriter::write(&mut bytes, |to| {
            let others = head.properties.entries().filter(|(name, _)| !SIZE.iter().any(|size| spells(name, size)));
            others.for_each(|(name, value)| to.copy(name, value));
            to.put(SIZE[0], &Value::Long(size_bytes));
        });
        Self(bytes)
    }
}

/// Writes a [`Packet::ReceiveLarge`](crate::Packet::ReceiveLarge), or nothing if the message cannot be read. Its body
/// is to follow as [`Packet::ReceiveChunk`](crate::Packet::ReceiveChunk)s.
pub fn write_large_delivery(
    message: &Message,
    body_bytes: u64,
    delivery: &Delivery<'_>,
    out: &mut Vec<u8>,
) -> Result<(), DecodeError> {
    let stored = core_form(message)?;
    write_frame(RECEIVE_LARGE, delivery.channel, out, |out| {
        out.extend_from_slice(&delivery.consumer.to_be_bytes());
        out.extend_from_slice(&delivery.count.to_be_bytes());
        out.extend_from_slice(&body_bytes.to_be_bytes());
        delivery.write_head(message, &stored.head, out);
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use miniz_oxide::deflate::compress_to_vec_zlib;
    use trunkline_message::{Address, Body, Envelope, Serial};

    use super::*;
    use crate::{Arrival, Dialect, RawProperties, WireMessage};

    fn compressed(body: &[u8]) -> Message {
        let mut bytes = Vec::new();
        PropertyWriter::write(&mut bytes, |to| to.put(COMPRESSED[0], &Value::Bool(true)));
        let properties = RawProperties::read(&mut Reader::new(&bytes)).unwrap();
        let head = LargeHead::new(&Head { properties, ..Head::default() }).sized(body.len() as u64, 5);
        assert_eq!(head.get().properties.get(SIZE[0]), Some(Value::Long(5)));
        let arrival = Arrival::new(WireMessage { head: head.get(), body }, Dialect::CURRENT);
        arrival.into_message(Envelope::new(Address::queue("q"), Serial::default(), 1))
    }

    #[test]
    fn other_protocols_see_no_trace_of_compression() {
        let message = compressed(&compress_to_vec_zlib(b"hello", 6));
        assert_eq!(message.body(), Ok(Body::Bytes(b"hello".to_vec())));
        assert!(message.headers().unwrap().properties.is_empty());
    }

    #[test]
    fn a_body_that_is_cut_short_or_inflates_too_far_names_the_cause() {
        let cause = |body: &[u8]| compressed(body).body().unwrap_err().to_string();
        assert!(cause(&compress_to_vec_zlib(b"hello", 6)[..6]).contains("not a whole zlib stream"));
        // One block of fixed codes: a zero, and then copies of 258 bytes, which take 13 bits each.
        let copy = [1, 1, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0];
        let start = [1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0];
        let bits = [&start[..], &copy.repeat(INFLATED_BYTES_MAX / 258 + 8)].concat();
        let block = bits.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit));
        assert!(cause(&[0x78, 0x01].into_iter().chain(block).collect::<Vec<u8>>()).contains("past the limit"));
    }
}
