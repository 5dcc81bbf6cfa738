//! Starting and stopping.

use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use trunkline_broker::{Broker, BrokerError, Settings};
use trunkline_sessions::{FORMATS, Wire};
use trunkline_store::{Journal, JournalOptions, LocalDisk, Spill};

use crate::housekeeping::Housekeeping;
use crate::{Config, ServerError, clock, listener};

/// Where a protocol is served.
#[derive(Debug, Clone, Copy)]
pub struct Endpoint {
    pub protocol: &'static str,
    pub address: SocketAddr,
}

pub struct Server {
    broker: Arc<Broker>,
    journal: Arc<Journal>,
    endpoints: Vec<Endpoint>,
    listeners: JoinSet<()>,
    stop_listeners: watch::Sender<()>,
    housekeeping: Housekeeping,
    broker_stopped: Arc<Notify>,
}

impl Server {
    /// Recovers the data directory and then listens, so that a port that answers is a broker that serves.
    pub async fn start(config: &Config) -> Result<Self, ServerError> {
        raise_open_files_limit();
        let (journal, broker) =
            open(config).map_err(|source| ServerError::Data { path: config.data.clone(), source })?;
        let mut sockets = Vec::new();
        // OpenWire comes last, so that once its port answers, the others do too.
        for (wire, port) in [(Wire::Stomp, config.stomp_port), (Wire::OpenWire, config.openwire_port)] {
            sockets.push((wire, listen(wire, &config.bind, port).await?));
        }
        let (stop_listeners, stop) = watch::channel(());
        let (mut listeners, mut endpoints) = (JoinSet::new(), Vec::new());
        for (wire, (socket, address)) in sockets.into_iter().rev() {
            endpoints.push(Endpoint { protocol: wire.name(), address });
            listeners.spawn(listener::serve(socket, wire, broker.clone(), config.limits, stop.clone()));
        }
        let broker_stopped = Arc::new(Notify::new());
        let housekeeping = Housekeeping::start(&broker, broker_stopped.clone()).map_err(ServerError::Thread)?;
        Ok(Self { broker, journal, endpoints, listeners, stop_listeners, housekeeping, broker_stopped })
    }

    pub fn endpoints(&self) -> &[Endpoint] {
        &self.endpoints
    }

    /// Serves until `stop` completes or storage fails. Then it closes every connection and syncs the journal.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<(), ServerError> {
        tokio::select! {
            () = stop => {}
            () = self.broker_stopped.notified() => {}
        }
        self.stop_listeners.send_replace(());
        self.listeners.join_all().await;
        drop(self.housekeeping);
        let failure = self.broker.stopped().map(str::to_owned);
        let closed = self.journal.close();
        failure
            .or(closed.err().map(|error| error.to_string()))
            .map_or(Ok(()), |reason| Err(ServerError::Stopped(reason)))
    }
}

fn open(config: &Config) -> Result<(Arc<Journal>, Arc<Broker>), BrokerError> {
    let disk = Arc::new(LocalDisk::open(&config.data)?);
    let journal = Journal::open(disk.clone(), JournalOptions::default())?;
    let settings = Settings { memory_limit_bytes: config.memory_limit_bytes, formats: FORMATS, ..Settings::default() };
    let broker = Broker::open(journal.clone(), Spill::open(disk)?, settings, clock::wall_ms())?;
    Ok((journal, broker))
}

async fn listen(wire: Wire, host: &str, port: u16) -> Result<(TcpListener, SocketAddr), ServerError> {
    let host = host.trim().trim_start_matches('[').trim_end_matches(']');
    let bind = async {
        // A name such as localhost often has both families, and clients mostly try IPv4.
        let address = tokio::net::lookup_host((host, port)).await?.min_by_key(SocketAddr::is_ipv6);
        let socket = listener::bind(address.ok_or(std::io::ErrorKind::AddrNotAvailable)?)?;
        socket.local_addr().map(|address| (socket, address))
    };
    bind.await.map_err(|source| ServerError::Listen {
        protocol: wire.name(),
        address: format!("{host}:{port}"),
        source,
    })
}

/// The usual soft limit of 1,024 descriptors would cap the number of connections.
fn raise_open_files_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}
