//! The thin shell around the core: configuration, sockets, threads and clocks. Internal to Trunkline: no API
//! stability is promised.

mod active;
mod check;
mod clock;
mod cluster_api;
mod config;
mod connection;
pub mod data;
mod descriptors;
mod embedded;
mod error;
mod housekeeping;
mod http;
mod listener;
mod mode;
mod pacing;
mod polling;
mod ports;
mod protocols;
mod reload;
mod security;
mod server;
mod services;
mod signposts;
mod standbys;
mod transport;
mod tunnels;

pub use active::Active;
pub use config::{
    ClusterConfig, Config, ConfigError, DdsFlags, HttpConfig, Listener, SecurityConfig, TlsFiles, check_name,
};
pub use embedded::Embedded;
pub use error::ServerError;
pub use ports::Endpoint;
pub use reload::{Reloaded, Reloader};
pub use security::{Security, UsersFile};
pub use server::Server;
pub use transport::tls::TlsError;
pub use transport::websocket::Origin;
#[doc(hidden)]
pub use transport::{proxy::proxy_header_bytes, websocket::decoder::websocket_payload};
pub use trunkline_cluster::NodeAddress;
pub use trunkline_network::Connector;
