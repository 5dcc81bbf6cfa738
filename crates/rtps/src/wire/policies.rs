//! QoS policies as parameters (RTPS 9.6.2.2, XTypes 7.6.3).

use super::cursor::{Cursor, Malformed, Parsed, Put};
use super::parameters::{ListWriter, pid};
use crate::Role;
use crate::qos::*;

fn kind<T: Copy>(from: &mut Cursor<'_>, kinds: &[T]) -> Parsed<T> {
    kinds.get(from.u32()? as usize).copied().ok_or(Malformed)
}

fn history(from: &mut Cursor<'_>) -> Parsed<History> {
    let (keep_all, depth) = (kind(from, &[false, true])?, from.i32()?);
    Ok(if keep_all { History::KeepAll } else { History::KeepLast(depth.max(0) as u32) })
}

fn resource_limits(from: &mut Cursor<'_>) -> Parsed<ResourceLimits> {
    // Fast DDS also writes 0 for "unlimited".
    let mut limit = || from.i32().map(|limit| (limit > 0).then_some(limit as u32));
    Ok(ResourceLimits { max_samples: limit()?, max_instances: limit()?, max_samples_per_instance: limit()? })
}

fn type_consistency(from: &mut Cursor<'_>) -> Parsed<TypeConsistency> {
    let mut policy = TypeConsistency { allow_coercion: from.u16()? != 0, ..TypeConsistency::default() };
    // XTypes 1.1 had the kind alone.
    if from.rest.len() >= 5 {
        policy.ignore_sequence_bounds = from.boolean()?;
        policy.ignore_string_bounds = from.boolean()?;
        policy.ignore_member_names = from.boolean()?;
        policy.prevent_type_widening = from.boolean()?;
        policy.force_type_validation = from.boolean()?;
    }
    Ok(policy)
}

/// What an endpoint has where it announces nothing.
pub(super) fn defaults(role: Role) -> EndpointQos {
    let reliability = if role == Role::Writer { Reliability::Reliable } else { Reliability::BestEffort };
    EndpointQos { reliability, ..EndpointQos::default() }
}

/// Returns whether the parameter is a policy.
pub(super) fn read(id: u16, from: &mut Cursor<'_>, qos: &mut EndpointQos, in_nanoseconds: bool) -> Parsed<bool> {
    let duration = if in_nanoseconds { Cursor::duration_in_nanoseconds } else { Cursor::duration };
    match id {
        pid::RELIABILITY => {
            qos.reliability = if from.u32()? >= 2 { Reliability::Reliable } else { Reliability::BestEffort };
            qos.max_blocking_time = duration(from).unwrap_or(qos.max_blocking_time);
        }
        pid::DURABILITY => {
            use Durability::*;
            qos.durability = kind(from, &[Volatile, TransientLocal, Transient, Persistent])?;
        }
        pid::DURABILITY_SERVICE => {
            qos.durability_service = DurabilityService {
                cleanup_delay: duration(from)?,
                history: history(from)?,
                resource_limits: resource_limits(from)?,
            };
        }
        pid::HISTORY => qos.history = history(from)?,
        pid::RESOURCE_LIMITS => qos.resource_limits = resource_limits(from)?,
        pid::DEADLINE => qos.deadline = duration(from)?,
        pid::LATENCY_BUDGET => qos.latency_budget = duration(from)?,
        pid::LIVELINESS => {
            use LivelinessKind::*;
            let kind = kind(from, &[Automatic, ManualByParticipant, ManualByTopic])?;
            qos.liveliness = Liveliness { kind, lease: duration(from)? };
        }
        pid::OWNERSHIP => qos.ownership = kind(from, &[Ownership::Shared, Ownership::Exclusive])?,
        pid::OWNERSHIP_STRENGTH => qos.ownership_strength = from.i32()?,
        pid::DESTINATION_ORDER => {
            use DestinationOrder::*;
            qos.destination_order = kind(from, &[ByReceptionTimestamp, BySourceTimestamp])?;
        }
        pid::LIFESPAN => qos.lifespan = duration(from)?,
        pid::TIME_BASED_FILTER => qos.time_based_filter = duration(from)?,
        pid::TRANSPORT_PRIORITY => qos.transport_priority = from.i32()?,
        pid::PRESENTATION => {
            qos.presentation = Presentation {
                access_scope: kind(from, &[AccessScope::Instance, AccessScope::Topic, AccessScope::Group])?,
                coherent_access: from.boolean()?,
                ordered_access: from.boolean()?,
            };
        }
        pid::PARTITION => qos.partitions = from.list(Cursor::string)?,
        pid::DATA_REPRESENTATION => {
            qos.data_representation = from.list(|from| {
                Ok(match from.u16()?.cast_signed() {
                    0 => DataRepresentation::Xcdr1,
                    2 => DataRepresentation::Xcdr2,
                    other => DataRepresentation::Other(other),
                })
            })?;
        }
        pid::TYPE_CONSISTENCY => qos.type_consistency = type_consistency(from)?,
        pid::USER_DATA => qos.user_data = from.octets()?.to_vec(),
        pid::TOPIC_DATA => qos.topic_data = from.octets()?.to_vec(),
        pid::GROUP_DATA => qos.group_data = from.octets()?.to_vec(),
        _ => return Ok(false),
    }
    Ok(true)
}

