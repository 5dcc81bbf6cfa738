//! Which consumer owns each message group.

use rustc_hash::FxHashMap;
use trunkline_message::Group;

use super::entry::Position;
use crate::ConsumerId;

struct Owner {
    consumer: ConsumerId,
    /// The highest sequence of the group that another consumer has passed over.
    passed_sequence: u64,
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
    /// The group closed, and others have passed over later messages of it, which are now anybody's.
    pub reopens: bool,
}

impl Groups {
    pub fn allows(&mut self, group: Option<Group>, position: Position, consumer: ConsumerId) -> bool {
        match group.and_then(|group| self.owners.get_mut(&group.key())) {
            Some(owner) if owner.consumer != consumer => {
                owner.passed_sequence = owner.passed_sequence.max(position.sequence());
                false
            }
            _ => true,
        }
    }

    pub fn take(&mut self, group: Option<Group>, position: Position, consumer: ConsumerId) -> Handover {
        let Some(group) = group else { return Handover::default() };
        let is_first = !self.owners.contains_key(&group.key());
        if group.closes() {
            let owner = self.owners.remove(&group.key());
            return Handover {
                is_first,
                reopens: owner.is_some_and(|owner| owner.passed_sequence > position.sequence()),
            };
        }
        if is_first {
            self.owners.insert(group.key(), Owner { consumer, passed_sequence: 0 });
        }
        Handover { is_first, reopens: false }
    }

    /// Returns whether the consumer owned any group.
    pub fn release(&mut self, consumer: ConsumerId) -> bool {
        let count_before = self.owners.len();
        self.owners.retain(|_, owner| owner.consumer != consumer);
        self.owners.len() != count_before
    }
}
