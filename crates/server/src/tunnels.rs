//! The listeners for OpenWire over HTTP and over UDP, whose clients are not one socket each.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;

use rustix::net::{AddressFamily, SocketFlags, SocketType, sockopt};
use tokio::io::DuplexStream;
use tokio::net::{TcpListener, UdpSocket};
use tokio::sync::watch;
use tokio::time::Instant;
use trunkline_access::Access;
use trunkline_admin::Impatient;
use trunkline_sessions::{Entrance, Wire};
use trunkline_tunnel::{Host, Terms, Tunnels, Visitor};

use crate::listener;
use crate::transport::{Opened, Replay, SharedTransport, Stream, Transport};

/// The Java client sends as fast as it can, and keeps few datagrams to send again. The system may grant less.
const UDP_BUFFER_BYTES: usize = 16 << 20;
/// A Java client's request has a small part of either. One with more is taken to be for the management API.
const HEAD_BYTES_MAX: usize = 16 << 10;
const HEADERS_MAX: usize = 64;

struct Lender(SharedTransport);

impl Host for Lender {
    fn terms(&self) -> Terms {
        let transport = self.0.lock();
        Terms {
            options: transport.listener.tunnel,
            clients_max: transport.connections_max,
            message_bytes_max: transport.limits.message_bytes_max,
            handshake_timeout: transport.limits.handshake_timeout,
        }
    }

    fn access(&self) -> Arc<Access> {
        self.0.lock().access.clone()
    }

    fn is_active(&self) -> bool {
        let transport = self.0.lock().clone();
        transport.active.borrow().is_some()
    }

    fn serve(&self, stream: DuplexStream, visitor: Visitor) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        let transport = self.0.lock().clone();
        let peer = Entrance { certificate: visitor.certificate, ..transport.entrance(visitor.address) };
        let (stream, deadline) =
            (Opened::Layered(Box::new(stream)), Instant::now() + transport.limits.handshake_timeout);
        Box::pin(async move { transport.serve_session(stream, peer, Wire::OpenWire, deadline).await })
    }
}

pub(crate) fn of(transport: &SharedTransport) -> Arc<Tunnels> {
    Tunnels::new(Box::new(Lender(transport.clone())))
}

pub(crate) async fn serve_http(socket: TcpListener, transport: SharedTransport, stop: watch::Receiver<()>) {
    let tunnels = of(&transport);
    listener::serve(socket, transport, stop, |transport, socket, address| {
        let tunnels = tunnels.clone();
        async move {
            let (mut peer, deadline) =
                (transport.entrance(address), Instant::now() + transport.limits.handshake_timeout);
            if let Some((stream, _)) = transport.open_by(deadline, socket, &mut peer).await {
                serve_socket(tunnels, &transport, stream.boxed(), peer).await;
            }
        }
    })
    .await;
    tunnels.close().await;
}

/// A socket's first request decides which of the two it is for.
pub(crate) async fn serve_beside_management(
    socket: TcpListener,
    transport: SharedTransport,
    stop: watch::Receiver<()>,
    tunnels: Arc<Tunnels>,
) {
    listener::serve(socket, transport, stop, |transport, socket, address| {
        let tunnels = tunnels.clone();
        async move {
            let (mut peer, deadline) =
                (transport.entrance(address), Instant::now() + transport.limits.handshake_timeout);
            let Some((stream, _)) = transport.open_by(deadline, socket, &mut peer).await else { return };
            let mut stream = Replay::new(stream.boxed());
            match tokio::time::timeout_at(deadline, is_for_tunnel(&mut stream)).await {
                Ok(true) => serve_socket(tunnels, &transport, stream, peer).await,
                Ok(false) => transport.serve_http(Opened::Layered(Box::new(stream)), peer).await,
                Err(_) => tracing::debug!(peer = %peer.address, "connection closed before its first request"),
            }
        }
    })
    .await;
}

/// An answer that is not read would hold its memory and its socket long after its tunnel has ended.
async fn serve_socket(tunnels: Arc<Tunnels>, transport: &Transport, stream: impl Stream, peer: Entrance) {
    let stream = Impatient::new(stream, transport.listener.tunnel.silence_max);
    tunnels.serve(stream, Visitor { address: peer.address, certificate: peer.certificate }).await;
}

/// The Java client names itself in every request but `OPTIONS`, which nothing else sends without an origin.
async fn is_for_tunnel(stream: &mut Replay<impl Stream>) -> bool {
    while stream.unread().len() < HEAD_BYTES_MAX && stream.look_further().await.is_ok() {
        let mut headers = [httparse::EMPTY_HEADER; HEADERS_MAX];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(stream.unread()) {
            Ok(httparse::Status::Partial) => {}
            Ok(httparse::Status::Complete(_)) => {
                let has = |name: &str| request.headers.iter().any(|header| header.name.eq_ignore_ascii_case(name));
                let is_for_api = has("origin") || request.path.is_some_and(|path| path.starts_with("/api/"));
                return !is_for_api && (has("clientid") || request.method == Some("OPTIONS"));
            }
            Err(_) => break,
        }
    }
    false
}

pub(crate) fn bind_udp(address: SocketAddr, shares_port: bool) -> io::Result<UdpSocket> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let socket =
        rustix::net::socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?;
    if address.is_ipv6() {
        sockopt::set_ipv6_v6only(&socket, shares_port)?;
    }
    sockopt::set_socket_recv_buffer_size(&socket, UDP_BUFFER_BYTES)?;
    rustix::net::bind(&socket, &address)?;
    UdpSocket::from_std(socket.into())
}

pub(crate) async fn serve_udp(socket: UdpSocket, transport: SharedTransport, mut stop: watch::Receiver<()>) {
    trunkline_tunnel::serve_udp(socket, Box::new(Lender(transport)), stop.changed()).await;
}
