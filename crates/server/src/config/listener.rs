//! A listener's URI, as ActiveMQ writes it in a `transportConnector`.

use std::str::FromStr;

use trunkline_sessions::{Habits, Wire};

use super::document::suggest;
use super::listener_options;
use crate::protocols::{HTTP_PORT, PROTOCOLS, Protocol, WEBSOCKET_PORT};
use crate::transport::tls::TlsOptions;

const DEFAULT_HOST: &str = "127.0.0.1";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Framing {
    /// One protocol, straight on the stream.
    Fixed(Wire),
    /// Whichever protocol the first bytes show.
    Detected,
    WebSocket,
    /// The management API, and OpenWire over HTTP if the listener `takes_tunnels`.
    Http,
    /// The HLA Federate Protocol.
    Hla,
    /// CORBA's GIOP.
    Iiop,
    /// OpenWire as XML, in HTTP requests.
    HttpTunnel,
    /// OpenWire in datagrams.
    Udp,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Listener {
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) framing: Framing,
    pub(crate) protocols: Vec<&'static Protocol>,
    pub(crate) tls: Option<TlsOptions>,
    pub(crate) expects_proxy_header: bool,
    /// These two replace the server's limits.
    pub(crate) connections_max: Option<usize>,
    pub(crate) message_bytes_max: Option<usize>,
    pub(crate) habits: Habits,
    pub(crate) publicity: Publicity,
    /// Whether sessions of Core may outlive their socket.
    pub(crate) reattaches: bool,
    /// Whether it serves OpenWire over HTTP or UDP.
    pub(crate) takes_tunnels: bool,
    pub(crate) tunnel: trunkline_tunnel::Options,
    /// Options that tune ActiveMQ and mean nothing here.
    pub(crate) ignored_options: Vec<&'static str>,
}

/// How a listener makes itself known, and the other brokers to its failover clients.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Publicity {
    /// The name by which others reach it.
    pub host: Option<String>,
    pub discovery: Option<trunkline_network::Group>,
    pub updates_clients: bool,
    pub rebalances: bool,
    pub updates_on_remove: bool,
    /// A regular expression for the names of the brokers that clients are told of.
    pub filter: Option<String>,
    /// Where Core clients find this listener on the nodes that may take over.
    pub standbys: Vec<(String, u16)>,
}

impl Listener {
    fn new(framing: Framing, port: u16) -> Self {
        let is_served = |protocol: &&Protocol| match framing {
            Framing::Fixed(wire) => protocol.wire == wire,
            Framing::HttpTunnel | Framing::Udp => protocol.wire == Wire::OpenWire,
            Framing::Detected => true,
            Framing::Http | Framing::Hla | Framing::Iiop => false,
            Framing::WebSocket => !protocol.subprotocols.is_empty(),
        };
        Self {
            host: DEFAULT_HOST.into(),
            port,
            framing,
            protocols: PROTOCOLS.iter().filter(is_served).collect(),
            tls: None,
            expects_proxy_header: false,
            connections_max: None,
            message_bytes_max: None,
            habits: Habits::default(),
            publicity: Publicity::default(),
            reattaches: true,
            // `http` means OpenWire to ActiveMQ's users, but not on the port where they have its console.
            takes_tunnels: matches!(framing, Framing::HttpTunnel | Framing::Udp)
                || (framing == Framing::Http && port != HTTP_PORT),
            tunnel: Default::default(),
            ignored_options: Vec::new(),
        }
    }

    pub(super) fn defaults() -> Vec<Self> {
        let framing = |wire| if wire == Wire::OpenWire { Framing::Detected } else { Framing::Fixed(wire) };
        // Core is recognised on OpenWire's port.
        let with_ports = PROTOCOLS.iter().filter(|protocol| protocol.wire != Wire::Core);
        let own_ports = with_ports.map(|protocol| Self::new(framing(protocol.wire), protocol.default_port));
        own_ports.chain([Self::new(Framing::WebSocket, WEBSOCKET_PORT), Self::new(Framing::Http, HTTP_PORT)]).collect()
    }

    /// The one that `--hla` adds.
    pub(crate) fn hla() -> Self {
        Self::new(Framing::Hla, trunkline_hla::PORT)
    }

    /// The one that `--corba` adds.
    pub(crate) fn iiop() -> Self {
        Self::new(Framing::Iiop, trunkline_corba::PORT)
    }

    pub(crate) fn address(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    /// Whether only one of the two could be bound. TCP and UDP have separate ports.
    pub(crate) fn collides_with(&self, other: &Self) -> bool {
        self.host == other.host && self.has_port_of(other)
    }

    pub(crate) fn has_port_of(&self, other: &Self) -> bool {
        self.port != 0 && self.port == other.port && (self.framing == Framing::Udp) == (other.framing == Framing::Udp)
    }

    /// As a client would write it, which for a listener that detects its protocol is as for OpenWire.
    pub(crate) fn scheme(&self) -> String {
        let (plain, secure) = match (self.framing, self.protocols.first()) {
            (Framing::Http, _) => ("http", "https".to_owned()),
            (Framing::Hla, _) => ("hla", "hla+ssl".to_owned()),
            (Framing::Iiop, _) => ("iiop", "iiop+ssl".to_owned()),
            (Framing::HttpTunnel, _) => ("openwire+http", "openwire+https".to_owned()),
            (Framing::Udp, _) => ("udp", String::new()),
            (Framing::WebSocket, _) => ("ws", "wss".to_owned()),
            (_, Some(first)) if first.wire != Wire::OpenWire => (first.scheme, format!("{}+ssl", first.scheme)),
            _ => ("tcp", "ssl".to_owned()),
        };
        if self.tls.is_some() { secure } else { plain.to_owned() }
    }

    /// What it serves, such as `STOMP over TLS`.
    pub(crate) fn describe(&self) -> String {
        if self.framing == Framing::Http {
            return self.scheme().to_uppercase();
        }
        let names: Vec<_> = self.protocols.iter().map(|protocol| protocol.wire.name()).collect();
        let carrier = match (self.framing, self.tls.is_some()) {
            (Framing::WebSocket, false) => " over WebSocket",
            (Framing::WebSocket, true) => " over WebSocket and TLS",
            (Framing::HttpTunnel, false) => " over HTTP",
            (Framing::HttpTunnel, true) => " over HTTPS",
            (Framing::Udp, _) => " over UDP",
            (_, false) => "",
            (_, true) => " over TLS",
        };
        match self.framing {
            Framing::Hla => format!("HLA{carrier}"),
            Framing::Iiop => format!("CORBA{carrier}"),
            _ => names.join("/") + carrier,
        }
    }
}

impl FromStr for Listener {
    type Err = String;

