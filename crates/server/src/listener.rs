//! Accepts connections on one socket.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;
use tokio::task::JoinSet;
use trunkline_broker::Broker;
use trunkline_sessions::{Limits, Wire};

use crate::connection;

/// Connections that may wait to be accepted: room for a fleet that reconnects at once.
const ACCEPT_BACKLOG: u32 = 4096;
/// The pause after a failed accept, which nearly always means that file descriptors have run out.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

pub(crate) fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    // Accepted sockets inherit it, and it finds dead peers whose protocol has no keep-alive.
    socket.set_keepalive(true)?;
    socket.bind(address)?;
    socket.listen(ACCEPT_BACKLOG)
}

/// Serves until `stop` changes, and returns once every connection has closed.
pub(crate) async fn serve(
    listener: TcpListener,
    wire: Wire,
    broker: Arc<Broker>,
    limits: Limits,
    mut stop: watch::Receiver<()>,
) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, peer)) => {
                    // It fails only on a socket that is already dead, which the first read reports.
                    let _ = stream.set_nodelay(true);
                    let peer = connection::Peer { address: peer, identity: None };
                    connections.spawn(connection::serve(stream, peer, wire, broker.clone(), limits));
                }
                Err(error) => {
                    tracing::warn!(%error, protocol = wire.name(), "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                }
            },
            Some(_) = connections.join_next() => {}
            _ = stop.changed() => break,
        }
    }
    drop(listener);
    connections.shutdown().await;
}
