//! The broker's log records. `docs/records.md` describes the layout, which is fixed for good.
//!
//! A record is a list of operations that take effect together, and at most one message. Operations hold outcomes,
//! so replay needs no clock, selector or configuration.

use std::num::NonZeroU64;

use trunkline_message::{Address, DecodeError, Group, Message, Reader, Writer};
use trunkline_store::Index;

use crate::notes::{self, Note};
use crate::queue::{Definition, Entry, Position, QueueId, Stored};

const DECLARE: u8 = 1;
const DROP: u8 = 2;
const ENQUEUE: u8 = 3;
const REMOVE: u8 = 4;
const COUNT: u8 = 5;
const ORIGIN: u8 = 6;
const SEEN: u8 = 7;
const NOTE: u8 = 8;
const CHUNK: u8 = 9;

/// Stands for the record's own index, which is unknown until it is appended.
pub(crate) const THIS_RECORD: Index = Index::MAX;

/// No broker counts so far, and counting on from a higher one could overflow.
const QUEUE_ID_MAX: u64 = 1 << 62;

const LENGTH_BYTES: usize = size_of::<u32>();

pub(crate) enum Operation<'a> {
    Declare(QueueId, Definition),
    Drop(QueueId),
    Enqueue(QueueId, Entry),
    Remove(QueueId, Vec<Position>),
    /// How often each message may have been delivered.
    Count(QueueId, Vec<(Position, u16)>),
    /// An exactly-once queue has taken a message with this id.
    Seen(QueueId, u128),
    Note(Note),
    /// The record carries a piece of a body instead of a message. It changes nothing until a message lists it.
    Chunk,
    /// A producer's message is stored, so a resend of it is a duplicate.
    Origin {
        producer: &'a [u8],
        sequence: u64,
    },
}

/// A record being built.
#[derive(Default)]
pub(crate) struct Record(Vec<u8>);

impl Record {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn declare(&mut self, queue: QueueId, definition: &Definition) {
        definition.encode(self.operation(DECLARE, queue.0));
    }

    pub fn drop_queue(&mut self, queue: QueueId) {
        self.operation(DROP, queue.0);
    }

    pub fn enqueue(&mut self, queue: QueueId, entry: &Entry) {
        let out = self.operation(ENQUEUE, queue.0);
        out.put_varint(entry.position.0);
        out.put_varint(if entry.record == THIS_RECORD { 0 } else { entry.record });
        out.put_varint(entry.size_bytes.into());
        out.put_varint(entry.expires_ms);
        out.put_varint(entry.group.map_or(0, |group| group.0.get()));
        out.put_varint(entry.deliveries.into());
        out.put_varint(entry.key);
        out.push(entry.stored_marks());
    }

    pub fn remove(&mut self, queue: QueueId, positions: &[Position]) {
        let mut previous = Position(0);
        self.operation(REMOVE, queue.0).put_list(positions, |out, position| position.encode(&mut previous, out));
    }

    pub fn count(&mut self, queue: QueueId, counts: &[(Position, u16)]) {
        let mut previous = Position(0);
        self.operation(COUNT, queue.0).put_list(counts, |out, (position, deliveries)| {
            position.encode(&mut previous, out);
            out.put_varint((*deliveries).into());
        });
    }

    pub fn seen(&mut self, queue: QueueId, id: u128) {
        self.operation(SEEN, queue.0).extend_from_slice(&id.to_be_bytes());
    }

    pub fn note(&mut self, note: &Note) {
        notes::encode(self.operation(NOTE, 0), note);
    }

    /// The destination decides which separate store takes the chunk.
    pub fn chunk(&mut self, destination: &Address) {
        destination.encode(self.operation(CHUNK, 0));
    }

    pub fn origin(&mut self, producer: &[u8], sequence: u64) {
        self.operation(ORIGIN, sequence).put_sized(producer);
    }

    /// Everything that precedes the message's own bytes.
    pub fn finish(mut self, message: Option<&Message>) -> Vec<u8> {
        self.open();
        let size_bytes = u32::try_from(self.0.len() - LENGTH_BYTES).unwrap_or(u32::MAX);
        self.0[..LENGTH_BYTES].copy_from_slice(&size_bytes.to_be_bytes());
        if let Some(message) = message {
            message.encode_prefix(&mut self.0);
        }
        self.0
    }

