//! Attaching consumers to queues and topics, and the life of a topic's subscriptions.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

use trunkline_filter::{MessageFields, Selector};
use trunkline_message::{Address, AddressKind, Message};

use super::Registry;
use super::destinations::journalled;
use crate::consumer::Consumer;
use crate::outbox::{Event, Item};
use crate::queue::{Definition, Interest, QueueCell, Role};
use crate::turn::Turn;
use crate::watches::{self, Watches};
use crate::{Broker, BrokerError, Receipt, pattern};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SubscriptionName {
    /// `None` for a subscription that any connection may share.
    pub client_id: Option<String>,
    pub name: String,
}

impl Broker {
    /// Attaches a consumer to each queue that `queues` name, and to the subscription that `interest` describes.
    pub(crate) fn attach(
        &self,
        consumer: &Arc<Consumer>,
        queues: &[Address],
        (interest, is_retroactive): (Option<Interest>, bool),
        source: u64,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let mut registry = self.registry.write();
        let (mut cells, mut named) = (Vec::new(), Vec::new());
        for address in queues {
            match journalled(address).filter(|source| self.policies.of(source).has_journal()) {
                Some(source) if consumer.browser => cells.extend(registry.companions(Role::Journal, &source)),
                Some(_) => {
                    let reason = "a journal can be browsed, and not consumed";
                    return Err(BrokerError::InvalidDestination { name: address.name.to_string(), reason });
                }
                None => named.push(address.clone()),
            }
        }
        let queues = &named;
        let topics =
            interest.as_ref().map(|interest| pattern::members(&interest.topic)).transpose()?.unwrap_or_default();
        let is_created = |address: &&Address| {
            address.kind.is_temporary()
                || !pattern::is_wildcard(&address.name)
                || (self.is_pattern_queue(address) && !consumer.browser)
        };
        for address in queues.iter().chain(&topics).filter(is_created) {
            if !consumer.request.is_remote {
                registry.check_owner(address, source)?;
            }
            let is_new = !registry.has_destination(address);
            self.ensure_destination(&mut registry, address, turn)?;
            if is_new && is_retroactive {
                self.recover_for_group(&registry, address, turn)?;
            }
        }
        if let Some(interest) = interest {
            let joins = consumer.request.joins;
            let cell = self.open_subscription(&mut registry, interest, &topics, (is_retroactive, joins), turn)?;
            if !consumer.request.via.is_empty() {
                topics.iter().for_each(|topic| registry.feed_subscription(&cell, topic, &consumer.request.via));
            }
            cells.push(cell);
        }
        if !(consumer.browser || consumer.request.is_remote) {
            let named = queues.iter().filter_map(|address| registry.destination(address)?.queue.as_ref());
            for cell in cells.iter().chain(named) {
                let Some(max) = cell.rules.policy.max_consumers else { continue };
                let count = cell.lock(&self.storage).consumer_count() + 1;
                crate::error::check_limit("the number of consumers on the queue or subscription", count, max)?;
            }
        }
        for address in queues {
            registry.destinations[address.kind].names_matching(&address.name, &mut |found| {
                // Another pattern's queue holds copies for that pattern's consumers.
                if found.address == *address || !self.is_pattern_queue(&found.address) {
                    cells.extend(found.queue.clone());
                }
            });
            if is_watched(address) && !consumer.browser {
                registry.watchers.slot(&address.name).get_or_insert_default().insert(consumer.id, consumer.clone());
            }
        }
        cells.sort_unstable_by_key(|cell| cell.id);
        cells.dedup_by_key(|cell| cell.id);
        if consumer.browser {
            consumer.browses_open.store(cells.len(), Release);
            if cells.is_empty() {
                consumer.outbox.push(Item::Event(Event::BrowseEnded { consumer: consumer.id }), 0, 0, turn);
            }
        }
        cells.iter().for_each(|cell| cell.lock(&self.storage).attach(consumer, turn));
        registry.feed_consumer(consumer);
        Ok(())
    }

    /// Detaches a consumer and returns what it held. `unseen` never reached its application.
    pub(crate) fn detach(&self, consumer: &Consumer, queues: &[Address], mut unseen: Vec<Receipt>, turn: &mut Turn) {
        for address in queues.iter().filter(|address| is_watched(address)) {
            let watchers = &mut self.registry.write().watchers;
            let remaining = watchers.slot(&address.name).get_or_insert_default();
            remaining.remove(&consumer.id);
            if remaining.is_empty() {
                watchers.remove(&address.name);
            }
        }
        let cells = consumer.queues.lock().clone();
        cells.iter().for_each(|cell| cell.lock(&self.storage).stop_serving(consumer.id));
        consumer.outbox.withdraw(consumer.id, &mut unseen);
        unseen.sort_unstable_by_key(|receipt| (receipt.queue, receipt.position));
        unseen.dedup();
        for cell in consumer.take_queues() {
            let own = unseen.partition_point(|receipt| receipt.queue < cell.id)
                ..unseen.partition_point(|receipt| receipt.queue <= cell.id);
            cell.lock(&self.storage).detach(consumer.id, &unseen[own], turn);
            if matches!(&cell.definition, Definition::Subscription(interest) if !interest.durable) {
                // It fails only while another consumer shares the subscription, which then lives on.
                let _ = self.close_subscription(&mut self.registry.write(), &cell, turn);
            }
        }
        // Last, so that a feed which starts meanwhile and finds the consumer also hears that it has gone.
        queues.iter().for_each(|address| self.registry.read().feed_departure(consumer.id.0, address));
    }

