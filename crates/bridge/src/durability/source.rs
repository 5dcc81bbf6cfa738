//! A writer whose samples are kept, and where they are kept.

use std::time::{Instant, SystemTime};

use trunkline_dds::qos::{Durability, EndpointQos};
use trunkline_dds::types::DynamicType;
use trunkline_dds::{EndpointData, Guid};

/// Writers share a history if they have this in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub topic: String,
    pub type_name: String,
    pub partitions: Vec<String>,
}

impl Place {
    pub fn of(endpoint: &EndpointData) -> Self {
        let mut partitions = endpoint.qos.partitions.clone();
        partitions.sort();
        partitions.dedup();
        if partitions == [""] {
            partitions.clear();
        }
        Self { topic: endpoint.topic_name.clone(), type_name: endpoint.type_name.clone(), partitions }
    }
}

#[derive(Clone, Copy)]
pub enum Presence {
    Alive {
        heard_at: Instant,
    },
    /// `noticed_at` is `None` for one that is known from the log.
    Gone {
        alive_until: SystemTime,
        noticed_at: Option<Instant>,
    },
}

#[derive(Clone)]
pub struct Source {
    /// Names it in the log.
    pub number: u64,
    pub guid: Guid,
    pub qos: EndpointQos,
    pub ty: DynamicType,
    /// Whether it gives late readers its history while it lives. Cyclone's transient and persistent writers do not.
    pub serves_itself: bool,
    pub presence: Presence,
    pub last_sequence: i64,
    pub kept_count: usize,
}

impl Source {
    pub fn is_persistent(&self) -> bool {
        self.qos.durability == Durability::Persistent
    }

    pub fn is_alive(&self) -> bool {
        matches!(self.presence, Presence::Alive { .. })
    }

    pub fn was_gone_by(&self, time: SystemTime) -> bool {
        matches!(self.presence, Presence::Gone { alive_until, .. } if alive_until < time)
    }
}

/// By identity: an equal type from another origin may be announced differently, which matters to Cyclone.
pub fn is_same_type(left: &DynamicType, right: &DynamicType) -> bool {
    std::sync::Arc::ptr_eq(left.set(), right.set()) && left.root() == right.root()
}
