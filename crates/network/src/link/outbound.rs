//! The batches that a link sends. One with a persistent message leaves only once the log says that it may have.

use std::collections::VecDeque;

use trunkline_broker::{Barrier, BrokerError, Client, Consignment, Delivery, Event};
use trunkline_message::Address;

use super::gathering::Gathering;
use super::proxies::Proxies;
use crate::NodeId;
use crate::frame::{Demand, Frame};
use crate::limits::{UNSETTLED_BATCHES_MAX, UNSETTLED_BYTES_MAX};
use crate::mesh::{Purpose, label_of};
use crate::parcel::{Batch, Way};

struct Unsettled {
    sequence: u64,
    consignment: Consignment,
    size_bytes: usize,
    parcel_count: u64,
}

pub(super) struct Outbound {
    peer: NodeId,
    pub epoch: Option<u64>,
    last_sequence: u64,
    unsettled: VecDeque<Unsettled>,
    unsettled_bytes: usize,
    /// Of the unsettled that have left.
    sent_bytes: usize,
    /// The last of the unsettled, which have not left.
    unsent: VecDeque<(Barrier, Batch)>,
}

impl Outbound {
    pub fn new(peer: NodeId) -> Self {
        Self {
            peer,
            epoch: None,
            last_sequence: 0,
            unsettled: VecDeque::new(),
            unsettled_bytes: 0,
            sent_bytes: 0,
            unsent: VecDeque::new(),
        }
    }

    /// Makes batches of what the link's consumers have been given, until the window is full. One event may make many.
    pub fn gather(&mut self, proxies: &Proxies, client: &mut Client) -> Result<(), String> {
        let failure = |error| format!("messages cannot be handed over: {error}");
        let mut gathering = Gathering::default();
        while has_room(self.unsettled.len(), self.unsettled_bytes)
            && let Some(event) = client.next_event()
        {
            let Event::Deliveries { consumer, queue, deliveries } = event else { continue };
            let Some(proxy) = proxies.purpose_of(consumer) else { continue };
            if matches!(proxy.0, Purpose::Trunk(_)) {
                client.grant(consumer, deliveries.len() as u32);
            }
            for delivery in deliveries {
                add(delivery, proxy, queue.as_ref(), &mut gathering);
                if gathering.is_full() {
                    self.consign(std::mem::take(&mut gathering), client).map_err(failure)?;
                }
            }
        }
        if gathering.parcels.is_empty() { Ok(()) } else { self.consign(gathering, client).map_err(failure) }
    }

    /// Writes the next batch, if it may leave.
    pub fn release(&mut self, client: &Client, out: &mut Vec<u8>) -> bool {
        let sent_count = self.unsettled.len() - self.unsent.len();
        let is_open = has_room(sent_count, self.sent_bytes);
        let Some((_, batch)) = self.unsent.pop_front_if(|(barrier, _)| is_open && client.has_passed(*barrier)) else {
            return false;
        };
        self.sent_bytes += self.unsettled[sent_count].size_bytes;
        Frame::Batch(batch).encode(out);
        true
    }

    /// Returns how many messages have arrived.
    pub fn acknowledge(&mut self, sequence: u64, client: &mut Client) -> Result<u64, String> {
        if sequence > self.last_sequence - self.unsent.len() as u64 {
            return Err("the other broker broke the protocol: it confirmed what it was not sent".into());
        }
        let mut count = 0;
        while let Some(first) = self.unsettled.front().filter(|first| first.sequence <= sequence) {
            client.discharge(&first.consignment).map_err(|error| format!("messages cannot be removed: {error}"))?;
            (count, self.unsettled_bytes) = (count + first.parcel_count, self.unsettled_bytes - first.size_bytes);
            self.sent_bytes -= first.size_bytes;
            self.unsettled.pop_front();
        }
        Ok(count)
    }

    /// Puts back what has not left, and returns the rest.
    pub fn abandon(&mut self, client: &mut Client) -> Vec<(u64, Consignment)> {
        let last_sent = self.last_sequence - self.unsent.len() as u64;
        let is_in_doubt = |batch: &Unsettled| batch.sequence <= last_sent || client.recall(&batch.consignment).is_err();
        self.unsettled.drain(..).filter(is_in_doubt).map(|batch| (batch.sequence, batch.consignment)).collect()
    }

    fn consign(&mut self, gathering: Gathering, client: &mut Client) -> Result<(), BrokerError> {
        let sequence = self.last_sequence + 1;
        let consignment =
            client.consign(label_of(self.peer, self.epoch.unwrap_or_default(), sequence), &gathering.receipts)?;
        let batch = Batch { sequence, is_logged: consignment.is_logged, parcels: gathering.parcels };
        let barrier = if batch.is_logged { client.barrier() } else { Ok(Barrier::default()) };
        let (size_bytes, parcel_count) = (batch.size_bytes(), batch.parcels.len() as u64);
        (self.last_sequence, self.unsettled_bytes) = (sequence, self.unsettled_bytes + size_bytes);
        self.unsettled.push_back(Unsettled { sequence, consignment, size_bytes, parcel_count });
        self.unsent.push_back((*barrier.as_ref().unwrap_or(&Barrier::default()), batch));
        barrier.map(drop)
    }
}

fn has_room(batch_count: usize, size_bytes: usize) -> bool {
    batch_count < UNSETTLED_BATCHES_MAX && size_bytes < UNSETTLED_BYTES_MAX
}

fn add(delivery: Delivery, (purpose, flow): &(Purpose, u64), queue: Option<&Address>, gathering: &mut Gathering) {
    match (purpose, queue) {
        (Purpose::Trunk(broker), _) => gathering.add_published(delivery, *broker),
        (Purpose::Queue(demand), Some(queue)) => {
            let redeliveries = delivery.redeliveries.try_into().unwrap_or(u16::MAX);
            let is_static = matches!(demand, Demand::Static(_));
            gathering.add(delivery, Way::Queue { queue: queue.clone(), flow: *flow, is_static, redeliveries });
        }
        (Purpose::Queue(_), None) => {}
    }
}
