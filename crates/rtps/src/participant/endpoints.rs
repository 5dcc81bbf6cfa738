//! Our own writers and readers, and their links to others.

use std::sync::Arc;

use super::{Participant, Reader};
use crate::context::Io;
use crate::qos::{Durability, Reliability};
use crate::reader::{WriterLink, WriterProxy};
use crate::wire::FromWriter;
use crate::writer::{ReaderLink, Writer};
use crate::{EndpointDescription, EntityId, Event, Guid, PayloadFilter, Role, SampleIdentity};

fn reliable_and_durable(endpoint: &EndpointDescription) -> (bool, bool) {
    (endpoint.qos.reliability == Reliability::Reliable, endpoint.qos.durability >= Durability::TransientLocal)
}

impl Participant {
    /// Makes a writer or a reader, and announces it.
    pub fn add_endpoint(&mut self, io: &mut Io<'_>, description: EndpointDescription) {
        let (id, (reliable, durable)) = (description.guid.entity, reliable_and_durable(&description));
        match description.role {
            _ if self.closed => return,
            Role::Writer => _ = self.writers.entry(id).or_insert_with(|| Writer::new(id, reliable, durable)),
            Role::Reader => {
                _ = self.readers.entry(id).or_insert(Reader {
                    reliable,
                    durable,
                    holds_acknowledgements: false,
                    created: io.now,
                    writers: Vec::new(),
                })
            }
        }
        self.update_endpoint(io, description);
    }

    /// Announces changed policies. Reliability and durability cannot change.
    pub fn update_endpoint(&mut self, io: &mut Io<'_>, description: EndpointDescription) {
        let id = description.guid.entity;
        self.with_writer(id, |writer, _| {
            writer.priority = description.qos.transport_priority;
            writer.passed_over =
                description.audience.iter().flat_map(|audience| audience.passed_over.clone()).collect();
        });
        if self.writers.contains_key(&id) || self.readers.contains_key(&id) {
            self.announce_endpoint(io, &description);
        }
    }

    /// Sends what is queued, as far as the windows allow, and announces the endpoint's end.
    pub fn remove_endpoint(&mut self, io: &mut Io<'_>, local: EntityId) {
        let guid = self.guid(local);
        if let Some(mut writer) = self.writers.remove(&local) {
            writer.set_suspended(io, &mut self.shared, false);
            self.readers.values_mut().for_each(|reader| reader.writers.retain(|&writer| writer != guid));
            self.retract_endpoint(io, guid, Role::Writer);
        } else if let Some(reader) = self.readers.remove(&local) {
            for writer in reader.writers {
                self.drop_proxies(io, writer, Some(local), false);
                if writer.prefix == guid.prefix {
                    self.with_writer(writer.entity, |writer, shared| {
                        writer.unlink(io, shared, |reader| reader == guid)
                    });
                }
            }
            self.retract_endpoint(io, guid, Role::Reader);
        }
    }

    /// Joins a local endpoint to one that matches it. Two of this participant are joined once each is linked to the
    /// other. Linking again updates the locators and the filter.
    pub fn link(
        &mut self,
        io: &mut Io<'_>,
        local: EntityId,
        remote: &EndpointDescription,
        filter: Option<Arc<dyn PayloadFilter>>,
    ) {
        let (own, other) = (self.guid(local), remote.guid);
        let (reliable, durable) = reliable_and_durable(remote);
        if self.next_sequence(local).0 > 1 {
            self.open_shortcut(io, other.prefix);
        }
        let path =
            self.peers.get(&other.prefix).map(|peer| peer.path(&self.config, other.entity, Some(&remote.locators)));
        if path.is_none() && other.prefix != own.prefix {
            return;
        }
        if let Some(writer) = self.writers.get_mut(&local) {
            // Cyclone would apply the GAPs to all of its participant's readers.
            let filter = filter.filter(|_| path.is_none_or(|path| !path.dialect.is_cyclone()));
            writer.link(io, &mut self.shared, ReaderLink { guid: other, path, reliable, durable, filter });
            match path {
                Some(_) => self.confirm_if_announced(io, local, other.prefix),
                None => self.confirm_local(io, own, other),
            }
            return;
        }
        let Some(reader) = self.readers.get_mut(&local) else { return };
        if !reader.writers.contains(&other) {
            reader.writers.push(other);
        }
        let Some(path) = path else { return self.confirm_local(io, other, own) };
        let reliable = reliable && reader.reliable;
        let link = WriterLink {
            reader: local,
            writer: other,
            path,
            reliable,
            gets_history: durable && reader.durable,
            acknowledges_through: if reader.holds_acknowledgements { 0 } else { i64::MAX },
            // Cyclone leaves it to other vendors' volatile readers not to ask for the history.
            skips_history: reliable && durable && !reader.durable && path.dialect.is_cyclone(),
        };
        let created = reader.created;
        if self.add_proxy(io, link)
            && let Some(proxy) = self.incoming.get_mut(&other).and_then(|proxies| proxies.last_mut())
        {
            for data in self.early.between(other, local, created) {
                proxy.handle(io, &mut self.shared, &FromWriter::Data(data));
            }
        }
    }

