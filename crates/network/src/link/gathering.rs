//! Makes one batch of what a link's consumers have been given.

use std::collections::HashMap;
use std::sync::Arc;

use trunkline_broker::{Delivery, Receipt};
use trunkline_message::{Message, Serial};

use crate::NodeId;
use crate::limits::{BATCH_BYTES_MAX, BATCH_MESSAGES_MAX};
use crate::parcel::{Parcel, Way};

#[derive(Default)]
pub(super) struct Gathering {
    pub parcels: Vec<Parcel>,
    pub receipts: Vec<Receipt>,
    size_bytes: usize,
    /// Where each topic's message is among the parcels.
    published: HashMap<Serial, usize>,
    /// The last parcel for each broker.
    last: HashMap<NodeId, usize>,
}

impl Gathering {
    pub fn is_full(&self) -> bool {
        self.parcels.len() >= BATCH_MESSAGES_MAX || self.size_bytes >= BATCH_BYTES_MAX
    }

    pub fn add(&mut self, delivery: Delivery, way: Way) {
        self.size_bytes += delivery.message.bytes().len();
        self.receipts.push(delivery.receipt);
        self.parcels.push(Parcel { way, message: delivery.message });
    }

    /// A message that is in the batch already, for another broker, is not added again, unless it would overtake.
    pub fn add_published(&mut self, delivery: Delivery, broker: NodeId) {
        let (serial, last) = (delivery.message.envelope.serial, self.last.get(&broker).copied());
        let known = self.published.get(&serial).copied().filter(|at| Some(*at) > last);
        let at = match known.map(|at| (at, &mut self.parcels[at])) {
            Some((at, Parcel { way: Way::Topic(brokers), message })) if is_same(message, &delivery.message) => {
                brokers.push(broker);
                self.receipts.push(delivery.receipt);
                at
            }
            _ => {
                self.published.insert(serial, self.parcels.len());
                self.add(delivery, Way::Topic(vec![broker]));
                self.parcels.len() - 1
            }
        };
        self.last.insert(broker, at);
    }
}

/// Routes make copies that differ and have one serial.
fn is_same(left: &Arc<Message>, right: &Arc<Message>) -> bool {
    Arc::ptr_eq(left, right)
        || (&left.envelope, left.amendments(), left.bytes()) == (&right.envelope, right.amendments(), right.bytes())
}
