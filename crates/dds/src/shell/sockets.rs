//! A participant's UDP sockets, on the ports that RTPS 2.5 gives it (9.6.2.3).

use std::io::{self, ErrorKind, IoSlice};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use socket2::{Domain, SockRef, Socket, Type};
use trunkline_rtps::{self as rtps, Network, ports};

use super::interfaces;
use crate::{Error, Result};

/// The ports of one domain have room for so many participants on a host.
const PARTICIPANTS_PER_HOST: u32 = 120;
/// So many participants are looked for on a peer that is named without a port.
const PARTICIPANTS_PER_PEER: u32 = 10;
/// What the data socket asks for. The system may grant less.
const BUFFER_BYTES: usize = 8 << 20;
/// How soon a receiving thread notices the end, on a system where shutting a socket down does not wake it.
const RECEIVE_TIMEOUT: Duration = Duration::from_secs(5);

/// How a participant reaches the others.
#[derive(Clone, Debug)]
pub struct Transport {
    pub interfaces: Vec<String>,
    pub peers: Vec<String>,
    pub uses_multicast: bool,
}

pub struct Sockets {
    pub data: Arc<UdpSocket>,
    pub discovery: Vec<Arc<UdpSocket>>,
    addresses: Vec<Ipv4Addr>,
}

impl Sockets {
    /// Opens the sockets, and notes in `config` where they are and whom they announce to.
    pub fn open(transport: &Transport, config: &mut rtps::Config) -> Result<Self> {
        let domain = config.domain;
        let group_port = ports::discovery_multicast(domain).filter(|_| ports::data_unicast(domain, 0).is_some());
        let group_port =
            group_port.ok_or_else(|| Error::BadParameter(format!("domain {domain} has no ports: use 0 to 232")))?;
        let addresses = interfaces::choose(&transport.interfaces)?;
        // With one interface chosen, nothing from another gets in.
        let own = if let [only] = addresses[..] { only } else { Ipv4Addr::UNSPECIFIED };
        let (discovery, data) =
            bind_unicast(own, domain).map_err(Error::system(format!("open the ports of domain {domain}")))?;
        let locators = |socket: &UdpSocket| -> io::Result<Vec<SocketAddr>> {
            let port = socket.local_addr()?.port();
            Ok(addresses.iter().map(|&address| (address, port).into()).collect())
        };
        let mut describe = || -> io::Result<()> {
            config.description.discovery_locators.unicast = locators(&discovery)?;
            config.description.data_locators.unicast = locators(&data)?;
            config.receive_buffer_bytes = SockRef::from(&data).recv_buffer_size()?;
            Ok(())
        };
        describe().map_err(Error::system("inspect a socket"))?;

        let mut discovery = vec![Arc::new(discovery)];
        let group = SocketAddr::from((ports::MULTICAST_GROUP, group_port));
        match transport.uses_multicast.then(|| join_group(group_port, &addresses)) {
            Some(Ok(socket)) => {
                discovery.push(Arc::new(socket));
                config.discovery_targets.push(group);
                config.description.discovery_locators.multicast.push(group);
            }
            Some(Err(error)) => tracing::warn!(%error, "no multicast: only this host and the named peers are found"),
            None => {}
        }
        // On a host without a network, other vendors do not count on multicast.
        let is_alone = discovery.len() == 1 || addresses.iter().all(Ipv4Addr::is_loopback);
        let own_host = addresses.last().filter(|_| is_alone).map(Ipv4Addr::to_string);
        for peer in transport.peers.iter().chain(&own_host) {
            config.discovery_targets.extend(targets_of(peer, domain)?);
        }
        config.discovery_targets.sort_unstable();
        config.discovery_targets.dedup();
        Ok(Self { data: Arc::new(data), discovery, addresses })
    }

    pub fn sender(&self) -> Box<dyn Network + Send> {
        Box::new(Sender { socket: self.data.clone(), addresses: self.addresses.clone(), dscp: 0 })
    }
}

