//! An operator's changes. Any node takes them, and passes them to the leader.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use openraft::ChangeMembers;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout};
use trunkline_store::{Log, Urgency};

use crate::address::listed;
use crate::leading::{has_quorum, matched};
use crate::limits::{CALL_TIMEOUT, CHANGE_TIMEOUT, NODES_MAX, PROBE_PERIOD, TICK};
use crate::net::{Request, within};
use crate::node::metrics;
use crate::types::{Metrics, NodeId, Raft, spelled};
use crate::{Node, NodeAddress, Status};

/// A member is named by its address, by its host if no other has that, or by its id.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Change {
    Add(NodeAddress),
    Remove(String),
    /// To the most up-to-date follower, if none is named.
    Transfer(Option<String>),
}

#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum ChangeError {
    #[error("{0}")]
    NoSuchNode(String),
    #[error("{0}")]
    Refused(String),
    /// It may work later, and may have taken effect.
    #[error("{0}")]
    Unavailable(String),
}

use ChangeError::{NoSuchNode, Refused, Unavailable};

pub(crate) async fn change_members(raft: &Raft, change: ChangeMembers<NodeId, NodeAddress>) -> Result<(), ChangeError> {
    match timeout(CHANGE_TIMEOUT, raft.change_membership(change, false)).await {
        Ok(Ok(_)) => Ok(()),
        Ok(Err(error)) => Err(Unavailable(format!("the members cannot be changed now: {error}"))),
        Err(_) => Err(Unavailable("no majority has agreed to the change yet; it takes effect once one does".into())),
    }
}

/// The ids at a member's address: two while a wiped node is being replaced.
fn find(metrics: &Metrics, name: &str) -> Result<(NodeAddress, BTreeSet<NodeId>), ChangeError> {
    let (members, given) = (&metrics.membership_config, name.parse::<NodeAddress>().ok());
    let addresses = |fits: &dyn Fn(NodeId, &NodeAddress) -> bool| -> BTreeSet<NodeAddress> {
        members.nodes().filter(|(id, address)| fits(**id, address)).map(|(_, address)| address.clone()).collect()
    };
    let mut found = addresses(&|id, address| Some(address) == given.as_ref() || spelled(id) == name.trim());
    if found.is_empty() && !name.contains(':') {
        found = addresses(&|_, address| given.as_ref().is_some_and(|given| given.host() == address.host()));
    }
    let Some(address) = found.pop_first().filter(|_| found.is_empty()) else {
        return Err(NoSuchNode(format!(
            "{name:?} is none of the nodes, which are {}",
            listed(&addresses(&|_, _| true))
        )));
    };
    let ids = members.nodes().filter(|(_, other)| **other == address).map(|(id, _)| *id).collect();
    Ok((address, ids))
}

