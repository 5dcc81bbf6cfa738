//! The journal of a sender that has a directory.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::thread::{self, JoinHandle};

use trunkline_peer::machine::{Node, Snapshot};
use trunkline_store::{Index, Journal, JournalOptions, LocalDisk, Log, LogError, Watcher};

use super::refusal;
use crate::{Error, ErrorKind, Result};

const SEGMENT_BYTES: u64 = 16 << 20;

pub(super) struct Storage {
    pub journal: Arc<Journal>,
    alarm: Arc<Alarm>,
    /// It waits for its last record to be synced.
    snapshot: Option<Snapshot>,
    /// A checkpoint can take longer than a lease, so it has a thread.
    checkpoint: Option<JoinHandle<trunkline_peer::Result<()>>>,
}

struct Alarm {
    driver: Waker,
    failure: OnceLock<Error>,
}

fn failure(error: &LogError) -> Error {
    Error::new(ErrorKind::InDoubt, format!("the sender's log has failed: {error}"))
}

impl Watcher for Alarm {
    fn committed(&self, _: Index) {
        self.driver.wake_by_ref();
    }

    /// A local journal discards nothing.
    fn discarded(&self, _: Index) {}

    fn failed(&self, error: &LogError) {
        self.failure.get_or_init(|| failure(error));
        self.driver.wake_by_ref();
    }
}

impl Storage {
    pub fn open(directory: &str, driver: Waker) -> Result<Self> {
        let disk = LocalDisk::open(Path::new(directory).join("outbox"));
        let options = JournalOptions { segment_bytes: SEGMENT_BYTES };
        let journal = disk.and_then(|disk| Journal::open(Arc::new(disk), options));
        let journal = journal.map_err(|error| refusal(error.into()))?;
        let alarm = Arc::new(Alarm { driver, failure: OnceLock::new() });
        journal.watch(alarm.clone());
        Ok(Self { journal, alarm, snapshot: None, checkpoint: None })
    }

    /// Takes checkpoints, and fails if the log has.
    pub fn tend(&mut self, node: &Node) -> Result<()> {
        // The log stays whole without the checkpoint, and another is tried.
        drop(self.checkpoint.take_if(|thread| thread.is_finished()));
        if self.checkpoint.is_none() {
            self.snapshot = self.snapshot.take().or_else(|| node.snapshot());
            let write = |snapshot: Snapshot| {
                thread::Builder::new().name("dds-checkpoint".into()).spawn(|| snapshot.write()).ok()
            };
            self.checkpoint = self.snapshot.take_if(|snapshot| snapshot.is_committed()).and_then(write);
        }
        self.alarm.failure.get().cloned().map_or(Ok(()), Err)
    }

    pub fn close(self) -> Result<()> {
        drop(self.checkpoint.map(JoinHandle::join));
        self.journal.close().map_err(|error| failure(&error))
    }
}
