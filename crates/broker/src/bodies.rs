//! Bodies that lie in the log as chunks, and who still needs each.
//!
//! A checkpoint keeps the chunks of every body that has a [`BodyHold`]. An upload, a waiting send, a queue's entry and a
//! download each have one, and each takes its own before the one before lets go. So a body that has lost its last hold
//! is in no state that a later checkpoint could describe, and it never gets another.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use trunkline_message::{Address, Chunks, DecodeError, Message};
use trunkline_store::{Index, LogError, Retained};

use crate::BrokerError;
use crate::queue::Entry;
use crate::record;
use crate::storage::Storage;
use crate::turn::Turn;

#[derive(Default)]
pub(crate) struct Bodies {
    /// By their first records. No hold is dropped under this lock.
    live: Mutex<FxHashMap<Index, Live>>,
    has_ever_had_any: AtomicBool,
    has_garbage: AtomicBool,
}

struct Live {
    holds: Weak<Holds>,
    records: Vec<Index>,
}

/// Keeps a body's chunks in the log.
#[derive(Clone)]
pub(crate) struct BodyHold(Arc<Holds>);

struct Holds {
    id: Index,
    bodies: Arc<Bodies>,
}

impl Drop for Holds {
    fn drop(&mut self) {
        self.bodies.live.lock().remove(&self.id);
        self.bodies.has_garbage.store(true, Relaxed);
    }
}

impl Bodies {
    /// Until this is true, no delivery has to be looked at.
    #[inline]
    pub fn has_ever_had_any(&self) -> bool {
        self.has_ever_had_any.load(Relaxed)
    }

    /// Whether a checkpoint would free chunks. A body can go without adding a record.
    pub fn has_garbage(&self) -> bool {
        self.has_garbage.load(Relaxed)
    }

    /// Adds a chunk to a body, which the first chunk starts.
    pub fn append(
        self: &Arc<Self>,
        body: &mut Option<BodyHold>,
        destination: &Address,
        chunk: &[u8],
        turn: &mut Turn,
    ) -> Result<(), LogError> {
        // Appending under the lock leaves no moment at which a checkpoint could miss the record.
        let mut live = self.live.lock();
        let index = turn.append_chunk(destination, chunk)?;
        let id = body.get_or_insert_with(|| self.start(index, Vec::new(), &mut live)).0.id;
        live.get_mut(&id).expect("a body that is held is listed").records.push(index);
        Ok(())
    }

    /// Describes a body that has all its chunks.
    pub fn describe(&self, body: &BodyHold, size_bytes: u64) -> Chunks {
        let mut live = self.live.lock();
        let records = &mut live.get_mut(&body.0.id).expect("a body that is held is listed").records;
        records.shrink_to_fit();
        Chunks { size_bytes, records: records[..].into() }
    }

    /// Fails for a message that has been consumed since it was read.
    pub fn hold(&self, chunks: &Chunks) -> Result<BodyHold, LogError> {
        let holds = self.live.lock().get(&chunks.id()).and_then(|live| live.holds.upgrade());
        holds.map(BodyHold).ok_or(LogError::Missing(chunks.id()))
    }

    /// The same at a start, before any checkpoint, for a body that may have no hold yet.
    pub fn restore(self: &Arc<Self>, chunks: &Chunks) -> BodyHold {
        self.hold(chunks).unwrap_or_else(|_| self.start(chunks.id(), chunks.records.to_vec(), &mut self.live.lock()))
    }

    /// Adds the chunks that a checkpoint has to keep. Where its replay starts has been decided before.
    pub fn retain_in(&self, retained: &mut Retained) {
        self.has_garbage.store(false, Relaxed);
        let mut records: Vec<_> = self.live.lock().values().flat_map(|live| &live.records).copied().collect();
        records.sort_unstable();
        retained.extend(records);
    }

    fn start(self: &Arc<Self>, id: Index, records: Vec<Index>, live: &mut FxHashMap<Index, Live>) -> BodyHold {
        let holds = Arc::new(Holds { id, bodies: self.clone() });
        live.insert(id, Live { holds: Arc::downgrade(&holds), records });
        self.has_ever_had_any.store(true, Relaxed);
        BodyHold(holds)
    }
}

/// Reads a body from the log, a chunk at a time. It outlasts the message's acknowledgement or removal.
pub struct Download {
    storage: Arc<Storage>,
    chunks: Chunks,
    _hold: BodyHold,
    read_count: usize,
}

impl Download {
    pub(crate) fn begin(chunks: &Chunks, storage: &Arc<Storage>) -> Result<Self, BrokerError> {
        let _hold = storage.bodies.hold(chunks)?;
        Ok(Self { storage: storage.clone(), chunks: chunks.clone(), _hold, read_count: 0 })
    }

    pub fn size_bytes(&self) -> u64 {
        self.chunks.size_bytes
    }

    /// The next chunk and whether it is the last, or `None` after that one.
    pub fn next_chunk<'a>(&mut self, scratch: &'a mut Vec<u8>) -> Result<Option<(&'a [u8], bool)>, BrokerError> {
        let Some(&index) = self.chunks.records.get(self.read_count) else { return Ok(None) };
        self.storage.log.read(index, scratch)?;
        let no_chunk = DecodeError::Invalid { field: "list of chunks", reason: "it names a record of another kind" };
        let (_, chunk) = record::split_chunk(scratch).ok_or(no_chunk)?;
        self.read_count += 1;
        Ok(Some((chunk, self.read_count == self.chunks.records.len())))
    }
}

impl Turn {
    /// Reads an entry that may leave its queue at any moment, with what keeps its chunks while it is copied.
    pub fn load_held(&mut self, entry: &Entry) -> Result<(Arc<Message>, Option<BodyHold>), BrokerError> {
        let message = entry.message(self)?;
        let hold = message.chunks().map(|chunks| self.storage.bodies.hold(chunks)).transpose()?;
        Ok((message, hold))
    }
}

impl Storage {
    /// The message with its body in memory, for what cannot stream it.
    pub fn make_whole(self: &Arc<Self>, message: &Arc<Message>) -> Result<Arc<Message>, BrokerError> {
        let Some(chunks) = message.chunks() else { return Ok(message.clone()) };
        chunks.check_fits_memory()?;
        let (mut download, mut scratch) = (Download::begin(chunks, self)?, Vec::new());
        let mut bytes = Vec::with_capacity(message.size_bytes() as usize);
        bytes.extend_from_slice(message.bytes());
        while let Some((chunk, _)) = download.next_chunk(&mut scratch)? {
            bytes.extend_from_slice(chunk);
        }
        Ok(Arc::new(message.made_whole(bytes)))
    }
}
