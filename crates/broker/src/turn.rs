//! What a piece of work carries into a queue, and the effects that it leaves for when no lock is held.

use std::sync::Arc;
use std::task::Waker;

use trunkline_message::{Address, Message};
use trunkline_store::{Claim, Index, LogError, Urgency};

use crate::advisory::Alert;
use crate::errand::Errand;
use crate::plan::DeadLetter;
use crate::queue::QueueCell;
use crate::record::Record;
use crate::storage::Storage;

/// One connection's (or timer's) running context. Effects gather over everything that one socket read brought,
/// and [`crate::Broker::finish`] carries them out.
pub(crate) struct Turn {
    pub storage: Arc<Storage>,
    pub now_ms: u64,
    /// The last record that this context appended or relies on: what its next confirmation must wait for.
    pub last_index: Index,
    pub flush: Option<Urgency>,
    /// Queues that gained messages or credit.
    pub to_dispatch: Vec<Arc<QueueCell>>,
    pub to_wake: Vec<Waker>,
    pub dead_letters: Vec<DeadLetter>,
    pub alerts: Vec<Alert>,
    pub errands: Vec<Errand>,
    /// Whether it has put errands in line and not yet worked on them.
    pub has_queued_errands: bool,
    pub scratch: Vec<u8>,
}

impl Turn {
    pub fn new(storage: Arc<Storage>, now_ms: u64) -> Self {
        Self {
            storage,
            now_ms,
            last_index: 0,
            flush: None,
            to_dispatch: Vec::new(),
            to_wake: Vec::new(),
            dead_letters: Vec::new(),
            alerts: Vec::new(),
            errands: Vec::new(),
            has_queued_errands: false,
            scratch: Vec::new(),
        }
    }

    pub fn append(&mut self, claim: Claim, record: Record, message: Option<&Message>) -> Result<Index, LogError> {
        self.last_index = self.storage.append(claim, record, message)?;
        self.flush.get_or_insert(Urgency::Soon);
        Ok(self.last_index)
    }

    pub fn append_chunk(&mut self, destination: &Address, chunk: &[u8]) -> Result<Index, LogError> {
        self.last_index = self.storage.append_chunk(destination, chunk)?;
        self.flush.get_or_insert(Urgency::Soon);
        Ok(self.last_index)
    }

    /// Notes that somebody waits for `index` to be committed.
    pub fn hasten(&mut self, index: Index) {
        if !self.storage.commits.has_reached(index) {
            self.flush = Some(Urgency::Now);
        }
    }

    /// Makes the next confirmation wait for all that anybody has appended, since it vouches for another's work.
    pub fn rely_on_log(&mut self) {
        self.last_index = self.storage.appended();
    }

    /// Dispatches from `queue` when the turn ends, so that a batch of sends becomes one batch of deliveries.
    pub fn dispatch_later(&mut self, queue: &Arc<QueueCell>) {
        if !self.to_dispatch.last().is_some_and(|last| Arc::ptr_eq(last, queue)) {
            self.to_dispatch.push(queue.clone());
        }
    }
}
