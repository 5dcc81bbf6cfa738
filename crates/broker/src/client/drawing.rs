//! A consumer that holds no credit, and draws from its subscription when it is ready. Until then every message stays
//! subject to the subscription's [`crate::Terms`].

use trunkline_message::Message;

use super::Client;
use crate::plan::Submission;
use crate::{BrokerError, ConsumerId, SubscriptionName};

impl Client {
    /// How many messages wait for a consumer. If fewer than `wanted` do, the connection is woken once enough do.
    pub fn watch(&mut self, id: ConsumerId, wanted: u64) -> u64 {
        let queue = self.consumers.get(&id).and_then(|it| it.consumer.queues.lock().first().cloned());
        queue.map_or(0, |queue| queue.lock(&self.broker.storage).watch(wanted, &self.outbox.waker))
    }

    /// Has up to `count` messages delivered, or about a megabyte of them. Returns how many are on their way as events.
    pub fn draw(&mut self, id: ConsumerId, count: u32) -> u32 {
        let Some(consumer) = self.consumers.get(&id).map(|consuming| &consuming.consumer) else { return 0 };
        let Some(queue) = consumer.queues.lock().first().cloned() else { return 0 };
        let drawn = queue.lock(&self.broker.storage).draw(consumer, count, &mut self.turn);
        self.broker.finish(&mut self.turn);
        drawn
    }

    /// Whether some of what it has drawn has yet to come. The connection is woken when it does.
    pub fn is_drawing(&self, id: ConsumerId) -> bool {
        self.outbox.has_any_for(id)
    }

    /// Gives a message to one such subscription of its topic alone, if that still exists. It is never parked.
    pub fn send_only_to(&mut self, name: &SubscriptionName, mut message: Message) -> Result<(), BrokerError> {
        self.vet(&mut message, false)?;
        self.apply_gathered();
        let Some(queue) = self.broker.registry.read().steered(name) else { return Ok(()) };
        let mut submission = Submission { berth: Some(queue.id), ..Submission::new(message.into()) };
        submission.arrival.is_refusable = false;
        match self.attempt_send(&submission) {
            Err(BrokerError::NoSuchDestination(_)) => Ok(()),
            result => result.map(drop),
        }
    }
}
