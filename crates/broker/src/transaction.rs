//! A local transaction: sends and acknowledgements that wait, and then take effect by one record.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use trunkline_message::{Address, Message};
use trunkline_store::{Claim, Index, Retained};

use crate::change::Arrival;
use crate::error::check_limit;
use crate::limits::{TRANSACTION_RESIDENT_BYTES_MAX, TRANSACTION_STEPS_MAX};
use crate::queue::{QueueCell, QueueId};
use crate::record::Record;
use crate::turn::Turn;
use crate::{Broker, BrokerError, Origin, Receipt};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TransactionId(pub(crate) u64);

/// A send that waits for the commit. It is routed then, so it reaches those who are subscribed at that time.
pub(crate) struct Staged {
    pub arrival: Arrival,
    pub destination: Address,
    pub origin: Option<Origin>,
}

pub(crate) struct Transaction {
    id: TransactionId,
    pub sends: Vec<Staged>,
    pub claims: BTreeMap<QueueId, (Arc<QueueCell>, Vec<Receipt>)>,
    /// A step that failed. Clients often send steps without waiting, so the commit has to report it.
    pub failure: Option<String>,
    step_count: usize,
    resident_bytes: usize,
}

impl Transaction {
    pub fn new(id: TransactionId) -> Self {
        Self { id, sends: Vec::new(), claims: BTreeMap::new(), failure: None, step_count: 0, resident_bytes: 0 }
    }

    pub fn stage(
        &mut self,
        message: Arc<Message>,
        origin: Option<Origin>,
        broker: &Broker,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        self.count_steps(1)?;
        let mut arrival = Arrival::new(message.clone());
        self.resident_bytes += arrival.entry.message_weight_bytes();
        if self.resident_bytes > TRANSACTION_RESIDENT_BYTES_MAX {
            if arrival.persistent {
                arrival.entry.record = broker.pins.append(self.id, &message, turn)?;
            }
            arrival.entry.evict(&broker.storage);
        }
        self.sends.push(Staged { arrival, destination: message.envelope.destination.clone(), origin });
        Ok(())
    }

    pub fn claim(&mut self, queue: &Arc<QueueCell>, receipts: &[Receipt], broker: &Broker) -> Result<(), BrokerError> {
        self.count_steps(receipts.len())?;
        queue.lock(&broker.storage).claim(receipts);
        self.claims.entry(queue.id).or_insert_with(|| (queue.clone(), Vec::new())).1.extend(receipts);
        Ok(())
    }

    /// Ends the transaction, giving back whatever a commit has not taken.
    pub fn end(self, broker: &Broker, turn: &mut Turn) {
        for (queue, receipts) in self.claims.values() {
            queue.lock(&broker.storage).unclaim(receipts, turn);
        }
        if self.resident_bytes > TRANSACTION_RESIDENT_BYTES_MAX {
            broker.pins.0.lock().remove(&self.id);
        }
    }

    fn count_steps(&mut self, count: usize) -> Result<(), BrokerError> {
        self.step_count += count;
        check_limit("the number of sends and acknowledgements in a transaction", self.step_count, TRANSACTION_STEPS_MAX)
    }
}

/// The records that hold open transactions' messages. No queue refers to them yet, so checkpoints ask here.
#[derive(Default)]
pub(crate) struct Pins(Mutex<FxHashMap<TransactionId, Vec<Index>>>);

impl Pins {
    fn append(&self, id: TransactionId, message: &Message, turn: &mut Turn) -> Result<Index, BrokerError> {
        // Appending under the lock leaves no moment at which a checkpoint could miss the record.
        let mut pins = self.0.lock();
        let index = turn.append(Claim::Ordinary, Record::default(), Some(message))?;
        pins.entry(id).or_default().push(index);
        Ok(index)
    }

    pub fn retained(&self) -> Retained {
        self.0.lock().values().flatten().copied().collect()
    }
}
