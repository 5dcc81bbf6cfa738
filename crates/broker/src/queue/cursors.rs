//! How far a selective consumer has looked, so that it considers each entry once.

use std::ops::RangeInclusive;

use super::backlog::Backlog;
use super::entry::{Entry, Position};
use crate::storage::Storage;

/// For each rank, the first position not yet passed over. Entries arrive at the end of their own rank, so one
/// cursor for the whole queue would miss those of a higher priority.
#[derive(Default)]
pub(super) struct Cursors(Vec<Position>);

impl Cursors {
    /// The first entry, in the queue's order, that has not been passed over.
    pub fn next(&self, backlog: &mut Backlog, storage: &Storage) -> Option<Entry> {
        let mut rank = 0;
        loop {
            let start = self.find(rank).map_or(Position::new(rank, 0), |at| self.0[at]);
            let next_rank = backlog.next_rank_from(start)?;
            if next_rank != rank {
                rank = next_rank;
                continue;
            }
            let entry = backlog.first_from(start, storage)?;
            if entry.position.rank() == rank {
                return Some(entry.clone());
            }
            rank = entry.position.rank();
        }
    }

    pub fn pass(&mut self, position: Position) {
        match self.find(position.rank()) {
            Ok(at) => self.0[at] = position.next(),
            Err(at) => self.0.insert(at, position.next()),
        }
    }

    /// Looks at `position` and what follows it again.
    pub fn rewind(&mut self, position: Position) {
        if let Ok(at) = self.find(position.rank()) {
            self.0[at] = self.0[at].min(position);
        }
    }

    /// Looks at all of `range` again, whichever ranks it spans.
    pub fn rewind_over(&mut self, range: &RangeInclusive<Position>) {
        self.rewind(*range.start());
        self.0.retain(|cursor| cursor.rank() <= range.start().rank() || cursor.rank() > range.end().rank());
    }

    pub fn reset(&mut self) {
        self.0.clear();
    }

    fn find(&self, rank: u16) -> Result<usize, usize> {
        self.0.binary_search_by_key(&rank, |cursor| cursor.rank())
    }
}
