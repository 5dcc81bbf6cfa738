//! The thin shell around the core: configuration, sockets, threads and clocks. Internal to Trunkline: no API
//! stability is promised.

mod clock;
mod config;
mod connection;
pub mod data;
mod dds_map;
mod error;
mod housekeeping;
mod http;
mod listener;
mod pacing;
mod protocols;
mod reload;
mod security;
mod server;
mod transport;

pub use config::{Config, ConfigError, DdsFlags, HttpConfig, Listener, SecurityConfig, TlsFiles, check_name};
pub use error::ServerError;
pub use reload::{Reloaded, Reloader};
pub use security::{Security, UsersFile};
pub use server::{Endpoint, Server};
pub use transport::tls::TlsError;
pub use transport::websocket::Origin;
