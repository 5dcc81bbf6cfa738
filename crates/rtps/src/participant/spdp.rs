//! Participants find each other, and notice each other's end (RTPS 8.5.3).

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use super::Participant;
use super::peer::{Peer, Shortcut, cost_of};
use super::sedp::disposal;
use crate::context::{Alarm, Io};
use crate::limits::{DISCOVERY_BYTES_MAX, PARTICIPANTS_MAX};
use crate::path::Dialect;
use crate::wire::{self, Data, Datagram, Form};
use crate::{
    ChangeHeader, Content, EntityId, Event, GuidPrefix, Link, ParticipantDescription, Reach, StatusInfo, VendorId,
};

/// The first announcements follow each other quickly, in case one is lost. The interval doubles up to the period.
const FIRST_INTERVAL: Duration = Duration::from_millis(40);
const ANNOUNCEMENTS_PER_LEASE: u32 = 8;
const PERIOD_MIN: Duration = Duration::from_millis(10);
const PERIOD_MAX: Duration = Duration::from_secs(3);
/// In a crowd, a peer that listens to our multicast group gets a copy of its own of one announcement in so many.
const ROUNDS_PER_COPY: u32 = 3;
const DEPARTED_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Announcer {
    payload: Vec<u8>,
    sequence: i64,
    interval: Duration,
    /// How often the payload has been sent.
    rounds: u32,
    alarm: Alarm,
}

impl Participant {
    /// User data that would not fit a datagram is not announced, and is counted as refused.
    pub fn set_user_data(&mut self, io: &mut Io<'_>, user_data: Vec<u8>) {
        self.config.description.user_data = user_data;
        if !self.closed {
            self.renew_announcement(io.now);
            self.announce_if_due(io);
        }
    }

    /// Reports the participant lost, and drops its traffic from now on.
    pub fn ignore_participant(&mut self, io: &mut Io<'_>, prefix: GuidPrefix) {
        self.ignored.insert(prefix);
        self.lose_peer(io, prefix);
    }

    pub(super) fn renew_announcement(&mut self, now: Instant) {
        let Some(payload) = wire::write_participant(&self.config) else {
            self.shared.counters.refused_announcements += 1;
            return;
        };
        self.announcer = Announcer {
            payload,
            sequence: self.announcer.sequence + 1,
            interval: Duration::ZERO,
            rounds: 0,
            alarm: Alarm(Some(now)),
        };
    }

    /// The targets, and every peer: one that found us by unicast may be out of the targets' reach.
    fn audience(&self) -> Vec<SocketAddr> {
        let is_thinned = self.is_in_a_crowd() && !self.announcer.rounds.is_multiple_of(ROUNDS_PER_COPY);
        let listens = |peer: &Peer| {
            let groups = &peer.description.discovery_locators.multicast;
            groups.iter().any(|group| self.config.discovery_targets.contains(group))
        };
        let peers = self.peers.values().filter(|peer| !(is_thinned && listens(peer)));
        let peers = peers.map(|peer| peer.path(&self.config, EntityId::PARTICIPANTS_READER, None).address);
        let mut addresses: Vec<_> = self.config.discovery_targets.iter().copied().chain(peers).collect();
        addresses.sort_unstable();
        addresses.dedup();
        addresses
    }

    pub(super) fn send_announcement(&mut self, io: &mut Io<'_>, addresses: &[SocketAddr], header: ChangeHeader) {
        let key_hash = Some(wire::hash_of_guid(self.guid(EntityId::PARTICIPANT)));
        let header = ChangeHeader { key_hash, ..header };
        let form = Form::new(&header, &self.announcer.payload, Dialect::Other);
        for &address in addresses.iter().filter(|_| !self.announcer.payload.is_empty()) {
            let mut out = Datagram::to_any(
                &mut self.shared.outbox,
                io.network,
                &mut self.shared.counters.datagrams_sent,
                address,
            );
            out.data([EntityId::PARTICIPANTS_READER, EntityId::PARTICIPANTS_WRITER], self.announcer.sequence, &form);
            out.send();
        }
    }

