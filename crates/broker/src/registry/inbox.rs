//! An inbox is one subscription to a changing set of topics, so that their messages stay in one order.

use std::collections::HashMap;
use std::sync::Arc;

use trunkline_message::Address;

use super::Registry;
use super::binding::Subscriber;
use crate::advisory::ADVISORY_PREFIX;
use crate::queue::{Definition, QueueCell};
use crate::turn::Turn;
use crate::{Broker, BrokerError, SubscriptionName, pattern};

/// One of an inbox's topics. A pattern that begins with a wildcard does not match [reserved](Self::is_reserved) names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Topic {
    /// One topic or pattern, and no composite.
    pub pattern: Address,
    /// Leave out what this client sends.
    pub no_local: bool,
    /// It also collects while the client is away.
    pub lasting: bool,
    /// First give what the matching topics have kept.
    pub retroactive: bool,
}

pub(super) type InboxTopics = HashMap<Arc<str>, Topic>;

impl Topic {
    /// Whether a topic is about the broker and its operation, rather than an application's.
    pub fn is_reserved(name: &str) -> bool {
        name.starts_with('$') || name.starts_with(ADVISORY_PREFIX)
    }

    /// Whether `pattern` leaves out the reserved topics that it would match.
    pub fn skips_reserved(pattern: &str) -> bool {
        pattern.split('.').next().is_some_and(pattern::is_wildcard)
    }
}

impl SubscriptionName {
    pub(crate) fn of_inbox(client_id: &str) -> Self {
        Self { client_id: Some(client_id.to_owned()), name: "$inbox".to_owned() }
    }
}

impl Registry {
    pub fn inbox(&self, client_id: &str) -> Option<Arc<QueueCell>> {
        self.named.get(&SubscriptionName::of_inbox(client_id)).cloned()
    }

    pub fn is_leased(&self, name: &SubscriptionName) -> bool {
        self.named
            .get(name)
            .is_some_and(|queue| matches!(&queue.definition, Definition::Subscription(interest) if interest.leased))
    }

    pub fn inbox_topic(&self, inbox: &QueueCell, pattern: &Address) -> Option<&Topic> {
        self.inbox_topics.get(&inbox.id)?.get(&pattern.name)
    }

    /// Adds a topic, or changes its options.
    pub fn bind_inbox(&mut self, inbox: &Arc<QueueCell>, topic: Topic) {
        let Definition::Subscription(interest) = &inbox.definition else { return };
        let subscriber = Subscriber {
            queue: inbox.clone(),
            selector: None,
            watches: None,
            not_from: interest.name.as_ref().and_then(|name| name.client_id.clone()).filter(|_| topic.no_local),
            skips_reserved: Topic::skips_reserved(&topic.pattern.name),
            may_overlap: true,
        };
        self.add_subscriber(&topic.pattern, subscriber);
        self.inbox_topics.entry(inbox.id).or_default().insert(topic.pattern.name.clone(), topic);
    }

    pub fn unbind_inbox(&mut self, inbox: &QueueCell, pattern: &Address) {
        if self.inbox_topics.get_mut(&inbox.id).and_then(|topics| topics.remove(&pattern.name)).is_some() {
            self.remove_subscriber(pattern, inbox.id);
        }
    }

    /// Unbinds every topic but those that `stays` picks.
    pub fn narrow_inbox(&mut self, inbox: &QueueCell, stays: impl Fn(&Topic) -> bool) {
        let mut topics = self.inbox_topics.remove(&inbox.id).unwrap_or_default();
        for (_, topic) in topics.extract_if(|_, topic| !stays(topic)) {
            self.remove_subscriber(&topic.pattern, inbox.id);
        }
        self.inbox_topics.extend((!topics.is_empty()).then_some((inbox.id, topics)));
    }
}

impl Broker {
    pub(crate) fn listen(&self, inbox: &Arc<QueueCell>, topic: &Topic, turn: &mut Turn) -> Result<(), BrokerError> {
        let (mut registry, patterns) = (self.registry.write(), std::slice::from_ref(&topic.pattern));
        if !pattern::is_wildcard(&topic.pattern.name) {
            self.ensure_destination(&mut registry, &topic.pattern, turn)?;
        }
        let skips_reserved = Topic::skips_reserved(&topic.pattern.name);
        let wants = |message: &trunkline_message::Message| {
            !(skips_reserved && Topic::is_reserved(&message.envelope.destination.name))
        };
        if registry.inbox_topic(inbox, &topic.pattern).is_none() {
            self.replay_advisories(&registry, patterns, inbox, &wants, turn.now_ms);
            turn.dispatch_later(inbox);
        }
        let kept = topic.retroactive.then(|| self.kept.lock());
        if let Some(kept) = &kept {
            self.recover((&registry, kept), patterns, inbox, &wants, turn)?;
        }
        registry.bind_inbox(inbox, topic.clone());
        kept.inspect(|_| self.kept.advance());
        Ok(())
    }
}
