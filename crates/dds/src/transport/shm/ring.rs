//! A queue of records from one process to another, without a lock. Each side keeps its own position to itself, and
//! checks whatever it reads of the other's.

use std::io::{self, IoSlice};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use trunkline_rtps::Link;

use super::FORMAT_VERSION;
use super::segment::{Access, Segment};
use crate::limits::LENT_SAMPLES_MAX;

// The header's words. Those that different sides write are on different cache lines.
const FORMAT: usize = 0;
const IS_ATTACHED: usize = 8;
pub(super) const HEAD: usize = 128;
/// Where the sender began again, when it found the ring empty.
const RESTART: usize = 136;
const TAIL: usize = 256;
const WANTS_WAKING: usize = 384;
/// A bit for each token, which the receiver sets to return a loaned sample.
const RETURNED: usize = 512;
const RECORDS: usize = 4096;

const CAPACITY: u64 = Link::BUFFER_BYTES as u64;
const SEGMENT_BYTES: usize = RECORDS + CAPACITY as usize;
const MAGIC: u64 = u64::from_le_bytes(*b"TLRING\0\0") | (FORMAT_VERSION as u64) << 56;
/// Past this place an empty ring starts over, so that light traffic touches little memory.
const RESTART_FROM: u64 = 64 << 10;
const RECORD_ALIGNMENT: u64 = 64;
const RECORD_HEAD_BYTES: usize = 48;
pub const BODY_BYTES_MAX: usize = 1 << 16;
const _: () = assert!(RETURNED + LENT_SAMPLES_MAX / 8 <= RECORDS);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Record {
    Datagram,
    /// A datagram, and a sample that stays where it is until its token is returned.
    Lending {
        token: u64,
        slab: u64,
        offset: u64,
        bytes: u64,
    },
    /// No later record names this slab.
    Forget {
        slab: u64,
    },
}

/// The two pieces that `bytes` from `position` on lie in: where the first begins, and how long it is.
#[inline]
fn place(position: u64, bytes: usize) -> (usize, usize) {
    let offset = position % CAPACITY;
    (RECORDS + offset as usize, bytes.min((CAPACITY - offset) as usize))
}

#[inline]
fn record_bytes(body_bytes: usize) -> u64 {
    ((RECORD_HEAD_BYTES + body_bytes) as u64).next_multiple_of(RECORD_ALIGNMENT)
}

pub struct Producer {
    pub(super) segment: Segment,
    head: u64,
    /// As last seen.
    tail: u64,
}

impl Producer {
    pub fn create() -> io::Result<(Self, OwnedFd)> {
        let (segment, file) = Segment::create("trunkline-dds-ring", SEGMENT_BYTES, Access::ReadWrite)?;
        segment.word(FORMAT).store(MAGIC, Release);
        Ok((Self { segment, head: 0, tail: 0 }, file))
    }

