//! How a connection appears to operators.

use std::sync::atomic::Ordering::Relaxed;

use super::Client;
use crate::{ConsumerId, Delivery};

impl Client {
    /// Lists the connection, with the name of its protocol and its peer's address.
    pub fn introduce(&mut self, protocol: &'static str, address: String) {
        let mut facts = self.outbox.profile.facts();
        (facts.id, facts.protocol, facts.address) = (self.owner.source, protocol, address);
        (facts.connected_ms, facts.connection_id) = (self.turn.now_ms, self.owner.connection_id.clone());
        drop(facts);
        self.broker.management.roster.enter(self.owner.source, &self.outbox);
    }

    /// Gives the name under which the connection is listed, for one that does not act as its user.
    pub fn show_user(&mut self, user: Option<&str>) {
        self.outbox.profile.facts().user = user.map(Into::into);
    }

    /// Whether an operator has asked for the connection to be closed.
    pub fn is_dismissed(&self) -> bool {
        self.outbox.profile.is_dismissed.load(Relaxed)
    }

    pub(super) fn show_identity(&self) {
        let mut facts = self.outbox.profile.facts();
        facts.connection_id.clone_from(&self.owner.connection_id);
        facts.client_id.clone_from(&self.client_id);
        facts.user = self.sender.user.clone().or(facts.user.take());
    }

    pub(super) fn show_sends(&mut self) {
        if self.unshown_sends > 0 {
            self.outbox.profile.sent.fetch_add(std::mem::take(&mut self.unshown_sends), Relaxed);
        }
    }

    /// Counts a batch that is about to leave, and times one message in each millisecond.
    pub(super) fn show_deliveries(&mut self, consumer: ConsumerId, deliveries: &[Delivery]) {
        self.outbox.profile.delivered.fetch_add(deliveries.len() as u64, Relaxed);
        let now_ms = self.turn.now_ms;
        if std::mem::replace(&mut self.timed_ms, now_ms) == now_ms {
            return;
        }
        let Some(delivery) = deliveries.get(deliveries.len() / 2) else { return };
        let envelope = &delivery.message.envelope;
        // These have waited because somebody wanted them to.
        let was_kept = delivery.redeliveries > 0 || delivery.retained || envelope.has_directives;
        if !was_kept && self.consumers.get(&consumer).is_some_and(|consuming| consuming.takes_work()) {
            self.broker.management.delivery_times.record(now_ms.saturating_sub(envelope.received_ms) * 1000);
        }
    }
}
