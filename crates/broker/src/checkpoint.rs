//! Writes the broker's durable state, which bounds restart time and lets the log reclaim space.
//!
//! Queues are visited one at a time while work goes on. Each notes the last record that it applied, and replay
//! starts from where the log stood before the first was visited. `docs/records.md` describes the layout.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use trunkline_message::Writer;
use trunkline_store::{CheckpointWriter, Index, LogError, Retained, Urgency};

use crate::queue::{Entry, Packer, QueueCell};
use crate::{Broker, BrokerError};

/// The version of the checkpoint's sections and of the records' operations.
pub(crate) const FORMAT_VERSION: u32 = 1;

pub(crate) mod section {
    pub const START: u8 = 1;
    pub const QUEUE: u8 = 2;
    pub const ENTRIES: u8 = 3;
    pub const PRODUCER: u8 = 4;
    pub const END: u8 = 5;
    pub const SEEN: u8 = 6;
    pub const NOTE: u8 = 7;
}

/// However little is logged, space is reclaimed this often; more often while the disk is full.
const INTERVAL_MS: u64 = 10_000;
const INTERVAL_WHILE_FULL_MS: u64 = 500;
/// A large state stretches the intervals, so that checkpoints stay a small part of the work.
const LOG_BYTES_PER_CHECKPOINT_BYTE: u64 = 8;
const CHECKPOINT_BYTES_PER_INTERVAL_MS: u64 = 4096;
const ENTRIES_PER_SECTION_MAX: usize = 4096;

/// Decides when a checkpoint is due and takes it. It blocks on the disk, so it wants a thread of its own.
pub struct Checkpointer {
    broker: Arc<Broker>,
    written: Option<Written>,
    last_ms: u64,
    last_size_bytes: u64,
    has_failed: bool,
}

/// A checkpoint that may replace the last one once all that it reflects is committed.
struct Written {
    writer: Box<dyn CheckpointWriter>,
    replay_from: Index,
    reflects: Index,
    retained: Retained,
}

impl Checkpointer {
    pub fn new(broker: Arc<Broker>, now_ms: u64) -> Self {
        Self { broker, written: None, last_ms: now_ms, last_size_bytes: 0, has_failed: false }
    }

    /// Call it a few times a second. A failure leaves the previous checkpoint in force.
    pub fn poll(&mut self, now_ms: u64) -> Result<(), BrokerError> {
        if self.written.is_none() && self.is_due(now_ms) {
            self.begin(now_ms)?;
        }
        self.try_finish().map(drop)
    }

    /// Writes a checkpoint whether or not one is due.
    pub fn begin(&mut self, now_ms: u64) -> Result<(), BrokerError> {
        (self.written, self.last_ms, self.has_failed) = (None, now_ms, true);
        let (written, size_bytes) = write(&self.broker)?;
        self.broker.storage.log.flush(Urgency::Now);
        (self.written, self.last_size_bytes) = (Some(written), size_bytes);
        Ok(())
    }

    /// Returns false while the written checkpoint still waits for the log.
    pub fn try_finish(&mut self) -> Result<bool, BrokerError> {
        let commits = &self.broker.storage.commits;
        if let Some(reason) = commits.stopped() {
            self.written = None;
            return Err(LogError::Stopped(reason.to_owned()).into());
        }
        if let Some(written) = self.written.take_if(|written| commits.has_reached(written.reflects)) {
            written.writer.finish(written.replay_from, &written.retained)?;
            self.has_failed = false;
        }
        Ok(self.written.is_none())
    }

    fn is_due(&self, now_ms: u64) -> bool {
        let progress = self.broker.storage.log.progress();
        let bytes_max = self.broker.settings.checkpoint_bytes.max(self.last_size_bytes * LOG_BYTES_PER_CHECKPOINT_BYTE);
        let interval_ms = if progress.full { INTERVAL_WHILE_FULL_MS } else { INTERVAL_MS };
        let interval_ms = interval_ms.max(self.last_size_bytes / CHECKPOINT_BYTES_PER_INTERVAL_MS);
        // The run before may have left the chunks of an upload, and no record after its last checkpoint.
        let may_have_garbage = self.broker.storage.bodies.has_garbage() || (progress.full && self.last_size_bytes == 0);
        let has_work = progress.bytes_since_checkpoint > 0 || may_have_garbage || self.has_failed;
        (progress.bytes_since_checkpoint >= bytes_max && !self.has_failed)
            || (has_work && now_ms.abs_diff(self.last_ms) >= interval_ms)
    }
}

