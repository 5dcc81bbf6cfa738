//! A connection's consumers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use trunkline_filter::Selector;
use trunkline_message::{Address, Properties, Subject, Value};

use super::{Client, Subscribe, Subscription};
use crate::advisory::{self, Presence};
use crate::consumer::Consumer;
use crate::error::check_limit;
use crate::limits::{CONSUMERS_PER_CLIENT_MAX, NAME_BYTES_MAX};
use crate::plan::Cause;
use crate::queue::{Interest, QueueCell};
use crate::{BrokerError, ConsumerId, Receipt, SubscriptionName, pattern};

/// What a consumer says of a delivery.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Accepted,
    /// Dead-letter it, for this reason.
    Rejected(Arc<str>),
    /// The client found it expired.
    Expired,
    /// Put it back. It counts as delivered if the application has `seen` it.
    Released {
        seen: bool,
    },
}

pub(super) struct Consuming {
    pub consumer: Arc<Consumer>,
    queues: Vec<Address>,
    presence: Presence,
    /// A listener to advisories makes room for nobody's sends.
    is_advisory: bool,
}

impl Consuming {
    /// One that no advisory or listing shows.
    pub fn unlisted(consumer: Arc<Consumer>) -> Self {
        Self { consumer, queues: Vec::new(), presence: Presence::default(), is_advisory: false }
    }

    pub fn takes_work(&self) -> bool {
        !self.is_advisory && !self.consumer.browser
    }
}

impl Client {
    pub fn subscribe(&mut self, request: &Subscribe) -> Result<ConsumerId, BrokerError> {
        self.subscribe_guarded(request)
    }

    pub(super) fn add_consumer(&mut self, request: &Subscribe, leased: bool) -> Result<ConsumerId, BrokerError> {
        self.apply_gathered();
        check_limit("the number of consumers on a connection", self.consumers.len() + 1, CONSUMERS_PER_CLIENT_MAX)?;
        let selector = request.selector.as_deref().map(str::trim).filter(|text| !text.is_empty());
        let (topics, queues): (Vec<_>, Vec<_>) =
            pattern::members(&request.destination)?.into_iter().partition(|member| member.kind.is_topic());
        let interest = self.interest(request, &topics, selector)?.map(|interest| Interest { leased, ..interest });
        // An inbox announces each of its topics instead.
        let is_inbox = interest.as_ref().is_some_and(Interest::is_inbox);
        let selector = selector.filter(|_| !queues.is_empty()).map(Selector::parse).transpose()?;
        let id = ConsumerId(self.broker.next_number());
        let label = request.label.clone().unwrap_or_else(|| format!("{}:-1:{}", self.owner.connection_id, id.0));
        let rank = self.broker.rank_of(request, self.turn.now_ms);
        let consumer = Arc::new(Consumer::new(id, label.as_str().into(), self.outbox.clone(), request, selector, rank));
        self.broker.attach(&consumer, &queues, (interest, request.retroactive), self.owner.source, &mut self.turn)?;
        let subject = advisory::notice(Subject::Consumer, &label, Some(&request.destination), self.describe(request));
        let presence = if is_inbox { Presence::default() } else { self.broker.announce(subject, &mut self.turn) };
        let is_advisory = queues.is_empty() && topics.iter().all(advisory::is_advisory);
        if !is_advisory {
            self.outbox.profile.facts().consumers.insert(id, Arc::downgrade(&consumer));
        }
        self.consumers.insert(id, Consuming { consumer, queues, presence, is_advisory });
        Ok(id)
    }

    /// Closes a consumer and returns what it holds. That counts as delivered, except for `unseen`.
    pub fn close_consumer(&mut self, id: ConsumerId, unseen: Vec<Receipt>) {
        self.apply_gathered();
        if let Some(closing) = self.consumers.remove(&id) {
            self.outbox.profile.facts().consumers.remove(&id);
            self.broker.detach(&closing.consumer, &closing.queues, unseen, &mut self.turn);
            self.broker.withdraw(closing.presence, &mut self.turn);
        }
    }

    pub fn unsubscribe(&mut self, name: &SubscriptionName) -> Result<(), BrokerError> {
        self.apply_gathered();
        self.unsubscribe_guarded(name)
    }

