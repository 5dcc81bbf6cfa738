//! Removes idle destinations and abandoned durable subscriptions, where a policy asks for it.

use std::collections::HashMap;

use trunkline_message::{Address, AddressKind, Subject};

use super::Registry;
use crate::advisory::topic_of;
use crate::queue::QueueCell;
use crate::turn::Turn;
use crate::{Broker, BrokerError, SubscriptionName};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Candidate {
    Destination(Address),
    Subscription(SubscriptionName),
}

/// What looked idle at the last sweep: since when, and a number that any use changes.
#[derive(Default)]
pub(crate) struct Idleness {
    since: HashMap<Candidate, (u64, u64)>,
    next_sweep_ms: u64,
}

impl Broker {
    /// The time of day has been set. Idle times start anew, or a wrong clock would delete subscriptions.
    pub fn note_clock_jump(&self) {
        *self.idleness.lock() = Idleness::default();
    }

    pub(crate) fn remove_idle(&self, turn: &mut Turn) {
        let Some(shortest_ms) = self.policies.shortest_timeout_ms() else { return };
        let (mut idleness, now_ms) = (self.idleness.lock(), turn.now_ms);
        if now_ms < idleness.next_sweep_ms {
            return;
        }
        idleness.next_sweep_ms = now_ms + (shortest_ms / 8).clamp(100, 30_000);
        let earlier = std::mem::take(&mut idleness.since);
        let candidates = self.candidates(&self.registry.read());
        for (candidate, timeout_ms) in candidates {
            let Some(activity) = self.activity(&self.registry.read(), &candidate) else { continue };
            let since_ms = earlier
                .get(&candidate)
                .filter(|(_, before)| *before == activity)
                .map_or(now_ms, |(since_ms, _)| *since_ms);
            if now_ms.saturating_sub(since_ms) < timeout_ms {
                idleness.since.insert(candidate, (since_ms, activity));
            } else if let Err(error) = self.remove_if_still_idle(&candidate, activity, turn) {
                tracing::debug!(%error, "something idle was not removed");
            }
        }
    }

    fn candidates(&self, registry: &Registry) -> Vec<(Candidate, u64)> {
        let mut candidates = Vec::new();
        for kind in [AddressKind::Queue, AddressKind::Topic] {
            registry.for_each_destination(kind, |address, _| {
                let timeout_ms = self.policies.of(address).idle_timeout_ms;
                candidates.extend(timeout_ms.map(|timeout_ms| (Candidate::Destination(address.clone()), timeout_ms)));
            });
        }
        for (name, queue) in registry.named.iter().filter(|(_, queue)| queue.is_durable) {
            let timeout_ms = queue.rules.policy.subscription_timeout_ms;
            candidates.extend(timeout_ms.map(|timeout_ms| (Candidate::Subscription(name.clone()), timeout_ms)));
        }
        candidates
    }

    /// `None` while it is in use.
    fn activity(&self, registry: &Registry, candidate: &Candidate) -> Option<u64> {
        let of_queue = |cell: &std::sync::Arc<QueueCell>, is_destination: bool| {
            let queue = cell.lock(&self.storage);
            let is_idle = queue.consumer_count() == 0 && (!is_destination || queue.depth.messages == 0);
            is_idle.then_some(queue.attach_count + if is_destination { queue.next_sequence } else { 0 })
        };
        match candidate {
            Candidate::Subscription(name) => of_queue(registry.named.get(name)?, false),
            Candidate::Destination(address)
                if registry.presences.get(&topic_of(Subject::Producer, Some(address))).is_some() =>
            {
                None
            }
            Candidate::Destination(address) => match &registry.destination(address)?.queue {
                Some(queue) => of_queue(queue, true),
                None => registry.bindings[address.kind].get(&address.name).is_none().then_some(0),
            },
        }
    }

    fn remove_if_still_idle(&self, candidate: &Candidate, activity: u64, turn: &mut Turn) -> Result<(), BrokerError> {
        let mut registry = self.registry.write();
        if self.activity(&registry, candidate) != Some(activity) {
            return Ok(());
        }
        match candidate {
            Candidate::Destination(address) => self.remove_destination(&mut registry, address, true, turn),
            Candidate::Subscription(name) => {
                tracing::info!(
                    client_id = name.client_id,
                    name = name.name,
                    "removing an abandoned durable subscription"
                );
                registry
                    .named
                    .get(name)
                    .cloned()
                    .map_or(Ok(()), |queue| self.close_subscription(&mut registry, &queue, turn))
            }
        }
    }
}
