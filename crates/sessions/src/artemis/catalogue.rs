//! What Core's names stand for here, and the answers to a client's questions about them.
//!
//! An anycast queue is a queue, and a multicast queue is a subscription to the topic that its address names. Core has
//! one set of names for both, so where a name could be either, the address that the session last asked about decides.

use std::collections::HashMap;

use trunkline_artemis::{
    AddressInfo, Dialect, Filter, Qualified, QueueInfo, Routing, SubscriptionQueue, pattern, property,
};
use trunkline_broker::{Client, ConsumerId, QueueFacts, Subscribe, Subscription, SubscriptionName, is_wildcard};
use trunkline_message::{Address, AddressKind};

use super::bindings;

/// Most queues that the answer about an address lists.
const LISTED_QUEUES_MAX: usize = 10_000;
/// What Core has in place of a limit.
pub(super) const UNLIMITED: i32 = -1;

#[derive(Default)]
pub(super) struct Catalogue {
    pub is_for_jms: bool,
    /// The multicast queues that this connection has created and that are not durable.
    pub transient: HashMap<String, Transient>,
}

/// A queue exists before it has a consumer, which a subscription that is not durable cannot.
pub(super) struct Transient {
    pub request: Subscribe,
    pub filter: Filter,
    /// A consumer with no credit that keeps it meanwhile.
    pub keeper: Option<ConsumerId>,
    /// Whether it lasts as long as the connection, rather than as long as its consumers.
    pub is_temporary: bool,
}

pub(super) enum Found {
    Queue(Address),
    /// The queue that takes nothing, by which a JMS client keeps a temporary topic.
    TemporaryTopic(Address),
    Subscription(Subscribe),
}

/// The temporary queue or topic of this name.
pub(super) fn temporary(name: &str, client: &Client) -> Option<Address> {
    let kinds = [AddressKind::TempQueue, AddressKind::TempTopic];
    kinds.into_iter().map(|kind| Address::new(kind, name)).find(|address| client.has_destination(address))
}

/// The topic or pattern that a multicast queue on `address` subscribes to, and what narrows the pattern.
pub(super) fn topic_at(address: &str, dialect: Dialect, client: &Client) -> (Address, Option<String>) {
    let known = dialect.prefixed(address).or_else(|| temporary(address, client)).filter(|it| it.kind.is_topic());
    let topic = known.unwrap_or_else(|| Address::topic(address));
    let (name, narrowing) = pattern(&topic.name);
    (Address::new(topic.kind, name), narrowing)
}

/// The subscription that a queue's name stands for: the one that JMS would call so, or one of that very name.
pub(super) fn subscription(queue: &str, client: &Client) -> Option<Subscribe> {
    let of_jms = [false, true].into_iter().filter_map(|durable| SubscriptionQueue::read(queue, durable));
    let of_jms = of_jms.map(|SubscriptionQueue { client_id, name, durable }| {
        Subscription::shared(SubscriptionName { client_id, name }, durable).name
    });
    let literal = [true, false].map(|durable| Subscription::shared(literal(queue), durable).name);
    of_jms.chain(literal).find_map(|name| client.find_subscription(&name))
}

pub(super) fn literal(queue: &str) -> SubscriptionName {
    SubscriptionName { client_id: None, name: queue.to_owned() }
}

pub(super) fn name_of(request: &Subscribe) -> &SubscriptionName {
    &request.subscription.as_ref().expect("a multicast queue is a subscription with a name").name
}

