//! Which destinations and subscriptions exist. Sends stay off its lock by caching their routes.

mod binding;
mod demand;
mod destinations;
mod idle;
mod inbox;
mod listed;
mod mirrors;
mod route;
mod subscriptions;
mod trunks;
mod virtual_topics;
mod wanted;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Release};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use trunkline_filter::Selector;
use trunkline_message::{Address, AddressKind, Message};
use trunkline_store::Claim;

use self::binding::{Binding, Subscriber};
pub(crate) use self::destinations::{Owner, journalled};
pub(crate) use self::idle::Idleness;
use self::inbox::InboxTopics;
pub use self::inbox::Topic;
pub(crate) use self::listed::Listed;
pub(crate) use self::route::{Leg, Route, Routes};
pub use self::subscriptions::SubscriptionName;
pub use self::trunks::Router;
use self::wanted::Feed;
use crate::advisory::Presences;
use crate::consumer::Consumer;
use crate::error::check_limit;
use crate::limits::DESTINATIONS_MAX;
use crate::manage::{Counts, TopicMeter};
use crate::notes::Notes;
use crate::pattern::{self, NameTree};
use crate::policy::Policies;
use crate::queue::{Definition, Interest, QueueCell, QueueId, Role};
use crate::record::Record;
use crate::storage::Storage;
use crate::turn::Turn;
use crate::watches::{self, Watches};
use crate::{BrokerError, ConsumerId};

struct Destination {
    address: Address,
    /// `None` for a topic.
    queue: Option<Arc<QueueCell>>,
    /// `None` for a queue.
    meter: Option<Arc<TopicMeter>>,
    /// The connection that a temporary destination lives and dies with.
    owner: Option<Owner>,
}

/// One value for each kind of address, since a wildcard never crosses kinds.
#[derive(Default)]
struct ByKind<T>([T; 4]);

impl<T> std::ops::Index<AddressKind> for ByKind<T> {
    type Output = T;

    fn index(&self, kind: AddressKind) -> &T {
        &self.0[kind as usize]
    }
}

impl<T> std::ops::IndexMut<AddressKind> for ByKind<T> {
    fn index_mut(&mut self, kind: AddressKind) -> &mut T {
        &mut self.0[kind as usize]
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    destinations: ByKind<NameTree<Destination>>,
    /// With the topics that are only listed.
    destination_count: usize,
    temporary_topic_count: usize,
    /// Subscriptions, by the topic or pattern that they name.
    bindings: ByKind<NameTree<Arc<Binding>>>,
    /// Consumers of queue patterns, which attach to matching queues as those appear.
    watchers: NameTree<FxHashMap<ConsumerId, Arc<Consumer>>>,
    named: HashMap<SubscriptionName, Arc<QueueCell>>,
    inbox_topics: FxHashMap<QueueId, InboxTopics>,
    by_id: FxHashMap<QueueId, Arc<QueueCell>>,
    next_queue_id: u64,
    journals: ByKind<NameTree<Arc<QueueCell>>>,
    recoveries: NameTree<Arc<QueueCell>>,
    trunks: NameTree<Arc<QueueCell>>,
    router: Option<Arc<dyn Router>>,
    feed: Option<Feed>,
    policies: Arc<Policies>,
    gateway: Option<Arc<dyn crate::Gateway>>,
    pub presences: Presences,
    /// What deleted destinations and subscriptions had counted.
    pub retired: Counts,
    pub generation: Arc<AtomicU64>,
}

impl Registry {
    pub fn restore(
        queues: &BTreeMap<QueueId, Arc<QueueCell>>,
        next_queue_id: u64,
        policies: Arc<Policies>,
        notes: &Notes,
        storage: &Storage,
    ) -> Result<Self, BrokerError> {
        let mut registry = Self { next_queue_id, policies, ..Self::default() };
        let mut notes = notes.lock();
        let mut watched: BTreeMap<_, _> = notes.starting_with(watches::NOTE_PREFIX).into_iter().collect();
        for queue in queues.values() {
            registry.by_id.insert(queue.id, queue.clone());
            match &queue.definition {
                Definition::Destination(address) => registry.insert_destination(address, Some(queue.clone()), None),
                Definition::Companion(role, address) => {
                    registry
                        .companion_tree(*role, address)
                        .into_iter()
                        .for_each(|tree| *tree.slot(&address.name) = Some(queue.clone()));
                }
                Definition::Subscription(interest) => {
                    let selector = interest.selector.as_deref().map(Selector::parse).transpose()?;
                    let mut watches = Watches::default();
                    for slot in 0..selector.as_ref().map_or(0, |selector| selector.watches().len()) {
                        if let Some(stored) = watched.remove(&watches::note_key(queue.id, slot)) {
                            watches.set(slot, 0, Arc::new(Message::decode(&stored, storage.formats)?));
                        }
                    }
                    registry.bind(queue, interest, selector, watches)?;
                    for topic in
                        pattern::members(&interest.topic)?.iter().filter(|topic| !pattern::is_wildcard(&topic.name))
                    {
                        registry.insert_destination(topic, None, None);
                    }
                }
            }
        }
        // The rest belonged to subscriptions that have been deleted. The next checkpoint leaves them out.
        watched.into_keys().for_each(|key| notes.put((key, None)));
        Ok(registry)
    }

