//! What management sees of a locked queue, and the few things that it does there.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use trunkline_message::Message;
use trunkline_store::LogError;

use super::entry::{CERTIFIED, Entry, Position};
use super::held::Holder;
use super::rotation::Attachment;
use super::{Browse, Locked};
use crate::consumer::Consumer;
use crate::manage::{Counts, Tally};
use crate::plan::Cause;
use crate::turn::Turn;
use crate::{ConsumerId, Receipt};

/// An entry that is out of the backlog.
#[derive(Clone, Copy)]
pub(crate) struct Hold {
    pub holder: Holder,
    pub since_ms: u64,
    pub receipt: Receipt,
}

/// What one consumer has not acknowledged.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    pub count: u64,
    pub since_ms: Option<u64>,
}

/// Who may have a waiting message.
pub(crate) struct Takers {
    /// The consumers whose selectors take it, and that have not given it back for others.
    pub willing: Vec<Arc<Consumer>>,
    pub exclusive: Option<Arc<Consumer>>,
    pub group_owner: Option<Arc<Consumer>>,
}

impl Locked<'_> {
    /// What recovery put here did not arrive in this run.
    pub fn start_counting(&mut self) {
        self.tally = Tally { restored: self.depth.messages, ..Tally::default() };
    }

    pub fn counts(&self) -> Counts {
        let Tally { restored, enqueued, enqueued_bytes, dispatched } = self.tally;
        Counts {
            depth: self.depth.messages,
            bytes: self.depth.size_bytes,
            in_flight: self.held.count() - self.held.leaving.messages,
            consumers: self.takers().count() as u64,
            producers: 0,
            enqueued,
            enqueued_bytes,
            dispatched,
            dequeued: (restored + enqueued).saturating_sub(self.depth.messages),
            expired: self.held.expired,
            rejected: self.held.rejected,
            dropped: self.held.dropped,
        }
    }

    pub fn memory_bytes(&self) -> u64 {
        self.charged_bytes as u64
    }

    /// Browsers too.
    pub fn consumers(&self) -> Vec<Arc<Consumer>> {
        let mut all: Vec<_> = self.rotation.attachments.values().map(|attached| attached.consumer.clone()).collect();
        all.sort_unstable_by_key(|consumer| consumer.id);
        all
    }

    pub fn holds(&self) -> FxHashMap<u64, Hold> {
        let hold = |(slot, holding): (u32, &super::held::Holding)| {
            let receipt = self.cell.receipt(holding.entry.position, slot);
            (receipt.position.0, Hold { holder: holding.holder, since_ms: holding.since_ms, receipt })
        };
        self.held.with_slots().map(hold).collect()
    }

    pub fn loads(&self) -> FxHashMap<ConsumerId, Load> {
        let mut loads = FxHashMap::<_, Load>::default();
        for holding in self.held.iter() {
            if let Holder::Consumer(id) = holding.holder {
                let load = loads.entry(id).or_default();
                load.count += 1;
                load.since_ms = Some(load.since_ms.map_or(holding.since_ms, |since_ms| since_ms.min(holding.since_ms)));
            }
        }
        loads
    }

    /// Messages that the broker has been unable to read or to move on.
    pub fn set_aside_count(&self) -> u64 {
        self.held.leaving.messages
    }

    /// The first entries that wait.
    pub fn first_waiting(&mut self, count: usize) -> Vec<Entry> {
        let mut from = Position(0);
        let next = || {
            let entry = self.state.backlog.first_from(from, self.storage)?.clone();
            from = entry.position.next();
            Some(entry)
        };
        std::iter::from_fn(next).take(count).collect()
    }

    /// The entry that is first in order, whether it waits or a consumer has it.
    pub fn head(&mut self) -> Option<Entry> {
        let held = self.held.iter().filter(|holding| holding.holder != Holder::Broker).map(|holding| &holding.entry);
        let held = held.min_by_key(|entry| entry.position).cloned();
        self.first_waiting(1).into_iter().chain(held).min_by_key(|entry| entry.position)
    }

    pub fn start_walk_at(&self, position: Position) -> Browse {
        let mut walk = self.start_walk();
        walk.skip_to(position);
        walk
    }

    pub fn takers_of(&self, entry: &Entry, message: &Message) -> Takers {
        let is_willing = |attached: &&Attachment| {
            let matches = |selector| attached.watches.matches(selector, message, entry.deliveries.into());
            attached.consumer.selector.as_ref().is_none_or(matches) && !attached.declined.contains(&entry.position)
        };
        let consumer = |id| self.rotation.attachments.get(&id).map(|attached| attached.consumer.clone());
        Takers {
            willing: self.takers().filter(is_willing).map(|attached| attached.consumer.clone()).collect(),
            exclusive: self.rotation.exclusive().and_then(consumer),
            group_owner: entry.group.and_then(|group| self.groups.owner(group)).and_then(consumer),
        }
    }

    /// Whether it is at one of its limits, or has turned a sender away that still waits.
    pub fn is_full(&self) -> bool {
        let is_reached = |bounds: super::rules::Bounds| {
            self.depth.messages >= bounds.messages_max || self.depth.size_bytes >= bounds.bytes_max
        };
        self.blocked_count() > 0 || self.cell.rules.bounds.is_some_and(is_reached)
    }

    /// The connections whose sends wait for room here.
    pub fn blocked_count(&self) -> u64 {
        self.admission.as_ref().map_or(0, |admission| admission.blocked_count())
    }

    /// Deletes the entries at `waiting` that still wait, and the `held` that a consumer still has. Returns how many.
    pub fn erase(&mut self, waiting: &[Position], held: &[Receipt], turn: &mut Turn) -> Result<u64, LogError> {
        let mut receipts = self.reclaim(waiting);
        let taken_out = receipts.clone();
        receipts.extend(held.iter().filter(|receipt| {
            self.held.get_mut(**receipt).is_some_and(|holding| matches!(holding.holder, Holder::Consumer(_)))
        }));
        let count = receipts.len() as u64;
        let (certified, plain): (Vec<_>, Vec<_>) = receipts
            .into_iter()
            .partition(|receipt| self.held_entry(*receipt).is_some_and(|entry| entry.marks & CERTIFIED != 0));
        self.acknowledge(&plain, turn).inspect_err(|_| self.unclaim(&taken_out, turn))?;
        self.reject(&certified, &Cause::Dropped("an operator deleted it"), turn);
        Ok(count)
    }

    fn takers(&self) -> impl Iterator<Item = &Attachment> {
        self.rotation.attachments.values().filter(|attached| !attached.consumer.browser)
    }
}
