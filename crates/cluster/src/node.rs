//! One node of a cluster. It has no socket or thread of its own, so that a simulation can run it.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use futures_util::future::BoxFuture;
use openraft::async_runtime::WatchReceiver;
use openraft::{SnapshotPolicy, StepDownPolicy};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use trunkline_store::{Journal, LogError};

use crate::limits::{CALL_TIMEOUT, ELECTION_TIMEOUT_MAX, ELECTION_TIMEOUT_MIN, HEARTBEAT, NODES_MAX};
use crate::limits::{HELD_FOR_ABSENT_BYTES_MAX, RECORDS_PER_REQUEST_MAX, TICK};
use crate::log::{Machine, Storage, Store};
use crate::net::Peers;
use crate::types::{Metrics, NodeId, Raft};
use crate::{Network, NodeAddress, Tenure};

#[derive(Debug, Clone)]
pub struct Settings {
    /// This node's own.
    pub address: NodeAddress,
    /// Those that found the cluster, or that this node expects to be added by. Afterwards the log says who belongs.
    pub nodes: Vec<NodeAddress>,
    /// The node's id, unless its journal has one. No other node may ever have had it.
    pub fresh_id: u64,
    /// Whether long reads and writes go to other threads. A simulation has none.
    pub offloads: bool,
    /// How much of the log a leader keeps for a follower that is away.
    pub held_for_absent_bytes: u64,
}

impl Settings {
    pub fn new(address: NodeAddress, nodes: Vec<NodeAddress>) -> Self {
        let fresh_id = RandomState::new().hash_one(&address);
        Self { address, nodes, fresh_id, offloads: true, held_for_absent_bytes: HELD_FOR_ABSENT_BYTES_MAX }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error(transparent)]
    Log(#[from] LogError),
    /// The data directory is not that of this node.
    #[error("{0}")]
    Misplaced(String),
    #[error("{0}")]
    Failed(String),
}

pub struct Node {
    pub(crate) settings: Settings,
    pub(crate) network: Arc<dyn Network>,
    pub(crate) store: Arc<Store>,
    /// Raft starts once the node is in a cluster.
    raft: watch::Sender<Option<Raft>>,
    pub(crate) joined: Notify,
    pub(crate) tenure: watch::Sender<Option<Tenure>>,
    /// While it is held, no tenure begins. It is a lock, so that a request which is abandoned lets go of it.
    pub(crate) handing_over: tokio::sync::Mutex<()>,
    /// Held while the members change.
    pub(crate) changing: tokio::sync::Mutex<()>,
    /// What a node that is in no cluster waits for.
    pub(crate) awaited: Mutex<String>,
    /// Why each node could not be used when that was last tried, and when. A wiped node's two ids have one address.
    pub(crate) problems: Mutex<BTreeMap<NodeId, (String, tokio::time::Instant)>>,
    /// When a leader's request was last accepted.
    pub(crate) leader_heard: Mutex<Option<tokio::time::Instant>>,
    /// Since then a leader has said that this node is no member. Raft itself may never tell one that is removed.
    pub(crate) is_disowned: AtomicBool,
    /// The latest, so that a caller who tries again and again is logged once.
    refusals: Mutex<VecDeque<String>>,
    misplaced: Mutex<Option<String>>,
}

impl Node {
    pub fn open(
        journal: Arc<Journal>,
        mut settings: Settings,
        network: Arc<dyn Network>,
    ) -> Result<Arc<Self>, ClusterError> {
        settings.nodes.sort();
        let store = Store::open(journal, settings.fresh_id, settings.offloads)?;
        let state = store.state.lock();
        if let Some(known) =
            state.outline.members_at(u64::MAX).get_node(&state.node).filter(|it| **it != settings.address)
        {
            let cause = format!("the data directory is that of the node at {known}, not {}", settings.address);
            return Err(ClusterError::Misplaced(cause));
        }
        drop(state);
        Ok(Arc::new(Self {
            settings,
            network,
            store,
            raft: watch::Sender::new(None),
            joined: Notify::new(),
            tenure: watch::Sender::new(None),
            handing_over: tokio::sync::Mutex::default(),
            changing: tokio::sync::Mutex::default(),
            awaited: Mutex::new("looking for the other nodes".into()),
            problems: Mutex::default(),
            leader_heard: Mutex::default(),
            is_disowned: AtomicBool::default(),
            refusals: Mutex::default(),
            misplaced: Mutex::default(),
        }))
    }