    fn confirm_local(&mut self, io: &mut Io<'_>, writer: Guid, reader: Guid) {
        if self.readers.get(&reader.entity).is_some_and(|reader| reader.writers.contains(&writer)) {
            self.with_writer(writer.entity, |writer, shared| writer.confirm(io, shared, |guid| guid == reader));
            self.shared.events.push_back(Event::HistoryReceived(reader.entity));
        }
    }

    /// Returns whether the link is new.
    pub(super) fn add_proxy(&mut self, io: &mut Io<'_>, link: WriterLink) -> bool {
        let proxies = self.incoming.entry(link.writer).or_insert_with(|| Vec::with_capacity(1));
        if let Some(proxy) = proxies.iter_mut().find(|proxy| proxy.link.reader == link.reader) {
            proxy.link.path = link.path;
            return false;
        }
        proxies.push(WriterProxy::new(io, &mut self.shared, link, self.acknack_count));
        true
    }

    /// Ends a remote writer's link to one reader, or to all. With `offer`, they get what is held in order first.
    pub(super) fn drop_proxies(&mut self, io: &mut Io<'_>, writer: Guid, reader: Option<EntityId>, offer: bool) {
        let Some(proxies) = self.incoming.get_mut(&writer) else { return };
        for proxy in proxies.extract_if(.., |proxy| reader.is_none_or(|reader| reader == proxy.link.reader)) {
            self.acknack_count = self.acknack_count.max(proxy.count);
            self.early.discard(writer);
            if let Some(reader) = self.readers.get_mut(&proxy.link.reader) {
                reader.writers.retain(|&linked| linked != writer);
                if !proxy.has_history() {
                    self.shared.events.push_back(Event::HistoryReceived(proxy.link.reader));
                }
            }
            proxy.close(io, &mut self.shared, offer);
        }
        if proxies.is_empty() {
            self.incoming.remove(&writer);
        }
    }

    pub fn unlink(&mut self, io: &mut Io<'_>, local: EntityId, remote: Guid) {
        self.with_writer(local, |writer, shared| writer.unlink(io, shared, |reader| reader == remote));
        self.drop_proxies(io, remote, Some(local), false);
        if let Some(reader) = self.readers.get_mut(&local) {
            reader.writers.retain(|&writer| writer != remote);
        }
    }

    /// Offers again what the reader had no room for.
    pub fn resume_reader(&mut self, io: &mut Io<'_>, reader: EntityId) {
        let guid = self.guid(reader);
        let Some(Reader { writers, .. }) = self.readers.get_mut(&reader) else { return };
        // Each writer has its turn to go first, or one busy writer could take all the room.
        if !writers.is_empty() {
            writers.rotate_left(1);
        }
        for writer in writers {
            if let Some(proxies) = self.incoming.get_mut(writer) {
                proxies
                    .iter_mut()
                    .filter(|proxy| proxy.link.reader == reader)
                    .for_each(|proxy| proxy.resume(io, &mut self.shared));
            } else if let Some(writer) = self.writers.get_mut(&writer.entity) {
                writer.resume(io, &mut self.shared, guid);
            }
        }
    }

    /// A patient writer waits for a silent reader as long as its lease lasts, unless another reader is ahead of it.
    pub fn set_patience(&mut self, writer: EntityId, is_patient: bool) {
        self.writers.entry(writer).and_modify(|writer| writer.is_patient = is_patient);
    }

    /// From now on, the reader will tell remote writers only what [`Self::acknowledge`] allows.
    pub fn hold_acknowledgements(&mut self, reader: EntityId) {
        self.readers.entry(reader).and_modify(|reader| reader.holds_acknowledgements = true);
        let proxies = self.incoming.values_mut().flatten();
        proxies.filter(|proxy| proxy.link.reader == reader).for_each(WriterProxy::hold_acknowledgements);
    }

    /// The last change of each remote writer that the reader is done with, where it holds back the acknowledgement.
    pub fn unacknowledged(&self, reader: EntityId) -> Vec<SampleIdentity> {
        let writers = self.readers.get(&reader).into_iter().flat_map(|reader| &reader.writers);
        let proxies = writers.filter_map(|writer| self.incoming.get(writer)).flatten();
        proxies.filter(|proxy| proxy.link.reader == reader).filter_map(WriterProxy::unacknowledged).collect()
    }

    pub fn acknowledge(&mut self, io: &mut Io<'_>, reader: EntityId, last: SampleIdentity) {
        let mut proxies = self.incoming.get_mut(&last.writer).into_iter().flatten();
        if let Some(proxy) = proxies.find(|proxy| proxy.link.reader == reader) {
            proxy.allow_acknowledgement(io, &mut self.shared, last.sequence.0);
        }
    }

    /// Whether every linked durable writer has been heard from, and what it first announced is delivered.
    pub fn has_history(&self, reader: EntityId) -> bool {
        let mut writers = self.readers.get(&reader).into_iter().flat_map(|reader| &reader.writers);
        writers.all(|writer| match self.incoming.get(writer) {
            Some(proxies) => proxies.iter().all(|proxy| proxy.link.reader != reader || proxy.has_history()),
            None => self.writers.get(&writer.entity).is_none_or(|writer| writer.has_given_history(self.guid(reader))),
        })
    }
}
