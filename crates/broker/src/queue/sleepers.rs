//! Selective consumers that have looked at everything. In a crowd of them, each is left out of the rotation until a
//! message arrives that it may want, so that their number does not add to the cost of a message.

use rustc_hash::FxHashSet;
use trunkline_filter::{Selector, SelectorIndex};

use super::entry::{Entry, Stored};
use crate::ConsumerId;
use crate::fields::MessageFields;

/// Up to this many consumers simply take turns, which is cheaper than an index.
pub(super) const CROWD_MIN: usize = 16;

#[derive(Default)]
pub(super) struct Sleepers {
    /// Every consumer that has slept stays indexed until it leaves.
    index: SelectorIndex<ConsumerId>,
    indexed: FxHashSet<ConsumerId>,
    asleep: FxHashSet<ConsumerId>,
    /// No entry that arrived before this sequence suits a sleeper.
    pub next_sequence: u64,
}

impl Sleepers {
    pub fn add(&mut self, id: ConsumerId, selector: &Selector, next_sequence: u64) {
        if self.indexed.insert(id) {
            self.index.insert(id, selector);
        }
        self.asleep.insert(id);
        self.next_sequence = next_sequence;
    }

    pub fn remove(&mut self, id: ConsumerId) {
        self.asleep.remove(&id);
        if self.indexed.remove(&id) {
            self.index.remove(&id);
        }
    }

    /// Wakes those that may want a new entry.
    pub fn wake_for(&mut self, entry: &Entry) -> Vec<ConsumerId> {
        let mut woken = Vec::new();
        match &entry.stored {
            _ if self.asleep.is_empty() => {}
            Stored::Resident(message) => {
                self.index.candidates(&MessageFields::new(message, entry.deliveries.into()), &mut woken);
                woken.retain(|id| self.asleep.remove(id));
            }
            Stored::Logged | Stored::Spilled(_) => woken = self.wake_all(),
        }
        woken
    }

    pub fn wake_all(&mut self) -> Vec<ConsumerId> {
        std::mem::take(&mut self.asleep).into_iter().collect()
    }
}