fn write(broker: &Broker) -> Result<(Written, u64), BrokerError> {
    let log = &broker.storage.log;
    let replay_from = log.progress().appended + 1;
    // Pins come before queues: a commit moves its records from the one to the other.
    let mut retained = broker.pins.retained();
    broker.storage.bodies.retain_in(&mut retained);
    let mut sections = Sections { out: BufWriter::new(log.begin_checkpoint()?), size_bytes: 0, retained };
    let (queues, next_queue_id) = {
        let registry = broker.registry.read();
        (registry.queues(), registry.next_queue_id())
    };
    sections.put(section::START, |out| {
        out.put_varint(FORMAT_VERSION.into());
        out.put_varint(next_queue_id);
    })?;
    for queue in queues.iter().filter(|queue| queue.is_durable) {
        sections.put_queue(queue, broker)?;
    }
    // Producers come after queues: a send notes its origin before it releases its queues' locks.
    let producers = broker.producers.lock().all();
    for producer in producers {
        sections.put(section::PRODUCER, |out| {
            out.put_sized(producer.id());
            out.put_list(producer.runs(), |out, (first, last)| {
                out.put_varint(first);
                out.put_varint(last - first);
            });
        })?;
    }
    let notes = broker.notes.lock().starting_with(&[]);
    for (key, value) in notes {
        sections.put(section::NOTE, |out| {
            out.put_sized(&key);
            out.extend_from_slice(&value);
        })?;
    }
    sections.put(section::END, |_| {})?;
    let writer = sections.out.into_inner().map_err(|error| write_error(error.into_error()))?;
    let written = Written { writer, replay_from, reflects: broker.storage.appended(), retained: sections.retained };
    Ok((written, sections.size_bytes))
}

struct Sections {
    out: BufWriter<Box<dyn CheckpointWriter>>,
    size_bytes: u64,
    retained: Retained,
}

impl Sections {
    fn put_queue(&mut self, cell: &Arc<QueueCell>, broker: &Broker) -> Result<(), BrokerError> {
        let queue = cell.lock(&broker.storage);
        if queue.is_deleted {
            return Ok(());
        }
        let mut snapshot = queue.snapshot();
        drop(queue);
        self.put(section::QUEUE, |out| {
            out.put_varint(cell.id.0);
            cell.definition.encode(out);
            out.put_varint(snapshot.applied);
            out.put_varint(snapshot.next_sequence);
        })?;
        for ids in snapshot.seen.chunks(ENTRIES_PER_SECTION_MAX) {
            self.put(section::SEEN, |out| out.extend(ids.iter().flat_map(|id| id.to_be_bytes())))?;
        }
        let mut entries = Vec::new();
        for page in snapshot.frozen {
            page.for_each(&broker.storage, |entry| entries.extend(entry.is_durable().then_some(entry)))?;
            self.put_entries(&entries)?;
            entries.clear();
        }
        snapshot.loose.sort_unstable_by_key(|entry| entry.position);
        snapshot.loose.chunks(ENTRIES_PER_SECTION_MAX).try_for_each(|entries| self.put_entries(entries))
    }

    fn put_entries(&mut self, entries: &[Entry]) -> Result<(), BrokerError> {
        let mut packer = Packer::default();
        entries.iter().for_each(|entry| packer.push(entry));
        for run in entries.chunk_by(|left, right| left.record.checked_add(1) == Some(right.record)) {
            match run {
                [single] => drop(self.retained.insert(single.record)),
                _ => drop(self.retained.insert_range(run[0].record..=run[run.len() - 1].record)),
            }
        }
        self.put(section::ENTRIES, |out| *out = packer.bytes)
    }

    fn put(&mut self, kind: u8, fill: impl FnOnce(&mut Vec<u8>)) -> Result<(), BrokerError> {
        let mut payload = Vec::new();
        fill(&mut payload);
        let size_bytes = u32::try_from(payload.len()).expect("a section is bounded").to_be_bytes();
        self.size_bytes += payload.len() as u64;
        [&[kind][..], &size_bytes, &payload].iter().try_for_each(|part| self.out.write_all(part)).map_err(write_error)
    }
}

fn write_error(source: io::Error) -> BrokerError {
    LogError::Io { action: "write a checkpoint".into(), source }.into()
}