fn put_count(to: &mut Vec<u8>, count: u32) {
    to.i32(i32::try_from(count).unwrap_or(i32::MAX));
}

fn put_history(to: &mut Vec<u8>, history: History) {
    to.u32(u32::from(history == History::KeepAll));
    put_count(to, if let History::KeepLast(depth) = history { depth } else { 1 });
}

fn put_resource_limits(to: &mut Vec<u8>, limits: ResourceLimits) {
    for limit in [limits.max_samples, limits.max_instances, limits.max_samples_per_instance] {
        match limit {
            Some(limit) => put_count(to, limit),
            None => to.i32(-1),
        }
    }
}

/// Writes the policies that differ from the defaults, and those whose defaults differ among vendors.
pub(super) fn write(list: &mut ListWriter<'_>, qos: &EndpointQos, role: Role) {
    let usual = defaults(role);
    list.put(pid::RELIABILITY, |to| {
        to.u32(qos.reliability as u32 + 1);
        to.duration(qos.max_blocking_time);
    });
    list.put(pid::DURABILITY, |to| to.u32(qos.durability as u32));
    list.put_if(qos.durability_service != usual.durability_service, pid::DURABILITY_SERVICE, |to| {
        to.duration(qos.durability_service.cleanup_delay);
        put_history(to, qos.durability_service.history);
        put_resource_limits(to, qos.durability_service.resource_limits);
    });
    list.put_if(qos.history != usual.history, pid::HISTORY, |to| put_history(to, qos.history));
    list.put_if(qos.resource_limits != usual.resource_limits, pid::RESOURCE_LIMITS, |to| {
        put_resource_limits(to, qos.resource_limits);
    });
    for (id, duration, usual) in [
        (pid::DEADLINE, qos.deadline, usual.deadline),
        (pid::LATENCY_BUDGET, qos.latency_budget, usual.latency_budget),
        (pid::LIFESPAN, qos.lifespan, usual.lifespan),
        (pid::TIME_BASED_FILTER, qos.time_based_filter, usual.time_based_filter),
    ] {
        list.put_if(duration != usual, id, |to| to.duration(duration));
    }
    list.put_if(qos.liveliness != usual.liveliness, pid::LIVELINESS, |to| {
        to.u32(qos.liveliness.kind as u32);
        to.duration(qos.liveliness.lease);
    });
    for (id, number) in [
        (pid::OWNERSHIP, qos.ownership as i32),
        (pid::OWNERSHIP_STRENGTH, qos.ownership_strength),
        (pid::DESTINATION_ORDER, qos.destination_order as i32),
        (pid::TRANSPORT_PRIORITY, qos.transport_priority),
    ] {
        list.put_if(number != 0, id, |to| to.i32(number));
    }
    list.put_if(qos.presentation != usual.presentation, pid::PRESENTATION, |to| {
        to.u32(qos.presentation.access_scope as u32);
        to.bytes(&[qos.presentation.coherent_access.into(), qos.presentation.ordered_access.into()]);
    });
    list.put_if(!qos.partitions.is_empty(), pid::PARTITION, |to| to.strings(&qos.partitions));
    list.put_if(!qos.data_representation.is_empty(), pid::DATA_REPRESENTATION, |to| {
        to.count(qos.data_representation.len());
        for representation in &qos.data_representation {
            to.u16(match representation {
                DataRepresentation::Xcdr1 => 0,
                DataRepresentation::Xcdr2 => 2,
                DataRepresentation::Other(id) => id.cast_unsigned(),
            });
        }
    });
    list.put_if(role == Role::Reader, pid::TYPE_CONSISTENCY, |to| {
        let policy = qos.type_consistency;
        to.u16(policy.allow_coercion.into());
        to.bytes(
            &[policy.ignore_sequence_bounds, policy.ignore_string_bounds, policy.ignore_member_names].map(u8::from),
        );
        to.bytes(&[policy.prevent_type_widening, policy.force_type_validation].map(u8::from));
    });
    for (id, data) in
        [(pid::USER_DATA, &qos.user_data), (pid::TOPIC_DATA, &qos.topic_data), (pid::GROUP_DATA, &qos.group_data)]
    {
        list.put_if(!data.is_empty(), id, |to| to.octets(data));
    }
}
