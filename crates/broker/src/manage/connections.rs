//! Connections, with their consumers and producers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;
use trunkline_message::Address;

use super::Source;
use crate::consumer::Consumer;
use crate::outbox::Outbox;
use crate::queue::{Load, QueueCell, QueueId};
use crate::{Broker, BrokerError, ConsumerId};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ConnectionReport {
    pub id: u64,
    pub protocol: &'static str,
    /// The peer's address and port.
    pub address: String,
    pub connected_ms: u64,
    /// The id that its protocol or the broker gave it, as advisories show it.
    pub connection_id: String,
    pub client_id: Option<String>,
    pub user: Option<String>,
    /// Without those of advisories.
    pub consumers: u64,
    pub producers: u64,
    /// Messages that it has sent.
    pub sent: u64,
    /// Messages that it has been given.
    pub delivered: u64,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ConsumerReport {
    pub id: u64,
    /// Its id in its own protocol.
    pub label: String,
    /// None for a consumer inside the broker.
    pub connection: Option<ConnectionReport>,
    /// Such as `queue://orders`; several have commas between them.
    pub destination: String,
    #[serde(skip)]
    pub address: Address,
    pub selector: Option<String>,
    /// The name of its subscription, if that has one.
    pub subscription: Option<String>,
    pub browser: bool,
    pub exclusive: bool,
    pub retroactive: bool,
    pub priority: i32,
    /// The credit that it began with; 0 if it asks for messages as it goes.
    pub prefetch: u32,
    /// How many more messages it takes before it acknowledges or asks.
    pub credit: u32,
    pub delivered: u64,
    pub unacknowledged: u64,
    /// When it was given the earliest of those.
    pub unacknowledged_since_ms: Option<u64>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ProducerReport {
    pub id: String,
    pub destination: String,
}

/// Each queue's loads, so that a queue is gone through once for all its consumers.
#[derive(Default)]
struct Loads(FxHashMap<QueueId, FxHashMap<ConsumerId, Load>>);

impl Broker {
    pub fn connections(&self) -> Vec<ConnectionReport> {
        self.management.roster.all().iter().filter_map(|outbox| describe_connection(outbox)).collect()
    }

    pub fn connection(&self, id: u64) -> Option<ConnectionReport> {
        describe_connection(&*self.management.roster.get(id)?)
    }

    /// Has a connection close. What it holds goes back to its queues. Returns false if there is none.
    pub fn dismiss(&self, id: u64) -> bool {
        let dismiss = |outbox: &Arc<Outbox>| {
            outbox.profile.is_dismissed.store(true, Relaxed);
            outbox.waker.wake_by_ref();
        };
        self.management.roster.get(id).inspect(dismiss).is_some()
    }

    pub fn producers_of_connection(&self, id: u64) -> Vec<ProducerReport> {
        let Some(outbox) = self.management.roster.get(id) else { return Vec::new() };
        let describe =
            |(id, address): (&String, &Address)| ProducerReport { id: id.clone(), destination: address.to_string() };
        outbox.profile.facts().producers.iter().map(describe).collect()
    }

    /// Those of one connection, or of all.
    pub fn consumers_of_connection(&self, id: Option<u64>) -> Vec<ConsumerReport> {
        let roster = &self.management.roster;
        let mut consumers = Vec::new();
        for outbox in id.map_or_else(|| roster.all(), |id| roster.get(id).into_iter().collect()) {
            consumers.extend(outbox.profile.facts().consumers.values().filter_map(std::sync::Weak::upgrade));
        }
        let mut loads = Loads::default();
        let describe = |consumer: &Arc<Consumer>| {
            let cells = consumer.queues.lock().clone();
            self.describe_consumer(consumer, &cells, &mut loads)
        };
        consumers.iter().map(describe).collect()
    }

    /// What each has not acknowledged is counted for this source alone.
    pub fn consumers_of(&self, source: &Source) -> Result<Vec<ConsumerReport>, BrokerError> {
        let (cells, mut loads) = ([self.cell_of(source)?], Loads::default());
        let consumers = cells[0].lock(&self.storage).consumers();
        Ok(consumers.iter().map(|consumer| self.describe_consumer(consumer, &cells, &mut loads)).collect())
    }

    fn describe_consumer(&self, consumer: &Consumer, cells: &[Arc<QueueCell>], loads: &mut Loads) -> ConsumerReport {
        let (request, mut sum) = (&consumer.request, Load::default());
        let mut destination = request.destination.to_string();
        for cell in cells {
            let of_queue = loads.0.entry(cell.id).or_insert_with(|| cell.lock(&self.storage).loads());
            let load = of_queue.get(&consumer.id).copied().unwrap_or_default();
            sum = Load { count: sum.count + load.count, since_ms: sum.since_ms.into_iter().chain(load.since_ms).min() };
            if cell.is_wide && cells.len() == 1 {
                let topics = self.registry.read().topics_of(cell);
                destination = topics.iter().map(Address::to_string).collect::<Vec<_>>().join(",");
            }
        }
        ConsumerReport {
            id: consumer.id.0,
            label: consumer.label.to_string(),
            connection: describe_connection(&consumer.outbox),
            destination,
            address: request.destination.clone(),
            selector: request.selector.clone().filter(|text| !text.trim().is_empty()),
            subscription: request.subscription.as_ref().map(|named| named.name.name.clone()),
            browser: request.browser,
            exclusive: request.exclusive,
            retroactive: request.retroactive,
            priority: request.priority,
            prefetch: request.credit,
            credit: consumer.credit(),
            delivered: consumer.delivered.load(Relaxed),
            unacknowledged: sum.count,
            unacknowledged_since_ms: sum.since_ms,
        }
    }
}

pub(super) fn describe_connection(outbox: &Outbox) -> Option<ConnectionReport> {
    let (profile, facts) = (&outbox.profile, outbox.profile.facts());
    (facts.id != 0).then(|| ConnectionReport {
        id: facts.id,
        protocol: facts.protocol,
        address: facts.address.clone(),
        connected_ms: facts.connected_ms,
        connection_id: facts.connection_id.clone(),
        client_id: facts.client_id.clone(),
        user: facts.user.clone(),
        consumers: facts.consumers.len() as u64,
        producers: facts.producers.len() as u64,
        sent: profile.sent.load(Relaxed),
        delivered: profile.delivered.load(Relaxed),
    })
}

impl ConnectionReport {
    /// Such as `billing-1 (STOMP from 10.0.0.7:51234)`.
    pub(super) fn in_words(&self) -> String {
        let name = self.client_id.as_ref().or(self.user.as_ref()).unwrap_or(&self.connection_id);
        format!("{name} ({} from {})", self.protocol, self.address)
    }
}
