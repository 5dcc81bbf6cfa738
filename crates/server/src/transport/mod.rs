//! What lies between an accepted socket and its session: the PROXY header, TLS, WebSocket and the choice of protocol.

mod detect;
mod flushed;
pub(crate) mod proxy;
mod replay;
pub(crate) mod tls;
pub(crate) mod websocket;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::Instant;
use trunkline_access::Access;
use trunkline_admin::{Admin, Visitor};
pub(crate) use trunkline_network::Stream;
use trunkline_sessions::{Entrance, Handover, Limits, Wire};

use self::flushed::Flushed;
pub(crate) use self::replay::Replay;
use self::websocket::Origin;
use crate::config::{Config, Framing, Listener};
use crate::{Active, connection};

/// A client of OpenWire over HTTP polls on one socket and sends on up to two. One more may not have closed yet.
const SOCKETS_PER_TUNNEL: usize = 4;

fn boxed((stream, handover): (impl Stream + 'static, Handover)) -> (Box<dyn Stream>, Handover) {
    (Box::new(stream), handover)
}

/// Plain TCP stays unboxed, so that it pays nothing for the other transports.
pub(crate) enum Opened {
    Plain(Replay<TcpStream>),
    Layered(Box<dyn Stream>),
}

impl Opened {
    pub fn boxed(self) -> Box<dyn Stream> {
        match self {
            Self::Plain(stream) => Box::new(stream),
            Self::Layered(stream) => stream,
        }
    }
}

/// A reload replaces it for new connections.
pub(crate) type SharedTransport = Arc<Mutex<Arc<Transport>>>;

/// All that the connections of one listener share.
#[derive(Clone)]
pub(crate) struct Transport {
    pub listener: Listener,
    pub tls: Option<tls::Acceptor>,
    pub allowed_origins: Vec<Origin>,
    pub limits: Limits,
    pub connections_max: usize,
    pub active: watch::Receiver<Option<Active>>,
    pub access: Arc<Access>,
    pub admin: watch::Receiver<Arc<Admin>>,
}

impl Transport {
    /// With the settings that a reload may change.
    pub fn on_terms_of(self, config: &Config) -> Self {
        Self {
            allowed_origins: config.allowed_origins.clone(),
            limits: self.listener.message_bytes_max.map_or(config.limits, |max| config.limits.with_message_size(max)),
            connections_max: self.listener.connections_max.unwrap_or(config.connections_max),
            ..self
        }
    }

    pub fn sockets_max(&self) -> usize {
        let is_tunnel = self.listener.framing == Framing::HttpTunnel;
        self.connections_max.saturating_mul(if is_tunnel { SOCKETS_PER_TUNNEL } else { 1 })
    }

    pub fn entrance(&self, address: SocketAddr) -> Entrance {
        let habits = self.listener.habits;
        Entrance { access: self.access.clone(), address, certificate: None, signpost: None, habits, relay: None }
    }

    /// Gives nothing if the peer is refused.
    pub async fn open_by(
        &self,
        deadline: Instant,
        socket: TcpStream,
        peer: &mut Entrance,
    ) -> Option<(Opened, Option<Wire>)> {
        let opened = tokio::time::timeout_at(deadline, self.open(socket, peer)).await;
        let opened = opened.unwrap_or_else(|_| Err(violation("it did not finish its handshake in time")));
        opened.inspect_err(|error| self.log_refusal(peer.address, error)).ok()
    }

    pub async fn serve(self: Arc<Self>, socket: TcpStream, address: SocketAddr) {
        let (mut peer, deadline) = (self.entrance(address), Instant::now() + self.limits.handshake_timeout);
        // Boxed, or every idle connection would keep room for a TLS handshake.
        let Some((stream, wire)) = Box::pin(self.open_by(deadline, socket, &mut peer)).await else { return };
        if self.listener.framing == Framing::Hla {
            return Box::pin(self.serve_federate(stream, peer, deadline)).await;
        }
        if self.listener.framing == Framing::Iiop {
            return Box::pin(self.serve_orb(stream, peer, deadline)).await;
        }
        let Some(wire) = wire else { return Box::pin(self.serve_http(stream, peer)).await };
        self.serve_session(stream, peer, wire, deadline).await;
    }

    pub async fn serve_session(&self, stream: Opened, mut peer: Entrance, wire: Wire, deadline: Instant) {
        let limits = Limits { handshake_timeout: deadline.duration_since(Instant::now()), ..self.limits };
        let Some(broker) = self.active.borrow().as_ref().map(|active| active.broker.clone()) else { return };
        peer.signpost = self.active.borrow().as_ref().and_then(|active| active.signposts.of(&self.listener));
        let (address, certificate) = (peer.address, peer.certificate.clone());
        let linked = match stream {
            Opened::Plain(stream) => connection::serve(stream, peer, wire, broker, limits).await.map(boxed),
            Opened::Layered(stream) => connection::serve(stream, peer, wire, broker, limits).await,
        };
        let network = self.active.borrow().as_ref().map(|active| active.network.clone());
        if let Some((linked, network)) = linked.zip(network) {
            Box::pin(crate::services::network::accept(network, linked, address, certificate)).await;
        }
    }

    pub async fn serve_http(&self, stream: Opened, peer: Entrance) {
        let (address, certificate) = (peer.address, peer.certificate);
        let visitor = Visitor { address, certificate, message_bytes_max: self.limits.message_bytes_max };
        Admin::serve(self.admin.clone(), stream.boxed(), visitor).await;
    }

    async fn serve_federate(&self, stream: Opened, peer: Entrance, deadline: Instant) {
        let Some(host) = self.active.borrow().as_ref().and_then(|active| active.hla.clone()) else { return };
        let visitor = trunkline_hla::Visitor {
            address: peer.address,
            certificate: peer.certificate,
            deadline: deadline.into_std(),
            frame_bytes_max: self.limits.message_bytes_max,
            note_read: crate::pacing::note_read,
        };
        match stream {
            Opened::Plain(stream) => host.serve(stream, visitor).await,
            Opened::Layered(stream) => host.serve(stream, visitor).await,
        }
    }

    async fn serve_orb(&self, stream: Opened, peer: Entrance, deadline: Instant) {
        let Some(host) = self.active.borrow().as_ref().and_then(|active| active.corba.clone()) else { return };
        let visitor = trunkline_corba::orb::Visitor {
            address: peer.address,
            certificate: peer.certificate,
            deadline: deadline.into_std(),
            message_bytes_max: self.limits.message_bytes_max,
        };
        match stream {
            Opened::Plain(stream) => host.serve(stream, visitor).await,
            Opened::Layered(stream) => host.serve(stream, visitor).await,
        }
    }

    /// Also gives the messaging protocol, unless the connection is for HTTP, HLA or CORBA.
    async fn open(&self, socket: TcpStream, peer: &mut Entrance) -> io::Result<(Opened, Option<Wire>)> {
        let mut stream = Replay::new(socket);
        if self.listener.expects_proxy_header {
            peer.address = proxy::read_header(&mut stream).await?.unwrap_or(peer.address);
        }
        let Some(tls) = &self.tls else { return self.choose_protocol(stream, Opened::Plain).await };
        let (stream, identity) = tls.accept(stream).await?;
        tracing::debug!(peer = %peer.address, subject = identity, "TLS established");
        peer.certificate = identity;
        self.choose_protocol(Replay::new(stream), |stream| Opened::Layered(Box::new(Flushed::new(stream)))).await
    }

    async fn choose_protocol<S: Stream + 'static>(
        &self,
        mut stream: Replay<S>,
        unframed: fn(Replay<S>) -> Opened,
    ) -> io::Result<(Opened, Option<Wire>)> {
        let (protocols, timeout) = (&self.listener.protocols, self.limits.handshake_timeout);
        let wire = match self.listener.framing {
            Framing::Http | Framing::Hla | Framing::Iiop | Framing::HttpTunnel | Framing::Udp => {
                return Ok((unframed(stream), None));
            }
            Framing::Fixed(wire) => wire,
            Framing::Detected => detect::protocol(&mut stream, protocols, timeout).await?,
            Framing::WebSocket => {
                let (stream, wire) = Box::pin(self.upgrade(stream, timeout)).await?;
                return Ok((Opened::Layered(stream), Some(wire)));
            }
        };
        Ok((unframed(stream), Some(wire)))
    }

    async fn upgrade<S>(&self, mut stream: Replay<S>, timeout: Duration) -> io::Result<(Box<dyn Stream>, Wire)>
    where
        S: Stream + 'static,
    {
        let protocols = &self.listener.protocols;
        let chosen = websocket::handshake(&mut stream, protocols, &self.allowed_origins).await?;
        let mut stream = Replay::new(websocket::WebSocket::new(stream, self.limits.message_bytes_max));
        let wire = match chosen {
            Some(wire) => wire,
            None => detect::protocol(&mut stream, protocols, timeout).await?,
        };
        stream.get_mut().carry(wire);
        Ok((Box::new(Flushed::new(stream)), wire))
    }

    fn log_refusal(&self, peer: SocketAddr, error: &io::Error) {
        let port = self.listener.port;
        // Health checks connect and leave.
        if error.kind() == io::ErrorKind::InvalidData {
            tracing::warn!(%peer, port, reason = error.to_string(), "connection refused");
        } else {
            tracing::debug!(%peer, port, reason = error.to_string(), "connection closed before its handshake");
        }
    }
}

/// The error for a peer that does not follow a transport's rules.
fn violation(reason: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason.into())
}
