//! Multicast discovery, in ActiveMQ's datagrams: `GROUP.ActiveMQ-4.alive.%NAME%URI`, and `dead` for `alive`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::str::FromStr;
use std::time::Duration;

use socket2::{Domain, Socket, Type};
use tokio::net::UdpSocket;
use tokio::sync::watch;
use tokio::time::Instant;

const DEFAULT_ADDRESS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(239, 255, 2, 3), 6155);
/// A broker is forgotten after so many missed announcements, as in ActiveMQ.
const MISSES_MAX: u32 = 10;
/// Further brokers are not linked to while so many are alive.
const BROKERS_MAX: usize = 256;
/// What ActiveMQ reads of a datagram. A longer one is ignored, since a URI that is cut may name another port.
const DATAGRAM_BYTES_MAX: usize = 8192;
/// The pause before a socket that could not be opened is tried again. An interface may come up after the broker.
const REOPEN_DELAY: Duration = Duration::from_secs(5);
/// These tune ActiveMQ's reconnection or its own socket.
const IGNORED: &str =
    "initialreconnectdelay maxreconnectdelay backoffmultiplier useexponentialbackoff maxreconnectattempts loopbackmode";

/// A `multicast://` URI.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    address: SocketAddrV4,
    name: String,
    /// The routers that a datagram may pass, plus one.
    time_to_live: u8,
    period: Duration,
    /// The address of the interface to use. Unspecified leaves that to the routing table.
    interface: Ipv4Addr,
    /// Whether a connector also announces its broker, unless a listener does.
    pub announces: bool,
}

impl FromStr for Group {
    type Err = String;

    /// An error is a problem and a hint, with `; ` between them.
    fn from_str(uri: &str) -> Result<Self, String> {
        let (base, query) = uri.split_once('?').unwrap_or((uri, ""));
        let base = base.trim().trim_end_matches('/').to_lowercase();
        let address = base.strip_prefix("multicast://").and_then(|address| {
            let (host, port) = address.split_once(':').map_or((address, None), |(host, port)| (host, Some(port)));
            let ip = if host == "default" { *DEFAULT_ADDRESS.ip() } else { host.parse().ok()? };
            let port = port.map_or(Some(DEFAULT_ADDRESS.port()), |port| port.parse().ok())?;
            (ip.is_multicast() && port != 0).then(|| SocketAddrV4::new(ip, port))
        });
        let mut group = Self {
            address: address.ok_or_else(|| {
                format!(
                    "{base:?} is no IPv4 multicast group; write multicast://default or multicast://239.255.2.3:6155"
                )
            })?,
            name: "default".into(),
            time_to_live: 1,
            period: Duration::from_millis(500),
            interface: Ipv4Addr::UNSPECIFIED,
            announces: true,
        };
        for option in query.replace("&amp;", "&").split('&').map(str::trim).filter(|option| !option.is_empty()) {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            group
                .set(&name.trim().to_lowercase(), value.trim())
                .map_err(|hint| format!("{option:?} is not valid; {hint}"))?;
        }
        Ok(group)
    }
}

