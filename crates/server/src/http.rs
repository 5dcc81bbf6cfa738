//! What the server lends to the management API, and tells the broker's reports.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use trunkline_admin::{Admin, Parts};
use trunkline_broker::Broker;
use trunkline_broker::manage::{DiskUsage, Host};
use trunkline_store::Journal;

use crate::{Config, Listener, Origin, Security};

pub(crate) fn admin(
    config: &Config,
    broker: &Arc<Broker>,
    journal: &Arc<Journal>,
    security: &Arc<Security>,
) -> Arc<Admin> {
    // A name that the broker was told to listen on is its own.
    let own_hosts = config.listeners.iter().map(|listener| &listener.host).chain(&config.bind);
    let origin = |origin: &Origin| match origin {
        Origin::Any => "*".to_owned(),
        Origin::Exactly(origin) => origin.clone(),
    };
    Admin::new(Parts {
        broker: broker.clone(),
        journal: journal.clone(),
        access: security.access().clone(),
        allowed_hosts: own_hosts.chain(&config.http.allowed_hosts).map(|host| host.to_lowercase()).collect(),
        allowed_origins: config.http.allowed_origins.iter().map(origin).collect(),
        more_routes: Vec::new(),
    })
}

pub(crate) fn host<'a>(config: &Config, bound: impl Iterator<Item = (&'a Listener, SocketAddr)>) -> Host {
    let data = std::path::absolute(&config.data).unwrap_or_else(|_| config.data.clone());
    let connector =
        |(listener, address): (&Listener, _)| (listener.scheme(), format!("{}://{address}", listener.scheme()));
    Host {
        data_directory: data.display().to_string(),
        connectors: bound.map(connector).collect(),
        measure_disk: Box::new(move || measure(&data)),
    }
}

fn measure(data: &Path) -> DiskUsage {
    let files = std::fs::read_dir(data).into_iter().flatten().filter_map(|entry| entry.ok()?.metadata().ok());
    DiskUsage {
        used_bytes: files.filter(|file| file.is_file()).map(|file| file.len()).sum(),
        free_bytes: rustix::fs::statvfs(data).map_or(0, |system| system.f_bavail.saturating_mul(system.f_frsize)),
    }
}
