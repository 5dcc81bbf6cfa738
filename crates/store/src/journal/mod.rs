//! The local journal: the log in segment files on one disk. `docs/storage.md` gives the formats and the reasons.
//!
//! Locks are taken in the order of the fields of `Shared`. Only `tail` is on the path of `append`.

mod checkpoint;
mod cursor;
mod frame;
mod import;
mod manifest;
mod new_file;
mod packer;
mod pool;
mod recovery;
mod rescue;
mod scan;
mod segment;
mod shelf;
mod slot;
mod snapshot;
mod space;
mod survey;
mod sweep;
mod tail;
mod writer;

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

pub use self::frame::RECORD_BYTES_MAX;
pub use self::import::Import;
use self::manifest::Manifest;
use self::recovery::Recovered;
pub use self::rescue::rescue;
pub(crate) use self::rescue::rescue_with;
use self::segment::{Extent, Segment};
use self::shelf::Shelf;
pub use self::snapshot::{Export, Snapshot};
use self::space::Growth;
pub use self::survey::{Fault, Reporter, Survey, is_journal_file, verify};
use self::tail::{BATCH_BYTES_MAX, Demand, Records, Tail};
use self::writer::Writer;
use crate::disk::Context;
use crate::{
    Checkpoint, CheckpointWriter, Claim, Disk, Histogram, Index, Log, LogError, Progress, Urgency, Vote, Watcher,
};

/// How long `flush(Soon)` waits for a `flush(Now)` whose sync it can share.
const SOON: Duration = Duration::from_millis(2);

#[derive(Debug, Clone)]
pub struct JournalOptions {
    /// No segment is larger, unless a single record is. Beyond twice the live data, the disk holds under two of these.
    pub segment_bytes: u64,
}

impl Default for JournalOptions {
    fn default() -> Self {
        Self { segment_bytes: 64 << 20 }
    }
}

type Prerequisite = Box<dyn Fn() -> Result<(), LogError> + Send + Sync>;

/// Dropping it without `close` is like killing the process: records that are not synced may be lost.
pub struct Journal {
    shared: Arc<Shared>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

struct Shared {
    /// Held by whoever removes segments.
    housekeeping: Mutex<()>,
    writer: Mutex<Writer>,
    growth: Mutex<Growth>,
    /// Also held while the shelf's list changes.
    manifest: Mutex<Manifest>,
    tail: Mutex<Tail>,
    shelf: Shelf,
    wake_writer: Condvar,
    wake_preparer: Condvar,
    /// A copy of the tail's, so that reading a backlog stays off the lock of `append`.
    synced: AtomicU64,
    checkpointing: AtomicBool,
    sync_times: Histogram,
    prerequisite: OnceLock<Prerequisite>,
    segment_bytes: u64,
    disk: Arc<dyn Disk>,
}

impl Journal {
    /// Recovers what is on the disk, and starts a thread that writes and one that prepares space.
    pub fn open(disk: Arc<dyn Disk>, options: JournalOptions) -> Result<Arc<Journal>, LogError> {
        let journal = Self::open_manual(disk, options)?;
        let jobs: [(_, fn(&Shared)); 2] =
            [("journal-writer", Shared::run_writer), ("journal-space", Shared::run_preparer)];
        for (name, job) in jobs {
            let shared = journal.shared.clone();
            let thread = thread::Builder::new().name(name.into()).spawn(move || job(&shared));
            journal.threads.lock().push(thread.context("start the thread", name)?);
        }
        Ok(journal)
    }

