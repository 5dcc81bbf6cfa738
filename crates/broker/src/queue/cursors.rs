//! How far a selective consumer has looked, so that it considers each entry once.

use std::ops::RangeInclusive;

use super::backlog::Backlog;
use super::entry::{Entry, Position};
use crate::storage::Storage;

/// For each rank, the first position not yet passed over. Entries arrive at the end of their own rank, so one
/// cursor for the whole queue would miss those of a higher priority.
#[derive(Default)]
pub(super) struct Cursors {
    ranks: Vec<Position>,
    /// Where the other ranks start.
    floor_sequence: u64,
}

impl Cursors {
    /// The first entry, in the queue's order, that has not been passed over.
    pub fn next(&self, backlog: &mut Backlog, storage: &Storage) -> Option<Entry> {
        let mut rank = 0;
        loop {
            let start = self.find(rank).map_or(Position::new(rank, self.floor_sequence), |at| self.ranks[at]);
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
            Ok(at) => self.ranks[at] = position.next(),
            Err(at) => self.ranks.insert(at, position.next()),
        }
    }

    /// Looks at `position` and what follows it again.
    pub fn rewind(&mut self, position: Position) {
        match self.find(position.rank()) {
            Ok(at) => self.ranks[at] = self.ranks[at].min(position),
            Err(at) if position.sequence() < self.floor_sequence => self.ranks.insert(at, position),
            Err(_) => {}
        }
    }

    /// Looks at all of `range` again, whichever ranks it spans.
    pub fn rewind_over(&mut self, range: &RangeInclusive<Position>) {
        self.rewind(*range.start());
        if range.start().rank() != range.end().rank() {
            self.ranks.retain(|cursor| cursor.rank() <= range.start().rank() || cursor.rank() > range.end().rank());
            self.floor_sequence = 0;
        }
    }

    /// Passes over everything that arrived before `sequence`.
    pub fn skip_to(&mut self, sequence: u64) {
        self.ranks.clear();
        self.floor_sequence = sequence;
    }

    pub fn reset(&mut self) {
        self.skip_to(0);
    }

    fn find(&self, rank: u16) -> Result<usize, usize> {
        self.ranks.binary_search_by_key(&rank, |cursor| cursor.rank())
    }
}