    pub fn companion(&self, role: Role, address: &Address) -> Option<Arc<QueueCell>> {
        let tree = match role {
            Role::Journal => &self.journals[address.kind],
            Role::Trunk => &self.trunks,
            _ => &self.recoveries,
        };
        tree.get(&address.name).cloned()
    }

    /// The companions of the destinations that match a pattern.
    pub fn companions(&self, role: Role, pattern: &Address) -> Vec<Arc<QueueCell>> {
        let (tree, mut found) =
            (if role == Role::Journal { &self.journals[pattern.kind] } else { &self.recoveries }, Vec::new());
        tree.names_matching(&pattern.name, &mut |queue| found.push(queue.clone()));
        found
    }

    fn companion_tree(&mut self, role: Role, address: &Address) -> Option<&mut NameTree<Arc<QueueCell>>> {
        match role {
            Role::Journal => Some(&mut self.journals[address.kind]),
            Role::Recovery if address.kind == AddressKind::Topic => Some(&mut self.recoveries),
            Role::Trunk => Some(&mut self.trunks),
            _ => None,
        }
    }

    fn ensure_companion(&mut self, role: Role, address: &Address, turn: &mut Turn) -> Result<(), BrokerError> {
        if self.companion(role, address).is_none() {
            let queue = self.create_queue(Definition::Companion(role, address.clone()), turn)?;
            self.companion_tree(role, address)
                .into_iter()
                .for_each(|tree| *tree.slot(&address.name) = Some(queue.clone()));
        }
        Ok(())
    }

    fn delete_companion(&mut self, role: Role, address: &Address, turn: &mut Turn) -> Result<(), BrokerError> {
        if let Some(queue) = self.companion_tree(role, address).and_then(|tree| tree.get(&address.name).cloned()) {
            self.delete_queue(&queue, false, turn)?;
            self.companion_tree(role, address).and_then(|tree| tree.remove(&address.name));
            self.invalidate_routes();
        }
        Ok(())
    }

    pub fn queues(&self) -> Vec<Arc<QueueCell>> {
        self.by_id.values().cloned().collect()
    }

    pub fn queue_by_id(&self, id: QueueId) -> Option<Arc<QueueCell>> {
        self.by_id.get(&id).cloned()
    }

    pub fn next_queue_id(&self) -> u64 {
        self.next_queue_id
    }

    /// Visits each destination of a kind, with its owner's connection id if it is temporary.
    pub fn for_each_destination(&self, kind: AddressKind, mut visit: impl FnMut(&Address, &str)) {
        self.destinations[kind].for_each(&mut |destination| visit(&destination.address, destination.owner_id()));
    }

    pub fn has_destination(&self, address: &Address) -> bool {
        self.destination(address).is_some()
    }

    /// The queue that a destination is, unless it is a topic.
    pub fn queue_at(&self, address: &Address) -> Option<Arc<QueueCell>> {
        self.destination(address)?.queue.clone()
    }

    pub fn subscription_id(&self, name: &SubscriptionName) -> Option<QueueId> {
        self.named.get(name).map(|queue| queue.id)
    }

    pub fn subscription_names(&self) -> impl Iterator<Item = &SubscriptionName> {
        self.named.keys()
    }

    pub fn steered(&self, name: &SubscriptionName) -> Option<Arc<QueueCell>> {
        self.named.get(name).filter(|queue| queue.rules.is_steered).cloned()
    }

    fn destination(&self, address: &Address) -> Option<&Destination> {
        self.destinations[address.kind].get(&address.name)
    }

    fn insert_destination(&mut self, address: &Address, queue: Option<Arc<QueueCell>>, owner: Option<Owner>) {
        let slot = self.destinations[address.kind].slot(&address.name);
        let meter = queue.is_none().then(Arc::default);
        if slot.replace(Destination { address: address.clone(), queue, meter, owner }).is_none() {
            self.destination_count += 1;
            self.temporary_topic_count += usize::from(address.kind == AddressKind::TempTopic);
        }
    }

    /// Whether there may be another queue, subscription or temporary destination. Other topics take none of that room.
    fn check_room(&self) -> Result<(), BrokerError> {
        let what = "the number of queues, subscriptions and temporary destinations";
        check_limit(what, self.by_id.len() + self.temporary_topic_count + 1, DESTINATIONS_MAX)
    }

    fn create_queue(&mut self, definition: Definition, turn: &mut Turn) -> Result<Arc<QueueCell>, BrokerError> {
        self.check_room()?;
        let queue = QueueCell::new(QueueId(self.next_queue_id), definition, &self.policies, &turn.storage);
        if queue.is_durable {
            let mut record = Record::default();
            record.declare(queue.id, &queue.definition);
            turn.append(Claim::Ordinary, record, None)?;
        }
        self.next_queue_id += 1;
        self.by_id.insert(queue.id, queue.clone());
        Ok(queue)
    }

