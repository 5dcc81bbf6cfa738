//! Sends, commits and prepares that wait for room in a full destination, while the rest of the connection goes on.

use std::collections::{HashMap, HashSet, VecDeque};

use trunkline_message::Address;

use super::Client;
use crate::change::Applied;
use crate::limits::PARKED_BYTES_MAX;
use crate::plan::Submission;
use crate::transaction::{Fate, SharedTransaction};
use crate::{BrokerError, Event};

/// Names a parked send, commit or prepare in its [`Event::Unparked`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket(u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sent {
    Done,
    Parked(Ticket),
}

pub(super) enum Work {
    Send(Submission),
    Commit(SharedTransaction),
    Prepare(SharedTransaction),
}

impl Work {
    /// Its distinct destinations, and the memory that its messages take.
    fn extent(&self) -> (Vec<Address>, usize) {
        match self {
            Self::Send(send) => (vec![send.destination.clone()], send.arrival.entry.weight_bytes()),
            Self::Commit(transaction) | Self::Prepare(transaction) => {
                let sends = &transaction.lock().sends;
                let destinations: HashSet<_> = sends.iter().map(|send| &send.destination).collect();
                (
                    destinations.into_iter().cloned().collect(),
                    sends.iter().map(|send| send.arrival.entry.weight_bytes()).sum(),
                )
            }
        }
    }
}

struct Parked {
    ticket: Ticket,
    work: Work,
    destinations: Vec<Address>,
    size_bytes: usize,
    is_awaited: bool,
}

#[derive(Default)]
pub(super) struct Parking {
    waiting: VecDeque<Parked>,
    /// How much waits for each destination. Later work for one of them waits behind, to keep the order.
    counts: HashMap<Address, usize>,
    size_bytes: usize,
    pub finished: VecDeque<Event>,
}

impl Parking {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Whether a send to `destination` has to wait behind something.
    pub fn holds_back(&self, destination: &Address) -> bool {
        !self.is_empty() && self.counts.contains_key(destination)
    }

    fn release(&mut self, parked: &Parked) {
        self.size_bytes -= parked.size_bytes;
        for destination in &parked.destinations {
            match self.counts.get_mut(destination) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(self.counts.remove(destination)),
            }
        }
    }
}

impl Client {
    /// Whether so much is parked that the connection must not be read. One that consumes is always read, and has
    /// further sends refused instead: its acknowledgements may be what makes room.
    pub fn is_blocked(&self) -> bool {
        self.parking.size_bytes > PARKED_BYTES_MAX && !self.consumes()
    }

    pub(super) fn attempt_or_park(&mut self, work: Work, is_awaited: bool) -> Result<Sent, BrokerError> {
        self.apply_gathered();
        let is_behind =
            !self.parking.is_empty() && work.extent().0.iter().any(|destination| self.parking.holds_back(destination));
        if !is_behind && self.attempt(&work)? == Applied::Done {
            return Ok(Sent::Done);
        }
        let (destinations, size_bytes) = work.extent();
        if self.parking.size_bytes > PARKED_BYTES_MAX && self.consumes() {
            let error = BrokerError::Full(destinations.into_iter().next().unwrap_or_else(|| Address::queue("")));
            return Err(match work {
                Work::Send(_) => error,
                Work::Commit(transaction) | Work::Prepare(transaction) => {
                    let mut transaction = transaction.lock();
                    if transaction.fate == Fate::Open {
                        self.fail_commit(&mut transaction, error.to_string())
                    } else {
                        error
                    }
                }
            });
        }
        let ticket = Ticket(self.broker.next_number());
        destinations.iter().for_each(|destination| *self.parking.counts.entry(destination.clone()).or_default() += 1);
        self.parking.size_bytes += size_bytes;
        self.parking.waiting.push_back(Parked { ticket, work, destinations, size_bytes, is_awaited });
        Ok(Sent::Parked(ticket))
    }

    /// Tries what is parked again, if a queue has said that it may have room.
    pub(super) fn retry_parked(&mut self) {
        if self.parking.is_empty() || !self.outbox.take_room_signal() {
            return;
        }
        let (mut still_full, mut passed) = (HashSet::new(), Vec::new());
        while still_full.len() < self.parking.counts.len()
            && let Some(parked) = self.parking.waiting.pop_front()
        {
            let is_behind = parked.destinations.iter().any(|destination| still_full.contains(destination));
            match if is_behind { Ok(Applied::Blocked) } else { self.attempt(&parked.work) } {
                Ok(Applied::Blocked) => {
                    still_full.extend(parked.destinations.iter().cloned());
                    passed.push(parked);
                }
                result => {
                    self.parking.release(&parked);
                    self.parking
                        .finished
                        .push_back(Event::Unparked { ticket: parked.ticket, result: result.map(drop) });
                }
            }
        }
        passed.into_iter().rev().for_each(|parked| self.parking.waiting.push_front(parked));
    }

    /// The connection is closing. What its sender believes to be sent goes in, over the limit.
    pub(super) fn clear_parked(&mut self) {
        for parked in std::mem::take(&mut self.parking).waiting {
            match parked.work {
                Work::Send(mut send) if !parked.is_awaited => {
                    send.arrival.is_refusable = false;
                    if let Err(error) = self.attempt_send(&send) {
                        tracing::warn!(%error, "a closing connection's unconfirmed message was not stored");
                    }
                }
                Work::Send(_) => {}
                Work::Commit(transaction) | Work::Prepare(transaction) => {
                    let mut transaction = transaction.lock();
                    if transaction.fate == Fate::Open {
                        transaction.end(Fate::RolledBack, &self.broker, &mut self.turn);
                    }
                }
            }
        }
    }

    fn attempt(&mut self, work: &Work) -> Result<Applied, BrokerError> {
        let applied = match work {
            Work::Send(send) => self.attempt_send(send),
            Work::Commit(transaction) => self.attempt_commit(&mut transaction.lock()),
            Work::Prepare(branch) => self.attempt_prepare(&mut branch.lock()),
        };
        self.broker.queue_errands(&mut self.turn);
        applied
    }
}
