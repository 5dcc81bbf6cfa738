//! The terms that an adapter may set for a subscription of its own, where a selector and a policy are not enough.

use std::sync::Arc;

use trunkline_message::Message;

use crate::turn::Turn;
use crate::{Broker, SubscriptionName};

/// The client id of the subscriptions that take terms.
const STEERED_CLIENT_ID: &str = "$channel";

/// Terms are not stored. What arrives before they are set is sorted as it leaves, and keeps the message's own priority.
#[derive(Clone)]
pub struct Terms {
    pub sorter: Arc<dyn Sorter>,
    pub order: Order,
    pub discard: Discard,
    /// Most messages that wait. One more makes one go.
    pub discard_above: Option<u64>,
    /// While so many wait, a sender's message is refused.
    pub refuse_at: Option<u64>,
}

/// It is called under queues' locks, so it must not call the broker.
pub trait Sorter: Send + Sync {
    /// `None` if the subscription does not want the message.
    fn sort(&self, message: &Message, now_ms: u64) -> Option<Standing>;
}

/// What a message is to one subscription.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Standing {
    /// Higher is more urgent. 0 is level with JMS's default.
    pub priority: i16,
    /// When it expires; 0 for never.
    pub deadline_ms: u64,
}

/// Which message is delivered first. Equals keep their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Arrival,
    Priority,
    /// Those that have none come last.
    Deadline,
}

/// Which message goes when too many wait. The one that has just arrived is among them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Discard {
    Oldest,
    Newest,
    LowestPriority,
    EarliestDeadline,
}

impl SubscriptionName {
    /// Names a subscription that takes [`Terms`].
    pub fn of_steered(name: String) -> Self {
        Self { client_id: Some(STEERED_CLIENT_ID.to_owned()), name }
    }

    pub(crate) fn is_steered(&self) -> bool {
        self.client_id.as_deref() == Some(STEERED_CLIENT_ID)
    }
}

impl Broker {
    /// Sets a subscription's terms, and discards what they leave no room for.
    pub fn steer(&self, name: &SubscriptionName, terms: Terms, now_ms: u64) {
        let Some(queue) = self.registry.read().steered(name) else { return };
        let mut turn = Turn::new(self.storage.clone(), now_ms);
        queue.lock(&self.storage).steer(terms);
        while queue.lock(&self.storage).restore_rules(&mut turn) {
            self.finish(&mut turn);
        }
        self.finish(&mut turn);
    }

    /// The subscriptions that take terms.
    pub fn steered_subscriptions(&self) -> Vec<SubscriptionName> {
        self.registry.read().subscription_names().filter(|name| name.is_steered()).cloned().collect()
    }

    /// The number by which management knows such a subscription, and its counts.
    pub fn steered_counts(&self, name: &SubscriptionName) -> Option<(u64, crate::manage::Counts)> {
        let queue = self.registry.read().steered(name)?;
        Some((queue.id.0, queue.lock(&self.storage).counts()))
    }
}