    /// Like `open`, but starts no thread: the caller drives it with `step`.
    pub fn open_manual(disk: Arc<dyn Disk>, options: JournalOptions) -> Result<Arc<Journal>, LogError> {
        let Recovered { manifest, shelf, tail, next_file } = recovery::recover(&*disk, options.segment_bytes)?;
        let shared = Arc::new(Shared {
            housekeeping: Mutex::default(),
            writer: Mutex::default(),
            growth: Mutex::new(Growth { next_file }),
            manifest: Mutex::new(manifest),
            synced: AtomicU64::new(tail.synced),
            tail: Mutex::new(tail),
            shelf,
            wake_writer: Condvar::new(),
            wake_preparer: Condvar::new(),
            checkpointing: AtomicBool::new(false),
            sync_times: Histogram::default(),
            prerequisite: OnceLock::new(),
            segment_bytes: options.segment_bytes,
            disk,
        });
        shared.note_owed(&shared.tail.lock());
        Ok(Arc::new(Journal { shared, threads: Mutex::default() }))
    }

    /// Does one unit of background work, such as a write or a sync, and returns whether there was any.
    /// No clock is consulted: a flush of either urgency is due at once.
    pub fn step(&self) -> bool {
        let shared = &self.shared;
        let worked = shared.write_next(false) || shared.tend_space() || shared.rest();
        shared.announce() || worked
    }

    /// How long each batch took to reach the disk.
    pub fn sync_times(&self) -> &Histogram {
        &self.shared.sync_times
    }

    /// Has `work` done before each batch is written. If it fails, so does the journal.
    pub(crate) fn set_prerequisite(&self, work: Prerequisite) {
        assert!(self.shared.prerequisite.set(work).is_ok(), "a journal is the main one of only one log");
    }

    /// Syncs what was appended, on the caller's thread.
    pub(crate) fn sync(&self) -> Result<(), LogError> {
        self.shared.drain(&mut self.shared.writer.lock(), false)
    }

    /// What a replicated log has saved beside the records. It is empty unless the journal is a cluster node's.
    pub fn annex(&self) -> Vec<u8> {
        self.shared.manifest.lock().annex.clone()
    }

    /// Makes both durable in one step.
    pub fn save_annex(&self, vote: Vote, annex: Vec<u8>) -> Result<(), LogError> {
        self.shared.change_manifest(|manifest| (manifest.vote, manifest.annex) = (vote, annex))
    }

    /// The first record that a start would replay.
    pub fn replay_from(&self) -> Index {
        self.shared.manifest.lock().replay_from()
    }

    /// Syncs what was appended, and stops. Reads still work afterwards.
    pub fn close(&self) -> Result<(), LogError> {
        const CLOSED: &str = "it was closed";
        let shared = &self.shared;
        let mut writer = shared.writer.lock();
        // Without spares and an active segment, an append that races with this waits here and is then refused.
        let growth = shared.growth.lock();
        let mut tail = shared.tail.lock();
        if tail.stopped.as_deref() == Some(CLOSED) {
            return Ok(());
        }
        tail.pool.spares.clear();
        drop(tail);
        let result = shared.drain(&mut writer, true);
        shared.stop(CLOSED.into(), None);
        drop((growth, writer));
        self.join();
        drop(shared.housekeeping.lock());
        shared.announce();
        let watcher = shared.tail.lock().watcher.take();
        drop(watcher);
        result
    }

    fn join(&self) {
        let threads = std::mem::take(&mut *self.threads.lock());
        // A watcher may close or drop the journal, and then runs on one of these.
        for thread in threads.into_iter().filter(|thread| thread.thread().id() != thread::current().id()) {
            let _ = thread.join();
        }
    }
}

impl AsRef<Histogram> for Journal {
    fn as_ref(&self) -> &Histogram {
        self.sync_times()
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.shared.stop("it was dropped".into(), None);
        self.join();
    }
}

impl Shared {
    fn stop(&self, reason: String, failure: Option<LogError>) {
        let mut tail = self.tail.lock();
        if tail.stopped.is_none() {
            (tail.stopped, tail.failure) = (Some(reason), failure);
        }
        self.wake_writer.notify_one();
        self.wake_preparer.notify_one();
    }