impl Drop for Sockets {
    fn drop(&mut self) {
        // Linux reports an error for an unconnected socket, but wakes its reader.
        self.discovery
            .iter()
            .chain([&self.data])
            .for_each(|socket| _ = SockRef::from(&**socket).shutdown(Shutdown::Read));
    }
}

fn bind(address: Ipv4Addr, port: u16, is_shared: bool) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::IPV4, Type::DGRAM, None)?;
    socket.set_reuse_address(is_shared)?;
    _ = socket.set_recv_buffer_size(BUFFER_BYTES);
    _ = socket.set_send_buffer_size(BUFFER_BYTES);
    socket.set_read_timeout(Some(RECEIVE_TIMEOUT))?;
    socket.bind(&SocketAddr::from((address, port)).into())?;
    Ok(socket.into())
}

/// The first free pair of ports. When all are taken, any ports do, since multicast announces them.
fn bind_unicast(address: Ipv4Addr, domain: u32) -> io::Result<(UdpSocket, UdpSocket)> {
    let pairs = (0..PARTICIPANTS_PER_HOST)
        .map_while(|index| ports::discovery_unicast(domain, index).zip(ports::data_unicast(domain, index)));
    let bind_pair = |(discovery, data)| Ok((bind(address, discovery, false)?, bind(address, data, false)?));
    let is_taken = |outcome: &io::Result<_>| outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::AddrInUse);
    pairs.map(bind_pair).find(|outcome| !is_taken(outcome)).unwrap_or_else(|| bind_pair((0, 0)))
}

fn join_group(port: u16, addresses: &[Ipv4Addr]) -> io::Result<UdpSocket> {
    let socket = bind(if cfg!(unix) { ports::MULTICAST_GROUP } else { Ipv4Addr::UNSPECIFIED }, port, true)?;
    // Otherwise it would hear the group on every interface where any socket has joined.
    #[cfg(target_os = "linux")]
    SockRef::from(&socket).set_multicast_all_v4(false)?;
    let joins = addresses.iter().map(|address| socket.join_multicast_v4(&ports::MULTICAST_GROUP, address));
    joins.reduce(io::Result::or).unwrap_or(Ok(()))?;
    Ok(socket)
}

/// `HOST:PORT`, or `HOST` for the first few participants on it.
fn targets_of(peer: &str, domain: u32) -> Result<Vec<SocketAddr>> {
    let resolved = if peer.contains(':') { peer.to_socket_addrs() } else { (peer, 0).to_socket_addrs() };
    let address = resolved.map_err(Error::system(format!("find the peer {peer:?}")))?.find(SocketAddr::is_ipv4);
    let address = address.ok_or_else(|| Error::BadParameter(format!("the peer {peer:?} has no IPv4 address")))?;
    if address.port() != 0 {
        return Ok(vec![address]);
    }
    let ports = (0..PARTICIPANTS_PER_PEER).filter_map(|index| ports::discovery_unicast(domain, index));
    Ok(ports.map(|port| (address.ip(), port).into()).collect())
}

struct Sender {
    socket: Arc<UdpSocket>,
    addresses: Vec<Ipv4Addr>,
    dscp: u32,
}

impl Network for Sender {
    fn send(&mut self, to: SocketAddr, parts: &[IoSlice<'_>], transport_priority: i32) {
        let (socket, dscp) = (SockRef::from(&*self.socket), transport_priority.clamp(0, 63) as u32);
        if std::mem::replace(&mut self.dscp, dscp) != dscp {
            _ = socket.set_tos_v4(dscp << 2);
        }
        let send = || {
            if let Err(error) = socket.send_to_vectored(parts, &to.into()) {
                tracing::trace!(%to, %error, "cannot send a datagram");
            }
        };
        if to.ip().is_multicast() {
            self.addresses.iter().filter(|address| socket.set_multicast_if_v4(address).is_ok()).for_each(|_| send());
        } else {
            send();
        }
    }
}
