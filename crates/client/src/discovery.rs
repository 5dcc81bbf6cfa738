//! Finds the brokers that announce themselves in a DDS domain, as `trunkline serve --dds-domain N` does.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! let directory = trunkline_client::discovery::Directory::open("dds://0")?;
//! for broker in directory.wait(Duration::from_secs(5)) {
//!     println!("{} is at {:?}, with the queues {:?}", broker.name, broker.urls, broker.queues);
//! }
//! # Ok::<(), trunkline_client::Error>(())
//! ```

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use trunkline_peer::directory::{self, Announcement, Factory};

use crate::dds::{Domain, refusal};
use crate::transport::{Setup, Transport};
use crate::url::{self, Url};
use crate::{Error, Result};

const POLL_PERIOD: Duration = Duration::from_millis(5);

/// What a broker says of itself.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Broker {
    /// Its name, which need not be unique.
    pub name: String,
    /// The `tcp://` and then the `ssl://` URLs at which this host reaches it over OpenWire.
    pub urls: Vec<String>,
    /// All its listeners that this host can reach, such as `amqp://10.0.0.1:5672`.
    pub listeners: Vec<String>,
    /// The names of its queues.
    pub queues: Vec<String>,
    /// The names of its topics.
    pub topics: Vec<String>,
}

/// The brokers of a domain, as they come, change and go.
pub struct Directory {
    announcements: Mutex<directory::Directory>,
    /// Before this, some brokers may not have answered yet.
    heard_all_at: Instant,
}

impl Directory {
    /// Joins the domain of a URL such as `dds://0` or `discovery:dds://0`. It blocks while the names of peers are
    /// looked up.
    ///
    /// It uses the options `interfaces`, `peers`, `multicast` and `discoveryWait`. The others concern a connection to
    /// that URL, and are checked by it.
    pub fn open(url: &str) -> Result<Self> {
        Self::of(&Domain::read(&mut parse(url)?)?)
    }

    fn of(domain: &Domain) -> Result<Self> {
        let announcements = directory::Directory::new(&domain.join(|builder| builder)?).map_err(refusal)?;
        Ok(Self { announcements: Mutex::new(announcements), heard_all_at: Instant::now() + domain.discovery_wait })
    }

    /// Those that it has heard of so far, in the order of their names.
    pub fn brokers(&self) -> Vec<Broker> {
        let mut announcements = self.announcements.lock();
        announcements.refresh(Waker::noop());
        let describe = |announcement: &Announcement| Broker {
            name: announcement.name.clone(),
            urls: announcement.openwire_uris(),
            listeners: announcement.factories.iter().map(Factory::uri).collect(),
            queues: announcement.queues.clone(),
            topics: announcement.topics.clone(),
        };
        announcements.brokers().into_iter().map(describe).collect()
    }

    /// Blocks until there is a broker and all have had the time to answer, or else until `timeout` has passed too.
    pub fn wait(&self, timeout: Duration) -> Vec<Broker> {
        let since = Instant::now();
        loop {
            let brokers = self.brokers();
            let is_complete = !brokers.is_empty() && self.announcements.lock().is_complete();
            if Instant::now() >= self.heard_all_at && (is_complete || since.elapsed() >= timeout) {
                return brokers;
            }
            std::thread::sleep(POLL_PERIOD);
        }
    }

    /// Waits until [`Self::brokers`] has something else to say than at its last call.
    pub async fn changed(&mut self) {
        poll_fn(
            |context| {
                if self.announcements.get_mut().refresh(context.waker()) { Poll::Ready(()) } else { Poll::Pending }
            },
        )
        .await;
    }
}

impl fmt::Debug for Directory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Directory").finish_non_exhaustive()
    }
}

/// Reads `dds://DOMAIN`, perhaps after `discovery:`, and then perhaps in parentheses as the Java client has it.
fn parse(url: &str) -> Result<Url> {
    let (scheme, rest) = url::split_scheme(url)?;
    match rest.trim().strip_prefix('(').and_then(|inner| inner.rsplit_once(')')) {
        _ if scheme != "discovery" => Url::parse(url),
        Some((inner, outer)) if inner.contains('?') => Url::parse(&format!("{inner}{}", outer.replacen('?', "&", 1))),
        Some((inner, outer)) => Url::parse(&format!("{inner}{outer}")),
        None => Url::parse(rest),
    }
}

pub(crate) async fn connect(url: &str, setup: Setup) -> Result<Arc<dyn Transport>> {
    let mut url = parse(url)?;
    let (domain, name) = (Domain::read(&mut url)?, url.options.text("broker"));
    let joined = tokio::task::spawn_blocking(move || Directory::of(&domain)).await;
    let (mut directory, (found, urls)) = (joined.map_err(|_| Error::no_runtime())??, watch::channel(Vec::new()));
    tokio::spawn(async move {
        loop {
            let suits = |broker: &Broker| name.as_ref().is_none_or(|name| *name == broker.name);
            let listed = Vec::from_iter(directory.brokers().into_iter().filter(suits).flat_map(|broker| broker.urls));
            found.send_if_modified(|urls| std::mem::replace(urls, listed) != *urls);
            tokio::select! {
                () = directory.changed() => {}
                () = found.closed() => return,
            }
        }
    });
    crate::openwire::connect_discovered(urls, url.options, setup).await
}