impl Node {
    /// Makes the change, if there is one, and gives the status that follows.
    pub fn manage(self: Arc<Self>, change: Option<Change>) -> BoxFuture<'static, Result<Status, ChangeError>> {
        Box::pin(async move {
            let deadline = Instant::now() + CHANGE_TIMEOUT;
            let outcome = loop {
                match self.ask_leader(&change).await {
                    Ok(outcome) => break outcome,
                    Err(_) if change.is_none() => return Ok(self.surveyed_status().await),
                    // An election may be under way. Each change does no harm if it is made twice.
                    Err(_) if Instant::now() < deadline => sleep(PROBE_PERIOD).await,
                    Err(error) => return Err(Unavailable(format!("cannot reach a leader: {error}"))),
                }
            };
            outcome.map(|status| Status { node: self.settings.address.to_string(), ..status })
        })
    }

    async fn ask_leader(self: &Arc<Self>, change: &Option<Change>) -> io::Result<Result<Status, ChangeError>> {
        let known = self.raft().map(|raft| metrics(&raft)).and_then(|metrics| {
            let leader = metrics.current_leader?;
            Some((leader, metrics.membership_config.get_node(&leader)?.clone()))
        });
        let (leader, address) = known.ok_or_else(|| io::Error::other(self.state()))?;
        if address == self.settings.address {
            return self.manage_here(change.clone()).await.map_err(io::Error::other);
        }
        let (mut link, request) = (self.dial(&address, Some(leader)).await?, serde_json::to_string(change)?);
        let patience = if change.is_some() { 4 * CHANGE_TIMEOUT } else { 2 * CALL_TIMEOUT };
        Ok(serde_json::from_str(&within(patience, link.call::<String>(&Request::Manage(request))).await?)?)
    }

    pub(crate) async fn manage_for_peer(self: &Arc<Self>, change: &str) -> io::Result<String> {
        let outcome = self.manage_here(serde_json::from_str(change)?).await.map_err(io::Error::other)?;
        Ok(serde_json::to_string(&outcome)?)
    }

    /// The outer error says why this node cannot act as the leader.
    async fn manage_here(self: &Arc<Self>, change: Option<Change>) -> Result<Result<Status, ChangeError>, String> {
        let raft = self.raft().filter(|raft| has_quorum(&metrics(raft))).ok_or_else(|| self.state())?;
        if matches!(change, Some(Change::Remove(_) | Change::Transfer(_))) {
            // A node may have died a moment ago, and one that has just joined is about to vote.
            let asked = Instant::now();
            let all_vote = |metrics: &Metrics| {
                let members = metrics.membership_config.membership();
                members.learner_ids().next().is_none()
                    && members.voter_ids().all(|id| self.answers(metrics, id, asked.elapsed()))
            };
            let _ = raft.wait(Some(CALL_TIMEOUT)).metrics(all_vote, "every node").await;
        }
        let outcome = match &change {
            None => Ok(()),
            Some(Change::Add(address)) => self.add(&raft, address.clone()).await,
            Some(Change::Remove(name)) => self.remove(&raft, name).await,
            Some(Change::Transfer(name)) => self.transfer(&raft, name.as_deref(), CHANGE_TIMEOUT).await,
        };
        Ok(match outcome {
            Err(error) => Err(error),
            Ok(()) if raft.is_leader() => Ok(self.status()),
            // The successor says how things stand. A removal is its to make, unless that is done already.
            Ok(()) => {
                let is_left =
                    |change: &Change| matches!(change, Change::Remove(name) if find(&metrics(&raft), name).is_ok());
                self.await_successor().await;
                self.clone().manage(change.filter(is_left)).await
            }
        })
    }

    /// A node that has won an election answers as the leader only once a majority has acknowledged it, and knows what
    /// is committed a moment later.
    async fn await_successor(self: &Arc<Self>) {
        let (deadline, committed) = (Instant::now() + CALL_TIMEOUT, self.store.state.lock().outline.committed());
        let is_early = |it: Status| it.leader.is_none() || it.committed < committed;
        while self.clone().manage(None).await.is_ok_and(is_early) && Instant::now() < deadline {
            sleep(TICK).await;
        }
    }

    /// Returns once the node votes, or after a while if it is still catching up.
    async fn add(self: &Arc<Self>, raft: &Raft, address: NodeAddress) -> Result<(), ChangeError> {
        let deadline = Instant::now() + CHANGE_TIMEOUT;
        let it = loop {
            match self.probe(&address, &mut None).await {
                Ok(description) => break description,
                Err(error) if error.kind() == io::ErrorKind::ConnectionRefused && Instant::now() < deadline => {
                    sleep(PROBE_PERIOD).await;
                }
                Err(error) => return Err(Refused(format!("cannot reach {address}, which must be running: {error}"))),
            }
        };
        let changing = self.changing.lock().await;
        let before = metrics(raft);
        self.check_joinable(&before, &address, &it).map_err(Refused)?;
        let addresses: BTreeSet<_> = before.membership_config.nodes().map(|(_, address)| address).collect();
        if !addresses.contains(&address) {
            if addresses.len() >= NODES_MAX {
                return Err(Refused(format!("a cluster has at most {NODES_MAX} nodes")));
            }
            change_members(raft, ChangeMembers::AddNodes([(it.node, address)].into())).await?;
        }
        drop(changing);
        let votes = |metrics: &Metrics| matches!(&metrics.committed_membership_config.get_joint_config()[..], [voters] if voters.contains(&it.node));
        let _ = raft.wait(Some(CHANGE_TIMEOUT)).metrics(votes, "a new voter").await;
        Ok(())
    }

    /// A leader that is to go only hands over, which spares the others an election.
    async fn remove(&self, raft: &Raft, name: &str) -> Result<(), ChangeError> {
        let _changing = self.changing.lock().await;
        let before = metrics(raft);
        let (address, ids) = find(&before, name)?;
        let voters: BTreeSet<_> = before.membership_config.voter_ids().collect();
        let (staying, learners) = (&voters - &ids, &ids - &voters);
        let present = staying.iter().filter(|id| self.answers(&before, **id, CALL_TIMEOUT)).count();
        if staying.is_empty() {
            return Err(Refused(format!("{address} is the last node that votes")));
        } else if 2 * present <= staying.len() {
            return Err(Refused(format!("without {address}, only {present} of {} voters would answer", staying.len())));
        } else if ids.contains(&before.id) {
            return self.transfer(raft, None, CHANGE_TIMEOUT).await;
        }
        if !learners.is_empty() {
            change_members(raft, ChangeMembers::RemoveNodes(learners)).await?;
        }
        if staying != voters {
            change_members(raft, ChangeMembers::ReplaceAllVoters(staying)).await?;
        }
        Ok(())
    }

    pub(crate) async fn transfer(
        &self,
        raft: &Raft,
        name: Option<&str>,
        patience: std::time::Duration,
    ) -> Result<(), ChangeError> {
        let _handing_over = self.handing_over.lock().await;
        let before = metrics(raft);
        let named = name.map(|name| find(&before, name)).transpose()?;
        if named.as_ref().is_some_and(|(_, ids)| ids.contains(&before.id)) {
            return Ok(());
        }
        let candidates = before
            .membership_config
            .voter_ids()
            .filter(|id| *id != before.id && self.answers(&before, *id, CALL_TIMEOUT));
        let candidates = candidates.filter(|id| named.as_ref().is_none_or(|(_, ids)| ids.contains(id)));
        let Some(successor) = candidates.max_by_key(|id| matched(&before, *id)) else {
            return Err(Refused(match named {
                Some((address, _)) => format!("{address} does not answer, or is still catching up"),
                None => "no other node that votes answers".into(),
            }));
        };
        self.settle().await;
        self.store.end_reign("the leadership is being transferred");
        // A successor that lacks entries refuses, and the cluster would then wait for an election.
        let has_all = |metrics: &Metrics| matched(metrics, successor) >= metrics.last_log_index;
        let _ = raft.wait(Some(CALL_TIMEOUT / 2)).metrics(has_all, "catching up").await;
        let _ = raft.trigger().transfer_leader(successor).await;
        let leads = |metrics: &Metrics| metrics.current_leader == Some(successor);
        let outcome = raft.wait(Some(patience)).metrics(leads, "a new leader").await;
        outcome.map(drop).map_err(|_| Unavailable("the other node has not taken over".into()))
    }

    /// Gives what the broker has appended a moment to be committed.
    async fn settle(&self) {
        let Some(tenure) = self.tenure() else { return };
        let appended = tenure.progress().appended;
        tenure.flush(Urgency::Now);
        let _ = timeout(CALL_TIMEOUT, self.store.until(|state| state.outline.committed() >= appended)).await;
    }

    /// Before a clean stop: spares the others the wait for an election, if this node leads.
    pub fn hand_over(self: Arc<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            self.settle().await;
            if let Some(raft) = self.raft().filter(Raft::is_leader)
                && let Err(error) = self.transfer(&raft, None, CALL_TIMEOUT / 2).await
            {
                tracing::debug!(%error, "no node has taken over");
            }
        })
    }
}
