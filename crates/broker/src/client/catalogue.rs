//! For protocols whose clients look queues up, create them with settings, and send to one subscription.
//!
//! What a creator has declared is a note. Its key is `declared/` and the queue's id, so it is void once that has gone.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use trunkline_message::{Address, DecodeError, Reader, Writer};

use super::parking::Work;
use super::{Client, Outgoing, Sent};
use crate::plan::Submission;
use crate::queue::{Definition, QueueCell, QueueId};
use crate::turn::Turn;
use crate::{Broker, BrokerError, Policy, SubscriptionName, WhenFull};

const NOTE_PREFIX: &[u8] = b"declared/";
const LAYOUT: u8 = 1;

/// A queue or a subscription at one moment.
#[derive(Debug, Clone, Copy, Default)]
pub struct QueueFacts {
    /// No other queue has had it, or will.
    pub id: u64,
    pub consumers: usize,
    pub messages: u64,
}

/// The settings that a client may give a queue or a subscription as it creates it. A policy overrules them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Declared {
    pub last_value_key: Option<String>,
    pub exclusive: bool,
    /// Beyond so many messages, the oldest are dropped.
    pub ring_size: Option<u64>,
    pub max_consumers: Option<usize>,
}

impl Declared {
    fn encode(&self) -> Vec<u8> {
        let mut out = vec![LAYOUT, self.exclusive.into()];
        out.put_optional(self.last_value_key.as_deref(), Writer::put_text);
        out.put_optional(self.ring_size, Writer::put_varint);
        out.put_optional(self.max_consumers.map(|max| max as u64), Writer::put_varint);
        out
    }

    fn decode(note: &[u8]) -> Result<Self, DecodeError> {
        let (mut note, field) = (Reader::new(note), "the settings of a queue");
        match note.u8(field)? {
            LAYOUT => Ok(Self {
                exclusive: note.u8(field)? != 0,
                last_value_key: note.optional_text(field)?,
                ring_size: note.optional(field, |note| note.varint(field))?,
                max_consumers: note.optional(field, |note| note.varint_as(field))?,
            }),
            code => Err(DecodeError::UnknownCode { field, code: code.into() }),
        }
    }
}

impl Broker {
    pub(crate) fn restore_declared(&self, turn: &mut Turn) -> Result<(), BrokerError> {
        let notes = self.notes.lock().starting_with(NOTE_PREFIX);
        for (key, note) in notes {
            let id = QueueId(Reader::new(&key[NOTE_PREFIX.len()..]).u64("the id of a queue")?);
            let cell = self.registry.read().queue_by_id(id);
            match cell {
                Some(cell) => self.put_in_force(&cell, Declared::decode(&note)?, turn),
                None => self.notes.lock().put((key, None)),
            }
        }
        Ok(())
    }

    fn put_in_force(&self, cell: &Arc<QueueCell>, declared: Declared, turn: &mut Turn) {
        let mut queue = cell.lock(&self.storage);
        let had_values = cell.rules.value_key.is_some();
        queue.declared = Some(Box::new(Policy {
            last_value_key: declared.last_value_key,
            exclusive: declared.exclusive.then_some(true),
            max_messages: declared.ring_size,
            when_full: declared.ring_size.map(|_| WhenFull::DropOldest),
            max_consumers: declared.max_consumers,
            ..Policy::default()
        }));
        queue.adopt_rules(&self.policies, turn);
        if cell.rules.value_key.is_some() && !had_values {
            queue.index_values();
        }
    }
}

impl Client {
    pub fn has_destination(&self, address: &Address) -> bool {
        self.broker.registry.read().has_destination(address)
    }

    /// `None` for a topic too. It checks no right.
    pub fn queue_facts(&mut self, address: &Address) -> Option<QueueFacts> {
        self.apply_gathered();
        let cell = self.broker.registry.read().queue_at(address)?;
        Some(self.facts_of(&cell))
    }

    /// It checks no right.
    pub fn subscription_facts(&mut self, name: &SubscriptionName) -> Option<QueueFacts> {
        self.apply_gathered();
        let registry = self.broker.registry.read();
        let cell = registry.queue_by_id(registry.subscription_id(name)?)?;
        drop(registry);
        Some(self.facts_of(&cell))
    }

