//! A trunk is the queue of the topics' messages that are on their way to one other broker. The broker that a message is
//! sent to puts it in a trunk for each broker that wants it, and no other does, so cycles cannot repeat it.

use std::sync::Arc;

use trunkline_filter::{MessageFields, Selector};
use trunkline_message::{Address, Message};

use super::Registry;
use crate::queue::{QueueCell, Role};
use crate::turn::Turn;
use crate::{Broker, BrokerError, stays_local};

pub trait Router: Send + Sync {
    /// The brokers that want a topic's messages: all of them, or those that match one of some selectors. It is called
    /// under the registry's lock, so it must not call the broker.
    fn brokers_wanting(&self, topic: &Address) -> Vec<(u64, Option<Vec<Selector>>)>;
}

#[derive(Clone)]
pub(super) struct Trunk {
    pub queue: Arc<QueueCell>,
    pub selectors: Option<Vec<Selector>>,
}

impl Trunk {
    pub fn wants(&self, message: &Message) -> bool {
        let fields = MessageFields::new(message, 0);
        self.selectors.as_ref().is_none_or(|selectors| selectors.iter().any(|selector| selector.matches(&fields)))
    }
}

fn address_of(broker: u64) -> Address {
    Address::topic(format!("{broker:016x}"))
}

impl Registry {
    pub fn trunk(&self, broker: u64) -> Option<Arc<QueueCell>> {
        self.companion(Role::Trunk, &address_of(broker))
    }

    pub(super) fn trunks_of(&self, topic: &Address) -> Vec<Trunk> {
        let router = self.router.as_ref().filter(|_| topic.kind.is_topic() && !stays_local(topic));
        let wanting = router.into_iter().flat_map(|router| router.brokers_wanting(topic));
        wanting.filter_map(|(broker, selectors)| Some(Trunk { queue: self.trunk(broker)?, selectors })).collect()
    }
}

impl Broker {
    pub fn set_router(&self, router: Arc<dyn Router>) {
        self.registry.write().router = Some(router);
    }

    /// Says that the router's answers have changed for the topics that match `patterns`.
    pub fn reroute(&self, patterns: &[Address]) {
        // With the lock, no route that was resolved before can get the new generation.
        let registry = self.registry.write();
        registry.invalidate_routes();
        patterns.iter().for_each(|pattern| registry.note_subscription(pattern));
    }

    /// How many messages are in the trunk to a broker.
    pub fn trunk_depth(&self, broker: u64) -> u64 {
        let trunk = self.registry.read().trunk(broker);
        trunk.map_or(0, |trunk| trunk.lock(&self.storage).depth.messages)
    }

    /// How many more messages a queue's limits let in.
    pub fn room_in(&self, queue: &Address) -> u64 {
        let cell = self.registry.read().destination(queue).and_then(|found| found.queue.clone());
        match cell {
            Some(cell) => cell.lock(&self.storage).room(),
            None => self.policies.of(queue).max_messages.unwrap_or(u64::MAX),
        }
    }

    /// Makes a trunk, or deletes it with its messages.
    pub(crate) fn set_trunk(&self, broker: u64, exists: bool, turn: &mut Turn) -> Result<(), BrokerError> {
        let mut registry = self.registry.write();
        match exists {
            true => registry.ensure_companion(Role::Trunk, &address_of(broker), turn),
            false => registry.delete_companion(Role::Trunk, &address_of(broker), turn),
        }
    }
}
