//! What one broker's links to ActiveMQ have in common.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;
use trunkline_message::Address;
use trunkline_openwire::{BrokerId, ConnectionId, MessageId};

use super::pact::Pact;
use super::recent::Recent;

#[derive(Default)]
pub struct Shared {
    /// The temporary destinations that stand for ActiveMQ's, with the brokers that they came through.
    pub(super) mirrored: Mutex<HashMap<Address, Vec<BrokerId>>>,
    /// The latest topic messages that were stored, since a cycle brings each by more than one link.
    pub(super) received: Mutex<Recent<(MessageId, Option<Address>), ()>>,
    links: Mutex<HashMap<ConnectionId, Arc<Pact>>>,
    changes: watch::Sender<()>,
}

impl Shared {
    /// The name and the clients' URL of each linked ActiveMQ that has given one.
    pub fn neighbours(&self) -> Vec<(String, String)> {
        self.links.lock().values().filter_map(|pact| Some((pact.peer_name.clone(), pact.peer_url.clone()?))).collect()
    }

    /// Tells of links that come and go.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(super) fn add(&self, link: ConnectionId, pact: Arc<Pact>) {
        self.links.lock().insert(link, pact);
        self.changes.send_replace(());
    }

    pub(super) fn remove(&self, link: &ConnectionId) {
        if self.links.lock().remove(link).is_some() {
            self.changes.send_replace(());
        }
    }

    pub(super) fn is_sent_unasked(&self, queue: &Address, peer: &BrokerId) -> bool {
        self.has_link(peer, |pact| pact.receives && pact.terms.is_static(queue))
    }

    pub(super) fn forwards_directly(&self, destination: &Address, peer: &BrokerId) -> bool {
        self.has_link(peer, |pact| pact.forwards && pact.admits(destination))
    }

    pub(super) fn brings_replies(&self, peer: &BrokerId) -> bool {
        self.has_link(peer, |pact| pact.receives && pact.terms.temporary && !pact.terms.static_only)
    }

    fn has_link(&self, peer: &BrokerId, suits: impl Fn(&Pact) -> bool) -> bool {
        self.links.lock().values().any(|pact| pact.peer_id == *peer && suits(pact))
    }
}
