//! Selective consumers that have looked at everything. In a crowd of them, an index of their selectors says which
//! may want each arrival. Only those get a turn, and they look at only those entries, so neither their number nor
//! the backlog adds to the cost of a message.

use rustc_hash::FxHashSet;
use trunkline_filter::{MessageFields, Selector, SelectorIndex};
use trunkline_message::Message;

use crate::ConsumerId;

/// Up to this many consumers simply take turns, which is cheaper than an index.
pub(super) const CROWD_MIN: usize = 16;

#[derive(Default)]
pub(super) struct Sleepers {
    index: SelectorIndex<ConsumerId>,
    pub members: FxHashSet<ConsumerId>,
    /// The members have been told of every entry before this sequence that may suit them.
    pub next_sequence: u64,
}

impl Sleepers {
    pub fn add(&mut self, id: ConsumerId, selector: &Selector, next_sequence: u64) {
        if self.members.insert(id) {
            self.index.insert(id, selector);
        }
        self.next_sequence = next_sequence;
    }

    pub fn remove(&mut self, id: ConsumerId) {
        if self.members.remove(&id) {
            self.index.remove(&id);
        }
    }

    /// The members that may want a message.
    pub fn candidates(&self, message: &Message, redeliveries: u32) -> Vec<ConsumerId> {
        let mut candidates = Vec::new();
        self.index.candidates(&MessageFields::new(message, redeliveries), &mut candidates);
        candidates
    }
}
