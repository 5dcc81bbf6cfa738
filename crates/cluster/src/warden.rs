//! The leader's round of its members: it takes in one that was wiped, gives the vote to one that has caught up, and
//! sends checkpoints. Each step follows from the members as they are, so the next leader finishes what this one began.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;

use futures_util::future::join_all;
use openraft::ChangeMembers;
use tokio::task::JoinHandle;

use crate::leading::{has_quorum, is_present, matched};
use crate::limits::{CAUGHT_UP_RECORDS, PROBE_PERIOD};
use crate::members::change_members;
use crate::net::{Description, Link, transfer};
use crate::node::metrics;
use crate::types::{Metrics, NodeId, Raft, spelled};
use crate::{Node, NodeAddress};

#[derive(Default)]
struct Contact {
    link: Option<Link>,
    /// Who answered last time.
    description: Option<Description>,
    shipping: Option<JoinHandle<()>>,
}

type Contacts = BTreeMap<NodeAddress, Contact>;

impl Node {
    pub(crate) async fn watch_members(self: &Arc<Self>, raft: &Raft) -> Infallible {
        let mut contacts = Contacts::new();
        loop {
            tokio::time::sleep(PROBE_PERIOD).await;
            if !raft.is_leader() {
                contacts.clear();
                continue;
            }
            let members = metrics(raft).membership_config;
            let mut others: BTreeSet<_> = members.nodes().map(|(_, address)| address.clone()).collect();
            others.remove(&self.settings.address);
            contacts.retain(|address, _| others.contains(address));
            self.problems.lock().retain(|id, _| members.get_node(id).is_some());
            for address in others {
                contacts.entry(address).or_default();
            }
            let mut probes = Vec::new();
            for (address, contact) in &mut contacts {
                probes.push(async move { contact.description = self.probe(address, &mut contact.link).await.ok() });
            }
            join_all(probes).await;
            let Ok(_changing) = self.changing.try_lock() else { continue };
            let metrics = metrics(raft);
            contacts.iter_mut().for_each(|(address, contact)| self.ship_checkpoint(&metrics, address, contact));
            if let Some(change) = self.next_change(&metrics, &contacts).filter(|_| has_quorum(&metrics))
                && let Err(error) = change_members(raft, change).await
            {
                tracing::debug!(%error, "a change of members will be tried again");
            }
        }
    }

    /// Whether a node may become a member, or why not.
    pub(crate) fn check_joinable(
        &self,
        metrics: &Metrics,
        address: &NodeAddress,
        it: &Description,
    ) -> Result<(), String> {
        let members = &metrics.membership_config;
        let knows_us = members.nodes().any(|(_, member)| member != address && it.listed.contains(member));
        match (it.cluster, members.get_node(&it.node)) {
            (Some(theirs), _) if it.cluster != self.describe().cluster => {
                Err(format!("{address} belongs to another cluster, {}", spelled(theirs)))
            }
            (None, _) if it.synced > 0 => Err(format!("{address} has data of its own, which joining would overwrite")),
            (None, _) if !knows_us => Err(format!("the --cluster of {address} lists no other node of this cluster")),
            (_, Some(known)) if known != address => Err(format!("{address} is the member {known} under another name")),
            _ => Ok(()),
        }
    }

    fn next_change(&self, metrics: &Metrics, contacts: &Contacts) -> Option<ChangeMembers<NodeId, NodeAddress>> {
        let members = metrics.membership_config.membership();
        let voters = match &members.get_joint_config()[..] {
            [voters] => voters,
            joint => return joint.last().cloned().map(ChangeMembers::ReplaceAllVoters),
        };
        for (address, contact) in contacts {
            let Some(it) = contact.description.as_ref().filter(|it| !voters.contains(&it.node)) else { continue };
            let is_there = |id: &NodeId| members.get_node(id) == Some(address);
            if self.check_joinable(metrics, address, it).is_err() {
                continue;
            } else if let Some(gone) = members.learner_ids().find(|id| is_there(id) && *id != it.node) {
                return Some(ChangeMembers::RemoveNodes([gone].into()));
            } else if !is_there(&it.node) && members.nodes().any(|(id, _)| is_there(id)) {
                tracing::info!(node = %address, "a node has a new data directory, and votes once it has caught up");
                return Some(ChangeMembers::AddNodes([(it.node, address.clone())].into()));
            } else if is_present(metrics, it.node)
                && matched(metrics, it.node)
                    .is_some_and(|matched| Some(matched + CAUGHT_UP_RECORDS) >= metrics.last_log_index)
            {
                tracing::info!(node = %address, "a node has caught up, and becomes a voter");
                let others = voters.iter().copied().filter(|id| !is_there(id));
                return Some(ChangeMembers::ReplaceAllVoters(others.chain([it.node]).collect()));
            }
        }
        None
    }

    fn ship_checkpoint(self: &Arc<Self>, metrics: &Metrics, address: &NodeAddress, contact: &mut Contact) {
        let Some(it) = contact.description.as_ref().filter(|it| matched(metrics, it.node).is_some()) else { return };
        let shipment = self.store.state.lock().shipment.clone();
        let Some(shipment) = shipment.filter(|due| it.replay_from < due.replay_from && it.synced >= due.reflects)
        else {
            return;
        };
        // The description may be from before the last one arrived, so the round after that looks again.
        if contact.shipping.take_if(|shipping| shipping.is_finished()).is_some() || contact.shipping.is_some() {
            return;
        }
        let (node, id, address) = (self.clone(), it.node, address.clone());
        contact.shipping = Some(tokio::spawn(async move {
            let send = async {
                transfer::send_checkpoint(&node.store, &mut node.dial(&address, Some(id)).await?, shipment).await
            };
            if let Err(error) = send.await {
                tracing::debug!(node = %address, %error, "a checkpoint will be sent again");
            }
        }));
    }
}
