//! A journal that is replicated to other nodes. Whoever they elect is active.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;

use trunkline_admin::{Exposition, Routes};
use trunkline_cluster::{Cluster, ClusterError, NodeAddress, Settings, TlsSource};
use trunkline_store::{Journal, JournalOptions, LocalDisk, LogError};

use super::{Mode, POLL_PERIOD, Pending, Standing, Tenure, blocking};
use crate::transport::tls;
use crate::{Config, ServerError, cluster_api, data};

pub(super) struct Replicated {
    cluster: Arc<Cluster>,
    disk: Arc<LocalDisk>,
    journal: Arc<Journal>,
}

fn unusable(problem: impl Into<String>, hint: &'static str) -> ServerError {
    ServerError::Cluster { problem: problem.into(), hint }
}

impl Replicated {
    /// It blocks on the disk and on name lookups.
    pub fn start(config: &Config) -> Result<Self, ServerError> {
        let tls = check(config)?;
        let address = own_address(config)?;
        if tls.is_none() && !address.is_loopback() {
            return Err(needs_tls(&address));
        }
        let in_data = |error: LogError| ServerError::Data { path: config.data.clone(), source: error.into() };
        let disk = Arc::new(LocalDisk::open(&config.data).map_err(in_data)?);
        let listener = listen(&address, config.bind.as_deref().filter(|_| tls.is_some()))?;
        data::check_complete(&config.data).and_then(|()| data::check_undivided(&config.data)).map_err(in_data)?;
        let journal = Journal::open(disk.clone(), JournalOptions::default()).map_err(in_data)?;
        tracing::info!(%address, tls = tls.is_some(), "listening for the other nodes of the cluster");
        let settings = Settings::new(address, config.cluster.nodes.clone());
        let cluster = Cluster::start(journal.clone(), settings, listener, tls).map_err(|error| match error {
            ClusterError::Log(error) => in_data(error),
            other => stopped(other),
        })?;
        Ok(Self { cluster: Arc::new(cluster), disk, journal })
    }

    fn check_running(&self) -> Result<(), ServerError> {
        self.cluster.node.failure().map(stopped).map_or(Ok(()), Err)
    }
}

fn stopped(error: ClusterError) -> ServerError {
    match error {
        ClusterError::Misplaced(problem) => {
            unusable(problem, "give each node its own --data; a node joins a cluster from an empty directory")
        }
        other => ServerError::Stopped(other.to_string()),
    }
}

fn needs_tls(address: &NodeAddress) -> ServerError {
    unusable(
        format!("{address} is not a loopback address, so the nodes must authenticate each other with TLS"),
        "give --cluster-certificate, --cluster-key and --cluster-ca, or `certificate`, `key` and `ca` under [cluster]",
    )
}

/// What can be told without a port or the data. Gives the node's TLS, if it has any.
pub(crate) fn check(config: &Config) -> Result<Option<TlsSource>, ServerError> {
    let cluster = &config.cluster;
    if cluster.nodes.is_empty() && *cluster != Default::default() {
        return Err(unusable(
            "it has settings, and no nodes",
            "list them with --cluster, or as `nodes` under [cluster]",
        ));
    }
    let files = &cluster.tls;
    match (&files.certificate, &files.client_ca) {
        (None, None) if files.key.is_none() => {
            let mut addresses = cluster.nodes.iter().chain(&cluster.address);
            addresses.find(|address| !address.is_loopback()).map_or(Ok(None), |exposed| Err(needs_tls(exposed)))
        }
        (Some(_), Some(_)) => tls::for_cluster(files).map(Some).map_err(|error| {
            unusable(error.to_string(), "check --cluster-certificate, --cluster-key and --cluster-ca, or [cluster]")
        }),
        _ => Err(unusable(
            "its TLS needs both this node's certificate and the authority of the others'",
            "give --cluster-certificate and --cluster-ca, or `certificate` and `ca` under [cluster]",
        )),
    }
}

