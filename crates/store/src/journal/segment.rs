//! What is known in memory about one segment: its entry in the manifest, and a sparse index.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;

use super::frame::HEADER_BYTES;
use crate::Index;

/// The distance between marks: 16 bytes of memory for each, and at most this much to walk for a random read.
pub const MARK_STRIDE_BYTES: u64 = 32 << 10;

pub fn segment_name(file: u64) -> String {
    format!("segment-{file:010}")
}

/// A place from which frames can be walked, and the index that the next record there would have.
#[derive(Clone, Copy)]
pub struct Mark {
    pub index: Index,
    pub offset: u64,
}

#[derive(Clone, Copy)]
pub struct Identity {
    pub file: u64,
    /// New for each segment, although its file may be an old one.
    pub generation: u64,
    pub first: Index,
    /// Where the frames start, and what batches are padded to.
    pub alignment: u64,
    /// Made by compaction, so it has gaps and no batches.
    pub packed: bool,
}

/// A number of records and their bytes, headers included.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub records: u64,
    pub bytes: u64,
}

/// The synced contents of a segment.
#[derive(Clone, Copy)]
pub struct Extent {
    /// One past the last record.
    pub next: Index,
    pub end: u64,
    /// Covers every record that is still live. Compaction lowers it as it learns of dead ones.
    pub tally: Tally,
    pub largest_bytes: u64,
    /// Nothing is beyond `end`, so any fault before it is damage.
    pub sealed: bool,
}

impl Extent {
    pub fn empty(identity: &Identity) -> Self {
        Self { next: identity.first, end: identity.alignment, tally: Tally::default(), largest_bytes: 0, sealed: false }
    }

    /// Counts a record whose frame starts at `at`.
    pub fn add(&mut self, at: Mark, record_bytes: usize) {
        let bytes = HEADER_BYTES + record_bytes as u64;
        self.next = at.index + 1;
        self.end = at.offset + bytes;
        self.tally.records += 1;
        self.tally.bytes += bytes;
        self.largest_bytes = self.largest_bytes.max(bytes);
    }
}

pub struct Segment {
    pub identity: Identity,
    pub extent: Mutex<Extent>,
    /// Noted by the writer, and after a restart by readers as they pass.
    marks: Mutex<Vec<Mark>>,
    retired: AtomicBool,
    in_snapshot: AtomicBool,
}

impl Segment {
    pub fn new(identity: Identity, extent: Extent) -> Arc<Self> {
        let marks = Mutex::new(vec![Mark { index: identity.first, offset: identity.alignment }]);
        Arc::new(Self { identity, extent: Mutex::new(extent), marks, retired: false.into(), in_snapshot: false.into() })
    }

    pub fn name(&self) -> String {
        segment_name(self.identity.file)
    }

    pub fn extent(&self) -> Extent {
        *self.extent.lock()
    }

    pub fn mark_before(&self, index: Index) -> Mark {
        let marks = self.marks.lock();
        marks[marks.partition_point(|mark| mark.index <= index).saturating_sub(1)]
    }

    /// Keeps the mark if it is a stride past the last one. Returns the offset from which to offer the next.
    pub fn offer_mark(&self, mark: Mark) -> u64 {
        let mut marks = self.marks.lock();
        let due = marks[marks.len() - 1].offset + MARK_STRIDE_BYTES;
        if mark.offset < due {
            return due;
        }
        marks.push(mark);
        mark.offset + MARK_STRIDE_BYTES
    }

    /// From now on the file may be deleted or overwritten under a reader, which then looks its record up again.
    pub fn retire(&self) {
        self.retired.store(true, SeqCst);
    }

    /// A snapshot may still be reading the file when it is dead, which deleting allows and overwriting does not.
    pub fn forbid_recycling(&self) {
        self.in_snapshot.store(true, SeqCst);
    }

    pub fn is_recyclable(&self) -> bool {
        !self.identity.packed && !self.in_snapshot.load(SeqCst)
    }

    pub fn is_retired(&self) -> bool {
        self.retired.load(SeqCst)
    }
}
