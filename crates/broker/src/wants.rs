//! What a broker's own clients ask for, as a network of brokers needs to know it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use trunkline_message::{Address, AddressKind};

use crate::consumer::Consumer;
use crate::errand::Service;
use crate::{Broker, ConsumerId, Rank, Topic};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Want {
    /// One destination or pattern, and no composite.
    pub destination: Address,
    pub selector: Option<String>,
    pub kind: WantKind,
    /// Of an exclusive consumer.
    pub rank: Option<Rank>,
    /// See [`crate::Subscribe::via`].
    pub via: Vec<String>,
}

/// The discriminants are stored, and sent to other brokers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum WantKind {
    /// A queue's consumer, or a subscription that ends with its consumer.
    Consumer = 0,
    Exclusive = 1,
    Durable = 2,
    /// No demand: the temporary destination exists.
    Temporary = 3,
}

pub struct WantChange {
    /// Names a consumer, a subscription or a temporary destination. A later change replaces an earlier one.
    pub holder: (u64, Address),
    /// `None` once it has gone.
    pub want: Option<Want>,
    /// For a queue's consumer.
    pub appetite: Option<Appetite>,
}

/// Whether a destination is about one broker, so that no link carries it.
pub fn stays_local(address: &Address) -> bool {
    Service::at(address).is_some() || (address.kind == AddressKind::Topic && Topic::is_reserved(&address.name))
}

/// Tells how many more messages a queue's consumer would take now.
#[derive(Clone)]
pub struct Appetite {
    pub consumer: ConsumerId,
    of: Weak<Consumer>,
}

impl Appetite {
    pub(crate) fn of(consumer: &Arc<Consumer>) -> Self {
        Self { consumer: consumer.id, of: Arc::downgrade(consumer) }
    }

    /// Where another consumer is exclusive, that one's room counts, since it will get whatever is brought.
    pub fn measure(&self, broker: &Broker) -> u32 {
        let Some(consumer) = self.of.upgrade() else { return 0 };
        let sole = match &consumer.queues.lock()[..] {
            [sole] => Some(sole.clone()),
            _ => None,
        };
        match sole {
            Some(queue) => queue.lock(&broker.storage).served_for(consumer).map_or(0, |served| room_of(&served)),
            None => room_of(&consumer),
        }
    }
}

/// Credit that is unused means that nothing suitable waits. A consumer that polls counts once for a poll in vain.
fn room_of(consumer: &Consumer) -> u32 {
    if consumer.outbox.has_room(0) { consumer.credit().max(consumer.went_empty.swap(false, Relaxed).into()) } else { 0 }
}
