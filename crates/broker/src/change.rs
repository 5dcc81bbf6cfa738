//! One atomic change to any number of queues: a persistent send, a commit, a move to a dead-letter queue.
//!
//! All its queues are locked, in the order of their ids so that two changes cannot deadlock, while its one record
//! is appended and applied. So every queue applies records in log order, which is what lets a checkpoint describe
//! a queue by the last index that it applied.

use std::sync::Arc;

use trunkline_message::Message;
use trunkline_store::Claim;

use crate::queue::{Entry, Locked, QueueCell, QueueId, Stored};
use crate::record::{Record, THIS_RECORD};
use crate::storage::Storage;
use crate::turn::Turn;
use crate::{BrokerError, Origin, Receipt};

/// A message shares its record with the operations only while they are few, since each read of it reads them too.
const INLINE_PLACEMENTS_MAX: usize = 16;
/// How often a long change lets its queues page out.
const PLACEMENTS_BETWEEN_SHEDS: usize = 1024;

/// A message on its way into queues.
#[derive(Clone)]
pub(crate) struct Arrival {
    pub entry: Entry,
    pub priority: u8,
    pub persistent: bool,
}

impl Arrival {
    pub fn new(message: Arc<Message>) -> Self {
        let (priority, persistent) = (message.envelope.priority, message.envelope.persistent);
        Self { entry: Entry::new(message), priority, persistent }
    }
}

#[derive(Default)]
pub(crate) struct Change {
    arrivals: Vec<Arrival>,
    /// Which arrival goes to which queue, ascending by arrival.
    placements: Vec<(usize, Arc<QueueCell>)>,
    removals: Vec<(Arc<QueueCell>, Vec<Receipt>)>,
    origins: Vec<Origin>,
}

impl Change {
    /// Adds a message, for [`Self::place`] to put in queues.
    pub fn add(&mut self, arrival: Arrival) {
        self.arrivals.push(arrival);
    }

    /// Puts the message added last in `queue`.
    pub fn place(&mut self, queue: &Arc<QueueCell>) {
        self.placements.push((self.arrivals.len() - 1, queue.clone()));
    }

    pub fn remove(&mut self, queue: Arc<QueueCell>, receipts: Vec<Receipt>) {
        self.removals.push((queue, receipts));
    }

    pub fn remember(&mut self, origin: Option<Origin>) {
        self.origins.extend(origin);
    }

    /// Applies all of it or, on an error, none.
    pub fn apply(mut self, storage: &Storage, turn: &mut Turn) -> Result<(), BrokerError> {
        let placements = std::mem::take(&mut self.placements);
        let mut cells: Vec<_> =
            placements.iter().map(|(_, cell)| cell).chain(self.removals.iter().map(|(cell, _)| cell)).collect();
        cells.dedup_by_key(|cell| cell.id);
        cells.sort_unstable_by_key(|cell| cell.id);
        cells.dedup_by_key(|cell| cell.id);
        let mut queues: Vec<_> = cells.into_iter().map(|cell| cell.lock(storage)).collect();

        let mut record = Record::default();
        let mut inline = None;
        let mut entries = Vec::with_capacity(placements.len());
        for (number, cell) in &placements {
            let at = find(&queues, cell.id);
            if queues[at].is_deleted {
                continue;
            }
            let arrival = &mut self.arrivals[*number];
            let is_durable = arrival.persistent && cell.is_durable;
            if is_durable && !arrival.entry.is_durable() {
                let message = arrival.entry.message(turn)?;
                arrival.entry.record = if inline.is_none() && placements.len() <= INLINE_PLACEMENTS_MAX {
                    inline = Some(message);
                    THIS_RECORD
                } else {
                    turn.append(Claim::Ordinary, Record::default(), Some(&message))?
                };
            }
            let mut entry = Entry { position: queues[at].next_position(arrival.priority), ..arrival.entry.clone() };
            if is_durable {
                record.enqueue(cell.id, &entry);
            } else {
                detach_from_log(&mut entry, turn)?;
            }
            entries.push((at, entry));
        }
        for (cell, receipts) in &self.removals {
            let at = find(&queues, cell.id);
            queues[at].record_removal(receipts, &mut record);
        }

        let mut index = 0;
        if !record.is_empty() {
            self.origins.iter().for_each(|origin| record.origin(origin.producer.id(), origin.sequence));
            let claim = if inline.is_some() { Claim::Ordinary } else { Claim::Reserved };
            index = turn.append(claim, record, inline.as_deref())?;
            queues.iter_mut().for_each(|queue| queue.applied(index, true));
        }
        // Still under the locks, so that a checkpoint that has passed these queues finds the origins too.
        self.origins.iter().for_each(|origin| origin.producer.remember(origin.sequence, origin.sequence));
        for (count, (at, mut entry)) in entries.into_iter().enumerate() {
            if entry.record == THIS_RECORD {
                entry.record = index;
            }
            queues[at].enqueue(entry);
            if (count + 1) % PLACEMENTS_BETWEEN_SHEDS == 0 {
                queues[at].shed();
            }
        }
        for (cell, receipts) in &self.removals {
            let at = find(&queues, cell.id);
            queues[at].forget(receipts);
        }
        queues.iter().for_each(|queue| turn.dispatch_later(queue.cell));
        Ok(())
    }
}

fn find(queues: &[Locked<'_>], id: QueueId) -> usize {
    queues.partition_point(|queue| queue.cell.id < id)
}

/// No checkpoint retains a record for an entry that is not durable, so such an entry needs a copy of its own.
fn detach_from_log(entry: &mut Entry, turn: &mut Turn) -> Result<(), BrokerError> {
    let was_logged = matches!(entry.stored, Stored::Logged);
    if was_logged {
        entry.stored = Stored::Resident(entry.message(turn)?);
    }
    entry.record = 0;
    if was_logged {
        entry.evict(&turn.storage);
    }
    Ok(())
}
