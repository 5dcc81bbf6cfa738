//! Gives each of one writer's samples once and in order, though several of our readers match the writer.
//!
//! One reader suits the writer, and gets all that it gives. But that reader may be made only when the writer is found,
//! and by then the writer may have matched an older reader and begun to write. So what the other readers get at first
//! is held, and fills the gaps.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use trunkline_dds::SequenceNumber;

/// So long after the suitable reader's first sample, it has made up for its late start.
const OVERLAP: Duration = Duration::from_secs(1);
/// If the suitable reader gets nothing for so long, what is held was written before it matched.
const HOLD: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Merge {
    last: SequenceNumber,
    held: BTreeMap<SequenceNumber, Vec<u8>>,
    held_since: Option<Instant>,
    first_at: Option<Instant>,
}

impl Merge {
    /// Whether a sample that another reader got may be the only copy.
    pub fn wants(&self, sequence: SequenceNumber, now: Instant) -> bool {
        sequence > self.last && self.first_at.is_none_or(|first| now < first + OVERLAP)
    }

    pub fn hold(&mut self, sequence: SequenceNumber, line: Vec<u8>, now: Instant) {
        self.held.insert(sequence, line);
        self.held_since.get_or_insert(now);
    }

    /// Takes a sample of the suitable reader. Returns the held lines that precede it, or `None` if it is a repeat.
    pub fn advance(&mut self, sequence: SequenceNumber, now: Instant) -> Option<Vec<Vec<u8>>> {
        self.first_at.get_or_insert(now);
        if sequence <= self.last {
            return None;
        }
        self.last = sequence;
        let mut earlier = Vec::new();
        while let Some(entry) = self.held.first_entry().filter(|entry| *entry.key() <= sequence) {
            earlier.extend(Some(entry.remove_entry()).filter(|(held, _)| *held < sequence).map(|(_, line)| line));
        }
        self.held_since = self.is_holding().then_some(now);
        Some(earlier)
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// The held lines, if no more is to be expected before them.
    pub fn release(&mut self, is_writer_gone: bool, now: Instant) -> Vec<Vec<u8>> {
        if self.held_since.take_if(|since| is_writer_gone || now >= *since + HOLD).is_none() {
            return Vec::new();
        }
        self.last = self.held.last_key_value().map_or(self.last, |(&sequence, _)| sequence);
        std::mem::take(&mut self.held).into_values().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holding(sequences: &[u8], now: Instant) -> Merge {
        let mut merge = Merge::default();
        sequences.iter().for_each(|&number| merge.hold(SequenceNumber(number.into()), vec![number], now));
        merge
    }

    #[test]
    fn held_samples_fill_the_gaps_and_are_not_repeated() {
        let now = Instant::now();
        let mut merge = holding(&[3, 4, 5, 6], now);
        let given = [1, 5, 5, 6].map(|number| merge.advance(SequenceNumber(number), now));
        assert_eq!(given, [Some(vec![]), Some(vec![vec![3], vec![4]]), None, Some(vec![])]);
        assert!(!merge.is_holding());
        assert!(!merge.wants(SequenceNumber(6), now));
        assert!(merge.wants(SequenceNumber(7), now));
        assert!(!merge.wants(SequenceNumber(7), now + OVERLAP));
    }

    #[test]
    fn samples_that_only_another_reader_got_are_given_after_a_while() {
        let now = Instant::now();
        let mut merge = holding(&[1, 2], now);
        assert!(merge.release(false, now).is_empty());
        assert_eq!(merge.release(false, now + HOLD), [[1], [2]]);
        assert_eq!(merge.advance(SequenceNumber(2), now + HOLD), None);
        assert_eq!(holding(&[1], now).release(true, now), [[1]]);
    }
}
