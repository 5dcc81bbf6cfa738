//! The journal as Raft sees it and as the leader's broker sees it, and the state that the two views share.
//!
//! All that changes the log runs on the cluster's one thread, except the broker's appends and checkpoints.

mod machine;
mod outline;
mod storage;
mod tenure;

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use openraft::storage::IOFlushed;
use parking_lot::Mutex;
use tokio::sync::Notify;
use trunkline_message::Reader;
use trunkline_store::{CheckpointWriter, Index, Journal, Log, LogError, Retained, Urgency, Watcher};

pub use self::machine::{Machine, Parcel};
pub use self::outline::Outline;
pub use self::storage::Storage;
use self::tenure::Reign;
pub use self::tenure::Tenure;
use crate::types::{ClusterId, NodeId, Types, Vote};
use crate::wire::{Wire, take};

const ANNEX_VERSION: u32 = 1;

pub struct Store {
    pub journal: Arc<Journal>,
    /// Whether long reads and writes go to other threads.
    offloads: bool,
    /// Held from encoding the annex until it is saved, so that an older one never replaces a newer.
    saving: Mutex<()>,
    pub state: Mutex<State>,
    changed: Notify,
    /// The broker has records that it wants committed.
    pub demand: Notify,
    /// One of Raft's own entries has been applied, such as a new leader's first.
    pub marked: Notify,
}

#[derive(Default)]
pub struct State {
    pub node: NodeId,
    pub cluster: Option<ClusterId>,
    pub vote: Option<Vote>,
    pub outline: Outline,
    /// The size of all records that were appended since the start.
    pub appended_bytes: u64,
    /// The last checkpoint since the start.
    pub shipment: Option<Arc<Shipment>>,
    pub failure: Option<String>,
    /// Each is called once its record is synced.
    flushes: VecDeque<(Index, IOFlushed<Types>)>,
    reign: Option<Reign>,
    /// Where replay starts in a checkpoint that is about to be in force, or 0.
    adopting: Index,
}

/// What a follower needs besides a checkpoint's bytes.
pub struct Shipment {
    pub replay_from: Index,
    /// It reflects no later record.
    pub reflects: Index,
    pub retained: Retained,
}

/// Whether the journal is that of a node which has joined a cluster.
pub fn is_member(journal: &Journal) -> Result<bool, LogError> {
    State::load(journal, 0).map(|state| state.cluster.is_some())
}

/// Makes it the journal of a single node again, with every record that it has.
pub fn detach(journal: &Journal) -> Result<(), LogError> {
    journal.save_annex(trunkline_store::Vote::default(), Vec::new())
}

impl State {
    fn load(journal: &Journal, fresh_id: NodeId) -> Result<Self, LogError> {
        let (annex, place) = (journal.annex(), || "the cluster's part of the manifest".to_owned());
        let (mut node, mut cluster, mut is_committed, mut outline) = (fresh_id, None, false, Outline::default());
        if !annex.is_empty() {
            let damaged =
                |error: trunkline_message::DecodeError| LogError::Damaged { place: place(), reason: error.to_string() };
            let input = &mut Reader::new(&annex);
            let found = input.varint_as("version").map_err(damaged)?;
            if found > ANNEX_VERSION {
                return Err(LogError::NewerFormat { place: place(), found, supported: ANNEX_VERSION });
            }
            ((node, cluster), (is_committed, outline)) = take(input).map_err(damaged)?;
        }
        let last = journal.progress().appended;
        if outline.committed() > last {
            return Err(LogError::Missing(last + 1));
        }
        outline.end_at_record(last);
        let saved = journal.vote()?;
        let vote = saved.voted_for.map(|leader| Vote { committed: is_committed, ..Vote::new(saved.term, leader) });
        Ok(Self { node, cluster, vote, outline, ..Self::default() })
    }

    fn annex(&self, outline: &Outline) -> Vec<u8> {
        let mut out = Vec::new();
        (u64::from(ANNEX_VERSION), (self.node, self.cluster)).put(&mut out);
        self.vote.is_some_and(|vote| vote.committed).put(&mut out);
        outline.put(&mut out);
        out
    }
}

impl Store {
    pub fn open(journal: Arc<Journal>, fresh_id: NodeId, offloads: bool) -> Result<Arc<Self>, LogError> {
        let state = Mutex::new(State::load(&journal, fresh_id)?);
        let (saving, changed, demand, marked) = Default::default();
        let store = Arc::new(Self { journal, offloads, saving, state, changed, demand, marked });
        // What loading has dropped from the outline must not come back once more records follow.
        store.save()?;
        store.journal.watch(Arc::new(Syncs(Arc::downgrade(&store))));
        Ok(store)
    }

