//! The core's one way to the disk: the log for what is durable, and spill space for what is merely large.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use trunkline_message::{Address, Formats, Message};
use trunkline_store::{Blob, Claim, Index, Log, LogError, Spill};

use crate::alarms::Alarms;
use crate::bodies::Bodies;
use crate::commits::Commits;
use crate::limits::LOG_BUFFERED_BYTES_MAX;
use crate::memory::Memory;
use crate::record::{self, Record};
use crate::{BrokerError, Settings};

pub(crate) struct Storage {
    pub log: Arc<dyn Log>,
    pub commits: Arc<Commits>,
    pub memory: Memory,
    pub alarms: Alarms,
    pub bodies: Arc<Bodies>,
    pub formats: Formats,
    /// Whether any queue has ever needed a decision on each arrival. Until then, no route has to ask its queues.
    pub has_strict_queues: AtomicBool,
    /// The last record that dropped a queue.
    pub last_drop: AtomicU64,
    /// Unlike the log's own figure, this does not fall when the log discards records that memory still reflects.
    appended: AtomicU64,
    spill: Spill,
    spill_failing: AtomicBool,
    /// The largest blob that found no room, until there is room for one like it.
    unspilled_bytes: AtomicUsize,
}

impl Storage {
    pub fn new(log: Arc<dyn Log>, spill: Spill, settings: &Settings) -> Self {
        let commits = Arc::new(Commits::default());
        log.watch(commits.clone());
        trunkline_store::Watcher::committed(&*commits, log.progress().committed);
        let memory = Memory::new(settings.memory_limit_bytes);
        Self {
            appended: AtomicU64::new(log.progress().appended),
            last_drop: AtomicU64::new(0),
            has_strict_queues: AtomicBool::new(false),
            log,
            commits,
            memory,
            alarms: Alarms::default(),
            bodies: Arc::default(),
            formats: settings.formats,
            spill,
            spill_failing: AtomicBool::new(false),
            unspilled_bytes: AtomicUsize::new(0),
        }
    }

    pub fn append(&self, claim: Claim, record: Record, message: Option<&Message>) -> Result<Index, LogError> {
        self.append_parts(claim, &[&record.finish(message), message.map_or(&[], Message::bytes)])
    }

    pub fn append_chunk(&self, destination: &Address, chunk: &[u8]) -> Result<Index, LogError> {
        let mut record = Record::default();
        record.chunk(destination);
        self.append_parts(Claim::Ordinary, &[&record.finish(None), chunk])
    }

    #[inline]
    fn append_parts(&self, claim: Claim, parts: &[&[u8]]) -> Result<Index, LogError> {
        if let Some(reason) = self.commits.stopped() {
            return Err(LogError::Stopped(reason.to_owned()));
        }
        let result = self.log.append(claim, parts);
        match &result {
            Ok(index) => drop(self.appended.fetch_max(*index, Relaxed)),
            // The log may refuse records before it has told its watcher why.
            Err(LogError::Stopped(reason)) => self.commits.stop(reason.clone()),
            Err(_) => {}
        }
        result
    }

    /// The last record that the state in memory may reflect.
    pub fn appended(&self) -> Index {
        self.appended.load(Relaxed)
    }

    /// Whether so much waits to be written that appending should pause.
    pub fn is_behind(&self) -> bool {
        self.log.progress().buffered_bytes >= LOG_BUFFERED_BYTES_MAX
    }

    /// Reads the message that a record carries.
    pub fn load(&self, index: Index, scratch: &mut Vec<u8>) -> Result<Message, BrokerError> {
        self.log.read(index, scratch)?;
        Ok(Message::decode(record::split(scratch)?.1, self.formats)?)
    }

    /// Gives the bytes back if the disk has no room, and the caller keeps them in memory.
    pub fn spill(&self, bytes: Vec<u8>) -> Result<Blob, Vec<u8>> {
        let is_failing = self.spill_failing.load(Relaxed);
        let bytes = match if is_failing { Err(bytes) } else { self.spill.put_later(bytes) } {
            Ok(blob) => return Ok(blob),
            Err(bytes) => bytes,
        };
        let result = self.spill.put(&bytes);
        let was_failing = self.spill_failing.swap(result.is_err(), Relaxed);
        if let (Err(error), false) = (&result, was_failing) {
            tracing::warn!(%error, "cannot page messages out, so they stay in memory");
        }
        result.map_err(|_| {
            self.unspilled_bytes.fetch_max(bytes.len(), Relaxed);
            bytes
        })
    }

    /// Refuses new messages once they can go neither to memory nor to disk.
    pub fn check_room(&self) -> Result<(), BrokerError> {
        let unspilled_bytes = self.unspilled_bytes.load(Relaxed);
        if unspilled_bytes > 0 && self.memory.is_exhausted() {
            // A smaller trial would fit into the last crumbs of a disk for ever.
            self.spill.put(&vec![0; unspilled_bytes]).map_err(|_| BrokerError::MemoryFull)?;
            self.unspilled_bytes.store(0, Relaxed);
        }
        Ok(())
    }
}
