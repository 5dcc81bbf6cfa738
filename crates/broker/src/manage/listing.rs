//! Destinations and subscriptions, with their counts.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use schemars::JsonSchema;
use serde::Serialize;
use trunkline_message::{Address, AddressKind};

use super::{Counts, Source};
use crate::queue::{Definition, QueueCell};
use crate::registry::Listed;
use crate::{Broker, BrokerError, pattern};

/// A queue or a topic.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct DestinationReport {
    #[serde(skip)]
    pub address: Address,
    pub name: String,
    pub temporary: bool,
    #[serde(flatten)]
    pub counts: Counts,
    /// It takes messages and delivers none.
    pub paused: bool,
    /// It is at a limit of its policy.
    pub full: bool,
    /// Connections whose sends wait for room in it.
    pub blocked_producers: u64,
    /// Policies send dead letters to it.
    pub dead_letter_queue: bool,
    /// What its messages take of the memory limit.
    pub memory_bytes: u64,
    /// For a topic: the subscriptions that it feeds, with those to a pattern.
    pub subscriptions: u64,
    /// Of those: the ones that have no consumer.
    pub offline_subscriptions: u64,
}

/// What holds a topic's messages for one subscriber, or for several that share it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SubscriptionReport {
    /// A durable subscription keeps it across restarts.
    pub id: u64,
    /// None for one that ends with its consumer. An MQTT session's is `$inbox`.
    pub name: Option<String>,
    pub client_id: Option<String>,
    /// The topic or pattern; several have commas between them.
    pub topic: String,
    #[serde(skip)]
    pub topics: Vec<Address>,
    pub selector: Option<String>,
    pub durable: bool,
    pub shared: bool,
    /// It has a consumer.
    pub active: bool,
    pub paused: bool,
    #[serde(flatten)]
    pub counts: Counts,
}

/// The whole broker, without advisories. A message to a topic is enqueued once, and dequeued for each subscription.
#[derive(Debug, Clone, Copy, Default, Serialize, JsonSchema)]
pub struct Totals {
    #[serde(flatten)]
    pub counts: Counts,
    pub queues: u64,
    pub topics: u64,
    pub temporary_destinations: u64,
    pub durable_subscriptions: u64,
    pub connections: u64,
    /// Since the start.
    pub connections_opened: u64,
    /// Messages that wait for their time. They are in no depth.
    pub scheduled: u64,
    /// The depth of the dead-letter queues.
    pub dead_letters: u64,
    pub prepared_branches: u64,
}

impl Broker {
    /// The destinations of a kind that match a pattern, in no order.
    pub fn destinations(&self, kind: AddressKind, pattern: &str) -> Vec<DestinationReport> {
        let (listed, producers) = (self.registry.read().listed_matching(kind, pattern), self.producer_counts());
        // Describing a topic takes the registry, which comes first.
        let _no_transfers = (kind == AddressKind::Queue).then(|| self.management.transfers.write());
        listed.into_iter().map(|listed| self.describe_destination(listed, &producers)).collect()
    }

    /// Just their names, which takes no queue's lock.
    pub fn destination_names(&self, kind: AddressKind) -> Vec<std::sync::Arc<str>> {
        self.registry.read().listed_matching(kind, ">").into_iter().map(|listed| listed.address.name).collect()
    }

    /// The name is taken as it is, and not as a pattern.
    pub fn destination(&self, address: &Address) -> Result<DestinationReport, BrokerError> {
        let listed = self.registry.read().listed(address);
        let listed = listed.ok_or_else(|| BrokerError::NoSuchDestination(address.clone()))?;
        Ok(self.describe_destination(listed, &self.producer_counts()))
    }

    pub fn has_destination(&self, address: &Address) -> bool {
        self.registry.read().listed(address).is_some()
    }

    /// All but those to advisories, or the ones that a topic feeds.
    pub fn subscriptions(&self, topic: Option<&Address>) -> Vec<SubscriptionReport> {
        let registry = self.registry.read();
        let cells = topic.map_or_else(|| registry.queues(), |topic| registry.subscriptions_to(topic));
        drop(registry);
        let listed = cells.iter().filter(|cell| !cell.definition.is_for_advisories());
        listed.filter_map(|cell| self.describe_subscription(cell)).collect()
    }

    pub fn subscription(&self, id: u64) -> Result<SubscriptionReport, BrokerError> {
        let cell = self.cell_of(&Source::Subscription(id))?;
        self.describe_subscription(&cell).ok_or_else(|| BrokerError::NoSuchSubscription(id.to_string()))
    }

    /// When the broker received the message that is first in order, if there is one.
    pub fn head_received_ms(&self, source: &Source) -> Option<u64> {
        let head = self.cell_of(source).ok()?.lock(&self.storage).head()?;
        head.load(&self.storage, &mut Vec::new()).ok().map(|message| message.envelope.received_ms)
    }

