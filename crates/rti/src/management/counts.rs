//! What a federate has sent and received.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub updates: Tally,
    pub reflections: Tally,
    pub interactions_sent: Tally,
    pub interactions_received: Tally,
    pub directed_sent: Tally,
    pub directed_received: Tally,
    pub updated: Instances,
    pub reflected: Instances,
    pub registered: u64,
    pub discovered: u64,
    pub deleted: u64,
    pub removed: u64,
    /// Of reported services.
    pub invocations: u64,
}

/// Messages, by transportation and the number of their class.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally(FxHashMap<(TransportationTypeHandle, u32), u64>);

/// Distinct objects, by the number of their class.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Instances {
    /// Those that still exist.
    seen: FxHashSet<ObjectInstanceHandle>,
    pub by_class: BTreeMap<u32, u64>,
}

impl Tally {
    pub fn add(&mut self, transportation: TransportationTypeHandle, class: u32) {
        *self.0.entry((transportation, class)).or_default() += 1;
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn by_class(&self, transportation: TransportationTypeHandle) -> BTreeMap<u32, u64> {
        self.0.iter().filter(|(key, _)| key.0 == transportation).map(|(key, &count)| (key.1, count)).collect()
    }
}

impl Instances {
    fn add(&mut self, object: ObjectInstanceHandle, class: ObjectClassHandle) {
        if self.seen.insert(object) {
            *self.by_class.entry(class.0).or_default() += 1;
        }
    }

    pub fn total(&self) -> u64 {
        self.by_class.values().sum()
    }
}

impl Counts {
    pub fn count_update(
        &mut self,
        object: ObjectInstanceHandle,
        class: ObjectClassHandle,
        by: TransportationTypeHandle,
    ) {
        self.updates.add(by, class.0);
        self.updated.add(object, class);
    }

    pub fn count_reflection(
        &mut self,
        object: ObjectInstanceHandle,
        class: ObjectClassHandle,
        by: TransportationTypeHandle,
    ) {
        self.reflections.add(by, class.0);
        self.reflected.add(object, class);
    }

    pub fn forget(&mut self, object: ObjectInstanceHandle) {
        self.updated.seen.remove(&object);
        self.reflected.seen.remove(&object);
    }
}
