//! The reader of a multi-topic, which the domain does not see: its samples come from a join.

use trunkline_rtps::{ChangeHeader, Content, EntityId, EntityKind, Payload, StatusInfo};
use trunkline_types::Codec;

use super::Core;
use super::reader::{Reader, Update};
use crate::qos::{Checked, DestinationOrder, Ownership, ReaderQos};
use crate::{Change, Result, SequenceNumber};

impl Core {
    pub fn create_joined_reader(&mut self, subscriber: EntityId, codec: Codec, qos: ReaderQos) -> Result<EntityId> {
        qos.check()?;
        // The topics' readers have chosen among writers already.
        let qos = qos.ownership(Ownership::Shared).destination_order(DestinationOrder::ByReceptionTimestamp);
        let id = self.rtps.new_entity_id(EntityKind::Reader { keyed: codec.is_keyed() });
        let mut reader = Reader::new(id, subscriber, EntityId::UNKNOWN, codec, qos);
        reader.is_enabled = true;
        self.inbox.readers.insert(id, reader);
        self.entities().add(id, Some(subscriber));
        self.entities().mark_enabled(id);
        Ok(id)
    }

    /// Unless the change is a value, `payload` is a key's.
    pub fn give_result(&mut self, id: EntityId, change: Change, payload: &[u8], written: std::time::SystemTime) {
        let header = ChangeHeader {
            content: if change == Change::Written { Content::Data } else { Content::Key },
            status: StatusInfo { disposed: change == Change::Disposed, unregistered: change != Change::Written },
            source_timestamp: Some(written.into()),
            ..ChangeHeader::default()
        };
        let (writer, sequence, payload) = (self.guid(id), SequenceNumber(0), Payload::Borrowed(payload));
        self.inbox.inject(id, Update { writer, sequence, header: &header, payload, extras: None });
    }

    /// Whether a reader has room for more.
    pub fn has_room_for_results(&self, id: EntityId) -> bool {
        self.inbox.readers.get(&id).is_some_and(|reader| !reader.cache.is_full())
    }
}
