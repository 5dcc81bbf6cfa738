//! Starting and stopping.

use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use trunkline_bridge::Bridge;
use trunkline_broker::{Broker, BrokerError, Settings};
use trunkline_sessions::FORMATS;
use trunkline_store::{Journal, JournalOptions, LocalDisk, Spill};

use crate::config::Framing;
use crate::housekeeping::Housekeeping;
use crate::reload::Running;
use crate::transport::Transport;
use crate::transport::tls::Tls;
use crate::{Config, Listener, Reloader, Security, ServerError, clock, http, listener};

/// Where a protocol is served.
#[derive(Debug, Clone)]
pub struct Endpoint {
    /// Such as `STOMP over TLS`.
    pub protocol: String,
    pub address: SocketAddr,
}

pub struct Server {
    broker: Arc<Broker>,
    security: Arc<Security>,
    reloader: Arc<Reloader>,
    journal: Arc<Journal>,
    endpoints: Vec<Endpoint>,
    listeners: JoinSet<()>,
    stop_listeners: watch::Sender<()>,
    bridge: Option<Bridge>,
    housekeeping: Housekeeping,
    broker_stopped: Arc<Notify>,
}

impl Server {
    /// The runtime that a server is fastest on.
    pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
        tokio::runtime::Builder::new_multi_thread().enable_all().on_thread_park(crate::pacing::before_waiting).build()
    }

    /// Recovers the data directory and then listens, so that a port that answers is a broker that serves.
    pub async fn start(config: &Config) -> Result<Self, ServerError> {
        raise_open_files_limit();
        config.departures().for_each(|departure| tracing::warn!("{departure}"));
        let (mut tls, mut planned) = (Tls::new(&config.tls), Vec::new());
        let security = Security::start(config)?;
        for listener in listeners_of(config) {
            security.check_listener(&listener.host, listener.port).await?;
            let acceptor = listener.tls.as_ref().map(|options| tls.acceptor(options)).transpose();
            let acceptor = acceptor.map_err(|source| ServerError::Tls { address: listener.address(), source })?;
            planned.push((listener, acceptor));
        }
        let (journal, broker) =
            open(config).map_err(|source| ServerError::Data { path: config.data.clone(), source })?;
        broker.set_access(security.access().clone());
        let bridge = Bridge::start(&config.dds, &config.name, &broker, security.access())?;
        let mut sockets = Vec::new();
        // The first comes last, so that once its port answers, the others do too.
        for (listener, _) in planned.iter().rev() {
            let shares_port = planned.iter().filter(|(other, _)| other.port == listener.port).count() > 1;
            sockets.push(listen(listener, shares_port && listener.port != 0).await?);
        }
        let bound = planned.iter().zip(sockets.iter().rev()).map(|((listener, _), (_, address))| (listener, *address));
        broker.set_host(http::host(config, bound));
        let reloader = Arc::new(Reloader::default());
        let admin = http::admin(config, &broker, &journal, &security, &reloader, bridge.as_ref());
        let serves_http = planned.iter().any(|(listener, _)| listener.framing == Framing::Http);
        let (stop_listeners, mut stop) = watch::channel(());
        let (mut listeners, mut endpoints, mut transports) = (JoinSet::new(), Vec::new(), Vec::new());
        for ((mut listener, tls), (socket, address)) in planned.into_iter().zip(sockets.into_iter().rev()) {
            if !listener.ignored_options.is_empty() {
                tracing::info!(%address, options = listener.ignored_options.join(", "), "these options have no effect");
            }
            listener.port = address.port();
            endpoints.push(Endpoint { protocol: listener.describe(), address });
            let (broker, access, admin) = (broker.clone(), security.access().clone(), admin.clone());
            let (allowed_origins, limits, connections_max) = (Vec::new(), config.limits, config.connections_max);
            let transport =
                Transport { listener, tls, allowed_origins, limits, connections_max, broker, access, admin };
            let transport = Arc::new(Mutex::new(Arc::new(transport.on_terms_of(config))));
            transports.push(transport.clone());
            listeners.spawn(listener::serve(socket, transport, stop.clone()));
        }
        let tls = Arc::new(Mutex::new(tls));
        reloader.attach(Some(Running {
            config: config.clone(),
            broker: broker.clone(),
            security: security.clone(),
            admin: admin.clone(),
            tls: tls.clone(),
            transports,
        }));
        listeners.spawn(security.clone().follow_files(stop.clone()));
        listeners.spawn(async move {
            let sample = async {
                if serves_http {
                    admin.keep_house().await;
                }
            };
            tokio::select! {
                _ = async { tokio::join!(Tls::follow_files(tls), sample) } => {}
                _ = stop.changed() => {}
            }
        });
        let broker_stopped = Arc::new(Notify::new());
        let housekeeping = Housekeeping::start(&broker, broker_stopped.clone()).map_err(ServerError::Thread)?;
        Ok(Self {
            broker,
            security,
            reloader,
            journal,
            endpoints,
            listeners,
            stop_listeners,
            bridge,
            housekeeping,
            broker_stopped,
        })
    }

    pub fn security(&self) -> &Arc<Security> {
        &self.security
    }

    pub fn reloader(&self) -> &Arc<Reloader> {
        &self.reloader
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
        self.reloader.attach(None);
        if let Some(bridge) = self.bridge {
            bridge.stop().await;
        }
        drop(self.housekeeping);
        self.security.access().flush_audit();
        let failure = self.broker.stopped().map(str::to_owned);
        let closed = self.journal.close();
        failure
            .or(closed.err().map(|error| error.to_string()))
            .map_or(Ok(()), |reason| Err(ServerError::Stopped(reason)))
    }
}

