//! Which of a producer's messages are stored, so that one sent again after a failover is dropped.
//!
//! Exact runs are kept rather than the highest number: a refused message must not be taken for a stored one.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::limits::{PRODUCER_RUNS_MAX, PRODUCERS_REMEMBERED_MAX};

/// A producer that numbers its messages, known by an id that outlives its connection.
#[derive(Clone)]
pub struct Producer(Arc<History>);

struct History {
    id: Arc<[u8]>,
    /// Disjoint inclusive ranges, ascending.
    runs: Mutex<VecDeque<(u64, u64)>>,
}

/// One message's place in its producer's numbering.
#[derive(Clone)]
pub struct Origin {
    pub producer: Producer,
    pub sequence: u64,
}

impl Origin {
    pub(crate) fn is_stored(&self) -> bool {
        let runs = self.producer.0.runs.lock();
        let at = runs.partition_point(|&(_, last)| last < self.sequence);
        runs.get(at).is_some_and(|&(first, _)| first <= self.sequence)
    }
}

impl Producer {
    pub(crate) fn id(&self) -> &[u8] {
        &self.0.id
    }

    pub(crate) fn runs(&self) -> VecDeque<(u64, u64)> {
        self.0.runs.lock().clone()
    }

    pub(crate) fn remember(&self, mut first: u64, mut last: u64) {
        let mut runs = self.0.runs.lock();
        let at = runs.partition_point(|&(_, end)| end.saturating_add(1) < first);
        while let Some(&(start, end)) = runs.get(at).filter(|(start, _)| *start <= last.saturating_add(1)) {
            (first, last) = (first.min(start), last.max(end));
            runs.remove(at);
        }
        runs.insert(at, (first, last));
        if runs.len() > PRODUCER_RUNS_MAX {
            runs.pop_front();
        }
    }
}

/// All remembered producers, in two generations: when the newer fills, the idle ones of the older are forgotten.
#[derive(Default)]
pub(crate) struct Producers {
    newer: HashMap<Arc<[u8]>, Producer>,
    older: HashMap<Arc<[u8]>, Producer>,
    added: usize,
}

impl Producers {
    pub fn get(&mut self, id: &[u8]) -> Producer {
        if let Some(known) = self.newer.get(id) {
            return known.clone();
        }
        let fresh = || Producer(Arc::new(History { id: id.into(), runs: Mutex::default() }));
        let producer = self.older.remove(id).unwrap_or_else(fresh);
        self.added += 1;
        if self.added > PRODUCERS_REMEMBERED_MAX / 2 {
            self.added = 0;
            self.older.retain(|_, producer| Arc::strong_count(&producer.0) > 1);
            std::mem::swap(&mut self.newer, &mut self.older);
        }
        self.newer.insert(producer.0.id.clone(), producer.clone());
        producer
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Producer> {
        self.older.values().chain(self.newer.values()).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_remembered_numbers_count_as_stored() {
        let producer = Producers::default().get(b"p");
        let mut random = fastrand::Rng::with_seed(3);
        let mut expected = std::collections::HashSet::new();
        for _ in 0..300 {
            let sequence = random.u64(..400);
            producer.remember(sequence, sequence);
            expected.insert(sequence);
        }
        for sequence in 0..400 {
            assert_eq!(Origin { producer: producer.clone(), sequence }.is_stored(), expected.contains(&sequence));
        }
    }

    #[test]
    fn idle_producers_are_forgotten_and_open_ones_kept() {
        let mut producers = Producers::default();
        let open = producers.get(b"open");
        open.remember(1, 1);
        for number in 0..3 * PRODUCERS_REMEMBERED_MAX {
            producers.get(&number.to_be_bytes());
        }
        assert!(producers.all().len() <= PRODUCERS_REMEMBERED_MAX + 4);
        assert_eq!(producers.get(b"open").runs(), [(1, 1)]);
    }
}
