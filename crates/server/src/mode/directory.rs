//! A journal in the data directory. Whoever holds the directory's lock is active, so a lone node is the same case.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use trunkline_store::LogError;

use super::{Mode, POLL_PERIOD, Pending, Standing, Tenure, blocking};
use crate::config::SeparateStore;
use crate::data::{self, Opened};
use crate::{Config, ServerError};

/// How often an active node that writes nothing makes sure of its lock.
const LOCK_CHECK_PERIOD: Duration = Duration::from_millis(250);
/// How long a node that has lost the lock leaves it to the others.
const PAUSE_AFTER_LOSS: Duration = Duration::from_secs(1);

pub(super) struct Directory {
    path: PathBuf,
    separate_stores: Vec<SeparateStore>,
    held: Mutex<Option<Arc<Opened>>>,
    /// From then on an empty directory is a share that has gone, and no place for a new journal.
    has_seen_journal: AtomicBool,
    has_just_lost: AtomicBool,
}

impl Directory {
    pub fn new(config: &Config) -> Self {
        let (has_seen_journal, has_just_lost) = Default::default();
        let (path, separate_stores) = (config.data.clone(), config.separate_stores.clone());
        Self { path, separate_stores, held: Mutex::default(), has_seen_journal, has_just_lost }
    }

    async fn try_lock(&self) -> Result<Standing, LogError> {
        let (path, place) = (self.path.clone(), self.path.display());
        let has_journal = blocking(move || data::has_journal(&path)).await;
        if self.has_seen_journal.fetch_or(has_journal, Relaxed) && !has_journal {
            return Ok(Standing::Standby(format!("the journal in {place} has gone or cannot be reached")));
        }
        let (path, stores) = (self.path.clone(), self.separate_stores.clone());
        let opened = match blocking(move || Opened::open(&path, &stores)).await {
            Err(LogError::Locked { place }) => {
                return Ok(Standing::Standby(format!("waiting for the lock on {place}, which another process holds")));
            }
            opened => Arc::new(opened?),
        };
        self.has_seen_journal.store(true, Relaxed);
        *self.held.lock() = Some(opened.clone());
        let (log, disk, sync_times) = (opened.log(), opened.disks[0].clone(), opened.journal.clone());
        Ok(Standing::Active(Tenure { log, disk, sync_times, snapshot: Box::new(move || opened.snapshot()) }))
    }
}

impl Mode for Directory {
    fn try_activate(&self) -> Pending<'_, Result<Standing, ServerError>> {
        let unusable = |error: LogError| ServerError::Data { path: self.path.clone(), source: error.into() };
        Box::pin(async move { self.try_lock().await.map_err(unusable) })
    }

    fn next_chance(&self) -> Pending<'_, ()> {
        Box::pin(tokio::time::sleep(if self.has_just_lost.swap(false, Relaxed) {
            PAUSE_AFTER_LOSS
        } else {
            POLL_PERIOD
        }))
    }

    fn deposed(&self) -> Pending<'_, String> {
        let held = self.held.lock().clone();
        Box::pin(async move {
            loop {
                tokio::time::sleep(LOCK_CHECK_PERIOD).await;
                let held = held.clone();
                if let Some(loss) = blocking(move || held?.loss()).await {
                    return loss;
                }
            }
        })
    }

    fn deactivate(&self, failure: Option<String>) -> Pending<'_, Result<(), ServerError>> {
        let held = self.held.lock().take();
        Box::pin(async move {
            let Some(opened) = held else { return Ok(()) };
            let (closed, loss) = blocking(move || opened.close()).await;
            self.has_just_lost.store(loss.is_some(), Relaxed);
            let failure = failure.or(closed.err().map(|error| error.to_string())).filter(|_| loss.is_none());
            failure.map_or(Ok(()), |reason| Err(ServerError::Stopped(reason)))
        })
    }
}
