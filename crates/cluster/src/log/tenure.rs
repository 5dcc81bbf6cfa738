//! The log as the leader's broker has it, for as long as this node leads without a break.
//!
//! The broker appends straight to the journal and gets its index at once. Raft is told afterwards how many records
//! there are. Once a tenure has ended its indexes may be used again, so it refuses everything for ever.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use trunkline_store::{
    Checkpoint, CheckpointWriter, Claim, Index, Log, LogError, Progress, Retained, Urgency, Vote, Watcher,
};

use super::{Shipment, State, Store};
use crate::limits::{RECENT_BYTES_MAX, REQUEST_BYTES};

#[derive(Clone)]
pub struct Tenure {
    store: Arc<Store>,
    /// Set under the store's lock.
    end: Arc<OnceLock<End>>,
}

struct End {
    reason: String,
    committed: Index,
}

/// The store's side of a tenure.
pub struct Reign {
    end: Arc<OnceLock<End>>,
    watcher: Option<Arc<dyn Watcher>>,
    /// The records from `recent_first` on, for replication: the journal's writes pass by the page cache.
    recent: VecDeque<Recent>,
    recent_first: Index,
    recent_bytes: u64,
    committed: Index,
    uncommitted_bytes: u64,
}

struct Recent {
    size_bytes: u64,
    /// A large record is read from the journal instead.
    bytes: Option<Bytes>,
}

impl Reign {
    /// Forgets committed records up to `through`, and then as many more as the limit asks.
    fn forget(&mut self, through: Index) {
        while self.recent_first <= self.committed
            && (self.recent_first <= through || self.recent_bytes - self.uncommitted_bytes > RECENT_BYTES_MAX)
            && let Some(oldest) = self.recent.pop_front()
        {
            self.recent_first += 1;
            self.recent_bytes -= oldest.size_bytes;
        }
    }
}

impl Store {
    /// Succeeds if `vote` still holds and every record of the journal is committed.
    pub fn begin_reign(self: &Arc<Self>, vote: crate::types::Vote) -> Result<Option<Tenure>, LogError> {
        if self.state.lock().vote != Some(vote) {
            return Ok(None);
        }
        self.drop_unlogged()?;
        let replay_from = self.journal.replay_from();
        let mut state = self.state.lock();
        let (committed, end) = (state.outline.committed(), Arc::<OnceLock<End>>::default());
        if committed < state.outline.logged || state.adopting > replay_from || state.failure.is_some() {
            return Ok(None);
        }
        state.reign = Some(Reign {
            end: end.clone(),
            watcher: None,
            recent: VecDeque::new(),
            recent_first: committed + 1,
            recent_bytes: 0,
            committed,
            uncommitted_bytes: 0,
        });
        Ok(Some(Tenure { store: self.clone(), end }))
    }

    pub fn end_reign(&self, reason: &str) {
        let mut state = self.state.lock();
        let Some(reign) = state.reign.take() else { return };
        reign.end.get_or_init(|| End { reason: reason.into(), committed: reign.committed });
        drop(state);
        reign.watcher.inspect(|watcher| watcher.failed(&LogError::Stopped(reason.into())));
    }

    /// Tells the broker how far the log is committed.
    pub(super) fn announce(&self) {
        let mut state = self.state.lock();
        let committed = state.outline.committed();
        let Some(reign) = state.reign.as_mut().filter(|reign| reign.committed < committed) else { return };
        let [from, to] = [reign.committed, committed].map(|index| (index + 1 - reign.recent_first) as usize);
        reign.uncommitted_bytes -= reign.recent.range(from..to).map(|recent| recent.size_bytes).sum::<u64>();
        reign.committed = committed;
        reign.forget(0);
        let watcher = reign.watcher.clone();
        drop(state);
        watcher.inspect(|watcher| watcher.committed(committed));
    }

    pub(super) fn recent(&self, index: Index) -> Option<Bytes> {
        let state = self.state.lock();
        let reign = state.reign.as_ref()?;
        reign.recent.get(index.checked_sub(reign.recent_first)? as usize)?.bytes.clone()
    }

    /// No follower needs these from memory any more.
    pub fn forget_recent(&self, through: Index) {
        self.state.lock().reign.iter_mut().for_each(|reign| reign.forget(through));
    }
}

impl Tenure {
    /// Why it is over, if it is.
    pub fn ended(&self) -> Option<&str> {
        self.end.get().map(|end| end.reason.as_str())
    }