    /// Stops the log for good if a write or sync has failed.
    fn or_stop<T>(&self, result: Result<T, LogError>) -> Result<T, LogError> {
        result.map_err(|error| {
            let reason = error.to_string();
            self.stop(reason.clone(), Some(error));
            LogError::Stopped(reason)
        })
    }

    fn change_manifest(&self, change: impl FnOnce(&mut Manifest)) -> Result<(), LogError> {
        let mut manifest = self.manifest.lock();
        self.tail.lock().check_running()?;
        let before = (manifest.vote, manifest.checkpoint);
        change(&mut manifest);
        self.or_stop(manifest.save(&self.shelf.segments()))
            .inspect_err(|_| (manifest.vote, manifest.checkpoint) = before)
    }

    /// Places a record, securing space here and now if the background has not, and has `fill` add its bytes.
    fn admit(&self, claim: Claim, bytes: usize, fill: impl FnOnce(&mut Records)) -> Result<Index, LogError> {
        let mut growth = None;
        let mut disk_has_room = true;
        loop {
            let mut tail = self.tail.lock();
            tail.check_running()?;
            let was_closed = tail.closed.len();
            if let Some(records) = tail.place(claim, bytes) {
                fill(records);
                if bytes >= BATCH_BYTES_MAX {
                    tail.close_batch();
                }
                if tail.closed.len() > was_closed {
                    self.wake_writer.notify_one();
                }
                return Ok(tail.appended);
            }
            if tail.closed.len() > was_closed {
                self.wake_writer.notify_one();
            }
            if !disk_has_room {
                if !std::mem::replace(&mut tail.full, true) {
                    self.wake_preparer.notify_one();
                }
                return Err(LogError::Full);
            }
            drop(tail);
            match &mut growth {
                None => growth = Some(self.growth.lock()),
                Some(growth) => disk_has_room = self.grow(growth, Tail::lone_bytes(bytes))?,
            }
        }
    }

    /// The segment as it is without the records from `first` on.
    fn cut(&self, segment: &Arc<Segment>, first: Index) -> Result<Arc<Segment>, LogError> {
        let tally = self.measure(segment, segment.identity.first..first)?;
        let mut cursor = cursor::Cursor::open(&*self.disk, segment)?;
        cursor.seek(first)?;
        let cut =
            Segment::new(segment.identity, Extent { next: first, end: cursor.at.offset, tally, ..segment.extent() });
        if !segment.is_recyclable() {
            cut.forbid_recycling();
        }
        Ok(cut)
    }
}

impl Log for Journal {
    fn append(&self, claim: Claim, parts: &[&[u8]]) -> Result<Index, LogError> {
        let bytes: usize = parts.iter().map(|part| part.len()).sum();
        if bytes < BATCH_BYTES_MAX {
            return self.shared.admit(claim, bytes, |records| records.push(parts, bytes));
        } else if bytes as u64 > RECORD_BYTES_MAX {
            return Err(LogError::RecordTooLarge { size_bytes: bytes as u64, max_bytes: RECORD_BYTES_MAX });
        }
        // A record this large has a batch to itself, so it is copied before the lock is taken.
        let mut alone = Records::default();
        alone.push(parts, bytes);
        self.shared.admit(claim, bytes, |records| *records = alone)
    }

    fn flush(&self, urgency: Urgency) {
        let mut tail = self.shared.tail.lock();
        tail.demand = match (tail.demand, urgency) {
            _ if tail.open.is_none() => return,
            (Demand::Now, _) | (Demand::At(_), Urgency::Soon) => return,
            (_, Urgency::Now) => Demand::Now,
            (Demand::None, Urgency::Soon) => Demand::At(Instant::now() + SOON),
        };
        drop(tail);
        self.shared.wake_writer.notify_one();
    }

    fn flush_here(&self) {
        if !self.shared.write_here() {
            self.flush(Urgency::Now);
        }
    }