    /// The subscriptions that name exactly this topic, each with its name if it has one.
    pub fn subscriptions_of(&self, topic: &Address) -> Vec<Option<SubscriptionName>> {
        let cells = self.broker.registry.read().subscriptions_to(topic);
        let name_of = |cell: &Arc<QueueCell>| match &cell.definition {
            Definition::Subscription(interest) if interest.topic == *topic => Some(interest.name.clone()),
            _ => None,
        };
        cells.iter().filter_map(name_of).collect()
    }

    /// It changes whenever a name may have come to lead elsewhere.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.broker.route_generation.load(Acquire)
    }

    /// Changes [`Self::generation`], after a note that decides where messages go.
    pub fn advance_generation(&self) {
        self.broker.route_generation.fetch_add(1, Release);
    }

    /// Gives settings to a queue or subscription that this connection has just created.
    pub fn declare(&mut self, facts: QueueFacts, declared: Declared) -> Result<(), BrokerError> {
        let Some(cell) = self.broker.registry.read().queue_by_id(QueueId(facts.id)) else { return Ok(()) };
        if cell.is_durable {
            self.put_note([NOTE_PREFIX, &facts.id.to_be_bytes()].concat(), Some(declared.encode()))?;
        }
        self.broker.put_in_force(&cell, declared, &mut self.turn);
        Ok(())
    }

    /// Those in force, whether they were declared or come from a policy.
    pub fn settings_of(&self, facts: QueueFacts) -> Option<Declared> {
        let cell = self.broker.registry.read().queue_by_id(QueueId(facts.id))?;
        let policy = &cell.rules.policy;
        Some(Declared {
            last_value_key: policy.last_value_key.clone(),
            exclusive: policy.exclusive == Some(true),
            ring_size: policy.max_messages.filter(|_| policy.when_full == Some(WhenFull::DropOldest)),
            max_consumers: policy.max_consumers,
        })
    }

    /// Like [`Self::send`], but for one subscription of the message's topic.
    pub fn send_to_subscription(
        &mut self,
        mut outgoing: Outgoing,
        name: &SubscriptionName,
    ) -> Result<Sent, BrokerError> {
        let body = self.join_upload(&mut outgoing)?;
        let if_duplicate = outgoing.if_duplicate();
        let Outgoing { mut message, transaction, deliver_at_ms, is_awaited, .. } = outgoing;
        let is_branch = transaction.and_then(|id| self.transactions.get(&id)).is_some_and(|it| it.lock().xid.is_some());
        let berth = self.vet(&mut message, transaction.is_some()).and_then(|()| {
            if deliver_at_ms != 0 || is_branch {
                // Neither a schedule nor a prepared branch remembers more than a destination.
                let reason = "a message to one subscription can have no delivery delay, and be in no XA branch";
                return Err(BrokerError::InvalidDestination { name: name.name.clone(), reason });
            }
            let is_of_topic = self.broker.interest_of(name).is_some_and(|it| it.topic == message.envelope.destination);
            let id = self.broker.registry.read().subscription_id(name).filter(|_| is_of_topic);
            id.ok_or_else(|| BrokerError::NoSuchSubscription(name.name.clone()))
        });
        let berth = Some(berth.inspect_err(|error| transaction.into_iter().for_each(|id| self.doom(id, error)))?);
        self.unshown_sends += 1;
        let mut submission = Submission { berth, _body: body, ..Submission::new(Arc::new(message)) };
        submission.arrival.if_duplicate = if_duplicate;
        match transaction {
            Some(transaction) => self.stage(transaction, submission).map(|()| Sent::Done),
            None => self.attempt_or_park(Work::Send(submission), is_awaited),
        }
    }

    fn facts_of(&self, cell: &Arc<QueueCell>) -> QueueFacts {
        let queue = cell.lock(&self.broker.storage);
        QueueFacts { id: cell.id.0, consumers: queue.consumer_count(), messages: queue.depth.messages }
    }
}
