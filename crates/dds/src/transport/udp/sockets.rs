//! A participant's UDP sockets, on the ports that RTPS 2.5 gives it (9.6.2.3).

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6, ToSocketAddrs, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use socket2::{Domain, SockRef, Socket, Type};
use trunkline_rtps::{self as rtps, ports};

use super::interfaces::{self, Interface};
use super::{Fence, Udp};
use crate::transport::Settings;
use crate::{Error, Result};

/// The ports of one domain have room for so many participants on a host.
const PARTICIPANTS_PER_HOST: u32 = 120;
/// So many participants are looked for on a peer that is named without a port.
const PARTICIPANTS_PER_PEER: u32 = 10;
/// What the data socket asks for. The system may grant less.
const BUFFER_BYTES: usize = 8 << 20;
/// How soon a receiving thread notices the end, on a system where shutting a socket down does not wake it.
const RECEIVE_TIMEOUT: Duration = Duration::from_secs(5);

impl Udp {
    /// Opens the sockets, and notes in `config` where they are and whom they announce to.
    pub fn open(settings: &Settings, fence: Option<Fence>, config: &mut rtps::Config) -> Result<Self> {
        let names_ipv6 = |text: &String| text.starts_with('[') || text.parse::<Ipv6Addr>().is_ok();
        let is_ipv6 =
            settings.ipv6.unwrap_or_else(|| settings.interfaces.iter().chain(settings.udp_peers()).any(names_ipv6));
        let (domain, mut interfaces) = (config.domain, interfaces::choose(&settings.interfaces, is_ipv6)?);
        let (anywhere, group): (IpAddr, IpAddr) = match is_ipv6 {
            true => (Ipv6Addr::UNSPECIFIED.into(), ports::MULTICAST_GROUP_V6.into()),
            false => (Ipv4Addr::UNSPECIFIED.into(), ports::MULTICAST_GROUP.into()),
        };
        // With one address chosen, nothing for another gets in.
        let own = if let [only] = interfaces[..] { only } else { Interface { address: anywhere, index: 0 } };
        let (discovery, data) =
            bind_unicast(own, domain).map_err(Error::system(format!("open the ports of domain {domain}")))?;
        let locators = |socket: &UdpSocket| -> io::Result<Vec<SocketAddr>> {
            let port = socket.local_addr()?.port();
            Ok(interfaces.iter().map(|interface| (interface.address, port).into()).collect())
        };
        let mut describe = || -> io::Result<()> {
            config.description.discovery_locators.unicast = locators(&discovery)?;
            config.description.data_locators.unicast = locators(&data)?;
            config.receive_buffer_bytes = SockRef::from(&data).recv_buffer_size()?;
            Ok(())
        };
        describe().map_err(Error::system("inspect a socket"))?;
        if fence.is_some() {
            let socket = SockRef::from(&data);
            let kept = if is_ipv6 { socket.set_multicast_hops_v6(0) } else { socket.set_multicast_ttl_v4(0) };
            kept.map_err(Error::system("keep multicast on this host"))?;
        }

        let is_offline = interfaces.iter().all(|interface| interface.address.is_loopback());
        let own_host = interfaces.last().map(|interface| interface.with_port(0));
        if is_ipv6 {
            interfaces.sort_by_key(|interface| interface.index);
            interfaces.dedup_by_key(|interface| interface.index);
        }
        let mut discovery = vec![Arc::new(discovery)];
        let group = ports::discovery_multicast(domain).map(|port| SocketAddr::new(group, port));
        if let Some(group) = group.filter(|_| settings.multicast != Some(false)) {
            match join_group(group, &interfaces) {
                Ok(sockets) => {
                    discovery.extend(sockets.into_iter().map(Arc::new));
                    config.discovery_targets.push(group);
                    config.description.discovery_locators.multicast.push(group);
                }
                Err(error) => tracing::warn!(%error, "no multicast: only this host and the named peers are found"),
            }
        }
        // On a host without a network, other vendors do not count on multicast.
        let own_host = own_host.filter(|_| discovery.len() == 1 || is_offline);
        for address in settings.udp_peers().map(|peer| resolve(peer, is_ipv6)).chain(own_host.map(Ok)) {
            config.discovery_targets.extend(targets_at(address?, domain));
        }
        config.discovery_targets.sort_unstable();
        config.discovery_targets.dedup();
        Ok(Self { data: Arc::new(data), discovery, interfaces, fence, dscp: 0, is_closed: Arc::default() })
    }
}

