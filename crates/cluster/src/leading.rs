//! What the leader does for its broker: begins and ends tenures, has records committed, and keeps the log short.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::Duration;

use openraft::Instant;
use openraft::async_runtime::WatchReceiver;
use tokio::time::{sleep, timeout};
use trunkline_store::{Log, LogError};

use crate::limits::{
    HELD_FOR_PRESENT_BYTES_MAX, QUORUM_SILENCE_MAX, RECORDS_PER_ROUND_MAX, ROUNDS_IN_FLIGHT_MAX, TICK,
};
use crate::node::metrics;
use crate::types::{Metrics, NodeId, Raft, Record, Vote};
use crate::{Node, Tenure};

/// The log's growth is noted in steps of this fraction of what is held for a follower that is away.
const GROWTH_STEPS: u64 = 32;

/// Whether this node is the leader, and a majority has lately said so.
pub(crate) fn has_quorum(metrics: &Metrics) -> bool {
    let is_alone = || metrics.membership_config.voter_ids().eq([metrics.id]);
    let is_heard = metrics.last_quorum_acked.is_some_and(|acked| acked.elapsed() < QUORUM_SILENCE_MAX);
    metrics.state.is_leader() && (is_heard || is_alone())
}

/// The last entry that a node is known to have. Only a leader knows.
pub(crate) fn matched(metrics: &Metrics, id: NodeId) -> Option<u64> {
    metrics.replication.as_ref()?.get(&id)?.map(|matched| matched.index)
}

pub(crate) fn silence(metrics: &Metrics, id: NodeId) -> Option<Duration> {
    metrics.heartbeat.as_ref()?.get(&id)?.map(|heard| heard.elapsed())
}

pub(crate) fn is_present(metrics: &Metrics, id: NodeId) -> bool {
    id == metrics.id || silence(metrics, id).is_some_and(|silence| silence < QUORUM_SILENCE_MAX)
}

/// Raft's vote and its next index, once it has dealt with all that it was sent before.
async fn barrier(raft: &Raft) -> Result<(Vote, u64), LogError> {
    let state =
        raft.with_raft_state(|state| (*state.vote_ref(), state.log_ids.last().map_or(0, |last| last.index + 1)));
    state.await.map_err(|fatal| LogError::Stopped(fatal.to_string()))
}

impl Node {
    /// Whether the leader has heard from a node within `span`, and has not failed to reach it since.
    pub(crate) fn answers(&self, metrics: &Metrics, id: NodeId, span: Duration) -> bool {
        let failed = self.problems.lock().get(&id).map(|(_, noted)| noted.elapsed());
        id == metrics.id || silence(metrics, id).is_some_and(|silence| silence < span.min(failed.unwrap_or(span)))
    }

    pub(crate) async fn lead(&self, raft: &Raft) -> Result<Infallible, LogError> {
        let may_lead = || has_quorum(&raft.metrics().borrow_watched());
        loop {
            let _ = timeout(TICK, self.store.marked.notified()).await;
            self.store.until(|_| true).await?;
            if !may_lead() || self.handing_over.try_lock().is_err() {
                continue;
            }
            let Some((tenure, vote)) = self.begin_tenure(raft).await? else { continue };
            self.tenure.send_replace(Some(tenure.clone()));
            let lasts = async {
                while tenure.ended().is_none() && may_lead() {
                    sleep(TICK).await;
                }
            };
            tokio::select! {
                biased;
                outcome = self.propose(raft, vote) => return outcome,
                () = lasts => {}
            }
            self.store.end_reign(if raft.is_leader() {
                "no majority of the nodes answers"
            } else {
                "this node is no longer the leader"
            });
            self.tenure.send_replace(None);
        }
    }

