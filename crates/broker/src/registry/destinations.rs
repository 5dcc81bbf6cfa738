//! Creating and deleting destinations.

use std::sync::Arc;

use trunkline_message::{Address, AddressKind};

use super::Registry;
use crate::advisory::is_advisory;
use crate::error::check_limit;
use crate::limits::DESTINATIONS_MAX;
use crate::queue::{Definition, QueueCell};
use crate::turn::Turn;
use crate::{Broker, BrokerError, pattern};

/// The connection that made a temporary destination.
#[derive(Debug, Clone)]
pub(crate) struct Owner {
    pub source: u64,
    /// As its protocol names it.
    pub connection_id: String,
}

impl Registry {
    /// Whether an address gets an entry on first use. A topic works without one; the entry only lists it.
    pub(super) fn should_list(&self, address: &Address) -> bool {
        address.kind != AddressKind::Topic || (!is_advisory(address) && self.destination_count < DESTINATIONS_MAX)
    }

    /// The queues that hold an address's messages: its own, or its subscriptions'.
    fn queues_of(&self, address: &Address) -> Vec<Arc<QueueCell>> {
        let subscriptions = self.bindings[address.kind].get(&address.name).map(|binding| binding.queues());
        subscriptions
            .unwrap_or_else(|| self.destination(address).and_then(|found| found.queue.clone()).into_iter().collect())
    }

    pub(super) fn check_owner(&self, address: &Address, source: u64) -> Result<(), BrokerError> {
        match self.destination(address).and_then(|found| found.owner.as_ref()) {
            Some(owner) if owner.source != source => Err(BrokerError::NotOwner(address.clone())),
            _ => Ok(()),
        }
    }
}

impl Broker {
    /// Creates a destination on first use. A temporary one must have been made by its owner.
    pub(super) fn ensure_destination(
        &self,
        registry: &mut Registry,
        address: &Address,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        match registry.destination(address) {
            None if address.kind.is_temporary() => Err(BrokerError::NoSuchDestination(address.clone())),
            None if registry.should_list(address) => self.add_destination(registry, address, None, turn),
            _ => Ok(()),
        }
    }

    pub(crate) fn create_destination(
        &self,
        address: &Address,
        owner: &Owner,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let mut registry = self.registry.write();
        for member in pattern::members(address)? {
            registry.check_owner(&member, owner.source)?;
            if member.kind.is_temporary() && registry.destination(&member).is_none() {
                check_limit("the number of destinations", registry.destination_count + 1, DESTINATIONS_MAX)?;
                self.add_destination(&mut registry, &member, Some(owner.clone()), turn)?;
            }
            self.ensure_destination(&mut registry, &member, turn)?;
        }
        Ok(())
    }

    /// Deletes a destination with its messages. A topic's durable subscriptions go with it.
    pub(crate) fn delete_destination(
        &self,
        address: &Address,
        source: u64,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let mut registry = self.registry.write();
        for member in pattern::members(address)? {
            registry.check_owner(&member, source)?;
            if !member.kind.is_temporary() {
                // Another connection's deletion may have done the work, and not be committed yet.
                turn.rely_on_log();
            }
            let Some(owner_id) = registry.destination(&member).map(|found| found.owner_id().to_owned()) else {
                continue;
            };
            let queues = registry.queues_of(&member);
            if queues.iter().any(|queue| queue.lock(&self.storage).consumer_count() > 0) {
                return Err(BrokerError::DestinationInUse(member));
            }
            for queue in queues.iter().filter(|queue| *queue.definition.address() == member) {
                registry.delete_queue(queue, turn)?;
                if let Definition::Subscription(interest) = &queue.definition {
                    registry.unbind(queue, interest);
                }
            }
            registry.destinations[member.kind].remove(&member.name);
            registry.destination_count -= 1;
            registry.invalidate_routes();
            self.announce_destination(&registry, &member, &owner_id, false, turn);
        }
        Ok(())
    }

    fn add_destination(
        &self,
        registry: &mut Registry,
        address: &Address,
        owner: Option<Owner>,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let mut queue = None;
        if !address.kind.is_topic() {
            let cell = queue.insert(registry.create_queue(Definition::Destination(address.clone()), turn)?);
            if address.kind == AddressKind::Queue {
                let mut locked = cell.lock(&self.storage);
                registry.watchers.patterns_matching(&address.name, &mut |consumers| {
                    consumers.values().for_each(|consumer| locked.attach(consumer, turn));
                });
                // A virtual topic's route lists its queues.
                registry.invalidate_routes();
            }
        }
        let owner_id = owner.as_ref().map(|owner| owner.connection_id.clone()).unwrap_or_default();
        registry.insert_destination(address, queue, owner);
        self.announce_destination(registry, address, &owner_id, true, turn);
        Ok(())
    }
}
