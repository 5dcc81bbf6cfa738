//! Policies of which only some are stated: what a profile or a C program says, to be laid over an entity's own.

#![allow(missing_docs)]

use std::time::Duration;

use super::*;

/// Calls `$then` with each field of [`Overlay`]: its type, and its policy and member in DDS-XML.
macro_rules! overlay_fields {
    ($then:ident) => {
        $then! {
            user_data: Vec<u8> = "user_data" "value",
            topic_data: Vec<u8> = "topic_data" "value",
            group_data: Vec<u8> = "group_data" "value",
            autoenable: bool = "entity_factory" "autoenable_created_entities",
            access_scope: AccessScope = "presentation" "access_scope",
            coherent_access: bool = "presentation" "coherent_access",
            ordered_access: bool = "presentation" "ordered_access",
            partitions: Vec<String> = "partition" "name",
            reliability: Reliability = "reliability" "kind",
            max_blocking_time: Duration = "reliability" "max_blocking_time",
            durability: Durability = "durability" "kind",
            kept_for_later: Option<u32> = "durability" "writer_depth",
            history: Keep = "history" "kind",
            depth: u32 = "history" "depth",
            max_samples: Option<u32> = "resource_limits" "max_samples",
            max_instances: Option<u32> = "resource_limits" "max_instances",
            max_samples_per_instance: Option<u32> = "resource_limits" "max_samples_per_instance",
            service_cleanup_delay: Duration = "durability_service" "service_cleanup_delay",
            service_history: Keep = "durability_service" "history_kind",
            service_depth: u32 = "durability_service" "history_depth",
            service_max_samples: Option<u32> = "durability_service" "max_samples",
            service_max_instances: Option<u32> = "durability_service" "max_instances",
            service_max_samples_per_instance: Option<u32> = "durability_service" "max_samples_per_instance",
            deadline: Duration = "deadline" "period",
            latency_budget: Duration = "latency_budget" "duration",
            liveliness: LivelinessKind = "liveliness" "kind",
            lease: Duration = "liveliness" "lease_duration",
            ownership: Ownership = "ownership" "kind",
            ownership_strength: i32 = "ownership_strength" "value",
            destination_order: DestinationOrder = "destination_order" "kind",
            lifespan: Duration = "lifespan" "duration",
            transport_priority: i32 = "transport_priority" "value",
            autodispose: bool = "writer_data_lifecycle" "autodispose_unregistered_instances",
            time_based_filter: Duration = "time_based_filter" "minimum_separation",
            autopurge_no_writers_delay: Duration = "reader_data_lifecycle" "autopurge_nowriter_samples_delay",
            autopurge_disposed_delay: Duration = "reader_data_lifecycle" "autopurge_disposed_samples_delay",
            data_representation: Vec<DataRepresentation> = "representation" "value",
            allow_coercion: bool = "type_consistency" "kind",
            ignore_sequence_bounds: bool = "type_consistency" "ignore_sequence_bounds",
            ignore_string_bounds: bool = "type_consistency" "ignore_string_bounds",
            ignore_member_names: bool = "type_consistency" "ignore_member_names",
            prevent_type_widening: bool = "type_consistency" "prevent_type_widening",
            force_type_validation: bool = "type_consistency" "force_type_validation",
            ignore_local: bool = "ignore_local" "value",
        }
    };
}

pub(super) use overlay_fields;

/// A history's kind, which is stated apart from its depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Last,
    All,
}

macro_rules! define {
    ($($field:ident: $ty:ty = $policy:literal $member:literal,)*) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Overlay {
            $(pub $field: Option<$ty>,)*
        }

        impl Overlay {
            /// Takes on all that `top` states.
            pub fn cover_with(&mut self, top: &Self) {
                $(if top.$field.is_some() {
                    self.$field.clone_from(&top.$field);
                })*
            }
        }
    };
}

overlay_fields!(define);

impl Overlay {
    /// `policies`, with what this states in place of their own. What they have no place for is left out.
    pub fn over<Q: Policies>(&self, mut policies: Q) -> Q {
        policies.take_on(self);
        policies
    }
}

pub trait Policies {
    fn take_on(&mut self, overlay: &Overlay);

    /// An overlay that states all of them.
    fn stated(&self) -> Overlay;
}

fn split(history: History) -> (Option<Keep>, Option<u32>) {
    match history {
        History::KeepLast(depth) => (Some(Keep::Last), Some(depth)),
        History::KeepAll => (Some(Keep::All), None),
    }
}