    /// The request that resumes a named subscription as it is, if there is one.
    pub fn find_subscription(&self, name: &SubscriptionName) -> Option<Subscribe> {
        let Interest { durable, shared, topic, selector, not_from, .. } = self.broker.interest_of(name)?;
        let subscription = Some(Subscription { name: name.clone(), durable, shared });
        Some(Subscribe { selector, subscription, no_local: not_from.is_some(), ..Subscribe::new(topic, 0) })
    }

    /// Refuses to replace a shared subscription by one that is not, or the reverse.
    pub fn check_sharing(&self, wanted: &Subscription) -> Result<(), BrokerError> {
        match self.broker.interest_of(&wanted.name).filter(|existing| existing.shared != wanted.shared) {
            Some(existing) => Err(BrokerError::Sharing { name: wanted.name.name.clone(), is_shared: existing.shared }),
            None => Ok(()),
        }
    }

    /// Lets a consumer take `count` more deliveries, from the next [`Self::flush`] on.
    pub fn grant(&mut self, id: ConsumerId, count: u32) {
        if let Some(consuming) = self.consumers.get(&id).filter(|_| count > 0) {
            consuming.consumer.add_credit(count);
            if self.credited.last() != Some(&id) {
                self.credited.push(id);
            }
        }
    }

    /// Changes [`Subscribe::settles_on_send`] for the deliveries to come.
    pub fn set_settles_on_send(&mut self, id: ConsumerId, settles_on_send: bool) {
        if let Some(consuming) = self.consumers.get(&id) {
            consuming.consumer.settles_on_send.store(settles_on_send, Relaxed);
        }
    }

    /// Takes back a consumer's unused credit and returns how much there was. The rest is on its way as deliveries.
    pub fn revoke(&mut self, id: ConsumerId) -> u32 {
        self.consumers.get(&id).map_or(0, |consuming| consuming.consumer.revoke_credit())
    }

    /// Takes back all of a consumer's credit if nothing is left for it or on its way to it. Otherwise the credit
    /// stays, and an event is to come.
    pub fn revoke_if_drained(&mut self, id: ConsumerId) -> bool {
        self.flush();
        let Some(Consuming { consumer, .. }) = self.consumers.get(&id) else { return true };
        let unused = consumer.revoke_credit();
        // A dispatch that took credit before that has reached the outbox, or given it back, when its lock is free.
        let queues = consumer.queues.lock().clone();
        queues.iter().for_each(|queue| drop(queue.lock(&self.broker.storage)));
        let (unused, is_drained) = (unused.saturating_add(consumer.revoke_credit()), !self.outbox.has_any_for(id));
        if !is_drained {
            self.grant(id, unused);
        }
        is_drained
    }

    /// Puts a delivery back for any consumer but this one.
    pub fn decline(&mut self, id: ConsumerId, receipt: Receipt, seen: bool) {
        if let Some(queue) = self.queue_of(receipt) {
            queue.lock(&self.broker.storage).keep_from(id, receipt.position);
        }
        self.settle(&[receipt], &Outcome::Released { seen });
    }

    /// Settles deliveries. It grants no credit: protocols differ on when that returns.
    pub fn settle(&mut self, receipts: &[Receipt], outcome: &Outcome) {
        if *outcome == Outcome::Accepted {
            return self.acknowledged.extend(receipts.iter().filter(|receipt| receipt.slot != Receipt::NOTHING_HELD));
        }
        for run in receipts.chunk_by(|left, right| left.queue == right.queue) {
            let Some(cell) = self.queue_of(run[0]) else { continue };
            let (mut queue, turn) = (cell.lock(&self.broker.storage), &mut self.turn);
            match outcome {
                // Rejected from the dead-letter queue, a message stays held until its consumer closes:
                // it is neither lost nor sent round in a tight loop.
                Outcome::Rejected(_) if cell.rules.is_last_resort => {}
                Outcome::Rejected(reason) => queue.reject(run, &Cause::Rejected(reason.clone()), turn),
                Outcome::Expired => queue.reject(run, &Cause::Expired, turn),
                Outcome::Released { seen } => {
                    if !seen {
                        queue.uncount(run, turn);
                    }
                    queue.requeue(run, turn);
                }
                Outcome::Accepted => unreachable!("acknowledgements are gathered"),
            }
        }
    }