    pub fn totals(&self) -> Totals {
        Totals { prepared_branches: self.prepared_count(), ..self.totals_outside_transactions() }
    }

    /// It takes no transaction's lock, so a commit may call it.
    pub(super) fn totals_outside_transactions(&self) -> Totals {
        let mut totals = Totals::default();
        // Held throughout, so that a queue that is being deleted counts exactly once.
        let registry = self.registry.read();
        totals.counts = registry.retired;
        let no_transfers = self.management.transfers.write();
        for cell in registry.queues() {
            let counts = cell.lock(&self.storage).counts();
            totals.counts += cell.definition.share_of_totals(counts);
            match &cell.definition {
                Definition::Destination(address) if address.kind.is_temporary() => totals.temporary_destinations += 1,
                Definition::Destination(_) => {
                    totals.queues += 1;
                    totals.dead_letters += if cell.rules.is_last_resort { counts.depth } else { 0 };
                }
                Definition::Subscription(interest) => totals.durable_subscriptions += u64::from(interest.durable),
                _ if cell.id == self.scheduler.id => totals.scheduled = counts.depth,
                _ => {}
            }
        }
        drop(no_transfers);
        for (kind, count) in
            [(AddressKind::Topic, &mut totals.topics), (AddressKind::TempTopic, &mut totals.temporary_destinations)]
        {
            for meter in registry.listed_matching(kind, ">").into_iter().filter_map(|listed| listed.meter) {
                totals.counts += meter.arrivals();
                *count += 1;
            }
        }
        drop(registry);
        let connections = self.management.roster.all();
        totals.counts.producers = connections.iter().map(|outbox| outbox.profile.facts().producers.len() as u64).sum();
        totals.connections = connections.len() as u64;
        totals.connections_opened = self.management.roster.opened.load(Relaxed);
        totals
    }

    fn producer_counts(&self) -> HashMap<Address, u64> {
        let mut counts = HashMap::new();
        for outbox in self.management.roster.all() {
            let facts = outbox.profile.facts();
            for member in facts.producers.values().flat_map(|address| pattern::members(address).unwrap_or_default()) {
                *counts.entry(member).or_default() += 1;
            }
        }
        counts
    }

    fn describe_destination(&self, listed: Listed, producers: &HashMap<Address, u64>) -> DestinationReport {
        let Listed { address, queue, meter } = listed;
        // A subscription that ends moves its counts to the meter under this lock.
        let registry = meter.is_some().then(|| self.registry.read());
        let mut report = DestinationReport {
            name: address.name.to_string(),
            temporary: address.kind.is_temporary(),
            counts: meter.map(|meter| meter.counts()).unwrap_or_default(),
            paused: false,
            full: false,
            blocked_producers: 0,
            dead_letter_queue: queue.as_ref().is_some_and(|cell| cell.rules.is_last_resort),
            memory_bytes: 0,
            subscriptions: 0,
            offline_subscriptions: 0,
            address,
        };
        report.counts.producers = producers.get(&report.address).copied().unwrap_or(0);
        let subscriptions = registry.iter().flat_map(|registry| registry.subscriptions_to(&report.address));
        for cell in queue.into_iter().chain(subscriptions).collect::<Vec<_>>() {
            let locked = cell.lock(&self.storage);
            let counts = locked.counts();
            report.full |= locked.is_full();
            report.blocked_producers += locked.blocked_count();
            report.memory_bytes += if cell.is_wide { 0 } else { locked.memory_bytes() };
            if cell.definition.destination().is_some() {
                report.counts += counts;
                report.paused = locked.is_paused;
                continue;
            }
            report.subscriptions += 1;
            report.offline_subscriptions += u64::from(counts.consumers == 0);
            report.counts += if cell.is_wide {
                Counts { consumers: counts.consumers, ..Counts::default() }
            } else {
                counts.without_arrivals()
            };
        }
        report
    }

    fn describe_subscription(&self, cell: &Arc<QueueCell>) -> Option<SubscriptionReport> {
        let Definition::Subscription(interest) = &cell.definition else { return None };
        let topics = self.registry.read().topics_of(cell);
        let locked = cell.lock(&self.storage);
        let counts = locked.counts();
        Some(SubscriptionReport {
            id: cell.id.0,
            name: interest.name.as_ref().map(|name| name.name.clone()),
            client_id: interest.name.as_ref().and_then(|name| name.client_id.clone()),
            topic: topics.iter().map(|topic| &*topic.name).collect::<Vec<_>>().join(","),
            topics,
            selector: interest.selector.clone(),
            durable: interest.durable,
            shared: interest.shared,
            active: counts.consumers > 0,
            paused: locked.is_paused,
            counts,
        })
    }
}
