//! How to reach a remote endpoint, and what its implementation needs.

use std::net::{IpAddr, SocketAddr};

use crate::limits::{DATAGRAM_BYTES_MAX, DATAGRAM_BYTES_MIN};
use crate::{Config, GuidPrefix, Link, Locators, ParticipantDescription, Reach, VendorId};

/// Under this name a participant's properties hold the version that Cyclone DDS tells in a parameter of its own.
pub(crate) const VERSION_PROPERTY: &str = "__Version";

/// The implementations whose habits differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Trunkline,
    Cyclone,
    /// Up to version 0.10, which reads keys without their structures' headers.
    EarlyCyclone,
    FastDds,
    OpenDds,
    Other,
}

impl Dialect {
    pub fn of(peer: &ParticipantDescription, own: VendorId) -> Self {
        let vendor = peer.vendor;
        let is_early = |(name, version): &(String, String)| {
            let minor = version.strip_prefix("0.").and_then(|rest| rest.split('.').next()?.parse().ok());
            name == VERSION_PROPERTY && minor.is_some_and(|minor: u32| minor <= 10)
        };
        match vendor {
            VendorId::CYCLONE if peer.properties.iter().any(is_early) => Self::EarlyCyclone,
            VendorId::CYCLONE => Self::Cyclone,
            VendorId::FAST_DDS => Self::FastDds,
            VendorId::OPEN_DDS => Self::OpenDds,
            _ if vendor == crate::VENDOR || (vendor == own && own != VendorId::default()) => Self::Trunkline,
            _ => Self::Other,
        }
    }

    pub fn is_cyclone(self) -> bool {
        matches!(self, Self::Cyclone | Self::EarlyCyclone)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Path {
    pub prefix: GuidPrefix,
    pub address: SocketAddr,
    pub dialect: Dialect,
    pub same_host: bool,
    pub datagram_bytes: usize,
    /// The smallest datagram size of any path. Fragments are cut to it, so that a change of path does not resize them.
    pub narrowest_bytes: usize,
    /// The peer's socket buffer, or ours as a guess at it.
    pub buffer_bytes: usize,
    pub buffer_is_known: bool,
    /// Shared payloads go by reference.
    pub lends: bool,
}

impl Path {
    pub fn new(
        config: &Config,
        prefix: GuidPrefix,
        address: SocketAddr,
        dialect: Dialect,
        buffer: Option<usize>,
    ) -> Self {
        let link = Link::of(address);
        let lends = link.is_some_and(|link| link.reach == Reach::Shortcut);
        let same_host = lends || is_own(config, address.ip());
        let buffer = link.map(|_| Link::BUFFER_BYTES).or(buffer);
        let [far, near] = [config.datagram_bytes_max, config.loopback_datagram_bytes_max]
            .map(|bytes| bytes.clamp(DATAGRAM_BYTES_MIN, DATAGRAM_BYTES_MAX) & !3);
        Self {
            prefix,
            address,
            dialect,
            same_host,
            datagram_bytes: link
                .map_or(if same_host { near } else { far }, |link| usize::from(link.datagram_bytes) & !3),
            narrowest_bytes: far.min(near),
            buffer_bytes: buffer.unwrap_or(config.receive_buffer_bytes),
            buffer_is_known: buffer.is_some(),
            lends,
        }
    }
}

fn own_addresses(config: &Config) -> impl Iterator<Item = IpAddr> {
    let own = &config.description;
    own.discovery_locators.unicast.iter().chain(&own.data_locators.unicast).map(SocketAddr::ip)
}

fn is_own(config: &Config, ip: IpAddr) -> bool {
    ip.is_loopback() || own_addresses(config).any(|own| own == ip)
}

/// The locator most likely to reach a peer whose datagrams come from `source`.
pub(crate) fn choose(config: &Config, locators: &Locators, source: SocketAddr) -> Option<SocketAddr> {
    let from = source.ip().to_canonical();
    // Another host's loopback address, or one that both hosts have (a container bridge), would lead back here.
    let leads_there = |locator: &&SocketAddr| is_own(config, from) || !is_own(config, locator.ip());
    let likeness = |locator: &&SocketAddr| match (locator.ip(), from) {
        (ip, _) if ip.is_unspecified() => 1,
        (IpAddr::V4(a), IpAddr::V4(b)) => 2 + (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => 2 + (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => 0,
    };
    let best = locators.unicast.iter().filter(leads_there).rev().max_by_key(likeness);
    let Some(&chosen) = best.or(locators.multicast.first()) else {
        return locators.unicast.first().map(|locator| SocketAddr::new(from, locator.port()));
    };
    if chosen.ip().is_unspecified() || chosen.ip() == source.ip() {
        // The source also carries the scope of a link-local address, which a locator cannot.
        let mut address = source;
        address.set_port(chosen.port());
        return Some(address);
    }
    Some(chosen)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(unicast: &[&str], source: &str) -> String {
        let mut config = Config::default();
        config.description.data_locators.unicast = vec!["172.17.0.1:1".parse().unwrap()];
        let locators =
            Locators { unicast: unicast.iter().map(|text| text.parse().unwrap()).collect(), multicast: vec![] };
        choose(&config, &locators, source.parse().unwrap()).unwrap().to_string()
    }

    #[test]
    fn prefers_the_address_that_datagrams_come_from() {
        assert_eq!(chosen(&["10.0.0.2:7", "192.0.2.2:7", "[fd00::2]:7"], "192.0.2.2:9"), "192.0.2.2:7");
        assert_eq!(chosen(&["10.0.0.2:7", "[fd00::2]:7"], "[fd00::3]:9"), "[fd00::2]:7");
        assert_eq!(chosen(&["10.0.0.2:7", "127.0.0.1:7"], "127.0.0.1:9"), "127.0.0.1:7");
    }

    #[test]
    fn avoids_addresses_that_lead_back_to_this_host() {
        assert_eq!(chosen(&["127.0.0.1:7", "172.17.0.1:7", "10.0.0.2:7"], "172.16.0.2:9"), "10.0.0.2:7");
        assert_eq!(chosen(&["127.0.0.1:7"], "192.0.2.2:9"), "192.0.2.2:7");
        assert_eq!(chosen(&["0.0.0.0:7"], "192.0.2.2:9"), "192.0.2.2:7");
    }
}