    pub(super) fn announce_if_due(&mut self, io: &mut Io<'_>) {
        let period = (self.config.description.lease / ANNOUNCEMENTS_PER_LEASE).clamp(PERIOD_MIN, PERIOD_MAX);
        let mut addresses = Vec::new();
        for peer in self.peers.values_mut() {
            if peer.introduction.ring(io.now) {
                addresses.push(peer.path(&self.config, EntityId::PARTICIPANTS_READER, None).address);
                peer.introduction_interval = (2 * peer.introduction_interval).max(FIRST_INTERVAL);
                if peer.introduction_interval < period {
                    peer.introduction.set(io.now + peer.introduction_interval.max(self.shared.discovery_patience));
                }
            }
            self.shared.alarm.include(peer.introduction);
        }
        if self.announcer.alarm.ring(io.now) {
            addresses = self.audience();
            let interval = (2 * self.announcer.interval).max(FIRST_INTERVAL).max(self.shared.discovery_patience);
            (self.announcer.interval, self.announcer.rounds) =
                (interval.min(period), self.announcer.rounds.wrapping_add(1));
            self.announcer.alarm.set(io.now + self.announcer.interval);
        }
        self.shared.alarm.include(self.announcer.alarm);
        self.send_announcement(io, &addresses, ChangeHeader::default());
    }

    pub(super) fn say_goodbye(&mut self, io: &mut Io<'_>) {
        let (header, payload) = disposal(self.guid(EntityId::PARTICIPANT));
        self.announcer = Announcer { payload, sequence: self.announcer.sequence + 1, ..Announcer::default() };
        self.send_announcement(io, &self.audience(), header);
    }

    /// Cyclone cuts a long announcement into fragments.
    pub(super) fn handle_announcement_part(
        &mut self,
        io: &mut Io<'_>,
        from: SocketAddr,
        sender: (GuidPrefix, VendorId),
        data: &Data<'_>,
    ) {
        if data.fragments.is_none() {
            self.handle_announcement(io, from, sender, data);
        } else if let Some((header, payload)) = self.partial_announcements.add(sender.0, data) {
            self.handle_announcement(io, from, sender, &Data { header, payload: &payload, fragments: None, ..*data });
        }
    }

    fn handle_announcement(
        &mut self,
        io: &mut Io<'_>,
        from: SocketAddr,
        sender: (GuidPrefix, VendorId),
        data: &Data<'_>,
    ) {
        if data.header.status != StatusInfo::default() {
            let prefix = wire::read_key(data.payload, &data.header).map_or(sender.0, |guid| guid.prefix);
            return self.note_departure(io, prefix);
        }
        if data.header.content != Content::Data || Link::of(from).is_some_and(|link| link.reach == Reach::Shortcut) {
            return;
        }
        let Ok(found) = wire::read_participant(data.payload, sender.1) else {
            self.shared.counters.malformed_announcements += 1;
            return;
        };
        let prefix = found.description.prefix;
        if found.domain.is_some_and(|domain| domain != self.config.domain)
            || found.domain_tag != self.config.domain_tag
            || prefix == self.config.description.prefix
            || self.ignored.contains(&prefix)
            || self.departed.iter().any(|&(at, departed)| departed == prefix && io.now - at < DEPARTED_TIME)
        {
            return;
        }
        let known = self.peers.get(&prefix);
        let relocated =
            known.is_some_and(|peer| peer.description.discovery_locators != found.description.discovery_locators);
        if known
            .is_some_and(|peer| peer.description == found.description || (data.sequence < peer.sequence && !relocated))
        {
            return;
        }
        if !self.is_admitted(&found.description, data.sequence) {
            self.lose_peer(io, prefix);
            return;
        }
        let known = self.peers.get(&prefix);
        let cost = cost_of(data.payload, 2 * found.description.properties.len());
        let others = self.discovery_bytes - known.map_or(0, |peer| peer.cost);
        if others + cost > DISCOVERY_BYTES_MAX || (known.is_none() && self.peers.len() >= PARTICIPANTS_MAX) {
            self.shared.counters.refused_announcements += 1;
            return;
        }
        self.discovery_bytes = others;
        let (endpoints, shortcut) =
            self.peers.remove(&prefix).map(|peer| (peer.endpoints, peer.shortcut)).unwrap_or_default();
        let peer = Peer {
            description: found.description,
            receive_buffer_bytes: found.receive_buffer_bytes,
            sequence: data.sequence,
            cost,
            endpoints,
            heard_at: io.now,
            source: from,
            source_heard_at: io.now,
            shortcut,
            introduction: Alarm::default(),
            introduction_interval: Duration::ZERO,
        };
        self.admit_peer(io, peer);
    }

