//! What an operator can see and do: counts, lists, browsing, moving messages, and why they are stuck.
//!
//! Nothing here holds a queue's lock for more than a page's work, and no message is read from disk under it. The
//! types that describe things are also the bodies of the management API, so a field that is released stays.

mod browsing;
mod connections;
mod counts;
mod finding;
mod listing;
mod operator;
mod profile;
mod statistics;
mod sweep;
mod transactions;
mod why;

use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use trunkline_message::Address;
use trunkline_store::Histogram;

pub use self::browsing::{Browsed, Filter, Found, MessageState, Search};
pub use self::connections::{ConnectionReport, ConsumerReport, ProducerReport};
pub use self::counts::Counts;
pub(crate) use self::counts::{Tally, TopicMeter};
pub use self::finding::{Finding, Reason};
pub use self::listing::{DestinationReport, SubscriptionReport, Totals};
pub use self::operator::Operator;
pub(crate) use self::profile::{Profile, Roster};
pub(crate) use self::statistics::is_statistics;
pub use self::sweep::{Action, Sweep, SweepProgress};
pub use self::transactions::TransactionReport;
use crate::queue::{Definition, QueueCell, QueueId};
use crate::{Broker, BrokerError};

/// Something that holds messages.
#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    Queue(Address),
    /// By [`SubscriptionReport::id`].
    Subscription(u64),
    Schedules,
}

/// What only the server knows, for reports to repeat.
pub struct Host {
    pub data_directory: String,
    /// Each listener's scheme and URI.
    pub connectors: Vec<(String, String)>,
    pub measure_disk: Box<dyn Fn() -> DiskUsage + Send + Sync>,
}

#[derive(Debug, Clone, Copy, Default, serde::Serialize, schemars::JsonSchema)]
pub struct DiskUsage {
    /// What the data directory takes, with the space that the journal has prepared.
    pub used_bytes: u64,
    /// What its file system has left.
    pub free_bytes: u64,
}

/// The state that only management has.
#[derive(Default)]
pub(crate) struct Management {
    pub roster: Roster,
    pub delivery_times: Histogram,
    host: OnceLock<Host>,
    /// Keeps a queue's flag in step with its note.
    pausing: Mutex<()>,
    /// Shared by changes that take messages from one queue and put them in another. Whoever counts several queues has
    /// it alone, and so meets no message twice and misses none. It is taken after the registry and before any queue.
    pub transfers: RwLock<()>,
}

impl Broker {
    /// Only the first call counts.
    pub fn set_host(&self, host: Host) {
        let _ = self.management.host.set(host);
    }

    pub fn host(&self) -> Option<&Host> {
        self.management.host.get()
    }

    pub fn disk_usage(&self) -> DiskUsage {
        self.host().map(|host| (host.measure_disk)()).unwrap_or_default()
    }

    /// Whether the log refuses new messages for lack of space.
    pub fn is_disk_full(&self) -> bool {
        self.storage.log.progress().full
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// Names this run of the broker.
    pub fn run_id(&self) -> String {
        self.id()
    }

    pub fn memory_limit_bytes(&self) -> usize {
        self.storage.memory.limit_bytes()
    }

    /// A sample of the times from a message's arrival to its first delivery, in whole milliseconds.
    pub fn delivery_times(&self) -> &Histogram {
        &self.management.delivery_times
    }

    fn cell_of(&self, source: &Source) -> Result<Arc<QueueCell>, BrokerError> {
        let registry = self.registry.read();
        match source {
            Source::Queue(address) => registry
                .listed(address)
                .and_then(|listed| listed.queue)
                .ok_or_else(|| BrokerError::NoSuchDestination(address.clone())),
            Source::Subscription(id) => registry
                .queue_by_id(QueueId(*id))
                .filter(|cell| matches!(cell.definition, Definition::Subscription(_)))
                .ok_or_else(|| BrokerError::NoSuchSubscription(id.to_string())),
            Source::Schedules => Ok(self.scheduler.clone()),
        }
    }
}

/// Whether the broker takes what is sent to an address as a request to itself.
pub fn is_service(address: &Address) -> bool {
    crate::errand::Service::at(address).is_some()
}

/// `part` as a whole percentage of `whole`.
pub fn percent(part: u64, whole: u64) -> u64 {
    part.saturating_mul(100).checked_div(whole).unwrap_or(0)
}