    fn progress(&self) -> Progress {
        let tail = self.shared.tail.lock();
        Progress {
            appended: tail.appended,
            synced: tail.synced,
            committed: tail.synced,
            buffered_bytes: tail.buffered_bytes,
            bytes_since_checkpoint: tail.synced_bytes_since_checkpoint + tail.buffered_bytes,
            full: tail.full,
        }
    }

    fn watch(&self, watcher: Arc<dyn Watcher>) {
        let previous = self.shared.tail.lock().watcher.replace(watcher);
        drop(previous);
    }

    fn read(&self, index: Index, record: &mut Vec<u8>) -> Result<(), LogError> {
        let shared = &self.shared;
        if index > shared.synced.load(Acquire) {
            let tail = shared.tail.lock();
            record.clear();
            if index > tail.appended {
                return Err(LogError::Missing(index));
            } else if let Some(open) = tail.open.as_ref().filter(|open| index >= open.first) {
                record.extend_from_slice(open.record(index));
                return Ok(());
            } else if let Some(batch) = tail.closed.iter().rfind(|batch| index >= batch.first).cloned() {
                drop(tail);
                record.extend_from_slice(batch.record(index));
                return Ok(());
            }
        }
        shared.shelf.read(&*shared.disk, index, record)
    }

    fn replay(
        &self,
        first: Index,
        visit: &mut dyn FnMut(Index, &[u8]) -> Result<(), LogError>,
    ) -> Result<(), LogError> {
        crate::replay_by_reading(self, first, visit)
    }

    fn drop_suffix(&self, first: Index) -> Result<(), LogError> {
        let shared = &self.shared;
        let first = first.max(1);
        let _housekeeping = shared.housekeeping.lock();
        let mut writer = shared.writer.lock();
        let replay_from = shared.manifest.lock().replay_from();
        if first < replay_from {
            return Err(LogError::Missing(first));
        } else if first > self.progress().appended {
            return shared.tail.lock().check_running();
        }
        // With the pool set aside, appends wait for `growth` until the indexes have been wound back.
        let growth = shared.growth.lock();
        let spares = std::mem::take(&mut shared.tail.lock().pool.spares);
        shared.drain(&mut writer, true)?;
        let mut manifest = shared.manifest.lock();
        let mut segments = shared.shelf.segments();
        let leaving = segments.split_off(segments.partition_point(|segment| segment.extent().next <= first));
        let straddling = leaving.first().filter(|segment| segment.identity.first < first);
        segments.extend(shared.or_stop(straddling.map(|segment| shared.cut(segment, first)).transpose())?);
        shared.or_stop(manifest.save(&segments))?;
        shared.synced.store(first - 1, Release);
        shared.shelf.publish(segments, &leaving);
        let replay_bytes = shared.or_stop(shared.shelf.bytes_from(&*shared.disk, replay_from))?;
        let mut tail = shared.tail.lock();
        (tail.appended, tail.synced, tail.announced) = (first - 1, first - 1, tail.announced.min(first - 1));
        (tail.pool.spares, tail.synced_bytes_since_checkpoint) = (spares, replay_bytes);
        drop((tail, manifest, growth, writer));
        shared.reclaim(&leaving[usize::from(straddling.is_some())..])
    }

    fn begin_checkpoint(&self) -> Result<Box<dyn CheckpointWriter>, LogError> {
        Ok(Box::new(checkpoint::Draft::begin(&self.shared)?))
    }

    fn checkpoint(&self) -> Result<Option<Checkpoint>, LogError> {
        let manifest = self.shared.manifest.lock();
        manifest.checkpoint.map(|entry| checkpoint::open_checkpoint(&*self.shared.disk, entry)).transpose()
    }

    fn vote(&self) -> Result<Vote, LogError> {
        Ok(self.shared.manifest.lock().vote)
    }

    fn save_vote(&self, vote: Vote) -> Result<(), LogError> {
        self.shared.change_manifest(|manifest| manifest.vote = vote)
    }
}