    fn operation(&mut self, code: u8, subject: u64) -> &mut Vec<u8> {
        self.open();
        self.0.push(code);
        self.0.put_varint(subject);
        &mut self.0
    }

    fn open(&mut self) {
        if self.0.is_empty() {
            self.0.reserve(256);
            self.0.extend_from_slice(&[0; LENGTH_BYTES]);
        }
    }
}

/// Separates a record's operations from its message.
pub(crate) fn split(record: &[u8]) -> Result<(Reader<'_>, &[u8]), DecodeError> {
    let mut reader = Reader::new(record);
    let size_bytes = reader.u32("size of the operations")?;
    Ok((Reader::new(reader.take(size_bytes as usize, "operations")?), reader.rest()))
}

/// The destination and the bytes of a record that carries a chunk.
pub(crate) fn split_chunk(record: &[u8]) -> Option<(Address, &[u8])> {
    let (operations, chunk) = split(record).ok()?;
    let address = operations.rest().strip_prefix(&[CHUNK, 0])?;
    Some((Address::decode(&mut Reader::new(address)).ok()?, chunk))
}

impl<'a> Operation<'a> {
    /// Reads the next operation of the record at `index`.
    pub fn decode(reader: &mut Reader<'a>, index: Index) -> Result<Self, DecodeError> {
        let field = "operation";
        let code = reader.u8(field)?;
        let subject = reader.varint(field)?;
        let queue = QueueId(subject);
        let mut previous = Position(0);
        Ok(match code {
            DROP if queue < QueueId::FIRST_DECLARED => {
                return Err(DecodeError::Invalid { field, reason: "it drops one of the broker's own queues" });
            }
            DECLARE if subject > QUEUE_ID_MAX => {
                return Err(DecodeError::OverLimit { field: "a queue's id", size: subject, max: QUEUE_ID_MAX });
            }
            DECLARE => Self::Declare(queue, Definition::decode(reader)?),
            DROP => Self::Drop(queue),
            ENQUEUE => Self::Enqueue(
                queue,
                Entry {
                    position: Position(reader.varint(field)?),
                    record: NonZeroU64::new(reader.varint(field)?).map_or(index, NonZeroU64::get),
                    size_bytes: reader.varint_as(field)?,
                    expires_ms: reader.varint(field)?,
                    group: NonZeroU64::new(reader.varint(field)?).map(Group),
                    deliveries: reader.varint_as(field)?,
                    key: reader.varint(field)?,
                    marks: 0,
                    is_chunked: false,
                    stored: Stored::Logged,
                }
                .with_stored_marks(reader.u8(field)?),
            ),
            REMOVE => Self::Remove(queue, reader.list(field, |reader| Position::decode(&mut previous, reader))?),
            COUNT => Self::Count(
                queue,
                reader
                    .list(field, |reader| Ok((Position::decode(&mut previous, reader)?, reader.varint_as(field)?)))?,
            ),
            SEEN => Self::Seen(queue, u128::from_be_bytes(reader.array(field)?)),
            NOTE => Self::Note(notes::decode(reader)?),
            CHUNK => Address::decode(reader).map(|_| Self::Chunk)?,
            ORIGIN => Self::Origin { producer: reader.sized(field)?, sequence: subject },
            code => return Err(DecodeError::UnknownCode { field, code: code.into() }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(code: u8, queue: u64) -> Option<String> {
        let mut bytes = vec![code];
        bytes.put_varint(queue);
        Operation::decode(&mut Reader::new(&bytes), 1).err().map(|error| error.to_string())
    }

    #[test]
    fn a_record_with_an_impossible_queue_is_damaged() {
        for own in [QueueId::SCHEDULER, QueueId::RETAINED] {
            assert!(refusal(DROP, own.0).unwrap().contains("the broker's own queues"));
        }
        assert_eq!(refusal(DROP, QueueId::FIRST_DECLARED.0), None);
        assert!(refusal(DECLARE, u64::MAX).unwrap().contains("above the limit"));
    }
}
