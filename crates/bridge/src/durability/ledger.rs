//! Writes the service's notes, and holds back what must not happen before they are synced.

use std::collections::VecDeque;

use trunkline_broker::{Barrier, BrokerError, Client, Note};

use super::notes::Changes;

/// Notes share a record up to this size.
const RECORD_BYTES: usize = 1 << 20;

pub struct Ledger<Effect> {
    pub client: Client,
    pub changes: Changes,
    /// What follows from the changes so far.
    pub effects: Vec<Effect>,
    syncing: VecDeque<(Barrier, Vec<Effect>)>,
}

impl<Effect> Ledger<Effect> {
    pub fn new(client: Client, changes: Changes) -> Self {
        Self { client, changes, effects: Vec::new(), syncing: VecDeque::new() }
    }

    /// Whether to take in more: the last changes were accepted, and the disk keeps up.
    pub fn has_room(&mut self) -> bool {
        self.changes.notes.is_empty() && !self.client.is_ahead_of_disk()
    }

    /// After an error, the next call goes on where this one stopped.
    pub fn write(&mut self) -> Result<(), BrokerError> {
        let notes = &mut self.changes.notes;
        while !notes.is_empty() {
            let mut size_bytes = 0;
            let fits = |(key, value): &&Note| {
                let has_room = size_bytes < RECORD_BYTES;
                size_bytes += key.len() + value.as_ref().map_or(0, Vec::len);
                has_room
            };
            let record: Vec<_> = notes.iter().take_while(fits).cloned().collect();
            let count = record.len();
            self.client.put_notes(record)?;
            notes.drain(..count);
        }
        if !self.effects.is_empty() {
            self.syncing.push_back((self.client.barrier()?, std::mem::take(&mut self.effects)));
        }
        Ok(())
    }

    /// The effects whose changes are synced, in order.
    pub fn take_synced(&mut self) -> Vec<Effect> {
        let mut synced = Vec::new();
        while let Some((_, effects)) = self.syncing.pop_front_if(|(barrier, _)| self.client.has_passed(*barrier)) {
            synced.extend(effects);
        }
        synced
    }
}
