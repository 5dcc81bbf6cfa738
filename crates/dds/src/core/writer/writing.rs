//! The way of one change from the application to RTPS.

use trunkline_rtps::{
    ChangeHeader, Content, EntityId, InlineQos, SequenceNumber, SharedPayload, StatusInfo, Timestamp,
};

use super::Writer;
use super::kept::Kept;
use crate::core::Core;
use crate::qos::History;
use crate::{Error, InstanceHandle, Result};

/// A change that is serialized already. Unless it is a plain write, its payload is the key's.
pub struct Outgoing<'a> {
    pub status: StatusInfo,
    pub key: &'a [u8],
    /// Comes back as another buffer, empty, if the change is taken.
    pub payload: &'a mut Vec<u8>,
    /// Stands in for `payload`.
    pub shared: Option<&'a SharedPayload>,
    pub timestamp: Option<Timestamp>,
    pub inline: Option<Box<InlineQos>>,
}

impl Outgoing<'_> {
    #[inline]
    fn bytes(&self) -> usize {
        self.shared.map_or(self.payload.len(), |shared| shared.bytes().len())
    }
}

impl Writer {
    #[inline]
    fn register(&mut self, key: &[u8]) -> Result<usize> {
        if !self.is_enabled {
            return Err(Error::NotEnabled);
        }
        let (codec, qos) = (&self.codec, &self.qos);
        self.history.register(key, qos, || codec.is_keyed().then(|| codec.key_hash(key, qos.encoding(codec))))
    }
}

impl Core {
    pub fn register(&mut self, id: EntityId, key: &[u8]) -> Result<InstanceHandle> {
        let writer = self.writers.get_mut(&id).ok_or(Error::NotEnabled)?;
        writer.register(key).map(|slot| writer.history.instances.handle(slot))
    }

    /// Queues a change for the writer's readers, or refuses it with [`Error::WouldBlock`]. The caller sees to the flush.
    #[inline]
    pub(super) fn queue_change(&mut self, id: EntityId, change: &mut Outgoing<'_>) -> Result<SequenceNumber> {
        let (now, is_data) = (self.inbox.now, change.status == StatusInfo::default());
        let writer = self.writers.get_mut(&id).ok_or(Error::NotEnabled)?;
        let slot = writer.register(change.key)?;
        if is_data && writer.qos.history == History::KeepAll && !self.rtps.has_room(id) {
            return Err(Error::WouldBlock);
        }
        let acknowledged = self.rtps.acknowledged(id);
        let forget = &mut |sequence| self.rtps.forget(id, sequence);
        writer.history.release(acknowledged, writer.is_durable(), forget);
        if is_data {
            writer.history.make_room(slot, change.bytes(), &writer.qos, acknowledged, forget)?;
        }

        let mut status = change.status;
        status.disposed |= status.unregistered && writer.qos.autodispose_unregistered_instances;
        let timestamp = change.timestamp.unwrap_or(now.wall);
        let mut header = ChangeHeader {
            content: if is_data { Content::Data } else { Content::Key },
            status,
            key_hash: writer.history.instances[slot].key_hash,
            source_timestamp: Some(timestamp),
            inline: change.inline.take(),
        };
        if !is_data {
            let mut flat_key = Vec::new();
            writer.codec.flat_key_payload(change.key, writer.qos.encoding(&writer.codec), &mut flat_key);
            if flat_key != *change.payload {
                header.inline.get_or_insert_default().flat_key = Some(flat_key);
            }
        }
        if writer.is_presented
            && let Some(group) = self.groups.get_mut(&writer.group)
        {
            group.number_change(&mut writer.markers, self.rtps.next_sequence(id), &mut header, now.instant);
            self.alarms.arm(&mut group.alarm, writer.group, group.numbering.progress_at);
        }
        let bytes = change.bytes();
        let sequence = match change.shared {
            Some(shared) => self.rtps.write_shared(io!(self), id, header, shared.clone()),
            None => self.rtps.write(io!(self), id, header, change.payload),
        };
        let expires = if is_data { now.expiry(timestamp, writer.qos.lifespan) } else { None };
        let forget = &mut |sequence| self.rtps.forget(id, sequence);
        writer.history.keep(slot, Kept { sequence, bytes, status }, expires, &writer.qos, now.instant, forget);
        Ok(sequence)
    }

    /// Returns the change's number, and whether it was sent at once.
    #[inline]
    pub fn write(&mut self, id: EntityId, change: &mut Outgoing<'_>) -> Result<(SequenceNumber, bool)> {
        let bytes = change.bytes();
        match self.queue_change(id, change) {
            Ok(sequence) => {
                let is_sent = self.send_or_hold(id, bytes);
                self.assert_writer(id);
                Ok((sequence, is_sent))
            }
            Err(Error::WouldBlock) => {
                self.request_acknowledgement(id);
                Err(Error::WouldBlock)
            }
            Err(error) => Err(error),
        }
    }
}
