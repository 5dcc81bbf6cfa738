//! The log in a PostgreSQL database. Whoever holds its lease is active.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use trunkline_postgres::{Attempt, DatabaseAddress, PostgresLog};
use trunkline_store::{LocalDisk, LogError};

use super::{Mode, Pending, Standing, Tenure, blocking};
use crate::{Config, ServerError, data};

/// Nodes that may have one data directory between them.
const SCRATCH_DIRECTORIES_MAX: usize = 64;

pub(super) struct Database {
    database: Arc<trunkline_postgres::Database>,
    scratch: Arc<LocalDisk>,
    log: Mutex<Option<Arc<PostgresLog>>>,
}

impl Database {
    pub fn new(config: &Config, address: &DatabaseAddress) -> Result<Self, ServerError> {
        if data::has_journal(&config.data) {
            let data = config.data.display().to_string();
            tracing::warn!(data, "the journal in this directory is left as it is, since the log is in a database");
        }
        let unusable = |error: LogError| ServerError::Data { path: config.data.clone(), source: error.into() };
        let (path, scratch) = lock_scratch(&config.data).map_err(unusable)?;
        // The lock makes the name unique among running nodes, and a node that is started again gets it back.
        let holder = format!("{}:{}", rustix::system::uname().nodename().to_string_lossy(), path.display());
        let database = trunkline_postgres::Database::new(address.clone(), holder).map_err(ServerError::Database)?;
        Ok(Self { database: Arc::new(database), scratch: Arc::new(scratch), log: Mutex::default() })
    }
}

/// A directory for spill space that no other process has.
fn lock_scratch(data: &Path) -> Result<(PathBuf, LocalDisk), LogError> {
    for number in 1..=SCRATCH_DIRECTORIES_MAX {
        let path = data.join(format!("scratch-{number}"));
        match LocalDisk::open(&path) {
            Err(LogError::Locked { .. }) => {}
            disk => return disk.map(|disk| (path.canonicalize().unwrap_or(path), disk)),
        }
    }
    Err(LogError::Locked { place: data.display().to_string() })
}

impl Mode for Database {
    fn try_activate(&self) -> Pending<'_, Result<Standing, ServerError>> {
        let database = self.database.clone();
        Box::pin(async move {
            let log = match blocking(move || database.try_lease()).await.map_err(ServerError::Database)? {
                Attempt::Granted(log) => log,
                Attempt::Wait(awaited) => return Ok(Standing::Standby(awaited)),
            };
            *self.log.lock() = Some(log.clone());
            let snapshot = Box::new(|| {
                let source = io::Error::other("the log is in PostgreSQL; pg_dump copies it while the broker runs");
                Err(LogError::Io { action: "make an archive".into(), source })
            });
            Ok(Standing::Active(Tenure { log: log.clone(), disk: self.scratch.clone(), sync_times: log, snapshot }))
        })
    }

    /// Whatever has failed, the next lease starts from what the database holds.
    fn deactivate(&self, _: Option<String>) -> Pending<'_, Result<(), ServerError>> {
        let log = self.log.lock().take();
        Box::pin(async {
            blocking(move || log.iter().for_each(|log| log.close())).await;
            Ok(())
        })
    }
}