    /// An error is a problem and a hint, with `; ` between them.
    fn from_str(uri: &str) -> Result<Self, String> {
        let (scheme, rest) = uri
            .split_once("://")
            .ok_or_else(|| format!("{uri:?} is not a URI; write one such as \"tcp://0.0.0.0:61616\""))?;
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (framing, is_secure) = parse_scheme(&scheme.trim().to_lowercase())?;
        let (host, port) = parse_address(address.trim().trim_end_matches('/'))?;
        let mut listener = Self { host, tls: is_secure.then(TlsOptions::default), ..Self::new(framing, port) };
        listener_options::apply(query, &mut listener)?;
        Ok(listener)
    }
}

/// Also says whether the scheme asks for TLS. `nio` chooses a thread model in ActiveMQ, and nothing here.
fn parse_scheme(scheme: &str) -> Result<(Framing, bool), String> {
    let openwire = Framing::Fixed(Wire::OpenWire);
    let mut bases = vec![
        ("tcp", openwire, false),
        ("nio", openwire, false),
        ("ssl", openwire, true),
        ("auto", Framing::Detected, false),
        ("ws", Framing::WebSocket, false),
        ("wss", Framing::WebSocket, true),
        ("http", Framing::Http, false),
        ("https", Framing::Http, true),
        ("hla", Framing::Hla, false),
        ("iiop", Framing::Iiop, false),
        ("udp", Framing::Udp, false),
    ];
    bases.extend(PROTOCOLS.iter().map(|protocol| (protocol.scheme, Framing::Fixed(protocol.wire), false)));
    let mut parts = scheme.split('+');
    let base = parts.next().unwrap_or_default();
    let unknown = |hint: String| format!("unknown scheme {scheme:?}; {hint}");
    let Some(&(_, framing, is_secure)) = bases.iter().find(|(name, ..)| *name == base) else {
        let names: Vec<_> = bases.iter().map(|(name, ..)| *name).collect();
        return Err(unknown(match base.strip_suffix('s').filter(|plain| names.contains(plain)) {
            Some(plain) => format!("did you mean `{plain}+ssl`?"),
            None => suggest(base, &names),
        }));
    };
    parts.try_fold((framing, is_secure), |found, part| match part {
        "nio" => Ok(found),
        "ssl" if framing == Framing::Udp => Err(unknown("there is no TLS over UDP".into())),
        "ssl" => Ok((found.0, true)),
        "http" | "https" if base == "openwire" => Ok((Framing::HttpTunnel, part == "https")),
        "ws" | "wss" => Err(unknown(format!("did you mean `{part}`, which serves every protocol over WebSocket?"))),
        _ => Err(unknown(format!("`{base}` may be followed by `+nio` and `+ssl`"))),
    })
}

pub(super) fn parse_address(address: &str) -> Result<(String, u16), String> {
    if address.contains("${") {
        return Err(format!("{address:?} holds a placeholder; write its value instead"));
    }
    let (host, port) = address
        .rsplit_once(':')
        .and_then(|(host, port)| Some((host.trim(), port.trim().parse().ok()?)))
        .ok_or_else(|| format!("{address:?} does not end in a port; write host:port, with a port up to 65535"))?;
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    match bracketed {
        Some(host) => Ok((host.replace("%25", "%"), port)),
        None if host.contains(':') => Err(format!("{address:?} is ambiguous; put IPv6 in brackets, as in [::1]:61616")),
        None if host.is_empty() => Ok((DEFAULT_HOST.into(), port)),
        None => Ok((host.into(), port)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemes_choose_framing_and_tls() {
        for (scheme, framing, is_secure) in [
            ("tcp", Framing::Fixed(Wire::OpenWire), false),
            ("NIO+SSL", Framing::Fixed(Wire::OpenWire), true),
            ("stomp+nio", Framing::Fixed(Wire::Stomp), false),
            ("stomp+ssl+nio", Framing::Fixed(Wire::Stomp), true),
            ("auto+nio+ssl", Framing::Detected, true),
            ("wss", Framing::WebSocket, true),
            ("openwire+http", Framing::HttpTunnel, false),
            ("openwire+https", Framing::HttpTunnel, true),
            ("udp", Framing::Udp, false),
        ] {
            let listener: Listener = format!("{scheme}://localhost:1").parse().unwrap();
            assert_eq!((listener.framing, listener.tls.is_some()), (framing, is_secure), "{scheme}");
        }
    }

    #[test]
    fn addresses_take_every_form() {
        for (address, host) in [("0.0.0.0:5/", "0.0.0.0"), (":5", DEFAULT_HOST), ("[fe80::1%25lo]:5", "fe80::1%lo")] {
            let listener: Listener = format!(" tcp://{address} ").parse().unwrap();
            assert_eq!((listener.host.as_str(), listener.port), (host, 5));
        }
    }
}
