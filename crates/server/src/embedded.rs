//! A broker inside another program: the core, its journal and its two threads, with no sockets and no runtime.

use std::sync::Arc;

use tokio::sync::Notify;
use trunkline_broker::{Broker, BrokerError};
use trunkline_store::{Disk, Journal, JournalOptions, LocalDisk, MemoryDisk};

use crate::housekeeping::Housekeeping;
use crate::server::recover;
use crate::{Config, ServerError};

/// What a broker with no directory may hold besides its memory limit. Past that it refuses sends, as on a full disk.
const MEMORY_DISK_BYTES: u64 = 1 << 30;
/// Small, so that what has been consumed soon gives its memory back.
const MEMORY_SEGMENT_BYTES: u64 = 8 << 20;

pub struct Embedded {
    broker: Arc<Broker>,
    journal: Arc<Journal>,
    housekeeping: Housekeeping,
    broker_stopped: Arc<Notify>,
}

impl Embedded {
    /// Whether `config` sets nothing that only a server can honour, such as listeners, users or DDS.
    pub fn honours(config: &Config) -> bool {
        let Config { name, data, memory_limit_bytes, destinations, policies, routes, virtual_topics, .. } =
            config.clone();
        let mut core = Config {
            name,
            data,
            memory_limit_bytes,
            destinations,
            policies,
            routes,
            virtual_topics,
            ..Config::default()
        };
        core.limits = core.limits.with_message_size(config.limits.streamed_bytes_max);
        core == *config
    }

    /// The largest body that it should be sent.
    pub fn message_bytes_max(config: &Config) -> usize {
        config.limits.message_bytes_max
    }

    /// Recovers the configuration's data directory, unless it `is_in_memory`. This blocks.
    pub fn start(config: &Config, is_in_memory: bool) -> Result<Self, ServerError> {
        let (journal, broker) =
            open(config, is_in_memory).map_err(|source| ServerError::Data { path: config.data.clone(), source })?;
        let broker_stopped = Arc::new(Notify::new());
        let housekeeping = Housekeeping::start(&broker, None, broker_stopped.clone()).map_err(ServerError::Thread)?;
        Ok(Self { broker, journal, housekeeping, broker_stopped })
    }

    pub fn broker(&self) -> &Arc<Broker> {
        &self.broker
    }

    /// Completes if the broker's storage fails.
    pub async fn failed(&self) -> ServerError {
        self.broker_stopped.notified().await;
        ServerError::Stopped(self.broker.stopped().unwrap_or_default().to_owned())
    }

    /// Syncs the journal. This blocks.
    pub fn stop(self) -> Result<(), ServerError> {
        drop(self.housekeeping);
        self.journal.close().map_err(|error| ServerError::Stopped(error.to_string()))
    }
}

fn open(config: &Config, is_in_memory: bool) -> Result<(Arc<Journal>, Arc<Broker>), BrokerError> {
    let (disk, options): (Arc<dyn Disk>, _) = if is_in_memory {
        (Arc::new(MemoryDisk::new(MEMORY_DISK_BYTES)), JournalOptions { segment_bytes: MEMORY_SEGMENT_BYTES })
    } else {
        let disk = Arc::new(LocalDisk::open(&config.data)?);
        crate::data::check_complete(&config.data)?;
        crate::data::check_undivided(&config.data)?;
        (disk, JournalOptions::default())
    };
    let journal = Journal::open(disk.clone(), options)?;
    crate::data::check_alone(&journal)?;
    Ok((journal.clone(), recover(journal, disk, config)?))
}
