//! The frames of a segment. Each starts with a 32-bit word whose top two bits give its kind.

use crate::preamble::checksum;

/// Above the largest message with its headers. A larger record is refused with `RecordTooLarge`.
pub const RECORD_BYTES_MAX: u64 = 256 << 20;

/// A record's or a batch's word and checksum.
pub const HEADER_BYTES: u64 = 8;
pub const WORD_BYTES: u64 = 4;
pub const SKIP_MAX: u64 = VALUE_MASK as u64;

const VALUE_MASK: u32 = (1 << 30) - 1;
const RECORD: u32 = 1 << 30;
const SKIP: u32 = 2 << 30;
const BATCH: u32 = 0xF5BA_7C41;
const END: u32 = 0xCAE0_D19E;

#[derive(Clone, Copy)]
pub enum Frame {
    /// A checksum and this many bytes follow.
    Record(u32),
    /// This many indexes were compacted away.
    Skip(u32),
    /// Starts a batch, and so says that everything before it had been synced. A checksum follows.
    Batch,
    /// Ends a batch. The rest of the sector is padding.
    End,
}

impl Frame {
    pub fn decode(word: u32) -> Option<Frame> {
        match (word, word & !VALUE_MASK) {
            (_, RECORD) => Some(Frame::Record(word & VALUE_MASK)),
            (_, SKIP) => Some(Frame::Skip(word & VALUE_MASK)),
            (BATCH, _) => Some(Frame::Batch),
            (END, _) => Some(Frame::End),
            _ => None,
        }
    }

    pub fn word(self) -> [u8; 4] {
        u32::to_le_bytes(match self {
            Frame::Record(bytes) => RECORD | bytes,
            Frame::Skip(indexes) => SKIP | indexes,
            Frame::Batch => BATCH,
            Frame::End => END,
        })
    }

    fn header(self, checksum: u32) -> [u8; 8] {
        (u64::from(checksum) << 32 | u64::from(u32::from_le_bytes(self.word()))).to_le_bytes()
    }
}

pub fn record_header(generation: u64, index: u64, record: &[u8]) -> [u8; 8] {
    Frame::Record(record.len() as u32).header(checksum(generation, index, record))
}

pub fn batch_header(generation: u64, offset: u64) -> [u8; 8] {
    Frame::Batch.header(checksum(generation, offset, b"batch"))
}