    pub(crate) fn interest_of(&self, name: &SubscriptionName) -> Option<Interest> {
        match &self.registry.read().named.get(name)?.definition {
            Definition::Subscription(interest) => Some(Interest::clone(interest)),
            _ => None,
        }
    }

    /// Deletes a durable subscription with its messages.
    pub(crate) fn unsubscribe(&self, name: &SubscriptionName, turn: &mut Turn) -> Result<(), BrokerError> {
        let mut registry = self.registry.write();
        let queue =
            registry.named.get(name).cloned().ok_or_else(|| BrokerError::NoSuchSubscription(name.name.clone()))?;
        self.close_subscription(&mut registry, &queue, turn)
    }

    /// Makes a named subscription with no consumer, unless the very same exists.
    pub(crate) fn ensure_subscription(&self, interest: Interest, turn: &mut Turn) -> Result<(), BrokerError> {
        let refusal = |reason| Err(BrokerError::InvalidDestination { name: interest.topic.name.to_string(), reason });
        let topics = pattern::members(&interest.topic)?;
        if topics.iter().any(|member| member.kind != AddressKind::Topic) {
            return refusal("a durable subscription needs a topic");
        }
        let mut registry = self.registry.write();
        if let Some(existing) = interest.name.as_ref().and_then(|name| registry.named.get(name)) {
            turn.rely_on_log();
            return match &existing.definition {
                Definition::Subscription(same) if **same == interest => Ok(()),
                _ => refusal("a subscription of this name exists, with another topic or selector"),
            };
        }
        for address in topics.iter().filter(|address| !pattern::is_wildcard(&address.name)) {
            self.ensure_destination(&mut registry, address, turn)?;
        }
        self.open_subscription(&mut registry, interest, &topics, (false, false), turn).map(drop)
    }

    /// Finds the subscription or makes it. One of the same name that differs is replaced, as JMS requires.
    fn open_subscription(
        &self,
        registry: &mut Registry,
        interest: Interest,
        topics: &[Address],
        (is_retroactive, joins): (bool, bool),
        turn: &mut Turn,
    ) -> Result<Arc<QueueCell>, BrokerError> {
        let selector = interest.selector.as_deref().map(Selector::parse).transpose()?;
        let definition = Definition::Subscription(Box::new(interest.clone()));
        if let Some(existing) = interest.name.as_ref().and_then(|name| registry.named.get(name)).cloned() {
            if existing.definition == definition
                && (interest.shared || joins || existing.lock(&self.storage).consumer_count() == 0)
            {
                turn.rely_on_log();
                return Ok(existing);
            }
            self.close_subscription(registry, &existing, turn)?;
        }
        let queue = registry.create_queue(definition, turn)?;
        let wants = |message: &Message| {
            selector.as_ref().is_none_or(|selector| selector.matches(&MessageFields::new(message, 0)))
        };
        self.replay_advisories(registry, topics, &queue, &wants, turn.now_ms);
        let kept = is_retroactive.then(|| self.kept.lock());
        if let Some(Err(error)) = kept.as_ref().map(|kept| self.recover((registry, kept), topics, &queue, &wants, turn))
        {
            return registry.delete_queue(&queue, false, turn).and(Err(error));
        }
        registry.bind(&queue, &interest, selector, Watches::default())?;
        kept.inspect(|_| self.kept.advance());
        Ok(queue)
    }

    pub(super) fn close_subscription(
        &self,
        registry: &mut Registry,
        queue: &Arc<QueueCell>,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let Definition::Subscription(interest) = &queue.definition else { return Ok(()) };
        let locked = queue.lock(&self.storage);
        if locked.is_deleted {
            return Ok(());
        } else if locked.consumer_count() > 0 {
            return Err(BrokerError::SubscriptionInUse(
                interest.name.as_ref().map(|name| name.name.clone()).unwrap_or_default(),
            ));
        }
        drop(locked);
        registry.delete_queue(queue, false, turn)?;
        if interest.durable {
            let mut notes = self.notes.lock();
            let prefix = watches::note_key(queue.id, 0);
            notes.starting_with(&prefix[..prefix.len() - 1]).into_iter().for_each(|(key, _)| notes.put((key, None)));
        }
        registry.unbind(queue, interest);
        Ok(())
    }
}

fn is_watched(address: &Address) -> bool {
    address.kind == AddressKind::Queue && pattern::is_wildcard(&address.name)
}
