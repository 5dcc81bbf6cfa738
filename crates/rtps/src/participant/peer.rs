//! A remote participant.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::context::Alarm;
use crate::path::{self, Dialect, Path};
use crate::{Config, EndpointDescription, EntityId, Link, Locators, ParticipantDescription, Reach};

/// A better way for samples than the one that the peer was found by.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Shortcut {
    #[default]
    Untried,
    Open(SocketAddr),
    None,
}

pub(super) struct Peer {
    pub description: ParticipantDescription,
    pub receive_buffer_bytes: Option<usize>,
    /// The number of its announcement, and the memory that is counted for it.
    pub sequence: i64,
    pub cost: usize,
    /// Each with the memory that is counted for it.
    pub endpoints: BTreeMap<EntityId, (Arc<EndpointDescription>, usize)>,
    pub heard_at: Instant,
    /// Where its datagrams come from, and when the last came from that host address.
    pub source: SocketAddr,
    pub source_heard_at: Instant,
    pub shortcut: Shortcut,
    /// When to tell it of us again, until it shows that it has heard.
    pub introduction: Alarm,
    pub introduction_interval: Duration,
}

impl Peer {
    pub fn expires_at(&self) -> Option<Instant> {
        self.heard_at.checked_add(self.description.lease)
    }

    /// Renews the lease. Returns whether the peer has moved to another of its addresses.
    #[inline]
    pub fn hear(&mut self, source: SocketAddr, now: Instant) -> bool {
        self.heard_at = now;
        let same = source.ip() == self.source.ip();
        let moved = !same
            && match Link::of(source) {
                Some(link) if link.reach == Reach::Shortcut => false,
                // A link is known to work both ways, which UDP is not.
                Some(_) if Link::of(self.source).is_none() => true,
                _ => now - self.source_heard_at > self.description.lease / 2,
            };
        if same || moved {
            (self.source, self.source_heard_at) = (source, now);
        }
        moved
    }

    /// The way to one of its endpoints, which may have `locators` of its own.
    pub fn path(&self, config: &Config, entity: EntityId, locators: Option<&Locators>) -> Path {
        let peer = &self.description;
        let own = locators.or_else(|| self.endpoints.get(&entity).map(|(endpoint, _)| &endpoint.locators));
        let usual = if entity.is_builtin() { &peer.discovery_locators } else { &peer.data_locators };
        // An endpoint that names only a multicast group is still reached at its participant's unicast address.
        let candidates = [own.filter(|own| !own.unicast.is_empty()), Some(usual), own, Some(&peer.discovery_locators)];
        let address = match self.shortcut {
            Shortcut::Open(address) if !entity.is_builtin() => Some(address),
            _ if Link::of(self.source).is_some() => None,
            _ => candidates.into_iter().flatten().find_map(|locators| path::choose(config, locators, self.source)),
        };
        let dialect = Dialect::of(peer, config.description.vendor);
        Path::new(config, peer.prefix, address.unwrap_or(self.source), dialect, self.receive_buffer_bytes)
    }
}

/// A bound on the memory of a description that was read from `payload`.
pub(super) fn cost_of(payload: &[u8], strings: usize) -> usize {
    1024 + payload.len() + strings * size_of::<String>()
}