    /// Makes the identity, the vote and the outline durable.
    pub fn save(&self) -> Result<(), LogError> {
        let _saving = self.saving.lock();
        let state = self.state.lock();
        let (leader, annex) = (state.vote.map(|vote| vote.leader_id), state.annex(&state.outline));
        drop(state);
        let (term, voted_for) = (leader.map_or(0, |leader| leader.term), leader.map(|leader| leader.voted_for));
        self.journal.save_annex(trunkline_store::Vote { term, voted_for }, annex)
    }

    pub async fn until(&self, holds: impl Fn(&State) -> bool) -> Result<(), LogError> {
        loop {
            let changed = self.changed.notified();
            {
                let state = self.state.lock();
                if let Some(failure) = &state.failure {
                    return Err(LogError::Stopped(failure.clone()));
                } else if holds(&state) {
                    return Ok(());
                }
            }
            changed.await;
        }
    }

    /// Waits until all that Raft has appended is on the disk, and Raft has been told.
    async fn sync(&self) -> Result<(), LogError> {
        self.journal.flush(Urgency::Now);
        self.until(|state| state.flushes.is_empty() && self.journal.progress().synced >= state.outline.logged).await
    }

    /// Runs work that blocks on the disk for longer than heartbeats can wait.
    pub async fn offload<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        if !self.offloads {
            return work();
        }
        match tokio::task::spawn_blocking(work).await {
            Ok(outcome) => outcome,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down, and drops this task next.
            Err(_) => std::future::pending().await,
        }
    }

    /// Drops the records that a broker appended and Raft never took. No other node has seen them.
    pub fn drop_unlogged(&self) -> Result<(), LogError> {
        self.end_reign("this node is no longer the leader");
        let logged = self.state.lock().outline.logged;
        if self.journal.progress().appended > logged { self.journal.drop_suffix(logged + 1) } else { Ok(()) }
    }

    /// Puts a checkpoint in force, and keeps the records that Raft has not purged.
    fn finish_checkpoint(&self, writer: Box<dyn CheckpointWriter>, shipment: Shipment) -> Result<(), LogError> {
        let (replay_from, mut retained) = (shipment.replay_from, shipment.retained.clone());
        let mut state = self.state.lock();
        let unpurged = state.outline.purged_record() + 1..replay_from;
        // Before it is in force, so that whoever reads the journal's checkpoint knows what that may reflect.
        let previous = state.shipment.replace(Arc::new(shipment));
        drop(state);
        retained.insert_range(unpurged);
        // After a restart Raft must not look for what is swept now, nor doubt what the checkpoint reflects.
        let outcome = self.save().and_then(|()| writer.finish(replay_from, &retained));
        if self.journal.replay_from() != replay_from {
            self.state.lock().shipment = previous;
        }
        outcome
    }

    /// Puts another node's checkpoint in force. A broker that started meanwhile would replay what this sweeps.
    pub fn adopt_checkpoint(&self, writer: Box<dyn CheckpointWriter>, shipment: Shipment) -> Result<(), LogError> {
        let mut state = self.state.lock();
        if state.reign.is_some() {
            return Err(LogError::Stopped("this node has become the leader".into()));
        }
        state.adopting = shipment.replay_from;
        drop(state);
        let outcome = self.finish_checkpoint(writer, shipment);
        self.state.lock().adopting = 0;
        outcome
    }

    pub fn fail(&self, reason: String) {
        let flushes = {
            let mut state = self.state.lock();
            state.failure.get_or_insert_with(|| reason.clone());
            std::mem::take(&mut state.flushes)
        };
        flushes.into_iter().for_each(|(_, flush)| flush.io_completed(Err(std::io::Error::other(reason.clone()))));
        self.end_reign(&reason);
        self.changed.notify_waiters();
    }

    fn note_syncs(&self) {
        let mut state = self.state.lock();
        // The journal's own figure, since the index that it announces may be from before a suffix was dropped.
        let synced = self.journal.progress().synced;
        while let Some((_, flush)) = state.flushes.pop_front_if(|(record, _)| *record <= synced) {
            flush.io_completed(Ok(()));
        }
        if state.reign.is_some() && synced > state.outline.logged {
            self.demand.notify_one();
        }
        drop(state);
        self.changed.notify_waiters();
    }
}

struct Syncs(Weak<Store>);

impl Watcher for Syncs {
    fn committed(&self, _: Index) {
        self.0.upgrade().inspect(|store| store.note_syncs());
    }

    /// A journal discards nothing by itself.
    fn discarded(&self, _: Index) {}

    fn failed(&self, error: &LogError) {
        self.0.upgrade().inspect(|store| store.fail(error.to_string()));
    }
}
