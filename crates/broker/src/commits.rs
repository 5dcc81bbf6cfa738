//! How far the log is committed, and who waits for it to go further.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Waker;

use parking_lot::Mutex;
use trunkline_store::{Index, LogError, Watcher};

#[derive(Default)]
pub(crate) struct Commits {
    committed: AtomicU64,
    waiters: Mutex<Vec<(Index, Waker)>>,
    stopped: OnceLock<String>,
}

impl Commits {
    pub fn has_reached(&self, index: Index) -> bool {
        self.committed.load(Ordering::Acquire) >= index
    }

    /// Returns true if `index` is committed. Otherwise `waker` is woken when it is.
    pub fn reached_or_wake(&self, index: Index, waker: &Waker) -> bool {
        if self.has_reached(index) {
            return true;
        }
        let mut waiters = self.waiters.lock();
        if self.has_reached(index) {
            return true;
        }
        // A connection that is polled again and again during one sync is nearly always the latest to have asked.
        if !waiters.last().is_some_and(|(known, other)| *known <= index && other.will_wake(waker)) {
            waiters.push((index, waker.clone()));
        }
        false
    }

    /// From here on nothing is confirmed, appended or checkpointed: memory may be ahead of the log for good.
    pub fn stop(&self, reason: String) {
        if self.stopped.set(reason).is_ok() {
            // It is routine on a node that is deposed. Where storage has failed, the server ends with an error.
            tracing::warn!(reason = self.stopped(), "the broker has stopped");
        }
    }

    pub fn stopped(&self) -> Option<&str> {
        self.stopped.get().map(String::as_str)
    }
}

impl Watcher for Commits {
    fn committed(&self, index: Index) {
        if self.stopped().is_some() {
            return;
        }
        self.committed.fetch_max(index, Ordering::AcqRel);
        let due: Vec<_> = self.waiters.lock().extract_if(.., |(awaited, _)| *awaited <= index).collect();
        due.into_iter().for_each(|(_, waker)| waker.wake());
    }

    fn discarded(&self, first: Index) {
        self.stop(format!("the log discarded its records from {first} on"));
    }

    fn failed(&self, error: &LogError) {
        self.stop(match error {
            LogError::Stopped(reason) => reason.clone(),
            error => error.to_string(),
        });
    }
}
