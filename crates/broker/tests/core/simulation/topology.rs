//! The destinations of a simulation, and where a message sent to each should end up.

use trunkline_broker::{Subscribe, Subscription, SubscriptionName};
use trunkline_message::{Address, AddressKind};

use crate::harness::{DEAD_LETTER_QUEUE, Spec, colour_selector};

/// Something that holds messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Queue(&'static str),
    Durable { name: &'static str, topic: &'static str, colour: Option<u64> },
}

pub const DEAD_LETTERS: Source = Source::Queue(DEAD_LETTER_QUEUE);
/// This topic has one subscription, so that deleting it is one step.
pub const LONE_TOPIC: &str = "alerts";

/// The dead-letter queue is last, since the others feed it.
pub const SOURCES: [Source; 6] = [
    Source::Queue("orders"),
    Source::Queue("jobs"),
    Source::Durable { name: "all", topic: "news", colour: None },
    Source::Durable { name: "some", topic: "news", colour: Some(1) },
    Source::Durable { name: "lone", topic: LONE_TOPIC, colour: None },
    DEAD_LETTERS,
];

/// Addresses to send to, as queues unless they say otherwise.
pub const TARGETS: [&str; 7] =
    ["orders", "orders", "jobs", "orders,jobs", "topic://news", "topic://alerts", "jobs,topic://news,topic://alerts"];

impl Source {
    pub fn address(self) -> Address {
        match self {
            Self::Queue(name) => Address::queue(name),
            Self::Durable { topic, .. } => Address::topic(topic),
        }
    }

    pub fn subscription_name(self) -> Option<SubscriptionName> {
        let Self::Durable { name, .. } = self else { return None };
        Some(SubscriptionName { client_id: None, name: name.into() })
    }

    /// A subscription has its own selector, so `colour` applies to queues only.
    pub fn request(self, colour: Option<u64>, credit: u32) -> Subscribe {
        let colour = if let Self::Durable { colour, .. } = self { colour } else { colour };
        Subscribe {
            selector: colour_selector(colour),
            subscription: self.subscription_name().map(|name| Subscription { name, durable: true, shared: true }),
            ..Subscribe::new(self.address(), credit)
        }
    }

    pub fn wants(self, spec: &Spec) -> bool {
        let own = self.address();
        let is_named = spec.destination == own
            || (spec.destination.kind == AddressKind::Queue
                && spec.destination.name.split(',').any(|member| Address::parse(member, AddressKind::Queue) == own));
        is_named && if let Self::Durable { colour, .. } = self { spec.has_colour(colour) } else { true }
    }
}
