//! A session's unsettled deliveries, found by delivery id.

use std::collections::VecDeque;

use trunkline_broker::{ConsumerId, Receipt};

/// Places kept by a ledger that has nothing unsettled; a burst's worth beyond this is given back.
const IDLE_CAPACITY_MAX: usize = 2048;

#[derive(Clone, Copy)]
pub(super) struct Unsettled {
    pub consumer: ConsumerId,
    pub receipt: Receipt,
    pub expires_ms: u64,
    /// It has an outcome that waits for a transaction's end.
    pub is_retired: bool,
}

/// In the order sent. A settled delivery leaves a gap, and gaps are swept once they are the majority, so that
/// settling in any order takes constant time on average.
#[derive(Default)]
pub(super) struct Ledger {
    places: VecDeque<(u64, Option<Unsettled>)>,
    gaps: usize,
    /// Delivery ids wrap; these do not. An id is the low half of its sequence number.
    next_sequence: u64,
}

impl Ledger {
    pub fn next_id(&self) -> u32 {
        self.next_sequence as u32
    }

    /// Uses up the next id. A pre-settled delivery leaves nothing to keep.
    pub fn push(&mut self, delivery: Option<Unsettled>) {
        if delivery.is_some() {
            self.places.push_back((self.next_sequence, delivery));
        }
        self.next_sequence += 1;
    }

    /// Visits the deliveries from `first` to `last`, and removes those for which `keep` says no.
    pub fn retain_range(&mut self, first: u32, last: u32, keep: impl FnMut(u32, &mut Unsettled) -> bool) {
        let first_sequence =
            self.next_sequence.cast_signed() + i64::from(first.wrapping_sub(self.next_id()).cast_signed());
        let last_sequence = first_sequence + i64::from(last.wrapping_sub(first));
        let start = match self.places.front() {
            Some((oldest, _)) if oldest.cast_signed() >= first_sequence => 0,
            _ => self.places.partition_point(|(sequence, _)| sequence.cast_signed() < first_sequence),
        };
        self.retain_from(start, last_sequence, keep);
    }

    pub fn retain(&mut self, keep: impl FnMut(u32, &mut Unsettled) -> bool) {
        self.retain_from(0, i64::MAX, keep);
    }

    fn retain_from(&mut self, start: usize, last_sequence: i64, mut keep: impl FnMut(u32, &mut Unsettled) -> bool) {
        let places = self.places.range_mut(start..).take_while(|(sequence, _)| sequence.cast_signed() <= last_sequence);
        for (sequence, place) in places {
            self.gaps += usize::from(place.take_if(|delivery| !keep(*sequence as u32, delivery)).is_some());
        }
        while self.places.pop_front_if(|(_, place)| place.is_none()).is_some() {
            self.gaps -= 1;
        }
        if self.gaps > self.places.len() / 2 {
            self.places.retain(|(_, place)| place.is_some());
            self.gaps = 0;
        }
        if self.places.is_empty() && self.places.capacity() > IDLE_CAPACITY_MAX {
            self.places = VecDeque::new();
        }
    }
}
