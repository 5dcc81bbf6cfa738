//! The listeners for OpenWire over HTTP and over UDP, whose clients are not one socket each.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;

use rustix::net::{AddressFamily, SocketFlags, SocketType, sockopt};
use tokio::io::DuplexStream;
use tokio::net::{TcpListener, UdpSocket};
use tokio::sync::watch;
use tokio::time::Instant;
use trunkline_sessions::{Entrance, Wire};
use trunkline_tunnel::{Host, Terms, Tunnels, Visitor};

use crate::listener;
use crate::transport::{Opened, SharedTransport};

/// The Java client sends as fast as it can, and keeps few datagrams to send again. The system may grant less.
const UDP_BUFFER_BYTES: usize = 16 << 20;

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

    fn serve(&self, stream: DuplexStream, visitor: Visitor) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        let transport = self.0.lock().clone();
        let peer = Entrance { certificate: visitor.certificate, ..transport.entrance(visitor.address) };
        let (stream, deadline) =
            (Opened::Layered(Box::new(stream)), Instant::now() + transport.limits.handshake_timeout);
        Box::pin(async move { transport.serve_session(stream, peer, Wire::OpenWire, deadline).await })
    }
}

pub(crate) async fn serve_http(socket: TcpListener, transport: SharedTransport, stop: watch::Receiver<()>) {
    let tunnels = Tunnels::new(Box::new(Lender(transport.clone())));
    listener::serve(socket, transport, stop, |transport, socket, address| {
        let tunnels = tunnels.clone();
        async move {
            let (mut peer, deadline) =
                (transport.entrance(address), Instant::now() + transport.limits.handshake_timeout);
            if let Some((stream, _)) = transport.open_by(deadline, socket, &mut peer).await {
                tunnels.serve(stream.boxed(), Visitor { address: peer.address, certificate: peer.certificate }).await;
            }
        }
    })
    .await;
    tunnels.close().await;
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
