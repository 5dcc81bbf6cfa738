//! What management reads of the registry.

use std::sync::Arc;

use trunkline_message::{Address, AddressKind};

use super::{Destination, Registry};
use crate::advisory::is_advisory;
use crate::manage::{Counts, TopicMeter};
use crate::pattern;
use crate::queue::{Definition, QueueCell};

/// A destination, with either its queue or its meter.
#[derive(Clone)]
pub(crate) struct Listed {
    pub address: Address,
    pub queue: Option<Arc<QueueCell>>,
    pub meter: Option<Arc<TopicMeter>>,
}

impl Destination {
    fn listed(&self) -> Listed {
        Listed { address: self.address.clone(), queue: self.queue.clone(), meter: self.meter.clone() }
    }
}

impl Definition {
    /// Whether it is a subscription to anything but one topic.
    pub fn is_wide(&self) -> bool {
        matches!(self, Self::Subscription(interest)
            if interest.is_inbox() || interest.topic.name.contains(',') || pattern::is_wildcard(&interest.topic.name))
    }

    /// Whether it is a subscription to advisories, which are no application's messages.
    pub fn is_for_advisories(&self) -> bool {
        matches!(self, Self::Subscription(interest)
            if pattern::members(&interest.topic).is_ok_and(|topics| topics.iter().all(is_advisory)))
    }

    /// What a queue adds to the broker's totals.
    pub fn share_of_totals(&self, counts: Counts) -> Counts {
        match self {
            Self::Destination(_) => counts,
            Self::Subscription(_) if !self.is_for_advisories() => counts.without_arrivals(),
            _ => Counts::default(),
        }
    }
}

impl Registry {
    pub fn listed(&self, address: &Address) -> Option<Listed> {
        self.destination(address).map(Destination::listed)
    }

    pub fn listed_matching(&self, kind: AddressKind, pattern: &str) -> Vec<Listed> {
        let mut found = Vec::new();
        self.destinations[kind].names_matching(pattern, &mut |destination| found.push(destination.listed()));
        found
    }

    /// The subscriptions that a topic's messages may reach.
    pub fn subscriptions_to(&self, topic: &Address) -> Vec<Arc<QueueCell>> {
        let mut found = Vec::new();
        self.bindings[topic.kind].patterns_matching(&topic.name, &mut |binding| found.extend(binding.queues()));
        found.sort_unstable_by_key(|cell| cell.id);
        found.dedup_by_key(|cell| cell.id);
        found
    }

    /// The topics and patterns of a subscription.
    pub fn topics_of(&self, cell: &QueueCell) -> Vec<Address> {
        match &cell.definition {
            Definition::Subscription(interest) if interest.is_inbox() => {
                let topics = self.inbox_topics.get(&cell.id).into_iter().flat_map(|topics| topics.values());
                let mut topics: Vec<_> = topics.map(|topic| topic.pattern.clone()).collect();
                topics.sort_unstable();
                topics
            }
            definition => pattern::members(definition.address()).unwrap_or_default(),
        }
    }

    /// Keeps what a queue that is being deleted has counted, so that no total ever falls.
    pub(super) fn retire_counts(&mut self, cell: &QueueCell, counts: Counts) {
        self.retired += cell.definition.share_of_totals(counts.past());
        if matches!(cell.definition, Definition::Subscription(_))
            && !cell.is_wide
            && let Some(meter) = self.destination(cell.definition.address()).and_then(|topic| topic.meter.as_ref())
        {
            *meter.retired.lock() += counts.past().without_arrivals();
        }
    }
}
