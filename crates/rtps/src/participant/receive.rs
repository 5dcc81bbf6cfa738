//! Routes a datagram's submessages to the writers and readers that they are for.

use std::net::SocketAddr;

use super::Participant;
use crate::context::{Alarm, Io};
use crate::reader::WriterProxy;
use crate::wire::{FromReader, FromWriter, Malformed, Message, Submessage};
use crate::{EntityId, Event, Guid, GuidPrefix, SharedPayload};

pub(super) const ANNOUNCERS: [EntityId; 2] = [EntityId::PUBLICATIONS_WRITER, EntityId::SUBSCRIPTIONS_WRITER];

impl Participant {
    /// A datagram is read up to its first invalid submessage, and counted if it has one.
    pub fn handle_datagram(&mut self, io: &mut Io<'_>, from: SocketAddr, datagram: &[u8]) {
        self.handle_lending(io, from, datagram, None);
    }

    /// The same, with the payload that was [lent](crate::Network::lend) with it.
    pub fn handle_lending(&mut self, io: &mut Io<'_>, from: SocketAddr, datagram: &[u8], lent: Option<&SharedPayload>) {
        self.shared.counters.datagrams_received += 1;
        if self.closed {
            return;
        }
        let Ok(mut message) = Message::open(datagram, self.config.description.prefix) else {
            self.shared.counters.malformed_datagrams += 1;
            return;
        };
        message.lent = lent;
        let sender = message.source;
        if sender == self.config.description.prefix {
            return;
        }
        if self.peers.get_mut(&sender).is_some_and(|peer| peer.hear(from, io.now)) {
            self.reroute(sender);
        }
        // An answer to samples must not wait for the rest of the work.
        if message.begins_with_discovery() {
            self.bundling(io, |participant, io| participant.handle_message(io, from, &mut message));
        } else {
            self.handle_message(io, from, &mut message);
        }
    }

    fn handle_message(&mut self, io: &mut Io<'_>, from: SocketAddr, message: &mut Message<'_>) {
        if self.read_submessages(io, from, message).is_err() {
            self.shared.counters.malformed_datagrams += 1;
        }
        while let Some(writer) = self.asking_writers.pop() {
            for proxy in self.incoming.get_mut(&writer).into_iter().flatten() {
                proxy.answer(io, &mut self.shared);
            }
        }
        while let Some(writer) = self.answered_writers.pop() {
            self.with_writer(writer, |writer, shared| writer.finish_answers(io, shared));
            if writer.is_builtin() {
                self.handle_builtin_answer(io, writer, message.source);
            }
        }
    }

    fn read_submessages(
        &mut self,
        io: &mut Io<'_>,
        from: SocketAddr,
        message: &mut Message<'_>,
    ) -> Result<(), Malformed> {
        while let Some(submessage) = message.next_submessage()? {
            match submessage {
                Submessage::ToReader { writer, reader, body } if !writer.entity.is_builtin() => {
                    self.route(io, writer, reader, &body)
                }
                Submessage::ToReader { writer, body: FromWriter::Data(data), .. }
                    if writer.entity == EntityId::PARTICIPANTS_WRITER =>
                {
                    self.handle_announcement_part(io, from, (writer.prefix, message.vendor), &data);
                }
                Submessage::ToReader { writer, body, .. } => self.route_builtin(io, writer, &body),
                Submessage::ToWriter { reader, writer: id, body } => {
                    if matches!(&body, FromReader::AckNack(acknack) if acknack.is_greeting())
                        && self.may_have_restarted(reader.prefix)
                    {
                        self.rediscover(io, reader.prefix);
                    }
                    let Some(writer) = self.writers.get_mut(&id) else { continue };
                    writer.handle(&mut self.shared, reader, &body, io.now);
                    if !self.answered_writers.contains(&id) {
                        self.answered_writers.push(id);
                    }
                    // It knows us, so it needs no more introductions.
                    if let Some(peer) = self.peers.get_mut(&reader.prefix) {
                        peer.introduction = Alarm::default();
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether the peer's discovery heartbeats have lower counts than before. A greeting then settles it.
    fn may_have_restarted(&self, prefix: GuidPrefix) -> bool {
        let proxies = ANNOUNCERS.iter().filter_map(|&entity| self.incoming.get(&Guid { prefix, entity }));
        proxies.flatten().any(WriterProxy::may_have_restarted)
    }

    #[inline]
    fn route(&mut self, io: &mut Io<'_>, writer: Guid, reader: EntityId, body: &FromWriter<'_>) {
        let is_addressed = |proxy: &&mut WriterProxy| reader == EntityId::UNKNOWN || reader == proxy.link.reader;
        let (mut linked, mut owes_answer) = (false, false);
        for proxy in self.incoming.get_mut(&writer).into_iter().flatten().filter(is_addressed) {
            proxy.handle(io, &mut self.shared, body);
            (linked, owes_answer) = (true, owes_answer | proxy.owes_answer);
        }
        if owes_answer && !self.asking_writers.contains(&writer) {
            self.asking_writers.push(writer);
        }
        match body {
            FromWriter::Heartbeat(heartbeat) if linked && heartbeat.liveliness => {
                self.shared.events.push_back(Event::WriterAlive(writer));
            }
            FromWriter::Data(data) if !linked && !self.readers.is_empty() && !self.ignored.contains(&writer.prefix) => {
                self.early.keep(io.now, writer, reader, data);
            }
            _ => {}
        }
    }

    fn route_builtin(&mut self, io: &mut Io<'_>, writer: Guid, body: &FromWriter<'_>) {
        let Some(proxy) = self.incoming.get_mut(&writer).and_then(|proxies| proxies.first_mut()) else { return };
        proxy.handle(&mut Io { now: io.now, network: io.network, readers: &mut self.inbox }, &mut self.shared, body);
        if proxy.restarted && ANNOUNCERS.contains(&writer.entity) {
            self.inbox = Default::default();
            return self.rediscover(io, writer.prefix);
        }
        if proxy.owes_answer && !self.asking_writers.contains(&writer) {
            self.asking_writers.push(writer);
        }
        self.empty_inbox(io);
    }
}
