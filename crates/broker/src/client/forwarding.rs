//! What a link needs to hand messages to another broker.

use std::sync::Arc;

use trunkline_message::Address;

use super::consuming::Consuming;
use super::{Barrier, Client, Subscribe};
use crate::consumer::Consumer;
use crate::{Appetite, BrokerError, Consignment, ConsumerId, Rank, Receipt, Sieve};

impl Client {
    /// Makes the trunk to a broker, or deletes it with its messages.
    pub fn set_trunk(&mut self, broker: u64, exists: bool) -> Result<(), BrokerError> {
        self.broker.set_trunk(broker, exists, &mut self.turn)
    }

    /// Makes or removes what stands here for another broker's temporary destination.
    pub fn set_mirror(&mut self, address: &Address, exists: bool) -> Result<(), BrokerError> {
        self.broker.set_mirror(address, exists, &mut self.turn)
    }

    /// Consumes from the trunk to a broker. It is not listed or announced.
    pub fn drain_trunk(&mut self, broker: u64, credit: u32, sieve: Option<Sieve>) -> Result<ConsumerId, BrokerError> {
        let trunk = self.broker.registry.read().trunk(broker);
        let trunk = trunk.ok_or_else(|| BrokerError::NoSuchSubscription(format!("{broker:016x}")))?;
        let request = Subscribe { sieve, is_remote: true, ..Subscribe::new(trunk.definition.address().clone(), 0) };
        let id = ConsumerId(self.broker.next_number());
        let consumer =
            Arc::new(Consumer::new(id, "trunk".into(), self.outbox.clone(), &request, None, Rank::default()));
        consumer.add_credit(credit);
        trunk.lock(&self.broker.storage).attach(&consumer, &mut self.turn);
        self.consumers.insert(id, Consuming::unlisted(consumer));
        Ok(id)
    }

    pub fn appetite(&self, id: ConsumerId) -> Option<Appetite> {
        self.consumers.get(&id).map(|consuming| Appetite::of(&consuming.consumer))
    }

    /// Keeps deliveries from everybody, whatever becomes of their consumers. If the consignment is logged, they may
    /// leave once a [`Self::barrier`] is passed. No two have the same label.
    pub fn consign(&mut self, label: Vec<u8>, receipts: &[Receipt]) -> Result<Consignment, BrokerError> {
        let runs = receipts.chunk_by(|left, right| left.queue == right.queue);
        let deliveries = runs.filter_map(|run| Some((self.queue_of(run[0])?, run))).collect();
        Consignment::claim(label, deliveries, &self.broker, &mut self.turn)
    }

    /// Removes messages that have arrived. After an error it can be tried again.
    pub fn discharge(&mut self, consignment: &Consignment) -> Result<(), BrokerError> {
        consignment.discharge(&self.broker, &mut self.turn)
    }

    /// Puts back messages that have not arrived, and never will. After an error it can be tried again.
    pub fn recall(&mut self, consignment: &Consignment) -> Result<(), BrokerError> {
        consignment.recall(&self.broker, &mut self.turn)
    }

    /// Like [`Self::barrier`], for what all connections have done.
    pub fn barrier_of_all(&mut self) -> Result<Barrier, BrokerError> {
        self.turn.rely_on_log();
        self.barrier()
    }
}
