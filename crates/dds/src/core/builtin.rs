//! Feeds the readers of the four built-in topics from discovery.

use std::any::Any;
use std::sync::Arc;

use trunkline_rtps::{
    ChangeHeader, Content, EndpointDescription, EntityId, EntityKind, ParticipantDescription, Payload, Role, StatusInfo,
};
use trunkline_types::{ByteOrder, Codec, DdsType, Encoding};

use super::Core;
use super::reader::{Reader, Update};
use super::type_lookup::bytes_of;
use crate::qos::{Durability, ReaderQos, Reliability};
use crate::sample::Extras;
use crate::{EndpointData, ParticipantData, Result, SequenceNumber, TopicData};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Participants,
    Topics,
    Publications,
    Subscriptions,
}

impl Builtin {
    pub fn topic_name(self) -> &'static str {
        match self {
            Self::Participants => "DCPSParticipant",
            Self::Topics => "DCPSTopic",
            Self::Publications => "DCPSPublication",
            Self::Subscriptions => "DCPSSubscription",
        }
    }

    pub fn codec() -> Result<Codec> {
        Ok(Codec::new(trunkline_types::type_of::<BuiltinKey>()?)?)
    }

    fn of(role: Role) -> Self {
        if role == Role::Writer { Self::Publications } else { Self::Subscriptions }
    }
}

/// The payload of a built-in sample. Its value travels beside it, as a Rust value.
#[derive(DdsType)]
struct BuiltinKey {
    #[dds(key)]
    key: Vec<u8>,
}

impl Core {
    /// Makes a reader that starts with all that is known.
    pub fn create_builtin_reader(&mut self, builtin: Builtin, codec: Codec) -> EntityId {
        let id = self.rtps.new_entity_id(EntityKind::Reader { keyed: true });
        let qos = ReaderQos::default().reliability(Reliability::Reliable).durability(Durability::TransientLocal);
        let mut reader = Reader::new(id, EntityId::UNKNOWN, EntityId::UNKNOWN, codec, qos);
        reader.is_enabled = true;
        self.inbox.readers.insert(id, reader);
        self.entities().add(id, Some(EntityId::PARTICIPANT));
        self.entities().mark_enabled(id);

        let others = std::mem::replace(&mut self.builtin_readers, vec![(id, builtin)]);
        for participant in self.directory.participants.clone().values() {
            self.report_participant(participant, true);
        }
        let endpoints: Vec<_> = self.directory.endpoints.values().map(|known| known.description.clone()).collect();
        let own = self.prefix;
        for endpoint in endpoints.iter().filter(|endpoint| endpoint.guid.prefix != own) {
            self.report_endpoint(endpoint, true);
        }
        self.builtin_readers.extend(others);
        id
    }

    pub(super) fn report_participant(&mut self, participant: &ParticipantDescription, is_alive: bool) {
        let key = bytes_of(participant.prefix, EntityId::PARTICIPANT);
        self.report(Builtin::Participants, &key, is_alive, || ParticipantData::from(participant));
    }

    /// A topic lives from its first remote endpoint to its last.
    pub(super) fn report_endpoint(&mut self, endpoint: &EndpointDescription, is_alive: bool) {
        let key = bytes_of(endpoint.guid.prefix, endpoint.guid.entity);
        self.report(Builtin::of(endpoint.role), &key, is_alive, || EndpointData::from(endpoint));
        let oldest = self.directory.of_topic(&endpoint.topic_name).find(|other| other.guid.prefix != self.prefix);
        if oldest.is_none_or(|oldest| oldest.guid == endpoint.guid) {
            self.report(Builtin::Topics, endpoint.topic_name.as_bytes(), is_alive, || TopicData::from(endpoint));
        }
    }

    fn report<T: Any + Send + Sync>(
        &mut self,
        builtin: Builtin,
        key: &[u8],
        is_alive: bool,
        value: impl FnOnce() -> T,
    ) {
        let mut readers = self.builtin_readers.iter().filter(|(_, kind)| *kind == builtin).peekable();
        let mut payload = Vec::new();
        let key = BuiltinKey { key: key.to_vec() };
        if readers.peek().is_none()
            || trunkline_types::encode(&key, Encoding::Xcdr2, ByteOrder::Little, &mut payload).is_err()
        {
            return;
        }
        let extras = Arc::new(Extras { discovered: Some(Box::new(value())), ..Extras::default() });
        let header = ChangeHeader {
            content: if is_alive { Content::Data } else { Content::Key },
            status: StatusInfo { disposed: !is_alive, unregistered: !is_alive },
            ..ChangeHeader::default()
        };
        let writer = self.guid(EntityId::PARTICIPANT);
        for &(reader, _) in readers {
            let (sequence, payload) = (SequenceNumber(0), Payload::Borrowed(&payload));
            self.inbox
                .inject(reader, Update { writer, sequence, header: &header, payload, extras: Some(extras.clone()) });
        }
    }
}
