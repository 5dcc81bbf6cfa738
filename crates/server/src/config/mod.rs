//! The server's settings and their TOML file. `reference` describes each key.

mod activemq;
mod bridge_queues;
mod cluster;
mod corba;
mod dds;
mod document;
mod hla;
mod http;
mod listener;
mod listener_habits;
mod listener_options;
mod network;
mod policy;
mod reference;
mod routes;
mod security;
mod stores;
mod transport;
mod units;

use std::path::{Path, PathBuf};

use trunkline_broker::{PolicyRule, RouteRule, VirtualTopic};
use trunkline_message::Address;
use trunkline_sessions::Limits;

pub use self::cluster::ClusterConfig;
pub use self::dds::DdsFlags;
pub use self::document::ConfigError;
pub(crate) use self::document::decode_text;
use self::document::{Document, Mistake, Table};
pub use self::http::HttpConfig;
pub use self::listener::Listener;
pub(crate) use self::listener::{Framing, Publicity};
pub(crate) use self::security::{KeyForm, USERS_FILE_VERSION, read_users_file};
pub use self::security::{SecurityConfig, check_name};
pub(crate) use self::stores::{SeparateStore, is_store_name};
pub use self::transport::TlsFiles;
use crate::Origin;

/// Below this, paging would do little but thrash.
const MEMORY_LIMIT_BYTES_MIN: usize = 1 << 20;
/// The list of a streamed body's chunks is held in memory, and takes a megabyte at this size.
const MESSAGE_BYTES_MAX: usize = 16 << 30;

#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    /// What advisories, statistics and Jolokia call the broker.
    pub name: String,
    pub data: PathBuf,
    /// An address or host name that replaces that of every listener.
    pub bind: Option<String>,
    pub listeners: Vec<Listener>,
    pub tls: TlsFiles,
    pub cluster: ClusterConfig,
    /// The web pages, besides those of the broker's own host, that may open a WebSocket.
    pub allowed_origins: Vec<Origin>,
    pub http: HttpConfig,
    pub memory_limit_bytes: usize,
    pub security: SecurityConfig,
    pub dds: trunkline_bridge::Settings,
    pub hla: trunkline_hla::Settings,
    pub corba: trunkline_corba::Settings,
    pub networks: Vec<trunkline_network::Connector>,
    /// The database that holds the log, in place of a journal in `data`.
    pub(crate) store: Option<trunkline_postgres::DatabaseAddress>,
    pub(crate) separate_stores: Vec<SeparateStore>,
    /// The settings of an `activemq.xml` that are not honoured.
    pub(crate) departures: Vec<trunkline_import::Setting>,
    /// Created at start.
    pub(crate) destinations: Vec<Address>,
    pub(crate) bridge_queues: Vec<trunkline_network::queues::BridgeQueue>,
    pub(crate) limits: Limits,
    pub(crate) policies: Vec<PolicyRule>,
    pub(crate) routes: Vec<RouteRule>,
    pub(crate) virtual_topics: Vec<VirtualTopic>,
    /// For each listener that has no limit of its own.
    pub(crate) connections_max: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: trunkline_broker::Settings::default().name,
            data: "./trunkline-data".into(),
            bind: None,
            listeners: Listener::defaults(),
            tls: TlsFiles::default(),
            cluster: ClusterConfig::default(),
            allowed_origins: Vec::new(),
            http: HttpConfig::default(),
            memory_limit_bytes: trunkline_broker::Settings::default().memory_limit_bytes,
            security: SecurityConfig::default(),
            dds: trunkline_bridge::Settings::default(),
            hla: trunkline_hla::Settings::default(),
            corba: trunkline_corba::Settings::default(),
            networks: Vec::new(),
            store: None,
            separate_stores: Vec::new(),
            departures: Vec::new(),
            destinations: Vec::new(),
            bridge_queues: Vec::new(),
            limits: Limits::default(),
            policies: Vec::new(),
            routes: Vec::new(),
            virtual_topics: vec![VirtualTopic::default()],
            connections_max: usize::MAX,
        }
    }
}

impl Config {
    /// Reads a TOML file, or an `activemq.xml`.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Self::read_under(path, None)
    }

    /// Reads a file whose DDS routes are checked against what `flags` put in place of its settings.
    #[doc(hidden)]
    pub fn read_under(path: &Path, flags: Option<&DdsFlags>) -> Result<Self, ConfigError> {
        let bytes = document::read_bytes(path)?;
        if trunkline_import::is_xml(path, &bytes) {
            return Self::read_xml(path);
        }
        Document::decode(path, &bytes)?
            .with_homes(reference::home_of)
            .interpret(|root| Self::from_table_under(root, flags))
    }

    /// Reads a memory limit such as `128MB`.
    pub fn parse_memory_limit(text: &str) -> Result<usize, String> {
        units::size_within(text, MEMORY_LIMIT_BYTES_MIN, usize::MAX)
    }

    /// Reads the host that replaces that of every listener.
    pub fn parse_bind(text: &str) -> Result<String, String> {
        let host = text.trim().trim_matches(['[', ']']);
        let is_ipv6 = host.split('%').next().is_some_and(|address| address.parse::<std::net::Ipv6Addr>().is_ok());
        if host.is_empty() || (host.contains([':', '/', ',', ' ']) && !is_ipv6) {
            return Err(format!(
                "{text:?} is no host; write one such as 0.0.0.0, and give ports in `listeners` or --listen"
            ));
        }
        Ok(text.trim().to_owned())
    }

    fn from_table(root: &mut Table<'_>) -> Result<Self, Mistake> {
        Self::from_table_under(root, None)
    }

    fn from_table_under(root: &mut Table<'_>, flags: Option<&DdsFlags>) -> Result<Self, Mistake> {
        let mut config = Self::default();
        root.set("name", &mut config.name, |value| value.text().map(Into::into))?;
        root.set("data", &mut config.data, |value| value.path())?;
        root.set("bind", &mut config.bind, |value| value.text().and(value.quantity(Self::parse_bind)).map(Some))?;
        root.set("memory_limit", &mut config.memory_limit_bytes, |value| value.quantity(Self::parse_memory_limit))?;
        stores::read(root, &mut config)?;
        transport::read(root, &mut config)?;
        cluster::read(root, &mut config.cluster)?;
        http::read(root, &mut config.http)?;
        security::read(root, &mut config.security)?;
        dds::read(root, &mut config.dds, flags)?;
        hla::read(root, &mut config.hla)?;
        corba::read(root, &mut config.corba)?;
        root.set("destinations", &mut config.destinations, |value| value.each(routes::target))?;
        config.networks = network::read(root)?;
        config.bridge_queues = bridge_queues::read(root)?;
        config.policies = policy::read(root)?;
        config.routes = routes::read_routes(root)?;
        config.virtual_topics = routes::read_virtual_topics(root)?.unwrap_or(config.virtual_topics);
        root.section("limits", |table| {
            table.set("connections", &mut config.connections_max, |value| value.whole_number(1, i32::MAX as usize))?;
            let limits = &mut config.limits;
            table.set("handshake_timeout", &mut limits.handshake_timeout, |value| {
                value.quantity(units::parse_duration)
            })?;
            let others = *limits;
            table.set("message_size", limits, |value| {
                let bytes_max = value.quantity(|text| units::size_within(text, 1, MESSAGE_BYTES_MAX))?;
                Ok(others.with_message_size(bytes_max))
            })
        })?;
        Ok(config)
    }
}
