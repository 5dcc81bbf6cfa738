//! What only a federate's own node knows of it. A save collects the seats of all nodes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

use super::Federation;
use crate::Range;
use crate::management::Counts;
use crate::messages::Queue;
use crate::time::Time;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Seat {
    pub queue: Queue,
    /// The last grant that the federate was told of. Its clock is ahead of this after a grant that was withheld.
    pub granted: Time,
    /// Of its last message in timestamp order.
    pub last_serial: u64,
    /// Its messages that may still be retractable, oldest first.
    pub sent: VecDeque<Sent>,
    /// Objects whose removal it has been told of, until the other nodes know that too.
    pub removed: BTreeSet<ObjectInstanceHandle>,
    /// Ranges that are set but not committed.
    pub drafts: BTreeMap<RegionHandle, Vec<Range>>,
    pub counts: Counts,
    /// The queued timestamp that this node last reported during the pending advance.
    #[serde(skip)]
    pub reported_head: Option<Time>,
    /// When an attribute with an update rate may next be reflected.
    #[serde(skip)]
    pub next_reflection: FxHashMap<ObjectInstanceHandle, BTreeMap<AttributeHandle, Instant>>,
    /// Its queue has overflowed, and its connection is being closed.
    #[serde(skip)]
    pub overflowed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub retraction: MessageRetractionHandle,
    pub time: Time,
    pub receivers: Vec<FederateHandle>,
}

impl Federation {
    pub fn seat(&mut self, federate: FederateHandle) -> &mut Seat {
        self.seats.get_mut(&federate).expect("the federate is attached here")
    }

    /// The shared state says for a little longer that the federate knows the object. It must hear no more of it.
    pub fn was_told_of_removal(&self, federate: FederateHandle, object: ObjectInstanceHandle) -> bool {
        self.seats.get(&federate).is_some_and(|seat| seat.removed.contains(&object))
    }
}
