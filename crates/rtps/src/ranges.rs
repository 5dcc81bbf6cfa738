//! A set of numbers, kept as sorted runs.

use std::ops::Range;

use crate::limits::RUNS_MAX;

#[derive(Debug, Default)]
pub(crate) struct Ranges(Vec<Range<i64>>);

impl Ranges {
    /// Returns false, and changes nothing, if that would make too many runs.
    pub fn insert(&mut self, new: Range<i64>) -> bool {
        if new.is_empty() {
            return true;
        }
        let from = self.0.partition_point(|run| run.end < new.start);
        let to = self.0.partition_point(|run| run.start <= new.end);
        if from < to {
            self.0[from] = self.0[from].start.min(new.start)..self.0[to - 1].end.max(new.end);
            self.0.drain(from + 1..to);
        } else if self.0.len() < RUNS_MAX || from == 0 && self.0.pop().is_some() {
            // The lowest run is always taken, at the cost of the highest, so that a full set cannot block progress.
            self.0.insert(from, new);
        } else {
            return false;
        }
        true
    }

    pub fn first(&self) -> Option<Range<i64>> {
        self.0.first().cloned()
    }

    /// Drops the runs that lie wholly below `number`.
    pub fn discard_below(&mut self, number: i64) {
        let passed = self.0.partition_point(|run| run.end <= number);
        self.0.drain(..passed);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn covers(&self, range: Range<i64>) -> bool {
        self.missing(range).next().is_none()
    }

    /// The runs within `range` that are not in the set.
    pub fn missing(&self, range: Range<i64>) -> impl Iterator<Item = Range<i64>> {
        let mut runs = self.0[self.0.partition_point(|run| run.end <= range.start)..].iter();
        let mut at = range.start;
        std::iter::from_fn(move || {
            while at < range.end {
                let run = runs.next().cloned().unwrap_or(range.end..range.end);
                let hole = at..run.start.min(range.end);
                at = run.end;
                if !hole.is_empty() {
                    return Some(hole);
                }
            }
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_plain_set() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (mut ranges, mut plain) = (Ranges::default(), [false; 80]);
            for _ in 0..12 {
                let start = random.i64(0..70);
                let run = start..start + random.i64(0..8);
                run.clone().for_each(|number| plain[number as usize] = true);
                assert!(ranges.insert(run));
                let asked = random.i64(0..40)..random.i64(30..80);
                let expected: Vec<i64> = asked.clone().filter(|&number| !plain[number as usize]).collect();
                assert_eq!(ranges.missing(asked).flatten().collect::<Vec<_>>(), expected);
            }
        }
    }

    #[test]
    fn a_full_set_takes_only_what_joins_or_leads_it() {
        let mut ranges = Ranges::default();
        (0..RUNS_MAX as i64).for_each(|run| assert!(ranges.insert(10 + 3 * run..11 + 3 * run)));
        assert!(!ranges.insert(1_000_000..1_000_001));
        assert!(ranges.insert(11..12) && ranges.insert(0..1));
        assert_eq!((ranges.first(), ranges.0.len()), (Some(0..1), RUNS_MAX));
    }
}
