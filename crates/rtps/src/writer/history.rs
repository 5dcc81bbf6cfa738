//! The changes that a writer keeps, in order. Forgotten ones leave a marker until markers outnumber the rest.

use std::collections::VecDeque;
use std::mem;
use std::net::SocketAddr;

use crate::pool::{Pool, trim};
use crate::{Buffer, ChangeHeader, GuidPrefix};

/// A shared payload fills no queue on its way, so it counts for this much less against a writer's room.
const SHARED_DISCOUNT: usize = 8;

#[inline]
fn weight(payload: &Buffer) -> u64 {
    (payload.len() / if payload.shared().is_some() { SHARED_DISCOUNT } else { 1 }) as u64
}

pub(super) struct Change {
    pub sequence: i64,
    pub header: ChangeHeader,
    pub payload: Buffer,
    pub addressee: Option<Box<Addressee>>,
    pub forgotten: bool,
    /// The payload bytes of all changes before it, so that a span's size is one subtraction.
    offset: u64,
}

/// The only participant that a change is for.
pub(super) struct Addressee {
    pub prefix: GuidPrefix,
    /// The address of a Cyclone process. A GAP for another of its participants would cost this one the change.
    pub process: Option<SocketAddr>,
}

#[derive(Default)]
pub(super) struct History {
    changes: VecDeque<Change>,
    /// The newest change ever made.
    pub last: i64,
    end_offset: u64,
    markers: usize,
    spare: Pool,
}

impl History {
    /// Leaves a spare buffer in `payload`.
    #[inline]
    pub fn adopt(&mut self, payload: &mut Vec<u8>) -> Buffer {
        let bytes = payload.len();
        let mut payload = mem::replace(payload, self.spare.take(bytes));
        trim(&mut payload, bytes);
        Buffer::Own(payload)
    }

    pub fn push(&mut self, header: ChangeHeader, payload: Buffer, addressee: Option<Box<Addressee>>) {
        let bytes = weight(&payload);
        self.last += 1;
        self.changes.push_back(Change {
            sequence: self.last,
            header,
            payload,
            addressee,
            forgotten: false,
            offset: self.end_offset,
        });
        self.end_offset += bytes;
    }

    /// The oldest change that is kept, or the next to be made.
    pub fn first(&self) -> i64 {
        self.changes.front().map_or(self.last + 1, |change| change.sequence)
    }

    /// The place of the first change from `sequence` on.
    #[inline]
    pub fn position(&self, sequence: i64) -> usize {
        if sequence > self.last {
            return self.changes.len();
        }
        if sequence <= self.first() {
            return 0;
        }
        // The newest changes nearly always have no holes between them.
        let guess = (self.changes.len() as i64 - 1 - (self.last - sequence)).max(0) as usize;
        if self.changes[guess].sequence == sequence {
            return guess;
        }
        self.changes.partition_point(|change| change.sequence < sequence)
    }

    /// The first kept change from `sequence` on, and its place.
    #[inline]
    pub fn next_from(&self, sequence: i64) -> Option<(usize, &Change)> {
        (self.position(sequence)..self.changes.len())
            .map(|position| (position, &self.changes[position]))
            .find(|(_, change)| !change.forgotten)
    }

    /// How many bytes lie between two places.
    #[inline]
    pub fn bytes_between(&self, from: usize, to: usize) -> usize {
        let offset = |position| self.changes.get(position).map_or(self.end_offset, |change: &Change| change.offset);
        offset(to).saturating_sub(offset(from)) as usize
    }

    /// How many changes and bytes come after `sequence`.
    #[inline]
    pub fn size_after(&self, sequence: i64) -> (usize, usize) {
        let (from, to) = (self.position(sequence + 1), self.changes.len());
        (to - from, self.bytes_between(from, to))
    }

    pub fn forget(&mut self, sequence: i64) {
        let position = self.position(sequence);
        let Some(change) = self.changes.get_mut(position).filter(|it| it.sequence == sequence && !it.forgotten) else {
            return;
        };
        change.forgotten = true;
        self.markers += 1;
        self.spare.give(mem::take(&mut change.payload).into_spare());
        self.release_through(0);
        if 2 * self.markers > self.changes.len() + 32 {
            self.compact();
        }
    }

    pub fn release_through(&mut self, sequence: i64) {
        while let Some(change) = self.changes.pop_front_if(|change| change.forgotten || change.sequence <= sequence) {
            self.markers -= usize::from(change.forgotten);
            self.spare.give(change.payload.into_spare());
        }
    }

    fn compact(&mut self) {
        self.changes.retain(|change| !change.forgotten);
        (self.markers, self.end_offset) = (0, 0);
        for change in &mut self.changes {
            change.offset = self.end_offset;
            self.end_offset += weight(&change.payload);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_old_change_does_not_make_it_grow() {
        let mut history = History::default();
        for sequence in 1..=10_000 {
            history.push(ChangeHeader::default(), Buffer::Own(vec![0; 8]), None);
            if sequence > 2 {
                history.forget(sequence - 1);
            }
            assert!(history.changes.len() < 40);
        }
        let kept = [1, 2, 10_001].map(|from| history.next_from(from).map(|(_, change)| change.sequence));
        assert_eq!(kept, [Some(1), Some(10_000), None]);
    }
}
