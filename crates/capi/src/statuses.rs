//! The communication statuses, as one struct.

use trunkline_dds::status::{Count, Rejection, Status, StatusKind, StatusMask};
use trunkline_dds::{Entity, InstanceHandle};

use crate::arguments::{CGuid, Growing, Out, null};
use crate::failure::{Code, Outcome, bad, call};
use crate::handles::{Handle, get};
use crate::objects::{Object, with_entity};

/// Each with its bit in DCPS, and the kind of entity that has it.
const KINDS: [(StatusKind, u32, &str); 13] = [
    (StatusKind::InconsistentTopic, 1 << 0, "a topic"),
    (StatusKind::OfferedDeadlineMissed, 1 << 1, "a writer"),
    (StatusKind::RequestedDeadlineMissed, 1 << 2, "a reader"),
    (StatusKind::OfferedIncompatibleQos, 1 << 5, "a writer"),
    (StatusKind::RequestedIncompatibleQos, 1 << 6, "a reader"),
    (StatusKind::SampleLost, 1 << 7, "a reader"),
    (StatusKind::SampleRejected, 1 << 8, "a reader"),
    (StatusKind::DataOnReaders, 1 << 9, "a subscriber"),
    (StatusKind::DataAvailable, 1 << 10, "a reader"),
    (StatusKind::LivelinessLost, 1 << 11, "a writer"),
    (StatusKind::LivelinessChanged, 1 << 12, "a reader"),
    (StatusKind::PublicationMatched, 1 << 13, "a writer"),
    (StatusKind::SubscriptionMatched, 1 << 14, "a reader"),
];

pub fn mask_of(bits: u32) -> Outcome<StatusMask> {
    let mask =
        KINDS.iter().filter(|(_, bit, _)| bits & bit != 0).fold(StatusMask::NONE, |mask, (kind, ..)| mask | *kind);
    if bits_of(mask) == bits { Ok(mask) } else { Err(bad(format_args!("{bits:#x} has bits that are no status"))) }
}

fn bits_of(mask: StatusMask) -> u32 {
    KINDS.iter().filter(|(kind, ..)| mask.contains(*kind)).map(|(_, bit, _)| bit).sum()
}

#[derive(Default)]
#[repr(C)]
pub struct CStatus {
    kind: u32,
    last_reason: u32,
    last_policy: u32,
    /// Each of these is a count and its change.
    total: [i64; 2],
    current: [i64; 2],
    not_alive: [i64; 2],
    last_instance: u64,
    last_peer: CGuid,
    policy_counts: [i64; 32],
}

impl From<Status> for CStatus {
    fn from(status: Status) -> Self {
        let mut out = Self { kind: bits_of(status.kind().into()), ..Self::default() };
        let count = match status {
            Status::InconsistentTopic(count) | Status::LivelinessLost(count) | Status::SampleLost(count) => count,
            Status::PublicationMatched(matched) | Status::SubscriptionMatched(matched) => {
                out.current = [matched.current as i64, matched.current_change];
                out.last_peer = matched.last_peer.unwrap_or_default().into();
                matched.count
            }
            Status::OfferedIncompatibleQos(found) | Status::RequestedIncompatibleQos(found) => {
                out.last_policy = found.last_policy.map_or(0, |policy| policy as u32);
                for (policy, count) in found.policies {
                    out.policy_counts.get_mut(policy as usize).into_iter().for_each(|place| *place = count as i64);
                }
                found.count
            }
            Status::OfferedDeadlineMissed(missed) | Status::RequestedDeadlineMissed(missed) => {
                out.last_instance = missed.last_instance.map_or(0, InstanceHandle::to_number);
                missed.count
            }
            Status::LivelinessChanged(changed) => {
                out.current = [changed.alive as i64, changed.alive_change];
                out.not_alive = [changed.not_alive as i64, changed.not_alive_change];
                out.last_peer = changed.last_writer.unwrap_or_default().into();
                Count::default()
            }
            Status::SampleRejected(rejected) => {
                out.last_instance = rejected.last_instance.map_or(0, InstanceHandle::to_number);
                out.last_reason = match rejected.last_reason {
                    None => 0,
                    Some(Rejection::Instances) => 1,
                    Some(Rejection::SamplesPerInstance) => 3,
                    Some(_) => 2,
                };
                rejected.count
            }
            _ => Count::default(),
        };
        Self { total: [count.total as i64, count.change as i64], ..out }
    }
}

#[unsafe(no_mangle)]
extern "C" fn tl_take_status_sized(entity: Handle, bit: u32, out: Growing<CStatus>, size: usize) -> Code {
    call(|| {
        let entry = get(entity)?;
        let found = KINDS.into_iter().find(|(_, known, _)| *known == bit);
        let (kind, _, owner) = found.ok_or_else(|| bad(format_args!("{bit:#x} is not one status")))?;
        let is_builtin = matches!(
            entry.object,
            Object::ParticipantsReader(_) | Object::TopicsReader(_) | Object::EndpointsReader(_)
        );
        if owner != if is_builtin { "a reader" } else { entry.object.description() } {
            return Err(entry.is_not(owner));
        }
        if out.is_null() {
            return Err(null("the pointer for the status"));
        }
        out.write(size, &with_entity!(entry, entity => entity.take_status(kind))?.into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_status_changes(entity: Handle, out: Out<'_, u32>) -> Code {
    call(|| {
        let entry = get(entity)?;
        out.fill(0, || with_entity!(entry, entity => bits_of(entity.status_changes())))
    })
}
