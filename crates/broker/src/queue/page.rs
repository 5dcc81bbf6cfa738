//! A run of neighbouring entries, which moves between memory and spill space as one.

use std::collections::VecDeque;
use std::sync::Arc;

use trunkline_store::Blob;

use super::entry::{Entry, Packer, Position, unpack};
use crate::BrokerError;
use crate::storage::Storage;

/// A page is full at this many entries or this weight: large enough to amortise a read, and small enough that
/// thawing one does not hold the queue's lock for long.
const ENTRIES_MAX: usize = 512;
const WEIGHT_BYTES_MAX: usize = 256 << 10;

/// A page's entries, packed. It never changes, so a checkpoint can read it without the queue's lock.
pub(crate) struct Frozen {
    packed: Packed,
    blobs: Vec<Arc<Blob>>,
    pub has_durable: bool,
}

enum Packed {
    Spilled(Blob),
    /// The disk had no room.
    Kept(Box<[u8]>),
}

impl Frozen {
    pub fn for_each(&self, storage: &Storage, visit: impl FnMut(Entry)) -> Result<(), BrokerError> {
        let mut read = Vec::new();
        let bytes = match &self.packed {
            Packed::Spilled(blob) => blob.read(&mut read).map(|()| &read[..])?,
            Packed::Kept(bytes) => bytes,
        };
        Ok(unpack(bytes, &self.blobs, storage.formats, visit)?)
    }

    fn weight_bytes(&self) -> usize {
        match &self.packed {
            Packed::Spilled(_) => 0,
            Packed::Kept(bytes) => bytes.len(),
        }
    }
}

pub(super) struct Page {
    /// Empty while the page is cold.
    pub entries: VecDeque<Entry>,
    /// Present while the page is cold, and while it is hot but unchanged, which makes freezing it again free.
    pub frozen: Option<Arc<Frozen>>,
    /// No entry is beyond this.
    pub last: Position,
    /// No entry expires before this; `u64::MAX` if none expires.
    pub earliest_expiry_ms: u64,
    pub weight_bytes: usize,
}

impl Page {
    pub fn new(first: Position) -> Self {
        Self { entries: VecDeque::new(), frozen: None, last: first, earliest_expiry_ms: u64::MAX, weight_bytes: 0 }
    }

    pub fn is_cold(&self) -> bool {
        self.entries.is_empty() && self.frozen.is_some()
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() >= ENTRIES_MAX || self.weight_bytes >= WEIGHT_BYTES_MAX
    }

    /// Where the first entry at or after `position` is. Work is nearly always at one end.
    pub fn seek(&self, position: Position) -> usize {
        match self.entries.front() {
            Some(first) if position <= first.position => 0,
            _ if position > self.last => self.entries.len(),
            _ => self.entries.partition_point(|entry| entry.position < position),
        }
    }

    pub fn insert(&mut self, entry: Entry) {
        self.frozen = None;
        self.weight_bytes += entry.weight_bytes();
        let at = self.seek(entry.position);
        self.last = self.last.max(entry.position);
        if at == self.entries.len() { self.entries.push_back(entry) } else { self.entries.insert(at, entry) }
    }

    pub fn remove(&mut self, at: usize) -> Option<Entry> {
        let entry = if at == 0 { self.entries.pop_front() } else { self.entries.remove(at) }?;
        self.frozen = None;
        self.weight_bytes -= entry.weight_bytes();
        Some(entry)
    }

    /// Gives up its upper half if returned entries have swollen it.
    pub fn split(&mut self) -> Option<Self> {
        if self.entries.len() < 2 * ENTRIES_MAX {
            return None;
        }
        let mut upper = Self { entries: self.entries.split_off(ENTRIES_MAX), frozen: None, ..*self };
        upper.weigh();
        self.weight_bytes -= upper.weight_bytes;
        self.last = self.entries[ENTRIES_MAX - 1].position;
        Some(upper)
    }

    /// Lets go of the messages that the log has.
    pub fn lighten(&mut self) {
        self.entries.iter_mut().for_each(Entry::lighten);
        self.weigh();
    }

    pub fn freeze(&mut self, storage: &Storage) {
        let entries = std::mem::take(&mut self.entries);
        let frozen = self.frozen.get_or_insert_with(|| {
            let mut packer = Packer::default();
            entries.iter().for_each(|entry| packer.push(entry));
            let packed =
                storage.spill(&packer.bytes).map_or_else(|| Packed::Kept(packer.bytes.into()), Packed::Spilled);
            Arc::new(Frozen { packed, blobs: packer.blobs, has_durable: entries.iter().any(Entry::is_durable) })
        });
        self.weight_bytes = frozen.weight_bytes();
    }

    /// If the page cannot be read back, the broker stops, and the next start rebuilds the index from the log.
    pub fn thaw(&mut self, storage: &Storage) {
        let Some(frozen) = &self.frozen else { return };
        if let Err(error) = frozen.for_each(storage, |entry| self.entries.push_back(entry)) {
            storage.commits.stop(format!("cannot read a queue's paged-out index: {error}"));
            self.frozen = None;
        }
        self.weigh();
    }

    pub fn weigh(&mut self) {
        self.weight_bytes = self.entries.iter().map(Entry::weight_bytes).sum();
    }
}
