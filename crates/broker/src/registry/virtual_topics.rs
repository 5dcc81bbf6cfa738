//! Which queues a virtual topic feeds. A group's consumer names one topic, or a pattern of them: then the pattern is
//! itself the name of a queue, which collects for the topics that the group has no other queue for.

use std::sync::Arc;

use trunkline_message::{Address, AddressKind, Message};

use super::{Destination, Registry};
use crate::queue::QueueCell;
use crate::turn::Turn;
use crate::{Broker, BrokerError, VirtualTopic, pattern};

impl VirtualTopic {
    /// The topic or the pattern that a group's queue collects from. `None` for any other name.
    fn source_of<'a>(&self, queue: &'a str) -> Option<&'a str> {
        let strip = |rest: &'a str, wanted| {
            let (segment, rest) = rest.split_once('.')?;
            (!pattern::is_wildcard(segment) && pattern::matches(wanted, segment)).then_some(rest)
        };
        let source = self.prefix.split_terminator('.').try_fold(queue, strip)?;
        pattern::overlap(source, &self.pattern).then_some(source)
    }
}

impl Registry {
    /// The queues that get what is sent to a topic, each once.
    pub(super) fn queues_fed_by(&self, topic: &Address, virtual_topics: &[VirtualTopic]) -> Vec<Arc<QueueCell>> {
        let (queues, mut fed) = (&self.destinations[AddressKind::Queue], Vec::new());
        let mut feed = |found: &Destination| fed.extend(found.queue.clone());
        let is_virtual =
            |rule: &&VirtualTopic| topic.kind == AddressKind::Topic && pattern::matches(&rule.pattern, &topic.name);
        for VirtualTopic { prefix, .. } in virtual_topics.iter().filter(is_virtual) {
            queues.names_matching(&format!("{prefix}{}", topic.name), &mut feed);
            // A pattern's consumer serves the topic's own queue too, and must not get the message from both.
            queues.below(prefix, &mut |group| {
                if group.get(&topic.name).is_none() {
                    group.patterns_matching(&topic.name, &mut feed);
                }
            });
        }
        fed.sort_unstable_by_key(|queue| queue.id);
        fed.dedup_by_key(|queue| queue.id);
        fed
    }
}

impl Broker {
    /// The virtual topic, or the pattern of them, that a queue collects from.
    fn virtual_source(&self, queue: &Address) -> Option<Address> {
        let virtual_topics = &self.routing.read().virtual_topics;
        let source = virtual_topics.iter().find_map(|topic| topic.source_of(&queue.name));
        source.filter(|_| queue.kind == AddressKind::Queue).map(Address::topic)
    }

    /// Gives a group's new queue what its topics have kept, as a new subscription gets it.
    pub(super) fn recover_for_group(
        &self,
        registry: &Registry,
        address: &Address,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let queue = registry.destination(address).and_then(|found| found.queue.as_ref());
        let Some((queue, source)) = queue.zip(self.virtual_source(address)) else { return Ok(()) };
        let virtual_topics = self.routing.read().virtual_topics.clone();
        let feeds_it = |message: &Message| {
            registry.queues_fed_by(&message.envelope.destination, &virtual_topics).iter().any(|fed| fed.id == queue.id)
        };
        let kept = self.kept.lock();
        self.kept.advance();
        self.recover((registry, &kept), &[source], queue, &feeds_it, turn)
    }

    /// Whether a pattern is also the name of a group's queue.
    pub(crate) fn is_pattern_queue(&self, address: &Address) -> bool {
        pattern::is_wildcard(&address.name) && self.virtual_source(address).is_some()
    }
}
