//! Accepts connections on one socket.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Builder;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::pacing;
use crate::transport::{SharedTransport, Transport};

/// Connections that may wait to be accepted: room for a fleet that reconnects at once.
const ACCEPT_BACKLOG: u32 = 4096;
/// The pause after a failed accept, which nearly always means that file descriptors have run out.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// An IPv6 socket takes IPv4 too, unless another listener `shares_port`.
pub(crate) fn bind(address: SocketAddr, shares_port: bool) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    let socket = high_descriptor(&socket).map_or(socket, |high| TcpSocket::from_std_stream(high.into()));
    if address.is_ipv6() {
        rustix::net::sockopt::set_ipv6_v6only(&socket, shares_port)?;
    }
    socket.set_reuseaddr(true)?;
    // Accepted sockets inherit it, and it finds dead peers whose protocol has no keep-alive.
    socket.set_keepalive(true)?;
    socket.bind(address)?;
    socket.listen(ACCEPT_BACKLOG)
}

/// Linux closes a killed process's descriptors from the highest down. Were a listener to outlast its connections, a
/// client that reconnects at once could still reach it, and Artemis's then waits 30 s before it fails over.
pub(crate) fn high_descriptor(of: impl AsFd) -> Option<OwnedFd> {
    const NUMBER_MIN: i32 = 960;
    rustix::io::fcntl_dupfd_cloexec(of, NUMBER_MIN).ok()
}

/// For connections that share one lock and answer each other in step, as federates do. Spread over the workers, they
/// would spend a third of their time waking those.
pub(crate) async fn serve_on_one_thread(listener: TcpListener, transport: SharedTransport, stop: watch::Receiver<()>) {
    let port = transport.lock().listener.port;
    let serve_here = move || {
        let runtime = Builder::new_current_thread().enable_all().on_thread_park(pacing::before_waiting).build()?;
        runtime.block_on(async {
            serve(TcpListener::from_std(listener.into_std()?)?, transport, stop, Transport::serve).await;
            io::Result::Ok(())
        })
    };
    if let Ok(Err(error)) = tokio::task::spawn_blocking(serve_here).await {
        tracing::error!(%error, port, "cannot accept connections");
    }
}

/// Serves until `stop` changes, and returns once every connection has closed.
pub(crate) async fn serve<F: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    transport: SharedTransport,
    mut stop: watch::Receiver<()>,
    serve_one: impl Fn(Arc<Transport>, TcpStream, SocketAddr) -> F,
) {
    let port = transport.lock().listener.port;
    let (mut connections, mut was_full) = (JoinSet::new(), false);
    loop {
        tokio::select! {
            // Connections that have ended are counted out before a new one is counted in.
            biased;
            _ = stop.changed() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok(_) if connections.len() >= transport.lock().sockets_max() => {
                    if !std::mem::replace(&mut was_full, true) {
                        let connections_max = transport.lock().connections_max;
                        tracing::warn!(port, connections_max, "refusing connections, as maximumConnections is reached");
                    }
                }
                Ok((stream, mut peer)) => {
                    was_full = false;
                    // It fails only on a socket that is already dead, which the first read reports.
                    let _ = stream.set_nodelay(true);
                    peer.set_ip(peer.ip().to_canonical());
                    connections.spawn(serve_one(transport.lock().clone(), stream, peer));
                }
                Err(error) => {
                    tracing::warn!(%error, port, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                }
            },
        }
    }
    drop(listener);
    connections.shutdown().await;
}
