//! Tells a gateway whether anybody would get a message that it brings in.

use std::sync::Arc;

use trunkline_message::{Address, AddressKind};

use super::Registry;
use crate::queue::Definition;
use crate::{Broker, Demand, Gateway, SubscriptionName, pattern};

impl Registry {
    pub fn has_gateway(&self) -> bool {
        self.gateway.is_some()
    }

    pub fn set_gateway(&mut self, gateway: Arc<dyn Gateway>) {
        self.gateway = Some(gateway);
        self.invalidate_routes();
    }

    pub fn note_subscription(&self, pattern: &Address) {
        self.gateway.iter().for_each(|gateway| gateway.note_subscription(pattern));
    }
}

impl Broker {
    pub fn demand(&self, address: &Address) -> Demand {
        let policy = self.policies.of(address);
        let is_kept = address.kind == AddressKind::Queue
            || policy.has_journal()
            || policy.has_recovery()
            || self.routing.read().routes.iter().any(|route| pattern::covers(&route.from, address))
            || self.routing.read().virtual_topics.iter().any(|topic| pattern::matches(&topic.pattern, &address.name));
        let mut demand = Demand { subscriptions: None, durable: is_kept.then_some(0), is_divided: is_kept };
        let registry = self.registry.read();
        if !registry.trunks_of(address).is_empty() {
            (demand.durable, demand.is_divided) = (Some(0), true);
        }
        registry.bindings[address.kind].patterns_matching(&address.name, &mut |binding| {
            for queue in binding.queues() {
                let Definition::Subscription(interest) = &queue.definition else { continue };
                if interest.name.as_ref().is_some_and(SubscriptionName::is_outlet) {
                    continue;
                }
                let id = queue.id.0;
                let (first, last) = demand.subscriptions.unwrap_or((id, id));
                demand.subscriptions = Some((first.min(id), last.max(id)));
                demand.durable = demand.durable.into_iter().chain(interest.durable.then_some(id)).min();
                demand.is_divided |= interest.shared;
            }
        });
        demand
    }
}
