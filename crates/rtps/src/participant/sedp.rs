//! Participants tell each other of their writers and readers (RTPS 8.5.4).

use std::sync::Arc;

use super::Participant;
use super::builtin::Received;
use super::peer::cost_of;
use crate::context::Io;
use crate::limits::{DISCOVERY_BYTES_MAX, FAREWELLS_MAX};
use crate::{ChangeHeader, Content, EndpointDescription, EntityId, Event, Guid, GuidPrefix, Role, StatusInfo, wire};

/// The change that tells of a participant's or an endpoint's end.
pub(super) fn disposal(guid: Guid) -> (ChangeHeader, Vec<u8>) {
    let status = StatusInfo { disposed: true, unregistered: true };
    let key_hash = Some(wire::hash_of_guid(guid));
    (ChangeHeader { content: Content::Key, status, key_hash, ..ChangeHeader::default() }, wire::write_key(guid))
}

fn announcer_of(role: Role) -> EntityId {
    match role {
        Role::Writer => EntityId::PUBLICATIONS_WRITER,
        Role::Reader => EntityId::SUBSCRIPTIONS_WRITER,
    }
}

impl Participant {
    pub(super) fn announce_endpoint(&mut self, io: &mut Io<'_>, endpoint: &EndpointDescription) {
        let Some(mut payload) = wire::write_endpoint(endpoint, self.config.description.vendor) else {
            self.shared.counters.refused_announcements += 1;
            return;
        };
        let header = ChangeHeader { key_hash: Some(wire::hash_of_guid(endpoint.guid)), ..ChangeHeader::default() };
        let replaced = self.announcements.get(&endpoint.guid.entity).copied().unwrap_or(0);
        let sequence = match endpoint.audience.as_ref().map(|audience| audience.members().next()) {
            None => self.write_builtin(io, announcer_of(endpoint.role), (header, payload), replaced),
            Some(None) => return,
            Some(Some(reader)) => self.with_writer(announcer_of(endpoint.role), |writer, shared| {
                writer.forget(replaced);
                writer.write_for(io, shared, reader.prefix, header, &mut payload)
            }),
        };
        self.announcements.insert(endpoint.guid.entity, sequence);
    }

    pub(super) fn retract_endpoint(&mut self, io: &mut Io<'_>, guid: Guid, role: Role) {
        if let Some(replaced) = self.announcements.remove(&guid.entity) {
            let sequence = self.write_builtin(io, announcer_of(role), disposal(guid), replaced);
            self.farewells[role as usize].push_back(sequence);
            self.forget_farewells(role);
        }
    }

    fn forget_farewells(&mut self, role: Role) {
        let Some(writer) = self.writers.get_mut(&announcer_of(role)) else { return };
        let (farewells, known) = (&mut self.farewells[role as usize], writer.acknowledged_by_all());
        while let Some(&sequence) = farewells.front()
            && (sequence <= known || farewells.len() > FAREWELLS_MAX)
        {
            writer.forget(sequence);
            farewells.pop_front();
        }
    }

    /// Follows an ACKNACK from `prefix` to one of our built-in writers.
    pub(super) fn handle_builtin_answer(&mut self, io: &mut Io<'_>, builtin: EntityId, prefix: GuidPrefix) {
        if builtin == EntityId::SUBSCRIPTIONS_WRITER {
            self.forget_farewells(Role::Reader);
        } else if builtin == EntityId::PUBLICATIONS_WRITER {
            self.forget_farewells(Role::Writer);
            let waiting = self.writers.iter().filter(|(_, writer)| writer.has_unconfirmed_best_effort_reader());
            for writer in waiting.map(|(&id, _)| id).collect::<Vec<_>>() {
                self.confirm_if_announced(io, writer, prefix);
            }
        }
    }

    /// A best-effort reader cannot answer. It is taken to know a writer once its participant does.
    pub(super) fn confirm_if_announced(&mut self, io: &mut Io<'_>, writer: EntityId, prefix: GuidPrefix) {
        let detector = Guid { prefix, entity: EntityId::PUBLICATIONS_READER };
        let announcement = self.announcements.get(&writer).zip(self.writers.get(&EntityId::PUBLICATIONS_WRITER));
        if announcement.is_some_and(|(&sequence, announcer)| announcer.is_acknowledged_by(detector, sequence)) {
            self.with_writer(writer, |writer, shared| writer.confirm(io, shared, |reader| reader.prefix == prefix));
        }
    }

    pub(super) fn handle_endpoint_change(&mut self, io: &mut Io<'_>, change: &Received, role: Role) {
        let Some(peer) = self.peers.get_mut(&change.writer.prefix) else { return };
        // A participant speaks only for its own endpoints, and none of those is built in.
        let is_its_own = |guid: Guid| guid.prefix == change.writer.prefix && !guid.entity.is_builtin();
        if change.header.status != StatusInfo::default() {
            match wire::read_key(&change.payload, &change.header) {
                Ok(guid) if is_its_own(guid) => self.lose_endpoint(io, guid),
                _ => self.shared.counters.malformed_announcements += 1,
            }
            return;
        }
        let found = wire::read_endpoint(&change.payload, &change.header, role, &peer.description);
        let Some(mut found) = found.ok().filter(|found| is_its_own(found.guid)) else {
            self.shared.counters.malformed_announcements += 1;
            return;
        };
        let known = peer.endpoints.get(&found.guid.entity);
        found.announced_at = known.map_or(change.header.source_timestamp, |(known, _)| known.announced_at);
        if known.is_some_and(|(known, _)| **known == found) {
            return;
        }
        let parameters = found.content_filter.as_ref().map_or(0, |filter| filter.parameters.len());
        let cost = cost_of(&change.payload, found.qos.partitions.len() + parameters);
        let total = self.discovery_bytes - known.map_or(0, |(_, cost)| *cost) + cost;
        if total > DISCOVERY_BYTES_MAX {
            self.shared.counters.refused_announcements += 1;
            return;
        }
        self.discovery_bytes = total;
        let found = Arc::new(found);
        peer.endpoints.insert(found.guid.entity, (found.clone(), cost));
        self.shared.events.push_back(Event::EndpointFound(found));
    }

    fn lose_endpoint(&mut self, io: &mut Io<'_>, guid: Guid) {
        let Some((_, cost)) = self.peers.get_mut(&guid.prefix).and_then(|peer| peer.endpoints.remove(&guid.entity))
        else {
            return;
        };
        self.discovery_bytes -= cost;
        self.drop_proxies(io, guid, None, true);
        self.shared.events.push_back(Event::EndpointLost(guid));
    }
}