impl Catalogue {
    pub fn find(&self, name: &str, asked: &str, dialect: Dialect, client: &Client) -> Option<Found> {
        let Qualified { address, queue, is_qualified } = Qualified::new(name);
        if let Some(transient) = self.transient.get(queue) {
            return Some(Found::Subscription(transient.request.clone()));
        }
        if let Some(known) = dialect.prefixed(queue).or_else(|| temporary(queue, client)) {
            return match known.kind {
                // HornetQ's client creates no queue, so each is there for the asking.
                AddressKind::Queue => Some(Found::Queue(known)),
                AddressKind::TempQueue if client.has_destination(&known) => Some(Found::Queue(known)),
                AddressKind::TempTopic if client.has_destination(&known) => Some(Found::TemporaryTopic(known)),
                _ => None,
            };
        }
        let plain = Some(Address::queue(queue)).filter(|it| client.has_destination(it) || is_pattern(queue));
        let is_meant = |request: &Subscribe| match is_qualified {
            true => request.destination == topic_at(address, dialect, client).0,
            false => plain.is_none() || Qualified::new(asked).queue != queue || topic_is_asked(request, asked),
        };
        subscription(queue, client).filter(is_meant).map(Found::Subscription).or(plain.map(Found::Queue))
    }

    pub fn describe_address(&self, name: &str, dialect: Dialect, client: &mut Client) -> AddressInfo {
        let Qualified { address, queue, is_qualified } = Qualified::new(name);
        let (topic, _) = topic_at(address, dialect, client);
        let own = match self.find(name, name, dialect, client) {
            Some(Found::Subscription(request)) if request.destination != topic => None,
            found => found.map(|_| if dialect.answers_each_send() { queue } else { name }.to_owned()),
        };
        let mut queues: Vec<_> = own.into_iter().collect();
        // A JMS client only counts the others, before it deletes a temporary topic.
        if !is_qualified && (topic.kind.is_temporary() || !self.is_for_jms) {
            let bound = bindings::queues_on(address, client).into_iter().filter(|it| client.may_read(&it.queue));
            let bound = bound.map(|binding| binding.queue.name.to_string());
            let subscriptions = if client.may_read(&topic) { client.subscriptions_of(&topic) } else { Vec::new() };
            let others = bound.chain(subscriptions.into_iter().map(queue_name));
            queues.extend(others.filter(|other| other != queue).take(LISTED_QUEUES_MAX));
        }
        let is_there_for_the_asking =
            dialect.is_legacy() && dialect.prefixed(address).is_none_or(|it| !it.kind.is_temporary());
        AddressInfo {
            exists: is_there_for_the_asking || !queues.is_empty() || client.has_destination(&topic),
            queues,
            auto_creates_queues: true,
            auto_creates_addresses: true,
            consumers_max: UNLIMITED,
            supports_multicast: true,
            supports_anycast: true,
            ..AddressInfo::default()
        }
    }

    /// `follows_address` says that the session's last request was about `asked`.
    pub fn describe_queue(
        &self,
        name: &str,
        asked: &str,
        follows_address: bool,
        dialect: Dialect,
        client: &mut Client,
    ) -> QueueInfo {
        // A JMS client that looks for a topic's subscription deletes whatever else it finds under that name.
        let is_about_topic =
            self.is_for_jms && follows_address && Qualified::new(asked).queue != Qualified::new(name).queue;
        let is_shown = |found: &Found| match found {
            Found::Queue(queue) => !is_about_topic || queue.kind.is_temporary() || dialect.prefixed(name).is_some(),
            Found::Subscription(request) => client.may_read(&request.destination),
            Found::TemporaryTopic(_) => true,
        };
        match self.find(name, asked, dialect, client).filter(is_shown) {
            Some(found) => self.describe(name, &found, asked, dialect, client),
            None => QueueInfo { exists: false, ..blank(name) },
        }
    }

