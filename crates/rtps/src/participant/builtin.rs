//! The reliable built-in endpoints, and the two small protocols on them: participant messages and TypeLookup.

use std::time::Duration;

use super::Participant;
use super::receive::ANNOUNCERS;
use crate::context::Io;
use crate::qos::LivelinessKind;
use crate::reader::WriterLink;
use crate::writer::{ReaderLink, Writer};
use crate::{ChangeHeader, Content, Delivery, EntityId, Event, Guid, GuidPrefix, Readers, Receipt, Role, wire};

struct Topic {
    writer: EntityId,
    reader: EntityId,
    /// The writer's bit in the built-in endpoint set. The reader's is the next.
    bit: u32,
    durable: bool,
}

const TOPICS: [Topic; 5] = [
    Topic { writer: EntityId::PUBLICATIONS_WRITER, reader: EntityId::PUBLICATIONS_READER, bit: 2, durable: true },
    Topic { writer: EntityId::SUBSCRIPTIONS_WRITER, reader: EntityId::SUBSCRIPTIONS_READER, bit: 4, durable: true },
    Topic { writer: EntityId::MESSAGE_WRITER, reader: EntityId::MESSAGE_READER, bit: 10, durable: true },
    Topic { writer: EntityId::TYPE_REQUEST_WRITER, reader: EntityId::TYPE_REQUEST_READER, bit: 12, durable: false },
    Topic { writer: EntityId::TYPE_REPLY_WRITER, reader: EntityId::TYPE_REPLY_READER, bit: 14, durable: false },
];

/// Those of `TOPICS`, and the two of SPDP.
pub(super) const ENDPOINT_SET: u32 = 0b1111_1100_0011_1111;

/// In a crowd, endpoints that are made within this time are announced together.
const GATHERING_TIME: Duration = Duration::from_millis(20);

const AUTOMATIC: u8 = 1;
const MANUAL: u8 = 2;

pub(super) fn writers() -> impl Iterator<Item = (EntityId, Writer)> {
    TOPICS.iter().map(|topic| (topic.writer, Writer::new(topic.writer, true, topic.durable)))
}

pub(super) struct Received {
    pub writer: Guid,
    pub header: ChangeHeader,
    pub payload: Vec<u8>,
}

/// Stands in for the application at the built-in readers.
#[derive(Default)]
pub(super) struct Inbox(Vec<Received>);

impl Readers for Inbox {
    fn deliver(&mut self, delivery: Delivery<'_>) -> Receipt {
        let payload = delivery.payload.bytes().to_vec();
        self.0.push(Received { writer: delivery.writer, header: delivery.header.clone(), payload });
        Receipt::Accepted
    }
}

impl Participant {
    pub(super) fn link_builtins(&mut self, io: &mut Io<'_>, prefix: GuidPrefix) {
        let Some(peer) = self.peers.get(&prefix) else { return };
        let (set, path) = (peer.description.builtin_endpoints, peer.path(&self.config, EntityId::PARTICIPANT, None));
        let is_best_effort = peer.description.has_best_effort_message_reader;
        for &Topic { writer, reader, bit, durable } in &TOPICS {
            if set & (2 << bit) != 0 {
                let reliable = !(is_best_effort && reader == EntityId::MESSAGE_READER);
                let guid = Guid { prefix, entity: reader };
                let link = ReaderLink { guid, path: Some(path), reliable, durable, filter: None };
                self.with_writer(writer, |writer, shared| {
                    writer.link(io, shared, link);
                    if !reliable {
                        writer.confirm(io, shared, |reader| reader == guid);
                    }
                });
            }
            if set & (1 << bit) != 0 {
                let writer = Guid { prefix, entity: writer };
                self.add_proxy(
                    io,
                    WriterLink {
                        reader,
                        writer,
                        path,
                        reliable: true,
                        gets_history: durable,
                        skips_history: false,
                        acknowledges_through: i64::MAX,
                    },
                );
            }
        }
    }

    /// Whether each peer's first announcements of its endpoints have all arrived.
    pub fn knows_all_endpoints(&self) -> bool {
        let announcers = self.peers.keys().flat_map(|&prefix| {
            [EntityId::PUBLICATIONS_WRITER, EntityId::SUBSCRIPTIONS_WRITER].map(|entity| Guid { prefix, entity })
        });
        announcers.filter_map(|writer| self.incoming.get(&writer)).flatten().all(|proxy| proxy.has_history())
    }