    /// Takes part in the cluster. It returns only if the node has failed.
    pub fn run(self: Arc<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let Err(error) = self.take_part().await;
            *self.misplaced.lock() = matches!(error, ClusterError::Misplaced(_)).then(|| error.to_string());
            self.stop(error.to_string());
        })
    }

    async fn take_part(self: &Arc<Self>) -> Result<std::convert::Infallible, ClusterError> {
        let failed = |error: &dyn std::error::Error| ClusterError::Failed(error.to_string());
        let has_founded = self.form().await?;
        let (id, store) = (self.store.state.lock().node, &self.store);
        let config = Arc::new(config().validate().map_err(|error| failed(&error))?);
        let raft = Raft::new(id, config, Peers(Arc::downgrade(self)), Storage(store.clone()), Machine(store.clone()));
        let raft = raft.await.map_err(|error| failed(&error))?;
        self.raft.send_replace(Some(raft.clone()));
        if has_founded {
            raft.trigger().elect(false).await.map_err(|error| failed(&error))?;
        }
        let fatal = async {
            loop {
                tokio::time::sleep(4 * TICK).await;
                let (running, mut metrics) = (raft.metrics().borrow_watched().running_state.clone(), raft.metrics());
                running.map_err(|error| failed(&error))?;
                // A task that has panicked says nothing, and only drops its end of the channel.
                if let Ok(Err(_)) = tokio::time::timeout(TICK, metrics.changed()).await {
                    return Err(ClusterError::Failed("Raft's task has ended".into()));
                }
            }
        };
        tokio::select! {
            biased;
            outcome = self.lead(&raft) => Ok(outcome?),
            never = self.watch_members(&raft) => Ok(never),
            never = self.keep_log_short(&raft) => Ok(never),
            never = self.mind_standing(&raft) => Ok(never),
            outcome = fatal => outcome,
        }
    }

    /// Ends its tenure for good, and lets go of what refers back to it.
    pub fn stop(&self, reason: String) {
        self.store.fail(reason);
        self.raft.send_replace(None);
        self.tenure.send_replace(None);
    }

    /// Why the node takes no part any more.
    pub fn failure(&self) -> Option<ClusterError> {
        let failure = self.store.state.lock().failure.clone().map(ClusterError::Failed);
        self.misplaced.lock().clone().map(ClusterError::Misplaced).or(failure)
    }

    /// The log for a broker, if this node is the leader. Every record in it was committed when the tenure began.
    pub fn tenure(&self) -> Option<Tenure> {
        self.tenure.borrow().clone().filter(|tenure| tenure.ended().is_none())
    }

    /// Completes once there is a tenure.
    pub async fn tenure_begun(&self) {
        let mut tenures = self.tenure.subscribe();
        let _ = tenures.wait_for(|tenure| tenure.as_ref().is_some_and(|tenure| tenure.ended().is_none())).await;
    }

    /// Ends the tenure, whose broker has stopped. If the node still leads, a new one begins.
    pub fn resign(&self, reason: &str) {
        self.store.end_reign(reason);
    }

    pub(crate) fn raft(&self) -> Option<Raft> {
        self.raft.borrow().clone()
    }

    pub(crate) async fn raft_once_started(&self) -> Raft {
        let mut changes = self.raft.subscribe();
        loop {
            if let Some(raft) = self.raft() {
                return raft;
            }
            // The sender is this node's own, so it stays.
            let _ = changes.changed().await;
        }
    }

    /// Lets Raft forget the entries up to `index`, as far as they are applied. The next checkpoint sweeps them.
    pub(crate) async fn purge(&self, raft: &Raft, index: u64) {
        let index = index.min(self.store.state.lock().outline.applied.unwrap_or(0));
        let has = |id: Option<crate::types::LogId>| id.is_some_and(|id| id.index >= index);
        let purge = async {
            raft.trigger().snapshot().await.ok()?;
            raft.wait(None).metrics(|metrics| has(metrics.snapshot), "snapshot").await.ok()?;
            raft.trigger().purge_log(index).await.ok()?;
            raft.wait(None).metrics(|metrics| has(metrics.purged), "purge").await.ok()
        };
        if !has(metrics(raft).purged) {
            // What is not purged now is kept, and purged later.
            let _ = tokio::time::timeout(CALL_TIMEOUT, purge).await;
        }
    }

    pub(crate) fn note_problem(&self, id: NodeId, address: &NodeAddress, problem: Option<String>) {
        let mut problems = self.problems.lock();
        if let Some(problem) = problem {
            let known = problems.insert(id, (problem.clone(), tokio::time::Instant::now()));
            if known.is_none_or(|(known, _)| known != problem) {
                tracing::warn!(node = %address, problem, "cannot use a node of the cluster");
            }
        } else if problems.remove(&id).is_some() {
            tracing::info!(node = %address, "a node is in touch again");
        }
    }

    pub(crate) fn note_refusal(&self, refusal: String) {
        let mut refusals = self.refusals.lock();
        if !refusals.contains(&refusal) {
            tracing::warn!("the cluster's port {refusal}");
            refusals.truncate(2 * NODES_MAX);
            refusals.push_front(refusal);
        }
    }
}

pub(crate) fn metrics(raft: &Raft) -> Metrics {
    raft.metrics().borrow_watched().clone()
}

fn config() -> openraft::Config {
    openraft::Config {
        heartbeat_interval: HEARTBEAT.as_millis() as u64,
        election_timeout_min: ELECTION_TIMEOUT_MIN.as_millis() as u64,
        election_timeout_max: ELECTION_TIMEOUT_MAX.as_millis() as u64,
        // A node that was cut off or removed must not depose a leader when it comes back.
        enable_pre_vote: Some(true),
        removed_leader_step_down: StepDownPolicy::After(HEARTBEAT.as_millis() as u64),
        max_payload_entries: RECORDS_PER_REQUEST_MAX,
        // What is purged is decided by bytes and by the followers' needs, in `keep_log_short`.
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: u64::MAX,
        // Otherwise a restarted leader would go on in its term, and give new records the ids of those it had not synced.
        enable_leader_restore: Some(false),
        // Otherwise a follower whose disk was rolled back would stop the leader, rather than be caught up.
        allow_log_reversion: Some(true),
        ..openraft::Config::default()
    }
}
