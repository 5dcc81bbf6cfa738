//! The end of the log that is still in memory. All of it is behind the one lock that `append` takes, and every
//! record gets its place on disk here, which is what makes its space certain. There is no I/O here.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::frame::{HEADER_BYTES, WORD_BYTES};
use super::pool::Pool;
use super::slot::Slot;
use crate::{Claim, Index, LogError, Watcher};

/// A batch that reaches this size is written without waiting for a flush, and a record of this size is copied
/// outside the lock. It bounds the copying that a growing buffer costs `append`.
pub const BATCH_BYTES_MAX: usize = 2 << 20;

/// A larger buffer is not used again once batches have become small.
const BUFFER_BYTES_KEPT: usize = 64 << 10;

#[derive(Default)]
pub struct Records {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Records {
    pub fn push(&mut self, parts: &[&[u8]], record_bytes: usize) {
        self.bytes.reserve(record_bytes);
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        self.ends.push(self.bytes.len() as u32);
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, position: usize) -> &[u8] {
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[position] as usize]
    }

    fn framed_bytes(&self) -> u64 {
        self.bytes.len() as u64 + self.count() as u64 * HEADER_BYTES
    }
}

/// Records that share one sync, and where they go.
pub struct Batch {
    pub slot: Arc<Slot>,
    pub offset: u64,
    pub first: Index,
    pub records: Records,
}

impl Batch {
    pub fn last(&self) -> Index {
        self.first + self.records.count() as u64 - 1
    }

    pub fn record(&self, index: Index) -> &[u8] {
        self.records.get((index - self.first) as usize)
    }

    /// Where the next batch starts.
    pub fn end(&self, sector_bytes: u64) -> u64 {
        (self.offset + HEADER_BYTES + self.records.framed_bytes() + WORD_BYTES).next_multiple_of(sector_bytes)
    }
}

pub struct Tail {
    pub pool: Pool,
    pub appended: Index,
    pub synced: Index,
    /// What the watcher has been told.
    pub announced: Index,
    /// The batch that takes new records.
    pub open: Option<Batch>,
    /// Batches that await their sync, the first of which may be on its way to disk.
    pub closed: VecDeque<Arc<Batch>>,
    pub unused: Records,
    pub buffered_bytes: u64,
    pub synced_bytes_since_checkpoint: u64,
    /// A running mean of the size of batches.
    pub batch_bytes: u64,
    pub demand: Demand,
    /// When the writer thread is to rest, unless a batch is written before.
    pub idle_at: Option<Instant>,
    pub full: bool,
    pub stopped: Option<String>,
    /// Why it stopped, until the watcher has been told.
    pub failure: Option<LogError>,
    pub watcher: Option<Arc<dyn Watcher>>,
}

/// When the open batch has to be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Demand {
    None,
    At(Instant),
    Now,
}

impl Tail {
    pub fn new(pool: Pool, last: Index, synced_bytes_since_checkpoint: u64) -> Self {
        Self {
            pool,
            appended: last,
            synced: last,
            announced: last,
            open: None,
            closed: VecDeque::new(),
            unused: Records::default(),
            buffered_bytes: 0,
            synced_bytes_since_checkpoint,
            batch_bytes: 0,
            demand: Demand::None,
            idle_at: None,
            full: false,
            stopped: None,
            failure: None,
            watcher: None,
        }
    }

    pub fn check_running(&self) -> Result<(), LogError> {
        self.stopped.as_ref().map_or(Ok(()), |reason| Err(LogError::Stopped(reason.clone())))
    }

    /// The bytes that a record takes when it has a batch to itself, before padding.
    pub fn lone_bytes(record_bytes: usize) -> u64 {
        2 * HEADER_BYTES + record_bytes as u64 + WORD_BYTES
    }

    /// Gives the next index a place, and returns the records that the caller must add it to.
    /// Returns nothing if too little space is secured.
    pub fn place(&mut self, claim: Claim, record_bytes: usize) -> Option<&mut Records> {
        if self.open.as_ref().is_some_and(|open| open.records.bytes.len() + record_bytes >= BATCH_BYTES_MAX) {
            self.close_batch();
        }
        let bytes = Self::lone_bytes(record_bytes);
        if !self.pool.active_fits(bytes) {
            self.close_batch();
            if !self.pool.roll(claim, bytes) {
                return None;
            }
        } else if self.pool.secured_bytes() < bytes + self.pool.floor(claim) {
            return None;
        }
        if claim == Claim::Ordinary {
            self.pool.records_since_checkpoint += 1;
            self.full = false;
        }
        self.appended += 1;
        let open = self.open.get_or_insert_with(|| {
            let slot = self.pool.active.as_ref().expect("a segment was chosen above").slot.clone();
            let offset = self.pool.offset;
            self.pool.offset += HEADER_BYTES;
            Batch { slot, offset, first: self.appended, records: std::mem::take(&mut self.unused) }
        });
        self.pool.offset += HEADER_BYTES + record_bytes as u64;
        self.buffered_bytes += HEADER_BYTES + record_bytes as u64;
        Some(&mut open.records)
    }

    pub fn close_batch(&mut self) {
        self.demand = Demand::None;
        if let Some(batch) = self.open.take() {
            self.pool.offset = batch.end(self.pool.sector_bytes);
            self.closed.push_back(Arc::new(batch));
        }
    }

    /// Notes that the first closed batch is synced. Returns its buffers if they are to be freed, outside the lock.
    pub fn batch_synced(&mut self) -> Option<Records> {
        let batch = self.closed.pop_front()?;
        let disk_bytes = batch.end(self.pool.sector_bytes) - batch.offset;
        self.synced = batch.last();
        self.buffered_bytes -= batch.records.framed_bytes();
        self.synced_bytes_since_checkpoint += disk_bytes;
        self.batch_bytes = (7 * self.batch_bytes + disk_bytes.min(BATCH_BYTES_MAX as u64)) / 8;
        let mut records = Arc::into_inner(batch)?.records;
        let worth_keeping = (4 * records.bytes.len()).clamp(BUFFER_BYTES_KEPT, 2 * BATCH_BYTES_MAX);
        if records.bytes.capacity() <= worth_keeping {
            records.bytes.clear();
            records.ends.clear();
            std::mem::swap(&mut self.unused, &mut records);
        }
        Some(records)
    }
}
