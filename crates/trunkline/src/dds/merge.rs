//! Gives each of one writer's samples once and in order, though several of our readers match the writer.
//!
//! One reader suits the writer, and gets all that it gives. But that reader may be made only when the writer is found,
//! and by then the writer may have matched an older reader and begun to write. So what the other readers get at first
//! is held, and fills the gaps.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use trunkline_dds::{Dynamic, Guid, LoanedSample, Selection, SequenceNumber};
use trunkline_types::Codec;

use super::taps::Taps;
use crate::failure::Failure;

/// So long after the suitable reader's first sample, it has made up for its late start.
const OVERLAP: Duration = Duration::from_secs(1);
/// If the suitable reader gets nothing for so long, what is held was written before it matched.
const HOLD: Duration = Duration::from_millis(500);

/// Merges all the writers of one topic. `T` is what is made of a sample.
pub struct Merger<T>(HashMap<Guid, Merge<T>>);

impl<T> Default for Merger<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> Merger<T> {
    pub fn is_holding(&self) -> bool {
        self.0.values().any(Merge::is_holding)
    }

    /// Passes on all that the readers have.
    pub fn drain(
        &mut self,
        taps: &mut Taps<'_>,
        make: impl Fn(&Codec, &LoanedSample<'_, Dynamic>) -> Option<T>,
        mut pass_on: impl FnMut(T),
    ) -> Result<(), Failure> {
        let (everything, merges) = (Selection::all().in_arrival_order(), &mut self.0);
        let readers: Vec<_> = taps.all.iter().map(|tap| tap.reader.clone()).collect();
        // The newest first, so that whatever preceded its samples is in the older ones' loans.
        let mut loans = readers.iter().rev().map(|one| one.take_loaned(&everything)).collect::<Result<Vec<_>, _>>()?;
        loans.reverse();
        let samples = || loans.iter().enumerate().flat_map(|(index, loan)| loan.iter().map(move |one| (index, one)));
        // A writer that was gone before the loans were taken has no more to come.
        let gone: Vec<_> = merges.keys().copied().filter(|&writer| !taps.has_writer(writer)).collect();
        if samples().any(|(_, sample)| !taps.suitable.contains_key(&sample.info().writer)) {
            taps.refresh()?;
        }

        let now = Instant::now();
        for (index, sample) in samples() {
            let info = sample.info();
            // A writer may come and go between two looks.
            let suitable = *taps.suitable.entry(info.writer).or_insert(index);
            let merge = merges.entry(info.writer).or_insert_with(Merge::new);
            if suitable != index
                && merge.wants(info.sequence, now)
                && let Some(made) = make(&taps.all[index].codec, &sample)
            {
                merge.hold(info.sequence, made, now);
            }
        }
        for (index, sample) in samples().filter(|(index, sample)| taps.suitable[&sample.info().writer] == *index) {
            let merge = merges.entry(sample.info().writer).or_insert_with(Merge::new);
            let earlier = match sample.info().sequence {
                // The reader's own news that the writer is gone.
                SequenceNumber(0) => Some(merge.release(true, now)),
                sequence => merge.advance(sequence, now),
            };
            if let Some(earlier) = earlier {
                earlier.into_iter().chain(make(&taps.all[index].codec, &sample)).for_each(&mut pass_on);
            }
        }
        for (writer, merge) in merges.iter_mut().filter(|(_, merge)| merge.is_holding()) {
            if gone.contains(writer) || taps.has_history(*writer) {
                merge.release(gone.contains(writer), now).into_iter().for_each(&mut pass_on);
            }
        }
        merges.retain(|writer, _| !gone.contains(writer));
        taps.forget_unless(|writer| merges.contains_key(&writer));
        Ok(())
    }
}

pub struct Merge<T> {
    last: SequenceNumber,
    held: BTreeMap<SequenceNumber, T>,
    held_since: Option<Instant>,
    first_at: Option<Instant>,
}

impl<T> Merge<T> {
    fn new() -> Self {
        Self { last: SequenceNumber(0), held: BTreeMap::new(), held_since: None, first_at: None }
    }

    /// Whether a sample that another reader got may be the only copy.
    pub fn wants(&self, sequence: SequenceNumber, now: Instant) -> bool {
        sequence > self.last && self.first_at.is_none_or(|first| now < first + OVERLAP)
    }

    pub fn hold(&mut self, sequence: SequenceNumber, line: T, now: Instant) {
        self.held.insert(sequence, line);
        self.held_since.get_or_insert(now);
    }

    /// Takes a sample of the suitable reader. Returns the held lines that precede it, or `None` if it is a repeat.
    pub fn advance(&mut self, sequence: SequenceNumber, now: Instant) -> Option<Vec<T>> {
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
    pub fn release(&mut self, is_writer_gone: bool, now: Instant) -> Vec<T> {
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

    fn holding(sequences: &[u8], now: Instant) -> Merge<Vec<u8>> {
        let mut merge = Merge::new();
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
