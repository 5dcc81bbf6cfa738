//! What the server lends to the management API, and tells the broker's reports.

use std::path::Path;
use std::sync::{Arc, Weak};

use trunkline_access::Role;
use trunkline_admin::{AddMetrics, AddRoutes, Admin, ApiError, Call, Duty, Method, Nothing, Parts, Routes, Sites};
use trunkline_broker::BrokerError;
use trunkline_broker::manage::{DiskUsage, Host};
use trunkline_store::{LogError, Snapshot};

use crate::mode::Mode;
use crate::{Config, Endpoint, Origin, Reloader, Security, clock, data};

/// The routes of the mode, and that for a reload, are added to `more_routes`.
pub(crate) fn admin(
    config: &Config,
    duty: Duty,
    mode: &Arc<dyn Mode>,
    security: &Security,
    reloader: &Arc<Reloader>,
    mut more_routes: Vec<AddRoutes>,
) -> Arc<Admin> {
    let (reloader, measured, mode) = (Arc::downgrade(reloader), mode.clone(), mode.clone());
    let node_metrics: AddMetrics = Box::new(move |out| measured.add_metrics(out));
    more_routes.push(Box::new(move |routes| add_reload_route(routes, reloader.clone())));
    more_routes.push(Box::new(move |routes| mode.clone().add_routes(routes)));
    let (access, sites) = (security.access().clone(), sites(config).into());
    Admin::new(Parts { duty, access, sites, more_routes, node_metrics })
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

pub(crate) fn backup_route(
    snapshot: Box<dyn Fn() -> Result<Snapshot, LogError> + Send + Sync>,
    security: &Arc<Security>,
) -> AddRoutes {
    let (snapshot, security) = (Arc::new(snapshot), security.clone());
    Box::new(move |routes| {
        let (snapshot, security) = (snapshot.clone(), security.clone());
        routes.download("/backup", "backup", "An archive of the data directory, as it is now", move |call| {
            call.require_role(Role::Operator)?;
            let snapshot = snapshot().and_then(|snapshot| data::with_users(snapshot, &security.users_file()));
            let (snapshot, now_ms) = (snapshot.map_err(BrokerError::Log)?, clock::wall_ms());
            Ok(Box::new(move |out| snapshot.write_archive(out, now_ms)))
        });
    })
}

pub(crate) fn host(config: &Config, endpoints: &[Endpoint]) -> Host {
    let data = std::path::absolute(&config.data).unwrap_or_else(|_| config.data.clone());
    let connector = |Endpoint { scheme, address, .. }: &Endpoint| (scheme.clone(), format!("{scheme}://{address}"));
    Host {
        data_directory: data.display().to_string(),
        connectors: endpoints.iter().map(connector).collect(),
        measure_disk: Box::new(move || measure(&data)),
    }
}

fn measure(data: &Path) -> DiskUsage {
    let directories = data::store_directories(data).unwrap_or_default().into_iter().chain([data.to_owned()]);
    let files = directories.flat_map(std::fs::read_dir).flatten().filter_map(|entry| entry.ok()?.metadata().ok());
    DiskUsage {
        used_bytes: files.filter(|file| file.is_file()).map(|file| file.len()).sum(),
        free_bytes: rustix::fs::statvfs(data).map_or(0, |system| system.f_bavail.saturating_mul(system.f_frsize)),
    }
}
