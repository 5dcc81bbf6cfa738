//! The server's settings and their TOML file. `docs/configuration.md` is the reference.

mod document;
mod units;

use std::path::{Path, PathBuf};

use trunkline_sessions::Limits;

pub use self::document::ConfigError;
use self::document::{Document, Mistake, Table};

/// Below this, paging would do little but thrash.
const MEMORY_LIMIT_BYTES_MIN: usize = 1 << 20;
/// A message has to fit one log record, with its headers.
const MESSAGE_BYTES_MAX: usize = 250 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    pub data: PathBuf,
    /// The address or host name of every listener.
    pub bind: String,
    pub memory_limit_bytes: usize,
    pub(crate) openwire_port: u16,
    pub(crate) stomp_port: u16,
    pub(crate) limits: Limits,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            data: "./trunkline-data".into(),
            bind: "127.0.0.1".into(),
            memory_limit_bytes: trunkline_broker::Settings::default().memory_limit_bytes,
            openwire_port: 61616,
            stomp_port: 61613,
            limits: Limits::default(),
        }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Document::read(path)?.interpret(Self::from_table)
    }

    /// Reads a memory limit such as `128MB`.
    pub fn parse_memory_limit(text: &str) -> Result<usize, String> {
        units::size_within(text, MEMORY_LIMIT_BYTES_MIN, usize::MAX)
    }

    fn from_table(root: &mut Table<'_>) -> Result<Self, Mistake> {
        let mut config = Self::default();
        root.set("data", &mut config.data, |value| value.text().map(Into::into))?;
        root.set("bind", &mut config.bind, |value| value.text().map(Into::into))?;
        root.set("memory_limit", &mut config.memory_limit_bytes, |value| value.quantity(Self::parse_memory_limit))?;
        root.section("ports", |ports| {
            ports.set("openwire", &mut config.openwire_port, |value| value.whole_number(0, u16::MAX))?;
            ports.set("stomp", &mut config.stomp_port, |value| value.whole_number(0, u16::MAX))
        })?;
        root.section("limits", |table| {
            let limits = &mut config.limits;
            table.set("handshake_timeout", &mut limits.handshake_timeout, |value| {
                value.quantity(units::parse_duration)
            })?;
            table.set("message_size", &mut limits.message_bytes_max, |value| {
                value.quantity(|text| units::size_within(text, 1, MESSAGE_BYTES_MAX))
            })
        })?;
        Ok(config)
    }
}
