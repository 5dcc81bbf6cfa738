//! A run of neighbouring entries, which moves between memory and spill space as one.

use std::collections::VecDeque;
use std::sync::Arc;

use trunkline_message::Message;
use trunkline_store::Blob;

use super::entry::{Entry, Packer, Position, unpack};
use super::key_filter::KeyFilter;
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
    fn new(packer: Packer, has_durable: bool, storage: &Storage) -> Arc<Self> {
        let packed = storage.spill(packer.bytes).map_or_else(|bytes| Packed::Kept(bytes.into()), Packed::Spilled);
        Arc::new(Self { packed, blobs: packer.blobs, has_durable })
    }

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

/// The non-persistent entries of a page that is bound for the disk, packed as they arrive.
pub(super) struct Packing {
    packer: Packer,
    count: usize,
    /// What its messages take once they are thawed, which can be far more than their differences.
    message_bytes: usize,
}

impl Packing {
    fn is_full(&self) -> bool {
        self.count >= ENTRIES_MAX || self.message_bytes.max(self.packer.bytes.len()) >= WEIGHT_BYTES_MAX
    }
}

pub(super) struct Page {
    /// Empty while the page is cold, or packing.
    pub entries: VecDeque<Entry>,
    pub packing: Option<Box<Packing>>,
    /// Present while the page is cold, and while it is hot but unchanged, which makes freezing it again free.
    pub frozen: Option<Arc<Frozen>>,
    /// No entry is beyond this.
    pub last: Position,
    /// No entry expires before this; `u64::MAX` if none expires.
    pub earliest_expiry_ms: u64,
    pub weight_bytes: usize,
    /// In a backlog that is searched by key, it stays in memory while the page is cold.
    pub keys: Option<KeyFilter>,
    /// How many entries it had when it last went cold.
    cold_count: usize,
}

impl Page {
    pub fn new(first: Position) -> Self {
        Self {
            entries: VecDeque::new(),
            packing: None,
            frozen: None,
            last: first,
            cold_count: 0,
            earliest_expiry_ms: u64::MAX,
            weight_bytes: 0,
            keys: None,
        }
    }

    pub fn is_cold(&self) -> bool {
        self.entries.is_empty() && self.frozen.is_some()
    }

    /// It thaws nothing.
    pub fn count(&self) -> usize {
        match &self.packing {
            Some(packing) => packing.count,
            None if self.is_cold() => self.cold_count,
            None => self.entries.len(),
        }
    }

    /// Whether it has to be thawed before its entries are read or changed.
    pub fn is_packed(&self) -> bool {
        self.is_cold() || self.packing.is_some()
    }

    /// Packs messages from position `first` on, until it is full or their priority changes. Returns how many.
    pub fn pack(&mut self, first: Position, messages: &[Arc<Message>]) -> usize {
        let expected_bytes = (ENTRIES_MAX * (messages[0].bytes().len() + 8)).min(WEIGHT_BYTES_MAX + (16 << 10));
        let fresh = || Box::new(Packing { packer: Packer::with_capacity(expected_bytes), count: 0, message_bytes: 0 });
        let packing = &mut **self.packing.get_or_insert_with(fresh);
        let (count_before, mut position) = (packing.count, first);
        for message in messages.iter().take_while(|message| message.envelope.priority == messages[0].envelope.priority)
        {
            if packing.is_full() {
                break;
            }
            let entry = Entry::describing(message, position);
            packing.packer.push_inline(&entry, message);
            packing.message_bytes += message.bytes().len();
            if entry.expires_ms != 0 {
                self.earliest_expiry_ms = self.earliest_expiry_ms.min(entry.expires_ms);
            }
            (self.last, position, packing.count) = (position, position.next(), packing.count + 1);
        }
        self.weight_bytes = packing.packer.bytes.capacity();
        packing.count - count_before
    }

    pub fn is_full(&self) -> bool {
        match &self.packing {
            Some(packing) => packing.is_full(),
            None => self.entries.len() >= ENTRIES_MAX || self.weight_bytes >= WEIGHT_BYTES_MAX,
        }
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

    /// Makes the page's filter find a key that has just been inserted.
    pub fn note_key(&mut self, key: u64) {
        match &mut self.keys {
            Some(keys) if keys.capacity() >= ENTRIES_MAX => keys.insert(key),
            keys => *keys = Some(KeyFilter::new(ENTRIES_MAX, self.entries.iter().map(|entry| entry.key))),
        }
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
        let mut upper = Self {
            entries: self.entries.split_off(ENTRIES_MAX),
            packing: None,
            frozen: None,
            keys: self.keys.clone(),
            ..*self
        };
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
        self.cold_count = self.count();
        let entries = std::mem::take(&mut self.entries);
        if let Some(keys) = self.keys.as_mut().filter(|keys| (1..=keys.capacity() / 2).contains(&entries.len())) {
            *keys = KeyFilter::new(entries.len(), entries.iter().map(|entry| entry.key));
        }
        let frozen = self.frozen.get_or_insert_with(|| {
            let mut packer = self
                .packing
                .take()
                .map_or_else(|| Packer::with_capacity(packed_bytes(&entries)), |packing| packing.packer);
            entries.iter().for_each(|entry| packer.push(entry));
            Frozen::new(packer, entries.iter().any(Entry::is_durable), storage)
        });
        self.weight_bytes = frozen.weight_bytes();
    }

    /// If the page cannot be read back, the broker stops, and the next start rebuilds the index from the log.
    pub fn thaw(&mut self, storage: &Storage) {
        let keep = |entry| self.entries.push_back(entry);
        let result = match (self.packing.take(), &self.frozen) {
            (Some(packing), _) => unpack(&packing.packer.bytes, &[], storage.formats, keep).map_err(Into::into),
            (None, Some(frozen)) => frozen.for_each(storage, keep),
            (None, None) => return,
        };
        if let Err(error) = result {
            storage.commits.stop(format!("cannot read a queue's paged-out index: {error}"));
            self.frozen = None;
        }
        self.weigh();
    }

    pub fn weigh(&mut self) {
        let packed_bytes = self.packing.as_ref().map_or(0, |packing| packing.packer.bytes.capacity());
        self.weight_bytes = packed_bytes + self.entries.iter().map(Entry::weight_bytes).sum::<usize>();
    }
}

/// About what entries take when packed, so that the buffer seldom grows.
fn packed_bytes(entries: &VecDeque<Entry>) -> usize {
    entries
        .iter()
        .map(|entry| if entry.is_durable() { 12 } else { 16 + entry.weight_bytes().min(entry.size_bytes as usize) })
        .sum()
}
