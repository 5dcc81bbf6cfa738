//! The ids of the last messages that an exactly-once queue took, as 128-bit hashes.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

#[derive(Default)]
pub(crate) struct Duplicates {
    known: FxHashSet<u128>,
    /// Oldest first.
    pub order: VecDeque<u128>,
}

impl Duplicates {
    pub const WINDOW_DEFAULT: usize = 100_000;

    pub fn contains(&self, id: u128) -> bool {
        self.known.contains(&id)
    }

    pub fn insert(&mut self, id: u128, window: usize) {
        if self.known.insert(id) {
            self.order.push_back(id);
        }
        for forgotten in self.order.drain(..self.order.len().saturating_sub(window)) {
            self.known.remove(&forgotten);
        }
    }
}