impl Group {
    fn set(&mut self, name: &str, value: &str) -> Result<(), &'static str> {
        match name {
            "group" if !value.is_empty() => self.name = value.into(),
            "timetolive" => self.time_to_live = value.parse().map_err(|_| "write a number up to 255")?,
            "keepaliveinterval" => {
                let period_ms = value.parse().ok().filter(|period_ms| (50..=3_600_000).contains(period_ms));
                self.period = Duration::from_millis(period_ms.ok_or("write milliseconds, from 50 to 3600000")?);
            }
            "interface" => self.interface = value.parse().map_err(|_| "write the interface's IPv4 address")?,
            "announce" => self.announces = value.to_lowercase().parse().map_err(|_| "write true or false")?,
            _ if IGNORED.split(' ').any(|known| known == name) => {}
            _ => return Err("the options are group, timeToLive, keepAliveInterval, interface and announce"),
        }
        Ok(())
    }

    fn datagram(&self, state: &str, uri: &str) -> String {
        // ActiveMQ gives this name whatever the broker's is, and reads past it.
        format!("{}.ActiveMQ-4.{state}.%localhost%{uri}", self.name)
    }

    /// The URI that a datagram of this group announces, and whether it is alive.
    fn read<'a>(&self, datagram: &'a [u8]) -> Option<(&'a str, bool)> {
        let text = str::from_utf8(datagram).ok()?.strip_prefix(&self.name)?.strip_prefix(".ActiveMQ-4.")?;
        let (state, rest) = text.split_once(".%")?;
        let uri = rest.split_once('%')?.1;
        (matches!(state, "alive" | "dead") && !uri.contains(char::is_control)).then_some((uri, state == "alive"))
    }

    fn open(&self, listens: bool, interface: Ipv4Addr) -> io::Result<UdpSocket> {
        let socket = Socket::new(Domain::IPV4, Type::DGRAM, None)?;
        if listens {
            socket.set_reuse_address(true)?;
            // Bound to the group, it hears nothing that is sent to this host's own address.
            socket.bind(&self.address.into())?;
            socket.join_multicast_v4(self.address.ip(), &interface)?;
        } else {
            socket.set_multicast_ttl_v4(self.time_to_live.into())?;
            socket.set_multicast_if_v4(&interface)?;
            socket.connect(&self.address.into())?;
        }
        socket.set_nonblocking(true)?;
        UdpSocket::from_std(socket.into())
    }

    /// A broker that is on loopback needs no route for multicast.
    async fn open_patiently(&self, listens: bool, is_on_loopback: bool) -> UdpSocket {
        let (mut has_warned, may_fall_back) = (false, is_on_loopback && self.interface.is_unspecified());
        loop {
            let fall_back = |error| if may_fall_back { self.open(listens, Ipv4Addr::LOCALHOST) } else { Err(error) };
            match self.open(listens, self.interface).or_else(fall_back) {
                Ok(socket) => return socket,
                Err(error) if !std::mem::replace(&mut has_warned, true) => {
                    let hint = "add a route for 224.0.0.0/4, or give the option interface=ADDRESS";
                    tracing::warn!(group = %self.address, %error, hint, "cannot use multicast, and will keep trying");
                }
                Err(_) => {}
            }
            tokio::time::sleep(REOPEN_DELAY).await;
        }
    }

    /// Announces a listener until it is dropped, and then withdraws it.
    pub async fn announce(self, uri: String, is_on_loopback: bool) {
        let socket = self.open_patiently(false, is_on_loopback).await;
        let herald = Herald { socket, farewell: self.datagram("dead", &uri) };
        let datagram = self.datagram("alive", &uri);
        loop {
            // A lost announcement is made up for by the next.
            let _ = herald.socket.send(datagram.as_bytes()).await;
            tokio::time::sleep(self.period).await;
        }
    }

    /// Keeps `alive` up to date with the URIs that are announced, until it is dropped.
    pub(crate) async fn listen(self, alive: watch::Sender<BTreeSet<String>>, is_on_loopback: bool) {
        let socket = self.open_patiently(true, is_on_loopback).await;
        let (mut heard, mut buffer) = (BTreeMap::new(), vec![0; DATAGRAM_BYTES_MAX + 1]);
        loop {
            if let Ok(Ok(size_bytes)) = tokio::time::timeout(self.period, socket.recv(&mut buffer)).await {
                match self.read(&buffer[..size_bytes]).filter(|_| size_bytes <= DATAGRAM_BYTES_MAX) {
                    Some((uri, true)) if heard.len() < BROKERS_MAX || heard.contains_key(uri) => {
                        heard.insert(uri.to_owned(), Instant::now());
                    }
                    Some((uri, false)) => drop(heard.remove(uri)),
                    _ => {}
                }
            }
            heard.retain(|_, last: &mut Instant| last.elapsed() < self.period * MISSES_MAX);
            if !heard.keys().eq(alive.borrow().iter()) {
                alive.send_replace(heard.keys().cloned().collect());
            }
        }
    }
}

struct Herald {
    socket: UdpSocket,
    farewell: String,
}

impl Drop for Herald {
    fn drop(&mut self) {
        // Without it, the others find out by the silence.
        let _ = self.socket.try_send(self.farewell.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_groups_datagrams_are_read() {
        let group: Group = " MULTICAST://default?group=east&amp;timeToLive=2".parse().unwrap();
        assert_eq!((group.address, group.time_to_live), (DEFAULT_ADDRESS, 2));
        assert_eq!(group.read(b"east.ActiveMQ-4.alive.%b1%tcp://a:1"), Some(("tcp://a:1", true)));
        assert_eq!(group.read(group.datagram("dead", "tcp://a:1").as_bytes()), Some(("tcp://a:1", false)));
        for other in [&b"west.ActiveMQ-4.alive.%b%tcp://a:1"[..], b"east.ActiveMQ-4.alive.%b", b"\xff", b""] {
            assert_eq!(group.read(other), None);
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (uri, cause) in [
            ("multicast://127.0.0.1:6155", "no IPv4 multicast group"),
            ("multicast://default?grup=a", "the options are"),
            ("multicast://default?keepAliveInterval=0", "from 50"),
        ] {
            assert!(uri.parse::<Group>().unwrap_err().contains(cause), "{uri}");
        }
    }
}