    pub(super) fn apply_acknowledged(&mut self) {
        if self.acknowledged.is_empty() {
            return;
        }
        let mut receipts = std::mem::take(&mut self.acknowledged);
        for run in receipts.chunk_by(|left, right| left.queue == right.queue) {
            let Some(queue) = self.queue_of(run[0]) else { continue };
            let mut locked = queue.lock(&self.broker.storage);
            let result = if locked.certified(run).is_empty() {
                locked.acknowledge(run, &mut self.turn).map_err(Into::into)
            } else {
                drop(locked);
                let consumed = self.broker.carry_out(None, None, &mut self.turn, |planner| {
                    planner.change.may_use_reserve = true;
                    planner.consume(&queue, run)
                });
                consumed.map(drop)
            };
            self.deferred_error = result.err().or(self.deferred_error.take());
        }
        if receipts.capacity() <= 1024 {
            receipts.clear();
            self.acknowledged = receipts;
        }
    }

    /// The destinations and patterns that it consumes from.
    pub(super) fn sources(&self) -> Vec<Address> {
        let mut sources = self.inbox_topics();
        for Consuming { consumer, queues, .. } in self.consumers.values() {
            sources.extend(queues.iter().cloned());
            sources.extend(consumer.queues.lock().iter().filter_map(|queue| match &queue.definition {
                crate::queue::Definition::Subscription(interest) if !interest.is_inbox() => {
                    Some(interest.topic.clone())
                }
                _ => None,
            }));
        }
        sources
    }

    pub(super) fn consumes(&self) -> bool {
        self.consumers.values().any(|consuming| !consuming.is_advisory)
    }

    /// What an advisory says of a consumer, under the names of OpenWire's `ConsumerInfo`.
    fn describe(&self, request: &Subscribe) -> Properties {
        let texts = [
            ("clientId", self.client_id()),
            ("selector", request.selector.as_deref()),
            ("subscriptionName", request.subscription.as_ref().map(|named| named.name.name.as_str())),
        ];
        let flags = [
            ("browser", request.browser),
            ("noLocal", request.no_local),
            ("exclusive", request.exclusive),
            ("retroactive", request.retroactive),
        ];
        let texts = texts.into_iter().filter_map(|(name, text)| Some((name, text?.into())));
        let flags = flags.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| (name, Value::Bool(true)));
        let numbers =
            [("prefetchSize", Value::Long(request.credit.into())), ("priority", Value::Int(request.priority))];
        Properties(texts.chain(flags).chain(numbers).map(|(name, value)| (name.to_owned(), value)).collect())
    }

    pub(super) fn resume_credited(&mut self) {
        while let Some(id) = self.credited.pop() {
            while let Some(queue) = self.consumers.get(&id).and_then(|consuming| consuming.consumer.next_starved()) {
                queue.lock(&self.broker.storage).resume(id, &mut self.turn);
            }
        }
    }

    /// `None` if the queue has been deleted. The last one is remembered, which keeps acknowledgements off the
    /// registry's lock.
    pub(super) fn queue_of(&mut self, receipt: Receipt) -> Option<Arc<QueueCell>> {
        if self.settled_queue.as_ref().is_none_or(|queue| queue.id != receipt.queue) {
            self.settled_queue = self.broker.registry.read().queue_by_id(receipt.queue);
        }
        self.settled_queue.clone()
    }

    fn interest(
        &self,
        request: &Subscribe,
        topics: &[Address],
        selector: Option<&str>,
    ) -> Result<Option<Interest>, BrokerError> {
        let topic = match topics {
            [] => return Ok(None),
            [topic] => topic.clone(),
            [first, ..] => {
                let names: Vec<_> = topics.iter().map(Address::to_string).collect();
                Address::new(first.kind, names.join(","))
            }
        };
        let named = request.subscription.as_ref();
        check_limit(
            "the length of a subscription name",
            named.map_or(0, |named| named.name.name.len()),
            NAME_BYTES_MAX,
        )?;
        let durable = named.is_some_and(|named| named.durable);
        if durable && topics.iter().any(|topic| topic.kind.is_temporary()) {
            let reason = "a temporary topic cannot have a durable subscription";
            return Err(BrokerError::InvalidDestination { name: topic.name.to_string(), reason });
        }
        Ok(Some(Interest {
            name: named.map(|named| named.name.clone()),
            durable,
            shared: named.is_some_and(|named| named.shared),
            leased: false,
            topic,
            selector: selector.map(str::to_owned),
            not_from: request.no_local.then(|| self.sender.client_id.clone()),
        }))
    }
}
