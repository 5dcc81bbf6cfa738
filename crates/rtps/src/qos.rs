//! The quality-of-service policies that discovery carries (DCPS 1.4, 2.2.3).
//!
//! The kinds of a requested-against-offered policy are ordered: an offer suits a request that is no greater.

use std::time::Duration;

use crate::INFINITE;

/// Whether lost samples are sent again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reliability {
    /// They are not.
    #[default]
    BestEffort,
    /// They are, while the writer's history holds them.
    Reliable,
}

/// Whether samples are kept for readers that come later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Durability {
    /// They are not.
    #[default]
    Volatile,
    /// While the writer lives.
    TransientLocal,
    /// While a durability service runs.
    Transient,
    /// On a durability service's disk.
    Persistent,
}

/// How many samples of each instance are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum History {
    /// The newest so many.
    KeepLast(u32),
    /// All, up to the resource limits.
    KeepAll,
}

impl Default for History {
    fn default() -> Self {
        Self::KeepLast(1)
    }
}

/// Bounds on a history. `None` is unlimited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ResourceLimits {
    /// Samples in all.
    pub max_samples: Option<u32>,
    /// Instances.
    pub max_instances: Option<u32>,
    /// Samples of one instance.
    pub max_samples_per_instance: Option<u32>,
}

/// What a durability service keeps of a topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DurabilityService {
    /// How long it remembers an instance that is disposed and has no writers.
    pub cleanup_delay: Duration,
    /// Its history.
    pub history: History,
    /// Its bounds.
    pub resource_limits: ResourceLimits,
}

/// Who shows that a writer is alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LivelinessKind {
    /// The library, while the process runs.
    #[default]
    Automatic,
    /// The application, for all such writers of a participant at once.
    ManualByParticipant,
    /// The application, for each writer.
    ManualByTopic,
}

/// How, and how often, a writer shows that it is alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Liveliness {
    /// Who shows it.
    pub kind: LivelinessKind,
    /// The longest silence.
    pub lease: Duration,
}

impl Default for Liveliness {
    fn default() -> Self {
        Self { kind: LivelinessKind::Automatic, lease: INFINITE }
    }
}

/// Whether several writers may update one instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ownership {
    /// They may.
    #[default]
    Shared,
    /// Readers see only the strongest that is alive.
    Exclusive,
}

/// Which of two samples of an instance is the newer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DestinationOrder {
    /// The one that arrived later.
    #[default]
    ByReceptionTimestamp,
    /// The one that was written later.
    BySourceTimestamp,
}

/// How far coherence and order reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum AccessScope {
    /// One instance.
    #[default]
    Instance,
    /// One writer.
    Topic,
    /// All writers of a publisher.
    Group,
}

/// How changes that belong together are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Presentation {
    /// How far the other two reach.
    pub access_scope: AccessScope,
    /// A set of changes is shown whole or not at all.
    pub coherent_access: bool,
    /// Changes are shown in the order they were made.
    pub ordered_access: bool,
}

/// An encoding of samples (XTypes 7.6.3.1.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataRepresentation {
    /// Classic CDR.
    Xcdr1,
    /// Extended CDR, version 2.
    Xcdr2,
    /// One that Trunkline does not speak, by its id.
    Other(i16),
}

/// How far a writer's type may differ from a reader's (XTypes 7.6.3.4). Start from the default, and set what differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TypeConsistency {
    /// The types need only be assignable, not equal.
    pub allow_coercion: bool,
    /// Bounds of sequences may differ.
    pub ignore_sequence_bounds: bool,
    /// Bounds of strings may differ.
    pub ignore_string_bounds: bool,
    /// Members are paired by id alone.
    pub ignore_member_names: bool,
    /// The reader's type may not have members that the writer's lacks, unless they are optional.
    pub prevent_type_widening: bool,
    /// A writer whose type cannot be learned does not match by the type's name.
    pub force_type_validation: bool,
}

impl Default for TypeConsistency {
    fn default() -> Self {
        Self {
            allow_coercion: true,
            ignore_sequence_bounds: true,
            ignore_string_bounds: true,
            ignore_member_names: false,
            prevent_type_widening: false,
            force_type_validation: false,
        }
    }
}

/// Every policy that an endpoint announces, those of its topic and group included.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EndpointQos {
    /// Whether lost samples are sent again.
    pub reliability: Reliability,
    /// How long a reliable write may wait for room.
    pub max_blocking_time: Duration,
    /// Whether samples are kept for later readers.
    pub durability: Durability,
    /// What a durability service keeps. Writers only.
    pub durability_service: DurabilityService,
    /// How many samples of an instance are kept.
    pub history: History,
    /// Bounds on the history.
    pub resource_limits: ResourceLimits,
    /// The longest time between two samples of an instance.
    pub deadline: Duration,
    /// How long a sample may be held to be sent with others.
    pub latency_budget: Duration,
    /// How a writer shows that it is alive.
    pub liveliness: Liveliness,
    /// Whether several writers may update an instance.
    pub ownership: Ownership,
    /// The writer's rank under exclusive ownership.
    pub ownership_strength: i32,
    /// Which of two samples is the newer.
    pub destination_order: DestinationOrder,
    /// How long a writer's sample is valid.
    pub lifespan: Duration,
    /// The least time between two samples of an instance that a reader wants.
    pub time_based_filter: Duration,
    /// The priority of a writer's datagrams.
    pub transport_priority: i32,
    /// Whether a writer disposes of an instance that it unregisters.
    pub autodispose_unregistered_instances: bool,
    /// The group's presentation.
    pub presentation: Presentation,
    /// The group's partitions. None means the one named "".
    pub partitions: Vec<String>,
    /// A writer uses the first; a reader accepts any. None means XCDR1.
    pub data_representation: Vec<DataRepresentation>,
    /// How far a writer's type may differ. Readers only.
    pub type_consistency: TypeConsistency,
    /// The application's bytes on the endpoint.
    pub user_data: Vec<u8>,
    /// The application's bytes on the topic.
    pub topic_data: Vec<u8>,
    /// The application's bytes on the group.
    pub group_data: Vec<u8>,
}

/// A reader's defaults. A writer differs in being reliable.
impl Default for EndpointQos {
    fn default() -> Self {
        Self {
            reliability: Reliability::BestEffort,
            max_blocking_time: Duration::from_millis(100),
            durability: Durability::Volatile,
            durability_service: DurabilityService::default(),
            history: History::default(),
            resource_limits: ResourceLimits::default(),
            deadline: INFINITE,
            latency_budget: Duration::ZERO,
            liveliness: Liveliness::default(),
            ownership: Ownership::Shared,
            ownership_strength: 0,
            destination_order: DestinationOrder::ByReceptionTimestamp,
            lifespan: INFINITE,
            time_based_filter: Duration::ZERO,
            transport_priority: 0,
            autodispose_unregistered_instances: true,
            presentation: Presentation::default(),
            partitions: Vec::new(),
            data_representation: Vec::new(),
            type_consistency: TypeConsistency::default(),
            user_data: Vec::new(),
            topic_data: Vec::new(),
            group_data: Vec::new(),
        }
    }
}
