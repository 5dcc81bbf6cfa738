//! Inline QoS (RTPS 9.6.4).

use super::cursor::{Cursor, Parsed, Put};
use super::parameters::{ListWriter, pid, read_list};
use crate::{ChangeHeader, InlineQos, SampleIdentity, SequenceNumber, StatusInfo};

const DISPOSED: u8 = 1;
const UNREGISTERED: u8 = 2;
const FILTERED: u8 = 4;

/// Fills `header`, and returns whether the writer marked the change as filtered out.
pub(super) fn read(from: &mut Cursor<'_>, header: &mut ChangeHeader) -> Parsed<bool> {
    let mut rare = InlineQos::default();
    let mut filtered = false;
    // SEQUENCENUMBER_UNKNOWN, which is negative, ends a coherent set. It is passed on as it is.
    let sequence = |value: &mut Cursor<'_>| value.any_sequence().map(SequenceNumber);
    let identity = |value: &mut Cursor<'_>| Ok(SampleIdentity { writer: value.guid()?, sequence: sequence(value)? });
    read_list(from, |id, value| {
        match id {
            pid::KEY_HASH => header.key_hash = Some(value.array()?),
            pid::STATUS_INFO => {
                let [.., bits] = value.array::<4>()?;
                header.status = StatusInfo { disposed: bits & DISPOSED != 0, unregistered: bits & UNREGISTERED != 0 };
                filtered = bits == FILTERED;
            }
            pid::COHERENT_SET => rare.coherent_set = Some(sequence(value)?),
            pid::GROUP_COHERENT_SET => rare.group_coherent_set = Some(sequence(value)?),
            pid::GROUP_SEQUENCE => rare.group_sequence = Some(sequence(value)?),
            pid::WRITER_GROUP => rare.writer_group = Some(value.array()?),
            pid::ORIGINAL_WRITER => rare.original = Some(identity(value)?),
            pid::RELATED_SAMPLE => rare.related = Some(identity(value)?),
            pid::FAST_DDS_RELATED_SAMPLE if value.rest.len() == 24 => rare.related = Some(identity(value)?),
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    if rare != InlineQos::default() {
        header.inline = Some(Box::new(rare));
    }
    Ok(filtered)
}

/// How much `write` appends. Zero means that there is no list.
#[inline]
pub(super) fn length(header: &ChangeHeader, with_hash: bool) -> usize {
    let of = |present: bool, bytes: usize| if present { 4 + bytes } else { 0 };
    let mut total = of(with_hash, 16) + of(header.status != StatusInfo::default(), 4);
    if let Some(rare) = &header.inline {
        total += of(rare.coherent_set.is_some(), 8)
            + of(rare.group_coherent_set.is_some(), 8)
            + of(rare.group_sequence.is_some(), 8)
            + of(rare.writer_group.is_some(), 4)
            + of(rare.original.is_some(), 28)
            + 2 * of(rare.related.is_some(), 24);
    }
    total + of(total > 0, 0)
}

pub(super) fn write(to: &mut Vec<u8>, header: &ChangeHeader, with_hash: bool) {
    let mut list = ListWriter::new(to);
    list.put_some(pid::KEY_HASH, header.key_hash.filter(|_| with_hash), |to, hash| to.bytes(&hash));
    let bits = u8::from(header.status.disposed) * DISPOSED + u8::from(header.status.unregistered) * UNREGISTERED;
    list.put_if(bits != 0, pid::STATUS_INFO, |to| to.bytes(&[0, 0, 0, bits]));
    if let Some(rare) = &header.inline {
        let sequence = |to: &mut Vec<u8>, sequence: SequenceNumber| to.sequence(sequence.0);
        let identity = |to: &mut Vec<u8>, identity: SampleIdentity| {
            to.guid(identity.writer);
            to.sequence(identity.sequence.0);
        };
        list.put_some(pid::COHERENT_SET, rare.coherent_set, sequence);
        list.put_some(pid::GROUP_COHERENT_SET, rare.group_coherent_set, sequence);
        list.put_some(pid::GROUP_SEQUENCE, rare.group_sequence, sequence);
        list.put_some(pid::WRITER_GROUP, rare.writer_group, |to, digest| to.bytes(&digest));
        list.put_some(pid::ORIGINAL_WRITER, rare.original, |to, original| {
            identity(to, original);
            to.u32(pid::SENTINEL.into()); // The original writer's QoS: an empty list.
        });
        // Fast DDS 2.9 reads only its own id; later releases read only the standard one from other vendors.
        list.put_some(pid::RELATED_SAMPLE, rare.related, identity);
        list.put_some(pid::FAST_DDS_RELATED_SAMPLE, rare.related, identity);
    }
    list.finish();
}
