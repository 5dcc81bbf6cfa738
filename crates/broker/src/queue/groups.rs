//! Which consumer owns each message group.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use trunkline_message::Group;

use super::entry::Position;
use crate::ConsumerId;
use crate::consumer::Consumer;

struct Owner {
    consumer: ConsumerId,
    /// The first and last of the group's entries that other consumers have passed over.
    passed: Option<(Position, Position)>,
}

#[derive(Default)]
pub(super) struct Groups {
    owners: FxHashMap<u64, Owner>,
    /// Once a queue has had a grouped message, every consumer must look before it takes.
    pub in_use: bool,
}

/// What taking a message did to its group.
#[derive(Default)]
pub(super) struct Handover {
    pub is_first: bool,
    /// The group closed, and others have passed over messages of it in this range, which are now anybody's.
    pub reopens: Option<RangeInclusive<Position>>,
}

impl Groups {
    pub fn allows(&mut self, group: Option<Group>, position: Position, consumer: ConsumerId) -> bool {
        match group.and_then(|group| self.owners.get_mut(&group.key())) {
            Some(owner) if owner.consumer != consumer => {
                let (first, last) = owner.passed.unwrap_or((position, position));
                owner.passed = Some((first.min(position), last.max(position)));
                false
            }
            _ => true,
        }
    }

    pub fn take(&mut self, group: Option<Group>, position: Position, consumer: &Consumer) -> Handover {
        let Some(group) = group else { return Handover::default() };
        let is_first = !self.owners.contains_key(&group.key());
        if group.closes() {
            let passed = self.owners.remove(&group.key()).and_then(|owner| owner.passed);
            // Only a selector can have made the owner leave earlier messages of its group behind.
            let earliest = if consumer.selector.is_some() { Position(0) } else { position };
            let reopens = passed.map(|(first, last)| first.max(earliest)..=last).filter(|range| !range.is_empty());
            return Handover { is_first, reopens };
        }
        if is_first {
            self.owners.insert(group.key(), Owner { consumer: consumer.id, passed: None });
        }
        Handover { is_first, reopens: None }
    }

    /// Returns whether the consumer owned any group.
    pub fn release(&mut self, consumer: ConsumerId) -> bool {
        let count_before = self.owners.len();
        self.owners.retain(|_, owner| owner.consumer != consumer);
        self.owners.len() != count_before
    }
}
