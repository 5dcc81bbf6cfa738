//! Which consumer owns each message group.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use trunkline_message::Group;

use super::entry::Position;
use super::held::Held;
use crate::ConsumerId;
use crate::consumer::Consumer;

/// What an owner takes, with its table's average slack.
const OWNER_BYTES: usize = 80;

struct Owner {
    consumer: ConsumerId,
    /// The count of grouped deliveries at its last one; 0 before its first.
    used_at: u64,
    /// The first and last of the group's entries that other consumers have passed over.
    passed: Option<(Position, Position)>,
}

#[derive(Default)]
pub(super) struct Groups {
    owners: FxHashMap<u64, Owner>,
    /// Once a queue has had a grouped message, every consumer must look before it takes.
    pub in_use: bool,
    delivery_count: u64,
    /// How many owners the last clearing had to keep.
    kept_count: usize,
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
        let is_first = self.owners.get(&group.key()).is_none_or(|owner| owner.used_at == 0);
        if group.closes() {
            let passed = self.owners.remove(&group.key()).and_then(|owner| owner.passed);
            // Only a selector can have made the owner leave earlier messages of its group behind.
            let earliest = if consumer.is_selective { Position(0) } else { position };
            let reopens = passed.map(|(first, last)| first.max(earliest)..=last).filter(|range| !range.is_empty());
            return Handover { is_first, reopens };
        }
        self.delivery_count += 1;
        let fresh = Owner { consumer: consumer.id, used_at: 0, passed: None };
        self.owners.entry(group.key()).or_insert(fresh).used_at = self.delivery_count;
        Handover { is_first, reopens: None }
    }

    /// Gives a group to a consumer that has had none of its messages yet.
    pub fn assign(&mut self, group: Group, consumer: ConsumerId) {
        self.owners.insert(group.key(), Owner { consumer, used_at: 0, passed: None });
    }

    pub fn weight_bytes(&self) -> usize {
        self.owners.len() * OWNER_BYTES
    }

    /// Past `max` owners, forgets all but the `max / 2` used last. A group with a message that is not settled keeps its
    /// owner, so order holds. Returns the range in which others have passed over messages that are now anybody's.
    pub fn forget_idle(&mut self, max: usize, held: &Held) -> Option<RangeInclusive<Position>> {
        if self.owners.len() <= max.max(self.kept_count + max / 2) {
            return None;
        }
        let busy: FxHashSet<_> = held.iter().filter_map(|holding| holding.entry.group.map(Group::key)).collect();
        let mut uses: Vec<_> = self.owners.values().map(|owner| owner.used_at).collect();
        let oldest_kept = *uses.select_nth_unstable(self.owners.len() - max / 2).1;
        let forgotten = self.owners.extract_if(|key, owner| owner.used_at < oldest_kept && !busy.contains(key));
        let passed = forgotten
            .filter_map(|(_, owner)| owner.passed)
            .reduce(|(first, last), other| (first.min(other.0), last.max(other.1)));
        self.owners.shrink_to(max);
        self.kept_count = self.owners.len();
        passed.map(|(first, last)| first..=last)
    }

    pub fn owner(&self, group: Group) -> Option<ConsumerId> {
        self.owners.get(&group.key()).map(|owner| owner.consumer)
    }

    /// Frees the groups of the chosen consumers. Returns whether they owned any.
    pub fn release(&mut self, is_chosen: impl Fn(ConsumerId) -> bool) -> bool {
        let count_before = self.owners.len();
        self.owners.retain(|_, owner| !is_chosen(owner.consumer));
        self.owners.shrink_to(2 * self.owners.len());
        self.kept_count = 0;
        self.owners.len() != count_before
    }
}
