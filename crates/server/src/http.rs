//! What the server lends to the management API, and tells the broker's reports.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Weak};

use trunkline_access::Role;
use trunkline_admin::{Admin, ApiError, Call, Method, Nothing, Parts, Routes, Sites};
use trunkline_bridge::Bridge;
use trunkline_broker::manage::{DiskUsage, Host};
use trunkline_broker::{Broker, BrokerError};
use trunkline_store::Journal;

use crate::{Config, Listener, Origin, Reloader, Security, clock, data, dds_map};

pub(crate) fn admin(
    config: &Config,
    broker: &Arc<Broker>,
    journal: &Arc<Journal>,
    security: &Arc<Security>,
    reloader: &Arc<Reloader>,
    bridge: Option<&Bridge>,
) -> Arc<Admin> {
    let reloader = Arc::downgrade(reloader);
    let backed_up = (journal.clone(), security.clone());
    let dds = bridge.map(|bridge| Arc::downgrade(bridge.host())).unwrap_or_default();
    let joined = move || dds.upgrade().iter().flat_map(|host| host.participants.values().cloned()).collect();
    Admin::new(Parts {
        broker: broker.clone(),
        journal: journal.clone(),
        access: security.access().clone(),
        sites: sites(config).into(),
        more_routes: vec![
            Box::new(move |routes| add_reload_route(routes, reloader.clone())),
            Box::new(move |routes| add_backup_route(routes, backed_up.clone())),
            Box::new(move |routes| dds_map::add_route(routes, joined.clone())),
        ],
    })
}

pub(crate) fn sites(config: &Config) -> Sites {
    // A name that the broker was told to listen on is its own.
    let own_hosts = config.listeners.iter().map(|listener| &listener.host).chain(&config.bind);
    let origin = |origin: &Origin| match origin {
        Origin::Any => "*".to_owned(),
        Origin::Exactly(origin) => origin.clone(),
    };
    Sites {
        allowed_hosts: own_hosts.chain(&config.http.allowed_hosts).map(|host| host.to_lowercase()).collect(),
        allowed_origins: config.http.allowed_origins.iter().map(origin).collect(),
    }
}

fn add_reload_route(routes: &mut Routes, reloader: Weak<Reloader>) {
    routes.add(
        Method::POST,
        "/reload",
        Some("reload"),
        "Reads the configuration again",
        move |call: Call, _: Nothing| {
            let reloader = reloader.upgrade().unwrap_or_default();
            async move {
                call.require_role(Role::Operator)?;
                call.look(move |_| reloader.reload().map_err(ApiError::invalid)).await
            }
        },
    );
}

fn add_backup_route(routes: &mut Routes, (journal, security): (Arc<Journal>, Arc<Security>)) {
    routes.download("/backup", "backup", "An archive of the data directory, as it is now", move |call| {
        call.require_role(Role::Operator)?;
        let snapshot = journal.snapshot().and_then(|snapshot| data::with_users(snapshot, &security.users_file()));
        let (snapshot, now_ms) = (snapshot.map_err(BrokerError::Log)?, clock::wall_ms());
        Ok(Box::new(move |out| snapshot.write_archive(out, now_ms)))
    });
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
