//! One message's place in one queue.

use std::num::NonZeroU64;
use std::sync::Arc;

use trunkline_message::{DecodeError, Formats, Group, Message, Reader, Writer};
use trunkline_store::{Blob, Index};

use super::likeness::{Model, read_difference};
use crate::BrokerError;
use crate::storage::Storage;
use crate::turn::Turn;

/// What a resident message costs besides its bytes.
const MESSAGE_OVERHEAD_BYTES: usize = size_of::<Message>() + 48;

/// Marks of an entry, which are stored on disk. The sender wants a report when the entry leaves.
pub(crate) const CERTIFIED: u8 = 1;
/// It is a copy of a topic's retained message.
pub(crate) const RETAINED: u8 = 2;
/// It is a job that the broker made itself, to deliver a rejected message again.
pub(crate) const REDELIVERY: u8 = 4;
/// How [`Entry::is_chunked`] is stored among them.
const CHUNKED: u8 = 128;
/// It came to a subscription that takes terms while that had none.
pub(crate) const UNSORTED: u8 = 8;

/// Orders a queue: 16 bits of rank (lower goes first), then 48 bits that count arrivals.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position(pub u64);

impl Position {
    const SEQUENCE_BITS: u32 = 48;

    pub fn new(rank: u16, sequence: u64) -> Self {
        Self(u64::from(rank) << Self::SEQUENCE_BITS | sequence)
    }

    pub fn rank(self) -> u16 {
        (self.0 >> Self::SEQUENCE_BITS) as u16
    }

    pub fn sequence(self) -> u64 {
        self.0 & ((1 << Self::SEQUENCE_BITS) - 1)
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// Writes the distance from `previous`, which is one byte in a run.
    pub fn encode(self, previous: &mut Self, out: &mut Vec<u8>) {
        put_step(self.0, &mut previous.0, out);
    }

    pub fn decode(previous: &mut Self, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        step(&mut previous.0, reader).map(Self)
    }
}

/// Where an entry's message is.
#[derive(Clone)]
pub(crate) enum Stored {
    Resident(Arc<Message>),
    /// Only in the entry's log record.
    Logged,
    Spilled(Arc<Blob>),
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub position: Position,
    /// The record that holds the message; 0 if the entry does not outlive the process.
    pub record: Index,
    /// 0 for never.
    pub expires_ms: u64,
    pub group: Option<Group>,
    /// With its chunks, as far as the type goes.
    pub size_bytes: u32,
    /// How often it may have reached a consumer.
    pub deliveries: u16,
    pub marks: u8,
    /// Whether its message's body lies in records of its own.
    pub is_chunked: bool,
    /// A hash of what the queue finds it by (a value, a topic or a job's id); 0 for none.
    pub key: u64,
    pub stored: Stored,
}

impl Entry {
    /// An entry that has no position yet.
    pub fn new(message: Arc<Message>) -> Self {
        let described = Self::describing(&message, Position(0));
        Self { stored: Stored::Resident(message), ..described }
    }

    /// An entry that has the facts of a message, and does not hold it.
    #[inline]
    pub fn describing(message: &Message, position: Position) -> Self {
        Self {
            position,
            record: 0,
            expires_ms: message.envelope.expires_ms,
            group: message.envelope.group,
            size_bytes: u32::try_from(message.size_bytes()).unwrap_or(u32::MAX),
            deliveries: 0,
            marks: 0,
            is_chunked: message.chunks().is_some(),
            key: 0,
            stored: Stored::Logged,
        }
    }

    pub fn stored_marks(&self) -> u8 {
        self.marks | (u8::from(self.is_chunked) * CHUNKED)
    }

    pub fn with_stored_marks(self, marks: u8) -> Self {
        Self { marks: marks & !CHUNKED, is_chunked: marks & CHUNKED != 0, ..self }
    }

    pub fn is_durable(&self) -> bool {
        self.record != 0
    }

    pub fn has_expired(&self, now_ms: u64) -> bool {
        self.expires_ms != 0 && self.expires_ms <= now_ms
    }

    /// The memory that the message takes once it is loaded whole.
    pub fn message_weight_bytes(&self) -> usize {
        self.size_bytes as usize + MESSAGE_OVERHEAD_BYTES
    }

    pub fn weight_bytes_of(message: &Message) -> usize {
        message.bytes().len() + MESSAGE_OVERHEAD_BYTES
    }

    pub fn weight_bytes(&self) -> usize {
        let message_bytes = match &self.stored {
            Stored::Resident(head) if self.is_chunked => Self::weight_bytes_of(head),
            Stored::Resident(_) => self.message_weight_bytes(),
            _ => 0,
        };
        size_of::<Self>() + message_bytes
    }

    #[inline]
    pub fn message(&self, turn: &mut Turn) -> Result<Arc<Message>, BrokerError> {
        self.load(&turn.storage, &mut turn.scratch)
    }

    pub fn load(&self, storage: &Storage, scratch: &mut Vec<u8>) -> Result<Arc<Message>, BrokerError> {
        match &self.stored {
            Stored::Resident(message) => Ok(message.clone()),
            Stored::Logged => storage.load(self.record, scratch).map(Arc::new),
            Stored::Spilled(blob) => {
                blob.read(scratch)?;
                Ok(Arc::new(Message::decode(scratch, storage.formats)?))
            }
        }
    }

    /// Lets go of the message if the log has it.
    pub fn lighten(&mut self) {
        if self.is_durable() {
            self.stored = Stored::Logged;
        }
    }

