//! Holds one writer's changes until their coherent set is whole, or their turn in the group has come.

use std::collections::VecDeque;
use std::time::Instant;

use trunkline_rtps::{Content, InlineQos, SequenceNumber, StatusInfo};

use super::{Held, Update};
use crate::limits::COHERENT_BYTES_MAX;

/// What is shown at once: a writer's part of a coherent set, or a single change.
pub struct Unit {
    /// The group's number for the change, or for the first of the set.
    pub position: Option<SequenceNumber>,
    /// The group's number for the last change of the set.
    pub last_position: Option<SequenceNumber>,
    /// The writer's own number for the set.
    pub set: Option<SequenceNumber>,
    /// Tells whether two sets were written by the same writers.
    pub writer_group: Option<[u8; 4]>,
    pub is_whole: bool,
    pub(super) changes: Vec<Held>,
    pub change_count: u64,
    bytes: usize,
    pub ready_at: Instant,
}

impl Unit {
    fn new(position: Option<SequenceNumber>, set: Option<SequenceNumber>, is_whole: bool, now: Instant) -> Self {
        let (last_position, changes) = (position, Vec::new());
        Self {
            position,
            last_position,
            set,
            writer_group: None,
            is_whole,
            changes,
            change_count: 0,
            bytes: 0,
            ready_at: now,
        }
    }

    fn add(&mut self, update: Update<'_>) {
        self.change_count += 1;
        self.bytes += update.payload.bytes().len() + size_of::<Held>();
        self.is_whole &= self.bytes <= COHERENT_BYTES_MAX;
        if self.is_whole {
            self.changes.push(update.hold());
        } else {
            (self.changes, self.bytes) = (Vec::new(), 0);
        }
    }
}

#[derive(Default)]
pub struct Staging {
    open: Option<Unit>,
    ready: VecDeque<Unit>,
    ready_bytes: usize,
    last_sequence: SequenceNumber,
    /// Nothing up to this number of the group's is still to come from the writer.
    pub passed: SequenceNumber,
    pub writer_group: Option<[u8; 4]>,
}

impl Staging {
    pub fn is_full(&self) -> bool {
        self.ready_bytes > COHERENT_BYTES_MAX
    }

    pub fn front(&self) -> Option<&Unit> {
        self.ready.front()
    }

    pub fn pop(&mut self) -> Option<Unit> {
        self.ready.pop_front().inspect(|unit| self.ready_bytes -= unit.bytes + size_of::<Unit>())
    }

    fn finish(&mut self, unit: Unit) {
        self.ready_bytes += unit.bytes + size_of::<Unit>();
        self.ready.push_back(unit);
    }

    /// The writer is gone, so its open set will never end.
    pub fn break_off(&mut self) {
        if let Some(open) = self.open.take() {
            self.finish(Unit { is_whole: false, ..open });
        }
    }

    /// A set is whole if its changes, and the one that ends it, have unbroken numbers from the set's own.
    pub fn push(&mut self, update: Update<'_>, is_coherent: bool, now: Instant) {
        let (header, sequence, none) = (update.header, update.sequence, InlineQos::default());
        let inline = header.inline.as_deref().unwrap_or(&none);
        let is_marker = header.content == Content::Nothing && header.status == StatusInfo::default();
        let set = inline.coherent_set.filter(|set| is_coherent && set.0 > 0);
        let follows = std::mem::replace(&mut self.last_sequence, sequence).0 == sequence.0 - 1;
        self.writer_group = inline.writer_group.or(self.writer_group);

        self.open.iter_mut().for_each(|open| open.is_whole &= follows);
        let ended = self.open.take_if(|open| is_marker || open.set != set);
        let mut ends_own_set = false;
        if let Some(mut unit) = ended {
            ends_own_set = is_marker && unit.set == set;
            (unit.ready_at, unit.writer_group) = (now, self.writer_group);
            unit.last_position = if ends_own_set { inline.group_sequence } else { unit.last_position };
            self.finish(unit);
        }
        if !is_marker && set.is_some() {
            let is_first = set == Some(sequence);
            self.open.get_or_insert_with(|| Unit::new(inline.group_coherent_set, set, is_first, now)).add(update);
        } else if !is_marker {
            let mut unit = Unit::new(inline.group_sequence, None, true, now);
            unit.add(update);
            self.finish(unit);
        } else if !ends_own_set && set.is_some() && inline.group_coherent_set.is_some() {
            // The writer had no change in the set, or none of them came.
            let unit = Unit::new(inline.group_coherent_set, set, set == Some(sequence), now);
            self.finish(Unit { last_position: inline.group_sequence, writer_group: self.writer_group, ..unit });
        }
        let passed = match &self.open {
            Some(open) => open.position.map(|position| SequenceNumber(position.0.saturating_sub(1))),
            None => inline.group_sequence,
        };
        self.passed = passed.unwrap_or(self.passed);
    }
}

#[cfg(test)]
mod tests {
    use trunkline_rtps::{ChangeHeader, Guid, Payload};

    use super::*;

    #[test]
    fn a_set_past_256_mb_is_dropped_whole() {
        for (excess, expected) in [(0, (true, 2)), (1, (false, 0))] {
            let (mut staging, half) = (Staging::default(), (128 << 20) - size_of::<Held>());
            let of_set = Box::new(InlineQos { coherent_set: Some(SequenceNumber(1)), ..InlineQos::default() });
            for (sequence, bytes, inline) in
                [(1, half, Some(of_set.clone())), (2, half + excess, Some(of_set)), (3, 4, None)]
            {
                let (header, sequence) =
                    (&ChangeHeader { inline, ..ChangeHeader::default() }, SequenceNumber(sequence));
                let payload = Payload::Owned(&mut vec![0; bytes]);
                let update = Update { writer: Guid::default(), sequence, header, payload, extras: None };
                staging.push(update, true, Instant::now());
            }
            let set = staging.pop().unwrap();
            assert_eq!(((set.is_whole, set.changes.len()), set.change_count), (expected, 2));
            assert!(staging.pop().unwrap().is_whole, "what follows is not harmed");
        }
    }
}
