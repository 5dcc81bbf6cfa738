//! Writes what the broker's clients publish to a topic, for the peers that subscribe to it.

use std::collections::VecDeque;

use trunkline_broker::{Client, ConsumerId, Delivery, Outcome, Subscribe, Subscription, SubscriptionName};
use trunkline_dds::INFINITE;
use trunkline_message::Address;
use trunkline_peer::Error;
use trunkline_peer::topics::Publisher;

use super::Domain;
use super::lending::envelope_of;
use crate::limits::OUTLET_CREDIT;
use crate::turn::Turn;

pub(super) struct Outlet {
    publisher: Publisher,
    /// `None` without the right to read. The writer is there all the same, since subscribers wait for it.
    consumer: Option<ConsumerId>,
    waiting: VecDeque<Delivery>,
}

impl Outlet {
    /// It subscribes first, so that a peer which sees the writer misses nothing.
    pub fn open(domain: &Domain, address: &Address, client: Option<&mut Client>) -> Result<Self, Error> {
        let mut publisher = Publisher::new(&domain.participant, address)?;
        let consumer = client.and_then(|client| {
            let name = SubscriptionName::of_outlet(format!("DDS peers {} {}", client.connection_id(), address.name));
            let subscription = Some(Subscription { name, durable: false, shared: false });
            let request = Subscribe { subscription, no_local: true, ..Subscribe::new(address.clone(), OUTLET_CREDIT) };
            let warn = |error: &_| {
                tracing::warn!("DDS: peers get nothing from the broker: {}", format!("{error}").escape_debug())
            };
            client.subscribe(&request).inspect_err(warn).ok()
        });
        publisher.open(INFINITE)?;
        Ok(Self { publisher, consumer, waiting: VecDeque::new() })
    }

    pub fn is(&self, consumer: ConsumerId) -> bool {
        self.consumer == Some(consumer)
    }

    pub fn add(&mut self, deliveries: Vec<Delivery>) {
        self.waiting.extend(deliveries);
    }

    pub fn write(&mut self, client: &mut Client, turn: &Turn<'_>) {
        let mut done = Vec::new();
        while let Some(first) = self.waiting.front() {
            let offer = |envelope| self.publisher.offer(&envelope, turn.waker).map_err(|error| error.cause);
            match envelope_of(first).and_then(offer) {
                Ok(false) => break,
                Ok(true) => {}
                Err(cause) => tracing::warn!("DDS: a message does not reach peers: {}", cause.escape_debug()),
            }
            done.extend(self.waiting.pop_front().map(|delivery| delivery.receipt));
        }
        if let Some(consumer) = self.consumer.filter(|_| !done.is_empty()) {
            client.settle(&done, &Outcome::Accepted);
            client.grant(consumer, done.len() as u32);
        }
    }

    pub fn close(self, client: &mut Client) {
        self.consumer.into_iter().for_each(|consumer| client.close_consumer(consumer, Vec::new()));
    }
}
