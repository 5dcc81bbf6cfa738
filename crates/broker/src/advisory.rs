//! Advisories: messages about the broker's own state, on the topics where ActiveMQ publishes them.

use std::sync::Arc;

use trunkline_message::{Address, AddressKind, Body, Envelope, Headers, Message, Notice, Properties, Subject};

use crate::queue::{Entry, QueueCell};
use crate::registry::Registry;
use crate::turn::Turn;
use crate::{Broker, pattern};

const PREFIX: &str = "ActiveMQ.Advisory.";

pub(crate) fn is_advisory(address: &Address) -> bool {
    address.kind == AddressKind::Topic && address.name.starts_with(PREFIX)
}

fn destination_topic(kind: AddressKind) -> &'static str {
    match kind {
        AddressKind::Queue => "ActiveMQ.Advisory.Queue",
        AddressKind::Topic => "ActiveMQ.Advisory.Topic",
        AddressKind::TempQueue => "ActiveMQ.Advisory.TempQueue",
        AddressKind::TempTopic => "ActiveMQ.Advisory.TempTopic",
    }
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
        let topic = Address::topic(destination_topic(address.kind));
        let route = registry.topic_route(&topic);
        if !route.is_empty() {
            route.publish(
                &[self.destination_advisory(topic, address, owner, present, turn.now_ms)],
                None,
                &self.storage,
                turn,
            );
            // At once, since a Java client refuses to reply to a temporary destination that it has not heard of.
            std::mem::take(&mut turn.to_dispatch).iter().for_each(|queue| queue.lock(&self.storage).dispatch(turn));
        }
    }

    /// Tells a new listener on `topics` about the destinations that already exist.
    pub(crate) fn replay_advisories(
        &self,
        registry: &Registry,
        topics: &[Address],
        listener: &Arc<QueueCell>,
        turn: &mut Turn,
    ) {
        for kind in [AddressKind::Queue, AddressKind::Topic, AddressKind::TempQueue, AddressKind::TempTopic] {
            let topic = destination_topic(kind);
            if !topics.iter().any(|wanted| is_advisory(wanted) && pattern::matches(&wanted.name, topic)) {
                continue;
            }
            registry.for_each_destination(kind, |address, owner| {
                let message = self.destination_advisory(Address::topic(topic), address, owner, true, turn.now_ms);
                let mut queue = listener.lock(&self.storage);
                let position = queue.next_position(message.envelope.priority);
                queue.enqueue(Entry { position, ..Entry::new(message) });
            });
        }
    }

    fn destination_advisory(
        &self,
        topic: Address,
        address: &Address,
        owner: &str,
        present: bool,
        now_ms: u64,
    ) -> Arc<Message> {
        let notice = Notice {
            subject: Subject::Destination,
            present,
            id: owner.to_owned(),
            address: Some(address.clone()),
            details: Properties::default(),
        };
        let headers =
            Headers { message_type: Some("Advisory".into()), notice: Some(Box::new(notice)), ..Headers::default() };
        Arc::new(Message::native(Envelope::new(topic, self.next_serial(), now_ms), &headers, &Body::None))
    }
}
