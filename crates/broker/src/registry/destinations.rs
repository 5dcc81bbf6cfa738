//! Creating and deleting destinations.

use std::sync::Arc;

use trunkline_message::{Address, AddressKind};

use super::Registry;
use crate::advisory::is_advisory;
use crate::errand::Service;
use crate::limits::DESTINATIONS_MAX;
use crate::manage::is_statistics;
use crate::queue::{Definition, QueueCell, Role, topic_key};
use crate::turn::Turn;
use crate::{Broker, BrokerError, pattern};

/// The connection that made a temporary destination.
#[derive(Debug, Clone)]
pub(crate) struct Owner {
    pub source: u64,
    /// As its protocol names it.
    pub connection_id: String,
}

/// The destination whose journal has this name.
pub(crate) fn journalled(address: &Address) -> Option<Address> {
    let name = address.name.strip_prefix("Journal.").filter(|_| address.kind == AddressKind::Queue)?;
    name.strip_prefix("Queue.").map(Address::queue).or_else(|| name.strip_prefix("Topic.").map(Address::topic))
}

impl Registry {
    /// Whether an address gets an entry on first use. A topic works without one; the entry only lists it.
    pub(super) fn should_list(&self, address: &Address) -> bool {
        (address.kind != AddressKind::Topic && !is_statistics(address))
            || (!is_advisory(address) && Service::at(address).is_none() && self.destination_count < DESTINATIONS_MAX)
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
            registry.take_over_mirror(&member, owner);
            registry.check_owner(&member, owner.source)?;
            if member.kind.is_temporary() && registry.destination(&member).is_none() {
                registry.check_room()?;
                self.add_destination(&mut registry, &member, Some(owner.clone()), turn)?;
            }
            self.ensure_destination(&mut registry, &member, turn)?;
        }
        Ok(())
    }

    /// Deletes a destination with its messages. `source` is the connection that asks, or `None` for an operator, who
    /// alone may take a topic's durable subscriptions with it.
    pub(crate) fn delete_destination(
        &self,
        address: &Address,
        source: Option<u64>,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let mut registry = self.registry.write();
        for member in pattern::members(address)? {
            registry.check_owner(&member, source.unwrap_or_default())?;
            let is_own = |queue: &Arc<QueueCell>| *queue.definition.address() == member;
            if source.is_some() && member.kind == AddressKind::Topic && registry.queues_of(&member).iter().any(is_own) {
                return Err(BrokerError::DestinationInUse(member));
            }
            if !member.kind.is_temporary() {
                // Another connection's deletion may have done the work, and not be committed yet.
                turn.rely_on_log();
            }
            match journalled(&member).filter(|source| registry.companion(Role::Journal, source).is_some()) {
                Some(source) => registry.delete_companion(Role::Journal, &source, turn)?,
                None => self.remove_destination(&mut registry, &member, false, turn)?,
            }
        }
        Ok(())
    }

    /// With `is_idle`, it is refused if a message has just come, and what a topic keeps stays.
    pub(super) fn remove_destination(
        &self,
        registry: &mut Registry,
        address: &Address,
        is_idle: bool,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let owner_id = registry.destination(address).map(|found| found.owner_id().to_owned());
        let mut queues = if owner_id.is_some() { registry.queues_of(address) } else { Vec::new() };
        let is_mirror = registry.is_mirror(address);
        let is_used = |queue: &Arc<QueueCell>| queue.lock(&self.storage).is_consumed(address.kind.is_temporary());
        if !is_mirror && queues.iter().any(is_used) {
            return Err(BrokerError::DestinationInUse(address.clone()));
        }
        queues.retain(|queue| queue.definition.address() == address);
        let kept = (address.kind == AddressKind::Topic && !is_idle).then(|| self.kept.lock());
        queues.extend(kept.as_ref().and_then(|_| registry.companion(Role::Recovery, address)));
        queues.sort_unstable_by_key(|queue| queue.id);
        registry.delete_queues(&queues, is_idle, kept.as_ref().map(|_| topic_key(&address.name)), turn)?;
        if let Some(mut topics) = kept {
            topics.remove(&address.name);
            registry.recoveries.remove(&address.name).inspect(|_| registry.invalidate_routes());
        }
        for queue in &queues {
            if let Definition::Subscription(interest) = &queue.definition {
                registry.unbind(queue, interest);
            }
        }
        // After a restart, a topic may keep messages without being listed.
        let Some(owner_id) = owner_id else { return Ok(()) };
        let meter = registry.destinations[address.kind].remove(&address.name).and_then(|removed| removed.meter);
        registry.retired += meter.map(|meter| meter.arrivals()).unwrap_or_default();
        registry.destination_count -= 1;
        registry.temporary_topic_count -= usize::from(address.kind == AddressKind::TempTopic);
        if address.kind.is_temporary() && !is_mirror {
            registry.feed_departure(0, address);
        }
        registry.invalidate_routes();
        self.announce_destination(registry, address, &owner_id, false, turn);
        Ok(())
    }

    pub(super) fn add_destination(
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
                if !self.is_pattern_queue(address) {
                    registry.watchers.patterns_matching(&address.name, &mut |consumers| {
                        consumers.values().for_each(|consumer| locked.attach(consumer, turn));
                    });
                }
                // A virtual topic's route lists its queues.
                registry.invalidate_routes();
            }
        }
        let owner_id = owner.as_ref().map(|owner| owner.connection_id.clone()).unwrap_or_default();
        registry.insert_destination(address, queue, owner);
        registry.feed_temporary(address);
        self.announce_destination(registry, address, &owner_id, true, turn);
        Ok(())
    }
}