    /// After a failover, the client creates the queue again from this, if it is not durable or was created for it.
    pub fn describe(&self, name: &str, found: &Found, asked: &str, dialect: Dialect, client: &mut Client) -> QueueInfo {
        let request = match found {
            Found::Subscription(request) => request,
            Found::Queue(address) | Found::TemporaryTopic(address) => {
                let temporary = address.kind.is_temporary();
                let facts = client.queue_facts(address).filter(|_| client.may_read(address));
                // A JMS client has no use for it, and would pay for the search with each consumer.
                let is_asked = !self.is_for_jms && !dialect.is_legacy();
                let bound_to = facts.filter(|_| is_asked).and_then(|facts| bindings::address_of(facts, client));
                return QueueInfo {
                    durable: !temporary,
                    temporary,
                    auto_created: !temporary,
                    address: bound_to.or_else(|| Some(Qualified::new(name).address.to_owned())),
                    routing: Some(Routing::of(address.kind)),
                    ..existing(name, facts, false, client)
                };
            }
        };
        let transient = self.transient.get(Qualified::new(name).queue);
        let not_from = name_of(request).client_id.clone().filter(|_| request.no_local);
        let filter = transient.map_or(Filter { selector: request.selector.clone(), not_from }, |it| it.filter.clone());
        let spelt = filter.spell(dialect);
        // Several addresses give one pattern, and the client must find the one that it used.
        let (topic, narrowing) = topic_at(Qualified::new(asked).address, dialect, client);
        let is_narrowed = request.selector.as_deref().is_some_and(|selector| selector.starts_with("REGEX('^"));
        let is_asked = topic == request.destination
            && ((narrowing.is_none() && !is_narrowed)
                || Filter::read(spelt.as_deref(), narrowing.as_deref(), dialect) == filter);
        let address = match is_asked {
            true => Qualified::new(asked).address.to_owned(),
            false => dialect.spell(&request.destination).replace(".>", ".#"),
        };
        let durable = request.subscription.as_ref().is_some_and(|it| it.durable);
        let facts = client.subscription_facts(name_of(request));
        QueueInfo {
            durable,
            temporary: !durable && SubscriptionQueue::read(Qualified::new(name).queue, false).is_none(),
            filter: spelt,
            address: Some(address),
            ..existing(name, facts, transient.is_some_and(|it| it.keeper.is_some()), client)
        }
    }
}

fn existing(name: &str, facts: Option<QueueFacts>, has_keeper: bool, client: &Client) -> QueueInfo {
    let QueueFacts { consumers, messages, .. } = facts.unwrap_or_default();
    let settings = facts.and_then(|facts| client.settings_of(facts)).unwrap_or_default();
    QueueInfo {
        consumer_count: consumers.saturating_sub(has_keeper.into()) as i32,
        message_count: messages.cast_signed(),
        consumers_max: settings.max_consumers.and_then(|max| max.try_into().ok()).unwrap_or(UNLIMITED),
        exclusive: Some(settings.exclusive),
        last_value: Some(settings.last_value_key.as_deref() == Some(property::LAST_VALUE)),
        last_value_key: settings.last_value_key,
        ring_size: Some(settings.ring_size.map_or(UNLIMITED.into(), u64::cast_signed)),
        ..blank(name)
    }
}

fn blank(name: &str) -> QueueInfo {
    QueueInfo {
        exists: true,
        name: Some(Qualified::new(name).queue.to_owned()),
        auto_creates_queues: true,
        routing: Some(Routing::Multicast),
        consumers_max: UNLIMITED,
        configuration_managed: Some(false),
        ..QueueInfo::default()
    }
}

pub(super) fn is_pattern(name: &str) -> bool {
    is_wildcard(&pattern(name).0)
}

/// Whether a qualified name that the session has asked about is this subscription's.
fn topic_is_asked(request: &Subscribe, asked: &str) -> bool {
    let asked = Qualified::new(asked);
    asked.is_qualified && *request.destination.name == pattern(asked.address).0
}

/// What Core calls a subscription.
fn queue_name(name: Option<SubscriptionName>) -> String {
    let Some(SubscriptionName { client_id, name }) = name else { return "(unnamed)".to_owned() };
    let volatile = name.strip_suffix("|volatile");
    let (durable, name) = (volatile.is_none(), volatile.unwrap_or(&name).to_owned());
    match client_id {
        None => name,
        client_id => SubscriptionQueue { client_id, name, durable }.spell(),
    }
}
