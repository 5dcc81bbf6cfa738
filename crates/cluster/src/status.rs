//! The cluster as the API and the metrics show it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::leading::{has_quorum, matched, silence};
use crate::limits::QUORUM_SILENCE_MAX;
use crate::net::NO_MEMBER;
use crate::node::metrics;
use crate::types::{Metrics, NodeId, spelled};
use crate::{Node, NodeAddress};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ClusterStatus")]
pub struct Status {
    /// The cluster's id, or null while it forms.
    pub cluster: Option<String>,
    /// The address of the node that was asked.
    pub node: String,
    pub leader: Option<String>,
    /// It rises with each election.
    pub term: u64,
    /// The last record that is synced on a majority.
    pub committed: u64,
    /// Who leads, or what is waited for.
    pub state: String,
    pub nodes: Vec<NodeStatus>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ClusterNode")]
pub struct NodeStatus {
    pub address: String,
    /// That of its data directory.
    pub id: Option<String>,
    pub role: Role,
    pub reachable: bool,
    /// Its last record on disk.
    pub synced: Option<u64>,
    /// How many committed records it lacks.
    pub lag: Option<u64>,
    /// How long ago it last answered the leader.
    pub last_contact_ms: Option<u64>,
    /// Why it could not be used.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ClusterRole")]
pub enum Role {
    Leader,
    Follower,
    /// It is catching up, and has no vote yet.
    Learner,
    /// It is listed, and the node that was asked is in no cluster yet.
    Unknown,
}

impl Node {
    /// The leader, unless it has been silent.
    fn leader_of<'a>(&self, metrics: &'a Metrics) -> Option<&'a NodeAddress> {
        let is_heard = self.leader_heard.lock().is_some_and(|heard| heard.elapsed() < QUORUM_SILENCE_MAX);
        let is_there = |leader: &NodeId| if *leader == metrics.id { has_quorum(metrics) } else { is_heard };
        metrics.membership_config.get_node(&metrics.current_leader.filter(is_there)?)
    }

    /// Who leads, or what this node waits for.
    pub fn state(&self) -> String {
        let Some(metrics) = self.raft().map(|raft| metrics(&raft)) else { return self.awaited.lock().clone() };
        let (members, problems) = (&metrics.membership_config, self.problems.lock());
        match self.leader_of(&metrics) {
            _ if members.nodes().next().is_none() => "waiting for the leader's snapshot".into(),
            _ if members.get_node(&metrics.id).is_none() || self.is_disowned.load(Relaxed) => NO_MEMBER.into(),
            Some(leader) => format!("{leader} is the leader"),
            None => members.nodes().fold("no leader has a majority".into(), |state, (id, address)| {
                let problem = problems.get(id).map(|(problem, _)| format!("; {address}: {problem}"));
                state + &problem.unwrap_or_default()
            }),
        }
    }

    /// What this node knows without asking. Only the leader knows how far the others are.
    pub fn status(&self) -> Status {
        let (own, state, metrics) = (self.describe(), self.state(), self.raft().map(|raft| metrics(&raft)));
        let (outline, problems) = (self.store.state.lock().outline.clone(), self.problems.lock().clone());
        let (leader, committed) = (metrics.as_ref().and_then(|metrics| self.leader_of(metrics)), outline.committed());
        let row = |address: &NodeAddress, member: Option<(NodeId, &Metrics)>| {
            let is_own = *address == self.settings.address && member.is_none_or(|(id, _)| id == own.node);
            let matched = member.and_then(|(id, metrics)| matched(metrics, id)).map(|index| outline.record_at(index));
            let synced = if is_own { Some(own.synced) } else { matched };
            let silence = member.filter(|_| !is_own).and_then(|(id, metrics)| silence(metrics, id));
            let problem = member.and_then(|(id, _)| problems.get(&id)).map(|(problem, _)| problem.clone());
            let reachable = is_own || member.is_some_and(|(id, metrics)| self.answers(metrics, id, QUORUM_SILENCE_MAX));
            NodeStatus {
                address: address.to_string(),
                id: member.map(|(id, _)| spelled(id)),
                role: match member {
                    None => Role::Unknown,
                    Some((id, metrics)) if leader.is_some() && metrics.current_leader == Some(id) => Role::Leader,
                    Some((id, metrics)) if metrics.membership_config.voter_ids().any(|voter| voter == id) => {
                        Role::Follower
                    }
                    Some(_) => Role::Learner,
                },
                reachable,
                synced,
                lag: synced.map(|synced| committed.saturating_sub(synced)),
                last_contact_ms: silence.map(|silence| silence.as_millis() as u64),
                problem: problem.filter(|_| !reachable || synced < Some(committed)),
            }
        };
        let mut nodes = Vec::new();
        if let Some(metrics) = &metrics {
            nodes.extend(metrics.membership_config.nodes().map(|(id, address)| row(address, Some((*id, metrics)))));
        }
        if nodes.is_empty() {
            nodes.extend(self.settings.nodes.iter().map(|address| row(address, None)));
        }
        nodes.sort_by(|left, right| left.address.cmp(&right.address));
        Status {
            cluster: own.cluster.map(spelled),
            node: self.settings.address.to_string(),
            leader: leader.map(ToString::to_string),
            term: metrics.as_ref().map_or(0, |metrics| metrics.current_term),
            committed,
            state,
            nodes,
        }
    }

    /// With what each node says of itself, for when no leader can be asked.
    pub(crate) async fn surveyed_status(self: &Arc<Self>) -> Status {
        let mut status = self.status();
        let (cluster, committed, mut probes) = (self.describe().cluster, status.committed, Vec::new());
        for row in status.nodes.iter_mut().filter(|row| row.address != self.settings.address.to_string()) {
            let Ok(address) = row.address.parse() else { continue };
            probes.push(async move {
                let answer = self.probe(&address, &mut None).await.map_err(|error| error.to_string());
                let answer = answer.and_then(|it| match it.cluster {
                    Some(theirs) if cluster.is_some_and(|ours| ours != theirs) => {
                        Err("it belongs to another cluster".into())
                    }
                    _ if row.id.as_ref().is_some_and(|id| *id != spelled(it.node)) => {
                        Err("it has a new data directory".into())
                    }
                    _ => Ok(it.synced),
                });
                (row.reachable, row.synced) = (answer.is_ok(), answer.as_ref().ok().copied());
                (row.lag, row.problem) = (row.synced.map(|synced| committed.saturating_sub(synced)), answer.err());
            });
        }
        join_all(probes).await;
        status
    }
}
