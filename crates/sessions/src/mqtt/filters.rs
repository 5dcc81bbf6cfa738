//! A session's subscriptions, and what they grant to each message (sections 3.3.4 and 4.7).

use std::collections::HashMap;

use rustc_hash::FxHashMap;
use trunkline_broker::{ConsumerId, NameTree, Topic};
use trunkline_message::Address;
use trunkline_mqtt::{Options, QoS};

#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub options: Options,
    /// The subscription identifier.
    pub id: Option<u32>,
}

/// What all the subscriptions that match a message say together.
#[derive(Default)]
pub(super) struct Grant {
    /// `None` if there are none.
    pub qos: Option<QoS>,
    pub retain_as_published: bool,
    pub ids: Vec<u32>,
}

impl Grant {
    pub fn of(terms: impl IntoIterator<Item = Terms>) -> Self {
        let mut grant = Self::default();
        terms.into_iter().for_each(|terms| grant.add(terms));
        grant
    }

    fn add(&mut self, terms: Terms) {
        self.qos = self.qos.max(Some(terms.options.qos));
        self.retain_as_published |= terms.options.retain_as_published;
        self.ids.extend(terms.id);
    }
}

#[derive(Default)]
pub(super) struct Filters {
    /// The consumer of all that is not shared.
    pub inbox: Option<ConsumerId>,
    /// By pattern. The flag says that it begins with a wildcard.
    own: NameTree<(Terms, bool)>,
    /// By the whole of `$share/NAME/FILTER`.
    shared: HashMap<String, ConsumerId>,
    by_consumer: FxHashMap<ConsumerId, (String, Terms)>,
    count: usize,
}

impl Filters {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn has_own(&self, pattern: &Address) -> bool {
        self.own.get(&pattern.name).is_some()
    }

    pub fn set_own(&mut self, pattern: &Address, terms: Terms) {
        let is_wide = Topic::skips_reserved(&pattern.name);
        self.count += usize::from(self.own.slot(&pattern.name).replace((terms, is_wide)).is_none());
    }

    pub fn remove_own(&mut self, pattern: &Address) {
        self.count -= usize::from(self.own.remove(&pattern.name).is_some());
    }

    pub fn shared_consumer(&self, text: &str) -> Option<ConsumerId> {
        self.shared.get(text).copied()
    }

    /// The text and the terms of the shared subscription that `consumer` serves.
    pub fn shared(&self, consumer: ConsumerId) -> Option<&(String, Terms)> {
        self.by_consumer.get(&consumer)
    }

    pub fn set_shared(&mut self, text: &str, consumer: ConsumerId, terms: Terms) {
        self.count += usize::from(self.shared.insert(text.to_owned(), consumer).is_none());
        self.by_consumer.insert(consumer, (text.to_owned(), terms));
    }

    pub fn remove_shared(&mut self, text: &str) {
        if let Some(consumer) = self.shared.remove(text) {
            self.by_consumer.remove(&consumer);
            self.count -= 1;
        }
    }

    /// For a message from `consumer`, which this very connection published if it `is_local`.
    pub fn grant(&self, consumer: ConsumerId, topic: &Address, is_local: bool) -> Grant {
        if self.inbox != Some(consumer) {
            return Grant::of(self.shared(consumer).map(|(_, terms)| *terms));
        }
        let (mut grant, is_reserved) = (Grant::default(), Topic::is_reserved(&topic.name));
        self.own.patterns_matching(&topic.name, &mut |(terms, is_wide)| {
            if !(is_local && terms.options.no_local || is_reserved && *is_wide) {
                grant.add(*terms);
            }
        });
        grant
    }
}