fn resolve(host: &str, port: u16) -> std::io::Result<SocketAddr> {
    let found = (host.trim().trim_matches(['[', ']']), port).to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
    found.ok_or(std::io::ErrorKind::AddrNotAvailable.into())
}

/// The listed node that `bind` names, or else the only one that is an address of this machine.
fn own_address(config: &Config) -> Result<NodeAddress, ServerError> {
    if let Some(address) = &config.cluster.address {
        return Ok(address.clone());
    }
    let host = config.bind.as_deref().or(config.listeners.first().map(|listener| &*listener.host)).unwrap_or_default();
    let ip_of = |host: &str| resolve(host, 0).ok().map(|address| address.ip());
    let bound = ip_of(host).filter(|ip| !ip.is_unspecified());
    let is_here = |node: &&NodeAddress| match (ip_of(node.host()), bound) {
        (Some(ip), Some(bound)) if config.bind.is_some() || ip.is_loopback() => ip == bound,
        (ip, _) => ip.is_some_and(|ip| TcpListener::bind((ip, 0)).is_ok()),
    };
    match (&config.cluster.nodes.iter().filter(is_here).collect::<Vec<_>>()[..], host.parse()) {
        ([only], _) => Ok((*only).clone()),
        // A node that is to be added need not list itself.
        ([], Ok(address)) if config.bind.is_some() => Ok(address),
        _ => Err(unusable(
            "cannot tell which of its nodes this one is",
            "name it with --cluster-address, or as `address` under [cluster]",
        )),
    }
}

/// `fallback` serves a node that the others reach by an address which is not its machine's, as behind NAT.
fn listen(address: &NodeAddress, fallback: Option<&str>) -> Result<TcpListener, ServerError> {
    let bind = |host: &str| resolve(host, address.port()).and_then(TcpListener::bind);
    let listener = bind(address.host()).or_else(|error| fallback.map_or(Err(error), bind));
    listener.map_err(|error| {
        let hint =
            "each node needs an address of its machine, with a free port; write another as HOST:PORT in --cluster";
        unusable(format!("cannot listen for the other nodes on {address}: {error}"), hint)
    })
}

impl Mode for Replicated {
    fn try_activate(&self) -> Pending<'_, Result<Standing, ServerError>> {
        Box::pin(async {
            self.check_running()?;
            let Some(log) = self.cluster.node.tenure() else { return Ok(Standing::Standby(self.cluster.node.state())) };
            let (journal, sync_times) = (self.journal.clone(), self.journal.clone());
            let snapshot = Box::new(move || journal.snapshot());
            Ok(Standing::Active(Tenure { log: Arc::new(log), disk: self.disk.clone(), sync_times, snapshot }))
        })
    }

    fn next_chance(&self) -> Pending<'_, ()> {
        Box::pin(async { drop(tokio::time::timeout(POLL_PERIOD, self.cluster.node.tenure_begun()).await) })
    }

    fn deactivate(&self, failure: Option<String>) -> Pending<'_, Result<(), ServerError>> {
        failure.inspect(|reason| self.cluster.node.resign(reason));
        Box::pin(async { self.check_running() })
    }

    fn close(&self) -> Pending<'_, Result<(), ServerError>> {
        let (cluster, journal) = (self.cluster.clone(), self.journal.clone());
        Box::pin(async move {
            cluster.node.clone().hand_over().await;
            let closed = blocking(move || {
                cluster.stop();
                journal.close()
            });
            closed.await.map_err(|error| ServerError::Stopped(error.to_string()))
        })
    }

    fn add_routes(self: Arc<Self>, routes: &mut Routes) {
        cluster_api::add_routes(routes, &self.cluster.node);
    }

    fn add_metrics(&self, out: &mut Exposition) {
        cluster_api::add_metrics(out, &self.cluster.node.status());
    }
}
