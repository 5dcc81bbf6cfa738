//! Where the log is kept, and so who decides whether this node is the active one.

mod database;
mod directory;
mod replicated;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use trunkline_admin::{Exposition, Routes, SyncTimes};
use trunkline_store::{Disk, Log, LogError, Snapshot};

use self::database::Database;
use self::directory::Directory;
use self::replicated::Replicated;
pub(crate) use self::replicated::check as check_cluster;
use crate::{Config, ServerError};

/// How often a standby asks, unless its mode can tell it when.
const POLL_PERIOD: Duration = Duration::from_millis(100);

pub(crate) type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub(crate) trait Mode: Send + Sync {
    /// Returns soon, and is never cancelled. An error ends the process.
    fn try_activate(&self) -> Pending<'_, Result<Standing, ServerError>>;

    /// Completes when another try is worth it. It may be cancelled.
    fn next_chance(&self) -> Pending<'_, ()> {
        Box::pin(tokio::time::sleep(POLL_PERIOD))
    }

    /// Completes, with the reason, if the tenure ends while its log has not noticed. It may be cancelled.
    fn deposed(&self) -> Pending<'_, String> {
        Box::pin(std::future::pending())
    }

    /// Ends a tenure, once nothing uses its log. `failure` is why it ended, unless the server was asked to stop.
    /// After `Ok` the node is a standby again; an error ends the process.
    fn deactivate(&self, failure: Option<String>) -> Pending<'_, Result<(), ServerError>>;

    /// Called once, last of all.
    fn close(&self) -> Pending<'_, Result<(), ServerError>> {
        Box::pin(async { Ok(()) })
    }

    /// Routes that a standby answers too, so they must not ask their call for the broker.
    fn add_routes(self: Arc<Self>, _routes: &mut Routes) {}

    /// Metrics that a standby has too.
    fn add_metrics(&self, _out: &mut Exposition) {}
}

pub(crate) enum Standing {
    Active(Tenure),
    /// With what it waits for.
    Standby(String),
}

/// What a node has while it is the active one.
pub(crate) struct Tenure {
    /// It ends the tenure by telling its watcher that it has failed, and refuses everything from then on.
    pub log: Arc<dyn Log>,
    /// For spill space.
    pub disk: Arc<dyn Disk>,
    pub sync_times: SyncTimes,
    pub snapshot: Box<dyn Fn() -> Result<Snapshot, LogError> + Send + Sync>,
}

pub(crate) async fn start(config: &Config) -> Result<Arc<dyn Mode>, ServerError> {
    config.check_stores().map_err(ServerError::Stores)?;
    if let Some(address) = &config.store {
        return Ok(Arc::new(Database::new(config, address)?));
    }
    if config.cluster != Default::default() {
        let config = config.clone();
        return Ok(Arc::new(blocking(move || Replicated::start(&config)).await?));
    }
    Ok(Arc::new(Directory::new(config)))
}

/// Runs work that waits for a disk or a database, away from the threads that answer requests.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(outcome) => outcome,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop the caller.
        Err(_) => std::future::pending().await,
    }
}
