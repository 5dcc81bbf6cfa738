//! Where a message sent to one address goes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

use trunkline_message::{Address, AddressKind, Message};

use super::Registry;
use super::binding::Binding;
use crate::change::{Arrival, Change};
use crate::fields::MessageFields;
use crate::queue::{Entry, QueueCell};
use crate::storage::Storage;
use crate::turn::Turn;
use crate::{Broker, BrokerError, pattern};

const VIRTUAL_TOPIC_PREFIX: &str = "VirtualTopic.";

/// Valid while the registry's generation is unchanged. Subscribers come and go within its bindings.
#[derive(Default)]
pub(crate) struct Route {
    pub generation: u64,
    /// What takes the message as it was sent.
    direct: Leg,
    /// The topics of a composite. Each gets a copy that names it, since a subscription may serve many topics.
    readdressed: Vec<(Address, Leg)>,
}

#[derive(Default)]
struct Leg {
    queues: Vec<Arc<QueueCell>>,
    bindings: Vec<Arc<Binding>>,
}

impl Route {
    pub fn is_empty(&self) -> bool {
        self.direct.queues.is_empty() && self.direct.bindings.is_empty() && self.readdressed.is_empty()
    }

    /// Whether [`Self::publish`] can serve it.
    pub fn takes_batches(&self) -> bool {
        self.readdressed.is_empty()
    }

    /// Enqueues non-persistent messages, which cannot fail, locking each queue once for all of them.
    pub fn publish(&self, messages: &[Arc<Message>], sender: Option<&str>, storage: &Storage, turn: &mut Turn) {
        let mut enqueue = |cell: &Arc<QueueCell>, messages: &[Arc<Message>]| {
            let mut queue = cell.lock(storage);
            if !queue.is_deleted {
                for message in messages {
                    let position = queue.next_position(message.envelope.priority);
                    queue.enqueue(Entry { position, ..Entry::new(message.clone()) });
                }
                turn.dispatch_later(cell);
            }
        };
        if self.direct.for_each_plain(sender, |cell| enqueue(cell, messages)) {
            for message in messages {
                self.direct
                    .select(message, sender)
                    .iter()
                    .for_each(|cell| enqueue(cell, std::slice::from_ref(message)));
            }
        }
    }

    /// Adds a message and its placements to `change`.
    pub fn plan(
        &self,
        arrival: Arrival,
        sender: Option<&str>,
        change: &mut Change,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        for (topic, leg) in &self.readdressed {
            let copy = arrival.entry.message(turn)?.amended(|envelope, amendments| {
                amendments.original_destination = Some(std::mem::replace(&mut envelope.destination, topic.clone()));
            });
            leg.plan(Arrival::new(Arc::new(copy)), sender, change, turn)?;
        }
        self.direct.plan(arrival, sender, change, turn)
    }
}

impl Leg {
    /// Visits the queues that take every message. Returns whether any subscriber has to be asked.
    fn for_each_plain(&self, sender: Option<&str>, mut visit: impl FnMut(&Arc<QueueCell>)) -> bool {
        self.queues.iter().for_each(&mut visit);
        self.bindings.iter().fold(false, |selective, binding| binding.for_each_plain(sender, &mut visit) | selective)
    }

    fn select(&self, message: &Message, sender: Option<&str>) -> Vec<Arc<QueueCell>> {
        let (fields, mut chosen) = (MessageFields::new(message, 0), Vec::new());
        self.bindings.iter().for_each(|binding| binding.select(&fields, sender, &mut chosen));
        chosen.sort_unstable_by_key(|cell| cell.id);
        chosen.dedup_by_key(|cell| cell.id);
        chosen
    }

    fn plan(
        &self,
        arrival: Arrival,
        sender: Option<&str>,
        change: &mut Change,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let entry = (!self.bindings.is_empty()).then(|| arrival.entry.clone());
        change.add(arrival);
        if self.for_each_plain(sender, |cell| change.place(cell))
            && let Some(entry) = entry
        {
            self.select(&*entry.message(turn)?, sender).iter().for_each(|cell| change.place(cell));
        }
        Ok(())
    }
}

impl Registry {
    /// The subscriptions of a topic. It creates nothing.
    pub fn topic_route(&self, topic: &Address) -> Route {
        Route { direct: self.topic_leg(topic), ..Route::default() }
    }

    fn topic_leg(&self, topic: &Address) -> Leg {
        let mut leg = Leg::default();
        self.bindings[topic.kind].patterns_matching(&topic.name, &mut |binding| leg.bindings.push(binding.clone()));
        if topic.kind == AddressKind::Topic && topic.name.starts_with(VIRTUAL_TOPIC_PREFIX) {
            let consumers = format!("Consumer.*.{}", topic.name);
            self.destinations[AddressKind::Queue]
                .names_matching(&consumers, &mut |found| leg.queues.extend(found.queue.clone()));
        }
        leg
    }

    /// `None` if a member has yet to be created.
    fn resolve(&self, address: &Address, members: &[Address]) -> Option<Route> {
        let mut route = Route { generation: self.generation.load(Acquire), ..Route::default() };
        for member in members {
            match &self.destination(member) {
                Some(found) if !member.kind.is_topic() => route.direct.queues.extend(found.queue.clone()),
                None if self.should_list(member) => return None,
                _ if member == address => route.direct = self.topic_leg(member),
                _ => route.readdressed.push((member.clone(), self.topic_leg(member))),
            }
        }
        Some(route)
    }
}

impl Broker {
    /// Resolves an address for sending, creating the destinations that it names.
    pub(crate) fn route(&self, address: &Address, turn: &mut Turn) -> Result<Route, BrokerError> {
        let members = pattern::members(address)?;
        if let Some(route) = self.registry.read().resolve(address, &members) {
            return Ok(route);
        }
        let mut registry = self.registry.write();
        members.iter().try_for_each(|member| self.ensure_destination(&mut registry, member, turn))?;
        registry.resolve(address, &members).ok_or_else(|| BrokerError::NoSuchDestination(address.clone()))
    }
}
