//! A transaction: sends and acknowledgements that wait, and then take effect by one record.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use trunkline_store::{Claim, Index, Retained};

use crate::error::check_limit;
use crate::limits::{TRANSACTION_RESIDENT_BYTES_MAX, TRANSACTION_STEPS_MAX};
use crate::plan::{Planner, Sender, Submission};
use crate::queue::{Entry, QueueCell, QueueId};
use crate::record::Record;
use crate::registry::Routes;
use crate::turn::Turn;
use crate::{Broker, BrokerError, Receipt, Xid};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TransactionId(pub(crate) u64);

impl fmt::Display for TransactionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The form of ActiveMQ's local ids, the only one in which its Java client can show JMSXProducerTXID.
        write!(f, "TX:tl:{}", self.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Open,
    Prepared,
    Committed,
    RolledBack,
}

/// Shared, since several connections may work in one XA branch, and any may end it.
pub(crate) type SharedTransaction = Arc<Mutex<Transaction>>;

pub(crate) struct Transaction {
    pub id: TransactionId,
    pub xid: Option<Xid>,
    /// The connection that began it. Until it is prepared, it ends with that connection.
    pub source: u64,
    pub sender: Arc<Sender>,
    pub fate: Fate,
    /// They are routed at the commit, and so reach those who are subscribed then.
    pub sends: Vec<Submission>,
    pub claims: BTreeMap<QueueId, (Arc<QueueCell>, Vec<Receipt>)>,
    /// A step that failed. Clients often send steps without waiting, so the commit has to report it.
    pub failure: Option<String>,
    pub has_pins: bool,
    /// The queues that keep room for it while it is prepared.
    pub reserved_in: Vec<Arc<QueueCell>>,
    step_count: usize,
    resident_bytes: usize,
}

impl Transaction {
    pub fn new(broker: &Broker, xid: Option<Xid>, source: u64, sender: Arc<Sender>) -> Self {
        Self {
            id: TransactionId(broker.next_number()),
            xid,
            source,
            sender,
            fate: Fate::Open,
            sends: Vec::new(),
            claims: BTreeMap::new(),
            failure: None,
            has_pins: false,
            reserved_in: Vec::new(),
            step_count: 0,
            resident_bytes: 0,
        }
    }

    pub fn stage(&mut self, mut send: Submission, broker: &Broker, turn: &mut Turn) -> Result<(), BrokerError> {
        self.count_steps(1)?;
        self.resident_bytes += send.arrival.entry.message_weight_bytes();
        if self.resident_bytes > TRANSACTION_RESIDENT_BYTES_MAX {
            if send.arrival.persistent {
                self.has_pins = true;
                broker.pins.log(self.id, &mut send.arrival.entry, turn)?;
            }
            send.arrival.entry.evict(&broker.storage);
        }
        self.sends.push(send);
        Ok(())
    }

    pub fn claim(&mut self, queue: &Arc<QueueCell>, receipts: &[Receipt], broker: &Broker) -> Result<(), BrokerError> {
        self.count_steps(receipts.len())?;
        let (_, claimed) = self.claims.entry(queue.id).or_insert_with(|| (queue.clone(), Vec::new()));
        queue.lock(&broker.storage).claim(receipts, claimed);
        Ok(())
    }

    pub fn plan(&self, planner: &mut Planner<'_>, routes: &mut Routes) -> Result<(), BrokerError> {
        planner.transaction = Some(self.id);
        planner.change.may_use_reserve = self.sends.is_empty();
        for send in &self.sends {
            match routes.get(&send.destination, planner.broker, planner.turn) {
                Ok(route) => planner.submit(send, route)?,
                Err(BrokerError::NoSuchDestination(_)) => {}
                Err(error) => return Err(error),
            }
        }
        self.claims.values().try_for_each(|(queue, receipts)| planner.consume(queue, receipts))
    }

    /// Ends the transaction. Unless it is committed, its claims go back.
    pub fn end(&mut self, fate: Fate, broker: &Broker, turn: &mut Turn) {
        (self.fate, self.sends) = (fate, Vec::new());
        for (queue, receipts) in std::mem::take(&mut self.claims).into_values().filter(|_| fate != Fate::Committed) {
            queue.lock(&broker.storage).unclaim(&receipts, turn);
        }
        self.reserved_in.drain(..).for_each(|queue| queue.lock(&broker.storage).release_room(self.id));
        if std::mem::take(&mut self.has_pins) {
            broker.pins.0.lock().remove(&self.id);
        }
        if let Some(xid) = self.xid.take() {
            broker.branches.lock().remove(&xid);
        }
    }

    fn count_steps(&mut self, count: usize) -> Result<(), BrokerError> {
        if self.fate != Fate::Open {
            return Err(BrokerError::NoSuchTransaction);
        }
        self.step_count += count;
        check_limit("the number of sends and acknowledgements in a transaction", self.step_count, TRANSACTION_STEPS_MAX)
    }
}

/// The records that hold open transactions' messages. No queue refers to them yet, so checkpoints ask here.
#[derive(Default)]
pub(crate) struct Pins(Mutex<FxHashMap<TransactionId, Vec<Index>>>);

impl Pins {
    /// Writes an entry's message to the log, for the commit to refer to.
    pub fn log(&self, id: TransactionId, entry: &mut Entry, turn: &mut Turn) -> Result<(), BrokerError> {
        let message = entry.message(turn)?;
        // Appending under the lock leaves no moment at which a checkpoint could miss the record.
        let mut pins = self.0.lock();
        entry.record = turn.append(Claim::Ordinary, Record::default(), Some(&message))?;
        pins.entry(id).or_default().push(entry.record);
        Ok(())
    }

    pub fn restore(&self, id: TransactionId, records: Vec<Index>) {
        self.0.lock().insert(id, records);
    }

    pub fn retained(&self) -> Retained {
        self.0.lock().values().flatten().copied().collect()
    }
}