    /// Lets go of the message, by spilling it if the log does not have it.
    pub fn evict(&mut self, storage: &Storage) {
        self.lighten();
        if let Stored::Resident(message) = &self.stored
            && let Ok(blob) = storage.spill(message.encode())
        {
            self.stored = Stored::Spilled(Arc::new(blob));
        }
    }
}

const HAS_EXPIRY: u8 = 1;
const HAS_GROUP: u8 = 2;
const HAS_DELIVERIES: u8 = 4;
const INLINE: u8 = 8;
const SPILLED: u8 = 16;
const HAS_KEY: u8 = 32;
const HAS_MARKS: u8 = 64;
const ALIKE: u8 = 128;

/// Packs entries as differences from the one before: about five bytes for a durable one. Paged-out pages and
/// checkpoints share this form; a checkpoint holds durable entries only.
#[derive(Default)]
pub(crate) struct Packer {
    pub bytes: Vec<u8>,
    /// Messages that were spilled on their own, in order.
    pub blobs: Vec<Arc<Blob>>,
    previous: [u64; 3],
    prefix: Vec<u8>,
    model: Option<Model>,
}

impl Packer {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    pub fn push(&mut self, entry: &Entry) {
        match &entry.stored {
            Stored::Resident(message) if !entry.is_durable() => self.push_inline(entry, message),
            Stored::Spilled(blob) if !entry.is_durable() => {
                self.put_fields(entry, SPILLED);
                self.blobs.push(blob.clone());
            }
            _ => {
                self.put_fields(entry, 0);
                put_step(entry.record, &mut self.previous[1], &mut self.bytes);
            }
        }
    }

    /// Packs an entry that is not durable together with its message, wherever the entry says that is.
    #[inline]
    pub fn push_inline(&mut self, entry: &Entry, message: &Message) {
        let is_alike = self.model.as_mut().is_some_and(|model| model.is_like(message));
        self.put_fields(entry, if is_alike { ALIKE } else { INLINE });
        let out = &mut self.bytes;
        if let Some(model) = self.model.as_ref().filter(|_| is_alike) {
            return model.put_difference(message, out);
        }
        self.prefix.clear();
        message.encode_prefix(&mut self.prefix);
        out.put_varint((self.prefix.len() + message.bytes().len()) as u64);
        out.extend_from_slice(&self.prefix);
        out.extend_from_slice(message.bytes());
        self.model = Model::of(message, out);
    }

    #[inline]
    fn put_fields(&mut self, entry: &Entry, body: u8) {
        let ([position, _, expires_ms], out) = (&mut self.previous, &mut self.bytes);
        let flag = |present: bool, flag: u8| u8::from(present) * flag;
        out.push(
            body + flag(entry.expires_ms != 0, HAS_EXPIRY)
                + flag(entry.group.is_some(), HAS_GROUP)
                + flag(entry.deliveries != 0, HAS_DELIVERIES)
                + flag(entry.key != 0, HAS_KEY)
                + flag(entry.stored_marks() != 0, HAS_MARKS),
        );
        put_step(entry.position.0, position, out);
        out.put_varint(entry.size_bytes.into());
        if entry.expires_ms != 0 {
            put_step(entry.expires_ms, expires_ms, out);
        }
        if let Some(group) = entry.group {
            out.extend_from_slice(&group.0.get().to_be_bytes());
        }
        if entry.deliveries != 0 {
            out.put_varint(entry.deliveries.into());
        }
        if entry.key != 0 {
            out.put_varint(entry.key);
        }
        if entry.stored_marks() != 0 {
            out.push(entry.stored_marks());
        }
    }
}

/// Reads what a [`Packer`] wrote.
pub(crate) fn unpack(
    bytes: &[u8],
    blobs: &[Arc<Blob>],
    formats: Formats,
    mut visit: impl FnMut(Entry),
) -> Result<(), DecodeError> {
    let field = "index entry";
    let (mut reader, mut blobs) = (Reader::new(bytes), blobs.iter());
    let [mut position, mut record, mut expires_ms] = [0; 3];
    let mut model = None;
    while !reader.is_empty() {
        let flags = reader.u8(field)?;
        let has = |flag: u8| flags & flag != 0;
        let mut entry = Entry {
            position: Position(step(&mut position, &mut reader)?),
            size_bytes: reader.varint_as(field)?,
            expires_ms: if has(HAS_EXPIRY) { step(&mut expires_ms, &mut reader)? } else { 0 },
            group: if has(HAS_GROUP) { NonZeroU64::new(reader.u64(field)?).map(Group) } else { None },
            deliveries: if has(HAS_DELIVERIES) { reader.varint_as(field)? } else { 0 },
            key: if has(HAS_KEY) { reader.varint(field)? } else { 0 },
            marks: 0,
            is_chunked: false,
            record: 0,
            stored: Stored::Logged,
        };
        if has(HAS_MARKS) {
            entry = entry.with_stored_marks(reader.u8(field)?);
        }
        if has(INLINE) {
            let message = Arc::new(Message::decode(reader.sized(field)?, formats)?);
            entry.stored = Stored::Resident(model.insert(message).clone());
        } else if has(ALIKE) {
            entry.stored = Stored::Resident(Arc::new(read_difference(model.as_deref(), &mut reader)?));
        } else if has(SPILLED) {
            let missing = DecodeError::Invalid { field, reason: "its spilled message is missing" };
            entry.stored = Stored::Spilled(blobs.next().ok_or(missing)?.clone());
        } else {
            entry.record = step(&mut record, &mut reader)?;
        }
        visit(entry);
    }
    Ok(())
}

#[inline]
fn put_step(value: u64, previous: &mut u64, out: &mut Vec<u8>) {
    out.put_signed_varint(value.wrapping_sub(std::mem::replace(previous, value)).cast_signed());
}

fn step(previous: &mut u64, reader: &mut Reader<'_>) -> Result<u64, DecodeError> {
    *previous = previous.wrapping_add_signed(reader.signed_varint("index entry")?);
    Ok(*previous)
}