    /// False if there is no room.
    #[inline]
    pub fn push(&mut self, record: Record, parts: &[IoSlice<'_>]) -> bool {
        let body_bytes: usize = parts.iter().map(|part| part.len()).sum();
        let (bytes, is_far) = (record_bytes(body_bytes), self.head % CAPACITY >= RESTART_FROM);
        if is_far || self.head + bytes > self.tail + CAPACITY {
            self.tail = self.segment.word(TAIL).load(Acquire).clamp(self.tail, self.head);
            if is_far && self.tail == self.head {
                self.head = self.head.next_multiple_of(CAPACITY);
                self.tail = self.head;
                self.segment.word(RESTART).store(self.head, Release);
            }
        }
        if body_bytes > BODY_BYTES_MAX || self.head + bytes > self.tail + CAPACITY {
            return false;
        }
        let words = match record {
            Record::Datagram => [body_bytes as u64, 1, 0, 0, 0, 0],
            Record::Lending { token, slab, offset, bytes } => [body_bytes as u64, 2, slab, token, offset, bytes],
            Record::Forget { slab } => [body_bytes as u64, 3, slab, 0, 0, 0],
        };
        let (words, mut position) = (words.map(u64::to_le_bytes), self.head);
        for part in std::iter::once(words.as_flattened()).chain(parts.iter().map(|part| &**part)) {
            let (offset, first) = place(position, part.len());
            self.segment.copy_in(offset, &part[..first]);
            self.segment.copy_in(RECORDS, &part[first..]);
            position += part.len() as u64;
        }
        self.head += bytes;
        // With the load in `take_wish_to_wake`: either the receiver sees this record, or the sender sees the wish.
        self.segment.word(HEAD).store(self.head, SeqCst);
        true
    }

    #[inline]
    pub fn take_wish_to_wake(&self) -> bool {
        let wish = self.segment.word(WANTS_WAKING);
        wish.load(SeqCst) != 0 && wish.swap(0, SeqCst) != 0
    }

    pub fn is_attached(&self) -> bool {
        self.segment.word(IS_ATTACHED).load(Relaxed) != 0
    }

    /// Looks at the tokens below `end`.
    #[inline]
    pub fn take_returned(&self, end: usize, mut returned: impl FnMut(usize)) {
        for index in 0..end.div_ceil(64) {
            let word = self.segment.word(RETURNED + 8 * index);
            let mut bits = if word.load(Relaxed) == 0 { 0 } else { word.swap(0, Acquire) };
            while bits != 0 {
                returned(64 * index + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }
}

pub struct Consumer {
    segment: Arc<Segment>,
    tail: u64,
}

/// Gives tokens back, from any thread.
#[derive(Debug)]
pub struct Returns(Arc<Segment>);

impl Returns {
    #[inline]
    pub fn give(&self, token: usize) {
        self.0.word(RETURNED + 8 * (token / 64)).fetch_or(1 << (token % 64), Release);
    }
}

impl Consumer {
    pub fn open(file: &OwnedFd) -> io::Result<(Self, Returns)> {
        let segment = Arc::new(Segment::open(file, SEGMENT_BYTES..=SEGMENT_BYTES, Access::ReadWrite)?);
        if segment.word(FORMAT).load(Acquire) != MAGIC {
            return Err(io::Error::other("its ring has another format"));
        }
        segment.word(IS_ATTACHED).store(1, Relaxed);
        Ok((Self { segment: segment.clone(), tail: 0 }, Returns(segment)))
    }

    #[inline]
    pub fn has_records(&self) -> bool {
        self.segment.word(HEAD).load(SeqCst) != self.tail
    }

    /// The most records that can be waiting now.
    pub fn backlog(&self) -> u64 {
        self.segment.word(HEAD).load(SeqCst).saturating_sub(self.tail).min(CAPACITY) / RECORD_ALIGNMENT
    }

    /// Look for records once more after this, and only then sleep.
    pub fn wish_to_be_woken(&self) {
        self.segment.word(WANTS_WAKING).store(1, SeqCst);
    }

    /// Copies the next record's body to `body`, where the sender cannot change it, and gives its length.
    #[inline]
    pub fn pop(&mut self, body: &mut [u8; BODY_BYTES_MAX]) -> io::Result<Option<(Record, usize)>> {
        let head = self.segment.word(HEAD).load(Acquire);
        if head == self.tail {
            return Ok(None);
        }
        let malformed = || io::Error::other("its ring holds a malformed record");
        let start = self.tail.max(self.segment.word(RESTART).load(Acquire));
        let waiting = head.checked_sub(start).filter(|&bytes| bytes <= CAPACITY).ok_or_else(malformed)?;
        let mut words = [[0; 8]; RECORD_HEAD_BYTES / 8];
        self.copy_out(start, words.as_flattened_mut());
        let [length, kind, slab, token, offset, bytes] = words.map(u64::from_le_bytes);
        let body = usize::try_from(length).ok().and_then(|length| body.get_mut(..length));
        let body = body.filter(|body| record_bytes(body.len()) <= waiting).ok_or_else(malformed)?;
        let record = match kind {
            1 => Record::Datagram,
            2 if token < LENT_SAMPLES_MAX as u64 => Record::Lending { token, slab, offset, bytes },
            3 => Record::Forget { slab },
            _ => return Err(malformed()),
        };
        self.copy_out(start + RECORD_HEAD_BYTES as u64, body);
        self.tail = start + record_bytes(body.len());
        self.segment.word(TAIL).store(self.tail, Release);
        Ok(Some((record, body.len())))
    }

    #[inline]
    fn copy_out(&self, position: u64, bytes: &mut [u8]) {
        let (offset, first) = place(position, bytes.len());
        let (first, second) = bytes.split_at_mut(first);
        self.segment.copy_out(offset, first);
        self.segment.copy_out(RECORDS, second);
    }
}