    fn check(&self) -> Result<(), LogError> {
        self.ended().map_or(Ok(()), |reason| Err(LogError::Stopped(reason.into())))
    }

    fn reign<'a>(&self, state: &'a mut State) -> Result<&'a mut Reign, LogError> {
        self.check().map(|()| state.reign.as_mut().expect("a reign lasts as long as its tenure"))
    }

    /// What was read once the tenure had ended may be another leader's.
    fn reading<T>(&self, read: Result<T, LogError>) -> Result<T, LogError> {
        self.check().and(read)
    }
}

fn left_to_raft(action: &str) -> LogError {
    LogError::Io { action: action.into(), source: io::Error::other("in a cluster only an election does that") }
}

impl Log for Tenure {
    fn append(&self, claim: Claim, parts: &[&[u8]]) -> Result<Index, LogError> {
        let size_bytes = parts.iter().map(|part| part.len()).sum::<usize>();
        let bytes = (size_bytes <= REQUEST_BYTES).then(|| parts.concat().into());
        let (size_bytes, mut state) = (size_bytes as u64, self.store.state.lock());
        let reign = self.reign(&mut state)?;
        let index = self.store.journal.append(claim, parts)?;
        reign.recent.push_back(Recent { size_bytes, bytes });
        reign.recent_bytes += size_bytes;
        reign.uncommitted_bytes += size_bytes;
        state.appended_bytes += size_bytes;
        Ok(index)
    }

    fn flush(&self, urgency: Urgency) {
        match urgency {
            // The journal syncs when Raft takes the records, so that a round costs each node one sync.
            Urgency::Now => self.store.demand.notify_one(),
            // Raft takes whatever the journal has synced.
            Urgency::Soon => self.store.journal.flush(urgency),
        }
    }

    fn progress(&self) -> Progress {
        let mut state = self.store.state.lock();
        let local = self.store.journal.progress();
        match self.reign(&mut state) {
            Ok(reign) => Progress { committed: reign.committed, buffered_bytes: reign.uncommitted_bytes, ..local },
            Err(_) => {
                let committed = self.end.get().map_or(0, |end| end.committed);
                Progress { appended: committed, synced: committed, committed, ..Progress::default() }
            }
        }
    }

    fn watch(&self, watcher: Arc<dyn Watcher>) {
        let previous = self.reign(&mut self.store.state.lock()).map(|reign| reign.watcher.replace(watcher.clone()));
        if let Err(error) = previous {
            watcher.failed(&error);
        }
    }

    fn read(&self, index: Index, record: &mut Vec<u8>) -> Result<(), LogError> {
        self.reading(self.store.journal.read(index, record))
    }

    fn replay(
        &self,
        first: Index,
        visit: &mut dyn FnMut(Index, &[u8]) -> Result<(), LogError>,
    ) -> Result<(), LogError> {
        self.reading(
            self.store.journal.replay(first, &mut |index, record| self.check().and_then(|()| visit(index, record))),
        )
    }

    fn drop_suffix(&self, _: Index) -> Result<(), LogError> {
        Err(left_to_raft("drop records"))
    }

    fn begin_checkpoint(&self) -> Result<Box<dyn CheckpointWriter>, LogError> {
        self.check()?;
        Ok(Box::new(Draft { tenure: self.clone(), writer: self.store.journal.begin_checkpoint()? }))
    }

    fn checkpoint(&self) -> Result<Option<Checkpoint>, LogError> {
        self.reading(self.store.journal.checkpoint())
    }

    fn vote(&self) -> Result<Vote, LogError> {
        self.store.journal.vote()
    }

    fn save_vote(&self, _: Vote) -> Result<(), LogError> {
        Err(left_to_raft("change the vote"))
    }
}

struct Draft {
    tenure: Tenure,
    writer: Box<dyn CheckpointWriter>,
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl CheckpointWriter for Draft {
    fn finish(self: Box<Self>, replay_from: Index, retained: &Retained) -> Result<(), LogError> {
        let store = &self.tenure.store;
        let reflects = self.tenure.reign(&mut store.state.lock())?.committed;
        if replay_from > reflects + 1 {
            return Err(LogError::Missing(replay_from));
        }
        store.finish_checkpoint(self.writer, Shipment { replay_from, reflects, retained: retained.clone() })
    }
}
