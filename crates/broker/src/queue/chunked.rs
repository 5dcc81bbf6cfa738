//! A queue's holds on the bodies of its chunked messages. They stay in memory while the entries are paged out.

use rustc_hash::FxHashMap;
use trunkline_store::{Index, LogError};

use super::Locked;
use super::entry::{Entry, Position};
use crate::bodies::BodyHold;
use crate::plan::Cause;
use crate::turn::Turn;
use crate::{BrokerError, ConsumerId, Receipt};

/// For each chunked entry, its record and its hold. The hold follows the entry at once, or at the end of a recovery.
#[derive(Default)]
pub(super) struct Chunked(FxHashMap<u64, (Index, Option<BodyHold>)>);

impl Locked<'_> {
    #[cold]
    pub(super) fn note_chunked(&mut self, entry: &Entry) {
        self.chunked.get_or_insert_default().0.insert(entry.position.0, (entry.record, None));
    }

    #[cold]
    pub(super) fn release_body(&mut self, position: Position) {
        self.chunked.take_if(|chunked| chunked.0.remove(&position.0).is_some() && chunked.0.is_empty());
    }

    /// For an entry that has just been enqueued.
    pub fn hold_body(&mut self, position: Position, hold: BodyHold) {
        if let Some((_, slot)) = self.chunked.as_mut().and_then(|chunked| chunked.0.get_mut(&position.0)) {
            *slot = Some(hold);
        }
    }

    /// Takes the holds for the entries that a recovery has brought back.
    pub fn restore_bodies(&mut self, scratch: &mut Vec<u8>) -> Result<(), BrokerError> {
        let storage = self.storage;
        let mut slots: Vec<_> = self.chunked.iter_mut().flat_map(|chunked| chunked.0.values_mut()).collect();
        slots.sort_unstable_by_key(|(record, _)| *record);
        for (record, hold) in slots {
            match storage.load(*record, scratch) {
                Ok(message) => *hold = message.chunks().map(|chunks| storage.bodies.restore(chunks)),
                // Dispatch sets it aside. After any other error, going on would give up chunks that are still good.
                Err(BrokerError::Log(LogError::Missing(_) | LogError::Damaged { .. })) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Takes back a delivery that is too large for its consumer. It waits for one that streams if there is such a one,
    /// or nowhere else for it to go.
    pub fn refuse_whole(&mut self, id: ConsumerId, receipt: Receipt, reason: &str, turn: &mut Turn) {
        let mut consumers = self.rotation.attachments.values().map(|attachment| &attachment.consumer);
        if self.cell.rules.is_last_resort || consumers.any(|consumer| consumer.request.streams && !consumer.browser) {
            self.keep_from(id, receipt.position);
            self.uncount(&[receipt], turn);
            self.requeue(&[receipt], turn);
        } else {
            self.reject(&[receipt], &Cause::Undeliverable(reason.into()), turn);
        }
    }

    /// Keeps a delivered message whose body cannot be read out of the way of the others.
    pub fn set_aside(&mut self, receipt: Receipt, error: &BrokerError) {
        if let Some(entry) = self.held.remove(receipt) {
            self.state.held.set_aside(self.cell, entry, error);
        }
    }
}
