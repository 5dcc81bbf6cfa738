//! The brokers of this process, by name. One starts with its first connection and stops with its last.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use trunkline_server::{Config, Embedded};

use crate::url::{self, Url};
use crate::{Error, ErrorKind, Result};

/// Locked while a broker starts or stops, so that a directory is free before it is opened again.
static RUNNING: Mutex<BTreeMap<String, Arc<Running>>> = Mutex::new(BTreeMap::new());

pub(super) struct Running {
    pub embedded: Embedded,
    pub message_bytes_max: usize,
    settings: Settings,
}

#[derive(Default, PartialEq)]
struct Settings {
    data: Option<String>,
    config: Option<String>,
    memory_limit: Option<String>,
}

/// One connection's share in a broker.
pub(super) struct Lease {
    name: String,
    running: Option<Arc<Running>>,
}

impl Lease {
    /// Blocks while a data directory is recovered.
    pub fn take(Url { authority: name, mut options, .. }: Url) -> Result<Self> {
        let [data, config, memory_limit] = ["data", "config", "memoryLimit"].map(|name| options.text(name));
        let settings = Settings { data, config, memory_limit };
        options.finish()?;
        if name.is_empty() {
            return Err(url::invalid("write vm://NAME"));
        }
        let mut all = RUNNING.lock();
        let running = match all.get(&name) {
            Some(running) if settings == Settings::default() || settings == running.settings => running.clone(),
            Some(_) => return Err(url::invalid(format!("the broker {name:?} is running with other options"))),
            None => Arc::new(start(&name, settings)?),
        };
        all.insert(name.clone(), running.clone());
        Ok(Self { name, running: Some(running) })
    }

    pub fn running(&self) -> &Running {
        self.running.as_ref().expect("only a lease that is being dropped has none")
    }

    /// Blocks while the last connection's broker syncs its journal.
    pub fn give_back(&mut self) -> Result<()> {
        let mut all = RUNNING.lock();
        if self.running.take().is_none_or(|running| Arc::strong_count(&running) > 2) {
            return Ok(());
        }
        let last = all.remove(&self.name).and_then(Arc::into_inner);
        last.map_or(Ok(()), |running| running.embedded.stop()).map_err(Error::lost)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // Only a connection that was never closed comes here with its share, and it has nobody to tell.
        drop(self.give_back());
    }
}

fn start(name: &str, settings: Settings) -> Result<Running> {
    let read = |path: &String| Config::read(Path::new(path)).map_err(url::invalid);
    let (mut config, defaults) =
        (settings.config.as_ref().map(read).transpose()?.unwrap_or_default(), Config::default());
    if !Embedded::honours(&config) {
        return Err(Error::unsupported(
            "the configuration of an embedded broker may set only name, data, memory_limit, destinations, \
             limits.message_size, policies, routes and virtual topics",
        ));
    }
    let is_in_memory = settings.data.is_none() && config.data == defaults.data;
    match settings.data.as_deref() {
        Some("") => return Err(url::invalid("the option data names no directory")),
        Some(data) => config.data = data.into(),
        None => {}
    }
    if let Some(limit) = &settings.memory_limit {
        let limit = Config::parse_memory_limit(limit);
        config.memory_limit_bytes = limit.map_err(|cause| url::invalid(format!("the option memoryLimit: {cause}")))?;
    }
    if config.name == defaults.name {
        config.name = name.to_owned();
    }
    let failed = |error| Error::new(ErrorKind::Unreachable, format!("cannot start the broker {name:?}: {error}"));
    let embedded = Embedded::start(&config, is_in_memory).map_err(failed)?;
    Ok(Running { embedded, message_bytes_max: Embedded::message_bytes_max(&config), settings })
}
