//! What clients were told, and whether that can all be true.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Violation {
    Lost(u64),
    ConsumedTwice(u64),
    /// A node confirmed what it was sent after a later leader had begun to serve.
    TwoConfirming {
        old_term: u64,
        new_term: u64,
    },
}

#[derive(Default)]
pub struct History {
    last_id: u64,
    /// The latest term in which a broker has started.
    pub newest_term: u64,
    /// Sends that were confirmed.
    pub sent: BTreeSet<u64>,
    /// Messages that a confirmed transaction took from the first queue and put in the second.
    pub moved: BTreeSet<u64>,
    pub violations: BTreeSet<Violation>,
}

impl History {
    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn note_confirmation(&mut self, own_term: u64, newest_when_asked: u64) {
        if own_term < newest_when_asked {
            self.violations.insert(Violation::TwoConfirming { old_term: own_term, new_term: newest_when_asked });
        }
    }

    pub fn note_move(&mut self, id: u64) {
        if !self.moved.insert(id) {
            self.violations.insert(Violation::ConsumedTwice(id));
        }
    }

    /// A send or a move that was never confirmed may have happened or not, but wholly and once.
    pub fn check_queues(&mut self, first: &[u64], second: &[u64]) {
        let mut copies = BTreeMap::<u64, usize>::new();
        first.iter().chain(second).for_each(|id| *copies.entry(*id).or_default() += 1);
        let lost = self.sent.iter().filter(|id| !copies.contains_key(id));
        self.violations.extend(lost.copied().map(Violation::Lost));
        let repeated = copies.iter().filter(|(_, count)| **count > 1).map(|(id, _)| id);
        let back = first.iter().filter(|id| self.moved.contains(id));
        self.violations.extend(repeated.chain(back).copied().map(Violation::ConsumedTwice));
    }
}
