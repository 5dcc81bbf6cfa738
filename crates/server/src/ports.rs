//! The listeners. Those for HTTP stay open once they are; the others are open only while the node is active.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::net::{TcpListener, UdpSocket};
use tokio::sync::watch;
use tokio::task::JoinSet;
use trunkline_tunnel::Tunnels;

use crate::config::Framing;
use crate::transport::{SharedTransport, Transport};
use crate::{Config, Listener, ServerError, listener, tunnels};

/// How long a node that takes over waits for a port, which its predecessor on this machine may be about to close.
const HANDOVER_PATIENCE: Duration = Duration::from_secs(5);
const HANDOVER_POLL_PERIOD: Duration = Duration::from_millis(20);

/// Where a protocol is served.
#[derive(Debug, Clone)]
pub struct Endpoint {
    /// Such as `STOMP over TLS`.
    pub protocol: String,
    /// Such as `stomp+ssl`.
    pub scheme: String,
    pub address: SocketAddr,
    pub(crate) listener: Listener,
}

impl Endpoint {
    /// As other machines would write it.
    pub(crate) fn host(&self) -> String {
        self.listener.host_for_others(self.address.ip().is_unspecified())
    }

    pub(crate) fn url(&self) -> String {
        let listener = Listener { host: self.host(), ..self.listener.clone() };
        format!("{}://{}", self.scheme, listener.address())
    }
}

impl Listener {
    /// What [`Endpoint::host`] will be once it is bound.
    pub(crate) fn published_host(&self) -> String {
        self.host_for_others(self.host.parse().is_ok_and(|ip: IpAddr| ip.is_unspecified()))
    }

    fn host_for_others(&self, is_on_all_addresses: bool) -> String {
        let own_name = || Some(std::fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().to_owned());
        let host = self.publicity.host.clone().or_else(|| is_on_all_addresses.then(own_name)?);
        host.unwrap_or_else(|| self.host.clone())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    Start,
    Standby,
    Takeover,
}

pub(crate) struct Ports {
    all: Vec<Port>,
    http: Accepting,
    clients: Accepting,
}

struct Port {
    transport: SharedTransport,
    /// A port of 0 is replaced when it is first bound, so that it stays the same in a later tenure.
    listener: Listener,
    address: Option<SocketAddr>,
    /// Bound, and not yet accepting.
    socket: Option<Socket>,
    /// The OpenWire clients of a management port. They leave with the other clients, though the port stays open.
    tunnels: Option<Arc<Tunnels>>,
}

enum Socket {
    Stream(TcpListener),
    Datagram(UdpSocket),
}

#[derive(Default)]
struct Accepting {
    tasks: JoinSet<()>,
    stop: watch::Sender<()>,
}

impl Accepting {
    async fn stop(&mut self) {
        self.stop.send_replace(());
        std::mem::take(&mut self.tasks).join_all().await;
    }
}

impl Port {
    fn is_http(&self) -> bool {
        self.listener.framing == Framing::Http
    }

    async fn bind(&mut self, shares_port: bool, patience: Duration) -> std::io::Result<()> {
        let Listener { host, port, .. } = &self.listener;
        // A name such as localhost often has both families, and clients mostly try IPv4.
        let wanted = tokio::net::lookup_host((&**host, *port)).await?.min_by_key(SocketAddr::is_ipv6);
        let (wanted, deadline) = (wanted.ok_or(ErrorKind::AddrNotAvailable)?, Instant::now() + patience);
        let socket = loop {
            let bound = match self.listener.framing {
                Framing::Udp => tunnels::bind_udp(wanted, shares_port).map(Socket::Datagram),
                _ => listener::bind(wanted, shares_port).map(Socket::Stream),
            };
            match bound {
                Err(error) if error.kind() == ErrorKind::AddrInUse && Instant::now() < deadline => {}
                socket => break socket?,
            }
            tokio::time::sleep(HANDOVER_POLL_PERIOD).await;
        };
        let address = match &socket {
            Socket::Stream(socket) => socket.local_addr()?,
            Socket::Datagram(socket) => socket.local_addr()?,
        };
        (self.listener.port, self.address, self.socket) = (address.port(), Some(address), Some(socket));
        let mut transport = self.transport.lock();
        *transport = Arc::new(Transport { listener: self.listener.clone(), ..(**transport).clone() });
        Ok(())
    }
}

impl Ports {
    pub fn new(transports: &[SharedTransport]) -> Self {
        let port = |transport: &SharedTransport| {
            let listener = transport.lock().listener.clone();
            if !listener.ignored_options.is_empty() {
                let (address, options) = (listener.address(), listener.ignored_options.join(", "));
                tracing::info!(%address, options, "these options have no effect");
            }
            let is_shared = listener.framing == Framing::Http && listener.takes_tunnels;
            let tunnels = is_shared.then(|| tunnels::of(transport));
            Port { transport: transport.clone(), listener, address: None, socket: None, tunnels }
        };
        Self { all: transports.iter().map(port).collect(), http: Accepting::default(), clients: Accepting::default() }
    }

