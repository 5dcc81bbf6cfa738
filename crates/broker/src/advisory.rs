//! Advisories: messages about the broker's own state, on the topics where ActiveMQ publishes them.

use std::collections::BTreeMap;
use std::sync::Arc;

use trunkline_message::{Address, AddressKind, Body, Envelope, Headers, Message, Notice, Properties, Subject, Value};

use crate::Broker;
use crate::pattern::{self, NameTree, qualified_name};
use crate::queue::{Entry, QueueCell};
use crate::registry::Registry;
use crate::turn::Turn;

pub(crate) const ADVISORY_PREFIX: &str = "ActiveMQ.Advisory.";

pub(crate) fn is_advisory(address: &Address) -> bool {
    address.kind == AddressKind::Topic && address.name.starts_with(ADVISORY_PREFIX)
}

/// Something that a queue noticed under its lock.
pub(crate) enum Alert {
    Full(Address),
    SlowConsumer(Address, Arc<str>),
}

/// The open connections, producers and consumers, by the topic that announces them and in the order they came.
pub(crate) type Presences = NameTree<BTreeMap<u64, Notice>>;

/// Stands for an announced connection, producer or consumer until it is withdrawn.
#[derive(Default)]
pub(crate) struct Presence(Vec<(String, u64)>);

/// The topic that announces a subject.
pub(crate) fn topic_of(subject: Subject, address: Option<&Address>) -> String {
    let (word, address) = match (subject, address) {
        (Subject::Producer, Some(address)) => ("Producer", address),
        (Subject::Consumer, Some(address)) => ("Consumer", address),
        (Subject::Destination, Some(address)) => return format!("{ADVISORY_PREFIX}{:?}", address.kind),
        _ => return format!("{ADVISORY_PREFIX}Connection"),
    };
    format!("{ADVISORY_PREFIX}{word}.{}", qualified_name(address))
}

pub(crate) fn notice(subject: Subject, id: &str, address: Option<&Address>, details: Properties) -> Notice {
    Notice { subject, present: true, id: id.to_owned(), address: address.cloned(), details }
}

impl Broker {
    /// Tells listeners that a destination has come or gone. The registry's lock orders this against replays.
    pub(crate) fn announce_destination(
        &self,
        registry: &Registry,
        address: &Address,
        owner: &str,
        present: bool,
        turn: &mut Turn,
    ) {
        let about = || {
            (
                Some(Notice { present, ..notice(Subject::Destination, owner, Some(address), Properties::default()) }),
                Properties::default(),
            )
        };
        self.advise(registry, topic_of(Subject::Destination, Some(address)), about, turn);
        // At once, since a Java client refuses to reply to a temporary destination that it has not heard of.
        std::mem::take(&mut turn.to_dispatch).iter().for_each(|queue| queue.lock(&self.storage).dispatch(turn));
    }

    /// Announces a connection, or a producer or consumer on each member of its destination.
    pub(crate) fn announce(&self, subject: Notice, turn: &mut Turn) -> Presence {
        let members = subject.address.as_ref().map(|address| pattern::members(address).unwrap_or_default());
        let addresses = members.map_or(vec![None], |members| {
            members.into_iter().filter(|member| !is_advisory(member)).map(Some).collect()
        });
        let mut presence = Presence(Vec::new());
        for address in addresses {
            let (topic, number) = (topic_of(subject.subject, address.as_ref()), self.next_number());
            let subject = Notice { address, ..subject.clone() };
            let mut registry = self.registry.write();
            let present = registry.presences.slot(&topic).get_or_insert_default();
            present.insert(number, subject.clone());
            let count = present.len();
            self.advise(&registry, topic.clone(), || counted(subject, count), turn);
            presence.0.push((topic, number));
        }
        presence
    }

    pub(crate) fn withdraw(&self, presence: Presence, turn: &mut Turn) {
        for (topic, number) in presence.0 {
            let mut registry = self.registry.write();
            let present = registry.presences.slot(&topic).get_or_insert_default();
            let (subject, count) = (present.remove(&number), present.len());
            if count == 0 {
                registry.presences.remove(&topic);
            }
            if let Some(subject) = subject {
                self.advise(&registry, topic, || counted(Notice { present: false, ..subject }, count), turn);
            }
        }
    }

    /// Tells listeners what has become of a message. `event` is the word in the topic's name.
    pub(crate) fn advise_of_message(&self, event: &str, source: &Address, message: &Message, turn: &mut Turn) {
        let about = || {
            let details = message.headers().map(|headers| headers.properties.clone()).unwrap_or_default();
            // The misspellings are ActiveMQ's.
            let properties =
                [("orignalMessageId", message.id().into_owned()), ("orignalDestination", source.to_string())];
            let properties =
                Properties(properties.into_iter().map(|(name, text)| (name.to_owned(), text.into())).collect());
            (Some(notice(Subject::Message, &message.id(), Some(source), details)), properties)
        };
        if !is_advisory(source) {
            self.advise(
                &self.registry.read(),
                format!("{ADVISORY_PREFIX}{event}.{}", qualified_name(source)),
                about,
                turn,
            );
        }
    }