    /// A broker must start from records that are all committed, those of earlier leaders too.
    async fn begin_tenure(&self, raft: &Raft) -> Result<Option<(Tenure, Vote)>, LogError> {
        let (vote, next) = barrier(raft).await?;
        let all_applied = self.store.until(|state| state.outline.applied.is_some_and(|applied| applied + 1 >= next));
        let is_own = vote.committed && vote.leader_id.voted_for == *raft.node_id();
        if !is_own || timeout(QUORUM_SILENCE_MAX, all_applied).await.ok().transpose()?.is_none() {
            return Ok(None);
        }
        Ok(self.store.begin_reign(vote)?.map(|tenure| (tenure, vote)))
    }

    /// Gives Raft an entry for each record that the broker has appended.
    async fn propose(&self, raft: &Raft, vote: Vote) -> Result<Infallible, LogError> {
        let (store, mut rounds) = (&self.store, VecDeque::new());
        loop {
            store.demand.notified().await;
            if rounds.len() == ROUNDS_IN_FLIGHT_MAX
                && let Some(oldest) = rounds.pop_front()
            {
                store.until(|state| state.outline.committed() >= oldest).await?;
            }
            // Outside a reign the journal's last records may be on their way in from another leader.
            let (Some(tenure), logged) = (self.tenure(), store.state.lock().outline.logged) else { continue };
            let waiting = tenure.progress().appended.saturating_sub(logged);
            let count = waiting.min(RECORDS_PER_ROUND_MAX);
            if count == 0 {
                continue;
            }
            for _ in 0..count {
                // Without a turn for Raft in between, so that it takes them as one batch.
                let write = raft.write(Record(None)).with_leader(vote.leader_id.term).into_future();
                tokio::task::unconstrained(write).await.map_err(|fatal| LogError::Stopped(fatal.to_string()))?;
            }
            // Raft refuses entries while its lease has lapsed, so only its log tells how many it has taken.
            let (_, next) = barrier(raft).await?;
            store.until(|state| state.outline.next_index() >= next).await?;
            let taken = store.state.lock().outline.logged.saturating_sub(logged);
            if taken > 0 {
                rounds.push_back(logged + taken);
            } else {
                sleep(TICK / 5).await;
            }
            if taken < waiting {
                store.demand.notify_one();
            }
        }
    }

    /// Purges what every follower has, and what is too much to keep for one that lacks it.
    pub(crate) async fn keep_log_short(&self, raft: &Raft) -> Infallible {
        // Where the log stood when so many bytes had been appended.
        let mut growth = VecDeque::<(u64, u64)>::new();
        loop {
            sleep(2 * TICK).await;
            let (total_bytes, applied) = {
                let state = self.store.state.lock();
                (state.appended_bytes, state.outline.applied.unwrap_or(0))
            };
            if growth
                .back()
                .is_none_or(|(bytes, _)| total_bytes >= bytes + self.settings.held_for_absent_bytes / GROWTH_STEPS)
            {
                growth.push_back((total_bytes, applied));
            }
            while growth.get(1).is_some_and(|(bytes, _)| total_bytes - bytes >= HELD_FOR_PRESENT_BYTES_MAX) {
                growth.pop_front();
            }
            if !raft.is_leader() {
                continue;
            }
            let (metrics, is_full) = (metrics(raft), self.store.journal.progress().full);
            let needed_after = |id: NodeId| {
                let held_bytes = match is_present(&metrics, id) {
                    _ if is_full => return applied,
                    true => HELD_FOR_PRESENT_BYTES_MAX,
                    false => self.settings.held_for_absent_bytes,
                };
                let too_old = growth.iter().rfind(|(bytes, _)| total_bytes - bytes >= held_bytes);
                matched(&metrics, id).max(too_old.map(|(_, index)| *index)).unwrap_or(0)
            };
            let followers = metrics.membership_config.nodes().map(|(id, _)| *id).filter(|id| *id != metrics.id);
            let through = followers.map(needed_after).fold(applied, u64::min);
            let record = self.store.state.lock().outline.record_at(through);
            self.store.forget_recent(record);
            self.purge(raft, through).await;
        }
    }
}