    pub fn serves_http(&self) -> bool {
        self.all.iter().any(Port::is_http)
    }

    /// Those that are bound.
    pub fn endpoints(&self) -> Vec<Endpoint> {
        let endpoint = |Port { listener, address, .. }: &Port| {
            address.map(|address| Endpoint {
                protocol: listener.describe(),
                scheme: listener.scheme(),
                address,
                listener: listener.clone(),
            })
        };
        self.all.iter().filter_map(endpoint).collect()
    }

    /// Nodes on one machine may have the same ports. So only at a start is a taken HTTP port an error.
    pub async fn bind(&mut self, occasion: Occasion) -> Result<(), ServerError> {
        let listeners: Vec<_> = self.all.iter().map(|port| port.listener.clone()).collect();
        // The first comes last, so that once its port answers, the others do too.
        for port in self.all.iter_mut().rev() {
            if port.address.is_some() || (occasion == Occasion::Standby && !port.is_http()) {
                continue;
            }
            let shares_port = listeners.iter().filter(|other| other.has_port_of(&port.listener)).count() > 1;
            let patience = match occasion {
                Occasion::Takeover if port.is_http() => HANDOVER_PATIENCE / 10,
                Occasion::Takeover => HANDOVER_PATIENCE,
                Occasion::Start | Occasion::Standby => Duration::ZERO,
            };
            let Err(source) = port.bind(shares_port, patience).await else { continue };
            let (protocol, address) = (port.listener.describe(), port.listener.address());
            if occasion == Occasion::Start || !port.is_http() || source.kind() != ErrorKind::AddrInUse {
                return Err(ServerError::Listen { protocol, address, source });
            }
            tracing::warn!(address, "another process has this port, so this node does not answer {protocol} for now");
        }
        Ok(())
    }

    pub fn accept(&mut self) {
        for port in &mut self.all {
            let Some(socket) = port.socket.take() else { continue };
            let group = if port.is_http() { &mut self.http } else { &mut self.clients };
            let (transport, stop) = (port.transport.clone(), group.stop.subscribe());
            match (socket, port.listener.framing, port.tunnels.clone()) {
                (Socket::Stream(socket), _, Some(shared)) => {
                    group.tasks.spawn(tunnels::serve_beside_management(socket, transport, stop, shared))
                }
                (Socket::Datagram(socket), ..) => group.tasks.spawn(tunnels::serve_udp(socket, transport, stop)),
                (Socket::Stream(socket), Framing::HttpTunnel, _) => {
                    group.tasks.spawn(tunnels::serve_http(socket, transport, stop))
                }
                (Socket::Stream(socket), Framing::Hla, _) => {
                    group.tasks.spawn(listener::serve_on_one_thread(socket, transport, stop))
                }
                (Socket::Stream(socket), ..) => {
                    group.tasks.spawn(listener::serve(socket, transport, stop, Transport::serve))
                }
            };
        }
    }

    /// Returns once their connections have closed too.
    pub async fn close_to_clients(&mut self) {
        for port in self.all.iter_mut().filter(|port| !port.is_http()) {
            (port.address, port.socket) = (None, None);
        }
        self.clients.stop().await;
        for tunnels in self.all.iter().filter_map(|port| port.tunnels.as_ref()) {
            tunnels.close().await;
        }
    }

    pub async fn close(&mut self) {
        self.close_to_clients().await;
        self.http.stop().await;
    }
}

/// The listeners where `bind` has moved them. Two that differed only in their hosts become one.
pub(crate) fn listeners_of(config: &Config) -> Vec<Listener> {
    let bind = config.bind.as_deref().map(|host| host.trim().trim_matches(['[', ']']));
    let mut listeners = Vec::new();
    let lacks = |wanted: &Listener| config.listeners.iter().all(|listener| listener.framing != wanted.framing);
    let hla = config.hla.is_enabled.then(Listener::hla).filter(lacks);
    let iiop = config.corba.is_enabled.then(Listener::iiop).filter(lacks);
    for listener in config.listeners.iter().chain(&hla).chain(&iiop) {
        let moved = Listener { host: bind.unwrap_or(&listener.host).into(), ..listener.clone() };
        if moved.port == 0 || !listeners.contains(&moved) {
            listeners.push(moved);
        }
    }
    listeners
}
