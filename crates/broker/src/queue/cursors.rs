//! How far a selective consumer has looked, so that it considers each entry once.

use std::ops::RangeInclusive;

use super::backlog::Backlog;
use super::entry::{Entry, Position};
use crate::storage::Storage;

/// A consumer that falls this far behind goes back to scanning, which takes no memory.
const LEADS_MAX: usize = 256;

/// For each rank, the first position not yet passed over. Entries arrive at the end of their own rank, so one
/// cursor for the whole queue would miss those of a higher priority.
#[derive(Default)]
pub(super) struct Cursors {
    ranks: Vec<Position>,
    /// Where the other ranks start.
    floor_sequence: u64,
    /// While present, these are the only entries worth a look, in falling order, and the above are unused.
    leads: Option<Vec<Position>>,
}

impl Cursors {
    /// The first entry, in the queue's order, that has not been passed over.
    pub fn next(&mut self, backlog: &mut Backlog, storage: &Storage) -> Option<Entry> {
        if let Some(leads) = &mut self.leads {
            let mut leads = std::iter::from_fn(|| leads.pop());
            return leads
                .find_map(|lead| backlog.first_from(lead, storage).filter(|entry| entry.position == lead).cloned());
        }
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
            _ if self.leads.is_some() => {}
            Ok(at) => self.ranks[at] = position.next(),
            Err(at) => self.ranks.insert(at, position.next()),
        }
    }

    /// Looks at `position` and what follows it again.
    pub fn rewind(&mut self, position: Position) {
        match self.find(position.rank()) {
            _ if self.leads.is_some() => {}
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

    /// Everything has been passed over. From now on it looks only where it is led.
    pub fn await_leads(&mut self) {
        self.leads.get_or_insert_default().clear();
    }

    /// Returns false if it has too many leads already.
    pub fn lead(&mut self, position: Position) -> bool {
        let leads = self.leads.get_or_insert_default();
        leads.insert(leads.partition_point(|lead| *lead > position), position);
        leads.len() <= LEADS_MAX
    }

    /// Scans again, from its earliest lead or else from `next_sequence`.
    pub fn stop_following(&mut self, next_sequence: u64) {
        if let Some(leads) = self.leads.take() {
            let floor_sequence = leads.into_iter().map(Position::sequence).fold(next_sequence, u64::min);
            *self = Self { floor_sequence, ..Self::default() };
        }
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }

    fn find(&self, rank: u16) -> Result<usize, usize> {
        self.ranks.binary_search_by_key(&rank, |cursor| cursor.rank())
    }
}
