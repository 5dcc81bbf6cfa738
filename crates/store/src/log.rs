//! The contract between the broker and every back end: one ordered log of opaque records.

use std::io::{self, Read, Write};
use std::sync::Arc;

/// A record's logical place in the log. The first record is 1, so 0 means "before everything".
pub type Index = u64;

/// The records before a checkpoint that must stay readable: the bodies of live messages.
pub type Retained = roaring::RoaringTreemap;

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("the disk is full; consume messages or free some space")]
    Full,
    #[error("a record of {size_bytes} bytes is above the limit of {max_bytes}")]
    RecordTooLarge { size_bytes: u64, max_bytes: u64 },
    #[error("record {0} is not in the log")]
    Missing(Index),
    #[error("{place} is damaged: {reason}")]
    Damaged { place: String, reason: String },
    #[error("{place} has format version {found}, and this program reads up to {supported}; use a newer Trunkline")]
    NewerFormat { place: String, found: u32, supported: u32 },
    #[error("{place} is in use by another process")]
    Locked { place: String },
    /// A write or sync failed earlier, or the log was closed. Nothing more will be committed.
    #[error("the log has stopped: {0}")]
    Stopped(String),
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
}

/// Which space a record may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    /// New data. It is refused while only the reserve is left.
    Ordinary,
    /// Acknowledgements and the like, which let a full disk be drained.
    Reserved,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// Somebody waits: sync at once, or straight after the sync in progress.
    Now,
    /// Nobody waits: ride on the next sync, or get one within a few milliseconds.
    Soon,
}

/// How far the log has come. `committed <= synced <= appended` on a local journal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    pub appended: Index,
    /// On this node's disk.
    pub synced: Index,
    /// Never to be discarded. On one node this equals `synced`.
    pub committed: Index,
    /// Appended but still only in memory. Producers are paused on this figure, which bounds the buffer.
    pub buffered_bytes: u64,
    /// What a restart would have to replay.
    pub bytes_since_checkpoint: u64,
    /// Whether ordinary records are being refused, so that a checkpoint is worth taking early.
    pub full: bool,
}

/// Who records a vote for a replicated log's elections.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Vote {
    pub term: u64,
    pub voted_for: Option<u64>,
}

/// Told of the log's progress, from any thread and with none of the log's locks held.
pub trait Watcher: Send + Sync {
    /// With [`Log::flush_here`], two threads may tell it at once, and a lower index may come after a higher.
    fn committed(&self, index: Index);
    /// Uncommitted records from `first` on are gone, so state that was built on them must be rebuilt.
    fn discarded(&self, first: Index);
    /// A write or sync failed. It is never retried, since a second sync can succeed without the data.
    fn failed(&self, error: &LogError);
}

/// Takes a checkpoint's bytes. Dropping it unfinished leaves the previous checkpoint in force.
pub trait CheckpointWriter: Write + Send {
    /// Makes the checkpoint durable, then purges every record before `replay_from` that is not in `retained`.
    /// The caller has seen every record that the checkpoint reflects committed.
    fn finish(self: Box<Self>, replay_from: Index, retained: &Retained) -> Result<(), LogError>;
}

pub struct Checkpoint {
    pub replay_from: Index,
    /// The bytes that were written. Damage shows as an error from `read`, before the damaged bytes are returned.
    pub state: Box<dyn Read + Send>,
}

pub trait Log: Send + Sync {
    /// Adds the concatenation of `parts` as one record. It copies to memory and returns, since callers hold a
    /// destination's lock. Once accepted, a record does not fail for lack of space.
    fn append(&self, claim: Claim, parts: &[&[u8]]) -> Result<Index, LogError>;

    /// Asks for all appended records to be committed. Without it they may wait, so a batch shares one sync.
    fn flush(&self, urgency: Urgency);

    /// `flush(Now)` for a caller that holds no lock and may block. A back end may then commit on the caller's thread,
    /// which saves waking another and being woken by it.
    fn flush_here(&self) {
        self.flush(Urgency::Now);
    }

    fn progress(&self) -> Progress;

    /// Replaces the watcher.
    fn watch(&self, watcher: Arc<dyn Watcher>);

    /// Replaces the contents of `record` with a record that was appended, synced or not, and not purged.
    /// Reading in ascending order is fast, also when several such runs are interleaved.
    fn read(&self, index: Index, record: &mut Vec<u8>) -> Result<(), LogError>;

    /// Visits each record from `first` to the last appended one. `first` is not before the checkpoint's `replay_from`.
    #[expect(clippy::type_complexity, reason = "an alias would hide what the visitor gets")]
    fn replay(&self, first: Index, visit: &mut dyn FnMut(Index, &[u8]) -> Result<(), LogError>)
    -> Result<(), LogError>;

    /// Durably removes the records from `first` on. Their indexes are used again.
    fn drop_suffix(&self, first: Index) -> Result<(), LogError>;

    /// Starts a checkpoint, which is how a prefix is purged. One is written at a time, while appends go on.
    fn begin_checkpoint(&self) -> Result<Box<dyn CheckpointWriter>, LogError>;

    /// The last finished checkpoint.
    fn checkpoint(&self) -> Result<Option<Checkpoint>, LogError>;

    fn vote(&self) -> Result<Vote, LogError>;

    /// Returns once the vote is durable.
    fn save_vote(&self, vote: Vote) -> Result<(), LogError>;
}

/// `Log::replay` for a back end whose reads in ascending order are all that it needs.
#[expect(clippy::type_complexity, reason = "an alias would hide what the visitor gets")]
pub fn replay_by_reading(
    log: &dyn Log,
    first: Index,
    visit: &mut dyn FnMut(Index, &[u8]) -> Result<(), LogError>,
) -> Result<(), LogError> {
    let mut record = Vec::new();
    (first.max(1)..=log.progress().appended).try_for_each(|index| {
        log.read(index, &mut record)?;
        visit(index, &record)
    })
}
