//! The policies of each kind of entity, with the specification's defaults.

use std::time::Duration;

use super::*;
use crate::INFINITE;

/// Defines a set of policies, with a method of the same name to set each field.
macro_rules! qos {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $ty,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $name {
            $(
                $(#[$field_doc])*
                #[must_use]
                pub fn $field(mut self, value: $ty) -> Self {
                    self.$field = value;
                    self
                }
            )*
        }
    };
}

/// Defines a set that has the policies which topics, writers and readers share, and then its own.
macro_rules! endpoint_qos {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* }) => {
        qos! {
            $(#[$doc])*
            $name {
                /// Whether samples are kept for later readers.
                durability: Durability = Durability::Volatile,
                /// How many samples of an instance are kept.
                history: History = History::KeepLast(1),
                /// Bounds on the history.
                resource_limits: ResourceLimits = ResourceLimits::default(),
                /// The longest time between two samples of an instance. Changeable.
                deadline: Duration = INFINITE,
                /// How long a sample may be held to be sent with others. Changeable.
                latency_budget: Duration = Duration::ZERO,
                /// How a writer shows that it is alive.
                liveliness: Liveliness = Liveliness::default(),
                /// Whether several writers may update an instance.
                ownership: Ownership = Ownership::Shared,
                /// Which of two samples is the newer.
                destination_order: DestinationOrder = DestinationOrder::ByReceptionTimestamp,
                /// A writer uses the first, or else what suits its type. A reader accepts those listed, or else both.
                data_representation: Vec<DataRepresentation> = Vec::new(),
                $($own)*
            }
        }
    };
}

qos! {
    /// A participant's policies. Both are changeable.
    ParticipantQos {
        /// The application's bytes, which discovery carries.
        user_data: Vec<u8> = Vec::new(),
        /// Whether its topics, publishers and subscribers are enabled as they are made.
        autoenable_created_entities: bool = true,
    }
}

qos! {
    /// A publisher's or a subscriber's policies.
    GroupQos {
        /// How changes that belong together are shown.
        presentation: Presentation = Presentation::default(),
        /// Names or patterns, of which one must meet the other side's. None means the one named "". Changeable.
        partitions: Vec<String> = Vec::new(),
        /// The application's bytes, which discovery carries. Changeable.
        group_data: Vec<u8> = Vec::new(),
        /// Whether its writers or readers are enabled as they are made. Changeable.
        autoenable_created_entities: bool = true,
    }
}

impl GroupQos {
    /// Adds one partition.
    #[must_use]
    pub fn partition(mut self, name: impl Into<String>) -> Self {
        self.partitions.push(name.into());
        self
    }
}

endpoint_qos! {
    /// A topic's policies: the defaults of its writers and readers.
    TopicQos {
        /// Whether lost samples are sent again. With `None`, writers are reliable and readers are not.
        reliability: Option<Reliability> = None,
        /// What a durability service keeps.
        durability_service: DurabilityService = DurabilityService::default(),
        /// How long a sample is valid. Changeable.
        lifespan: Duration = INFINITE,
        /// The priority of its writers' datagrams. Changeable.
        transport_priority: i32 = 0,
        /// The application's bytes, which discovery carries. Changeable.
        topic_data: Vec<u8> = Vec::new(),
    }
}

endpoint_qos! {
    /// A writer's policies.
    WriterQos {
        /// Whether lost samples are sent again.
        reliability: Reliability = Reliability::Reliable,
        /// How long a blocking write waits for room.
        max_blocking_time: Duration = Duration::from_millis(100),
        /// What a durability service keeps.
        durability_service: DurabilityService = DurabilityService::default(),
        /// How long a sample is valid. Changeable.
        lifespan: Duration = INFINITE,
        /// From 1 to 63, the DSCP of its datagrams, which are then never held to be sent with others. Changeable.
        transport_priority: i32 = 0,
        /// For a durable writer: how many acknowledged samples of an instance it keeps for later readers, if fewer
        /// than its history. With a history that keeps all, present readers then miss nothing, and memory is bounded.
        kept_for_later: Option<u32> = None,
        /// Its rank under exclusive ownership. Changeable.
        ownership_strength: i32 = 0,
        /// Whether it disposes of an instance that it unregisters, as it does with all when dropped. Changeable.
        autodispose_unregistered_instances: bool = true,
        /// The application's bytes, which discovery carries. Changeable.
        user_data: Vec<u8> = Vec::new(),
    }
}

endpoint_qos! {
    /// A reader's policies.
    ReaderQos {
        /// Whether lost samples are sent again.
        reliability: Reliability = Reliability::BestEffort,
        /// The least time between two samples of an instance. Changeable.
        time_based_filter: Duration = Duration::ZERO,
        /// How long it keeps the samples of an instance that has no writers. Changeable.
        autopurge_no_writers_delay: Duration = INFINITE,
        /// How long it keeps the samples of a disposed instance. Changeable.
        autopurge_disposed_delay: Duration = INFINITE,
        /// How far a writer's type may differ from its own.
        type_consistency: TypeConsistency = TypeConsistency::default(),
        /// Whether it leaves out the writers of its own participant.
        ignore_local: bool = false,
        /// The application's bytes, which discovery carries. Changeable.
        user_data: Vec<u8> = Vec::new(),
    }
}

/// Copies the policies that `endpoint_qos!` gives to every set.
macro_rules! copy_shared {
    ($from:expr => $to:expr) => {
        $to.durability = $from.durability;
        $to.history = $from.history;
        $to.resource_limits = $from.resource_limits;
        $to.deadline = $from.deadline;
        $to.latency_budget = $from.latency_budget;
        $to.liveliness = $from.liveliness;
        $to.ownership = $from.ownership;
        $to.destination_order = $from.destination_order;
        $to.data_representation.clone_from(&$from.data_representation);
    };
}

pub(super) use copy_shared;

impl WriterQos {
    /// These policies, with the topic's in place of those that a topic has.
    #[must_use]
    pub fn with_topic(mut self, topic: &TopicQos) -> Self {
        copy_shared!(topic => self);
        self.reliability = topic.reliability.unwrap_or(self.reliability);
        self.durability_service = topic.durability_service;
        self.lifespan = topic.lifespan;
        self.transport_priority = topic.transport_priority;
        self
    }
}

impl ReaderQos {
    /// These policies, with the topic's in place of those that a topic has.
    #[must_use]
    pub fn with_topic(mut self, topic: &TopicQos) -> Self {
        copy_shared!(topic => self);
        self.reliability = topic.reliability.unwrap_or(self.reliability);
        self
    }
}
