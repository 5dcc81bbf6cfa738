//! Reads the configuration again and puts it in force, wholly or not at all.

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::watch;
use trunkline_admin::Admin;

use crate::server::broker_settings;
use crate::transport::SharedTransport;
use crate::transport::tls::Tls;
use crate::{Active, Config, Security, ServerError, clock, http};

/// Gives the configuration as it is now, or says what is wrong with it.
type Source = Box<dyn Fn() -> Result<Config, String> + Send>;
type Setting = (&'static str, fn(&Config, &Config) -> bool);

const RELOADED: &[Setting] = &[
    ("memory_limit", |old, new| old.memory_limit_bytes != new.memory_limit_bytes),
    ("limits", |old, new| old.limits != new.limits || old.connections_max != new.connections_max),
    ("tls", |old, new| old.tls != new.tls),
    ("websocket", |old, new| old.allowed_origins != new.allowed_origins),
    ("http", |old, new| old.http != new.http),
    ("security", |old, new| old.security != new.security),
    ("policy", |old, new| old.policies != new.policies),
    ("route", |old, new| old.routes != new.routes),
    ("virtual_topic", |old, new| old.virtual_topics != new.virtual_topics),
];
const NEEDS_RESTART: &[Setting] = &[
    ("name", |old, new| old.name != new.name),
    ("data", |old, new| old.data != new.data),
    ("store", |old, new| old.store != new.store),
    ("separate_store", |old, new| old.separate_stores != new.separate_stores),
    ("bind", |old, new| old.bind != new.bind),
    ("cluster", |old, new| old.cluster != new.cluster),
    ("listeners", |old, new| old.listeners != new.listeners),
    ("destinations", |old, new| old.destinations != new.destinations),
    ("network", |old, new| old.networks != new.networks),
    ("bridge_queue", |old, new| old.bridge_queues != new.bridge_queues),
    ("dds", |old, new| old.dds != new.dds),
    ("hla", |old, new| old.hla != new.hla),
    ("corba", |old, new| old.corba != new.corba),
];

/// Settings are named by their top-level keys in the file.
#[derive(Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Reloaded {
    /// What has changed, and is now in force.
    pub changed: Vec<&'static str>,
    /// What differs from the running broker, and stays as it is until a restart.
    pub needs_restart: Vec<&'static str>,
}

#[derive(Default)]
pub struct Reloader {
    source: Mutex<Option<Source>>,
    running: Mutex<Option<Running>>,
}

/// All that a reload reaches.
pub(crate) struct Running {
    pub config: Config,
    pub active: watch::Receiver<Option<Active>>,
    pub security: Arc<Security>,
    pub admin: watch::Receiver<Arc<Admin>>,
    pub tls: Arc<Mutex<Tls>>,
    pub transports: Vec<SharedTransport>,
}

impl Reloader {
    pub fn set_source(&self, source: impl Fn() -> Result<Config, String> + Send + 'static) {
        *self.source.lock() = Some(Box::new(source));
    }

    pub(crate) fn attach(&self, running: Option<Running>) {
        *self.running.lock() = running;
    }

    /// Runs `work` on the configuration in force, while no reload can change that.
    pub(crate) fn with_config<T>(&self, work: impl FnOnce(&Config) -> T) -> T {
        work(&self.running.lock().as_ref().expect("it is attached while the server runs").config)
    }

    /// Logs its outcome. It reads files and visits every queue, so it wants a thread that may block.
    pub fn reload(&self) -> Result<Reloaded, String> {
        let outcome = self.try_reload();
        match &outcome {
            Ok(Reloaded { changed, needs_restart }) => {
                for setting in needs_restart {
                    tracing::warn!(setting, "this setting has changed, and needs a restart");
                }
                let changed = if changed.is_empty() { "nothing".to_owned() } else { changed.join(", ") };
                tracing::info!(changed, "the configuration is reloaded");
            }
            Err(error) => {
                tracing::error!(error, "the configuration cannot be reloaded, and the old one stays in force")
            }
        }
        outcome
    }

    fn try_reload(&self) -> Result<Reloaded, String> {
        let mut running = self.running.lock();
        let running = running.as_mut().ok_or("the broker is not running")?;
        let config = self.source.lock().as_ref().ok_or("this broker was not configured from a file")?()?;
        running.adopt(config).map_err(|error| match error.hint() {
            Some(hint) => format!("{error}\nhint: {hint}"),
            None => error.to_string(),
        })
    }
}

impl Running {
    fn adopt(&mut self, wanted: Config) -> Result<Reloaded, ServerError> {
        let differing = |settings: &[Setting]| -> Vec<_> {
            settings.iter().filter(|(_, differs)| differs(&self.config, &wanted)).map(|(name, _)| *name).collect()
        };
        let (changed, mut needs_restart) = (differing(RELOADED), differing(NEEDS_RESTART));
        let config = Config {
            memory_limit_bytes: wanted.memory_limit_bytes,
            limits: wanted.limits,
            connections_max: wanted.connections_max,
            tls: wanted.tls.clone(),
            allowed_origins: wanted.allowed_origins.clone(),
            http: wanted.http.clone(),
            security: wanted.security.clone(),
            policies: wanted.policies.clone(),
            routes: wanted.routes.clone(),
            virtual_topics: wanted.virtual_topics.clone(),
            departures: wanted.departures.clone(),
            ..self.config.clone()
        };
        if needs_restart.is_empty() && config != wanted {
            needs_restart.push("another setting");
        }

        // Only these two can fail, and the first changes nothing before the second has passed.
        let mut tls = self.tls.lock();
        let renewal =
            tls.prepare(&config.tls).map_err(|source| ServerError::Tls { address: "its listeners".into(), source })?;
        self.security.reload(&config)?;
        tls.commit(renewal);
        drop(tls);

        self.security.access().arrivals.set_limit(config.memory_limit_bytes);
        self.admin.borrow().set_sites(http::sites(&config));
        for transport in &self.transports {
            let mut transport = transport.lock();
            *transport = Arc::new((**transport).clone().on_terms_of(&config));
        }
        let active = self.active.borrow().clone();
        active.inspect(|active| active.broker.reconfigure(&broker_settings(&config), clock::wall_ms()));
        config.departures().for_each(|departure| tracing::warn!("{departure}"));
        self.config = config;
        Ok(Reloaded { changed, needs_restart })
    }
}
