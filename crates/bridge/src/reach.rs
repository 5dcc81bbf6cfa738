//! How far the broker's participants reach. DDS has no logins, so a broker that admits everybody only because it has no
//! users keeps to its own machine, as its listeners do.

use std::net::{IpAddr, SocketAddr};

use trunkline_access::Access;
use trunkline_dds::{Participant, ParticipantBuilder, service};

use crate::Settings;

const ADVICE: &str = "the broker has no users; --dds-interface NAME bridges the topics of that network, and \
                      --allow-anonymous opens the broker's own queues and topics to it too";

/// Decided as a domain is joined, and kept until it is left.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reach {
    /// UDP of other machines is heard.
    udp: bool,
    /// Other machines are connected to without a certificate.
    tcp: bool,
}

impl Reach {
    pub fn of(settings: &Settings, access: &Access) -> Self {
        let named = Self::named_in(settings);
        Self { udp: named.udp || settings.user.is_some() || !access.is_open_by_default(), ..named }
    }

    fn named_in(settings: &Settings) -> Self {
        let mut reach = Self { udp: !settings.interfaces.iter().all(|name| is_loopback(name)), tcp: false };
        for place in settings.peers.iter().chain(&settings.transports.listen) {
            match place.trim().split_once("://") {
                Some((scheme, _)) if scheme.eq_ignore_ascii_case("tls") => {}
                Some((_, place)) => reach.tcp |= !is_loopback(place.trim_end_matches('/')),
                None => reach.udp |= !is_loopback(place),
            }
        }
        reach
    }

    /// Whether a peer may be on another machine, and have shown no certificate.
    pub(crate) fn includes_strangers(self) -> bool {
        self.udp || self.tcp
    }

    /// A participant with the network of `settings`.
    pub fn participant(self, settings: &Settings, domain: u32) -> ParticipantBuilder {
        let builder = Participant::builder(domain).network(settings.transports.clone());
        let builder = if self.udp { builder } else { service::confine(builder, ADVICE) };
        let builder = if settings.uses_multicast { builder } else { builder.multicast(false) };
        let builder = settings.interfaces.iter().fold(builder, |builder, interface| builder.interface(interface));
        settings.peers.iter().fold(builder, |builder, peer| builder.peer(peer))
    }
}

/// Of an interface, or of a host with or without a port. No name is looked up, since its address may change.
fn is_loopback(place: &str) -> bool {
    let address = place.parse().map(|it: SocketAddr| it.ip()).or(place.trim_matches(['[', ']']).parse::<IpAddr>());
    let host = place.split_once(':').map_or(place, |(host, _)| host);
    address.is_ok_and(|address| address.is_loopback()) || place == "lo" || host.eq_ignore_ascii_case("localhost")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(interface: Option<&str>, peer: &str) -> (bool, bool) {
        let interfaces = interface.into_iter().map(String::from).collect();
        let reach = Reach::named_in(&Settings { interfaces, peers: vec![peer.into()], ..Settings::default() });
        (reach.udp, reach.tcp)
    }

    #[test]
    fn only_loopback_and_tls_keep_strangers_out() {
        for peer in ["127.0.0.2", "LocalHost:7410", "::1", "[::1]", "tcp://[::1]:7/", "TLS://192.0.2.1:7"] {
            assert_eq!(named(Some("lo"), peer), (false, false), "{peer}");
        }
        for peer in ["192.0.2.1", "localhost.example", "[2001:db8::1]:7410"] {
            assert_eq!(named(None, peer), (true, false), "{peer}");
        }
        assert_eq!(named(None, "tcp://0.0.0.0:7"), (false, true));
        assert_eq!(named(Some("eth0"), "127.0.0.1"), (true, false));
    }
}
