//! How a node comes to be in a cluster.
//!
//! A cluster is founded once every listed node has answered that it is in none. Two empty nodes cannot know whether the
//! third has data, so a majority does only after it has waited. An absent node then gets a vote under an id that nobody
//! has, so that two clusters of one list cannot both have a majority, and it is taken in later as if it had been wiped.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::time::Instant;

use crate::address::listed;
use crate::limits::{FORMING_PATIENCE, PROBE_PERIOD};
use crate::log::Outline;
use crate::net::Description;
use crate::types::{Members, SnapshotMeta, StoredMembers, log_id, spelled};
use crate::{ClusterError, Node, NodeAddress};

type Answers = BTreeMap<NodeAddress, Result<Description, String>>;

impl Node {
    /// Returns once the node is in a cluster, with whether it has just founded it.
    pub(crate) async fn form(self: &Arc<Self>) -> Result<bool, ClusterError> {
        if self.describe().cluster.is_some() {
            return self.check_neighbours().await.map(|()| false);
        }
        let mut majority_since = None;
        loop {
            let mut answers = self.ask(self.settings.nodes.iter().filter(|it| **it != self.settings.address)).await;
            let own = self.describe();
            if own.cluster.is_some() {
                return Ok(false);
            }
            answers.insert(self.settings.address.clone(), Ok(own));
            let has_majority = 2 * answers.values().flatten().count() > answers.len();
            majority_since = has_majority.then(|| majority_since.unwrap_or_else(Instant::now));
            let has_waited = majority_since.is_some_and(|since| since.elapsed() >= FORMING_PATIENCE);
            match decide(&self.settings.address, &self.settings.nodes, &answers, has_waited) {
                Ok(()) => return self.found(&answers).map(|()| true),
                Err(awaited) => *self.awaited.lock() = awaited,
            }
            let _ = tokio::time::timeout(PROBE_PERIOD, self.joined.notified()).await;
        }
    }

    async fn ask(self: &Arc<Self>, addresses: impl Iterator<Item = &NodeAddress>) -> Answers {
        let mut asks = Vec::new();
        for address in addresses {
            asks.push(async move {
                (address.clone(), self.probe(address, &mut None).await.map_err(|error| error.to_string()))
            });
        }
        join_all(asks).await.into_iter().collect()
    }

    /// Its own members would never tell a node that it has been started among those of another cluster.
    async fn check_neighbours(self: &Arc<Self>) -> Result<(), ClusterError> {
        let (ours, members) = (self.describe().cluster, self.store.state.lock().outline.members_at(u64::MAX));
        let mut strangers = self.settings.nodes.clone();
        strangers
            .retain(|listed| members.nodes().all(|(_, member)| member != listed) && *listed != self.settings.address);
        let shares_a_member = self.settings.nodes.len() - strangers.len() > 1;
        if shares_a_member {
            return Ok(());
        }
        for (address, answer) in self.ask(strangers.iter()).await {
            if let Some(theirs) = answer.ok().and_then(|it| it.cluster).filter(|theirs| Some(*theirs) != ours) {
                let (ours, theirs) = (spelled(ours.unwrap_or(0)), spelled(theirs));
                return Err(ClusterError::Misplaced(format!(
                    "the data directory belongs to cluster {ours}, and {address} to another cluster, {theirs}"
                )));
            }
        }
        Ok(())
    }

    /// The log starts as if after a snapshot, which holds whatever the journal has. The others get it from there.
    fn found(&self, answers: &Answers) -> Result<(), ClusterError> {
        let mut nodes = BTreeMap::new();
        for (nobodys_id, (address, answer)) in (1..).zip(answers) {
            if answer.is_err() {
                tracing::warn!(node = %address, "the cluster is founded without a node, which can join only if empty");
            }
            nodes.insert(answer.as_ref().map_or(nobodys_id, |it| it.node), address.clone());
        }
        let members = Members::new(vec![nodes.keys().copied().collect()], nodes);
        let members = members.map_err(|error| ClusterError::Failed(error.to_string()))?;
        let (last_log_id, records) = (Some(log_id(0, 0)), self.describe().synced);
        let meta = SnapshotMeta { last_log_id, last_membership: StoredMembers::new(last_log_id, members) };
        let mut state = self.store.state.lock();
        state.cluster = Some(state.node);
        state.outline = Outline::after(meta, records);
        tracing::info!(cluster = spelled(state.node), nodes = listed(answers.keys()), "this node founds the cluster");
        drop(state);
        Ok(self.store.save()?)
    }
}

/// Succeeds if this node is to found the cluster now, and otherwise says what it waits for.
fn decide(own: &NodeAddress, nodes: &[NodeAddress], answers: &Answers, has_waited: bool) -> Result<(), String> {
    let described = || answers.iter().filter_map(|(address, answer)| Some((address, answer.as_ref().ok()?)));
    let with_data: Vec<_> = described().filter(|(_, it)| it.synced > 0).map(|(address, _)| address).collect();
    if let Some((member, _)) = described().find(|(_, it)| it.cluster.is_some()) {
        return Err(if with_data.contains(&own) {
            format!(
                "refused: {member} is in a cluster already, and joining it would overwrite this node's data; start \
                 this node on an empty directory, or empty the others' to make a cluster of this data"
            )
        } else {
            format!(
                "waiting to be taken into the cluster of {member}; a new address needs `trunkline cluster add {own}`"
            )
        });
    }
    if let Some((address, Err(problem))) = answers.iter().find(|(_, answer)| answer.is_err() && !has_waited) {
        return Err(format!("a new cluster is forming, and {address} does not answer: {problem}"));
    }
    if !nodes.contains(own) {
        return Err(format!("waiting for {} to form a cluster that this node can be added to", listed(nodes)));
    }
    if let Some((address, other)) = described().find(|(_, it)| it.listed != nodes) {
        return Err(format!(
            "a new cluster needs one list of nodes, and {address} has another: {}",
            listed(&other.listed)
        ));
    }
    if let Some((address, _)) =
        described().find(|(address, it)| described().any(|(other, twin)| other < *address && twin.node == it.node))
    {
        return Err(format!("{address} is listed under two names, or has a copy of another node's data directory"));
    }
    if with_data.len() > 1 {
        let nodes = listed(with_data);
        return Err(format!("refused: {nodes} each have data; only one may, so start the others on empty directories"));
    }
    match with_data.first().copied().or(described().map(|(address, _)| address).next()) {
        Some(founder) if founder != own => Err(format!("waiting for {founder} to found the cluster")),
        _ => Ok(()),
    }
}