fn open(config: &Config) -> Result<(Arc<Journal>, Arc<Broker>), BrokerError> {
    let disk = Arc::new(LocalDisk::open(&config.data)?);
    crate::data::check_complete(&config.data)?;
    let journal = Journal::open(disk.clone(), JournalOptions::default())?;
    let settings = broker_settings(config);
    let broker = Broker::open(journal.clone(), Spill::open(disk)?.with_thread(), settings, clock::wall_ms())?;
    let mut operator = broker.operator(clock::wall_ms());
    config.destinations.iter().try_for_each(|address| operator.create(address))?;
    Ok((journal, broker))
}

pub(crate) fn broker_settings(config: &Config) -> Settings {
    Settings {
        name: config.name.clone(),
        memory_limit_bytes: config.memory_limit_bytes,
        formats: FORMATS,
        policies: config.policies.clone(),
        routes: config.routes.clone(),
        virtual_topics: config.virtual_topics.clone(),
        ..Settings::default()
    }
}

/// The listeners where `bind` has moved them. Two that differed only in their hosts become one.
pub(crate) fn listeners_of(config: &Config) -> Vec<Listener> {
    let bind = config.bind.as_deref().map(|host| host.trim().trim_matches(['[', ']']));
    let mut listeners = Vec::new();
    for listener in &config.listeners {
        let moved = Listener { host: bind.unwrap_or(&listener.host).into(), ..listener.clone() };
        if moved.port == 0 || !listeners.contains(&moved) {
            listeners.push(moved);
        }
    }
    listeners
}

async fn listen(listener: &Listener, shares_port: bool) -> Result<(TcpListener, SocketAddr), ServerError> {
    let bind = async {
        // A name such as localhost often has both families, and clients mostly try IPv4.
        let address = tokio::net::lookup_host((&*listener.host, listener.port)).await?.min_by_key(SocketAddr::is_ipv6);
        let socket = listener::bind(address.ok_or(std::io::ErrorKind::AddrNotAvailable)?, shares_port)?;
        socket.local_addr().map(|address| (socket, address))
    };
    bind.await.map_err(|source| ServerError::Listen {
        protocol: listener.describe(),
        address: listener.address(),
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
