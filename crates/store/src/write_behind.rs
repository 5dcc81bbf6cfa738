//! Writes blobs to the spill on a thread of its own, so that paging out does not hold up whoever adds to a queue.
//!
//! A blob is read from memory until it is written, and for good if that fails. What is held so is bounded: past the
//! bound, callers write for themselves, which paces them to the disk and shows them its errors.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;

use crate::spill::Extent;
use crate::{LogError, Spill};

/// A smaller blob is written about as soon as it is handed over.
const BLOB_BYTES_MIN: usize = 16 << 10;
/// The thread is woken for this much at a time, since waking it costs as much as a small write.
const BATCH_BYTES: usize = 1 << 20;
const HELD_BYTES_MAX: usize = 16 << 20;

pub(crate) struct WriteBehind {
    spill: Spill,
    held_bytes: Arc<AtomicUsize>,
    gathering: Mutex<Gathering>,
}

#[derive(Default)]
struct Gathering {
    batch: Vec<Weak<Held>>,
    size_bytes: usize,
    /// The thread ends when this is dropped.
    thread: Option<Sender<Vec<Weak<Held>>>>,
}

pub(crate) struct Held {
    size_bytes: usize,
    state: Mutex<State>,
}

enum State {
    Waiting(Arc<Buffer>),
    Written(Extent),
}

/// Bytes that count against the bound for as long as they exist.
struct Buffer {
    bytes: Vec<u8>,
    held_bytes: Arc<AtomicUsize>,
}

impl WriteBehind {
    pub fn new(spill: Spill) -> Self {
        Self { spill, held_bytes: Arc::default(), gathering: Mutex::default() }
    }

    pub fn take(&self, bytes: Vec<u8>) -> Result<Arc<Held>, Vec<u8>> {
        let (size_bytes, capacity) = (bytes.len(), bytes.capacity());
        let add = |held_bytes: usize| Some(held_bytes + capacity).filter(|sum| *sum <= HELD_BYTES_MAX);
        if size_bytes < BLOB_BYTES_MIN || self.held_bytes.fetch_update(Relaxed, Relaxed, add).is_err() {
            return Err(bytes);
        }
        let buffer = Arc::new(Buffer { bytes, held_bytes: self.held_bytes.clone() });
        let held = Arc::new(Held { size_bytes, state: Mutex::new(State::Waiting(buffer)) });
        let gathering = &mut *self.gathering.lock();
        gathering.batch.push(Arc::downgrade(&held));
        gathering.size_bytes += capacity;
        if gathering.size_bytes >= BATCH_BYTES {
            let batch = std::mem::take(&mut gathering.batch);
            gathering.size_bytes = 0;
            // Without a thread, these stay in memory as if their writes had failed.
            let _ = gathering.thread.get_or_insert_with(|| start(self.spill.clone())).send(batch);
        }
        Ok(held)
    }
}

fn start(spill: Spill) -> Sender<Vec<Weak<Held>>> {
    let (sender, batches) = mpsc::channel::<Vec<Weak<Held>>>();
    let work = move || batches.iter().flatten().filter_map(|held| held.upgrade()).for_each(|held| held.write(&spill));
    if let Err(error) = thread::Builder::new().name("spill".into()).spawn(work) {
        tracing::warn!(%error, "cannot start the thread that pages messages out");
    }
    sender
}

impl Held {
    pub fn len(&self) -> usize {
        self.size_bytes
    }

    pub fn read(&self, bytes: &mut Vec<u8>) -> Result<(), LogError> {
        match &*self.state.lock() {
            State::Waiting(buffer) => bytes.clone_from(&buffer.bytes),
            State::Written(extent) => extent.read(bytes)?,
        }
        Ok(())
    }

    fn write(&self, spill: &Spill) {
        let buffer = match &*self.state.lock() {
            State::Waiting(buffer) => buffer.clone(),
            State::Written(_) => return,
        };
        if let Ok(extent) = spill.write(&buffer.bytes) {
            *self.state.lock() = State::Written(extent);
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.held_bytes.fetch_sub(self.bytes.capacity(), Relaxed);
    }
}
