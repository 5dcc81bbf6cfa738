//! Stores what another product sends, and says when each message may be confirmed to it.

use std::collections::{HashMap, VecDeque};

use trunkline_broker::{Barrier, BrokerError, Client, Outgoing, Sent, Ticket};
use trunkline_message::Message;

/// `K` is what the peer calls a message.
pub(crate) struct Intake<K> {
    parked: HashMap<Ticket, K>,
    /// Stored in this turn, and so behind no barrier yet.
    fresh: Vec<K>,
    syncing: VecDeque<(Barrier, Vec<K>)>,
}

impl<K> Default for Intake<K> {
    fn default() -> Self {
        Self { parked: HashMap::new(), fresh: Vec::new(), syncing: VecDeque::new() }
    }
}

impl<K> Intake<K> {
    /// The filter for producers' resends does not apply, since a message may rightly come back to a broker.
    pub fn store(&mut self, message: Message, key: K, client: &mut Client) -> Result<Sent, BrokerError> {
        let sent = client.send(Outgoing { is_awaited: true, ..message.into() })?;
        match sent {
            Sent::Done => self.fresh.push(key),
            Sent::Parked(ticket) => drop(self.parked.insert(ticket, key)),
        }
        Ok(sent)
    }

    /// Confirms a message without storing it, once all before it are safe.
    pub fn pass_over(&mut self, key: K) {
        self.fresh.push(key);
    }

    /// Returns the message that failed, if it did.
    pub fn unpark(&mut self, ticket: Ticket, result: Result<(), BrokerError>) -> Option<(K, BrokerError)> {
        let key = self.parked.remove(&ticket)?;
        match result {
            Ok(()) => self.fresh.push(key),
            Err(error) => return Some((key, error)),
        }
        None
    }

    /// The messages that have become safe on disk. The client is woken when there are more.
    pub fn take_synced(&mut self, client: &mut Client) -> Result<Vec<K>, BrokerError> {
        if !self.fresh.is_empty() {
            self.syncing.push_back((client.barrier()?, std::mem::take(&mut self.fresh)));
        }
        let mut synced = Vec::new();
        while let Some((_, keys)) = self.syncing.pop_front_if(|(barrier, _)| client.has_passed(*barrier)) {
            synced.extend(keys);
        }
        Ok(synced)
    }

    pub fn is_empty(&self) -> bool {
        self.parked.is_empty() && self.fresh.is_empty() && self.syncing.is_empty()
    }
}
