//! Accepts connections on one socket.

use std::fmt::Display;
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Builder;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::transport::{SharedTransport, Transport};
use crate::{descriptors, pacing};

/// Connections that may wait to be accepted: room for a fleet that reconnects at once.
const ACCEPT_BACKLOG: u32 = 4096;
/// The pause while file descriptors are short, which is also what a failed accept nearly always means.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
const WARNING_PERIOD: Duration = Duration::from_secs(10);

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
        let runtime =
            Builder::new_current_thread().enable_all().on_thread_park(|| _ = pacing::before_waiting()).build()?;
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
    let (mut is_short, mut warned_at) = (false, None::<Instant>);
    let mut warn = |cause: &dyn Display| {
        if warned_at.is_none_or(|at| at.elapsed() >= WARNING_PERIOD) {
            warned_at = Some(Instant::now());
            tracing::warn!(%cause, port, "new connections have to wait");
        }
    };
    loop {
        tokio::select! {
            // Connections that have ended are counted out before a new one is counted in.
            biased;
            _ = stop.changed() => break,
            Some(_) = connections.join_next() => is_short = is_short && descriptors::are_short(&listener),
            () = tokio::time::sleep(ACCEPT_RETRY_DELAY), if is_short => is_short = descriptors::are_short(&listener),
            accepted = listener.accept(), if !is_short => match accepted {
                Ok(_) if connections.len() >= transport.lock().sockets_max() => {
                    if !std::mem::replace(&mut was_full, true) {
                        let connections_max = transport.lock().connections_max;
                        tracing::warn!(port, connections_max, "refusing connections, as maximumConnections is reached");
                    }
                }
                Ok((stream, mut peer)) => {
                    (was_full, is_short) = (false, descriptors::is_reserved(&stream));
                    if is_short {
                        warn(&"the limit on open files is near; raise it with `ulimit -Hn` or LimitNOFILE");
                    }
                    // It fails only on a socket that is already dead, which the first read reports.
                    let _ = stream.set_nodelay(true);
                    peer.set_ip(peer.ip().to_canonical());
                    connections.spawn(serve_one(transport.lock().clone(), stream, peer));
                }
                Err(error) => {
                    warn(&error);
                    is_short = true;
                }
            },
        }
    }
    drop(listener);
    connections.shutdown().await;
}