    pub(crate) fn raise_alerts(&self, turn: &mut Turn) {
        for alert in std::mem::take(&mut turn.alerts) {
            let (word, address, subject, name, value) = match &alert {
                Alert::Full(address) => {
                    tracing::warn!(destination = address.to_string(), "a destination is full");
                    ("FULL", address, None, "usageName", address.to_string())
                }
                Alert::SlowConsumer(address, id) => {
                    let subject = notice(Subject::Consumer, id, Some(address), Properties::default());
                    ("SlowConsumer", address, Some(subject), "consumerId", id.to_string())
                }
            };
            if !pattern::members(address).unwrap_or_default().iter().any(is_advisory) {
                let about = || (subject, Properties(vec![(name.to_owned(), value.into())]));
                self.advise(
                    &self.registry.read(),
                    format!("{ADVISORY_PREFIX}{word}.{}", qualified_name(address)),
                    about,
                    turn,
                );
            }
        }
    }

    /// Tells a new listener on `topics` about what already exists, as far as it `wants` to hear.
    pub(crate) fn replay_advisories(
        &self,
        registry: &Registry,
        topics: &[Address],
        listener: &Arc<QueueCell>,
        wants: &dyn Fn(&Message) -> bool,
        now_ms: u64,
    ) {
        let topics: Vec<_> = topics.iter().filter(|topic| is_advisory(topic)).collect();
        let tell = |(subject, properties): (Option<Notice>, Properties)| {
            let topic =
                subject.as_ref().map(|subject| topic_of(subject.subject, subject.address.as_ref())).unwrap_or_default();
            let message = self.advisory(Address::topic(topic), subject, properties, now_ms);
            if wants(&message) {
                let mut queue = listener.lock(&self.storage);
                let position = queue.next_position(message.envelope.priority);
                queue.enqueue(Entry { position, ..Entry::new(message) });
            }
        };
        for kind in [AddressKind::Queue, AddressKind::Topic, AddressKind::TempQueue, AddressKind::TempTopic] {
            if topics.iter().any(|wanted| pattern::matches(&wanted.name, &format!("{ADVISORY_PREFIX}{kind:?}"))) {
                registry.for_each_destination(kind, |address, owner| {
                    tell((
                        Some(notice(Subject::Destination, owner, Some(address), Properties::default())),
                        Properties::default(),
                    ));
                });
            }
        }
        let mut present = BTreeMap::new();
        for topic in topics {
            registry.presences.names_matching(&topic.name, &mut |subjects| {
                present.extend(subjects.iter().map(|(number, subject)| (*number, (subject, subjects.len()))));
            });
        }
        present.into_values().for_each(|(subject, count)| tell(counted(subject.clone(), count)));
    }

    /// Publishes an advisory, which is only made if somebody listens.
    fn advise(
        &self,
        registry: &Registry,
        topic: String,
        about: impl FnOnce() -> (Option<Notice>, Properties),
        turn: &mut Turn,
    ) {
        let listeners = registry.listeners(Address::topic(topic));
        if listeners.has_subscribers() {
            let (subject, properties) = about();
            let message = self.advisory(listeners.address.clone(), subject, properties, turn.now_ms);
            listeners.publish(&[message], None, &self.storage, turn);
        }
    }

    fn advisory(
        &self,
        topic: Address,
        subject: Option<Notice>,
        mut properties: Properties,
        now_ms: u64,
    ) -> Arc<Message> {
        properties.set("originBrokerName", self.name());
        properties.set("originBrokerId", self.id());
        if let Some((_, url)) = self.host().and_then(|host| host.connectors.first()) {
            properties.set("originBrokerURL", url.as_str());
        }
        let headers = Headers {
            message_type: Some("Advisory".into()),
            notice: subject.map(Box::new),
            properties,
            ..Headers::default()
        };
        Arc::new(Message::native(Envelope::new(topic, self.next_serial(), now_ms), &headers, &Body::None))
    }
}

/// A subject with the number of its kind on its destination.
fn counted(subject: Notice, count: usize) -> (Option<Notice>, Properties) {
    let name = match subject.subject {
        Subject::Producer => Some("producerCount"),
        Subject::Consumer => Some("consumerCount"),
        _ => None,
    };
    (Some(subject), Properties(name.map(|name| (name.to_owned(), Value::Int(count as i32))).into_iter().collect()))
}
