//! A log that commits only when told and can lose its tail, as a replicated one does.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::{Checkpoint, CheckpointWriter, Claim, Index, Journal, Log, LogError, Progress, Urgency, Vote, Watcher};

pub struct LateLog {
    inner: Arc<Journal>,
    state: Mutex<State>,
}

struct State {
    committed: Index,
    deposed: bool,
    watcher: Option<Arc<dyn Watcher>>,
}

/// Passes on the journal's failures, but not its commits.
struct Failures(Weak<LateLog>);

impl Watcher for Failures {
    fn committed(&self, _: Index) {}

    fn discarded(&self, _: Index) {}

    fn failed(&self, error: &LogError) {
        let watcher = self.0.upgrade().and_then(|log| log.state.lock().watcher.clone());
        watcher.inspect(|watcher| watcher.failed(error));
    }
}

impl LateLog {
    /// What the journal has synced so far counts as committed.
    pub fn new(inner: Arc<Journal>) -> Arc<LateLog> {
        let state = Mutex::new(State { committed: inner.progress().synced, deposed: false, watcher: None });
        let log = Arc::new(LateLog { inner, state });
        log.inner.watch(Arc::new(Failures(Arc::downgrade(&log))));
        log
    }

    /// Commits up to `index`, or as far as the journal has synced.
    pub fn commit_through(&self, index: Index) {
        let mut state = self.state.lock();
        let index = index.min(self.inner.progress().synced);
        if index > state.committed && !state.deposed {
            state.committed = index;
            let watcher = state.watcher.clone();
            drop(state);
            watcher.inspect(|watcher| watcher.committed(index));
        }
    }

    /// Drops what is not committed and tells the watcher, even if that is nothing. Appends are refused until the
    /// next `watch`. A failure of the disk goes to the watcher at the journal's next step.
    pub fn discard_uncommitted(&self) {
        let mut state = self.state.lock();
        state.deposed = true;
        let first = state.committed + 1;
        let watcher = self.inner.drop_suffix(first).ok().and(state.watcher.clone());
        drop(state);
        watcher.inspect(|watcher| watcher.discarded(first));
    }
}

impl Log for LateLog {
    fn append(&self, claim: Claim, parts: &[&[u8]]) -> Result<Index, LogError> {
        let state = self.state.lock();
        if state.deposed {
            return Err(LogError::Stopped("its uncommitted records were discarded".into()));
        }
        self.inner.append(claim, parts)
    }

    fn flush(&self, urgency: Urgency) {
        self.inner.flush(urgency);
    }

    fn progress(&self) -> Progress {
        let state = self.state.lock();
        Progress { committed: state.committed, ..self.inner.progress() }
    }

    fn watch(&self, watcher: Arc<dyn Watcher>) {
        let mut state = self.state.lock();
        state.deposed = false;
        let previous = state.watcher.replace(watcher);
        drop(state);
        drop(previous);
    }

    fn read(&self, index: Index, record: &mut Vec<u8>) -> Result<(), LogError> {
        self.inner.read(index, record)
    }

    fn replay(
        &self,
        first: Index,
        visit: &mut dyn FnMut(Index, &[u8]) -> Result<(), LogError>,
    ) -> Result<(), LogError> {
        self.inner.replay(first, visit)
    }

    fn drop_suffix(&self, first: Index) -> Result<(), LogError> {
        let mut state = self.state.lock();
        self.inner.drop_suffix(first)?;
        state.committed = state.committed.min(first.saturating_sub(1));
        Ok(())
    }

    fn begin_checkpoint(&self) -> Result<Box<dyn CheckpointWriter>, LogError> {
        self.inner.begin_checkpoint()
    }

    fn checkpoint(&self) -> Result<Option<Checkpoint>, LogError> {
        self.inner.checkpoint()
    }

    fn vote(&self) -> Result<Vote, LogError> {
        self.inner.vote()
    }

    fn save_vote(&self, vote: Vote) -> Result<(), LogError> {
        self.inner.save_vote(vote)
    }
}