    /// Whether the peer has acknowledged every announcement of this participant's endpoints.
    pub fn is_known_to(&self, prefix: GuidPrefix) -> bool {
        let announcers = [
            (EntityId::PUBLICATIONS_WRITER, EntityId::PUBLICATIONS_READER),
            (EntityId::SUBSCRIPTIONS_WRITER, EntityId::SUBSCRIPTIONS_READER),
        ];
        announcers.into_iter().all(|(writer, entity)| {
            let last = self.next_sequence(writer).0 - 1;
            self.writers.get(&writer).is_some_and(|writer| writer.is_acknowledged_by(Guid { prefix, entity }, last))
        })
    }

    /// When a datagram last came from a peer.
    pub fn last_heard(&self, prefix: GuidPrefix) -> Option<std::time::Instant> {
        self.peers.get(&prefix).map(|peer| peer.heard_at)
    }

    /// Writes a change in place of an earlier one, and returns its number.
    pub(super) fn write_builtin(
        &mut self,
        io: &mut Io<'_>,
        writer: EntityId,
        change: (ChangeHeader, Vec<u8>),
        replaced: i64,
    ) -> i64 {
        let (header, mut payload) = change;
        // A farewell does not wait: the program may be about to end.
        let may_wait = self.is_in_a_crowd() && ANNOUNCERS.contains(&writer) && header.content == Content::Data;
        if may_wait {
            self.gathering.set(io.now + GATHERING_TIME);
            self.shared.alarm.include(self.gathering);
        }
        self.with_writer(writer, |writer, shared| {
            writer.forget(replaced);
            let sequence = writer.write(io, shared, header, &mut payload);
            if !may_wait {
                writer.request_acknowledgement(io, shared);
            }
            sequence
        })
    }

    pub(super) fn send_gathered_if_due(&mut self, io: &mut Io<'_>) {
        if self.gathering.ring(io.now) {
            ANNOUNCERS.into_iter().for_each(|announcer| self.request_acknowledgement(io, announcer));
        }
        self.shared.alarm.include(self.gathering);
    }

    pub(super) fn empty_inbox(&mut self, io: &mut Io<'_>) {
        for change in std::mem::take(&mut self.inbox.0) {
            let from = change.writer.prefix;
            let event = match change.writer.entity {
                EntityId::PUBLICATIONS_WRITER | EntityId::SUBSCRIPTIONS_WRITER => {
                    let role =
                        if change.writer.entity == EntityId::PUBLICATIONS_WRITER { Role::Writer } else { Role::Reader };
                    self.handle_endpoint_change(io, &change, role);
                    continue;
                }
                _ if change.header.content != Content::Data => continue,
                EntityId::TYPE_REQUEST_WRITER => Event::TypeRequest { from, payload: change.payload },
                EntityId::TYPE_REPLY_WRITER => Event::TypeReply { from, payload: change.payload },
                _ => match change.payload.get(16..20) {
                    Some([0, 0, 0, AUTOMATIC]) => {
                        Event::ParticipantAlive { prefix: from, kind: LivelinessKind::Automatic }
                    }
                    Some([0, 0, 0, MANUAL]) => {
                        Event::ParticipantAlive { prefix: from, kind: LivelinessKind::ManualByParticipant }
                    }
                    _ => continue,
                },
            };
            self.shared.events.push_back(event);
        }
    }

    /// Writes a participant message (RTPS 8.4.13). These are never disposed: Cyclone would delete the participant.
    pub fn assert_participant(&mut self, io: &mut Io<'_>, kind: LivelinessKind) {
        let manual = kind != LivelinessKind::Automatic;
        let key = wire::hash_of_guid(self.guid(EntityId([0, 0, 0, if manual { MANUAL } else { AUTOMATIC }])));
        // Little-endian CDR: the key, then no data.
        let payload = [&[0, 1, 0, 0][..], &key, &[0; 4]].concat();
        let header = ChangeHeader { key_hash: Some(key), ..ChangeHeader::default() };
        let replaced = self.liveliness_messages[usize::from(manual)];
        self.liveliness_messages[usize::from(manual)] =
            self.write_builtin(io, EntityId::MESSAGE_WRITER, (header, payload), replaced);
    }

    /// Its number is `next_sequence(EntityId::TYPE_REQUEST_WRITER)`. Other participants get a GAP.
    pub fn send_type_request(&mut self, io: &mut Io<'_>, to: GuidPrefix, payload: Vec<u8>) {
        self.send_to_one(io, EntityId::TYPE_REQUEST_WRITER, to, payload);
    }

    pub fn send_type_reply(&mut self, io: &mut Io<'_>, to: GuidPrefix, payload: Vec<u8>) {
        self.send_to_one(io, EntityId::TYPE_REPLY_WRITER, to, payload);
    }

    fn send_to_one(&mut self, io: &mut Io<'_>, writer: EntityId, to: GuidPrefix, mut payload: Vec<u8>) {
        self.with_writer(writer, |writer, shared| writer.write_to(io, shared, to, &mut payload));
    }
}