    fn delete_queue(
        &mut self,
        queue: &Arc<QueueCell>,
        only_if_empty: bool,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        self.delete_queues(std::slice::from_ref(queue), only_if_empty, None, turn)
    }

    /// Deletes queues, which are in the order of their ids, and a retained message with this key, by one record.
    fn delete_queues(
        &mut self,
        queues: &[Arc<QueueCell>],
        only_if_empty: bool,
        retained_key: Option<u64>,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let (storage, retained, mut record) =
            (turn.storage.clone(), self.by_id[&QueueId::RETAINED].clone(), Record::default());
        let cleared = retained_key.and_then(|key| {
            let mut retained = retained.lock(&storage);
            retained.latest(key).map(|entry| (retained, entry.position))
        });
        cleared.iter().for_each(|(_, position)| record.remove(QueueId::RETAINED, &[*position]));
        let locked: Vec<_> = queues.iter().map(|queue| queue.lock(&storage)).collect();
        if let Some(queue) = locked.iter().find(|queue| only_if_empty && queue.depth.messages > 0) {
            return Err(BrokerError::DestinationInUse(queue.cell.definition.address().clone()));
        }
        queues.iter().filter(|queue| queue.is_durable).for_each(|queue| record.drop_queue(queue.id));
        if !record.is_empty() {
            storage.last_drop.store(turn.append(Claim::Reserved, record, None)?, Release);
        }
        if let Some((mut retained, position)) = cleared {
            retained.remove_waiting(position);
            retained.applied(turn.last_index, false);
        }
        for mut queue in locked {
            self.retire_counts(queue.cell, queue.counts());
            for consumer in queue.delete() {
                consumer.queues.lock().retain(|other| other.id != queue.cell.id);
            }
            self.by_id.remove(&queue.cell.id);
        }
        Ok(())
    }

    fn bind(
        &mut self,
        queue: &Arc<QueueCell>,
        interest: &Interest,
        selector: Option<Selector>,
        watches: Watches,
    ) -> Result<(), BrokerError> {
        let topics = if interest.is_inbox() { Vec::new() } else { pattern::members(&interest.topic)? };
        let watches =
            selector.as_ref().filter(|selector| !selector.watches().is_empty()).map(|_| Arc::new(Mutex::new(watches)));
        for topic in &topics {
            self.add_subscriber(
                topic,
                Subscriber {
                    queue: queue.clone(),
                    selector: selector.clone(),
                    watches: watches.clone(),
                    not_from: interest.not_from.clone(),
                    skips_reserved: interest.leased && Topic::skips_reserved(&topic.name),
                    may_overlap: topics.len() > 1,
                },
            );
        }
        self.named.extend(interest.name.clone().map(|name| (name, queue.clone())));
        Ok(())
    }

    fn unbind(&mut self, queue: &QueueCell, interest: &Interest) {
        for topic in pattern::members(&interest.topic).unwrap_or_default() {
            self.remove_subscriber(&topic, queue.id);
        }
        self.narrow_inbox(queue, |_| false);
        if let Some(name) = &interest.name {
            self.named.remove(name);
        }
    }

    fn add_subscriber(&mut self, topic: &Address, subscriber: Subscriber) {
        self.feed_subscription(&subscriber.queue, topic, &[]);
        let slot = self.bindings[topic.kind].slot(&topic.name);
        let is_new = slot.is_none();
        slot.get_or_insert_default().add(subscriber);
        self.note_subscription(topic);
        if is_new {
            self.invalidate_routes();
        }
    }

    fn remove_subscriber(&mut self, topic: &Address, queue: QueueId) {
        self.feed_departure(queue.0, topic);
        if self.bindings[topic.kind].get(&topic.name).is_some_and(|binding| binding.remove(queue) == 0) {
            self.bindings[topic.kind].remove(&topic.name);
            self.invalidate_routes();
        }
        self.note_subscription(topic);
    }

    fn invalidate_routes(&self) {
        self.generation.fetch_add(1, Release);
    }
}

impl Destination {
    fn owner_id(&self) -> &str {
        self.owner.as_ref().map_or("", |owner| &owner.connection_id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn temporary_topics_count_towards_two_million_and_listed_ones_do_not() {
        let mut registry =
            Registry { destination_count: 1_999_998, temporary_topic_count: 1_999_999, ..Registry::default() };
        for name in ["a", "b"] {
            assert!(registry.should_list(&Address::topic(name)));
            registry.insert_destination(&Address::topic(name), None, None);
        }
        assert!(!registry.should_list(&Address::topic("c")) && registry.check_room().is_ok());
        registry.insert_destination(&Address::new(AddressKind::TempTopic, "t"), None, None);
        assert!(matches!(registry.check_room(), Err(BrokerError::OverLimit { max: 2_000_000, .. })));
    }
}
