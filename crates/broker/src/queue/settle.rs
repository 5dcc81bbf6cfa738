//! The ways in which a held message leaves its holder.

use std::sync::Arc;

use trunkline_store::{Claim, LogError};

use super::entry::{CERTIFIED, Entry, Position};
use super::held::{Held, Holder};
use super::{Locked, QueueCell};
use crate::limits::DECLINED_MAX;
use crate::plan::{Cause, DeadLetter};
use crate::policy::Guarantee;
use crate::record::Record;
use crate::turn::Turn;
use crate::{BrokerError, ConsumerId, Receipt};

/// How often a message is delivered to a client that never gives up on one, unless a policy says. It is Artemis's.
const DELIVERIES_DEFAULT: u16 = 10;

impl Locked<'_> {
    /// The entry behind a receipt, unless it has been settled.
    pub fn held_entry(&mut self, receipt: Receipt) -> Option<&Entry> {
        self.held.get_mut(receipt).map(|holding| &holding.entry)
    }

    /// Adds the removal of the durable ones among `receipts` to `record`.
    pub fn record_removal(&mut self, receipts: &[Receipt], record: &mut Record) {
        if !self.cell.is_durable {
            return;
        }
        let positions = self.durable_positions(receipts);
        if !positions.is_empty() {
            record.remove(self.cell.id, &positions);
        }
    }

    pub fn durable_positions(&mut self, receipts: &[Receipt]) -> Vec<Position> {
        let is_durable =
            |receipt: &&Receipt| self.held.get_mut(**receipt).is_some_and(|holding| holding.entry.is_durable());
        receipts.iter().filter(is_durable).map(|receipt| receipt.position).collect()
    }

    /// Removes held entries whose removal is logged, if it needs to be.
    pub fn forget(&mut self, receipts: &[Receipt]) {
        for receipt in receipts {
            if let Some(entry) = self.held.remove(*receipt) {
                self.account_for_removal(&entry);
            }
        }
    }

    pub fn acknowledge(&mut self, receipts: &[Receipt], turn: &mut Turn) -> Result<(), LogError> {
        let mut record = Record::default();
        self.record_removal(receipts, &mut record);
        if !record.is_empty() {
            let index = turn.append(Claim::Reserved, record, None)?;
            self.applied(index, false);
        }
        self.forget(receipts);
        Ok(())
    }

    /// Takes back a delivery that never reached the application.
    pub fn uncount(&mut self, receipts: &[Receipt], turn: &mut Turn) {
        let mut counts = Vec::new();
        for receipt in receipts {
            if let Some(holding) = self.held.get_mut(*receipt) {
                holding.entry.deliveries = holding.entry.deliveries.saturating_sub(1);
                counts.extend(holding.entry.is_durable().then_some((receipt.position, holding.entry.deliveries)));
            }
        }
        if !counts.is_empty() {
            let mut record = Record::default();
            record.count(self.cell.id, &counts);
            // If this fails, the logged count is still true enough: it says "may have been delivered".
            if let Ok(index) = turn.append(Claim::Reserved, record, None) {
                self.applied(index, false);
            }
        }
    }

    /// Puts held entries back in their old places, which are ahead of whatever came later.
    pub fn requeue(&mut self, receipts: &[Receipt], turn: &mut Turn) {
        let mut entries: Vec<_> = receipts.iter().filter_map(|receipt| self.held.remove(*receipt)).collect();
        if self.cell.rules.guarantee == Guarantee::AtMostOnce {
            for entry in entries.extract_if(.., |entry| entry.deliveries > 0) {
                self.state.held.condemn(self.cell, entry, Cause::Dropped("it may be delivered at most once"), turn);
            }
        }
        entries.sort_unstable_by_key(|entry| entry.position);
        for run in entries.chunk_by(|left, right| left.position.rank() == right.position.rank()) {
            self.rotation.rewind(run[0].position);
        }
        for entry in entries {
            if entry.key != 0 && self.cell.rules.value_key.is_some() {
                self.index_value(&entry);
            }
            self.restore(entry);
        }
        self.drop_displaced(turn);
        turn.dispatch_later(self.cell);
    }

    /// Makes dispatch to a consumer pass over an entry.
    pub fn keep_from(&mut self, id: ConsumerId, position: Position) {
        if let Some(attachment) = self.rotation.attachments.get_mut(&id) {
            if attachment.declined.len() == DECLINED_MAX {
                attachment.declined.pop_first();
            }
            attachment.declined.insert(position);
        }
    }

    /// Moves a consumer's entries to the dead-letter queue once the lock is released.
    pub fn reject(&mut self, receipts: &[Receipt], cause: &Cause, turn: &mut Turn) {
        for receipt in receipts {
            if let Some(entry) = self.held.remove(*receipt) {
                self.state.held.condemn(self.cell, entry, cause.clone(), turn);
            }
        }
    }

    /// Sends a waiting entry away once the lock is released. Returns false if it is not waiting.
    pub fn condemn(&mut self, position: Position, cause: Cause, turn: &mut Turn) -> bool {
        let entry = self.state.backlog.remove(position, self.storage);
        entry.map(|entry| self.state.held.condemn(self.cell, entry, cause, turn)).is_some()
    }

    /// Removes waiting entries at once.
    pub fn discard(&mut self, positions: &[Position], turn: &mut Turn) -> Result<(), LogError> {
        let receipts = self.reclaim(positions);
        self.acknowledge(&receipts, turn).inspect_err(|_| self.unclaim(&receipts, turn))
    }

    /// Takes waiting entries out as a transaction's, as they were before a restart.
    pub fn reclaim(&mut self, positions: &[Position]) -> Vec<Receipt> {
        let (cell, queue, holder) = (self.cell, &mut *self.state, Holder::Transaction(ConsumerId::NOBODY));
        let entries = positions.iter().filter_map(|position| queue.backlog.remove(*position, self.storage));
        entries.map(|entry| cell.receipt(entry.position, queue.held.insert(entry, holder))).collect()
    }

    /// The held entries among `receipts` whose senders want a report.
    pub fn certified(&mut self, receipts: &[Receipt]) -> Vec<Entry> {
        let receipts = if self.certified_count == 0 { &[] } else { receipts };
        let mut slots = rustc_hash::FxHashSet::default();
        receipts
            .iter()
            .filter(|receipt| slots.insert((receipt.slot, receipt.position.0)))
            .filter_map(|receipt| self.held_entry(*receipt).filter(|entry| entry.marks & CERTIFIED != 0).cloned())
            .collect()
    }

    fn account_for_removal(&mut self, entry: &Entry) {
        self.depth = self.depth.minus(super::Depth::of(entry));
        self.certified_count -= u64::from(entry.marks & CERTIFIED);
        if entry.key != 0 {
            self.unindex_value(entry);
        }
        if entry.is_chunked {
            self.release_body(entry.position);
        }
    }

    /// Marks entries as acknowledged in a transaction, so that they outlast their consumer. Adds those that
    /// were still a consumer's to `claimed`.
    pub fn claim(&mut self, receipts: &[Receipt], claimed: &mut Vec<Receipt>) {
        for receipt in receipts {
            if let Some(holding) = self.held.get_mut(*receipt)
                && let Holder::Consumer(id) = holding.holder
            {
                holding.holder = Holder::Transaction(id);
                claimed.push(*receipt);
            }
        }
    }

    /// Makes a rollback return claimed entries to the queue.
    pub fn let_go(&mut self, receipts: &[Receipt]) {
        for receipt in receipts {
            if let Some(holding) = self.held.get_mut(*receipt).filter(|it| matches!(it.holder, Holder::Transaction(_)))
            {
                holding.holder = Holder::Transaction(ConsumerId::LET_GO);
            }
        }
    }

    /// Puts back entries whose processing has failed, but rejects those that have had all their deliveries.
    pub fn retry(&mut self, receipts: &[Receipt], turn: &mut Turn) {
        let rules = &self.cell.rules;
        let max = Some(rules.policy.max_deliveries.unwrap_or(DELIVERIES_DEFAULT))
            .filter(|max| *max > 0 && !rules.is_last_resort);
        let (spent, rest): (Vec<_>, Vec<_>) = receipts.iter().partition(|receipt| {
            self.held_entry(**receipt).zip(max).is_some_and(|(entry, max)| entry.deliveries >= max)
        });
        if let Some(max) = max.filter(|_| !spent.is_empty()) {
            self.reject(
                &spent,
                &Cause::Rejected(format!("it was delivered {max} times, and rolled back").into()),
                turn,
            );
        }
        self.requeue(&rest, turn);
    }

    /// After a rollback, entries go back to their consumer, or to the queue if it has gone.
    pub fn unclaim(&mut self, receipts: &[Receipt], turn: &mut Turn) {
        let queue = &mut *self.state;
        let (mut orphans, mut failed) = (Vec::new(), Vec::new());
        for receipt in receipts {
            if let Some(holding) = queue.held.get_mut(*receipt)
                && let Holder::Transaction(id) = holding.holder
            {
                holding.holder = Holder::Consumer(id);
                if id == ConsumerId::LET_GO {
                    failed.push(*receipt);
                } else if !queue.rotation.attachments.contains_key(&id) {
                    orphans.push(*receipt);
                }
            }
        }
        if !failed.is_empty() {
            self.retry(&failed, turn);
        }
        self.requeue(&orphans, turn);
    }

    /// Returns all that a departed consumer held. Those in `unseen` never reached its application.
    pub fn take_back(&mut self, id: ConsumerId, unseen: &[Receipt], turn: &mut Turn) {
        let holder = Holder::Consumer(id);
        let is_own = |receipt: &Receipt| self.held.get_mut(*receipt).is_some_and(|holding| holding.holder == holder);
        let unseen: Vec<_> = unseen.iter().copied().filter(is_own).collect();
        self.uncount(&unseen, turn);
        let all: Vec<_> = self.held.of(holder).map(|(position, slot)| self.cell.receipt(position, slot)).collect();
        self.requeue(&all, turn);
    }

    /// Replays a logged removal.
    pub fn remove_waiting(&mut self, position: Position) {
        if let Some(entry) = self.state.backlog.remove(position, self.storage) {
            self.account_for_removal(&entry);
        }
    }

    /// Replays a logged count.
    pub fn set_deliveries(&mut self, position: Position, deliveries: u16) {
        self.state.backlog.set_deliveries(position, deliveries, self.storage);
    }
}

impl Held {
    /// Holds an entry from the backlog until it has been dead-lettered, which needs a second queue's lock.
    pub(super) fn condemn(&mut self, cell: &Arc<QueueCell>, entry: Entry, cause: Cause, turn: &mut Turn) {
        match cause {
            Cause::Expired => self.expired += 1,
            Cause::Rejected(_) | Cause::Undeliverable(_) => self.rejected += 1,
            _ => self.dropped += 1,
        }
        let receipt = cell.receipt(entry.position, self.insert(entry, Holder::Broker));
        turn.dead_letters.push(DeadLetter { queue: cell.clone(), receipt, cause });
    }

    /// Keeps a damaged message, and its record, out of the way of the others. It is tried again at the next start.
    pub(super) fn set_aside(&mut self, cell: &QueueCell, entry: Entry, error: &BrokerError) {
        // A node that is stepping down has no damage to report.
        if !matches!(error, BrokerError::Log(trunkline_store::LogError::Stopped(_))) {
            let destination = cell.definition.address().to_string();
            tracing::error!(?destination, record = entry.record, %error, "a message cannot be read and is set aside");
        }
        self.insert(entry, Holder::Broker);
    }
}
