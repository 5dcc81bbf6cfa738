//! A node on real sockets, with a thread of its own, so that no client's load delays a heartbeat.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Semaphore, oneshot};
use tokio_rustls::rustls::client::verify_server_name;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{ClientConfig, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use trunkline_store::Journal;

use super::{Network, Stream, within};
use crate::limits::{CALL_TIMEOUT, CONNECTIONS_MAX, PROBE_PERIOD};
use crate::{ClusterError, Node, NodeAddress, Settings};

/// Gives this node's certificate and the authority of the others', as they are now. Both ends must ask for one.
pub type TlsSource = Arc<dyn Fn() -> (Arc<ServerConfig>, Arc<ClientConfig>) + Send + Sync>;

/// Dropping it stops the node at once.
pub struct Cluster {
    pub node: Arc<Node>,
    running: Mutex<Option<(oneshot::Sender<()>, JoinHandle<()>)>>,
}

struct Sockets {
    /// Connections leave from the address that the node listens on, so that a firewall can tell nodes apart.
    source: IpAddr,
    tls: Option<TlsSource>,
}

fn name_of(address: &NodeAddress) -> io::Result<ServerName<'static>> {
    ServerName::try_from(address.host().to_owned()).map_err(io::Error::other)
}

fn in_handshake(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("the TLS handshake failed: {error}"))
}

impl Sockets {
    async fn open(&self, target: SocketAddr) -> io::Result<TcpStream> {
        let socket = if target.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        if self.source.is_ipv4() == target.is_ipv4() && self.source.is_loopback() == target.ip().is_loopback() {
            socket.bind(SocketAddr::new(self.source, 0))?;
        }
        let stream = socket.connect(target).await?;
        stream.set_nodelay(true).map(|()| stream)
    }
}

impl Network for Sockets {
    fn connect<'a>(&'a self, address: &'a NodeAddress) -> BoxFuture<'a, io::Result<Box<dyn Stream>>> {
        Box::pin(async move {
            if self.tls.is_none() && !address.is_loopback() {
                return Err(io::Error::other("nodes need TLS off loopback, and this one has no certificate"));
            }
            let targets = tokio::net::lookup_host((address.host(), address.port())).await?;
            let target = targets.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::AddrNotAvailable)?;
            let stream = self.open(target).await?;
            Ok(match &self.tls {
                Some(tls) => {
                    let handshake = TlsConnector::from(tls().1).connect(name_of(address)?, stream);
                    Box::new(handshake.await.map_err(in_handshake)?)
                }
                None => Box::new(stream) as Box<dyn Stream>,
            })
        })
    }
}

impl Cluster {
    /// Without `tls`, `listener` must be on loopback.
    pub fn start(
        journal: Arc<Journal>,
        settings: Settings,
        listener: std::net::TcpListener,
        tls: Option<TlsSource>,
    ) -> Result<Self, ClusterError> {
        let failed = |error: io::Error| ClusterError::Failed(format!("cannot start the cluster's thread: {error}"));
        let source = listener.set_nonblocking(true).and_then(|()| listener.local_addr()).map_err(failed)?.ip();
        let node = Node::open(journal, settings, Arc::new(Sockets { source, tls: tls.clone() }))?;
        let (stop, stopped) = oneshot::channel();
        let running = node.clone();
        let work = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(async {
                tokio::spawn(accept(running.clone(), TcpListener::from_std(listener)?, tls));
                tokio::select! {
                    () = running.run() => {}
                    _ = stopped => {}
                }
                Ok::<_, io::Error>(())
            })
        };
        let ending = node.clone();
        let thread = thread::Builder::new().name("cluster".into()).spawn(move || {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            let reason = outcome.ok().and_then(Result::err).map(|error| error.to_string());
            ending.stop(reason.unwrap_or_else(|| "replication has stopped".into()));
        });
        Ok(Self { node, running: Mutex::new(Some((stop, thread.map_err(failed)?))) })
    }

    /// Ends every task and connection of the node. The journal stays open.
    pub fn stop(&self) {
        if let Some((stop, thread)) = self.running.lock().take() {
            drop(stop);
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.stop();
    }
}

async fn accept(node: Arc<Node>, listener: TcpListener, tls: Option<TlsSource>) {
    let places = Arc::new(Semaphore::new(CONNECTIONS_MAX));
    loop {
        let Ok((stream, from)) = listener.accept().await else {
            // Out of descriptors, most likely.
            tokio::time::sleep(PROBE_PERIOD).await;
            continue;
        };
        let Ok(place) = places.clone().try_acquire_owned() else { continue };
        let (node, tls) = (node.clone(), tls.clone());
        tokio::spawn(async move {
            match serve(node.clone(), stream, tls).await {
                // Such as a check that the port is open.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
                Err(error) => node.note_refusal(format!("refused a connection from {}: {error}", from.ip())),
                Ok(()) => {}
            }
            drop(place);
        });
    }
}

async fn serve(node: Arc<Node>, stream: TcpStream, tls: Option<TlsSource>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let Some(tls) = tls else { return node.serve(Box::new(stream), Box::new(|_| true)).await };
    let stream = within(CALL_TIMEOUT, TlsAcceptor::from(tls().0).accept(stream)).await.map_err(in_handshake)?;
    let certificate = stream.get_ref().1.peer_certificates().and_then(|chain| chain.first()).cloned();
    let may_be = move |address: &NodeAddress| {
        let parsed = certificate.as_ref().and_then(|certificate| ParsedCertificate::try_from(certificate).ok());
        parsed.zip(name_of(address).ok()).is_some_and(|(parsed, name)| verify_server_name(&parsed, &name).is_ok())
    };
    node.serve(Box::new(stream), Box::new(may_be)).await
}
