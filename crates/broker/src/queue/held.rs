//! Entries that have left the backlog and are not yet settled.

use slab::Slab;

use super::Depth;
use super::entry::{Entry, Position};
use crate::{ConsumerId, Receipt};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holder {
    Consumer(ConsumerId),
    /// Acknowledged by this consumer in a transaction that is still open.
    Transaction(ConsumerId),
    /// On its way to a dead-letter queue, or set aside as unreadable.
    Broker,
}

pub(super) struct Holding {
    pub entry: Entry,
    pub holder: Holder,
    pub since_ms: u64,
}

#[derive(Default)]
pub(super) struct Held {
    slots: Slab<Holding>,
    pub weight_bytes: usize,
    /// What the broker holds, which no longer counts against the queue's limits.
    pub leaving: Depth,
    /// The time that entries are stamped with, set once for each batch.
    pub now_ms: u64,
    /// How many entries the broker has sent away, by cause.
    pub expired: u64,
    pub rejected: u64,
    pub dropped: u64,
}

impl Held {
    /// Slots kept when it empties; a burst's worth beyond this is given back.
    const IDLE_SLOTS_MAX: usize = 4096;

    pub fn insert(&mut self, entry: Entry, holder: Holder) -> u32 {
        self.weight_bytes += entry.weight_bytes();
        if holder == Holder::Broker {
            self.leaving = self.leaving.plus(Depth::of(&entry));
        }
        u32::try_from(self.slots.insert(Holding { entry, holder, since_ms: self.now_ms }))
            .expect("memory runs out before slots do")
    }

    pub fn get_mut(&mut self, receipt: Receipt) -> Option<&mut Holding> {
        self.slots.get_mut(receipt.slot as usize).filter(|holding| holding.entry.position == receipt.position)
    }

    pub fn remove(&mut self, receipt: Receipt) -> Option<Entry> {
        self.get_mut(receipt)?;
        let Holding { entry, holder, .. } = self.slots.remove(receipt.slot as usize);
        if holder == Holder::Broker {
            self.leaving = self.leaving.minus(Depth::of(&entry));
        }
        self.weight_bytes -= entry.weight_bytes();
        if self.slots.is_empty() && self.slots.capacity() > Self::IDLE_SLOTS_MAX {
            self.slots = Slab::new();
        }
        Some(entry)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Holding> {
        self.slots.iter().map(|(_, holding)| holding)
    }

    pub fn with_slots(&self) -> impl Iterator<Item = (u32, &Holding)> {
        self.slots.iter().map(|(slot, holding)| (slot as u32, holding))
    }

    pub fn count(&self) -> u64 {
        self.slots.len() as u64
    }

    /// The position and slot of each entry that `holder` has.
    pub fn of(&self, holder: Holder) -> impl Iterator<Item = (Position, u32)> {
        let own = self.slots.iter().filter(move |(_, holding)| holding.holder == holder);
        own.map(|(slot, holding)| (holding.entry.position, slot as u32))
    }
}