fn bind(address: SocketAddr, is_shared: bool) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    socket.set_reuse_address(is_shared)?;
    _ = socket.set_recv_buffer_size(BUFFER_BYTES);
    _ = socket.set_send_buffer_size(BUFFER_BYTES);
    socket.set_read_timeout(Some(RECEIVE_TIMEOUT))?;
    socket.bind(&address.into())?;
    Ok(socket.into())
}

/// The first free pair of ports. When all are taken, any ports do, since multicast announces them.
fn bind_unicast(own: Interface, domain: u32) -> io::Result<(UdpSocket, UdpSocket)> {
    let pairs = (0..PARTICIPANTS_PER_HOST)
        .map_while(|index| ports::discovery_unicast(domain, index).zip(ports::data_unicast(domain, index)));
    let bind_pair = |(discovery, data)| Ok((bind(own.with_port(discovery), false)?, bind(own.with_port(data), false)?));
    let is_taken = |outcome: &io::Result<_>| outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::AddrInUse);
    pairs.map(bind_pair).find(|outcome| !is_taken(outcome)).unwrap_or_else(|| bind_pair((0, 0)))
}

/// It is enough that one interface can join. IPv6's group has the scope of one link, so each needs a socket.
fn join_group(group: SocketAddr, interfaces: &[Interface]) -> io::Result<Vec<UdpSocket>> {
    if let IpAddr::V6(address) = group.ip() {
        let join = |interface: &Interface| {
            let socket = bind(SocketAddrV6::new(address, group.port(), 0, interface.index).into(), true)?;
            socket.join_multicast_v6(&address, interface.index).map(|()| socket)
        };
        let (joined, failed): (Vec<_>, Vec<_>) = interfaces.iter().map(join).partition(io::Result::is_ok);
        return if joined.is_empty() { failed } else { joined }.into_iter().collect();
    }
    let socket = bind(if cfg!(unix) { group } else { (Ipv4Addr::UNSPECIFIED, group.port()).into() }, true)?;
    // Otherwise it would hear the group on every interface where any socket has joined.
    #[cfg(target_os = "linux")]
    SockRef::from(&socket).set_multicast_all_v4(false)?;
    let joins = interfaces.iter().filter_map(|interface| match interface.address {
        IpAddr::V4(address) => Some(socket.join_multicast_v4(&ports::MULTICAST_GROUP, &address)),
        IpAddr::V6(_) => None,
    });
    joins.reduce(io::Result::or).unwrap_or(Ok(()))?;
    Ok(vec![socket])
}

/// `HOST:PORT`, or `HOST` with a port of 0. An IPv6 address has brackets if a port follows.
fn resolve(peer: &str, is_ipv6: bool) -> Result<SocketAddr> {
    let has_port = peer.contains("]:") || peer.matches(':').count() == 1;
    let resolved = if has_port { peer.to_socket_addrs() } else { (peer.trim_matches(['[', ']']), 0).to_socket_addrs() };
    let mut addresses = resolved.map_err(Error::system(format!("find the peer {peer:?}")))?;
    let family = if is_ipv6 { "IPv6" } else { "IPv4" };
    let address = addresses.find(|address| address.is_ipv6() == is_ipv6);
    address.ok_or_else(|| Error::BadParameter(format!("the peer {peer:?} has no {family} address")))
}

/// Without a port, the first few participants on the host.
fn targets_at(mut address: SocketAddr, domain: u32) -> Vec<SocketAddr> {
    if address.port() != 0 {
        return vec![address];
    }
    let at_port = |port| {
        address.set_port(port);
        address
    };
    (0..PARTICIPANTS_PER_PEER).filter_map(|index| ports::discovery_unicast(domain, index)).map(at_port).collect()
}