fn join(history: &mut History, keep: Option<Keep>, depth: Option<u32>) {
    let (own_keep, own_depth) = split(*history);
    *history = match keep.or(own_keep) {
        Some(Keep::All) => History::KeepAll,
        _ => History::KeepLast(depth.or(own_depth).unwrap_or(1)),
    };
}

/// Pairs the fields of an overlay with those of a set. A word before the pairs stands for several of them.
macro_rules! policies {
    ($set:ty: [shared $($word:ident)*] [$($histories:tt)*] $($pairs:tt)*) => {
        policies!($set: [$($word)*] [(history depth => history) $($histories)*]
            durability => durability, max_samples => resource_limits.max_samples,
            max_instances => resource_limits.max_instances,
            max_samples_per_instance => resource_limits.max_samples_per_instance, deadline => deadline,
            latency_budget => latency_budget, liveliness => liveliness.kind, lease => liveliness.lease,
            ownership => ownership, destination_order => destination_order,
            data_representation => data_representation, reliability => reliability, $($pairs)*);
    };
    ($set:ty: [offered $($word:ident)*] [$($histories:tt)*] $($pairs:tt)*) => {
        policies!($set: [$($word)*] [(service_history service_depth => durability_service.history) $($histories)*]
            service_cleanup_delay => durability_service.cleanup_delay,
            service_max_samples => durability_service.resource_limits.max_samples,
            service_max_instances => durability_service.resource_limits.max_instances,
            service_max_samples_per_instance => durability_service.resource_limits.max_samples_per_instance,
            lifespan => lifespan, transport_priority => transport_priority, $($pairs)*);
    };
    ($set:ty: [writing $($word:ident)*] $histories:tt $($pairs:tt)*) => {
        policies!($set: [$($word)*] $histories max_blocking_time => max_blocking_time,
            ownership_strength => ownership_strength, autodispose => autodispose_unregistered_instances, $($pairs)*);
    };
    ($set:ty: [reading $($word:ident)*] $histories:tt $($pairs:tt)*) => {
        policies!($set: [$($word)*] $histories time_based_filter => time_based_filter,
            allow_coercion => type_consistency.allow_coercion,
            ignore_sequence_bounds => type_consistency.ignore_sequence_bounds,
            ignore_string_bounds => type_consistency.ignore_string_bounds,
            ignore_member_names => type_consistency.ignore_member_names,
            prevent_type_widening => type_consistency.prevent_type_widening,
            force_type_validation => type_consistency.force_type_validation, $($pairs)*);
    };
    ($set:ty: [grouped $($word:ident)*] $histories:tt $($pairs:tt)*) => {
        policies!($set: [$($word)*] $histories access_scope => presentation.access_scope,
            coherent_access => presentation.coherent_access, ordered_access => presentation.ordered_access,
            partitions => partitions, group_data => group_data, $($pairs)*);
    };
    ($set:ty: [] [$(($keep:ident $depth:ident => $($history:ident).+))*] $($field:ident => $($place:ident).+,)*) => {
        // A topic's reliability is optional itself, and the conversions are for its sake.
        #[allow(clippy::useless_conversion, clippy::clone_on_copy, clippy::field_reassign_with_default)]
        impl Policies for $set {
            fn take_on(&mut self, overlay: &Overlay) {
                $(join(&mut self.$($history).+, overlay.$keep, overlay.$depth);)*
                $(if let Some(value) = &overlay.$field {
                    self.$($place).+ = value.clone().into();
                })*
            }

            fn stated(&self) -> Overlay {
                let mut overlay = Overlay::default();
                $((overlay.$keep, overlay.$depth) = split(self.$($history).+);)*
                $(overlay.$field = self.$($place).+.clone().into();)*
                overlay
            }
        }
    };
}

policies!(ParticipantQos: [] [] user_data => user_data, autoenable => autoenable_created_entities,);
policies!(GroupQos: [grouped] [] autoenable => autoenable_created_entities,);
policies!(TopicQos: [shared offered] [] topic_data => topic_data,);
policies!(WriterQos: [shared offered writing] [] kept_for_later => kept_for_later, user_data => user_data,);
policies!(ReaderQos: [shared reading] [] autopurge_no_writers_delay => autopurge_no_writers_delay,
    autopurge_disposed_delay => autopurge_disposed_delay, ignore_local => ignore_local, user_data => user_data,);
policies!(EndpointQos: [shared offered writing reading grouped] [] user_data => user_data, topic_data => topic_data,);