    fn is_admitted(&mut self, description: &ParticipantDescription, sequence: i64) -> bool {
        let Some(admission) = &self.config.admission else { return true };
        if self.unadmitted.get(&description.prefix).is_some_and(|&judged| sequence <= judged) {
            return false;
        }
        if admission.0(description) {
            return true;
        }
        if self.unadmitted.len() >= PARTICIPANTS_MAX {
            self.unadmitted.clear();
        }
        self.unadmitted.insert(description.prefix, sequence);
        self.shared.counters.unadmitted_participants += 1;
        false
    }

    /// The peer has said goodbye, or its process is known to have ended.
    pub fn note_departure(&mut self, io: &mut Io<'_>, prefix: GuidPrefix) {
        if self.lose_peer(io, prefix).is_some() {
            self.departed.push_back((io.now, prefix));
        }
    }

    fn admit_peer(&mut self, io: &mut Io<'_>, mut peer: Peer) {
        let prefix = peer.description.prefix;
        self.shared.events.push_back(Event::ParticipantFound(peer.description.clone()));
        self.shared.alarm.include(Alarm(peer.expires_at()));
        self.discovery_bytes += peer.cost;
        (peer.introduction, peer.introduction_interval) = (Alarm(Some(io.now)), Duration::ZERO);
        self.peers.insert(prefix, peer);
        self.adjust_patience();
        // It must know us before our built-in endpoints mean anything to it.
        self.announce_if_due(io);
        self.link_builtins(io, prefix);
        self.reroute(prefix);
    }

    pub(super) fn reroute(&mut self, prefix: GuidPrefix) {
        let Some(peer) = self.peers.get(&prefix) else { return };
        for writer in self.writers.values_mut() {
            writer.reroute(prefix, |reader| peer.path(&self.config, reader.entity, None));
        }
        for proxy in self.incoming.values_mut().flatten().filter(|proxy| proxy.link.writer.prefix == prefix) {
            proxy.link.path = peer.path(&self.config, proxy.link.writer.entity, None);
        }
    }

    /// For a peer that has started again under its old name: all that we knew of it is void.
    pub(super) fn rediscover(&mut self, io: &mut Io<'_>, prefix: GuidPrefix) {
        if let Some(peer) = self.lose_peer(io, prefix) {
            self.admit_peer(io, Peer { sequence: 0, endpoints: BTreeMap::new(), ..peer });
        }
    }

    fn lose_peer(&mut self, io: &mut Io<'_>, prefix: GuidPrefix) -> Option<Peer> {
        let mut peer = self.peers.remove(&prefix)?;
        if let Shortcut::Open(address) = std::mem::take(&mut peer.shortcut) {
            io.network.close_shortcut(address);
        }
        self.adjust_patience();
        let writers: Vec<_> = self.incoming.keys().copied().filter(|writer| writer.prefix == prefix).collect();
        for writer in writers {
            self.drop_proxies(io, writer, None, !writer.entity.is_builtin());
        }
        for writer in self.writers.values_mut() {
            writer.unlink(io, &mut self.shared, |reader| reader.prefix == prefix);
        }
        for (endpoint, cost) in peer.endpoints.values() {
            self.discovery_bytes -= cost;
            self.shared.events.push_back(Event::EndpointLost(endpoint.guid));
        }
        self.discovery_bytes -= peer.cost;
        self.shared.events.push_back(Event::ParticipantLost(prefix));
        Some(peer)
    }

    pub(super) fn expire_leases(&mut self, io: &mut Io<'_>) {
        while self.departed.pop_front_if(|(at, _)| io.now - *at >= DEPARTED_TIME).is_some() {}
        let mut expired = Vec::new();
        for (&prefix, peer) in &self.peers {
            match peer.expires_at() {
                Some(at) if at <= io.now => expired.push(prefix),
                later => self.shared.alarm.include(Alarm(later)),
            }
        }
        for prefix in expired {
            self.shared.counters.leases_expired += 1;
            self.lose_peer(io, prefix);
        }
    }
}
